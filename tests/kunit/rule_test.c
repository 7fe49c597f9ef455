// SPDX-License-Identifier: GPL-2.0-only
/* Which things a rule of "ternctl inject" selects, and which of those its schedule hits. */
#include <kunit/test.h>

#include "../../drivers/core/inject/rule.h"

static struct tern_rule *rule_for(struct kunit *test, enum tern_fault fault)
{
	struct tern_rule *rule = kunit_kzalloc(test, sizeof(*rule), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, rule);
	rule->fault = fault;
	return rule;
}

static void give_name(struct tern_rule *rule, u32 attribute, const char *name)
{
	rule->given = (rule->given & ~RULE_OWNERS) | attribute;
	strscpy(rule->name, name, sizeof(rule->name));
}

/* Returns a bit for each of 64 things that is hit. They come a millisecond apart. */
static u64 pattern_of(struct tern_rule *rule, u32 nth_qp)
{
	struct tern_tally tally = {};
	u64 pattern = 0;

	tern_rule_complete(rule);
	while (tally.seen++ < 64)
		if (tern_rule_strikes(rule, &tally, tern_rule_draw(rule, nth_qp, tally.seen),
				      tally.seen * NSEC_PER_MSEC))
			pattern |= BIT_ULL(tally.seen - 1);
	return pattern;
}

static void schedules_hit_what_they_say(struct kunit *test)
{
	static const struct {
		u32 nth, after, every, count, duration;
		u64 pattern;
	} *row, rows[] = {
		{ .pattern = U64_MAX },
		{ .nth = 1, .pattern = 0x1 },
		{ .nth = 5, .pattern = 0x10 },
		{ .nth = 5, .count = 3, .pattern = 0x70 },
		{ .count = 4, .pattern = 0xf },
		{ .after = 8, .pattern = U64_MAX << 8 },
		{ .every = 4, .pattern = 0x8888888888888888 },
		{ .every = 4, .count = 2, .pattern = 0x88 },
		{ .nth = 1, .every = 4, .pattern = 0x1111111111111111 },
		{ .after = 4, .every = 4, .count = 1, .pattern = 0x80 },
		{ .after = U32_MAX, .every = U32_MAX, .pattern = 0 },
		{ .duration = 4, .pattern = 0xf },
		{ .nth = 5, .duration = 4, .pattern = 0xf0 },
		{ .nth = 1, .every = 8, .count = 2, .duration = 2, .pattern = 0x303 },
	};

	for (row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		struct tern_rule *rule = rule_for(test, TERN_FAULT_DROP);

		rule->nth = row->nth;
		rule->after = row->after;
		rule->every = row->every;
		rule->count = row->count;
		rule->duration = row->duration;
		KUNIT_EXPECT_EQ_MSG(test, pattern_of(rule, 1), row->pattern, "row %td", row - rows);
	}
}

static void chance_follows_the_seed_and_the_qps_place(struct kunit *test)
{
	struct tern_rule *rule = rule_for(test, TERN_FAULT_DROP);
	u32 hits = 0;
	u64 first;

	rule->chance = TERN_INJECT_CERTAIN / 4;
	first = pattern_of(rule, 1);
	KUNIT_EXPECT_EQ(test, pattern_of(rule, 1), first);
	KUNIT_EXPECT_NE(test, pattern_of(rule, 2), first);
	for (rule->seed = 1; rule->seed <= 100; rule->seed++) {
		KUNIT_EXPECT_NE(test, pattern_of(rule, 1), first);
		hits += hweight64(pattern_of(rule, 1));
	}
	KUNIT_EXPECT_LT(test, abs((int)hits - 1600), 140);

	rule->chance = TERN_INJECT_CERTAIN;
	KUNIT_EXPECT_EQ(test, pattern_of(rule, 1), U64_MAX);
}

static struct tern_subject request_of(u32 pid, const char *name)
{
	return (struct tern_subject) {
		.faults = BIT(TERN_FAULT_REQUEST) | EVENT_FAULTS, .kinds = BIT(TERN_REQUEST_WRITE),
		.known = RULE_QPS, .qpn = 77, .nth_qp = 2, .pid = pid, .name = name,
	};
}

static void owners_are_told_apart(struct kunit *test)
{
	struct tern_subject program = request_of(9, "a_very_long_nam");
	struct tern_subject consumer = request_of(0, "nvme_rdma"), nobody = request_of(0, NULL);
	struct tern_subject impostor = request_of(10, "nvme_rdma");
	struct tern_rule *rule = rule_for(test, TERN_FAULT_REQUEST);

	KUNIT_EXPECT_TRUE(test, tern_rule_covers(rule, &nobody));
	give_name(rule, RULE_BIT(COMMAND), "a_very_long_name_indeed");
	KUNIT_EXPECT_TRUE(test, tern_rule_covers(rule, &program));
	KUNIT_EXPECT_FALSE(test, tern_rule_covers(rule, &nobody));
	rule->given |= RULE_BIT(PID);
	rule->host_pid = 10;
	KUNIT_EXPECT_FALSE(test, tern_rule_covers(rule, &program));
	give_name(rule, RULE_BIT(COMMAND), "a_very");
	KUNIT_EXPECT_FALSE(test, tern_rule_covers(rule, &program));
	give_name(rule, RULE_BIT(COMMAND), "nvme_rdma");
	KUNIT_EXPECT_FALSE(test, tern_rule_covers(rule, &consumer));
	give_name(rule, RULE_BIT(CONSUMER), "nvme_rdma");
	KUNIT_EXPECT_TRUE(test, tern_rule_covers(rule, &consumer));
	KUNIT_EXPECT_FALSE(test, tern_rule_covers(rule, &impostor));
	give_name(rule, RULE_BIT(CONSUMER), "");
	KUNIT_EXPECT_TRUE(test, tern_rule_covers(rule, &consumer));
	KUNIT_EXPECT_FALSE(test, tern_rule_covers(rule, &program));
}

static void management_is_spared_unless_named(struct kunit *test)
{
	struct tern_subject mad = request_of(0, MANAGEMENT_CONSUMER);
	struct tern_rule *rule = rule_for(test, TERN_FAULT_DROP);

	tern_rule_complete(rule);
	KUNIT_EXPECT_FALSE(test, tern_rule_covers(rule, &mad));
	give_name(rule, RULE_BIT(CONSUMER), "");
	KUNIT_EXPECT_FALSE(test, tern_rule_covers(rule, &mad));
	give_name(rule, RULE_BIT(CONSUMER), MANAGEMENT_CONSUMER);
	KUNIT_EXPECT_TRUE(test, tern_rule_covers(rule, &mad));
	give_name(rule, 0, "");
	rule->given |= RULE_BIT(KINDS);
	rule->kinds = BIT(TERN_PACKET_MAD);
	KUNIT_EXPECT_TRUE(test, tern_rule_covers(rule, &mad));
}

static void kinds_and_qps_must_match(struct kunit *test)
{
	struct tern_rule *rule = rule_for(test, TERN_FAULT_QP_FATAL);
	struct tern_subject subject = request_of(9, "program");

	tern_rule_complete(rule);
	/* An event that was raised at once waits for no request. */
	KUNIT_EXPECT_FALSE(test, tern_rule_selects(rule, &subject));
	rule->given |= RULE_BIT(NTH);
	rule->nth = 1;
	rule->given |= RULE_BIT(NTH_QP);
	rule->nth_qp = 2;
	rule->given |= RULE_BIT(QPN);
	rule->qpn = 77;
	KUNIT_EXPECT_TRUE(test, tern_rule_selects(rule, &subject));

	subject.kinds = BIT(TERN_REQUEST_RECV);
	KUNIT_EXPECT_FALSE(test, tern_rule_selects(rule, &subject));
	subject = request_of(9, "program");
	subject.nth_qp = 1;
	KUNIT_EXPECT_FALSE(test, tern_rule_selects(rule, &subject));
	subject = request_of(9, "program");
	subject.known = 0;
	KUNIT_EXPECT_FALSE(test, tern_rule_selects(rule, &subject));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(schedules_hit_what_they_say),
	KUNIT_CASE(chance_follows_the_seed_and_the_qps_place),
	KUNIT_CASE(owners_are_told_apart),
	KUNIT_CASE(management_is_spared_unless_named),
	KUNIT_CASE(kinds_and_qps_must_match),
	{}
};

static struct kunit_suite suite = { .name = "tern_rule", .test_cases = cases };
kunit_test_suite(suite);
