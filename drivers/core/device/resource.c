// SPDX-License-Identifier: GPL-2.0-only
/*
 * The driver attributes that "rdma resource show -dd" prints for a QP or a CQ. ternctl reads them
 * too.
 */
#include <linux/inet.h>
#include <net/ipv6.h>

#include "../queue/queue.h"
#include "device.h"

static int res_put_if_known(struct sk_buff *msg, const char *name, u64 value)
{
	return value ? rdma_nl_put_driver_u64(msg, name, value) : 0;
}

static int res_put_peer(struct sk_buff *msg, const union ib_gid *gid)
{
	const struct in6_addr *address = (const struct in6_addr *)gid;
	char text[INET6_ADDRSTRLEN];

	if (ipv6_addr_any(address))
		return 0;
	if (ipv6_addr_v4mapped(address))
		snprintf(text, sizeof(text), "%pI4", &address->s6_addr32[3]);
	else
		snprintf(text, sizeof(text), "%pI6c", address);
	return rdma_nl_put_driver_string(msg, "peer", text);
}

static int res_put_traffic(struct sk_buff *msg, const struct tern_qp *qp)
{
	const struct tern_traffic *sq = &qp->sq.side.traffic, *rq = &qp->rq.side.traffic;

	return rdma_nl_put_driver_u64(msg, "sent_bytes",
				      atomic64_read(&sq->sent) + atomic64_read(&rq->sent)) ?:
	       rdma_nl_put_driver_u64(msg, "rcvd_bytes",
				      atomic64_read(&sq->placed) + atomic64_read(&rq->placed));
}

static int res_put_qp(struct sk_buff *msg, struct tern_qp *qp)
{
	struct tern_qp_detail detail = {};
	u64 limit_kbps;
	bool polled;

	tern_qp_lock(qp);
	detail.peer = qp->av.dgid;
	detail.outstanding = qp->sq.tail - qp->sq.head;
	detail.resent = atomic64_read(&qp->sq.side.traffic.resent) +
			atomic64_read(&qp->rq.side.traffic.resent);
	polled = qp->sq.watch.list;
	if (tern_qp_state(qp) != IB_QPS_RESET && qp->transport->describe)
		qp->transport->describe(qp, &detail);
	limit_kbps = qp->sq.limit.kbps;
	tern_qp_unlock(qp);

	if (!detail.rate_kbps && detail.rtt_ns)
		detail.rate_kbps = div_u64((u64)detail.window * BITS_PER_BYTE * NSEC_PER_MSEC,
					   detail.rtt_ns);
	detail.rate_kbps = min_not_zero(detail.rate_kbps, limit_kbps);

	return res_put_peer(msg, &detail.peer) ?: res_put_traffic(msg, qp) ?:
	       rdma_nl_put_driver_u64(msg, "resent_pkts", detail.resent) ?:
	       rdma_nl_put_driver_u32(msg, "outstanding", detail.outstanding) ?:
	       res_put_if_known(msg, "rtt_ns", detail.rtt_ns) ?:
	       res_put_if_known(msg, "window_bytes", detail.window) ?:
	       res_put_if_known(msg, "rate_kbps", detail.rate_kbps) ?:
	       rdma_nl_put_driver_string(msg, "recovery", detail.recovery ?: "none") ?:
	       rdma_nl_put_driver_u32(msg, "polled", polled);
}

static int res_end_table(struct sk_buff *msg, struct nlattr *table, int err)
{
	if (err) {
		nla_nest_cancel(msg, table);
		return -EMSGSIZE;
	}
	nla_nest_end(msg, table);
	return 0;
}

/* Some kernels still list a QP while it is being destroyed, so the QP is looked up under RCU. */
static int tern_fill_res_qp_entry(struct sk_buff *msg, struct ib_qp *ibqp)
{
	struct nlattr *table = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_DRIVER);
	struct tern_qp *qp;
	int err = 0;

	if (!table)
		return -EMSGSIZE;
	rcu_read_lock();
	qp = tern_number_find(&to_tern_device(ibqp->device)->qps, ibqp->qp_num);
	if (qp && qp->ibqp == ibqp)
		err = res_put_qp(msg, qp);
	rcu_read_unlock();
	return res_end_table(msg, table, err);
}

static int tern_fill_res_cq_entry(struct sk_buff *msg, struct ib_cq *ibcq)
{
	struct nlattr *table = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_DRIVER);
	const struct tern_cq *cq = to_tern_cq(ibcq);

	if (!table)
		return -EMSGSIZE;
	return res_end_table(msg, table, rdma_nl_put_driver_u32(msg, "cpu", cq->cpu) ?:
			     rdma_nl_put_driver_u32(msg, "overflowed", READ_ONCE(cq->overflowed)));
}

const struct ib_device_ops tern_resource_ops = {
	.fill_res_cq_entry = tern_fill_res_cq_entry,
	.fill_res_qp_entry = tern_fill_res_qp_entry,
};
