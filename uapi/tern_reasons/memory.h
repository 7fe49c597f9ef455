/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* Why a memory key could not be used, invalidated or bound. <tern_why.h> explains the comments. */
#ifndef _UAPI_TERN_REASONS_MEMORY_H
#define _UAPI_TERN_REASONS_MEMORY_H

enum {
	/*
	 * {buffer:buffer} has key {key:x}, which belongs to no region or window; the key is wrong,
	 * or its region has been deregistered
	 */
	TERN_REASON_KEY_UNKNOWN = 0x100,
	/* {buffer:buffer} has key {key:x}, which has been invalidated, or was never made valid */
	TERN_REASON_KEY_INVALID = 0x101,
	/*
	 * {buffer:buffer} has key {key:x}, whose last byte is wrong or out of date; the key is now
	 * {current:x}
	 */
	TERN_REASON_KEY_STALE = 0x102,
	/* {buffer:buffer} has key {key:x}, which belongs to another protection domain */
	TERN_REASON_KEY_OF_OTHER_PD = 0x103,
	/* {buffer:buffer} needs {rights:access}, which {kind:region|window} {key:x} lacks */
	TERN_REASON_KEY_LACKS_RIGHTS = 0x104,
	/*
	 * {buffer:buffer} of {length:bytes} ends {excess:bytes} past {kind:region|window} {key:x}
	 */
	TERN_REASON_PAST_END = 0x105,
	/*
	 * {buffer:buffer} at address {address:x} starts {excess:bytes} before {kind:region|window}
	 * {key:x}
	 */
	TERN_REASON_BEFORE_START = 0x106,
	/*
	 * {buffer:buffer} at address {address:x} lies outside key {key:x}, which covers
	 * {length:bytes} at {start:x}
	 */
	TERN_REASON_OUTSIDE = 0x107,
	/* {buffer:buffer} of {length:bytes} at address {address:x} wraps around to address 0 */
	TERN_REASON_ADDRESS_WRAPS = 0x108,
	/* {buffer:buffer} has the key of window {key:x}, but only a peer may use a window */
	TERN_REASON_WINDOW_USED_LOCALLY = 0x109,
	/* {buffer:buffer} has the key of window {key:x}, which was bound through QP {qpn:n} */
	TERN_REASON_WINDOW_OF_OTHER_QP = 0x10a,
	/*
	 * {buffer:buffer} of {length:bytes} at address {address:x} reaches a page of on-demand
	 * region {key:x} that the process has not mapped, or may not access in that way
	 */
	TERN_REASON_PAGE_UNMAPPED = 0x10b,
	/*
	 * the atomic's address {address:x} is not aligned to 8 bytes in the memory behind key
	 * {key:x}
	 */
	TERN_REASON_ATOMIC_MEMORY_MISALIGNED = 0x10c,
	/* key {key:x} was changed while the request was using it */
	TERN_REASON_KEY_CHANGED = 0x10d,

	/*
	 * key {key:x} cannot be invalidated, since it is neither a type 2 window nor a region of
	 * fast registration
	 */
	TERN_REASON_KEY_NOT_INVALIDATABLE = 0x120,
	/* the peer may not invalidate region {key:x}, which grants no remote access */
	TERN_REASON_INVALIDATE_LOCAL_REGION = 0x121,
	/* region {key:x} was not allocated for fast registration */
	TERN_REASON_NOT_FAST_REG = 0x122,
	/* region {key:x} is still valid, and must be invalidated before it is registered again */
	TERN_REASON_FAST_REG_STILL_VALID = 0x123,
	/* the bind names {key:x} as its window, but that is the key of a region */
	TERN_REASON_BIND_NOT_A_WINDOW = 0x124,
	/* the bind names {key:x} as its region, but no program registered that key */
	TERN_REASON_BIND_NOT_A_REGION = 0x125,
	/* window {key:x} is of type 1, which cannot be zero-based */
	TERN_REASON_BIND_ZERO_BASED = 0x126,
	/* window {key:x} is of type 2, and must be invalidated before it is bound again */
	TERN_REASON_BIND_STILL_VALID = 0x127,
	/* window {key:x} is of type 2, which cannot be bound to 0 bytes */
	TERN_REASON_BIND_EMPTY = 0x128,
};

/* The values of a {place:buffer}: who names a key. SGE number N is TERN_BUFFER_SGE + N. */
enum {
	TERN_BUFFER_WRITE,
	TERN_BUFFER_READ,
	TERN_BUFFER_ATOMIC,
	TERN_BUFFER_FLUSH,
	TERN_BUFFER_BIND,
	TERN_BUFFER_INVALIDATE,
	TERN_BUFFER_FAST_REG,
	TERN_BUFFER_SGE,
};

#endif /* _UAPI_TERN_REASONS_MEMORY_H */
