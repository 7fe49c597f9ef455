// SPDX-License-Identifier: GPL-2.0-only
#include <kunit/test.h>

#include "../../drivers/ibta/common/header.c"
#include "seeded.h"

static void builds_what_the_specification_draws(struct kunit *test)
{
	static const u8 expected[] = {
		0x0b, 0xf0, 0xff, 0xff, 0x00, 0x12, 0x34, 0x56, 0x80, 0xab, 0xcd, 0xef,
		1, 2, 3, 4, 5, 6, 7, 8, 0xaa, 0xbb, 0xcc, 0xdd, 0, 0, 0, 5,
		0xde, 0xad, 0xbe, 0xef,
	};
	struct tern_packet pkt = {
		.solicited = true, .ack_request = true, .pkey = 0xffff, .dest_qpn = 0x123456,
		.psn = 0x07abcdef, .payload_len = 5, .addr = 0x0102030405060708,
		.rkey = 0xaabbccdd, .dma_len = 5, .imm = cpu_to_be32(0xdeadbeef),
	};
	u8 header[TERN_MAX_HEADER_LEN];

	tern_packet_set_opcode(&pkt, IB_OPCODE_RC_RDMA_WRITE_ONLY_WITH_IMMEDIATE);
	tern_header_build(&pkt, header);
	KUNIT_ASSERT_EQ(test, tern_header_len(pkt.traits), sizeof(expected));
	KUNIT_EXPECT_MEMEQ(test, header, expected, sizeof(expected));
	KUNIT_EXPECT_EQ(test, tern_packet_len(&pkt), sizeof(expected) + 8 + TERN_ICRC_LEN);
}

static void puts_the_xrceth_before_the_other_headers(struct kunit *test)
{
	static const u8 expected[TERN_MAX_HEADER_LEN] = {
		0xb3, 0x40, 0xff, 0xff, 0x00, 0x12, 0x34, 0x56, 0x00, 0x00, 0x00, 0x07,
		0x00, 0x65, 0x43, 0x21,
		1, 2, 3, 4, 5, 6, 7, 8, 0xaa, 0xbb, 0xcc, 0xdd,
		0, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0, 0, 0, 0, 0, 10,
	};
	struct tern_packet pkt = {
		.pkey = 0xffff, .dest_qpn = 0x123456, .psn = 7, .srqn = 0xff654321,
		.addr = 0x0102030405060708, .rkey = 0xaabbccdd, .swap_add = 9, .compare = 10,
	};
	u8 header[TERN_MAX_HEADER_LEN];

	tern_packet_set_opcode(&pkt, TERN_OPCODE_XRC | IB_OPCODE_COMPARE_SWAP);
	tern_header_build(&pkt, header);
	KUNIT_ASSERT_EQ(test, tern_header_len(pkt.traits), sizeof(expected));
	KUNIT_EXPECT_MEMEQ(test, header, expected, sizeof(expected));
}

static void puts_the_feth_between_the_xrceth_and_the_reth(struct kunit *test)
{
	static const u8 expected[] = {
		0xbc, 0x40, 0xff, 0xff, 0x00, 0x12, 0x34, 0x56, 0x00, 0x00, 0x00, 0x07,
		0x00, 0x65, 0x43, 0x21, 0x00, 0x00, 0x00, 0x12,
		1, 2, 3, 4, 5, 6, 7, 8, 0xaa, 0xbb, 0xcc, 0xdd, 0, 0, 0, 9,
	};
	struct tern_packet pkt = {
		.pkey = 0xffff, .dest_qpn = 0x123456, .psn = 7, .srqn = 0x654321,
		.flush_type = TERN_FLUSH_PERSISTENT, .flush_level = TERN_FLUSH_MR,
		.addr = 0x0102030405060708, .rkey = 0xaabbccdd, .dma_len = 9,
	};
	u8 header[TERN_MAX_HEADER_LEN];

	tern_packet_set_opcode(&pkt, TERN_OPCODE_XRC | TERN_OPCODE_FLUSH);
	tern_header_build(&pkt, header);
	KUNIT_ASSERT_EQ(test, tern_header_len(pkt.traits), sizeof(expected));
	KUNIT_EXPECT_MEMEQ(test, header, expected, sizeof(expected));
}

static void xrc_is_rc_with_an_xrceth_in_each_request(struct kunit *test)
{
	for (u8 operation = 0; operation < 32; operation++) {
		u32 rc = tern_opcode_traits(operation);
		bool request = rc && (operation < 0x0d || operation > 0x12);

		KUNIT_EXPECT_EQ_MSG(test, tern_opcode_traits(0xa0 + operation),
				    rc | (request ? TERN_XRCETH : 0), "%#x", operation);
	}
}

static void knows_exactly_the_standard_and_terns_own_opcodes(struct kunit *test)
{
	unsigned int opcode;

	for (opcode = 0; opcode < 256; opcode++) {
		bool known = opcode <= 0x14 || opcode == 0x16 || opcode == 0x17 || opcode == 0x1c ||
			     opcode == 0x1d || (opcode >= 0x20 && opcode <= 0x2b) ||
			     opcode == 0x64 || opcode == 0x65 || opcode == 0x81 ||
			     (opcode >= 0xc0 && opcode <= 0xc3) ||
			     (opcode >= 0xe0 && opcode <= 0xe2) || opcode == 0xe4 ||
			     (opcode >= 0xe6 && opcode <= 0xe8) || opcode == 0xea || opcode == 0xee;

		/* The case above has XRC's opcodes. */
		if ((opcode & TERN_OPCODE_SERVICE) == TERN_OPCODE_XRC)
			continue;
		KUNIT_EXPECT_EQ_MSG(test, !!tern_opcode_traits(opcode), known, "%#x", opcode);
	}
}

static void parses_what_it_builds(struct kunit *test)
{
	struct rnd_state rnd = seeded(2);
	unsigned int round;

	for (round = 0; round < 256 * 40; round++) {
		u8 built[TERN_MAX_HEADER_LEN] = {}, rebuilt[TERN_MAX_HEADER_LEN] = {};
		struct tern_packet pkt, parsed = {};

		prandom_bytes_state(&rnd, &pkt, sizeof(pkt));
		tern_packet_set_opcode(&pkt, round);
		if (!pkt.traits)
			continue;
		pkt.solicited = below(&rnd, 2);
		pkt.ack_request = below(&rnd, 2);
		pkt.selective = below(&rnd, 2);
		pkt.fill = below(&rnd, 8);
		pkt.syndrome &= TERN_AETH_KIND | TERN_AETH_VALUE;
		pkt.payload_len = pkt.traits & TERN_PAYLOAD ? below(&rnd, TERN_MAX_PAYLOAD + 1) : 0;
		tern_header_build(&pkt, built);

		KUNIT_ASSERT_TRUE(test,
				  tern_header_parse_base(&parsed, built, tern_packet_len(&pkt)));
		tern_header_parse_extensions(&parsed, built + TERN_BTH_LEN);
		KUNIT_ASSERT_EQ(test, parsed.payload_len, pkt.payload_len);
		tern_header_build(&parsed, rebuilt);
		KUNIT_ASSERT_MEMEQ(test, built, rebuilt, sizeof(built));
	}
}

static void accepted_packets_account_for_every_byte(struct kunit *test)
{
	struct rnd_state rnd = seeded(3);
	unsigned int round, accepted = 0;

	for (round = 0; round < 100000; round++) {
		u32 len = TERN_BTH_LEN + below(&rnd, round & 1 ? 64 : 10000);
		struct tern_packet pkt;
		u8 bth[TERN_BTH_LEN];

		prandom_bytes_state(&rnd, bth, sizeof(bth));
		bth[1] &= below(&rnd, 8) ? 0xf0 : 0xff;
		if (!tern_header_parse_base(&pkt, bth, len))
			continue;
		accepted++;
		KUNIT_ASSERT_EQ(test, bth[1] & 0xf, 0);
		KUNIT_ASSERT_EQ(test, tern_packet_len(&pkt), len);
		KUNIT_ASSERT_LE(test, tern_header_len(pkt.traits), TERN_MAX_HEADER_LEN);
		KUNIT_ASSERT_LE(test, pkt.payload_len, pkt.opcode < 0xc2 ? 4096 : 9220);
	}
	KUNIT_EXPECT_GT(test, accepted, 1000);
}

static void rnr_times_follow_the_table(struct kunit *test)
{
	static const u32 expected[32] = {
		655360, 10, 20, 30, 40, 60, 80, 120, 160, 240, 320, 480, 640, 960, 1280, 1920, 2560,
		3840, 5120, 7680, 10240, 15360, 20480, 30720, 40960, 61440, 81920, 122880, 163840,
		245760, 327680, 491520,
	};
	unsigned int code;

	for (code = 0; code < ARRAY_SIZE(expected); code++)
		KUNIT_EXPECT_EQ(test, tern_rnr_microseconds(code), expected[code]);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(builds_what_the_specification_draws),
	KUNIT_CASE(puts_the_xrceth_before_the_other_headers),
	KUNIT_CASE(puts_the_feth_between_the_xrceth_and_the_reth),
	KUNIT_CASE(xrc_is_rc_with_an_xrceth_in_each_request),
	KUNIT_CASE(knows_exactly_the_standard_and_terns_own_opcodes),
	KUNIT_CASE(parses_what_it_builds),
	KUNIT_CASE(accepted_packets_account_for_every_byte),
	KUNIT_CASE(rnr_times_follow_the_table),
	{}
};

static struct kunit_suite suite = { .name = "tern_header", .test_cases = cases };
kunit_test_suite(suite);
