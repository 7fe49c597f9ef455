// SPDX-License-Identifier: GPL-2.0-only
/* Address handles. The kernel keeps the address, and a send request names it by number. */
#include "command.h"
#include "diagnose.h"

static struct ibv_ah *create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct ib_uverbs_create_ah command = {
		.pd_handle = pd->handle,
		.attr = {
			.grh.flow_label = attr->grh.flow_label,
			.grh.sgid_index = attr->grh.sgid_index,
			.grh.hop_limit = attr->grh.hop_limit,
			.grh.traffic_class = attr->grh.traffic_class,
			.dlid = attr->dlid,
			.sl = attr->sl,
			.src_path_bits = attr->src_path_bits,
			.static_rate = attr->static_rate,
			.is_global = attr->is_global,
			.port_num = attr->port_num,
		},
	};
	struct ib_uverbs_create_ah_resp response;
	struct ah *ah = calloc(1, sizeof(*ah));
	struct tern_abi_ah ours;
	struct method method;
	int error;

	if (!ah)
		return NULL;
	memcpy(command.attr.grh.dgid, attr->grh.dgid.raw, sizeof(attr->grh.dgid));
	command_begin(&method, pd->context, IB_USER_VERBS_CMD_CREATE_AH, &command, sizeof(command),
		      &response, sizeof(response));
	method_out(&method, UVERBS_ATTR_UHW_OUT, &ours, sizeof(ours));
	error = method_call(&method);
	if (error) {
		free(ah);
		return refuse_object(pd->context, error,
				     diagnose_create_ah(pd->context, attr, error));
	}
	ah->ibv.handle = response.ah_handle;
	ah->number = ours.number;
	return &ah->ibv;
}

static int destroy_ah(struct ibv_ah *ah)
{
	int error = command_destroy(ah->context, IB_USER_VERBS_CMD_DESTROY_AH, ah->handle);

	if (!error)
		free(ah);
	return error;
}

struct verb ah_verbs[] = {
	COMPAT_VERB(create_ah, create_ah),
	COMPAT_VERB(destroy_ah, destroy_ah),
	{}
};
