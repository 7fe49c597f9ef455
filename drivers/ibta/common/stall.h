/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Tells a lasting fault from a passing one. A packet that a healthy connection loses to a race is
 * worth no record, but one that is refused again and again is.
 */
#ifndef TERN_IBTA_STALL_H
#define TERN_IBTA_STALL_H

#include <linux/hash.h>
#include <linux/jiffies.h>
#include <tern/recovery/sack.h>

#include "header.h"

/**
 * struct tern_stall - for how long one PSN has been held up
 * @psn: the PSN
 * @since: when it was first held up, in jiffies; 0 if none has been
 * @seconds: how many whole seconds of that have been reported
 */
struct tern_stall {
	u32 psn;
	u32 since;
	u32 seconds;
};

/* Notes that @psn is held up. Once a second, returns for how many milliseconds; otherwise 0. */
static inline u32 tern_stall_note(struct tern_stall *stall, u32 psn)
{
	u32 now = (u32)jiffies ?: 1;

	if (!stall->since || stall->psn != psn)
		*stall = (struct tern_stall) { .psn = psn, .since = now };
	if ((now - stall->since) / HZ == stall->seconds)
		return 0;
	stall->seconds = (now - stall->since) / HZ;
	return jiffies_to_msecs(now - stall->since);
}

/*
 * Whether a request's sender has gone back to send it again. @last remembers the QP and the PSN of
 * the previous request, and starts as 0. It needs no lock, since a wrong answer does no harm.
 */
static inline bool tern_is_retry(u32 *last, const struct tern_packet *pkt)
{
	u32 mark = BIT(31) | hash_32(pkt->dest_qpn, 7) << 24 | pkt->psn;
	u32 previous = READ_ONCE(*last);

	WRITE_ONCE(*last, mark);
	return previous - mark < TERN_MAX_SPAN;
}

#endif /* TERN_IBTA_STALL_H */
