// SPDX-License-Identifier: GPL-2.0-only
/*
 * Memory windows, of types 1 and 2. A window is a key for remote access, which a work request binds
 * to a range of a user region. The bind copies the region's backing into the window's key, so an
 * access through a window is as fast as one through the region.
 */
#include "key.h"

/*
 * ib_core frees this handle as soon as the window is destroyed. Copies find the key under RCU, so
 * the key is a separate allocation.
 */
struct tern_mw {
	struct ib_mw ibmw;
	struct tern_key *key;
};

static struct tern_mw *to_tern_mw(struct ib_mw *ibmw)
{
	return container_of(ibmw, struct tern_mw, ibmw);
}

static int tern_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct tern_key *window = kzalloc_obj(*window, GFP_KERNEL_ACCOUNT);
	int err;

	if (!window)
		return -ENOMEM;

	tern_key_init(window, ibmw->pd,
		      ibmw->type == IB_MW_TYPE_1 ? TERN_KEY_WINDOW_1 : TERN_KEY_WINDOW_2);
	err = tern_key_publish(window);
	if (err) {
		kfree(window);
		return err;
	}
	to_tern_mw(ibmw)->key = window;
	ibmw->rkey = window->value;
	return 0;
}

static int tern_dealloc_mw(struct ib_mw *ibmw)
{
	struct tern_key *window = to_tern_mw(ibmw)->key;

	tern_key_revoke(window);
	kfree_rcu(window, rcu);
	return 0;
}

/*
 * Returns the region that @bind names, or NULL if the region does not allow this bind. The region's
 * count of windows is raised, which keeps it from being deregistered or re-registered.
 */
static struct tern_key *mw_hold_region(struct ib_pd *pd, const struct tern_bind *bind)
{
	struct tern_key *region = tern_key_find(pd, bind->region);
	int needed = IB_ACCESS_MW_BIND;
	bool held;

	if (bind->access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC))
		needed |= IB_ACCESS_LOCAL_WRITE;
	if (!region || region->kind != TERN_KEY_USER)
		return NULL;

	spin_lock(&region->lock);
	held = region->pd == pd && region->value == bind->region &&
	       (region->access & needed) == needed &&
	       tern_key_covers(region, bind->addr, bind->length);
	if (held)
		atomic_inc(&region->windows);
	spin_unlock(&region->lock);
	return held ? region : NULL;
}

/*
 * A type 1 window can be bound again at any time, and a bind of length 0 unbinds it. It cannot be
 * zero-based. A type 2 window must be invalid before a bind, and the length must not be 0.
 */
static bool mw_may_bind(const struct tern_key *window, const struct tern_bind *bind)
{
	if (window->kind == TERN_KEY_WINDOW_1)
		return !(bind->access & IB_ZERO_BASED);
	return window->kind == TERN_KEY_WINDOW_2 && !window->valid && bind->length;
}

static void mw_set_range(struct tern_key *window, struct tern_key *region,
			 const struct tern_bind *bind, u32 qpn)
{
	window->region = region;
	window->backing = region->backing;
	window->backing.origin += bind->addr - region->iova;
	window->iova = bind->access & IB_ZERO_BASED ? 0 : bind->addr;
	window->length = bind->length;
	window->access = bind->access & TERN_ACCESS_REMOTE;
	window->qpn = window->kind == TERN_KEY_WINDOW_2 ? qpn : 0;
	window->valid = true;
}

/* Executes a bind that was posted to @qp. On failure, returns -EACCES and changes nothing. */
int tern_mw_bind(struct tern_qp *qp, const struct tern_bind *bind)
{
	struct ib_pd *pd = qp->ibqp->pd;
	struct tern_key *window = tern_key_find(pd, bind->window);
	struct tern_key *region = NULL;
	bool allowed;

	if (!window)
		return -EACCES;
	if (bind->length) {
		region = mw_hold_region(pd, bind);
		if (!region)
			return -EACCES;
	}

	spin_lock(&window->lock);
	allowed = window->pd == pd && mw_may_bind(window, bind);
	if (allowed) {
		tern_key_set_invalid(window);
		window->value = window->index.value << TERN_KEY_TAG_BITS | bind->tag;
		if (region)
			mw_set_range(window, region, bind, qp->qpn);
	}
	spin_unlock(&window->lock);

	if (!allowed && region)
		atomic_dec(&region->windows);
	return allowed ? 0 : -EACCES;
}

const struct ib_device_ops tern_mw_ops = {
	.alloc_mw = tern_alloc_mw,
	.dealloc_mw = tern_dealloc_mw,
	INIT_RDMA_OBJ_SIZE(ib_mw, tern_mw, ibmw),
};
