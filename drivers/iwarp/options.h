/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The parameters of the module tern_iwarp, which options.c describes. A change applies to the
 * connections that are made after it.
 */
#ifndef TERN_IWARP_OPTIONS_H
#define TERN_IWARP_OPTIONS_H

#include <linux/time64.h>
#include <linux/types.h>

struct iwarp_options {
	bool crc;
	bool peer_to_peer;
	bool large_frames;
	bool zero_copy;
	u32 mpa_revision;
	u32 handshake_timeout;	/* in seconds */
	u32 peer_timeout;	/* in seconds */
	u32 max_half_open;
};

extern struct iwarp_options iwarp_options;

static inline u32 iwarp_handshake_timeout_ms(void)
{
	return READ_ONCE(iwarp_options.handshake_timeout) * MSEC_PER_SEC;
}

#endif /* TERN_IWARP_OPTIONS_H */
