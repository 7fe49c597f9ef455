// SPDX-License-Identifier: GPL-2.0-only
/*
 * The efadv queries. The cases named "newest_*" need rdma-core 65, and declare what they use of it,
 * since they are built with older headers.
 */
#include <dlfcn.h>
#include <endian.h>

#include "node.h"

#define INLINE_WRITE 2

struct queue_attr {
	__u64 comp_mask;
	void *buffer;
	__u32 entry_size, entries;
	__u32 *doorbell;
	__u32 max_batch, rest;
};

static void *newest(const char *name)
{
	void *function = dlsym(RTLD_DEFAULT, name);

	if (!function)
		fail("rdma-core has no %s", name);
	return function;
}

CASE(device_offers_what_works)
{
	struct efadv_device_attr attr;

	check_eq(efadv_query_device(open_node(&port_a)->context, &attr, sizeof(attr)), 0);
	check_eq(attr.device_caps,
		 EFADV_DEVICE_ATTR_CAPS_RDMA_READ | EFADV_DEVICE_ATTR_CAPS_RNR_RETRY |
		 EFADV_DEVICE_ATTR_CAPS_CQ_WITH_SGID | EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE |
		 EFADV_DEVICE_ATTR_CAPS_UNSOLICITED_WRITE_RECV);
	check_eq(attr.max_rdma_size, 1024 * MIB);
	check_eq(attr.inline_buf_size, TERN_EFA_INLINE);
}

CASE(data_is_not_promised_in_order)
{
	check_eq(ibv_query_qp_data_in_order(open_node(&port_a)->qp, IBV_WR_RDMA_WRITE,
					    IBV_QUERY_QP_DATA_IN_ORDER_RETURN_CAPS), 0);
}

CASE(a_region_is_behind_no_interconnect)
{
	struct node *n = open_node(&port_a);
	struct efadv_mr_attr attr;

	check_eq(efadv_query_mr(n->mr, &attr, sizeof(attr)), 0);
	check_eq(attr.ic_id_validity, 0);
	n->mr->handle = ~0U;
	check(efadv_query_mr(n->mr, &attr, sizeof(attr)));
}

CASE(newest_inline_data_fills_a_wide_entry)
{
	struct node *a = open_node(&port_a, .qp_flags = INLINE_WRITE), *b = open_node(&port_b);
	struct target to = aim_write(a, b);
	__u8 data[TERN_EFA_WIDE_INLINE];
	struct ibv_qp_ex *qp;

	a->qp = create_srd_qp(a, (struct ibv_qp_cap){ 4, 1, 1, 1, sizeof(data) }, 0);
	check(a->qp);
	start(a);
	qp = ibv_qp_to_qp_ex(a->qp);
	for (__u32 i = 0; i < 20; i++) {
		__u32 length = sizeof(data) - i / 2 * 8;

		random_fill(data, sizeof(data));
		post_receive(b, 1, 0, sizeof(data));
		ibv_wr_start(qp);
		qp->wr_id = i;
		qp->wr_flags = IBV_SEND_SIGNALED;
		if (i % 2)
			ibv_wr_rdma_write_imm(qp, to.rkey, to.memory, htobe32(i));
		else
			ibv_wr_send(qp);
		ibv_wr_set_inline_data(qp, data, length);
		ibv_wr_set_ud_addr(qp, to.ah, to.qpn, to.qkey);
		check_eq(ibv_wr_complete(qp), 0);
		check_eq(expect_completion(b->recv_cq, 1, TERN_EFA_OK).byte_len, length);
		check(!memcmp(b->memory, data, length));
		expect_completion(a->send_cq, i, TERN_EFA_OK);
	}
	exchange(a, b, &to, 1000);
	check(create_srd_qp(a, (struct ibv_qp_cap){ 2048, 1, 1, 1, sizeof(data) }, 0));
	check(!create_srd_qp(a, (struct ibv_qp_cap){ 1, 1, 1, 1, sizeof(data) + 1 }, 0));
}

/* As libfabric's direct data path does. */
CASE(newest_rings_can_be_used_directly)
{
	int (*query_wqs)(struct ibv_qp *qp, struct queue_attr *sq, struct queue_attr *rq,
			 __u32 size) = newest("efadv_query_qp_wqs");
	int (*query_cq)(struct ibv_cq *cq, struct queue_attr *attr, __u32 size) =
		newest("efadv_query_cq");
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim_write(a, b);
	struct tern_efa_completion *done;
	struct queue_attr sq, rq, cq;
	struct efadv_ah_attr ah;

	check_eq(query_wqs(a->qp, &sq, &rq, sizeof(sq)), 0);
	check_eq(query_cq(a->send_cq, &cq, offsetof(struct queue_attr, max_batch)), 0);
	check_eq(efadv_query_ah(to.ah, &ah, sizeof(ah)), 0);
	check(sq.entries == 64 && sq.entry_size == 64 && cq.entries == 64 && cq.doorbell);

	random_fill(a->memory, 9000);
	*(struct tern_efa_send *)sq.buffer = (struct tern_efa_send){
		.id = 33, .control = TERN_EFA_OPCODE_WRITE, .qpn = to.qpn, .count = 1,
		.ah = ah.ahn, .qkey = QKEY,
		.sge = { { 9000, to.rkey, to.memory },
			 { 9000, a->mr->lkey, (uintptr_t)a->memory } },
	};
	__atomic_store_n(sq.doorbell, 1, __ATOMIC_RELEASE);
	done = cq.buffer;
	for (__u64 since = now_ms(); !__atomic_load_n(&done->flags, __ATOMIC_ACQUIRE);)
		check(keep_waiting(since, PATIENCE_MS));
	check_eq(done->flags, TERN_EFA_WC_PHASE | TERN_EFA_WC_SEND | TERN_EFA_OPCODE_WRITE << 4);
	check(done->id == 33 && done->status == TERN_EFA_OK);
	check(!memcmp(a->memory, b->memory, 9000));
}

/* In units of 100 Mb/s, and a veth has 10 Gb/s. */
CASE(newest_port_speed_is_the_interfaces)
{
	int (*query)(struct ibv_context *context, __u32 port, __u64 *speed) =
		newest("ibv_query_port_speed");
	__u64 speed;

	check_eq(query(open_node(&port_a)->context, 1, &speed), 0);
	check_eq(speed, 100);
}
