// SPDX-License-Identifier: GPL-2.0-only
/*
 * The registration and re-registration of a program's memory, which is either pinned or paged on
 * demand (odp.c).
 */
#include <linux/ioport.h>
#include <rdma/ib_umem.h>
#include <rdma/restrack.h>
#include <tern/core/arguments.h>
#include <tern/core/memory.h>

#include "mr.h"
#include "odp.h"

#define ACCESS_SUPPORTED	(IB_ACCESS_LOCAL_WRITE | TERN_ACCESS_REMOTE | IB_ACCESS_MW_BIND | \
				 IB_ZERO_BASED | IB_ACCESS_HUGETLB | IB_ACCESS_ON_DEMAND | \
				 TERN_ACCESS_FLUSH_GLOBAL | TERN_ACCESS_FLUSH_PERSISTENT)

/* The flags that decide how a region's memory is held or addressed, and not only who may use it. */
#define ACCESS_OF_BACKING	(IB_ZERO_BASED | IB_ACCESS_ON_DEMAND | TERN_ACCESS_FLUSH_PERSISTENT)

/* A range of a program's memory, as a region holds it. */
struct user_memory {
	struct tern_backing backing;
	struct ib_umem *umem;
};

static bool range_is_persistent(phys_addr_t start, size_t size)
{
	return region_intersects(start, size, IORESOURCE_MEM,
				 IORES_DESC_PERSISTENT_MEMORY) == REGION_INTERSECTS ||
	       region_intersects(start, size, IORESOURCE_MEM,
				 IORES_DESC_PERSISTENT_MEMORY_LEGACY) == REGION_INTERSECTS;
}

static bool umem_is_persistent(struct ib_umem *umem)
{
	struct scatterlist *sg;
	unsigned int i;

	/* Without this, the kernel cannot write the CPU's caches back. */
	if (!IS_ENABLED(CONFIG_ARCH_HAS_PMEM_API))
		return false;

	for_each_sgtable_sg(&umem->sgt_append.sgt, sg, i)
		if (!range_is_persistent(sg_phys(sg), sg->length))
			return false;
	return true;
}

static int user_memory_pin(struct user_memory *memory, struct ib_pd *pd, u64 start, u64 length,
			   int access)
{
	struct ib_umem *umem = ib_umem_get_va(pd->device, start, length, access);
	struct tern_backing *backing = &memory->backing;
	struct sg_page_iter iter;
	size_t count = 0;

	if (IS_ERR(umem))
		return tern_refuse(pd->device, PTR_ERR(umem),
				   tern_pinning_why(start, length, access, PTR_ERR(umem)));
	memory->umem = umem;

	if (access & TERN_ACCESS_FLUSH_PERSISTENT) {
		if (!umem_is_persistent(umem))
			return tern_refuse(pd->device, -EINVAL,
					   TERN_WHY(REGION_NOT_PERSISTENT, length, start));
		backing->type = TERN_BACKING_PERSISTENT;
	}

	backing->blocks = kvmalloc_array(ib_umem_num_pages(umem), sizeof(void *), TERN_GFP_SIZED);
	if (!backing->blocks)
		return -ENOMEM;

	backing->block_shift = PAGE_SHIFT;
	backing->origin = offset_in_page(start);
	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		backing->blocks[count++] = page_address(sg_page_iter_page(&iter));
	return 0;
}

/* An implicit region needs no special case: it starts at 0 and has the greatest possible length. */
static int user_memory_watch(struct user_memory *memory, struct ib_pd *pd, u64 start, u64 length)
{
	struct tern_user *user = to_tern_pd(pd)->user;
	struct tern_odp *odp;

	if (!length)
		return tern_refuse(pd->device, -EINVAL, TERN_WHY(REGION_EMPTY));
	if (start + length < start)
		return tern_refuse(pd->device, -EINVAL, TERN_WHY(REGION_WRAPS, length, start));
	if (tern_pager_provide(user))
		return -ENOMEM;
	odp = tern_odp_create(user, start, length);
	if (IS_ERR(odp))
		return PTR_ERR(odp);
	memory->backing.type = TERN_BACKING_ON_DEMAND;
	memory->backing.odp = odp;
	memory->backing.origin = start;
	return 0;
}

/* Fills in a zeroed @memory from the calling program. It must be put even after a failure. */
static int user_memory_get(struct user_memory *memory, struct ib_pd *pd, u64 start, u64 length,
			   int access)
{
	if (TERN_HAS_ODP && access & IB_ACCESS_ON_DEMAND)
		return user_memory_watch(memory, pd, start, length);
	return user_memory_pin(memory, pd, start, length, access);
}

static void user_memory_put(const struct user_memory *memory)
{
	if (TERN_HAS_ODP && memory->backing.type == TERN_BACKING_ON_DEMAND)
		tern_odp_close(memory->backing.odp);
	else
		kvfree(memory->backing.blocks);
	ib_umem_release(memory->umem);
}

static void user_mr_release(struct tern_mr *mr)
{
	user_memory_put(&(struct user_memory) { mr->key.backing, mr->umem });
}

static int user_mr_check(struct ib_pd *pd, u64 iova, u64 length, int access)
{
	/* Nobody can promise that the pages which will be faulted in are persistent. */
	const int conflict = IB_ACCESS_ON_DEMAND | TERN_ACCESS_FLUSH_PERSISTENT;
	int err, known = ACCESS_SUPPORTED | IB_ACCESS_OPTIONAL;

	/* Page faults are served by the pager of the PD's user, and a kernel PD has no user. */
	if (!to_tern_pd(pd)->user)
		known &= ~IB_ACCESS_ON_DEMAND;
	err = tern_check_rights(pd->device, -EOPNOTSUPP, access, known);
	if (err)
		return err;
	if ((access & conflict) == conflict)
		return tern_refuse(pd->device, -EOPNOTSUPP, TERN_WHY(RIGHTS_CONFLICT, conflict));
	if (iova + length < iova)
		return tern_refuse(pd->device, -EINVAL, TERN_WHY(REGION_WRAPS, length, iova));
	return 0;
}

struct ib_mr *tern_reg_program_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access)
{
	int err = user_mr_check(pd, iova, length, access);
	struct user_memory memory = {};
	struct tern_mr *mr;

	if (err)
		return ERR_PTR(err);

	mr = tern_mr_create(pd, TERN_KEY_USER, access & ACCESS_SUPPORTED);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	err = user_memory_get(&memory, pd, start, length, access);
	tern_mr_set_range(mr, iova, length);
	mr->key.backing = memory.backing;
	mr->umem = memory.umem;
	mr->start = start;
	mr->release = user_mr_release;
	return tern_mr_publish(mr, err);
}

/* Pages that were pinned for reading may be shared, with a file or a parent, so need a new pin. */
static bool user_mr_backing_suits(const struct tern_mr *mr, int access)
{
	if ((mr->key.access ^ access) & ACCESS_OF_BACKING)
		return false;
	return !mr->umem || mr->umem->writable || !ib_access_writable(access);
}

/* Another process can share the context, but the region's address means nothing there. */
static bool user_mr_is_callers(const struct tern_mr *mr)
{
	if (TERN_HAS_ODP && mr->key.backing.type == TERN_BACKING_ON_DEMAND)
		return mr->key.backing.odp->notifier.mm == current->mm;
	return mr->umem->owning_mm == current->mm;
}

static int user_mr_change(struct tern_mr *mr, const struct tern_key_change *change)
{
	return tern_key_change(&mr->key, change) ? tern_mr_refuse_bound(mr) : 0;
}

/* The old memory is let go only once nothing can fail. */
static int user_mr_move(struct tern_mr *mr, struct ib_pd *pd, u64 start, u64 length, u64 iova,
			int access)
{
	struct user_memory old = { mr->key.backing, mr->umem }, new = {};
	struct tern_key_change change = {
		.pd = pd,
		.access = access,
		.backing = &new.backing,
		.iova = access & IB_ZERO_BASED ? 0 : iova,
		.length = length,
	};
	int err;

	err = user_memory_get(&new, pd, start, length, access) ?: user_mr_change(mr, &change);
	if (!err) {
		mr->umem = new.umem;
		mr->start = start;
	}
	user_memory_put(err ? &new : &old);
	return err;
}

/*
 * The region is changed in place and keeps its keys, as programs expect from cards. ib_core runs
 * one command on a region at a time, and afterwards records the new PD and range in @ibmr.
 */
struct ib_mr *tern_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				 int access, struct ib_pd *pd, struct ib_udata *udata)
{
	struct tern_mr *mr = to_tern_mr(ibmr);
	bool translates = flags & IB_MR_REREG_TRANS;
	int err;

	if (mr->release != user_mr_release)
		return ERR_PTR(tern_refuse(ibmr->device, -EOPNOTSUPP,
					   TERN_WHY(REREG_UNSUPPORTED, ibmr->lkey)));

	if (!(flags & IB_MR_REREG_ACCESS))
		access = mr->key.access;
	if (!translates) {
		start = mr->start;
		length = ibmr->length;
		iova = ibmr->iova;
	}
	err = user_mr_check(pd, iova, length, access);
	if (err)
		return ERR_PTR(err);
	access &= ACCESS_SUPPORTED;

	if (!translates && user_mr_backing_suits(mr, access))
		err = user_mr_change(mr, &(struct tern_key_change) { pd, access });
	else if (translates || user_mr_is_callers(mr))
		err = user_mr_move(mr, pd, start, length, iova, access);
	else
		err = tern_refuse(ibmr->device, -EACCES,
				  TERN_WHY(REREG_BY_OTHER_PROCESS, ibmr->lkey));
	return err ? ERR_PTR(err) : NULL;
}

/* "rdma statistic show mr" prints these counts of pages, under the names that mlx5 gives them. */
int tern_fill_stat_mr_entry(struct sk_buff *msg, struct ib_mr *ibmr)
{
	struct tern_key *key = &to_tern_mr(ibmr)->key;
	u64 faulted, invalidated, prefetched;
	struct nlattr *table;

	spin_lock_bh(&key->lock);
	if (key->backing.type != TERN_BACKING_ON_DEMAND) {
		spin_unlock_bh(&key->lock);
		return 0;
	}
	faulted = atomic64_read(&key->backing.odp->faulted);
	invalidated = atomic64_read(&key->backing.odp->invalidated);
	prefetched = atomic64_read(&key->backing.odp->prefetched);
	spin_unlock_bh(&key->lock);

	table = nla_nest_start(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	if (!table)
		return -EMSGSIZE;
	if (rdma_nl_stat_hwcounter_entry(msg, "page_faults", faulted) ||
	    rdma_nl_stat_hwcounter_entry(msg, "page_invalidations", invalidated) ||
	    rdma_nl_stat_hwcounter_entry(msg, "page_prefetch", prefetched)) {
		nla_nest_cancel(msg, table);
		return -EMSGSIZE;
	}
	nla_nest_end(msg, table);
	return 0;
}
