/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Why a request could not be posted, or could not be read from its ring. <tern_why.h> explains the
 * comments.
 */
#ifndef _UAPI_TERN_REASONS_POSTS_H
#define _UAPI_TERN_REASONS_POSTS_H

enum {
	/* the QP is in {state:state}, but takes send requests only once it has reached RTS */
	TERN_REASON_SEND_BEFORE_RTS = 0x400,
	/* the QP is in RESET, but takes receives only once it has reached INIT */
	TERN_REASON_RECV_IN_RESET = 0x401,
	/* this {type:qp_type} QP has no send queue */
	TERN_REASON_NO_SEND_QUEUE = 0x402,
	/* this {type:qp_type} QP has no receive queue */
	TERN_REASON_NO_RECV_QUEUE = 0x403,
	/* the QP takes its receives from an SRQ; post them with ibv_post_srq_recv() */
	TERN_REASON_RECV_NEEDS_SRQ = 0x404,
	/*
	 * the send queue is full with {depth} requests; poll the send CQ to free their slots, or
	 * raise cap.max_send_wr
	 */
	TERN_REASON_SEND_QUEUE_FULL = 0x405,
	/*
	 * the send queue is full with {depth} requests, and none has IBV_SEND_SIGNALED; only
	 * polling a completion frees slots, so signal at least one request in {interval}
	 */
	TERN_REASON_SEND_QUEUE_UNSIGNALED = 0x406,
	/* the {queue:receive queue|SRQ|work queue} is full with {depth} receives */
	TERN_REASON_RECV_QUEUE_FULL = 0x407,
	/* the request has {count} SGEs, but its queue was created for at most {most} */
	TERN_REASON_TOO_MANY_SGES = 0x408,
	/*
	 * the request has {length:bytes} of inline data, but the QP's cap.max_inline_data is {most}
	 */
	TERN_REASON_TOO_MUCH_INLINE = 0x409,
	/* {opcode:opcode} cannot be posted with this verb */
	TERN_REASON_OPCODE_NOT_POSTABLE = 0x40a,
	/* a program posts to its rings; the kernel takes no requests by system call */
	TERN_REASON_POST_BY_COMMAND = 0x40b,
	/* a program polls its CQ's ring; the kernel gives no completions by system call */
	TERN_REASON_POLL_BY_COMMAND = 0x40c,

	/*
	 * the request has no address handle, or one that was destroyed or belongs to another
	 * protection domain
	 */
	TERN_REASON_AH_UNKNOWN = 0x420,
	/*
	 * the send ring's index claims {posted} requests, but the ring has {slots} slots; the
	 * program may have overwritten the ring
	 */
	TERN_REASON_RING_CORRUPT = 0x421,
	/*
	 * {opcode:opcode} of {length:bytes} is longer than the {most:bytes} that this device allows
	 */
	TERN_REASON_RANGE_TOO_LONG = 0x422,
	/* the ring's entry has the unknown opcode {opcode:n} */
	TERN_REASON_RING_OPCODE = 0x423,
	/* an inline WRITE needs a QP that was created with wide send entries */
	TERN_REASON_INLINE_NEEDS_WIDE_ENTRY = 0x424,
	/* {opcode:opcode} has {count} SGEs, but this device allows it only one */
	TERN_REASON_RDMA_HAS_ONE_SGE = 0x425,
};

#endif /* _UAPI_TERN_REASONS_POSTS_H */
