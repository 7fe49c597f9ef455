// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes a new QP strict: allocates its state, narrows its rings, and loosens the order in which it
 * stores bytes and responds to READs.
 */
#include <tern/core/inject.h>

#include "strict.h"

/* Beyond this many waiting completions, the oldest is added early. */
#define MAX_LATE_COMPLETIONS	1024U

/* The last word of a message leads the others by this fraction of the delay, up to a limit. */
#define TAIL_LEAD_FRACTION	32
#define MAX_TAIL_LEAD_US	100

bool tern_strict_has(const struct tern_qp *qp, enum tern_strict_trait trait)
{
	return qp->strict && qp->strict->traits & BIT(trait);
}
EXPORT_SYMBOL_GPL(tern_strict_has);

static void strict_respond_run(struct tern_task *task)
{
	struct tern_side *side = container_of(task, struct tern_side, task);

	spin_lock(&side->lock);
	side->qp->strict->responding = true;
	tern_side_progress(side);
	side->qp->strict->responding = false;
	spin_unlock(&side->lock);
}

bool tern_strict_puts_off_response(struct tern_qp *qp)
{
	if (qp->strict->responding || !tern_strict_has(qp, TERN_STRICT_ORDER))
		return false;
	tern_task_schedule(&qp->rq.side.task);
	return true;
}
EXPORT_SYMBOL_GPL(tern_strict_puts_off_response);

/* Forgets all requests and completions. Call this before the QP's indices are reset to @index. */
void tern_strict_reset(struct tern_qp *qp, u32 index)
{
	struct tern_strict *strict = qp->strict;

	if (strict->fetched != qp->sq.tail)
		tern_qp_note(qp, TERN_WHY(STRICT_ABANDONED, strict->fetched - qp->sq.tail));
	strict->fetched = index;
	strict->fence_end = index;
	strict->kept = 0;
	strict->owed = 0;
	spin_lock(&strict->lock);
	strict->head = strict->tail;
	spin_unlock(&strict->lock);
}

/* Makes an empty ring hold no more than @depth entries, and returns how many it holds. */
static u32 strict_narrow_ring(struct tern_ring *ring, u32 depth)
{
	ring->withheld = tern_ring_capacity(ring) - max(depth, 1U);
	ring->layout->discard(ring);
	return tern_ring_capacity(ring);
}

static void strict_narrow_qp(struct tern_qp *qp, const struct ib_qp_cap *asked)
{
	struct ib_qp_cap *cap = &qp->attr.cap;

	if (tern_qp_has_recv_ring(qp) && qp->rq.ring.layout->can_withhold)
		cap->max_recv_wr = strict_narrow_ring(&qp->rq.ring, asked->max_recv_wr);
	if (!tern_qp_has_send_ring(qp) || !qp->sq.ring.layout->can_withhold)
		return;
	cap->max_send_wr = strict_narrow_ring(&qp->sq.ring, asked->max_send_wr);
	/* An atomic write carries its word as inline data, whatever the consumer has asked for. */
	cap->max_inline_data = max_t(u32, asked->max_inline_data, sizeof(u64));
}

static struct tern_strict *strict_alloc(u32 slots, const struct tern_hit *hit)
{
	u32 completions = min(slots, MAX_LATE_COMPLETIONS);
	struct tern_strict *strict;

	strict = kvzalloc(struct_size(strict, notes, slots) + completions * sizeof(*strict->late),
			  TERN_GFP_SIZED);
	if (!strict)
		return NULL;
	strict->traits = hit->kinds;
	strict->seed = hit->random;
	strict->delay_ns = hit->value * NSEC_PER_USEC;
	spin_lock_init(&strict->lock);
	strict->mask = completions - 1;
	strict->late = (void *)(strict->notes + slots);
	return strict;
}

static void strict_order_side(struct tern_side *side, u32 delay_us)
{
	u32 lead_us = clamp_t(u32, delay_us / TAIL_LEAD_FRACTION, 1, MAX_TAIL_LEAD_US);

	/* A QP with data_in_order has promised the order of its bytes. */
	if (!side->in_order)
		side->tail_lead_us = lead_us;
}

/* Makes a new QP strict if a rule says so. Its rings have been made, for @asked. */
int tern_strict_attach(struct tern_qp *qp, const struct ib_qp_cap *asked)
{
	struct tern_sq *sq = &qp->sq;
	struct tern_strict *strict;
	void *wqes = NULL;
	struct tern_hit hit;
	u32 mask = sq->mask;

	if (!tern_injecting() || !tern_inject_is_strict(qp, &hit))
		return 0;

	/* An unordered transport has had no use for more than one slot. */
	if (qp->transport->unordered) {
		mask = sq->ring.mask;
		wqes = kvmalloc_array(mask + 1, sq->stride, TERN_GFP_SIZED);
		if (!wqes)
			return -ENOMEM;
	}
	strict = strict_alloc(mask + 1, &hit);
	if (!strict) {
		kvfree(wqes);
		return -ENOMEM;
	}

	/* A program that has guessed where its doorbell is could be running the send side. */
	tern_qp_lock(qp);
	qp->strict = strict;
	sq->mask = mask;
	if (wqes)
		swap(sq->wqes, wqes);
	if (tern_strict_has(qp, TERN_STRICT_DEPTHS))
		strict_narrow_qp(qp, asked);
	if (tern_strict_has(qp, TERN_STRICT_ORDER)) {
		strict_order_side(&sq->side, hit.value);
		strict_order_side(&qp->rq.side, hit.value);
		qp->rq.side.task.run = strict_respond_run;
	}
	tern_qp_unlock(qp);
	kvfree(wqes);
	return 0;
}

void tern_strict_detach(struct tern_qp *qp)
{
	if (qp->strict)
		kvfree_rcu(qp->strict, rcu);
}
