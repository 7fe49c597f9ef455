// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ioctl methods that libtern adds to uverbs; uapi/tern_provider.h describes them. Its doorbells
 * are ioctls because ib_uverbs refuses write() to a process that has imported a context, or whose
 * credentials have changed.
 */
#define UVERBS_MODULE_NAME tern

#include <rdma/uverbs_named_ioctl.h>
#include <rdma/uverbs_std_types.h>
#include <tern/core/qp.h>
#include <tern_ece.h>
#include <tern_provider.h>
#include <tern_reasons/posts.h>

#include "libtern_doorbell.h"
#include "libtern_ioctls.h"
#include "libtern_memory.h"
#include "libtern_why.h"

static struct tern_qp *libtern_doorbell_qp(struct uverbs_attr_bundle *attrs)
{
	struct ib_qp *ibqp = uverbs_attr_get_obj(attrs, TERN_ATTR_DOORBELL_QP);

	return tern_qp_of(ibqp->real_qp);
}

static int UVERBS_HANDLER(TERN_METHOD_QP_SEND_DOORBELL)(struct uverbs_attr_bundle *attrs)
{
	struct tern_qp *qp = libtern_doorbell_qp(attrs);

	if (unlikely(!tern_qp_has_send_ring(qp)))
		return tern_qp_refuse(qp, -EINVAL, TERN_WHY(NO_SEND_QUEUE, qp->type));
	return tern_doorbell_ring(qp);
}

static int UVERBS_HANDLER(TERN_METHOD_QP_RECV_DOORBELL)(struct uverbs_attr_bundle *attrs)
{
	tern_doorbell_ring_recv(libtern_doorbell_qp(attrs));
	return 0;
}

void tern_libtern_describe_options(struct tern_qp *qp, struct tern_abi_qp *response)
{
	if (qp->transport->options)
		response->ece_options = qp->transport->options(qp) | TERN_ECE_CHOSEN;
	/* A READ's data is placed by the send side. */
	if (qp->sq.side.in_order && qp->rq.side.in_order)
		response->ordered_opcodes = qp->transport->ordered_opcodes;
}

static int UVERBS_HANDLER(TERN_METHOD_QP_QUERY_OPTIONS)(struct uverbs_attr_bundle *attrs)
{
	struct ib_qp *ibqp = uverbs_attr_get_obj(attrs, TERN_ATTR_OPTIONS_QP);
	struct tern_qp *qp = tern_qp_of(ibqp->real_qp);
	struct tern_abi_qp response = {};

	tern_qp_lock(qp);
	tern_libtern_describe_options(qp, &response);
	tern_qp_unlock(qp);
	return uverbs_copy_to_struct_or_zero(attrs, TERN_ATTR_OPTIONS_RESULT, &response,
					     sizeof(response));
}

/* A program's own CLOCK_MONOTONIC would not do, since a time namespace shifts it. */
static int UVERBS_HANDLER(TERN_METHOD_DEVICE_READ_CLOCK)(struct uverbs_attr_bundle *attrs)
{
	struct ib_ucontext *context = ib_uverbs_get_ucontext(attrs);
	u64 now = ktime_get_ns();

	return PTR_ERR_OR_ZERO(context) ?:
	       uverbs_copy_to(attrs, TERN_ATTR_READ_CLOCK_TIME, &now, sizeof(now));
}

DECLARE_UVERBS_NAMED_METHOD(TERN_METHOD_QP_SEND_DOORBELL,
			    UVERBS_ATTR_IDR(TERN_ATTR_DOORBELL_QP, UVERBS_OBJECT_QP,
					    UVERBS_ACCESS_READ, UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD(TERN_METHOD_QP_RECV_DOORBELL,
			    UVERBS_ATTR_IDR(TERN_ATTR_DOORBELL_QP, UVERBS_OBJECT_QP,
					    UVERBS_ACCESS_READ, UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD(TERN_METHOD_QP_QUERY_OPTIONS,
			    UVERBS_ATTR_IDR(TERN_ATTR_OPTIONS_QP, UVERBS_OBJECT_QP,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_PTR_OUT(TERN_ATTR_OPTIONS_RESULT,
						UVERBS_ATTR_STRUCT(struct tern_abi_qp,
								   ordered_opcodes),
						UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD(TERN_METHOD_DEVICE_READ_CLOCK,
			    UVERBS_ATTR_PTR_OUT(TERN_ATTR_READ_CLOCK_TIME, UVERBS_ATTR_TYPE(u64),
						UA_MANDATORY));

ADD_UVERBS_METHODS(libtern_qp_methods, UVERBS_OBJECT_QP,
		   &UVERBS_METHOD(TERN_METHOD_QP_QUERY_OPTIONS),
		   &UVERBS_METHOD(TERN_METHOD_QP_SEND_DOORBELL),
		   &UVERBS_METHOD(TERN_METHOD_QP_RECV_DOORBELL));

ADD_UVERBS_METHODS(libtern_device_methods, UVERBS_OBJECT_DEVICE,
		   &UVERBS_METHOD(TERN_METHOD_DEVICE_READ_CLOCK));

const struct uapi_definition tern_libtern_ioctls[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_QP, &libtern_qp_methods),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &libtern_device_methods),
	UAPI_DEF_CHAIN(tern_libtern_doorbell_ioctls),
	UAPI_DEF_CHAIN(tern_libtern_memory_ioctls),
	UAPI_DEF_CHAIN(tern_libtern_why_ioctls),
	{}
};
