// SPDX-License-Identifier: GPL-2.0-only
/*
 * The receive path of RoCE v2. It finds the device that a burst is for and gives the burst to the
 * transport, which calls back for each packet's ICRC seed and for a datagram's GRH.
 */
#include <linux/if_vlan.h>
#include <rdma/ib_cache.h>
#include <tern/core/qp.h>

#include "roce.h"

/* ConnectX reports a datagram's network type as its SL, and UCX relies on that. */
#define SL_FOR_IPV6	1
#define SL_FOR_IPV4	2

/* Returns the binding of the device that a unicast burst is for, or NULL. Call under RCU. */
struct roce_binding *roce_rx_find_binding(struct tern_udp_port *port,
					  const struct roce_arrival *ra)
{
	const struct net_device *netdev = ra->netdev;
	int vrf = tern_vrf_of(netdev);
	struct roce_binding *binding;

	roce_for_each_binding(binding, port)
		if (binding->roce->hca.dev.netdev == netdev && binding->vrf == vrf &&
		    !(netdev->flags & IFF_LOOPBACK) && roce_is_enabled(binding->roce))
			return binding;

	/* The burst came by an upper interface, or from this host. The GID decides. */
	roce_for_each_binding(binding, port)
		if (binding->vrf == vrf && roce_is_enabled(binding->roce) &&
		    roce_binding_has_gid(binding, &ra->arrival.av.dgid))
			return binding;
	return NULL;
}

static bool roce_rx_has_qp(const struct roce_binding *binding, u32 qpn)
{
	struct tern_device *dev = &binding->roce->hca.dev;

	return roce_is_enabled(binding->roce) && tern_qp_find(dev, qpn) &&
	       (qpn != 1 || rdma_dev_access_netns(&dev->ibdev, binding->udp.port->net));
}

/*
 * Stacked interfaces may each have a device, and the lower device has the upper device's GIDs too.
 * A program may be using either, so the destination QP decides. rdma_cm, and so QP1, uses the
 * oldest device that the namespace can see. @offset is the offset of the first BTH in @skb.
 * Returns @guess if no other device has the QP.
 */
struct roce_binding *roce_rx_find_qp_owner(struct roce_binding *guess, const struct sk_buff *skb,
					   u32 offset, const union ib_gid *gid)
{
	struct roce_binding *binding;
	__be32 bth[2];
	u32 qpn;

	if (skb_copy_bits(skb, offset, bth, sizeof(bth)))
		return guess;
	qpn = be32_to_cpu(bth[1]) & IB_MULTICAST_QPN;
	if (qpn != 1 && tern_qp_find(&guess->roce->hca.dev, qpn))
		return guess;

	roce_for_each_binding(binding, guess->udp.port)
		if (binding->vrf == guess->vrf && roce_rx_has_qp(binding, qpn) &&
		    roce_has_gid(binding->roce, skb->dev, gid))
			return binding;
	return guess;
}

static __cold noinline void roce_drop_options(struct roce_device *roce, const struct tern_av *av)
{
	tern_drop(&roce->hca.dev, TERN_RX_MALFORMED, TERN_WHY(IP_OPTIONS, TERN_ADDRESS(av, sgid)));
}

void roce_receive(struct tern_udp_port *port, struct sk_buff *skb)
{
	struct roce_arrival ra __uninitialized;
	struct roce_binding *binding;
	/* RoCE allows neither IP options nor extension headers. */
	bool no_options = tern_udp_parse(skb, &ra.frame, &ra.arrival);

	ra.netdev = skb->dev;
	if (unlikely(ra.arrival.av.group) && no_options) {
		roce_mcast_receive(port, skb, sizeof(struct udphdr), &ra);
		consume_skb(skb);
		return;
	}

	binding = roce_rx_find_binding(port, &ra);
	if (!binding) {
		kfree_skb_reason(skb, SKB_DROP_REASON_NO_SOCKET);
		return;
	}

	if (unlikely(READ_ONCE(binding->roce->stacked)))
		binding = roce_rx_find_qp_owner(binding, skb, sizeof(struct udphdr),
						&ra.arrival.av.dgid);
	ra.arrival.av.network = binding->network;
	if (no_options)
		tern_hca_receive(&binding->roce->hca, skb, sizeof(struct udphdr), &ra.arrival);
	else
		roce_drop_options(binding->roce, &ra.arrival.av);
	/* This keeps the skb for napi_build_skb(), with which a response may soon be sent. */
	napi_consume_skb(skb, 1);
}

void roce_rx_seeds(struct tern_arrival *arrival, u32 len, u32 index, u32 count, u32 *seeds)
{
	roce_icrc_seeds(&container_of(arrival, struct roce_arrival, arrival)->frame, len, index,
			count, seeds);
}

static const struct roce_arrival *to_roce_arrival(const struct tern_arrival *arrival)
{
	return container_of(arrival, struct roce_arrival, arrival);
}

static struct net_device *roce_ingress_netdev(const struct tern_arrival *arrival)
{
	struct roce_interface *interface;

	if (!arrival->av.local)
		return to_roce_arrival(arrival)->netdev;
	interface = roce_interface_of(&arrival->av);
	return interface ? interface->netdev : NULL;
}

/*
 * ib_core uses the completion's VLAN to find the GID from which a kernel consumer responds. So the
 * VLAN is taken from that GID's entry, not from the packet, which may have come by lo or by a
 * VLAN's macvlan.
 */
static void roce_describe_vlan(const struct tern_arrival *arrival, struct ib_wc *wc)
{
	struct roce_device *roce = to_roce_device(to_tern_device(wc->qp->device));
	const struct ib_gid_attr *attr;

	attr = roce_get_gid(roce, roce_ingress_netdev(arrival), &arrival->av.dgid) ?:
	       roce_get_gid(roce, NULL, &arrival->av.dgid);
	if (!attr)
		return;
	if (!rdma_read_gid_l2_fields(attr, &wc->vlan_id, NULL) && wc->vlan_id < VLAN_N_VID)
		wc->wc_flags |= IB_WC_WITH_VLAN;
	rdma_put_gid_attr(attr);
}

/* Fills in the GRH and the completion's link fields for a burst's datagram number @index. */
void roce_describe(const struct tern_arrival *arrival, u32 len, u32 index,
		   union rdma_network_hdr *grh, struct ib_wc *wc)
{
	struct tern_frame frame = {};
	union tern_frame_headers headers;

	if (arrival->av.local)
		tern_frame_init(&frame, &arrival->av, 0, ROCE_V2_UDP_DPORT);
	else
		frame = to_roce_arrival(arrival)->frame;
	tern_frame_write(&frame, &headers, len, frame.id + index);

	if (frame.ipv6) {
		memcpy(&grh->ibgrh, &headers.v6.ip, sizeof(grh->ibgrh));
		wc->network_hdr_type = frame.v1 ? RDMA_NETWORK_ROCE_V1 : RDMA_NETWORK_IPV6;
	} else {
		ip_send_check(&headers.v4.ip);
		grh->roce4grh = headers.v4.ip;
		wc->network_hdr_type = RDMA_NETWORK_IPV4;
	}
	wc->wc_flags |= IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE;

	if (!wc->qp->uobject) {
		roce_describe_vlan(arrival, wc);
		wc->vendor_err = arrival->av.network;
	} else if (!frame.v1) {
		wc->sl = frame.ipv6 ? SL_FOR_IPV6 : SL_FOR_IPV4;
	}
}
