/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Why memory could not be registered, prefetched, allocated or deregistered. <tern_why.h> explains
 * the comments.
 */
#ifndef _UAPI_TERN_REASONS_REGISTRATION_H
#define _UAPI_TERN_REASONS_REGISTRATION_H

enum {
	/*
	 * the region needs {needed:bytes} of locked memory, and the process has {locked:bytes}
	 * already, but its limit is {limit:bytes}; raise "ulimit -l"
	 */
	TERN_REASON_MEMLOCK_LIMIT = 0x380,
	/* the region's length is 0 */
	TERN_REASON_REGION_EMPTY = 0x381,
	/* a region of {length:bytes} at address {address:x} wraps around to address 0 */
	TERN_REASON_REGION_WRAPS = 0x382,
	/* a region of {length:bytes} has more pages than Linux can pin */
	TERN_REASON_REGION_TOO_LONG = 0x383,
	/*
	 * the process has no memory at address {address:x}, which is {offset:bytes} into the region
	 * of {length:bytes}
	 */
	TERN_REASON_REGION_UNMAPPED = 0x384,
	/*
	 * the memory at address {address:x} is read-only, but the region asks for {rights:access}
	 */
	TERN_REASON_REGION_READ_ONLY = 0x385,
	/* the memory at address {address:x} may not be read */
	TERN_REASON_REGION_UNREADABLE = 0x386,
	/*
	 * the memory at address {address:x} is {kind:that of a device|in a file}, and Linux would
	 * not pin it
	 */
	TERN_REASON_REGION_NOT_PINNABLE = 0x387,
	/* Linux could not pin the {length:bytes} at address {address:x} */
	TERN_REASON_PINNING_FAILED = 0x388,
	/* this kind of region cannot have {rights:access} on this device */
	TERN_REASON_RIGHTS_UNSUPPORTED = 0x389,
	/* a region cannot have both {rights:access} */
	TERN_REASON_RIGHTS_CONFLICT = 0x38a,
	/*
	 * IBV_ACCESS_FLUSH_PERSISTENT needs persistent memory, which the {length:bytes} at address
	 * {address:x} are not
	 */
	TERN_REASON_REGION_NOT_PERSISTENT = 0x38b,
	/*
	 * windows are still bound to region {key:x}, {count} of them; unbind or deallocate them
	 * first
	 */
	TERN_REASON_REGION_HAS_WINDOWS = 0x38c,
	/* region {key:x} is not in the program's own memory, so it cannot be registered again */
	TERN_REASON_REREG_UNSUPPORTED = 0x38d,
	/*
	 * the new rights need the pages of region {key:x} pinned again, but they belong to another
	 * process; add IBV_REREG_MR_CHANGE_TRANSLATION
	 */
	TERN_REASON_REREG_BY_OTHER_PROCESS = 0x38e,
	/* the page size is {size}, which is not a power of two */
	TERN_REASON_MAP_PAGE_SIZE = 0x38f,
	/* the scatter list does not fit region {key:x}, which was allocated for {pages} pages */
	TERN_REASON_MAP_FAILED = 0x390,

	/* file descriptor {fd:n} is not that of a dma-buf */
	TERN_REASON_DMABUF_BAD_FILE = 0x3a0,
	/*
	 * the dma-buf's exporter does not let the CPU reach it as ordinary memory, which is how
	 * Tern copies
	 */
	TERN_REASON_DMABUF_NOT_FOR_CPU = 0x3a1,
	/*
	 * the dma-buf is not open for {access:reading|reading and writing}, which the region's
	 * rights need
	 */
	TERN_REASON_DMABUF_MODE = 0x3a2,
	/*
	 * the region has {length:bytes} at offset {offset}, but the dma-buf has only {size:bytes}
	 */
	TERN_REASON_DMABUF_RANGE = 0x3a3,
	/* the dma-buf's exporter would not pin it in place */
	TERN_REASON_DMABUF_NOT_PINNED = 0x3a4,
	/* the dma-buf's exporter would not map it into the kernel */
	TERN_REASON_DMABUF_NOT_MAPPED = 0x3a5,
	/*
	 * the allocation needs {length:bytes}, but only {left} of this user's {size:bytes} of
	 * device memory are left
	 */
	TERN_REASON_DM_USED_UP = 0x3a6,

	/* {buffer:buffer} has the key of window {key:x}, but only a region can be prefetched */
	TERN_REASON_ADVICE_FOR_WINDOW = 0x3b0,
	/* {buffer:buffer} has the key of region {key:x}, which lacks IBV_ACCESS_ON_DEMAND */
	TERN_REASON_ADVICE_NOT_ON_DEMAND = 0x3b1,
	/* this user would have more than {most} ranges waiting to be prefetched */
	TERN_REASON_ADVICE_BACKLOG = 0x3b2,
	/*
	 * a page could not be prefetched, since the process has not mapped it with the rights that
	 * are needed, or its region has gone
	 */
	TERN_REASON_ADVICE_FAILED = 0x3b3,
};

#endif /* _UAPI_TERN_REASONS_REGISTRATION_H */
