// SPDX-License-Identifier: GPL-2.0-only
/* Writes whole packets into a burst. The payload is copied and its ICRC computed in one pass. */
#include <tern/compat.h>
#include <tern/core/crc32.h>

#include "fault.h"
#include "writer.h"

/* Returns the ICRC's register after the headers, and adds the ID tag if that is agreed. */
static u32 ibta_header_crc(struct tern_flow *flow, u8 *header, u32 header_len, u32 len, u32 index)
{
	u32 crc = tern_flow_hca(flow)->ops->tx_seed(flow, len, index);
	u8 variant = header[TERN_BTH_VARIANT_BYTE];

	header[TERN_BTH_VARIANT_BYTE] = 0xff;
	crc = tern_crc32(crc, header, header_len);
	if (flow->features & TERN_FEATURE_ID_TAGS)
		variant = (variant & ~TERN_BTH_ID_TAG) | ((flow->ip_id + index) & TERN_BTH_ID_TAG);
	header[TERN_BTH_VARIANT_BYTE] = variant;
	return crc;
}

void tern_seal_packet(struct tern_flow *flow, u8 *packet, u32 len)
{
	u32 covered = len - TERN_ICRC_LEN;

	put_unaligned_le32(~ibta_header_crc(flow, packet, covered, len, 0), packet + covered);
}

/* Writes all the headers, then all the payloads with one check of the key, then the ICRCs. */
static int ibta_write_packets(struct tern_burst *burst, u8 *at, const struct tern_packet *pkt,
			      u32 count, const struct tern_buffer *buf, u32 offset)
{
	u32 header_len = tern_header_len(pkt->traits), pad = -pkt->payload_len & 3;
	u32 len = header_len + pkt->payload_len + pad + TERN_ICRC_LEN, i;
	u32 stride = burst->flow->link_header_len + len + burst->flow->link_trailer_len;
	/* Zeroing this array would cost more than the rest of a small packet does. */
	struct tern_piece payloads[TERN_BATCH_PACKETS] __uninitialized;
	/* A packet that stays within its device needs no ICRC. */
	bool wire = !burst->flow->av.local;

	tern_header_build(pkt, at);
	for (i = 0; i < count; i++) {
		u8 *header = at + i * stride;
		u32 crc = 0;

		if (i)
			tern_header_repeat(header, at, header_len, pkt->psn + i);
		if (wire)
			crc = ibta_header_crc(burst->flow, header, header_len, len,
					      burst->count + i);
		payloads[i] = (struct tern_piece) { header + header_len, pkt->payload_len, crc };
	}

	if (pkt->payload_len) {
		int err = tern_buffer_read(buf, offset, payloads, count * pkt->payload_len,
					   wire ? TERN_CRC32 : TERN_NO_CRC);

		if (err)
			return err;
	}

	for (i = 0; i < count; i++) {
		u8 *end = payloads[i].bytes + pkt->payload_len;

		if (pad) {
			memset(end, 0, pad);
			payloads[i].crc = tern_crc32(payloads[i].crc, end, pad);
		}
		put_unaligned_le32(~payloads[i].crc, end + pad);
	}
	return 0;
}

static noinline void ibta_commit_at_risk(struct tern_burst *burst, const struct tern_packet *pkt,
					 u8 *at)
{
	const struct tern_qp *qp = burst->flow->qp;

	tern_burst_commit_at_risk(burst, &(struct tern_outbound) {
		.qp = qp,
		.kind = ibta_packet_kind(pkt),
		.psn = pkt->psn & TERN_BTH_PSN,
		.bytes = at + burst->flow->link_header_len,
		.len = tern_packet_len(pkt),
		.header_len = tern_header_len(pkt->traits),
		.src_qpn = qp->qpn,
		.dest_qpn = qp->attr.dest_qp_num,
	});
}

int tern_burst_add_batch(struct tern_burst *burst, const struct tern_packet *pkt, u32 count,
			 const struct tern_buffer *buf, u32 offset)
{
	u32 len = burst->flow->link_header_len + tern_packet_len(pkt) +
		  burst->flow->link_trailer_len;
	bool at_risk = tern_packets_may_suffer(burst->flow->link->dev, TERN_OUTBOUND);
	u8 *at;
	int err;

	if (count > 1)
		count = at_risk ? 1 : min(count, tern_batch_limit(len));
	at = tern_burst_reserve(burst, len, &count);
	if (!at)
		return 1;

	err = ibta_write_packets(burst, at + burst->flow->link_header_len, pkt, count, buf, offset);
	if (err)
		return err;
	if (at_risk)
		ibta_commit_at_risk(burst, pkt, at);
	else
		tern_burst_commit(burst, len, count);
	return count;
}
