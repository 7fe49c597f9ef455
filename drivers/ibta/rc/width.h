/* SPDX-License-Identifier: GPL-2.0-only */
/* When RC uses wide packets; see width.c. */
#ifndef TERN_RC_WIDTH_H
#define TERN_RC_WIDTH_H

#include "../common/inbound.h"
#include "../common/wide.h"

u32 tern_rc_run_width(struct tern_hca_qp *q, u32 psn, u32 count);
void tern_rc_probe_width(struct tern_hca_qp *q, struct tern_burst *burst, u32 packets);
void tern_rc_receive_width(struct tern_hca_qp *q, const struct tern_inbound *in);
void tern_rc_echo_width(struct tern_hca_qp *q);

/* Returns the width for a flight of @count PSNs from @psn on, or 0 for standard packets. */
static inline u32 tern_rc_width(struct tern_hca_qp *q, u32 psn, u32 count)
{
	return q->req.flow->wide && (count > 1 || psn != q->req.unsent_psn) ?
	       tern_rc_run_width(q, psn, count) : 0;
}

/* Call after sending a flight of @count PSNs with no width. */
static inline void tern_rc_seek_width(struct tern_hca_qp *q, struct tern_burst *burst, u32 count)
{
	if (count > 1 && q->req.flow->features & TERN_FEATURE_WIDE)
		tern_rc_probe_width(q, burst, count);
}

/* A flight of wide packets ends its burst, and so should not be longer than a burst. */
static inline u32 tern_rc_limit_flight(const struct tern_hca_qp *q, u32 count)
{
	const struct tern_wide *wide = q->req.flow->wide;

	if (count == 1 || !wide || !wide->width)
		return count;
	return min(count, tern_run_limit(q, wide->width));
}

#endif /* TERN_RC_WIDTH_H */
