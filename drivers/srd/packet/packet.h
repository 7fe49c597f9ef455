/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes SRD packets into bursts, and reads them out of bursts. */
#ifndef TERN_SRD_PACKET_H
#define TERN_SRD_PACKET_H

#include <tern/packet/burst.h>
#include <tern/packet/cursor.h>
#include <tern/packet/fault.h>

#include "../device/device.h"

/*
 * A batch is a run of packets that differ only in their PSNs and data, and share one check of the
 * memory key. The receiver reads a batch's payloads twice, so they should fit the L1 cache.
 */
#define SRD_BATCH_PACKETS	16U
#define SRD_BATCH_BYTES		18000U

static inline u32 srd_batch_limit(u32 packet_len)
{
	return min(SRD_BATCH_BYTES / packet_len, SRD_BATCH_PACKETS);
}

/**
 * struct srd_rx - a received burst, and the packet that was last parsed from it
 * @srd: the receiving device
 * @arrival: how the burst came
 * @at: the position in the burst's skb
 * @next: the offset of the next packet in the burst
 * @end: the length of the burst
 * @header: the packet's header
 * @write: the longer header of a WRITE, whose payload then is only the data
 * @len: the length of the packet's payload
 * @piece_count: the number of @pieces in use
 * @pieces: where the payload lies in the skb
 */
struct srd_rx {
	struct srd_device *srd;
	const struct tern_arrival *arrival;
	struct tern_cursor at;
	u32 next;
	u32 end;

	union {
		struct srd_header header;
		struct srd_write_header write;
	};
	u32 len;
	u16 piece_count;
	struct tern_piece pieces[TERN_MAX_PIECES];
};

/* Moves on to the next valid packet, and counts invalid ones. Returns false at the burst's end. */
bool srd_rx_next(struct srd_rx *rx);

/*
 * Moves over a batch of at most @limit valid packets that are like the present one, and have the
 * next PSNs. Returns their number. Unless that is 0, @rx has the header of the last of them, and a
 * piece for each payload. The present packet must not be a WRITE.
 */
u32 srd_rx_next_batch(struct srd_rx *rx, u32 limit);

static inline void srd_count(const struct srd_rx *rx, unsigned int counter)
{
	tern_count(&rx->srd->dev, counter);
}

/* Counts and explains a packet of @len bytes that is too short or too long. */
__cold void srd_drop_bad_length(const struct srd_rx *rx, u32 len);

/* Does the same for the parsed packet in @rx, whose fields do not make sense together. */
__cold void srd_drop_inconsistent(const struct srd_rx *rx);

static inline struct ib_sge srd_range_to_sge(const struct srd_range *range)
{
	return (struct ib_sge) {
		be64_to_cpu(range->addr), be32_to_cpu(range->length), be32_to_cpu(range->key)
	};
}

/* fault.c: tern_burst_commit_at_risk() and tern_packet_survives(), for packets of @len bytes */
void srd_burst_commit_at_risk(struct tern_burst *burst, void *packet, u32 header_len, u32 len);
bool srd_rx_survives(const struct srd_rx *rx, u32 len);

extern const struct tern_link_ops srd_link_ops;

void srd_batches_init(void);

/*
 * Gives a flow its addresses. @entropy chooses the first path. Only a flow whose sender reacts to
 * congestion marks may be @ecn_capable.
 */
void srd_flow_set_address(struct tern_flow *flow, const union ib_gid *from, const union ib_gid *to,
			  u16 entropy, bool ecn_capable);

static inline void srd_burst_begin(struct tern_burst *burst, struct tern_udp_flow *uf)
{
	tern_burst_begin(burst, &uf->flow,
			 tern_slice_budget(SRD_OVERHEAD + srd_max_payload(uf->flow.link->dev)));
}

/*
 * Adds a packet whose payload is @len bytes from @offset in @buf. If the payload cannot be read,
 * this adds nothing and returns a negative errno. Any other failure is a lost packet, and gives 0.
 */
int srd_burst_add(struct tern_burst *burst, const struct srd_header *header,
		  const struct tern_buffer *buf, u32 offset, u32 len);

/*
 * Adds a batch of from 1 to @count packets, and returns their number or a negative errno. The first
 * is as for srd_burst_add(). Each of the others has the next PSN, and the next @len bytes of @buf.
 */
int srd_burst_add_batch(struct tern_burst *burst, const struct srd_header *header, u32 count,
			const struct tern_buffer *buf, u32 offset, u32 len);

/* Does srd_burst_add() for a packet of a WRITE. */
int srd_burst_add_write(struct tern_burst *burst, const struct srd_write_header *header,
			const struct tern_buffer *buf, u32 offset, u32 len);

static inline void srd_burst_add_bytes(struct tern_burst *burst, const struct srd_header *header,
				       const void *bytes, u32 len)
{
	srd_burst_add(burst, header, &(struct tern_buffer) { .bytes = bytes }, 0, len);
}

static inline void srd_burst_add_header(struct tern_burst *burst, const struct srd_header *header)
{
	srd_burst_add(burst, header, NULL, 0, 0);
}

/* Sends @header back to the source of the packet in @rx, with no need for a peer or a session. */
void srd_respond_stateless(const struct srd_rx *rx, const struct srd_header *header);

#endif /* TERN_SRD_PACKET_H */
