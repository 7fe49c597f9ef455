// SPDX-License-Identifier: GPL-2.0-only
/*
 * Builds and parses the headers of RDMAP's atomic requests and responses, and computes the masked
 * FetchAdd and CmpSwap operations (RFC 7306). Every field is big-endian on the wire, while the
 * word in memory has the responder's own byte order.
 */
#include <linux/bits.h>
#include <linux/build_bug.h>
#include <asm/byteorder.h>

#include "atomic.h"

/* The other bits of a request's first word are reserved. */
#define ATOMIC_OP	GENMASK(3, 0)

struct wire_atomic_request {
	__be32 op;
	__be32 id;
	__be32 stag;
	__be64 offset;
	__be64 data;
	__be64 mask;
	__be64 compare;
	__be64 compare_mask;
} __packed;

struct wire_atomic_response {
	__be32 id;
	__be64 original;
} __packed;

static_assert(sizeof(struct wire_atomic_request) == IWARP_ATOMIC_REQUEST_LEN);
static_assert(sizeof(struct wire_atomic_response) == IWARP_ATOMIC_RESPONSE_LEN);

void iwarp_atomic_request_build(const struct iwarp_atomic *atomic, u8 *to)
{
	*(struct wire_atomic_request *)to = (struct wire_atomic_request) {
		.op = cpu_to_be32(atomic->op),
		.id = cpu_to_be32(atomic->id),
		.stag = cpu_to_be32(atomic->stag),
		.offset = cpu_to_be64(atomic->offset),
		.data = cpu_to_be64(atomic->data),
		.mask = cpu_to_be64(atomic->mask),
		.compare = cpu_to_be64(atomic->compare),
		.compare_mask = cpu_to_be64(atomic->compare_mask),
	};
}

bool iwarp_atomic_request_parse(struct iwarp_atomic *atomic, const u8 *from)
{
	const struct wire_atomic_request *wire = (const struct wire_atomic_request *)from;

	*atomic = (struct iwarp_atomic) {
		.op = be32_to_cpu(wire->op) & ATOMIC_OP,
		.id = be32_to_cpu(wire->id),
		.stag = be32_to_cpu(wire->stag),
		.offset = be64_to_cpu(wire->offset),
		.data = be64_to_cpu(wire->data),
		.mask = be64_to_cpu(wire->mask),
		.compare = be64_to_cpu(wire->compare),
		.compare_mask = be64_to_cpu(wire->compare_mask),
	};
	return atomic->op == IWARP_FETCH_ADD || atomic->op == IWARP_COMPARE_SWAP;
}

void iwarp_atomic_response_build(const struct iwarp_atomic_response *response, u8 *to)
{
	struct wire_atomic_response *wire = (struct wire_atomic_response *)to;

	wire->id = cpu_to_be32(response->id);
	wire->original = cpu_to_be64(response->original);
}

void iwarp_atomic_response_parse(struct iwarp_atomic_response *response, const u8 *from)
{
	const struct wire_atomic_response *wire = (const struct wire_atomic_response *)from;

	response->id = be32_to_cpu(wire->id);
	response->original = be64_to_cpu(wire->original);
}

u64 iwarp_atomic_apply(const struct iwarp_atomic *atomic, u64 word)
{
	u64 data = atomic->data, mask = atomic->mask;

	/*
	 * With the top bit of each field cleared in both operands, a carry enters that bit and goes
	 * no further. The operands' own top bits are then added without a carry.
	 */
	if (atomic->op == IWARP_FETCH_ADD)
		return ((word & ~mask) + (data & ~mask)) ^ ((word ^ data) & mask);
	if ((word ^ atomic->compare) & atomic->compare_mask)
		return word;
	return (word & ~mask) | (data & mask);
}
