// SPDX-License-Identifier: GPL-2.0-only
/*
 * Executes one incoming frame whose headers are well formed. WRITEs and READ responses follow
 * DDP's tagged buffer model, in which an STag and an offset name the destination. All other
 * messages follow its untagged model, in which messages arrive on a queue in MSN order (RFC 5041,
 * RFC 5040, RFC 7306). READ and atomic requests are passed on to respond.c.
 *
 * The handlers return an enum iwarp_error, or IWARP_RETRY_LATER if the same frame must be
 * presented again, as after a page fault. A handler that returns an error has failed the QP, with
 * the reason. Both of the QP's sides and the socket are locked.
 */
#include <tern/core/strict.h>
#include <tern_reasons/strict.h>

#include "qp.h"

/*
 * In DDP, a SEND that finds no receive request ends the stream. Tern first waits this long for the
 * consumer to post one.
 */
#define MAX_RECV_WAIT_US	USEC_PER_SEC
#define MIN_RETRY_US	20

static int rdmap_execute_write(struct iwarp_qp *q, const struct mpa_fpdu *fpdu,
			       const struct iwarp_frame *frame)
{
	struct ib_sge range = { frame->offset, frame->payload_len, frame->stag };
	struct tern_buffer buf = tern_peer_buffer(&q->qp, &q->qp.rq.side, &range,
						  IB_ACCESS_REMOTE_WRITE);
	int err = mpa_fpdu_place(fpdu, IWARP_TAGGED_LEN, frame->payload_len, &buf, 0);

	if (err)
		return err == -EAGAIN ? IWARP_RETRY_LATER : rdmap_refuse_access(q, &buf);

	q->resp.written += frame->payload_len;
	if (frame->last) {
		q->resp.last_write_len = q->resp.written;
		q->resp.written = 0;
		tern_count(q->qp.dev, TERN_RX_WRITE_REQUESTS);
	}
	return IWARP_NO_ERROR;
}

/*
 * Returns the oldest READ or atomic that awaits its response. The caller has checked that there is
 * one. Every other kind of request is marked done once it is sent, so the search ends there.
 */
static struct tern_send_wqe *rdmap_oldest_read(struct iwarp_qp *q)
{
	struct iwarp_requester *req = &q->req;
	u32 head = q->qp.sq.head;

	/* The remembered index is stale if its request has completed. */
	if (req->oldest_read - head > req->next - head)
		req->oldest_read = head;
	while (tern_sq_wqe(&q->qp, req->oldest_read)->done)
		req->oldest_read++;
	return tern_sq_wqe(&q->qp, req->oldest_read);
}

/*
 * Returns true if the oldest pending request is one of Tern's own zero-length READs, which have no
 * work request: the RTR message, or the probe.
 */
static bool rdmap_awaits_own_read(const struct iwarp_requester *req)
{
	return req->rtr_read_pending ||
	       (req->probing && req->probe_msn == req->read_msn - req->reads_pending);
}

/*
 * A response must target the request's sink STag, arrive in order, and have the requested length.
 */
static enum iwarp_error rdmap_check_read_response(const struct iwarp_frame *frame, u32 stag,
						  u32 received, u32 length)
{
	if (frame->payload_len && frame->stag != stag)
		return IWARP_TAGGED_INVALID_STAG;
	if ((frame->payload_len && frame->offset != received) ||
	    frame->payload_len > length - received)
		return IWARP_TAGGED_OUT_OF_BOUNDS;
	if (frame->last && received + frame->payload_len < length)
		return IWARP_STREAM_FAILURE;
	return IWARP_NO_ERROR;
}

/* Returns why a READ response does not fit its request. The arguments are those of the check. */
static __cold struct tern_why rdmap_read_response_why(const struct iwarp_frame *frame, u32 stag,
						      u32 received, u32 length)
{
	if (frame->payload_len && frame->stag != stag)
		return TERN_WHY(IWARP_RESPONSE_STAG, frame->stag, stag);
	if (frame->payload_len && frame->offset != received)
		return TERN_WHY(IWARP_BAD_OFFSET, frame->opcode, frame->offset, received);
	return TERN_WHY(IWARP_RESPONSE_LENGTH, received + frame->payload_len, length);
}

static int rdmap_execute_own_response(struct iwarp_qp *q, const struct iwarp_frame *frame)
{
	struct iwarp_requester *req = &q->req;

	if (frame->payload_len)
		return rdmap_refuse(q, rdmap_check_read_response(frame, IWARP_DUMMY_STAG, 0, 0),
				    rdmap_read_response_why(frame, IWARP_DUMMY_STAG, 0, 0));
	if (!frame->last)
		return IWARP_NO_ERROR;

	req->reads_pending--;
	if (req->rtr_read_pending)
		req->rtr_read_pending = false;
	else
		rdmap_complete_unprobed(q);
	return IWARP_NO_ERROR;
}

static __cold void rdmap_fail_oldest_read(struct iwarp_qp *q, enum ib_wc_status status,
					  struct tern_why why)
{
	tern_send_fail(&q->qp, rdmap_oldest_read(q), status, why);
	rdmap_fail_request(q, q->req.oldest_read);
}

/* Fails the oldest READ or atomic, whose response is invalid, and returns @error. */
static __cold int rdmap_refuse_response(struct iwarp_qp *q, enum iwarp_error error,
					struct tern_why why)
{
	rdmap_fail_oldest_read(q, IB_WC_BAD_RESP_ERR, why);
	return error;
}

/* Fails the oldest READ or atomic, whose own keys are at fault. */
static __cold int rdmap_fail_sink(struct iwarp_qp *q, struct tern_why why)
{
	rdmap_fail_oldest_read(q, IB_WC_LOC_PROT_ERR, why);
	return IWARP_LOCAL_FAILURE;
}

/* Refuses a response of the wrong kind. A work request that awaits the next response fails. */
static __cold int rdmap_refuse_unexpected(struct iwarp_qp *q, const struct iwarp_frame *frame)
{
	struct tern_why why = TERN_WHY(IWARP_UNEXPECTED_RESPONSE, frame->opcode);

	if (!q->req.reads_pending || rdmap_awaits_own_read(&q->req))
		return rdmap_refuse(q, IWARP_BAD_OPCODE, why);
	return rdmap_refuse_response(q, IWARP_BAD_OPCODE, why);
}

static void rdmap_finish_read(struct iwarp_qp *q, struct tern_send_wqe *wqe)
{
	q->req.read_received = 0;
	q->req.reads_pending--;
	wqe->done = true;
	rdmap_complete_requests(q);
}

static int rdmap_place_read_response(struct iwarp_qp *q, struct tern_send_wqe *wqe,
				     const struct mpa_fpdu *fpdu, const struct iwarp_frame *frame)
{
	struct tern_buffer buf = tern_send_buffer(&q->qp, wqe);
	int err;

	buf.side = &q->qp.rq.side;
	err = mpa_fpdu_place(fpdu, IWARP_TAGGED_LEN, frame->payload_len, &buf,
			     q->req.read_received);
	if (err)
		return err == -EAGAIN ? IWARP_RETRY_LATER :
					rdmap_fail_sink(q, tern_buffer_why(&buf));

	q->req.read_received += frame->payload_len;
	if (!frame->last)
		return IWARP_NO_ERROR;
	if (wqe->opcode == IB_WR_RDMA_READ_WITH_INV && wqe->num_sge &&
	    tern_key_invalidate(&q->qp, wqe->sge->lkey, false))
		return rdmap_fail_sink(q, tern_key_invalidate_why(&q->qp, wqe->sge->lkey));
	rdmap_finish_read(q, wqe);
	return IWARP_NO_ERROR;
}

/* RDMAP sends responses in the order of their requests, so a response is for the oldest one. */
static int rdmap_execute_read_response(struct iwarp_qp *q, const struct mpa_fpdu *fpdu,
				       const struct iwarp_frame *frame)
{
	struct iwarp_requester *req = &q->req;
	struct tern_send_wqe *wqe;
	enum iwarp_error error;
	u32 stag;

	if (!req->reads_pending)
		return rdmap_refuse_unexpected(q, frame);
	if (unlikely(rdmap_awaits_own_read(req)))
		return rdmap_execute_own_response(q, frame);

	wqe = rdmap_oldest_read(q);
	if (tern_wqe_is_atomic(wqe))
		return rdmap_refuse_unexpected(q, frame);
	stag = iwarp_sink_stag(wqe->psn);
	error = rdmap_check_read_response(frame, stag, req->read_received, wqe->length);
	if (error != IWARP_NO_ERROR)
		return rdmap_refuse_response(q, error,
					     rdmap_read_response_why(frame, stag,
								     req->read_received,
								     wqe->length));
	return rdmap_place_read_response(q, wqe, fpdu, frame);
}

/* An atomic response must be the next on its queue, and must name the oldest pending request. */
static int rdmap_execute_atomic_response(struct iwarp_qp *q, const struct mpa_fpdu *fpdu,
					 const struct iwarp_frame *frame)
{
	struct iwarp_requester *req = &q->req;
	struct iwarp_atomic_response response;
	u8 header[IWARP_ATOMIC_RESPONSE_LEN];
	struct tern_send_wqe *wqe;
	struct tern_buffer buf;
	int err;

	if (!req->reads_pending || rdmap_awaits_own_read(req))
		return rdmap_refuse_unexpected(q, frame);
	wqe = rdmap_oldest_read(q);
	if (!tern_wqe_is_atomic(wqe))
		return rdmap_refuse_unexpected(q, frame);
	if (frame->msn != req->atomic_msn)
		return rdmap_refuse_response(q, IWARP_BAD_MSN,
					     TERN_WHY(IWARP_BAD_MSN, frame->opcode, frame->msn,
						      req->atomic_msn));
	if (mpa_fpdu_copy(fpdu, IWARP_UNTAGGED_LEN, sizeof(header), header))
		return rdmap_refuse(q, IWARP_STREAM_FAILURE, TERN_WHY(IWARP_UNREADABLE));
	iwarp_atomic_response_parse(&response, header);
	if (response.id != wqe->psn)
		return rdmap_refuse_response(q, IWARP_STREAM_FAILURE,
					     TERN_WHY(IWARP_RESPONSE_ID, response.id, wqe->psn));

	buf = tern_send_buffer(&q->qp, wqe);
	buf.side = &q->qp.rq.side;
	err = tern_buffer_store(&buf, 0, &response.original, sizeof(response.original));
	if (err == -EAGAIN)
		return IWARP_RETRY_LATER;
	if (err)
		return rdmap_fail_sink(q, tern_buffer_why(&buf));

	req->atomic_msn++;
	rdmap_finish_read(q, wqe);
	return IWARP_NO_ERROR;
}

/* A program rings no doorbell when it posts a receive request, so this polls, with back-off. */
static int rdmap_await_recv_wqe(struct iwarp_qp *q, const struct iwarp_frame *frame)
{
	s64 waited;

	if (!q->resp.no_buffer_since) {
		q->resp.no_buffer_since = ktime_get();
		tern_count(q->qp.dev, TERN_OUT_OF_BUFFER);
	}
	if (tern_strict_has(&q->qp, TERN_STRICT_RECEIVES))
		return rdmap_refuse(q, IWARP_NO_BUFFER, TERN_WHY(STRICT_NO_RECEIVE));
	waited = ktime_us_delta(ktime_get(), q->resp.no_buffer_since);
	if (waited > MAX_RECV_WAIT_US)
		return rdmap_refuse(q, IWARP_NO_BUFFER,
				    TERN_WHY(IWARP_NO_RECEIVE, MAX_RECV_WAIT_US / USEC_PER_MSEC,
					     frame->opcode));
	iwarp_qp_retry_in(q, MIN_RETRY_US + waited / 4);
	return IWARP_RETRY_LATER;
}

/* Completes the receive request, which tern_recv_fail() has marked, and returns @error. */
static __cold int rdmap_complete_failed_recv(struct iwarp_qp *q, enum iwarp_error error)
{
	const struct tern_recv_wqe *wqe = q->qp.rq.wqe;
	struct tern_wc wc = { .ib = { .status = wqe->status, .opcode = IB_WC_RECV } };

	tern_qp_fail(&q->qp, TERN_WHY(IWARP_RECEIVE_FAILED, wqe->wr_id, wqe->status));
	tern_rq_complete(&q->qp, &wc);
	return error;
}

static __cold int rdmap_fail_recv(struct iwarp_qp *q, enum ib_wc_status status,
				  enum iwarp_error error, struct tern_why why)
{
	tern_recv_fail(&q->qp, q->qp.rq.wqe, status, why);
	return rdmap_complete_failed_recv(q, error);
}

/* Checks that a frame is the next on the queue of SENDs and Immediate Data. */
static __always_inline int rdmap_check_sequence(struct iwarp_qp *q,
						const struct iwarp_frame *frame)
{
	const struct iwarp_responder *resp = &q->resp;

	if (frame->msn != resp->send_msn)
		return rdmap_refuse_msn(q, frame, resp->send_msn);
	if (frame->offset != resp->received)
		return rdmap_refuse(q, IWARP_BAD_OFFSET, TERN_WHY(IWARP_BAD_OFFSET, frame->opcode,
								  frame->offset, resp->received));
	return IWARP_NO_ERROR;
}

/* Takes the receive request that @frame is for. After IWARP_NO_ERROR, it is the QP's rq.wqe. */
static __always_inline int rdmap_take_recv(struct iwarp_qp *q, const struct iwarp_frame *frame)
{
	const struct tern_recv_wqe *wqe = tern_rq_take(&q->qp);

	if (!wqe)
		return rdmap_await_recv_wqe(q, frame);
	q->resp.no_buffer_since = 0;
	if (likely(wqe->status == IB_WC_SUCCESS))
		return IWARP_NO_ERROR;
	return rdmap_complete_failed_recv(q, wqe->status == IB_WC_LOC_LEN_ERR ?
					     IWARP_TOO_LONG : IWARP_LOCAL_FAILURE);
}

/*
 * Completes the receive request after a SEND's last frame, and invalidates any STag that it names.
 */
static __always_inline int rdmap_deliver_send(struct iwarp_qp *q, const struct iwarp_frame *frame)
{
	struct tern_wc wc = { .ib = { .opcode = IB_WC_RECV, .byte_len = q->resp.received } };

	if (frame->opcode == IWARP_SEND_INVALIDATE ||
	    frame->opcode == IWARP_SEND_SOLICITED_INVALIDATE) {
		if (tern_key_invalidate(&q->qp, frame->stag, true)) {
			tern_count(q->qp.dev, TERN_RESP_REMOTE_ACCESS_ERRORS);
			return rdmap_fail_recv(q, IB_WC_LOC_ACCESS_ERR, IWARP_CANNOT_INVALIDATE,
					       tern_key_invalidate_why(&q->qp, frame->stag));
		}
		wc.ib.wc_flags = IB_WC_WITH_INVALIDATE;
		wc.ib.ex.invalidate_rkey = frame->stag;
	}

	q->resp.send_msn++;
	q->resp.received = 0;
	q->resp.last_write_len = 0;
	wc.solicited = frame->opcode >= IWARP_SEND_SOLICITED;
	tern_rq_complete(&q->qp, &wc);
	return IWARP_NO_ERROR;
}

static int rdmap_execute_send(struct iwarp_qp *q, const struct mpa_fpdu *fpdu,
			      const struct iwarp_frame *frame)
{
	struct iwarp_responder *resp = &q->resp;
	int err, error = rdmap_check_sequence(q, frame);
	struct tern_buffer buf;
	u32 room;

	if (error != IWARP_NO_ERROR)
		return error;

	/* A zero-length SEND that is the negotiated RTR message consumes no receive request. */
	if (!q->got_first_frame && !q->terms.initiator && q->terms.rtr == MPA_RTR_SEND &&
	    frame->last && !frame->payload_len) {
		resp->send_msn++;
		return IWARP_NO_ERROR;
	}

	error = rdmap_take_recv(q, frame);
	if (error != IWARP_NO_ERROR)
		return error;
	room = q->qp.rq.wqe->length;
	if (frame->payload_len > room - resp->received)
		return rdmap_fail_recv(q, IB_WC_LOC_LEN_ERR, IWARP_TOO_LONG,
				       TERN_WHY(IWARP_RECEIVE_TOO_SHORT, frame->last,
						resp->received + frame->payload_len, room));

	buf = tern_recv_buffer(&q->qp);
	err = mpa_fpdu_place(fpdu, IWARP_UNTAGGED_LEN, frame->payload_len, &buf, resp->received);
	if (err == -EAGAIN)
		return IWARP_RETRY_LATER;
	if (err)
		return rdmap_fail_recv(q, IB_WC_LOC_PROT_ERR, IWARP_LOCAL_FAILURE,
				       tern_buffer_why(&buf));

	resp->received += frame->payload_len;
	return frame->last ? rdmap_deliver_send(q, frame) : IWARP_NO_ERROR;
}

/*
 * Immediate Data consumes a receive request, but none of that request's memory. The verbs know
 * immediate data only as a part of a WRITE, so the completion has the length of the WRITE that came
 * just before. The verbs' 32 bits are the first four of the message's eight bytes.
 */
static int rdmap_execute_immediate(struct iwarp_qp *q, const struct mpa_fpdu *fpdu,
				   const struct iwarp_frame *frame)
{
	struct iwarp_responder *resp = &q->resp;
	struct tern_wc wc = {
		.ib.opcode = IB_WC_RECV_RDMA_WITH_IMM,
		.ib.wc_flags = IB_WC_WITH_IMM,
		.ib.byte_len = resp->last_write_len,
		.solicited = frame->opcode == IWARP_IMMEDIATE_SOLICITED,
	};
	int error;

	/* A program that cannot get the data is like a peer without RFC 7306. */
	if (iwarp_qp_has_stock_provider(&q->qp))
		return rdmap_refuse(q, IWARP_BAD_OPCODE, TERN_WHY(IWARP_STOCK_IMMEDIATE));
	error = rdmap_check_sequence(q, frame);
	if (error == IWARP_NO_ERROR)
		error = rdmap_take_recv(q, frame);
	if (error != IWARP_NO_ERROR)
		return error;

	memcpy(&wc.ib.ex.imm_data, fpdu->headers + IWARP_UNTAGGED_LEN, sizeof(wc.ib.ex.imm_data));
	resp->send_msn++;
	resp->last_write_len = 0;
	tern_rq_complete(&q->qp, &wc);
	return IWARP_NO_ERROR;
}

/* A Terminate never causes a Terminate in return, even if its payload is malformed. */
static int rdmap_execute_terminate(struct iwarp_qp *q, const struct mpa_fpdu *fpdu,
				   const struct iwarp_frame *frame)
{
	u8 payload[IWARP_MAX_TERMINATE_LEN] = {};

	mpa_fpdu_copy(fpdu, IWARP_UNTAGGED_LEN,
		      min_t(u32, frame->payload_len, sizeof(payload)), payload);
	rdmap_terminate_received(q, payload);
	return IWARP_NO_ERROR;
}

int rdmap_execute(struct iwarp_qp *q, const struct mpa_fpdu *fpdu,
		  const struct iwarp_frame *frame)
{
	switch (frame->opcode) {
	case IWARP_WRITE:
		return rdmap_execute_write(q, fpdu, frame);
	case IWARP_READ_REQUEST:
		return rdmap_queue_read_request(q, frame);
	case IWARP_READ_RESPONSE:
		return rdmap_execute_read_response(q, fpdu, frame);
	case IWARP_TERMINATE:
		return rdmap_execute_terminate(q, fpdu, frame);
	case IWARP_IMMEDIATE:
	case IWARP_IMMEDIATE_SOLICITED:
		return rdmap_execute_immediate(q, fpdu, frame);
	case IWARP_ATOMIC_REQUEST:
		return rdmap_queue_atomic_request(q, fpdu, frame);
	case IWARP_ATOMIC_RESPONSE:
		return rdmap_execute_atomic_response(q, fpdu, frame);
	default:
		return rdmap_execute_send(q, fpdu, frame);
	}
}
