/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The long SACK, for a window that a plain SACK's bitmap cannot cover.
 * Documentation/maintainers/wire/extensions.md specifies the format.
 *
 * The bitmap is a ring of words, in which a PSN always has the same slot. Two summaries have a bit
 * for each slot, and say which words are full and which are partly set. Only the latter travel. So
 * the length and the cost of a long SACK depend on the number of gaps, and not on the window.
 */
#ifndef TERN_LONG_SACK_H
#define TERN_LONG_SACK_H

#include <linux/bitops.h>
#include <linux/minmax.h>
#include <linux/types.h>
#include <asm/byteorder.h>

#define TERN_LONG_SACK_SLOTS	128U

/* The most words that a long SACK covers, from the cumulative PSN rounded down to 64. */
#define TERN_LONG_SACK_WORDS	112U
#define TERN_LONG_SACK_RANGE	(64 * TERN_LONG_SACK_WORDS)

/**
 * struct tern_long_sack_wire - what a long SACK has in place of a plain SACK's bitmap
 * @words: how many words the SACK covers; later ones count as 0
 * @full: the slots whose words have every bit set
 * @partial: the slots whose words are in @bitmap. A slot that is in neither summary has no bit set.
 * @bitmap: those words, in the order of their slots. The packet ends after the last of them.
 */
struct tern_long_sack_wire {
	__be32 words;
	__be64 full[TERN_LONG_SACK_SLOTS / 64];
	__be64 partial[TERN_LONG_SACK_SLOTS / 64];
	__be64 bitmap[TERN_LONG_SACK_WORDS];
} __packed;

/* Returns how many words a long SACK may cover, so that it always fits the path MTU. */
static inline u32 tern_long_sack_words(unsigned int mtu_shift)
{
	return min((1U << mtu_shift) / 8 - 8, TERN_LONG_SACK_WORDS);
}

static inline u32 tern_long_sack_slot(u32 psn)
{
	return psn / 64 % TERN_LONG_SACK_SLOTS;
}

/* Returns the length that @wire has by its own summary, which may be more than its size. */
static inline u32 tern_long_sack_len(const struct tern_long_sack_wire *wire)
{
	u32 words = hweight64(be64_to_cpu(wire->partial[0])) +
		    hweight64(be64_to_cpu(wire->partial[1]));

	return offsetof(struct tern_long_sack_wire, bitmap) + words * sizeof(__be64);
}

/* Returns the word that has @psn. All of tern_long_sack_len() must be valid. */
static inline u64 tern_long_sack_word(const struct tern_long_sack_wire *wire, u32 psn)
{
	u32 slot = tern_long_sack_slot(psn), index;
	u64 partial = be64_to_cpu(wire->partial[slot / 64]), bit = BIT_ULL(slot % 64);

	if (!(partial & bit))
		return be64_to_cpu(wire->full[slot / 64]) & bit ? U64_MAX : 0;
	index = hweight64(partial & (bit - 1));
	if (slot >= 64)
		index += hweight64(be64_to_cpu(wire->partial[0]));
	return be64_to_cpu(wire->bitmap[index]);
}

#endif /* TERN_LONG_SACK_H */
