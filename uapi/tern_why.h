/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Records of why a verb was refused, a request or a QP failed, or a packet was dropped, and the
 * generic netlink family that reads them.
 *
 * A record has a reason's code and a few numbers. The headers in tern_reasons/ declare the codes.
 * The comment on each code is its sentence, in which each {place} takes the next number;
 * tools/reasons/sentence.c describes the notation. An error completion has the code as vendor_err.
 * A code keeps its meaning and its numbers from release to release, while the wording may change.
 */
#ifndef _UAPI_TERN_WHY_H
#define _UAPI_TERN_WHY_H

#include <linux/types.h>

#define TERN_WHY_FAMILY		"tern_why"
#define TERN_WHY_VERSION	1

#define TERN_WHY_NUMBERS	5
#define TERN_WHY_NO_QP		0xffffffffU

/* A record's flag: the provider keeps the request's wr_id to itself. */
#define TERN_WHY_NO_WR_ID	0x1

/**
 * enum tern_why_kind - what happened
 * @TERN_WHY_REFUSED: a verb was refused; the record's status is the errno
 * @TERN_WHY_SEND_FAILED: a send request failed; the record has its status, wr_id and opcode
 * @TERN_WHY_RECV_FAILED: a receive request failed; the record has its status and wr_id
 * @TERN_WHY_QP_FAILED: a QP entered an error state, and its consumer had not asked for that
 * @TERN_WHY_FLUSHED: a request was flushed
 * @TERN_WHY_DROPPED: a packet was dropped
 * @TERN_WHY_NOTED: nothing has failed yet, but something is amiss; a QP may be stalled
 * @TERN_WHY_CONNECTION_FAILED: a connection could not be opened, or could not be closed in order
 * @TERN_WHY_NR_KINDS: the number of kinds
 */
enum tern_why_kind {
	TERN_WHY_REFUSED,
	TERN_WHY_SEND_FAILED,
	TERN_WHY_RECV_FAILED,
	TERN_WHY_QP_FAILED,
	TERN_WHY_FLUSHED,
	TERN_WHY_DROPPED,
	TERN_WHY_NOTED,
	TERN_WHY_CONNECTION_FAILED,
	TERN_WHY_NR_KINDS
};

/**
 * struct tern_why_record - one event, or the latest of several like it
 * @serial: the record's position among all records; a repeat does not change it
 * @time_ns: when the latest event happened, on CLOCK_REALTIME
 * @count: the number of events
 * @wr_id: the id of the request that failed
 * @numbers: the numbers for the reason's sentence
 * @pid: the process that owns the QP or called the verb, in the reader's PID namespace; 0 for a
 *	kernel consumer, or if the event concerns a whole device
 * @qpn: the QP number, or TERN_WHY_NO_QP
 * @reason: the reason's code
 * @status: a positive errno, or the &enum ibv_wc_status that the consumer sees
 * @kind: an &enum tern_why_kind
 * @opcode: the &enum ibv_wr_opcode of the send request that failed, or 255 for an unknown one
 * @vendor_err: the failed request's vendor_err, as the consumer sees it. That is @reason, unless
 *	the fault was injected, or the provider has values of its own or always reports 0.
 * @owner: the name of the process or of the kernel consumer; empty for a whole device
 * @device: the device's name
 * @flags: TERN_WHY_NO_WR_ID, or 0
 * @reserved: zero
 */
struct tern_why_record {
	__aligned_u64 serial;
	__aligned_u64 time_ns;
	__aligned_u64 count;
	__aligned_u64 wr_id;
	__aligned_u64 numbers[TERN_WHY_NUMBERS];
	__u32 pid;
	__u32 qpn;
	__u16 reason;
	__u16 status;
	__u8 kind;
	__u8 opcode;
	__u16 vendor_err;
	char owner[16];
	char device[64];
	__u32 flags;
	__u32 reserved;
};

/**
 * enum tern_why_command - the commands, which take no attributes
 * @TERN_WHY_GET: a dump, with a TERN_WHY_A_RECORD in each message, in no particular order
 * @TERN_WHY_CLEAR: forgets the records that the dump would show
 *
 * A caller sees the records of the user who opened the socket. With CAP_NET_ADMIN on the host, it
 * sees those of all users, of kernel consumers and of whole devices; outside the host's network
 * namespace, that takes CAP_SYS_ADMIN too. From inside a PID namespace, no process of another
 * namespace is seen.
 */
enum tern_why_command {
	TERN_WHY_GET = 1,
	TERN_WHY_CLEAR,
};

/**
 * enum tern_why_attribute - the attributes
 * @TERN_WHY_A_RECORD: a &struct tern_why_record, which later releases may lengthen
 * @TERN_WHY_NR_ATTRIBUTES: one more than the last attribute
 */
enum tern_why_attribute {
	TERN_WHY_A_RECORD = 1,
	TERN_WHY_NR_ATTRIBUTES
};

#endif /* _UAPI_TERN_WHY_H */
