// SPDX-License-Identifier: GPL-2.0-only
/*
 * The memory regions of kernel consumers:
 *
 * - A DMA region lets a consumer use any kernel address locally.
 * - A fast-registration region is mapped by ib_map_mr_sg(), and made valid by IB_WR_REG_MR.
 */
#include <tern/core/arguments.h>

#include "mr.h"

struct ib_mr *tern_get_dma_mr(struct ib_pd *pd, int access)
{
	/* The key covers all kernel memory, so it must never grant remote access. */
	int err = tern_check_rights(pd->device, -EOPNOTSUPP, access, IB_ACCESS_LOCAL_WRITE);
	struct tern_mr *mr;

	if (err)
		return ERR_PTR(err);

	mr = tern_mr_create(pd, TERN_KEY_DMA, access);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->key.backing.type = TERN_BACKING_KERNEL;
	mr->key.length = U64_MAX;
	return tern_mr_publish(mr, 0);
}

static void mr_release_blocks(struct tern_mr *mr)
{
	kvfree(mr->key.backing.blocks);
	kvfree(mr->staged.blocks);
}

struct ib_mr *tern_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_blocks)
{
	struct tern_mr *mr;
	int err;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(tern_refuse(pd->device, -EOPNOTSUPP,
					   TERN_WHY(VALUE_UNSUPPORTED, TERN_NAME_MR_TYPE, type)));
	err = tern_check_range(pd->device, TERN_NAME_MAX_NUM_SG, max_blocks, 0,
			       TERN_MAX_FAST_REG_PAGES);
	if (err)
		return ERR_PTR(err);

	mr = tern_mr_create(pd, TERN_KEY_FAST_REG, 0);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->release = mr_release_blocks;
	mr->max_blocks = max_blocks;
	mr->key.backing.blocks = kvmalloc_array(max_blocks, sizeof(void *), GFP_KERNEL);
	mr->staged.blocks = kvmalloc_array(max_blocks, sizeof(void *), GFP_KERNEL);
	return tern_mr_publish(mr, mr->key.backing.blocks && mr->staged.blocks ? 0 : -ENOMEM);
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

int tern_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int nents, unsigned int *offset)
{
	struct tern_mr *mr = to_tern_mr(ibmr);
	int mapped;

	if (mr->key.kind != TERN_KEY_FAST_REG)
		return tern_pd_refuse(ibmr->pd, -EINVAL, TERN_WHY(NOT_FAST_REG, ibmr->lkey));
	if (!is_power_of_2(ibmr->page_size))
		return tern_pd_refuse(ibmr->pd, -EINVAL, TERN_WHY(MAP_PAGE_SIZE, ibmr->page_size));

	mr->staged_count = 0;
	mapped = ib_sg_to_pages(ibmr, sg, nents, offset, mr_stage_block);

	/* The consumer may change the iova before it posts IB_WR_REG_MR, so save the offset now. */
	mr->staged.origin = ibmr->iova & (ibmr->page_size - 1);
	mr->staged.block_shift = ilog2(ibmr->page_size);
	mr->staged_length = mapped < 0 ? 0 : ibmr->length;
	if (unlikely(mapped < 0))
		tern_pd_refuse(ibmr->pd, mapped, TERN_WHY(MAP_FAILED, ibmr->lkey, mr->max_blocks));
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
