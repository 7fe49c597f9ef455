/* SPDX-License-Identifier: GPL-2.0-only */
/* The InfiniBand transport's own counters. <tern/core/counters.h> explains the two ranges. */
#ifndef TERN_IBTA_COUNTERS_H
#define TERN_IBTA_COUNTERS_H

#include <tern/packet/counters.h>

enum {
	TERN_SELECTIVE_STARTS = TERN_PACKET_COUNTERS_END,
	TERN_RX_ATOMIC_REQUESTS,
	TERN_RX_FLUSH_REQUESTS,
	TERN_IBTA_COUNTERS_END,

	TERN_RX_WRONG_PEER = TERN_PACKET_ERRORS_END,
	TERN_RX_BAD_PKEY,
	TERN_RX_PAGING_DROPPED,
	TERN_RX_EARLY_DROPPED,
	TERN_PACKET_SEQ_ERR,
	TERN_IMPLIED_NAK_SEQ_ERR,
	TERN_SELECTIVE_RESENDS,
	TERN_NP_CNP_SENT,
	TERN_RP_CNP_HANDLED,
	TERN_RP_CNP_IGNORED,
	TERN_IBTA_ERRORS_END
};

extern const struct rdma_stat_desc tern_hca_counters[];

#endif /* TERN_IBTA_COUNTERS_H */
