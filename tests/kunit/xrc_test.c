// SPDX-License-Identifier: GPL-2.0-only
/* What XRC adds to RC: an SRQ that may go at any packet, and that supplies the PD and the CQ. */
#include <tern/core/crc32.h>

#include "../../drivers/ibta/ibta.h"
#include "rig.h"

#define MTU	256

/* A message of this length takes several bursts. */
#define LONG	(RIG_MEMORY / 2)

static int xrc_init(struct kunit *test)
{
	int err = rig_init(test);

	rig_use_xrc(test->priv);
	rig_map(test->priv, 0, RIG_MEMORY);
	rig_activate(test->priv, RIG_ACCESS);
	return err;
}

static void xrc_post(struct rig *rig, enum ib_wr_opcode opcode, u32 len)
{
	struct ib_sge from = rig_sge(rig, rig->near.memory, len);
	struct ib_sge into = rig_sge(rig, rig->far.memory, len);
	struct ib_recv_wr recv = { .sg_list = &into, .num_sge = 1 };
	struct ib_rdma_wr wr = {
		.wr = { .opcode = opcode, .sg_list = &from, .num_sge = 1 },
		.remote_addr = rig->mr->iova, .rkey = rig->mr->rkey,
	};

	wr.wr.ex.invalidate_rkey = rig->mr->rkey;
	rig_post_receive(rig, &recv);
	KUNIT_ASSERT_EQ(rig->test, ib_post_send(rig->near.qp, &wr.wr, NULL), 0);
}

/* The first burst arrives again after the SRQ has gone, and would lead into header prediction. */
static void xrc_lose_the_srq_during(struct rig *rig, enum ib_wr_opcode opcode)
{
	struct sk_buff *first, *copy;
	struct ib_wc wc;

	memset(rig->near.memory, 1, LONG);
	rig_connect(rig, 0, TERN_FEATURE_BURSTS);
	xrc_post(rig, opcode, LONG);
	first = skb_dequeue(&rig->wire);
	copy = skb_copy(first, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(rig->test, copy);
	skb_queue_head(&rig->wire, copy);
	rig_carry(rig, first);
	KUNIT_ASSERT_EQ(rig->test, rig->far.memory[0], 1);

	ib_destroy_srq(rig->srq);
	rig->srq = NULL;
	memset(rig->far.memory, 0, LONG);
	KUNIT_EXPECT_EQ(rig->test, rig_wait(rig, &rig->near).status, IB_WC_REM_INV_REQ_ERR);
	KUNIT_EXPECT_NULL(rig->test, memchr_inv(rig->far.memory, 0, LONG));
	KUNIT_EXPECT_EQ(rig->test, ib_poll_cq(rig->far.cq, 1, &wc), 0);
}

static void a_send_stops_when_its_srq_goes(struct kunit *test)
{
	xrc_lose_the_srq_during(test->priv, IB_WR_SEND);
}

static void a_write_stops_when_its_srq_goes(struct kunit *test)
{
	xrc_lose_the_srq_during(test->priv, IB_WR_RDMA_WRITE);
}

/* The index of the packet that names another SRQ. */
#define WRONG	10

/* The ordinary path places a packet before it checks the next. A batch is checked as a whole. */
static u32 checks, most_unplaced;

static void xrc_note_unplaced(struct rig *rig)
{
	u32 placed = (u8 *)memchr(rig->far.memory, 0, RIG_MEMORY) - rig->far.memory;

	if (checks < WRONG)
		most_unplaced = max(most_unplaced, checks++ - placed / MTU);
}

static void prediction_batches_packets_up_to_one_that_names_another_srq(struct kunit *test)
{
	u8 packet[TERN_BTH_LEN + TERN_XRCETH_LEN + MTU + TERN_ICRC_LEN];
	u32 covered = sizeof(packet) - TERN_ICRC_LEN;
	struct rig *rig = test->priv;
	struct sk_buff *burst;

	memset(rig->near.memory, 1, LONG);
	rig_connect(rig, 0, TERN_FEATURE_BURSTS);
	xrc_post(rig, IB_WR_SEND, 20 * MTU);
	burst = skb_dequeue(&rig->wire);
	KUNIT_ASSERT_EQ(test, skb_copy_bits(burst, WRONG * sizeof(packet), packet, covered), 0);
	packet[TERN_BTH_LEN + TERN_XRCETH_LEN - 1] ^= 1;
	packet[TERN_BTH_VARIANT_BYTE] = 0xff;
	put_unaligned_le32(~tern_crc32(sizeof(packet), packet, covered), packet + covered);
	skb_store_bits(burst, WRONG * sizeof(packet), packet, sizeof(packet));

	checks = 0;
	most_unplaced = 0;
	rig->before_icrc = xrc_note_unplaced;
	rig_carry(rig, burst);
	KUNIT_EXPECT_EQ(test, most_unplaced, WRONG - 2);
	KUNIT_EXPECT_EQ(test, rig_wait(rig, &rig->near).status, IB_WC_REM_INV_REQ_ERR);
	KUNIT_EXPECT_PTR_EQ(test, memchr(rig->far.memory, 0, LONG), rig->far.memory + WRONG * MTU);
}

static void a_send_invalidates_a_key_of_the_srqs_pd(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_wc wc;

	xrc_post(rig, IB_WR_SEND_WITH_INV, 1000);
	wc = rig_wait(rig, &rig->far);
	KUNIT_EXPECT_EQ(test, wc.status, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, wc.wc_flags, IB_WC_WITH_INVALIDATE);
	KUNIT_EXPECT_EQ(test, wc.ex.invalidate_rkey, rig->mr->rkey);
	KUNIT_EXPECT_EQ(test, wc.src_qp, rig->srq->ext.xrc.srq_num);
	KUNIT_EXPECT_EQ(test, rig_wait(rig, &rig->near).status, IB_WC_SUCCESS);

	xrc_post(rig, IB_WR_RDMA_WRITE, 1000);
	KUNIT_EXPECT_EQ(test, rig_wait(rig, &rig->near).status, IB_WC_REM_ACCESS_ERR);
}

static void a_kernel_targets_completions_go_with_it(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_wc wc;

	xrc_post(rig, IB_WR_SEND, 1000);
	KUNIT_EXPECT_EQ(test, rig_wait(rig, &rig->near).status, IB_WC_SUCCESS);
	ib_destroy_qp(rig->far.qp);
	rig->far.qp = NULL;
	KUNIT_EXPECT_EQ(test, ib_poll_cq(rig->far.cq, 1, &wc), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_send_stops_when_its_srq_goes),
	KUNIT_CASE(a_write_stops_when_its_srq_goes),
	KUNIT_CASE(prediction_batches_packets_up_to_one_that_names_another_srq),
	KUNIT_CASE(a_send_invalidates_a_key_of_the_srqs_pd),
	KUNIT_CASE(a_kernel_targets_completions_go_with_it),
	{}
};

static struct kunit_suite suite = {
	.name = "tern_xrc",
	.init = xrc_init,
	.exit = rig_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
