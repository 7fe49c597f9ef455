// SPDX-License-Identifier: GPL-2.0-only
/*
 * Device memory, and the regions in it. It is kernel memory that the program maps, as it would map
 * a card's. A card has one small store for all its users. Here each user has a store of that size
 * on each device, so programs meet a card's limit, but cannot use up another user's share.
 */
#include <linux/cred.h>
#include <tern/core/arguments.h>
#include <tern/core/layout.h>
#include <tern/core/memory.h>

#include "mr.h"

/* A card gives out its memory in blocks of this size. */
#define DM_BLOCK		64

#define ACCESS_SUPPORTED	(IB_ACCESS_LOCAL_WRITE | TERN_ACCESS_REMOTE | IB_ACCESS_MW_BIND | \
				 IB_ZERO_BASED | TERN_ACCESS_FLUSH_GLOBAL)

/**
 * struct tern_dm_store - one user's memory on one device; exists while any of it is allocated
 * @node: the entry in the list of all stores
 * @ibdev: the device
 * @uid: the real user id
 * @used: the number of bytes that are allocated
 */
struct tern_dm_store {
	struct list_head node;
	const struct ib_device *ibdev;
	kuid_t uid;
	u32 used;
};

/* Guards the list and the stores. */
static DEFINE_SPINLOCK(stores_lock);
static LIST_HEAD(stores);

static struct tern_dm_store *dm_store_find(const struct ib_device *ibdev, kuid_t uid)
{
	struct tern_dm_store *store;

	list_for_each_entry(store, &stores, node)
		if (store->ibdev == ibdev && uid_eq(store->uid, uid))
			return store;
	return NULL;
}

/* Takes @length bytes from the calling user's store. Returns the store, or NULL. */
static struct tern_dm_store *dm_store_take(const struct ib_device *ibdev, u32 length)
{
	struct tern_dm_store *store, *spare = kzalloc_obj(*spare, GFP_KERNEL_ACCOUNT);

	spin_lock(&stores_lock);
	store = dm_store_find(ibdev, current_uid());
	if (!store && spare) {
		swap(store, spare);
		store->ibdev = ibdev;
		store->uid = current_uid();
		list_add(&store->node, &stores);
	}
	if (store && length > TERN_MAX_DM_SIZE - store->used) {
		tern_refuse(ibdev, -ENOMEM, TERN_WHY(DM_USED_UP, length,
						     TERN_MAX_DM_SIZE - store->used,
						     TERN_MAX_DM_SIZE));
		store = NULL;
	} else if (store) {
		store->used += round_up(length, DM_BLOCK);
	}
	spin_unlock(&stores_lock);

	kfree(spare);
	return store;
}

static void dm_store_return(struct tern_dm_store *store, u32 length)
{
	spin_lock(&stores_lock);
	store->used -= round_up(length, DM_BLOCK);
	if (!store->used) {
		list_del(&store->node);
		kfree(store);
	}
	spin_unlock(&stores_lock);
}

/* Each allocation starts on a page of its own, which satisfies any alignment that is accepted. */
struct ib_dm *tern_alloc_dm(struct ib_device *ibdev, struct ib_ucontext *context,
			    struct ib_dm_alloc_attr *attr, struct uverbs_attr_bundle *attrs)
{
	const struct tern_layout *layout = tern_udata_context(&attrs->driver_udata)->layout;
	struct tern_dm *dm;
	int err;

	if (!layout->create_dm)
		return ERR_PTR(tern_refuse(ibdev, -EOPNOTSUPP,
					   TERN_WHY(NEEDS_LIBTERN, TERN_NAME_ALLOC_DM)));
	err = tern_check_range(ibdev, TERN_NAME_DM_LENGTH, attr->length, 1, TERN_MAX_DM_SIZE) ?:
	      tern_check_range(ibdev, TERN_NAME_LOG_ALIGN_REQ, attr->alignment, 0, ilog2(SZ_4K));
	if (err)
		return ERR_PTR(err);

	err = -ENOMEM;
	dm = kzalloc_obj(*dm, GFP_KERNEL_ACCOUNT);
	if (!dm)
		return ERR_PTR(err);
	dm->layout = layout;
	dm->store = dm_store_take(ibdev, attr->length);
	if (!dm->store)
		goto free;
	err = layout->create_dm(dm, attr->length, &attrs->driver_udata);
	if (!err)
		return &dm->ibdm;

	dm_store_return(dm->store, attr->length);
free:
	kfree(dm);
	return ERR_PTR(err);
}

int tern_dealloc_dm(struct ib_dm *ibdm, struct uverbs_attr_bundle *attrs)
{
	struct tern_dm *dm = to_tern_dm(ibdm);

	dm->layout->destroy_dm(dm);
	dm_store_return(dm->store, ibdm->length);
	kfree(dm);
	return 0;
}

/* ib_core has checked the range, and keeps the memory for as long as the region exists. */
struct ib_mr *tern_reg_dm_mr(struct ib_pd *pd, struct ib_dm *ibdm, struct ib_dm_mr_attr *attr,
			     struct uverbs_attr_bundle *attrs)
{
	int err = tern_check_rights(pd->device, -EINVAL, attr->access_flags,
				    ACCESS_SUPPORTED | IB_ACCESS_OPTIONAL);
	struct tern_mr *mr;

	if (err)
		return ERR_PTR(err);

	mr = tern_mr_create(pd, TERN_KEY_USER, attr->access_flags & ACCESS_SUPPORTED);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	tern_mr_set_range(mr, 0, attr->length);
	mr->key.backing.type = TERN_BACKING_MAPPED;
	mr->key.backing.origin = (uintptr_t)to_tern_dm(ibdm)->memory + attr->offset;
	return tern_mr_publish(mr, 0);
}
