// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds out why a key was refused. The data path only learns that an access failed, and its caller
 * then has this file examine the key again. Another user's key counts as no key at all, so that the
 * reasons are no way to search for keys.
 */
#include "key.h"

static bool key_is_window(const struct tern_key *key)
{
	return key->kind >= TERN_KEY_WINDOW_1;
}

/* Checks that a locked key belongs to @pd. @buffer is a TERN_BUFFER_* value, here and below. */
struct tern_why tern_key_check_pd(const struct tern_key *key, struct ib_pd *pd, u32 buffer,
				  u32 value)
{
	if (key->pd == pd)
		return TERN_NOTHING_WRONG;
	if (key->pd && key->value == value && to_tern_pd(key->pd)->user == to_tern_pd(pd)->user)
		return TERN_WHY(KEY_OF_OTHER_PD, buffer, value);
	return TERN_WHY(KEY_UNKNOWN, buffer, value);
}

/* Checks that a locked key is valid under @value in @pd, and has @rights. */
struct tern_why tern_key_check_rights(const struct tern_key *key, struct ib_pd *pd, u32 buffer,
				      u32 value, int rights)
{
	struct tern_why why = tern_key_check_pd(key, pd, buffer, value);

	if (why.reason)
		return key->valid ? why : TERN_WHY(KEY_UNKNOWN, buffer, value);
	if (!key->valid)
		return TERN_WHY(KEY_INVALID, buffer, value);
	if (key->value != value)
		return TERN_WHY(KEY_STALE, buffer, value, key->value);
	if (rights & ~key->access)
		return TERN_WHY(KEY_LACKS_RIGHTS, buffer, rights & ~key->access, key_is_window(key),
				value);
	return TERN_NOTHING_WRONG;
}

/* Checks that a locked key covers a range. */
struct tern_why tern_key_check_range(const struct tern_key *key, u32 buffer, u64 addr, u64 length)
{
	u64 end = addr + length, key_end = key->iova + key->length;

	if (tern_key_covers(key, addr, length))
		return TERN_NOTHING_WRONG;
	if (end < addr)
		return TERN_WHY(ADDRESS_WRAPS, buffer, length, addr);
	if (addr < key->iova && end >= key->iova)
		return TERN_WHY(BEFORE_START, buffer, addr, key->iova - addr, key_is_window(key),
				key->value);
	if (addr >= key->iova && addr <= key_end)
		return TERN_WHY(PAST_END, buffer, length, end - key_end, key_is_window(key),
				key->value);
	return TERN_WHY(OUTSIDE, buffer, addr, key->value, key->length, key->iova);
}

static u32 explain_buffer_name(const struct tern_buffer *buf, const struct ib_sge *sge)
{
	if (buf->access & (TERN_ACCESS_FLUSH_GLOBAL | TERN_ACCESS_FLUSH_PERSISTENT))
		return TERN_BUFFER_FLUSH;
	if (buf->access & IB_ACCESS_REMOTE_ATOMIC)
		return TERN_BUFFER_ATOMIC;
	if (buf->access & IB_ACCESS_REMOTE_READ)
		return TERN_BUFFER_READ;
	if (buf->access & IB_ACCESS_REMOTE_WRITE)
		return TERN_BUFFER_WRITE;
	return TERN_BUFFER_SGE + (sge - buf->sge);
}

static struct tern_why explain_access(const struct tern_key *key, const struct tern_buffer *buf,
				      const struct ib_sge *sge)
{
	u32 buffer = explain_buffer_name(buf, sge);
	struct tern_why why = tern_key_check_rights(key, buf->pd, buffer, sge->lkey, 0);

	if (why.reason)
		return why;
	if (key_is_window(key) && !buf->qpn)
		return TERN_WHY(WINDOW_USED_LOCALLY, buffer, sge->lkey);
	if (key_is_window(key) && key->qpn && key->qpn != buf->qpn)
		return TERN_WHY(WINDOW_OF_OTHER_QP, buffer, sge->lkey, key->qpn);
	why = tern_key_check_rights(key, buf->pd, buffer, sge->lkey, buf->access);
	return why.reason ? why : tern_key_check_range(key, buffer, sge->addr, sge->length);
}

/* Returns how an access can fail although its key allows it, if that is likely for this key. */
static struct tern_why explain_memory(const struct tern_key *key, const struct tern_buffer *buf,
				      const struct ib_sge *sge)
{
	u32 buffer = explain_buffer_name(buf, sge);

	if (buffer == TERN_BUFFER_ATOMIC &&
	    !IS_ALIGNED(sge->addr - key->iova + key->backing.origin, sizeof(u64)))
		return TERN_WHY(ATOMIC_MEMORY_MISALIGNED, sge->addr, sge->lkey);
	if (key->backing.type == TERN_BACKING_ON_DEMAND)
		return TERN_WHY(PAGE_UNMAPPED, buffer, sge->length, sge->addr, sge->lkey);
	return TERN_NOTHING_WRONG;
}

struct tern_why tern_buffer_why(const struct tern_buffer *buf)
{
	struct tern_why why = TERN_NOTHING_WRONG, guess = TERN_NOTHING_WRONG;

	for (u32 i = 0; i < buf->num_sge && !why.reason; i++) {
		const struct ib_sge *sge = &buf->sge[i];
		struct tern_key *key = tern_key_find(buf->pd, sge->lkey);

		/* An empty entry of a list is never used, but a peer's FLUSH may have no length. */
		if (!sge->length && !buf->qpn)
			continue;
		if (!key)
			return TERN_WHY(KEY_UNKNOWN, explain_buffer_name(buf, sge), sge->lkey);

		spin_lock(&key->lock);
		why = explain_access(key, buf, sge);
		if (!why.reason && !guess.reason)
			guess = explain_memory(key, buf, sge);
		spin_unlock(&key->lock);
	}
	if (why.reason || guess.reason)
		return why.reason ? why : guess;
	return TERN_WHY(KEY_CHANGED, buf->num_sge ? buf->sge->lkey : 0);
}
EXPORT_SYMBOL_GPL(tern_buffer_why);

static struct tern_why explain_invalidation(const struct tern_key *key, struct tern_qp *qp,
					    u32 value)
{
	struct tern_why why = tern_key_check_rights(key, qp->pd, TERN_BUFFER_INVALIDATE, value, 0);

	if (key->pd == qp->pd && key->kind != TERN_KEY_FAST_REG && key->kind != TERN_KEY_WINDOW_2)
		return TERN_WHY(KEY_NOT_INVALIDATABLE, value);
	if (why.reason)
		return why;
	if (key->kind == TERN_KEY_WINDOW_2)
		return TERN_WHY(WINDOW_OF_OTHER_QP, TERN_BUFFER_INVALIDATE, value, key->qpn);
	return TERN_WHY(INVALIDATE_LOCAL_REGION, value);
}

struct tern_why tern_key_invalidate_why(struct tern_qp *qp, u32 value)
{
	struct tern_key *key = tern_key_find(qp->pd, value);
	struct tern_why why;

	if (!key)
		return TERN_WHY(KEY_UNKNOWN, TERN_BUFFER_INVALIDATE, value);

	spin_lock(&key->lock);
	why = explain_invalidation(key, qp, value);
	spin_unlock(&key->lock);
	return why;
}
EXPORT_SYMBOL_GPL(tern_key_invalidate_why);

/* Returns why tern_mr_fast_reg() has just failed. */
struct tern_why tern_mr_fast_reg_why(struct ib_pd *pd, u32 value)
{
	struct tern_key *key = tern_key_find(pd, value);

	if (!key)
		return TERN_WHY(KEY_UNKNOWN, TERN_BUFFER_FAST_REG, value);
	if (READ_ONCE(key->pd) != pd)
		return TERN_WHY(KEY_OF_OTHER_PD, TERN_BUFFER_FAST_REG, value);
	if (key->kind != TERN_KEY_FAST_REG)
		return TERN_WHY(NOT_FAST_REG, value);
	return TERN_WHY(FAST_REG_STILL_VALID, value);
}
