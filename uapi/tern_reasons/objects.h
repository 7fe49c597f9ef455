/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Why an object could not be created or changed. <tern_why.h> explains the comments.
 */
#ifndef _UAPI_TERN_REASONS_OBJECTS_H
#define _UAPI_TERN_REASONS_OBJECTS_H

enum {
	/* {member:name} is {value}, but this device allows at most {most} */
	TERN_REASON_VALUE_TOO_HIGH = 0x300,
	/* {member:name} is {value}, but must be at least {least} */
	TERN_REASON_VALUE_TOO_LOW = 0x301,
	/* {member:name} is {value:n}, which this device does not support */
	TERN_REASON_VALUE_UNSUPPORTED = 0x302,
	/* {member:name} has the bits {bits:x}, which this device does not support here */
	TERN_REASON_FLAGS_UNSUPPORTED = 0x303,
	/* {member:name} is NULL, but the verb needs it */
	TERN_REASON_OBJECT_MISSING = 0x304,
	/* a device of this link type does not offer {verb:name} */
	TERN_REASON_VERB_NOT_OFFERED = 0x305,
	/* {verb:name} works only in a context that Tern's own provider, libtern, has opened */
	TERN_REASON_NEEDS_LIBTERN = 0x306,
	/*
	 * the device has {count} {objects:PDs|regions|windows|AHs|CQs|SRQs|XRC domains|QPs}
	 * already, which is its limit
	 */
	TERN_REASON_OBJECT_LIMIT = 0x307,
	/* all {count} {numbers:name} are in use */
	TERN_REASON_NUMBERS_USED_UP = 0x308,

	/* this device has no {type:qp_type} QPs */
	TERN_REASON_QP_TYPE_NOT_OFFERED = 0x320,
	/* the port has its {type:qp_type} already */
	TERN_REASON_MANAGEMENT_QP_EXISTS = 0x321,
	/* {type:qp_type} QPs cannot have an indirection table */
	TERN_REASON_QP_TAKES_NO_TABLE = 0x322,
	/*
	 * send_ops_flags asks for {opcode:opcode}, which {type:qp_type} QPs on this device cannot
	 * send
	 */
	TERN_REASON_SEND_OPS_NOT_OFFERED = 0x323,
	/* this provider cannot resize {queue:a CQ|an SRQ} */
	TERN_REASON_QUEUE_NOT_RESIZABLE = 0x324,
	/* the queue holds more than the {depth} entries that its new size has room for */
	TERN_REASON_RESIZE_TOO_SMALL = 0x325,
	/* srq_limit is {limit}, but the SRQ has room for only {depth} receives */
	TERN_REASON_SRQ_LIMIT_TOO_HIGH = 0x326,
	/* the XRC domain has {count} SRQs already, which is its limit */
	TERN_REASON_XRCD_FULL = 0x327,

	/* the provider's part of the command has {length:bytes}, but needs {least:bytes} */
	TERN_REASON_COMMAND_TOO_SHORT = 0x340,
	/*
	 * the provider's part of the command sets members that these modules do not know; the
	 * provider may be newer than they are
	 */
	TERN_REASON_COMMAND_TOO_NEW = 0x341,
	/*
	 * the provider has left {length:bytes} for its part of the response, but that needs
	 * {least:bytes}
	 */
	TERN_REASON_RESPONSE_TOO_SHORT = 0x342,
	/*
	 * the provider's part of the {part:command|response} is at address {address:x}, which
	 * cannot be accessed
	 */
	TERN_REASON_COMMAND_UNREACHABLE = 0x343,
	/*
	 * the context has nothing of {length:bytes} at offset {offset:x} that can be mapped with
	 * MAP_SHARED
	 */
	TERN_REASON_MMAP_NO_RING = 0x344,
	/*
	 * the provider asks for a send ring of {size:bytes}, which does not suit {depth} requests
	 * with {inline:bytes} of inline data
	 */
	TERN_REASON_SEND_RING_SIZE = 0x345,
	/*
	 * the provider asks for a receive ring of {entries} entries, which is not a power of two up
	 * to {most}
	 */
	TERN_REASON_RECV_RING_SIZE = 0x346,
};

#endif /* _UAPI_TERN_REASONS_OBJECTS_H */
