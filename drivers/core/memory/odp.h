/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * On-demand paging (ODP): regions whose memory is not pinned. odp.c keeps each region's table of
 * mapped pages, pager.c has the workers that serve page faults, and prefetch.c maps pages early.
 */
#ifndef TERN_ODP_H
#define TERN_ODP_H

#include <linux/mmu_notifier.h>
#include <tern/core/qp.h>

/* If this is false, those three files are not built. Every call into them must test it first. */
#define TERN_HAS_ODP	IS_ENABLED(CONFIG_INFINIBAND_ON_DEMAND_PAGING)

/* One page fault maps up to this many pages: the missing one, and those that follow in its SGE. */
#define TERN_FAULT_PAGES	64

struct tern_pager;
struct tern_user;

/**
 * struct tern_odp - the memory of an on-demand region
 * @pages: the table of pages that are known to be mapped, indexed by virtual page number
 * @table_lock: guards @faults and changes to @pages. Memory reclaim takes it through @notifier.
 * @notifier: reports changes to the program's mappings
 * @faults: the page faults that workers are serving at present
 * @user: the user whose pager serves the region's page faults
 * @waits: the &struct tern_page_wait of each side whose fault no worker has taken yet
 * @pager_node: the entry in the pager's round-robin list of regions with waiting sides
 * @kref: one reference for the memory region, one while on the pager's list, and one for each
 *	worker or prefetch that is serving the region
 * @closed: the memory region has let go, so prefetching is of no more use
 * @faulted: the number of pages that page faults have mapped
 * @prefetched: the number of pages that prefetches have mapped
 * @invalidated: the number of pages that have left the table
 *
 * The pager's waits_lock guards @waits and @pager_node.
 */
struct tern_odp {
	struct xarray pages;
	struct mutex table_lock; /* see above */
	struct mmu_interval_notifier notifier;
	struct list_head faults;

	struct tern_user *user;
	struct list_head waits;
	struct list_head pager_node;
	struct kref kref;
	bool closed;

	atomic64_t faulted;
	atomic64_t prefetched;
	atomic64_t invalidated;
};

/**
 * struct tern_prefetch_queue - one user's prefetches
 * @wq: the workqueue on which they run
 * @ranges: the number of ranges in the prefetches that have not ended
 */
struct tern_prefetch_queue {
	struct workqueue_struct *wq;
	atomic_t ranges;
};

/* odp.c */
struct tern_odp *tern_odp_create(struct tern_user *user, unsigned long start, unsigned long length);
void tern_odp_put(struct tern_odp *odp);
void tern_odp_close(struct tern_odp *odp);
void *tern_odp_find(struct tern_odp *odp, u64 addr, bool write);
int tern_odp_map(struct tern_odp *odp, unsigned long first_page, unsigned int nr_pages,
		 unsigned int gup_flags);

/* pager.c */
int tern_pager_provide(struct tern_user *user);
int tern_pager_request(struct tern_odp *odp, struct tern_side *side, u64 addr, u64 length,
		       bool write);
void tern_pager_cancel(struct tern_side *side);
struct tern_prefetch_queue *tern_pager_prefetch_queue(struct tern_user *user);

/* prefetch.c */
int tern_advise_mr(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
		   struct ib_sge *sges, u32 count, struct uverbs_attr_bundle *attrs);

#endif /* TERN_ODP_H */
