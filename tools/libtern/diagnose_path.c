// SPDX-License-Identifier: GPL-2.0-only
/* Why ib_core has refused a path, a QP's attributes or a multicast group; see diagnose.h. */
#include <endian.h>
#include <netinet/in.h>

#include "diagnose.h"

#define KNOWN_QP_ATTRS		((2 * IBV_QP_DEST_QPN - 1) | IBV_QP_RATE_LIMIT)
#define FIRST_MULTICAST_LID	0xc000
#define PERMISSIVE_LID		0xffff

/* A {place:gid} takes two numbers. */
static __u64 gid_high(const union ibv_gid *gid)
{
	return be64toh(gid->global.subnet_prefix);
}

static __u64 gid_low(const union ibv_gid *gid)
{
	return be64toh(gid->global.interface_id);
}

static bool gid_is_ipv4(const union ibv_gid *gid)
{
	return !gid_high(gid) && gid_low(gid) >> 32 == 0xffff;
}

static bool gid_is_multicast(const union ibv_gid *gid)
{
	return gid->raw[0] == 0xff || (gid_is_ipv4(gid) && IN_MULTICAST((__u32)gid_low(gid)));
}

/* On RoCE, ib_core looks up the route to a unicast GID, and then the next hop's MAC address. */
static struct why diagnose_next_hop(const struct ibv_global_route *grh,
				    const struct ibv_gid_entry *source, int error)
{
	const union ibv_gid *dgid = &grh->dgid;
	bool ipv4 = gid_is_ipv4(dgid), own_ipv4 = gid_is_ipv4(&source->gid);
	struct why why = NO_REASON;

	if (source->gid_type == IBV_GID_TYPE_IB || gid_is_multicast(dgid))
		return NO_REASON;

	if (error == EINVAL && ipv4 != own_ipv4)
		why = TERN_WHY(GID_FAMILIES_DIFFER, ipv4, gid_high(dgid), gid_low(dgid),
			       grh->sgid_index, own_ipv4);
	else if (error == ETIMEDOUT)
		why = TERN_WHY(NO_NEIGHBOUR, gid_high(dgid), gid_low(dgid));
	else if (error == ENETUNREACH || error == EHOSTUNREACH || error == EADDRNOTAVAIL ||
		 error == ENODEV)
		why = TERN_WHY(NO_ROUTE_TO_GID, gid_high(dgid), gid_low(dgid), grh->sgid_index);
	return why.reason && !gid_high(dgid) && !gid_low(dgid) ? TERN_WHY(GID_MISSING) : why;
}

static struct why diagnose_path(struct ibv_context *context, const struct ibv_ah_attr *path,
				bool resolved, int error)
{
	bool iwarp = context->device->transport_type == IBV_TRANSPORT_IWARP;
	struct ibv_gid_entry source;
	int missing;

	if (path->port_num != 1)
		return TERN_WHY(PORT_UNKNOWN, TERN_NAME_AH_PORT_NUM, path->port_num);
	if (!path->is_global)
		return iwarp || context_is_infiniband(context) ? NO_REASON : TERN_WHY(GRH_NEEDED);

	missing = ibv_query_gid_ex(context, 1, path->grh.sgid_index, &source, 0);
	if (missing == EINVAL || missing == ENODATA)
		return TERN_WHY(GID_INDEX_EMPTY, path->grh.sgid_index);
	return missing || !resolved ? NO_REASON : diagnose_next_hop(&path->grh, &source, error);
}

struct why diagnose_create_ah(struct ibv_context *context, const struct ibv_ah_attr *path,
			      int error)
{
	if (error == EOPNOTSUPP || error == EIO)
		return diagnose_ibta_verb(context, TERN_NAME_CREATE_AH, error);
	return diagnose_path(context, path, true, error);
}

/* These are the tests of ib_uverbs that give EINVAL, apart from that of the path. */
static struct why diagnose_qp_attr(struct ibv_qp *qp, bool has_port, const struct ibv_qp_attr *attr,
				   int mask)
{
	if (mask & IBV_QP_PORT && attr->port_num != 1)
		return TERN_WHY(PORT_UNKNOWN, TERN_NAME_PORT_NUM, attr->port_num);
	if (mask & IBV_QP_AV && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RTR &&
	    qp->state == IBV_QPS_RESET && !has_port)
		return TERN_WHY(TRANSITION_INVALID, qp->qp_type, IBV_QPS_RESET, IBV_QPS_RTR);
	if (mask & IBV_QP_ALT_PATH)
		return TERN_WHY(ATTRIBUTE_UNSUPPORTED, qp->qp_type, IBV_QP_ALT_PATH);
	if (mask & IBV_QP_CUR_STATE && attr->cur_qp_state > IBV_QPS_ERR)
		return TERN_WHY(VALUE_UNSUPPORTED, TERN_NAME_CUR_QP_STATE, attr->cur_qp_state);
	if (mask & IBV_QP_STATE && attr->qp_state > IBV_QPS_ERR)
		return TERN_WHY(VALUE_UNSUPPORTED, TERN_NAME_QP_STATE, attr->qp_state);
	return NO_REASON;
}

struct why diagnose_modify_qp(struct ibv_qp *qp, bool has_port, const struct ibv_qp_attr *attr,
			      int mask, int error)
{
	bool connected = qp->qp_type != IBV_QPT_UD && qp->qp_type != IBV_QPT_RAW_PACKET;
	struct why why = error == EINVAL ? diagnose_qp_attr(qp, has_port, attr, mask) : NO_REASON;

	if (mask & ~KNOWN_QP_ATTRS)
		return TERN_WHY(ATTRIBUTE_UNSUPPORTED, qp->qp_type, (__u32)mask & ~KNOWN_QP_ATTRS);
	if (error == EPERM && mask & IBV_QP_QKEY && attr->qkey >> 31)
		return TERN_WHY(QKEY_PRIVILEGED, attr->qkey);
	if (why.reason || !(mask & IBV_QP_AV) || error == EIO)
		return why;
	return diagnose_path(qp->context, &attr->ah_attr, connected, error);
}

struct why diagnose_membership(struct ibv_qp *qp, bool attach, const union ibv_gid *gid, __u16 lid,
			       int error)
{
	if (error != EINVAL)
		return diagnose_ibta_verb(qp->context, TERN_NAME_MULTICAST, error);
	if (!attach)
		return TERN_WHY(NOT_A_MEMBER, gid_high(gid), gid_low(gid), lid);
	if (!gid_is_multicast(gid))
		return TERN_WHY(GID_NOT_MULTICAST, gid_high(gid), gid_low(gid));
	if (qp->qp_type != IBV_QPT_UD)
		return TERN_WHY(QP_TYPE_WRONG, qp->qp_type);
	if ((lid < FIRST_MULTICAST_LID || lid == PERMISSIVE_LID) &&
	    context_is_infiniband(qp->context))
		return TERN_WHY(LID_NOT_MULTICAST, lid);
	return NO_REASON;
}
