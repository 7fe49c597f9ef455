// SPDX-License-Identifier: GPL-2.0-only
/*
 * Feeds the fuzzer's input straight to iWARP's parsers, and checks their results. Through a
 * socket, nearly every bad message would cost a new connection.
 */
#include <linux/slab.h>

#include "../../../drivers/iwarp/ddp/atomic.c"
#include "../../../drivers/iwarp/ddp/header.c"
#include "../../../drivers/iwarp/mpa/startup.c"
#include "fuzz.h"

/*
 * Whatever the peer says, the terms must be within both ends' limits, with at most one RTR
 * message.
 */
static bool fuzz_negotiation_holds(const struct mpa_message *theirs)
{
	struct mpa_message ours = {
		.revision = 2, .enhanced = true, .peer_to_peer = true,
		.rtr = MPA_RTR_WRITE | MPA_RTR_READ, .ird = 4, .ord = 4,
	};
	struct mpa_terms terms;

	if (!theirs->reply) {
		mpa_make_reply(theirs, &ours);
		mpa_negotiate(theirs, &ours, false, &terms);
	} else if (mpa_negotiate(&ours, theirs, true, &terms) != MPA_AGREED) {
		return true;
	}
	return terms.ord <= min_t(u16, 4, theirs->ird) && terms.ird <= TERN_MAX_RD_ATOMIC &&
	       hweight8(terms.rtr) == theirs->peer_to_peer;
}

static bool fuzz_mpa_startup(bool reply, const u8 *bytes, u32 len)
{
	struct mpa_message message;
	int missing = mpa_startup_parse(&message, reply, bytes, len);

	if (missing)
		return missing == -EPROTO || len + missing <= MPA_MAX_STARTUP_LEN;
	return message.data + message.data_len <= (void *)bytes + len &&
	       fuzz_negotiation_holds(&message);
}

/*
 * An accepted frame has the length that it states, and is rebuilt the same but for reserved bits.
 */
static bool fuzz_headers(const u8 *bytes)
{
	u8 rebuilt[IWARP_MAX_TERMINATE_LEN];
	struct iwarp_frame frame;
	enum iwarp_error error = iwarp_headers_parse(&frame, bytes);
	u32 len;

	if (error != IWARP_NO_ERROR)
		return iwarp_terminate_build(error, bytes, rebuilt) <= sizeof(rebuilt);
	len = iwarp_headers_build(&frame, rebuilt);
	return len + frame.payload_len == MPA_LENGTH_LEN + get_unaligned_be16(bytes) &&
	       frame.payload_len <= U16_MAX && !memcmp(rebuilt + 4, bytes + 4, len - 4);
}

/* An accepted atomic request is rebuilt the same, and a swap changes only the bits of its mask. */
static bool fuzz_atomic(const u8 *bytes)
{
	u8 rebuilt[IWARP_ATOMIC_REQUEST_LEN];
	struct iwarp_atomic atomic;
	u64 changed;

	if (!iwarp_atomic_request_parse(&atomic, bytes))
		return true;
	iwarp_atomic_request_build(&atomic, rebuilt);
	changed = iwarp_atomic_apply(&atomic, atomic.compare) ^ atomic.compare;
	return !memcmp(rebuilt + 4, bytes + 4, sizeof(rebuilt) - 4) &&
	       (atomic.op == IWARP_FETCH_ADD || !(changed & ~atomic.mask));
}

static int fuzz_dispatch(enum fuzz_parser parser, const u8 *bytes, u32 len)
{
	struct iwarp_frame offending;

	if (parser <= FUZZ_MPA_REPLY)
		return fuzz_mpa_startup(parser == FUZZ_MPA_REPLY, bytes, len) ? 0 : -EDOM;
	if (parser == FUZZ_FRAME && len == IWARP_READ_REQUEST_LEN)
		return fuzz_headers(bytes) ? 0 : -EDOM;
	if (parser == FUZZ_ATOMIC && len == IWARP_ATOMIC_REQUEST_LEN)
		return fuzz_atomic(bytes) ? 0 : -EDOM;
	if (parser != FUZZ_TERMINATE || len != IWARP_MAX_TERMINATE_LEN)
		return -EINVAL;
	return iwarp_terminate_parse(bytes, &offending) == get_unaligned_be16(bytes) ? 0 : -EDOM;
}

/* The copy has no spare byte, so KASAN sees any read beyond it. */
ssize_t fuzz_parse(struct file *file, const char __user *from, size_t len, loff_t *position)
{
	u8 *bytes = len && len <= PAGE_SIZE ? memdup_user(from, len) : ERR_PTR(-EINVAL);
	int err;

	if (IS_ERR(bytes))
		return PTR_ERR(bytes);
	err = fuzz_dispatch(bytes[0], bytes + 1, len - 1);
	kfree(bytes);
	return err ?: (ssize_t)len;
}
