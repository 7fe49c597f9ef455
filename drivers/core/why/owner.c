// SPDX-License-Identifier: GPL-2.0-only
/* Finds out whose log a record belongs in. */
#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <linux/user_namespace.h>

#include "../core.h"
#include "log.h"

const struct tern_owner tern_kernel_owner = { .uid = INVALID_UID, .creator = INVALID_UID };

struct tern_owner tern_current_owner(void)
{
	struct tern_owner owner = tern_kernel_owner;
	struct pid_namespace *ns = in_task() && current->mm ? task_active_pid_ns(current) : NULL;

	if (!ns)
		return owner;

	owner.uid = current_euid();
	owner.creator = owner.uid;
	for (struct user_namespace *users = current_user_ns(); users->parent; users = users->parent)
		owner.creator = users->owner;
	owner.pid = task_tgid_nr(current);
	owner.pid_ns = ns->ns.inum;
	owner.own_pid = task_tgid_vnr(current);
	/* A thread has a start time of its own, and may have a name of its own. */
	rcu_read_lock();
	owner.start_time = current->group_leader->start_time;
	memcpy(owner.name, current->group_leader->comm, sizeof(owner.name) - 1);
	rcu_read_unlock();
	return owner;
}
EXPORT_SYMBOL_GPL(tern_current_owner);

/* rdma_cm creates most kernel consumers' QPs for them, so only the PD has the consumer's name. */
struct tern_owner tern_pd_caller(struct ib_pd *pd)
{
	struct tern_owner owner = tern_kernel_owner;

	if (!pd || to_tern_pd(pd)->user)
		return tern_current_owner();
	strscpy(owner.name, pd->res.kern_name ?: "", sizeof(owner.name));
	return owner;
}
