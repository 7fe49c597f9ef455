// SPDX-License-Identifier: GPL-2.0-only
/*
 * The UC and UD services. A work request completes as soon as it has been sent, and the receiver
 * drops whatever it cannot take.
 */
#include "ibta.h"

static __cold noinline void ud_fail_too_long(struct tern_qp *qp, struct tern_send_wqe *wqe, u32 mtu)
{
	tern_send_fail(qp, wqe, IB_WC_LOC_LEN_ERR,
		       TERN_WHY(DATAGRAM_EXCEEDS_MTU, wqe->length, mtu));
}

static struct tern_send_wqe *unreliable_next_wqe(struct tern_hca_qp *q)
{
	const struct tern_hca_ops *ops = tern_flow_hca(q->req.flow)->ops;
	struct tern_qp *qp = &q->qp;
	struct tern_send_wqe *wqe;

	if (qp->sq.head != qp->sq.tail)
		return tern_sq_wqe(qp, qp->sq.head);

	wqe = tern_sq_start(qp);
	if (!wqe || wqe->status != IB_WC_SUCCESS)
		return wqe;

	wqe->psn = q->req.next_psn;
	wqe->packets = tern_packet_count(wqe->length, q->mtu_shift);
	if (q->service == IB_OPCODE_UD) {
		u32 mtu = ib_mtu_enum_to_int(ops->active_mtu(qp->dev));

		if (wqe->length > mtu)
			ud_fail_too_long(qp, wqe, mtu);
	}
	return wqe;
}

/* Points a UD QP's flow at the destination of the next datagram. */
static void ud_set_destination(struct tern_hca_qp *q, struct tern_burst *burst, struct tern_av *av)
{
	av->management = q->qp.type == IB_QPT_SMI;
	if (!memcmp(&q->req.flow->av, av, sizeof(*av)))
		return;

	tern_burst_flush(burst);
	tern_flow_set_av(q->req.flow, av, q->qp.qpn, 0);
	/* Another address may have another transmit queue. */
	burst->admitted = false;
}

/* Sends as much of a work request as the slice allows. Returns whether it is finished. */
static bool unreliable_send_wqe(struct tern_hca_qp *q, struct tern_burst *burst,
				struct tern_send_wqe *wqe)
{
	struct tern_requester *req = &q->req;
	u32 end = wqe->psn + wqe->packets;

	if (q->service == IB_OPCODE_UD)
		ud_set_destination(q, burst, &wqe->ud.av);
	/* MADs are urgent: subnet and connection management must work on a busy device too. */
	if (!tern_burst_admit(burst, q->qp.type == IB_QPT_GSI || q->qp.type == IB_QPT_SMI))
		return false;

	req->next_psn += tern_message_send(q, burst, wqe, req->next_psn,
					   min(end - req->next_psn, burst->budget));
	return req->next_psn == end || wqe->status != IB_WC_SUCCESS;
}

void tern_unreliable_send(struct tern_hca_qp *q)
{
	struct tern_send_wqe *wqe;
	struct tern_burst burst;

	tern_burst_begin(&burst, q->req.flow, q->slice_budget);
	while (burst.budget && tern_qp_sends(&q->qp) && (wqe = unreliable_next_wqe(q))) {
		if (wqe->status == IB_WC_SUCCESS) {
			if (tern_wqe_is_local(wqe)) {
				tern_sq_run_local(&q->qp, wqe);
				burst.budget--;
			} else if (!unreliable_send_wqe(q, &burst, wqe)) {
				break;
			}
		}
		tern_sq_complete(&q->qp);
	}
	tern_burst_end(&burst);
}

/* Drops a request, and fails the QP only if its own receive is at fault. */
static __cold noinline void unreliable_refuse(struct tern_hca_qp *q, const struct tern_packet *pkt,
					      enum tern_request_error error)
{
	struct tern_why why = tern_request_why(q, pkt, error);

	if (error == TERN_SHORT_RECEIVE || error == TERN_BAD_RECEIVE)
		tern_responder_fail(q, error, &why);
	else if (error == TERN_NO_RECEIVE)
		tern_qp_drop(&q->qp, TERN_OUT_OF_BUFFER, why);
	/* The rest of a message that has been dropped needs no reason of its own. */
	else if (error == TERN_BAD_OPCODE && !q->resp.message.kind)
		tern_count(q->qp.dev, TERN_RX_UNRELIABLE_DROPPED);
	else
		tern_qp_drop(&q->qp, TERN_RX_UNRELIABLE_DROPPED, why);
}

static __cold noinline void uc_note_gap(struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	tern_qp_drop(&q->qp, TERN_OUT_OF_SEQUENCE,
		     TERN_WHY(UC_PACKETS_MISSING, pkt->psn, q->resp.psn & TERN_PSN_MASK));
}

/*
 * A message with a packet missing is dropped, and the next message reuses its receive. Returns
 * false if the packet needs a page first.
 */
static bool uc_take_packet(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	struct tern_responder *resp = &q->resp;
	u32 psn = tern_psn_extend(in->pkt.psn, resp->psn);
	enum tern_request_error error;

	if (psn != resp->psn)
		uc_note_gap(q, &in->pkt);
	if (psn != resp->psn || in->pkt.traits & TERN_FIRST)
		resp->message.kind = 0;

	error = tern_message_receive(q, in);
	resp->psn = psn + (error != TERN_NO_PAGE);
	if (likely(!error) || error == TERN_NO_PAGE)
		return !error;

	unreliable_refuse(q, &in->pkt, error);
	resp->message.kind = 0;
	return true;
}

void tern_uc_receive(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	if (unlikely(q->resp.backlog) || !uc_take_packet(q, in))
		tern_backlog_append(q, &q->resp.backlog, in, NULL);
}

static int ud_place_datagram(struct tern_qp *qp, const struct tern_inbound *in,
			     const union rdma_network_hdr *grh)
{
	struct tern_buffer buf = tern_recv_buffer(qp);

	if (qp->rq.wqe->status != IB_WC_SUCCESS)
		return -EACCES;
	return tern_buffer_store(&buf, 0, grh, sizeof(*grh)) ?:
	       tern_inbound_place(in, &buf, sizeof(*grh));
}

static __cold noinline void ud_drop_too_long(struct tern_qp *qp, const struct tern_packet *pkt)
{
	tern_qp_drop(qp, TERN_RX_UNRELIABLE_DROPPED,
		     TERN_WHY(DATAGRAM_EXCEEDS_RECEIVE, pkt->payload_len, qp->rq.wqe->length));
}

/* Places a datagram after its GRH, or drops it. Returns false if it needs a page first. */
static bool ud_take_datagram(struct tern_hca_qp *q, const struct tern_inbound *in,
			     struct tern_origin *origin)
{
	struct tern_recv_wqe *wqe = tern_rq_take(&q->qp);
	int err;

	if (!wqe) {
		unreliable_refuse(q, &in->pkt, TERN_NO_RECEIVE);
		return true;
	}
	/* Anyone can send a datagram that is too long, so that must not use up the receive. */
	if (wqe->status == IB_WC_SUCCESS && origin->wc.ib.byte_len > wqe->length) {
		ud_drop_too_long(&q->qp, &in->pkt);
		return true;
	}

	err = ud_place_datagram(&q->qp, in, &origin->grh);
	if (!err)
		tern_message_complete(q, &in->pkt, &origin->wc);
	else if (err != -EAGAIN)
		unreliable_refuse(q, &in->pkt, TERN_BAD_RECEIVE);
	return err != -EAGAIN;
}

static bool ud_take_from_backlog(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	return ud_take_datagram(q, in, in->origin);
}

void tern_ud_receive(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	const struct tern_hca *hca = tern_flow_hca(q->resp.flow);
	const struct tern_packet *pkt = &in->pkt;
	struct tern_origin origin = {
		.wc.ib.byte_len = sizeof(origin.grh) + pkt->payload_len,
		.wc.ib.qp = q->qp.ibqp,
	};

	if (q->qp.type == IB_QPT_GSI)
		origin.wc.ib.pkey_index =
			max(tern_pkey_find(hca->pkeys, hca->pkey_count, pkt->pkey), 0);
	hca->ops->describe(in->arrival, tern_packet_len(pkt), in->index, &origin.grh,
			   &origin.wc.ib);
	if (unlikely(q->resp.backlog) || !ud_take_datagram(q, in, &origin))
		tern_backlog_append(q, &q->resp.backlog, in, &origin);
}

/* These services send no responses, but packets may have been waiting for a page. */
void tern_unreliable_respond(struct tern_hca_qp *q)
{
	if (unlikely(q->resp.backlog))
		tern_backlog_replay(&q->qp.rq.side, &q->resp.backlog,
				    q->service == IB_OPCODE_UD ? ud_take_from_backlog :
								 uc_take_packet);
}
