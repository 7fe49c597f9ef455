// SPDX-License-Identifier: GPL-2.0-only
/*
 * The page table of an on-demand region.
 *
 * Copies run with bottom halves off, so they cannot take a page fault. Instead, each region has a
 * table of the pages that are known to be mapped. The table holds no page references: before a
 * mapping changes, an MMU interval notifier removes its pages and waits for the running copies.
 * When a copy misses a page, a worker of pager.c calls tern_odp_map() to add it.
 */
#include <linux/kthread.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#include "key.h"
#include "odp.h"
#include "../work/user.h"

/* The xarray pointer tag of a page that copies may write. Such a page is assumed to be dirty. */
#define ODP_WRITABLE	1

/*
 * A page fault that a worker is serving. It is retried only if the mapping of its own pages changes
 * meanwhile. The notifier's sequence number would also force a retry after a change anywhere else
 * in the region, and frequent changes could then starve the fault.
 */
struct odp_fault {
	struct list_head node;		/* in the region's list of faults */
	unsigned long first_page;	/* a virtual page number */
	unsigned int nr_pages;
	unsigned int gup_flags;		/* FOLL_WRITE, FOLL_NOFAULT, both or neither */
	bool invalidated;		/* the notifier has reported one of the pages */
};

/* Removes the pages from @first to @last from the table, and waits for copies that use them. */
static void odp_remove_pages(struct tern_odp *odp, unsigned long first, unsigned long last,
			     bool may_sleep)
{
	unsigned long index, found = 0;
	void *entry;

	lockdep_assert_held(&odp->table_lock);

	xa_for_each_range(&odp->pages, index, entry, first, last) {
		xa_erase(&odp->pages, index);
		/* Copies write through the kernel's mapping, so no user PTE has been dirtied. */
		if (xa_pointer_tag(entry) == ODP_WRITABLE)
			set_page_dirty(xa_untag_pointer(entry));
		found++;
		if (may_sleep)
			cond_resched();
	}
	if (found) {
		atomic64_add(found, &odp->invalidated);
		tern_wait_for_copies();
	}
}

static bool odp_invalidate(struct mmu_interval_notifier *notifier,
			   const struct mmu_notifier_range *range, unsigned long seq)
{
	struct tern_odp *odp = container_of(notifier, struct tern_odp, notifier);
	unsigned long first = range->start >> PAGE_SHIFT, last = (range->end - 1) >> PAGE_SHIFT;
	struct odp_fault *fault;

	if (mmu_notifier_range_blockable(range))
		mutex_lock(&odp->table_lock);
	else if (!mutex_trylock(&odp->table_lock))
		return false;

	mmu_interval_set_seq(notifier, seq);
	list_for_each_entry(fault, &odp->faults, node)
		if (first < fault->first_page + fault->nr_pages && last >= fault->first_page)
			fault->invalidated = true;
	odp_remove_pages(odp, first, last, mmu_notifier_range_blockable(range));
	mutex_unlock(&odp->table_lock);
	return true;
}

static const struct mmu_interval_notifier_ops odp_notifier_ops = {
	.invalidate = odp_invalidate,
};

/*
 * Takes @fault off the region's list and adds its @count pages to the table. Returns -EAGAIN
 * instead of adding them if their mapping may have changed since the fault began.
 */
static int odp_finish_fault(struct tern_odp *odp, struct odp_fault *fault, struct page **pages,
			    int count)
{
	unsigned long first = fault->first_page;
	bool write = fault->gup_flags & FOLL_WRITE;
	int i, err = count ? 0 : -EFAULT;

	/* Reclaim takes table_lock, so allocations that may sleep must be made before taking it. */
	for (i = 0; i < count && !err; i++)
		err = xa_reserve(&odp->pages, first + i, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);

	mutex_lock(&odp->table_lock);
	list_del(&fault->node);
	if (!err && fault->invalidated)
		err = -EAGAIN;
	/*
	 * A store can fail if another worker has released the same reservation. The side then
	 * misses the page again, and starts another fault. A read fault keeps an existing entry,
	 * which may be writable.
	 */
	for (i = 0; i < count; i++) {
		if (err)
			xa_release(&odp->pages, first + i);
		else if (write || !xa_load(&odp->pages, first + i))
			xa_store(&odp->pages, first + i,
				 xa_tag_pointer(pages[i], write ? ODP_WRITABLE : 0),
				 GFP_NOWAIT | __GFP_NOWARN);
	}
	mutex_unlock(&odp->table_lock);
	return err;
}

static int odp_map_pages(struct tern_odp *odp, struct odp_fault *fault)
{
	struct page *pages[TERN_FAULT_PAGES];
	int count, err;

	mutex_lock(&odp->table_lock);
	list_add(&fault->node, &odp->faults);
	mutex_unlock(&odp->table_lock);

	/* Wait for the end of any invalidation that began before the fault was on the list. */
	mmu_interval_read_begin(&odp->notifier);

	count = get_user_pages_fast(fault->first_page << PAGE_SHIFT, fault->nr_pages,
				    fault->gup_flags, pages);
	count = max(count, 0);
	err = odp_finish_fault(odp, fault, pages, count);
	for (int i = 0; i < count; i++)
		put_page(pages[i]);
	return err ?: count;
}

/*
 * Maps up to TERN_FAULT_PAGES pages and adds them to the table. The calling worker adopts the
 * program's address space, and charges the program's memory cgroup. Returns the number of pages
 * from @first_page on that were mapped, -EAGAIN if the caller should try again, or another error if
 * not even the first page could be mapped.
 */
int tern_odp_map(struct tern_odp *odp, unsigned long first_page, unsigned int nr_pages,
		 unsigned int gup_flags)
{
	struct odp_fault fault = {
		.first_page = first_page, .nr_pages = nr_pages, .gup_flags = gup_flags,
	};
	struct mm_struct *mm = odp->notifier.mm;
	struct mem_cgroup *memcg, *old_memcg;
	int mapped;

	if (!mmget_not_zero(mm))
		return -EFAULT;

	memcg = get_mem_cgroup_from_mm(mm);
	old_memcg = set_active_memcg(memcg);
	kthread_use_mm(mm);
	mapped = odp_map_pages(odp, &fault);
	kthread_unuse_mm(mm);
	set_active_memcg(old_memcg);
	mem_cgroup_put(memcg);
	mmput(mm);
	return mapped;
}

static void odp_release(struct kref *kref)
{
	struct tern_odp *odp = container_of(kref, struct tern_odp, kref);

	mutex_lock(&odp->table_lock);
	odp_remove_pages(odp, 0, ULONG_MAX, true);
	mutex_unlock(&odp->table_lock);

	mmu_interval_notifier_remove(&odp->notifier);
	xa_destroy(&odp->pages);
	tern_user_put(odp->user);
	kfree(odp);
}

/* Creates an empty table for a valid range, not empty, of the calling program's address space. */
struct tern_odp *tern_odp_create(struct tern_user *user, unsigned long start, unsigned long length)
{
	struct tern_odp *odp;
	int err;

	odp = kzalloc_obj(*odp, GFP_KERNEL_ACCOUNT);
	if (!odp)
		return ERR_PTR(-ENOMEM);
	xa_init_flags(&odp->pages, XA_FLAGS_ACCOUNT);
	mutex_init(&odp->table_lock);
	INIT_LIST_HEAD(&odp->faults);
	INIT_LIST_HEAD(&odp->waits);
	INIT_LIST_HEAD(&odp->pager_node);
	kref_init(&odp->kref);

	err = mmu_interval_notifier_insert(&odp->notifier, current->mm, start, length,
					   &odp_notifier_ops);
	if (err) {
		kfree(odp);
		return ERR_PTR(err);
	}
	kref_get(&user->kref);
	odp->user = user;
	return odp;
}

/* May sleep. */
void tern_odp_put(struct tern_odp *odp)
{
	kref_put(&odp->kref, odp_release);
}

/* Drops the memory region's reference. No key may lead to @odp any more. */
void tern_odp_close(struct tern_odp *odp)
{
	WRITE_ONCE(odp->closed, true);
	tern_odp_put(odp);
}

/*
 * Returns the kernel address of the program's byte at @addr, or NULL if the access needs a page
 * fault. The page stays in place for as long as the caller holds this CPU's copy lock.
 */
void *tern_odp_find(struct tern_odp *odp, u64 addr, bool write)
{
	void *entry = xa_load(&odp->pages, addr >> PAGE_SHIFT);

	lockdep_assert_held(this_cpu_ptr(&tern_copy_lock));

	if (!entry || (write && xa_pointer_tag(entry) != ODP_WRITABLE))
		return NULL;
	return page_address((struct page *)xa_untag_pointer(entry)) + offset_in_page(addr);
}
