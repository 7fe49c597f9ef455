// SPDX-License-Identifier: GPL-2.0-only
/*
 * Receives a series of short messages, which common/series.h explains. As with header prediction, a
 * packet that is not as expected is left unread for the ordinary path in receive.c.
 */
#include "common/series.h"
#include "ibta.h"
#include "reader.h"

/* The receive path is deep in the stack already, so it takes a series in parts. */
#define PART_PACKETS	16U

/**
 * struct series - the packets of a series that have passed their checks
 * @psn: the PSN of the first
 * @count: how many there are
 * @ack_requests: a bit for each that asks for an ACK
 * @payloads: where their payloads are
 * @ranges: for WRITEs, their RETHs
 */
struct series {
	u32 psn;
	u32 count;
	u32 ack_requests;
	struct tern_piece payloads[PART_PACKETS];
	struct ib_sge ranges[PART_PACKETS];
};

static struct ib_sge series_read_reth(const u8 *reth)
{
	u64 rest = get_unaligned_be64(reth + sizeof(u64));

	return (struct ib_sge) { get_unaligned_be64(reth), (u32)rest, rest >> 32 };
}

/* Checks the next packets against the present one, whose BTH starts with @base, and their ICRCs. */
static void series_collect(struct tern_reader *reader, struct series *series, u64 base)
{
	const struct tern_packet *pkt = &reader->in.pkt;
	u32 len = reader->in.arrival->packet_len, stride = len + reader->gap;
	u32 limit = min((reader->len + reader->gap - reader->next) / stride, PART_PACKETS);
	u32 header_len = tern_header_len(pkt->traits), payload_len = pkt->payload_len;
	u32 seeds[PART_PACKETS] __uninitialized;
	const struct tern_crc32_variant *variant;
	u32 i;

	series->psn = pkt->psn + 1;
	series->ack_requests = 0;
	reader->hca->ops->rx_seeds(reader->in.arrival, len, reader->in.index + reader->id_shift + 1,
				   limit, seeds);

	variant = tern_crc32_begin(limit * len);
	for (i = 0; i < limit; i++) {
		const u8 *packet;
		u32 sequence;

		tern_cursor_skip_to(&reader->at, reader->next + i * stride);
		if (tern_cursor_peek(&reader->at) < len)
			break;
		packet = reader->at.block;
		sequence = get_unaligned_be32(packet + TERN_BTH_SEQUENCE);
		if (header_len > TERN_BTH_LEN)
			series->ranges[i] = series_read_reth(packet + TERN_BTH_LEN);
		barrier();

		if ((get_unaligned_le64(packet) | TERN_BTH_VARIANT_MASK) != base ||
		    (sequence & ~TERN_BTH_ACK_REQ) !=
		    (TERN_BTH_SELECTIVE | ((series->psn + i) & TERN_BTH_PSN)) ||
		    (header_len > TERN_BTH_LEN && series->ranges[i].length != payload_len) ||
		    tern_series_icrc(variant, seeds[i], base, sequence, packet, len) !=
		    get_unaligned_le32(packet + len - TERN_ICRC_LEN))
			break;
		series->payloads[i].bytes = (u8 *)packet + header_len;
		series->payloads[i].len = payload_len;
		series->ack_requests |= !!(sequence & TERN_BTH_ACK_REQ) << i;
	}
	tern_crc32_end(variant);
	series->count = i;
	/* A burst of unlike messages must not cost each of them a vain attempt. */
	reader->no_series = !i;
}

/* Whether the responder would execute a WRITE with this PSN at once, if its key allows it. */
static bool series_is_expected(const struct tern_hca_qp *q, u32 psn)
{
	const struct tern_responder *resp = &q->resp;

	return resp->ops == &tern_selective_responder && !((psn ^ resp->psn) & TERN_BTH_PSN) &&
	       !resp->backlog && !resp->error && !resp->message.kind && !q->qp.strict &&
	       q->qp.attr.qp_access_flags & IB_ACCESS_REMOTE_WRITE;
}

/* Executes WRITEs from the one at @index on, for as long as they have one key. Returns how many. */
static u32 series_write(struct tern_hca_qp *q, const struct series *series, u32 index)
{
	struct tern_buffer buf = tern_remote_buffer(q, series->ranges + index,
						    IB_ACCESS_REMOTE_WRITE);
	u32 count;

	if (!series_is_expected(q, series->psn + index))
		return 0;
	buf.num_sge = series->count - index;
	count = tern_buffer_write_each(&buf, series->payloads + index);
	if (!count)
		return 0;

	q->resp.psn += count;
	q->resp.msn += count;
	tern_responder_advanced(&q->resp, series->ack_requests >> index & (BIT(count) - 1));
	tern_count_add(q->qp.dev, TERN_RX_WRITE_REQUESTS, count);
	return count;
}

/* Gives the responder one packet of a series in the ordinary way. */
static void series_deliver_one(struct tern_hca_qp *q, struct tern_inbound *in,
			       const struct series *series, u32 index)
{
	struct tern_packet *pkt = &in->pkt;

	pkt->psn = (series->psn + index) & TERN_BTH_PSN;
	pkt->ack_request = series->ack_requests & BIT(index);
	if (pkt->traits & TERN_WRITE) {
		pkt->addr = series->ranges[index].addr;
		pkt->rkey = series->ranges[index].lkey;
		pkt->dma_len = series->ranges[index].length;
	}
	in->pieces[0] = series->payloads[index];
	in->piece_count = 1;
	tern_rc_receive_request(q, in);
}

static bool series_may_follow(const struct tern_hca_qp *q, const struct tern_inbound *in)
{
	const struct tern_packet *pkt = &in->pkt;

	return (pkt->opcode == IB_OPCODE_RC_SEND_ONLY ||
		pkt->opcode == IB_OPCODE_RC_RDMA_WRITE_ONLY) &&
	       pkt->selective && q->resp.in_step && pkt->payload_len - 1 < TERN_SERIES_LENGTH &&
	       tern_packet_len(pkt) == in->arrival->packet_len;
}

/*
 * The present packet has passed the checks of its QP. If it is a short SEND or WRITE, this delivers
 * the packets after it that are like it, and so pass the same checks.
 */
void tern_receive_series(struct tern_reader *reader, struct tern_hca_qp *q)
{
	struct tern_inbound *in = &reader->in;
	bool writes = in->pkt.traits & TERN_WRITE;
	u8 model[TERN_MAX_HEADER_LEN] __uninitialized;
	struct series series __uninitialized;

	if (!series_may_follow(q, in))
		return;
	in->pkt.ack_flags = 0;
	tern_header_build(&in->pkt, model);

	do {
		u32 done = 0;

		series_collect(reader, &series, get_unaligned_le64(model) | TERN_BTH_VARIANT_MASK);
		while (done < series.count && tern_qp_receives(&q->qp)) {
			u32 count = writes ? series_write(q, &series, done) : 0;

			if (!count)
				series_deliver_one(q, in, &series, done);
			done += count ?: 1;
		}
		tern_reader_skip(reader, done);
		in->pkt.psn = series.psn + done - 1;
	} while (series.count == PART_PACKETS && tern_qp_receives(&q->qp));
}
