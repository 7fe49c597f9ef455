/* SPDX-License-Identifier: GPL-2.0-only */
/* Delayed ACKs, which ride with the QP's next request; see piggyback.c. */
#ifndef TERN_RC_PIGGYBACK_H
#define TERN_RC_PIGGYBACK_H

#include "../common/message.h"
#include "ack_delay.h"

/**
 * struct tern_piggyback - the delayed ACK of a QP that both sends and receives requests
 * @q: the QP
 * @timer: runs the receive side at @due
 * @due: when @timer expires, or has expired
 * @since: while @held, when the wait began
 * @delay: decides whether ACKs are delayed
 * @psn: while @held, the last PSN that the ACK covers
 * @sent: the number of messages with room for an ACK that the requester has sent. The send side's
 *	lock guards this member, and the receive side's lock the others.
 * @seen: the value of @sent when the peer's latest request came
 * @held: an ACK has been delayed, and has not left yet
 * @offered: an ACK is held, or is about to be. The requester reads this without the lock.
 */
struct tern_piggyback {
	struct tern_hca_qp *q;
	struct hrtimer timer;
	u64 due;
	u64 since;
	struct tern_ack_delay delay;
	u32 psn;
	u32 sent;
	u32 seen;
	bool held;
	bool offered;
};

/* The responder calls these, with the receive side locked. */
bool tern_piggyback_note_request(struct tern_hca_qp *q, const struct tern_packet *pkt);
void tern_piggyback_time_ack(struct tern_hca_qp *q);

/* The requester calls these, with the send side locked. */
u32 tern_piggyback_load(struct tern_hca_qp *q, const struct tern_send_wqe *wqe, u32 count);
void tern_piggyback_follow(struct tern_hca_qp *q, struct tern_burst *burst,
			   const struct tern_send_wqe *wqe);
void tern_piggyback_unload(struct tern_hca_qp *q, u32 load);

bool tern_piggyback_unwrap(struct tern_inbound *in, u32 *psn);
void tern_piggyback_free(struct tern_hca_qp *q);

/* Only a peer that sends requests has any use for a delay, so a one-way stream is spared it all. */
static inline bool tern_piggyback_may_apply(const struct tern_hca_qp *q)
{
	return q->req.selective && (READ_ONCE(q->piggyback) || READ_ONCE(q->resp.established));
}

/* Whether the ACK that the responder is about to send has been delayed. */
static inline bool tern_piggyback_holds(const struct tern_hca_qp *q)
{
	return q->piggyback && q->piggyback->held;
}

#endif /* TERN_RC_PIGGYBACK_H */
