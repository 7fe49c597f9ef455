/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Why a packet could not leave a host, and why RoCE refused an address or a frame. <tern_why.h>
 * explains the comments.
 */
#ifndef _UAPI_TERN_REASONS_LINK_H
#define _UAPI_TERN_REASONS_LINK_H

/* If this is the first number of a {place:gid}, the second is a LID. No GID begins in this way. */
#define TERN_LID_PREFIX	(~0ULL)

enum {
	/* the kernel had no memory for it, or the process's cgroup is at its limit */
	TERN_REASON_NO_KERNEL_MEMORY = 0x600,
};

#endif /* _UAPI_TERN_REASONS_LINK_H */
