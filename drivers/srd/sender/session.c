// SPDX-License-Identifier: GPL-2.0-only
/*
 * How a sender gets a session by HELLO and WELCOME, and what becomes of its WRs when the session
 * ends by a RESET, a timeout or idleness. A WR that may have taken effect is never carried over to
 * the next session, so no message is delivered twice.
 */
#include "sender.h"

/* HELLOs are repeated with exponential backoff, from 4 ms to about 1 s. */
#define SRD_HELLO_FIRST_WAIT_NS		(4ULL * NSEC_PER_MSEC)
#define SRD_HELLO_MAX_DOUBLINGS		8U

/* Each silent peer of an account lengthens the waits of all, so that many cost little CPU. */
#define SRD_HELLO_WAIT_PER_PEER_NS	(250ULL * NSEC_PER_USEC)

static u64 srd_session_hello_wait(struct srd_sender *sender)
{
	/* Any one path may be dead, so each length of wait is used twice. */
	u64 own = SRD_HELLO_FIRST_WAIT_NS << min(sender->hellos / 2, SRD_HELLO_MAX_DOUBLINGS);
	u64 shared = atomic_read(&sender->account->connecting) * SRD_HELLO_WAIT_PER_PEER_NS;

	return clamp(shared, own, SRD_HELLO_FIRST_WAIT_NS << SRD_HELLO_MAX_DOUBLINGS);
}

void srd_session_stop_hello(struct srd_sender *sender)
{
	if (sender->hellos)
		atomic_dec(&sender->account->connecting);
	sender->hellos = 0;
	sender->next_hello = 0;
}

/*
 * Sends a HELLO if one is due, each by the next path. Returns false if the transmit queue does not
 * admit it, in which case the sender's task will be run again.
 */
bool srd_session_send_hello(struct srd_sender *sender, struct tern_slice *slice)
{
	struct srd_header header;

	if (slice->now < sender->next_hello)
		return true;
	if (!tern_burst_admit(&slice->burst, true))
		return false;

	if (!sender->hellos) {
		sender->nonce = get_random_u32();
		atomic_inc(&sender->account->connecting);
	}
	header = srd_header_for(SRD_HELLO, 0, sender->nonce);
	tern_burst_steer(&slice->burst,
			 sender->flow.flow.base_entropy + sender->hellos % TERN_PATHS);
	srd_burst_add_header(&slice->burst, &header);

	sender->next_hello = slice->now + srd_session_hello_wait(sender);
	sender->hellos++;
	return true;
}

void srd_session_take_welcome(struct srd_sender *sender, const struct srd_rx *rx)
{
	const struct srd_header *header = &rx->header;
	u64 cookie = be64_to_cpu(header->cookie);

	/* A receiver with a coarse clock may reissue the last cookie, which is still in use. */
	if (!sender->hellos || be32_to_cpu(header->psn) != sender->nonce || !cookie ||
	    cookie == sender->last_cookie) {
		srd_count(rx, TERN_RX_STRAY_RESPONSE);
		return;
	}

	sender->cookie = cookie;
	sender->last_cookie = cookie;
	sender->idle_at = srd_now() + SRD_SENDER_IDLE_NS;
	sender->max_payload = clamp(be32_to_cpu(header->max_payload), SRD_MIN_PAYLOAD,
				    SRD_MAX_PAYLOAD);
	sender->features = be16_to_cpu(header->features);
	srd_session_stop_hello(sender);
	srd_count(rx, SRD_SESSIONS);
}

static struct tern_why srd_session_timeout_why(const struct srd_sender *sender)
{
	const union ib_gid *peer = &sender->flow.flow.av.dgid;
	u64 timeout = (u64)READ_ONCE(srd_options.timeout) * MSEC_PER_SEC;

	if (!READ_ONCE(srd_sender_device(sender)->active))
		return TERN_WHY(SRD_PORT_DOWN, TERN_GID(peer), timeout);
	if (sender->cookie)
		return TERN_WHY(SRD_PEER_SILENT, TERN_GID(peer), timeout);
	return TERN_WHY(SRD_NO_WELCOME, TERN_GID(peer), timeout, srd_options.udp_port);
}

/* Does the work of srd_session_end() for one stream. */
static void srd_session_restart_stream(struct srd_sender *sender, struct srd_stream *stream,
				       u64 safe_since, enum ib_wc_status status)
{
	struct srd_wr *wr, *next;
	LIST_HEAD(wrs);

	list_splice_init(&stream->in_flight, &wrs);
	list_splice_tail_init(&stream->writes, &wrs);
	srd_stream_unpark_all(stream);
	while (stream->queued) {
		wr = srd_stream_peek(stream);
		srd_stream_unlink(stream, wr);
		list_add_tail(&wr->node, &wrs);
	}

	list_for_each_entry_safe(wr, next, &wrs, node) {
		bool fails = safe_since == U64_MAX || (wr->sent_at && wr->sent_at < safe_since);

		/* An idle session leaves nothing in doubt, so a WRITE goes on from where it was. */
		if (status == IB_WC_SUCCESS && srd_wqe_is_write(&wr->wqe)) {
			srd_stream_unlink(stream, wr);
			srd_stream_queue(stream, wr);
			continue;
		}
		srd_sender_withdraw(sender, wr);
		if (status == IB_WC_RESP_TIMEOUT_ERR)
			tern_send_fail(&wr->qp->qp, &wr->wqe, status,
				       srd_session_timeout_why(sender));
		if (fails)
			srd_wr_complete(wr, status);
		else
			srd_stream_add(stream, wr);
	}

	tern_recovery_clear(&stream->recovery);
	srd_stream_rewind(stream);
}

/*
 * Ends the session. WRs that were first sent before @safe_since complete with @status, and the
 * others are queued for the next session. With U64_MAX all WRs complete, even the unsent ones.
 */
static void srd_session_end(struct srd_sender *sender, u64 safe_since, enum ib_wc_status status)
{
	srd_backoff_expire(sender, U64_MAX);
	srd_session_restart_stream(sender, &sender->sends, safe_since, status);
	srd_session_restart_stream(sender, &sender->reads, safe_since, status);
	memset(&sender->responses, 0, sizeof(sender->responses));
	sender->marks = 0;
	sender->has_new_responses = false;
	sender->cookie = 0;
	srd_session_stop_hello(sender);
}

/*
 * The receiver does not know the session, but would remember a request that it had taken within
 * memory_us. So the WRs that were first sent within that time have had no effect, and can be sent
 * again. A sixteenth is taken off the time, because the two clocks may differ in speed.
 */
void srd_session_take_reset(struct srd_sender *sender, const struct srd_rx *rx)
{
	u64 memory = (u64)be32_to_cpu(rx->header.memory_us) * NSEC_PER_USEC / 16 * 15;
	u64 now = srd_now();

	srd_count(rx, SRD_SESSIONS_RESET);
	srd_session_end(sender, now - min(now, memory), IB_WC_REM_ABORT_ERR);
}

/*
 * Starts or stops the stream's timeout, and returns whether it has expired. The timeout starts
 * again while this device's own port is within its grace period for an outage.
 */
static bool srd_session_stream_timed_out(struct srd_sender *sender, struct srd_stream *stream,
					 u64 now)
{
	if (!srd_stream_is_active(stream))
		stream->deadline = 0;
	else if (!stream->deadline ||
		 (now >= stream->deadline && tern_port_in_grace(srd_sender_device(sender), true)))
		stream->deadline = now + (u64)READ_ONCE(srd_options.timeout) * NSEC_PER_SEC;
	return stream->deadline && now >= stream->deadline;
}

static bool srd_session_awaits_responses(const struct srd_sender *sender)
{
	return !list_empty(&sender->sends.in_flight) || !list_empty(&sender->write_parts) ||
	       !list_empty(&sender->missed_parts) || !list_empty(&sender->read_requests);
}

/* Ends a session that has made no progress for the timeout, or that has been idle for long. */
void srd_session_check_timeouts(struct srd_sender *sender, u64 now)
{
	bool sends_timed_out = srd_session_stream_timed_out(sender, &sender->sends, now);
	bool reads_timed_out = srd_session_stream_timed_out(sender, &sender->reads, now);

	if (unlikely(sends_timed_out || reads_timed_out)) {
		tern_count(srd_sender_device(sender), TERN_LOCAL_ACK_TIMEOUT_ERR);
		srd_session_end(sender, U64_MAX, IB_WC_RESP_TIMEOUT_ERR);
		sender->sends.deadline = 0;
		sender->reads.deadline = 0;
	} else if (unlikely(now > sender->idle_at) && sender->cookie &&
		   !srd_session_awaits_responses(sender)) {
		srd_session_end(sender, 0, IB_WC_SUCCESS);
	}
}
