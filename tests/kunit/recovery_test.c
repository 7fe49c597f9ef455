// SPDX-License-Identifier: GPL-2.0-only
/* Loss recovery, paths and the congestion window, on simulated networks. */
#include "network.h"

#define MS		NSEC_PER_MSEC

/* 10 Gb/s for packets of 1 KiB, across a data centre. */
#define FAST_LINK	.links = 1, .packet_ns = 900, .delay_ns = 10000

static u32 resent_per_1000(const struct network *net)
{
	return 1000ULL * net->resent / net->sent;
}

/* Runs a network for @warm_up, and then measures it for @time. */
static struct network *settled(struct kunit *test, struct shape shape, u64 warm_up, u64 time)
{
	struct network *net = network_open(test, 1, shape);

	network_run(net, warm_up);
	network_measure(net, time);
	kunit_info(test, "goodput %u%%, fairness %u%%, resent %u in 1000\n", network_goodput(net),
		   network_fairness(net), resent_per_1000(net));
	return net;
}

static void everything_arrives_once_across_any_wrap(struct kunit *test)
{
	for (u32 seed = 0; seed < 24; seed++) {
		struct rnd_state rnd = seeded(seed);
		struct shape shape = {
			.senders = 2, .links = 1 + below(&rnd, NETWORK_LINKS), .packet_ns = 900,
			.delay_ns = 2000 + below(&rnd, 50000), .buffer = 8 + below(&rnd, 200),
			.lose = below(&rnd, 200), .repeat = below(&rnd, 100),
			.reorder = below(&rnd, 200), .packets = 300,
			.reads = 50 * (seed % 3), .jitter_ns = seed & 4 ? below(&rnd, 100000) : 0,
			.first_psn = (seed & 1 ? BIT(24) : 0) - below(&rnd, 300),
		};
		struct network *net = network_open(test, seed, shape);

		network_measure(net, 100 * NSEC_PER_SEC);
		for (struct sender *s = net->senders; s < net->senders + shape.senders; s++) {
			KUNIT_ASSERT_EQ_MSG(test, s->delivered, shape.packets, "seed %u", seed);
			KUNIT_ASSERT_EQ(test, s->unacked, shape.first_psn + shape.packets);
			KUNIT_ASSERT_TRUE(test, list_empty(&s->recovery.flights));
			KUNIT_ASSERT_EQ(test, s->recovery.in_flight + s->recovery.lost, 0);
		}
		KUNIT_EXPECT_LT_MSG(test, net->longest_stall, 500 * MS, "seed %u", seed);
		network_close(net);
	}
}

/* Each packet takes up to 2 ms, in any order, and 3% are lost each way. */
#define ROUGH_LINK	.links = 1, .packet_ns = 2000, .delay_ns = 20000, .jitter_ns = 2 * MS, \
			.buffer = 1000, .lose = 30

/* Returns the time in which two senders finish 4 MiB each. A QP's usual timeout is 67 ms. */
static u64 time_to_finish(struct kunit *test, u32 seed, struct shape shape)
{
	struct network *net;
	u64 time = 0;

	shape.senders = 2;
	shape.packets = 4096;
	net = network_open(test, seed, shape);
	network_measure(net, 100 * NSEC_PER_SEC);
	KUNIT_EXPECT_EQ(test, net->delivered, shape.senders * shape.packets);
	KUNIT_EXPECT_LT_MSG(test, net->longest_stall, 67 * MS, "seed %u, %u%% READs", seed,
			    shape.reads);
	for (u32 i = 0; i < shape.senders; i++)
		time = max(time, net->senders[i].moved);
	network_close(net);
	return time;
}

/* With a multiplicative decrease for every loss, as in TCP, the transfer would take 2 s. */
static void reads_fare_as_writes_do_on_a_rough_link(struct kunit *test)
{
	for (u32 repeat = 0; repeat <= 30; repeat += 30) {
		u64 mean[3] = {};

		for (u32 seed = 0; seed < 4; seed++)
			for (u32 i = 0; i < 3; i++)
				mean[i] += time_to_finish(test, seed, (struct shape) {
					ROUGH_LINK, .repeat = repeat, .reads = 50 * i }) / 4;

		kunit_info(test, "WRITEs %llu ms, both %llu ms, READs %llu ms\n", mean[0] / MS,
			   mean[1] / MS, mean[2] / MS);
		KUNIT_EXPECT_LT(test, mean[0], 800 * MS);
		KUNIT_EXPECT_LT(test, max(mean[1], mean[2]), mean[0] * 3 / 2);
	}
}

static void jitter_alone_causes_next_to_no_resend(struct kunit *test)
{
	for (u32 reads = 0; reads <= 100; reads += 100) {
		struct shape shape = { ROUGH_LINK, .senders = 1, .reads = reads };
		struct network *net;

		shape.lose = 0;
		net = settled(test, shape, 200 * MS, 100 * MS);
		KUNIT_EXPECT_LT(test, resent_per_1000(net), 2);
		KUNIT_EXPECT_GE(test, tern_congestion_packets(&net->senders->recovery.cc), 100);
		network_close(net);
	}
}

static void a_route_that_has_grown_is_as_good_as_a_new_one(struct kunit *test)
{
	struct shape shape = {
		.senders = 1, .links = 1, .packet_ns = 4000, .delay_ns = 100000, .buffer = 300,
		.lose = 30,
	};
	struct network *net = settled(test, shape, 10 * MS, 10 * MS), *fresh;

	shape.delay_ns += MS;
	fresh = settled(test, shape, 1000 * MS, 1000 * MS);
	net->shape.delay_ns = shape.delay_ns;
	network_run(net, 2500 * MS);
	network_measure(net, 1000 * MS);
	KUNIT_EXPECT_GE(test, net->delivered, fresh->delivered * 2 / 3);
}

static void a_standing_queue_is_never_taken_for_distance(struct kunit *test)
{
	struct shape shape = {
		.senders = 16, .links = 1, .packet_ns = 173000, .delay_ns = 100000, .buffer = 185,
	};
	struct network *net = settled(test, shape, 6000 * MS, 6000 * MS);

	KUNIT_EXPECT_LT(test, resent_per_1000(net), 20);
}

static void random_loss_costs_little_and_nothing_is_sent_twice_in_vain(struct kunit *test)
{
	struct shape shape = { FAST_LINK, .senders = 1, .buffer = 300, .lose = 10 };
	struct network *net = settled(test, shape, MS, 15 * MS);

	KUNIT_EXPECT_GE(test, network_goodput(net), 70);
	KUNIT_EXPECT_EQ(test, net->duplicates, 0);
}

static void a_long_link_is_filled(struct kunit *test)
{
	struct shape shape = {
		.senders = 1, .links = 1, .packet_ns = 90000, .delay_ns = 10 * MS, .buffer = 200,
	};

	KUNIT_EXPECT_GE(test, network_goodput(settled(test, shape, 500 * MS, 1000 * MS)), 80);
}

/* The link must be full within 120 ms. The ends keep no more than the span, in short SACKs. */
static void expect_long_path_filled(struct kunit *test, u32 seed, struct shape shape)
{
	struct network *net = network_open(test, seed, shape);

	network_measure(net, 120 * MS);
	KUNIT_EXPECT_LE(test, resent_per_1000(net), 10 * shape.lose);
	network_measure(net, 60 * MS);
	KUNIT_EXPECT_GE_MSG(test, network_goodput(net), 90, "seed %u, MTU %u, %u%% READs, loss %u",
			    seed, 1 << shape.mtu_shift, shape.reads, shape.lose);
	KUNIT_EXPECT_LE(test, resent_per_1000(net), 3 * shape.lose);
	KUNIT_EXPECT_LE(test, net->longest_queue << shape.mtu_shift, SZ_512K);
	KUNIT_EXPECT_LT(test, net->largest_backlog << shape.mtu_shift, SZ_8M);
	KUNIT_EXPECT_LT(test, net->longest_sack, 256);
	network_close(net);
}

static void one_sender_fills_10_gbps_with_a_round_trip_of_2_ms(struct kunit *test)
{
	for (u32 i = 0; i < 4; i++) {
		struct shape shape = network_long_path(i & 1 ? 12 : 10, SZ_16M);

		shape.reads = i & 2 ? 100 : 0;
		expect_long_path_filled(test, i, shape);
	}
}

/* The buffer holds a tenth of what the path does. */
static void a_long_path_is_filled_through_loss_and_a_shallow_buffer(struct kunit *test)
{
	for (u32 seed = 0; seed < 12; seed++) {
		struct shape shape = network_long_path(seed & 1 ? 12 : 10, SZ_256K);

		shape.reads = seed & 2 ? 100 : 0;
		shape.lose = 1;
		shape.first_psn = -200000;
		expect_long_path_filled(test, seed, shape);
	}
}

/* The receiver has an assertion that no packet is beyond the reach of its SACKs. */
static void a_long_window_delivers_everything_through_heavy_loss(struct kunit *test)
{
	for (u32 seed = 0; seed < 6; seed++) {
		struct shape shape = network_long_path(9 + seed % 4, SZ_1M);
		struct network *net;

		shape.reads = 50 * (seed % 3);
		shape.packets = SZ_64M >> max(shape.mtu_shift, 10U);
		net = network_open(test, seed, shape);
		network_measure(net, 40 * MS);
		KUNIT_EXPECT_TRUE(test, tern_congestion_is_long(&net->senders->recovery.cc));
		net->shape.lose = 100;
		net->shape.repeat = 20;
		net->shape.reorder = 20;
		network_run(net, 20 * MS);
		net->shape = shape;
		network_run(net, 100 * NSEC_PER_SEC);
		KUNIT_EXPECT_EQ(test, net->delivered, shape.packets);
		KUNIT_EXPECT_TRUE(test, list_empty(&net->senders->recovery.flights));
		KUNIT_EXPECT_LT(test, net->largest_backlog << shape.mtu_shift, SZ_8M);
		network_close(net);
	}
}

static void without_the_agreement_a_long_path_keeps_the_old_limits(struct kunit *test)
{
	struct shape shape = network_long_path(10, SZ_16M);
	struct network *net;

	shape.short_window = true;
	shape.lose = 10;
	net = settled(test, shape, 20 * MS, 100 * MS);
	KUNIT_EXPECT_LE(test, network_goodput(net), 23);
	KUNIT_EXPECT_LT(test, net->largest_backlog, 960);
	KUNIT_EXPECT_LE(test, net->longest_sack, 136);
}

/* The later senders never see the queue empty, and must not take it for a long path. */
static void a_short_path_builds_no_longer_queue(struct kunit *test)
{
	for (u32 senders = 1; senders <= 6; senders += 5) {
		struct shape shape = {
			FAST_LINK, .senders = senders, .buffer = 100000, .stagger_ns = 10 * MS,
		};
		struct network *net = settled(test, shape, senders * 10 * MS, 30 * MS);

		KUNIT_EXPECT_LE(test, net->longest_queue, senders * 512);
		network_close(net);
	}
}

static void a_latecomer_gets_its_share_of_a_long_path(struct kunit *test)
{
	struct shape shape = network_long_path(12, SZ_16M);
	struct network *net;

	shape.senders = 2;
	shape.stagger_ns = 60 * MS;
	net = settled(test, shape, 250 * MS, 100 * MS);
	KUNIT_EXPECT_GE(test, network_goodput(net), 90);
	KUNIT_EXPECT_GE(test, network_fairness(net), 90);
}

static void the_window_shrinks_when_the_link_slows_down(struct kunit *test)
{
	struct network *net = settled(test, network_long_path(12, SZ_16M), 60 * MS, 10 * MS);

	KUNIT_EXPECT_GT(test, tern_congestion_packets(&net->senders->recovery.cc), 512);
	net->shape.packet_ns *= 16;
	network_run(net, 400 * MS);
	network_measure(net, 100 * MS);
	KUNIT_EXPECT_LE(test, net->longest_queue, 128);
	KUNIT_EXPECT_EQ(test, tern_recovery_span(&net->senders->recovery), 256);
}

static void one_sender_fills_four_paths_and_leaves_a_dead_one(struct kunit *test)
{
	struct shape shape = {
		.senders = 1, .links = 4, .packet_ns = 400000, .delay_ns = 100000, .buffer = 50,
	};
	struct network *net = settled(test, shape, 1000 * MS, 1000 * MS);

	KUNIT_EXPECT_GE(test, network_goodput(net), 300);
	net->dead[0] = true;
	network_run(net, 1000 * MS);
	network_measure(net, 1000 * MS);
	KUNIT_EXPECT_GE(test, network_goodput(net), 3 * 70);
}

/* The window builds a queue of 2 ms, which is a reason to look for another path. There is none. */
static void a_sender_with_one_real_path_stops_looking_for_more(struct kunit *test)
{
	for (u32 reads = 0; reads <= 100; reads += 100) {
		struct shape shape = {
			.senders = 1, .links = 1, .packet_ns = 4000, .delay_ns = 10000,
			.buffer = 1000, .reads = reads,
		};
		struct network *net = network_open(test, 1, shape);

		network_measure(net, 50 * MS);
		KUNIT_EXPECT_GT(test, net->path_changes, 0);
		network_measure(net, 50 * MS);
		KUNIT_EXPECT_EQ(test, net->path_changes, 0);
		network_close(net);
	}
}

static void send_read(struct tern_recovery *r, u32 psn, u32 count, u64 now)
{
	tern_recovery_room(r, count, true, now);
	tern_recovery_path(r, psn, count, TERN_FLIGHT_READS, now);
	tern_recovery_sent(r, psn, count, TERN_FLIGHT_READS, now);
}

/* Behind a queue of 2 ms, a flight on a new path arrives @lead before the flight ahead of it. */
static bool lead_shows_parallel_paths(u64 lead)
{
	struct tern_recovery r;

	tern_recovery_init(&r, 512, false, true);
	tern_congestion_rtt_sample(&r.cc, 100000, 1);
	for (u32 i = 0; i < 50; i++)
		tern_congestion_rtt_sample(&r.cc, 2 * MS, 1);
	send_read(&r, 0, 8, 1);
	tern_paths_explore(&r.paths, 1);
	send_read(&r, 8, 8, 1);
	tern_recovery_responses(&r, 8, 8, 2 * MS - lead);
	tern_recovery_responses(&r, 0, 8, 2 * MS);
	tern_recovery_clear(&r);
	return r.paths.parallel;
}

static void the_reordering_of_gro_is_no_second_path(struct kunit *test)
{
	KUNIT_EXPECT_FALSE(test, lead_shows_parallel_paths(MS / 4));
	KUNIT_EXPECT_TRUE(test, lead_shows_parallel_paths(3 * MS / 2));
}

static void only_a_hole_or_the_end_of_a_flight_needs_the_time(struct kunit *test)
{
	struct tern_recovery r;

	tern_recovery_init(&r, 512, false, false);
	send_read(&r, 0, 16, 1);
	KUNIT_EXPECT_TRUE(test, tern_recovery_next_responses(&r, 0, 4));
	KUNIT_EXPECT_EQ(test, r.in_flight, 12);
	tern_recovery_expire(&r, 10 * MS);
	KUNIT_EXPECT_GT(test, tern_recovery_probe_time(&r), 10 * MS);

	KUNIT_EXPECT_FALSE(test, tern_recovery_next_responses(&r, 4, 12));
	KUNIT_EXPECT_FALSE(test, tern_recovery_next_responses(&r, 5, 1));
	tern_recovery_responses(&r, 5, 1, 11 * MS);
	KUNIT_EXPECT_FALSE(test, tern_recovery_next_responses(&r, 6, 1));
	KUNIT_EXPECT_EQ(test, r.lost, 1);
	tern_recovery_clear(&r);
}

static void eight_senders_share_a_link(struct kunit *test)
{
	for (u32 mark_at = 0; mark_at <= 60; mark_at += 60) {
		struct shape shape = { FAST_LINK, .senders = 8, .buffer = 300, .mark_at = mark_at };
		struct network *net = settled(test, shape, 10 * MS, 30 * MS);

		KUNIT_EXPECT_GE(test, network_goodput(net), 85);
		KUNIT_EXPECT_GE(test, network_fairness(net), 90);
		KUNIT_EXPECT_LT(test, resent_per_1000(net), 20);
		network_close(net);
	}
}

/* 50 Mb/s, where a full buffer is a queue of over 30 ms. */
static void eight_senders_lose_little_behind_a_long_queue(struct kunit *test)
{
	struct shape shape = {
		.senders = 8, .links = 1, .packet_ns = 173000, .delay_ns = 100000, .buffer = 185,
	};
	u32 fairness = 0, seeds = 9;

	/* Fairness varies by a tenth from seed to seed, so its bound is for the mean. */
	for (u32 seed = 1; seed <= seeds; seed++) {
		struct network *net = network_open(test, seed, shape);

		network_run(net, 2000 * MS);
		network_measure(net, 6000 * MS);
		KUNIT_EXPECT_GE(test, network_goodput(net), 85);
		KUNIT_EXPECT_LT(test, resent_per_1000(net), 20);
		fairness += network_fairness(net);
		network_close(net);
	}
	KUNIT_EXPECT_GE(test, fairness, 90 * seeds);
}

/* Each sender starts with a window of 32 packets, and must end with far less than one. */
static void a_thousand_senders_converge(struct kunit *test)
{
	struct shape shape = { FAST_LINK, .senders = 1000, .buffer = 2000, .mark_at = 100 };
	struct network *net = settled(test, shape, 90 * MS, 30 * MS);

	KUNIT_EXPECT_GE(test, network_goodput(net), 80);
	KUNIT_EXPECT_GE(test, network_fairness(net), 90);
	KUNIT_EXPECT_LT(test, resent_per_1000(net), 20);
}

static void a_thousand_senders_converge_without_marks(struct kunit *test)
{
	struct shape shape = { FAST_LINK, .senders = 1000, .buffer = 500 };
	struct network *net = settled(test, shape, 150 * MS, 60 * MS);

	KUNIT_EXPECT_GE(test, network_goodput(net), 85);
	KUNIT_EXPECT_GE(test, network_fairness(net), 75);
	KUNIT_EXPECT_LT(test, resent_per_1000(net), 200);
}

/* A mark must begin a new round however many flights were sent since the last round. */
static void marks_halve_the_window_however_long_the_calm(struct kunit *test)
{
	for (u32 eighths = 0; eighths < 8; eighths++) {
		struct tern_recovery r = {};
		u32 window;

		tern_recovery_init(&r, 512, false, false);
		window = r.cc.cwnd;
		r.next_serial += eighths * BIT(29) + 1;
		tern_recovery_marked(&r, U16_MAX);
		KUNIT_EXPECT_EQ(test, r.cc.cwnd, window / 2);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(marks_halve_the_window_however_long_the_calm),
	KUNIT_CASE(the_reordering_of_gro_is_no_second_path),
	KUNIT_CASE(only_a_hole_or_the_end_of_a_flight_needs_the_time),
	KUNIT_CASE_SLOW(everything_arrives_once_across_any_wrap),
	KUNIT_CASE_SLOW(reads_fare_as_writes_do_on_a_rough_link),
	KUNIT_CASE_SLOW(jitter_alone_causes_next_to_no_resend),
	KUNIT_CASE_SLOW(a_route_that_has_grown_is_as_good_as_a_new_one),
	KUNIT_CASE_SLOW(a_standing_queue_is_never_taken_for_distance),
	KUNIT_CASE_SLOW(random_loss_costs_little_and_nothing_is_sent_twice_in_vain),
	KUNIT_CASE_SLOW(a_long_link_is_filled),
	KUNIT_CASE_SLOW(one_sender_fills_10_gbps_with_a_round_trip_of_2_ms),
	KUNIT_CASE_SLOW(a_long_path_is_filled_through_loss_and_a_shallow_buffer),
	KUNIT_CASE_SLOW(a_long_window_delivers_everything_through_heavy_loss),
	KUNIT_CASE_SLOW(without_the_agreement_a_long_path_keeps_the_old_limits),
	KUNIT_CASE_SLOW(a_short_path_builds_no_longer_queue),
	KUNIT_CASE_SLOW(a_latecomer_gets_its_share_of_a_long_path),
	KUNIT_CASE_SLOW(the_window_shrinks_when_the_link_slows_down),
	KUNIT_CASE_SLOW(one_sender_fills_four_paths_and_leaves_a_dead_one),
	KUNIT_CASE_SLOW(a_sender_with_one_real_path_stops_looking_for_more),
	KUNIT_CASE_SLOW(eight_senders_share_a_link),
	KUNIT_CASE_SLOW(eight_senders_lose_little_behind_a_long_queue),
	KUNIT_CASE_SLOW(a_thousand_senders_converge),
	KUNIT_CASE_SLOW(a_thousand_senders_converge_without_marks),
	{}
};

static struct kunit_suite suite = {
	.name = "tern_recovery",
	.test_cases = cases,
};

kunit_test_suite(suite);
