// SPDX-License-Identifier: GPL-2.0-only
/* The long window in real QPs: long SACKs and the backlog. recovery_test.c checks its rate. */
#include <tern/recovery/long_scoreboard.h>
#include <tern/recovery/recovery.h>

#include "../../drivers/ibta/ibta.h"
#include "rig.h"

/* The requests have 3 MiB in all. Their targets overlap, so the result shows their order too. */
#define REQUESTS	24
#define LENGTH		SZ_128K
#define STEP		SZ_4K

static struct tern_hca_qp *qp_of(struct rig *rig, struct rig_end *end)
{
	return to_hca_qp(tern_qp_find(rig->dev, end->qp->qp_num));
}

/* The rig has no distance, so the window is opened by hand. */
static void connect_with_open_window(struct rig *rig, enum ib_mtu mtu)
{
	struct ib_rdma_wr empty = { .wr.opcode = IB_WR_RDMA_WRITE };
	struct tern_hca_qp *q = qp_of(rig, &rig->near);
	struct tern_congestion *cc;

	if (!rig->mr->length) {
		rig_map(rig, 0, RIG_MEMORY);
		rig_activate(rig, RIG_ACCESS);
	}
	rig->mtu = mtu;
	rig_connect(rig, BIT(24) - 500, TERN_SELECTIVE_FEATURES | TERN_FEATURE_BURSTS);
	KUNIT_ASSERT_EQ(rig->test, rig_run(rig, &rig->near, &empty.wr), IB_WC_SUCCESS);

	tern_qp_lock(&q->qp);
	q->qp.attr.max_rd_atomic = REQUESTS;
	cc = &q->req.recovery->cc;
	cc->cwnd_clamp = cc->long_clamp * TERN_ONE_PACKET;
	cc->cwnd = cc->cwnd_clamp;
	cc->srtt = 1;
	tern_qp_unlock(&q->qp);
}

/* Runs a side until it has sent all that it may. */
static void send_all(struct rig *rig, struct tern_side *side)
{
	u32 before;

	do {
		before = skb_queue_len_lockless(&rig->wire);
		spin_lock_bh(&side->lock);
		tern_side_progress(side);
		spin_unlock_bh(&side->lock);
	} while (skb_queue_len_lockless(&rig->wire) != before);
}

/* Carries what is on the wire now, but may lose the first skb with data. A probe may precede it. */
static void carry_all(struct rig *rig, bool lose)
{
	for (u32 i = 0, count = skb_queue_len_lockless(&rig->wire); i < count; i++) {
		struct sk_buff *skb = skb_dequeue(&rig->wire);

		if (lose && skb->len > SZ_1K) {
			consume_skb(skb);
			lose = false;
		} else {
			rig_carry(rig, skb);
		}
	}
}

/* Posts the requests, loses the first burst of data, and carries the rest. Returns what is due. */
static const u8 *start_with_a_loss(struct rig *rig, enum ib_wr_opcode opcode)
{
	bool read = opcode == IB_WR_RDMA_READ;
	u8 *from = read ? rig->far.memory : rig->near.memory;
	u8 *due = kunit_kzalloc(rig->test, RIG_MEMORY, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(rig->test, due);
	memset(read ? rig->near.memory : rig->far.memory, 0, RIG_MEMORY);
	prandom_bytes_state(&rig->rnd, from, RIG_MEMORY);
	for (u32 i = 0; i < REQUESTS; i++) {
		u32 source = below(&rig->rnd, RIG_MEMORY - LENGTH), target = i * STEP;
		u32 near = read ? target : source, far = read ? source : target;
		struct ib_sge sge = rig_sge(rig, rig->near.memory + near, LENGTH);
		struct ib_sge into = rig_sge(rig, rig->far.memory + far, LENGTH);
		struct ib_recv_wr receive = { .sg_list = &into, .num_sge = 1 };
		struct ib_rdma_wr wr = {
			.wr = { .opcode = opcode, .sg_list = &sge, .num_sge = 1 },
			.remote_addr = rig->mr->iova + far,
			.rkey = rig->mr->rkey,
		};

		memcpy(due + target, from + source, LENGTH);
		if (opcode == IB_WR_SEND)
			rig_post_receive(rig, &receive);
		KUNIT_ASSERT_EQ(rig->test, ib_post_send(rig->near.qp, &wr.wr, NULL), 0);
	}

	send_all(rig, &qp_of(rig, &rig->near)->qp.sq.side);
	if (read) {
		carry_all(rig, false);
		send_all(rig, &qp_of(rig, &rig->far)->qp.rq.side);
	}
	carry_all(rig, true);
	return due;
}

static long main_bytes(struct rig *rig)
{
	return atomic_long_read(&to_tern_hca(rig->dev)->backlog_bytes);
}

static long long_bytes(struct rig *rig)
{
	return atomic_long_read(&to_tern_hca(rig->dev)->long_backlog_bytes);
}

static void expect_result(struct rig *rig, struct rig_end *end, const u8 *due)
{
	for (u32 i = 0; i < REQUESTS; i++)
		KUNIT_ASSERT_EQ(rig->test, rig_wait(rig, &rig->near).status, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(rig->test, memcmp(end->memory, due, RIG_MEMORY), 0);
	KUNIT_EXPECT_EQ(rig->test, rig_counter(rig, TERN_RX_MALFORMED), 0);
	KUNIT_EXPECT_EQ(rig->test, main_bytes(rig), 0);
}

static void a_loss_in_a_long_window_costs_only_what_was_lost(struct kunit *test)
{
	static const enum ib_wr_opcode opcodes[] = {
		IB_WR_RDMA_WRITE, IB_WR_SEND, IB_WR_RDMA_READ,
	};
	struct rig *rig = test->priv;

	for (u32 i = 0; i < 2 * ARRAY_SIZE(opcodes); i++) {
		u64 resent = rig_counter(rig, TERN_RESENT_PKTS);
		enum ib_wr_opcode opcode = opcodes[i / 2];
		const u8 *due;

		connect_with_open_window(rig, i & 1 ? IB_MTU_4096 : IB_MTU_1024);
		due = start_with_a_loss(rig, opcode);
		KUNIT_EXPECT_GT(test, long_bytes(rig), SZ_2M);
		KUNIT_EXPECT_EQ(test, main_bytes(rig), SZ_2M);

		expect_result(rig, opcode == IB_WR_RDMA_READ ? &rig->near : &rig->far, due);
		/* That is one burst, and with READs also the requests for it. */
		KUNIT_EXPECT_LE(test, rig_counter(rig, TERN_RESENT_PKTS) - resent,
				TERN_BURST_PACKETS + 8);
		KUNIT_EXPECT_EQ(test, long_bytes(rig), 0);
	}
	KUNIT_EXPECT_EQ(test, rig_counter(rig, TERN_RX_EARLY_DROPPED), 0);
	KUNIT_EXPECT_EQ(test, rig_counter(rig, TERN_RX_STRAY_RESPONSE), 0);
}

static void a_side_leaves_as_much_of_the_budget_as_it_takes(struct kunit *test)
{
	struct rig *rig = test->priv;
	const u8 *due;

	connect_with_open_window(rig, IB_MTU_1024);
	atomic_long_set(&to_tern_hca(rig->dev)->long_backlog_bytes, SZ_64M - SZ_2M);
	due = start_with_a_loss(rig, IB_WR_RDMA_WRITE);
	KUNIT_EXPECT_EQ(test, long_bytes(rig), SZ_64M - SZ_1M);
	KUNIT_EXPECT_GT(test, rig_counter(rig, TERN_RX_EARLY_DROPPED), 0);
	expect_result(rig, &rig->far, due);
	KUNIT_EXPECT_EQ(test, long_bytes(rig), SZ_64M - SZ_2M);
}

static void a_responder_without_the_agreement_keeps_to_a_plain_sack(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct sk_buff *skb;
	const u8 *due;

	connect_with_open_window(rig, IB_MTU_1024);
	qp_of(rig, &rig->far)->resp.flow->features &= ~TERN_FEATURE_LONG_WINDOW;
	due = start_with_a_loss(rig, IB_WR_RDMA_WRITE);
	KUNIT_EXPECT_EQ(test, long_bytes(rig), 0);
	KUNIT_EXPECT_GE(test, rig_counter(rig, TERN_RX_EARLY_DROPPED), 2048);
	skb = skb_peek_tail(&rig->wire);
	KUNIT_ASSERT_NOT_NULL(test, skb);
	KUNIT_EXPECT_LE(test, skb->len, TERN_MIN_PACKET_LEN + sizeof(struct tern_sack_wire));
	expect_result(rig, &rig->far, due);
}

static void a_long_sack_says_what_the_scoreboard_has(struct kunit *test)
{
	struct tern_long_scoreboard *board = kunit_kzalloc(test, sizeof(*board), GFP_KERNEL);
	union tern_any_sack_wire *wire = kunit_kzalloc(test, sizeof(*wire), GFP_KERNEL);

	KUNIT_ASSERT_TRUE(test, board && wire);
	for (u32 seed = 0; seed < 20; seed++) {
		u32 mtu_shift = 8 + seed % 5, words = tern_long_sack_words(mtu_shift), len, psn;
		struct rnd_state rnd = seeded(seed);
		struct tern_sack sack;
		u32 wrong = 0;

		memset(board, 0, sizeof(*board));
		board->psn = -below(&rnd, 10000);
		for (psn = board->psn + 1; tern_sack_reaches(board->psn, words, psn); psn++)
			if (below(&rnd, seed & 1 ? 2 : 500) && (seed & 2 || psn / 128 % 5))
				tern_long_scoreboard_set(board, psn);

		len = tern_long_scoreboard_write(board, true, wire);
		KUNIT_ASSERT_LE(test, len, 1U << mtu_shift);
		KUNIT_ASSERT_FALSE(test, tern_sack_fits(len));
		KUNIT_ASSERT_FALSE(test, tern_sack_read_long(&sack, board->psn, wire, len - 8));
		KUNIT_ASSERT_TRUE(test, tern_sack_read_long(&sack, board->psn, wire, len));
		for (psn = board->psn - 100; psn != board->psn + 9000; psn++)
			wrong += tern_sack_bits(&sack, psn) % 2 !=
				 tern_long_scoreboard_has(board, psn);
		KUNIT_ASSERT_EQ_MSG(test, wrong, 0, "seed %u", seed);

		words = seed & 1 ? TERN_SACK_WORDS : TERN_LONG_SACK_WORDS + 1;
		wire->tail.words = cpu_to_be32(words);
		KUNIT_ASSERT_FALSE(test, tern_sack_read_long(&sack, board->psn, wire, len));
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(a_loss_in_a_long_window_costs_only_what_was_lost),
	KUNIT_CASE(a_side_leaves_as_much_of_the_budget_as_it_takes),
	KUNIT_CASE(a_responder_without_the_agreement_keeps_to_a_plain_sack),
	KUNIT_CASE(a_long_sack_says_what_the_scoreboard_has),
	{}
};

static struct kunit_suite suite = {
	.name = "tern_long_window",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
