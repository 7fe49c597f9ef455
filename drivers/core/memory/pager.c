// SPDX-License-Identifier: GPL-2.0-only
/*
 * The pager: the workers that serve one user's page faults in on-demand regions.
 *
 * A side of a QP that misses a page queues a wait, and is run again when a worker has served the
 * fault. Each wait gets a worker of its own while any is idle. Beyond that, the workers serve the
 * user's regions round robin.
 *
 * A program can make a page fault last for ever. So users share neither workers nor a workqueue,
 * and no teardown waits for a worker. A busy worker holds a reference to the module instead.
 */
#include <linux/mm.h>
#include <linux/module.h>
#include <tern/compat.h>

#include "odp.h"
#include "../work/user.h"

#define PAGER_WORKERS		256

/* Nothing waits for most prefetches, so one user's may keep only a few CPUs busy. */
#define PREFETCH_WORKERS	4

/**
 * struct pager_worker - serves one page fault at a time
 * @work: runs pager_serve_waits()
 * @pager: the pager that the worker belongs to
 * @idle_node: the entry in the pager's list of idle workers
 * @serving: a list of at most one entry: the wait that is being served. tern_pager_cancel() empties
 *	the list, which tells the worker that the side may be gone.
 */
struct pager_worker {
	struct work_struct work;
	struct tern_pager *pager;
	struct list_head idle_node;
	struct list_head serving;
};

/**
 * struct tern_pager - the page fault workers of one user
 * @wq: the workqueue on which they run
 * @regions: the regions with waiting sides, in round-robin order. The list holds a reference to
 *	each. A region whose waits were cancelled stays here until a worker reaches it.
 * @idle: the workers that are neither queued nor serving
 * @prefetches: a queue of their own, so that no page fault waits behind a prefetch
 * @workers: all the workers
 */
struct tern_pager {
	struct workqueue_struct *wq;
	struct list_head regions;
	struct list_head idle;
	struct tern_prefetch_queue prefetches;
	struct pager_worker workers[PAGER_WORKERS];
};

/* Guards the lists of every pager and worker, each region's list of waits, and the waits. */
static DEFINE_SPINLOCK(waits_lock);

/*
 * Returns the next region in round-robin order, with a reference for the caller. If the region
 * still has waits, the oldest moves to @worker. It is also copied to @copy, since the original can
 * be cancelled and freed during the fault. If there is no region, marks @worker idle and returns
 * NULL.
 */
static struct tern_odp *pager_take_wait(struct pager_worker *worker, struct tern_page_wait *copy)
{
	struct tern_pager *pager = worker->pager;
	struct tern_page_wait *wait;
	struct tern_odp *odp;

	spin_lock_bh(&waits_lock);
	odp = list_first_entry_or_null(&pager->regions, struct tern_odp, pager_node);
	if (!odp) {
		list_add(&worker->idle_node, &pager->idle);
		goto unlock;
	}

	wait = list_first_entry_or_null(&odp->waits, struct tern_page_wait, node);
	if (wait) {
		list_move(&wait->node, &worker->serving);
		*copy = *wait;
	}
	/* A region that leaves the list passes the list's reference to the caller. */
	if (list_empty(&odp->waits)) {
		list_del_init(&odp->pager_node);
	} else {
		list_move_tail(&odp->pager_node, &pager->regions);
		kref_get(&odp->kref);
	}
unlock:
	spin_unlock_bh(&waits_lock);
	return odp;
}

/* Records the result of @worker's fault and runs the side again, unless the wait was cancelled. */
static void pager_end_wait(struct pager_worker *worker, bool failed)
{
	struct tern_page_wait *wait;

	spin_lock_bh(&waits_lock);
	wait = list_first_entry_or_null(&worker->serving, struct tern_page_wait, node);
	if (wait) {
		list_del(&wait->node);
		WRITE_ONCE(wait->state, failed ? TERN_PAGES_FAILED : TERN_PAGES_IDLE);
		tern_task_schedule_on(&container_of(wait, struct tern_side, pages)->task,
				      wait->cpu);
	}
	spin_unlock_bh(&waits_lock);
}

static void pager_serve_waits(struct work_struct *work)
{
	struct pager_worker *worker = container_of(work, struct pager_worker, work);
	struct tern_page_wait wait;
	struct tern_odp *odp;

	while ((odp = pager_take_wait(worker, &wait))) {
		while (!list_empty(&worker->serving)) {
			int mapped = tern_odp_map(odp, wait.first_page, wait.nr_pages,
						  wait.write ? FOLL_WRITE : 0);

			if (mapped > 0)
				atomic64_add(mapped, &odp->faulted);
			if (mapped != -EAGAIN)
				pager_end_wait(worker, mapped < 0);
			cond_resched();
		}
		tern_odp_put(odp);
	}
	module_put(THIS_MODULE);
}

/* Queues @wait on its region, and starts a worker if one is idle. The caller holds waits_lock. */
static void pager_queue_wait(struct tern_odp *odp, struct tern_page_wait *wait)
{
	struct tern_pager *pager = odp->user->pager;
	struct pager_worker *worker;

	list_add_tail(&wait->node, &odp->waits);
	if (list_empty(&odp->pager_node)) {
		list_add_tail(&odp->pager_node, &pager->regions);
		kref_get(&odp->kref);
	}
	worker = list_first_entry_or_null(&pager->idle, struct pager_worker, idle_node);
	if (worker) {
		list_del(&worker->idle_node);
		__module_get(THIS_MODULE);
		queue_work(pager->wq, &worker->work);
	}
}

/*
 * Starts a page fault for @length bytes at @addr, unless @side is already waiting for one. Returns
 * -EAGAIN, and the side is run again when its fault ends. Returns -EACCES instead if the side's
 * last fault was for this same page and failed.
 */
int tern_pager_request(struct tern_odp *odp, struct tern_side *side, u64 addr, u64 length,
		       bool write)
{
	struct tern_page_wait *wait = &side->pages;
	unsigned long first = addr >> PAGE_SHIFT;
	int err = -EAGAIN;

	lockdep_assert_held(&side->lock);

	/*
	 * get_user_pages_fast() ignores a tag in the high bits of an address. The page would enter
	 * the table under the tagged address, where the notifier would never find it.
	 */
	if (addr >= TASK_SIZE_MAX)
		return -EACCES;
	length = min(length, TASK_SIZE_MAX - addr);

	spin_lock(&waits_lock);
	if (wait->state == TERN_PAGES_FAILED && wait->odp == odp && wait->first_page == first &&
	    wait->write == write) {
		WRITE_ONCE(wait->state, TERN_PAGES_IDLE);
		err = -EACCES;
	} else if (wait->state != TERN_PAGES_AWAITED) {
		WRITE_ONCE(wait->state, TERN_PAGES_AWAITED);
		wait->odp = odp;
		wait->first_page = first;
		wait->nr_pages = min_t(u64, PFN_UP(addr + length) - first, TERN_FAULT_PAGES);
		wait->write = write;
		wait->cpu = smp_processor_id();
		pager_queue_wait(odp, wait);
	}
	spin_unlock(&waits_lock);
	return err;
}

/* Cancels the wait of @side. No worker touches the side again until its next page fault. */
void tern_pager_cancel(struct tern_side *side)
{
	lockdep_assert_held(&side->lock);

	spin_lock(&waits_lock);
	if (side->pages.state == TERN_PAGES_AWAITED)
		list_del_init(&side->pages.node);
	WRITE_ONCE(side->pages.state, TERN_PAGES_IDLE);
	spin_unlock(&waits_lock);
}

/* @user must have an on-demand region, or have had one. */
struct tern_prefetch_queue *tern_pager_prefetch_queue(struct tern_user *user)
{
	return &user->pager->prefetches;
}

/* The pager's user has no on-demand region left, so no worker can be stuck in a page fault. */
static void pager_destroy(struct tern_pager *pager)
{
	if (pager->prefetches.wq)
		destroy_workqueue(pager->prefetches.wq);
	if (pager->wq)
		destroy_workqueue(pager->wq);
	kfree(pager);
}

/* Creates the pager of @user, unless it exists already. Returns 0 or -ENOMEM. */
int tern_pager_provide(struct tern_user *user)
{
	struct pager_worker *worker;
	struct tern_pager *pager;

	if (READ_ONCE(user->pager))
		return 0;

	pager = kzalloc_obj(*pager, GFP_KERNEL_ACCOUNT);
	if (!pager)
		return -ENOMEM;
	pager->wq = alloc_workqueue("tern_fault", WQ_UNBOUND, WQ_MAX_ACTIVE);
	pager->prefetches.wq = alloc_workqueue("tern_prefetch", WQ_UNBOUND, PREFETCH_WORKERS);
	if (!pager->wq || !pager->prefetches.wq) {
		pager_destroy(pager);
		return -ENOMEM;
	}

	INIT_LIST_HEAD(&pager->regions);
	INIT_LIST_HEAD(&pager->idle);
	for (worker = pager->workers; worker < pager->workers + PAGER_WORKERS; worker++) {
		INIT_WORK(&worker->work, pager_serve_waits);
		worker->pager = pager;
		INIT_LIST_HEAD(&worker->serving);
		list_add_tail(&worker->idle_node, &pager->idle);
	}
	/* Another registration may have created a pager meanwhile. */
	if (cmpxchg(&user->pager, NULL, pager))
		pager_destroy(pager);
	else
		user->destroy_pager = pager_destroy;
	return 0;
}
