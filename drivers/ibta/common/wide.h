/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Wide packets, which fill the link's MTU. A path MTU is a power of two, so a standard packet has
 * 1,024 bytes in a frame that could hold 1,440, and most of a packet's cost is the same either way.
 *
 * PSNs keep their meaning. A *run* is the payloads of some consecutive standard packets of one
 * message. The sender cuts a run into wide packets, each of which says where it starts, and the
 * receiver cuts those into the standard packets again. So RC never sees a wide packet, and resends
 * whatever is lost in standard ones.
 */
#ifndef TERN_IBTA_WIDE_H
#define TERN_IBTA_WIDE_H

#include "qp.h"

/**
 * struct tern_carry - the start of a standard packet, which the next wide packet will complete
 * @psn: the packet's PSN
 * @srqn: the SRQ that it names
 * @len: the number of @bytes
 * @operation: the operation of its message's middle packets
 * @bytes: the start of its payload
 */
struct tern_carry {
	u32 psn;
	u32 srqn;
	u16 len;
	u8 operation;
	u8 bytes[];
};

/**
 * struct tern_wide - a side's state for wide packets; allocated with its first long message
 * @carry: what the last wide packet that has arrived left over, or NULL
 * @width: the payload of the wide packets that the path is known to carry, or 0
 * @entropy: the path that was probed
 * @packets: for a requester: the PSNs of long messages since the last probe, less some for losses
 * @probes: for a requester: the number of probes since a width last lasted
 * @echo_owed: for a responder: a width probe has arrived
 */
struct tern_wide {
	struct tern_carry *carry;
	u16 width;
	u16 entropy;
	u32 packets;
	u8 probes;
	bool echo_owed;
};

/**
 * struct tern_run - the standard packets that are to be sent as wide ones
 * @operation: the operation of the message's middle packets
 * @first: the run starts its message
 * @last: the run ends its message, whose last packet has no extended header
 * @offset: the offset of the run in its buffer
 * @len: the bytes in the run, which are more than a path MTU
 * @width: the most bytes in a wide packet
 */
struct tern_run {
	u8 operation;
	bool first;
	bool last;
	u32 offset;
	u32 len;
	u32 width;
};

/* Returns the operation of a SEND's, a WRITE's or a READ response's packet at a position. */
static inline u8 tern_operation_at(u8 middle, bool first, bool last)
{
	if (first && last)
		return middle + IB_OPCODE_SEND_ONLY - IB_OPCODE_SEND_MIDDLE;
	return middle - first + last;
}

/* Returns the most standard packets in a run that is to fit into one burst. */
static inline u32 tern_run_limit(const struct tern_hca_qp *q, u32 width)
{
	u32 packets = TERN_BURST_BYTES / (TERN_WIDE_HEADER_LEN + width + TERN_ICRC_LEN);

	return (min(packets, TERN_BURST_PACKETS) * width - TERN_RETH_LEN) >> q->mtu_shift;
}

u32 tern_wide_room(const struct tern_hca_qp *q, struct tern_flow *flow);
u32 tern_wide_width(const struct tern_hca_qp *q, struct tern_flow *flow);
int tern_wide_send(struct tern_hca_qp *q, struct tern_burst *burst, const struct tern_packet *model,
		   const struct tern_buffer *buf, struct tern_run *run);
void tern_wide_free(struct tern_flow *flow);

#endif /* TERN_IBTA_WIDE_H */
