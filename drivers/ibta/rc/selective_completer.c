// SPDX-License-Identifier: GPL-2.0-only
/*
 * Selective repeat for the RC requester: taking responses, which may come in any order. The
 * recovery library is told of each response at once. But data is placed and work requests complete
 * in PSN order, so a response that comes early waits in the backlog.
 */
#include <tern/recovery/recovery.h>

#include "requester.h"

/* Forgets what has been sent and SACKed, and has all that is unacknowledged sent again. */
void tern_selective_start_over(struct tern_hca_qp *q)
{
	tern_recovery_clear(q->req.recovery);
	q->req.resend_oldest = false;
	tern_rc_go_back(q);
	tern_task_schedule(&q->qp.sq.side.task);
}

/*
 * The peer has responded to a selective request as plain RC does. If the peer has just made an
 * offer, it is about to accept ours. Otherwise it has lost the agreement, and go-back-N takes over.
 */
static void selective_note_plain_peer(struct tern_hca_qp *q)
{
	if (q->heard && !q->confirmed)
		return;
	q->req.flow->features &= ~TERN_SELECTIVE_FEATURES;
	q->req.switching = true;
}

/* Takes the response or the fatal NAK for the oldest PSN. Returns false if it needs a page. */
static bool selective_take_oldest(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	if (unlikely(tern_packet_is_acknowledge(&in->pkt)))
		tern_rc_take_fatal_nak(q, in->pkt.syndrome);
	else if (unlikely(tern_side_awaits_pages(&q->qp.sq.side)) || !tern_rc_take_response(q, in))
		q->req.paging = true;
	else
		return true;
	return !tern_qp_sends(&q->qp);
}

/* Takes the backlog's responses as far as they have no gap, within one slice. */
bool tern_selective_drain_responses(struct tern_hca_qp *q)
{
	struct tern_requester *req = &q->req;
	u32 budget = q->slice_budget;
	struct tern_inbound in;

	while (tern_backlog_peek(&req->backlog, req->unacked_psn, &in) && tern_qp_sends(&q->qp)) {
		if (!budget--) {
			tern_task_schedule(&q->qp.sq.side.task);
			break;
		}
		if (!selective_take_oldest(q, &in))
			break;
		tern_rc_advance_over_writes(q, req->executed_psn);
	}
	return false;
}

/* The responder executes requests in order, so any response shows that earlier ones are done. */
static void selective_note_executed(struct tern_hca_qp *q, u32 psn)
{
	if (tern_psn_before(q->req.executed_psn, psn))
		q->req.executed_psn = psn;
	tern_rc_advance_over_writes(q, q->req.executed_psn);
}

/* Returns the path that an ACK or a SACK came by, unless the responder has held the ACK back. */
static u32 selective_ack_path(const struct tern_hca_qp *q, const struct tern_inbound *in)
{
	if (in->pkt.ack_flags & TERN_ACK_MAY_WAIT)
		return TERN_PATH_OF_DELAYED_ACK;
	return (in->entropy - q->req.flow->base_entropy) & TERN_ENTROPY_MASK;
}

static void selective_take_sack(struct tern_hca_qp *q, const struct tern_sack *sack, u32 path)
{
	struct tern_requester *req = &q->req;

	if (unlikely(tern_psn_before(sack->psn, req->unacked_psn)))
		req->stray_psn = sack->psn & TERN_PSN_MASK;
	tern_recovery_sack(req->recovery, sack, path, ktime_get_ns());
	selective_note_executed(q, sack->psn);

	/* The peer had SACKed the oldest packet, but then dropped it for want of a receive. */
	if (unlikely(sack->words || sack->echo) && sack->psn == req->unacked_psn &&
	    !(tern_sack_bits(sack, sack->psn) & 1) && !tern_backlog_has(req->backlog, sack->psn) &&
	    !tern_recovery_tracks(req->recovery, sack->psn))
		req->resend_oldest = tern_in_flight(req);
}

static bool selective_has_long_window(const struct tern_requester *req)
{
	return req->recovery_features & TERN_FEATURE_LONG_WINDOW;
}

/* This is not inlined, so that only a SACK pays for the large stack frame. */
static noinline void selective_receive_sack(struct tern_hca_qp *q, const struct tern_inbound *in,
					    u32 psn)
{
	union tern_any_sack_wire wire __uninitialized;
	u32 len = in->pkt.payload_len;
	struct tern_sack sack;

	if (len <= sizeof(wire))
		tern_inbound_copy(in, &wire);
	if (tern_sack_fits(len)) {
		tern_sack_read(&sack, psn, &wire.plain, len);
	} else if (len > sizeof(wire) || !selective_has_long_window(&q->req) ||
		   !tern_sack_read_long(&sack, psn, &wire, len)) {
		tern_control_drop(q, &in->pkt);
		return;
	}
	selective_take_sack(q, &sack, selective_ack_path(q, in));
}

/* An ACK or a NAK counts as a SACK that says only that the responder expects @psn. */
static void selective_take_ack(struct tern_hca_qp *q, u32 psn, u32 path)
{
	struct tern_sack sack __uninitialized;

	sack.psn = psn;
	sack.echo = 0;
	sack.marks = q->req.recovery->marks;
	sack.duplicates = q->req.recovery->duplicates;
	sack.words = 0;
	selective_take_sack(q, &sack, path);
}

/* Whether a response can name @psn, which is then in flight or has been so a short while ago. */
static bool selective_has_sent(const struct tern_requester *req, u32 psn)
{
	u32 range = selective_has_long_window(req) ? TERN_LONG_SACK_RANGE : TERN_SACK_RANGE;

	return req->unsent_psn - 1 - psn < 2 * range;
}

/* Takes the ACK that a request of the peer's has carried. */
void tern_selective_take_carried_ack(struct tern_hca_qp *q, u32 wire_psn)
{
	u32 psn = tern_psn_extend(wire_psn, q->req.unacked_psn);

	if (selective_has_sent(&q->req, psn))
		selective_take_ack(q, psn + 1, TERN_PATH_OF_DELAYED_ACK);
	else
		tern_count(q->qp.dev, TERN_RX_STRAY_RESPONSE);
}

/* The peer keeps the packets that followed the refused one, so only that one is sent again. */
static void selective_receive_rnr_nak(struct tern_hca_qp *q, const struct tern_inbound *in, u32 psn)
{
	struct tern_requester *req = &q->req;

	selective_take_ack(q, psn, selective_ack_path(q, in));
	if (!tern_qp_sends(&q->qp) || req->rnr_until)
		return;

	if (psn != req->unacked_psn) {
		/* Earlier responses are missing. For now the NAK only shows that the peer lives. */
		req->retries = q->qp.attr.retry_cnt;
	} else if (tern_in_flight(req) && tern_rc_take_rnr_nak(q, in->pkt.syndrome)) {
		tern_recovery_forget(req->recovery, psn, 1);
		req->resend_oldest = true;
		req->timed_out = false;
	}
}

/* Only a go-back-N responder sends this NAK, and it has dropped all that came out of order. */
static void selective_receive_sequence_nak(struct tern_hca_qp *q, const struct tern_inbound *in,
					   u32 psn)
{
	selective_take_ack(q, psn, selective_ack_path(q, in));
	if (!tern_qp_sends(&q->qp))
		return;
	selective_note_plain_peer(q);
	if (tern_in_flight(&q->req) && tern_rc_spend_retry(q, TERN_PACKET_SEQ_ERR))
		tern_selective_start_over(q);
}

/* Takes a READ or atomic response, or a fatal NAK. Returns false if it had to be dropped. */
static bool selective_take_or_keep(struct tern_hca_qp *q, const struct tern_inbound *in, u32 psn)
{
	struct tern_requester *req = &q->req;

	selective_note_executed(q, psn);
	if (!tern_qp_sends(&q->qp))
		return false;

	if (unlikely(tern_psn_before(psn, req->unacked_psn) ||
		     (req->backlog && tern_backlog_has(req->backlog, psn)))) {
		tern_count(q->qp.dev, TERN_RX_STRAY_RESPONSE);
		tern_recovery_duplicate(req->recovery);
		return true;
	}

	/* With selective repeat, no READ response that has data is a first or an only packet. */
	if (unlikely(in->pkt.traits & TERN_FIRST) && in->pkt.payload_len)
		selective_note_plain_peer(q);
	if (psn != req->unacked_psn || !selective_take_oldest(q, in))
		return tern_backlog_insert(q, &req->backlog, in, psn, req->unacked_psn,
					   req->paging);

	tern_rc_advance_over_writes(q, req->executed_psn);
	if (unlikely(req->backlog))
		tern_selective_drain_responses(q);
	return true;
}

static void selective_note_responses(struct tern_recovery *r, u32 psn, u32 count)
{
	if (!tern_recovery_next_responses(r, psn, count))
		tern_recovery_responses(r, psn, count, ktime_get_ns());
}

void tern_selective_receive_response(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	const struct tern_packet *pkt = &in->pkt;
	struct tern_requester *req = &q->req;
	u32 psn = tern_psn_extend(pkt->psn, req->unacked_psn);
	/* A SACK names the expected PSN. Every other response names a PSN that was sent. */
	u32 newest = psn - (pkt->opcode == TERN_OPCODE_SACK);
	u8 kind = pkt->syndrome & TERN_AETH_KIND;

	if (!tern_rc_check_syndrome(q, pkt))
		return;

	if (!selective_has_sent(req, newest)) {
		tern_rc_drop_stray(q, pkt);
	} else if (pkt->opcode == TERN_OPCODE_SACK) {
		selective_receive_sack(q, in, psn);
	} else if (!tern_packet_is_acknowledge(pkt)) {
		if (selective_take_or_keep(q, in, psn))
			selective_note_responses(req->recovery, psn, 1);
	} else if (kind == TERN_AETH_ACK) {
		selective_take_ack(q, psn + 1, selective_ack_path(q, in));
	} else if (tern_psn_before(psn, req->unacked_psn)) {
		tern_rc_drop_stray(q, pkt);
	} else if (pkt->syndrome == TERN_NAK_SEQUENCE) {
		selective_receive_sequence_nak(q, in, psn);
	} else if (kind == TERN_AETH_RNR) {
		selective_receive_rnr_nak(q, in, psn);
	} else {
		selective_take_or_keep(q, in, psn);
	}
}

void tern_selective_responses_placed(struct tern_hca_qp *q, u32 count)
{
	selective_note_responses(q->req.recovery, q->req.unacked_psn, count);
	tern_rc_responses_placed(q, count);
}
