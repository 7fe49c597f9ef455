/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A context's QPs and regions are listed, only so that a PD, CQ or SRQ that cannot be destroyed can
 * name an object that is still using it.
 */
#ifndef LIBTERN_USERS_H
#define LIBTERN_USERS_H

#include "why.h"

/**
 * struct user - a part of a QP or a region
 * @link: the entry in &context.users
 * @qp: the QP, or NULL
 * @mr: the region, or NULL
 */
struct user {
	LIST_ENTRY(user) link;
	const struct ibv_qp *qp;
	const struct ibv_mr *mr;
};

void user_add(struct ibv_context *context, struct user *user);
void user_remove(struct ibv_context *context, struct user *user);

/*
 * Takes the result of the call that was to destroy @object, and returns it. If that is EBUSY, this
 * reports what uses the object. @kind is the object's name, and @others names its unlisted users.
 */
int refuse_if_busy(struct ibv_context *context, int error, const void *object, enum tern_name kind,
		   enum tern_name others);

#endif /* LIBTERN_USERS_H */
