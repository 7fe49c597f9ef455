// SPDX-License-Identifier: GPL-2.0-only
/* The transmit path: RoCE v2 bursts go to the IP layer, and RoCE v1 frames to the interface. */
#include <linux/jhash.h>
#include <net/inet_ecn.h>

#include "roce.h"

/* @dest_qpn is 0 for a datagram QP, which keeps one source port whatever its destination. */
void roce_open_flow(struct tern_flow *flow, u32 src_qpn, u32 dest_qpn)
{
	u16 port = rdma_get_udp_sport(flow->av.flow_label, src_qpn, dest_qpn ?: 1);

	tern_udp_open_flow(flow, port, ROCE_V2_UDP_DPORT, jhash_2words(src_qpn, dest_qpn, port));
	if (dest_qpn && !flow->av.bare_grh && READ_ONCE(roce_options.ecn))
		flow->tclass |= INET_ECN_ECT_0;
}

/* A program that has chosen a lower path MTU than the port's gets packets of that size. */
u32 roce_widest_packet(struct tern_flow *flow, u32 path_mtu)
{
	struct tern_udp_flow *uf = to_tern_udp_flow(flow);

	if (path_mtu < ib_mtu_enum_to_int(roce_active_mtu(flow->link->dev)))
		return 0;
	return uf->route_mtu - min_t(u32, uf->route_mtu, uf->frame.len);
}

void roce_tx_seeds(struct tern_flow *flow, u32 len, u32 index, u32 count, u32 *seeds)
{
	roce_icrc_seeds(&to_tern_udp_flow(flow)->frame, len, index, count, seeds);
}

static struct net_device *roce_flow_source(const struct tern_flow *flow, struct net **net)
{
	struct roce_interface *interface = roce_interface_of(&flow->av);

	if (!interface)
		return NULL;
	*net = interface->binding->udp.port->net;
	return interface->netdev;
}

/* Consumes @skb, which starts at its GRH. Call under RCU. */
bool roce_v1_send(struct net_device *netdev, const u8 *mac, struct sk_buff *skb)
{
	int result;

	skb->dev = netdev;
	skb->protocol = htons(ETH_P_IBOE);
	if (skb->len > READ_ONCE(netdev->mtu) || skb_cow_head(skb, LL_RESERVED_SPACE(netdev)) ||
	    dev_hard_header(skb, netdev, ETH_P_IBOE, mac, NULL, skb->len) < 0) {
		kfree_skb(skb);
		return false;
	}
	result = dev_queue_xmit(skb);
	return !net_xmit_eval(result);
}

static noinline bool roce_v1_transmit(const struct tern_flow *flow, struct sk_buff *skb)
{
	const struct tern_av *av = &flow->av;
	struct roce_interface *interface = roce_interface_of(av);
	u32 mtu = interface ? READ_ONCE(interface->netdev->mtu) : 0;

	if (interface && skb->len <= mtu)
		return roce_v1_send(interface->netdev, av->link, skb);

	if (interface)
		tern_flow_drop(flow, TERN_WHY(INTERFACE_MTU_TOO_SMALL, skb->len,
					      TERN_ADDRESS(av, dgid), mtu));
	else
		tern_flow_drop(flow, TERN_WHY(SOURCE_INTERFACE_GONE, TERN_ADDRESS(av, sgid)));
	kfree_skb(skb);
	return false;
}

/* An interface that has no carrier takes packets, and discards them without a word. */
static __cold noinline void roce_explain_outage(const struct tern_flow *flow)
{
	if (!tern_port_is_up(flow->link->dev))
		tern_flow_drop(flow, TERN_WHY(INTERFACE_DOWN));
}

bool roce_transmit(struct tern_flow *flow, struct sk_buff *skb, u32 packet_len, u32 count)
{
	struct tern_udp_flow *uf = to_tern_udp_flow(flow);
	bool sent;

	if (unlikely(flow->av.group))
		roce_mcast_loop_back(flow, skb);
	tern_udp_push_headers(uf, skb, count);

	rcu_read_lock();
	if (unlikely(uf->frame.v1))
		sent = roce_v1_transmit(flow, skb);
	else
		sent = tern_udp_send(uf, skb, packet_len, count, roce_flow_source);
	rcu_read_unlock();
	if (unlikely(!READ_ONCE(flow->link->dev->active)))
		roce_explain_outage(flow);
	return sent;
}
