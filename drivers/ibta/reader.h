/* SPDX-License-Identifier: GPL-2.0-only */
/* The state of the receive path while it takes a burst apart. */
#ifndef TERN_READER_H
#define TERN_READER_H

#include "common/inbound.h"
#include "common/writer.h"

struct tern_carry;
struct tern_hca_qp;

/**
 * struct tern_rest - payload of wide packets that has not been delivered yet
 * @open: a wide packet has come for the side that is locked. If not, no other member is valid.
 * @operation: the operation of the middle packets of the payload's message
 * @psn: the PSN of the standard packet that the payload starts
 * @srqn: the SRQ that the packets name
 * @len: the length of the payload
 * @first: the first entry of @pieces that is in use
 * @end: the entry after the last one that is in use
 * @carry: the side's carry, which a piece may refer to; or NULL
 * @pieces: where the payload is
 */
struct tern_rest {
	bool open;
	u8 operation;
	u32 psn;
	u32 srqn;
	u32 len;
	u32 first;
	u32 end;
	struct tern_carry *carry;
	struct tern_piece pieces[TERN_MAX_PIECES + TERN_BATCH_PACKETS];
};

/**
 * struct tern_reader - a burst that is being received
 * @hca: the device that it came to
 * @len: the burst's length, up to the end of its last ICRC
 * @gap: how many bytes of the link layer's lie between an ICRC and the next BTH
 * @next: the offset of the next packet
 * @id_shift: how far the sender's IPv4 IDs are ahead of the IDs that the skb implies
 * @mispredicted: a predicted packet has failed, so prediction is off for the rest of the burst
 * @midway: the last packet that was delivered does not end its message
 * @no_series: no series of short messages is looked for in the rest of the burst
 * @at_risk: an injected fault may hit any packet, so none is predicted
 * @at: the position in the burst's skb. Its offsets and the others count from the first BTH.
 * @in: the present packet
 * @rest: what the wide packets so far have left over
 */
struct tern_reader {
	struct tern_hca *hca;
	u32 len;
	u32 gap;
	u32 next;
	u32 id_shift;
	bool mispredicted;
	bool no_series;
	bool midway;
	bool at_risk;

	struct tern_cursor at;
	struct tern_inbound in;
	struct tern_rest rest;
};

/* Moves on over @count whole packets. */
static inline void tern_reader_skip(struct tern_reader *reader, u32 count)
{
	reader->next += count * (reader->in.arrival->packet_len + reader->gap);
	reader->in.index += count;
}

/* prediction.c */
u32 tern_read_middles(struct tern_reader *reader, const struct tern_middle *middle, u32 limit,
		      struct tern_piece *payloads, bool *ack_request);

/* Places the middle packets that continue the message whose packet @q has just taken. */
void tern_receive_predicted(struct tern_reader *reader, struct tern_hca_qp *q);

/* series_receive.c */
void tern_receive_series(struct tern_reader *reader, struct tern_hca_qp *q);

/* unpack.c */
void tern_receive_wide(struct tern_reader *reader, struct tern_hca_qp *q);
void tern_keep_wide_rest(struct tern_reader *reader, struct tern_hca_qp *q, bool responses);

#endif /* TERN_READER_H */
