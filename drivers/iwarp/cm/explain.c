// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds out why a connection could not be opened. iw_cm's events carry only an errno, and a
 * listener gets no event at all for a peer that fails before its Request is delivered.
 */
#include "../options.h"
#include "cm.h"

void iwarp_connection_explain(struct iwarp_connection *conn, struct tern_why why)
{
	tern_record_for_connection(&conn->iwarp->dev, &conn->owner, conn->qpn, why);
}

static struct tern_why iwarp_timeout_why(const struct iwarp_connection *conn)
{
	const struct iwarp_address *peer = &conn->stream.peer;
	u32 timeout = iwarp_handshake_timeout_ms();

	switch (conn->state) {
	case IWARP_CM_CONNECTING:
		return TERN_WHY(IWARP_CONNECT_TIMEOUT, TERN_GID(&peer->gid), peer->port, timeout);
	case IWARP_CM_DELIVERING_REQUEST:
		return TERN_WHY(IWARP_BACKLOG_FULL, TERN_GID(&peer->gid), timeout);
	case IWARP_CM_AWAITING_ACCEPT:
		return TERN_WHY(IWARP_NOT_ACCEPTED, TERN_GID(&peer->gid), timeout);
	default:
		return TERN_WHY(IWARP_HANDSHAKE_TIMEOUT, TERN_GID(&peer->gid),
				conn->state == IWARP_CM_AWAITING_REPLY, timeout);
	}
}

/* Examines the peer's startup frame again, which is still in conn->bytes. */
static struct tern_why iwarp_startup_why(const struct iwarp_connection *conn)
{
	const union ib_gid *peer = &conn->stream.peer.gid;
	bool reply = conn->state == IWARP_CM_AWAITING_REPLY;
	struct mpa_message message;
	struct mpa_terms terms;
	u16 data_len;
	u8 revision;

	if (!mpa_startup_peek(reply, conn->bytes, conn->len, &revision, &data_len))
		return TERN_WHY(IWARP_NOT_MPA, TERN_GID(peer), reply);
	if (mpa_startup_parse(&message, reply, conn->bytes, conn->len))
		return TERN_WHY(IWARP_BAD_STARTUP_FRAME, reply, TERN_GID(peer), revision, data_len);
	if (message.data_len > IWARP_MAX_PRIVATE_DATA)
		return TERN_WHY(IWARP_LONG_PRIVATE_DATA, TERN_GID(peer), message.data_len);

	switch (mpa_negotiate(&conn->request, &message, true, &terms)) {
	case MPA_BAD_REVISION:
		return TERN_WHY(IWARP_HIGHER_REVISION, TERN_GID(peer), revision,
				conn->request.revision);
	case MPA_INSUFFICIENT_IRD:
		return TERN_WHY(IWARP_DEPTH_TOO_GREAT, TERN_GID(peer), terms.ird,
				TERN_MAX_RD_ATOMIC);
	default:
		return TERN_WHY(IWARP_NO_COMMON_RTR, TERN_GID(peer));
	}
}

/* Returns why the handshake has failed with @err, a negative errno, in its present state. */
struct tern_why iwarp_handshake_why(const struct iwarp_connection *conn, int err)
{
	const struct iwarp_address *peer = &conn->stream.peer;

	switch (err) {
	case -ECONNREFUSED:
		return TERN_WHY(IWARP_NOBODY_LISTENS, TERN_GID(&peer->gid), peer->port);
	case -ETIMEDOUT:
		return iwarp_timeout_why(conn);
	case -ECONNRESET:
	case -EPIPE:
		return TERN_WHY(IWARP_HANDSHAKE_CLOSED, TERN_GID(&peer->gid));
	case -ECONNABORTED:
		return TERN_WHY(IWARP_QP_WITHDRAWN, TERN_GID(&peer->gid));
	case -ENOMEM:
		return TERN_WHY(IWARP_NO_MEMORY);
	case -EPROTO:
	case -EMSGSIZE:
		if (conn->state == IWARP_CM_AWAITING_REQUEST ||
		    conn->state == IWARP_CM_AWAITING_REPLY)
			return iwarp_startup_why(conn);
		fallthrough;
	default:
		return TERN_WHY(IWARP_HANDSHAKE_TCP_ERROR, -err, TERN_GID(&peer->gid));
	}
}
