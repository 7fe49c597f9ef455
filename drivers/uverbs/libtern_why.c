// SPDX-License-Identifier: GPL-2.0-only
/*
 * libtern reports the verbs that were refused before they reached Tern's modules, and reads its
 * process's records to print them; uapi/tern_provider.h describes the two methods.
 *
 * The kernel cannot verify a report, and does not act on one. The caller chooses only the reason,
 * its numbers and the errno. The owner, the device, the time and the QP's number are the kernel's.
 */
#define UVERBS_MODULE_NAME tern

#include <rdma/uverbs_named_ioctl.h>
#include <rdma/uverbs_std_types.h>
#include <tern/core/why.h>
#include <tern_provider.h>

#include "libtern_why.h"

static int UVERBS_HANDLER(TERN_METHOD_DEVICE_REPORT_REFUSAL)(struct uverbs_attr_bundle *attrs)
{
	struct ib_qp *ibqp = uverbs_attr_get_obj(attrs, TERN_ATTR_REFUSAL_QP);
	struct ib_ucontext *context = ib_uverbs_get_ucontext(attrs);
	struct tern_abi_refusal refusal;
	struct tern_why why;
	int err;

	err = PTR_ERR_OR_ZERO(context) ?: uverbs_copy_from(&refusal, attrs, TERN_ATTR_REFUSAL);
	if (err)
		return err;
	if (!refusal.reason || !refusal.error || refusal.error > MAX_ERRNO || !refusal.count)
		return -EINVAL;

	static_assert(sizeof(why.numbers) == sizeof(refusal.numbers));
	why.reason = refusal.reason;
	memcpy(why.numbers, refusal.numbers, sizeof(why.numbers));
	tern_record_refusals(context->device, IS_ERR(ibqp) ? TERN_WHY_NO_QP : ibqp->qp_num,
			     -refusal.error, refusal.count, why);
	return 0;
}

static int UVERBS_HANDLER(TERN_METHOD_DEVICE_NEXT_REASON)(struct uverbs_attr_bundle *attrs)
{
	struct tern_why_record record;
	u64 after;
	int err = uverbs_copy_from(&after, attrs, TERN_ATTR_REASON_AFTER);

	if (err)
		return err;
	if (!tern_why_next_own(after, &record))
		return -ENOENT;
	return uverbs_copy_to_struct_or_zero(attrs, TERN_ATTR_REASON_RECORD, &record,
					     sizeof(record));
}

DECLARE_UVERBS_NAMED_METHOD(TERN_METHOD_DEVICE_REPORT_REFUSAL,
			    UVERBS_ATTR_PTR_IN(TERN_ATTR_REFUSAL,
					       UVERBS_ATTR_STRUCT(struct tern_abi_refusal, count),
					       UA_MANDATORY),
			    UVERBS_ATTR_IDR(TERN_ATTR_REFUSAL_QP, UVERBS_OBJECT_QP,
					    UVERBS_ACCESS_READ, UA_OPTIONAL));

DECLARE_UVERBS_NAMED_METHOD(TERN_METHOD_DEVICE_NEXT_REASON,
			    UVERBS_ATTR_PTR_IN(TERN_ATTR_REASON_AFTER, UVERBS_ATTR_TYPE(u64),
					       UA_MANDATORY),
			    UVERBS_ATTR_PTR_OUT(TERN_ATTR_REASON_RECORD,
						UVERBS_ATTR_STRUCT(struct tern_why_record, device),
						UA_MANDATORY));

ADD_UVERBS_METHODS(libtern_why_methods, UVERBS_OBJECT_DEVICE,
		   &UVERBS_METHOD(TERN_METHOD_DEVICE_REPORT_REFUSAL),
		   &UVERBS_METHOD(TERN_METHOD_DEVICE_NEXT_REASON));

const struct uapi_definition tern_libtern_why_ioctls[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &libtern_why_methods),
	{}
};
