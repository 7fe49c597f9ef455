// SPDX-License-Identifier: GPL-2.0-only
/*
 * Places the packets of a peer's WRITEs. Each packet names the WRITE's whole range, and is checked
 * against all of it, so a WRITE that reaches beyond its region changes no byte.
 */
#include "qp.h"

static enum srd_status srd_place_data(struct tern_qp *qp, const struct srd_rx *rx,
				      const struct tern_buffer *buf)
{
	u32 offset = srd_write_offset(&rx->write, rx->len);

	if (tern_buffer_write(buf, offset, rx->pieces, rx->len))
		return srd_refuse_access(qp, buf);
	tern_count_add(qp->dev, SRD_EFA_RDMA_WRITE_RECV_BYTES, rx->len);
	if (offset + rx->len == buf->sge->length)
		tern_count(qp->dev, TERN_RX_WRITE_REQUESTS);
	return SRD_ACCEPTED;
}

/* Places a WRITE's last packet, and announces the WRITE. The receive's own buffer is not used. */
static enum srd_status srd_place_with_imm(struct tern_qp *qp, const struct srd_rx *rx,
					  const struct tern_buffer *buf)
{
	struct tern_wc wc = {
		.ib.opcode = IB_WC_RECV_RDMA_WITH_IMM,
		.ib.byte_len = buf->sge->length,
		.ib.src_qp = be16_to_cpu(rx->header.src_qpn),
		.ib.wc_flags = IB_WC_WITH_IMM,
		.ib.ex.imm_data = rx->header.imm,
		.sender = &rx->arrival->av.sgid,
	};
	bool unsolicited = qp->rq.imm_takes_no_request;

	/* A bad key comes first, or the WRITE might wait for a receive only to fail. */
	if (tern_buffer_check(buf))
		return srd_refuse_access(qp, buf);
	if (!unsolicited) {
		if (!srd_take_receive(qp, rx))
			return SRD_NOT_READY;
		wc.ib.status = qp->rq.wqe->status;
	}
	if (wc.ib.status == IB_WC_SUCCESS && srd_place_data(qp, rx, buf))
		return SRD_NO_ACCESS;

	if (unsolicited)
		tern_cq_announce(qp, &wc);
	else
		tern_rq_complete(qp, &wc);

	/* A completion that does not fit in the CQ fails the QP, and is lost. */
	return wc.ib.status || tern_qp_state(qp) == IB_QPS_ERR ? SRD_BAD_RECEIVE : SRD_ACCEPTED;
}

/* Places a packet of a WRITE that has not arrived before. The QP's receive side is locked. */
enum srd_status srd_place_write(struct tern_qp *qp, const struct srd_rx *rx)
{
	struct ib_sge range = srd_range_to_sge(&rx->write.range);
	struct tern_buffer buf = tern_peer_buffer(qp, &qp->rq.side, &range, IB_ACCESS_REMOTE_WRITE);
	const union ib_gid *from = &rx->arrival->av.sgid;

	/* As on EFA, the target must have an address handle for the writer. */
	if (!tern_ah_number(buf.pd, from)) {
		tern_qp_drop(qp, SRD_RX_UNKNOWN_PEER,
			     TERN_WHY(SRD_NO_AH_FOR_WRITER, be16_to_cpu(rx->header.src_qpn),
				      TERN_GID(from)));
		return SRD_UNKNOWN_PEER;
	}
	return rx->header.kind & SRD_HAS_IMM ? srd_place_with_imm(qp, rx, &buf) :
					       srd_place_data(qp, rx, &buf);
}
