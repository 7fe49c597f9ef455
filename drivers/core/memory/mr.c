// SPDX-License-Identifier: GPL-2.0-only
/* The steps that create and destroy a memory region of any kind. */
#include "mr.h"

/* Returns a region with no memory, to be passed to tern_mr_publish(), or NULL. */
struct tern_mr *tern_mr_create(struct ib_pd *pd, enum tern_key_kind kind, int access)
{
	struct tern_mr *mr = kzalloc_obj(*mr, GFP_KERNEL_ACCOUNT);

	if (mr) {
		tern_key_init(&mr->key, pd, kind);
		mr->key.access = access;
	}
	return mr;
}

/* ib_core tells a process that imports the region this range, but does not always record it. */
void tern_mr_set_range(struct tern_mr *mr, u64 iova, u64 length)
{
	mr->ibmr.iova = iova;
	mr->ibmr.length = length;
	mr->key.iova = mr->key.access & IB_ZERO_BASED ? 0 : iova;
	mr->key.length = length;
}

static void mr_free(struct tern_mr *mr)
{
	if (mr->release)
		mr->release(mr);
	kfree_rcu(mr, key.rcu);
}

/* Finishes creating @mr by publishing its key. Frees the region if that fails or @err is set. */
struct ib_mr *tern_mr_publish(struct tern_mr *mr, int err)
{
	err = err ?: tern_key_publish(&mr->key);
	if (err) {
		mr_free(mr);
		return ERR_PTR(err);
	}
	mr->ibmr.lkey = mr->key.value;
	mr->ibmr.rkey = mr->key.value;
	return &mr->ibmr;
}

int tern_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct tern_mr *mr = to_tern_mr(ibmr);
	int err = tern_key_revoke(&mr->key);

	if (!err)
		mr_free(mr);
	return err;
}
