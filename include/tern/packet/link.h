/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The interface between a transport and a link layer. The transport writes and parses its own
 * packets, which for InfiniBand's transport reach from the BTH to the ICRC. The link layer owns
 * the headers and trailers around them.
 *
 * Packets travel in bursts. A burst is one skb of packets laid end to end, all of one length
 * but the last, which may be shorter. A burst may be a single packet. If the link layer has
 * a header or a trailer for each packet, the transport leaves room for them.
 */
#ifndef TERN_LINK_H
#define TERN_LINK_H

#include <linux/skbuff.h>
#include <tern/core/device.h>
#include <tern/packet/counters.h>
#include <tern/packet/delay.h>
#include <tern/packet/flow.h>
#include <tern/recovery/dcqcn.h>

/**
 * struct tern_arrival - how a burst arrived; the first member of the link layer's own structure
 * @av: the burst's addresses, as its sender saw them. If they are local, the burst came by
 *	loopback or is @delayed, and no structure of the link layer surrounds this one.
 * @packet_len: the length of each packet but the last, without the link header and trailer
 * @entropy: the entropy that the sender chose
 * @congested: the burst arrived with an ECN mark
 * @delayed: the burst is one packet that an injected fault has held back after its CRC check
 * @ip_id: the low byte of the IPv4 ID that the burst arrived with
 * @link_header_len: the length of the link layer's header before each packet
 * @link_trailer_len: the length of the link layer's trailer after each packet
 */
struct tern_arrival {
	struct tern_av av;
	u32 packet_len;
	u16 entropy;
	bool congested;
	bool delayed;
	u8 ip_id;
	u8 link_header_len;
	u8 link_trailer_len;
};

/* Counts a burst that has come from the network. */
static inline void tern_count_received(struct tern_device *dev, u32 packets, u32 bytes)
{
	tern_count_add(dev, TERN_RCVD_PKTS, packets);
	tern_count_add(dev, TERN_RCVD_BYTES, bytes);
	if (packets > 1)
		tern_count(dev, TERN_RCVD_BURSTS);
}

/**
 * struct tern_link_ops - how a link layer sends bursts
 * @flow_size: the size of the link layer's structure that begins with a &struct tern_flow
 * @headroom: the skb headroom that the link layer needs in front of a burst
 * @packet_overhead: the bytes that the wire adds to each packet, for pacing; 0 for RoCE's
 * @has_queues: the link layer keeps each service level's bursts in order, from whichever CPU
 * @dcqcn: the link layer's settings for DCQCN
 * @open_flow: prepares a closed flow for its address, which is not local. It sets the flow's
 *	base entropy, and may set its ECN bits, features, and link header and trailer lengths.
 * @steer: applies the new entropy of an open flow; needed only for selective repeat
 * @close_flow: releases what the link layer holds for the flow, which may be closed already
 * @transmit: consumes a burst, whose lengths include the link headers and trailers. It returns
 *	false if the burst is known to be dropped. Bottom halves are off.
 *
 * None of the functions may sleep.
 */
struct tern_link_ops {
	size_t flow_size;
	u32 headroom;
	u32 packet_overhead;
	bool has_queues;
	const struct tern_dcqcn_settings *dcqcn;
	void (*open_flow)(struct tern_flow *flow, u32 src_qpn, u32 dest_qpn);
	void (*steer)(struct tern_flow *flow);
	void (*close_flow)(struct tern_flow *flow);
	bool (*transmit)(struct tern_flow *flow, struct sk_buff *skb, u32 packet_len, u32 count);
};

/**
 * struct tern_link - the part of a device that sends bursts
 * @dev: the device
 * @ops: the device's link layer
 * @receive: the transport's handler for a burst that came by loopback. It is called in a softirq
 *	and under RCU, and does not consume the skb.
 * @seal: gives the first packet of a flow's next burst its CRC anew, once an injected fault has
 *	delayed the packet. NULL if the CRC covers none of the link layer's headers.
 * @line_rate: the link's speed in Mb/s, as the link layer last found it; 0 if unknown
 * @txqs: private: the device's transmit queues on each CPU
 * @delays: private: the packets that injected faults have delayed
 */
struct tern_link {
	struct tern_device *dev;
	const struct tern_link_ops *ops;
	void (*receive)(struct tern_link *link, struct sk_buff *skb, u32 offset,
			struct tern_arrival *arrival);
	void (*seal)(struct tern_flow *flow, u8 *packet, u32 len);
	u32 line_rate;
	struct tern_txq_set __percpu *txqs;
	struct tern_delay_line delays;
};

/*
 * Creates the transmit queues of a link whose dev, ops and receive are set. Returns 0 or
 * a negative errno. The caller must call tern_link_destroy() in either case.
 */
int tern_link_create(struct tern_link *link);
void tern_link_destroy(struct tern_link *link);

/*
 * Drops the link's delayed packets, and takes no more. A driver calls this before it releases what
 * its transmit operation uses. The link may be zeroed. tern_link_destroy() must follow.
 */
void tern_link_drop_delayed(struct tern_link *link);

/* Gives @to, a link of this host, a copy of a multicast packet that @flow is transmitting. */
void tern_link_loop_back(struct tern_link *to, struct tern_flow *flow, struct sk_buff *skb);

#endif /* TERN_LINK_H */
