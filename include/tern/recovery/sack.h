/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The selective acknowledgment (SACK) of RC's selective repeat and of SRD. It has a cumulative
 * PSN and a bitmap, where TCP has a list of ranges. The format is Tern's own.
 * Documentation/maintainers/wire/extensions.md specifies it.
 */
#ifndef TERN_SACK_H
#define TERN_SACK_H

#include <linux/minmax.h>
#include <linux/types.h>
#include <asm/byteorder.h>
#include <tern/recovery/long_sack.h>

/* The bitmap covers TERN_SACK_RANGE PSNs, from the cumulative PSN rounded down to 64. */
#define TERN_SACK_WORDS	16U
#define TERN_SACK_RANGE	(64 * TERN_SACK_WORDS)

/* The most PSNs that a sender may have outstanding. They fit the bitmap whatever the rounding. */
#define TERN_MAX_SPAN	(TERN_SACK_RANGE - 64)

/**
 * struct tern_sack - a SACK in host byte order
 * @psn: the PSN that the receiver expects; it has executed all earlier packets
 * @echo: the payload of the tail-loss probe that this SACK responds to, or 0
 * @marks: the number of packets that have ever arrived with an ECN mark, modulo 2^16
 * @duplicates: the number of duplicates that have ever arrived, modulo 2^16. As with TCP's
 *	D-SACK, an increase tells the sender that a retransmission was spurious.
 * @words: the number of valid words in the bitmap; the others count as 0
 * @tail: if there are more than %TERN_SACK_WORDS, the long SACK that has them instead of @bitmap
 * @bitmap: the later packets that have arrived. Bit 0 is @psn, rounded down to a multiple of 64.
 */
struct tern_sack {
	u32 psn;
	u32 echo;
	u16 marks;
	u16 duplicates;
	u32 words;
	const struct tern_long_sack_wire *tail;
	u64 bitmap[TERN_SACK_WORDS];
};

/* The payload of a SACK packet, which ends after the valid words. The PSN is in the header. */
struct tern_sack_wire {
	__be32 echo;
	__be16 marks;
	__be16 duplicates;
	__be64 bitmap[TERN_SACK_WORDS];
};

#define TERN_SACK_HEAD	((u32)offsetof(struct tern_sack_wire, bitmap))

/* The payload of a plain or a long SACK. Only a plain one's length is a multiple of 8. */
union tern_any_sack_wire {
	struct tern_sack_wire plain;
	struct {
		u8 head[TERN_SACK_HEAD];
		struct tern_long_sack_wire tail;
	};
};

/* Returns whether a plain SACK's payload can have @len bytes. */
static inline bool tern_sack_fits(u32 len)
{
	return len >= TERN_SACK_HEAD && len <= sizeof(struct tern_sack_wire) &&
	       !(len % sizeof(__be64));
}

/* Decodes a payload. The caller has checked @len with tern_sack_fits(). */
static inline void tern_sack_read(struct tern_sack *sack, u32 psn,
				  const struct tern_sack_wire *wire, u32 len)
{
	sack->psn = psn;
	sack->echo = be32_to_cpu(wire->echo);
	sack->marks = be16_to_cpu(wire->marks);
	sack->duplicates = be16_to_cpu(wire->duplicates);
	sack->words = (len - TERN_SACK_HEAD) / sizeof(__be64);
	for (u32 i = 0; i < sack->words; i++)
		sack->bitmap[i] = be64_to_cpu(wire->bitmap[i]);
}

/*
 * Decodes a long SACK's payload, or returns false if it is malformed. @len is at most the size of
 * @wire, which @sack then refers to.
 */
static inline bool tern_sack_read_long(struct tern_sack *sack, u32 psn,
				       const union tern_any_sack_wire *wire, u32 len)
{
	if (len < offsetof(union tern_any_sack_wire, tail.bitmap) ||
	    len != TERN_SACK_HEAD + tern_long_sack_len(&wire->tail))
		return false;
	tern_sack_read(sack, psn, &wire->plain, TERN_SACK_HEAD);
	sack->words = be32_to_cpu(wire->tail.words);
	sack->tail = &wire->tail;
	return sack->words > TERN_SACK_WORDS && sack->words <= TERN_LONG_SACK_WORDS;
}

/* Encodes everything but the PSN, and returns the length of the payload. */
static inline u32 tern_sack_write(const struct tern_sack *sack, struct tern_sack_wire *wire)
{
	wire->echo = cpu_to_be32(sack->echo);
	wire->marks = cpu_to_be16(sack->marks);
	wire->duplicates = cpu_to_be16(sack->duplicates);
	for (u32 i = 0; i < sack->words; i++)
		wire->bitmap[i] = cpu_to_be64(sack->bitmap[i]);
	return TERN_SACK_HEAD + sack->words * sizeof(__be64);
}

/* Returns a PSN from which on the SACK acknowledges nothing. */
static inline u32 tern_sack_end(const struct tern_sack *sack)
{
	return sack->words ? (sack->psn & ~63U) + 64 * sack->words : sack->psn;
}

static inline u64 tern_sack_word(const struct tern_sack *sack, u32 index)
{
	if (index >= sack->words)
		return 0;
	if (sack->words > TERN_SACK_WORDS)
		return tern_long_sack_word(sack->tail, sack->psn + 64 * index);
	return sack->bitmap[index];
}

/* Returns 64 bits of the bitmap, in which bit n stands for @psn + n. Bits out of range are 0. */
static inline u64 tern_sack_bits(const struct tern_sack *sack, u32 psn)
{
	s32 offset = psn - (sack->psn & ~63U);
	u32 word = offset >> 6, shift = offset & 63;
	u64 bits = tern_sack_word(sack, word) >> shift;

	if (shift)
		bits |= tern_sack_word(sack, word + 1) << (64 - shift);
	return bits;
}

#endif /* TERN_SACK_H */
