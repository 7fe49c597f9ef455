// SPDX-License-Identifier: GPL-2.0-only
/* The ioctl method behind efadv_query_mr(). uapi/tern_efa.h describes it. */
#define UVERBS_MODULE_NAME tern

#include <rdma/uverbs_named_ioctl.h>
#include <rdma/uverbs_std_types.h>
#include <tern_efa.h>

#include "efa_ioctls.h"

/* The CPU makes every access, so a region is behind no interconnect, and no id is valid. */
static int UVERBS_HANDLER(TERN_EFA_METHOD_QUERY_MR)(struct uverbs_attr_bundle *attrs)
{
	u16 none = 0;
	int err = 0;

	for (u16 id = TERN_EFA_ATTR_VALID_IDS; id <= TERN_EFA_ATTR_WRITE_ID && !err; id++)
		err = uverbs_copy_to(attrs, id, &none, sizeof(none));
	return err;
}

#define EFA_ID_ATTR(id)	UVERBS_ATTR_PTR_OUT(id, UVERBS_ATTR_TYPE(u16), UA_MANDATORY)

DECLARE_UVERBS_NAMED_METHOD(TERN_EFA_METHOD_QUERY_MR,
			    UVERBS_ATTR_IDR(TERN_EFA_ATTR_MR, UVERBS_OBJECT_MR, UVERBS_ACCESS_READ,
					    UA_MANDATORY),
			    EFA_ID_ATTR(TERN_EFA_ATTR_VALID_IDS),
			    EFA_ID_ATTR(TERN_EFA_ATTR_RECV_ID),
			    EFA_ID_ATTR(TERN_EFA_ATTR_READ_ID),
			    EFA_ID_ATTR(TERN_EFA_ATTR_WRITE_ID));

ADD_UVERBS_METHODS(efa_mr_methods, UVERBS_OBJECT_MR, &UVERBS_METHOD(TERN_EFA_METHOD_QUERY_MR));

const struct uapi_definition tern_efa_ioctls[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_MR, &efa_mr_methods),
	{}
};
