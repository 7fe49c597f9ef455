// SPDX-License-Identifier: GPL-2.0-only
#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/ib_mad.h>
#include <tern/uverbs/layouts.h>

#include "../../drivers/recovery/flight.h"
#include "../../drivers/ibta/ibta.h"
#include "rig.h"

/* How often the wire may fall silent before a completion is given up on. */
#define MAX_TIMEOUTS	1000

struct rig_device {
	struct tern_hca hca;
	struct rig *rig;
};

struct rig_arrival {
	struct tern_arrival arrival;
	struct rig *rig;
};

static u32 no_features(const struct tern_av *av)
{
	return 0;
}

static enum ib_mtu active_mtu(struct tern_device *dev)
{
	return IB_MTU_4096;
}

static int resolve(struct tern_device *dev, const struct rdma_ah_attr *attr, struct tern_av *av)
{
	av->local = container_of(dev, struct rig_device, hca.dev)->rig->local;
	return 0;
}

static void open_flow(struct tern_flow *flow, u32 src_qpn, u32 dest_qpn)
{
}

static void leave_flow_be(struct tern_flow *flow)
{
}

static u32 widest_packet(struct tern_flow *flow, u32 path_mtu)
{
	return container_of(tern_flow_hca(flow), struct rig_device, hca)->rig->link_mtu;
}

static void tx_seeds(struct tern_flow *flow, u32 len, u32 index, u32 count, u32 *seeds)
{
	memset32(seeds, len, count);
}

static void rx_seeds(struct tern_arrival *arrival, u32 len, u32 index, u32 count, u32 *seeds)
{
	struct rig *rig = container_of(arrival, struct rig_arrival, arrival)->rig;

	for (u32 i = 0; i < count && rig->before_icrc; i++)
		rig->before_icrc(rig);
	memset32(seeds, len, count);
}

static bool happens(struct rig *rig, u32 in_1000)
{
	return below(&rig->rnd, 1000) < in_1000;
}

static void queue_part(struct rig *rig, struct sk_buff *skb, u32 from, u32 to)
{
	struct sk_buff *part = alloc_skb(to - from, GFP_ATOMIC);

	if (!part)
		return;
	skb_copy_bits(skb, from, skb_put(part, to - from), to - from);
	skb_shinfo(part)->gso_size = skb_shinfo(skb)->gso_size;
	part->mark = skb->mark;
	skb_queue_tail(&rig->wire, part);
}

static void queue_in_parts(struct rig *rig, struct sk_buff *skb, u32 packet_len)
{
	u32 from = 0;

	for (u32 to = packet_len; to < skb->len; to += packet_len) {
		if (happens(rig, rig->split)) {
			queue_part(rig, skb, from, to);
			from = to;
		}
	}
	queue_part(rig, skb, from, skb->len);
	consume_skb(skb);
}

static bool transmit(struct tern_flow *flow, struct sk_buff *skb, u32 packet_len, u32 count)
{
	struct rig *rig = container_of(tern_flow_hca(flow), struct rig_device, hca)->rig;

	skb_orphan(skb);
	skb_shinfo(skb)->gso_size = packet_len;
	skb->mark = flow->entropy;
	if (rig->path_mtu && packet_len > rig->path_mtu)
		kfree_skb(skb);
	else if (rig->split)
		queue_in_parts(rig, skb, packet_len);
	else
		skb_queue_tail(&rig->wire, skb);
	return true;
}

static const struct tern_dcqcn_settings no_dcqcn;

static const struct tern_hca_ops link_ops = {
	.link.flow_size = sizeof(struct tern_flow),
	.link.dcqcn = &no_dcqcn,
	.features = no_features,
	.active_mtu = active_mtu,
	.link.open_flow = open_flow,
	.link.steer = leave_flow_be,
	.link.close_flow = leave_flow_be,
	.widest_packet = widest_packet,
	.tx_seeds = tx_seeds,
	.link.transmit = transmit,
	.rx_seeds = rx_seeds,
};

static int query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	attr->state = IB_PORT_ACTIVE;
	attr->pkey_tbl_len = 1;
	attr->gid_tbl_len = 1;
	return 0;
}

static int get_port_immutable(struct ib_device *ibdev, u32 port, struct ib_port_immutable *out)
{
	out->pkey_tbl_len = 1;
	out->gid_tbl_len = 1;
	return 0;
}

static int query_gid(struct ib_device *ibdev, u32 port, int index, union ib_gid *gid)
{
	memset(gid, 0, sizeof(*gid));
	return 0;
}

static const struct ib_device_ops port_ops = {
	.owner = THIS_MODULE,
	.get_port_immutable = get_port_immutable,
	.query_gid = query_gid,
	.query_pkey = tern_query_default_pkey,
	.query_port = query_port,
};

static void release(struct tern_device *dev)
{
	tern_hca_release(to_tern_hca(dev));
}

static struct tern_driver driver = {
	.link.type = "tern-rig",
	.layout = &tern_rxe_layout,
	.transports = tern_hca_transports,
	.ops = &port_ops,
	.counters = tern_hca_counters,
	.last_qpn = U16_MAX,
	.last_key = GENMASK(23, 0),
	.resolve = resolve,
	.release = release,
};

static void open_device(struct rig *rig)
{
	struct tern_device *dev;
	int err;

	dev = tern_device_alloc(&driver, init_net.loopback_dev, sizeof(struct rig_device));
	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, dev);
	container_of(dev, struct rig_device, hca.dev)->rig = rig;

	err = tern_hca_init(to_tern_hca(dev), &link_ops);
	if (err)
		tern_device_abandon(dev);
	KUNIT_ASSERT_EQ(rig->test, err ?: tern_device_register(dev, "tern_rig"), 0);
	rig->dev = dev;
}

static void open_end(struct rig *rig, struct rig_end *end)
{
	struct ib_cq_init_attr cq = { .cqe = 2 * RIG_DEPTH };
	struct ib_qp_init_attr qp = {
		.cap = { RIG_DEPTH, RIG_DEPTH, .max_send_sge = 2, .max_recv_sge = 2 },
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
	};

	end->memory = kunit_kzalloc(rig->test, RIG_MEMORY, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(rig->test, end->memory);
	end->cq = ib_create_cq(&rig->dev->ibdev, NULL, NULL, NULL, &cq);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, end->cq);
	qp.send_cq = end->cq;
	qp.recv_cq = end->cq;
	end->qp = ib_create_qp(rig->pd, &qp);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, end->qp);
}

int rig_init(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, rig);
	test->priv = rig;
	rig->test = test;
	rig->mtu = IB_MTU_256;
	rig->rnd = seeded(0);
	skb_queue_head_init(&rig->wire);

	open_device(rig);
	rig->pd = ib_alloc_pd(&rig->dev->ibdev, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, rig->pd);
	rig->mr = ib_alloc_mr(rig->pd, IB_MR_TYPE_MEM_REG, RIG_MEMORY / SZ_4K);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, rig->mr);
	open_end(rig, &rig->near);
	open_end(rig, &rig->far);
	rig_connect(rig, 0, 0);
	return 0;
}

static void close_end(struct rig_end *end)
{
	if (!IS_ERR_OR_NULL(end->qp))
		ib_destroy_qp(end->qp);
	if (!IS_ERR_OR_NULL(end->cq))
		ib_destroy_cq(end->cq);
}

void rig_exit(struct kunit *test)
{
	struct rig *rig = test->priv;

	if (!rig || !rig->dev)
		return;
	if (!IS_ERR_OR_NULL(rig->srq))
		ib_destroy_srq(rig->srq);
	close_end(&rig->near);
	close_end(&rig->far);
	if (!IS_ERR_OR_NULL(rig->xrcd))
		ib_dealloc_xrcd_user(rig->xrcd, NULL);
	if (!IS_ERR_OR_NULL(rig->mr))
		ib_dereg_mr(rig->mr);
	if (!IS_ERR_OR_NULL(rig->pd))
		ib_dealloc_pd(rig->pd);
	skb_queue_purge(&rig->wire);
	ib_unregister_device(&rig->dev->ibdev);
}

static struct tern_hca_qp *inside(struct rig *rig, struct rig_end *end)
{
	return to_hca_qp(tern_qp_find(rig->dev, end->qp->qp_num));
}

static void enter(struct rig *rig, struct rig_end *end, struct ib_qp_attr *attr,
		  enum ib_qp_state state, int mask)
{
	attr->qp_state = state;
	KUNIT_ASSERT_EQ(rig->test, ib_modify_qp(end->qp, attr, IB_QP_STATE | mask), 0);
}

/* Does what a probe and its echo would. */
static void widen_flow(struct tern_flow *flow)
{
	if (!flow->wide)
		flow->wide = kzalloc_obj(*flow->wide, GFP_ATOMIC);
	if (flow->wide) {
		flow->wide->width = round_down(widest_packet(flow, 0) - TERN_WIDE_HEADER_LEN -
					       TERN_ICRC_LEN, 32);
		flow->wide->entropy = flow->entropy;
	}
}

static void widen(struct rig *rig)
{
	struct tern_hca_qp *near = inside(rig, &rig->near), *far = inside(rig, &rig->far);

	tern_qp_lock(&near->qp);
	widen_flow(near->req.flow);
	tern_qp_unlock(&near->qp);
	tern_qp_lock(&far->qp);
	widen_flow(far->resp.flow);
	tern_qp_unlock(&far->qp);
}

static void connect_end(struct rig *rig, struct rig_end *end, u32 peer, u32 psn, u32 features)
{
	int requester = IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC;
	bool sends = end->qp->qp_type != IB_QPT_XRC_TGT;
	struct tern_hca_qp *q = inside(rig, end);
	struct ib_qp_attr attr = {
		.port_num = TERN_PORT, .ah_attr.port_num = TERN_PORT, .path_mtu = rig->mtu,
		.qp_access_flags = RIG_ACCESS, .dest_qp_num = peer, .rq_psn = psn, .sq_psn = psn,
		.max_rd_atomic = 4, .max_dest_rd_atomic = 4, .min_rnr_timer = 1,
		.timeout = 31, .retry_cnt = 7, .rnr_retry = 7,
	};

	enter(rig, end, &attr, IB_QPS_INIT, IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS);
	enter(rig, end, &attr, IB_QPS_RTR, IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
	      IB_QP_RQ_PSN | IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER);
	enter(rig, end, &attr, IB_QPS_RTS, IB_QP_SQ_PSN | IB_QP_TIMEOUT | (sends ? requester : 0));

	q->req.flow->features = features;
	q->resp.flow->features = features;
	q->takes_selective = features & TERN_FEATURE_SELECTIVE;
	q->req.switching = q->takes_selective && sends;
}

void rig_connect(struct rig *rig, u32 psn, u32 features)
{
	struct ib_qp_attr attr = {};

	enter(rig, &rig->near, &attr, IB_QPS_RESET, 0);
	enter(rig, &rig->far, &attr, IB_QPS_RESET, 0);
	skb_queue_purge(&rig->wire);
	connect_end(rig, &rig->near, rig->far.qp->qp_num, psn, features);
	connect_end(rig, &rig->far, rig->near.qp->qp_num, psn, features);
	if (rig->stays_wide)
		widen(rig);
}

/*
 * A kernel consumer's request cannot name an SRQ. So the near QP stays an RC QP for the core, and
 * the number is put in each of its slots, where no post overwrites it.
 */
void rig_use_xrc(struct rig *rig)
{
	struct ib_srq_init_attr srq = { .attr = { RIG_DEPTH, 2 }, .srq_type = IB_SRQT_XRC };
	struct ib_qp_init_attr target = { .qp_type = IB_QPT_XRC_TGT };
	struct tern_hca_qp *near = inside(rig, &rig->near);

	rig->xrcd = ib_alloc_xrcd_user(&rig->dev->ibdev, NULL, NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, rig->xrcd);
	srq.ext.cq = rig->far.cq;
	srq.ext.xrc.xrcd = rig->xrcd;
	rig->srq = ib_create_srq(rig->pd, &srq);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, rig->srq);
	ib_destroy_qp(rig->far.qp);
	target.xrcd = rig->xrcd;
	rig->far.qp = ib_create_qp(rig->pd, &target);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, rig->far.qp);

	near->service = TERN_OPCODE_XRC;
	for (u32 i = 0; i <= near->qp.sq.mask; i++)
		tern_sq_wqe(&near->qp, i)->rdma.srqn = rig->srq->ext.xrc.srq_num;
	rig_connect(rig, 0, 0);
}

void rig_post_receive(struct rig *rig, struct ib_recv_wr *wr)
{
	KUNIT_ASSERT_EQ(rig->test, rig->srq ? ib_post_srq_recv(rig->srq, wr, NULL) :
					      ib_post_recv(rig->far.qp, wr, NULL), 0);
}

/* Flips one bit of a packet, past the byte that the ICRC leaves out. */
static void spoil_packets(struct rig *rig, struct sk_buff *skb)
{
	u32 packet_len = skb_shinfo(skb)->gso_size, offset;

	for (offset = 0; offset < skb->len; offset += packet_len) {
		u32 at = offset + min(packet_len, skb->len - offset) - 1;
		u8 byte;

		if (!happens(rig, rig->damage))
			continue;
		at -= below(&rig->rnd, at - offset - TERN_BTH_VARIANT_BYTE);
		skb_copy_bits(skb, at, &byte, 1);
		byte ^= BIT(below(&rig->rnd, 8));
		skb_store_bits(skb, at, &byte, 1);
	}
}

void rig_carry(struct rig *rig, struct sk_buff *skb)
{
	struct rig_arrival came = {
		.arrival.packet_len = skb_shinfo(skb)->gso_size,
		.arrival.entropy = skb->mark,
		.arrival.congested = rig->mark && happens(rig, rig->mark),
		.rig = rig,
	};

	if (happens(rig, rig->delay)) {
		skb_queue_tail(&rig->wire, skb);
		return;
	}

	if (!happens(rig, rig->lose)) {
		if (rig->stays_wide)
			widen(rig);
		spoil_packets(rig, skb);
		local_bh_disable();
		rcu_read_lock();
		tern_hca_receive(to_tern_hca(rig->dev), skb, 0, &came.arrival);
		rcu_read_unlock();
		local_bh_enable();
	}

	if (happens(rig, rig->repeat))
		skb_queue_tail(&rig->wire, skb);
	else
		consume_skb(skb);
}

static void run_out_waits(struct tern_recovery *r)
{
	struct tern_flight *flight;

	list_for_each_entry(flight, &r->flights, node)
		flight->sent -= min(flight->sent, TERN_MAX_WAIT_NS);
	r->last_activity = 0;
	r->due = 1;
	r->paused_until = 0;
}

/* Does what the engine would; and if the wire stays silent, lets the timers run out. */
static void pass_time(struct rig *rig, struct rig_end *end, bool expire)
{
	struct tern_hca_qp *q = inside(rig, end);

	spin_lock_bh(&q->qp.sq.side.lock);
	if (expire && skb_queue_empty_lockless(&rig->wire)) {
		if (q->req.recovery)
			run_out_waits(q->req.recovery);
		if (!q->req.recovery || rig->times_out)
			q->req.deadline = jiffies;
		q->req.rnr_until = 0;
	}
	tern_side_progress(&q->qp.sq.side);
	spin_unlock_bh(&q->qp.sq.side.lock);

	spin_lock_bh(&q->qp.rq.side.lock);
	tern_side_progress(&q->qp.rq.side);
	spin_unlock_bh(&q->qp.rq.side.lock);
}

struct ib_wc rig_wait(struct rig *rig, struct rig_end *end)
{
	unsigned int timeouts = 0;
	struct ib_wc wc;

	while (!ib_poll_cq(end->cq, 1, &wc)) {
		struct sk_buff *skb = skb_dequeue(&rig->wire);

		if (skb) {
			rig_carry(rig, skb);
			continue;
		}
		KUNIT_ASSERT_LT_MSG(rig->test, timeouts++, MAX_TIMEOUTS, "no completion");
		/* The loopback queue is not the wire, and the engine empties it by itself. */
		if (rig->local) {
			usleep_range(1000, 2000);
			continue;
		}
		pass_time(rig, &rig->near, false);
		pass_time(rig, &rig->far, false);
		pass_time(rig, &rig->near, true);
		pass_time(rig, &rig->far, true);
		cond_resched();
	}
	return wc;
}

enum ib_wc_status rig_run(struct rig *rig, struct rig_end *end, struct ib_send_wr *wr)
{
	KUNIT_ASSERT_EQ(rig->test, ib_post_send(end->qp, wr, NULL), 0);
	return rig_wait(rig, end).status;
}

void rig_activate(struct rig *rig, int access)
{
	struct ib_reg_wr wr = { .wr.opcode = IB_WR_REG_MR, .mr = rig->mr, .access = access };

	ib_update_fast_reg_key(rig->mr, ib_inc_rkey(rig->mr->rkey));
	wr.key = rig->mr->rkey;
	/* A target QP can post nothing, but the two ends have one PD. */
	KUNIT_ASSERT_EQ(rig->test, rig_run(rig, rig->xrcd ? &rig->near : &rig->far, &wr.wr),
			IB_WC_SUCCESS);
}

void rig_map(struct rig *rig, u32 offset, u32 len)
{
	struct scatterlist sg;

	sg_init_one(&sg, rig->far.memory + offset, len);
	KUNIT_ASSERT_EQ(rig->test, ib_dma_map_sg(&rig->dev->ibdev, &sg, 1, DMA_BIDIRECTIONAL), 1);
	KUNIT_ASSERT_EQ(rig->test, ib_map_mr_sg(rig->mr, &sg, 1, NULL, SZ_4K), 1);
}

u64 rig_counter(struct rig *rig, unsigned int counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += per_cpu_ptr(rig->dev->counters, cpu)->value[counter];
	return sum;
}

MODULE_DESCRIPTION("Tern software RDMA: unit tests");
MODULE_LICENSE("GPL");
