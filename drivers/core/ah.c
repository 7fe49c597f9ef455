// SPDX-License-Identifier: GPL-2.0-only
/*
 * Address handles. A kernel consumer's request points at its handle, and the consumer may create
 * and destroy handles in any context. A program's request names its handle by a number, which is
 * looked up in the PD under RCU.
 */
#include <linux/rhashtable.h>
#include <tern/core/arguments.h>

#include "core.h"

struct tern_ah_key {
	struct ib_pd *pd;
	union ib_gid dgid;
};

/**
 * struct tern_ah_entry - the part of an address handle that look-ups find
 * @av: the address vector
 * @key: the handle's PD and destination
 * @number: the number by which a program names the handle; 0 for a kernel consumer
 * @sharers: the number of handles that share this entry; 0 if it is not in shared_entries
 * @node: the link in shared_entries
 * @rcu: delays the freeing
 *
 * This is a separate allocation, since ib_core frees a &struct tern_ah without a grace period.
 */
struct tern_ah_entry {
	struct tern_av av;
	struct tern_ah_key key;
	u32 number;
	u32 sharers;
	struct rhash_head node;
	struct rcu_head rcu;
};

struct tern_ah {
	struct ib_ah ibah;
	struct tern_ah_entry *entry;
	struct rdma_ah_attr attr;
};

/*
 * The entries of layouts that have reports_sender_ah, by PD and destination. The mutex guards
 * changes to the table, and each entry's count of sharers.
 */
static struct rhashtable shared_entries;
static DEFINE_MUTEX(sharing_lock);

static const struct rhashtable_params shared_params = {
	.head_offset = offsetof(struct tern_ah_entry, node),
	.key_offset = offsetof(struct tern_ah_entry, key),
	.key_len = sizeof(struct tern_ah_key),
	.automatic_shrinking = true,
};

static struct tern_ah *to_tern_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct tern_ah, ibah);
}

/*
 * Each PD has the whole range of numbers, so that no PD can use up another's. But all the PDs of
 * a device search from one cursor, so a number used with the wrong PD is unlikely to be valid.
 */
static int ah_assign_number(struct tern_ah_entry *entry, const struct tern_layout *layout)
{
	struct tern_device *dev = to_tern_device(entry->key.pd->device);
	struct xarray *ahs = &to_tern_pd(entry->key.pd)->ahs;
	u32 next = READ_ONCE(dev->next_ah);
	int err = xa_alloc_cyclic(ahs, &entry->number, NULL, XA_LIMIT(1, layout->last_ah), &next,
				  GFP_KERNEL_ACCOUNT);

	if (err < 0) {
		entry->number = 0;
		if (err != -EBUSY)
			return err;
		return tern_refuse(&dev->ibdev, -ENOMEM, TERN_WHY(NUMBERS_USED_UP, layout->last_ah,
								  TERN_NAME_AH_NUMBERS));
	}
	WRITE_ONCE(dev->next_ah, next);
	xa_store(ahs, entry->number, entry, GFP_KERNEL);
	return 0;
}

/* Swaps the handle's new entry for the PD's shared entry with the same destination, if any. */
static int ah_share_entry(struct tern_ah *ah, const struct tern_layout *layout)
{
	struct tern_ah_entry *fresh = ah->entry, *old;
	int err = 0;

	mutex_lock(&sharing_lock);
	old = rhashtable_lookup_fast(&shared_entries, &fresh->key, shared_params);
	if (old) {
		kfree(fresh);
		ah->entry = old;
	} else {
		err = ah_assign_number(fresh, layout) ?:
		      rhashtable_insert_fast(&shared_entries, &fresh->node, shared_params);
	}
	if (!err)
		ah->entry->sharers++;
	mutex_unlock(&sharing_lock);
	return err;
}

/* Returns whether other handles still share the entry. */
static bool ah_unshare_entry(struct tern_ah_entry *entry)
{
	bool in_use;

	mutex_lock(&sharing_lock);
	in_use = --entry->sharers;
	if (!in_use)
		rhashtable_remove_fast(&shared_entries, &entry->node, shared_params);
	mutex_unlock(&sharing_lock);
	return in_use;
}

static int tern_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	struct tern_ah_entry *entry = to_tern_ah(ibah)->entry;

	tern_object_uncharge(ibah->device, TERN_AH);
	/* This handle is among the sharers, so their number cannot fall to 0 meanwhile. */
	if (!entry || (data_race(entry->sharers) && ah_unshare_entry(entry)))
		return 0;
	if (entry->number)
		xa_erase(&to_tern_pd(ibah->pd)->ahs, entry->number);
	kfree_rcu(entry, rcu);
	return 0;
}

/* Gives a program's handle a number, and tells the program the number. */
static int ah_publish(struct tern_ah *ah, struct ib_udata *udata)
{
	const struct tern_layout *layout = tern_udata_context(udata)->layout;
	int err;

	ah->entry->key = (struct tern_ah_key) { ah->ibah.pd, ah->entry->av.dgid };
	if (layout->reports_sender_ah)
		err = ah_share_entry(ah, layout);
	else
		err = ah_assign_number(ah->entry, layout);
	return err ?: layout->create_ah(ah->entry->number, udata);
}

static int tern_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
			  struct ib_udata *udata)
{
	gfp_t gfp = init->flags & RDMA_CREATE_AH_SLEEPABLE ? GFP_KERNEL : GFP_ATOMIC;
	struct tern_device *dev = to_tern_device(ibah->device);
	struct tern_ah *ah = to_tern_ah(ibah);
	int err = tern_object_charge(ibah->device, TERN_AH);

	if (err)
		return err;

	ah->attr = *init->ah_attr;
	ah->attr.grh.sgid_attr = NULL;
	ah->entry = kzalloc_obj(*ah->entry, udata ? GFP_KERNEL_ACCOUNT : gfp);
	err = ah->entry ? dev->driver->resolve(dev, init->ah_attr, &ah->entry->av) : -ENOMEM;
	if (!err && udata)
		err = ah_publish(ah, udata);
	if (err)
		tern_destroy_ah(ibah, 0);
	return err;
}

static int tern_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = to_tern_ah(ibah)->attr;
	return 0;
}

const struct ib_device_ops tern_ah_ops = {
	.create_ah = tern_create_ah,
	.create_user_ah = tern_create_ah,
	.destroy_ah = tern_destroy_ah,
	.query_ah = tern_query_ah,
	INIT_RDMA_OBJ_SIZE(ib_ah, tern_ah, ibah),
};

const struct tern_av *tern_ah_av(struct ib_ah *ibah)
{
	return &to_tern_ah(ibah)->entry->av;
}

bool tern_ah_find(struct ib_pd *pd, u32 number, struct tern_av *av)
{
	struct tern_ah_entry *entry;

	rcu_read_lock();
	entry = xa_load(&to_tern_pd(pd)->ahs, number);
	if (entry)
		*av = entry->av;
	rcu_read_unlock();
	return entry;
}
EXPORT_SYMBOL_GPL(tern_ah_find);

u32 tern_ah_number(struct ib_pd *pd, const union ib_gid *gid)
{
	struct tern_ah_key key = { pd, *gid };
	struct tern_ah_entry *entry;
	u32 number;

	rcu_read_lock();
	entry = rhashtable_lookup(&shared_entries, &key, shared_params);
	number = entry ? entry->number : 0;
	rcu_read_unlock();
	return number;
}
EXPORT_SYMBOL_GPL(tern_ah_number);

int __init tern_ah_init(void)
{
	return rhashtable_init(&shared_entries, &shared_params);
}

void tern_ah_exit(void)
{
	rhashtable_destroy(&shared_entries);
}
