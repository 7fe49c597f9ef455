// SPDX-License-Identifier: GPL-2.0-only
/* Raw packets: parsing a frame, its checksums, the Toeplitz hash, and the search for its rules. */
#include <kunit/test.h>
#include <linux/inet.h>

#include "../../drivers/raw/checksum.c"
#include "../../drivers/raw/headers.c"
#include "../../drivers/raw/table.c"
#include "../../drivers/raw/toeplitz.c"
#include "seeded.h"

/* Two VLAN tags, IPv4 with an option, UDP, and four bytes of data. The checksums are zero. */
static const u8 tagged_udp[] =
	"\x02\x00\x00\x00\x00\x02\x02\x00\x00\x00\x00\x01\x88\xa8\xa0\x07\x81\x00\x00\x09\x08\x00"
	"\x46\x20\x00\x24\x00\x01\x40\x00\x3f\x11\x00\x00\xc0\x00\x02\x01\xc0\x00\x02\x02"
	"\x01\x01\x01\x00\x04\xd2\x16\x2e\x00\x0c\x00\x00tern";

/* IPv6 with a hop-by-hop header, and TCP. */
static const u8 extended_tcp[] =
	"\x02\x00\x00\x00\x00\x02\x02\x00\x00\x00\x00\x01\x86\xdd\x6a\xb1\x23\x45\x00\x1c\x00\x05"
	"\x20\x01\x0d\xb8\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01"
	"\x20\x01\x0d\xb8\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02"
	"\x06\x00\x01\x04\x00\x00\x00\x00"
	"\x00\x50\x01\xbb\x00\x00\x00\x01\x00\x00\x00\x00\x50\x02\xff\xff\x00\x00\x00\x00";

static void parses_tags_and_options(struct kunit *test)
{
	struct raw_headers h;
	const struct raw_fields *f = &h.fields;

	raw_headers_parse(&h, tagged_udp, sizeof(tagged_udp) - 1);
	KUNIT_EXPECT_EQ(test, f->layers, RAW_VLAN | RAW_IPV4 | RAW_UDP);
	KUNIT_EXPECT_TRUE(test, ntohs(f->vlan_tag) == 0xa007 && ntohs(f->ether_type) == ETH_P_IP);
	KUNIT_EXPECT_TRUE(test, f->tos == 0x20 && f->ttl == 63 && f->ip_flags == IB_IPV4_DONT_FRAG);
	KUNIT_EXPECT_TRUE(test, ntohs(f->src_port) == 1234 && ntohs(f->dst_port) == 5678);
	KUNIT_EXPECT_TRUE(test, h.network == 22 && h.transport == 46);

	raw_headers_parse(&h, extended_tcp, sizeof(extended_tcp) - 1);
	KUNIT_EXPECT_EQ(test, f->layers, RAW_IPV6 | RAW_TCP);
	KUNIT_EXPECT_TRUE(test, f->tos == 0xab && ntohl(f->flow_label) == 0x12345 && f->ttl == 5);
	KUNIT_EXPECT_TRUE(test, f->protocol == IPPROTO_TCP && ntohs(f->dst_port) == 443);
}

static void fragments_have_no_ports(struct kunit *test)
{
	u8 frame[sizeof(extended_tcp)];
	struct raw_headers h;

	memcpy(frame, tagged_udp, sizeof(tagged_udp));
	frame[28] = IP_MF >> 8;
	raw_headers_parse(&h, frame, sizeof(tagged_udp) - 1);
	KUNIT_EXPECT_EQ(test, h.fields.layers, RAW_VLAN | RAW_IPV4);
	KUNIT_EXPECT_TRUE(test, h.fields.ip_flags == IB_IPV4_MORE_FRAG && !h.fields.dst_port);

	memcpy(frame, extended_tcp, sizeof(extended_tcp));
	frame[20] = NEXTHDR_FRAGMENT;
	raw_headers_parse(&h, frame, sizeof(extended_tcp) - 1);
	KUNIT_EXPECT_TRUE(test, h.fields.layers == RAW_IPV6 && h.fields.protocol == IPPROTO_TCP);
}

static void checksums_are_filled_and_checked(struct kunit *test)
{
	u32 len = sizeof(tagged_udp) - 1;
	u8 frame[sizeof(tagged_udp)];
	struct raw_headers h;

	memcpy(frame, tagged_udp, len);
	raw_headers_parse(&h, frame, len);
	KUNIT_EXPECT_FALSE(test, raw_checksums_hold(&h, frame, len, true));
	raw_checksums_fill(&h, frame, len);
	KUNIT_EXPECT_EQ(test, get_unaligned_be16(frame + 32), 0xb4a3);
	KUNIT_EXPECT_EQ(test, get_unaligned_be16(frame + 52), 0x79fe);
	KUNIT_EXPECT_TRUE(test, raw_checksums_hold(&h, frame, len, false));
	KUNIT_EXPECT_FALSE(test, raw_checksums_hold(&h, frame, len - 1, true));
	frame[len - 1] ^= 1;
	KUNIT_EXPECT_FALSE(test, raw_checksums_hold(&h, frame, len, false));
}

/* Each frame has an allocation of its exact length, so KASAN reports any access beyond it. */
static void damaged_frames_stay_in_bounds(struct kunit *test)
{
	struct rnd_state rnd;
	u32 verified = 0;

	rnd = seeded(1);
	for (int i = 0; i < 20000; i++) {
		u32 whole = (i & 1 ? sizeof(tagged_udp) : sizeof(extended_tcp)) - 1;
		u32 len = i & 2 ? whole : ETH_HLEN + below(&rnd, whole - ETH_HLEN);
		u8 *frame = kmemdup(i & 1 ? tagged_udp : extended_tcp, len, GFP_KERNEL);
		struct raw_headers h;

		KUNIT_ASSERT_NOT_NULL(test, frame);
		frame[below(&rnd, len)] = below(&rnd, 256);
		raw_headers_parse(&h, frame, len);
		raw_checksums_fill(&h, frame, len);
		verified += raw_checksums_hold(&h, frame, len, false);
		kfree(frame);
		KUNIT_ASSERT_TRUE(test, h.network <= len && h.transport < len);
	}
	KUNIT_EXPECT_GT(test, verified, 1000);
}

/* The key and the results are from Microsoft's "Verifying the RSS Hash Calculation". */
static void hashes_the_published_vectors(struct kunit *test)
{
	static const struct {
		const char *source, *destination;
		u16 source_port, destination_port;
		u32 of_addresses, with_ports;
	} *v, vectors[] = {
		{ "66.9.149.187", "161.142.100.80", 2794, 1766, 0x323e8fc2, 0x51ccc178 },
		{ "199.92.111.2", "65.69.140.83", 14230, 4739, 0xd718262a, 0xc626b0ea },
		{ "24.19.198.95", "12.22.207.184", 12898, 38024, 0xd2d0a5de, 0x5c2b394a },
		{ "38.27.205.30", "209.142.163.6", 48228, 2217, 0x82989176, 0xafc7327f },
		{ "153.39.163.191", "202.188.127.2", 44251, 1303, 0x5d1809c5, 0x10e828a2 },
		{ "3ffe:2501:200:1fff::7", "3ffe:2501:200:3::1", 2794, 1766,
		  0x2cc18cd5, 0x40207d3d },
		{ "3ffe:501:8::260:97ff:fe40:efab", "ff02::1", 14230, 4739,
		  0x0f0c461c, 0xdde51bbf },
		{ "3ffe:1900:4545:3:200:f8ff:fe21:67cf", "fe80::200:f8ff:fe21:67cf", 44251, 38024,
		  0x4b61e985, 0x02d1feef },
	};
	struct tern_rx_hash hash = { .key = {
		0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67,
		0x25, 0x3d, 0x43, 0xa3, 0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb,
		0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3, 0x80, 0x30,
		0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa,
	} };

	for (v = vectors; v < vectors + ARRAY_SIZE(vectors); v++) {
		bool ipv6 = strchr(v->source, ':');
		typeof(in4_pton) *parse = ipv6 ? in6_pton : in4_pton;
		struct raw_fields f = {
			.src_port = htons(v->source_port),
			.dst_port = htons(v->destination_port),
			.layers = (ipv6 ? RAW_IPV6 : RAW_IPV4) | RAW_TCP,
		};

		KUNIT_ASSERT_TRUE(test, parse(v->source, -1, f.src_ip.s6_addr, -1, NULL) &&
				  parse(v->destination, -1, f.dst_ip.s6_addr, -1, NULL));
		hash.fields = (ipv6 ? HASH_IPV6 : HASH_IPV4) | HASH_TCP;
		KUNIT_EXPECT_EQ(test, raw_toeplitz_hash(&hash, &f), v->with_ports);
		/* The frame has no UDP ports, so only its addresses count. */
		hash.fields ^= HASH_TCP | HASH_UDP;
		KUNIT_EXPECT_EQ(test, raw_toeplitz_hash(&hash, &f), v->of_addresses);
		hash.fields = ipv6 ? HASH_IPV4 : HASH_IPV6;
		KUNIT_EXPECT_EQ(test, raw_toeplitz_hash(&hash, &f), 0);
	}
}

#define MODEL_RULES	48

struct model_rule {
	struct raw_rule rule;
	struct raw_shape shape;
	bool present;
};

static void note_hit(const struct raw_rule *rule, void *hits)
{
	*(u64 *)hits |= BIT_ULL(rule->tag);
}

/* Each rank has one mask, so that the order among groups of equal rank does not matter. */
static void add_random_rule(struct kunit *test, struct raw_table *table, struct model_rule *m,
			    struct rnd_state *rnd)
{
	u32 rank = below(rnd, 12);

	m->shape = (struct raw_shape) { .rank = rank, .traps = rank % 3 };
	m->shape.mask.ttl = 15 - rank;
	m->rule.key.value.ttl = below(rnd, 16) & m->shape.mask.ttl;
	m->rule.target = m;
	KUNIT_ASSERT_EQ(test, raw_table_insert(table, &m->shape, &m->rule).reason, 0);
}

/* Returns the rules that a linear search finds, and whether one of them traps. */
static u64 search_linearly(const struct model_rule *rules, u8 ttl, bool *trapped)
{
	u64 hits = 0;

	*trapped = false;
	for (u32 rank = 0; rank < 12 && !*trapped; rank++) {
		for (const struct model_rule *m = rules; m < rules + MODEL_RULES; m++) {
			if (!m->present || m->shape.rank != rank ||
			    (ttl & m->shape.mask.ttl) != m->rule.key.value.ttl)
				continue;
			hits |= BIT_ULL(m->rule.tag);
			*trapped |= m->shape.traps;
		}
	}
	return hits;
}

static void table_agrees_with_a_linear_search(struct kunit *test)
{
	struct model_rule *rules = kunit_kcalloc(test, MODEL_RULES, sizeof(*rules), GFP_KERNEL);
	struct raw_table *table = kunit_kzalloc(test, sizeof(*table), GFP_KERNEL);
	struct rnd_state rnd;

	KUNIT_ASSERT_TRUE(test, rules && table && !raw_table_init(table));
	rnd = seeded(2);
	for (int step = 0; step < 3000; step++) {
		struct raw_fields f = { .ttl = below(&rnd, 16), .tos = below(&rnd, 256) };
		struct model_rule *m = &rules[below(&rnd, MODEL_RULES)];
		bool trapped, should_trap;
		u64 hits = 0;

		m->rule.tag = m - rules;
		if (m->present)
			raw_table_remove(table, &m->rule);
		else
			add_random_rule(test, table, m, &rnd);
		m->present = !m->present;

		rcu_read_lock();
		trapped = raw_table_match(table, RAW_NORMAL, &f, note_hit, &hits);
		rcu_read_unlock();
		KUNIT_EXPECT_EQ(test, hits, search_linearly(rules, f.ttl, &should_trap));
		KUNIT_EXPECT_EQ(test, trapped, should_trap);
	}

	for (int i = 0; i < MODEL_RULES; i++)
		if (rules[i].present)
			raw_table_remove(table, &rules[i].rule);
	KUNIT_EXPECT_TRUE(test, !table->nr_groups && !table->nr_untrapping);
	raw_table_destroy(table);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(parses_tags_and_options),
	KUNIT_CASE(fragments_have_no_ports),
	KUNIT_CASE(checksums_are_filled_and_checked),
	KUNIT_CASE(damaged_frames_stay_in_bounds),
	KUNIT_CASE(hashes_the_published_vectors),
	KUNIT_CASE(table_agrees_with_a_linear_search),
	{}
};

static struct kunit_suite suite = { .name = "tern_raw", .test_cases = cases };
kunit_test_suite(suite);
