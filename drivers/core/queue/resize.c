// SPDX-License-Identifier: GPL-2.0-only
/*
 * Resizing a CQ or an SRQ. The queue's lock is held with interrupts off, so the entries are copied
 * in slices, and the queue stays in use between the slices. Each entry keeps its index in the new
 * ring.
 */
#include <linux/sched/signal.h>
#include <tern_reasons/objects.h>

#include "queue.h"

#define BYTES_PER_SLICE	SZ_32K

int tern_ring_copy(struct tern_ring *to, const struct tern_ring *from, u32 first, u32 count)
{
	u32 budget = BYTES_PER_SLICE / to->stride;

	if (count > tern_ring_capacity(to))
		return -EINVAL;

	/*
	 * Start at the oldest entry if nothing has been copied yet, or if all that was copied has
	 * been consumed since.
	 */
	if (to->tail == to->head || to->tail - first > count)
		to->tail = first;
	to->head = first;

	for (; to->tail != first + count; to->tail++) {
		if (!budget--)
			return -EAGAIN;
		memcpy(tern_ring_slot(to, to->tail), tern_ring_slot(from, to->tail), to->stride);
	}
	return 0;
}
EXPORT_SYMBOL_GPL(tern_ring_copy);

/*
 * Moves the entries of @ring to @fresh, and then swaps the two, so that the caller frees @fresh in
 * any case. The caller excludes other resizes of @ring.
 */
int tern_ring_replace(struct ib_device *ibdev, struct tern_ring *ring, spinlock_t *lock,
		      struct tern_ring *fresh)
{
	for (;;) {
		int err;

		spin_lock_irq(lock);
		err = ring->layout->move_entries(fresh, ring);
		if (!err)
			swap(*fresh, *ring);
		spin_unlock_irq(lock);

		if (err == -EINVAL)
			return tern_refuse(ibdev, err,
					   TERN_WHY(RESIZE_TOO_SMALL, tern_ring_capacity(fresh)));
		if (err != -EAGAIN)
			return err;
		/* A program that keeps changing its ring's indices can keep this loop going. */
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
}
