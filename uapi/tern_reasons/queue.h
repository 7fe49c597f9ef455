/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Why a request or a QP failed on any link type, and why a QP could not be modified. <tern_why.h>
 * explains the comments.
 */
#ifndef _UAPI_TERN_REASONS_QUEUE_H
#define _UAPI_TERN_REASONS_QUEUE_H

enum {
	/* this {type:qp_type} QP cannot send {opcode:opcode} */
	TERN_REASON_OPCODE_NOT_OFFERED = 0x200,
	/* FLUSH has placement types {types:x} and level {level}, which are not valid */
	TERN_REASON_FLUSH_OPERANDS = 0x201,
	/* an atomic WRITE must carry exactly 8 bytes of inline data */
	TERN_REASON_ATOMIC_WRITE_DATA = 0x202,
	/* {opcode:opcode} cannot have IBV_SEND_INLINE, since its buffer takes the response */
	TERN_REASON_INLINE_RESPONSE = 0x203,
	/* the SGEs add up to {length:bytes}, but a message has at most {most:bytes} */
	TERN_REASON_MESSAGE_TOO_LONG = 0x204,
	/* the SGEs of an atomic have room for {length:bytes}, but its result has 8 */
	TERN_REASON_ATOMIC_BUFFER_SHORT = 0x205,
	/* the request has more SGEs than its queue was created for, or the queue is corrupt */
	TERN_REASON_RECV_TOO_MANY_SGES = 0x206,

	/* its send request with wr_id {wr_id:x} failed with "{status:status}" */
	TERN_REASON_SEND_REQUEST_FAILED = 0x220,
	/*
	 * its CQ was full with {depth} completions, so a completion was lost; poll the CQ more
	 * often, or make it deeper
	 */
	TERN_REASON_CQ_OVERRUN = 0x221,
	/* its device was removed */
	TERN_REASON_DEVICE_REMOVED = 0x222,
	/*
	 * the QP had been moved to the ERR state, by ibv_modify_qp() or by the end of its
	 * connection
	 */
	TERN_REASON_QP_MOVED_TO_ERROR = 0x223,
	/* the QP is in the {state:state} state because of an earlier failure, {reason:reason} */
	TERN_REASON_QP_FAILED_EARLIER = 0x224,
	/* one of its send requests failed, with the reason {reason:reason} */
	TERN_REASON_UNNAMED_REQUEST_FAILED = 0x23f,

	/* the {to:state} transition lacks {attributes:attributes} */
	TERN_REASON_TRANSITION_LACKS = 0x240,
	/*
	 * the transition from {from:state} to {to:state} does not take {attributes:attributes} on
	 * this {type:qp_type} QP
	 */
	TERN_REASON_TRANSITION_SURPLUS = 0x241,
	/* this {type:qp_type} QP cannot go from {from:state} to {to:state} */
	TERN_REASON_TRANSITION_INVALID = 0x242,
	/* cur_qp_state says {claimed:state}, but the QP is in {actual:state} */
	TERN_REASON_CUR_STATE_WRONG = 0x243,
	/* the QP is in SQD, and its send queue has not drained yet */
	TERN_REASON_STILL_DRAINING = 0x244,
	/* the value for {attribute:attributes} is {value}, but must be from {least} to {most} */
	TERN_REASON_ATTRIBUTE_RANGE = 0x245,
	/* this {type:qp_type} QP does not support {attributes:attributes} */
	TERN_REASON_ATTRIBUTE_UNSUPPORTED = 0x246,
};

#endif /* _UAPI_TERN_REASONS_QUEUE_H */
