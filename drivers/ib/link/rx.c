// SPDX-License-Identifier: GPL-2.0-only
/*
 * A port's receiver, which reassembles bursts from frames, checks them, and hands them to the node.
 * A frame is either a hello, or a "part" that carries credit and some of a burst (<tern_cable.h>).
 *
 * A burst's bytes are copied once, in the pass that checks their VCRCs. As a result, all later
 * checks read memory that cannot change, a switch can rewrite headers in place, and none of the
 * interface's buffers waits in a queue.
 */
#include <tern/core/crc32.h>
#include <tern/ibta/hca.h>
#include <tern/packet/cursor.h>

#include "port.h"

/* Allocates the burst that @part starts. Returns false for bad lengths or a lack of memory. */
static bool reassembly_start(struct fabric_reassembly *reassembly,
			     const struct tern_cable_part *part)
{
	u32 len = be16_to_cpu(part->len), packet_len = be16_to_cpu(part->packet_len);

	if (packet_len > min_t(u32, len, FABRIC_MAX_PACKET) ||
	    len > packet_len * TERN_CABLE_MAX_PACKETS)
		return false;

	*reassembly = (struct fabric_reassembly) {
		.skb = fabric_burst_alloc(len, packet_len),
		.packet_end = packet_len,
		.vcrc = FABRIC_VCRC_SEED,
		.vl = part->lane,
	};
	return reassembly->skb;
}

/*
 * Copies a frame's payload into the burst, and checks the VCRC of each packet that it completes.
 * Any bytes that the frame has beyond the end of the burst are Ethernet's padding.
 */
static void reassembly_append(struct fabric_reassembly *reassembly, struct sk_buff *frame)
{
	const u32 start = sizeof(struct tern_cable_part);
	struct sk_buff *skb = reassembly->skb;
	u32 offset = reassembly->received, end = min(offset + frame->len - start, skb->len);
	const struct tern_crc32_variant *variant = tern_crc32_begin(end - offset);
	struct tern_cursor cursor;

	tern_cursor_open(&cursor, frame, start);
	while (offset < end && tern_cursor_peek(&cursor)) {
		u32 len = min(end, reassembly->packet_end) - offset;
		struct tern_piece piece = tern_cursor_piece(&cursor, len);

		reassembly->vcrc = variant->run(reassembly->vcrc, fabric_burst_at(skb, offset),
						piece.bytes, piece.len, TERN_CRC16);
		offset += piece.len;
		if (offset == reassembly->packet_end) {
			reassembly->bad_vcrc |= reassembly->vcrc != FABRIC_VCRC_RESIDUE;
			reassembly->vcrc = FABRIC_VCRC_SEED;
			reassembly->packet_end += fabric_burst_packet_len(skb, offset);
		}
	}
	tern_crc32_end(variant);
	reassembly->received = offset;
}

static __cold noinline enum fabric_counter rx_refuse_malformed(struct fabric_port *port)
{
	return fabric_explain(port, FABRIC_RCV_ERRORS,
			      port->reassembly.bad_vcrc ? TERN_WHY(VCRC_WRONG, port->number) :
			      TERN_WHY(LRH_INVALID, port->number, port->reassembly.vl));
}

/* Charges a data burst to its VL's receive buffer. The first one makes an Armed port Active. */
static enum fabric_counter rx_take_credit(struct fabric_port *port, struct sk_buff *skb, u8 vl)
{
	struct fabric_credit *credit = &port->queues[vl].credit;
	struct fabric_held_credit *held = NULL;
	u32 cost = fabric_credit_cost(skb->len);
	bool granted, active;

	spin_lock(&port->lock);
	granted = fabric_credit_take(credit, cost);
	if (port->state == IB_PORT_ARMED)
		fabric_port_set_state(port, IB_PORT_ACTIVE);
	active = port->state == IB_PORT_ACTIVE;
	spin_unlock(&port->lock);
	if (!granted)
		return fabric_explain(port, FABRIC_EXCESSIVE_BUFFER_OVERRUNS,
				      TERN_WHY(CREDIT_OVERRUN, port->number, vl));

	/*
	 * A forwarder holds the credit until the burst has left. An HCA is done with each burst
	 * before it takes the next, so it frees the credit now, in time for its response to say so.
	 */
	if (port->forwards)
		held = kmalloc_obj(*held, GFP_ATOMIC | __GFP_NOWARN);
	if (held)
		*held = (struct fabric_held_credit) { port, REFCOUNT_INIT(1), cost, vl };
	else if (fabric_credit_free(credit, cost))
		set_bit(vl, &port->pending);
	fabric_burst(skb)->held_credit = held;

	if (!active)
		return fabric_explain(port, FABRIC_RCV_ERRORS,
				      TERN_WHY(PORT_NOT_ACTIVE, port->number,
					       READ_ONCE(port->state)));
	if (port->forwards && !held)
		return fabric_explain(port, FABRIC_RCV_ERRORS, TERN_WHY(NO_KERNEL_MEMORY));
	return FABRIC_NO_DROP;
}

/*
 * Inbound partition enforcement. A switch's port has the P_Key table of its neighbour, and the
 * neighbour may claim full membership only where the table grants it. tern_pkey_find() wants one of
 * the two keys to be a full member, so inverting the packet's membership bit gives just that rule.
 */
static bool rx_pkey_is_allowed(const struct fabric_port *port, u16 pkey)
{
	return tern_pkey_find(port->pkeys, FABRIC_PKEYS, pkey ^ TERN_PKEY_FULL) >= 0;
}

/* Makes the link layer's checks of a complete burst, and fills in @headers. */
static enum fabric_counter rx_check_burst(struct fabric_port *port, struct sk_buff *skb,
					  struct fabric_headers *headers)
{
	u8 vl = port->reassembly.vl;
	enum fabric_counter reason;

	if (port->reassembly.bad_vcrc || !fabric_burst_parse(skb, headers) ||
	    fabric_vl(headers) != vl)
		return rx_refuse_malformed(port);
	/* VL15 has no flow control, so its bursts are limited to one packet. */
	if (vl == FABRIC_VL15)
		return fabric_burst_packets(skb) == 1 ? FABRIC_NO_DROP : rx_refuse_malformed(port);

	reason = rx_take_credit(port, skb, vl);
	if (reason != FABRIC_NO_DROP)
		return reason;
	if (!fabric_port_can_carry(port, skb, vl))
		return fabric_explain(port, FABRIC_RCV_ERRORS,
				      fabric_port_carry_why(port, skb, fabric_sl(headers), vl));
	if (READ_ONCE(port->settings.enforce_inbound) &&
	    !rx_pkey_is_allowed(port, fabric_burst_pkey(skb, headers)))
		return fabric_explain(port, FABRIC_RCV_CONSTRAINT_ERRORS,
				      fabric_port_partition_why(port, skb, headers));
	return FABRIC_NO_DROP;
}

static void rx_deliver_burst(struct fabric_port *port, struct sk_buff *skb)
{
	struct fabric_headers headers;
	enum fabric_counter reason = rx_check_burst(port, skb, &headers);

	if (unlikely(reason != FABRIC_NO_DROP)) {
		fabric_burst_drop(skb, port, reason);
		return;
	}
	fabric_count_traffic(port, FABRIC_RCV_DATA, skb->len, fabric_burst_packets(skb),
			     fabric_lid_is_multicast(be16_to_cpu(headers.dlid)));
	fabric_burst(skb)->has_headers = true;
	port->ops->receive(port, skb, &headers);
}

/* Takes a part's credit. Returns the number of frames lost before the part, or -1 to refuse it. */
static int rx_admit_part(struct fabric_port *port, const struct sk_buff *frame,
			 const struct tern_cable_part *part)
{
	int lost = -1;

	spin_lock(&port->lock);
	if (port->training.up && part->lane < FABRIC_VLS)
		lost = fabric_port_admit(port, eth_hdr(frame)->h_source, &part->header);
	if (lost >= 0) {
		fabric_credit_update(&port->queues[part->lane].credit, part->credit);
		/* A merged frame has used up a sequence number for each of its parts. */
		port->training.peer_sequence += (skb_shinfo(frame)->gso_segs ?: 1) - 1;
	}
	spin_unlock(&port->lock);
	return lost;
}

/* This function and the next two return false for a frame that counts as a receive error. */
static bool rx_part(struct fabric_port *port, struct sk_buff *frame)
{
	struct fabric_reassembly *reassembly = &port->reassembly;
	struct tern_cable_part part;
	int lost;

	if (skb_copy_bits(frame, 0, &part, sizeof(part)))
		return false;
	lost = rx_admit_part(port, frame, &part);
	if (lost < 0)
		return false;

	/* The parts of a burst are sent in a row, so a gap loses all of it, as ordinary loss. */
	if (reassembly->skb && (lost || be16_to_cpu(part.offset) != reassembly->received)) {
		fabric_burst_drop(reassembly->skb, port, FABRIC_RCV_ERRORS);
		reassembly->skb = NULL;
	}
	if (!reassembly->skb) {
		/* The part has only credit, or continues a burst whose loss is already counted. */
		if (!part.len || part.offset)
			return true;
		if (!reassembly_start(reassembly, &part))
			return false;
	}

	reassembly_append(reassembly, frame);
	if (reassembly->received == reassembly->skb->len) {
		rx_deliver_burst(port, reassembly->skb);
		reassembly->skb = NULL;
	}
	return true;
}

static bool rx_hello(struct fabric_port *port, struct sk_buff *frame)
{
	struct tern_cable_hello hello;

	if (skb_copy_bits(frame, 0, &hello, sizeof(hello)))
		return false;
	spin_lock(&port->lock);
	fabric_port_receive_hello(port, eth_hdr(frame)->h_source, &hello);
	spin_unlock(&port->lock);
	return true;
}

static bool rx_dispatch(struct fabric_port *port, struct sk_buff *frame)
{
	struct tern_cable_header header;

	if (skb_copy_bits(frame, 0, &header, sizeof(header)) ||
	    header.version != TERN_CABLE_VERSION)
		return false;
	if (header.kind == TERN_CABLE_PART)
		return rx_part(port, frame);
	return header.kind == TERN_CABLE_HELLO && rx_hello(port, frame);
}

/* While a link is being trained, the frames of the peer's previous session are no surprise. */
static __cold noinline void rx_drop_frame(struct fabric_port *port)
{
	if (READ_ONCE(port->state) == IB_PORT_DOWN)
		fabric_count(port, FABRIC_RCV_ERRORS, 1);
	else
		fabric_drop(port, FABRIC_RCV_ERRORS, TERN_WHY(CABLE_FRAME_INVALID, port->number));
}

/* The handler of a port's &struct packet_type, which the stack calls in a softirq. */
int fabric_rx_frame(struct sk_buff *frame, struct net_device *netdev, struct packet_type *type,
		    struct net_device *orig_netdev)
{
	struct fabric_port *port = container_of(type, struct fabric_port, packet_type);

	/* The handler also gets the frames of the VLANs above its interface. */
	if (netdev == type->dev && frame->pkt_type != PACKET_OTHERHOST) {
		spin_lock(&port->rx_lock);
		if (!rx_dispatch(port, frame))
			rx_drop_frame(port);
		spin_unlock(&port->rx_lock);

		/* The frame may have brought credit, or made a hello or a credit update due. */
		if (READ_ONCE(port->queued_vls) || READ_ONCE(port->pending))
			fabric_tx_run(port);
	}
	/*
	 * The frame is freed last. If its sender is in this host, that lowers the sender's meter,
	 * which lets the sender move to another CPU, where its next frames could overtake this one.
	 */
	consume_skb(frame);
	return NET_RX_SUCCESS;
}
