// SPDX-License-Identifier: GPL-2.0-only
/*
 * The MPA startup exchange (RFC 5044, RFC 6581): the initiator sends a Request frame, and the
 * responder returns a Reply frame. This file also raises iw_cm's events. A consumer that has
 * connected or accepted gets exactly one event with the outcome, and after a success exactly one
 * more, for the close.
 */
#include <net/tcp_states.h>

#include "../options.h"
#include "../rdmap/qp.h"
#include "../tcp/socket.h"
#include "cm.h"

static void iwarp_cm_put_id(struct iwarp_connection *conn)
{
	conn->id->rem_ref(conn->id);
	conn->id = NULL;
}

/*
 * Raises an event with this end's IRD and ORD. They are swapped because the event's ird becomes
 * the consumer's initiator_depth, and its ord becomes responder_resources.
 */
static int iwarp_cm_event(struct iw_cm_id *id, struct iw_cm_event *event, u16 ird, u16 ord)
{
	event->ird = min_t(u16, ord, TERN_MAX_RD_ATOMIC);
	event->ord = min_t(u16, ird, TERN_MAX_RD_ATOMIC);
	return id->event_handler(id, event);
}

/* Tells the initiator's consumer the outcome. After a failure, this is the id's last event. */
static void iwarp_cm_reply_event(struct iwarp_connection *conn, int status,
				 const struct mpa_message *reply, const struct mpa_terms *terms)
{
	struct iw_cm_event event = {
		.event = IW_CM_EVENT_CONNECT_REPLY,
		.status = status,
		.local_addr = conn->id->m_local_addr,
		.remote_addr = conn->id->m_remote_addr,
		.private_data = reply->data_len ? (void *)reply->data : NULL,
		.private_data_len = reply->data_len,
	};

	if (iwarp_cm_event(conn->id, &event, terms->ird, terms->ord)) {
		/* iw_cm fails only if it cannot allocate a copy of the private data. */
		status = -ENOMEM;
		event.status = status;
		event.private_data = NULL;
		event.private_data_len = 0;
		iwarp_cm_event(conn->id, &event, 0, 0);
	}
	if (status)
		iwarp_cm_put_id(conn);
}

void iwarp_cm_close_event(struct iwarp_connection *conn)
{
	if (!conn->id)
		return;
	iwarp_cm_event(conn->id, &(struct iw_cm_event) { .event = IW_CM_EVENT_CLOSE }, 0, 0);
	iwarp_cm_put_id(conn);
}

/* Sends the first @len bytes of conn->bytes. A new socket has room for any startup frame. */
static int iwarp_handshake_send(struct iwarp_connection *conn, u32 len)
{
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL | MSG_EOR };
	struct kvec vec = { conn->bytes, len };
	int sent = kernel_sendmsg(conn->stream.sock, &msg, &vec, 1, len);

	conn->len = 0;
	if (sent == len)
		return 0;
	return sent < 0 && sent != -EAGAIN ? sent : -ENOMEM;
}

/* Reads no further than the end of the startup frame, since ordinary frames may follow it. */
static int iwarp_handshake_receive(struct iwarp_connection *conn, struct mpa_message *message,
				   bool reply)
{
	int missing;

	while ((missing = mpa_startup_parse(message, reply, conn->bytes, conn->len)) > 0) {
		struct kvec vec = { conn->bytes + conn->len, missing };
		int got = kernel_recvmsg(conn->stream.sock, &(struct msghdr) {}, &vec, 1, missing,
					 MSG_DONTWAIT);

		if (got <= 0)
			return got ?: -ECONNRESET;
		conn->len += got;
	}
	return missing;
}

static struct mpa_message iwarp_handshake_own_message(const struct iw_cm_conn_param *param)
{
	return (struct mpa_message) {
		.crc = READ_ONCE(iwarp_options.crc),
		.ird = param->ird,
		.ord = param->ord,
		.data = param->private_data,
		.data_len = param->private_data_len,
	};
}

/* Builds the initiator's Request, which is sent once TCP has connected. */
void iwarp_handshake_prepare(struct iwarp_connection *conn, const struct iw_cm_conn_param *param)
{
	struct mpa_message *request = &conn->request;

	*request = iwarp_handshake_own_message(param);
	request->revision = READ_ONCE(iwarp_options.mpa_revision);
	request->enhanced = request->revision > 1;
	request->peer_to_peer = request->enhanced && READ_ONCE(iwarp_options.peer_to_peer);
	request->rtr = request->peer_to_peer ? MPA_RTR_WRITE | MPA_RTR_READ : MPA_RTR_NONE;
	conn->len = mpa_startup_build(request, conn->bytes);
}

enum iwarp_cm_state iwarp_handshake_fail(struct iwarp_connection *conn, int err)
{
	if (err == -ETIMEDOUT)
		tern_count(&conn->iwarp->dev, IWARP_HANDSHAKE_TIMEOUTS);
	if (err == -EPROTO || err == -EMSGSIZE)
		tern_count(&conn->iwarp->dev, IWARP_HANDSHAKE_ERRORS);
	/* An eviction has been explained, and the end of the listener or the device is no fault. */
	if (!conn->aborted)
		iwarp_connection_explain(conn, iwarp_handshake_why(conn, err));

	iwarp_qp_withdraw(&conn->stream);
	if (conn->id)
		iwarp_cm_reply_event(conn, err, &(struct mpa_message) {}, &(struct mpa_terms) {});
	return conn->stream.orderly ? IWARP_CM_CLOSING : IWARP_CM_CLOSED;
}

static enum iwarp_cm_state iwarp_handshake_send_request(struct iwarp_connection *conn)
{
	struct sock *sk = conn->stream.sock->sk;
	int err;

	if (BIT(READ_ONCE(sk->sk_state)) & (TCPF_SYN_SENT | TCPF_SYN_RECV))
		return IWARP_CM_CONNECTING;
	err = sock_error(sk) ?: iwarp_handshake_send(conn, conn->len);
	return err ? iwarp_handshake_fail(conn, err) : IWARP_CM_AWAITING_REPLY;
}

/*
 * Starts the QP if the Reply's terms are acceptable. If the IRD is insufficient, or there is no
 * RTR message in common, the initiator says so with a Terminate (RFC 6581).
 */
static int iwarp_handshake_apply_reply(struct iwarp_connection *conn,
				       const struct mpa_message *reply, struct mpa_terms *terms)
{
	enum mpa_result result = mpa_negotiate(&conn->request, reply, true, terms);

	if (result == MPA_INSUFFICIENT_IRD || result == MPA_NO_COMMON_RTR) {
		ddp_tx_configure(&conn->stream.tx, terms);
		local_bh_disable();
		iwarp_stream_terminate(&conn->stream, &conn->iwarp->dev,
				       result == MPA_NO_COMMON_RTR ? IWARP_NO_COMMON_RTR :
								     IWARP_INSUFFICIENT_IRD, NULL);
		local_bh_enable();
	}
	return result == MPA_AGREED ? iwarp_qp_start(&conn->stream, terms) : -EPROTO;
}

static enum iwarp_cm_state iwarp_handshake_await_reply(struct iwarp_connection *conn)
{
	const struct iwarp_address *peer = &conn->stream.peer;
	struct mpa_terms terms = {};
	struct mpa_message reply;
	int err = iwarp_handshake_receive(conn, &reply, true);

	if (err == -EAGAIN)
		return IWARP_CM_AWAITING_REPLY;
	if (!err && reply.data_len > IWARP_MAX_PRIVATE_DATA)
		err = -EMSGSIZE;
	if (!err && reply.reject) {
		iwarp_connection_explain(conn, TERN_WHY(IWARP_REJECTED, TERN_GID(&peer->gid),
							peer->port, reply.data_len));
		iwarp_qp_withdraw(&conn->stream);
		iwarp_cm_reply_event(conn, -ECONNREFUSED, &reply, &terms);
		conn->stream.orderly = true;
		return IWARP_CM_CLOSING;
	}

	err = err ?: iwarp_handshake_apply_reply(conn, &reply, &terms);
	if (err)
		return iwarp_handshake_fail(conn, err);
	iwarp_cm_reply_event(conn, 0, &reply, &terms);
	if (!conn->id)
		iwarp_qp_withdraw(&conn->stream);
	return IWARP_CM_ESTABLISHED;
}

static int iwarp_handshake_send_reply(struct iwarp_connection *conn, struct mpa_message *reply)
{
	mpa_make_reply(&conn->request, reply);
	return iwarp_handshake_send(conn, mpa_startup_build(reply, conn->bytes));
}

enum iwarp_cm_state iwarp_handshake_reject(struct iwarp_connection *conn, const void *data, u8 len)
{
	struct mpa_message reply = { .reject = true, .data = data, .data_len = len };

	conn->stream.orderly = true;
	return iwarp_handshake_send_reply(conn, &reply) ? IWARP_CM_CLOSED : IWARP_CM_CLOSING;
}

static enum iwarp_cm_state iwarp_handshake_await_request(struct iwarp_connection *conn)
{
	int err = iwarp_handshake_receive(conn, &conn->request, false);

	if (err == -EAGAIN)
		return IWARP_CM_AWAITING_REQUEST;
	if (err)
		return iwarp_handshake_fail(conn, err);
	if (conn->request.data_len <= IWARP_MAX_PRIVATE_DATA)
		return IWARP_CM_DELIVERING_REQUEST;

	tern_count(&conn->iwarp->dev, IWARP_HANDSHAKE_ERRORS);
	iwarp_connection_explain(conn, iwarp_handshake_why(conn, -EMSGSIZE));
	return iwarp_handshake_reject(conn, NULL, 0);
}

/* iw_cm refuses the event while the listener's backlog is full. The delivery is then retried. */
static enum iwarp_cm_state iwarp_handshake_deliver_request(struct iwarp_connection *conn)
{
	const struct mpa_message *request = &conn->request;
	struct iw_cm_event event = {
		.event = IW_CM_EVENT_CONNECT_REQUEST,
		.provider_data = (void *)(uintptr_t)conn->number,
		.private_data = request->data_len ? (void *)request->data : NULL,
		.private_data_len = request->data_len,
	};

	if (iwarp_socket_get_addresses(conn->stream.sock, &event.local_addr, &event.remote_addr))
		return iwarp_handshake_fail(conn, -ECONNRESET);
	if (iwarp_cm_event(conn->listener->id, &event, request->ord, request->ird))
		return IWARP_CM_DELIVERING_REQUEST;
	conn->listener = NULL;
	return IWARP_CM_AWAITING_ACCEPT;
}

enum iwarp_cm_state iwarp_handshake_advance(struct iwarp_connection *conn)
{
	if (conn->id && !iwarp_stream_has_qp(&conn->stream))
		return iwarp_handshake_fail(conn, -ECONNABORTED);

	switch (conn->state) {
	case IWARP_CM_CONNECTING:
		return iwarp_handshake_send_request(conn);
	case IWARP_CM_AWAITING_REPLY:
		return iwarp_handshake_await_reply(conn);
	case IWARP_CM_AWAITING_REQUEST:
		return iwarp_handshake_await_request(conn);
	case IWARP_CM_DELIVERING_REQUEST:
		return iwarp_handshake_deliver_request(conn);
	default:
		if (READ_ONCE(conn->stream.sock->sk->sk_state) == TCP_CLOSE)
			return iwarp_handshake_fail(conn, -ECONNRESET);
		return conn->state;
	}
}

/* Sends the Reply and starts the QP. The caller has attached the consumer's id and the QP. */
int iwarp_handshake_accept(struct iwarp_connection *conn, const struct iw_cm_conn_param *param)
{
	struct iw_cm_event event = { .event = IW_CM_EVENT_ESTABLISHED };
	struct mpa_message reply = iwarp_handshake_own_message(param);
	struct mpa_terms terms;
	int err;

	reply.large_frames = READ_ONCE(iwarp_options.large_frames);
	err = iwarp_handshake_send_reply(conn, &reply);
	mpa_negotiate(&conn->request, &reply, false, &terms);
	err = err ?: iwarp_qp_start(&conn->stream, &terms);
	if (err) {
		iwarp_qp_withdraw(&conn->stream);
		iwarp_cm_put_id(conn);
		return tern_refuse(&conn->iwarp->dev.ibdev, err, iwarp_handshake_why(conn, err));
	}

	/*
	 * This event does not wait for the RTR message, since iw_cm has no event with which to
	 * tell the consumer that an accept has failed later.
	 */
	iwarp_cm_event(conn->id, &event, terms.ird, terms.ord);
	return 0;
}
