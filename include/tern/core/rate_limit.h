/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The rate limit that a consumer gives a QP's send queue. It is a token bucket that may go into
 * debt by one packet, since a packet's length is known only once it has been written. So in any
 * time t, a QP sends at most rate * t, the burst size, and one packet.
 *
 * The caller passes in the time, in nanoseconds, and holds the send side's lock:
 *
 *	if (limit->kbps && !tern_rate_limit_allowance(limit, now))
 *		sleep until tern_rate_limit_due(limit);
 *	else
 *		send up to the allowance, but at least a packet, and tern_rate_limit_charge() that.
 */
#ifndef TERN_RATE_LIMIT_H
#define TERN_RATE_LIMIT_H

#include <linux/bits.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/overflow.h>
#include <linux/time64.h>

/* The nanoseconds that one byte takes at 1 kb/s. */
#define TERN_BYTE_NS		((s64)BITS_PER_BYTE * NSEC_PER_MSEC)

/* A sender waits until it has the credit of this time, so that a high rate needs few timers. */
#define TERN_PACING_QUANTUM_NS	(100U * NSEC_PER_USEC)

/**
 * struct tern_rate_limit - a token bucket
 * @kbps: the rate in kb/s, or 0 for no limit
 * @burst: the most bytes for which an idle sender saves credit; 0 for two quanta's worth
 * @credit: the tokens. Each nanosecond adds @kbps, and each byte takes %TERN_BYTE_NS.
 * @updated: the time up to which @credit has been added
 * @granted: the bytes that are left of the last allowance
 */
struct tern_rate_limit {
	u32 kbps;
	u32 burst;
	s64 credit;
	u64 updated;
	u32 granted;
};

static inline s64 rate_limit_depth(const struct tern_rate_limit *limit)
{
	if (limit->burst)
		return limit->burst * TERN_BYTE_NS;
	return (s64)limit->kbps * 2 * TERN_PACING_QUANTUM_NS;
}

/* Returns the credit that a new allowance needs. The rest of the bucket is for a late timer. */
static inline s64 rate_limit_threshold(const struct tern_rate_limit *limit)
{
	return min_t(s64, rate_limit_depth(limit) / 2, (s64)limit->kbps * TERN_PACING_QUANTUM_NS);
}

static inline void rate_limit_refill(struct tern_rate_limit *limit, u64 now)
{
	u64 room = rate_limit_depth(limit) - limit->credit, earned;

	if (check_mul_overflow(now - limit->updated, (u64)limit->kbps, &earned))
		earned = room;
	limit->credit += min(earned, room);
	limit->updated = now;
}

/* A first limit starts with a full bucket. A change keeps the credit or the debt. */
static inline void tern_rate_limit_set(struct tern_rate_limit *limit, u32 kbps, u32 burst, u64 now)
{
	s64 credit = S64_MAX;

	if (limit->kbps) {
		rate_limit_refill(limit, now);
		credit = limit->credit;
	}
	*limit = (struct tern_rate_limit) { .kbps = kbps, .burst = burst, .updated = now };
	limit->credit = min(credit, rate_limit_depth(limit));
}

/*
 * Returns how many bytes may be sent now, or 0 if the sender must wait. There must be a limit. An
 * allowance lasts until it is used up, so that short packets do not need a timer each.
 */
static inline u32 tern_rate_limit_allowance(struct tern_rate_limit *limit, u64 now)
{
	rate_limit_refill(limit, now);
	if (limit->credit >= rate_limit_threshold(limit))
		limit->granted = div_u64(limit->credit, TERN_BYTE_NS) ?: 1;
	return limit->granted;
}

/* Returns when the sender may go on, after an allowance of 0. */
static inline u64 tern_rate_limit_due(const struct tern_rate_limit *limit)
{
	return limit->updated +
	       div_u64(rate_limit_threshold(limit) - limit->credit + limit->kbps - 1, limit->kbps);
}

static inline void tern_rate_limit_charge(struct tern_rate_limit *limit, u32 bytes)
{
	limit->credit -= bytes * TERN_BYTE_NS;
	limit->granted -= min(bytes, limit->granted);
}

#endif /* TERN_RATE_LIMIT_H */
