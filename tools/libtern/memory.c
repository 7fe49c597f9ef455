// SPDX-License-Identifier: GPL-2.0-only
/* Memory regions and memory windows. */
#include "command.h"

/* libibverbs fills in the region's context, PD, address and length. */
static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			     int access)
{
	struct ib_uverbs_reg_mr command = {
		.start = (uintptr_t)addr,
		.length = length,
		.hca_va = iova,
		.pd_handle = pd->handle,
		.access_flags = access,
	};
	struct ib_uverbs_reg_mr_resp response;
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	int error;

	if (!mr)
		return NULL;
	/* An implicit region has the kernel's greatest length, also in a 32-bit program. */
	if (access & IBV_ACCESS_ON_DEMAND && length == SIZE_MAX)
		command.length = UINT64_MAX;
	error = command_call(pd->context, IB_USER_VERBS_CMD_REG_MR, &command, sizeof(command),
			     &response, sizeof(response));
	if (error) {
		free(mr);
		return null_with(error);
	}
	mr->ibv.handle = response.mr_handle;
	mr->ibv.lkey = response.lkey;
	mr->ibv.rkey = response.rkey;
	mr->access = access;
	return &mr->ibv;
}

static int dereg_mr(struct verbs_mr *mr)
{
	int error = command_destroy(mr->ibv.context, IB_USER_VERBS_CMD_DEREG_MR, mr->ibv.handle);

	if (!error)
		free(mr);
	return error;
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ib_uverbs_alloc_mw command = { .pd_handle = pd->handle, .mw_type = type };
	struct ib_uverbs_alloc_mw_resp response;
	struct ibv_mw *mw = malloc(sizeof(*mw));
	int error;

	if (!mw)
		return NULL;
	error = command_call(pd->context, IB_USER_VERBS_CMD_ALLOC_MW, &command, sizeof(command),
			     &response, sizeof(response));
	if (error) {
		free(mw);
		return null_with(error);
	}
	*mw = (struct ibv_mw) {
		.context = pd->context,
		.pd = pd,
		.rkey = response.rkey,
		.handle = response.mw_handle,
		.type = type,
	};
	return mw;
}

static int dealloc_mw(struct ibv_mw *mw)
{
	int error = command_destroy(mw->context, IB_USER_VERBS_CMD_DEALLOC_MW, mw->handle);

	if (!error)
		free(mw);
	return error;
}

struct verb memory_verbs[] = {
	COMPAT_VERB(reg_mr, reg_mr),
	COMPAT_VERB(dereg_mr, dereg_mr),
	BASIC_VERB(alloc_mw, alloc_mw),
	BASIC_VERB(dealloc_mw, dealloc_mw),
	{}
};
