/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The headers of RDMAP's atomic requests and responses (RFC 7306), and the arithmetic that a
 * request asks for. DDP carries each header as the whole payload of an untagged frame.
 */
#ifndef TERN_IWARP_DDP_ATOMIC_H
#define TERN_IWARP_DDP_ATOMIC_H

#include <linux/types.h>

#define IWARP_ATOMIC_REQUEST_LEN	52
#define IWARP_ATOMIC_RESPONSE_LEN	12

/* The atomic operation codes. The others are reserved. */
enum iwarp_atomic_op {
	IWARP_FETCH_ADD = 0,
	IWARP_COMPARE_SWAP = 2,
};

/**
 * struct iwarp_atomic - an atomic request, in host order
 * @offset: the tagged offset of the 64-bit word
 * @data: the value to add, or to swap in
 * @mask: for an addition, the top bit of each field of the word: no carry leaves such a bit. For a
 *	swap, the bits that are replaced.
 * @compare: for a swap, the value that the word must have
 * @compare_mask: for a swap, the bits that are compared
 * @stag: the STag of the word's memory
 * @id: the requester's name for the request, which the response repeats
 * @op: an &enum iwarp_atomic_op, or a reserved code
 */
struct iwarp_atomic {
	u64 offset;
	u64 data;
	u64 mask;
	u64 compare;
	u64 compare_mask;
	u32 stag;
	u32 id;
	u8 op;
};

/* The response to an atomic request, in host order: the request's id, and the word's old value. */
struct iwarp_atomic_response {
	u32 id;
	u64 original;
};

void iwarp_atomic_request_build(const struct iwarp_atomic *atomic, u8 *to);

/* Returns false if the request's operation code is reserved. */
bool iwarp_atomic_request_parse(struct iwarp_atomic *atomic, const u8 *from);

void iwarp_atomic_response_build(const struct iwarp_atomic_response *response, u8 *to);
void iwarp_atomic_response_parse(struct iwarp_atomic_response *response, const u8 *from);

/* Returns the value that a word has after the operation, if it had the value @word before. */
u64 iwarp_atomic_apply(const struct iwarp_atomic *atomic, u64 word);

/* Returns true if the masks make the operation a plain 64-bit one, as those of the verbs are. */
static inline bool iwarp_atomic_is_plain(const struct iwarp_atomic *atomic)
{
	if (atomic->op == IWARP_FETCH_ADD)
		return !atomic->mask;
	return !~(atomic->mask & atomic->compare_mask);
}

#endif /* TERN_IWARP_DDP_ATOMIC_H */
