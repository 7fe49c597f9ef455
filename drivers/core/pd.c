// SPDX-License-Identifier: GPL-2.0-only
/*
 * The two objects that others are created in. A program's context decides the layout of its
 * rings. A protection domain is the identity that memory keys and address handles are checked
 * against, and decides which user its QPs work for.
 */
#include <tern/core/arguments.h>

#include "core.h"
#include "work/user.h"

const struct tern_layout *tern_layout_requested(const struct tern_device *dev,
						struct ib_udata *udata)
{
	const struct tern_layout *libtern = dev->driver->libtern;

	return udata && libtern && libtern->is_requested(udata) ? libtern : dev->driver->layout;
}

static int tern_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata)
{
	struct tern_ucontext *context = container_of(ibucontext, struct tern_ucontext, ibucontext);

	context->layout = tern_layout_requested(to_tern_device(ibucontext->device), udata);
	return context->layout->alloc_ucontext ? context->layout->alloc_ucontext(udata) : 0;
}

/* Only libtern can import a context, and it cannot use one that has another provider's rings. */
static int tern_query_ucontext(struct ib_ucontext *ibucontext, struct uverbs_attr_bundle *attrs)
{
	struct tern_ucontext *context = container_of(ibucontext, struct tern_ucontext, ibucontext);

	if (context->layout->every_verb)
		return 0;
	return tern_refuse(ibucontext->device, -EOPNOTSUPP,
			   TERN_WHY(NEEDS_LIBTERN, TERN_NAME_IMPORT_DEVICE));
}

static void tern_dealloc_ucontext(struct ib_ucontext *ibucontext)
{
	struct tern_ucontext *context = container_of(ibucontext, struct tern_ucontext, ibucontext);

	if (context->layout->dealloc_ucontext)
		context->layout->dealloc_ucontext(context);
}

/*
 * Without this verb, the removal of a device would wait for its programs to exit. It has nothing to
 * do, since ib_uverbs deallocates the context next.
 */
static void tern_disassociate_ucontext(struct ib_ucontext *ibucontext)
{
}

static int tern_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct tern_pd *pd = to_tern_pd(ibpd);
	int err = tern_object_charge(ibpd->device, TERN_PD);

	xa_init_flags(&pd->ahs, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	if (err || !udata)
		return err;

	pd->user = tern_user_get();
	if (!pd->user) {
		tern_object_uncharge(ibpd->device, TERN_PD);
		return -ENOMEM;
	}
	return 0;
}

static int tern_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct tern_pd *pd = to_tern_pd(ibpd);

	xa_destroy(&pd->ahs);
	if (pd->user)
		tern_user_put(pd->user);
	tern_object_uncharge(ibpd->device, TERN_PD);
	return 0;
}

const struct ib_device_ops tern_pd_ops = {
	.alloc_pd = tern_alloc_pd,
	.alloc_ucontext = tern_alloc_ucontext,
	.dealloc_pd = tern_dealloc_pd,
	.dealloc_ucontext = tern_dealloc_ucontext,
	.disassociate_ucontext = tern_disassociate_ucontext,
	.query_ucontext = tern_query_ucontext,
	INIT_RDMA_OBJ_SIZE(ib_pd, tern_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, tern_ucontext, ibucontext),
};
