/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The mistakes that strict mode notices. <tern_why.h> explains the comments. */
#ifndef _UAPI_TERN_REASONS_STRICT_H
#define _UAPI_TERN_REASONS_STRICT_H

enum {
	/*
	 * strict mode: the buffer at {address:x} of {opcode:opcode} with wr_id {wr_id:x} changed
	 * between the post and the completion; wait for the completion, and if a READ fills the
	 * buffer, set IBV_SEND_FENCE
	 */
	TERN_REASON_STRICT_BUFFER_CHANGED = 0xfc0,
	/*
	 * strict mode: unsignalled requests fill all {depth} slots of the send queue, and only a
	 * later completion frees them; set IBV_SEND_SIGNALED more often
	 */
	TERN_REASON_STRICT_NEVER_SIGNALLED = 0xfc1,
	/*
	 * strict mode: the QP was destroyed or reset before {count} of its send requests had
	 * started; wait for the last completion first
	 */
	TERN_REASON_STRICT_ABANDONED = 0xfc2,
	/*
	 * strict mode: a message found no receive request, which ends an iWARP connection; post the
	 * receive before the peer may send
	 */
	TERN_REASON_STRICT_NO_RECEIVE = 0xfc3,
};

#endif /* _UAPI_TERN_REASONS_STRICT_H */
