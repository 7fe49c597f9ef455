// SPDX-License-Identifier: GPL-2.0-only
/*
 * Segmentation offload (GSO) for a cable. Where a veth pair joins two ports of this host, the parts
 * of a burst cross it as one skb, as TCP's segments do. Such a "merged" frame has the header of the
 * first part, and then the whole burst.
 *
 * A merged frame never reaches a wire. If anything sends it elsewhere, or a veth may not carry it,
 * the stack calls offload_segment(), which makes the frames that the transmitter would have made.
 */
#include <net/sch_generic.h>

#include "port.h"

/*
 * A module cannot add a type of GSO, so merged frames borrow SCTP's. Only software interfaces claim
 * that type, and the stack chooses the segmenter by the EtherType.
 */
#define MERGED_GSO_TYPE	SKB_GSO_SCTP

/*
 * Returns whether the port may send a merged frame now. A qdisc on a veth stands for a wire's rate
 * or loss, and so gets single frames.
 */
bool fabric_offload_is_usable(const struct fabric_port *port)
{
	const struct net_device *netdev = rcu_dereference_bh(port->netdev);

	return READ_ONCE(port->peer_is_local) && netdev &&
	       !rcu_dereference_bh(netdev_get_tx_queue(netdev, 0)->qdisc)->enqueue;
}

/* Marks a part as standing for @count parts, of which all but the last have @room bytes. */
void fabric_offload_mark(struct sk_buff *frame, u32 room, u32 count)
{
	struct skb_shared_info *info = skb_shinfo(frame);

	info->gso_type = MERGED_GSO_TYPE;
	info->gso_size = room;
	info->gso_segs = count;
	skb_set_transport_header(frame, sizeof(struct tern_cable_part));

	/* GSO requires a checksum to be pending. It is aimed at a field that receivers ignore. */
	frame->ip_summed = CHECKSUM_PARTIAL;
	frame->csum_start = skb_headroom(frame);
	frame->csum_offset = offsetof(struct tern_cable_header, reserved);
}

/* Gives each segment the sequence number and the offset that follow those of the one before. */
static void offload_number_parts(struct sk_buff *segments, u32 part_offset, u32 room)
{
	u32 index = 0;

	for (struct sk_buff *frame = segments; frame; frame = frame->next, index++) {
		u8 *at = skb_mac_header(frame) + part_offset;
		struct tern_cable_part part;

		memcpy(&part, at, sizeof(part));
		be32_add_cpu(&part.header.sequence, index);
		be16_add_cpu(&part.offset, index * room);
		memcpy(at, &part, sizeof(part));
		frame->ip_summed = CHECKSUM_NONE;
	}
}

/* A tap or a packet socket can bring a GSO skb of any type and content here. */
static struct sk_buff *offload_segment(struct sk_buff *skb, netdev_features_t features)
{
	u32 part_offset = skb->data - skb_mac_header(skb), room = skb_shinfo(skb)->gso_size;
	struct sk_buff *segments;

	if (!(skb_shinfo(skb)->gso_type & MERGED_GSO_TYPE) ||
	    !pskb_may_pull(skb, sizeof(struct tern_cable_part)))
		return ERR_PTR(-EINVAL);
	__skb_pull(skb, sizeof(struct tern_cable_part));

	/* The frames need no checksum, but a tunnel around them may need the sum of their bytes. */
	features &= ~(NETIF_F_GSO_MASK | NETIF_F_CSUM_MASK);
	segments = skb_segment(skb, skb->encap_hdr_csum ? features : features | NETIF_F_HW_CSUM);
	if (!IS_ERR(segments))
		offload_number_parts(segments, part_offset, room);
	return segments;
}

static struct packet_offload cable_offload = {
	.type = htons(TERN_CABLE_ETHERTYPE),
	.priority = U16_MAX,	/* behind IP, in the list that the stack searches for each packet */
	.callbacks.gso_segment = offload_segment,
};

void __init fabric_offload_init(void)
{
	dev_add_offload(&cable_offload);
}

void fabric_offload_exit(void)
{
	dev_remove_offload(&cable_offload);
}
