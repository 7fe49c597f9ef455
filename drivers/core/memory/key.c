// SPDX-License-Identifier: GPL-2.0-only
/*
 * The life of a memory key: publishing it in the device's table, and changing, invalidating and
 * revoking it. When any of the last three returns, no copy is using what the key has lost.
 */
#include <tern/core/arguments.h>

#include "key.h"

DEFINE_PER_CPU(spinlock_t, tern_copy_lock) = __SPIN_LOCK_UNLOCKED(tern_copy_lock);

/*
 * Waits for the copies that are running under a CPU's copy lock. The caller has already made the
 * memory that it is taking away unreachable for new copies.
 */
void tern_wait_for_copies(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		spin_lock_bh(per_cpu_ptr(&tern_copy_lock, cpu));
		spin_unlock_bh(per_cpu_ptr(&tern_copy_lock, cpu));
	}
}

static enum tern_object key_object_kind(const struct tern_key *key)
{
	return key->kind >= TERN_KEY_WINDOW_1 ? TERN_MW : TERN_MR;
}

void tern_key_init(struct tern_key *key, struct ib_pd *pd, enum tern_key_kind kind)
{
	spin_lock_init(&key->lock);
	key->kind = kind;
	key->pd = pd;
	key->valid = kind < TERN_KEY_FAST_REG;
}

/* Draws a random index and tag for @key. From then on, copies can find the key by that value. */
int tern_key_publish(struct tern_key *key)
{
	struct tern_device *dev = to_tern_device(key->pd->device);
	u32 last_index = dev->driver->last_key >> TERN_KEY_TAG_BITS;
	int err;

	err = tern_object_charge(&dev->ibdev, key_object_kind(key));
	if (err)
		return err;

	err = tern_number_draw(&dev->mrs, &key->index, 1, last_index);
	if (err == -EBUSY)
		tern_refuse(&dev->ibdev, err,
			    TERN_WHY(NUMBERS_USED_UP, last_index, TERN_NAME_KEYS));
	if (err) {
		tern_object_uncharge(&dev->ibdev, key_object_kind(key));
		return err;
	}

	key->value = key->index.value << TERN_KEY_TAG_BITS | get_random_u8();
	tern_number_publish(&key->index, key);
	return 0;
}

/* Makes a fast-registration region or a window invalid, and unbinds a window from its region. */
void tern_key_set_invalid(struct tern_key *key)
{
	lockdep_assert_held(&key->lock);

	key->valid = false;
	/* Pairs with tern_key_revoke(): the window's last copy ends before the region can go. */
	if (key->region)
		atomic_dec_return_release(&key->region->windows);
	key->region = NULL;
}

/*
 * Changes a user region's key, which keeps its value. Returns -EBUSY, and changes nothing, if
 * windows are bound to the region.
 *
 * Copies do not take this key's lock, so the change is made in steps, and the running copies are
 * waited for after each. No copy then sees the old value of one member with the new value of
 * another. An access that both versions of the key grant succeeds throughout, unless the memory
 * is replaced.
 */
int tern_key_change(struct tern_key *key, const struct tern_key_change *change)
{
	spin_lock_bh(&key->lock);
	if (atomic_read_acquire(&key->windows)) {
		spin_unlock_bh(&key->lock);
		return -EBUSY;
	}
	WRITE_ONCE(key->access, key->access & change->access & ~IB_ACCESS_MW_BIND);
	if (change->backing)
		WRITE_ONCE(key->pd, NULL);
	spin_unlock_bh(&key->lock);
	tern_wait_for_copies();

	if (change->backing) {
		spin_lock_bh(&key->lock);
		key->backing = *change->backing;
		key->iova = change->iova;
		key->length = change->length;
		spin_unlock_bh(&key->lock);
		tern_wait_for_copies();
	}

	spin_lock_bh(&key->lock);
	WRITE_ONCE(key->pd, change->pd);
	spin_unlock_bh(&key->lock);
	tern_wait_for_copies();

	spin_lock_bh(&key->lock);
	WRITE_ONCE(key->access, change->access);
	spin_unlock_bh(&key->lock);
	return 0;
}

/*
 * Withdraws @key for good. Returns -EBUSY for a region that windows are still bound to. On success
 * no copy is using the key, and the caller may free it after an RCU grace period.
 */
int tern_key_revoke(struct tern_key *key)
{
	struct tern_device *dev = to_tern_device(key->pd->device);

	spin_lock_bh(&key->lock);
	if (atomic_read_acquire(&key->windows)) {
		spin_unlock_bh(&key->lock);
		return -EBUSY;
	}
	WRITE_ONCE(key->pd, NULL);
	if (key->kind >= TERN_KEY_FAST_REG)
		tern_key_set_invalid(key);
	spin_unlock_bh(&key->lock);

	if (key->kind < TERN_KEY_FAST_REG)
		tern_wait_for_copies();
	tern_number_release(&dev->mrs, &key->index);
	tern_object_uncharge(&dev->ibdev, key_object_kind(key));
	return 0;
}

/*
 * A type 2 window can be invalidated only through the QP that bound it, whether the request is
 * local or remote. A peer can invalidate a region only if the region grants remote access.
 */
static bool key_may_invalidate(const struct tern_key *key, const struct tern_qp *qp, bool remote)
{
	if (key->kind == TERN_KEY_WINDOW_2)
		return key->qpn == qp->qpn;
	return !remote || key->access & TERN_ACCESS_REMOTE;
}

int tern_key_invalidate(struct tern_qp *qp, u32 value, bool remote)
{
	struct tern_key *key = tern_key_find(qp->pd, value);
	int err = -EACCES;

	if (!key || (key->kind != TERN_KEY_FAST_REG && key->kind != TERN_KEY_WINDOW_2))
		return err;

	/* Invalidating a key that is already invalid succeeds, whatever the tag. */
	spin_lock(&key->lock);
	if (key->pd == qp->pd &&
	    (!key->valid || (key->value == value && key_may_invalidate(key, qp, remote)))) {
		tern_key_set_invalid(key);
		err = 0;
	}
	spin_unlock(&key->lock);
	return err;
}
EXPORT_SYMBOL_GPL(tern_key_invalidate);
