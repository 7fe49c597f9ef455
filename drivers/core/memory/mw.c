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
 * If @region allows a bind, raises its count of windows, which keeps it from being deregistered or
 * re-registered. Otherwise returns what is wrong.
 */
static struct tern_why mw_hold_region(struct tern_key *region, struct ib_pd *pd,
				      const struct tern_bind *bind)
{
	int needed = IB_ACCESS_MW_BIND;
	struct tern_why why;

	if (bind->access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC))
		needed |= IB_ACCESS_LOCAL_WRITE;
	if (!region)
		return TERN_WHY(KEY_UNKNOWN, TERN_BUFFER_BIND, bind->region);

	spin_lock(&region->lock);
	if (region->pd == pd && region->kind != TERN_KEY_USER)
		why = TERN_WHY(BIND_NOT_A_REGION, bind->region);
	else
		why = tern_key_check_rights(region, pd, TERN_BUFFER_BIND, bind->region, needed);
	if (!why.reason)
		why = tern_key_check_range(region, TERN_BUFFER_BIND, bind->addr, bind->length);
	if (!why.reason)
		atomic_inc(&region->windows);
	spin_unlock(&region->lock);
	return why;
}

/*
 * A type 1 window can be bound again at any time, and a bind of length 0 unbinds it. It cannot be
 * zero-based. A type 2 window must be invalid before a bind, and the length must not be 0.
 */
static struct tern_why mw_check_bind(const struct tern_key *window, struct ib_pd *pd,
				     const struct tern_bind *bind)
{
	if (window->pd != pd)
		return tern_key_check_pd(window, pd, TERN_BUFFER_BIND, bind->window);
	if (window->kind < TERN_KEY_WINDOW_1)
		return TERN_WHY(BIND_NOT_A_WINDOW, bind->window);
	if (window->kind == TERN_KEY_WINDOW_1 && bind->access & IB_ZERO_BASED)
		return TERN_WHY(BIND_ZERO_BASED, window->value);
	if (window->kind == TERN_KEY_WINDOW_2 && window->valid)
		return TERN_WHY(BIND_STILL_VALID, window->value);
	if (window->kind == TERN_KEY_WINDOW_2 && !bind->length)
		return TERN_WHY(BIND_EMPTY, window->value);
	return TERN_NOTHING_WRONG;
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

/* Executes a bind that was posted to @qp; or changes nothing, and returns what is wrong. */
struct tern_why tern_mw_bind(struct tern_qp *qp, const struct tern_bind *bind)
{
	struct ib_pd *pd = qp->ibqp->pd;
	struct tern_key *window = tern_key_find(pd, bind->window);
	struct tern_key *region = NULL;
	struct tern_why why;

	if (!window)
		return TERN_WHY(KEY_UNKNOWN, TERN_BUFFER_BIND, bind->window);
	if (bind->length) {
		region = tern_key_find(pd, bind->region);
		why = mw_hold_region(region, pd, bind);
		if (why.reason)
			return why;
	}

	spin_lock(&window->lock);
	why = mw_check_bind(window, pd, bind);
	if (!why.reason) {
		tern_key_set_invalid(window);
		window->value = window->index.value << TERN_KEY_TAG_BITS | bind->tag;
		if (region)
			mw_set_range(window, region, bind, qp->qpn);
	}
	spin_unlock(&window->lock);

	if (why.reason && region)
		atomic_dec(&region->windows);
	return why;
}

const struct ib_device_ops tern_mw_ops = {
	.alloc_mw = tern_alloc_mw,
	.dealloc_mw = tern_dealloc_mw,
	INIT_RDMA_OBJ_SIZE(ib_mw, tern_mw, ibmw),
};
