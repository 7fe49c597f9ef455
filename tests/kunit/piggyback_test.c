// SPDX-License-Identifier: GPL-2.0-only
/* Piggybacked ACKs: the rule that delays them, on a simulated clock, and their packets. */
#include <tern/recovery/recovery.h>

#include "../../drivers/ibta/ibta.h"
#include "rig.h"

#define FEATURES	(TERN_SELECTIVE_FEATURES | TERN_FEATURE_BURSTS)
#define MTU		256U
#define LONGEST		(4 * MTU)
#define PERIOD		(10 * NSEC_PER_USEC)

/* Runs exchanges of one awaited request each, and returns how many of their ACKs were delayed. */
static u32 delay_exchanges(struct tern_ack_delay *delay, u32 count, u64 period)
{
	u32 delayed = 0;

	while (count--) {
		tern_ack_delay_begin_exchange(delay, delay->began + period, 1);
		tern_ack_delay_note_request(delay, false);
		tern_ack_delay_note_request(delay, true);
		delayed += tern_ack_delay_is_on(delay);
	}
	return delayed;
}

static void a_long_ping_pong_delays_most_acks_but_not_all(struct kunit *test)
{
	struct tern_ack_delay delay = {};

	KUNIT_EXPECT_EQ(test, delay_exchanges(&delay, TERN_ACK_STREAK - 1, PERIOD), 0);
	KUNIT_EXPECT_GT(test, delay_exchanges(&delay, 10000, PERIOD), 9800);
	KUNIT_EXPECT_LT(test, delay_exchanges(&delay, 2 * TERN_ACK_RUN, PERIOD), 2 * TERN_ACK_RUN);
	KUNIT_EXPECT_LE(test, tern_ack_delay_limit(&delay), TERN_ACK_DELAY_PERIODS * PERIOD);

	delay_exchanges(&delay, 100, TERN_ACK_MAX_PERIOD_NS);
	KUNIT_EXPECT_EQ(test, tern_ack_delay_limit(&delay), TERN_ACK_MAX_DELAY_NS);
}

static void slow_exchanges_and_streams_delay_nothing(struct kunit *test)
{
	struct tern_ack_delay delay = {};

	KUNIT_EXPECT_EQ(test, delay_exchanges(&delay, 1000, TERN_ACK_MAX_PERIOD_NS + 1), 0);
	for (int i = 0; i < 1000; i++) {
		KUNIT_ASSERT_EQ(test, delay_exchanges(&delay, 1, PERIOD), 0);
		tern_ack_delay_note_request(&delay, true);
	}
}

/* The peer sends a stream, but only while its ACKs come at once. Otherwise it has to wait. */
static void a_stream_that_a_delay_holds_back_is_set_free(struct kunit *test)
{
	struct tern_ack_delay delay = {};
	u32 delayed = 0;

	delay_exchanges(&delay, 2 * TERN_ACK_STREAK, PERIOD);
	KUNIT_ASSERT_TRUE(test, tern_ack_delay_is_on(&delay));
	for (int i = 0; i < 10000; i++) {
		if (delay_exchanges(&delay, 1, PERIOD))
			delayed++;
		else
			tern_ack_delay_note_request(&delay, true);
	}
	KUNIT_EXPECT_LE(test, delayed, TERN_ACK_RUN);
}

static void a_queue_that_is_answered_in_batches_keeps_the_delay(struct kunit *test)
{
	struct tern_ack_delay delay = {};
	struct rnd_state rnd = seeded(1);
	u32 batch = 1, delayed = 0;

	for (int i = 0; i < 10000; i++) {
		tern_ack_delay_begin_exchange(&delay, delay.began + batch * PERIOD, batch);
		batch = 1 + below(&rnd, 32);
		for (u32 request = 0; request < batch; request++)
			tern_ack_delay_note_request(&delay, true);
		delayed += tern_ack_delay_is_on(&delay);
	}
	KUNIT_EXPECT_GT(test, delayed, 9700);
}

/* A program has so many exchanges in a row, and then waits for the last one's completion. */
static void vain_waits_cost_little_whatever_the_program(struct kunit *test)
{
	for (u32 length = 1; length < 2000; length += 1 + length / 4) {
		u32 delayed = 0, waits = 0;
		struct tern_ack_delay delay = {};

		for (u32 round = 0; round < 100; round++) {
			delayed += delay_exchanges(&delay, length, PERIOD);
			if (tern_ack_delay_is_on(&delay)) {
				tern_ack_delay_expire(&delay);
				waits++;
			}
			delay_exchanges(&delay, 1, NSEC_PER_SEC);
		}
		KUNIT_EXPECT_LE_MSG(test, waits, 3 + delayed / TERN_ACK_BREAK_EVEN, "%u", length);
	}
}

static struct tern_hca_qp *qp_of_end(struct rig *rig, struct rig_end *end)
{
	return to_hca_qp(tern_qp_find(rig->dev, end->qp->qp_num));
}

static struct rig_end *peer_of_end(struct rig *rig, struct rig_end *end)
{
	return end == &rig->near ? &rig->far : &rig->near;
}

/* Sends @len new bytes from the start of an end's memory, to the peer's second LONGEST bytes. */
static void ping_post(struct rig *rig, struct rig_end *from, u32 len)
{
	struct rig_end *to = peer_of_end(rig, from);
	struct ib_sge source = rig_sge(rig, from->memory, len);
	struct ib_sge target = rig_sge(rig, to->memory + LONGEST, len);
	struct ib_recv_wr recv = { .sg_list = &target, .num_sge = 1 };
	struct ib_send_wr send = {
		.opcode = below(&rig->rnd, 2) ? IB_WR_SEND : IB_WR_SEND_WITH_IMM,
		.sg_list = &source,
		.num_sge = 1,
	};

	prandom_bytes_state(&rig->rnd, from->memory, len);
	KUNIT_ASSERT_EQ(rig->test, ib_post_recv(to->qp, &recv, NULL), 0);
	KUNIT_ASSERT_EQ(rig->test, ib_post_send(from->qp, &send, NULL), 0);
}

static void ping_expect(struct rig *rig, struct rig_end *end, enum ib_wc_opcode opcode, u32 len)
{
	struct ib_wc wc = rig_wait(rig, end);

	KUNIT_ASSERT_EQ(rig->test, wc.status, IB_WC_SUCCESS);
	KUNIT_ASSERT_EQ(rig->test, wc.opcode, opcode);
	if (opcode != IB_WC_RECV)
		return;
	KUNIT_ASSERT_EQ(rig->test, wc.byte_len, len);
	KUNIT_ASSERT_EQ(rig->test,
			memcmp(end->memory + LONGEST, peer_of_end(rig, end)->memory, len), 0);
}

/* Connects the QPs, and has them exchange messages until the far one could delay its ACKs. */
static void ping_warm_up(struct rig *rig)
{
	rig_connect(rig, BIT(24) - 25, FEATURES);
	do {
		ping_post(rig, &rig->far, 1);
		ping_expect(rig, &rig->near, IB_WC_RECV, 1);
		ping_expect(rig, &rig->far, IB_WC_SEND, 0);
		ping_post(rig, &rig->near, 1);
		ping_expect(rig, &rig->far, IB_WC_RECV, 1);
		ping_expect(rig, &rig->near, IB_WC_SEND, 0);
	} while (!qp_of_end(rig, &rig->far)->piggyback);
}

/* Makes the far QP delay its next ACK for an hour, however slow the machine is. */
static void ping_prime(struct rig *rig)
{
	struct tern_hca_qp *far = qp_of_end(rig, &rig->far), *near = qp_of_end(rig, &rig->near);

	tern_qp_lock(&far->qp);
	far->piggyback->seen = far->piggyback->sent;
	far->piggyback->delay = (struct tern_ack_delay) {
		.began = ktime_get_ns() + 3600 * NSEC_PER_SEC,
		.streak = TERN_ACK_STREAK,
	};
	tern_qp_unlock(&far->qp);

	/* The near QP is as patient as if it had seen no loss. */
	tern_qp_lock(&near->qp);
	near->req.recovery->loss_memory = 0;
	tern_qp_unlock(&near->qp);
}

/* Keeps the near QP from probing for a held ACK, which would release the ACK. */
static void ping_put_off_probe(struct rig *rig)
{
	struct tern_hca_qp *near = qp_of_end(rig, &rig->near);

	tern_qp_lock(&near->qp);
	near->req.recovery->last_activity += 3600 * NSEC_PER_SEC;
	tern_qp_unlock(&near->qp);
}

/* Leaves the far QP holding the ACK for one SEND. A probe that has slipped out is lost. */
static void ping_hold_ack(struct rig *rig)
{
	ping_prime(rig);
	skb_queue_purge(&rig->wire);
	ping_post(rig, &rig->near, 1);
	ping_put_off_probe(rig);
	ping_expect(rig, &rig->far, IB_WC_RECV, 1);
	skb_queue_purge(&rig->wire);
	KUNIT_ASSERT_TRUE(rig->test, tern_piggyback_holds(qp_of_end(rig, &rig->far)));
}

/* Carries what is on the wire, with no timer running out. The held ACK must be among it. */
static void ping_expect_ack(struct rig *rig)
{
	struct sk_buff *skb;
	struct ib_wc wc;

	while ((skb = skb_dequeue(&rig->wire)))
		rig_carry(rig, skb);
	KUNIT_ASSERT_EQ(rig->test, ib_poll_cq(rig->near.cq, 1, &wc), 1);
	KUNIT_ASSERT_TRUE(rig->test, wc.status == IB_WC_SUCCESS && wc.opcode == IB_WC_SEND);
}

static void an_answer_carries_the_ack_which_completes_first(struct kunit *test)
{
	static const u32 lengths[] = { 0, 1, 2, 3, 64, MTU - 4 };
	struct rig *rig = test->priv;

	ping_warm_up(rig);
	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		u32 srtt = qp_of_end(rig, &rig->near)->req.recovery->cc.srtt;

		ping_hold_ack(rig);
		ping_post(rig, &rig->far, lengths[i]);
		KUNIT_EXPECT_EQ(test, rig_counter(rig, TERN_PIGGYBACKED_ACKS), i + 1);
		ping_expect_ack(rig);
		ping_expect(rig, &rig->near, IB_WC_RECV, lengths[i]);
		ping_expect(rig, &rig->far, IB_WC_SEND, 0);
		KUNIT_EXPECT_EQ(test, qp_of_end(rig, &rig->near)->req.recovery->cc.srtt, srtt);
	}
	KUNIT_EXPECT_EQ(test, rig_counter(rig, TERN_RESENT_PKTS), 0);
}

static void the_ack_follows_a_longer_answer_in_its_burst(struct kunit *test)
{
	struct rig *rig = test->priv;

	ping_warm_up(rig);
	ping_hold_ack(rig);
	ping_post(rig, &rig->far, MTU - 3);
	KUNIT_EXPECT_EQ(test, rig_counter(rig, TERN_PIGGYBACKED_ACKS), 1);
	rig_carry(rig, skb_dequeue(&rig->wire));
	KUNIT_EXPECT_EQ(test, qp_of_end(rig, &rig->near)->req.recovery->in_flight, 0);
	ping_expect(rig, &rig->near, IB_WC_RECV, MTU - 3);
	ping_expect(rig, &rig->near, IB_WC_SEND, 0);
}

static void an_ack_with_no_answer_leaves_when_its_time_is_up(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct tern_hca_qp *far;
	u32 srtt;

	ping_warm_up(rig);
	far = qp_of_end(rig, &rig->far);
	srtt = qp_of_end(rig, &rig->near)->req.recovery->cc.srtt;
	ping_hold_ack(rig);
	KUNIT_EXPECT_TRUE(test, hrtimer_is_queued(&far->piggyback->timer));

	spin_lock_bh(&far->qp.rq.side.lock);
	far->piggyback->due = 0;
	tern_side_progress(&far->qp.rq.side);
	spin_unlock_bh(&far->qp.rq.side.lock);
	ping_expect_ack(rig);
	KUNIT_EXPECT_GT(test, far->piggyback->delay.backoff, 0);
	KUNIT_EXPECT_EQ(test, qp_of_end(rig, &rig->near)->req.recovery->cc.srtt, srtt);
}

static void a_held_ack_leaves_before_its_qp_stops(struct kunit *test)
{
	static const enum ib_qp_state states[] = { IB_QPS_ERR, IB_QPS_RESET };
	struct rig *rig = test->priv;

	for (int i = 0; i < ARRAY_SIZE(states); i++) {
		struct ib_qp_attr attr = { .qp_state = states[i] };

		ping_warm_up(rig);
		ping_hold_ack(rig);
		KUNIT_ASSERT_EQ(test, ib_modify_qp(rig->far.qp, &attr, IB_QP_STATE), 0);
		ping_expect_ack(rig);
	}

	ping_warm_up(rig);
	ping_hold_ack(rig);
	ib_destroy_qp(rig->far.qp);
	rig->far.qp = NULL;
	ping_expect_ack(rig);
}

static void a_held_ack_outlives_an_answer_with_a_bad_key(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct ib_sge sge = { (uintptr_t)rig->far.memory, 1, ~rig->pd->local_dma_lkey };
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = &sge, .num_sge = 1 };

	ping_warm_up(rig);
	ping_hold_ack(rig);
	KUNIT_EXPECT_EQ(test, rig_run(rig, &rig->far, &wr), IB_WC_LOC_PROT_ERR);
	ping_expect(rig, &rig->near, IB_WC_SEND, 0);
	KUNIT_EXPECT_EQ(test, rig_counter(rig, TERN_RESENT_PKTS), 0);
}

static void a_read_ends_the_delay(struct kunit *test)
{
	struct ib_rdma_wr read = { .wr.opcode = IB_WR_RDMA_READ };
	struct rig *rig = test->priv;

	ping_warm_up(rig);
	ping_hold_ack(rig);
	KUNIT_ASSERT_EQ(test, ib_post_send(rig->near.qp, &read.wr, NULL), 0);
	ping_expect_ack(rig);
	ping_expect(rig, &rig->near, IB_WC_RDMA_READ, 0);
	KUNIT_EXPECT_FALSE(test, tern_piggyback_holds(qp_of_end(rig, &rig->far)));
}

static void answers_arrive_once_through_a_rough_wire(struct kunit *test)
{
	struct rig *rig = test->priv;

	ping_warm_up(rig);
	rig->lose = 50;
	rig->repeat = 100;
	rig->delay = 100;
	for (int i = 0; i < 200; i++) {
		u32 len = below(&rig->rnd, LONGEST), received = 0;

		ping_prime(rig);
		ping_post(rig, &rig->near, 1);
		ping_expect(rig, &rig->far, IB_WC_RECV, 1);
		ping_post(rig, &rig->far, len);
		ping_expect(rig, &rig->far, IB_WC_SEND, 0);
		for (int completions = 0; completions < 2; completions++) {
			struct ib_wc wc = rig_wait(rig, &rig->near);

			KUNIT_ASSERT_EQ(test, wc.status, IB_WC_SUCCESS);
			received += wc.opcode == IB_WC_RECV && wc.byte_len == len;
		}
		KUNIT_ASSERT_EQ(test, received, 1);
		KUNIT_ASSERT_EQ(test, memcmp(rig->near.memory + LONGEST, rig->far.memory, len), 0);
	}
	KUNIT_EXPECT_GT(test, rig_counter(rig, TERN_PIGGYBACKED_ACKS), 0);
	KUNIT_EXPECT_GT(test, rig_counter(rig, TERN_RESENT_PKTS), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_long_ping_pong_delays_most_acks_but_not_all),
	KUNIT_CASE(slow_exchanges_and_streams_delay_nothing),
	KUNIT_CASE(a_stream_that_a_delay_holds_back_is_set_free),
	KUNIT_CASE(a_queue_that_is_answered_in_batches_keeps_the_delay),
	KUNIT_CASE(vain_waits_cost_little_whatever_the_program),
	KUNIT_CASE(an_answer_carries_the_ack_which_completes_first),
	KUNIT_CASE(the_ack_follows_a_longer_answer_in_its_burst),
	KUNIT_CASE(an_ack_with_no_answer_leaves_when_its_time_is_up),
	KUNIT_CASE(a_held_ack_leaves_before_its_qp_stops),
	KUNIT_CASE(a_held_ack_outlives_an_answer_with_a_bad_key),
	KUNIT_CASE(a_read_ends_the_delay),
	KUNIT_CASE(answers_arrive_once_through_a_rough_wire),
	{}
};

static struct kunit_suite suite = {
	.name = "tern_piggyback",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
