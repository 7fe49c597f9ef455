// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes frames from the interface, and gives them to the QPs whose rules match.
 *
 * Steering is a netfilter ingress hook. That runs before the interface's VLANs and its rx_handler,
 * such as a bridge, a bond or a macvlan, and unlike an rx_handler it can share the interface with
 * them. Sniffers have a tap instead, which also sees the frames that leave. The hook and the tap
 * are registered only while a rule needs them.
 *
 * An skb is not always a frame. It may stand for many, lack its checksum, and have its VLAN tag on
 * the side. The frames are made from a clone, once a rule has matched; the skb is never changed.
 */
#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>
#include <net/udp.h>	/* has __skb_gso_segment(), whose own header differs by kernel */
#include <tern/core/inject.h>

#include "raw.h"

/**
 * struct raw_arrival - an skb or a looped frame on its way through the rules
 * @headers: its headers, which are the same in all its frames as far as rules can tell
 * @port: the port
 * @sender: the context that has sent a looped frame; otherwise NULL
 * @skb: the skb; NULL for a looped frame
 * @bytes: the first frame, once it is in one piece. It lacks any VLAN tag that @skb has apart.
 * @len: the length of @bytes
 * @segments: the frames that were made from @skb, unless @bytes could point into @skb itself
 * @matched: a rule that delivers has matched, so the frames have been made if that was possible
 * @checksums_hold: as in &struct raw_frame; valid once @matched
 */
struct raw_arrival {
	struct raw_headers headers;
	struct raw_port *port;
	const struct ib_ucontext *sender;
	struct sk_buff *skb;
	const u8 *bytes;
	u32 len;
	struct sk_buff *segments;
	bool matched;
	bool checksums_hold;
};

/* An skb that arrives points behind its Ethernet header, and one that leaves points at it. */
static u32 steer_skb_len(const struct sk_buff *skb)
{
	return skb->len - skb_mac_offset(skb);
}

/* Returns a list of linear skbs, each a whole frame with its checksums; or NULL. */
static struct sk_buff *steer_make_segments(struct sk_buff *skb)
{
	struct sk_buff *clone = skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN), *list = clone, *segment;

	if (!clone)
		return NULL;
	__skb_push(clone, -skb_mac_offset(clone));
	if (skb_is_gso(clone)) {
		/* Segmentation writes to the headers. With no features, it sums as it copies. */
		list = skb_unclone(clone, GFP_ATOMIC) ? NULL : __skb_gso_segment(clone, 0, false);
		consume_skb(clone);
		if (IS_ERR(list))
			return NULL;
	}

	for (segment = list; segment; segment = segment->next) {
		if (skb_linearize(segment) || (segment->ip_summed == CHECKSUM_PARTIAL &&
					       skb_csum_hwoffload_help(segment, 0))) {
			kfree_skb_list(list);
			return NULL;
		}
	}
	return list;
}

static void steer_make_frames(struct raw_arrival *a)
{
	struct sk_buff *skb = a->skb;
	bool offloaded = skb && (skb_is_gso(skb) || skb->ip_summed == CHECKSUM_PARTIAL);

	if (offloaded || (skb && skb_is_nonlinear(skb))) {
		a->segments = steer_make_segments(skb);
		if (!a->segments)
			return;
		a->bytes = a->segments->data;
		a->len = a->segments->len;
	} else if (skb) {
		a->bytes = skb_mac_header(skb);
		a->len = steer_skb_len(skb);
	}
	a->checksums_hold = raw_checksums_hold(&a->headers, a->bytes, a->len, offloaded ||
					       (skb && skb->ip_summed == CHECKSUM_UNNECESSARY));
}

static void steer_free_segments(struct raw_arrival *a)
{
	struct sk_buff *skb, *next;

	skb_list_walk_safe(a->segments, skb, next)
		consume_skb(skb);
}

static void steer_deliver(const struct raw_arrival *a, struct raw_qp *queue, u32 flow_tag,
			  const u8 *bytes, u32 len)
{
	struct raw_frame frame = {
		.addresses = bytes,
		.rest = bytes + offsetof(struct ethhdr, h_proto),
		.checksums_hold = a->checksums_hold,
	};

	if (a->skb && skb_vlan_tag_present(a->skb)) {
		frame.tag[0] = a->skb->vlan_proto;
		frame.tag[1] = htons(skb_vlan_tag_get(a->skb));
	} else if (a->headers.fields.layers & RAW_VLAN) {
		memcpy(frame.tag, frame.rest, VLAN_HLEN);
		frame.rest += VLAN_HLEN;
	}
	frame.rest_len = bytes + len - frame.rest;
	raw_receive(queue, &frame, flow_tag);
}

static __cold noinline void steer_drop_for_memory(const struct raw_qp *queue)
{
	tern_qp_drop(&queue->qp, TERN_RX_UNRELIABLE_DROPPED, TERN_WHY(NO_KERNEL_MEMORY));
}

static void steer_hit(const struct raw_rule *rule, void *data)
{
	struct raw_qp *queue = rule->target;
	const struct raw_rss *rss = queue->rss;
	struct raw_arrival *a = data;
	struct tern_device *dev = a->port->link.dev;

	/* As on mlx5, a context does not get its own frames back. */
	if (queue->context == a->sender || tern_port_is_cut(dev))
		return;
	if (rule->drops) {
		tern_count(dev, TERN_RX_FLOW_DROPPED);
		return;
	}

	if (!a->matched)
		steer_make_frames(a);
	a->matched = true;
	if (!a->bytes) {
		steer_drop_for_memory(queue);
		return;
	}

	if (rss)
		queue = rss->queues[raw_toeplitz_hash(&rss->hash, &a->headers.fields) & rss->mask];
	steer_deliver(a, queue, rule->tag, a->bytes, a->len);
	for (struct sk_buff *skb = a->segments ? a->segments->next : NULL; skb; skb = skb->next)
		steer_deliver(a, queue, rule->tag, skb->data, skb->len);
}

/* A card's transport takes these frames before any rule sees them. */
static bool steer_is_roce(const struct raw_fields *f)
{
	return f->ether_type == htons(ETH_P_IBOE) ||
	       (f->layers & RAW_UDP && f->dst_port == htons(ROCE_V2_UDP_DPORT));
}

/*
 * Returns whether a rule has trapped the arrival. As on a card, the host's own addresses rank below
 * the normal rules and above the default rules.
 */
static bool steer_arrival(struct raw_arrival *a)
{
	const struct raw_fields *fields = &a->headers.fields;
	struct raw_table *table = &a->port->table;

	if (steer_is_roce(fields))
		return false;
	if (raw_table_match(table, RAW_NORMAL, fields, steer_hit, a))
		return true;
	return raw_table_has(table, RAW_DEFAULT) &&
	       !raw_filter_passes_to_host(a->port, fields->dst_mac) &&
	       raw_table_match(table, RAW_DEFAULT, fields, steer_hit, a);
}

/* Returns false for an skb that is no frame on the wire, such as IP's copy of a multicast. */
static bool steer_parse_skb(struct raw_arrival *a)
{
	const struct sk_buff *skb = a->skb;
	u8 buffer[RAW_PARSE_DEPTH];
	const u8 *head;
	u32 len;

	if (skb->pkt_type == PACKET_LOOPBACK || !skb_mac_header_was_set(skb) ||
	    skb_mac_offset(skb) > 0)
		return false;
	len = min(steer_skb_len(skb), RAW_PARSE_DEPTH);
	head = skb_header_pointer(skb, skb_mac_offset(skb), len, buffer);
	if (len < ETH_HLEN || !head)
		return false;

	raw_headers_parse(&a->headers, head, len);
	if (skb_vlan_tag_present(skb)) {
		a->headers.fields.layers |= RAW_VLAN;
		a->headers.fields.vlan_tag = htons(skb_vlan_tag_get(skb));
	}
	return true;
}

static void steer_count_received(const struct raw_arrival *a)
{
	u32 frames = 1, bytes = a->len;

	for (struct sk_buff *skb = a->segments ? a->segments->next : NULL; skb; skb = skb->next) {
		frames++;
		bytes += skb->len;
	}
	tern_count_received(a->port->link.dev, frames, bytes);
}

static unsigned int steer_ingress(void *port, struct sk_buff *skb,
				  const struct nf_hook_state *state)
{
	struct raw_arrival a = { .port = port, .skb = skb };
	bool trapped = steer_parse_skb(&a) && steer_arrival(&a);

	if (a.bytes)
		steer_count_received(&a);
	steer_free_segments(&a);
	if (!trapped)
		return NF_ACCEPT;
	consume_skb(skb);
	return NF_STOLEN;
}

static int steer_sniff(struct sk_buff *skb, struct net_device *netdev, struct packet_type *tap,
		       struct net_device *first)
{
	struct raw_arrival a = { .port = container_of(tap, struct raw_port, tap), .skb = skb };

	if (steer_parse_skb(&a))
		raw_table_match(&a.port->table, RAW_SNIFFER, &a.headers.fields, steer_hit, &a);
	steer_free_segments(&a);
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

/* Offers a frame that a QP is sending to the rules of its own device. Bottom halves are off. */
void raw_steer_loop_back(struct raw_qp *sender, const u8 *bytes, u32 len)
{
	struct raw_arrival a = {
		.port = sender->port,
		.sender = sender->context,
		.bytes = bytes,
		.len = len,
	};

	if (!READ_ONCE(a.port->hooked))
		return;
	raw_headers_parse(&a.headers, bytes, len);
	rcu_read_lock();
	steer_arrival(&a);
	rcu_read_unlock();
	if (a.matched)
		tern_count(a.port->link.dev, TERN_LOOPBACK_PKTS);
}

static int steer_set_hook(struct raw_port *port, bool wanted)
{
	struct tern_device *dev = port->link.dev;
	int err = 0;

	if (wanted == port->hooked)
		return 0;
	if (wanted) {
		port->hook = (struct nf_hook_ops) {
			.hook = steer_ingress,
			.dev = dev->netdev,
			.priv = port,
			.pf = NFPROTO_NETDEV,
			.hooknum = NF_NETDEV_INGRESS,
			.priority = INT_MIN,
		};
		err = nf_register_net_hook(dev->net, &port->hook);
	} else {
		nf_unregister_net_hook(dev->net, &port->hook);
	}
	WRITE_ONCE(port->hooked, wanted && !err);
	return err;
}

static void steer_set_tap(struct raw_port *port, bool wanted)
{
	if (wanted == port->tapped)
		return;
	if (wanted) {
		port->tap = (struct packet_type) {
			.type = htons(ETH_P_ALL),
			.dev = raw_port_netdev(port),
			.func = steer_sniff,
		};
		dev_add_pack(&port->tap);
	} else {
		dev_remove_pack(&port->tap);
	}
	port->tapped = wanted;
}

/* Registers or unregisters the hook and the tap, to suit the rules. Only registering can fail. */
int raw_steer_update(struct raw_port *port)
{
	const struct raw_table *table = &port->table;

	ASSERT_RTNL();

	steer_set_tap(port, !port->gone && raw_table_has(table, RAW_SNIFFER));
	return steer_set_hook(port, !port->gone && (raw_table_has(table, RAW_NORMAL) ||
						    raw_table_has(table, RAW_DEFAULT)));
}
