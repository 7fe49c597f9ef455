// SPDX-License-Identifier: GPL-2.0-only
/* Checks every CRC variant that this CPU supports against the bit-by-bit definition. */
#include <kunit/test.h>
#include <tern/core/crc32.h>

#include "seeded.h"

#define MAX_LEN		4200
#define MAX_SHIFT	64
#define GUARD		0xa5

static u32 crc_bit_by_bit(u32 crc, u8 byte, enum tern_crc kind)
{
	static const u32 polynomials[] = { 0xedb88320, 0x82f63b78, 0xd008 };
	int bit;

	crc ^= byte;
	for (bit = 0; bit < 8; bit++)
		crc = crc >> 1 ^ (crc & 1) * polynomials[kind];
	return crc;
}

static void gives_the_standard_check_value(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, ~tern_crc32(~0U, "123456789", 9), 0xcbf43926);
	KUNIT_EXPECT_EQ(test, ~tern_crc32c(~0U, "123456789", 9), 0xe3069283);
}

static u32 run_variant(const struct tern_crc32_variant *variant, u32 crc, u8 *dst, const u8 *src,
		       u32 len, enum tern_crc kind)
{
	variant = tern_crc32_begin_with(variant);
	crc = variant->run(crc, dst, src, len, kind);
	tern_crc32_end(variant);
	return crc;
}

/* Takes the first 12 bytes as a head. */
static u32 after_head(const struct tern_crc32_variant *variant, u32 crc, u8 *dst, const u8 *src,
		      u32 len, enum tern_crc kind)
{
	variant = tern_crc32_begin_with(variant);
	crc = variant->run_after(tern_crc_head12(crc, src), dst + 12, src + 12, len - 12, kind);
	tern_crc32_end(variant);
	return crc;
}

static void copy_with_variant(const struct tern_crc32_variant *variant, u8 *dst, const u8 *src,
			      u32 len)
{
	variant = tern_crc32_begin_with(variant);
	variant->copy(dst, src, len);
	tern_crc32_end(variant);
}

static void check_variant(struct kunit *test, const struct tern_crc32_variant *variant,
			  enum tern_crc kind)
{
	u8 *message = kunit_kmalloc(test, MAX_LEN, GFP_KERNEL);
	u8 *from = kunit_kmalloc(test, MAX_LEN + MAX_SHIFT, GFP_KERNEL);
	u8 *to = kunit_kmalloc(test, MAX_LEN + MAX_SHIFT + 2, GFP_KERNEL);
	struct rnd_state rnd = seeded(1);
	u32 seed = prandom_u32_state(&rnd), expected = seed, len;

	KUNIT_ASSERT_TRUE(test, message && from && to);
	prandom_bytes_state(&rnd, message, MAX_LEN);

	for (len = 0; len < MAX_LEN; expected = crc_bit_by_bit(expected, message[len++], kind)) {
		u8 *src = from + below(&rnd, MAX_SHIFT), *dst = to + 1 + below(&rnd, MAX_SHIFT);

		/* Try every length up to a few iterations of each loop, and then a sample. */
		if (len > 1100 && len % 1024 && below(&rnd, 16))
			continue;
		memcpy(src, message, len);
		memset(dst - 1, GUARD, len + 2);

		KUNIT_ASSERT_EQ_MSG(test, run_variant(variant, seed, NULL, src, len, kind),
				    expected, "%s, %u bytes", variant->name, len);
		KUNIT_ASSERT_EQ_MSG(test, run_variant(variant, seed, dst, src, len, kind), expected,
				    "%s, copying %u bytes", variant->name, len);
		KUNIT_ASSERT_EQ(test, memcmp(dst, message, len), 0);

		if (len >= 12) {
			memset(dst + 12, GUARD, len - 12);
			KUNIT_ASSERT_EQ_MSG(test, after_head(variant, seed, dst, src, len, kind),
					    expected, "%s, %u with a head", variant->name, len);
			KUNIT_ASSERT_EQ(test, memcmp(dst, message, len), 0);
		}

		memset(dst, GUARD, len);
		copy_with_variant(variant, dst, src, len);
		KUNIT_ASSERT_EQ(test, memcmp(dst, message, len), 0);
		KUNIT_ASSERT_TRUE(test, dst[-1] == GUARD && dst[len] == GUARD);
	}
}

static void variants_agree_with_the_definition(struct kunit *test)
{
	const struct tern_crc32_variant *variant;

	for (variant = tern_crc32_variants; variant->name; variant++) {
		if (!variant->supported()) {
			kunit_info(test, "this CPU cannot run %s", variant->name);
			continue;
		}
		check_variant(test, variant, TERN_CRC32);
		check_variant(test, variant, TERN_CRC32C);
		check_variant(test, variant, TERN_CRC16);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(gives_the_standard_check_value),
	KUNIT_CASE_SLOW(variants_agree_with_the_definition),
	{}
};

static struct kunit_suite suite = { .name = "tern_crc32", .test_cases = cases };
kunit_test_suite(suite);
