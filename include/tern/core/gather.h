/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Gathering: a doorbell defers a short request, so that several requests share one trip through
 * the network stack. The idea is that of TCP's autocorking. Gathering pays only if a program posts
 * faster than its requests can be sent one by one. So every time here is compared with the
 * measured cost of one doorbell, and the rule needs no tuning for a machine.
 *
 * This file holds only the decision, with no QP or clock, so that KUnit can drive it.
 * drivers/core/queue/doorbell.c applies the decision.
 */
#ifndef TERN_GATHER_H
#define TERN_GATHER_H

#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>
#include <rdma/ib_verbs.h>

/* A request longer than this fills much of a burst by itself, and is never deferred. */
#define TERN_GATHER_MAX_LENGTH		4096

/* The deferred requests are sent as soon as there are this many. */
#define TERN_GATHER_MAX_REQUESTS	62U

/*
 * Deferring starts after a streak of TERN_GATHER_STREAK quick posts. The count goes up to
 * TERN_GATHER_SPARE higher, so that the pause caused by one interrupt does not end the streak.
 */
#define TERN_GATHER_STREAK		32U
#define TERN_GATHER_SPARE		8U

/* A request waits for at most this multiple of a doorbell's cost, and at most this long. */
#define TERN_GATHER_DELAY		8U
#define TERN_GATHER_MAX_NS		(500U * NSEC_PER_USEC)

/*
 * While requests are deferred, their timer will run the side anyway, so a provider may leave out
 * doorbells: from 2^2 - 1 to 2^5 - 1 in a row. The others let gathering follow the program's pace.
 */
#define TERN_GATHER_MIN_QUIET_SHIFT	2U
#define TERN_GATHER_MAX_QUIET_SHIFT	5U

/* Each wait that saves less time than it took multiplies the required streak by 2^3, up to 2^12. */
#define TERN_GATHER_BACKOFF		3U
#define TERN_GATHER_MAX_BACKOFF		12U

/**
 * struct tern_gather - the pace of one QP's doorbells; times are in nanoseconds
 * @began: when the last doorbell was rung, if it sent just one request; otherwise 0
 * @ended: when the last doorbell returned
 * @due: when the deferred requests must be sent; 0 if there are none
 * @cost: the shortest time that sending one request has taken during this streak
 * @streak: a count that rises with each post that quickly follows another, and falls with idle time
 * @gain: the number of requests deferred since @due last expired
 * @backoff: the base 2 logarithm of the factor by which the required streak has grown
 * @haste: how often the number of posts for each doorbell has been doubled
 */
struct tern_gather {
	u64 began;
	u64 ended;
	u64 due;
	u32 cost;
	u32 streak;
	u8 gain;
	u8 backoff;
	u8 haste;
};

static inline u32 tern_gather_delay(const struct tern_gather *gather)
{
	return min_t(u64, (u64)gather->cost * TERN_GATHER_DELAY, TERN_GATHER_MAX_NS);
}

/*
 * The deadline has passed with no further post. If few requests were gathered, the program was
 * probably waiting for the deferred request, as in a ping-pong, and deferring only slowed it down.
 */
static inline void tern_gather_expire(struct tern_gather *gather)
{
	if (gather->gain < TERN_GATHER_DELAY) {
		gather->backoff = min(gather->backoff + TERN_GATHER_BACKOFF,
				      TERN_GATHER_MAX_BACKOFF);
		gather->streak = 0;
	}
	gather->gain = 0;
	gather->haste = 0;
	gather->due = 0;
}

/* Returns how many posts in a row need no doorbell, after one that has been deferred. */
static inline u32 tern_gather_quiet_posts(const struct tern_gather *gather)
{
	return BIT(TERN_GATHER_MIN_QUIET_SHIFT + gather->haste) - 1;
}

/* Keeps the time between doorbells well below their cost, where the stream would seem to end. */
static inline void tern_gather_adapt_haste(struct tern_gather *gather, u64 idle)
{
	if (idle < gather->cost / 4 &&
	    TERN_GATHER_MIN_QUIET_SHIFT + gather->haste < TERN_GATHER_MAX_QUIET_SHIFT)
		gather->haste++;
	else if (idle > gather->cost - gather->cost / 4 && gather->haste)
		gather->haste--;
}

/* Updates the cost and the streak for a new post. Returns whether the post is part of a stream. */
static inline bool tern_gather_note_post(struct tern_gather *gather, u64 now)
{
	u32 needed = TERN_GATHER_STREAK << gather->backoff;
	u64 ended = READ_ONCE(gather->ended), idle = now - ended;

	if (gather->began && ended > gather->began) {
		u32 cost = min_t(u64, ended - gather->began, U32_MAX);

		gather->cost = gather->streak ? min(gather->cost, cost) : cost;
	}
	gather->began = 0;
	if (gather->due)
		tern_gather_adapt_haste(gather, idle);

	if (idle < gather->cost) {
		gather->streak = min(gather->streak + 1, needed + TERN_GATHER_SPARE);
		return gather->streak >= needed;
	}
	if (gather->streak)
		gather->streak -= min_t(u64, div_u64(idle, gather->cost), gather->streak);
	return false;
}

/**
 * tern_gather_defers() - decide whether a doorbell sends or defers
 * @gather: the QP's state, all zero at first. The caller sets @gather->ended after the doorbell.
 * @now: the time
 * @deferrable: the new request is of a kind that may wait
 *
 * Return: true to defer the request until @gather->due; false to send every waiting request now.
 */
static inline bool tern_gather_defers(struct tern_gather *gather, u64 now, bool deferrable)
{
	if (gather->due && now >= gather->due)
		tern_gather_expire(gather);

	/* A post in the second half of the wait sends the requests, so the timer need not fire. */
	if (!tern_gather_note_post(gather, now) || !deferrable ||
	    (gather->due && gather->due - now < tern_gather_delay(gather) / 2)) {
		gather->began = gather->due ? 0 : now;
		gather->due = 0;
		return false;
	}

	/* A long run of posts that never let the deadline expire undoes the backoff, bit by bit. */
	if (++gather->gain == U8_MAX) {
		gather->gain = TERN_GATHER_DELAY;
		if (gather->backoff)
			gather->backoff--;
	}
	if (!gather->due)
		gather->due = now + tern_gather_delay(gather);
	return true;
}

/* Only a short SEND or WRITE that is neither signalled nor solicited may be deferred. */
static inline bool tern_gather_is_deferrable(u32 opcode, u32 flags, u32 length)
{
	return opcode <= IB_WR_SEND_WITH_IMM && length <= TERN_GATHER_MAX_LENGTH &&
	       !(flags & (IB_SEND_SIGNALED | IB_SEND_SOLICITED));
}

#endif /* TERN_GATHER_H */
