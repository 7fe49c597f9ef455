// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes packets into bursts, and gives the bursts to the IP layer. A packet that a device sends to
 * itself has room for a CRC, but none is computed.
 */
#include <net/inet_ecn.h>
#include <tern/compat.h>

#include "packet.h"

/* srd_flow_set_address() passes the entropy in the place of the source QP's number. */
static void srd_link_open_flow(struct tern_flow *flow, u32 entropy, u32 unused)
{
	tern_udp_open_flow(flow, IB_ROCE_UDP_ENCAP_VALID_PORT_MIN | (entropy & TERN_ENTROPY_MASK),
			   srd_options.udp_port, hash_32(entropy + 1, 32));
	flow->features = TERN_FEATURE_BURSTS;
}

static struct net_device *srd_flow_source(const struct tern_flow *flow, struct net **net)
{
	struct tern_device *dev = flow->link->dev;

	*net = dev->net;
	return net_eq(dev_net(dev->netdev), dev->net) ? dev->netdev : NULL;
}

static bool srd_link_transmit(struct tern_flow *flow, struct sk_buff *skb, u32 packet_len,
			      u32 count)
{
	struct tern_udp_flow *uf = to_tern_udp_flow(flow);
	bool sent;

	tern_udp_push_headers(uf, skb, count);
	rcu_read_lock();
	sent = tern_udp_send(uf, skb, packet_len, count, srd_flow_source);
	rcu_read_unlock();
	return sent;
}

const struct tern_link_ops srd_link_ops = {
	.flow_size = sizeof(struct tern_udp_flow),
	.headroom = TERN_UDP_HEADROOM,
	.open_flow = srd_link_open_flow,
	.steer = tern_udp_steer,
	.close_flow = tern_udp_close_flow,
	.transmit = srd_link_transmit,
};

void srd_flow_set_address(struct tern_flow *flow, const union ib_gid *from, const union ib_gid *to,
			  u16 entropy, bool ecn_capable)
{
	struct tern_av av = {
		.sgid = *from,
		.dgid = *to,
		.hop_limit = IPDEFTTL,
		.local = srd_same_gid(from, to),
	};

	tern_flow_set_av(flow, &av, entropy, 0);
	if (ecn_capable)
		flow->tclass |= INET_ECN_ECT_0;
}

static __always_inline int srd_burst_add_packet(struct tern_burst *burst, const void *header,
						u32 header_len, const struct tern_buffer *buf,
						u32 offset, u32 len)
{
	u32 count = 1, packet_len = header_len + len + SRD_CRC_LEN;
	void *at = tern_burst_reserve(burst, packet_len, &count);
	bool wire = !burst->flow->av.local;
	struct tern_piece payload;

	if (!at)
		return 0;

	memcpy(at, header, header_len);
	payload = (struct tern_piece) { at + header_len, len,
					wire ? tern_crc32c(~0U, header, header_len) : 0 };
	if (len) {
		int err = tern_buffer_read(buf, offset, &payload, len,
					   wire ? TERN_CRC32C : TERN_NO_CRC);

		if (err)
			return err;
	}
	put_unaligned_le32(~payload.crc, payload.bytes + len);
	if (tern_packets_may_suffer(burst->flow->link->dev, TERN_OUTBOUND))
		srd_burst_commit_at_risk(burst, at, header_len, packet_len);
	else
		tern_burst_commit(burst, packet_len, 1);
	return 0;
}

int srd_burst_add(struct tern_burst *burst, const struct srd_header *header,
		  const struct tern_buffer *buf, u32 offset, u32 len)
{
	return srd_burst_add_packet(burst, header, sizeof(*header), buf, offset, len);
}

int srd_burst_add_write(struct tern_burst *burst, const struct srd_write_header *header,
			const struct tern_buffer *buf, u32 offset, u32 len)
{
	return srd_burst_add_packet(burst, header, sizeof(*header), buf, offset, len);
}

void srd_respond_stateless(const struct srd_rx *rx, const struct srd_header *header)
{
	const struct tern_av *av = &rx->arrival->av;
	struct tern_udp_flow uf = {};
	struct tern_burst burst;

	/*
	 * The flow needs no task, because it never waits: a new flow has no packets in another
	 * CPU's transmit queue, and an urgent packet does not wait for room.
	 */
	tern_flow_init(&uf.flow, &rx->srd->link, NULL);
	srd_flow_set_address(&uf.flow, &av->dgid, &av->sgid, rx->arrival->entropy, false);
	srd_burst_begin(&burst, &uf);
	if (tern_burst_admit(&burst, true))
		srd_burst_add_header(&burst, header);
	tern_burst_flush(&burst);
	tern_flow_reset(&uf.flow);
}
