// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tells a QP's owner why a work request has failed, and why a peer's request was refused. The wire
 * carries only an &enum srd_status, so the end that refuses knows more than the end that sent.
 */
#include <tern_reasons/memory.h>

#include "qp.h"

static struct tern_why srd_usual_cause(const struct srd_wr *wr, enum ib_wc_status status)
{
	const struct tern_send_wqe *wqe = &wr->wqe;
	const union ib_gid *peer = &wqe->dest.gid;
	struct tern_buffer buf = tern_send_buffer(&wr->qp->qp, wqe);
	u32 qpn = wqe->dest.qpn;

	switch (status) {
	case IB_WC_LOC_PROT_ERR:
		return tern_buffer_why(&buf);
	case IB_WC_GENERAL_ERR:
		return TERN_WHY(SRD_TOO_MANY_PEERS, TERN_GID(peer),
				READ_ONCE(srd_options.max_peers));
	case IB_WC_REM_ABORT_ERR:
		return TERN_WHY(SRD_PEER_RESTARTED, TERN_GID(peer));
	case IB_WC_REM_INV_RD_REQ_ERR:
		return TERN_WHY(SRD_PEER_LACKS_QP, TERN_GID(peer), qpn, wqe->dest.qkey);
	case IB_WC_RNR_RETRY_EXC_ERR:
		return TERN_WHY(SRD_PEER_HAD_NO_RECEIVE, qpn, TERN_GID(peer), wr->rnr_retry);
	case IB_WC_REM_INV_REQ_ERR:
		return TERN_WHY(SRD_PEER_RECEIVE_TOO_SHORT, wqe->length, qpn, TERN_GID(peer));
	case IB_WC_REM_ACCESS_ERR:
		return TERN_WHY(SRD_PEER_REFUSED_ACCESS,
				srd_wqe_is_write(wqe) ? TERN_BUFFER_WRITE : TERN_BUFFER_READ,
				wqe->length, wqe->rdma.addr, wqe->rdma.rkey);
	case SRD_WC_UNKNOWN_PEER:
		return TERN_WHY(SRD_PEER_LACKS_AH, qpn, TERN_GID(peer));
	case SRD_WC_NO_FEATURE:
		return TERN_WHY(SRD_PEER_LACKS_WRITE, TERN_GID(peer));
	default:
		return TERN_WHY(SRD_PEER_RECEIVE_FAILED, qpn, TERN_GID(peer));
	}
}

/*
 * Gives a WR that is about to complete the usual reason for its status. Code that knows of another
 * cause has called tern_send_fail() already. The reason is not given sooner, because a WRITE that
 * has an error may yet be flushed, or be sent again in a new session.
 */
void srd_explain_failure(struct srd_wr *wr, enum ib_wc_status status)
{
	if (status != IB_WC_WR_FLUSH_ERR && !wr->wqe.reason)
		tern_send_fail(&wr->qp->qp, &wr->wqe, status, srd_usual_cause(wr, status));
}

/* A datagram is lost. Any other message may be retried, so only a long wait is worth a record. */
void srd_explain_no_receive(struct srd_qp *q, const struct srd_rx *rx)
{
	const union ib_gid *from = &rx->arrival->av.sgid;
	u32 qpn = be16_to_cpu(rx->header.src_qpn), waited;

	if (q->qp.type == IB_QPT_UD) {
		tern_qp_drop(&q->qp, TERN_OUT_OF_BUFFER,
			     TERN_WHY(SRD_NO_RECEIVE, qpn, TERN_GID(from)));
		return;
	}
	srd_count(rx, TERN_OUT_OF_BUFFER);
	waited = srd_stall_continue(&q->no_receive);
	if (waited)
		tern_qp_note(&q->qp,
			     TERN_WHY(SRD_STARVED, waited, qpn, TERN_GID(from)));
}

/* Refuses a peer's READ or WRITE, whose access to @buf has just failed. */
enum srd_status srd_refuse_access(struct tern_qp *qp, const struct tern_buffer *buf)
{
	tern_qp_drop(qp, TERN_RESP_REMOTE_ACCESS_ERRORS, tern_buffer_why(buf));
	return SRD_NO_ACCESS;
}

/* Refuses a packet whose destination QP does not exist. */
enum srd_status srd_refuse_qpn(struct tern_device *dev, const struct srd_header *header,
			       const union ib_gid *from)
{
	tern_drop(dev, TERN_RX_NO_QP, TERN_WHY(SRD_NO_SUCH_QP, TERN_GID(from),
					       be16_to_cpu(header->dest_qpn)));
	return SRD_NO_QP;
}
