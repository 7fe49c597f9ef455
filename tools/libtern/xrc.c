// SPDX-License-Identifier: GPL-2.0-only
/*
 * XRC domains, and the numbers of their SRQs. The kernel shares a domain between the processes that
 * open it by the same file. srq.c and qp.c create the objects of a domain.
 */
#include "command.h"
#include "queues.h"

#define XRCD_ATTRS	(IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS)

static struct ibv_xrcd *open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *init)
{
	struct ib_uverbs_open_xrcd command = { .fd = init->fd, .oflags = init->oflags };
	struct ib_uverbs_open_xrcd_resp response;
	struct xrcd *xrcd;
	int error;

	if (init->comp_mask & ~XRCD_ATTRS)
		return null_with(EOPNOTSUPP);
	if (init->comp_mask != XRCD_ATTRS)
		return null_with(EINVAL);
	xrcd = calloc(1, sizeof(*xrcd));
	if (!xrcd)
		return NULL;

	error = command_call(context, IB_USER_VERBS_CMD_OPEN_XRCD, &command, sizeof(command),
			     &response, sizeof(response));
	if (error) {
		free(xrcd);
		return null_with(error);
	}
	xrcd->ibv.context = context;
	xrcd->handle = response.xrcd_handle;
	return &xrcd->ibv;
}

static int close_xrcd(struct ibv_xrcd *xrcd)
{
	int error = command_destroy(xrcd->context, IB_USER_VERBS_CMD_CLOSE_XRCD,
				    to_xrcd(xrcd)->handle);

	if (!error)
		free(xrcd);
	return error;
}

static int get_srq_num(struct ibv_srq *srq, uint32_t *number)
{
	if (!to_srq(srq)->number)
		return fail_with(EOPNOTSUPP);
	*number = to_srq(srq)->number;
	return 0;
}

struct verb xrc_verbs[] = {
	EXTENDED_VERB(open_xrcd, open_xrcd),
	EXTENDED_VERB(close_xrcd, close_xrcd),
	EXTENDED_VERB(get_srq_num, get_srq_num),
	{}
};
