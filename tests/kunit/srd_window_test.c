// SPDX-License-Identifier: GPL-2.0-only
/* SRD's receive window, across a network that loses, repeats and delays without bound. */
#include <kunit/test.h>

#include "../../drivers/srd/receiver/window.h"
#include "seeded.h"

#define MESSAGES	6000
#define IN_NETWORK	64

enum fate { UNKNOWN, GIVEN_UP, DELIVERED, REFUSED };

/* A SEND in the network, and the sender's oldest unacknowledged message when it left. */
struct copy {
	u32 index;
	u32 oldest;
};

struct old_sack {
	struct tern_sack sack;
	struct srd_statuses statuses;
	u8 bytes[SRD_MAX_STATUS_BYTES];
};

struct world {
	struct rnd_state rnd;
	struct srd_window window;
	u32 base;			/* the PSN of the first message */
	u32 oldest, next;
	u8 truth[MESSAGES], belief[MESSAGES];
	struct copy copies[IN_NETWORK];
	struct old_sack sacks[4];
};

/* Immediate data passes exactly if all that it needs was delivered, and is still remembered. */
static void check_needs(struct kunit *test, struct world *w, u32 index)
{
	u32 needs = below(&w->rnd, min(index, 6U) + 1), psn = w->base + index;
	bool delivered = needs <= psn - w->window.una;

	for (u32 i = index - needs; i < index; i++)
		delivered &= w->truth[i] == DELIVERED;
	KUNIT_ASSERT_EQ(test, srd_window_accepted(&w->window, psn, needs), delivered);
}

static void packet_arrives(struct kunit *test, struct world *w, struct copy copy)
{
	bool refused = !below(&w->rnd, 4);

	srd_window_advance(&w->window, w->base + copy.oldest);
	if (!srd_window_is_new(&w->window, w->base + copy.index))
		return;
	KUNIT_ASSERT_EQ(test, w->truth[copy.index], UNKNOWN);
	check_needs(test, w, copy.index);
	w->truth[copy.index] = refused ? REFUSED : DELIVERED;
	srd_window_record(&w->window, w->base + copy.index,
			  refused ? 1 + copy.index % SRD_NO_ACCESS : SRD_ACCEPTED);
}

static void sender_takes_sack(struct kunit *test, struct world *w, const struct old_sack *old)
{
	for (u32 i = w->oldest; i < w->next; i++) {
		u32 psn = w->base + i, status = srd_status_at(&old->statuses, psn);

		if (w->belief[i] || !(tern_psn_before(psn, old->sack.psn) ||
				      tern_sack_bits(&old->sack, psn) & 1))
			continue;
		w->belief[i] = status ? REFUSED : DELIVERED;
		KUNIT_ASSERT_EQ(test, w->belief[i], w->truth[i]);
		KUNIT_ASSERT_TRUE(test, !status || status == 1 + i % SRD_NO_ACCESS);
	}
}

static void receiver_makes_sack(struct world *w, struct old_sack *old)
{
	tern_scoreboard_to_sack(&w->window.arrived, &old->sack);
	old->statuses = srd_window_statuses(&w->window, old->bytes);
}

static void world_step(struct kunit *test, struct world *w, u32 resend_one_in)
{
	struct copy *copy = &w->copies[below(&w->rnd, IN_NETWORK)];
	struct old_sack *old = &w->sacks[below(&w->rnd, ARRAY_SIZE(w->sacks))];
	u32 again = w->oldest + below(&w->rnd, min(w->next - w->oldest, 32U) ?: 1);

	/* The copy stays in the network, until another copy takes its place. */
	if (below(&w->rnd, 8))
		packet_arrives(test, w, *copy);
	if (w->next < MESSAGES && w->next - w->oldest < TERN_MAX_SPAN &&
	    below(&w->rnd, resend_one_in))
		*copy = (struct copy) { w->next++, w->oldest };
	else if (again < w->next && !w->belief[again] && !below(&w->rnd, 50))
		w->belief[again] = GIVEN_UP;
	else if (again < w->next && !w->belief[again])
		*copy = (struct copy) { again, w->oldest };

	if (!below(&w->rnd, 64)) {
		sender_takes_sack(test, w, old);
		receiver_makes_sack(w, old);
	}
	while (w->oldest < w->next && w->belief[w->oldest])
		w->oldest++;
}

static void both_ends_agree_on_each_message(struct kunit *test)
{
	struct world *w = kunit_kmalloc(test, sizeof(*w), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, w);
	for (u32 seed = 0; seed < 3; seed++) {
		memset(w, 0, sizeof(*w));
		w->rnd = seeded(seed);
		w->base = (seed << 31) - 1000 * seed;
		w->next = 1;
		w->window.una = w->base;
		w->window.arrived.psn = w->base;
		for (u32 i = 0; i < ARRAY_SIZE(w->sacks); i++)
			receiver_makes_sack(w, &w->sacks[i]);

		for (u32 steps = 0; w->oldest < MESSAGES; steps++) {
			KUNIT_ASSERT_LT(test, steps, 100 * MESSAGES);
			world_step(test, w, 2 + 10 * seed);
		}
		srd_window_advance(&w->window, w->base + MESSAGES);
		KUNIT_EXPECT_EQ(test, w->window.arrived.psn, w->base + MESSAGES);
		KUNIT_EXPECT_EQ(test, w->window.arrived.count + w->window.status_count, 0);
		KUNIT_EXPECT_NULL(test, memchr_inv(w->window.statuses, 0, TERN_SACK_RANGE));
	}
}

static void a_far_jump_leaves_nothing_behind(struct kunit *test)
{
	struct srd_window *window = kunit_kzalloc(test, sizeof(*window), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, window);
	KUNIT_EXPECT_FALSE(test, srd_window_is_new(window, TERN_MAX_SPAN));
	srd_window_record(window, TERN_MAX_SPAN - 1, SRD_NO_QP);
	srd_window_advance(window, S32_MAX);
	KUNIT_EXPECT_EQ(test, window->status_count, 0);
	for (u32 i = 0; i < TERN_MAX_SPAN; i++)
		KUNIT_ASSERT_TRUE(test, srd_window_is_new(window, (u32)S32_MAX + i));
}

static void a_write_stays_within_its_range(struct kunit *test)
{
	struct srd_write_header header = {
		.base = { .kind = SRD_WRITE, .una_offset = cpu_to_be16(3) },
		.range.length = cpu_to_be32(100),
		.offset = cpu_to_be32(90),
	};

	KUNIT_EXPECT_TRUE(test, srd_write_is_sound(&header, 10));
	KUNIT_EXPECT_FALSE(test, srd_write_is_sound(&header, 11));
	header.offset = cpu_to_be32(U32_MAX);
	KUNIT_EXPECT_FALSE(test, srd_write_is_sound(&header, 2));

	header.base.kind |= SRD_HAS_IMM;
	header.needs = cpu_to_be32(3);
	KUNIT_EXPECT_EQ(test, srd_write_offset(&header, 30), 70);
	KUNIT_EXPECT_TRUE(test, srd_write_is_sound(&header, 100));
	KUNIT_EXPECT_FALSE(test, srd_write_is_sound(&header, 101));
	header.needs = cpu_to_be32(4);
	KUNIT_EXPECT_FALSE(test, srd_write_is_sound(&header, 1));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(both_ends_agree_on_each_message),
	KUNIT_CASE(a_far_jump_leaves_nothing_behind),
	KUNIT_CASE(a_write_stays_within_its_range),
	{}
};

static struct kunit_suite suite = { .name = "tern_srd_window", .test_cases = cases };
kunit_test_suite(suite);
