// SPDX-License-Identifier: GPL-2.0-only
/*
 * A strict QP's request is fetched from its ring as soon as it is seen. It then waits in
 * &tern_sq.wqes, beyond &tern_sq.tail, until it is due. A checksum shows whether its buffer changes
 * before it ends.
 */
#include "strict.h"

/* A send buffer's checksum covers this many bytes at each end. */
#define SUMMED_BYTES		2048U

static struct strict_note *strict_note_of(struct tern_qp *qp, u32 index)
{
	return &qp->strict->notes[index & qp->sq.mask];
}

static int strict_sum_range(const struct tern_buffer *buf, u32 offset, u32 end, u32 *sum)
{
	u8 bytes[256];

	while (offset < end) {
		struct tern_piece piece = { bytes, min_t(u32, end - offset, sizeof(bytes)), *sum };
		int err = tern_buffer_read(buf, offset, &piece, piece.len, TERN_CRC32C);

		if (err)
			return err;
		*sum = piece.crc;
		offset += piece.len;
	}
	return 0;
}

/* Returns false if the request sends no buffer, or one that is unreadable or paged on demand. */
static bool strict_sum_buffer(struct tern_qp *qp, const struct tern_send_wqe *wqe, u32 *sum)
{
	struct tern_buffer buf = { .pd = qp->pd, .sge = wqe->sge, .num_sge = wqe->num_sge };
	u32 length, front;

	if (wqe->status != IB_WC_SUCCESS || tern_wqe_is_local(wqe) || tern_wqe_needs_response(wqe))
		return false;
	length = min_t(u64, tern_sge_total(wqe->sge, wqe->num_sge), TERN_MAX_MESSAGE);
	front = min(length, SUMMED_BYTES);
	*sum = 0;
	return length && !strict_sum_range(&buf, 0, front, sum) &&
	       !strict_sum_range(&buf, max(front, length - front), length, sum);
}

static void strict_check_buffer(struct tern_qp *qp, const struct tern_send_wqe *wqe,
				const struct strict_note *note)
{
	u32 sum;

	if (note->summed && strict_sum_buffer(qp, wqe, &sum) && sum != note->sum)
		tern_qp_note(qp, TERN_WHY(STRICT_BUFFER_CHANGED, wqe->sge->addr, wqe->opcode,
					  wqe->wr_id));
}

/*
 * A request waits for at least half of the delay. If the previous request has that long to go, the
 * two start together, as they do on a card that fetches several requests at once. So a request
 * starts before the READ that was posted just ahead of it has finished.
 */
static ktime_t strict_choose_start(struct tern_strict *strict, ktime_t now)
{
	u32 delay = strict->delay_ns;

	if (strict->batch_due < now + delay / 2)
		strict->batch_due = now + delay +
				    strict_draw(strict, DRAW_START, strict->fetched, delay);
	return strict->batch_due;
}

static void strict_note_request(struct tern_qp *qp, const struct tern_send_wqe *wqe)
{
	struct tern_strict *strict = qp->strict;
	struct strict_note *note = strict_note_of(qp, strict->fetched);

	*note = (struct strict_note) {};
	if (!tern_strict_has(qp, TERN_STRICT_LATE))
		return;

	/* A READ may rightly fill the buffer of any request that waits behind a fence. */
	if (wqe->flags & IB_SEND_FENCE)
		strict->fence_end = strict->fetched + 1;
	else if ((s32)(strict->fence_end - qp->sq.head) <= 0)
		strict->fence_end = qp->sq.head;
	if (strict->fence_end == qp->sq.head)
		note->summed = strict_sum_buffer(qp, wqe, &note->sum);
	note->due = strict_choose_start(strict, ktime_get());
}

/* Returns false if there is no new request, or no room for one. */
static bool strict_fetch(struct tern_qp *qp)
{
	struct tern_strict *strict = qp->strict;
	struct tern_send_wqe *wqe = tern_sq_wqe(qp, strict->fetched);
	struct tern_ring *ring = &qp->sq.ring;

	if (strict->fetched - qp->sq.head > qp->sq.mask ||
	    !(tern_ring_is_kernel(ring) ? tern_kernel_ring_has(ring, strict->fetched) :
					  ring->layout->get_send(qp, wqe)))
		return false;
	strict_note_request(qp, wqe);
	strict->fetched++;
	return true;
}

/*
 * Stands in for &tern_layout.get_send: returns whether the request at &tern_sq.tail is there and
 * due. A request that is to be flushed is always due.
 */
bool tern_strict_get_send(struct tern_qp *qp)
{
	ktime_t due;

	if (qp->strict->fetched == qp->sq.tail && !strict_fetch(qp))
		return false;
	due = strict_note_of(qp, qp->sq.tail)->due;
	if (tern_qp_state(qp) != IB_QPS_RTS || due <= ktime_get())
		return true;
	tern_sq_wake_at(qp, due);
	return false;
}

/* Does the same for an unordered transport, which gets any one of the requests that are due. */
bool tern_strict_take(struct tern_qp *qp, struct tern_send_wqe *wqe)
{
	struct tern_strict *strict = qp->strict;
	struct tern_sq *sq = &qp->sq;
	u32 chosen = sq->tail;

	if (!tern_strict_get_send(qp))
		return false;
	if (tern_strict_has(qp, TERN_STRICT_ORDER))
		chosen += strict_draw(strict, DRAW_ORDER, sq->tail, strict->fetched - sq->tail);
	if (strict_note_of(qp, chosen)->due != strict_note_of(qp, sq->tail)->due)
		chosen = sq->tail;

	memcpy(wqe, tern_sq_wqe(qp, chosen), sq->stride);
	strict_check_buffer(qp, wqe, strict_note_of(qp, chosen));
	if (chosen != sq->tail) {
		memcpy(tern_sq_wqe(qp, chosen), tern_sq_wqe(qp, sq->tail), sq->stride);
		*strict_note_of(qp, chosen) = *strict_note_of(qp, sq->tail);
	}
	sq->head = ++sq->tail;
	return true;
}

/* Notes the end of the request that has just left &tern_sq.head. */
void tern_strict_end_request(struct tern_qp *qp, const struct tern_send_wqe *wqe)
{
	strict_check_buffer(qp, wqe, strict_note_of(qp, qp->sq.head - 1));
}

/* Runs before each slice of the send side. Outside RTS no completion waits. */
void tern_strict_progress(struct tern_qp *qp)
{
	u32 budget = TERN_ENTRIES_PER_SLICE;
	ktime_t next;

	if (tern_qp_state(qp) != IB_QPS_RTS) {
		tern_strict_add_completions(qp, KTIME_MAX);
		return;
	}
	next = tern_strict_add_completions(qp, ktime_get());
	if (next)
		tern_sq_wake_at(qp, next);
	while (budget && strict_fetch(qp))
		budget--;
	if (!budget)
		tern_task_schedule(&qp->sq.side.task);
}
