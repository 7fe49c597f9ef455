// SPDX-License-Identifier: GPL-2.0-only
/*
 * Header prediction, as in TCP. In the middle of a message, a side knows the next packets' headers
 * in full, so it compares them instead of parsing them. The packets of a burst that match form a
 * batch, which shares one check of the key and one entry to the FPU.
 *
 * Any other packet, and any error, is left unread for the ordinary path in receive.c.
 */
#include <tern/compat.h>
#include <tern/core/crc32.h>

#include "ibta.h"
#include "reader.h"

#define MAX_MIDDLE_HEADER_LEN	(TERN_BTH_LEN + TERN_XRCETH_LEN)

/* The packets that have matched a prediction. @header is what they must begin with. */
struct batch {
	u8 header[MAX_MIDDLE_HEADER_LEN];
	u32 header_len;
	u32 psn;		/* The PSN of the first packet. */
	u32 count;
	bool ack_request;
};

static bool batch_icrc_matches(struct tern_reader *reader, const struct tern_crc32_variant *variant,
			       const u8 *masked_header, u32 header_len, u32 index)
{
	u32 len = reader->in.arrival->packet_len;
	u32 crc = reader->hca->ops->rx_seed(reader->in.arrival, len, index);

	crc = tern_crc32(crc, masked_header, header_len);
	crc = variant->run(crc, NULL, reader->at.block + header_len,
			   len - header_len - TERN_ICRC_LEN, TERN_CRC32);
	return ~crc == get_unaligned_le32(reader->at.block + len - TERN_ICRC_LEN);
}

/* Reads up to @limit matching packets, and leaves their payloads in the reader's pieces. */
static void batch_collect(struct tern_reader *reader, struct batch *batch, u32 limit)
{
	bool wire = !reader->in.arrival->av.local;
	u32 len = reader->in.arrival->packet_len;
	const struct tern_crc32_variant *variant = tern_crc32_begin(wire ? len : 0);
	u32 header_len = batch->header_len;
	u8 header[MAX_MIDDLE_HEADER_LEN];

	for (; batch->count < limit; batch->count++) {
		struct tern_piece *piece = &reader->in.pieces[batch->count];
		u32 index = reader->in.index + reader->id_shift + 1 + batch->count;

		tern_cursor_skip_to(&reader->at, reader->next + batch->count * (len + reader->gap));
		if (tern_cursor_peek(&reader->at) < len)
			break;
		memcpy(header, reader->at.block, sizeof(header));
		barrier();
		header[TERN_BTH_VARIANT_BYTE] = 0xff;
		if (!tern_header_follows(header, batch->header, header_len,
					 batch->psn + batch->count))
			break;

		if (wire && !batch_icrc_matches(reader, variant, header, header_len, index)) {
			reader->mispredicted = true;
			break;
		}
		batch->ack_request |= tern_bth_asks_for_ack(header);
		piece->bytes = tern_cursor_take(&reader->at, len) + header_len;
		piece->len = len - header_len - TERN_ICRC_LEN;
	}
	tern_crc32_end(variant);
}

/* Places one batch. Returns whether another may follow at once. */
static bool batch_receive(struct tern_reader *reader, struct tern_hca_qp *q, bool responses)
{
	u32 stride = reader->in.arrival->packet_len + reader->gap, limit;
	struct tern_packet *pkt = &reader->in.pkt;
	struct tern_prediction prediction;
	struct batch batch = {};

	if (!(responses ? tern_rc_predict_responses : tern_message_predict)(q, &prediction))
		return false;

	/* The previous packet has passed the checks of the QP and the P_Key, which these share. */
	tern_packet_set_opcode(pkt, prediction.opcode);
	pkt->solicited = false;
	pkt->payload_len = tern_mtu(q);
	pkt->srqn = prediction.srqn;
	tern_header_build(pkt, batch.header);
	batch.header[TERN_BTH_VARIANT_BYTE] = 0xff;
	batch.header_len = tern_middle_header_len(pkt->traits);
	batch.psn = prediction.psn;

	limit = min3(prediction.packets, (reader->len + reader->gap - reader->next) / stride,
		     tern_batch_limit(stride));
	batch_collect(reader, &batch, limit);
	if (!batch.count)
		return false;

	if (tern_buffer_write(&prediction.buf, prediction.offset, reader->in.pieces,
			      batch.count << q->mtu_shift)) {
		/* The ordinary path reads these packets again, and finds the one that fails. */
		reader->mispredicted = true;
		return false;
	}

	reader->next += batch.count * stride;
	reader->in.index += batch.count;
	if (!responses)
		tern_message_placed(q, batch.count, batch.ack_request);
	else
		q->req.ops->responses_placed(q, batch.count);
	return batch.count == limit;
}

void tern_receive_predicted(struct tern_reader *reader, struct tern_hca_qp *q)
{
	u32 header_len = tern_middle_header_len(reader->in.pkt.traits);
	bool responses = reader->in.pkt.traits & TERN_RESPONSE;

	static_assert(ARRAY_SIZE(reader->in.pieces) >= TERN_BATCH_PACKETS);

	if (reader->in.arrival->packet_len != header_len + tern_mtu(q) + TERN_ICRC_LEN)
		return;
	while (!reader->mispredicted && reader->next < reader->len &&
	       batch_receive(reader, q, responses))
		;
}
