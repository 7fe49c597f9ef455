/* SPDX-License-Identifier: GPL-2.0-only */
/* Adds the InfiniBand transport's packets to a burst. */
#ifndef TERN_WRITER_H
#define TERN_WRITER_H

#include <tern/ibta/hca.h>
#include <tern/packet/burst.h>
#include <tern/core/memory.h>

#include "header.h"

/* The limits of a batch. The receiver reads its payloads twice, so they should fit the L1 cache. */
#define TERN_BATCH_PACKETS	24U
#define TERN_BATCH_BYTES	32768U

/* Below this many bytes, a payload goes through the CRC's tables as a header does. */
#define TERN_SHORT_PAYLOAD	128U

static inline u32 tern_batch_limit(u32 packet_len)
{
	return min(TERN_BATCH_BYTES / packet_len, TERN_BATCH_PACKETS);
}

/* Returns the bits of the BTH's variant byte that carry the ID tag, or 0 if that is not agreed. */
static inline u8 tern_id_tag_mask(const struct tern_flow *flow)
{
	return flow->features & TERN_FEATURE_ID_TAGS ? TERN_BTH_ID_TAG : 0;
}

/*
 * Adds from 1 to @count packets, and returns how many. Only middle packets that ask for no ACK may
 * be added as a batch: each is like @pkt, but further on. Their payloads follow each other from
 * @offset in @buf.
 *
 * If the payloads cannot be read, this adds nothing and returns the error of tern_buffer_read(). A
 * failed allocation counts as one packet that was sent and lost.
 */
int tern_burst_add_batch(struct tern_burst *burst, const struct tern_packet *pkt, u32 count,
			 const struct tern_buffer *buf, u32 offset);

/* Sends a packet whose payload is zeros, in a burst of its own. The link has no headers for it. */
void tern_burst_send_zeros(struct tern_burst *burst, const struct tern_packet *pkt);

/* This is the transport's &tern_link.seal. */
void tern_seal_packet(struct tern_flow *flow, u8 *packet, u32 len);

/* Adds a packet that cannot fail to be read: it has no payload, or an inline one. */
static inline void tern_burst_add(struct tern_burst *burst, const struct tern_packet *pkt,
				  const struct tern_buffer *buf)
{
	tern_burst_add_batch(burst, pkt, 1, buf, 0);
}

/* Adds a packet whose payload is @len bytes at @bytes. */
static inline void tern_burst_add_control(struct tern_burst *burst, struct tern_packet *pkt,
					  const void *bytes, u32 len)
{
	struct tern_buffer buf = { .bytes = bytes };

	pkt->payload_len = len;
	tern_burst_add(burst, pkt, &buf);
}

#endif /* TERN_WRITER_H */
