// SPDX-License-Identifier: GPL-2.0-only
/* The steps that create and destroy a memory region of any kind. */
#include <rdma/uverbs_ioctl.h>
#include <tern_reasons/registration.h>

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

/* Refuses a verb that has found windows bound to @mr. */
int tern_mr_refuse_bound(struct tern_mr *mr)
{
	return tern_refuse(mr->key.pd->device, -EBUSY, TERN_WHY(REGION_HAS_WINDOWS, mr->key.value,
								atomic_read(&mr->key.windows)));
}

/*
 * When a context is closed, ib_uverbs tries to destroy each object again and again until all have
 * gone. Such an attempt comes with no command, and its failure is nobody's mistake.
 */
static bool mr_is_cleaned_up(struct ib_udata *udata)
{
	struct uverbs_attr_bundle *attrs = container_of(udata, typeof(*attrs), driver_udata);

	return udata && !attrs->ucore.inlen &&
	       bitmap_empty(attrs->attr_present, UVERBS_API_ATTR_BKEY_LEN);
}

int tern_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct tern_mr *mr = to_tern_mr(ibmr);
	int err = tern_key_revoke(&mr->key);

	if (err)
		return mr_is_cleaned_up(udata) ? err : tern_mr_refuse_bound(mr);
	mr_free(mr);
	return 0;
}
