// SPDX-License-Identifier: GPL-2.0-only
/* The table of the verbs for memory regions and device memory, which every device has. */
#include <tern/core/layout.h>

#include "mr.h"
#include "odp.h"

/* uverbs has no command for a null region, so a provider asks for one in its part of REG_MR. */
static struct ib_mr *tern_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
				      TERN_REG_USER_MR_ARGS)
{
	const struct tern_layout *layout = udata ? tern_udata_context(udata)->layout : NULL;
	int null = layout && layout->wants_null_mr ? layout->wants_null_mr(udata) : 0;

	if (null < 0)
		return ERR_PTR(null);
	if (null)
		return tern_reg_null_mr(pd, access);
	return tern_reg_program_mr(pd, start, length, iova, access);
}

static struct ib_mr *tern_reg_user_mr_dmabuf(struct ib_pd *pd, u64 offset, u64 length, u64 iova,
					     int fd, int access, TERN_REG_DMABUF_ARGS)
{
	return tern_reg_dmabuf_mr(pd, offset, length, iova, fd, access);
}

const struct ib_device_ops tern_mr_ops = {
	.advise_mr = TERN_HAS_ODP ? tern_advise_mr : NULL,
	.alloc_dm = tern_alloc_dm,
	.alloc_mr = tern_alloc_mr,
	.dealloc_dm = tern_dealloc_dm,
	.dereg_mr = tern_dereg_mr,
	.fill_stat_mr_entry = tern_fill_stat_mr_entry,
	.get_dma_mr = tern_get_dma_mr,
	.map_mr_sg = tern_map_mr_sg,
	.reg_dm_mr = tern_reg_dm_mr,
	.reg_user_mr = tern_reg_user_mr,
	.reg_user_mr_dmabuf = tern_reg_user_mr_dmabuf,
	.rereg_user_mr = tern_rereg_user_mr,
};
