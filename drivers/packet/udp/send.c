// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sends bursts through the host's IP layer, and so through its routes and firewall. A burst is one
 * UDP GSO skb. Each flow caches its route.
 */
#include <linux/hash.h>
#include <net/bareudp.h>
#include <net/geneve.h>
#include <net/ip6_checksum.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include <net/sch_generic.h>
#include <net/udp.h>
#include <net/vxlan.h>
#include <tern/packet/burst.h>
#include <tern/packet/meter.h>
#include <tern/packet/udp.h>
#include <tern/packet/why.h>

void tern_udp_open_flow(struct tern_flow *flow, u16 source_port, u16 dest_port, u32 hash)
{
	struct tern_udp_flow *uf = to_tern_udp_flow(flow);

	tern_frame_init(&uf->frame, &flow->av, source_port, dest_port);
	/*
	 * GRO sees a QP's two flows as one. If both started from the same IPv4 ID, GRO would take
	 * the equal IDs to mean that the ID is fixed.
	 */
	uf->frame.id = get_random_u16();
	uf->hash = hash;
	uf->route_mtu = 0;
	flow->ip_id = uf->frame.id;
	flow->base_entropy = source_port & TERN_ENTROPY_MASK;
}
EXPORT_SYMBOL_GPL(tern_udp_open_flow);

/*
 * A router may hash either the source port or the flow label, so the entropy goes into both. This
 * host's own choice of route may depend on them too, so the cached route is dropped.
 */
void tern_udp_steer(struct tern_flow *flow)
{
	tern_frame_steer(&to_tern_udp_flow(flow)->frame,
			 IB_ROCE_UDP_ENCAP_VALID_PORT_MIN | flow->entropy,
			 flow->av.flow_label ^ flow->entropy ^ flow->base_entropy);
	tern_udp_close_flow(flow);
}
EXPORT_SYMBOL_GPL(tern_udp_steer);

void tern_udp_close_flow(struct tern_flow *flow)
{
	struct tern_udp_flow *uf = to_tern_udp_flow(flow);

	dst_release(uf->route);
	uf->route = NULL;
}
EXPORT_SYMBOL_GPL(tern_udp_close_flow);

static struct dst_entry *udp_route_lookup4(struct net *net, const struct tern_udp_flow *uf, int oif)
{
	const union tern_frame_headers *headers = &uf->frame.headers;
	struct flowi4 key = {
		.flowi4_oif = oif,
		.flowi4_proto = IPPROTO_UDP,
		TERN_FLOWI4_TOS(headers->v4.ip.tos),
		.saddr = headers->v4.ip.saddr,
		.daddr = headers->v4.ip.daddr,
		.fl4_sport = headers->v4.udp.source,
		.fl4_dport = headers->v4.udp.dest,
	};
	struct rtable *route = ip_route_output_key(net, &key);

	return IS_ERR(route) ? ERR_CAST(route) : &route->dst;
}

static struct dst_entry *udp_route_lookup6(struct net *net, const struct tern_udp_flow *uf, int oif)
{
	const union tern_frame_headers *headers = &uf->frame.headers;
	struct flowi6 key = {
		.flowi6_oif = oif,
		.flowi6_proto = IPPROTO_UDP,
		.flowlabel = ip6_flowinfo(&headers->v6.ip),
		.saddr = headers->v6.ip.saddr,
		.daddr = headers->v6.ip.daddr,
		.fl6_sport = headers->v6.udp.source,
		.fl6_dport = headers->v6.udp.dest,
	};

	if (!IS_ENABLED(CONFIG_IPV6) || !ipv6_mod_enabled())
		return ERR_PTR(-EAFNOSUPPORT);
	return ip6_dst_lookup_flow(net, NULL, &key, NULL);
}

static struct dst_entry *udp_route_lookup(struct net *net, const struct tern_udp_flow *uf, int oif)
{
	return uf->frame.ipv6 ? udp_route_lookup6(net, uf, oif) : udp_route_lookup4(net, uf, oif);
}

/* Returns whether the destination address has a meaning only together with an interface. */
static bool udp_dest_is_scoped(const struct tern_udp_flow *uf, const struct net_device *netdev)
{
	return uf->flow.av.group || netif_is_l3_slave(netdev) || netif_is_l3_master(netdev) ||
	       ipv6_addr_type(tern_gid_address(&uf->flow.av.dgid)) & IPV6_ADDR_LINKLOCAL;
}

/* Packets leave by the interface that has their source address, unless they stay in the host. */
static struct dst_entry *udp_route_select(struct net *net, const struct tern_udp_flow *uf,
					  const struct net_device *netdev)
{
	struct dst_entry *route;

	if (!udp_dest_is_scoped(uf, netdev)) {
		route = udp_route_lookup(net, uf, 0);
		/* Given an interface, IPv4 takes even a forbidden destination to be on its link. */
		if (IS_ERR(route) ? PTR_ERR(route) != -ENETUNREACH :
				    route->dev == netdev || route->dev->flags & IFF_LOOPBACK)
			return route;
		if (!IS_ERR(route))
			dst_release(route);
	}
	return udp_route_lookup(net, uf, READ_ONCE(netdev->ifindex));
}

static bool udp_has_qdisc(const struct net_device *netdev)
{
	return rcu_dereference_bh(netdev_get_tx_queue(netdev, 0)->qdisc)->enqueue;
}

/* What a packet meets between an interface and the wire. */
enum udp_egress {
	EGRESS_QDISC	= BIT(0),
	EGRESS_TUNNEL	= BIT(1),
};

/* Adds what @netdev has to the flags in @priv. A tunnel ends the walk of lower devices. */
static int udp_egress_inspect(struct net_device *netdev, struct netdev_nested_priv *priv)
{
	enum udp_egress *egress = priv->data;

	if (udp_has_qdisc(netdev))
		*egress |= EGRESS_QDISC;
	if (netif_is_vxlan(netdev) || netif_is_geneve(netdev) || netif_is_bareudp(netdev))
		*egress |= EGRESS_TUNNEL;
	return *egress & EGRESS_TUNNEL;
}

/*
 * A tunnel picks its source port by the skb's hash, so the hash has to follow the
 * flow's entropy. A fair qdisc would then give one flow a queue for each path, so
 * the hash stays fixed where there is a qdisc and no tunnel in sight. Beyond an
 * interface with neither, such as a container's veth, there may well be a tunnel.
 */
static u32 udp_path_hash(const struct tern_udp_flow *uf, struct net_device *netdev)
{
	u32 path_bits = uf->flow.entropy ^ uf->flow.base_entropy;
	enum udp_egress egress = 0;
	struct netdev_nested_priv priv = { .data = &egress };

	if (path_bits && !udp_egress_inspect(netdev, &priv))
		netdev_walk_all_lower_dev_rcu(netdev, udp_egress_inspect, &priv);
	if (egress == EGRESS_QDISC)
		return uf->hash;
	/* The low bits stay fixed. Across a veth they pick GRO's bucket, and buckets reorder. */
	return uf->hash ^ round_down(hash_32(path_bits, 32), GRO_HASH_BUCKETS);
}

/* @err is that of the route look-up, or 0 if the flow's interface has gone. */
static __cold noinline void udp_explain_no_route(const struct tern_flow *flow, int err)
{
	const struct tern_av *av = &flow->av;

	if (err)
		tern_flow_drop(flow, TERN_WHY(HOST_HAS_NO_ROUTE, TERN_ADDRESS(av, sgid),
					      TERN_ADDRESS(av, dgid), -err));
	else
		tern_flow_drop(flow, TERN_WHY(SOURCE_INTERFACE_GONE, TERN_ADDRESS(av, sgid)));
}

static struct net *udp_route_refresh(struct tern_udp_flow *uf, struct sk_buff *skb,
				     tern_udp_source_t source)
{
	struct net *net;
	struct net_device *netdev = source(&uf->flow, &net);
	struct dst_entry *route;

	tern_udp_close_flow(&uf->flow);
	route = netdev ? udp_route_select(net, uf, netdev) : NULL;
	if (IS_ERR_OR_NULL(route)) {
		udp_explain_no_route(&uf->flow, PTR_ERR_OR_ZERO(route));
		return NULL;
	}
	uf->path_hash = udp_path_hash(uf, route->dev);
	uf->route_mtu = dst_mtu(route);

	/*
	 * A cached route must not outlive its namespace, and only the device's own namespace waits
	 * for the device's QPs to be destroyed.
	 */
	if (net_eq(net, uf->flow.link->dev->net)) {
		uf->route = route;
		uf->route_cookie = uf->frame.ipv6 ? rt6_get_cookie((struct rt6_info *)route) : 0;
		skb_dst_set_noref(skb, route);
	} else {
		skb_dst_set(skb, route);
	}
	return net;
}

/*
 * Gives @skb its route. Returns the namespace to send in, which stays valid until the RCU section
 * ends, or NULL if there is no route.
 */
static struct net *udp_route_attach(struct tern_udp_flow *uf, struct sk_buff *skb,
				    tern_udp_source_t source)
{
	if (unlikely(!uf->route || !dst_check(uf->route, uf->route_cookie)))
		return udp_route_refresh(uf, skb, source);

	skb_dst_set_noref(skb, uf->route);
	return uf->flow.link->dev->net;
}

/*
 * Segmentation needs a real UDP checksum. Single packets of the same flow get a checksum too,
 * because GRO would pass a packet without one ahead of the packets that it is merging.
 */
static void udp_set_offloads(struct sk_buff *skb, const struct tern_frame *frame, u32 packet_len,
			     u32 count)
{
	union tern_frame_headers *headers = (void *)skb->data;
	struct udphdr *udp = udp_hdr(skb);

	if (frame->ipv6)
		udp->check = ~udp_v6_check(ntohs(udp->len), &headers->v6.ip.saddr,
					   &headers->v6.ip.daddr, 0);
	else
		udp->check = ~udp_v4_check(ntohs(udp->len), headers->v4.ip.saddr,
					   headers->v4.ip.daddr, 0);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);

	if (count > 1) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
		skb_shinfo(skb)->gso_size = packet_len;
		skb_shinfo(skb)->gso_segs = count;
	}
}

/*
 * Packets for a host that is gone wait seconds for its MAC address, in the neighbour's queue, which
 * has its own bound. They must not fill a transmit queue that other QPs need. So once the transmit
 * queue is a quarter full, packets for an unresolved neighbour are no longer charged to it.
 */
static void udp_orphan_if_unresolved(const struct tern_flow *flow, struct sk_buff *skb)
{
	u32 quarter = max(flow->txq_limit / 4, 1) * TERN_METER_MIN_CHARGE;
	struct neighbour *neighbour;

	if (likely(sk_wmem_alloc_get(skb->sk) <= quarter))
		return;

	neighbour = dst_neigh_lookup_skb(skb_dst(skb), skb);
	if (!neighbour || !(READ_ONCE(neighbour->nud_state) & NUD_VALID))
		skb_orphan(skb);
	if (neighbour)
		neigh_release(neighbour);
}

void tern_udp_push_headers(struct tern_udp_flow *uf, struct sk_buff *skb, u32 count)
{
	struct tern_frame *frame = &uf->frame;
	u32 len = skb->len;

	/* Segmentation counts the ID up from here, as each packet's ICRC assumed. */
	tern_frame_write(frame, skb_push(skb, frame->len), len, frame->id);
	tern_frame_set_tclass(frame, (void *)skb->data, uf->flow.tclass);
	frame->id += count;
	uf->flow.ip_id = frame->id;
	skb->priority = uf->flow.priority;
	skb_reset_network_header(skb);
	skb_set_hash(skb, uf->hash, PKT_HASH_TYPE_L4);
}
EXPORT_SYMBOL_GPL(tern_udp_push_headers);

static __cold noinline void udp_drop_too_big(const struct tern_flow *flow, struct sk_buff *skb,
					     u32 len)
{
	tern_flow_drop(flow, TERN_WHY(INTERFACE_MTU_TOO_SMALL, len, TERN_ADDRESS(&flow->av, dgid),
				      READ_ONCE(skb_dst(skb)->dev->mtu)));
	kfree_skb_reason(skb, SKB_DROP_REASON_PKT_TOO_BIG);
}

/* A full queue in the host is ordinary congestion, and leaves no record. */
static __cold noinline void udp_explain_refusal(const struct tern_flow *flow, int err)
{
	if (err != -ENOBUFS)
		tern_flow_drop(flow, TERN_WHY(HOST_REFUSED_PACKET, TERN_ADDRESS(&flow->av, dgid),
					      -err));
}

bool tern_udp_send(struct tern_udp_flow *uf, struct sk_buff *skb, u32 packet_len, u32 count,
		   tern_udp_source_t source)
{
	const struct tern_frame *frame = &uf->frame;
	struct net *net;
	int result;

	skb_set_transport_header(skb, frame->len - sizeof(struct udphdr));
	skb->protocol = htons(frame->ipv6 ? ETH_P_IPV6 : ETH_P_IP);
	/* Packets that must travel singly get no checksum, which keeps GRO from merging them. */
	if (tern_flow_joins(&uf->flow))
		udp_set_offloads(skb, frame, packet_len, count);

	net = udp_route_attach(uf, skb, source);
	if (unlikely(!net)) {
		kfree_skb_reason(skb, SKB_DROP_REASON_IP_OUTNOROUTES);
		return false;
	}

	/* IPv6 would learn a path MTU from this packet, and may keep it after the MTU rises. */
	if (unlikely(frame->len + packet_len > READ_ONCE(skb_dst(skb)->dev->mtu))) {
		udp_drop_too_big(&uf->flow, skb, frame->len + packet_len);
		return false;
	}

	if (count > 1)
		uf->flow.shallow = !(READ_ONCE(skb_dst(skb)->dev->features) & NETIF_F_GSO_UDP_L4) &&
				   !udp_has_qdisc(skb_dst(skb)->dev);
	skb_set_hash(skb, uf->path_hash, PKT_HASH_TYPE_L4);
	udp_orphan_if_unresolved(&uf->flow, skb);
	if (IS_ENABLED(CONFIG_IPV6) && frame->ipv6)
		result = ip6_local_out(net, skb->sk, skb);
	else
		result = ip_local_out(net, skb->sk, skb);
	if (unlikely(result < 0))
		udp_explain_refusal(&uf->flow, result);
	return !net_xmit_eval(result);
}
EXPORT_SYMBOL_GPL(tern_udp_send);
