/* SPDX-License-Identifier: GPL-2.0-only */
/* The state of a QP's requester, which the send side's lock guards. */
#ifndef TERN_IBTA_REQUESTER_H
#define TERN_IBTA_REQUESTER_H

#include <linux/ktime.h>
#include <linux/timer.h>

#include "stall.h"
#include "window.h"

struct tern_backlog;
struct tern_flow;
struct tern_recovery;
struct tern_requester_ops;

/* What go-back-N knows of a gap in the responses to READ and atomic requests. */
enum tern_gap {
	TERN_GAP_NONE,
	TERN_GAP_FOUND,		/* Responses were missed, and their requests have been resent. */
	TERN_GAP_PASSED,	/* Since then, responses with still later PSNs have come. */
};

/**
 * struct tern_requester - the half of a QP that sends requests and takes their responses
 * @flow: carries the requests
 * @next_psn: the next PSN to send. RC moves it back after a loss. UC and UD use no later member.
 * @unacked_psn: the oldest PSN that has not been acknowledged
 * @unsent_psn: the first PSN that has never been sent
 * @free_psn: the first PSN that has not been assigned to a work request
 * @next_wqe: the index of the work request that has @next_psn
 * @rd_atomics: how many READ and atomic requests await responses, for max_rd_atomic
 * @ops: the recovery policy: go-back-N or selective repeat
 * @backlog: responses that wait for a page or for an earlier response; NULL if there are none
 * @paging: a copy has missed an on-demand page, and the requester has not yet gone on
 * @cut_short: such a miss ended a run of packets early, so the last one asked for no ACK
 * @selective: requests carry the BTH's bit for selective repeat
 * @switching: the agreed extensions have changed. The policy follows once all is acknowledged.
 * @followers: while a series is being sent, how many work requests follow its first; otherwise 0
 * @retries: how many retries are left. Any progress refills them.
 * @rnr_retries: how many RNR retries are left
 * @rnr_until: the end of the wait that an RNR NAK asked for, or 0
 * @timeout: the local ACK timeout in jiffies; 0 is infinite
 * @deadline: when that timeout expires
 * @timer: runs the send side at @deadline, or sooner; and a responder that has a retry due
 * @window: limits go-back-N. Its maximum also bounds selective repeat.
 * @gap: for go-back-N: see &enum tern_gap
 * @gap_end: for go-back-N: the PSN of the response that showed the gap
 * @ack_load: what the last packet of the message being sent says about ACKs; see tern_ack_load()
 * @recovery: for selective repeat: its record of flights; NULL with go-back-N
 * @executed_psn: for selective repeat: the responder has executed every PSN before this one
 * @recovery_features: for selective repeat: the extensions that @recovery was made for
 * @resend_oldest: for selective repeat: resend @unacked_psn, even if it is not known to be lost
 * @timed_out: for selective repeat: the timeout has expired since the last progress
 * @noted_zero: the owner has been told that max_rd_atomic is 0
 * @first_try: while retries are being spent, when the first try began, in jiffies
 * @stray_psn: the PSN that the peer expected, by its latest stray response; at first sq_psn
 * @rnr_stall: for how long the peer has sent RNR NAKs
 */
struct tern_requester {
	struct tern_flow *flow;
	u32 next_psn;

	u32 unacked_psn;
	u32 unsent_psn;
	u32 free_psn;
	u32 next_wqe;
	u32 rd_atomics;
	const struct tern_requester_ops *ops;
	struct tern_backlog *backlog;
	bool paging;
	bool cut_short;
	bool selective;
	bool switching;
	u8 followers;
	u8 retries;
	u8 rnr_retries;
	ktime_t rnr_until;
	unsigned long timeout;
	unsigned long deadline;
	struct timer_list timer;

	struct tern_window window;
	enum tern_gap gap;
	u32 gap_end;

	u32 ack_load;
	struct tern_recovery *recovery;
	u32 executed_psn;
	u8 recovery_features;
	bool resend_oldest;
	bool timed_out;

	bool noted_zero;
	u32 first_try;
	u32 stray_psn;
	struct tern_stall rnr_stall;
};

/* How many PSNs an RC requester has sent that are not acknowledged yet. */
static inline u32 tern_in_flight(const struct tern_requester *req)
{
	return req->next_psn - req->unacked_psn;
}

#endif /* TERN_IBTA_REQUESTER_H */
