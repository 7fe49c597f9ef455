/* SPDX-License-Identifier: GPL-2.0-only */
/* The record of a receiver that keeps early packets and takes them in order, for its SACKs. */
#ifndef TERN_LONG_SCOREBOARD_H
#define TERN_LONG_SCOREBOARD_H

#include <linux/math.h>
#include <tern/recovery/psn.h>
#include <tern/recovery/sack.h>

/**
 * struct tern_long_scoreboard - a sliding bitmap of PSNs; zeroed, it is empty
 * @psn: the start of the window. The owner raises it, after clearing the bits that it passes.
 * @last: the highest PSN that is set. Bits are cleared only from the lowest up.
 * @count: how many bits are set
 * @full: the summary of the words that have every bit set, as in a long SACK
 * @partial: the summary of the other words that are not 0
 * @bits: the ring of words
 */
struct tern_long_scoreboard {
	u32 psn;
	u32 last;
	u32 count;
	u64 full[TERN_LONG_SACK_SLOTS / 64];
	u64 partial[TERN_LONG_SACK_SLOTS / 64];
	u64 bits[TERN_LONG_SACK_SLOTS];
};

/* Whether a SACK for the expected PSN @start, with a bitmap of @words, has a bit for @psn. */
static inline bool tern_sack_reaches(u32 start, u32 words, u32 psn)
{
	return !tern_psn_before(psn, start) && psn - round_down(start, 64) < 64 * words;
}

static inline bool tern_long_scoreboard_has(const struct tern_long_scoreboard *board, u32 psn)
{
	return tern_sack_reaches(board->psn, TERN_LONG_SACK_WORDS, psn) &&
	       board->bits[tern_long_sack_slot(psn)] & BIT_ULL(psn % 64);
}

static inline void tern_long_scoreboard_flip(struct tern_long_scoreboard *board, u32 psn)
{
	u32 slot = tern_long_sack_slot(psn);
	u64 word = board->bits[slot] ^ BIT_ULL(psn % 64), bit = BIT_ULL(slot % 64);

	board->bits[slot] = word;
	board->full[slot / 64] &= ~bit;
	board->partial[slot / 64] &= ~bit;
	if (word == U64_MAX)
		board->full[slot / 64] |= bit;
	else if (word)
		board->partial[slot / 64] |= bit;
}

/* @psn must be within a long SACK's reach, and must not be set. */
static inline void tern_long_scoreboard_set(struct tern_long_scoreboard *board, u32 psn)
{
	if (!board->count++ || tern_psn_before(board->last, psn))
		board->last = psn;
	tern_long_scoreboard_flip(board, psn);
}

/* Clears @psn if it is set. No lower PSN may be set. */
static inline void tern_long_scoreboard_clear(struct tern_long_scoreboard *board, u32 psn)
{
	if (!tern_long_scoreboard_has(board, psn))
		return;
	board->count--;
	tern_long_scoreboard_flip(board, psn);
}

static inline u32 tern_long_scoreboard_write_long(const struct tern_long_scoreboard *board,
						  u32 words, struct tern_long_sack_wire *wire)
{
	u32 count = 0;

	wire->words = cpu_to_be32(words);
	for (u32 i = 0; i < ARRAY_SIZE(board->partial); i++) {
		wire->full[i] = cpu_to_be64(board->full[i]);
		wire->partial[i] = cpu_to_be64(board->partial[i]);
		for (u64 slots = board->partial[i]; slots; slots &= slots - 1)
			wire->bitmap[count++] = cpu_to_be64(board->bits[64 * i + __ffs64(slots)]);
	}
	return tern_long_sack_len(wire);
}

/*
 * Writes a SACK's bitmap, and returns the length of the whole payload. The SACK is a long one only
 * if @long_allowed and a plain one would leave something out.
 */
static inline u32 tern_long_scoreboard_write(const struct tern_long_scoreboard *board,
					     bool long_allowed, union tern_any_sack_wire *wire)
{
	u32 words = board->count ? (board->last - round_down(board->psn, 64)) / 64 + 1 : 0;

	if (words > TERN_SACK_WORDS && long_allowed)
		return TERN_SACK_HEAD + tern_long_scoreboard_write_long(board, words, &wire->tail);

	words = min(words, TERN_SACK_WORDS);
	for (u32 i = 0; i < words; i++)
		wire->plain.bitmap[i] =
			cpu_to_be64(board->bits[tern_long_sack_slot(board->psn + 64 * i)]);
	return TERN_SACK_HEAD + words * sizeof(__be64);
}

#endif /* TERN_LONG_SCOREBOARD_H */
