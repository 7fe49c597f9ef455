// SPDX-License-Identifier: GPL-2.0-only
/*
 * The verbs for memory regions. There are three kinds of region:
 *
 * - A DMA region lets a kernel consumer use any kernel address locally.
 * - A user region is a program's memory, which is either pinned or paged on demand (odp.c).
 * - A fast-registration region is mapped by ib_map_mr_sg(), and made valid by IB_WR_REG_MR.
 */
#include <rdma/ib_umem.h>

#include "key.h"
#include "odp.h"

#define ACCESS_SUPPORTED	(IB_ACCESS_LOCAL_WRITE | TERN_ACCESS_REMOTE | IB_ACCESS_MW_BIND | \
				 IB_ACCESS_HUGETLB | IB_ACCESS_ON_DEMAND | TERN_ACCESS_FLUSH_GLOBAL)

/**
 * struct tern_mr - a memory region
 * @ibmr: ib_core's handle
 * @key: the key, with the mapping that copies use
 * @umem: the pinned pages of a user region, or NULL
 * @staged: the mapping that the next IB_WR_REG_MR will copy to @key. Consumers map a region again
 *	before they invalidate it, so this is kept apart from the mapping in use.
 * @staged_length: the number of bytes in @staged
 * @staged_count: the number of blocks in @staged
 * @max_blocks: the capacity of the two arrays of blocks, in @key and in @staged
 *
 * The members from @staged on are only for fast registration.
 */
struct tern_mr {
	struct ib_mr ibmr;
	struct tern_key key;
	struct ib_umem *umem;

	struct tern_backing staged;
	u64 staged_length;
	u32 staged_count;
	u32 max_blocks;
};

static struct tern_mr *to_tern_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct tern_mr, ibmr);
}

static struct tern_mr *mr_create(struct ib_pd *pd, enum tern_key_kind kind, int access)
{
	struct tern_mr *mr = kzalloc_obj(*mr, GFP_KERNEL_ACCOUNT);

	if (mr) {
		tern_key_init(&mr->key, pd, kind);
		mr->key.access = access;
	}
	return mr;
}

static void mr_free(struct tern_mr *mr)
{
	if (TERN_HAS_ODP && mr->key.backing.odp)
		tern_odp_put(mr->key.backing.odp);
	ib_umem_release(mr->umem);
	kvfree(mr->key.backing.blocks);
	kvfree(mr->staged.blocks);
	kfree_rcu(mr, key.rcu);
}

/* Finishes creating @mr by publishing its key. Frees the region if that fails or @err is set. */
static struct ib_mr *mr_publish(struct tern_mr *mr, int err)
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

static struct ib_mr *tern_get_dma_mr(struct ib_pd *pd, int access)
{
	struct tern_mr *mr;

	/* The key covers all kernel memory, so it must never grant remote access. */
	if (access & ~IB_ACCESS_LOCAL_WRITE)
		return ERR_PTR(-EOPNOTSUPP);

	mr = mr_create(pd, TERN_KEY_DMA, access);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->key.length = U64_MAX;
	return mr_publish(mr, 0);
}

/* Pins the memory of a user region, which is at @start in the calling program. */
static int mr_pin(struct tern_mr *mr, u64 start)
{
	struct tern_key *key = &mr->key;
	struct ib_umem *umem = ib_umem_get_va(key->pd->device, start, key->length, key->access);
	struct sg_page_iter iter;
	size_t count = 0;
	void **blocks;

	if (IS_ERR(umem))
		return PTR_ERR(umem);
	mr->umem = umem;

	blocks = kvmalloc_array(ib_umem_num_pages(umem), sizeof(*blocks), TERN_GFP_SIZED);
	if (!blocks)
		return -ENOMEM;

	key->backing.blocks = blocks;
	key->backing.block_shift = PAGE_SHIFT;
	key->backing.origin = offset_in_page(start);
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		blocks[count++] = page_address(sg_page_iter_page(&iter));
	return 0;
}

/*
 * Sets up on-demand paging for a user region, which is at @start in the calling program. An
 * implicit region needs no special case: it starts at 0 and has the greatest possible length.
 */
static int mr_init_odp(struct tern_mr *mr, u64 start)
{
	struct tern_user *user = to_tern_pd(mr->key.pd)->user;
	struct tern_odp *odp;

	if (tern_pager_provide(user))
		return -ENOMEM;
	odp = tern_odp_create(user, start, mr->key.length);
	if (IS_ERR(odp))
		return PTR_ERR(odp);
	mr->key.backing.odp = odp;
	mr->key.backing.origin = start;
	return 0;
}

static struct ib_mr *tern_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				      TERN_REG_USER_MR_ARGS)
{
	struct tern_mr *mr;

	if (access & ~(ACCESS_SUPPORTED | IB_ACCESS_OPTIONAL))
		return ERR_PTR(-EOPNOTSUPP);
	/* Page faults are served by the pager of the PD's user, and a kernel PD has no user. */
	if (access & IB_ACCESS_ON_DEMAND && !to_tern_pd(pd)->user)
		return ERR_PTR(-EOPNOTSUPP);
	if (iova + length < iova)
		return ERR_PTR(-EINVAL);

	mr = mr_create(pd, TERN_KEY_USER, access & ACCESS_SUPPORTED);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->key.iova = iova;
	mr->key.length = length;
	if (TERN_HAS_ODP && access & IB_ACCESS_ON_DEMAND)
		return mr_publish(mr, mr_init_odp(mr, start));
	return mr_publish(mr, mr_pin(mr, start));
}

static struct ib_mr *tern_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_blocks)
{
	struct tern_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (max_blocks > TERN_MAX_FAST_REG_PAGES)
		return ERR_PTR(-EINVAL);

	mr = mr_create(pd, TERN_KEY_FAST_REG, 0);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->max_blocks = max_blocks;
	mr->key.backing.blocks = kvmalloc_array(max_blocks, sizeof(void *), GFP_KERNEL);
	mr->staged.blocks = kvmalloc_array(max_blocks, sizeof(void *), GFP_KERNEL);
	return mr_publish(mr, mr->key.backing.blocks && mr->staged.blocks ? 0 : -ENOMEM);
}

static int tern_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct tern_mr *mr = to_tern_mr(ibmr);
	int err = tern_key_revoke(&mr->key);

	if (!err)
		mr_free(mr);
	return err;
}

static int mr_stage_block(struct ib_mr *ibmr, u64 addr)
{
	struct tern_mr *mr = to_tern_mr(ibmr);

	if (mr->staged_count == mr->max_blocks)
		return -ENOMEM;
	/* Tern has no DMA device, so ib_core gives out kernel addresses as DMA addresses. */
	mr->staged.blocks[mr->staged_count++] = (void *)(uintptr_t)addr;
	return 0;
}

static int tern_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int nents,
			  unsigned int *offset)
{
	struct tern_mr *mr = to_tern_mr(ibmr);
	int mapped;

	if (mr->key.kind != TERN_KEY_FAST_REG || !is_power_of_2(ibmr->page_size))
		return -EINVAL;

	mr->staged_count = 0;
	mapped = ib_sg_to_pages(ibmr, sg, nents, offset, mr_stage_block);

	/* The consumer may change the iova before it posts IB_WR_REG_MR, so save the offset now. */
	mr->staged.origin = ibmr->iova & (ibmr->page_size - 1);
	mr->staged.block_shift = ilog2(ibmr->page_size);
	mr->staged_length = mapped < 0 ? 0 : ibmr->length;
	return mapped;
}

/*
 * Executes IB_WR_REG_MR: makes a fast-registration region valid under the key @value, with its
 * staged mapping. Returns -EACCES if @pd has no such region, or if the region is already valid.
 */
int tern_mr_fast_reg(struct ib_pd *pd, u32 value, int access)
{
	struct tern_key *key = tern_key_find(pd, value);
	struct tern_mr *mr;
	int err = -EACCES;

	if (!key || key->kind != TERN_KEY_FAST_REG)
		return err;
	mr = container_of(key, struct tern_mr, key);

	spin_lock(&key->lock);
	if (key->pd == pd && !key->valid) {
		memcpy(key->backing.blocks, mr->staged.blocks, mr->staged_count * sizeof(void *));
		key->backing.block_shift = mr->staged.block_shift;
		key->backing.origin = mr->staged.origin;
		key->length = min(mr->ibmr.length, mr->staged_length);
		key->iova = mr->ibmr.iova;
		key->value = value;
		key->access = access;
		key->valid = true;
		err = 0;
	}
	spin_unlock(&key->lock);
	return err;
}

const struct ib_device_ops tern_mr_ops = {
	.alloc_mr = tern_alloc_mr,
	.dereg_mr = tern_dereg_mr,
	.get_dma_mr = tern_get_dma_mr,
	.map_mr_sg = tern_map_mr_sg,
	.reg_user_mr = tern_reg_user_mr,
};
