/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * When a responder delays an ACK, so that the QP's next request can carry it. The idea is that of
 * TCP's ping-pong mode. The unit is the exchange: the peer sends some requests, and then this end
 * sends some. The peer's program may be waiting for its send completions. So a delay is safe only
 * while quick exchanges follow each other, and this end sends an answer for each such request.
 *
 * This file holds only the decision, with no QP or clock, so that KUnit can drive it. piggyback.c
 * applies the decision.
 */
#ifndef TERN_RC_ACK_DELAY_H
#define TERN_RC_ACK_DELAY_H

#include <linux/minmax.h>
#include <linux/time64.h>
#include <linux/types.h>

/* ACKs are delayed after this many exchanges in a row, each within this time for each answer. */
#define TERN_ACK_STREAK		32U
#define TERN_ACK_MAX_PERIOD_NS	(1U * NSEC_PER_MSEC)

/*
 * A peer whose awaited requests outnumber the answers is sending a stream, which a delay would hold
 * to this end's pace. A storage queue gets ahead too, but by no more than its depth, and not for
 * long. These limit how far ahead a peer may be, and for how many exchanges before delays begin.
 */
#define TERN_ACK_MAX_LEAD	128U
#define TERN_ACK_MAX_BEHIND	32U

/* An ACK waits for at most this many exchanges' time, and at most as long as the protocol says. */
#define TERN_ACK_DELAY_PERIODS	16U
#define TERN_ACK_MAX_DELAY_NS	(2U * NSEC_PER_MSEC)

/*
 * After a run of this many delayed ACKs, a few go at once. They give the peer fresh round-trip
 * times. They also show if the peer has only kept to this end's pace because it had to wait.
 */
#define TERN_ACK_RUN		256U
#define TERN_ACK_PAUSE		4U

/*
 * It takes about this many delayed ACKs to save the time that one vain wait costs. Each vain wait
 * that comes sooner multiplies the required streak by 2^2, up to 2^12. Each whole run halves it.
 */
#define TERN_ACK_BREAK_EVEN	64U
#define TERN_ACK_BACKOFF	2U
#define TERN_ACK_MAX_BACKOFF	12U

/**
 * struct tern_ack_delay - the pace of one QP's exchanges, all zero at first
 * @began: when the present exchange began, in nanoseconds
 * @period: the smoothed time that an exchange takes, in nanoseconds
 * @streak: the number of quick exchanges in a row
 * @backoff: the base 2 logarithm of the factor by which the required streak has grown
 * @lead: how many more requests the peer has sent, and may await, than this end has answered
 * @behind: the number of exchanges in a row that have left a @lead, and so have not counted
 * @paid: the present streak has saved more time than a vain wait would cost
 */
struct tern_ack_delay {
	u64 began;
	u32 period;
	u32 streak;
	u8 backoff;
	u8 lead;
	u8 behind;
	bool paid;
};

static inline u32 tern_ack_delay_threshold(const struct tern_ack_delay *delay)
{
	return TERN_ACK_STREAK << delay->backoff;
}

static inline bool tern_ack_delay_is_on(const struct tern_ack_delay *delay)
{
	return delay->streak >= tern_ack_delay_threshold(delay);
}

/* Returns for how many nanoseconds an ACK may wait. */
static inline u32 tern_ack_delay_limit(const struct tern_ack_delay *delay)
{
	return min_t(u32, delay->period * TERN_ACK_DELAY_PERIODS, TERN_ACK_MAX_DELAY_NS);
}

/* The traffic is not a ping-pong, or something has needed an ACK at once. */
static inline void tern_ack_delay_stop(struct tern_ack_delay *delay)
{
	delay->streak = 0;
	delay->lead = 0;
	delay->behind = 0;
	delay->paid = false;
}

/* A request has come, and this end has sent @answers since the peer's previous request. */
static inline void tern_ack_delay_begin_exchange(struct tern_ack_delay *delay, u64 now, u32 answers)
{
	u32 threshold = tern_ack_delay_threshold(delay);
	u64 took = now - delay->began;

	delay->began = now;
	delay->lead -= min_t(u32, answers, delay->lead);
	delay->behind = delay->lead && !tern_ack_delay_is_on(delay) ? delay->behind + 1 : 0;
	if (took > (u64)answers * TERN_ACK_MAX_PERIOD_NS || delay->behind > TERN_ACK_MAX_BEHIND) {
		tern_ack_delay_stop(delay);
		return;
	}

	delay->period += (s32)(min_t(u64, took, TERN_ACK_MAX_PERIOD_NS) - delay->period) / 8;
	if (delay->behind)
		return;
	delay->paid |= ++delay->streak >= threshold + TERN_ACK_BREAK_EVEN;
	if (delay->streak == threshold + TERN_ACK_RUN) {
		if (delay->backoff)
			delay->backoff--;
		delay->streak = tern_ack_delay_threshold(delay) - TERN_ACK_PAUSE;
	}
}

/* Counts a request of the present exchange. */
static inline void tern_ack_delay_note_request(struct tern_ack_delay *delay, bool awaited)
{
	if (awaited && ++delay->lead > TERN_ACK_MAX_LEAD)
		tern_ack_delay_stop(delay);
}

/* An ACK has waited for as long as it may, and no request has come to carry it. */
static inline void tern_ack_delay_expire(struct tern_ack_delay *delay)
{
	if (!delay->paid)
		delay->backoff = min(delay->backoff + TERN_ACK_BACKOFF, TERN_ACK_MAX_BACKOFF);
	tern_ack_delay_stop(delay);
}

#endif /* TERN_RC_ACK_DELAY_H */
