// SPDX-License-Identifier: GPL-2.0-only
/*
 * Says why an RC request has failed. A NAK has only a code, so the requester tells what it had
 * asked for, and leaves the precise cause to the responder's own record.
 */
#include <tern/core/inject.h>

#include "explain.h"

static struct tern_why rc_rdma_nak_why(u32 peer, const struct tern_send_wqe *wqe, u8 syndrome)
{
	struct ib_sge range = { wqe->rdma.addr, wqe->length, wqe->rdma.rkey };

	if (wqe->opcode == TERN_WR_FLUSH)
		range = (struct ib_sge) { wqe->flush.addr, wqe->flush.length, wqe->flush.rkey };
	if (syndrome == TERN_NAK_ACCESS)
		return TERN_WHY(NAK_ACCESS, peer, range.length, range.addr, range.lkey);
	return TERN_WHY(NAK_INVALID_RDMA, peer, range.length, range.addr, range.lkey);
}

/* Returns the reason for a fatal NAK of @wqe. */
struct tern_why tern_rc_nak_why(const struct tern_hca_qp *q, const struct tern_send_wqe *wqe,
				u8 syndrome)
{
	u32 peer = q->qp.attr.dest_qp_num;

	if (syndrome == TERN_NAK_OPERATION)
		return TERN_WHY(NAK_OPERATION, peer);
	if (syndrome == TERN_NAK_XRC_VIOLATION)
		return TERN_WHY(NAK_XRC, peer,
				wqe->opcode == TERN_WR_FLUSH ? wqe->flush.srqn : wqe->rdma.srqn);

	switch (wqe->opcode) {
	case IB_WR_SEND_WITH_INV:
		if (syndrome == TERN_NAK_ACCESS)
			return TERN_WHY(NAK_INVALIDATE, peer, wqe->invalidate_rkey);
		fallthrough;
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
		return TERN_WHY(NAK_INVALID_SEND, peer, wqe->length);
	default:
		return rc_rdma_nak_why(peer, wqe, syndrome);
	}
}

/* Only an injected outage stops the packets between two QPs of one device. */
static bool rc_port_is_down(const struct tern_qp *qp)
{
	if (qp->av.local)
		return tern_port_is_cut(qp->dev);
	return !READ_ONCE(qp->dev->active) || !tern_port_is_up(qp->dev);
}

/* Returns why the retries have run out. The last one was spent on a timeout, or else on a loss. */
struct tern_why tern_rc_retries_why(const struct tern_hca_qp *q, bool timed_out)
{
	const struct tern_requester *req = &q->req;
	const struct tern_qp *qp = &q->qp;
	u32 peer = qp->attr.dest_qp_num, tries = qp->attr.retry_cnt + 1;
	u32 ms = jiffies_to_msecs((u32)jiffies - req->first_try);
	bool progressed = req->unacked_psn != qp->attr.sq_psn;

	if (!progressed && req->stray_psn != qp->attr.sq_psn)
		return TERN_WHY(PEER_EXPECTS_OTHER_PSN, peer, TERN_ADDRESS(&qp->av, dgid),
				req->stray_psn & TERN_PSN_MASK, qp->attr.sq_psn);
	if (!timed_out)
		return TERN_WHY(LOST_EVERY_TIME, peer, TERN_ADDRESS(&qp->av, dgid),
				req->unacked_psn & TERN_PSN_MASK, tries);
	if (rc_port_is_down(qp))
		return TERN_WHY(RETRIES_PORT_DOWN, peer, TERN_ADDRESS(&qp->av, dgid), tries, ms);
	/* The responder belongs to the other side, but a stale value only changes the wording. */
	if (progressed || req->rnr_stall.since || q->heard || data_race(q->resp.established))
		return TERN_WHY(PEER_FELL_SILENT, peer, TERN_ADDRESS(&qp->av, dgid), tries, ms);
	return TERN_WHY(PEER_NEVER_HEARD, peer, TERN_ADDRESS(&qp->av, dgid), tries, ms);
}

struct tern_why tern_rc_rnr_retries_why(const struct tern_hca_qp *q)
{
	return TERN_WHY(RNR_RETRIES_SPENT, q->qp.attr.dest_qp_num, TERN_ADDRESS(&q->qp.av, dgid),
			q->qp.attr.rnr_retry);
}

/*
 * Drops a response to no request that is outstanding. Loss recovery causes many of those, so there
 * is no record. But the PSN that the peer expects may later explain why the retries ran out.
 */
void tern_rc_drop_stray(struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	bool is_ack = tern_packet_is_acknowledge(pkt) &&
		      (pkt->syndrome & TERN_AETH_KIND) == TERN_AETH_ACK;

	q->req.stray_psn = (pkt->psn + is_ack) & TERN_PSN_MASK;
	tern_count(q->qp.dev, TERN_RX_STRAY_RESPONSE);
}

/* Has the responder end the connection, once the requests before @pkt have had their responses. */
void tern_rc_reject(struct tern_hca_qp *q, const struct tern_packet *pkt,
		    enum tern_request_error error)
{
	q->resp.error = error;
	q->resp.why = tern_request_why(q, pkt, error);
}
