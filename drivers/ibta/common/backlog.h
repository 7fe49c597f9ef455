/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A side's backlog holds copies of the packets that the side cannot take yet. The side's lock
 * guards it. The side's pointer to its backlog is NULL whenever the backlog is empty.
 *
 * A backlog is used in one of two ways, and is empty when its side changes between them.
 */
#ifndef TERN_IBTA_BACKLOG_H
#define TERN_IBTA_BACKLOG_H

#include <tern/recovery/sack.h>

#include "inbound.h"
#include "qp.h"

/* Takes a packet. Returns false, with nothing changed, if the packet needs a page first. */
typedef bool tern_take_t(struct tern_hca_qp *q, const struct tern_inbound *in);

/* Go-back-N, UC and UD queue packets in order of arrival, behind one that waits for a page. */
void tern_backlog_append(struct tern_hca_qp *q, struct tern_backlog **backlog,
			 const struct tern_inbound *in, const struct tern_origin *origin);
void tern_backlog_replay(struct tern_side *side, struct tern_backlog **backlog, tern_take_t *take);
const struct tern_packet *tern_backlog_last(const struct tern_backlog *backlog);

/* Selective repeat sorts packets by PSN. @expected is the PSN that the side needs next. */
bool tern_backlog_insert(struct tern_hca_qp *q, struct tern_backlog **backlog,
			 const struct tern_inbound *in, u32 psn, u32 expected, bool stalled);
bool tern_backlog_has(const struct tern_backlog *backlog, u32 psn);
void tern_backlog_advance(struct tern_backlog **backlog, u32 expected);
bool tern_backlog_peek(struct tern_backlog **backlog, u32 expected, struct tern_inbound *in);
u32 tern_backlog_write_sack(const struct tern_hca_qp *q, const struct tern_backlog *backlog,
			    union tern_any_sack_wire *wire);

void tern_backlog_drop_first(struct tern_backlog **backlog);
void tern_backlog_clear(struct tern_backlog **backlog);

#endif /* TERN_IBTA_BACKLOG_H */
