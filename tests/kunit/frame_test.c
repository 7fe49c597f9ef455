// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tests iWARP's parser of DDP and RDMAP headers, the arithmetic of its atomics, and MPA's receiver,
 * which must find the same frames however TCP has cut the stream into skbs.
 */
#include <kunit/test.h>

#include "../../drivers/iwarp/ddp/atomic.c"
#include "../../drivers/iwarp/ddp/header.c"
#include "../../drivers/iwarp/mpa/rx.c"
#include "seeded.h"

#define FRAMES		6
#define MAX_PAYLOAD	70
#define FIRST_SEQ	(U32_MAX - 100)

#define LONGEST_SHORT	(IWARP_UNTAGGED_LEN + IWARP_ATOMIC_REQUEST_LEN)

static void only_the_twelve_opcodes_pass_and_only_whole(struct kunit *test)
{
	static const u8 fixed_len[16] = { [1] = 48, [8] = 28, [9] = 28, [10] = 72, [11] = 32 };
	static const u8 queue[16] = { [1] = 1, [7] = 2, [10] = 1, [11] = 3 };
	u32 control, len, passed = 0;

	for (control = 0; control < 4 * 256; control++) {
		for (len = MPA_LENGTH_LEN; len <= LONGEST_SHORT + 4; len++) {
			u8 bytes[IWARP_READ_REQUEST_LEN] = {
				0, len - 2, control >> 8 << 6 | 1, control
			};
			u8 opcode = control & 15;
			struct iwarp_frame frame;

			bytes[11] = queue[opcode];
			if (iwarp_headers_parse(&frame, bytes) != IWARP_NO_ERROR)
				continue;
			KUNIT_ASSERT_TRUE(test, (control & 0xc0) == 0x40 && frame.opcode == opcode);
			KUNIT_ASSERT_EQ(test, control >> 9, iwarp_is_tagged(opcode));
			KUNIT_ASSERT_GE(test, len, iwarp_header_len(opcode));
			KUNIT_ASSERT_EQ(test, frame.payload_len, len - iwarp_header_len(opcode));
			if (fixed_len[opcode])
				KUNIT_ASSERT_TRUE(test, len == fixed_len[opcode] && frame.last);
			passed |= BIT(opcode);
		}
	}
	KUNIT_EXPECT_EQ(test, passed, 0xfff);
}

/* The result is compared with that of a ripple-carry adder. */
static void masked_addition_drops_the_marked_carries(struct kunit *test)
{
	struct rnd_state rnd;

	prandom_seed_state(&rnd, 1);
	for (u32 round = 0; round < 2000; round++) {
		struct iwarp_atomic atomic = { .op = IWARP_FETCH_ADD, .mask = U64_MAX };
		u64 random[8], sum = 0, carry = 0;

		prandom_bytes_state(&rnd, random, sizeof(random));
		atomic.data = round % 2 ? random[1] : -random[0];
		for (u32 i = 0; i < round % 7; i++)
			atomic.mask &= random[2 + i];
		for (u32 bit = 0; bit < 64; bit++) {
			u64 column = (random[0] >> bit & 1) + (atomic.data >> bit & 1) + carry;

			sum |= (column & 1) << bit;
			carry = atomic.mask >> bit & 1 ? 0 : column >> 1;
		}
		KUNIT_ASSERT_EQ(test, iwarp_atomic_apply(&atomic, random[0]), sum);
		KUNIT_ASSERT_EQ(test, iwarp_atomic_is_plain(&atomic), !atomic.mask);
	}
}

static void masked_swap_compares_and_replaces_the_marked_bits(struct kunit *test)
{
	const u64 word = 0x0123456789abcdef;

	for (u32 bit = 0; bit < 64; bit++) {
		struct iwarp_atomic atomic = {
			.op = IWARP_COMPARE_SWAP, .data = ~word, .mask = U64_MAX,
			.compare = word ^ BIT_ULL(bit), .compare_mask = U64_MAX,
		};

		KUNIT_ASSERT_TRUE(test, iwarp_atomic_is_plain(&atomic));
		KUNIT_ASSERT_EQ(test, iwarp_atomic_apply(&atomic, word), word);
		atomic.compare_mask = ~BIT_ULL(bit);
		KUNIT_ASSERT_FALSE(test, iwarp_atomic_is_plain(&atomic));
		KUNIT_ASSERT_EQ(test, iwarp_atomic_apply(&atomic, word), ~word);

		atomic.compare = word;
		atomic.compare_mask = U64_MAX;
		atomic.mask = BIT_ULL(bit);
		KUNIT_ASSERT_FALSE(test, iwarp_atomic_is_plain(&atomic));
		KUNIT_ASSERT_EQ(test, iwarp_atomic_apply(&atomic, word), word ^ BIT_ULL(bit));
	}
}

/*
 * Valid frames, and a receive queue. The counts are of bytes that have left the queue, of bytes
 * that have entered it, and of frames that have been parsed.
 */
struct stream {
	u8 bytes[FRAMES * (IWARP_READ_REQUEST_LEN + MAX_PAYLOAD + 8)];
	u32 starts[FRAMES + 1];
	struct sk_buff_head queue;
	struct mpa_rx rx;
	u32 consumed, arrived, parsed;
};

static struct stream *make_stream(struct kunit *test, struct rnd_state *rnd)
{
	struct stream *s = kunit_kzalloc(test, sizeof(*s), GFP_KERNEL);
	u32 i;

	KUNIT_ASSERT_NOT_NULL(test, s);
	prandom_bytes_state(rnd, s->bytes, sizeof(s->bytes));
	for (i = 0; i < FRAMES; i++) {
		struct iwarp_frame frame = { .opcode = i, .last = true,
					     .stag = below(rnd, U32_MAX) };
		u8 *at = s->bytes + s->starts[i];
		u32 len;

		frame.payload_len = i == IWARP_READ_REQUEST ? 0 : below(rnd, MAX_PAYLOAD);
		len = ALIGN(iwarp_headers_build(&frame, at) + frame.payload_len, 4);
		put_unaligned_le32(~tern_crc32c(~0U, at, len), at + len);
		s->starts[i + 1] = s->starts[i] + len + MPA_CRC_LEN;
	}
	__skb_queue_head_init(&s->queue);
	mpa_rx_init(&s->rx);
	return s;
}

static void reset_stream(struct stream *s)
{
	__skb_queue_purge(&s->queue);
	mpa_rx_free(&s->rx);
	s->consumed = 0;
	s->arrived = 0;
	s->parsed = 0;
}

/* Puts some bytes in the head, some in a page, and the rest in frag_lists, at most @depth deep. */
static struct sk_buff *make_skb(struct kunit *test, struct rnd_state *rnd, const u8 *bytes, u32 len,
				u32 depth)
{
	u32 head = below(rnd, len + 1), paged = depth ? below(rnd, len - head + 1) : len - head;
	struct sk_buff *skb = alloc_skb(head, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, skb);
	skb_put_data(skb, bytes, head);
	if (paged) {
		struct page *page = alloc_page(GFP_KERNEL);

		KUNIT_ASSERT_NOT_NULL(test, page);
		memcpy(page_address(page) + 3, bytes + head, paged);
		skb_fill_page_desc(skb, 0, page, 3, paged);
	}
	if (head + paged < len)
		skb_shinfo(skb)->frag_list =
			make_skb(test, rnd, bytes + head + paged, len - head - paged, depth - 1);
	skb->len = len;
	skb->data_len = len - head;
	return skb;
}

/* Queues a TCP segment that extends the stream to @end. It may overlap the previous segment. */
static void receive_segment(struct kunit *test, struct rnd_state *rnd, struct stream *s, u32 end)
{
	u32 start = s->arrived - below(rnd, min(s->arrived, 4U) + 1);
	struct sk_buff *skb = make_skb(test, rnd, s->bytes + start, end - start, 1 + below(rnd, 2));

	TCP_SKB_CB(skb)->seq = FIRST_SEQ + start;
	__skb_queue_tail(&s->queue, skb);
	s->arrived = end;
}

/* Checks each frame that is found. Returns the error with which mpa_rx_peek() stopped. */
static int parse_frames(struct kunit *test, struct stream *s, bool spill)
{
	struct mpa_fpdu fpdu;
	struct iwarp_frame frame;
	u8 payload[MAX_PAYLOAD];
	int err;

	mpa_rx_start(&s->rx, &s->queue, FIRST_SEQ + s->consumed, s->arrived - s->consumed);
	while (!(err = mpa_rx_peek(&s->rx, true, &fpdu))) {
		const u8 *sent = s->bytes + s->starts[s->parsed];

		KUNIT_ASSERT_EQ(test, iwarp_headers_parse(&frame, fpdu.headers), IWARP_NO_ERROR);
		KUNIT_ASSERT_TRUE(test, frame.opcode == s->parsed &&
				  frame.stag == get_unaligned_be32(sent + 4));
		KUNIT_ASSERT_EQ(test, mpa_fpdu_copy(&fpdu, iwarp_header_len(frame.opcode),
						    frame.payload_len, payload), 0);
		sent += iwarp_header_len(frame.opcode);
		KUNIT_ASSERT_EQ(test, memcmp(payload, sent, frame.payload_len), 0);
		mpa_rx_advance(&s->rx, &fpdu);
		s->consumed = s->starts[++s->parsed];
	}
	if (s->consumed == s->starts[s->parsed])
		mpa_rx_free(&s->rx);
	if (spill) {
		s->consumed += mpa_rx_spill(&s->rx, FIRST_SEQ + s->consumed,
					    s->arrived - s->consumed);
		__skb_queue_purge(&s->queue);
	}
	return err;
}

static void a_stream_cut_anywhere_parses_the_same(struct kunit *test)
{
	struct rnd_state rnd = seeded(1);
	struct stream *s = make_stream(test, &rnd);
	u32 len = s->starts[FRAMES], cut;

	for (cut = 2; cut < 2 * len; cut++) {
		u32 end = cut / 2;

		while (s->arrived < len) {
			receive_segment(test, &rnd, s, end);
			KUNIT_ASSERT_EQ(test, parse_frames(test, s, cut & 1), -EAGAIN);
			KUNIT_ASSERT_TRUE(test, s->parsed == FRAMES ||
					  s->starts[s->parsed + 1] > end);
			end = min(len, end + 1 + below(&rnd, 2 * len / 3));
		}
		KUNIT_ASSERT_EQ(test, s->parsed, FRAMES);
		reset_stream(s);
	}
}

static void no_frame_with_a_flipped_bit_is_found(struct kunit *test)
{
	struct rnd_state rnd = seeded(2);
	struct stream *s = make_stream(test, &rnd);
	u32 at;

	for (at = 0; at < s->starts[FRAMES]; at++) {
		u8 bit = BIT(below(&rnd, 8));
		int err;

		s->bytes[at] ^= bit;
		receive_segment(test, &rnd, s, s->starts[FRAMES]);
		err = parse_frames(test, s, false);
		KUNIT_ASSERT_TRUE(test, s->starts[s->parsed] <= at &&
				  at < s->starts[s->parsed + 1]);
		KUNIT_ASSERT_TRUE(test, err == -EBADMSG ||
				  at - s->starts[s->parsed] < MPA_LENGTH_LEN);
		s->bytes[at] ^= bit;
		reset_stream(s);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(only_the_twelve_opcodes_pass_and_only_whole),
	KUNIT_CASE(masked_addition_drops_the_marked_carries),
	KUNIT_CASE(masked_swap_compares_and_replaces_the_marked_bits),
	KUNIT_CASE(a_stream_cut_anywhere_parses_the_same),
	KUNIT_CASE(no_frame_with_a_flipped_bit_is_found),
	{}
};

static struct kunit_suite suite = { .name = "tern_frames", .test_cases = cases };
kunit_test_suite(suite);
