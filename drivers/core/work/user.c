// SPDX-License-Identifier: GPL-2.0-only
/*
 * The table of users, by real user id. A user exists while it has a PD, an on-demand region, or a
 * QP with a poller or with no PD. Kernel consumers have no user.
 */
#include <linux/cred.h>
#include <tern/compat.h>

#include "user.h"

static DEFINE_MUTEX(users_lock);
static DEFINE_XARRAY(users);
static struct workqueue_struct *release_wq;

static void user_free(struct tern_user *user)
{
	if (user->pager)
		user->destroy_pager(user->pager);
	tern_sweep_stop(&user->sweep);
	kfree(user->watch_lists);
	free_percpu(user->share);
	kfree(user);
}

static void user_release_work(struct work_struct *work)
{
	user_free(container_of(work, struct tern_user, release));
}

static struct tern_user *user_alloc(kuid_t uid)
{
	struct tern_user *user = kzalloc_obj(*user, GFP_KERNEL_ACCOUNT);

	if (!user)
		return NULL;
	user->share = tern_share_alloc();
	if (!user->share) {
		kfree(user);
		return NULL;
	}
	kref_init(&user->kref);
	user->uid = uid;
	tern_sweep_init(&user->sweep);
	INIT_WORK(&user->release, user_release_work);
	return user;
}

/*
 * Returns a reference to the user with this id. If there is none, adds @fresh, unless that is NULL.
 */
static struct tern_user *user_find_or_add(kuid_t uid, struct tern_user *fresh)
{
	struct tern_user *user;

	mutex_lock(&users_lock);
	user = xa_load(&users, __kuid_val(uid));
	if (user)
		kref_get(&user->kref);
	else if (fresh && !xa_insert(&users, __kuid_val(uid), fresh, GFP_KERNEL))
		user = fresh;
	mutex_unlock(&users_lock);
	return user;
}

struct tern_user *tern_user_get(void)
{
	struct tern_user *fresh, *user = user_find_or_add(current_uid(), NULL);

	if (user)
		return user;

	/*
	 * In a cgroup at its limit an allocation can stall, so none is made under the shared mutex.
	 */
	fresh = user_alloc(current_uid());
	user = user_find_or_add(current_uid(), fresh);
	if (fresh && user != fresh)
		user_free(fresh);
	return user;
}

static void user_unlist(struct kref *kref)
{
	struct tern_user *user = container_of(kref, struct tern_user, kref);

	xa_erase(&users, __kuid_val(user->uid));
	queue_work(release_wq, &user->release);
}

void tern_user_put(struct tern_user *user)
{
	mutex_lock(&users_lock);
	kref_put(&user->kref, user_unlist);
	mutex_unlock(&users_lock);
}

int __init tern_users_init(void)
{
	release_wq = alloc_workqueue("tern_user", WQ_UNBOUND, 0);
	return release_wq ? 0 : -ENOMEM;
}

void tern_users_exit(void)
{
	destroy_workqueue(release_wq);
}
