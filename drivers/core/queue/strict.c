// SPDX-License-Identifier: GPL-2.0-only
/*
 * Strict mode: a QP does what the specification lets a card do, and what Tern otherwise spares its
 * consumers. uapi/tern_inject.h lists the traits. Nothing here may fail a correct consumer.
 *
 * A request is fetched from its ring as soon as it is seen, and then waits in &tern_sq.wqes, beyond
 * &tern_sq.tail, until it is due. Its completion waits in a queue of this file's. Each wait is a
 * hash of the QP's seed and of the request's position, so that a run can be repeated.
 */
#include <linux/jhash.h>
#include <tern/core/inject.h>
#include <tern/core/strict.h>
#include <tern_reasons/strict.h>

#include "queue.h"

/* Beyond this many waiting completions, the oldest is added early. */
#define MAX_LATE_COMPLETIONS	1024U

/* A send buffer's checksum covers this many bytes at each end. */
#define SUMMED_BYTES		2048U

/* The last word of a message leads the others by this fraction of the delay, up to a limit. */
#define TAIL_LEAD_FRACTION	32
#define MAX_TAIL_LEAD_US	100

/* The uses of a request's position as the key of a hash. */
enum strict_draw { DRAW_START, DRAW_COMPLETION, DRAW_ORDER };

/**
 * struct strict_note - what is known about a request since it was fetched
 * @due: when the request may start
 * @sum: the checksum of the request's buffer, if @summed
 * @summed: the buffer was readable, and should stay as it was
 */
struct strict_note {
	ktime_t due;
	u32 sum;
	bool summed;
};

/**
 * struct strict_completion - a successful send completion that is not in its CQ yet
 * @due: when it is added
 * @wr_id: the request's id
 * @length: the request's length
 * @slots: the number of slots that it gives back: its own, and those of unsignalled requests
 * @opcode: an &enum ib_wc_opcode
 */
struct strict_completion {
	ktime_t due;
	u64 wr_id;
	u32 length;
	u32 slots;
	enum ib_wc_opcode opcode;
};

/**
 * struct tern_strict - the state of a QP in strict mode
 * @traits: a bit for each &enum tern_strict_trait that the QP has
 * @seed: decides the QP's waits
 * @delay_ns: the unit of those waits
 * @responding: the receive side is running from its task. That side's lock guards this member.
 * @fetched: the index that the next request to leave the ring will have
 * @fence_end: the index after the newest fenced request, while that has not completed
 * @batch_due: when the newest request is due
 * @kept: the number of finished unsignalled requests that still have their slots
 * @owed: the number of slots that the completions in @late will give back
 * @lock: guards @head, @tail and @late. An unordered transport completes with no side locked.
 * @head: the index of the oldest completion in @late
 * @tail: the index after the newest
 * @mask: the number of entries in @late, a power of two, less one
 * @late: the completions that wait
 * @rcu: delays the freeing, as for the QP
 * @notes: a note for each slot of &tern_sq.wqes
 *
 * The send side's lock guards the members from @fetched to @owed, and @notes. An unordered
 * transport's completions give back no slots.
 */
struct tern_strict {
	u32 traits;
	u32 seed;
	u32 delay_ns;
	bool responding;

	u32 fetched;
	u32 fence_end;
	ktime_t batch_due;
	u32 kept;
	u32 owed;

	spinlock_t lock; /* taken with bottom halves off, just outside a CQ's lock */
	u32 head;
	u32 tail;
	u32 mask;
	struct strict_completion *late;
	struct rcu_head rcu;
	struct strict_note notes[];
};

bool tern_strict_has(const struct tern_qp *qp, enum tern_strict_trait trait)
{
	return qp->strict && qp->strict->traits & BIT(trait);
}
EXPORT_SYMBOL_GPL(tern_strict_has);

static u32 strict_draw(const struct tern_strict *strict, enum strict_draw use, u32 index, u32 limit)
{
	return reciprocal_scale(jhash_2words(use, index, strict->seed), limit);
}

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
static ktime_t strict_add_completions(struct tern_qp *qp, ktime_t time)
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

/* Notes the end of the request that has just left &tern_sq.head. */
void tern_strict_end_request(struct tern_qp *qp, const struct tern_send_wqe *wqe)
{
	strict_check_buffer(qp, wqe, strict_note_of(qp, qp->sq.head - 1));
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
	strict_add_completions(qp, KTIME_MAX);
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

/* Runs before each slice of the send side. Outside RTS no completion waits. */
void tern_strict_progress(struct tern_qp *qp)
{
	u32 budget = TERN_ENTRIES_PER_SLICE;
	ktime_t next;

	if (tern_qp_state(qp) != IB_QPS_RTS) {
		strict_add_completions(qp, KTIME_MAX);
		return;
	}
	next = strict_add_completions(qp, ktime_get());
	if (next)
		tern_sq_wake_at(qp, next);
	while (budget && strict_fetch(qp))
		budget--;
	if (!budget)
		tern_task_schedule(&qp->sq.side.task);
}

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
