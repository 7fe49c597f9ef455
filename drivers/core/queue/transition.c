// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds out why a transport does not allow a QP's transition. Most transports ask
 * ib_modify_qp_is_ok(), whose table is private, so this file learns the rule by trying masks.
 */
#include "queue.h"

#define PATH_ATTRIBUTES	(IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN)

/* Each set of attributes that some transition requires. A set comes after its subsets. */
static const int required_sets[] = {
	0,
	IB_QP_PORT,
	IB_QP_PKEY_INDEX | IB_QP_QKEY,
	IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY,
	IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
	PATH_ATTRIBUTES,
	PATH_ATTRIBUTES | IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
	IB_QP_SQ_PSN,
	IB_QP_SQ_PSN | IB_QP_TIMEOUT,
	IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC,
};

/* Returns why @qp may not go from @now to @next with the attributes in @mask. */
struct tern_why tern_transition_why(const struct tern_qp *qp, enum ib_qp_state now,
				    enum ib_qp_state next, int mask)
{
	for (size_t i = 0; i < ARRAY_SIZE(required_sets); i++) {
		unsigned long given = mask & ~IB_QP_STATE;
		int required = required_sets[i], surplus = 0;
		unsigned int bit;

		if (!qp->transport->allows(now, next, qp->type, required))
			continue;
		if (required & ~mask)
			return TERN_WHY(TRANSITION_LACKS, next, required & ~mask);
		for_each_set_bit(bit, &given, BITS_PER_TYPE(mask))
			if (!qp->transport->allows(now, next, qp->type, required | BIT(bit)))
				surplus |= BIT(bit);
		return TERN_WHY(TRANSITION_SURPLUS, now, next, surplus, qp->type);
	}
	return TERN_WHY(TRANSITION_INVALID, qp->type, now, next);
}
