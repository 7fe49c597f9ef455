// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloading this makes libibverbs look like a future one, which no longer marks an extended QP by
 * a word behind its public part. libtern's self-check must notice that.
 */
#include <infiniband/verbs.h>

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp)
{
	(void)qp;
	return NULL;
}
