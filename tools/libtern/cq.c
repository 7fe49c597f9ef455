// SPDX-License-Identifier: GPL-2.0-only
/* Creating, resizing and destroying completion queues. */
#include "command.h"
#include "queues.h"
#include "users.h"

#define TIMESTAMPS \
	(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)
#define WC_FIELDS \
	(IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_CVLAN | IBV_WC_EX_WITH_FLOW_TAG | TIMESTAMPS)

/* A deeper CQ that is a power of two is refused anyway, and the reason should name its depth. */
#define MAX_DEPTH_TO_DOUBLE	0x100000U

/*
 * mlx5 and the stock rxe provider keep one slot of a CQ empty, so they give almost twice a depth
 * that is a power of two. Programs rely on that room unawares, and an overflow is fatal.
 */
static __u32 with_spare_room(__u32 depth)
{
	return depth + (depth > 1 && depth <= MAX_DEPTH_TO_DOUBLE && !(depth & (depth - 1)));
}

static int destroy_in_kernel(struct cq *cq, struct ib_uverbs_destroy_cq_resp *response)
{
	return command_destroy_queue(cq->ibv.context, IB_USER_VERBS_CMD_DESTROY_CQ,
				     cq->ibv.handle, response, sizeof(*response));
}

static int create_in_kernel(struct cq *cq, const struct ibv_cq_init_attr_ex *attr)
{
	struct tern_abi_create_cq command = { .flags = cq->flags };
	struct ibv_context *context = cq->ibv.context;
	__u32 depth = with_spare_room(attr->cqe);
	struct ib_uverbs_destroy_cq_resp unused;
	struct tern_abi_map map;
	struct method method;
	const __u64 *handle;
	int error;

	method_begin(&method, context, UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE);
	handle = method_new_object(&method, UVERBS_ATTR_CREATE_CQ_HANDLE);
	method_in(&method, UVERBS_ATTR_CREATE_CQ_CQE, &depth, sizeof(depth));
	method_value(&method, UVERBS_ATTR_CREATE_CQ_USER_HANDLE, (uintptr_t)cq);
	method_in(&method, UVERBS_ATTR_CREATE_CQ_COMP_VECTOR, &attr->comp_vector,
		  sizeof(attr->comp_vector));
	method_object(&method, UVERBS_ATTR_CREATE_CQ_EVENT_FD, context->async_fd);
	if (attr->channel)
		method_object(&method, UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL, attr->channel->fd);
	method_out(&method, UVERBS_ATTR_CREATE_CQ_RESP_CQE, &cq->ibv.cqe, sizeof(cq->ibv.cqe));
	method_in(&method, UVERBS_ATTR_UHW_IN, &command, sizeof(command));
	method_out(&method, UVERBS_ATTR_UHW_OUT, &map, sizeof(map));
	error = method_call(&method);
	if (error)
		return error;

	cq->ibv.handle = *handle;
	error = ring_map(&cq->ring, context, &map);
	if (error)
		destroy_in_kernel(cq, &unused);
	return error;
}

/* Only some kernels pass a depth of 0 on to Tern's modules. */
static int check_cq_attr(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
			 __u32 flags)
{
	int error = check_comp_mask(context, EOPNOTSUPP, attr->comp_mask,
				    IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD) ?:
		    check_flags(context, EOPNOTSUPP, TERN_NAME_CQ_FLAGS, flags,
				IBV_CREATE_CQ_ATTR_SINGLE_THREADED) ?:
		    check_flags(context, EOPNOTSUPP, TERN_NAME_WC_FLAGS, attr->wc_flags,
				WC_FIELDS) ?:
		    check_range(context, TERN_NAME_CQE, attr->cqe, 1, UINT32_MAX) ?:
		    check_range(context, TERN_NAME_COMP_VECTOR, attr->comp_vector, 0,
				context->num_comp_vectors - 1);

	if (error || !(attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) ||
	    domain_is_parent(attr->parent_domain))
		return error;
	return refuse(context, EINVAL,
		      TERN_WHY(PARENT_DOMAIN_WRONG, TERN_NAME_PARENT_DOMAIN, false));
}

/* libibverbs fills in the CQ's other public members. */
static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	bool has_domain = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD;
	struct ibv_pd *domain = has_domain ? attr->parent_domain : NULL;
	__u32 flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
	struct cq *cq;
	int error;

	if (check_cq_attr(context, attr, flags))
		return NULL;

	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return NULL;
	cq->ibv.context = context;
	cq->flags = (attr->channel ? TERN_ABI_CQ_EVENTS : 0) |
		    (attr->wc_flags & TIMESTAMPS ? TERN_ABI_CQ_TIMESTAMPS : 0);
	ring_init(&cq->ring,
		  flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED || domain_is_single_threaded(domain));
	pthread_spin_init(&cq->arming, PTHREAD_PROCESS_PRIVATE);
	error = create_in_kernel(cq, attr);
	if (error) {
		free(cq);
		return null_with(error);
	}
	cq->domain = domain;
	domain_hold(domain);
	poll_set_operations(&cq->ex);
	return &cq->ex;
}

static struct ibv_cq *create_cq(struct ibv_context *context, int depth,
				struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = depth,
		.channel = channel,
		.comp_vector = vector,
	};

	return ibv_cq_ex_to_cq(create_cq_ex(context, &attr));
}

static int resize_cq(struct ibv_cq *ibv, int depth)
{
	struct ib_uverbs_resize_cq command = {
		.cq_handle = ibv->handle,
		.cqe = with_spare_room(depth),
	};
	struct cq *cq = to_cq(ibv);
	struct tern_abi_create_cq ring = { .flags = cq->flags };
	struct ib_uverbs_resize_cq_resp response;
	struct tern_abi_map map;
	struct method method;
	int error = check_range(ibv->context, TERN_NAME_CQE, command.cqe, 1, UINT32_MAX);

	if (error)
		return error;
	command_begin(&method, ibv->context, IB_USER_VERBS_CMD_RESIZE_CQ, &command, sizeof(command),
		      &response, sizeof(response));
	method_in(&method, UVERBS_ATTR_UHW_IN, &ring, sizeof(ring));
	method_out(&method, UVERBS_ATTR_UHW_OUT, &map, sizeof(map));

	ring_lock(&cq->ring);
	pthread_spin_lock(&cq->arming);
	error = method_call(&method) ?: ring_map(&cq->ring, ibv->context, &map);
	if (!error)
		ibv->cqe = response.cqe;
	pthread_spin_unlock(&cq->arming);
	ring_unlock(&cq->ring);
	return error;
}

static int modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr)
{
	struct ib_uverbs_ex_modify_cq command = {
		.cq_handle = cq->handle,
		.attr_mask = attr->attr_mask,
		.attr = { attr->moderate.cq_count, attr->moderate.cq_period },
	};

	return check_flags(cq->context, EOPNOTSUPP, TERN_NAME_ATTR_MASK, attr->attr_mask,
			   IBV_CQ_ATTR_MODERATE) ?:
	       check_range(cq->context, TERN_NAME_ATTR_MASK, attr->attr_mask, 1, UINT32_MAX) ?:
	       command_call(cq->context, EXTENDED_COMMAND(MODIFY_CQ), &command, sizeof(command),
			    NULL, 0);
}

static int destroy_cq(struct ibv_cq *ibv)
{
	struct ib_uverbs_destroy_cq_resp response = {};
	struct cq *cq = to_cq(ibv);
	int error = destroy_in_kernel(cq, &response);

	if (error)
		return refuse_if_busy(ibv->context, error, ibv, TERN_NAME_THE_CQ,
				      TERN_NAME_CQ_USERS);
	await_acks(&ibv->mutex, &ibv->cond, &ibv->comp_events_completed,
		   response.comp_events_reported);
	await_acks(&ibv->mutex, &ibv->cond, &ibv->async_events_completed,
		   response.async_events_reported);
	domain_release(cq->domain);
	ring_unmap(&cq->ring);
	free(cq);
	return 0;
}

static void call_create_cq_ex(struct ibv_context *context)
{
	ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex) {});
}

struct verb cq_verbs[] = {
	COMPAT_VERB(create_cq, create_cq),
	HIDDEN_VERB(call_create_cq_ex, create_cq_ex),
	COMPAT_VERB(resize_cq, resize_cq),
	EXTENDED_VERB(modify_cq, modify_cq),
	COMPAT_VERB(destroy_cq, destroy_cq),
	{}
};
