// SPDX-License-Identifier: GPL-2.0-only
/* Why ib_uverbs would not create a QP, a region or a flow rule; see diagnose.h. */
#include <linux/const.h>
#include <unistd.h>

#include "diagnose.h"

#define RAW_QP_FLAGS	(IBV_QP_CREATE_SCATTER_FCS | IBV_QP_CREATE_CVLAN_STRIPPING)
#define UD_QP_FLAGS	(IBV_QP_CREATE_BLOCK_SELF_MCAST_LB | IBV_QP_CREATE_PCI_WRITE_END_PADDING)

/* The headers of rdma-core 39 lack the two flags for FLUSH, which follow IBV_ACCESS_HUGETLB. */
#define ACCESS_FLUSH	(6 * IBV_ACCESS_HUGETLB)
#define ACCESS_KNOWN	((2 * IBV_ACCESS_HUGETLB - 1) | IB_UVERBS_ACCESS_OPTIONAL_RANGE)
#define ACCESS_CHANGING	(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)

/* The device's capability for IBV_ACCESS_FLUSH_GLOBAL; those headers lack it too. */
#define DEVICE_FLUSH_GLOBAL	_BITULL(38)

static bool context_is_iwarp(struct ibv_context *context)
{
	return context->device->transport_type == IBV_TRANSPORT_IWARP;
}

bool context_is_infiniband(struct ibv_context *context)
{
	struct ibv_port_attr port;

	return !ibv_query_port(context, 1, &port) && port.link_layer == IBV_LINK_LAYER_INFINIBAND;
}

struct why diagnose_ibta_verb(struct ibv_context *context, enum tern_name verb, int error)
{
	if (error == EOPNOTSUPP && context_is_iwarp(context))
		return TERN_WHY(VERB_NOT_OFFERED, verb);
	return NO_REASON;
}

struct why diagnose_raw_verb(struct ibv_context *context, int error)
{
	if (error == EOPNOTSUPP && (context_is_iwarp(context) || context_is_infiniband(context)))
		return TERN_WHY(VERB_NOT_OFFERED, TERN_NAME_RAW_OBJECTS);
	return NO_REASON;
}

/* A handle means nothing in another context. A verb with one may fail in any way, or in none. */
static struct why diagnose_qp_objects(const struct ibv_qp *qp, bool rss)
{
	if (!qp->pd)
		return TERN_WHY(OBJECT_MISSING, TERN_NAME_PD);
	if (rss)
		return NO_REASON;
	if (!qp->send_cq)
		return TERN_WHY(OBJECT_MISSING, TERN_NAME_SEND_CQ);
	if (!qp->recv_cq && qp->qp_type != IBV_QPT_XRC_SEND)
		return TERN_WHY(OBJECT_MISSING, TERN_NAME_RECV_CQ);
	if (qp->pd->context != qp->context)
		return TERN_WHY(OTHER_CONTEXT, TERN_NAME_PD);
	if (qp->send_cq->context != qp->context)
		return TERN_WHY(OTHER_CONTEXT, TERN_NAME_SEND_CQ);
	if (qp->recv_cq && qp->recv_cq->context != qp->context)
		return TERN_WHY(OTHER_CONTEXT, TERN_NAME_RECV_CQ);
	if (qp->srq && qp->srq->context != qp->context)
		return TERN_WHY(OTHER_CONTEXT, TERN_NAME_SRQ);
	return NO_REASON;
}

struct why diagnose_create_qp(const struct ibv_qp *qp, const struct ibv_qp_init_attr_ex *init,
			      int error)
{
	__u32 flags = init->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS ? init->create_flags : 0;
	bool rss = init->comp_mask & IBV_QP_INIT_ATTR_IND_TABLE;

	if (error == EPERM && qp->qp_type == IBV_QPT_RAW_PACKET)
		return TERN_WHY(NEEDS_NET_RAW, false);
	if (error != EINVAL)
		return NO_REASON;

	switch (qp->qp_type) {
	case IBV_QPT_RAW_PACKET:
	case IBV_QPT_DRIVER:
		flags &= ~(RAW_QP_FLAGS | UD_QP_FLAGS);
		break;
	case IBV_QPT_UD:
		flags &= ~UD_QP_FLAGS;
		break;
	case IBV_QPT_RC:
	case IBV_QPT_UC:
	case IBV_QPT_XRC_SEND:
	case IBV_QPT_XRC_RECV:
		break;
	default:
		return TERN_WHY(VALUE_UNSUPPORTED, TERN_NAME_QP_TYPE, qp->qp_type);
	}

	if (flags)
		return TERN_WHY(FLAGS_UNSUPPORTED, TERN_NAME_CREATE_FLAGS, flags);
	if (rss && (qp->recv_cq || qp->srq || init->cap.max_recv_wr || init->cap.max_recv_sge ||
		    init->cap.max_send_wr))
		return TERN_WHY(RSS_QP_HAS_QUEUES);
	if (qp->qp_type != IBV_QPT_XRC_RECV)
		return diagnose_qp_objects(qp, rss);
	if (!(init->comp_mask & IBV_QP_INIT_ATTR_XRCD) || !init->xrcd)
		return TERN_WHY(OBJECT_MISSING, TERN_NAME_XRCD);
	return NO_REASON;
}

/* Returns the access flags that ib_core refuses since the device, or the kernel, lacks them. */
static __u32 rights_lacking(struct ibv_context *context)
{
	struct ibv_device_attr_ex attr;

	if (ibv_query_device_ex(context, NULL, &attr))
		return 0;
	return (attr.device_cap_flags_ex & DEVICE_FLUSH_GLOBAL ? 0 : ACCESS_FLUSH) |
	       (attr.odp_caps.general_caps ? 0 : IBV_ACCESS_ON_DEMAND);
}

struct why diagnose_region(struct ibv_context *context, __u64 start, __u64 iova, __u32 access,
			   int error)
{
	__u32 refused = access & ~(ACCESS_KNOWN | ACCESS_FLUSH);

	if (error != EINVAL && error != EOPNOTSUPP)
		return NO_REASON;
	if ((start ^ iova) % getpagesize())
		return TERN_WHY(IOVA_MISALIGNED, iova, start);
	if (access & ACCESS_CHANGING && !(access & IBV_ACCESS_LOCAL_WRITE))
		return TERN_WHY(NEEDS_LOCAL_WRITE, access & ACCESS_CHANGING);
	if (access & (ACCESS_FLUSH | IBV_ACCESS_ON_DEMAND))
		refused |= access & rights_lacking(context);
	return refused ? TERN_WHY(RIGHTS_UNSUPPORTED, refused) : NO_REASON;
}

struct why diagnose_create_flow(struct ibv_qp *qp, const struct ibv_flow_attr *attr, int error)
{
	__u32 unknown = attr->flags & ~(2 * IBV_FLOW_ATTR_FLAGS_EGRESS - 1);

	if (error == EPERM)
		return TERN_WHY(NEEDS_NET_RAW, true);
	if (error != EINVAL)
		return diagnose_raw_verb(qp->context, error);
	if (unknown)
		return TERN_WHY(FLAGS_UNSUPPORTED, TERN_NAME_FLAGS, unknown);
	if (attr->flags & IBV_FLOW_ATTR_FLAGS_DONT_TRAP &&
	    (attr->type == IBV_FLOW_ATTR_ALL_DEFAULT || attr->type == IBV_FLOW_ATTR_MC_DEFAULT))
		return TERN_WHY(FLOW_DEFAULT_DONT_TRAP);
	if (attr->port != 1)
		return TERN_WHY(PORT_UNKNOWN, TERN_NAME_FLOW_PORT, attr->port);
	if (qp->qp_type != IBV_QPT_UD && qp->qp_type != IBV_QPT_RAW_PACKET)
		return TERN_WHY(QP_TYPE_WRONG, qp->qp_type);
	return NO_REASON;
}
