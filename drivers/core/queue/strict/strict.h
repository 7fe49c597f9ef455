/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Strict mode: a QP does what the specification lets a card do, and what Tern otherwise spares its
 * consumers. uapi/tern_inject.h lists the traits. Nothing here may fail a correct consumer. Each
 * wait is a hash of the QP's seed and of the request's position, so that a run can be repeated.
 *
 * A file calls only the files that are listed below it:
 *
 *	start.c		starting requests late, and out of order
 *	complete.c	completing them late, and keeping their slots
 *	setup.c		making a QP strict, and putting off its responses
 */
#ifndef TERN_QUEUE_STRICT_H
#define TERN_QUEUE_STRICT_H

#include <linux/jhash.h>
#include <tern/core/strict.h>
#include <tern_reasons/strict.h>

#include "../queue.h"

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

static inline u32 strict_draw(const struct tern_strict *strict, enum strict_draw use, u32 index,
			      u32 limit)
{
	return reciprocal_scale(jhash_2words(use, index, strict->seed), limit);
}

/* complete.c */
ktime_t tern_strict_add_completions(struct tern_qp *qp, ktime_t time);

#endif /* TERN_QUEUE_STRICT_H */
