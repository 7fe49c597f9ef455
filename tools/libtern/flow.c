// SPDX-License-Identifier: GPL-2.0-only
/*
 * Creating and destroying flow rules. A spec has the same members for libibverbs and for the
 * kernel, but not the same padding, so each is copied.
 */
#include "command.h"
#include "diagnose.h"

/* The kernel takes no more specs than this. */
#define MAX_SPECS	10

/* The kernel's spec for IPv6 is the longest that Tern has. */
#define MAX_SPEC_SIZE	sizeof(struct ib_uverbs_flow_spec_ipv6)

/* The command, and room for its specs. */
union create_flow {
	struct ib_uverbs_create_flow command;
	char room[sizeof(struct ib_uverbs_create_flow) + MAX_SPECS * MAX_SPEC_SIZE];
};

/* Copies the first @used bytes of a value and of its mask, for which the kernel has @size each. */
static void copy_filter(struct ib_uverbs_flow_spec_hdr *to, size_t size, const void *value,
			const void *mask, size_t used)
{
	to->size = sizeof(*to) + 2 * size;
	memcpy(to + 1, value, used);
	memcpy((char *)(to + 1) + size, mask, used);
}

/* Fills in a zeroed spec of the kernel's. Returns the size that @from must have, or 0. */
static size_t translate_spec(struct ib_uverbs_flow_spec_hdr *to, const struct ibv_flow_spec *from)
{
	to->type = from->hdr.type;

	switch (from->hdr.type) {
	case IBV_FLOW_SPEC_ETH:
		copy_filter(to, sizeof(struct ib_uverbs_flow_eth_filter), &from->eth.val,
			    &from->eth.mask, sizeof(from->eth.val));
		return sizeof(from->eth);
	case IBV_FLOW_SPEC_IPV4:
		copy_filter(to, sizeof(struct ib_uverbs_flow_ipv4_filter), &from->ipv4.val,
			    &from->ipv4.mask, sizeof(from->ipv4.val));
		return sizeof(from->ipv4);
	case IBV_FLOW_SPEC_IPV4_EXT:
		to->type = IBV_FLOW_SPEC_IPV4;
		copy_filter(to, sizeof(struct ib_uverbs_flow_ipv4_filter), &from->ipv4_ext.val,
			    &from->ipv4_ext.mask, sizeof(from->ipv4_ext.val));
		return sizeof(from->ipv4_ext);
	case IBV_FLOW_SPEC_IPV6:
		copy_filter(to, sizeof(struct ib_uverbs_flow_ipv6_filter), &from->ipv6.val,
			    &from->ipv6.mask,
			    offsetof(struct ib_uverbs_flow_ipv6_filter, reserved));
		return sizeof(from->ipv6);
	case IBV_FLOW_SPEC_TCP:
	case IBV_FLOW_SPEC_UDP:
		copy_filter(to, sizeof(struct ib_uverbs_flow_tcp_udp_filter), &from->tcp_udp.val,
			    &from->tcp_udp.mask, sizeof(from->tcp_udp.val));
		return sizeof(from->tcp_udp);
	case IBV_FLOW_SPEC_ACTION_TAG:
		to->size = sizeof(struct ib_uverbs_flow_spec_action_tag);
		memcpy(to + 1, &from->flow_tag.tag_id, sizeof(from->flow_tag.tag_id));
		return sizeof(from->flow_tag);
	case IBV_FLOW_SPEC_ACTION_DROP:
		to->size = sizeof(struct ib_uverbs_flow_spec_action_drop);
		return sizeof(from->drop);
	default:
		return 0;
	}
}

/* Appends the specs that follow @attr to a zeroed command. Returns 0 or an errno. */
static int translate_specs(struct ibv_qp *qp, union create_flow *to,
			   const struct ibv_flow_attr *attr)
{
	const char *next = (const char *)(attr + 1);

	if (check_range(qp->context, TERN_NAME_NUM_OF_SPECS, attr->num_of_specs, 0, MAX_SPECS))
		return errno;
	for (int i = 0; i < attr->num_of_specs; i++) {
		void *spec = to->room + sizeof(to->command) + to->command.flow_attr.size;
		const struct ibv_flow_spec *from = (const void *)next;
		size_t size = translate_spec(spec, from);

		if (!size)
			return refuse_for_qp(qp, EOPNOTSUPP,
					     TERN_WHY(FLOW_SPEC_UNSUPPORTED, i, from->hdr.type));
		if (from->hdr.size != size)
			return refuse_for_qp(qp, EINVAL,
					     TERN_WHY(FLOW_SPEC_SIZE, i, from->hdr.size, size));
		to->command.flow_attr.size += ((struct ib_uverbs_flow_spec_hdr *)spec)->size;
		next += size;
	}
	return 0;
}

static struct ibv_flow *create_flow(struct ibv_qp *qp, struct ibv_flow_attr *attr)
{
	struct ib_uverbs_create_flow_resp response;
	union create_flow call = { .room = {} };
	struct ibv_flow *flow;
	int error;

	call.command.qp_handle = qp->handle;
	call.command.flow_attr.type = attr->type;
	call.command.flow_attr.priority = attr->priority;
	call.command.flow_attr.num_of_specs = attr->num_of_specs;
	call.command.flow_attr.port = attr->port;
	call.command.flow_attr.flags = attr->flags;
	if (check_comp_mask(qp->context, EOPNOTSUPP, attr->comp_mask, 0) ||
	    translate_specs(qp, &call, attr))
		return NULL;

	flow = calloc(1, sizeof(*flow));
	if (!flow)
		return NULL;
	error = command_call(qp->context, EXTENDED_COMMAND(CREATE_FLOW), &call,
			     sizeof(call.command) + call.command.flow_attr.size, &response,
			     sizeof(response));
	if (error) {
		free(flow);
		return null_with(refuse_for_qp(qp, error, diagnose_create_flow(qp, attr, error)));
	}
	flow->context = qp->context;
	flow->handle = response.flow_handle;
	return flow;
}

static int destroy_flow(struct ibv_flow *flow)
{
	int error = command_destroy_extended(flow->context, EXTENDED_COMMAND(DESTROY_FLOW),
					     flow->handle);

	if (!error)
		free(flow);
	return error;
}

struct verb flow_verbs[] = {
	EXTENDED_VERB(ibv_create_flow, create_flow),
	EXTENDED_VERB(ibv_destroy_flow, destroy_flow),
	{}
};
