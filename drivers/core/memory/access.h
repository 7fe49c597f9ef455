/* SPDX-License-Identifier: GPL-2.0-only */
/* What every access to registered memory needs: checking a key, finding the bytes, and counting. */
#ifndef TERN_ACCESS_H
#define TERN_ACCESS_H

#include "key.h"
#include "../trace.h"

static __always_inline bool tern_key_grants_rights(const struct tern_key *key,
						   const struct tern_buffer *buf,
						   const struct ib_sge *sge)
{
	if (READ_ONCE(key->pd) != buf->pd || !key->valid || key->value != sge->lkey)
		return false;
	/* Only a peer may use a window, and a type 2 window only through the QP that bound it. */
	if (key->kind >= TERN_KEY_WINDOW_1 && (!buf->qpn || (key->qpn && key->qpn != buf->qpn)))
		return false;
	return (key->access & buf->access) == buf->access;
}

static inline bool tern_key_grants_access(const struct tern_key *key, const struct tern_buffer *buf,
					  const struct ib_sge *sge)
{
	return tern_key_grants_rights(key, buf, sge) &&
	       tern_key_covers(key, sge->addr, sge->length);
}

/* Returns the position, in the key's backing, of the address @addr. */
static inline u64 tern_key_position(const struct tern_key *key, u64 addr)
{
	return addr - key->iova + key->backing.origin;
}

/*
 * Returns the kernel address of the byte at @pos in memory that has blocks, and lowers @len to the
 * bytes that are contiguous from there on. Neighbouring blocks often are, as in a huge page.
 */
static __always_inline void *tern_blocks_span(const struct tern_backing *backing, u64 pos, u32 *len)
{
	void **block = backing->blocks + (pos >> backing->block_shift);
	u64 size = BIT_ULL(backing->block_shift), offset = pos & (size - 1), span = size - offset;
	void *memory = *block + offset;

	while (span < *len && *++block == memory + span)
		span += size;
	*len = min_t(u64, *len, span);
	return memory;
}

static inline void tern_buffer_count_sent(const struct tern_buffer *buf, u32 offset, u32 len)
{
	if (!buf->side)
		return;
	atomic64_add(len, &buf->side->traffic.sent);
	trace_tern_send(buf->side->qp, offset, len);
}

static inline void tern_buffer_count_placed(const struct tern_buffer *buf, u32 offset, u32 len)
{
	if (!buf->side)
		return;
	atomic64_add(len, &buf->side->traffic.placed);
	trace_tern_place(buf->side->qp, offset, len);
}

#endif /* TERN_ACCESS_H */
