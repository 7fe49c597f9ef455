// SPDX-License-Identifier: GPL-2.0-only
/* How libtern asks for a null region, and how it maps device memory. */
#define UVERBS_MODULE_NAME tern

#include <rdma/uverbs_named_ioctl.h>
#include <rdma/uverbs_std_types.h>
#include <tern_provider.h>

#include "command.h"
#include "libtern_memory.h"
#include "mapping.h"

int tern_libtern_wants_null_mr(struct ib_udata *udata)
{
	struct tern_abi_reg_mr command;
	int err;

	if (!udata->inlen)
		return 0;
	err = tern_read_command(udata, &command, sizeof(command)) ?:
	      tern_check_command(udata, (command.flags & ~TERN_ABI_MR_NULL) | command.reserved);
	return err ?: command.flags == TERN_ABI_MR_NULL;
}

int tern_libtern_create_dm(struct tern_dm *dm, size_t length, struct ib_udata *udata)
{
	int err = tern_mapping_create(&dm->mapping, length, udata);

	if (!err)
		dm->memory = dm->mapping->memory;
	return err;
}

void tern_libtern_destroy_dm(struct tern_dm *dm)
{
	tern_mapping_remove(dm->mapping);
}

static int UVERBS_HANDLER(TERN_METHOD_DM_QUERY)(struct uverbs_attr_bundle *attrs)
{
	struct tern_dm *dm = to_tern_dm(uverbs_attr_get_obj(attrs, TERN_ATTR_QUERY_DM));
	struct tern_abi_dm response = {
		.offset = rdma_user_mmap_get_offset(&dm->mapping->entry),
		.length = dm->ibdm.length,
	};

	return uverbs_copy_to(attrs, TERN_ATTR_QUERY_DM_RESPONSE, &response, sizeof(response));
}

DECLARE_UVERBS_NAMED_METHOD(TERN_METHOD_DM_QUERY,
			    UVERBS_ATTR_IDR(TERN_ATTR_QUERY_DM, UVERBS_OBJECT_DM,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_PTR_OUT(TERN_ATTR_QUERY_DM_RESPONSE,
						UVERBS_ATTR_TYPE(struct tern_abi_dm),
						UA_MANDATORY));

ADD_UVERBS_METHODS(libtern_dm_methods, UVERBS_OBJECT_DM, &UVERBS_METHOD(TERN_METHOD_DM_QUERY));

const struct uapi_definition tern_libtern_memory_ioctls[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DM, &libtern_dm_methods),
	{}
};
