/* SPDX-License-Identifier: GPL-2.0-only */
/* A received packet, on its way from the link layer to a QP's memory. */
#ifndef TERN_IBTA_INBOUND_H
#define TERN_IBTA_INBOUND_H

#include <tern/ibta/hca.h>
#include <tern/packet/cursor.h>

#include "header.h"

/* What the receiver of a datagram is told about the sender. */
struct tern_origin {
	union rdma_network_hdr grh;
	struct tern_wc wc;
};

/**
 * struct tern_inbound - a packet that has passed its ICRC check
 * @pkt: its headers
 * @arrival: how its burst came. A packet from a backlog has @origin instead.
 * @origin: for a datagram from a backlog, what the link layer had said about its sender
 * @index: its position in its burst
 * @entropy: the path that it came by
 * @piece_count: how many entries of @pieces are in use
 * @pieces: its payload, which is still in the skb or in the backlog
 */
struct tern_inbound {
	struct tern_packet pkt;
	union {
		struct tern_arrival *arrival;
		struct tern_origin *origin;
	};
	u32 index;
	u16 entropy;
	u16 piece_count;
	struct tern_piece pieces[TERN_MAX_PIECES];
};

/**
 * struct tern_prediction - the middle packets, each of a whole MTU, that a side expects next
 * @opcode: their opcode
 * @psn: the PSN of the first
 * @srqn: the SRQ that they name, if their opcode has an XRCETH
 * @packets: how many there can be at most
 * @buf: where their payloads go
 * @offset: where in @buf the first payload goes
 */
struct tern_prediction {
	u8 opcode;
	u32 psn;
	u32 srqn;
	u32 packets;
	struct tern_buffer buf;
	u32 offset;
};

/* Whether @prediction starts with a packet that has these headers. */
static inline bool tern_prediction_covers(const struct tern_prediction *prediction, u8 opcode,
					  u32 psn, u32 srqn)
{
	return prediction->opcode == opcode && !((prediction->psn ^ psn) & TERN_BTH_PSN) &&
	       (!(tern_opcode_traits(opcode) & TERN_XRCETH) || prediction->srqn == srqn);
}

/* Copies the payload into registered memory. Returns what tern_buffer_write() does. */
static inline int tern_inbound_place(const struct tern_inbound *in, const struct tern_buffer *buf,
				     u32 offset)
{
	return tern_buffer_write(buf, offset, in->pieces, in->pkt.payload_len);
}

/* Copies the payload into kernel memory. */
static inline void tern_inbound_copy(const struct tern_inbound *in, void *to)
{
	tern_pieces_copy(to, in->pieces, in->piece_count);
}

#endif /* TERN_IBTA_INBOUND_H */
