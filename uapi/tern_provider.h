/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The interface between the kernel and libtern, which is Tern's own libibverbs provider.
 *
 * A device that offers this interface has the sysfs file "provider_abi", which holds
 * TERN_ABI_VERSION. The device keeps its stock provider's driver id. A program chooses this
 * interface for a context by passing a &struct tern_abi_hello to GET_CONTEXT.
 *
 * The commands and responses here are the driver's part of ordinary uverbs commands. Each may grow
 * at its end: the kernel accepts further bytes of a command if they are zero, and zeroes further
 * bytes of a response. Reserved fields of a command must be zero.
 *
 * Every ring is a &struct tern_abi_ring followed by its slots, whose number is a power of two. An
 * index counts entries from the ring's creation, and wraps at 2^32. A full ring uses every slot.
 */
#ifndef TERN_UAPI_PROVIDER_H
#define TERN_UAPI_PROVIDER_H

#include <linux/ioctl.h>
#include <linux/types.h>
#include <rdma/ib_user_ioctl_cmds.h>

#include "tern_why.h"

#define TERN_ABI_MAGIC		0x7465726e
#define TERN_ABI_VERSION	1

/**
 * struct tern_abi_hello - the command of GET_CONTEXT, and of the extended QUERY_DEVICE
 * @magic: TERN_ABI_MAGIC
 * @version: TERN_ABI_VERSION
 */
struct tern_abi_hello {
	__u32 magic;
	__u32 version;
};

/**
 * struct tern_abi_device - the response to the extended QUERY_DEVICE
 * @paced_qp_types: a bit for each &enum ib_uverbs_qp_type that takes a rate limit, of any value
 * @reserved: zero
 */
struct tern_abi_device {
	__u32 paced_qp_types;
	__u32 reserved;
};

/**
 * struct tern_abi_map - where a ring is; the response to creating or resizing a CQ or an SRQ
 * @offset: the offset to pass to mmap(), on the uverbs file
 * @slots: the number of slots; 0 if there is no such ring
 * @stride: the size of a slot
 */
struct tern_abi_map {
	__aligned_u64 offset;
	__u32 slots;
	__u32 stride;
};

/**
 * enum tern_abi_cq_flags - what a CQ does besides holding completions
 * @TERN_ABI_CQ_EVENTS: the kernel obeys &tern_abi_ring.armed
 * @TERN_ABI_CQ_TIMESTAMPS: the kernel sets &tern_abi_completion.timestamp
 */
enum tern_abi_cq_flags {
	TERN_ABI_CQ_EVENTS = 1 << 0,
	TERN_ABI_CQ_TIMESTAMPS = 1 << 1,
};

/**
 * struct tern_abi_create_cq - the command that creates or resizes a CQ
 * @flags: bits from &enum tern_abi_cq_flags
 * @reserved: zero
 */
struct tern_abi_create_cq {
	__u32 flags;
	__u32 reserved;
};

/**
 * enum tern_abi_qp_flags - how a QP is driven
 * @TERN_ABI_QP_BYPASS: a doorbell makes a kernel poller watch the send ring, until the ring has
 *	been idle for a while
 */
enum tern_abi_qp_flags {
	TERN_ABI_QP_BYPASS = 1 << 0,
};

/**
 * struct tern_abi_create_qp - the command that creates a QP or a work queue
 * @flags: bits from &enum tern_abi_qp_flags
 * @opcodes: a bit for each &enum ib_uverbs_wr_opcode that the QP must offer
 * @hash_fields: for an RSS QP, bits from libibverbs' &enum ibv_rx_hash_fields; otherwise unused
 * @hash_key: for an RSS QP, the key of its Toeplitz hash; otherwise unused
 */
struct tern_abi_create_qp {
	__u32 flags;
	__u32 opcodes;
	__aligned_u64 hash_fields;
	__u8 hash_key[40];
};

/**
 * struct tern_abi_qp - the response to creating a QP or a work queue
 * @send: the ring of &struct tern_abi_send
 * @recv: the ring of &struct tern_abi_recv
 * @ece_options: the TERN_ECE_* options that the QP can use; 0 if it has no ECE
 * @ordered_opcodes: a bit for each &enum ib_uverbs_wr_opcode whose data the QP places in order
 */
struct tern_abi_qp {
	struct tern_abi_map send;
	struct tern_abi_map recv;
	__u32 ece_options;
	__u32 ordered_opcodes;
};

/**
 * struct tern_abi_modify_qp - the optional command that modifies a QP
 * @max_burst: with a rate limit, the bytes that an idle QP may send at once; 0 for the default
 * @ece_declined: with an address vector, the TERN_ECE_* extensions that the QP must not use
 */
struct tern_abi_modify_qp {
	__u32 max_burst;
	__u32 ece_declined;
};

/**
 * struct tern_abi_ah - the response to creating an address handle
 * @number: the number by which send requests name the handle
 * @reserved: zero
 */
struct tern_abi_ah {
	__u32 number;
	__u32 reserved;
};

/**
 * enum tern_abi_mr_flags - the kind of a region
 * @TERN_ABI_MR_NULL: a null region, which covers every address. The command's range is ignored,
 *	and its only right may be local write.
 */
enum tern_abi_mr_flags {
	TERN_ABI_MR_NULL = 1 << 0,
};

/**
 * struct tern_abi_reg_mr - the command that registers a region; may be left out
 * @flags: bits from &enum tern_abi_mr_flags
 * @reserved: zero
 */
struct tern_abi_reg_mr {
	__u32 flags;
	__u32 reserved;
};

/**
 * struct tern_abi_dm - where an allocation of device memory is
 * @offset: the offset to pass to mmap(), on the uverbs file
 * @length: the length in bytes
 */
struct tern_abi_dm {
	__aligned_u64 offset;
	__aligned_u64 length;
};

/**
 * struct tern_abi_refusal - a verb that was refused before it reached Tern's modules
 * @numbers: the numbers for the reason's sentence
 * @reason: a code from <tern_reasons/>
 * @error: the positive errno that the verb gave
 * @count: how often that has happened since the last report; at least 1
 */
struct tern_abi_refusal {
	__aligned_u64 numbers[TERN_WHY_NUMBERS];
	__u16 reason;
	__u16 error;
	__u32 count;
};

/*
 * The driver's ioctl methods. A driver has eight method numbers for each object. These are near the
 * end, since rxe and siw would take the first if they gained methods. Number 7 of a QP must stay
 * unused: release 0.1.0's libtern calls it, and does without bypass if the call fails.
 */
#define TERN_ABI_ID(number)	((1U << UVERBS_ID_NS_SHIFT) + (number))

/**
 * enum tern_abi_method - the methods
 * @TERN_METHOD_QP_QUERY_OPTIONS: gives the options of a &struct tern_abi_qp. An XRC target needs
 *	this, since ib_core passes on no response when such a QP is created or opened.
 * @TERN_METHOD_QP_RECV_DOORBELL: announces new receives; see &tern_abi_ring.flushing
 * @TERN_METHOD_QP_SEND_DOORBELL: announces new send requests. If the QP is not yet ready to send,
 *	the kernel discards all the requests in the ring, and returns EINVAL.
 * @TERN_METHOD_DEVICE_OFFER_DOORBELL: lets the calling thread open the context's doorbell file
 *	once. An offer that has not been taken up ends with the next one. See TERN_DOORBELL_SEND.
 * @TERN_METHOD_DEVICE_NEXT_REASON: gives the calling process's next record of any device, or ENOENT
 * @TERN_METHOD_DEVICE_REPORT_REFUSAL: adds a record for the calling process
 * @TERN_METHOD_DEVICE_READ_CLOCK: reads the clock of &tern_abi_completion.timestamp
 * @TERN_METHOD_DM_QUERY: describes device memory, to the process that allocates or imports it
 */
enum tern_abi_method {
	TERN_METHOD_QP_QUERY_OPTIONS = TERN_ABI_ID(4),
	TERN_METHOD_QP_RECV_DOORBELL = TERN_ABI_ID(5),
	TERN_METHOD_QP_SEND_DOORBELL = TERN_ABI_ID(6),
	TERN_METHOD_DEVICE_OFFER_DOORBELL = TERN_ABI_ID(4),
	TERN_METHOD_DEVICE_NEXT_REASON = TERN_ABI_ID(5),
	TERN_METHOD_DEVICE_REPORT_REFUSAL = TERN_ABI_ID(6),
	TERN_METHOD_DEVICE_READ_CLOCK = TERN_ABI_ID(7),
	TERN_METHOD_DM_QUERY = TERN_ABI_ID(7),
};

/**
 * enum tern_abi_attr - the methods' attributes, which are mandatory unless it says otherwise
 * @TERN_ATTR_DOORBELL_QP: the QP's handle
 * @TERN_ATTR_DOORBELL_FILE: output: a __u32, which in decimal is the file's name
 * @TERN_ATTR_OPTIONS_QP: the QP's handle
 * @TERN_ATTR_OPTIONS_RESULT: output: a &struct tern_abi_qp, with no rings
 * @TERN_ATTR_REASON_AFTER: a __u64: the serial of the last record that was read, or 0
 * @TERN_ATTR_REASON_RECORD: output: a &struct tern_why_record
 * @TERN_ATTR_REFUSAL: a &struct tern_abi_refusal
 * @TERN_ATTR_REFUSAL_QP: optional: the handle of the QP that the verb was for
 * @TERN_ATTR_READ_CLOCK_TIME: output: a __u64 of nanoseconds
 * @TERN_ATTR_QUERY_DM: the device memory's handle
 * @TERN_ATTR_QUERY_DM_RESPONSE: output: a &struct tern_abi_dm
 */
enum tern_abi_attr {
	TERN_ATTR_DOORBELL_QP = TERN_ABI_ID(0),
	TERN_ATTR_DOORBELL_FILE = TERN_ABI_ID(0),
	TERN_ATTR_OPTIONS_QP = TERN_ABI_ID(0),
	TERN_ATTR_OPTIONS_RESULT = TERN_ABI_ID(1),
	TERN_ATTR_REASON_AFTER = TERN_ABI_ID(0),
	TERN_ATTR_REASON_RECORD = TERN_ABI_ID(1),
	TERN_ATTR_REFUSAL = TERN_ABI_ID(0),
	TERN_ATTR_REFUSAL_QP = TERN_ABI_ID(1),
	TERN_ATTR_READ_CLOCK_TIME = TERN_ABI_ID(0),
	TERN_ATTR_QUERY_DM = TERN_ABI_ID(0),
	TERN_ATTR_QUERY_DM_RESPONSE = TERN_ABI_ID(1),
};

/*
 * A context's doorbell file is in this directory of procfs. Its one ioctl is a cheaper form of
 * TERN_METHOD_QP_SEND_DOORBELL, whose argument is the number of a QP of that context. If the ioctl
 * fails, it has done nothing, and the program calls the method. It fails with ENOENT if the context
 * has no such QP that is ready to send, and with ENOTTY once the context or its device has gone.
 */
#define TERN_DOORBELL_DIRECTORY		"driver/tern-doorbells"
#define TERN_DOORBELL_SEND		_IO(0x1b, 0x74)

/* The bits of &tern_abi_ring.armed. A completion with an error counts as solicited. */
#define TERN_ABI_ARMED_SOLICITED	0x1
#define TERN_ABI_ARMED_NEXT		0x2

#define TERN_ABI_QUIET_LENGTH		4096

/**
 * struct tern_abi_ring - the start of every ring, in three parts that share no cache line
 * @producer: in a send or receive ring, the index of the next request that the program will post
 * @reserved0: unused
 * @owner: in a send ring, the program's value for &tern_abi_completion.owner
 * @reserved1: unused
 * @consumer: in a receive ring, the index of the next request that the kernel will take; in a
 *	completion ring, of the next completion that the program will take
 * @reserved2: unused
 * @watched: in a send ring, not 0 while a poller makes the doorbell needless
 * @flushing: in a QP's receive ring, not 0 while the QP is in the error state, when new receives
 *	need the doorbell
 * @armed: in a completion ring, the program sets a bit here to ask for an event. The kernel clears
 *	the word when it raises one.
 * @quiet_until: in a send ring, if not 0, the kernel has deferred requests and will look at the
 *	ring by itself. A post then needs no doorbell if it takes @producer no further than this
 *	index, and ends in a SEND or WRITE of at most TERN_ABI_QUIET_LENGTH bytes that is neither
 *	signalled nor solicited.
 * @wallclock_offset: in a completion ring with timestamps, what must be added to a timestamp to
 *	give CLOCK_REALTIME, as of the newest completion
 * @reserved3: unused
 *
 * After it has advanced @producer, a program makes a full memory barrier before it relies on
 * @watched, @flushing or @quiet_until. It also makes one after it has set @armed, and before it
 * polls.
 */
struct tern_abi_ring {
	__u32 producer;
	__u32 reserved0;
	__aligned_u64 owner;
	__u8 reserved1[112];

	__u32 consumer;
	__u8 reserved2[124];

	__u32 watched;
	__u32 flushing;
	__u32 armed;
	__u32 quiet_until;
	__aligned_u64 wallclock_offset;
	__u8 reserved3[104];
};

/**
 * struct tern_abi_send - a send request; with one scatter entry, it fills one cache line
 * @wr_id: the program's id
 * @opcode: an &enum ib_uverbs_wr_opcode
 * @flags: bits from libibverbs' &enum ibv_send_flags
 * @count: the number of &struct ib_uverbs_sge that follow, or with IBV_SEND_INLINE of bytes. The
 *	operand of an atomic write is eight inline bytes.
 * @imm: the immediate data
 * @invalidate_rkey: the key to invalidate
 * @rkey: the peer's key; in a bind, the window's next key
 * @srqn: on an XRC QP, the number of the peer's SRQ
 * @rdma: the operands of a WRITE, a READ or an atomic
 * @flush: the operands of a FLUSH
 * @bind: the operands of a bind, where region is the region's key
 * @ud: the destination of a datagram, where ah is a &tern_abi_ah.number
 */
struct tern_abi_send {
	__aligned_u64 wr_id;
	__u8 opcode;
	__u8 flags;
	__u16 count;
	union {
		__be32 imm;
		__u32 invalidate_rkey;
	};
	__u32 rkey;
	__u32 srqn;
	union {
		struct {
			__aligned_u64 addr;
			__aligned_u64 compare_add;
			__aligned_u64 swap;
		} rdma;
		struct {
			__aligned_u64 addr;
			__aligned_u64 length;
			__u8 type;
			__u8 level;
		} flush;
		struct {
			__aligned_u64 addr;
			__aligned_u64 length;
			__u32 region;
			__u32 access;
		} bind;
		struct {
			__u32 ah;
			__u32 qpn;
			__u32 qkey;
		} ud;
	};
};

/**
 * struct tern_abi_recv - a receive request
 * @wr_id: the program's id
 * @num_sge: the number of &struct ib_uverbs_sge that follow
 * @reserved: unused
 */
struct tern_abi_recv {
	__aligned_u64 wr_id;
	__u32 num_sge;
	__u32 reserved;
};

/* These two bits of &tern_abi_completion.flags differ from the kernel's own values. */
#define TERN_ABI_WC_IP_CSUM_OK		0x4
#define TERN_ABI_WC_WITH_INVALIDATE	0x8

/* A stamp is never 0, so a slot that has not been used yet holds no completion. */
#define TERN_ABI_STAMP(index)		((__u32)(index) * 2 + 1)

/**
 * struct tern_abi_completion - a completion, in one cache line
 * @wr_id: the request's id
 * @timestamp: the time of the completion, in nanoseconds on the host's monotonic clock
 * @owner: the send ring's &tern_abi_ring.owner, or 0 for a receive
 * @retired: for a send request, the index of the request that follows it. As on a card, a program
 *	learns only from this that the slots before that index are free.
 * @flow_tag: for a receive, the tag of the flow that steered it
 * @byte_len: as in libibverbs' &struct ibv_wc
 * @imm: as in &struct ibv_wc, where it shares its place with an invalidated key
 * @qpn: as in &struct ibv_wc
 * @src_qpn: as in &struct ibv_wc
 * @vendor_err: as in &struct ibv_wc
 * @flags: as in &struct ibv_wc
 * @pkey_index: as in &struct ibv_wc
 * @slid: as in &struct ibv_wc
 * @cvlan: the VLAN tag that was stripped from a raw packet
 * @status: as in &struct ibv_wc
 * @opcode: as in &struct ibv_wc
 * @sl: as in &struct ibv_wc
 * @dlid_path_bits: as in &struct ibv_wc
 * @stamp: TERN_ABI_STAMP() of the completion's index. The kernel writes it last, so that a program
 *	finds a new completion by reading only the slot.
 */
struct tern_abi_completion {
	__aligned_u64 wr_id;
	__aligned_u64 timestamp;
	__aligned_u64 owner;
	union {
		__u32 retired;
		__u32 flow_tag;
	};
	__u32 byte_len;
	__be32 imm;
	__u32 qpn;
	__u32 src_qpn;
	__u32 vendor_err;
	__u16 flags;
	__u16 pkey_index;
	__u16 slid;
	__u16 cvlan;
	__u8 status;
	__u8 opcode;
	__u8 sl;
	__u8 dlid_path_bits;
	__u32 stamp;
};

#endif /* TERN_UAPI_PROVIDER_H */
