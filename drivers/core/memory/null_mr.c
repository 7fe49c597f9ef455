// SPDX-License-Identifier: GPL-2.0-only
/* The null region, which covers every address. It gives zeros, and discards what is written. */
#include <tern/core/arguments.h>

#include "mr.h"

static void null_mr_release(struct tern_mr *mr)
{
	kfree(mr->key.backing.sink);
}

/* As on mlx5, a null region is only for local access. */
struct ib_mr *tern_reg_null_mr(struct ib_pd *pd, int access)
{
	int err = tern_check_rights(pd->device, -EINVAL, access, IB_ACCESS_LOCAL_WRITE);
	struct tern_mr *mr;

	if (err)
		return ERR_PTR(err);

	mr = tern_mr_create(pd, TERN_KEY_USER, access);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	tern_mr_set_range(mr, 0, U64_MAX);
	mr->key.backing.type = TERN_BACKING_NULL;
	mr->key.backing.sink = kzalloc(PAGE_SIZE, GFP_KERNEL_ACCOUNT);
	mr->release = null_mr_release;
	return tern_mr_publish(mr, mr->key.backing.sink ? 0 : -ENOMEM);
}
