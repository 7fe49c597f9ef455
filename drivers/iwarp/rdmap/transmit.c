// SPDX-License-Identifier: GPL-2.0-only
/*
 * One slice of sending on a stream: turns work requests into RDMAP messages (RFC 5040, RFC 7306),
 * and has respond.c add its responses. The two sources alternate in round robin, a whole request or
 * response at a time. The QP's send side is locked.
 *
 * The functions named rdmap_send_*() add at most one frame to the batch. They return 0; -ENOSPC if
 * the batch is full; -ENOMEM; or -EAGAIN if nothing can be sent until some event occurs.
 */
#include <net/tcp.h>
#include <tern/core/inject.h>

#include "../options.h"
#include "../tcp/zero_copy.h"
#include "qp.h"

/* The budget of a slice, and the limit on frames and local requests in one batch. */
#define SLICE_BYTES	SZ_256K
#define SLICE_BATCHES	8
#define BATCH_STEPS	256

/* For a shorter message, waiting for the peer's ACK costs more than the copy does. */
#define MIN_ZERO_COPY_LEN	SZ_64K

static const struct iwarp_read empty_read = { IWARP_DUMMY_STAG, IWARP_DUMMY_STAG };

static u32 rdmap_tcp_mss(struct iwarp_qp *q)
{
	return READ_ONCE(tcp_sk(q->stream->sock->sk)->mss_cache);
}

static int rdmap_add_read_request(struct iwarp_qp *q, const struct iwarp_read *read)
{
	struct iwarp_frame frame = {
		.opcode = IWARP_READ_REQUEST, .msn = q->req.read_msn, .read = *read,
	};
	int err = rdmap_add_frame(q, &frame, NULL, 0, 0);

	if (!err) {
		q->req.read_msn++;
		q->req.reads_pending++;
	}
	return err;
}

/* Sends the zero-length RTR message of RFC 6581. As a WRITE, it is also Tern's greeting. */
static int rdmap_send_rtr(struct iwarp_qp *q)
{
	struct iwarp_frame frame = {
		.opcode = IWARP_WRITE,
		.stag = IWARP_DUMMY_STAG,
		.offset = IWARP_GREETING | (q->offers_large_frames ? IWARP_TAKES_LARGE : 0),
	};
	int err;

	if (q->rtr_to_send == MPA_RTR_READ) {
		err = rdmap_add_read_request(q, &empty_read);
		q->req.rtr_read_pending = !err;
	} else {
		err = rdmap_add_frame(q, &frame, NULL, 0, 0);
	}
	if (!err)
		q->rtr_to_send = MPA_RTR_NONE;
	return err;
}

/* Returns the current request's zero-copy record, allocating it if necessary; or NULL. */
static struct iwarp_zero_copy *rdmap_get_zero_copy(struct iwarp_qp *q)
{
	struct iwarp_zero_copy *zc = list_last_entry(&q->req.zero_copies, typeof(*zc), node);

	if (!list_empty(&q->req.zero_copies) && zc->index == q->req.next)
		return zc;
	return iwarp_zero_copy_start(&q->req.zero_copies, &q->qp.sq.side.task, q->req.next);
}

/*
 * Adds a zero-copy frame, or returns -EFAULT if these bytes must be copied.
 *
 * The request completes only when the stack has released its pages, which is after the peer's ACK.
 * The tail of the message is copied, because two further segments make the peer send that ACK at
 * once. With CRCs everything is copied, since a page that changed in flight would end the stream.
 */
static noinline int rdmap_add_zero_copy(struct iwarp_qp *q, struct iwarp_frame *frame,
					const struct tern_buffer *buf, u32 length)
{
	u32 left = length - q->req.sent, tail_len = 2 * rdmap_tcp_mss(q);
	struct iwarp_zero_copy *zc;
	int err;

	if (!q->req.use_zero_copy || q->stream->tx.mss || left < tail_len + PAGE_SIZE ||
	    q->qp.sq.limit.kbps)
		return -EFAULT;
	zc = rdmap_get_zero_copy(q);
	if (!zc)
		return -EFAULT;

	err = ddp_tx_add_zero_copy(&q->stream->tx, frame, buf, q->req.sent, left - tail_len,
				   &zc->ubuf);
	if (!err) {
		rdmap_count_sent_frame(q, frame);
		tern_count_add(q->qp.dev, IWARP_SENT_ZERO_COPY_BYTES, frame->payload_len);
	}
	return err;
}

static struct iwarp_frame rdmap_message_headers(const struct iwarp_requester *req,
						const struct tern_send_wqe *wqe)
{
	bool solicited = wqe->flags & IB_SEND_SOLICITED;
	struct iwarp_frame frame = { .msn = req->send_msn, .offset = req->sent };

	if (wqe->opcode == IB_WR_RDMA_WRITE || wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM) {
		frame.opcode = IWARP_WRITE;
		frame.stag = wqe->rdma.rkey;
		frame.offset += wqe->rdma.addr;
	} else if (wqe->opcode == IB_WR_SEND_WITH_INV) {
		frame.opcode = solicited ? IWARP_SEND_SOLICITED_INVALIDATE : IWARP_SEND_INVALIDATE;
		frame.stag = wqe->invalidate_rkey;
	} else {
		frame.opcode = solicited ? IWARP_SEND_SOLICITED : IWARP_SEND;
	}
	return frame;
}

/*
 * Sends the next frame of a SEND or WRITE. Here and in rdmap_send_read_request(), an error in the
 * work request itself is left in its status, and the function returns 0.
 */
static int rdmap_send_message(struct iwarp_qp *q, struct tern_send_wqe *wqe)
{
	struct tern_buffer buf = tern_send_buffer(&q->qp, wqe);
	struct iwarp_frame frame = rdmap_message_headers(&q->req, wqe);
	struct iwarp_requester *req = &q->req;
	int err = -EFAULT;

	wqe->psn = req->send_msn;
	if (wqe->length >= MIN_ZERO_COPY_LEN)
		err = rdmap_add_zero_copy(q, &frame, &buf, wqe->length);
	if (err == -EFAULT)
		err = rdmap_add_frame(q, &frame, &buf, req->sent, wqe->length);
	if (err == -EACCES) {
		tern_send_fail(&q->qp, wqe, IB_WC_LOC_PROT_ERR, tern_buffer_why(&buf));
		return 0;
	}
	if (err)
		return err;

	req->sent = frame.last ? 0 : req->sent + frame.payload_len;
	wqe->done = frame.last;
	if (frame.last && frame.opcode != IWARP_WRITE)
		req->send_msn++;
	return 0;
}

static int rdmap_send_immediate(struct iwarp_qp *q, struct tern_send_wqe *wqe)
{
	u8 opcode = wqe->flags & IB_SEND_SOLICITED ? IWARP_IMMEDIATE_SOLICITED : IWARP_IMMEDIATE;
	__be32 payload[IWARP_IMMEDIATE_LEN / sizeof(__be32)] = { wqe->imm };
	struct iwarp_requester *req = &q->req;
	int err = rdmap_add_short_message(q, opcode, req->send_msn, payload);

	if (!err) {
		req->send_msn++;
		req->stage = req->needs_probe ? IWARP_STAGE_PROBE : IWARP_STAGE_DATA;
	}
	return err;
}

/*
 * Nothing in the handshake says whether the peer takes Immediate Data, and a WRITE would complete
 * before a refusal arrived. So a stream's first Immediate Data is followed by a probe: a
 * zero-length READ, for whose response the WRITE waits. A refusal then fails that WRITE.
 */
static int rdmap_send_probe(struct iwarp_qp *q)
{
	struct iwarp_requester *req = &q->req;
	int err = rdmap_add_read_request(q, &empty_read);

	if (!err) {
		req->probe_index = req->next;
		req->probe_msn = req->read_msn - 1;
		req->needs_probe = false;
		req->probing = true;
		req->stage = IWARP_STAGE_DATA;
	}
	return err;
}

/* Sends the next frame of a WRITE with immediate data: a WRITE, and then Immediate Data. */
static int rdmap_send_write_with_imm(struct iwarp_qp *q, struct tern_send_wqe *wqe)
{
	struct iwarp_requester *req = &q->req;
	int err;

	if (req->stage == IWARP_STAGE_IMMEDIATE)
		return rdmap_send_immediate(q, wqe);
	if (req->stage == IWARP_STAGE_PROBE)
		return rdmap_send_probe(q);

	/* A request that has begun holds up the responses, so the probe's wait must come first. */
	if (req->needs_probe && req->reads_pending >= q->terms.ord)
		return -EAGAIN;
	err = rdmap_send_message(q, wqe);
	if (wqe->done)
		req->stage = IWARP_STAGE_IMMEDIATE;
	return err;
}

/*
 * The verbs have no masks: an addition is to one field of 64 bits, and a swap compares and replaces
 * all the bits. The request's MSN also serves as its id.
 */
static int rdmap_add_atomic_request(struct iwarp_qp *q, const struct tern_send_wqe *wqe)
{
	bool swap = wqe->opcode == IB_WR_ATOMIC_CMP_AND_SWP;
	u8 header[IWARP_ATOMIC_REQUEST_LEN];
	int err;

	iwarp_atomic_request_build(&(struct iwarp_atomic) {
		.op = swap ? IWARP_COMPARE_SWAP : IWARP_FETCH_ADD,
		.id = wqe->psn,
		.stag = wqe->rdma.rkey,
		.offset = wqe->rdma.addr,
		.data = swap ? wqe->rdma.swap : wqe->rdma.compare_add,
		.mask = swap ? U64_MAX : 0,
		.compare = swap ? wqe->rdma.compare_add : 0,
		.compare_mask = U64_MAX,
	}, header);
	err = rdmap_add_short_message(q, IWARP_ATOMIC_REQUEST, wqe->psn, header);
	if (!err) {
		q->req.read_msn++;
		q->req.reads_pending++;
	}
	return err;
}

/* Sends a READ or atomic request, unless ORD requests are outstanding already. */
static int rdmap_send_read_request(struct iwarp_qp *q, struct tern_send_wqe *wqe)
{
	if (!q->terms.ord) {
		tern_send_fail(&q->qp, wqe, IB_WC_LOC_QP_OP_ERR,
			       TERN_WHY(IWARP_NO_DEPTH, wqe->opcode));
		return 0;
	}
	if (q->req.reads_pending >= q->terms.ord)
		return -EAGAIN;

	wqe->psn = q->req.read_msn;
	if (tern_wqe_is_atomic(wqe))
		return rdmap_add_atomic_request(q, wqe);
	return rdmap_add_read_request(q, &(struct iwarp_read) {
		.sink_stag = iwarp_sink_stag(wqe->psn),
		.source_stag = wqe->rdma.rkey,
		.source_offset = wqe->rdma.addr,
		.len = wqe->length,
	});
}

static __always_inline int rdmap_send_frame(struct iwarp_qp *q, struct tern_send_wqe *wqe)
{
	if (tern_wqe_is_rd_atomic(wqe))
		return rdmap_send_read_request(q, wqe);
	if (wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM)
		return rdmap_send_write_with_imm(q, wqe);
	return rdmap_send_message(q, wqe);
}

/*
 * Sends a frame that fits the rate limit, or else fills one segment. Pacing the socket instead
 * would slow the responses too, and would complete requests long before they left.
 */
static int rdmap_send_paced_frame(struct iwarp_qp *q, struct tern_send_wqe *wqe)
{
	struct tern_rate_limit *limit = &q->qp.sq.limit;
	u32 allowance = tern_rate_limit_allowance(limit, ktime_get_ns());
	struct ddp_tx *tx = &q->stream->tx;
	u32 before = tx->len;
	int err;

	if (!allowance) {
		tern_sq_wake_at(&q->qp, tern_rate_limit_due(limit));
		return -EAGAIN;
	}
	tx->limit = min_t(u64, tx->limit, (u64)before + max(allowance, rdmap_tcp_mss(q)));
	err = rdmap_send_frame(q, wqe);
	tern_rate_limit_charge(limit, tx->len - before);
	return err;
}

/*
 * The next request has an error. Earlier requests may complete first, unless this one is partly
 * sent: a partial message would block the responses that the peer is waiting for.
 */
static int rdmap_fail_next_request(struct iwarp_qp *q)
{
	if (q->qp.sq.head == q->req.next || q->req.sent) {
		rdmap_fail_request(q, q->req.next);
		rdmap_terminate(q, IWARP_LOCAL_FAILURE, NULL);
	}
	return -EAGAIN;
}

/*
 * Returns whether a request that the peer is to refuse may go on. It waits for the earlier ones, so
 * that the Terminate does not flush them. It is made invalid by an MSN that is far out of range.
 */
static __cold bool rdmap_begin_spoiled(struct iwarp_qp *q, struct tern_send_wqe *wqe)
{
	u32 *msn = tern_wqe_is_rd_atomic(wqe) ? &q->req.read_msn : &q->req.send_msn;

	if (q->qp.sq.head != q->req.next)
		return false;
	if (wqe->spoiled == IB_WC_REM_INV_REQ_ERR && !q->req.msn_spoiled) {
		*msn += BIT(31);
		q->req.msn_spoiled = true;
	}
	return true;
}

static int rdmap_send_request(struct iwarp_qp *q)
{
	struct iwarp_requester *req = &q->req;
	struct tern_send_wqe *wqe;
	int err = 0;

	wqe = req->next == q->qp.sq.tail ? tern_sq_start(&q->qp) : tern_sq_wqe(&q->qp, req->next);
	if (!wqe)
		return -EAGAIN;
	if (wqe->status != IB_WC_SUCCESS)
		return rdmap_fail_next_request(q);
	if (unlikely(wqe->spoiled) && !rdmap_begin_spoiled(q, wqe))
		return -EAGAIN;

	/*
	 * A fenced request waits for all earlier READs and atomics, so that it cannot invalidate or
	 * re-register a key that one of them still uses.
	 */
	if (wqe->flags & IB_SEND_FENCE && req->reads_pending)
		return -EAGAIN;

	if (tern_wqe_is_local(wqe))
		tern_sq_run_local(&q->qp, wqe);
	else if (unlikely(q->qp.sq.limit.kbps))
		err = rdmap_send_paced_frame(q, wqe);
	else
		err = rdmap_send_frame(q, wqe);

	if (!err && !rdmap_is_in_mid_request(req) && wqe->status == IB_WC_SUCCESS) {
		req->next++;
		q->response_next = true;
		rdmap_complete_requests(q);
	}
	return err;
}

static int rdmap_send_any_response(struct iwarp_qp *q)
{
	return q->resp.response_msn == q->resp.read_msn ? -EAGAIN : rdmap_send_response(q);
}

/* Continues a partly sent message. Between messages, tries one source and then the other. */
static int rdmap_send_next(struct iwarp_qp *q)
{
	bool response_first = q->resp.response_sent ||
			      (q->response_next && !rdmap_is_in_mid_request(&q->req));
	int err;

	if (unlikely(q->rtr_to_send))
		return rdmap_send_rtr(q);

	err = response_first ? rdmap_send_any_response(q) : rdmap_send_request(q);
	if (err != -EAGAIN || q->resp.response_sent || rdmap_is_in_mid_request(&q->req) ||
	    !tern_qp_sends(&q->qp) || tern_side_awaits_pages(&q->qp.sq.side))
		return err;
	return response_first ? rdmap_send_request(q) : rdmap_send_any_response(q);
}

/* Returns -ENOSPC if there is more to send, 0 if there may be, and otherwise why it stopped. */
static int rdmap_fill_batch(struct iwarp_qp *q)
{
	unsigned int steps;
	int err = 0;

	ddp_tx_begin_batch(&q->stream->tx, q->terms.large_frames ? 0 : rdmap_tcp_mss(q));
	for (steps = 0; !err && steps < BATCH_STEPS; steps++) {
		if (!tern_qp_sends(&q->qp) || tern_side_awaits_pages(&q->qp.sq.side))
			return -EAGAIN;
		err = rdmap_send_next(q);
	}
	if (err == -ENOMEM)
		iwarp_qp_retry_in(q, IWARP_NO_MEMORY_RETRY_US);
	return err;
}

static bool rdmap_push_frames(struct iwarp_qp *q, bool more)
{
	struct iwarp_stream *stream = q->stream;
	struct sock *sk = stream->sock->sk;
	int err;

	if (unlikely(q->req.batch_due) && rdmap_batch_is_delayed(q))
		return false;
	if (tern_port_is_cut(q->qp.dev) || !iwarp_qp_lock_socket(q, sk))
		return false;
	err = ddp_tx_push(&stream->tx, sk, more);
	bh_unlock_sock(sk);

	if (err == -ENOMEM) {
		iwarp_qp_retry_in(q, IWARP_NO_MEMORY_RETRY_US);
	} else if (err && err != -EAGAIN) {
		/* Frames that have already arrived are still executed; one may be a Terminate. */
		stream->send_error = -err;
		tern_task_schedule(&q->qp.sq.side.task);
	}
	return !err;
}

/* Returns true if TCP has taken the whole batch. */
static bool rdmap_push_batch(struct iwarp_qp *q, bool more)
{
	return !q->stream->tx.len || rdmap_push_frames(q, more);
}

/*
 * MPA forbids a responder to send before it has received the initiator's first frame. If no RTR
 * message was negotiated, a program whose server speaks first would wait for ever, so the
 * responder starts sending after a timeout. If a negotiated RTR message does not arrive in time,
 * the QP fails.
 */
static bool rdmap_awaits_first_frame(struct iwarp_qp *q)
{
	if (likely(!q->tx_blocked_until))
		return false;
	if (ktime_before(ktime_get(), q->tx_blocked_until)) {
		tern_sq_wake_at(&q->qp, q->tx_blocked_until);
		return true;
	}

	q->tx_blocked_until = 0;
	if (q->terms.rtr) {
		tern_count(q->qp.dev, IWARP_HANDSHAKE_TIMEOUTS);
		tern_qp_fail(&q->qp, TERN_WHY(IWARP_NO_RTR, iwarp_handshake_timeout_ms()));
	}
	return q->terms.rtr;
}

void rdmap_transmit(struct iwarp_qp *q)
{
	u32 batches, bytes = 0;

	q->may_send_more = false;
	q->qp.sq.gathers = true;
	/* The network stack may have released the pages of a zero-copy request. */
	if (q->qp.sq.head != q->req.next)
		rdmap_complete_requests(q);
	if (rdmap_awaits_first_frame(q) || q->stream->send_error || tern_port_is_cut(q->qp.dev) ||
	    !rdmap_push_batch(q, false))
		return;

	for (batches = 0; batches < SLICE_BATCHES && bytes < SLICE_BYTES; batches++) {
		int err = rdmap_fill_batch(q);

		bytes += q->stream->tx.len;
		if (!rdmap_push_batch(q, err == -ENOSPC) || (err && err != -ENOSPC))
			return;
	}
	tern_task_schedule(&q->qp.sq.side.task);
}
