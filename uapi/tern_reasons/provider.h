/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Why libtern refused a verb, or why ib_uverbs or ib_core did before the verb reached Tern's
 * modules. Only libtern gives these reasons. <tern_why.h> explains the comments.
 */
#ifndef _UAPI_TERN_REASONS_PROVIDER_H
#define _UAPI_TERN_REASONS_PROVIDER_H

enum {
	/* comp_mask lacks the bits {bits:x}, which the verb needs */
	TERN_REASON_MASK_LACKS = 0x480,
	/*
	 * {member:name} belongs to another context; create the objects that work together through
	 * one ibv_open_device()
	 */
	TERN_REASON_OTHER_CONTEXT = 0x481,
	/* {what:a raw packet QP|a flow rule} needs CAP_NET_RAW */
	TERN_REASON_NEEDS_NET_RAW = 0x482,
	/* QP {qpn:n} still uses {object:name}; destroy the QP first */
	TERN_REASON_USED_BY_QP = 0x483,
	/* region {key:x} still uses the PD; deregister the region first */
	TERN_REASON_USED_BY_REGION = 0x484,
	/* {object:name} is still in use; first destroy {users:name} */
	TERN_REASON_STILL_IN_USE = 0x485,
	/* {member:name} must {rule:be|not be} a parent domain */
	TERN_REASON_PARENT_DOMAIN_WRONG = 0x486,
	/* the context has no object of that kind with the handle {handle:n} */
	TERN_REASON_HANDLE_UNKNOWN = 0x487,

	/* {member:name} is {port:n}, but the device's only port is number 1 */
	TERN_REASON_PORT_UNKNOWN = 0x490,
	/*
	 * ah_attr.is_global is 0, but RoCE has no LIDs; set it to 1, and fill in grh.dgid and
	 * grh.sgid_index
	 */
	TERN_REASON_GRH_NEEDED = 0x491,
	/*
	 * grh.sgid_index is {index:n}, but the port has no GID there; "ibv_devinfo -v" lists its
	 * GIDs
	 */
	TERN_REASON_GID_INDEX_EMPTY = 0x492,
	/* grh.dgid is all zeros; set it to the peer's GID */
	TERN_REASON_GID_MISSING = 0x493,
	/*
	 * grh.dgid is the {family:IPv6|IPv4} address {dgid:gid}, but the GID at grh.sgid_index
	 * {index:n} is an {own:IPv6|IPv4} address; choose another index
	 */
	TERN_REASON_GID_FAMILIES_DIFFER = 0x494,
	/* the host has no route to grh.dgid {dgid:gid} from the GID at grh.sgid_index {index:n} */
	TERN_REASON_NO_ROUTE_TO_GID = 0x495,
	/*
	 * grh.dgid {dgid:gid} could not be resolved to a MAC address, since neither that host nor a
	 * gateway to it answers
	 */
	TERN_REASON_NO_NEIGHBOUR = 0x496,
	/* qkey {qkey:x} has its top bit set, which needs CAP_NET_RAW */
	TERN_REASON_QKEY_PRIVILEGED = 0x497,
	/* max_burst_sz and typical_pkt_sz must be 0 when rate_limit is */
	TERN_REASON_BURST_WITHOUT_RATE = 0x498,

	/* a region with {rights:access} must have IBV_ACCESS_LOCAL_WRITE too */
	TERN_REASON_NEEDS_LOCAL_WRITE = 0x4a0,
	/*
	 * the region's iova {iova:x} and its start {start:x} must be at the same offset in a page
	 */
	TERN_REASON_IOVA_MISALIGNED = 0x4a1,
	/*
	 * comp_mask is {mask:x}, but must name either an address, or a file with an offset and an
	 * iova
	 */
	TERN_REASON_MR_SOURCE_UNCLEAR = 0x4a2,
	/* a region in device memory must have IBV_ACCESS_ZERO_BASED */
	TERN_REASON_DM_NOT_ZERO_BASED = 0x4a3,
	/*
	 * {length:bytes} at offset {offset} do not lie within the device memory, which has
	 * {size:bytes}
	 */
	TERN_REASON_DM_RANGE = 0x4a4,
	/*
	 * a copy of device memory has length {length} and offset {offset}, but both must be
	 * multiples of 4
	 */
	TERN_REASON_DM_MISALIGNED = 0x4a5,
	/*
	 * window {key:x} is of type {type:n}; bind type 1 with ibv_bind_mw(), and type 2 with a
	 * work request
	 */
	TERN_REASON_BIND_WRONG_TYPE = 0x4a6,
	/* an ibv_wr_set function was called before any operation, such as ibv_wr_send() */
	TERN_REASON_WR_WITHOUT_OPERATION = 0x4a7,

	/* the verb does not apply to {type:qp_type} QPs */
	TERN_REASON_QP_TYPE_WRONG = 0x4b0,
	/* {gid:gid} is not a multicast address */
	TERN_REASON_GID_NOT_MULTICAST = 0x4b1,
	/* LID {lid:x} is not a multicast LID, which is from 0xc000 to 0xfffe */
	TERN_REASON_LID_NOT_MULTICAST = 0x4b2,
	/* the QP is not attached to group {gid:gid} with LID {lid:x} */
	TERN_REASON_NOT_A_MEMBER = 0x4b3,
	/*
	 * an RSS QP receives through its work queues, and may have no CQ, SRQ or receive capacity
	 * of its own
	 */
	TERN_REASON_RSS_QP_HAS_QUEUES = 0x4b4,
	/* only an SRQ of an XRC domain has a number */
	TERN_REASON_SRQ_HAS_NO_NUMBER = 0x4b5,
	/* fd is {fd:n}, which is not an open file */
	TERN_REASON_XRCD_BAD_FILE = 0x4b6,
	/* the file has no XRC domain yet, and oflags lacks O_CREAT */
	TERN_REASON_XRCD_ABSENT = 0x4b7,
	/* the file has an XRC domain already, and oflags has O_EXCL */
	TERN_REASON_XRCD_EXISTS = 0x4b8,
	/* the XRC domain has no receive QP with the number {qpn:n} */
	TERN_REASON_XRC_QP_UNKNOWN = 0x4b9,
	/* flow spec {index:n} has type {type:x}, which this device does not support */
	TERN_REASON_FLOW_SPEC_UNSUPPORTED = 0x4ba,
	/* flow spec {index:n} has size {size}, but that of its type is {right} */
	TERN_REASON_FLOW_SPEC_SIZE = 0x4bb,
	/* a default rule cannot have IBV_FLOW_ATTR_FLAGS_DONT_TRAP */
	TERN_REASON_FLOW_DEFAULT_DONT_TRAP = 0x4bc,
};

#endif /* _UAPI_TERN_REASONS_PROVIDER_H */
