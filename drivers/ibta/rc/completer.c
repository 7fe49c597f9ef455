// SPDX-License-Identifier: GPL-2.0-only
/*
 * The part of the RC requester that takes responses: it advances the oldest unacknowledged PSN,
 * places READ and atomic results, counts retries and completes work requests. Both recovery
 * policies call it, and always in PSN order.
 */
#include "requester.h"

/* This value of rnr_retry means that there is no limit. */
#define RNR_RETRY_FOR_EVER	7

static bool rc_wqe_is_finished(struct tern_hca_qp *q, const struct tern_send_wqe *wqe)
{
	if (wqe->status != IB_WC_SUCCESS)
		return true;
	if (!wqe->packets)
		return wqe->done;
	return !tern_psn_before(q->req.unacked_psn, wqe->psn + wqe->packets);
}

/* Completes the finished work requests. The oldest one left is then the one with unacked_psn. */
void tern_rc_complete_finished(struct tern_hca_qp *q)
{
	struct tern_sq *sq = &q->qp.sq;

	while (sq->head != sq->tail && tern_qp_sends(&q->qp) &&
	       rc_wqe_is_finished(q, tern_rc_oldest_wqe(q))) {
		if (q->req.next_wqe == sq->head)
			q->req.next_wqe++;
		tern_sq_complete(&q->qp);
	}
}

/* Completes the oldest work request with an error, which puts the QP in the error state. */
void tern_rc_fail_oldest(struct tern_hca_qp *q, enum ib_wc_status status, struct tern_why why)
{
	tern_send_fail(&q->qp, tern_rc_oldest_wqe(q), status, why);
	tern_rc_complete_finished(q);
}

/* Makes the requester send everything again, from the oldest unacknowledged PSN on. */
void tern_rc_go_back(struct tern_hca_qp *q)
{
	q->req.next_wqe = q->qp.sq.head;
	q->req.next_psn = q->req.unacked_psn;
	q->req.rd_atomics = 0;
}

/* Spends a retry on the cause that @counter counts. Returns false if the QP has failed instead. */
bool tern_rc_spend_retry(struct tern_hca_qp *q, unsigned int counter)
{
	tern_count(q->qp.dev, counter);
	/* An attempt that could not leave this host, because its port is down, does not count. */
	if (!q->qp.av.local && tern_port_in_grace(q->qp.dev, q->qp.user))
		return true;
	if (q->req.retries == q->qp.attr.retry_cnt)
		q->req.first_try = q->req.deadline - q->req.timeout;
	if (!q->req.retries) {
		tern_rc_fail_oldest(q, IB_WC_RETRY_EXC_ERR,
				    tern_rc_retries_why(q, counter == TERN_LOCAL_ACK_TIMEOUT_ERR));
		return false;
	}
	q->req.retries--;
	return true;
}

/* Takes the PSNs before @psn as acknowledged. None may still need a response of its own. */
void tern_rc_advance(struct tern_hca_qp *q, u32 psn)
{
	struct tern_requester *req = &q->req;

	tern_window_acked(&req->window, psn - req->unacked_psn);
	req->unacked_psn = psn;
	req->retries = q->qp.attr.retry_cnt;
	req->rnr_retries = q->qp.attr.rnr_retry;
	req->deadline = jiffies + req->timeout;
	req->gap = TERN_GAP_NONE;
	req->resend_oldest = false;
	req->timed_out = false;
	/* A responder that waited for a page may execute a packet after its RNR NAK. */
	req->rnr_until = 0;

	/* The ACK of an earlier attempt may overtake the present attempt. */
	if (tern_psn_before(req->next_psn, psn))
		tern_rc_go_back(q);
	tern_rc_complete_finished(q);
}

/*
 * Takes the SENDs and WRITEs before @psn as acknowledged. Returns false if it had to stop at a
 * READ or an atomic, which only a response of its own can acknowledge.
 */
bool tern_rc_advance_over_writes(struct tern_hca_qp *q, u32 psn)
{
	u32 reached = q->req.unacked_psn, index = q->qp.sq.head;

	if (!tern_qp_sends(&q->qp))
		return true;
	while (tern_psn_before(reached, psn) && index != q->qp.sq.tail) {
		const struct tern_send_wqe *wqe = tern_sq_wqe(&q->qp, index++);

		if (tern_wqe_needs_response(wqe))
			break;
		reached = wqe->psn + wqe->packets;
	}
	if (tern_psn_before(psn, reached))
		reached = psn;
	if (tern_psn_before(q->req.unacked_psn, reached))
		tern_rc_advance(q, reached);
	return !tern_psn_before(reached, psn) || !tern_qp_sends(&q->qp);
}

/* Starts the wait that an RNR NAK asks for. Returns false if the QP has failed instead. */
bool tern_rc_take_rnr_nak(struct tern_hca_qp *q, u8 syndrome)
{
	u32 wait = tern_rnr_microseconds(syndrome & TERN_AETH_VALUE);
	struct tern_requester *req = &q->req;

	tern_count(q->qp.dev, TERN_RNR_NAK_RETRY_ERR);
	if (!req->rnr_retries) {
		tern_rc_fail_oldest(q, IB_WC_RNR_RETRY_EXC_ERR, tern_rc_rnr_retries_why(q));
		return false;
	}
	tern_rc_note_rnr_nak(q);
	if (req->rnr_retries != RNR_RETRY_FOR_EVER)
		req->rnr_retries--;

	/* The NAK shows that the peer is alive, so the ordinary retries are refilled. */
	req->retries = q->qp.attr.retry_cnt;
	req->rnr_until = ktime_add_us(ktime_get(), wait);
	return true;
}

/* Takes a NAK that ends the oldest work request, and the QP with it. */
void tern_rc_take_fatal_nak(struct tern_hca_qp *q, u8 syndrome)
{
	/* As on a card, an XRC violation has no status of its own. */
	enum ib_wc_status status = IB_WC_REM_INV_REQ_ERR;

	if (syndrome == TERN_NAK_ACCESS)
		status = IB_WC_REM_ACCESS_ERR;
	else if (syndrome == TERN_NAK_OPERATION)
		status = IB_WC_REM_OP_ERR;
	tern_rc_fail_oldest(q, status, tern_rc_nak_why(q, tern_rc_oldest_wqe(q), syndrome));
}

static bool rc_has_known_syndrome(const struct tern_packet *pkt)
{
	u8 kind = pkt->syndrome & TERN_AETH_KIND;

	if (!(pkt->traits & TERN_AETH) || kind == TERN_AETH_ACK)
		return true;
	if (pkt->syndrome == TERN_NAK_XRC_VIOLATION)
		return pkt->opcode == (TERN_OPCODE_XRC | IB_OPCODE_ACKNOWLEDGE);
	return tern_packet_is_acknowledge(pkt) &&
	       (kind == TERN_AETH_RNR ||
		(kind == TERN_AETH_NAK && pkt->syndrome <= TERN_NAK_OPERATION));
}

static __cold noinline void rc_drop_syndrome(struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	tern_qp_drop(&q->qp, TERN_RX_STRAY_RESPONSE,
		     TERN_WHY(SYNDROME_INVALID, pkt->opcode, pkt->syndrome));
}

/* Drops a response whose AETH is not valid for its opcode, and then returns false. */
bool tern_rc_check_syndrome(struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	if (likely(rc_has_known_syndrome(pkt)))
		return true;
	rc_drop_syndrome(q, pkt);
	return false;
}

/* Checks that @pkt is the right kind of response for the PSN at @index in @wqe. */
static enum ib_wc_status rc_check_response(struct tern_hca_qp *q, const struct tern_packet *pkt,
					   const struct tern_send_wqe *wqe, u32 index)
{
	/* An atomic write or a FLUSH gets the response that an empty READ would. */
	if (wqe->opcode == TERN_WR_ATOMIC_WRITE || wqe->opcode == TERN_WR_FLUSH)
		return tern_packet_operation(pkt) == IB_OPCODE_RDMA_READ_RESPONSE_ONLY &&
		       !pkt->payload_len ? IB_WC_SUCCESS : IB_WC_BAD_RESP_ERR;
	if (pkt->traits & TERN_ATOMIC)
		return tern_wqe_is_atomic(wqe) ? IB_WC_SUCCESS : IB_WC_BAD_RESP_ERR;
	if (wqe->opcode != IB_WR_RDMA_READ)
		return IB_WC_BAD_RESP_ERR;
	if (pkt->payload_len != tern_payload_len(q, wqe->length, index))
		return IB_WC_LOC_LEN_ERR;
	return IB_WC_SUCCESS;
}

static int rc_place_response(struct tern_hca_qp *q, const struct tern_inbound *in,
			     const struct tern_send_wqe *wqe, u32 index)
{
	struct tern_buffer buf = tern_send_buffer(&q->qp, wqe);

	if (in->pkt.traits & TERN_ATOMIC)
		return tern_buffer_store(&buf, 0, &in->pkt.original, sizeof(in->pkt.original));
	return tern_inbound_place(in, &buf, index << q->mtu_shift);
}

/* Fails the oldest request with rc_check_response()'s @status, or else for its own buffer. */
static __cold noinline void rc_fail_response(struct tern_hca_qp *q, const struct tern_packet *pkt,
					     enum ib_wc_status status)
{
	struct tern_send_wqe *wqe = tern_rc_oldest_wqe(q);
	u32 due = tern_payload_len(q, wqe->length, q->req.unacked_psn - wqe->psn);

	if (status == IB_WC_BAD_RESP_ERR)
		tern_send_fail(&q->qp, wqe, status, TERN_WHY(RESPONSE_UNSUITABLE, pkt->opcode));
	else if (status == IB_WC_LOC_LEN_ERR)
		tern_send_fail(&q->qp, wqe, status,
			       TERN_WHY(RESPONSE_LENGTH_WRONG, pkt->payload_len, due));
	else
		tern_send_fail_buffer(q, wqe);
	tern_rc_complete_finished(q);
}

/* Takes the READ or atomic response for the oldest PSN. Returns false if it needs a page first. */
bool tern_rc_take_response(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	struct tern_send_wqe *wqe = tern_rc_oldest_wqe(q);
	u32 psn = q->req.unacked_psn, index = psn - wqe->psn;
	enum ib_wc_status status = rc_check_response(q, &in->pkt, wqe, index);
	int err = status == IB_WC_SUCCESS ? rc_place_response(q, in, wqe, index) : 0;

	if (err == -EAGAIN)
		return false;

	if (err || status != IB_WC_SUCCESS) {
		rc_fail_response(q, &in->pkt, status);
	} else {
		if (index + 1 == q->req.ops->read_end(q, wqe, index) && tern_in_flight(&q->req))
			q->req.rd_atomics--;
		tern_rc_advance(q, psn + 1);
	}
	return true;
}

/* Describes the middle packets of the READ in progress. Returns false if none can come next. */
bool tern_rc_predict_responses(struct tern_hca_qp *q, struct tern_prediction *prediction)
{
	struct tern_send_wqe *wqe = tern_rc_oldest_wqe(q);
	struct tern_requester *req = &q->req;
	u32 index;

	if (!tern_qp_sends(&q->qp) || req->unacked_psn == req->unsent_psn || req->backlog ||
	    wqe->opcode != IB_WR_RDMA_READ)
		return false;

	index = req->unacked_psn - wqe->psn;
	prediction->opcode = q->service | IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE;
	prediction->psn = req->unacked_psn;
	prediction->packets = min(req->ops->read_end(q, wqe, index) - 1 - index,
				  req->unsent_psn - req->unacked_psn);
	prediction->buf = tern_send_buffer(&q->qp, wqe);
	prediction->offset = index << q->mtu_shift;
	return prediction->packets;
}

/* Header prediction has placed @count of the predicted responses. */
void tern_rc_responses_placed(struct tern_hca_qp *q, u32 count)
{
	tern_rc_advance(q, q->req.unacked_psn + count);
}
