// SPDX-License-Identifier: GPL-2.0-only
/* Device memory. Each process that allocates or imports it maps it, so a copy is no system call. */
#include <sys/mman.h>

#include "command.h"

/* A card's memory can be reached only in whole words of this size. */
#define WORD	4

struct dm {
	struct ibv_dm ibv;
	char *memory;
	size_t length;
};

static struct dm *to_dm(struct ibv_dm *dm)
{
	return (struct dm *)dm;
}

size_t dm_length(struct ibv_dm *dm)
{
	return to_dm(dm)->length;
}

static int dm_check_range(const struct dm *dm, uint64_t offset, size_t length)
{
	struct ibv_context *context = dm->ibv.context;

	if (length > dm->length || offset > dm->length - length)
		return refuse(context, EFAULT, TERN_WHY(DM_RANGE, length, offset, dm->length));
	if ((offset | length) % WORD)
		return refuse(context, EINVAL, TERN_WHY(DM_MISALIGNED, length, offset));
	return 0;
}

static int memcpy_to_dm(struct ibv_dm *dm, uint64_t offset, const void *from, size_t length)
{
	int error = dm_check_range(to_dm(dm), offset, length);

	if (!error && length)
		memcpy(to_dm(dm)->memory + offset, from, length);
	return error;
}

static int memcpy_from_dm(void *to, struct ibv_dm *dm, uint64_t offset, size_t length)
{
	int error = dm_check_range(to_dm(dm), offset, length);

	if (!error && length)
		memcpy(to, to_dm(dm)->memory + offset, length);
	return error;
}

static struct ibv_dm *import_dm(struct ibv_context *context, uint32_t handle)
{
	struct tern_abi_dm response;
	struct method method;
	struct dm *dm;
	void *memory;
	int error;

	method_begin(&method, context, UVERBS_OBJECT_DM, TERN_METHOD_DM_QUERY);
	method_object(&method, TERN_ATTR_QUERY_DM, handle);
	method_out(&method, TERN_ATTR_QUERY_DM_RESPONSE, &response, sizeof(response));
	error = method_call(&method);
	if (error)
		return refuse_object(context, error,
				     error == EIO ? NO_REASON : TERN_WHY(HANDLE_UNKNOWN, handle));

	memory = mmap(NULL, response.length, PROT_READ | PROT_WRITE, MAP_SHARED, context->cmd_fd,
		      response.offset);
	if (memory == MAP_FAILED)
		return NULL;
	dm = malloc(sizeof(*dm));
	if (!dm) {
		munmap(memory, response.length);
		return null_with(ENOMEM);
	}
	*dm = (struct dm) {
		.ibv = {
			.context = context,
			.memcpy_to_dm = memcpy_to_dm,
			.memcpy_from_dm = memcpy_from_dm,
			.comp_mask = IBV_DM_MASK_HANDLE,
			.handle = handle,
		},
		.memory = memory,
		.length = response.length,
	};
	return &dm->ibv;
}

static void unimport_dm(struct ibv_dm *dm)
{
	munmap(to_dm(dm)->memory, to_dm(dm)->length);
	free(dm);
}

static int dm_destroy(struct ibv_context *context, __u32 handle)
{
	struct method method;

	method_begin(&method, context, UVERBS_OBJECT_DM, UVERBS_METHOD_DM_FREE);
	method_object(&method, UVERBS_ATTR_FREE_DM_HANDLE, handle);
	return destroy_result(method_call(&method));
}

static struct ibv_dm *alloc_dm(struct ibv_context *context, struct ibv_alloc_dm_attr *attr)
{
	struct method method;
	const __u64 *handle;
	struct ibv_dm *dm;
	int error;

	if (check_comp_mask(context, EINVAL, attr->comp_mask, 0))
		return NULL;

	method_begin(&method, context, UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC);
	handle = method_new_object(&method, UVERBS_ATTR_ALLOC_DM_HANDLE);
	method_value(&method, UVERBS_ATTR_ALLOC_DM_LENGTH, attr->length);
	method_in(&method, UVERBS_ATTR_ALLOC_DM_ALIGNMENT, &attr->log_align_req,
		  sizeof(attr->log_align_req));
	if (method_call(&method))
		return NULL;

	dm = import_dm(context, *handle);
	if (dm)
		return dm;
	error = errno;
	dm_destroy(context, *handle);
	return null_with(error);
}

static int free_dm(struct ibv_dm *dm)
{
	int error = dm_destroy(dm->context, dm->handle);

	if (error == EBUSY)
		return refuse(dm->context, error,
			      TERN_WHY(STILL_IN_USE, TERN_NAME_THE_DM, TERN_NAME_REGIONS));
	if (!error)
		unimport_dm(dm);
	return error;
}

static void call_import_dm(struct ibv_context *context)
{
	ibv_import_dm(context, 0);
}

static void call_unimport_dm(struct ibv_context *context)
{
	ibv_unimport_dm(&(struct ibv_dm) { .context = context });
}

struct verb device_memory_verbs[] = {
	EXTENDED_VERB(alloc_dm, alloc_dm),
	EXTENDED_VERB(free_dm, free_dm),
	HIDDEN_VERB(call_import_dm, import_dm),
	HIDDEN_VERB(call_unimport_dm, unimport_dm),
	{}
};
