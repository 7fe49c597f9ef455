// SPDX-License-Identifier: GPL-2.0-only
/* A QP's rate limit: the token bucket on a simulated clock, and the limit beside DCQCN and RC. */
#include <tern/packet/pacer.h>

#include "../../drivers/ibta/ibta.h"
#include "rig.h"

#define PACKET	1100U
#define STEPS	2000

/*
 * A greedy sender, whose timer is up to @late_ns late, sleeps STEPS times. It must stay within its
 * bound all along. Returns how many bytes it has fallen behind the rate.
 */
static s64 run_greedy_sender(struct kunit *test, u32 kbps, u32 burst, u32 late_ns)
{
	struct rnd_state rnd = seeded(kbps);
	struct tern_rate_limit limit = {};
	u64 start = NSEC_PER_SEC, now = start;
	s64 sent = 0, earned = 0;
	/* In 200 us, each 40 kb/s earns a byte. */
	s64 depth = burst ?: DIV_ROUND_UP_ULL(kbps, 40);

	tern_rate_limit_set(&limit, kbps, burst, now);
	for (int step = 0; step < STEPS; step++) {
		u32 allowance = tern_rate_limit_allowance(&limit, now);

		KUNIT_ASSERT_NE(test, allowance, 0);
		do {
			u32 bytes = rounddown(allowance, PACKET) ?: 1 + below(&rnd, PACKET);

			tern_rate_limit_charge(&limit, bytes);
			sent += bytes;
		} while ((allowance = tern_rate_limit_allowance(&limit, now)));

		earned = mul_u64_u32_div(now - start, kbps, TERN_BYTE_NS);
		KUNIT_ASSERT_LE(test, sent, earned + depth + PACKET);
		KUNIT_ASSERT_GT(test, tern_rate_limit_due(&limit), now);
		now = tern_rate_limit_due(&limit) + below(&rnd, late_ns + 1);
	}
	return earned - sent;
}

static void sender_gets_its_rate_and_no_more(struct kunit *test)
{
	static const u32 rates[] = { 1, 77, 10000, 25000000, U32_MAX };

	for (int i = 0; i < ARRAY_SIZE(rates); i++) {
		KUNIT_EXPECT_LE(test, run_greedy_sender(test, rates[i], 0, 90 * NSEC_PER_USEC), 0);
		KUNIT_EXPECT_LE(test, run_greedy_sender(test, rates[i], U32_MAX, NSEC_PER_MSEC), 0);
		run_greedy_sender(test, rates[i], 1, NSEC_PER_MSEC);
		run_greedy_sender(test, rates[i], SZ_64K, NSEC_PER_SEC);
	}
}

/* At this rate, the default bucket holds 2,500 bytes, and a quantum earns 1,250. */
static void short_packets_share_a_timer(struct kunit *test)
{
	struct tern_rate_limit limit = {};
	u64 now = 0;

	tern_rate_limit_set(&limit, 100000, 0, now);
	for (int step = 0; step < 10; step++) {
		u32 packets = 0;

		for (; tern_rate_limit_allowance(&limit, now); packets++)
			tern_rate_limit_charge(&limit, 125);
		KUNIT_EXPECT_EQ(test, packets, step ? 10 : 20);
		now = tern_rate_limit_due(&limit);
	}
}

static void long_silence_earns_only_the_burst(struct kunit *test)
{
	struct tern_rate_limit limit = {};

	tern_rate_limit_set(&limit, BIT(31), 5000, 0);
	tern_rate_limit_charge(&limit, 6000);
	KUNIT_EXPECT_EQ(test, tern_rate_limit_allowance(&limit, BIT_ULL(33)), 5000);
}

static void change_keeps_the_debt_in_bytes(struct kunit *test)
{
	struct tern_rate_limit limit = {};

	tern_rate_limit_set(&limit, 1, 2, 0);
	tern_rate_limit_charge(&limit, 1001);
	tern_rate_limit_set(&limit, 8000, 2, 0);
	KUNIT_EXPECT_EQ(test, tern_rate_limit_allowance(&limit, 0), 0);
	KUNIT_EXPECT_EQ(test, tern_rate_limit_due(&limit), NSEC_PER_MSEC);
}

static void close_no_flow(struct tern_flow *flow)
{
}

static void cnp_cuts_from_the_limit(struct kunit *test)
{
	static const struct tern_dcqcn_settings dcqcn = {
		.gain = 4, .alpha_interval = 55, .increase_interval = U32_MAX, .min_rate = 1,
	};
	static const struct tern_link_ops ops = { .dcqcn = &dcqcn, .close_flow = close_no_flow };
	struct tern_link link = { .ops = &ops, .line_rate = 100000 };
	struct tern_rate_limit limit = {};
	struct tern_flow flow = {};

	tern_flow_init(&flow, &link, NULL);
	tern_rate_limit_set(&limit, 800000, 0, 0);
	KUNIT_ASSERT_TRUE(test, tern_pacer_obey(&flow, &limit, SZ_1K));
	KUNIT_EXPECT_EQ(test, tern_pacer_rate(flow.pacer), 0);
	tern_pacer_slow_down(&flow, SZ_1K);
	KUNIT_EXPECT_EQ(test, tern_pacer_rate(flow.pacer), 400000);

	tern_rate_limit_set(&limit, 100000, 0, 0);
	tern_pacer_slow_down(&flow, SZ_1K);
	KUNIT_EXPECT_EQ(test, tern_pacer_rate(flow.pacer), 50000);
	tern_flow_reset(&flow);
}

static void set_limit(struct rig *rig, u32 kbps)
{
	struct ib_qp_attr attr = { .rate_limit = kbps };

	KUNIT_ASSERT_EQ(rig->test, ib_modify_qp(rig->near.qp, &attr, IB_QP_RATE_LIMIT), 0);
}

/* A packet is lost, and the limit then holds the requester for many times its timeout. */
static void expect_patience(struct rig *rig, u32 features)
{
	struct tern_hca_qp *q = to_hca_qp(tern_qp_of(rig->near.qp));
	struct ib_sge sge = rig_sge(rig, rig->near.memory, SZ_1K);
	struct ib_rdma_wr write = {
		.wr = { .opcode = IB_WR_RDMA_WRITE, .sg_list = &sge, .num_sge = 1 },
	};
	u64 timeouts = rig_counter(rig, TERN_LOCAL_ACK_TIMEOUT_ERR);

	rig_map(rig, 0, RIG_MEMORY);
	rig_activate(rig, RIG_ACCESS);
	write.remote_addr = rig->mr->iova;
	write.rkey = rig->mr->rkey;
	rig_connect(rig, 0, features);
	set_limit(rig, 1);
	KUNIT_ASSERT_EQ(rig->test, ib_post_send(rig->near.qp, &write.wr, NULL), 0);

	tern_qp_lock(&q->qp);
	tern_rate_limit_charge(&q->qp.sq.limit, SZ_1M);
	KUNIT_EXPECT_EQ(rig->test, tern_in_flight(&q->req), 1);
	for (int i = 0; i < 20; i++) {
		q->req.deadline = jiffies;
		tern_side_progress(&q->qp.sq.side);
	}
	tern_qp_unlock(&q->qp);
	skb_queue_purge(&rig->wire);
	KUNIT_EXPECT_EQ(rig->test, rig_counter(rig, TERN_LOCAL_ACK_TIMEOUT_ERR), timeouts);

	set_limit(rig, 0);
	KUNIT_EXPECT_EQ(rig->test, rig_wait(rig, &rig->near).status, IB_WC_SUCCESS);
}

static void go_back_n_spends_no_retry_while_held(struct kunit *test)
{
	expect_patience(test->priv, 0);
}

static void selective_repeat_spends_no_retry_while_held(struct kunit *test)
{
	expect_patience(test->priv, TERN_SELECTIVE_FEATURES);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(sender_gets_its_rate_and_no_more),
	KUNIT_CASE(short_packets_share_a_timer),
	KUNIT_CASE(long_silence_earns_only_the_burst),
	KUNIT_CASE(change_keeps_the_debt_in_bytes),
	KUNIT_CASE(cnp_cuts_from_the_limit),
	KUNIT_CASE(go_back_n_spends_no_retry_while_held),
	KUNIT_CASE(selective_repeat_spends_no_retry_while_held),
	{}
};

static struct kunit_suite suite = {
	.name = "tern_rate_limit", .init = rig_init, .exit = rig_exit, .test_cases = cases,
};

kunit_test_suite(suite);
