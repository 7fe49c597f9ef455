/* SPDX-License-Identifier: GPL-2.0-only */
/* The receive path's ways to drop a packet. Each counts the packet and says why. */
#ifndef TERN_IBTA_DROP_H
#define TERN_IBTA_DROP_H

#include "common/inbound.h"

struct tern_hca_qp;

/* How a packet can be unfit to be read at all. */
enum tern_damage {
	TERN_TRUNCATED,
	TERN_WRONG_ICRC,
	TERN_INVALID_BTH,
};

__cold void tern_drop_damaged(struct tern_hca *hca, const struct tern_inbound *in, u32 len,
			      enum tern_damage damage);
__cold void tern_drop_for_no_qp(struct tern_hca *hca, const struct tern_inbound *in);
__cold void tern_drop_at_qp(struct tern_hca_qp *q, const struct tern_inbound *in,
			    unsigned int counter);

#endif /* TERN_IBTA_DROP_H */
