// SPDX-License-Identifier: GPL-2.0-only
/*
 * The receive path of RoCE v1, in which a GRH follows the Ethernet header directly. The frames pass
 * neither routing nor the firewall. The UDP port serves only as the namespace's list of devices.
 */
#include <linux/if_arp.h>
#include <rdma/ib_addr.h>

#include "roce.h"

/* Returns the binding that the frame is for, or else one whose device will count the drop. */
static struct roce_binding *roce_v1_find_binding(struct tern_udp_port *port,
						 const struct roce_arrival *ra)
{
	struct roce_binding *binding = roce_rx_find_binding(port, ra);

	if (binding && roce_interface_find(binding->roce, ra->netdev))
		return binding;
	roce_for_each_binding(binding, port) {
		struct roce_interface *interface = roce_interface_find(binding->roce, ra->netdev);

		if (interface && roce_is_enabled(binding->roce))
			return interface->binding;
	}
	return NULL;
}

/* Fills in @ra as far as possible and trims any padding. Returns false for a malformed frame. */
static bool roce_v1_parse(struct sk_buff *skb, struct roce_arrival *ra)
{
	struct ipv6hdr grh = {};
	bool whole = !skb_copy_bits(skb, 0, &grh, sizeof(grh));
	u32 len = sizeof(grh) + ntohs(grh.payload_len);

	tern_frame_read_grh(&ra->frame, &grh, &ra->arrival.av);
	ra->netdev = skb->dev;
	ra->arrival.packet_len = len - sizeof(grh);

	return whole && grh.version == 6 && grh.nexthdr == TERN_NEXT_HEADER_BTH &&
	       !rdma_is_multicast_addr(&grh.saddr) && len <= skb->len && !pskb_trim(skb, len);
}

static void roce_v1_deliver(struct tern_udp_port *port, struct sk_buff *skb)
{
	struct roce_device *roce;
	struct roce_binding *binding;
	struct roce_arrival ra = {};
	bool valid = roce_v1_parse(skb, &ra);

	if (valid && ra.arrival.av.group) {
		roce_mcast_receive(port, skb, sizeof(struct ipv6hdr), &ra);
		return;
	}

	binding = roce_v1_find_binding(port, &ra);
	if (!binding)
		return;
	if (READ_ONCE(binding->roce->stacked))
		binding = roce_rx_find_qp_owner(binding, skb, sizeof(struct ipv6hdr),
						&ra.arrival.av.dgid);
	roce = binding->roce;
	ra.arrival.av.network = binding->network;

	if (!valid) {
		tern_drop(&roce->hca.dev, TERN_RX_MALFORMED, TERN_WHY(V1_GRH_INVALID, skb->len));
	} else if (!roce_has_gid(roce, ra.netdev, &ra.arrival.av.dgid)) {
		tern_drop(&roce->hca.dev, TERN_RX_WRONG_PEER,
			  TERN_WHY(V1_GID_UNKNOWN, TERN_ADDRESS(&ra.arrival.av, dgid)));
	} else if (roce->v1) {
		tern_hca_receive(&roce->hca, skb, sizeof(struct ipv6hdr), &ra.arrival);
	} else {
		tern_drop(&roce->hca.dev, TERN_RX_MALFORMED,
			  TERN_WHY(V1_NOT_ENABLED, TERN_ADDRESS(&ra.arrival.av, sgid)));
		roce_v1_reject(skb, &ra);
	}
}

static int roce_v1_receive(struct sk_buff *skb, struct net_device *netdev, struct packet_type *type,
			   struct net_device *first)
{
	struct tern_udp_port *port = tern_udp_port_find(dev_net(netdev), roce_receive);

	if (!port || netdev->type != ARPHRD_ETHER || skb->pkt_type == PACKET_OTHERHOST) {
		kfree_skb(skb);
		return NET_RX_DROP;
	}

	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb) {
		dev_core_stats_rx_dropped_inc(netdev);
		return NET_RX_DROP;
	}
	roce_v1_deliver(port, skb);
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

/*
 * One handler serves all interfaces. The stack finds it by EtherType, whereas a handler that is
 * bound to an interface is compared with every frame of that interface.
 */
struct packet_type roce_v1_packet_type __read_mostly = {
	.type = cpu_to_be16(ETH_P_IBOE),
	.func = roce_v1_receive,
};
