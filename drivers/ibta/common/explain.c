// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turns a responder's error into a reason. The data path returns only the error, and leaves the QP
 * as it was before the packet, so the numbers for the sentence can be gathered here afterwards.
 */
#include <tern/recovery/recovery.h>
#include <tern_reasons/queue.h>

#include "explain.h"

/* The rights that a request needs, from the QP and from the key. */
static int request_access(const struct tern_packet *pkt)
{
	if (pkt->traits & TERN_FETH)
		return tern_flush_access(pkt);
	if (pkt->traits & TERN_ATOMIC_ETH)
		return IB_ACCESS_REMOTE_ATOMIC;
	return pkt->traits & TERN_READ ? IB_ACCESS_REMOTE_READ : IB_ACCESS_REMOTE_WRITE;
}

/* How many bytes of its message a packet and those before it have brought. */
static u32 request_bytes_so_far(const struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	return (pkt->traits & TERN_FIRST ? 0 : q->resp.message.offset) + pkt->payload_len;
}

/* Returns why the peer's access to @range has just failed. @srqn matters only for XRC. */
struct tern_why tern_remote_range_why(struct tern_hca_qp *q, const struct ib_sge *range,
				      int access, u32 srqn)
{
	struct tern_buffer buf = tern_remote_buffer(q, range, access);

	if (!tern_remote_buffer_follow_srq(q, &buf, srqn))
		return TERN_WHY(XRC_SRQ_UNKNOWN, srqn);
	return tern_buffer_why(&buf);
}

static struct tern_why request_key_why(struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	struct ib_sge range;

	if (pkt->traits & TERN_SEND)
		return tern_key_invalidate_why(&q->qp, pkt->invalidate_rkey);

	/* Only the first packet of a WRITE has the RETH. */
	if (pkt->traits & TERN_WRITE)
		range = q->resp.message.target;
	else if (pkt->traits & TERN_ATOMIC_ETH)
		range = (struct ib_sge) { pkt->addr, sizeof(u64), pkt->rkey };
	else
		range = (struct ib_sge) { pkt->addr, pkt->dma_len, pkt->rkey };
	return tern_remote_range_why(q, &range, request_access(pkt), pkt->srqn);
}

static struct tern_why request_length_why(struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	if (pkt->traits & TERN_ATOMIC)
		return TERN_WHY(ATOMIC_WRITE_DATA);
	if (pkt->traits & TERN_RETH && pkt->dma_len > TERN_MAX_MESSAGE)
		return TERN_WHY(REQUEST_TOO_LONG, pkt->dma_len, TERN_MAX_MESSAGE);
	if (pkt->traits & TERN_READ)
		return TERN_WHY(REQUEST_TOO_LONG, pkt->dma_len, TERN_MAX_FLIGHT << q->mtu_shift);
	/* A packet that is not the last promises at least one more byte. */
	return TERN_WHY(WRITE_LENGTH_WRONG, q->resp.message.target.length,
			request_bytes_so_far(q, pkt) + !(pkt->traits & TERN_LAST));
}

static struct tern_why request_receive_why(struct tern_hca_qp *q, const struct tern_packet *pkt,
					   enum tern_request_error error)
{
	struct tern_qp *qp = &q->qp;
	struct tern_buffer buf = tern_recv_buffer(qp);

	if (qp->rq.wqe->status != IB_WC_SUCCESS)
		return TERN_WHY(RECEIVE_WAS_FAULTY, qp->rq.wqe->wr_id, qp->rq.wqe->status);
	if (error == TERN_SHORT_RECEIVE)
		return TERN_WHY(SEND_EXCEEDS_RECEIVE, !!(pkt->traits & TERN_LAST),
				request_bytes_so_far(q, pkt), qp->rq.wqe->length);
	return tern_buffer_why(&buf);
}

/* Returns why @pkt has just been refused with @error, which is not TERN_NO_PAGE. */
struct tern_why tern_request_why(struct tern_hca_qp *q, const struct tern_packet *pkt,
				 enum tern_request_error error)
{
	const struct ib_qp_attr *attr = &q->qp.attr;
	u16 kind = q->resp.message.kind;

	switch (error) {
	case TERN_BAD_OPCODE:
		return TERN_WHY(OPCODE_OUT_OF_PLACE, pkt->opcode, kind == TERN_WRITE ? 2 : !!kind);
	case TERN_NO_QP_RIGHT:
		return TERN_WHY(QP_LACKS_RIGHTS, request_access(pkt) & ~attr->qp_access_flags);
	case TERN_BAD_PAYLOAD:
		return TERN_WHY(PATH_MTU_DIFFERS, pkt->payload_len, tern_mtu(q));
	case TERN_BAD_LENGTH:
		return request_length_why(q, pkt);
	case TERN_BAD_OPERAND:
		if (pkt->traits & TERN_FETH)
			return TERN_WHY(FLUSH_OPERANDS, pkt->flush_type, pkt->flush_level);
		return TERN_WHY(PEER_ATOMIC_MISALIGNED, pkt->addr);
	case TERN_NO_RESOURCES:
		return TERN_WHY(TOO_MANY_RD_ATOMICS, attr->max_dest_rd_atomic);
	case TERN_BAD_RKEY:
		return request_key_why(q, pkt);
	case TERN_BAD_SRQ:
		return TERN_WHY(XRC_SRQ_UNKNOWN, pkt->srqn);
	case TERN_SHORT_RECEIVE:
	case TERN_BAD_RECEIVE:
		return request_receive_why(q, pkt, error);
	default:
		return TERN_WHY(NO_RECEIVE_UNRELIABLE,
				pkt->traits & TERN_DETH ? pkt->src_qpn : attr->dest_qp_num);
	}
}

/* Marks a request as failed, because its own scatter list could not be read or written. */
void tern_send_fail_buffer(struct tern_hca_qp *q, struct tern_send_wqe *wqe)
{
	struct tern_buffer buf = tern_send_buffer(&q->qp, wqe);

	tern_send_fail(&q->qp, wqe, IB_WC_LOC_PROT_ERR, tern_buffer_why(&buf));
}

/* Drops a CNP, a SACK or a tail-loss probe whose payload has a wrong length. */
void tern_control_drop(struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	tern_qp_drop(&q->qp, TERN_RX_MALFORMED,
		     TERN_WHY(CONTROL_LENGTH_WRONG, pkt->opcode, pkt->payload_len));
}
