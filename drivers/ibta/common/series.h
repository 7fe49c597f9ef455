/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A series is a run of short SENDs or WRITEs of one length, in consecutive packets of one burst. It
 * is nothing new on the wire. But its headers differ only in the PSN and the RETH, so each end
 * handles a series as a batch: it builds or compares one header, and enters the FPU once.
 */
#ifndef TERN_IBTA_SERIES_H
#define TERN_IBTA_SERIES_H

#include "qp.h"

#define TERN_SERIES_PACKETS	32U

/* A longer payload is better copied and folded in one pass, as the ordinary path does. */
#define TERN_SERIES_LENGTH	256U

/* Whether a work request could be in a series. Every path MTU is at least %TERN_SERIES_LENGTH. */
static inline bool tern_series_suits(const struct tern_send_wqe *wqe)
{
	return (wqe->opcode == IB_WR_SEND || wqe->opcode == IB_WR_RDMA_WRITE) &&
	       wqe->length - 1 < TERN_SERIES_LENGTH && wqe->status == IB_WC_SUCCESS &&
	       !wqe->spoiled && !(wqe->flags & (IB_SEND_FENCE | IB_SEND_SOLICITED));
}

static inline bool tern_series_follows(const struct tern_send_wqe *first,
				       const struct tern_send_wqe *wqe)
{
	return wqe->opcode == first->opcode && wqe->length == first->length &&
	       tern_series_suits(wqe);
}

/* Returns the ICRC of a packet of @len bytes, given the first two words and the last of its BTH. */
static inline u32 tern_series_icrc(const struct tern_crc32_variant *variant, u32 seed, u64 base,
				   u32 sequence, const u8 *packet, u32 len)
{
	struct tern_crc_head head = tern_middle_head(seed, base, swab32(sequence), TERN_BTH_LEN);

	return ~variant->run_after(head, NULL, packet + TERN_BTH_LEN, len - TERN_MIN_PACKET_LEN,
				   TERN_CRC32);
}

u32 tern_series_send(struct tern_hca_qp *q, struct tern_burst *burst, u32 first, u32 count);

#endif /* TERN_IBTA_SERIES_H */
