/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Lets drivers/recovery and tests/kunit/network.c run as a program. The kernel's tools/include has
 * the lists, trees, hashes and random numbers, so a seed gives the same run as it does in KUnit.
 */
#include <linux/bitops.h>
#include <linux/export.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/math64.h>
#include <linux/sizes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define U8_MAX			UINT8_MAX
#define S32_MAX			INT32_MAX
#define U32_MAX			UINT32_MAX
#define U64_MAX			UINT64_MAX

#undef min_t
#undef max_t
#define min_t(type, a, b)		min((type)(a), (type)(b))
#define max_t(type, a, b)		max((type)(a), (type)(b))
#define clamp_t(type, a, low, high)	min_t(type, max_t(type, a, low), high)

static inline u64 min_not_zero(u64 a, u64 b)
{
	return min(a - 1, b - 1) + 1;
}

#undef hweight64
#define hweight64		__builtin_popcountll
#define __ffs64			__builtin_ctzll
#define int_sqrt(a)		((u32)__builtin_sqrt(a))
#define div64_u64(a, b)		((u64)(a) / (u64)(b))
#define sign_extend32		sign_extend64
#define cond_resched()		((void)0)

#ifndef list_entry_is_head
#define list_entry_is_head(entry, head, member) \
	({ __auto_type _entry = (entry); _entry == list_entry(head, typeof(*_entry), member); })
#endif

#define GFP_KERNEL		0
#define kmalloc(size, ...)	malloc(size)
#define kvcalloc(n, size, ...)	calloc(n, size)
#define kfree			free
#define kvfree			free

struct kunit;

/* The program ends soon, so the memory that belongs to a test is never freed. */
static inline void *kunit_kzalloc(struct kunit *test, size_t size, int flags)
{
	return calloc(1, size);
}

#define kunit_add_action_or_reset(...)		0
#define kunit_release_action(test, action, arg)	((void)(test), (action)(arg))
#define KUNIT_ASSERT_TRUE(test, a)		((void)(test), assert(a))
#define KUNIT_ASSERT_NOT_NULL			KUNIT_ASSERT_TRUE
#define KUNIT_ASSERT_EQ(test, a, b)		KUNIT_ASSERT_TRUE(test, (a) == (b))
#define KUNIT_ASSERT_LT(test, a, b)		KUNIT_ASSERT_TRUE(test, (a) < (b))
