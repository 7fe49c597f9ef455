// SPDX-License-Identifier: GPL-2.0-only
/*
 * Parses the packets of a received burst, and checks the CRC-32C of each before any of its payload
 * is used. A packet that the device has sent to itself has no CRC to check.
 */
#include <tern/compat.h>

#include "packet.h"

void srd_drop_bad_length(const struct srd_rx *rx, u32 len)
{
	const union ib_gid *from = &rx->arrival->av.sgid;

	tern_drop(&rx->srd->dev, TERN_RX_MALFORMED,
		  TERN_WHY(SRD_BAD_LENGTH, TERN_GID(from), len));
}

void srd_drop_inconsistent(const struct srd_rx *rx)
{
	const union ib_gid *from = &rx->arrival->av.sgid;

	tern_drop(&rx->srd->dev, TERN_RX_MALFORMED,
		  TERN_WHY(SRD_INCONSISTENT, TERN_GID(from), srd_kind_of(&rx->header), rx->len));
}

static __cold void srd_drop_bad_crc(const struct srd_rx *rx, u32 len)
{
	const union ib_gid *from = &rx->arrival->av.sgid;

	tern_drop(&rx->srd->dev, TERN_RX_BAD_CRC,
		  TERN_WHY(SRD_BAD_CRC, len, TERN_GID(from)));
}

static __cold void srd_drop_unknown_kind(const struct srd_rx *rx)
{
	const union ib_gid *from = &rx->arrival->av.sgid;

	tern_drop(&rx->srd->dev, TERN_RX_MALFORMED,
		  TERN_WHY(SRD_UNKNOWN_KIND, TERN_GID(from), rx->header.version,
			   srd_kind_of(&rx->header)));
}

static bool srd_rx_is_write(const struct srd_rx *rx)
{
	return srd_kind_of(&rx->header) == SRD_WRITE;
}

/* Splits the @len bytes at the cursor into the header, the payload and the CRC. */
static bool srd_rx_split(struct srd_rx *rx, u32 len, __le32 *crc)
{
	if (len < SRD_OVERHEAD || len > SRD_OVERHEAD + SRD_MAX_PAYLOAD ||
	    !tern_cursor_copy(&rx->at, &rx->header, sizeof(rx->header)))
		return false;
	rx->len = len - SRD_OVERHEAD;
	if (srd_rx_is_write(rx)) {
		if (rx->len < SRD_WRITE_EXTRA ||
		    !tern_cursor_copy(&rx->at, (u8 *)&rx->write + sizeof(rx->header),
				      SRD_WRITE_EXTRA))
			return false;
		rx->len -= SRD_WRITE_EXTRA;
	}
	return tern_cursor_find(&rx->at, rx->len, rx->pieces, &rx->piece_count) &&
	       tern_cursor_copy(&rx->at, crc, sizeof(*crc));
}

static bool srd_rx_crc_matches(const struct srd_rx *rx, __le32 crc)
{
	u32 header_len = srd_rx_is_write(rx) ? sizeof(rx->write) : sizeof(rx->header);

	return rx->arrival->av.local ||
	       le32_to_cpu(crc) == ~tern_pieces_crc(tern_crc32c(~0U, &rx->write, header_len),
						    rx->pieces, rx->piece_count, rx->len,
						    TERN_CRC32C);
}

bool srd_rx_next(struct srd_rx *rx)
{
	const struct srd_header *header = &rx->header;

	while (rx->next < rx->end) {
		u32 len = min(rx->arrival->packet_len, rx->end - rx->next);
		__le32 crc;

		tern_cursor_skip_to(&rx->at, rx->next);
		rx->next += len;
		if (!srd_rx_split(rx, len, &crc))
			srd_drop_bad_length(rx, len);
		else if (!srd_rx_crc_matches(rx, crc))
			srd_drop_bad_crc(rx, len);
		else if (header->version != SRD_VERSION || srd_kind_of(header) >= SRD_NR_KINDS)
			srd_drop_unknown_kind(rx);
		else if (srd_rx_is_write(rx) && !srd_write_is_sound(&rx->write, rx->len))
			srd_drop_inconsistent(rx);
		else if (!tern_packets_may_suffer(&rx->srd->dev, TERN_INBOUND) ||
			 srd_rx_survives(rx, len))
			return true;
	}
	return false;
}

/* The kernel's memcmp() may compare a byte at a time, which would cost as much as the CRC does. */
static bool srd_same_header(const u8 *packet, const struct srd_header *header)
{
	u32 difference = 0;

	for (u32 at = 0; at < sizeof(*header); at += sizeof(u32))
		difference |= get_unaligned((const u32 *)(packet + at)) ^
			      get_unaligned((const u32 *)((const u8 *)header + at));
	return !difference;
}

u32 srd_rx_next_batch(struct srd_rx *rx, u32 limit)
{
	u32 len = SRD_OVERHEAD + rx->len, count;
	const struct tern_crc32_variant *variant;
	struct srd_header expected = rx->header;
	bool wire = !rx->arrival->av.local;

	static_assert(ARRAY_SIZE(rx->pieces) >= SRD_BATCH_PACKETS);

	limit = min3(limit, (rx->end - rx->next) / len, srd_batch_limit(len));
	if (!limit || tern_packets_may_suffer(&rx->srd->dev, TERN_INBOUND))
		return 0;

	tern_cursor_skip_to(&rx->at, rx->next);
	variant = tern_crc32_begin(wire ? len : 0);
	for (count = 0; count < limit && tern_cursor_peek(&rx->at) >= len; count++) {
		const u8 *packet = rx->at.block;

		be32_add_cpu(&expected.psn, 1);
		if (!srd_same_header(packet, &expected) ||
		    (wire && variant->run(~0U, NULL, packet, len, TERN_CRC32C) != SRD_CRC_RESIDUE))
			break;
		rx->pieces[count].bytes = tern_cursor_take(&rx->at, len) + sizeof(expected);
		rx->pieces[count].len = rx->len;
	}
	tern_crc32_end(variant);

	be32_add_cpu(&rx->header.psn, count);
	rx->next += count * len;
	return count;
}
