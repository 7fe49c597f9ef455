// SPDX-License-Identifier: GPL-2.0-only
/* Tables of randomly drawn QP numbers and key indices; see <tern/core/number.h>. */
#include <linux/hash.h>
#include <linux/random.h>
#include <linux/rhashtable.h>
#include <linux/sched.h>
#include <tern/core/number.h>

/* If this many random numbers are all taken, the range is nearly full, and is searched in order. */
#define RANDOM_TRIES	16

/* Every packet costs a look-up or two. The numbers are random, so one multiplication will do. */
static u32 number_hash(const void *value, u32 len, u32 seed)
{
	return hash_64(*(const u32 *)value ^ seed, 32);
}

static int number_differs(struct rhashtable_compare_arg *wanted, const void *number)
{
	return ((const struct tern_number *)number)->value != *(const u32 *)wanted->key;
}

static const struct rhashtable_params number_params = {
	.head_offset = offsetof(struct tern_number, node),
	.key_offset = offsetof(struct tern_number, value),
	.key_len = sizeof(u32),
	.hashfn = number_hash,
	.obj_cmpfn = number_differs,
	.automatic_shrinking = true,
};

int tern_numbers_init(struct rhashtable *table)
{
	return rhashtable_init(table, &number_params);
}

int tern_number_draw(struct rhashtable *table, struct tern_number *number, u32 first, u32 last)
{
	u32 range = last - first + 1, offset = 0;

	number->object = NULL;
	for (u32 tries = 0; tries < RANDOM_TRIES + range; tries++) {
		int err;

		offset = (tries < RANDOM_TRIES ? get_random_u32() : offset + 1) % range;
		number->value = first + offset;
		err = rhashtable_lookup_insert_fast(table, &number->node, number_params);
		if (err != -EEXIST)
			return err ? -ENOMEM : 0;
		cond_resched();
	}
	return -EBUSY;
}

void tern_number_release(struct rhashtable *table, struct tern_number *number)
{
	rhashtable_remove_fast(table, &number->node, number_params);
}

void *tern_number_find(struct rhashtable *table, u32 value)
{
	struct tern_number *number;
	void *object = NULL;

	rcu_read_lock();
	number = rhashtable_lookup(table, &value, number_params);
	if (number)
		object = smp_load_acquire(&number->object); /* pairs with tern_number_publish() */
	rcu_read_unlock();
	return object;
}
EXPORT_SYMBOL_GPL(tern_number_find);
