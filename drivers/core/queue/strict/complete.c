// SPDX-License-Identifier: GPL-2.0-only
/*
 * A strict QP's successful send completions wait in &tern_strict.late until they are due. Each
 * keeps its request's slot until then, and the slots of the unsignalled requests before it.
 */
#include "strict.h"

static void strict_retire(struct tern_qp *qp, u32 slots)
{
	while (slots--)
		qp->sq.ring.layout->retire_send(&qp->sq.ring);
}

static void strict_add_oldest(struct tern_qp *qp)
{
	struct tern_strict *strict = qp->strict;
	const struct strict_completion *late = &strict->late[strict->head++ & strict->mask];
	struct tern_wc wc = {
		.ib = { .wr_id = late->wr_id, .opcode = late->opcode, .byte_len = late->length },
		.send_ring = late->slots ? &qp->sq.ring : NULL,
	};

	strict->owed -= late->slots;
	strict_retire(qp, late->slots);
	tern_cq_complete(qp->ibqp->send_cq, qp, &wc);
}

/* Adds the completions that are due by @time. Returns when the next one is due, or 0. */
ktime_t tern_strict_add_completions(struct tern_qp *qp, ktime_t time)
{
	struct tern_strict *strict = qp->strict;
	ktime_t next = 0;

	spin_lock(&strict->lock);
	while (strict->head != strict->tail && !next) {
		if (strict->late[strict->head & strict->mask].due <= time)
			strict_add_oldest(qp);
		else
			next = strict->late[strict->head & strict->mask].due;
	}
	spin_unlock(&strict->lock);
	return next;
}

static void strict_delay_completion(struct tern_qp *qp, const struct ib_wc *wc, u32 slots)
{
	struct tern_strict *strict = qp->strict;
	u32 wait;

	spin_lock(&strict->lock);
	/* The side sets its timer for the oldest completion. */
	if (strict->head == strict->tail)
		tern_task_schedule(&qp->sq.side.task);
	if (strict->tail - strict->head > strict->mask)
		strict_add_oldest(qp);
	strict->owed += slots;
	/* This is often longer than a strict peer takes to reply. */
	wait = strict->delay_ns +
	       strict_draw(strict, DRAW_COMPLETION, strict->tail, 3 * strict->delay_ns);
	strict->late[strict->tail++ & strict->mask] = (struct strict_completion) {
		ktime_get() + wait, wc->wr_id, wc->byte_len, slots, wc->opcode
	};
	spin_unlock(&strict->lock);
}

/* Keeps the slot of a finished unsignalled request, until a later request's completion is added. */
void tern_strict_keep_slot(struct tern_qp *qp)
{
	struct tern_strict *strict = qp->strict;
	u32 depth = qp->attr.cap.max_send_wr;

	/* A program that posts beyond the depth must not pile up work for a later completion. */
	if (!tern_strict_has(qp, TERN_STRICT_SLOTS) || strict->kept + strict->owed >= depth)
		strict_retire(qp, 1);
	else if (++strict->kept == depth)
		tern_qp_note(qp, TERN_WHY(STRICT_NEVER_SIGNALLED, strict->kept));
}

/*
 * Returns true if it has taken over a send completion, and the slot if @wc names a ring. Otherwise
 * all that must precede the completion has been done, and the caller goes on as usual.
 */
bool tern_strict_takes_completion(struct tern_qp *qp, const struct tern_wc *wc)
{
	u32 kept = 0;

	if (wc->send_ring)
		swap(kept, qp->strict->kept);
	if (wc->ib.status == IB_WC_SUCCESS && tern_qp_state(qp) == IB_QPS_RTS &&
	    tern_strict_has(qp, TERN_STRICT_SLOW)) {
		strict_delay_completion(qp, &wc->ib, kept + !!wc->send_ring);
		return true;
	}
	tern_strict_add_completions(qp, KTIME_MAX);
	strict_retire(qp, kept);
	return false;
}

/*
 * A failed completion defines only its id, its status, the vendor's error and the QP number.
 * So a program finds a receive's opcode in a send's completion, and the reverse. The efa provider
 * needs the true opcode to find the request.
 */
void tern_strict_blur_failure(const struct tern_qp *qp, struct ib_wc *wc)
{
	if (wc->status != IB_WC_SUCCESS && qp->user && !qp->transport->unordered &&
	    tern_strict_has(qp, TERN_STRICT_OPCODES))
		wc->opcode = wc->opcode & IB_WC_RECV ? IB_WC_SEND : IB_WC_RECV;
}
