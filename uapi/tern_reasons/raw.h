/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Why a raw packet QP, a work queue or a flow rule failed, or dropped a frame. <tern_why.h>
 * explains the comments.
 */
#ifndef _UAPI_TERN_REASONS_RAW_H
#define _UAPI_TERN_REASONS_RAW_H

enum {
	/* a frame of {length:bytes} is shorter than an Ethernet header */
	TERN_REASON_FRAME_TOO_SHORT = 0x680,
	/* a frame of {length:bytes} exceeds the {most:bytes} that the interface's MTU allows */
	TERN_REASON_FRAME_TOO_LONG = 0x681,
	/* a frame of {length:bytes} is longer than the receive, which has room for {room:bytes} */
	TERN_REASON_FRAME_EXCEEDS_RECEIVE = 0x682,
	/* a frame came while this queue was in {state:state}, in which it does not receive */
	TERN_REASON_FRAME_WRONG_STATE = 0x683,
	/* a frame found no receive posted */
	TERN_REASON_FRAME_NO_RECEIVE = 0x684,
	/* a frame came while the receive was waiting for a page of on-demand memory */
	TERN_REASON_FRAME_WHILE_PAGING = 0x685,
	/* the device's interface has been removed, or has moved to another network namespace */
	TERN_REASON_RAW_INTERFACE_GONE = 0x686,

	/* raw packet QPs, work queues and flow rules need a program that uses libtern */
	TERN_REASON_RAW_NEEDS_LIBTERN = 0x6a0,
	/* raw packet verbs need CAP_NET_RAW in the network namespace of the device's interface */
	TERN_REASON_RAW_NOT_PERMITTED = 0x6a1,
	/* raw packet verbs need an Ethernet interface */
	TERN_REASON_RAW_NEEDS_ETHERNET = 0x6a2,
	/* an RSS QP only receives, so it takes neither a send CQ nor create flags */
	TERN_REASON_RSS_ONLY_RECEIVES = 0x6a3,
	/* an RSS QP cannot be modified; modify its work queues instead */
	TERN_REASON_RSS_HAS_NO_STATE = 0x6a4,
	/* rx_hash_fields_mask has {fields:x}, by which this device cannot hash */
	TERN_REASON_RSS_FIELDS_UNKNOWN = 0x6a5,
	/* rx_hash_fields_mask {fields:x} mixes IPv4 with IPv6, or TCP with UDP */
	TERN_REASON_RSS_FIELDS_MIXED = 0x6a6,
	/*
	 * a work queue must be of type IBV_WQT_RQ, and its only flag is
	 * IBV_WQ_FLAGS_CVLAN_STRIPPING; this one has type {type:n} and flags {flags:x}
	 */
	TERN_REASON_WQ_UNSUPPORTED = 0x6a7,
	/* a work queue needs a max_wr of at least 1 */
	TERN_REASON_WQ_EMPTY = 0x6a8,
	/* {state:n} is not a state of a work queue */
	TERN_REASON_WQ_STATE_UNKNOWN = 0x6a9,
	/* log_ind_tbl_size is {value}, but may be at most {most} */
	TERN_REASON_WQ_TABLE_TOO_LARGE = 0x6aa,
	/*
	 * the device's limit of {most} {things:indirection tables|flow rules|rules that do not
	 * trap|combinations of a rule's priority and mask|rules for the same frames} has been
	 * reached
	 */
	TERN_REASON_RAW_LIMIT = 0x6ab,

	/* a flow rule needs a raw packet QP, but this QP is {type:qp_type} */
	TERN_REASON_RULE_NEEDS_RAW_QP = 0x6c0,
	/* this device does not support the rule's {what:type|flags|spec type} {value:x} */
	TERN_REASON_RULE_UNSUPPORTED = 0x6c1,
	/* the rule's spec {index:n} is its second for one layer, or its second action */
	TERN_REASON_RULE_SPEC_REPEATED = 0x6c2,
	/* the rule's tag is {tag:x}, but a tag has only 24 bits */
	TERN_REASON_RULE_TAG_TOO_LARGE = 0x6c3,
	/* the rule's EtherType or IP protocol contradicts its spec for the next layer */
	TERN_REASON_RULE_CONTRADICTS = 0x6c4,
	/* a rule that drops can neither be a sniffer nor have IBV_FLOW_ATTR_FLAGS_DONT_TRAP */
	TERN_REASON_RULE_CANNOT_DROP = 0x6c5,
	/* a default rule or a sniffer takes no spec of a header, and no flag */
	TERN_REASON_RULE_TAKES_NO_SPECS = 0x6c6,
	/* the QP has the same rule already */
	TERN_REASON_RULE_EXISTS = 0x6c7,
	/* the interface could not be made to pass the rule's frames */
	TERN_REASON_RULE_REFUSED_BY_HOST = 0x6c8,
};

/* The values of the {things} of TERN_REASON_RAW_LIMIT, and of a rule's {what}. */
enum {
	TERN_RAW_TABLES,
	TERN_RAW_RULES,
	TERN_RAW_UNTRAPPING_RULES,
	TERN_RAW_RULE_GROUPS,
	TERN_RAW_TWIN_RULES,
};

enum {
	TERN_RULE_TYPE,
	TERN_RULE_FLAGS,
	TERN_RULE_SPEC_TYPE,
};

#endif /* _UAPI_TERN_REASONS_RAW_H */
