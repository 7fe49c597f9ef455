// SPDX-License-Identifier: GPL-2.0-only
/*
 * One slice of receiving on a stream: takes complete frames from MPA in order, has each executed,
 * and detects the end of the TCP connection. An invalid frame ends the stream with a Terminate.
 */
#include <net/tcp.h>
#include <tern/compat.h>

#include "qp.h"

/*
 * The budget of a slice. It is larger than the sender's, so that when both ends share a CPU, bytes
 * do not pile up in the socket and drop out of the cache.
 */
#define SLICE_BYTES	SZ_512K
#define SLICE_FRAMES	512

/* Each of these opcodes calls for a response, or makes room under the ORD. */
#define REQUESTS_AND_RESPONSES	(BIT(IWARP_READ_REQUEST) | BIT(IWARP_READ_RESPONSE) | \
				 BIT(IWARP_ATOMIC_REQUEST) | BIT(IWARP_ATOMIC_RESPONSE))

static bool rdmap_is_greeting(const struct iwarp_frame *frame)
{
	return frame->opcode == IWARP_WRITE && !frame->payload_len &&
	       (frame->offset & IWARP_GREETING_MASK) == IWARP_GREETING;
}

/*
 * The first frame lets an MPA responder start sending. If the frame is a greeting, the responder
 * greets in return, and either end may switch to large frames.
 */
static void rdmap_note_first_frame(struct iwarp_qp *q, const struct iwarp_frame *frame)
{
	q->got_first_frame = true;
	q->tx_blocked_until = 0;
	if (!rdmap_is_greeting(frame))
		return;

	if (!q->terms.initiator && q->terms.rtr == MPA_RTR_WRITE)
		q->rtr_to_send = MPA_RTR_WRITE;
	if (frame->offset & IWARP_TAKES_LARGE && q->offers_large_frames && !q->terms.large_frames) {
		q->terms.large_frames = true;
		tern_count(q->qp.dev, IWARP_LARGE_FRAME_STARTS);
	}
}

static __cold void rdmap_refuse_headers(struct iwarp_qp *q, const struct mpa_fpdu *fpdu,
					enum iwarp_error error)
{
	tern_count(q->qp.dev, TERN_RX_MALFORMED);
	tern_qp_fail(&q->qp, iwarp_headers_why(fpdu->headers, error));
}

/* Ends the stream after mpa_rx_peek() has failed with @err. */
static __cold void rdmap_refuse_fpdu(struct iwarp_qp *q, const struct mpa_fpdu *fpdu, int err)
{
	bool bad_crc = err == -EBADMSG;

	tern_count(q->qp.dev, bad_crc ? TERN_RX_BAD_CRC : TERN_RX_MALFORMED);
	tern_qp_fail(&q->qp,
		     bad_crc ? TERN_WHY(IWARP_BAD_CRC, fpdu->len) : TERN_WHY(IWARP_UNREADABLE));
	rdmap_terminate(q, bad_crc ? IWARP_BAD_CRC : IWARP_STREAM_FAILURE, NULL);
}

/* Returns true if the frame has been consumed and the QP has not failed. */
static __always_inline bool rdmap_receive_frame(struct iwarp_qp *q, const struct mpa_fpdu *fpdu)
{
	struct iwarp_frame frame;
	int error = iwarp_headers_parse(&frame, fpdu->headers);

	if (error == IWARP_NO_ERROR)
		error = rdmap_execute(q, fpdu, &frame);
	else
		rdmap_refuse_headers(q, fpdu, error);

	if (unlikely(error != IWARP_NO_ERROR)) {
		if (error != IWARP_RETRY_LATER)
			rdmap_terminate(q, error, fpdu->headers);
		return false;
	}

	q->may_send_more |= !q->got_first_frame || BIT(frame.opcode) & REQUESTS_AND_RESPONSES;
	if (unlikely(!q->got_first_frame))
		rdmap_note_first_frame(q, &frame);
	mpa_rx_advance(&q->stream->rx, fpdu);
	q->resp.frame_due = 0;
	tern_count(q->qp.dev, TERN_RCVD_PKTS);
	tern_count_add(q->qp.dev, TERN_RCVD_BYTES, fpdu->len);
	return tern_qp_sends(&q->qp);
}

/* Returns true if it stopped because no complete frame is left. */
static bool rdmap_receive_frames(struct iwarp_qp *q)
{
	struct mpa_fpdu fpdu __uninitialized;
	u32 frames, bytes = 0;

	for (frames = 0; frames < SLICE_FRAMES && bytes < SLICE_BYTES; frames++) {
		int err = mpa_rx_peek(&q->stream->rx, q->terms.crc, &fpdu);

		if (!err && (tern_injecting() || unlikely(q->resp.frame_due)))
			err = rdmap_risk_received_frame(q, &fpdu);
		if (err == -EAGAIN || err == -EBUSY)
			return err == -EAGAIN;
		if (err) {
			rdmap_refuse_fpdu(q, &fpdu, err);
			return false;
		}
		if (!rdmap_receive_frame(q, &fpdu))
			return false;
		if (!q->stream->rx.available)
			return true;
		bytes += fpdu.len;
	}
	tern_task_schedule(&q->qp.sq.side.task);
	return false;
}

static bool rdmap_stream_ended(const struct iwarp_stream *stream, const struct sock *sk)
{
	return READ_ONCE(sk->sk_shutdown) & RCV_SHUTDOWN || READ_ONCE(sk->sk_err) ||
	       stream->send_error;
}

static struct tern_why rdmap_broken_stream_why(const struct iwarp_stream *stream, struct sock *sk)
{
	const union ib_gid *peer = &stream->peer.gid;
	int error = stream->send_error ?: READ_ONCE(sk->sk_err);

	if (tcp_sk(sk)->urg_data)
		return TERN_WHY(IWARP_URGENT_DATA, TERN_GID(peer));
	switch (error) {
	case 0:
		return TERN_WHY(IWARP_CLOSED_IN_MID_FRAME, TERN_GID(peer), stream->rx.available);
	case ECONNRESET:
	case EPIPE:
		return TERN_WHY(IWARP_RESET, TERN_GID(peer));
	/* After a timeout, TCP reports the last error from ICMP or ARP if there was one. */
	case ETIMEDOUT:
	case EHOSTUNREACH:
	case ENETUNREACH:
		return TERN_WHY(IWARP_PEER_SILENT, TERN_GID(peer), error);
	default:
		return TERN_WHY(IWARP_TCP_ERROR, TERN_GID(peer), error);
	}
}

static __cold void rdmap_break_stream(struct iwarp_qp *q, struct sock *sk)
{
	q->stream->orderly = false;
	tern_count(q->qp.dev, IWARP_CONNECTIONS_BROKEN);
	rdmap_complete_requests(q);
	tern_qp_fail(&q->qp, rdmap_broken_stream_why(q->stream, sk));
}

/* The close is orderly only if the peer's FIN came at a frame boundary. */
static void rdmap_end_stream(struct iwarp_qp *q, struct sock *sk)
{
	struct iwarp_stream *stream = q->stream;

	if (sk->sk_state != TCP_CLOSE_WAIT || stream->rx.available || stream->send_error) {
		rdmap_break_stream(q, sk);
		return;
	}
	stream->orderly = true;
	rdmap_close(q);
}

/* The caller has locked both of the QP's sides, and the socket. */
static void rdmap_receive_locked(struct iwarp_qp *q, struct sock *sk)
{
	struct iwarp_stream *stream = q->stream;
	bool drained;
	int spill;

	if (tern_side_awaits_pages(&q->qp.rq.side))
		return;
	/* MPA never uses TCP urgent data, and tcp_inq() would not count the bytes after it. */
	if (unlikely(tcp_sk(sk)->urg_data)) {
		rdmap_break_stream(q, sk);
		return;
	}

	/*
	 * The next post is probably an answer, for which the peer waits. Unless a stream of posts
	 * is under way, its doorbell need not spend time on deciding whether to defer it.
	 */
	if (q->qp.user)
		q->qp.sq.gathers = q->qp.sq.gather.streak;

	mpa_rx_open(&stream->rx, sk);
	drained = rdmap_receive_frames(q);
	spill = mpa_rx_close(&stream->rx, sk);
	if (spill > 0)
		tern_count(q->qp.dev, IWARP_RX_SPILLED_FRAMES);
	else if (spill)
		iwarp_qp_retry_in(q, IWARP_NO_MEMORY_RETRY_US);

	if (drained && rdmap_stream_ended(stream, sk))
		rdmap_end_stream(q, sk);
}

/* Receives from a task or a doorbell. The caller has locked the QP's send side. */
void rdmap_receive(struct iwarp_qp *q)
{
	struct sock *sk = q->stream->sock->sk;

	/* This check needs no lock, since any later event on the socket wakes the QP again. */
	if (skb_queue_empty_lockless(&sk->sk_receive_queue) && !rdmap_stream_ended(q->stream, sk))
		return;

	spin_lock(&q->qp.rq.side.lock);
	if (iwarp_qp_lock_socket(q, sk)) {
		rdmap_receive_locked(q, sk);
		bh_unlock_sock(sk);
	}
	spin_unlock(&q->qp.rq.side.lock);
}

/*
 * Receives from within TCP's data_ready callback, which has the socket locked. The socket's lock
 * comes last in the lock order, so the sides' locks can only be tried. Returns true if nothing is
 * left for @task to do.
 */
bool rdmap_try_receive(struct tern_task *task, struct sock *sk)
{
	struct iwarp_qp *q = container_of(task, struct iwarp_qp, socket_task);
	struct tern_qp *qp = &q->qp;
	bool done = false;

	if (!spin_trylock(&qp->sq.side.lock))
		return false;
	if (tern_qp_state(qp) == IB_QPS_RTS && q->stream->sock->sk == sk &&
	    spin_trylock(&qp->rq.side.lock)) {
		rdmap_receive_locked(q, sk);
		done = !q->may_send_more;
		spin_unlock(&qp->rq.side.lock);
	}
	spin_unlock(&qp->sq.side.lock);
	return done;
}
