// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cuts wide packets into the standard packets that they stand for; see common/wide.h.
 *
 * The payloads of a burst's wide packets are joined by reference into the reader's *rest*, and
 * standard packets are taken from its front. Those that the side predicts are placed as a batch,
 * and any other goes to RC as if it had come by itself. If a burst ends within a standard packet,
 * the start of that packet is copied, and becomes the side's *carry* until the next burst.
 *
 * A standard packet that lacks some of its bytes is lost, and the requester finds that as usual.
 */
#include "ibta.h"
#include "reader.h"

/**
 * struct unpacker - the delivery of one wide packet, and of those that continue it
 * @q: the QP
 * @rest: the reader's rest
 * @in: the wide packet, whose headers the standard packets take over
 * @responses: the packets are READ responses
 * @first: the next standard packet starts its message
 * @last: the rest ends its message
 * @solicited: the message asks for an event
 * @ack_request: the last standard packet that is complete asks for an ACK
 * @ack_flags: what the message's last packet says about piggybacked ACKs
 * @predicts: the next standard packets may be placed as a batch
 */
struct unpacker {
	struct tern_hca_qp *q;
	struct tern_rest *rest;
	struct tern_inbound *in;
	bool responses;
	bool first;
	bool last;
	bool solicited;
	bool ack_request;
	u8 ack_flags;
	bool predicts;
};

/* Removes @len bytes from the front of the rest. If @pieces is not NULL, lists them there. */
static __always_inline u32 rest_take(struct tern_rest *rest, u32 len, struct tern_piece *pieces)
{
	struct tern_piece *piece = rest->pieces + rest->first;
	u32 count = 0;

	for (rest->len -= len; len && len >= piece->len; len -= piece++->len)
		if (pieces)
			pieces[count++] = *piece;
	if (len) {
		if (pieces)
			pieces[count++] = (struct tern_piece) { piece->bytes, len };
		piece->bytes += len;
		piece->len -= len;
	}
	rest->first = piece - rest->pieces;
	return count;
}

/* Moves the pieces to the front, and returns how many there are. */
static u32 rest_compact(struct tern_rest *rest)
{
	u32 count = 0;

	while (rest->first < rest->end)
		rest->pieces[count++] = rest->pieces[rest->first++];
	rest->first = 0;
	rest->end = count;
	return count;
}

static void rest_open(struct tern_rest *rest, struct tern_wide *wide)
{
	struct tern_carry *carry = wide->carry;

	wide->carry = NULL;
	rest->open = true;
	rest->carry = carry;
	rest->first = 0;
	rest->end = !!carry;
	rest->len = carry ? carry->len : 0;
	if (!carry)
		return;
	rest->operation = carry->operation;
	rest->psn = carry->psn;
	rest->srqn = carry->srqn;
	rest->pieces[0] = (struct tern_piece) { carry->bytes, carry->len };
}

/* The side's lock is about to be dropped, and the skb to be freed. */
void tern_keep_wide_rest(struct tern_reader *reader, struct tern_hca_qp *q, bool responses)
{
	struct tern_wide *wide = (responses ? q->req.flow : q->resp.flow)->wide;
	struct tern_rest *rest = &reader->rest;
	struct tern_carry *carry;

	carry = rest->len ? tern_qp_kmalloc(q, struct_size(carry, bytes, rest->len), 0) : NULL;
	if (carry) {
		carry->psn = rest->psn;
		carry->srqn = rest->srqn;
		carry->len = rest->len;
		carry->operation = rest->operation;
		tern_pieces_copy(carry->bytes, rest->pieces + rest->first, rest->end - rest->first);
	}
	wide->carry = carry;
	kfree(rest->carry);
	rest->open = false;
}

static u8 unpack_middle_operation(const struct tern_packet *pkt)
{
	if (pkt->traits & TERN_RESPONSE)
		return IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE;
	return pkt->traits & TERN_WRITE ? IB_OPCODE_RDMA_WRITE_MIDDLE : IB_OPCODE_SEND_MIDDLE;
}

/*
 * Adds a wide packet's payload to the rest. If the packet does not continue the rest, both lose the
 * bytes that belong to an incomplete standard packet. Returns false if nothing is left.
 */
static bool unpack_join(struct unpacker *u)
{
	const struct tern_packet *pkt = &u->in->pkt;
	u32 offset = pkt->grain * TERN_WIDE_GRAIN, mtu = tern_mtu(u->q);
	u8 operation = unpack_middle_operation(pkt);
	struct tern_rest *rest = u->rest;
	bool continues = offset && rest->len == offset && rest->psn == pkt->psn &&
			 rest->operation == operation && rest->srqn == pkt->srqn &&
			 rest_compact(rest) + u->in->piece_count < TERN_MAX_PIECES;

	if (!continues) {
		rest->operation = operation;
		rest->psn = pkt->psn;
		rest->srqn = pkt->srqn;
		rest->len = 0;
		rest->first = 0;
		rest->end = 0;
	}
	for (u32 i = 0; i < u->in->piece_count; i++)
		rest->pieces[rest->end++] = u->in->pieces[i];
	rest->len += pkt->payload_len;

	if (offset && !continues) {
		rest_take(rest, min(mtu - offset, rest->len), NULL);
		rest->psn = (rest->psn + 1) & TERN_BTH_PSN;
	}
	return rest->len;
}

/* Adds the payloads of the wide packets that follow as predicted. Returns whether any do. */
static bool unpack_collect(struct unpacker *u, struct tern_reader *reader)
{
	u32 width = u->in->arrival->packet_len - TERN_WIDE_HEADER_LEN - TERN_ICRC_LEN, count;
	struct tern_packet *pkt = &u->in->pkt;
	struct tern_rest *rest = u->rest;
	struct tern_middle middle;

	if (u->last || u->ack_request || reader->next >= reader->len ||
	    (width | rest->len) % TERN_WIDE_GRAIN || width > TERN_MAX_WIDE_PAYLOAD ||
	    width < tern_mtu(u->q))
		return false;

	tern_packet_set_opcode(pkt, TERN_OPCODE_WIDE | rest->operation);
	pkt->psn = rest->psn + (rest->len >> u->q->mtu_shift);
	pkt->grain = (rest->len & (tern_mtu(u->q) - 1)) / TERN_WIDE_GRAIN;
	pkt->payload_len = width;
	tern_middle_init(&middle, pkt, u->q->mtu_shift);

	/* A standard packet takes at most one piece of these, and must not have too many. */
	if (rest_compact(rest) >= TERN_MAX_PIECES)
		return false;
	count = tern_read_middles(reader, &middle, TERN_BATCH_PACKETS, rest->pieces + rest->end,
				  &u->ack_request);
	tern_reader_skip(reader, count);
	rest->end += count;
	rest->len += count * width;
	return count;
}

/* Places as many of the next @count standard packets as the side predicts, and returns how many. */
static u32 unpack_place_batch(struct unpacker *u, u32 count)
{
	struct tern_prediction prediction __uninitialized;
	struct tern_rest *rest = u->rest;
	struct tern_hca_qp *q = u->q;
	u32 placed;

	if (!tern_rc_predict(q, u->responses, &prediction) ||
	    !tern_prediction_covers(&prediction, q->service | rest->operation, rest->psn,
				    rest->srqn))
		return 0;

	placed = min(count, prediction.packets);
	if (tern_buffer_write(&prediction.buf, prediction.offset, rest->pieces + rest->first,
			      placed << q->mtu_shift))
		return 0;
	rest_take(rest, placed << q->mtu_shift, NULL);
	tern_rc_placed(q, u->responses, placed, u->ack_request && placed == count && !u->last);
	return placed;
}

/* Gives RC the next standard packet, which is the last complete one if @final is set. */
static void unpack_deliver_one(struct unpacker *u, bool final)
{
	struct tern_packet *pkt = &u->in->pkt;
	struct tern_rest *rest = u->rest;
	struct tern_hca_qp *q = u->q;

	tern_packet_set_opcode(pkt, q->service |
			       tern_operation_at(rest->operation, u->first, final && u->last));
	pkt->psn = rest->psn;
	pkt->payload_len = min(rest->len, tern_mtu(q));
	pkt->solicited = final && u->solicited;
	pkt->ack_request = final && u->ack_request;
	pkt->ack_flags = final && u->last ? u->ack_flags : 0;
	u->in->piece_count = rest_take(rest, pkt->payload_len, u->in->pieces);
	u->first = false;

	/* An earlier packet may have ended the connection. */
	if (u->responses && tern_qp_sends(&q->qp))
		q->req.ops->receive(q, u->in);
	else if (!u->responses && tern_qp_receives(&q->qp))
		tern_rc_receive_request(q, u->in);
}

/* Delivers the standard packets that are complete. */
static void unpack_deliver(struct unpacker *u)
{
	u32 shift = u->q->mtu_shift, len = u->rest->len;
	u32 left = u->last ? tern_packet_count(len, shift) : len >> shift;

	while (left) {
		u32 middles = left - u->last;
		u32 count = u->predicts && middles ? unpack_place_batch(u, middles) : 0;

		if (!count) {
			unpack_deliver_one(u, left == 1);
			count = 1;
		}
		u->predicts = true;
		u->rest->psn = (u->rest->psn + count) & TERN_BTH_PSN;
		left -= count;
	}
	u->ack_request = false;
}

static bool unpack_is_valid(const struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	if (pkt->traits & TERN_FIRST)
		return !pkt->grain && pkt->payload_len >= tern_mtu(q);
	return pkt->grain * TERN_WIDE_GRAIN < tern_mtu(q) && pkt->payload_len;
}

/* Delivers the reader's present packet, which is wide, and the wide packets that continue it. */
void tern_receive_wide(struct tern_reader *reader, struct tern_hca_qp *q)
{
	const struct tern_packet *pkt = &reader->in.pkt;
	struct unpacker u = {
		.q = q, .rest = &reader->rest, .in = &reader->in,
		.responses = pkt->traits & TERN_RESPONSE,
		.first = pkt->traits & TERN_FIRST, .last = pkt->traits & TERN_LAST,
		.solicited = pkt->solicited, .ack_request = pkt->ack_request,
		.ack_flags = pkt->ack_flags,
		/* The burst's first standard packet goes to RC, which notes the burst's path. */
		.predicts = reader->rest.open && !(pkt->traits & TERN_FIRST),
	};
	bool more;

	if (!unpack_is_valid(q, pkt)) {
		tern_qp_drop(&q->qp, TERN_RX_MALFORMED,
			     TERN_WHY(WIDE_PACKET_INVALID, pkt->payload_len,
				      pkt->grain * TERN_WIDE_GRAIN));
		return;
	}
	if (!u.rest->open)
		rest_open(u.rest, (u.responses ? q->req.flow : q->resp.flow)->wide);
	if (!unpack_join(&u))
		return;
	do {
		more = unpack_collect(&u, reader);
		unpack_deliver(&u);
	} while (more);
}
