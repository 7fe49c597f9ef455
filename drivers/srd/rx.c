// SPDX-License-Identifier: GPL-2.0-only
/*
 * SRD's receive path. It finds the device that a burst is for, and gives each packet to a peer's
 * receiver (requests), to a peer's sender (responses), or to a UD QP.
 *
 * A run of packets for one end of a session shares one look-up, one locking and one slice. So each
 * srd_rx_*() function that returns a bool starts with a parsed packet in @rx, consumes one or more
 * packets, and returns whether it has left another parsed packet there.
 */
#include <tern/core/inject.h>

#include "peer.h"

static void srd_send_welcome(const struct srd_rx *rx)
{
	u64 cookie = srd_cookie_issue(rx->srd, &rx->arrival->av);
	struct srd_header header = srd_header_for(SRD_WELCOME, cookie, 0);

	header.psn = rx->header.psn;
	header.features = cpu_to_be16(SRD_KNOWS_PLACEHOLDERS | SRD_KNOWS_WRITES);
	header.max_payload = cpu_to_be32(srd_max_payload(&rx->srd->dev));
	srd_respond_stateless(rx, &header);
}

static bool srd_rx_sessionless(struct srd_rx *rx)
{
	if (srd_kind_of(&rx->header) == SRD_HELLO)
		srd_send_welcome(rx);
	else
		srd_deliver(rx);
	return srd_rx_next(rx);
}

static bool srd_is_request_of(const struct srd_header *header, __be64 cookie)
{
	return srd_is_request(srd_kind_of(header)) && header->cookie == cookie;
}

/* Drops a run of requests that have no session, because of @no_room for their peer or otherwise. */
static __cold bool srd_rx_drop_requests(struct srd_rx *rx, bool no_room)
{
	const union ib_gid *peer = &rx->arrival->av.sgid;
	struct tern_why why = TERN_WHY(SRD_NO_SESSION, TERN_GID(peer));
	__be64 cookie = rx->header.cookie;
	bool more;

	if (no_room)
		why = TERN_WHY(SRD_NO_ROOM_FOR_PEER, TERN_GID(peer),
			       READ_ONCE(srd_options.max_peers));
	do
		tern_drop(&rx->srd->dev, SRD_RX_NO_SESSION, why);
	while ((more = srd_rx_next(rx)) && srd_is_request_of(&rx->header, cookie));
	return more;
}

/* Drops a run of requests and sends one RESET. @replaced_at is for srd_sessions_memory_us(). */
static bool srd_rx_reset_requests(struct srd_rx *rx, u64 replaced_at)
{
	struct srd_header header = srd_header_for(SRD_RESET, be64_to_cpu(rx->header.cookie), 0);

	header.memory_us = cpu_to_be32(srd_sessions_memory_us(rx->srd, replaced_at));
	srd_respond_stateless(rx, &header);
	return srd_rx_drop_requests(rx, false);
}

static bool srd_rx_requests(struct srd_rx *rx)
{
	const struct tern_av *av = &rx->arrival->av;
	struct srd_peer *peer = srd_peer_find(rx->srd, &av->dgid, &av->sgid);
	__be64 cookie = rx->header.cookie;
	bool more = false, accepted, dead;
	u64 replaced_at;

	if (unlikely(!peer)) {
		if (!srd_cookie_time(rx->srd, av, be64_to_cpu(cookie)))
			return srd_rx_reset_requests(rx, 0);
		peer = srd_peer_get(rx->srd, &av->dgid, &av->sgid, rx->srd->peers.inbound);
		if (!peer)
			return srd_rx_drop_requests(rx, true);
	}

	spin_lock(&peer->receiver.lock);
	dead = peer->dead;
	replaced_at = peer->receiver.replaced_at;
	accepted = !dead && srd_receiver_accept(&peer->receiver, rx);
	if (likely(accepted)) {
		do
			srd_receiver_take(&peer->receiver, rx);
		while ((more = srd_rx_next(rx)) && srd_is_request_of(&rx->header, cookie));
		srd_receiver_run(&peer->receiver);
	}
	spin_unlock(&peer->receiver.lock);

	if (likely(accepted))
		return more;
	/* A dead peer sends no RESET, because its successor may yet accept the cookie. */
	return dead ? srd_rx_drop_requests(rx, false) : srd_rx_reset_requests(rx, replaced_at);
}

static bool srd_rx_responses(struct srd_rx *rx)
{
	const struct tern_av *av = &rx->arrival->av;
	struct srd_peer *peer = srd_peer_find(rx->srd, &av->dgid, &av->sgid);
	bool more = false, taken = false;

	if (peer) {
		spin_lock(&peer->sender.lock);
		taken = !peer->dead;
		if (taken) {
			do
				srd_sender_take(&peer->sender, rx);
			while ((more = srd_rx_next(rx)) &&
			       srd_is_response(srd_kind_of(&rx->header)));
			srd_sender_run(&peer->sender);
		}
		spin_unlock(&peer->sender.lock);
	}
	if (taken)
		return more;
	srd_count(rx, TERN_RX_STRAY_RESPONSE);
	return srd_rx_next(rx);
}

static void srd_count_burst(struct tern_device *dev, const struct tern_arrival *arrival, u32 len)
{
	u32 packets = DIV_ROUND_UP(len, arrival->packet_len);

	tern_count_received(dev, packets, len);
	if (unlikely(arrival->congested))
		tern_count_add(dev, TERN_NP_ECN_MARKED, packets);
}

/*
 * Takes the burst that starts at @offset in @skb, from the network or from the device itself. The
 * caller keeps the skb. Call in a softirq and under RCU.
 */
void srd_receive(struct tern_link *link, struct sk_buff *skb, u32 offset,
		 struct tern_arrival *arrival)
{
	struct srd_rx rx __uninitialized;
	bool more;

	if (tern_port_is_cut(link->dev))
		return;

	rx.srd = to_srd_device(link->dev);
	rx.arrival = arrival;
	rx.next = 0;
	rx.end = skb->len - offset;
	if (unlikely(arrival->packet_len < SRD_OVERHEAD)) {
		srd_drop_bad_length(&rx, arrival->packet_len);
		return;
	}
	if (!arrival->av.local)
		srd_count_burst(link->dev, arrival, rx.end);

	tern_cursor_open(&rx.at, skb, offset);
	for (more = srd_rx_next(&rx); more;) {
		enum srd_kind kind = srd_kind_of(&rx.header);

		if (srd_is_request(kind))
			more = srd_rx_requests(&rx);
		else if (srd_is_response(kind))
			more = srd_rx_responses(&rx);
		else
			more = srd_rx_sessionless(&rx);
	}
}

/* Two devices may have the same link-local address. The one on the ingress interface wins. */
static struct srd_device *srd_find_device(struct tern_udp_port *port, const struct sk_buff *skb,
					  const union ib_gid *dgid)
{
	struct srd_device *srd, *found = NULL;

	list_for_each_entry_rcu(srd, &port->bindings, binding.node) {
		union ib_gid gid = srd_gid(srd);

		if (!srd_same_gid(&gid, dgid))
			continue;
		if (srd->dev.netdev == skb->dev)
			return srd;
		if (!found && tern_vrf_of(srd->dev.netdev) == tern_vrf_of(skb->dev))
			found = srd;
	}
	return found;
}

void srd_udp_receive(struct tern_udp_port *port, struct sk_buff *skb)
{
	struct tern_arrival arrival;
	struct tern_frame frame;
	bool no_options = tern_udp_parse(skb, &frame, &arrival);
	struct srd_device *srd = srd_find_device(port, skb, &arrival.av.dgid);

	if (!srd) {
		kfree_skb_reason(skb, SKB_DROP_REASON_NO_SOCKET);
		return;
	}
	/*
	 * A packet from the device's own address is forged, because the device's packets to itself
	 * never cross IP. The responses would loop back, where no interface limits their rate.
	 */
	if (no_options && frame.ipv6 == tern_av_is_ipv6(&arrival.av) &&
	    !srd_same_gid(&arrival.av.dgid, &arrival.av.sgid) &&
	    srd_can_reach(&arrival.av.dgid, &arrival.av.sgid))
		srd_receive(&srd->link, skb, sizeof(struct udphdr), &arrival);
	else
		tern_drop(&srd->dev, TERN_RX_MALFORMED,
			  TERN_WHY(SRD_BAD_SOURCE, TERN_GID(&arrival.av.sgid)));
	consume_skb(skb);
}
