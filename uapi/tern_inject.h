/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The generic netlink family that injects faults. A rule has a fault, selectors that say what may
 * suffer it, and a schedule that says which of the selected things do. Rules belong to the host,
 * and every command needs CAP_NET_ADMIN on the host. From another network namespace than the
 * host's, it needs CAP_SYS_ADMIN too.
 *
 * The comments below name attributes without their prefix, TERN_INJECT_A_.
 */
#ifndef _UAPI_TERN_INJECT_H
#define _UAPI_TERN_INJECT_H

#define TERN_INJECT_FAMILY	"tern_inject"
#define TERN_INJECT_VERSION	1

#define TERN_INJECT_MAX_RULES	64
#define TERN_INJECT_NAME_SIZE	64		/* including the final NUL */
#define TERN_INJECT_CERTAIN	1000000000	/* the CHANCE that stands for 100% */
#define TERN_INJECT_MAX_DELAY	10000000	/* microseconds */

/**
 * enum tern_inject_command - the commands
 * @TERN_INJECT_NEW_RULE: adds a rule, and needs FAULT. The reply is like a message of the dump.
 * @TERN_INJECT_DEL_RULE: deletes the rule with an ID, and ends any state that it has caused
 * @TERN_INJECT_CLEAR: deletes all rules
 * @TERN_INJECT_GET_RULES: a dump, with a message for each rule. A message has the attributes that
 *	the rule was added with, and ID, SEEN, HITS, UNFIT and HOLDS.
 * @TERN_INJECT_RESTORE: ends the state of a FAULT, which is TERN_FAULT_PORT_DOWN or
 *	TERN_FAULT_DEVICE_FATAL, on the DEVICE or else on all devices
 */
enum tern_inject_command {
	TERN_INJECT_NEW_RULE = 1,
	TERN_INJECT_DEL_RULE,
	TERN_INJECT_CLEAR,
	TERN_INJECT_GET_RULES,
	TERN_INJECT_RESTORE,
};

/**
 * enum tern_fault - what a rule does
 * @TERN_FAULT_REQUEST: a work request fails. VALUE is its status, as in &enum ibv_wc_status.
 * @TERN_FAULT_VERB: a verb fails. VALUE is its errno.
 * @TERN_FAULT_RNR: a message finds no receive request
 * @TERN_FAULT_DROP: a packet is lost
 * @TERN_FAULT_DELAY: a packet is late by VALUE microseconds
 * @TERN_FAULT_REPEAT: a packet comes twice
 * @TERN_FAULT_DAMAGE: a bit of a packet changes
 * @TERN_FAULT_STRICT: new QPs behave as unkindly as a card may. VALUE is the unit of their waits,
 *	in microseconds.
 * @TERN_FAULT_QP_FATAL: a QP fails. This and the later faults are events. An event happens at once
 *	if its rule has no NTH, AFTER, EVERY or CHANCE, and otherwise at a work request.
 * @TERN_FAULT_CQ_ERROR: a QP's CQ fails
 * @TERN_FAULT_SRQ_ERROR: a QP's SRQ fails
 * @TERN_FAULT_SRQ_LIMIT: a QP's SRQ reaches the limit that it is armed with
 * @TERN_FAULT_PORT_DOWN: a port goes down. This and the later events are those of a device.
 * @TERN_FAULT_DEVICE_FATAL: a device dies
 * @TERN_FAULT_GID_CHANGE: a port raises IBV_EVENT_GID_CHANGE
 * @TERN_FAULT_LID_CHANGE: a port raises IBV_EVENT_LID_CHANGE
 * @TERN_FAULT_PKEY_CHANGE: a port raises IBV_EVENT_PKEY_CHANGE
 * @TERN_FAULT_SM_CHANGE: a port raises IBV_EVENT_SM_CHANGE
 * @TERN_FAULT_REREGISTER: a port raises IBV_EVENT_CLIENT_REREGISTER
 * @TERN_NR_FAULTS: one more than the last fault
 */
enum tern_fault {
	TERN_FAULT_REQUEST = 1,
	TERN_FAULT_VERB,
	TERN_FAULT_RNR,
	TERN_FAULT_DROP,
	TERN_FAULT_DELAY,
	TERN_FAULT_REPEAT,
	TERN_FAULT_DAMAGE,
	TERN_FAULT_STRICT,
	TERN_FAULT_QP_FATAL,
	TERN_FAULT_CQ_ERROR,
	TERN_FAULT_SRQ_ERROR,
	TERN_FAULT_SRQ_LIMIT,
	TERN_FAULT_PORT_DOWN,
	TERN_FAULT_DEVICE_FATAL,
	TERN_FAULT_GID_CHANGE,
	TERN_FAULT_LID_CHANGE,
	TERN_FAULT_PKEY_CHANGE,
	TERN_FAULT_SM_CHANGE,
	TERN_FAULT_REREGISTER,
	TERN_NR_FAULTS
};

/* The bit numbers of KINDS for a request's fault or an event. The default is all but the last. */
enum tern_request_kind {
	TERN_REQUEST_SEND,
	TERN_REQUEST_WRITE,
	TERN_REQUEST_READ,
	TERN_REQUEST_ATOMIC,
	TERN_REQUEST_FLUSH,
	TERN_REQUEST_BIND,
	TERN_REQUEST_INVALIDATE,
	TERN_REQUEST_FAST_REG,
	TERN_REQUEST_RECV,
	TERN_NR_REQUEST_KINDS
};

/* The bit numbers of KINDS for a verb's fault. The default is all. */
enum tern_verb_kind {
	TERN_CALL_OPEN_DEVICE,
	TERN_CALL_ALLOC_PD,
	TERN_CALL_ALLOC_MW,
	TERN_CALL_ALLOC_DM,
	TERN_CALL_OPEN_XRCD,
	TERN_CALL_CREATE_CQ,
	TERN_CALL_CREATE_QP,
	TERN_CALL_CREATE_SRQ,
	TERN_CALL_CREATE_AH,
	TERN_CALL_CREATE_WQ,
	TERN_CALL_CREATE_FLOW,
	TERN_CALL_MODIFY_QP,
	TERN_CALL_MODIFY_SRQ,
	TERN_CALL_MODIFY_CQ,
	TERN_CALL_MODIFY_WQ,
	TERN_CALL_RESIZE_CQ,
	TERN_CALL_ATTACH_MCAST,
	TERN_CALL_REG_MR,
	TERN_CALL_REREG_MR,
	TERN_NR_VERB_KINDS
};

/* The bit numbers of KINDS for a packet's fault. The default is all. */
enum tern_packet_kind {
	TERN_PACKET_SEND,
	TERN_PACKET_WRITE,
	TERN_PACKET_READ,
	TERN_PACKET_ATOMIC,
	TERN_PACKET_RESPONSE,
	TERN_PACKET_ACK,
	TERN_PACKET_NAK,
	TERN_PACKET_CNP,
	TERN_PACKET_MAD,
	TERN_PACKET_OTHER,
	TERN_NR_PACKET_KINDS
};

/**
 * enum tern_strict_trait - the bit numbers of KINDS for strict mode; the default is all
 * @TERN_STRICT_LATE: a request starts, and its buffer is read, some time after the post
 * @TERN_STRICT_SLOW: a send's completion comes some time after the request has finished
 * @TERN_STRICT_SLOTS: an unsignalled request keeps its slot until a later completion
 * @TERN_STRICT_DEPTHS: queues hold no more than was asked for
 * @TERN_STRICT_ORDER: requests and bytes overtake each other where they may
 * @TERN_STRICT_OPCODES: a failed completion has a wrong opcode
 * @TERN_STRICT_RECEIVES: a transport with no RNR NAK does not wait for a receive request
 * @TERN_NR_STRICT_TRAITS: the number of traits
 */
enum tern_strict_trait {
	TERN_STRICT_LATE,
	TERN_STRICT_SLOW,
	TERN_STRICT_SLOTS,
	TERN_STRICT_DEPTHS,
	TERN_STRICT_ORDER,
	TERN_STRICT_OPCODES,
	TERN_STRICT_RECEIVES,
	TERN_NR_STRICT_TRAITS
};

/* The default and the limit of strict mode's VALUE. */
#define TERN_STRICT_DELAY	500
#define TERN_STRICT_MAX_DELAY	100000

enum tern_direction {
	TERN_OUTBOUND,
	TERN_INBOUND,
};

/* What has a count of its own, for NTH, AFTER, EVERY, COUNT and DURATION. */
enum tern_scope {
	TERN_PER_RULE,
	TERN_PER_PROCESS,
	TERN_PER_QP,
};

/**
 * enum tern_inject_attribute - the attributes; numbers are in host byte order
 * @TERN_INJECT_A_FAULT: u32: an &enum tern_fault
 * @TERN_INJECT_A_VALUE: u32: the fault's operand
 * @TERN_INJECT_A_KINDS: u32: a bit for each kind of request, verb or packet to select
 * @TERN_INJECT_A_DIRECTION: u32: the &enum tern_direction of the packets; outbound by default
 * @TERN_INJECT_A_STATE: u32: selects the calls of modify_qp that ask for this &enum ibv_qp_state
 * @TERN_INJECT_A_QPN: u32: selects the QP with this number
 * @TERN_INJECT_A_NTH_QP: u32: selects the nth QP of a program's context, or a kernel consumer's PD
 * @TERN_INJECT_A_QP_TYPE: u32: selects a type of QP, as the kernel's &enum ib_qp_type numbers them
 * @TERN_INJECT_A_PID: u32: selects a process, by its id in the caller's namespace
 * @TERN_INJECT_A_NTH: u32: the first to be hit, counted from 1.
 * @TERN_INJECT_A_AFTER: u32: the number to spare before any is hit; excludes NTH
 * @TERN_INJECT_A_EVERY: u32: the distance between hits
 * @TERN_INJECT_A_CHANCE: u32: the probability of a hit, out of TERN_INJECT_CERTAIN
 * @TERN_INJECT_A_SEED: u32: decides the hits of CHANCE, and the bits to damage; 0 by default
 * @TERN_INJECT_A_COUNT: u32: the most hits. It is 1 by default with NTH or DURATION, unless there
 *	is EVERY or CHANCE.
 * @TERN_INJECT_A_DURATION: u32: the milliseconds for which a port stays down or a device dead. With
 *	RNR or a packet's fault, all that is selected for so long after a hit is a part of that hit.
 * @TERN_INJECT_A_SCOPE: u32: an &enum tern_scope
 * @TERN_INJECT_A_DEVICE: a string: selects the device with this name
 * @TERN_INJECT_A_COMMAND: a string: selects the processes with this command name
 * @TERN_INJECT_A_CONSUMER: a string: selects the kernel consumer with this module name, or all
 *	kernel consumers if it is empty
 * @TERN_INJECT_A_ID: u32: the rule's number
 * @TERN_INJECT_A_SEEN: u64: the number of things that the rule has selected
 * @TERN_INJECT_A_HITS: u64: the number of those that have suffered the fault
 * @TERN_INJECT_A_UNFIT: u64: the number of things that matched, but could not suffer the fault
 * @TERN_INJECT_A_HOLDS: u32: the number of devices that the rule is keeping down or dead
 * @TERN_INJECT_A_PAD: aligns a u64
 * @TERN_INJECT_NR_ATTRIBUTES: one more than the last attribute
 */
enum tern_inject_attribute {
	TERN_INJECT_A_FAULT = 1,
	TERN_INJECT_A_VALUE,
	TERN_INJECT_A_KINDS,
	TERN_INJECT_A_DIRECTION,
	TERN_INJECT_A_STATE,
	TERN_INJECT_A_QPN,
	TERN_INJECT_A_NTH_QP,
	TERN_INJECT_A_QP_TYPE,
	TERN_INJECT_A_PID,
	TERN_INJECT_A_NTH,
	TERN_INJECT_A_AFTER,
	TERN_INJECT_A_EVERY,
	TERN_INJECT_A_CHANCE,
	TERN_INJECT_A_SEED,
	TERN_INJECT_A_COUNT,
	TERN_INJECT_A_DURATION,
	TERN_INJECT_A_SCOPE,
	TERN_INJECT_A_DEVICE,
	TERN_INJECT_A_COMMAND,
	TERN_INJECT_A_CONSUMER,
	TERN_INJECT_A_ID,
	TERN_INJECT_A_SEEN,
	TERN_INJECT_A_HITS,
	TERN_INJECT_A_UNFIT,
	TERN_INJECT_A_HOLDS,
	TERN_INJECT_A_PAD,
	TERN_INJECT_NR_ATTRIBUTES
};

#endif /* _UAPI_TERN_INJECT_H */
