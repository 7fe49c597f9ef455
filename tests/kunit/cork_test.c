// SPDX-License-Identifier: GPL-2.0-only
/* Which posts of a kernel consumer wait, for various storage queues on a simulated clock. */
#include <kunit/test.h>
#include <tern/core/cork.h>

#include "seeded.h"

#define POSTS		200000
#define MAX_DEPTH	64

/* A consumer that keeps @depth requests outstanding. Times are in nanoseconds. */
struct consumer {
	u32 depth;
	u32 think;		/* the CPU time before each post */
	u32 cost;		/* the CPU time of sending, however many posts go together */
	u32 round_trip;
	u32 service;		/* what each earlier request of its group adds to a round trip */

	struct tern_cork cork;
	u64 now;
	u64 answered[MAX_DEPTH];
	u32 posted, sent, sends, vain_waits;
};

static void consumer_send(struct consumer *c)
{
	c->now += c->cost;
	for (u32 place = 0; c->sent != c->posted; place++)
		c->answered[c->sent++ % MAX_DEPTH] = c->now + c->round_trip + place * c->service;
	c->sends++;
}

static void consumer_wait_until(struct consumer *c, u64 when)
{
	if (c->sent != c->posted && when >= c->cork.due) {
		c->now = max(c->now, c->cork.due);
		consumer_send(c);
		c->vain_waits++;
	}
	c->now = max(c->now, when);
}

static bool consumer_post(struct consumer *c, bool may_wait)
{
	if (c->posted - c->sent >= c->depth)
		consumer_wait_until(c, c->cork.due);
	if (c->posted >= c->depth)
		consumer_wait_until(c, c->answered[(c->posted - c->depth) % MAX_DEPTH]);
	consumer_wait_until(c, c->now + c->think);
	c->posted++;
	if (!tern_cork_skips(&c->cork) && tern_cork_defers(&c->cork, c->now, may_wait))
		return true;
	consumer_send(c);
	return false;
}

/* Returns the time that the posts take. */
static u64 consumer_run(struct consumer *c, u32 posts, bool may_wait)
{
	u64 start = c->now;

	while (posts--)
		consumer_post(c, may_wait);
	return c->now - start;
}

static const struct consumer deep_queue = {
	.depth = 32, .think = 2000, .cost = 6000, .round_trip = 20000, .service = 1000,
};

static void a_deep_queue_on_a_busy_cpu_shares_its_sends(struct kunit *test)
{
	struct consumer c = deep_queue;

	consumer_run(&c, POSTS, true);
	KUNIT_EXPECT_LT(test, c.sends, POSTS / (TERN_CORK_POSTS - 1));
	KUNIT_EXPECT_EQ(test, c.vain_waits, 0);
}

static void a_shallow_queue_seldom_waits(struct kunit *test)
{
	for (u32 depth = 1; depth < TERN_CORK_POSTS; depth++) {
		struct consumer c = deep_queue;

		c.depth = depth;
		consumer_run(&c, POSTS, true);
		KUNIT_EXPECT_LT(test, c.vain_waits, POSTS / 10000);
	}
}

static void a_queue_that_turns_shallow_stops_at_once(struct kunit *test)
{
	struct consumer c = deep_queue;

	consumer_run(&c, POSTS, true);
	KUNIT_ASSERT_TRUE(test, c.cork.pays);
	c.depth = 1;
	consumer_run(&c, TERN_CORK_SAMPLE, true);
	KUNIT_EXPECT_GT(test, c.vain_waits, 0);
	KUNIT_EXPECT_LE(test, c.vain_waits, 2);
}

static void one_interruption_does_not_end_corking(struct kunit *test)
{
	struct consumer c = deep_queue;

	consumer_run(&c, POSTS, true);
	while (c.cork.waiting != TERN_CORK_POSTS / 2)
		consumer_post(&c, true);
	consumer_wait_until(&c, c.now + TERN_CORK_MAX_NS);
	KUNIT_EXPECT_TRUE(test, consumer_post(&c, true));
	KUNIT_EXPECT_EQ(test, c.vain_waits, 1);
}

static void a_slow_consumer_never_waits(struct kunit *test)
{
	struct consumer c = deep_queue;

	c.think = TERN_CORK_MAX_NS;
	consumer_run(&c, POSTS, true);
	KUNIT_EXPECT_EQ(test, c.sends, POSTS);
	KUNIT_EXPECT_EQ(test, c.vain_waits, 0);
}

/* Among these are queues whose groups fill in time, but which then stand idle for a round trip. */
static void no_consumer_is_much_slower_for_the_trials(struct kunit *test)
{
	for (u64 seed = 0; seed < 40; seed++) {
		struct rnd_state rnd = seeded(seed);
		struct consumer corked = {}, plain;

		corked.depth = 1 + below(&rnd, seed % 2 ? 16 : MAX_DEPTH);
		corked.think = 500 + below(&rnd, 10000);
		corked.cost = 1000 + below(&rnd, 10000);
		corked.round_trip = below(&rnd, 200000);
		corked.service = below(&rnd, 8000);
		plain = corked;
		KUNIT_EXPECT_LT_MSG(test, consumer_run(&corked, POSTS / 4, true),
				    consumer_run(&plain, POSTS / 4, false) / 100 * 103,
				    "seed %llu", seed);
	}
}

static void every_wait_is_bounded(struct kunit *test)
{
	struct rnd_state rnd = seeded(0);
	struct consumer c = deep_queue;

	for (u32 i = 0; i < POSTS; i++) {
		bool may_wait = below(&rnd, 20);

		c.think = below(&rnd, below(&rnd, 500) ? 4000 : 2 * TERN_CORK_MAX_NS);
		if (!consumer_post(&c, may_wait))
			continue;
		KUNIT_ASSERT_TRUE(test, may_wait);
		KUNIT_ASSERT_LT(test, c.posted - c.sent, TERN_CORK_POSTS);
		KUNIT_ASSERT_LE(test, c.cork.due - c.now, TERN_CORK_MAX_NS);
	}
	KUNIT_EXPECT_LT(test, c.sends, c.posted);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_deep_queue_on_a_busy_cpu_shares_its_sends),
	KUNIT_CASE(a_shallow_queue_seldom_waits),
	KUNIT_CASE(a_queue_that_turns_shallow_stops_at_once),
	KUNIT_CASE(one_interruption_does_not_end_corking),
	KUNIT_CASE(a_slow_consumer_never_waits),
	KUNIT_CASE(no_consumer_is_much_slower_for_the_trials),
	KUNIT_CASE(every_wait_is_bounded),
	{}
};

static struct kunit_suite suite = { .name = "tern_cork", .test_cases = cases };
kunit_test_suite(suite);
