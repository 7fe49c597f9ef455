// SPDX-License-Identifier: GPL-2.0-only
/*
 * Go-back-N for the RC requester. This is the standard's recovery, and works with any peer: after
 * a sequence NAK, an RNR NAK, a gap in the responses or a timeout, the requester sends everything
 * again from the oldest unacknowledged PSN on.
 */
#include "direct.h"
#include "requester.h"

/*
 * A responder sends the whole response to a READ at once. So a long READ is split into several
 * requests, which the window can pace. This returns the end of the request that has @index.
 */
static u32 gbn_read_end(const struct tern_hca_qp *q, const struct tern_send_wqe *wqe, u32 index)
{
	u32 packets = min(TERN_WINDOW_BYTES / 4U >> q->mtu_shift, TERN_WINDOW_MAX_SINGLE / 2);

	/* Within a device, only each response's first and last packets have a cost of their own. */
	if (q->qp.av.local)
		packets = TERN_WINDOW_BYTES / 2U >> q->mtu_shift;
	return min(round_down(index, packets) + packets, wqe->packets);
}

static u32 gbn_send_rd_atomic(struct tern_hca_qp *q, struct tern_burst *burst,
			      struct tern_send_wqe *wqe)
{
	struct tern_requester *req = &q->req;
	u32 index = req->next_psn - wqe->psn, in_flight = tern_in_flight(req);
	u32 count = gbn_read_end(q, wqe, index) - index;

	if (in_flight && tern_window_room(&req->window, in_flight, count) < count)
		return 0;
	if (!tern_burst_admit(burst, false))
		return 0;

	tern_rc_send_rd_atomic(q, burst, wqe, req->next_psn, count, false);
	req->rd_atomics++;
	return count;
}

static u32 gbn_send_next(struct tern_hca_qp *q, struct tern_burst *burst, struct tern_send_wqe *wqe)
{
	struct tern_requester *req = &q->req;
	u32 count = min(wqe->psn + wqe->packets - req->next_psn,
			tern_direct_budget(burst, wqe->length));

	if (tern_rc_awaits_switch(req))
		count = 0;
	else if (tern_wqe_needs_response(wqe))
		return gbn_send_rd_atomic(q, burst, wqe);

	count = tern_window_room(&req->window, tern_in_flight(req), count);
	/* The last packet asked for no ACK, so only another packet can open the window. */
	if (unlikely(req->cut_short) && !tern_wqe_needs_response(wqe))
		count = max(count, 1U);
	if (!count || !tern_burst_admit(burst, false))
		return 0;
	return tern_rc_send_data(q, burst, wqe, req->next_psn, count);
}

static void gbn_send(struct tern_hca_qp *q)
{
	struct tern_burst burst;

	tern_burst_begin(&burst, q->req.flow, q->slice_budget);
	tern_rc_send_requests(q, &burst, gbn_send_next);
	tern_burst_end(&burst);
}

/* All that followed the lost or refused packet was sent in vain, so the window shrinks too. */
static void gbn_resend_all(struct tern_hca_qp *q)
{
	tern_window_lost(&q->req.window);
	tern_rc_go_back(q);
}

static void gbn_retry(struct tern_hca_qp *q, unsigned int counter)
{
	/* With nothing in flight, the last retry has yet to go out, and will repair this too. */
	if (tern_in_flight(&q->req) && tern_rc_spend_retry(q, counter))
		gbn_resend_all(q);
}

/*
 * An implied NAK: the response with @psn has come, but that to an earlier READ or atomic has not.
 * Every later response will show the same gap, so the requester retries once. It retries again
 * only when the PSNs return to the gap, which shows that the resent response was lost too.
 * Reordering looks the same, so those further attempts may spend only half of the retries.
 */
static void gbn_take_implied_nak(struct tern_hca_qp *q, u32 psn)
{
	struct tern_requester *req = &q->req;

	if (req->gap == TERN_GAP_NONE ||
	    (req->gap == TERN_GAP_PASSED && !tern_psn_before(req->gap_end, psn) &&
	     req->retries > q->qp.attr.retry_cnt / 2)) {
		gbn_retry(q, TERN_IMPLIED_NAK_SEQ_ERR);
		req->gap = TERN_GAP_FOUND;
		req->gap_end = psn;
	} else if (tern_psn_before(req->gap_end, psn)) {
		req->gap = TERN_GAP_PASSED;
	}
}

/* Any response acknowledges the PSNs before its own. Returns whether @psn is now the oldest. */
static bool gbn_acknowledge_before(struct tern_hca_qp *q, u32 psn)
{
	if (q->req.unacked_psn == psn || tern_rc_advance_over_writes(q, psn))
		return tern_qp_sends(&q->qp);
	gbn_take_implied_nak(q, psn);
	return false;
}

static void gbn_take_nak(struct tern_hca_qp *q, u8 syndrome)
{
	if (syndrome == TERN_NAK_SEQUENCE)
		gbn_retry(q, TERN_PACKET_SEQ_ERR);
	else if ((syndrome & TERN_AETH_KIND) != TERN_AETH_RNR)
		tern_rc_take_fatal_nak(q, syndrome);
	else if (tern_in_flight(&q->req) && tern_rc_take_rnr_nak(q, syndrome))
		gbn_resend_all(q);
}

static __cold noinline void gbn_fail_read(struct tern_hca_qp *q, bool ends_early)
{
	tern_rc_fail_oldest(q, IB_WC_BAD_RESP_ERR, TERN_WHY(RESPONSE_END_WRONG, ends_early));
}

/* A retry changes which packet of a READ's response is the first, but never which is the last. */
static bool gbn_take_rd_atomic_response(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	const struct tern_send_wqe *wqe = tern_rc_oldest_wqe(q);
	u32 index = q->req.unacked_psn - wqe->psn;
	bool last = in->pkt.traits & TERN_LAST;

	if (wqe->opcode != IB_WR_RDMA_READ || last == (index + 1 == gbn_read_end(q, wqe, index)))
		return tern_rc_take_response(q, in);
	gbn_fail_read(q, last);
	return true;
}

/* Returns false if the response needs a page first. */
static bool gbn_take_response(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	const struct tern_packet *pkt = &in->pkt;
	struct tern_requester *req = &q->req;
	u32 psn = tern_psn_extend(pkt->psn, req->unacked_psn);

	if (!tern_rc_check_syndrome(q, pkt))
		return true;

	if (psn - req->unacked_psn >= req->unsent_psn - req->unacked_psn) {
		tern_rc_drop_stray(q, pkt);
	} else if (!tern_packet_is_acknowledge(pkt)) {
		if (gbn_acknowledge_before(q, psn))
			return gbn_take_rd_atomic_response(q, in);
	} else if ((pkt->syndrome & TERN_AETH_KIND) == TERN_AETH_ACK) {
		/* The ACK's credit count is ignored, since RNR NAKs do the same job. */
		gbn_acknowledge_before(q, psn + 1);
	} else if (gbn_acknowledge_before(q, psn)) {
		gbn_take_nak(q, pkt->syndrome);
	}
	return true;
}

static void gbn_receive_response(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	if (unlikely(q->req.backlog) || !gbn_take_response(q, in)) {
		tern_backlog_append(q, &q->req.backlog, in, NULL);
		q->req.paging = true;
	}
}

static bool gbn_drain_responses(struct tern_hca_qp *q)
{
	tern_backlog_replay(&q->qp.sq.side, &q->req.backlog, gbn_take_response);
	return q->req.backlog;
}

static void gbn_describe(const struct tern_hca_qp *q, struct tern_qp_detail *detail)
{
	detail->recovery = "go-back-n";
	detail->window = q->req.window.size << q->mtu_shift;
}

const struct tern_requester_ops tern_gbn_requester = {
	.send = gbn_send,
	.timed_out = gbn_resend_all,
	.receive = gbn_receive_response,
	.drain_backlog = gbn_drain_responses,
	.read_end = gbn_read_end,
	.responses_placed = tern_rc_responses_placed,
	.describe = gbn_describe,
};
