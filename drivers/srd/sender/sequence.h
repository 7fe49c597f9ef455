/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What SENDs and WRITEs have in common. They take their PSNs from one sequence, and share flights,
 * SACKs and a congestion window.
 */
#ifndef TERN_SRD_SEQUENCE_H
#define TERN_SRD_SEQUENCE_H

#include "sender.h"

/**
 * struct srd_write_part - packets of one WRITE that have consecutive PSNs and consecutive data
 * @node: the entry in &srd_sender.write_parts, or in &srd_sender.missed_parts once @pending is 0
 * @wr: the WRITE
 * @pending: a bit for each packet that has no status yet
 * @missed: a bit for each packet of which only a placeholder arrived
 * @psn: the PSN of the first packet
 * @offset: the offset in the WRITE of the first packet's data
 * @end: the offset at which the last packet's data ends
 * @reissued: the missed data before this offset has been sent again, under new PSNs
 * @data_len: the length of the data in each packet but the last
 * @losses: how often the first pending packet has been lost
 * @has_imm: the part is the one packet that has the WRITE's immediate data
 * @has_needs: that packet has been sent while others of the WRITE were pending
 * @has_placeholder: a placeholder has been sent with one of the part's PSNs
 */
struct srd_write_part {
	struct list_head node;
	struct srd_wr *wr;
	u64 pending;
	u64 missed;
	u32 psn;
	u32 offset;
	u32 end;
	u32 reissued;
	u16 data_len;
	u8 losses;
	bool has_imm;
	bool has_needs;
	bool has_placeholder;
};

static inline u32 srd_part_first_pending(const struct srd_write_part *part)
{
	return part->psn + __ffs64(part->pending);
}

/*
 * Returns how far before @psn the oldest PSN without a status is, or 0 if there is none. If @psn is
 * being resent, the oldest request of the other kind may come after it, so distances are signed.
 */
static inline u16 srd_sequence_una_offset(struct srd_sender *sender, u32 psn)
{
	const struct srd_write_part *part;
	const struct srd_wr *send;

	send = list_first_entry_or_null(&sender->sends.in_flight, struct srd_wr, node);
	part = list_first_entry_or_null(&sender->write_parts, struct srd_write_part, node);
	return max_t(s32, send ? psn - send->wqe.psn : 0,
		     part ? psn - srd_part_first_pending(part) : 0);
}

/* Returns how many of @wanted new PSNs may go now, and steers the burst to their path. */
static inline u32 srd_sequence_open_flight(struct srd_sender *sender, struct tern_slice *slice,
					   u32 wanted)
{
	u32 psn = sender->sends.psn, span = TERN_MAX_SPAN - srd_sequence_una_offset(sender, psn);

	return srd_stream_open_flight(&sender->sends, slice, psn, min(wanted, span), 0);
}

/*
 * Takes one packet from the @left of a flight. Returns whether it is the flight's last, which asks
 * for a SACK. A packet that may be the last of the slice ends its flight too.
 */
static inline bool srd_sequence_take_packet(const struct tern_burst *burst, u32 *left)
{
	*left = burst->budget <= 1 || burst->skbs + 1 >= TERN_SLICE_SKBS ? 0 : *left - 1;
	return !*left;
}

static inline struct srd_header srd_sequence_header(struct srd_sender *sender, enum srd_kind kind,
						    u32 psn, bool ack_req)
{
	struct srd_header header = srd_header_for(kind, sender->cookie, psn);

	header.kind |= ack_req ? SRD_ACK_REQ : 0;
	header.una_offset = cpu_to_be16(srd_sequence_una_offset(sender, psn));
	return header;
}

/* A router drops a whole burst if its first packet is too long, so a placeholder follows none. */
static inline void srd_sequence_add_placeholder(struct srd_sender *sender, struct tern_burst *burst,
						u32 psn, bool last)
{
	struct srd_header header = srd_sequence_header(sender, SRD_SEND, psn, last);

	if (burst->packet_len != SRD_OVERHEAD)
		tern_burst_flush(burst);
	srd_burst_add_header(burst, &header);
}

/* Asks for a SACK with a tail-loss probe, when the packet that would have asked was not sent. */
static inline void srd_sequence_add_probe(struct srd_sender *sender, struct tern_burst *burst)
{
	struct srd_header header;

	header = srd_sequence_header(sender, SRD_SEND_PROBE, sender->sends.psn, false);
	srd_burst_add_header(burst, &header);
}

/* Records the flight of new PSNs from @first on, if it has any. It may have @asked for a SACK. */
static inline void srd_sequence_close_flight(struct srd_sender *sender, struct tern_slice *slice,
					     u32 first, bool asked)
{
	struct srd_stream *stream = &sender->sends;

	if (stream->psn == first)
		return;
	if (unlikely(!asked))
		srd_sequence_add_probe(sender, &slice->burst);
	tern_recovery_sent(&stream->recovery, first, stream->psn - first, 0, slice->now);
}

/* Notes that a PSN has got its status, which is progress for the session. */
static inline void srd_sequence_note_progress(struct srd_sender *sender, u64 now)
{
	sender->sends.deadline = 0;
	sender->idle_at = now + SRD_SENDER_IDLE_NS;
}

#endif /* TERN_SRD_SEQUENCE_H */
