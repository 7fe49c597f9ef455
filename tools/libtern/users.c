// SPDX-License-Identifier: GPL-2.0-only
/* Finding what keeps an object from being destroyed; see users.h. */
#include "users.h"

void user_add(struct ibv_context *context, struct user *user)
{
	pthread_mutex_lock(&to_context(context)->users_lock);
	LIST_INSERT_HEAD(&to_context(context)->users, user, link);
	pthread_mutex_unlock(&to_context(context)->users_lock);
}

void user_remove(struct ibv_context *context, struct user *user)
{
	pthread_mutex_lock(&to_context(context)->users_lock);
	LIST_REMOVE(user, link);
	pthread_mutex_unlock(&to_context(context)->users_lock);
}

/* An XRC target keeps the pointer to a PD that it does not use. */
static bool qp_uses(const struct ibv_qp *qp, const void *object)
{
	return qp->qp_type != IBV_QPT_XRC_RECV && (qp->pd == object || qp->send_cq == object ||
						   qp->recv_cq == object || qp->srq == object);
}

int refuse_if_busy(struct ibv_context *context, int error, const void *object, enum tern_name kind,
		   enum tern_name others)
{
	struct why why = TERN_WHY(STILL_IN_USE, kind, others);
	struct user *user;

	if (error != EBUSY)
		return error;

	pthread_mutex_lock(&to_context(context)->users_lock);
	LIST_FOREACH(user, &to_context(context)->users, link) {
		if (user->qp && qp_uses(user->qp, object))
			why = TERN_WHY(USED_BY_QP, user->qp->qp_num, kind);
		else if (user->mr && user->mr->pd == object)
			why = TERN_WHY(USED_BY_REGION, user->mr->lkey);
		if (why.reason != TERN_REASON_STILL_IN_USE)
			break;
	}
	pthread_mutex_unlock(&to_context(context)->users_lock);
	return refuse(context, error, why);
}
