// SPDX-License-Identifier: GPL-2.0-only
/* Cuts SEND and WRITE messages into packets, and puts them together again, for every service. */
#include <tern_reasons/inject.h>

#include "message.h"
#include "wide.h"

/* A responder need not send an ACK unless asked, so a long message asks at this interval. */
#define ACK_INTERVAL	32

/* A Q_Key with this bit set stands for the QP's own. */
#define QKEY_OWN	BIT(31)

enum position { FIRST, MIDDLE, LAST, ONLY };

static const u8 opcodes[][4] = {
	[IB_WR_SEND] = {
		IB_OPCODE_SEND_FIRST, IB_OPCODE_SEND_MIDDLE,
		IB_OPCODE_SEND_LAST, IB_OPCODE_SEND_ONLY,
	},
	[IB_WR_SEND_WITH_IMM] = {
		IB_OPCODE_SEND_FIRST, IB_OPCODE_SEND_MIDDLE,
		IB_OPCODE_SEND_LAST_WITH_IMMEDIATE, IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE,
	},
	[IB_WR_SEND_WITH_INV] = {
		IB_OPCODE_SEND_FIRST, IB_OPCODE_SEND_MIDDLE,
		IB_OPCODE_SEND_LAST_WITH_INVALIDATE, IB_OPCODE_SEND_ONLY_WITH_INVALIDATE,
	},
	[IB_WR_RDMA_WRITE] = {
		IB_OPCODE_RDMA_WRITE_FIRST, IB_OPCODE_RDMA_WRITE_MIDDLE,
		IB_OPCODE_RDMA_WRITE_LAST, IB_OPCODE_RDMA_WRITE_ONLY,
	},
	[IB_WR_RDMA_WRITE_WITH_IMM] = {
		IB_OPCODE_RDMA_WRITE_FIRST, IB_OPCODE_RDMA_WRITE_MIDDLE,
		IB_OPCODE_RDMA_WRITE_LAST_WITH_IMMEDIATE, IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE,
	},
};

/* A WRITE without immediate data gives the peer no completion, and so cannot ask for an event. */
static bool message_is_solicited(const struct tern_send_wqe *wqe)
{
	return wqe->flags & IB_SEND_SOLICITED && wqe->opcode != IB_WR_RDMA_WRITE;
}

static void message_fill_operands(struct tern_packet *pkt, struct tern_hca_qp *q,
				  const struct tern_send_wqe *wqe)
{
	const struct tern_hca *hca = to_tern_hca(q->qp.dev);

	tern_packet_init(pkt, q);
	pkt->selective = q->req.selective;
	pkt->imm = wqe->imm;
	if (q->service == IB_OPCODE_UD) {
		pkt->dest_qpn = wqe->ud.qpn;
		pkt->qkey = wqe->ud.qkey & QKEY_OWN ? q->qp.attr.qkey : wqe->ud.qkey;
		pkt->src_qpn = q->qp.qpn;
		if (q->qp.type == IB_QPT_GSI && wqe->ud.pkey_index < hca->pkey_count)
			pkt->pkey = READ_ONCE(hca->pkeys[wqe->ud.pkey_index]);
	} else {
		pkt->addr = wqe->rdma.addr;
		pkt->rkey = wqe->rdma.rkey;
		pkt->dma_len = wqe->length;
		pkt->srqn = wqe->rdma.srqn;
	}
}

/*
 * Sends @count packets of a message from @psn on, and returns how many it sent. If that is fewer,
 * either the work request has been marked as failed or the side waits for a page.
 */
u32 tern_message_send(struct tern_hca_qp *q, struct tern_burst *burst, struct tern_send_wqe *wqe,
		      u32 psn, u32 count)
{
	struct tern_buffer buf = tern_send_buffer(&q->qp, wqe);
	u32 first = psn - wqe->psn, end = first + count;
	/* A message that is to be invalid lacks its start. */
	bool headless = wqe->spoiled == IB_WC_REM_INV_REQ_ERR;
	struct tern_packet pkt;
	u32 index;
	int added;

	message_fill_operands(&pkt, q, wqe);
	for (index = first; index < end; index += added) {
		bool last = index == wqe->packets - 1;
		enum position position = index || headless ? (last ? LAST : MIDDLE) :
							     (last ? ONLY : FIRST);
		/* The packets before the next one that asks for an ACK can form a batch. */
		u32 before_ack = min(end, round_up(index + 1, ACK_INTERVAL)) - 1 - index;

		tern_packet_set_opcode(&pkt, q->service | opcodes[wqe->opcode][position]);
		pkt.psn = wqe->psn + index;
		pkt.payload_len = tern_payload_len(q, wqe->length, index);
		pkt.solicited = last && message_is_solicited(wqe);
		pkt.ack_request = q->reliable && !before_ack;
		if (last && q->req.ack_load)
			tern_packet_load_ack(&pkt, q->req.ack_load);

		added = tern_burst_add_batch(burst, &pkt, position == MIDDLE ? before_ack ?: 1 : 1,
					     &buf, index << q->mtu_shift);
		if (unlikely(added < 0)) {
			if (added != -EAGAIN)
				tern_send_fail_buffer(q, wqe);
			break;
		}
	}
	return index - first;
}

/*
 * Like tern_message_send(), in wide packets of @width bytes. A last packet that has an extended
 * header stays a standard one.
 */
u32 tern_message_send_wide(struct tern_hca_qp *q, struct tern_burst *burst,
			   struct tern_send_wqe *wqe, u32 psn, u32 count, u32 width)
{
	const u8 *operations = opcodes[wqe->opcode];
	struct tern_buffer buf = tern_send_buffer(&q->qp, wqe);
	u32 first = psn - wqe->psn;
	bool ends = first + count == wqe->packets;
	bool apart = ends && operations[LAST] != tern_operation_at(operations[MIDDLE], false, true);
	struct tern_run run = {
		.operation = operations[MIDDLE], .first = !first, .last = ends && !apart,
		.offset = first << q->mtu_shift, .width = width,
	};
	struct tern_packet pkt;
	int err;

	if (count - apart < 2 || wqe->spoiled)
		return tern_message_send(q, burst, wqe, psn, count);

	message_fill_operands(&pkt, q, wqe);
	pkt.psn = psn;
	pkt.solicited = run.last && message_is_solicited(wqe);
	pkt.ack_request = !apart;
	pkt.ack_flags = run.last ? tern_ack_load_flags(q->req.ack_load) : 0;
	run.len = run.last ? wqe->length - run.offset : (count - apart) << q->mtu_shift;

	err = tern_wide_send(q, burst, &pkt, &buf, &run);
	if (unlikely(err)) {
		if (err != -EAGAIN)
			tern_send_fail_buffer(q, wqe);
		return run.len >> q->mtu_shift;
	}
	return apart ? count - 1 + tern_message_send(q, burst, wqe, psn + count - 1, 1) : count;
}

/* Completes the receive, after adding to @completion what the message's last packet says. */
void tern_message_complete(struct tern_hca_qp *q, const struct tern_packet *pkt,
			   struct tern_wc *completion)
{
	struct ib_wc *wc = &completion->ib;

	wc->opcode = pkt->traits & TERN_WRITE ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV;
	wc->src_qp = pkt->traits & (TERN_DETH | TERN_XRCETH) ? pkt->src_qpn :
							       q->qp.attr.dest_qp_num;
	if (pkt->traits & TERN_IMMDT) {
		wc->wc_flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = pkt->imm;
	} else if (pkt->traits & TERN_IETH) {
		wc->wc_flags |= IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = pkt->invalidate_rkey;
	}
	completion->solicited = pkt->solicited;
	tern_rq_complete(&q->qp, completion);
}

/* Returns the error for a receive request that has failed before any message has used it. */
static enum tern_request_error message_receive_error(const struct tern_recv_wqe *wqe)
{
	return wqe->status == IB_WC_LOC_LEN_ERR ? TERN_SHORT_RECEIVE : TERN_BAD_RECEIVE;
}

static enum tern_request_error message_receive_send(struct tern_hca_qp *q,
						    const struct tern_inbound *in, u32 offset)
{
	struct tern_recv_wqe *wqe = tern_rq_take(&q->qp);
	const struct tern_packet *pkt = &in->pkt;
	struct tern_buffer buf;
	enum tern_request_error error;

	if (!wqe)
		return TERN_NO_RECEIVE;
	if (wqe->status != IB_WC_SUCCESS)
		return message_receive_error(wqe);
	if (pkt->payload_len > wqe->length - offset)
		return TERN_SHORT_RECEIVE;

	buf = tern_recv_buffer(&q->qp);
	error = tern_copy_error(tern_inbound_place(in, &buf, offset), TERN_BAD_RECEIVE);
	if (error)
		return error;
	if (pkt->traits & TERN_IETH && tern_key_invalidate(&q->qp, pkt->invalidate_rkey, true))
		return TERN_BAD_RKEY;
	return TERN_REQUEST_OK;
}

static enum tern_request_error message_receive_write(struct tern_hca_qp *q,
						     const struct tern_inbound *in, u32 offset)
{
	struct ib_sge *target = &q->resp.message.target;
	struct tern_buffer buf = tern_remote_buffer(q, target, IB_ACCESS_REMOTE_WRITE);
	const struct tern_packet *pkt = &in->pkt;
	enum tern_request_error error;
	u32 left;

	if (pkt->traits & TERN_FIRST) {
		error = tern_remote_range(q, pkt, buf.access, target);
		if (error)
			return error;
	}

	left = target->length - offset;
	if (pkt->traits & TERN_LAST ? pkt->payload_len != left : pkt->payload_len >= left)
		return TERN_BAD_LENGTH;
	if (pkt->traits & TERN_IMMDT && !tern_rq_take(&q->qp))
		return TERN_NO_RECEIVE;
	if (pkt->traits & TERN_IMMDT && unlikely(q->qp.rq.wqe->reason == TERN_REASON_INJECTED))
		return message_receive_error(q->qp.rq.wqe);

	error = tern_copy_error(tern_inbound_place(in, &buf, offset), TERN_BAD_RKEY);
	if (!error && pkt->traits & TERN_FIRST)
		tern_count(q->qp.dev, TERN_RX_WRITE_REQUESTS);
	return error;
}

/* Every packet but the last has a whole MTU, and only an empty message has an empty packet. */
static bool message_fits_position(const struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	if (!(pkt->traits & TERN_LAST))
		return pkt->payload_len == tern_mtu(q);
	return pkt->payload_len <= tern_mtu(q) && (pkt->payload_len || pkt->traits & TERN_FIRST);
}

/* The first packet of an XRC message chooses the SRQ, and all the others must name the same one. */
static bool message_has_srq(struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	return tern_xrc_is_selected(&q->qp, pkt->srqn) ||
	       (pkt->traits & TERN_FIRST && tern_xrc_select(&q->qp, pkt->srqn));
}

/* Places the packet with the expected PSN. After an error, the message is as it was before. */
enum tern_request_error tern_message_receive(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	const struct tern_packet *pkt = &in->pkt;
	struct tern_responder *resp = &q->resp;
	u16 kind = pkt->traits & (TERN_SEND | TERN_WRITE);
	u32 offset = pkt->traits & TERN_FIRST ? 0 : resp->message.offset;
	enum tern_request_error error;

	if (resp->message.kind != (pkt->traits & TERN_FIRST ? 0 : kind))
		return TERN_BAD_OPCODE;
	if (!message_fits_position(q, pkt))
		return TERN_BAD_PAYLOAD;
	if (pkt->traits & TERN_XRCETH && !message_has_srq(q, pkt))
		return TERN_BAD_SRQ;

	error = kind == TERN_SEND ? message_receive_send(q, in, offset) :
		message_receive_write(q, in, offset);
	if (error)
		return error;

	resp->message.offset = offset + pkt->payload_len;
	resp->message.kind = pkt->traits & TERN_LAST ? 0 : kind;
	if (pkt->traits & TERN_LAST && pkt->traits & (TERN_SEND | TERN_IMMDT)) {
		struct tern_wc wc = { .ib.byte_len = resp->message.offset };

		tern_message_complete(q, pkt, &wc);
	}
	return TERN_REQUEST_OK;
}

/* Describes the middle packets of the message in progress. Returns false if none can come next. */
bool tern_message_predict(struct tern_hca_qp *q, struct tern_prediction *prediction)
{
	struct tern_responder *resp = &q->resp;
	u32 room;

	/* An XRC target has no PD if the message's SRQ has been destroyed. */
	if (!resp->message.kind || resp->error || resp->backlog || !tern_qp_receives(&q->qp) ||
	    tern_side_awaits_pages(&q->qp.rq.side) || !q->qp.pd)
		return false;

	if (resp->message.kind == TERN_SEND) {
		prediction->opcode = q->service | IB_OPCODE_SEND_MIDDLE;
		prediction->buf = tern_recv_buffer(&q->qp);
		room = q->qp.rq.wqe->length;
	} else {
		struct ib_sge *target = &resp->message.target;

		prediction->opcode = q->service | IB_OPCODE_RDMA_WRITE_MIDDLE;
		prediction->buf = tern_remote_buffer(q, target, IB_ACCESS_REMOTE_WRITE);
		room = target->length;
	}
	prediction->psn = resp->psn;
	prediction->srqn = q->qp.rq.srqn;
	prediction->offset = resp->message.offset;
	/* The last packet is not predicted, and it has at least one byte. */
	prediction->packets = tern_packet_count(room - resp->message.offset, q->mtu_shift) - 1;
	return prediction->packets;
}

/* Header prediction has placed @count of the predicted packets. */
void tern_message_placed(struct tern_hca_qp *q, u32 count, bool ack_request)
{
	q->resp.psn += count;
	q->resp.message.offset += count << q->mtu_shift;
	tern_responder_advanced(&q->resp, ack_request);
}

static enum ib_wc_status message_receive_status(enum tern_request_error error)
{
	switch (error) {
	case TERN_BAD_RKEY:
		return IB_WC_LOC_ACCESS_ERR;
	case TERN_SHORT_RECEIVE:
		return IB_WC_LOC_LEN_ERR;
	case TERN_BAD_RECEIVE:
		return IB_WC_LOC_PROT_ERR;
	default:
		return IB_WC_REM_INV_REQ_ERR;
	}
}

/* Puts the QP in the error state. The receive in use reports the error, or else an event does. */
void tern_responder_fail(struct tern_hca_qp *q, enum tern_request_error error,
			 const struct tern_why *why)
{
	struct tern_wc wc = { .ib.opcode = IB_WC_RECV };
	struct tern_qp *qp = &q->qp;

	tern_qp_fail(qp, *why);
	if (error == TERN_NO_QP_RIGHT || error == TERN_BAD_RKEY || error == TERN_BAD_SRQ)
		tern_count(qp->dev, TERN_RESP_REMOTE_ACCESS_ERRORS);

	/* A wrong SRQ number is no fault of a receive, so any that is in use is just flushed. */
	if (qp->rq.taken && error != TERN_BAD_SRQ) {
		if (qp->rq.wqe->status == IB_WC_SUCCESS)
			tern_recv_fail(qp, qp->rq.wqe, message_receive_status(error), *why);
		wc.ib.status = qp->rq.wqe->status;
		tern_rq_complete(qp, &wc);
	} else if (error == TERN_BAD_OPCODE || error == TERN_NO_QP_RIGHT) {
		tern_event_raise(&qp->events, IB_EVENT_QP_REQ_ERR);
	} else {
		tern_event_raise(&qp->events, IB_EVENT_QP_ACCESS_ERR);
	}
}
