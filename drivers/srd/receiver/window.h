/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The receive window for SENDs and WRITEs: which PSNs have arrived, and the status that each got.
 * A PSN is delivered or refused once, and every SACK repeats its status until the sender's
 * una_offset shows that the sender has finished with the PSN. So neither a lost SACK nor a late
 * duplicate can make the two ends disagree, and a packet that is refused holds up no other.
 */
#ifndef TERN_SRD_WINDOW_H
#define TERN_SRD_WINDOW_H

#include <tern/recovery/scoreboard.h>

#include "../wire.h"

/**
 * struct srd_window - a receive window; zeroed, it expects PSN 0
 * @arrived: the PSNs that have arrived
 * @una: the sender's oldest unacknowledged PSN, as far as the receiver knows
 * @status_count: the number of PSNs from @una up to and including the last that was refused
 * @statuses: a ring of &enum srd_status, indexed by PSN % %TERN_SACK_RANGE
 */
struct srd_window {
	struct tern_scoreboard arrived;
	u32 una;
	u32 status_count;
	u8 statuses[TERN_SACK_RANGE];
};

/* Forgets the statuses before @una. A PSN that the sender has given up counts as arrived. */
static inline void srd_window_advance(struct srd_window *window, u32 una)
{
	if (!tern_psn_before(window->una, una))
		return;
	for (; window->status_count && window->una != una; window->status_count--)
		window->statuses[window->una++ % TERN_SACK_RANGE] = SRD_ACCEPTED;
	window->una = una;
	tern_scoreboard_advance(&window->arrived, una);
}

/* Returns whether @psn is within the window and has not arrived before. */
static inline bool srd_window_is_new(const struct srd_window *window, u32 psn)
{
	return psn - window->una < TERN_MAX_SPAN && !tern_scoreboard_has(&window->arrived, psn);
}

/*
 * Returns whether the @count PSNs before @psn, which must be new, are known to have been accepted.
 * Nothing is known of a PSN before @window->una: it may have been refused or given up.
 */
static inline bool srd_window_accepted(const struct srd_window *window, u32 psn, u32 count)
{
	if (count > psn - window->una)
		return false;
	if (likely(psn == window->arrived.psn && !window->status_count))
		return true;
	for (u32 earlier = psn - count; earlier != psn; earlier++)
		if (!tern_scoreboard_has(&window->arrived, earlier) ||
		    window->statuses[earlier % TERN_SACK_RANGE])
			return false;
	return true;
}

/* @psn must be new. */
static inline void srd_window_record(struct srd_window *window, u32 psn, enum srd_status status)
{
	tern_scoreboard_add(&window->arrived, psn);
	if (unlikely(status)) {
		window->statuses[psn % TERN_SACK_RANGE] = status;
		window->status_count = max(window->status_count, psn - window->una + 1);
	}
}

/* Packs the statuses for a SACK into @bytes, which has room for %SRD_MAX_STATUS_BYTES. */
static inline struct srd_statuses srd_window_statuses(const struct srd_window *window, u8 *bytes)
{
	for (u32 i = 0; i < window->status_count; i += 2)
		bytes[i / 2] = window->statuses[(window->una + i) % TERN_SACK_RANGE] |
			       window->statuses[(window->una + i + 1) % TERN_SACK_RANGE] << 4;
	return (struct srd_statuses) { window->una, window->status_count, bytes };
}

#endif /* TERN_SRD_WINDOW_H */
