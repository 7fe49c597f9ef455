// SPDX-License-Identifier: GPL-2.0-only
/*
 * Serves the peer's READ requests (RFC 5040) and atomic requests (RFC 7306). Both kinds arrive on
 * one DDP queue, count against the IRD, and get their responses in the order of their arrival.
 *
 * A request is validated when it arrives, but touches memory only when its response is due. So an
 * atomic never changes what an earlier READ returns. A later WRITE or SEND may overtake either.
 */
#include "qp.h"

/* The attempts at a masked atomic in one slice, while something else keeps changing the word. */
#define MASKED_ATTEMPTS	16

static struct ib_sge rdmap_read_source(const struct iwarp_read *read)
{
	return (struct ib_sge) { read->source_offset, read->len, read->source_stag };
}

static struct ib_sge rdmap_atomic_target(const struct iwarp_atomic *atomic)
{
	return (struct ib_sge) { atomic->offset, sizeof(u64), atomic->stag };
}

/* Checks that the request is the expected one, and that the IRD has room for it. */
static enum iwarp_error rdmap_admit_request(struct iwarp_qp *q, const struct iwarp_frame *frame)
{
	const struct iwarp_responder *resp = &q->resp;

	if (frame->msn != resp->read_msn)
		return rdmap_refuse_msn(q, frame, resp->read_msn);
	if (resp->read_msn - resp->response_msn >= q->terms.ird)
		return rdmap_refuse(q, IWARP_NO_BUFFER,
				    TERN_WHY(IWARP_TOO_MANY_READS, q->terms.ird));
	return IWARP_NO_ERROR;
}

static struct iwarp_request *rdmap_append_request(struct iwarp_responder *resp, u8 opcode)
{
	struct iwarp_request *request = &resp->requests[resp->read_msn++ & resp->mask];

	request->opcode = opcode;
	resp->last_write_len = 0;
	return request;
}

/* Validates a READ request and queues it for rdmap_send_response(). */
enum iwarp_error rdmap_queue_read_request(struct iwarp_qp *q, const struct iwarp_frame *frame)
{
	struct ib_sge range = rdmap_read_source(&frame->read);
	struct tern_buffer buf = tern_peer_buffer(&q->qp, &q->qp.rq.side, &range,
						  IB_ACCESS_REMOTE_READ);
	enum iwarp_error error = rdmap_admit_request(q, frame);

	if (error != IWARP_NO_ERROR)
		return error;
	if (tern_buffer_check(&buf))
		return rdmap_refuse_access(q, &buf);
	if (frame->read.len > TERN_MAX_MESSAGE)
		return rdmap_refuse(q, IWARP_OUT_OF_BOUNDS, TERN_WHY(IWARP_READ_TOO_LONG,
								     frame->read.len,
								     TERN_MAX_MESSAGE));

	rdmap_append_request(&q->resp, frame->opcode)->read = frame->read;
	tern_count(q->qp.dev, TERN_RX_READ_REQUESTS);
	return IWARP_NO_ERROR;
}

/* Validates an atomic request and queues it for rdmap_send_response(). */
enum iwarp_error rdmap_queue_atomic_request(struct iwarp_qp *q, const struct mpa_fpdu *fpdu,
					    const struct iwarp_frame *frame)
{
	enum iwarp_error error = rdmap_admit_request(q, frame);
	u8 header[IWARP_ATOMIC_REQUEST_LEN];
	struct iwarp_atomic atomic;
	struct tern_buffer buf;
	struct ib_sge word;

	if (error != IWARP_NO_ERROR)
		return error;
	if (mpa_fpdu_copy(fpdu, IWARP_UNTAGGED_LEN, sizeof(header), header))
		return rdmap_refuse(q, IWARP_STREAM_FAILURE, TERN_WHY(IWARP_UNREADABLE));
	if (!iwarp_atomic_request_parse(&atomic, header))
		return rdmap_refuse(q, IWARP_BAD_OPCODE, TERN_WHY(IWARP_ATOMIC_UNKNOWN, atomic.op));
	if (!IS_ALIGNED(atomic.offset, sizeof(u64)))
		return rdmap_refuse(q, IWARP_STREAM_FAILURE,
				    TERN_WHY(IWARP_ATOMIC_MISALIGNED, atomic.offset));

	word = rdmap_atomic_target(&atomic);
	buf = tern_peer_buffer(&q->qp, &q->qp.rq.side, &word, IB_ACCESS_REMOTE_ATOMIC);
	if (tern_buffer_check(&buf))
		return rdmap_refuse_access(q, &buf);

	rdmap_append_request(&q->resp, frame->opcode)->atomic = atomic;
	tern_count(q->qp.dev, IWARP_RX_ATOMIC_REQUESTS);
	return IWARP_NO_ERROR;
}

/*
 * The key was valid when the request arrived, but its memory cannot be used now. The request's
 * headers are rebuilt, since the Terminate has to include them.
 */
static void rdmap_fail_response(struct iwarp_qp *q, const struct iwarp_request *request,
				const struct tern_buffer *buf)
{
	struct iwarp_frame frame = {
		.opcode = request->opcode, .last = true, .msn = q->resp.response_msn,
	};
	u8 headers[IWARP_READ_REQUEST_LEN] = {};

	if (request->opcode == IWARP_READ_REQUEST)
		frame.read = request->read;
	else
		frame.payload_len = IWARP_ATOMIC_REQUEST_LEN;
	iwarp_headers_build(&frame, headers);
	rdmap_terminate(q, rdmap_refuse_access(q, buf), headers);
}

static void rdmap_finish_response(struct iwarp_qp *q)
{
	q->resp.response_sent = 0;
	q->resp.response_msn++;
	q->response_next = false;
}

/*
 * A READ response is always copied. The memory's owner may revoke access at any time, and must be
 * sure that nothing reads the memory afterwards.
 */
static int rdmap_send_read_response(struct iwarp_qp *q, const struct iwarp_request *request)
{
	const struct iwarp_read *read = &request->read;
	struct ib_sge range = rdmap_read_source(read);
	struct tern_buffer buf = tern_peer_buffer(&q->qp, &q->qp.sq.side, &range,
						  IB_ACCESS_REMOTE_READ);
	struct iwarp_responder *resp = &q->resp;
	struct iwarp_frame frame = {
		.opcode = IWARP_READ_RESPONSE,
		.stag = read->sink_stag,
		.offset = read->sink_offset + resp->response_sent,
	};
	int err = rdmap_add_frame(q, &frame, &buf, resp->response_sent, read->len);

	if (err == -EACCES)
		rdmap_fail_response(q, request, &buf);
	if (err)
		return err;

	resp->response_sent += frame.payload_len;
	if (frame.last)
		rdmap_finish_response(q);
	return 0;
}

/*
 * Returns 0, or an error of tern_buffer_atomic(). No instruction does a masked operation, so that
 * is a loop of compare-and-swap, whose first attempt guesses the word's value. The memory's owner
 * could make every attempt fail, so after a few the rest is left to a later slice.
 */
static int rdmap_update_word(struct iwarp_qp *q, const struct iwarp_atomic *atomic,
			     const struct tern_buffer *buf, u64 *original)
{
	u64 expected = 0;

	if (iwarp_atomic_is_plain(atomic))
		return tern_buffer_atomic(buf, atomic->op == IWARP_FETCH_ADD ? TERN_FETCH_ADD :
									       TERN_COMPARE_SWAP,
					  atomic->data, atomic->compare, original);

	for (u32 attempt = 0; attempt < MASKED_ATTEMPTS; attempt++) {
		int err = tern_buffer_atomic(buf, TERN_COMPARE_SWAP,
					     iwarp_atomic_apply(atomic, expected), expected,
					     original);

		if (err || *original == expected)
			return err;
		expected = *original;
	}
	tern_task_schedule(&q->qp.sq.side.task);
	return -EAGAIN;
}

/* The result is kept, so that the operation acts once even if the batch has no room at first. */
static int rdmap_send_atomic_response(struct iwarp_qp *q, const struct iwarp_request *request)
{
	struct ib_sge word = rdmap_atomic_target(&request->atomic);
	struct tern_buffer buf = tern_peer_buffer(&q->qp, &q->qp.sq.side, &word,
						  IB_ACCESS_REMOTE_ATOMIC);
	struct iwarp_responder *resp = &q->resp;
	u8 header[IWARP_ATOMIC_RESPONSE_LEN];
	int err;

	if (!resp->atomic_done) {
		err = rdmap_update_word(q, &request->atomic, &buf, &resp->original);
		if (err == -EACCES)
			rdmap_fail_response(q, request, &buf);
		if (err)
			return err;
		resp->atomic_done = true;
	}

	iwarp_atomic_response_build(&(struct iwarp_atomic_response) {
		.id = request->atomic.id, .original = resp->original,
	}, header);
	err = rdmap_add_short_message(q, IWARP_ATOMIC_RESPONSE, resp->atomic_msn, header);
	if (err)
		return err;

	resp->atomic_done = false;
	resp->atomic_msn++;
	rdmap_finish_response(q);
	return 0;
}

/* Adds the next frame of the oldest response to the batch. transmit.c explains the results. */
int rdmap_send_response(struct iwarp_qp *q)
{
	const struct iwarp_responder *resp = &q->resp;
	const struct iwarp_request *request = &resp->requests[resp->response_msn & resp->mask];

	if (request->opcode == IWARP_ATOMIC_REQUEST)
		return rdmap_send_atomic_response(q, request);
	return rdmap_send_read_response(q, request);
}
