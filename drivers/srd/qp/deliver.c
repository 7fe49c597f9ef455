// SPDX-License-Identifier: GPL-2.0-only
/*
 * Delivers a SEND or a datagram into the next receive of its QP. Anyone can send a message that
 * does not fit the receive, so such a message does not put the QP in the error state.
 */
#include "qp.h"

/* Checks the QP's state, type and Q_Key against a packet for it. The receive side is locked. */
enum srd_status srd_qp_check_packet(struct tern_qp *qp, const struct srd_header *header,
				    const union ib_gid *from)
{
	enum ib_qp_type type = srd_kind_of(header) == SRD_DATAGRAM ? IB_QPT_UD : SRD_QP_TYPE;
	u32 qpn = be16_to_cpu(header->src_qpn), qkey = be32_to_cpu(header->qkey);

	if (!tern_qp_receives(qp))
		tern_qp_drop(qp, TERN_RX_NO_QP, TERN_WHY(SRD_QP_NOT_READY, qpn, TERN_GID(from),
							 tern_qp_state(qp)));
	else if (qp->type != type)
		tern_qp_drop(qp, TERN_RX_NO_QP, TERN_WHY(SRD_WRONG_QP_TYPE, qpn, TERN_GID(from),
							 type, qp->type));
	else if (qkey != qp->attr.qkey)
		/* The packet's Q_Key may admit to another user's QP, and so is not shown. */
		tern_qp_drop(qp, TERN_RX_BAD_QKEY,
			     TERN_WHY(SRD_WRONG_QKEY, qpn, TERN_GID(from), qp->attr.qkey));
	else
		return SRD_ACCEPTED;
	return SRD_NO_QP;
}

static int srd_place_grh(const struct srd_rx *rx, const struct tern_buffer *buf)
{
	const struct tern_av *av = &rx->arrival->av;
	struct ib_grh grh = {
		.version_tclass_flow = cpu_to_be32(6 << 28 | av->tclass << 20 | av->flow_label),
		.paylen = cpu_to_be16(SRD_OVERHEAD + rx->len),
		.next_hdr = IPPROTO_UDP,
		.hop_limit = av->hop_limit,
		.sgid = av->sgid,
		.dgid = av->dgid,
	};

	return tern_buffer_store(buf, 0, &grh, sizeof(grh));
}

/* @offset is where the message starts in the receive: after a GRH for UD, and at 0 for SRD. */
static enum ib_wc_status srd_place_message(struct tern_qp *qp, const struct srd_rx *rx, u32 offset)
{
	struct tern_buffer buf = tern_recv_buffer(qp);
	struct tern_recv_wqe *wqe = qp->rq.wqe;

	if (wqe->status != IB_WC_SUCCESS)
		return wqe->status;
	if (offset + rx->len > wqe->length)
		tern_recv_fail(qp, wqe, IB_WC_LOC_LEN_ERR,
			       TERN_WHY(SRD_RECEIVE_TOO_SHORT, rx->len, wqe->length));
	else if ((offset && srd_place_grh(rx, &buf)) ||
		 tern_buffer_write(&buf, offset, rx->pieces, rx->len))
		tern_recv_fail(qp, wqe, IB_WC_LOC_PROT_ERR, tern_buffer_why(&buf));
	return wqe->status;
}

static enum srd_status srd_complete_receive(struct tern_qp *qp, const struct srd_rx *rx)
{
	u32 offset = qp->type == IB_QPT_UD ? sizeof(struct ib_grh) : 0;
	const struct tern_recv_wqe *wqe = srd_take_receive(qp, rx);
	const struct srd_header *header = &rx->header;
	struct tern_wc wc = {
		.ib = { .opcode = IB_WC_RECV, .src_qp = be16_to_cpu(header->src_qpn) },
		.sender = &rx->arrival->av.sgid,
	};

	if (!wqe)
		return SRD_NOT_READY;
	/* A datagram that is too long is dropped, and the receive is kept for the next. */
	if (qp->type == IB_QPT_UD && wqe->status == IB_WC_SUCCESS &&
	    offset + rx->len > wqe->length) {
		tern_qp_drop(qp, TERN_RX_UNRELIABLE_DROPPED,
			     TERN_WHY(SRD_DATAGRAM_TOO_LONG, rx->len, wqe->length));
		return SRD_TOO_LONG;
	}

	wc.ib.status = srd_place_message(qp, rx, offset);
	if (wc.ib.status == IB_WC_SUCCESS) {
		wc.ib.byte_len = offset + rx->len;
		tern_count(qp->dev, SRD_EFA_RECV_WRS);
		tern_count_add(qp->dev, SRD_EFA_RECV_BYTES, rx->len);
	}
	if (header->kind & SRD_HAS_IMM) {
		wc.ib.wc_flags = IB_WC_WITH_IMM;
		wc.ib.ex.imm_data = header->imm;
	}

	tern_rq_complete(qp, &wc);

	/* A completion that does not fit in the CQ fails the QP, and the message is lost. */
	if (wc.ib.status == IB_WC_SUCCESS)
		return tern_qp_state(qp) == IB_QPS_ERR ? SRD_BAD_RECEIVE : SRD_ACCEPTED;
	return wc.ib.status == IB_WC_LOC_LEN_ERR ? SRD_TOO_LONG : SRD_BAD_RECEIVE;
}

/* Delivers a DATAGRAM, or a SEND or WRITE packet that has not arrived before. Call under RCU. */
enum srd_status srd_deliver(const struct srd_rx *rx)
{
	const union ib_gid *from = &rx->arrival->av.sgid;
	struct tern_qp *qp;
	enum srd_status status;

	qp = tern_qp_find(&rx->srd->dev, be16_to_cpu(rx->header.dest_qpn));
	if (!qp)
		return srd_refuse_qpn(&rx->srd->dev, &rx->header, from);

	spin_lock(&qp->rq.side.lock);
	status = srd_qp_check_packet(qp, &rx->header, from);
	if (likely(status == SRD_ACCEPTED))
		status = srd_kind_of(&rx->header) == SRD_WRITE ? srd_place_write(qp, rx) :
								 srd_complete_receive(qp, rx);
	spin_unlock(&qp->rq.side.lock);
	return status;
}
