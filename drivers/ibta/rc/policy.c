// SPDX-License-Identifier: GPL-2.0-only
/*
 * Chooses each half's recovery policy. Both halves start with go-back-N. The requester changes its
 * policy when the agreement says so and nothing is in flight. The responder follows the bit in the
 * BTH of the requests that it gets.
 */
#include <tern/recovery/recovery.h>

#include "rc.h"

/* Frees all that the requester keeps, and returns it to go-back-N. */
void tern_rc_stop_requester(struct tern_hca_qp *q)
{
	struct tern_requester *req = &q->req;

	if (req->recovery)
		tern_recovery_clear(req->recovery);
	kfree(req->recovery);
	req->recovery = NULL;
	req->ops = &tern_gbn_requester;
	req->selective = false;
	req->switching = false;
	req->resend_oldest = false;
	req->timed_out = false;
	tern_backlog_clear(&req->backlog);
}

/*
 * The two ends have agreed on @features; both sides are locked. A peer that has restarted has lost
 * its backlog, and with it any packets that it had SACKed.
 */
void tern_rc_note_agreement(struct tern_hca_qp *q, u32 features, bool peer_restarted)
{
	struct tern_requester *req = &q->req;

	q->takes_selective |= !!(features & TERN_FEATURE_SELECTIVE);
	if (!req->selective) {
		req->switching = features & TERN_FEATURE_SELECTIVE && q->confirmed &&
				 tern_qp_has_send_ring(&q->qp);
		return;
	}
	req->switching = features != req->recovery_features;
	if (peer_restarted)
		tern_selective_start_over(q);
}

static void rc_switch_requester(struct tern_hca_qp *q)
{
	struct tern_requester *req = &q->req;

	if (req->unacked_psn != req->unsent_psn || (!req->selective && req->backlog))
		return;
	tern_rc_stop_requester(q);
	if (req->flow->features & TERN_FEATURE_SELECTIVE)
		tern_selective_start(q);
}

void tern_rc_send(struct tern_hca_qp *q)
{
	if (unlikely(q->req.switching))
		rc_switch_requester(q);
	tern_rc_run_requester(q);
}

static bool rc_responds_selectively(const struct tern_hca_qp *q)
{
	return q->resp.ops == &tern_selective_responder;
}

/* Describes the requester, or the responder of a QP that sends no requests. */
void tern_rc_describe(const struct tern_hca_qp *q, struct tern_qp_detail *detail)
{
	if (tern_qp_has_send_ring(&q->qp))
		q->req.ops->describe(q, detail);
	else
		detail->recovery = rc_responds_selectively(q) ? "selective" : "go-back-n";
}

/* Takes note of a request of the other policy. Returns false if the request is to be dropped. */
static bool rc_switch_responder(struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	struct tern_responder *resp = &q->resp;

	/* Without an agreement the bit is reserved, and so is ignored. */
	if (pkt->selective && !q->takes_selective)
		return true;
	if (resp->error)
		return false;

	/* A requester switches only when it has had the responses to all its earlier requests. */
	if (pkt->selective) {
		if (resp->backlog || !list_empty(&resp->responses)) {
			tern_count(q->qp.dev, TERN_OUT_OF_SEQUENCE);
			return false;
		}
		resp->ops = &tern_selective_responder;
		return true;
	}

	/*
	 * The peer has gone back to go-back-N, or has been reset. But the request may also be a
	 * late copy from before the switch, and that must not cost the packets in the backlog.
	 */
	if (resp->backlog && tern_psn_before(tern_psn_extend(pkt->psn, resp->psn), resp->psn)) {
		tern_count(q->qp.dev, TERN_DUPLICATE_REQUEST);
		return false;
	}
	tern_rc_stop_responder(q);
	resp->ops = &tern_gbn_responder;
	resp->sack_owed = false;
	resp->echo = 0;
	return true;
}

/* Whether a request has an ACK before its payload. Without selective repeat the bit is reserved. */
static bool rc_carries_ack(const struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	return pkt->ack_flags & TERN_ACK_CARRIED && pkt->selective && q->takes_selective;
}

/* Whether the requester's one request is on its way, and an ACK could let nothing else leave. */
static bool rc_only_awaits_ack(const struct tern_hca_qp *q)
{
	const struct tern_sq *sq = &q->qp.sq;

	return sq->tail - sq->head == 1 && sq->mask && q->req.next_wqe == sq->tail &&
	       tern_qp_state(&q->qp) == IB_QPS_RTS && !q->req.switching && !q->req.paging;
}

/*
 * Gives the requester the ACK that a request may carry, and leaves an ordinary request in @in. The
 * send side is locked. The ACK is taken first, so that completions come in a card's order.
 */
void tern_rc_take_carried_ack(struct tern_hca_qp *q, struct tern_inbound *in)
{
	struct tern_sq *sq = &q->qp.sq;
	bool idle;
	u32 psn;

	if (!rc_carries_ack(q, &in->pkt) || !tern_piggyback_unwrap(in, &psn))
		return;
	in->pkt.ack_flags &= ~TERN_ACK_CARRIED;
	if (!q->req.selective || !tern_qp_sends(&q->qp))
		return;

	idle = rc_only_awaits_ack(q);
	tern_selective_take_carried_ack(q, psn);
	if (!idle || sq->head != sq->tail || !tern_qp_sends(&q->qp))
		tern_side_progress(&sq->side);
}

static __cold noinline void rc_drop_carrier(struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	tern_qp_drop(&q->qp, TERN_RX_MALFORMED,
		     TERN_WHY(CARRIED_ACK_INVALID, pkt->opcode, pkt->payload_len));
}

void tern_rc_receive_request(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	if (unlikely(rc_carries_ack(q, &in->pkt)))
		rc_drop_carrier(q, &in->pkt);
	else if (likely(in->pkt.selective == rc_responds_selectively(q)) ||
		 rc_switch_responder(q, &in->pkt))
		q->resp.ops->receive(q, in);
}

/* Whether @pkt belongs to one of Tern's extensions, and the QP is ready for such a packet. */
bool tern_rc_takes_control(const struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	const struct tern_flow *flow = pkt->traits & TERN_RESPONSE ? q->req.flow : q->resp.flow;

	if (pkt->traits & TERN_WETH)
		return flow->wide;
	if (pkt->opcode == TERN_OPCODE_WIDTH_PROBE || pkt->opcode == TERN_OPCODE_WIDTH_ECHO)
		return flow->features & TERN_FEATURE_WIDE;
	if (pkt->opcode == TERN_OPCODE_SACK)
		return q->req.selective;
	return pkt->opcode == TERN_OPCODE_PROBE && q->takes_selective && pkt->selective;
}

/*
 * Notes that @packets packets have come with a congestion mark. They were @responses, or else
 * requests. Returns whether the policy has a congestion window for that; go-back-N has none.
 */
bool tern_rc_take_marks(struct tern_hca_qp *q, bool responses, u32 packets)
{
	if (responses && q->req.selective) {
		tern_recovery_marked(q->req.recovery, packets);
	} else if (!responses && rc_responds_selectively(q)) {
		q->resp.marks += packets;
		q->resp.sack_owed = true;
	} else {
		return false;
	}
	return true;
}
