// SPDX-License-Identifier: GPL-2.0-only
/* The transport's part of the verbs on raw packet QPs, RSS QPs, and the QPs inside work queues. */
#include <tern/packet/pacer.h>

#include "raw.h"

/*
 * A sniffer receives while any sender's locks are held, which may be another QP's receive side or
 * the interface's queue. That is safe, since a raw QP's receive side never sends.
 */
static struct lock_class_key raw_receive_class;

static struct tern_qp *raw_alloc_qp(void)
{
	struct raw_qp *raw = kzalloc_obj(*raw, GFP_KERNEL_ACCOUNT);

	return raw ? &raw->qp : NULL;
}

static void raw_free_qp(struct rcu_head *rcu)
{
	struct raw_qp *raw = container_of(rcu, struct raw_qp, qp.rcu);

	kfree(raw->rss);
	kfree(raw);
}

/* As on a card, an RSS QP only receives, and its work queues decide about VLAN tags. */
static int raw_qp_set_rss(struct raw_qp *raw, const struct ib_qp_init_attr *init,
			  struct ib_udata *udata)
{
	const struct ib_rwq_ind_table *table = init->rwq_ind_tbl;
	u32 size = BIT(table->log_ind_tbl_size);
	struct ib_device *ibdev = raw->context->device;
	struct raw_rss *rss;

	if (init->send_cq || init->create_flags)
		return tern_refuse(ibdev, -EINVAL, TERN_WHY(RSS_ONLY_RECEIVES));

	rss = kzalloc(struct_size(rss, queues, size), TERN_GFP_SIZED);
	if (!rss)
		return tern_refuse(ibdev, -ENOMEM, TERN_WHY(NO_KERNEL_MEMORY));
	raw->rss = rss;
	rss->mask = size - 1;
	for (u32 i = 0; i < size; i++)
		rss->queues[i] = raw_wq_queue(table->ind_tbl[i]);
	return tern_udata_context(udata)->layout->get_rx_hash(&rss->hash, udata) ?:
	       raw_toeplitz_check(ibdev, &rss->hash);
}

static int raw_qp_accept(struct tern_qp *qp, const struct ib_qp_init_attr *init,
			 struct ib_udata *udata)
{
	struct raw_qp *raw = to_raw_qp(qp);
	struct ib_ucontext *context;

	if (!udata)
		return tern_refuse(&qp->dev->ibdev, -EOPNOTSUPP, TERN_WHY(RAW_NEEDS_LIBTERN));
	context = &tern_udata_context(udata)->ibucontext;
	raw->port = raw_port_get(context);
	if (IS_ERR(raw->port))
		return PTR_ERR(raw->port);

	raw->context = context;
	raw->strips_vlan = init->create_flags & IB_QP_CREATE_CVLAN_STRIPPING;
	return init->rwq_ind_tbl ? raw_qp_set_rss(raw, init, udata) : 0;
}

static int raw_qp_create(struct tern_qp *qp)
{
	struct raw_qp *raw = to_raw_qp(qp);

	lockdep_set_class_and_name(&qp->rq.side.lock, &raw_receive_class, "raw_receive_side");
	tern_flow_init(&raw->flow, &raw->port->link, &qp->sq.side.task);
	raw->flow.qp = qp;
	return 0;
}

static int raw_qp_prepare(struct tern_qp *qp, const struct ib_qp_attr *attr, int mask,
			  const struct tern_av *av)
{
	struct raw_qp *raw = to_raw_qp(qp);
	bool paced;

	/* An RSS QP has no state of its own: it receives whenever its work queues do. */
	if (raw->rss)
		return tern_qp_refuse(qp, -EOPNOTSUPP, TERN_WHY(RSS_HAS_NO_STATE));
	if (!(mask & IB_QP_RATE_LIMIT) || !attr->rate_limit)
		return 0;

	spin_lock_bh(&qp->sq.side.lock);
	paced = tern_pacer_obey(&raw->flow, &qp->sq.limit, raw_port_max_frame(raw->port, true));
	spin_unlock_bh(&qp->sq.side.lock);
	return paced ? 0 : tern_qp_refuse(qp, -ENOMEM, TERN_WHY(NO_KERNEL_MEMORY));
}

static void raw_qp_apply(struct tern_qp *qp, enum ib_qp_state next, int mask)
{
	struct tern_flow *flow = &to_raw_qp(qp)->flow;

	if (next == IB_QPS_RESET)
		tern_flow_reset(flow);
	else if (next == IB_QPS_INIT)
		tern_flow_set_av(flow, &qp->av, qp->qpn, 0);
}

/* A raw QP has no sequence numbers, sends no responses, and keeps no frames. */
static void raw_qp_query(struct tern_qp *qp, struct ib_qp_attr *attr)
{
}

static void raw_qp_do_nothing(struct tern_qp *qp)
{
}

static void raw_qp_stop(struct tern_qp *qp, struct tern_side *side)
{
}

/* A work queue that is ready is a QP in RTR. Only a reset leads out of the error state. */
static bool raw_wq_allows(enum ib_qp_state now, enum ib_qp_state next, enum ib_qp_type type,
			  enum ib_qp_attr_mask mask)
{
	if (next == IB_QPS_RTR)
		return now != IB_QPS_ERR;
	return next == IB_QPS_RESET || now != IB_QPS_RESET;
}

#define RAW_QP_OPS					\
	.opcodes = BIT_ULL(IB_WR_SEND),			\
	.create_flags = IB_QP_CREATE_CVLAN_STRIPPING,	\
	.raw = true,					\
	.alloc = raw_alloc_qp,				\
	.free = raw_free_qp,				\
	.accept = raw_qp_accept,			\
	.create = raw_qp_create,			\
	.destroy = raw_qp_do_nothing,			\
	.prepare = raw_qp_prepare,			\
	.apply = raw_qp_apply,				\
	.query = raw_qp_query,				\
	.send = raw_send,				\
	.respond = raw_qp_do_nothing,			\
	.stop = raw_qp_stop

const struct tern_transport raw_transports[] = {
	{ .type = IB_QPT_RAW_PACKET, .takes_wq_table = true, .paces = true,
	  .allows = ib_modify_qp_is_ok, RAW_QP_OPS },
	{ .type = RAW_QPT_WQ, .no_sq = true, .allows = raw_wq_allows, RAW_QP_OPS },
	{}
};
