// SPDX-License-Identifier: GPL-2.0-only
/*
 * A switch, which forwards by destination LID. A burst waits in the queue of its output port, and
 * meanwhile holds credit of its input port. Congestion therefore spreads back to the senders, for
 * each virtual lane separately, and drops nothing.
 */
#include "switch.h"

static __cold struct tern_why switch_no_way(const struct fabric_port *in,
					    const struct fabric_headers *headers)
{
	return TERN_WHY(LID_NOT_FORWARDED, be16_to_cpu(headers->slid), be16_to_cpu(headers->dlid),
			in->number);
}

/* A packet never leaves by the port by which it arrived. */
static void switch_forward_unicast(struct fabric_port *in, struct sk_buff *skb,
				   const struct fabric_headers *headers)
{
	struct fabric_switch *sw = fabric_switch_of(in);
	u16 dlid = be16_to_cpu(headers->dlid);
	u8 out = dlid <= READ_ONCE(sw->linear_fdb_top) ? READ_ONCE(sw->lft[dlid]) : FABRIC_NO_PORT;

	if (!out || out > in->node->port_count || out == in->number)
		fabric_burst_refuse(skb, in, FABRIC_RCV_SWITCH_RELAY_ERRORS,
				    switch_no_way(in, headers));
	else
		fabric_port_send(&in->node->ports[out], in->number, skb, headers);
}

/* Each output port gets its own copy of a multicast burst, since it may rewrite the VL. */
static void switch_send_copy(struct fabric_port *in, struct fabric_port *out, struct sk_buff *skb,
			     const struct fabric_headers *headers)
{
	struct fabric_held_credit *held = fabric_burst(skb)->held_credit;
	struct sk_buff *copy;

	if (out == in)
		return;
	copy = fabric_burst_copy(skb);
	if (!copy) {
		fabric_count(out, fabric_explain(out, FABRIC_XMIT_DISCARDS,
						 TERN_WHY(NO_KERNEL_MEMORY)),
			     fabric_burst_packets(skb));
		return;
	}
	refcount_inc(&held->copies);
	fabric_burst(copy)->held_credit = held;
	fabric_port_send(out, in->number, copy, headers);
}

static bool switch_port_in_group(const struct fabric_switch *sw, u8 number, u32 group)
{
	return group < FABRIC_MULTICAST_FDB_CAP &&
	       READ_ONCE(sw->mft[number / FABRIC_PORTS_PER_MASK][group]) &
	       BIT(number % FABRIC_PORTS_PER_MASK);
}

/* Sends a copy by each port of the group, or by a default port if the group has no ports. */
static void switch_forward_multicast(struct fabric_port *in, struct sk_buff *skb,
				     const struct fabric_headers *headers)
{
	u32 group = be16_to_cpu(headers->dlid) - FABRIC_MULTICAST_LID;
	struct fabric_switch *sw = fabric_switch_of(in);
	u8 default_port = READ_ONCE(sw->mcast_primary_port);
	bool known = false;

	for (u32 number = 1; number <= in->node->port_count; number++) {
		if (switch_port_in_group(sw, number, group)) {
			switch_send_copy(in, &in->node->ports[number], skb, headers);
			known = true;
		}
	}

	if (default_port == in->number)
		default_port = READ_ONCE(sw->mcast_not_primary_port);
	if (!known && (!default_port || default_port > in->node->port_count)) {
		fabric_burst_refuse(skb, in, FABRIC_RCV_SWITCH_RELAY_ERRORS,
				    switch_no_way(in, headers));
		return;
	}
	if (!known)
		switch_send_copy(in, &in->node->ports[default_port], skb, headers);
	fabric_burst_consume(skb);
}

static void switch_receive(struct fabric_port *port, struct sk_buff *skb,
			   const struct fabric_headers *headers)
{
	u16 dlid = be16_to_cpu(headers->dlid);

	if (fabric_lrh_is_for(port->endport, headers))
		fabric_agent_receive(port, skb, headers);
	else if (fabric_lid_is_multicast(dlid) && fabric_vl(headers) != FABRIC_VL15)
		switch_forward_multicast(port, skb, headers);
	else
		switch_forward_unicast(port, skb, headers);
}

/* The switch's own MADs enter it by port 0, and are forwarded like any other packet. */
static void switch_send_mad(struct fabric_port *port, struct sk_buff *skb,
			    const struct fabric_headers *headers)
{
	switch_forward_unicast(port->endport->port, skb, headers);
}

/* Raises trap 128 when a link goes up or down. The trap's only detail is the switch's LID. */
static void switch_state_changed(struct fabric_port *port, enum ib_port_state old)
{
	struct ib_mad_notice_attr notice = {};

	if (old != IB_PORT_DOWN && port->state != IB_PORT_DOWN)
		return;
	WRITE_ONCE(fabric_switch_of(port)->port_state_change, true);
	put_unaligned_be16(fabric_lid(port->endport, 0), notice.details.raw_data.details);
	fabric_trap_raise(port->endport, FABRIC_LINK_STATE_CHANGE, &notice);
}

static struct fabric_forwarder *switch_alloc(u8 port_count)
{
	struct fabric_switch *sw;

	sw = kvzalloc(struct_size(sw, mft, port_count / FABRIC_PORTS_PER_MASK + 1), GFP_KERNEL);
	if (!sw)
		return NULL;
	memset(sw->lft, FABRIC_NO_PORT, sizeof(sw->lft));
	sw->default_port = FABRIC_NO_PORT;
	sw->mcast_primary_port = FABRIC_NO_PORT;
	sw->mcast_not_primary_port = FABRIC_NO_PORT;
	return &sw->fwd;
}

static void switch_free(struct fabric_forwarder *fwd)
{
	kvfree(container_of(fwd, struct fabric_switch, fwd));
}

const struct fabric_forwarder_type fabric_switch_type = {
	.ops.type = RDMA_NODE_IB_SWITCH,
	.ops.port.receive = switch_receive,
	.ops.port.state_changed = switch_state_changed,
	.ops.attributes = fabric_switch_attributes,
	.ops.send_mad = switch_send_mad,
	.alloc = switch_alloc,
	.free = switch_free,
};
