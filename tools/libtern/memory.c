// SPDX-License-Identifier: GPL-2.0-only
/*
 * Memory regions and memory windows. For the verbs that it wraps, libibverbs itself fills in a
 * region's context, PD, address and length.
 */
#include <dlfcn.h>

#include "command.h"
#include "diagnose.h"
#include "users.h"

#define MAX_ADVISED_SGES	(UINT16_MAX / sizeof(struct ibv_sge))

/* This is struct ibv_mr_init_attr, which came with rdma-core 59, as far as libtern reads it. */
struct mr_init_attr {
	size_t length;
	int access;
	uint64_t comp_mask;
	uint64_t iova;
	void *addr;
	int fd;
	uint64_t fd_offset;
	void *unused_later_members[8];
};

enum {
	MR_HAS_IOVA = 1 << 0,
	MR_HAS_ADDR = 1 << 1,
	MR_HAS_FD = 1 << 2,
	MR_HAS_FD_OFFSET = 1 << 3,
};

struct region {
	struct verbs_mr verbs;
	struct user user;
};

static struct verbs_mr *mr_new(struct ibv_pd *pd, enum verbs_mr_type type, size_t length)
{
	struct region *region = malloc(sizeof(*region));

	if (!region)
		return NULL;
	*region = (struct region) {
		.verbs.ibv = { .context = pd->context, .pd = pd, .length = length },
		.verbs.type = type,
		.user.mr = &region->verbs.ibv,
	};
	return &region->verbs;
}

/* Returns @mr, unless the call that was to fill it in has failed. */
static struct ibv_mr *mr_unless(int error, struct verbs_mr *mr)
{
	if (error) {
		free(mr);
		return null_with(error);
	}
	user_add(mr->ibv.context, &((struct region *)mr)->user);
	return &mr->ibv;
}

/* Returns the region for a call that gives keys in the attributes @lkey and @rkey, or NULL. */
static struct ibv_mr *mr_call(struct method *method, struct ibv_pd *pd, enum verbs_mr_type type,
			      size_t length, __u16 lkey, __u16 rkey)
{
	struct verbs_mr *mr = mr_new(pd, type, length);

	if (!mr)
		return NULL;
	method_out(method, lkey, &mr->ibv.lkey, sizeof(mr->ibv.lkey));
	method_out(method, rkey, &mr->ibv.rkey, sizeof(mr->ibv.rkey));
	return mr_unless(method_call(method), mr);
}

/* Takes the result of a call that registers memory, and reports a refusal by ib_uverbs. */
static int mr_explain(struct ibv_context *context, int error, __u64 start, __u64 iova, int access)
{
	if (!error)
		return 0;
	return refuse(context, error, diagnose_region(context, start, iova, access, error));
}

/* An implicit region has the kernel's greatest length, also in a 32-bit program. */
static __u64 mr_kernel_length(size_t length)
{
	return length == SIZE_MAX ? UINT64_MAX : length;
}

static struct ibv_mr *mr_register(struct ibv_pd *pd, enum verbs_mr_type type, void *addr,
				  size_t length, uint64_t iova, int access)
{
	static const struct tern_abi_reg_mr null = { .flags = TERN_ABI_MR_NULL };
	struct ib_uverbs_reg_mr command = {
		.start = (uintptr_t)addr,
		.length = mr_kernel_length(length),
		.hca_va = iova,
		.pd_handle = pd->handle,
		.access_flags = access,
	};
	struct ib_uverbs_reg_mr_resp response = {};
	struct verbs_mr *mr = mr_new(pd, type, length);
	struct method method;
	int error;

	if (!mr)
		return NULL;
	command_begin(&method, pd->context, IB_USER_VERBS_CMD_REG_MR, &command, sizeof(command),
		      &response, sizeof(response));
	if (type == VERBS_MR_NULL)
		method_in(&method, UVERBS_ATTR_UHW_IN, &null, sizeof(null));
	error = mr_explain(pd->context, method_call(&method), command.start, iova, access);
	mr->ibv.handle = response.mr_handle;
	mr->ibv.lkey = response.lkey;
	mr->ibv.rkey = response.rkey;
	mr->access = access;
	return mr_unless(error, mr);
}

static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			     int access)
{
	return mr_register(pd, VERBS_MR_PLAIN, addr, length, iova, access);
}

static struct ibv_mr *alloc_null_mr(struct ibv_pd *pd)
{
	return mr_register(pd, VERBS_MR_NULL, NULL, SIZE_MAX, 0, IBV_ACCESS_LOCAL_WRITE);
}

static struct ibv_mr *reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
				    uint64_t iova, int fd, int access)
{
	struct method method;
	const __u64 *handle;
	struct ibv_mr *mr;

	method_begin(&method, pd->context, UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR);
	handle = method_new_object(&method, UVERBS_ATTR_REG_DMABUF_MR_HANDLE);
	method_object(&method, UVERBS_ATTR_REG_DMABUF_MR_PD_HANDLE, pd->handle);
	method_value(&method, UVERBS_ATTR_REG_DMABUF_MR_OFFSET, offset);
	method_value(&method, UVERBS_ATTR_REG_DMABUF_MR_LENGTH, length);
	method_value(&method, UVERBS_ATTR_REG_DMABUF_MR_IOVA, iova);
	method_in(&method, UVERBS_ATTR_REG_DMABUF_MR_FD, &fd, sizeof(fd));
	method_in(&method, UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS, &access, sizeof(access));
	mr = mr_call(&method, pd, VERBS_MR_DMABUF, length, UVERBS_ATTR_REG_DMABUF_MR_RESP_LKEY,
		     UVERBS_ATTR_REG_DMABUF_MR_RESP_RKEY);
	if (!mr)
		return null_with(mr_explain(pd->context, errno, offset, iova, access));
	mr->handle = *handle;
	return mr;
}

/* The older commands serve this on every kernel. They cannot carry a DMA handle; Tern has none. */
static struct ibv_mr *reg_mr_ex(struct ibv_pd *pd, struct mr_init_attr *attr)
{
	uint64_t mask = attr->comp_mask;

	if (check_comp_mask(pd->context, EOPNOTSUPP, mask,
			    MR_HAS_IOVA | MR_HAS_ADDR | MR_HAS_FD | MR_HAS_FD_OFFSET))
		return NULL;
	if (mask == (MR_HAS_FD | MR_HAS_FD_OFFSET | MR_HAS_IOVA))
		return reg_dmabuf_mr(pd, attr->fd_offset, attr->length, attr->iova, attr->fd,
				     attr->access);
	if ((mask & ~MR_HAS_IOVA) != MR_HAS_ADDR)
		return refuse_object(pd->context, EINVAL, TERN_WHY(MR_SOURCE_UNCLEAR, mask));
	return reg_mr(pd, attr->addr, attr->length,
		      mask & MR_HAS_IOVA ? attr->iova : (uintptr_t)attr->addr, attr->access);
}

/* Does what mr_explain() does, for a region in device memory that has been refused. */
static int mr_explain_dm(struct ibv_dm *dm, int error, uint64_t offset, size_t length,
			 unsigned int access)
{
	size_t size = dm_length(dm);

	if (error == EINVAL && !(access & IBV_ACCESS_ZERO_BASED))
		return refuse(dm->context, error, TERN_WHY(DM_NOT_ZERO_BASED));
	if (error == EINVAL && (length > size || offset > size - length))
		return refuse(dm->context, error, TERN_WHY(DM_RANGE, length, offset, size));
	return mr_explain(dm->context, error, 0, 0, access);
}

/* The type tells libibverbs that the region has no memory of the program's to keep from forks. */
static struct ibv_mr *reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
				size_t length, unsigned int access)
{
	struct method method;
	const __u64 *handle;
	struct ibv_mr *mr;

	method_begin(&method, pd->context, UVERBS_OBJECT_MR, UVERBS_METHOD_DM_MR_REG);
	handle = method_new_object(&method, UVERBS_ATTR_REG_DM_MR_HANDLE);
	method_object(&method, UVERBS_ATTR_REG_DM_MR_PD_HANDLE, pd->handle);
	method_object(&method, UVERBS_ATTR_REG_DM_MR_DM_HANDLE, dm->handle);
	method_value(&method, UVERBS_ATTR_REG_DM_MR_OFFSET, offset);
	method_value(&method, UVERBS_ATTR_REG_DM_MR_LENGTH, length);
	method_in(&method, UVERBS_ATTR_REG_DM_MR_ACCESS_FLAGS, &access, sizeof(access));
	mr = mr_call(&method, pd, VERBS_MR_DMABUF, length, UVERBS_ATTR_REG_DM_MR_RESP_LKEY,
		     UVERBS_ATTR_REG_DM_MR_RESP_RKEY);
	if (!mr)
		return null_with(mr_explain_dm(dm, errno, offset, length, access));
	mr->handle = *handle;
	return mr;
}

static struct ibv_mr *import_mr(struct ibv_pd *pd, uint32_t handle)
{
	struct method method;
	struct ibv_mr *mr;
	__u64 length = 0;

	method_begin(&method, pd->context, UVERBS_OBJECT_MR, UVERBS_METHOD_QUERY_MR);
	method_object(&method, UVERBS_ATTR_QUERY_MR_HANDLE, handle);
	method_out(&method, UVERBS_ATTR_QUERY_MR_RESP_LENGTH, &length, sizeof(length));
	mr = mr_call(&method, pd, VERBS_MR_IMPORTED, 0, UVERBS_ATTR_QUERY_MR_RESP_LKEY,
		     UVERBS_ATTR_QUERY_MR_RESP_RKEY);
	if (!mr && (errno == EIO || errno == ENOMEM))
		return NULL;
	if (!mr)
		return refuse_object(pd->context, errno, TERN_WHY(HANDLE_UNKNOWN, handle));
	mr->handle = handle;
	mr->length = length;
	return mr;
}

static void unimport_mr(struct ibv_mr *mr)
{
	user_remove(mr->context, &((struct region *)mr)->user);
	free(mr);
}

/* The kernel changes a region in place, so its handle and its keys stay the same. */
static int rereg_mr(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
		    int access)
{
	struct ib_uverbs_rereg_mr command = {
		.mr_handle = mr->ibv.handle,
		.flags = flags,
		.start = (uintptr_t)addr,
		.length = length,
		.hca_va = (uintptr_t)addr,
		.pd_handle = flags & IBV_REREG_MR_CHANGE_PD ? pd->handle : 0,
		.access_flags = access,
	};
	struct ib_uverbs_rereg_mr_resp response;
	int error;

	error = check_range(mr->ibv.context, TERN_NAME_FLAGS, flags, 1, UINT64_MAX) ?:
		command_call(mr->ibv.context, IB_USER_VERBS_CMD_REREG_MR, &command, sizeof(command),
			     &response, sizeof(response));
	if (!(flags & IBV_REREG_MR_CHANGE_ACCESS))
		return error;
	if (!error)
		mr->access = access;
	return mr_explain(mr->ibv.context, error, 0, 0, access);
}

static int advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		     struct ibv_sge *sges, uint32_t count)
{
	struct method method;

	if (check_range(pd->context, TERN_NAME_NUM_SGE, count, 1, MAX_ADVISED_SGES) ||
	    check_flags(pd->context, EINVAL, TERN_NAME_FLAGS, flags, IBV_ADVISE_MR_FLAG_FLUSH))
		return errno;
	method_begin(&method, pd->context, UVERBS_OBJECT_MR, UVERBS_METHOD_ADVISE_MR);
	method_object(&method, UVERBS_ATTR_ADVISE_MR_PD_HANDLE, pd->handle);
	method_value(&method, UVERBS_ATTR_ADVISE_MR_ADVICE, advice);
	method_value(&method, UVERBS_ATTR_ADVISE_MR_FLAGS, flags);
	method_in(&method, UVERBS_ATTR_ADVISE_MR_SGE_LIST, sges, count * sizeof(*sges));
	return method_call(&method);
}

static int dereg_mr(struct verbs_mr *mr)
{
	int error = command_destroy(mr->ibv.context, IB_USER_VERBS_CMD_DEREG_MR, mr->ibv.handle);

	if (!error)
		unimport_mr(&mr->ibv);
	return error;
}

static struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ib_uverbs_alloc_mw command = { .pd_handle = pd->handle, .mw_type = type };
	struct ib_uverbs_alloc_mw_resp response;
	struct ibv_mw *mw = calloc(1, sizeof(struct mw));
	int error;

	if (!mw)
		return NULL;
	error = command_call(pd->context, IB_USER_VERBS_CMD_ALLOC_MW, &command, sizeof(command),
			     &response, sizeof(response));
	if (error) {
		free(mw);
		if (type != IBV_MW_TYPE_1 && type != IBV_MW_TYPE_2)
			refuse(pd->context, error,
			       TERN_WHY(VALUE_UNSUPPORTED, TERN_NAME_MW_TYPE, type));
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

static void call_reg_dmabuf_mr(struct ibv_context *context)
{
	ibv_reg_dmabuf_mr(&(struct ibv_pd) { .context = context }, 0, 0, 0, -1, 0);
}

/* With a file in the attributes, libibverbs leaves the program's memory alone. */
static void call_reg_mr_ex(struct ibv_context *context)
{
	typeof(reg_mr_ex) *public = dlsym(libibverbs_handle(), "ibv_reg_mr_ex");

	public(&(struct ibv_pd) { .context = context },
	       &(struct mr_init_attr) { .comp_mask = MR_HAS_FD });
}

static void call_import_mr(struct ibv_context *context)
{
	ibv_import_mr(&(struct ibv_pd) { .context = context }, 0);
}

static void call_unimport_mr(struct ibv_context *context)
{
	ibv_unimport_mr(&(struct ibv_mr) { .context = context });
}

struct verb memory_verbs[] = {
	COMPAT_VERB(reg_mr, reg_mr),
	EXTENDED_VERB(alloc_null_mr, alloc_null_mr),
	HIDDEN_VERB(call_reg_dmabuf_mr, reg_dmabuf_mr),
	LATER_VERB(ibv_reg_mr_ex, call_reg_mr_ex, reg_mr_ex),
	EXTENDED_VERB(reg_dm_mr, reg_dm_mr),
	HIDDEN_VERB(call_import_mr, import_mr),
	HIDDEN_VERB(call_unimport_mr, unimport_mr),
	COMPAT_VERB(rereg_mr, rereg_mr),
	EXTENDED_VERB(advise_mr, advise_mr),
	COMPAT_VERB(dereg_mr, dereg_mr),
	BASIC_VERB(alloc_mw, alloc_mw),
	BASIC_VERB(dealloc_mw, dealloc_mw),
	{}
};
