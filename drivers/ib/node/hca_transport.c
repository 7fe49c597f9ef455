// SPDX-License-Identifier: GPL-2.0-only
/*
 * Joins an HCA's port to the InfiniBand transport. The transport calls down through
 * &struct tern_hca_ops, and the port and its agents call up through &struct fabric_node_ops.
 *
 * The transport leaves room for the LRH, GRH and VCRC around each packet, so its bursts are the
 * port's bursts too, and pass either way without a copy.
 */
#include "hca.h"

/**
 * struct hca_headers - the headers of a burst's packets, and a cache of their ICRC seed
 * @headers: the LRH and GRH
 * @len: the packet length for which @seed is valid, from the BTH through the ICRC; or 0
 * @seed: the result of fabric_icrc_seed(). Nearly all packets of a burst have the same length.
 */
struct hca_headers {
	struct fabric_headers headers;
	u32 len;
	u32 seed;
};

struct hca_flow {
	struct tern_flow flow;
	struct hca_headers cache;
};

struct hca_arrival {
	struct tern_arrival arrival;
	struct hca_headers cache;
};

static struct hca_headers *hca_flow_headers(struct tern_flow *flow)
{
	return &container_of(flow, struct hca_flow, flow)->cache;
}

static u32 hca_icrc_seed(struct hca_headers *cache, u32 len)
{
	if (cache->len != len) {
		cache->len = len;
		cache->seed = fabric_icrc_seed(&cache->headers, len);
	}
	return cache->seed;
}

static enum ib_mtu hca_active_mtu(struct tern_device *dev)
{
	return READ_ONCE(fabric_hca_port(&dev->ibdev)->settings.neighbor_mtu);
}

int fabric_hca_resolve(struct tern_device *dev, const struct rdma_ah_attr *attr,
		       struct tern_av *av)
{
	const struct fabric_endport *endport = fabric_hca_port(&dev->ibdev)->endport;
	u16 slid = fabric_lid(endport, rdma_ah_get_path_bits(attr)), dlid = rdma_ah_get_dlid(attr);
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);

	*av = fabric_local_av(slid, dlid, rdma_ah_get_sl(attr));
	av->local = fabric_has_lid(endport, dlid);
	av->group = fabric_lid_is_multicast(dlid);
	/* A multicast packet must have a GRH, which names its group. */
	if (!(rdma_ah_get_ah_flags(attr) & IB_AH_GRH) && !av->group)
		return 0;
	if (!(rdma_ah_get_ah_flags(attr) & IB_AH_GRH) || !grh->sgid_attr)
		return tern_refuse(&dev->ibdev, -EINVAL, TERN_WHY(ADDRESS_LACKS_GRH));

	fabric_av(av)->next_header = FABRIC_LNH_GLOBAL;
	av->sgid = grh->sgid_attr->gid;
	av->dgid = grh->dgid;
	av->flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK;
	av->tclass = grh->traffic_class;
	av->hop_limit = grh->hop_limit;
	return 0;
}

static void hca_open_flow(struct tern_flow *flow, u32 src_qpn, u32 dest_qpn)
{
	struct hca_headers *cache = hca_flow_headers(flow);

	fabric_headers_from_av(&cache->headers, &flow->av);
	cache->len = 0;
	flow->link_header_len = fabric_headers_len(&cache->headers);
	flow->link_trailer_len = FABRIC_VCRC_LEN;
	/*
	 * Bursts are part of the cable's format, so no peer has to agree to them. QP0 sends single
	 * packets because VL15 takes no others, and QP1 because its packets' P_Keys may differ.
	 */
	if (src_qpn > 1 && !flow->av.group)
		flow->features = TERN_FEATURE_BURSTS;
}

static void hca_close_flow(struct tern_flow *flow)
{
}

/*
 * An address vector outlives a change of the port's LID, so each burst's first packet looks up the
 * source LID again. An SMP to the permissive LID also comes from the permissive LID.
 */
static void hca_tx_seeds(struct tern_flow *flow, u32 len, u32 index, u32 count, u32 *seeds)
{
	struct hca_headers *cache = hca_flow_headers(flow);
	u16 slid = FABRIC_PERMISSIVE_LID;

	if (index) {
		memset32(seeds, hca_icrc_seed(cache, len), count);
		return;
	}

	if (!flow->av.management || fabric_av(&flow->av)->dlid != FABRIC_PERMISSIVE_LID)
		slid = fabric_lid(fabric_hca_port(&flow->link->dev->ibdev)->endport,
				  fabric_av(&flow->av)->slid);
	if (unlikely(cache->headers.slid != cpu_to_be16(slid))) {
		cache->headers.slid = cpu_to_be16(slid);
		cache->len = 0;
	}
	memset32(seeds, hca_icrc_seed(cache, len), count);
}

static bool hca_transmit(struct tern_flow *flow, struct sk_buff *skb, u32 packet_len, u32 count)
{
	/* No switch returns a multicast packet to its sender, so local members get a copy here. */
	if (flow->av.group) {
		rcu_read_lock();
		tern_hca_loop_back(tern_flow_hca(flow), flow, skb);
		rcu_read_unlock();
	}
	*fabric_burst(skb) = (struct fabric_burst) { .sender = flow->qp, .packet_len = packet_len };
	return fabric_port_send(fabric_hca_port(&flow->link->dev->ibdev), 0, skb,
				&hca_flow_headers(flow)->headers);
}

static void hca_rx_seeds(struct tern_arrival *arrival, u32 len, u32 index, u32 count, u32 *seeds)
{
	struct hca_headers *cache = &container_of(arrival, struct hca_arrival, arrival)->cache;

	memset32(seeds, hca_icrc_seed(cache, len), count);
}

/* The GRH is rebuilt from the addresses, since a datagram that was looped back never had one. */
static void hca_describe(const struct tern_arrival *arrival, u32 len, u32 index,
			 union rdma_network_hdr *grh, struct ib_wc *wc)
{
	struct fabric_headers headers;

	fabric_headers_from_av(&headers, &arrival->av);
	fabric_headers_set_len(&headers, fabric_headers_len(&headers) + len + FABRIC_VCRC_LEN);
	grh->ibgrh = headers.grh;
	if (fabric_has_grh(&headers))
		wc->wc_flags |= IB_WC_GRH;

	wc->slid = fabric_av(&arrival->av)->slid;
	wc->sl = arrival->av.sl;
	if (fabric_av(&arrival->av)->dlid < FABRIC_MULTICAST_LID)
		wc->dlid_path_bits = fabric_av(&arrival->av)->dlid &
				     fabric_path_mask(fabric_hca_port(wc->qp->device)->endport);
}

/* Raises trap 257 for a bad P_Key, or trap 258 for a bad Q_Key. */
static void hca_violated(struct tern_hca *hca, const struct tern_violation *violation)
{
	bool bad_pkey = violation->reason == TERN_RX_BAD_PKEY;
	const struct tern_av *av = violation->av;
	struct ib_mad_notice_attr notice = {
		.details.ntc_257_258 = {
			.lid1 = cpu_to_be16(fabric_av(av)->slid),
			.lid2 = cpu_to_be16(fabric_av(av)->dlid),
			.key = cpu_to_be32(violation->key),
			.sl_qp1 = cpu_to_be32((u32)av->sl << 28 | violation->src_qpn),
			.qp2 = cpu_to_be32(violation->dest_qpn),
		},
	};

	if (fabric_av(av)->next_header == FABRIC_LNH_GLOBAL) {
		notice.details.ntc_257_258.gid1 = av->sgid;
		notice.details.ntc_257_258.gid2 = av->dgid;
	}
	fabric_trap_raise(fabric_hca_port(&hca->dev.ibdev)->endport,
			  bad_pkey ? FABRIC_BAD_P_KEY : FABRIC_BAD_Q_KEY, &notice);
}

static struct tern_membership *hca_join_group(struct tern_hca *hca, const union ib_gid *gid,
					      u16 lid)
{
	return &to_fabric_hca(&hca->dev.ibdev)->membership;
}

static void hca_leave_group(struct tern_hca *hca, struct tern_membership *membership)
{
}

/* The link has credit-based flow control, so DCQCN is turned off. */
static const struct tern_dcqcn_settings no_dcqcn;

const struct tern_hca_ops fabric_hca_transport_ops = {
	.link.flow_size = sizeof(struct hca_flow),
	.link.headroom = FABRIC_HEADROOM,
	.link.has_queues = true,
	.link.dcqcn = &no_dcqcn,
	.link.open_flow = hca_open_flow,
	.link.close_flow = hca_close_flow,
	.link.transmit = hca_transmit,
	.active_mtu = hca_active_mtu,
	.tx_seeds = hca_tx_seeds,
	.rx_seeds = hca_rx_seeds,
	.describe = hca_describe,
	.violated = hca_violated,
	.join_group = hca_join_group,
	.leave_group = hca_leave_group,
};

static struct tern_hca *hca_of_port(const struct fabric_port *port)
{
	return &container_of(port->node, struct fabric_hca, node)->hca;
}

/* Returns whether a unicast packet has one of the port's LIDs and, with a GRH, one of its GIDs. */
static bool hca_is_destination(const struct fabric_port *port, const struct fabric_headers *headers)
{
	return fabric_lrh_is_for(port->endport, headers) &&
	       (!fabric_has_grh(headers) || fabric_has_gid(port->endport, &headers->grh.dgid));
}

static __cold noinline void hca_refuse_stranger(struct fabric_port *port, struct sk_buff *skb,
						const struct fabric_headers *headers)
{
	const union ib_gid *gid = &headers->grh.dgid;
	struct tern_why why = fabric_port_lid_why(port, headers);

	if (fabric_lrh_is_for(port->endport, headers))
		why = TERN_WHY(GID_NOT_OWN, be16_to_cpu(headers->slid), TERN_GID(gid));
	fabric_burst_refuse(skb, port, FABRIC_RCV_ERRORS, why);
}

/* Hands a burst for this port to the transport, which copies what it needs before it returns. */
static void hca_receive(struct fabric_port *port, struct sk_buff *skb,
			const struct fabric_headers *headers)
{
	u32 headers_len = fabric_headers_len(headers);
	struct hca_arrival in = {
		.arrival.packet_len = fabric_burst(skb)->packet_len - headers_len - FABRIC_VCRC_LEN,
		.arrival.link_header_len = headers_len,
		.arrival.link_trailer_len = FABRIC_VCRC_LEN,
		.cache.headers = *headers,
	};

	fabric_headers_to_av(headers, &in.arrival.av);
	if (!in.arrival.av.group && !hca_is_destination(port, headers)) {
		hca_refuse_stranger(port, skb, headers);
		return;
	}
	tern_hca_receive(hca_of_port(port), skb, headers_len, &in.arrival);
	consume_skb(skb);
}

/* Only traps come this way, since ib_mad sends the responses. The subnet manager may be local. */
static void hca_send_mad(struct fabric_port *port, struct sk_buff *skb,
			 const struct fabric_headers *headers)
{
	if (fabric_has_lid(port->endport, be16_to_cpu(headers->dlid)))
		hca_receive(port, skb, headers);
	else
		fabric_port_send(port, 0, skb, headers);
}

static void hca_state_changed(struct fabric_port *port, enum ib_port_state old)
{
	tern_port_update(&hca_of_port(port)->dev, port->state == IB_PORT_ACTIVE);
}

static void hca_announce(struct fabric_port *port, enum ib_event_type event)
{
	tern_port_announce(&hca_of_port(port)->dev, event);
}

const struct fabric_node_ops fabric_hca_node_ops = {
	.type = RDMA_NODE_IB_CA,
	.port.receive = hca_receive,
	.port.state_changed = hca_state_changed,
	.send_mad = hca_send_mad,
	.announce = hca_announce,
};
