/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The injected faults of single packets. While tern_packets_may_suffer() holds for a direction, a
 * transport shows each packet of a burst to one of the other two functions.
 */
#ifndef TERN_PACKET_FAULT_H
#define TERN_PACKET_FAULT_H

#include <tern/core/inject.h>
#include <tern/packet/burst.h>
#include <tern/packet/cursor.h>

/**
 * struct tern_outbound - a packet that has been written into a burst, and not yet committed
 * @qp: the QP that sends it, or NULL if it belongs to no QP
 * @kind: what it is
 * @psn: its sequence number
 * @bytes: where the transport's header starts
 * @len: its length from there to the end of its CRC
 * @header_len: the length of the transport's headers, which are never damaged
 * @src_qpn: what tern_flow_set_av() was given for the packet's flow
 * @dest_qpn: likewise
 */
struct tern_outbound {
	const struct tern_qp *qp;
	enum tern_packet_kind kind;
	u32 psn;
	u8 *bytes;
	u32 len;
	u32 header_len;
	u32 src_qpn;
	u32 dest_qpn;
};

/**
 * struct tern_arrived - a received packet that has passed its CRC
 * @qp: the QP that it is for, or NULL
 * @kind: what it is
 * @psn: its sequence number
 * @arrival: how its burst came
 * @end: a cursor that is just past the packet's CRC
 * @len: its length from the transport's header to there
 */
struct tern_arrived {
	struct tern_qp *qp;
	enum tern_packet_kind kind;
	u32 psn;
	const struct tern_arrival *arrival;
	const struct tern_cursor *end;
	u32 len;
};

static inline bool tern_packets_may_suffer(const struct tern_device *dev, enum tern_direction dir)
{
	return tern_injecting() && tern_inject_wants_packets(dev, dir);
}

/* Takes the place of tern_burst_commit() for one packet, which a rule may hit. */
void tern_burst_commit_at_risk(struct tern_burst *burst, const struct tern_outbound *out);

/* Returns whether a packet is still to be received now, after any rule has had its way with it. */
bool tern_packet_survives(struct tern_link *link, const struct tern_arrived *in);

#endif /* TERN_PACKET_FAULT_H */
