/* SPDX-License-Identifier: GPL-2.0-only */
/* Copies between two QPs of one device that make no packets; see direct.c. */
#ifndef TERN_RC_DIRECT_H
#define TERN_RC_DIRECT_H

#include "../common/qp.h"

/* Below this many bytes, waiting for the first packet's delivery costs more than a second copy. */
#define TERN_DIRECT_MIN_LEN	SZ_32K

/* A slice may copy this many times the packets that it could make. */
#define TERN_DIRECT_CHEAPER_BY	4

static inline bool tern_direct_suits(const struct tern_flow *flow, u32 len)
{
	return len >= TERN_DIRECT_MIN_LEN && flow->av.local;
}

/* Returns how many packets of a message of @len bytes the rest of a slice can cover at most. */
static inline u32 tern_direct_budget(const struct tern_burst *burst, u32 len)
{
	return burst->budget * (tern_direct_suits(burst->flow, len) ? TERN_DIRECT_CHEAPER_BY : 1);
}

u32 tern_direct_request(struct tern_hca_qp *q, struct tern_burst *burst, struct tern_send_wqe *wqe,
			u32 psn, u32 *count);
u32 tern_direct_response(struct tern_hca_qp *q, struct tern_burst *burst, u32 psn, u32 count,
			 const struct tern_buffer *from, u32 offset);

#endif /* TERN_RC_DIRECT_H */
