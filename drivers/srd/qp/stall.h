/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Times a wait for a receive. A short wait is part of normal operation, so the QP's owner is told
 * only after a second, and then once in each further second.
 */
#ifndef TERN_SRD_STALL_H
#define TERN_SRD_STALL_H

#include <linux/time64.h>
#include <linux/timekeeping.h>

/**
 * struct srd_stall - a wait; zeroed, it has not begun
 * @since: the time at which the wait began, in milliseconds, modulo 2^32
 * @due: the length of the wait, in seconds, at which the owner is told next; 0 if there is no wait
 */
struct srd_stall {
	u32 since;
	u32 due;
};

/* Begins the wait, or goes on with it. Returns its length in ms if that is due, and otherwise 0. */
static inline u32 srd_stall_continue(struct srd_stall *stall)
{
	u32 now = ktime_to_ms(ktime_get()), length = now - stall->since;

	if (!stall->due) {
		*stall = (struct srd_stall) { .since = now, .due = 1 };
		return 0;
	}
	if (length / MSEC_PER_SEC < stall->due)
		return 0;
	stall->due = length / MSEC_PER_SEC + 1;
	return length;
}

static inline void srd_stall_end(struct srd_stall *stall)
{
	stall->due = 0;
}

#endif /* TERN_SRD_STALL_H */
