// SPDX-License-Identifier: GPL-2.0-only
/*
 * The x86-64 variants, which compute the CRCs by carry-less multiplication (CLMUL). crc32_fold.S
 * has the loops and explains the algorithm. This file derives their constants, and tests the CPU's
 * features.
 */
#include <linux/cache.h>
#include <linux/kernel.h>
#include <asm/fpu/api.h>
#include <tern/compat.h>

#include "crc32_impl.h"

#define BLOCK		16	/* the bytes that are folded as one polynomial */

struct fold_constants tern_crc32_constants[TERN_NR_CRCS] __ro_after_init __aligned(BLOCK);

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
	struct fold_constants *rows = &tern_crc32_constants[kind];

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
