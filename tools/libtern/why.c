// SPDX-License-Identifier: GPL-2.0-only
/* Reporting a refused verb to the kernel, and the common checks of a verb's arguments. */
#include "method.h"
#include "why.h"

int refuse_posts(struct ibv_context *context, struct ibv_qp *qp, int error, __u32 count,
		 struct why why)
{
	struct tern_abi_refusal refusal = { .reason = why.reason, .error = error, .count = count };
	struct method method;

	if (why.reason) {
		memcpy(refusal.numbers, why.numbers, sizeof(refusal.numbers));
		method_begin(&method, context, UVERBS_OBJECT_DEVICE,
			     TERN_METHOD_DEVICE_REPORT_REFUSAL);
		method_in(&method, TERN_ATTR_REFUSAL, &refusal, sizeof(refusal));
		if (qp)
			method_object(&method, TERN_ATTR_REFUSAL_QP, qp->handle);
		method_try(&method);
		why_print(context);
	}
	return fail_with(error);
}

int refuse(struct ibv_context *context, int error, struct why why)
{
	return refuse_posts(context, NULL, error, 1, why);
}

int refuse_for_qp(struct ibv_qp *qp, int error, struct why why)
{
	return refuse_posts(qp->context, qp, error, 1, why);
}

int check_flags(struct ibv_context *context, int error, enum tern_name name, __u64 flags,
		__u64 known)
{
	if (!(flags & ~known))
		return 0;
	return refuse(context, error, TERN_WHY(FLAGS_UNSUPPORTED, name, flags & ~known));
}

int check_comp_mask(struct ibv_context *context, int error, __u64 mask, __u64 known)
{
	return check_flags(context, error, TERN_NAME_COMP_MASK, mask, known);
}

int check_mask_has(struct ibv_context *context, __u64 mask, __u64 needed)
{
	return needed & ~mask ? refuse(context, EINVAL, TERN_WHY(MASK_LACKS, needed & ~mask)) : 0;
}

int check_given(struct ibv_context *context, enum tern_name name, const void *object)
{
	return object ? 0 : refuse(context, EINVAL, TERN_WHY(OBJECT_MISSING, name));
}

int check_range(struct ibv_context *context, enum tern_name name, __u64 value, __u64 least,
		__u64 most)
{
	if (value < least)
		return refuse(context, EINVAL, TERN_WHY(VALUE_TOO_LOW, name, value, least));
	if (value > most)
		return refuse(context, EINVAL, TERN_WHY(VALUE_TOO_HIGH, name, value, most));
	return 0;
}
