/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * When a responder delays an ACK, so that the QP's next request can carry it. The idea is that of
 * TCP's ping-pong mode. The unit is the exchange: the peer sends a request, and this end sends one
 * before the peer needs another ACK. A delay is safe only while quick exchanges follow each other,
 * since the peer's program may be waiting for its send completion.
 *
 * This file holds only the decision, with no QP or clock, so that KUnit can drive it. piggyback.c
 * applies the decision.
 */
#ifndef TERN_RC_ACK_DELAY_H
#define TERN_RC_ACK_DELAY_H

#include <linux/minmax.h>
#include <linux/time64.h>
#include <linux/types.h>

/* ACKs are delayed after this many exchanges in a row, of which none took longer than this. */
#define TERN_ACK_STREAK		32U
#define TERN_ACK_MAX_PERIOD_NS	(1U * NSEC_PER_MSEC)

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
 * @awaited: in the present exchange, the peer has sent a request whose completion it may await
 * @paid: the present streak has saved more time than a vain wait would cost
 */
struct tern_ack_delay {
	u64 began;
	u32 period;
	u32 streak;
	u8 backoff;
	bool awaited;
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
	delay->paid = false;
}

/* A request has come, and this end has sent one since the peer's previous request. */
static inline void tern_ack_delay_begin_exchange(struct tern_ack_delay *delay, u64 now)
{
	u32 threshold = tern_ack_delay_threshold(delay);
	u64 took = now - delay->began;

	delay->began = now;
	delay->awaited = false;
	if (took > TERN_ACK_MAX_PERIOD_NS) {
		tern_ack_delay_stop(delay);
		return;
	}

	delay->period += (s32)((u32)took - delay->period) / 8;
	delay->paid |= ++delay->streak >= threshold + TERN_ACK_BREAK_EVEN;
	if (delay->streak == threshold + TERN_ACK_RUN) {
		if (delay->backoff)
			delay->backoff--;
		delay->streak = tern_ack_delay_threshold(delay) - TERN_ACK_PAUSE;
	}
}

/* Counts a request of the present exchange. A peer that awaits two of them is sending a stream. */
static inline void tern_ack_delay_note_request(struct tern_ack_delay *delay, bool awaited)
{
	if (awaited && delay->awaited)
		tern_ack_delay_stop(delay);
	delay->awaited |= awaited;
}

/* An ACK has waited for as long as it may, and no request has come to carry it. */
static inline void tern_ack_delay_expire(struct tern_ack_delay *delay)
{
	if (!delay->paid)
		delay->backoff = min(delay->backoff + TERN_ACK_BACKOFF, TERN_ACK_MAX_BACKOFF);
	tern_ack_delay_stop(delay);
}

#endif /* TERN_RC_ACK_DELAY_H */
