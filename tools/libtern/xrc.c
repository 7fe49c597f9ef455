// SPDX-License-Identifier: GPL-2.0-only
/*
 * XRC domains, and the numbers of their SRQs. The kernel shares a domain between the processes that
 * open it by the same file. srq.c and qp.c create the objects of a domain.
 */
#include <fcntl.h>

#include "command.h"
#include "diagnose.h"
#include "queues.h"

#define XRCD_ATTRS	(IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS)

static struct why diagnose_open_xrcd(struct ibv_context *context,
				     const struct ibv_xrcd_init_attr *init, int error)
{
	if (error == EBADF)
		return TERN_WHY(XRCD_BAD_FILE, (__u32)init->fd);
	if (error == EAGAIN)
		return TERN_WHY(XRCD_ABSENT);
	if (error == EINVAL && init->oflags & O_EXCL)
		return TERN_WHY(XRCD_EXISTS);
	return diagnose_ibta_verb(context, TERN_NAME_XRC, error);
}

static struct ibv_xrcd *open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *init)
{
	struct ib_uverbs_open_xrcd command = { .fd = init->fd, .oflags = init->oflags };
	struct ib_uverbs_open_xrcd_resp response;
	struct xrcd *xrcd;
	int error;

	if (check_comp_mask(context, EOPNOTSUPP, init->comp_mask, XRCD_ATTRS) ||
	    check_mask_has(context, init->comp_mask, XRCD_ATTRS))
		return NULL;
	xrcd = calloc(1, sizeof(*xrcd));
	if (!xrcd)
		return NULL;

	error = command_call(context, IB_USER_VERBS_CMD_OPEN_XRCD, &command, sizeof(command),
			     &response, sizeof(response));
	if (error) {
		free(xrcd);
		return refuse_object(context, error, diagnose_open_xrcd(context, init, error));
	}
	xrcd->ibv.context = context;
	xrcd->handle = response.xrcd_handle;
	return &xrcd->ibv;
}

static int close_xrcd(struct ibv_xrcd *xrcd)
{
	int error = command_destroy(xrcd->context, IB_USER_VERBS_CMD_CLOSE_XRCD,
				    to_xrcd(xrcd)->handle);

	if (error)
		return refuse_if_busy(xrcd->context, error, xrcd, TERN_NAME_THE_XRCD,
				      TERN_NAME_XRCD_USERS);
	free(xrcd);
	return 0;
}

static int get_srq_num(struct ibv_srq *srq, uint32_t *number)
{
	if (!to_srq(srq)->number)
		return refuse(srq->context, EOPNOTSUPP, TERN_WHY(SRQ_HAS_NO_NUMBER));
	*number = to_srq(srq)->number;
	return 0;
}

struct verb xrc_verbs[] = {
	EXTENDED_VERB(open_xrcd, open_xrcd),
	EXTENDED_VERB(close_xrcd, close_xrcd),
	EXTENDED_VERB(get_srq_num, get_srq_num),
	{}
};
