// SPDX-License-Identifier: GPL-2.0-only
/* Lists of short SENDs and WRITEs, which both ends handle in series. */
#include "rig.h"

#define FEATURES	(TERN_FEATURE_SELECTIVE | TERN_FEATURE_CONGESTION | TERN_FEATURE_BURSTS)
#define MESSAGES	100U

/* Message i has slot i at both ends. Some slots cross a page. */
#define SLOT		300U

struct list {
	struct ib_rdma_wr requests[MESSAGES];
	struct ib_sge sges[MESSAGES];
};

static u32 icrc_batches;

static void count_icrc_batch(struct rig *rig)
{
	icrc_batches++;
}

static struct list *list_create(struct rig *rig)
{
	struct list *list = kunit_kzalloc(rig->test, sizeof(*list), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(rig->test, list);
	rig_map(rig, 0, RIG_MEMORY);
	rig_activate(rig, RIG_ACCESS);
	return list;
}

/* Connects anew, and makes a list whose opcode and length change @changes times in 100 messages. */
static void list_plan(struct rig *rig, struct list *list, enum ib_wr_opcode opcode, u32 changes)
{
	u32 len = 61;

	rig_connect(rig, BIT(24) - MESSAGES / 2, FEATURES);
	prandom_bytes_state(&rig->rnd, rig->near.memory, MESSAGES * SLOT);
	memset(rig->far.memory, 0, MESSAGES * SLOT);
	for (u32 i = 0; i < MESSAGES; i++) {
		if (below(&rig->rnd, 100) < changes) {
			opcode = below(&rig->rnd, 2) ? IB_WR_SEND : IB_WR_RDMA_WRITE;
			len = below(&rig->rnd, SLOT);
		}
		list->sges[i] = rig_sge(rig, rig->near.memory + i * SLOT, len);
		list->requests[i] = (struct ib_rdma_wr) {
			.wr = { .wr_id = i, .opcode = opcode, .sg_list = &list->sges[i] },
			.remote_addr = rig->mr->iova + i * SLOT,
			.rkey = rig->mr->rkey,
		};
		list->requests[i].wr.num_sge = 1;
		if (i)
			list->requests[i - 1].wr.next = &list->requests[i].wr;
	}
}

static void list_post_receives(struct rig *rig, struct list *list, u32 first, u32 end)
{
	for (u32 i = first; i < end; i++) {
		struct ib_sge into = rig_sge(rig, rig->far.memory + i * SLOT, SLOT);
		struct ib_recv_wr recv = { .wr_id = i, .sg_list = &into, .num_sge = 1 };

		if (list->requests[i].wr.opcode == IB_WR_SEND)
			rig_post_receive(rig, &recv);
	}
}

static void list_expect_success(struct rig *rig, struct list *list, u32 first, u32 end)
{
	for (u32 i = first; i < end; i++) {
		u32 len = list->sges[i].length;
		u8 *slot = rig->far.memory + i * SLOT;
		struct ib_wc wc = rig_wait(rig, &rig->near);

		KUNIT_ASSERT_TRUE(rig->test, wc.status == IB_WC_SUCCESS && wc.wr_id == i);
		KUNIT_ASSERT_EQ(rig->test, memcmp(slot, rig->near.memory + i * SLOT, len), 0);
		KUNIT_ASSERT_NULL(rig->test, memchr_inv(slot + len, 0, SLOT - len));
		if (list->requests[i].wr.opcode != IB_WR_SEND)
			continue;
		KUNIT_ASSERT_EQ(rig->test, ib_poll_cq(rig->far.cq, 1, &wc), 1);
		KUNIT_ASSERT_TRUE(rig->test, !wc.status && wc.wr_id == i && wc.byte_len == len);
	}
}

/* Posts the list, with receives for its first @count messages, and checks that those succeed. */
static void list_run(struct rig *rig, struct list *list, u32 count)
{
	list_post_receives(rig, list, 0, count);
	KUNIT_ASSERT_EQ(rig->test, ib_post_send(rig->near.qp, &list->requests[0].wr, NULL), 0);
	list_expect_success(rig, list, 0, count);
}

static void like_messages_are_checked_in_batches(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct list *list = list_create(rig);

	rig->before_icrc = count_icrc_batch;
	for (int sends = 0; sends < 2; sends++) {
		list_plan(rig, list, sends ? IB_WR_SEND : IB_WR_RDMA_WRITE, 0);
		icrc_batches = 0;
		list_run(rig, list, MESSAGES);
		KUNIT_EXPECT_LT(test, icrc_batches, MESSAGES / 2);
	}
	KUNIT_EXPECT_EQ(test, rig_counter(rig, TERN_RX_WRITE_REQUESTS), MESSAGES);
	KUNIT_EXPECT_EQ(test, rig_counter(rig, TERN_RESENT_PKTS), 0);
}

static void messages_arrive_once_through_a_rough_wire(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct list *list = list_create(rig);

	rig->lose = 50;
	rig->damage = 20;
	rig->repeat = 100;
	rig->delay = 100;
	for (u32 seed = 0; seed < 12; seed++) {
		rig->rnd = seeded(seed);
		list_plan(rig, list, IB_WR_RDMA_WRITE, 2 * seed);
		list_run(rig, list, MESSAGES);
	}
	KUNIT_EXPECT_GT(test, rig_counter(rig, TERN_RX_BAD_CRC), 0);
	KUNIT_EXPECT_GT(test, rig_counter(rig, TERN_DUPLICATE_REQUEST), 0);
}

static void a_bad_message_ends_its_series_and_no_earlier_one(struct kunit *test)
{
	enum { BAD_LKEY, BAD_RKEY, BAD_RANGE, NR_MISTAKES };
	struct rig *rig = test->priv;
	struct list *list = list_create(rig);

	for (u32 round = 0; round < 4 * NR_MISTAKES; round++) {
		u32 mistake = round % NR_MISTAKES, bad = 1 + round / NR_MISTAKES * 7;

		list_plan(rig, list, IB_WR_RDMA_WRITE, 0);
		if (mistake == BAD_LKEY)
			list->sges[bad].lkey = ~list->sges[bad].lkey;
		else if (mistake == BAD_RKEY)
			list->requests[bad].rkey ^= 1;
		else
			list->requests[bad].remote_addr = rig->mr->iova + RIG_MEMORY - 1;

		list_run(rig, list, bad);
		KUNIT_EXPECT_EQ(test, rig_wait(rig, &rig->near).status,
				mistake == BAD_LKEY ? IB_WC_LOC_PROT_ERR : IB_WC_REM_ACCESS_ERR);
		KUNIT_EXPECT_NULL(test, memchr_inv(rig->far.memory + bad * SLOT, 0,
						   RIG_MEMORY - bad * SLOT));
	}
}

static void a_series_waits_for_a_missing_receive(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct list *list = list_create(rig);

	list_plan(rig, list, IB_WR_SEND, 0);
	list_run(rig, list, 5);
	KUNIT_EXPECT_GT(test, rig_counter(rig, TERN_OUT_OF_BUFFER), 0);
	list_post_receives(rig, list, 5, MESSAGES);
	list_expect_success(rig, list, 5, MESSAGES);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(like_messages_are_checked_in_batches),
	KUNIT_CASE(messages_arrive_once_through_a_rough_wire),
	KUNIT_CASE(a_bad_message_ends_its_series_and_no_earlier_one),
	KUNIT_CASE(a_series_waits_for_a_missing_receive),
	{}
};

static struct kunit_suite suite = {
	.name = "tern_series",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
