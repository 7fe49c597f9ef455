// SPDX-License-Identifier: GPL-2.0-only
/* Places a frame in a receive request of a raw QP or a work queue, or counts why it is dropped. */
#include <tern_reasons/transport.h>

#include "raw.h"

#define ADDRESSES_LEN	(2 * ETH_ALEN)

static u32 frame_len(const struct raw_frame *frame)
{
	return ADDRESSES_LEN + (frame->tag[0] ? VLAN_HLEN : 0) + frame->rest_len;
}

/* A virtual interface passes on short frames, which on a cable would have been padded. */
static int receive_place(struct tern_qp *qp, const struct raw_frame *frame, bool strip,
			 struct ib_wc *wc)
{
	u32 padding = ETH_ZLEN - min_t(u32, frame_len(frame), ETH_ZLEN);
	struct tern_buffer buf = tern_recv_buffer(qp);
	struct tern_piece pieces[4], *next = pieces;
	static const u8 zeros[ETH_ZLEN];

	*next++ = (struct tern_piece) { (void *)frame->addresses, ADDRESSES_LEN };
	if (frame->tag[0] && !strip)
		*next++ = (struct tern_piece) { (void *)frame->tag, VLAN_HLEN };
	*next++ = (struct tern_piece) { (void *)frame->rest, frame->rest_len };
	*next = (struct tern_piece) { (void *)zeros, padding };

	wc->byte_len = frame_len(frame) + padding - (strip ? VLAN_HLEN : 0);
	if (wc->byte_len > qp->rq.wqe->length)
		return -EMSGSIZE;
	return tern_buffer_write(&buf, 0, pieces, wc->byte_len);
}

/* Fails the QP and its receive, with the error of receive_place(). Returns the status. */
static __cold noinline enum ib_wc_status receive_fail(struct tern_qp *qp, int err, u32 len)
{
	struct tern_buffer buf = tern_recv_buffer(qp);
	struct tern_recv_wqe *wqe = qp->rq.wqe;
	struct tern_why why;

	if (wqe->status != IB_WC_SUCCESS) {
		why = TERN_WHY(RECEIVE_WAS_FAULTY, wqe->wr_id, wqe->status);
	} else if (err == -EMSGSIZE) {
		why = TERN_WHY(FRAME_EXCEEDS_RECEIVE, len, wqe->length);
		tern_recv_fail(qp, wqe, IB_WC_LOC_LEN_ERR, why);
	} else {
		why = tern_buffer_why(&buf);
		tern_recv_fail(qp, wqe, IB_WC_LOC_PROT_ERR, why);
	}
	tern_qp_fail(qp, why);
	return wqe->status;
}

/* Returns the counter for the frame's drop, or TERN_NO_COUNTER if the frame has a completion. */
static unsigned int receive_frame(struct raw_qp *queue, const struct raw_frame *frame, u32 flow_tag)
{
	bool strip = frame->tag[0] == htons(ETH_P_8021Q) && READ_ONCE(queue->strips_vlan);
	struct tern_wc wc = { .ib.opcode = IB_WC_RECV, .flow_tag = flow_tag };
	struct tern_qp *qp = &queue->qp;
	struct tern_recv_wqe *wqe;
	int err;

	if (!tern_qp_receives(qp))
		return TERN_RX_NO_QP;
	if (frame_len(frame) > raw_port_max_frame(queue->port, frame->tag[0]))
		return TERN_RX_UNRELIABLE_DROPPED;
	if (tern_side_awaits_pages(&qp->rq.side))
		return TERN_RX_PAGING_DROPPED;
	wqe = tern_rq_take(qp);
	if (!wqe)
		return TERN_OUT_OF_BUFFER;

	err = wqe->status == IB_WC_SUCCESS ? receive_place(qp, frame, strip, &wc.ib) : -EINVAL;
	if (err == -EAGAIN)
		return TERN_RX_PAGING_DROPPED;

	if (unlikely(err)) {
		wc.ib.status = receive_fail(qp, err, wc.ib.byte_len);
		wc.ib.byte_len = 0;
	} else {
		wc.ib.wc_flags = frame->checksums_hold ? IB_WC_IP_CSUM_OK : 0;
		if (strip) {
			wc.ib.wc_flags |= IB_WC_WITH_VLAN;
			wc.ib.vlan_id = ntohs(frame->tag[1]);
		}
	}
	tern_rq_complete(qp, &wc);
	return TERN_NO_COUNTER;
}

static __cold noinline void receive_drop(struct raw_qp *queue, const struct raw_frame *frame,
					 unsigned int counter)
{
	struct tern_why why = TERN_WHY(FRAME_NO_RECEIVE);

	if (counter == TERN_RX_NO_QP)
		why = TERN_WHY(FRAME_WRONG_STATE, tern_qp_state(&queue->qp));
	else if (counter == TERN_RX_PAGING_DROPPED)
		why = TERN_WHY(FRAME_WHILE_PAGING);
	else if (counter == TERN_RX_UNRELIABLE_DROPPED)
		why = TERN_WHY(FRAME_TOO_LONG, frame_len(frame),
			       raw_port_max_frame(queue->port, frame->tag[0]));
	tern_qp_drop(&queue->qp, counter, why);
}

/* @queue was found under RCU, and may have been destroyed since. Bottom halves are off. */
void raw_receive(struct raw_qp *queue, const struct raw_frame *frame, u32 flow_tag)
{
	unsigned int drop;

	spin_lock(&queue->qp.rq.side.lock);
	drop = receive_frame(queue, frame, flow_tag);
	spin_unlock(&queue->qp.rq.side.lock);
	if (unlikely(drop))
		receive_drop(queue, frame, drop);
}
