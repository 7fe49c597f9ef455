/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * void tern_copy_avx(void *dst, const void *src, size_t len)
 *
 * Copies through the AVX registers, in steps of 256 bytes. At the length of a packet, that starts
 * faster than the "rep movsb" of memcpy(). Stores that cross cache lines are slow, so the steps
 * start at an aligned address. The first vector and the last 128 bytes may overlap their
 * neighbours. The caller has claimed the vector registers.
 */
#include <linux/cfi_types.h>
#include <linux/linkage.h>

#define DST	%rdi
#define SRC	%rsi
#define LEN	%rdx
#define AT	%rax

/* Copies the 128 bytes at "offset" from the offset in register "at". */
.macro half_step at, offset
.irp n, 0, 1, 2, 3
	vmovdqu		\offset + 32 * \n(SRC, \at), %ymm\n
.endr
.irp n, 0, 1, 2, 3
	vmovdqu		%ymm\n, \offset + 32 * \n(DST, \at)
.endr
.endm

	.text

SYM_TYPED_FUNC_START(tern_copy_avx)
	cmp		$128, LEN
	jb		4f
	vmovdqu		(SRC), %ymm0
	vmovdqu		%ymm0, (DST)
	mov		DST, AT
	neg		AT
	and		$31, AT

	/* LEN becomes the last offset at which a whole step can start. */
	sub		$256, LEN
	cmp		LEN, AT
	jg		2f
1:
	half_step	AT, 0
	half_step	AT, 128
	add		$256, AT
	cmp		LEN, AT
	jle		1b
2:
	/* Fewer than 256 bytes are left, and LEN becomes the offset of the last 128. */
	add		$128, LEN
	cmp		LEN, AT
	jge		3f
	half_step	AT, 0
3:
	half_step	LEN, 0
	vzeroupper
	RET
4:
	/* Only the odd ends of long copies are this short. */
	mov		LEN, %rcx
	rep movsb
	RET
SYM_FUNC_END(tern_copy_avx)
