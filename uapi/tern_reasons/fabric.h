/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Why a port of an InfiniBand HCA, switch or router dropped a packet, and why an HCA refused a
 * verb. <tern_why.h> explains the comments.
 */
#ifndef _UAPI_TERN_REASONS_FABRIC_H
#define _UAPI_TERN_REASONS_FABRIC_H

enum {
	/* port {port:n} got a packet with a wrong VCRC, which was damaged on the cable */
	TERN_REASON_VCRC_WRONG = 0x700,
	/* port {port:n} got a packet on VL {vl:n} whose LRH or GRH is invalid */
	TERN_REASON_LRH_INVALID = 0x701,
	/* port {port:n} got a packet on VL {vl:n} for which it had granted no credit */
	TERN_REASON_CREDIT_OVERRUN = 0x702,
	/*
	 * port {port:n} is {state:in no state|Down|in Initialize|Armed|Active}, and carries data
	 * only when Active; check the cable, and that a subnet manager is running
	 */
	TERN_REASON_PORT_NOT_ACTIVE = 0x703,
	/*
	 * SL {sl:n} maps to VL {vl:n}, which is not operational on port {port:n}; check the subnet
	 * manager's SL to VL mapping
	 */
	TERN_REASON_LANE_NOT_OPERATIONAL = 0x704,
	/* a packet of {length:bytes} is too long for port {port:n}, whose MTU is {mtu:mtu} */
	TERN_REASON_PORT_MTU_TOO_SMALL = 0x705,
	/*
	 * port {port:n} enforces partitions, and its table does not allow P_Key {pkey:x} from LID
	 * {slid:n} to LID {dlid:n}
	 */
	TERN_REASON_PARTITION_ENFORCED = 0x706,
	/* VL {vl:n} of port {port:n} is stalled, since its neighbour has long granted no credit */
	TERN_REASON_LANE_STALLED = 0x707,
	/* VL {vl:n} of port {port:n} has as many packets waiting as it can hold */
	TERN_REASON_LANE_FULL = 0x708,
	/* a packet waited for credit on VL {vl:n} of port {port:n} for longer than HOQLife */
	TERN_REASON_HOQ_LIFE_EXPIRED = 0x709,
	/* the link of port {port:n} went down while packets were waiting */
	TERN_REASON_LINK_WENT_DOWN = 0x70a,
	/* port {port:n} got a frame that is not valid on a cable, or is not from its neighbour */
	TERN_REASON_CABLE_FRAME_INVALID = 0x70b,

	/*
	 * port {port:n} got a packet from LID {slid:n} for LID {dlid:n}, which is not its own;
	 * check the sender's dlid
	 */
	TERN_REASON_LID_NOT_OWN = 0x720,
	/* a packet from LID {slid:n} is for GID {dgid:gid}, which the port lacks; check grh.dgid */
	TERN_REASON_GID_NOT_OWN = 0x721,
	/*
	 * the switch has no way onward for a packet from LID {slid:n} to LID {dlid:n}, which came
	 * by port {port:n}; check the sender's dlid, and the table with ibroute
	 */
	TERN_REASON_LID_NOT_FORWARDED = 0x722,
	/*
	 * the router has no route from {sgid:gid} to {dgid:gid}, or one of the two is link-local or
	 * multicast
	 */
	TERN_REASON_GID_NOT_ROUTED = 0x723,
	/* a packet for {dgid:gid} has a hop limit of {limit}, and needs at least 2 to be routed */
	TERN_REASON_HOP_LIMIT_SPENT = 0x724,

	/* port {port:n} got a packet from LID {slid:n} for its own node that is no valid MAD */
	TERN_REASON_MAD_INVALID = 0x740,
	/* port {port:n} got an SMP whose directed route leads nowhere */
	TERN_REASON_DIRECTED_ROUTE_INVALID = 0x741,
	/* a MAD from LID {slid:n} has P_Key {pkey:x}, which is not in the node's table */
	TERN_REASON_MAD_PKEY_UNKNOWN = 0x742,
	/* an SMP from LID {slid:n} for attribute {attribute:x} has the wrong M_Key */
	TERN_REASON_M_KEY_WRONG = 0x743,

	/* of the {what:device|port}'s attributes, those in the mask {mask:x} cannot be modified */
	TERN_REASON_HCA_ATTRIBUTE_FIXED = 0x760,
	/* index {index:n} is beyond the port's {table:GID|P_Key} table, which has {size} entries */
	TERN_REASON_HCA_TABLE_INDEX = 0x761,
};

#endif /* _UAPI_TERN_REASONS_FABRIC_H */
