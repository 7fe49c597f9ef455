// SPDX-License-Identifier: GPL-2.0-only
/* The operations that the core calls for the UD and SRD QPs of an SRD device. */
#include <tern/core/inject.h>
#include <tern_reasons/queue.h>

#include "peer.h"

#define SRD_UD_OPCODES	(BIT_ULL(IB_WR_SEND) | BIT_ULL(IB_WR_SEND_WITH_IMM))
#define SRD_OPCODES	(SRD_UD_OPCODES | BIT_ULL(IB_WR_RDMA_READ) | BIT_ULL(IB_WR_RDMA_WRITE) | \
			 BIT_ULL(IB_WR_RDMA_WRITE_WITH_IMM))

static struct tern_qp *srd_qp_alloc(void)
{
	struct srd_qp *q = kzalloc_obj(*q, GFP_KERNEL_ACCOUNT);

	return q ? &q->qp : NULL;
}

static void srd_qp_free(struct rcu_head *rcu)
{
	kfree(container_of(rcu, struct srd_qp, qp.rcu));
}

/*
 * ib_core's table of transitions has no row for a driver's QP type. SRD follows UD's row, but may
 * also set rnr_retry on its way to RTS. Neither type has the SQD state.
 */
static bool srd_qp_allows(enum ib_qp_state now, enum ib_qp_state next, enum ib_qp_type type,
			  enum ib_qp_attr_mask mask)
{
	if (type == SRD_QP_TYPE && now == IB_QPS_RTR && next == IB_QPS_RTS)
		mask &= ~IB_QP_RNR_RETRY;
	return next != IB_QPS_SQD && ib_modify_qp_is_ok(now, next, IB_QPT_UD, mask);
}

int srd_resolve(struct tern_device *dev, const struct rdma_ah_attr *attr, struct tern_av *av)
{
	union ib_gid sgid = srd_gid(to_srd_device(dev));

	if (!(rdma_ah_get_ah_flags(attr) & IB_AH_GRH))
		return tern_refuse(&dev->ibdev, -EINVAL, TERN_WHY(SRD_NEEDS_GRH));
	if (!srd_can_reach(&sgid, &attr->grh.dgid))
		return tern_refuse(&dev->ibdev, -EINVAL,
				   srd_unreachable_why(&sgid, &attr->grh.dgid));
	av->dgid = attr->grh.dgid;
	return 0;
}

static int srd_qp_create(struct tern_qp *qp)
{
	struct srd_qp *q = to_srd_qp(qp);

	spin_lock_init(&q->lock);
	INIT_LIST_HEAD(&q->free);
	INIT_LIST_HEAD(&q->busy);
	INIT_LIST_HEAD(&q->free_channels);
	tern_flow_init(&q->flow.flow, &to_srd_device(qp->dev)->link, &qp->sq.side.task);
	q->flow.flow.qp = qp;
	return qp->type == SRD_QP_TYPE ? srd_wrs_create(q) : 0;
}

static void srd_qp_destroy(struct tern_qp *qp)
{
	srd_wrs_destroy(to_srd_qp(qp));
}

static int srd_qp_prepare(struct tern_qp *qp, const struct ib_qp_attr *attr, int mask,
			  const struct tern_av *av)
{
	if (mask & IB_QP_PKEY_INDEX && attr->pkey_index)
		return tern_qp_refuse(qp, -EINVAL, TERN_WHY(ATTRIBUTE_RANGE, IB_QP_PKEY_INDEX,
							    attr->pkey_index, 0, 0));
	return 0;
}

static void srd_qp_stop_sending(struct srd_qp *q, bool flush)
{
	srd_cancel_wrs(q, flush);
	tern_flow_reset(&q->flow.flow);
}

static void srd_qp_apply(struct tern_qp *qp, enum ib_qp_state next, int mask)
{
	if (next == IB_QPS_RESET) {
		srd_qp_stop_sending(to_srd_qp(qp), false);
		srd_stall_end(&to_srd_qp(qp)->no_receive);
	} else if (qp->type == SRD_QP_TYPE && next == IB_QPS_RTR) {
		qp->attr.rnr_retry = SRD_RNR_RETRY_FOREVER;
	}
}

static void srd_qp_query(struct tern_qp *qp, struct ib_qp_attr *attr)
{
	attr->path_mtu = ib_mtu_int_to_enum(srd_max_payload(qp->dev));
}

static void srd_qp_describe(struct tern_qp *qp, struct tern_qp_detail *detail)
{
	srd_describe_wrs(to_srd_qp(qp), detail);
}

static void srd_qp_send(struct tern_qp *qp)
{
	srd_post_wrs(to_srd_qp(qp));
}

static void srd_ud_qp_send(struct tern_qp *qp)
{
	srd_datagrams_send(to_srd_qp(qp));
}

/* The receive side has nothing to send: a peer's receiver sends the responses for all QPs. */
static void srd_qp_respond(struct tern_qp *qp)
{
}

static void srd_qp_stop(struct tern_qp *qp, struct tern_side *side)
{
	if (side == &qp->sq.side)
		srd_qp_stop_sending(to_srd_qp(qp), true);
}

/* A request that times out, or that names no QP of the peer's, has no effect there. */
#define SRD_FAILURES	(BIT(IB_WC_RESP_TIMEOUT_ERR) | BIT(IB_WC_REM_INV_RD_REQ_ERR))

static const u32 srd_failures[TERN_NR_REQUEST_KINDS] = {
	[TERN_REQUEST_SEND] = SRD_FAILURES | BIT(IB_WC_RNR_RETRY_EXC_ERR),
	[TERN_REQUEST_WRITE] = SRD_FAILURES | BIT(IB_WC_REM_ACCESS_ERR),
	[TERN_REQUEST_READ] = SRD_FAILURES | BIT(IB_WC_REM_ACCESS_ERR),
};

/* What both QP types have in common. */
#define SRD_QP_OPS				\
	.datagram = true,			\
	.unordered = true,			\
	.alloc = srd_qp_alloc,			\
	.free = srd_qp_free,			\
	.allows = srd_qp_allows,		\
	.create = srd_qp_create,		\
	.destroy = srd_qp_destroy,		\
	.prepare = srd_qp_prepare,		\
	.apply = srd_qp_apply,			\
	.query = srd_qp_query,			\
	.respond = srd_qp_respond,		\
	.stop = srd_qp_stop

const struct tern_transport srd_transports[] = {
	{ .type = IB_QPT_UD, .opcodes = SRD_UD_OPCODES, .send = srd_ud_qp_send, SRD_QP_OPS },
	{ .type = SRD_QP_TYPE, .opcodes = SRD_OPCODES, .send = srd_qp_send,
	  .describe = srd_qp_describe, .failures = srd_failures, SRD_QP_OPS },
	{}
};
