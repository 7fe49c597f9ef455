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

/* The flags in the BTH's last word, in the form of tern_middle_rest(). */
#define REST_ACK_REQ	((u64)swab32(TERN_BTH_ACK_REQ))
#define REST_SELECTIVE	((u64)swab32(TERN_BTH_SELECTIVE))

/*
 * Compares @count contiguous packets with @middle, and returns how many match. Each word is read
 * once, and goes into @heads, so the headers that were compared are those whose ICRC is checked.
 */
static noinline u32 batch_match(const u8 *packet, u32 stride, u32 count, struct tern_middle *middle,
				struct tern_crc_head *heads)
{
	struct tern_middle expected = *middle;
	u64 compared = (expected.len == TERN_BTH_LEN ? U32_MAX : U64_MAX) &
		       ~(REST_ACK_REQ | REST_SELECTIVE);
	struct tern_crc_head *head = heads;

	for (; head < heads + count; packet += stride, expected.position += expected.step) {
		u64 base = get_unaligned_le64(packet) | TERN_BTH_VARIANT_MASK;
		u64 rest = get_unaligned_le64(packet + sizeof(u64));

		OPTIMIZER_HIDE_VAR(rest);
		if (base != expected.base || (rest ^ tern_middle_rest(&expected)) & compared)
			break;
		*head++ = (struct tern_crc_head) { expected.base, rest };
	}
	middle->position = expected.position;
	return head - heads;
}

/* Lists the payloads of up to @limit packets that match @middle, and their headers' two words. */
static u32 batch_find(struct tern_reader *reader, struct tern_middle middle, u32 limit,
		      struct tern_piece *payloads, struct tern_crc_head *headers)
{
	u32 len = reader->in.arrival->packet_len, stride = len + reader->gap, count = 0;
	u32 payload_len = len - middle.len - TERN_ICRC_LEN, contiguous, matched;

	do {
		const u8 *packet;

		tern_cursor_skip_to(&reader->at, reader->next + count * stride);
		contiguous = (tern_cursor_peek(&reader->at) + reader->gap) / stride;
		contiguous = min(contiguous, limit - count);
		packet = reader->at.block;
		matched = batch_match(packet, stride, contiguous, &middle, headers + count);
		count += matched;
		for (u32 i = matched; i; i--, packet += stride, payloads++) {
			payloads->bytes = (void *)packet + middle.len;
			payloads->len = payload_len;
		}
	} while (matched && matched == contiguous && count < limit);
	return count;
}

/* Returns how many of @count packets have the right ICRC, up to the first that does not. */
static u32 batch_check(struct tern_reader *reader, u32 count, u32 header_len,
		       const struct tern_piece *payloads, const struct tern_crc_head *header)
{
	struct tern_arrival *arrival = reader->in.arrival;
	u32 seeds[TERN_BATCH_PACKETS] __uninitialized;
	const struct tern_piece *payload = payloads;
	const struct tern_crc32_variant *variant;

	reader->hca->ops->rx_seeds(arrival, arrival->packet_len,
				   reader->in.index + reader->id_shift + 1, count, seeds);
	variant = tern_crc32_begin(arrival->packet_len);
	for (const u32 *seed = seeds; payload < payloads + count; payload++, header++) {
		struct tern_crc_head head = tern_middle_head(*seed++, header->first, header->second,
							     header_len);

		if (~variant->run_after(head, NULL, payload->bytes, payload->len, TERN_CRC32) !=
		    get_unaligned_le32(payload->bytes + payload->len)) {
			reader->mispredicted = true;
			break;
		}
	}
	tern_crc32_end(variant);
	return payload - payloads;
}

/*
 * Checks up to @limit whole packets from the reader's next one on against @middle. Returns how many
 * match and have the right ICRC, and lists their @payloads. Sets @ack_request if any of them asks
 * for an ACK. The reader's next packet stays the same.
 */
u32 tern_read_middles(struct tern_reader *reader, const struct tern_middle *middle, u32 limit,
		      struct tern_piece *payloads, bool *ack_request)
{
	struct tern_crc_head headers[TERN_BATCH_PACKETS] __uninitialized;
	u32 stride = reader->in.arrival->packet_len + reader->gap, count = 0;
	u64 flags = 0;

	limit = min3(limit, (reader->len + reader->gap - reader->next) / stride,
		     tern_batch_limit(stride));
	if (limit && !reader->mispredicted)
		count = batch_find(reader, *middle, limit, payloads, headers);
	if (count && !reader->in.arrival->av.local)
		count = batch_check(reader, count, middle->len, payloads, headers);

	for (const struct tern_crc_head *header = headers; header < headers + count; header++)
		flags |= header->second;
	*ack_request = flags & REST_ACK_REQ;
	return count;
}

/* Places one batch. Returns whether it had any packets. */
static bool batch_receive(struct tern_reader *reader, struct tern_hca_qp *q, bool responses)
{
	struct tern_piece payloads[TERN_BATCH_PACKETS] __uninitialized;
	struct tern_packet *pkt = &reader->in.pkt;
	struct tern_prediction prediction;
	struct tern_middle middle;
	bool ack_request;
	u32 count;

	if (!tern_rc_predict(q, responses, &prediction))
		return false;

	/* The previous packet has passed the checks of the QP and the P_Key, which these share. */
	tern_packet_set_opcode(pkt, prediction.opcode);
	pkt->psn = prediction.psn;
	pkt->payload_len = tern_mtu(q);
	pkt->srqn = prediction.srqn;
	tern_middle_init(&middle, pkt, q->mtu_shift);

	count = tern_read_middles(reader, &middle, prediction.packets, payloads, &ack_request);
	if (!count)
		return false;

	if (tern_buffer_write(&prediction.buf, prediction.offset, payloads,
			      count << q->mtu_shift)) {
		/* The ordinary path reads these packets again, and finds the one that fails. */
		reader->mispredicted = true;
		return false;
	}
	tern_reader_skip(reader, count);
	tern_rc_placed(q, responses, count, ack_request);
	return true;
}

void tern_receive_predicted(struct tern_reader *reader, struct tern_hca_qp *q)
{
	u32 header_len = tern_middle_header_len(reader->in.pkt.traits);
	bool responses = reader->in.pkt.traits & TERN_RESPONSE;

	if (reader->in.arrival->packet_len != header_len + tern_mtu(q) + TERN_ICRC_LEN)
		return;
	while (!reader->mispredicted && reader->next < reader->len &&
	       batch_receive(reader, q, responses))
		;
}
