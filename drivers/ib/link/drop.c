// SPDX-License-Identifier: GPL-2.0-only
/*
 * Says why a port drops packets. A switch or a router is no RDMA device, so its records carry its
 * own name, and go to the administrator.
 */
#include "port.h"

/* Explains a drop, and returns @counter, which the caller is to raise. */
enum fabric_counter fabric_explain(const struct fabric_port *port, enum fabric_counter counter,
				   struct tern_why why)
{
	tern_record_for_name(port->node_name, TERN_WHY_DROPPED, why);
	return counter;
}

/* Does the same for a burst that is not queued yet, and so may be a QP's. */
enum fabric_counter fabric_explain_burst(const struct fabric_port *port, const struct sk_buff *skb,
					 enum fabric_counter counter, struct tern_why why)
{
	if (!fabric_burst(skb)->sender)
		return fabric_explain(port, counter, why);
	tern_qp_drop(fabric_burst(skb)->sender, TERN_NO_COUNTER, why);
	return counter;
}

/* Counts and explains one packet or frame. */
void fabric_drop(struct fabric_port *port, enum fabric_counter counter, struct tern_why why)
{
	fabric_count(port, fabric_explain(port, counter, why), 1);
}

/* Returns why fabric_port_can_carry() has refused a burst. */
struct tern_why fabric_port_carry_why(const struct fabric_port *port, const struct sk_buff *skb,
				      u8 sl, u8 vl)
{
	if (vl >= fabric_port_data_vls(port))
		return TERN_WHY(LANE_NOT_OPERATIONAL, sl, vl, port->number);
	return TERN_WHY(PORT_MTU_TOO_SMALL, fabric_burst(skb)->packet_len, port->number,
			READ_ONCE(port->settings.neighbor_mtu));
}

struct tern_why fabric_port_partition_why(const struct fabric_port *port, const struct sk_buff *skb,
					  const struct fabric_headers *headers)
{
	return TERN_WHY(PARTITION_ENFORCED, port->number, fabric_burst_pkey(skb, headers),
			be16_to_cpu(headers->slid), be16_to_cpu(headers->dlid));
}

struct tern_why fabric_port_lid_why(const struct fabric_port *port,
				    const struct fabric_headers *headers)
{
	return TERN_WHY(LID_NOT_OWN, port->number, be16_to_cpu(headers->slid),
			be16_to_cpu(headers->dlid));
}
