/* SPDX-License-Identifier: GPL-2.0-only */
/* What the cases for the FLUSH operation share. */
#ifndef REMOTE_FLUSH_H
#define REMOTE_FLUSH_H

#include "work.h"

#define FLUSH_RIGHTS (IBV_ACCESS_FLUSH_GLOBAL | IBV_ACCESS_FLUSH_PERSISTENT)

/* What a FLUSH covers. */
struct scope {
	__u32 rkey;
	__u64 address;
	size_t length;
	__u8 type, level;
};

/* Creates a pair whose A can post FLUSH, and whose memory can be flushed to global visibility. */
struct pair *create_flushing_pair(struct options options);
void post_flush(struct pair *p, __u64 id, struct scope flush);
void run_flush(struct pair *p, struct scope flush, enum ibv_wc_status status);

#endif
