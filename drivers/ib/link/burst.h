/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A burst is an skb of whole packets, laid end to end, that have the same LRH, GRH and P_Key. All
 * have one length except the last, which may be shorter. <tern_cable.h> calls a burst a bundle.
 *
 * Each packet is contiguous, in directly mapped memory that only the burst's owner can write. A
 * packet is therefore reached by its offset, with no &struct tern_cursor to open and close.
 *
 * Call these functions with bottom halves disabled.
 */
#ifndef TERN_IB_BURST_H
#define TERN_IB_BURST_H

#include <linux/skbuff.h>

#include "packet.h"

/* Room for a &struct tern_cable_part, an Ethernet header and a VLAN tag. */
#define FABRIC_HEADROOM	64

struct tern_qp;

/**
 * struct fabric_burst - the control block of a burst's skb
 * @held_credit: the credit that a forwarded burst holds at its input port, or NULL
 * @sender: the QP that has made the burst, or NULL; valid only until the burst is queued
 * @packet_len: the length of each packet except the last
 * @sent: the number of bytes that the output port has already transmitted
 * @has_headers: each packet's LRH, GRH and VCRC have been written
 * @multicast: the packets are addressed to a multicast LID
 */
struct fabric_burst {
	struct fabric_held_credit *held_credit;
	const struct tern_qp *sender;
	u32 packet_len;
	u32 sent;
	bool has_headers;
	bool multicast;
};

static inline struct fabric_burst *fabric_burst(const struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct fabric_burst) > sizeof(skb->cb));
	return (struct fabric_burst *)skb->cb;
}

/* Returns the number of packets that have not been transmitted yet. */
static inline u32 fabric_burst_packets(const struct sk_buff *skb)
{
	return DIV_ROUND_UP(skb->len - fabric_burst(skb)->sent, fabric_burst(skb)->packet_len);
}

/* Returns the length of the packet that starts at @offset, or 0 at the end of the burst. */
static inline u32 fabric_burst_packet_len(const struct sk_buff *skb, u32 offset)
{
	return min(skb->len - offset, fabric_burst(skb)->packet_len);
}

/* Returns the address of the byte at @offset. The rest of the same packet follows it. */
static inline u8 *fabric_burst_at(const struct sk_buff *skb, u32 offset)
{
	const skb_frag_t *frag = skb_shinfo(skb)->frags;

	if (offset < skb_headlen(skb))
		return skb->data + offset;
	for (offset -= skb_headlen(skb); offset >= skb_frag_size(frag); frag++)
		offset -= skb_frag_size(frag);
	return skb_frag_address(frag) + offset;
}

static inline u16 fabric_burst_pkey(const struct sk_buff *skb, const struct fabric_headers *headers)
{
	return fabric_packet_pkey(fabric_burst_at(skb, 0), headers);
}

/*
 * The next four return NULL if there is no memory. The first two leave the @len bytes unwritten:
 * a frame has them in the skb's head, and a burst has them wherever each packet is contiguous.
 */
struct sk_buff *fabric_frame_alloc(u32 len);
struct sk_buff *fabric_burst_alloc(u32 len, u32 packet_len);
struct sk_buff *fabric_burst_copy(const struct sk_buff *skb);

/* Makes a frame of @len bytes of the burst, from @offset on. The frame shares the burst's pages. */
struct sk_buff *fabric_burst_extract(const struct sk_buff *skb, u32 offset, u32 len);

/* Writes @headers into each packet, with that packet's length, and computes each VCRC. */
void fabric_burst_write_headers(struct sk_buff *skb, const struct fabric_headers *headers);

/*
 * Parses the headers of a received burst. Returns false if the first packet is malformed, or if a
 * later packet differs from the first in its LRH, GRH or P_Key.
 */
bool fabric_burst_parse(const struct sk_buff *skb, struct fabric_headers *headers);

#endif /* TERN_IB_BURST_H */
