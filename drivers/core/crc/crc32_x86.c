// SPDX-License-Identifier: GPL-2.0-only
/*
 * The x86-64 variants, which compute the CRCs by carry-less multiplication (CLMUL). crc32_fold.S
 * has the loops and explains the algorithm. This file derives their constants, tests the CPU's
 * features, and handles the lengths that the loops cannot.
 */
#include <linux/cache.h>
#include <linux/kernel.h>
#include <linux/linkage.h>
#include <linux/string.h>
#include <asm/fpu/api.h>
#include <tern/compat.h>

#include "crc32_impl.h"

#define BLOCK		16	/* the bytes that are folded as one polynomial */
#define COPY_STEP	128	/* the bytes in one step of copy_avx.S */
#define FOLD_ROWS	5	/* distances from one block to four 64-byte vectors */

/**
 * struct fold_constants - the multipliers for one CRC, whose polynomial is P; all are bit-reflected
 * @factors: row n folds a block forward by 16 << n bytes. It has one factor for the block's first
 *	eight bytes and one for its last eight.
 * @shorten: x^95 mod P, which reduces the last block from 128 bits to 96
 * @reciprocal: the quotient of x^95 / P, for the Barrett reduction
 * @polynomial: P without its x^32 term, for the Barrett reduction; then padding
 *
 * crc32_fold.S addresses this structure as rows of 16 bytes.
 */
struct fold_constants {
	u64 factors[FOLD_ROWS][2];
	u64 shorten;
	u64 reciprocal;
	u64 polynomial[2];
};

static struct fold_constants constants[TERN_NR_CRCS] __ro_after_init __aligned(BLOCK);

/* Like a variant's run(), but @len must be a multiple of BLOCK and at least four vectors. */
typedef u32 fold_t(u32 crc, void *dst, const void *src, size_t len,
		   const struct fold_constants *rows);

typedef u32 fold_after_t(struct tern_crc_head head, void *dst, const void *src, size_t len,
			 const struct fold_constants *rows);

asmlinkage fold_t tern_crc32_fold16, tern_crc32_fold32, tern_crc32_fold64;
asmlinkage fold_after_t tern_crc32_fold_after16, tern_crc32_fold_after32, tern_crc32_fold_after64;

/* @len must be at least COPY_STEP. */
asmlinkage void tern_copy_steps(void *dst, const void *src, size_t len);

/* Returns x^n mod P. */
static u32 __init crc32_power_of_x(unsigned int n, enum tern_crc kind)
{
	u32 power = 1U << 31;

	while (n--)
		power = tern_crc32_times_x(power, kind);
	return power;
}

void __init tern_crc32_x86_init(enum tern_crc kind)
{
	struct fold_constants *rows = &constants[kind];

	/*
	 * Read as a reflected 128-bit value, the CLMUL of a reflected 64-bit and a reflected 32-bit
	 * value is their product times x^33. So each exponent is lowered by 33.
	 */
	for (int row = 0; row < FOLD_ROWS; row++) {
		unsigned int bits = 8 * BLOCK << row;

		rows->factors[row][0] = crc32_power_of_x(bits + 64 - 33, kind);
		rows->factors[row][1] = crc32_power_of_x(bits - 33, kind);
	}

	rows->shorten = crc32_power_of_x(95, kind);
	/* In long division, each bit of the quotient is the top bit of the remainder so far. */
	for (int bit = 0; bit < 64; bit++)
		rows->reciprocal |= (u64)(crc32_power_of_x(31 + bit, kind) & 1) << bit;
	/* The shift lines the product with the quotient up with the dividend. */
	rows->polynomial[0] = (u64)tern_crc32_polynomial(kind) << 1;
}

/* Claims the vector registers until tern_vectors_end(). Returns false if this context cannot. */
bool tern_vectors_begin(void)
{
	if (!irq_fpu_usable())
		return false;
	/* Integer vector instructions need neither MXCSR nor the x87 control word to be set up. */
	kernel_fpu_begin_mask(0);
	return true;
}

void tern_vectors_end(void)
{
	kernel_fpu_end();
}

bool tern_crc32_has_clmul128(void)
{
	return boot_cpu_has(X86_FEATURE_PCLMULQDQ) && boot_cpu_has(X86_FEATURE_AVX) &&
	       cpu_has_xfeatures(XFEATURE_MASK_SSE | XFEATURE_MASK_YMM, NULL);
}

bool tern_crc32_has_clmul256(void)
{
	return tern_crc32_has_clmul128() && boot_cpu_has(X86_FEATURE_VPCLMULQDQ) &&
	       boot_cpu_has(X86_FEATURE_AVX2);
}

bool tern_crc32_has_clmul512(void)
{
	return tern_crc32_has_clmul256() && boot_cpu_has(X86_FEATURE_AVX512F) &&
	       cpu_has_xfeatures(XFEATURE_MASK_AVX512, NULL);
}

/*
 * Folds the whole blocks, and leaves the remaining bytes to the scalar code. This is out of line so
 * that the usual case, with no such bytes, can end in a tail call.
 */
static noinline u32 crc32_fold_with_tail(fold_t *fold, u32 crc, void *dst, const void *src,
					 size_t len, enum tern_crc kind)
{
	size_t bulk = len - len % BLOCK;

	crc = fold(crc, dst, src, bulk, &constants[kind]);
	return tern_crc32_scalar(crc, dst ? dst + bulk : NULL, src + bulk, len - bulk, kind);
}

static __always_inline u32 crc32_fold(fold_t *fold, u32 crc, void *dst, const void *src,
				      size_t len, enum tern_crc kind)
{
	if (len % BLOCK)
		return crc32_fold_with_tail(fold, crc, dst, src, len, kind);
	return fold(crc, dst, src, len, &constants[kind]);
}

/* Each width needs four of its vectors, and passes shorter data to the next narrower variant. */
u32 tern_crc32_clmul128(u32 crc, void *dst, const void *src, size_t len, enum tern_crc kind)
{
	if (len < 4 * BLOCK)
		return tern_crc32_scalar(crc, dst, src, len, kind);
	return crc32_fold(tern_crc32_fold16, crc, dst, src, len, kind);
}

u32 tern_crc32_clmul256(u32 crc, void *dst, const void *src, size_t len, enum tern_crc kind)
{
	if (len < 8 * BLOCK)
		return tern_crc32_clmul128(crc, dst, src, len, kind);
	return crc32_fold(tern_crc32_fold32, crc, dst, src, len, kind);
}

u32 tern_crc32_clmul512(u32 crc, void *dst, const void *src, size_t len, enum tern_crc kind)
{
	if (len < 16 * BLOCK)
		return tern_crc32_clmul256(crc, dst, src, len, kind);
	return crc32_fold(tern_crc32_fold64, crc, dst, src, len, kind);
}

/* At a length that the loop cannot take as it is, the head goes through the tables. */
u32 tern_crc32_clmul128_after(struct tern_crc_head head, void *dst, const void *src, size_t len,
			      enum tern_crc kind)
{
	if (len % BLOCK || len < 4 * BLOCK)
		return tern_crc32_clmul128(tern_crc32_of_head(head, kind), dst, src, len, kind);
	return tern_crc32_fold_after16(head, dst, src, len, &constants[kind]);
}

u32 tern_crc32_clmul256_after(struct tern_crc_head head, void *dst, const void *src, size_t len,
			      enum tern_crc kind)
{
	if (len % BLOCK || len < 8 * BLOCK)
		return tern_crc32_clmul256(tern_crc32_of_head(head, kind), dst, src, len, kind);
	return tern_crc32_fold_after32(head, dst, src, len, &constants[kind]);
}

u32 tern_crc32_clmul512_after(struct tern_crc_head head, void *dst, const void *src, size_t len,
			      enum tern_crc kind)
{
	if (len % BLOCK || len < 16 * BLOCK)
		return tern_crc32_clmul512(tern_crc32_of_head(head, kind), dst, src, len, kind);
	return tern_crc32_fold_after64(head, dst, src, len, &constants[kind]);
}

/* At the length of a packet, a vector copy starts faster than the "rep movsb" of memcpy(). */
void tern_copy_avx(void *dst, const void *src, size_t len)
{
	if (len < COPY_STEP)
		memcpy(dst, src, len);
	else
		tern_copy_steps(dst, src, len);
}
