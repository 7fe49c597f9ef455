// SPDX-License-Identifier: GPL-2.0-only
/* The send side of a UD QP. A work request completes once it is sent, and needs no peer. */
#include "qp.h"

/* Returns the WQE that had to wait in the last slice, or else the next from the ring, or NULL. */
static struct tern_send_wqe *srd_datagram_next(struct tern_qp *qp, const union ib_gid *sgid)
{
	struct tern_send_wqe *wqe;

	if (qp->sq.head != qp->sq.tail)
		return tern_sq_wqe(qp, qp->sq.head);

	wqe = tern_sq_start(qp);
	if (wqe)
		srd_wqe_check(qp, wqe, sgid);
	return wqe;
}

/* Returns false if the WQE has to wait for room in the transmit queue. */
static bool srd_datagram_add(struct tern_qp *qp, struct tern_burst *burst,
			     struct tern_send_wqe *wqe, const union ib_gid *sgid)
{
	struct srd_header header = srd_header_for(SRD_DATAGRAM, 0, 0);
	struct tern_buffer buf = tern_send_buffer(qp, wqe);
	struct tern_flow *flow = burst->flow;

	if (!srd_same_gid(&flow->av.dgid, &wqe->dest.gid) || !srd_same_gid(&flow->av.sgid, sgid)) {
		tern_burst_flush(burst);
		srd_flow_set_address(flow, sgid, &wqe->dest.gid, qp->qpn, false);
	}
	if (!tern_burst_admit(burst, false))
		return false;

	srd_header_set_wqe(&header, qp, wqe);
	if (srd_burst_add(burst, &header, &buf, 0, wqe->length))
		tern_send_fail(qp, wqe, IB_WC_LOC_PROT_ERR, tern_buffer_why(&buf));
	return true;
}

void srd_datagrams_send(struct srd_qp *q)
{
	union ib_gid sgid = srd_gid(to_srd_device(q->qp.dev));
	struct tern_send_wqe *wqe;
	struct tern_burst burst;

	/* The budget depends on this feature, which a flow without an address does not have yet. */
	q->flow.flow.features = TERN_FEATURE_BURSTS;
	srd_burst_begin(&burst, &q->flow);
	while (burst.budget && tern_qp_sends(&q->qp) && (wqe = srd_datagram_next(&q->qp, &sgid))) {
		if (wqe->status == IB_WC_SUCCESS && !srd_datagram_add(&q->qp, &burst, wqe, &sgid))
			break;
		srd_wqe_count(q->qp.dev, wqe);
		tern_sq_complete(&q->qp);
	}
	tern_burst_end(&burst);
}
