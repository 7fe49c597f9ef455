// SPDX-License-Identifier: GPL-2.0-only
/*
 * RDMAP's Terminate message (RFC 5040), which ends a stream after an error. This file chooses the
 * error to send to the peer, and turns an error of either end into a completion status, an
 * asynchronous event and a reason for the consumer.
 */
#include <tern_reasons/memory.h>

#include "qp.h"

/* Fails the QP because of a frame of the peer's, and returns @error for rdmap_terminate(). */
enum iwarp_error rdmap_refuse(struct iwarp_qp *q, enum iwarp_error error, struct tern_why why)
{
	tern_qp_fail(&q->qp, why);
	return error;
}

enum iwarp_error rdmap_refuse_msn(struct iwarp_qp *q, const struct iwarp_frame *frame, u32 expected)
{
	return rdmap_refuse(q, IWARP_BAD_MSN,
			    TERN_WHY(IWARP_BAD_MSN, frame->opcode, frame->msn, expected));
}

/*
 * DDP validates the target of a WRITE, so those errors are tagged buffer errors. RDMAP validates a
 * READ's source, an atomic's target, and all access rights.
 */
static enum iwarp_error rdmap_access_error(u16 reason, bool write)
{
	switch (reason) {
	case TERN_REASON_KEY_UNKNOWN:
	case TERN_REASON_KEY_INVALID:
	case TERN_REASON_KEY_STALE:
		return write ? IWARP_TAGGED_INVALID_STAG : IWARP_INVALID_STAG;
	case TERN_REASON_KEY_OF_OTHER_PD:
		return write ? IWARP_TAGGED_FOREIGN_STAG : IWARP_FOREIGN_STAG;
	case TERN_REASON_PAST_END:
	case TERN_REASON_BEFORE_START:
	case TERN_REASON_OUTSIDE:
		return write ? IWARP_TAGGED_OUT_OF_BOUNDS : IWARP_OUT_OF_BOUNDS;
	case TERN_REASON_ADDRESS_WRAPS:
		return write ? IWARP_TAGGED_OFFSET_WRAPS : IWARP_OFFSET_WRAPS;
	default:
		return IWARP_NO_RIGHTS;
	}
}

/* Refuses a request of the peer's, whose access to @buf has just failed. */
enum iwarp_error rdmap_refuse_access(struct iwarp_qp *q, const struct tern_buffer *buf)
{
	bool write = buf->access == IB_ACCESS_REMOTE_WRITE;
	struct tern_why why = tern_buffer_why(buf);

	tern_count(q->qp.dev, TERN_RESP_REMOTE_ACCESS_ERRORS);
	return rdmap_refuse(q, rdmap_access_error(why.reason, write), why);
}

static enum ib_wc_status rdmap_error_to_status(u16 error)
{
	switch (error & IWARP_ERROR_TYPE) {
	case IWARP_RDMAP_PROTECTION:
	case IWARP_DDP_TAGGED:
		return IB_WC_REM_ACCESS_ERR;
	case IWARP_RDMAP_OPERATION:
	case IWARP_DDP_UNTAGGED:
		return IB_WC_REM_INV_REQ_ERR;
	default:
		return IB_WC_REM_OP_ERR;
	}
}

/*
 * A WRITE or SEND has usually completed before the peer refuses it, so the consumer is also told
 * with an asynchronous event.
 */
static void rdmap_raise_error_event(struct iwarp_qp *q, u16 error)
{
	enum ib_event_type type = IB_EVENT_QP_FATAL;

	if (rdmap_error_to_status(error) == IB_WC_REM_ACCESS_ERR)
		type = IB_EVENT_QP_ACCESS_ERR;
	else if (rdmap_error_to_status(error) == IB_WC_REM_INV_REQ_ERR)
		type = IB_EVENT_QP_REQ_ERR;
	tern_event_raise(&q->qp.events, type);
}

/*
 * Sends a Terminate. The caller has failed the QP, with the reason. @offending is the start of the
 * frame in error, or NULL.
 */
void rdmap_terminate(struct iwarp_qp *q, enum iwarp_error error, const u8 *offending)
{
	iwarp_stream_terminate(q->stream, q->qp.dev, error, offending);
	/* The consumer learns of a local failure from its completion. */
	if (error != IWARP_LOCAL_FAILURE)
		rdmap_raise_error_event(q, error);
}

/* Returns true if @frame was sent for @wqe. iWARP keeps a request's MSN in the WQE's psn member. */
static bool rdmap_wqe_matches_frame(const struct tern_send_wqe *wqe,
				    const struct iwarp_frame *frame)
{
	switch (frame->opcode) {
	case IWARP_WRITE:
		return (wqe->opcode == IB_WR_RDMA_WRITE ||
			wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM) &&
		       wqe->rdma.rkey == frame->stag &&
		       frame->offset - wqe->rdma.addr < wqe->length;
	case IWARP_READ_REQUEST:
	case IWARP_ATOMIC_REQUEST:
		return tern_wqe_is_rd_atomic(wqe) && wqe->psn == frame->msn;
	case IWARP_SEND ... IWARP_SEND_SOLICITED_INVALIDATE:
		return (wqe->opcode == IB_WR_SEND || wqe->opcode == IB_WR_SEND_WITH_INV) &&
		       wqe->psn == frame->msn;
	case IWARP_IMMEDIATE:
	case IWARP_IMMEDIATE_SOLICITED:
		return wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM && wqe->psn == frame->msn;
	default:
		return false;
	}
}

static bool rdmap_wqe_needs_extension(const struct tern_send_wqe *wqe)
{
	return tern_wqe_is_atomic(wqe) || wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM;
}

/*
 * A peer that lacks RFC 7306 may leave out the headers of a frame whose opcode it does not know, as
 * siw does. Such a peer has refused the first request that needs the RFC.
 */
static bool rdmap_wqe_is_refused(const struct tern_send_wqe *wqe, u16 error,
				 const struct iwarp_frame *offending)
{
	if (error == IWARP_BAD_OPCODE && offending->opcode == IWARP_NR_OPCODES)
		return rdmap_wqe_needs_extension(wqe);
	return rdmap_wqe_matches_frame(wqe, offending);
}

/* Says what the peer's protection error was about. The arguments are as below. */
static struct tern_why rdmap_peer_access_why(u16 error, const struct iwarp_frame *offending,
					     const struct tern_send_wqe *wqe)
{
	if (wqe && tern_wqe_is_rd_atomic(wqe))
		return TERN_WHY(IWARP_PEER_REFUSED_ACCESS,
				tern_wqe_is_atomic(wqe) ? TERN_BUFFER_ATOMIC : TERN_BUFFER_READ,
				wqe->rdma.addr, wqe->rdma.rkey, error);
	if (offending->opcode == IWARP_WRITE)
		return TERN_WHY(IWARP_PEER_REFUSED_ACCESS, TERN_BUFFER_WRITE, offending->offset,
				offending->stag, error);
	if (error == IWARP_CANNOT_INVALIDATE && offending->opcode != IWARP_NR_OPCODES)
		return TERN_WHY(IWARP_PEER_REFUSED_INVALIDATION, offending->stag);
	return TERN_WHY(IWARP_TERMINATED, error);
}

/*
 * Puts the peer's Terminate in terms of the verbs, where it can. @offending has the headers that
 * the peer has returned, if any. @wqe is the request that they name, or NULL if it has completed.
 */
static struct tern_why rdmap_peer_why(struct iwarp_qp *q, u16 error,
				      const struct iwarp_frame *offending,
				      const struct tern_send_wqe *wqe)
{
	u8 opcode = offending->opcode;
	bool untagged = opcode < IWARP_NR_OPCODES && !iwarp_is_tagged(opcode);
	bool takes_receive = untagged && iwarp_queue_of(opcode) == IWARP_SEND_QUEUE;
	bool immediate = opcode == IWARP_IMMEDIATE || opcode == IWARP_IMMEDIATE_SOLICITED;

	if (error == IWARP_LOCAL_FAILURE)
		return TERN_WHY(IWARP_PEER_FAILED);
	if (rdmap_error_to_status(error) == IB_WC_REM_ACCESS_ERR)
		return rdmap_peer_access_why(error, offending, wqe);
	if (error == IWARP_NO_BUFFER && takes_receive)
		return TERN_WHY(IWARP_PEER_HAD_NO_RECEIVE, offending->msn);
	if (error == IWARP_NO_BUFFER && iwarp_queue_of(opcode) == IWARP_READ_QUEUE)
		return TERN_WHY(IWARP_PEER_HAD_NO_DEPTH, q->terms.ord);
	if (error == IWARP_TOO_LONG && takes_receive)
		return TERN_WHY(IWARP_PEER_RECEIVE_TOO_SHORT, offending->msn);
	if (error == IWARP_BAD_OPCODE && (immediate || (wqe && rdmap_wqe_needs_extension(wqe))))
		return TERN_WHY(IWARP_PEER_LACKS_EXTENSION,
				wqe ? wqe->opcode : IB_WR_RDMA_WRITE_WITH_IMM);
	if (error == IWARP_STREAM_FAILURE && wqe && tern_wqe_is_atomic(wqe) &&
	    !IS_ALIGNED(wqe->rdma.addr, sizeof(u64)))
		return TERN_WHY(IWARP_PEER_REFUSED_ALIGNMENT, wqe->rdma.addr);
	return TERN_WHY(IWARP_TERMINATED, error);
}

/* Handles the peer's Terminate. The request that it names gets the error, if not yet completed. */
void rdmap_terminate_received(struct iwarp_qp *q, const u8 *payload)
{
	u32 index, end = q->req.next + rdmap_is_in_mid_request(&q->req);
	struct iwarp_frame offending;
	u16 error = iwarp_terminate_parse(payload, &offending);

	tern_count(q->qp.dev, IWARP_RCVD_TERMINATES);
	q->stream->orderly = true;
	rdmap_raise_error_event(q, error);

	for (index = q->qp.sq.head; index != end; index++) {
		struct tern_send_wqe *wqe = tern_sq_wqe(&q->qp, index);

		if (rdmap_wqe_is_refused(wqe, error, &offending)) {
			tern_send_fail(&q->qp, wqe, rdmap_error_to_status(error),
				       rdmap_peer_why(q, error, &offending, wqe));
			rdmap_fail_request(q, index);
			return;
		}
	}
	tern_qp_fail(&q->qp, rdmap_peer_why(q, error, &offending, NULL));
}
