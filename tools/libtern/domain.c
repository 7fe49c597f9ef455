// SPDX-License-Identifier: GPL-2.0-only
/*
 * Protection domains, and the two kinds of domain that the kernel does not see. A parent domain
 * stands for a PD, and has the PD's handle. If it has a thread domain, its queues take no locks.
 *
 * A parent domain's allocators are accepted and never called, since every ring is kernel memory.
 */
#include <stdatomic.h>

#include "command.h"
#include "users.h"

#define KNOWN_PARENT_ATTRS \
	(IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)

/**
 * struct thread_domain - a program's promise that one thread at a time uses some queues
 * @ibv: the program's handle
 * @holders: the number of parent domains that have this
 */
struct thread_domain {
	struct ibv_td ibv;
	atomic_uint holders;
};

/**
 * struct domain - a protection domain or a parent domain
 * @ibv: the program's handle
 * @protection: for a parent domain, its PD; otherwise NULL
 * @thread: a parent domain's thread domain, or NULL
 * @holders: the number of a PD's parent domains, or of a parent domain's queues
 */
struct domain {
	struct ibv_pd ibv;
	struct domain *protection;
	struct thread_domain *thread;
	atomic_uint holders;
};

static struct domain *to_domain(struct ibv_pd *pd)
{
	return (struct domain *)pd;
}

bool domain_is_parent(struct ibv_pd *pd)
{
	return pd && to_domain(pd)->protection;
}

bool domain_is_single_threaded(struct ibv_pd *pd)
{
	return pd && to_domain(pd)->thread;
}

void domain_hold(struct ibv_pd *pd)
{
	if (domain_is_parent(pd))
		to_domain(pd)->holders++;
}

void domain_release(struct ibv_pd *pd)
{
	if (domain_is_parent(pd))
		to_domain(pd)->holders--;
}

/* No call can check a PD's handle. A wrong one is refused when it is first used. */
static struct ibv_pd *import_pd(struct ibv_context *context, uint32_t handle)
{
	struct domain *domain = calloc(1, sizeof(*domain));

	if (!domain)
		return NULL;
	domain->ibv = (struct ibv_pd) { .context = context, .handle = handle };
	return &domain->ibv;
}

static void unimport_pd(struct ibv_pd *pd)
{
	struct domain *domain = to_domain(pd);

	if (domain->protection)
		domain->protection->holders--;
	if (domain->thread)
		domain->thread->holders--;
	free(domain);
}

static struct ibv_pd *alloc_pd(struct ibv_context *context)
{
	struct ib_uverbs_alloc_pd command = {};
	struct ib_uverbs_alloc_pd_resp response;
	struct ibv_pd *pd = import_pd(context, 0);
	int error;

	if (!pd)
		return NULL;
	error = command_call(context, IB_USER_VERBS_CMD_ALLOC_PD, &command, sizeof(command),
			     &response, sizeof(response));
	if (error) {
		unimport_pd(pd);
		return null_with(error);
	}
	pd->handle = response.pd_handle;
	return pd;
}

static int dealloc_pd(struct ibv_pd *pd)
{
	int error = 0;

	if (to_domain(pd)->holders)
		return refuse_if_busy(pd->context, EBUSY, pd, TERN_NAME_THE_PD,
				      domain_is_parent(pd) ? TERN_NAME_QUEUES :
							     TERN_NAME_PARENT_DOMAINS);
	if (!domain_is_parent(pd))
		error = command_destroy(pd->context, IB_USER_VERBS_CMD_DEALLOC_PD, pd->handle);
	if (error)
		return refuse_if_busy(pd->context, error, pd, TERN_NAME_THE_PD, TERN_NAME_PD_USERS);
	unimport_pd(pd);
	return 0;
}

static int check_parent_attr(struct ibv_context *context,
			     const struct ibv_parent_domain_init_attr *attr)
{
	int error = check_comp_mask(context, EOPNOTSUPP, attr->comp_mask, KNOWN_PARENT_ATTRS) ?:
		    check_given(context, TERN_NAME_PD, attr->pd);

	if (error)
		return error;
	if (attr->pd->context != context)
		return refuse(context, EINVAL, TERN_WHY(OTHER_CONTEXT, TERN_NAME_PD));
	if (attr->td && attr->td->context != context)
		return refuse(context, EINVAL, TERN_WHY(OTHER_CONTEXT, TERN_NAME_TD));
	if (domain_is_parent(attr->pd))
		return refuse(context, EINVAL, TERN_WHY(PARENT_DOMAIN_WRONG, TERN_NAME_PD, true));
	return 0;
}

static struct ibv_pd *alloc_parent_domain(struct ibv_context *context,
					  struct ibv_parent_domain_init_attr *attr)
{
	struct domain *parent;

	if (check_parent_attr(context, attr))
		return NULL;

	parent = to_domain(import_pd(context, attr->pd->handle));
	if (!parent)
		return NULL;
	parent->protection = to_domain(attr->pd);
	parent->protection->holders++;
	parent->thread = (struct thread_domain *)attr->td;
	if (parent->thread)
		parent->thread->holders++;
	return &parent->ibv;
}

static struct ibv_td *alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct thread_domain *thread;

	if (check_comp_mask(context, EOPNOTSUPP, attr->comp_mask, 0))
		return NULL;
	thread = calloc(1, sizeof(*thread));
	if (!thread)
		return NULL;
	thread->ibv.context = context;
	return &thread->ibv;
}

static int dealloc_td(struct ibv_td *td)
{
	if (((struct thread_domain *)td)->holders)
		return refuse(td->context, EBUSY,
			      TERN_WHY(STILL_IN_USE, TERN_NAME_THE_TD, TERN_NAME_PARENT_DOMAINS));
	free(td);
	return 0;
}

static void call_import_pd(struct ibv_context *context)
{
	ibv_import_pd(context, 0);
}

static void call_unimport_pd(struct ibv_context *context)
{
	ibv_unimport_pd(&(struct ibv_pd) { .context = context });
}

struct verb domain_verbs[] = {
	COMPAT_VERB(alloc_pd, alloc_pd),
	COMPAT_VERB(dealloc_pd, dealloc_pd),
	HIDDEN_VERB(call_import_pd, import_pd),
	HIDDEN_VERB(call_unimport_pd, unimport_pd),
	EXTENDED_VERB(alloc_parent_domain, alloc_parent_domain),
	EXTENDED_VERB(alloc_td, alloc_td),
	EXTENDED_VERB(dealloc_td, dealloc_td),
	{}
};
