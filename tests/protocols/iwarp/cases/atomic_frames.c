// SPDX-License-Identifier: GPL-2.0-only
/*
 * RFC 7306's atomics, against a stranger. In the cases named "served", the stranger makes the
 * requests, so any provider will do. In those named "posted", the RNIC does, through libtern.
 */
#include "stranger.h"
#include "why.h"
#include "work.h"

#define ALL_BITS (~0ULL)

static struct frame *request_for(struct pair *p, __u32 msn, __u32 offset, struct atomic a)
{
	a.id = 0xabcd0000 + msn;
	a.stag = p->b.mr->rkey;
	a.offset = (uintptr_t)p->b.memory + offset;
	return atomic_request(msn, a);
}

/* Checks every byte of the next frame. */
static void hear_exactly(struct stranger s, struct frame *expected)
{
	struct frame *f = hear(s);

	check_eq(f->length, expected->length);
	for (__u32 i = 0; i < f->length; i++)
		if (f->bytes[i] != expected->bytes[i])
			fail("byte %u is %#x, not %#x", i, f->bytes[i], expected->bytes[i]);
	free(expected);
	free(f);
}

static void set_word(struct pair *p, __u32 offset, __u64 now, __u64 later)
{
	*(__u64 *)(p->b.memory + offset) = now;
	*(__u64 *)(p->b.model + offset) = later;
}

CASE(served_with_their_masks)
{
	static const struct {
		__u64 before;
		struct atomic a;
		__u64 after;
	} examples[] = {
		{ 0x01020304ffffffff, { ATOMIC_ADD, .data = 1 }, 0x0102030500000000 },
		{ ALL_BITS, { ATOMIC_ADD, .data = 2, .compare = 5, .compare_mask = 7 }, 1 },
		{ 0x01020304ffffffff, { ATOMIC_ADD, .data = 1, .mask = 1U << 31 },
		  0x0102030400000000 },
		{ 0xff80017fff80017f,
		  { ATOMIC_ADD, .data = 0x0180ff0102010101, .mask = 0x8080808080808080 },
		  0x0000008001810280 },
		{ 0, { ATOMIC_ADD, .data = 0xf0, .mask = ALL_BITS }, 0xf0 },
		{ 0x1122, { ATOMIC_SWAP, 0, 0, 0, 0x3344, ALL_BITS, 0x1122, ALL_BITS }, 0x3344 },
		{ 0x1122, { ATOMIC_SWAP, 0, 0, 0, 0x3344, ALL_BITS, 0x1123, ALL_BITS }, 0x1122 },
		{ 0x1122, { ATOMIC_SWAP, 0, 0, 0, 0x3344, 0xff00, 0x9922, 0xff }, 0x3322 },
		{ 0x1122, { ATOMIC_SWAP, 0, 0, 0, 0x3344, 0xff00, 0x1123, 0xff }, 0x1122 },
		{ 0x1122, { ATOMIC_SWAP, 0, 0, 0, 0x3344, ALL_BITS, 7, 0 }, 0x3344 },
		{ 0x1122, { ATOMIC_SWAP, 0, 0, 0, 0x3344, 0, 0x1122, ALL_BITS }, 0x1122 },
		/* The reserved bits beside the operation code are ignored. */
		{ 1, { 0xfffffff0 | ATOMIC_ADD, .data = 1 }, 2 },
	};
	struct pair *p = create_pair();
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	__u64 before = read_counter(&p->b, "rx_atomic_requests");

	for (__u32 i = 0; i < ARRAY_SIZE(examples); i++) {
		note("example %u", i);
		set_word(p, 8 * i, examples[i].before, examples[i].after);
		say(s, request_for(p, i + 1, 8 * i, examples[i].a));
		hear_exactly(s, atomic_response(i + 1, 0xabcd0001 + i, examples[i].before));
		expect_memory(p);
	}
	check_eq(read_counter(&p->b, "rx_atomic_requests") - before, ARRAY_SIZE(examples));
}

/* The program and the RNIC each count in their own half of one word. */
CASE(served_while_the_program_changes_the_word)
{
	struct atomic add = { ATOMIC_ADD, .data = 1, .mask = 1U << 31 };
	struct pair *p = create_pair();
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	__u64 *word = (__u64 *)p->b.memory, own = 0;

	*word = 0xffffff80;
	for (__u32 msn = 1; msn <= 256; msn++) {
		struct frame *f;

		say(s, request_for(p, msn, 0, add));
		for (int i = 0; i < 2000; i++, own++)
			__atomic_fetch_add(word, 1ULL << 32, __ATOMIC_RELAXED);
		f = hear(s);
		check_eq(get_be(f->bytes + 28, 4), (__u32)(0xffffff7f + msn));
		free(f);
	}
	check_eq(*word, own << 32 | 0x80);
}

/* The READ's response is more than the sockets hold, so the atomic waits behind it. */
CASE(served_after_an_earlier_read)
{
	struct pair *p = create_pair(.memory = 8 * MIB);
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	__u32 last = p->b.size - 8;
	__u8 seen[8] = {};

	s.crc = false;
	set_word(p, last, 40, 42);
	say(s, read_request(1, p->b.mr->rkey, (uintptr_t)p->b.memory, p->b.size));
	say(s, request_for(p, 2, last, (struct atomic){ ATOMIC_ADD, .data = 2 }));
	for (__u32 done = 0; done < p->b.size;) {
		struct frame *f = hear(s);

		check_eq(f->bytes[3], 0x40 | OP_RESPONSE);
		for (__u32 at = 16; at < f->length; at++, done++)
			if (done >= last)
				seen[done - last] = f->bytes[at];
		free(f);
	}
	check_eq(*(__u64 *)seen, 40);
	/* Atomic responses have MSNs of their own, which the READ has not advanced. */
	hear_exactly(s, atomic_response(1, 0xabcd0002, 40));
	expect_memory(p);
}

CASE(served_only_if_the_key_outlasts_the_wait)
{
	struct pair *p = create_pair(.memory = 8 * MIB);
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	__u32 lasting = register_memory(&p->b, p->b.pd, ALL_RIGHTS)->rkey;
	__u64 before = read_counter(&p->b, "rx_atomic_requests");
	struct frame *terminate;

	s.crc = false;
	say(s, read_request(1, lasting, (uintptr_t)p->b.memory, p->b.size));
	say(s, request_for(p, 2, 0, (struct atomic){ ATOMIC_ADD, .data = 1 }));
	for (__u64 start = now_ms(); read_counter(&p->b, "rx_atomic_requests") == before;)
		check(keep_waiting(start, PATIENCE_MS));
	check_eq(ibv_dereg_mr(p->b.mr), 0);

	terminate = hear_terminate(s, 0x0100);
	check_eq(terminate->length, 44);
	check(!memcmp(terminate->bytes + 24, request_for(p, 2, 0, (struct atomic){})->bytes, 20));
	expect_memory(p);
}

CASE(served_within_the_depth_that_reads_share)
{
	struct pair *p = create_pair();
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	__u8 stream[256];
	size_t length = 0;

	length += seal(request_for(p, 1, 0, (struct atomic){}), stream + length);
	length += seal(read_request(2, p->b.mr->rkey, (uintptr_t)p->b.memory, 8), stream + length);
	length += seal(request_for(p, 3, 0, (struct atomic){ .data = 1 }), stream + length);
	say_bytes(s, stream, length);
	check_eq(get_be(hear_terminate(s, 0x1202)->bytes + 36, 4), 3);
	expect_memory(p);
}

static struct stranger connected(struct pair *p)
{
	struct stranger s = answer_initiator(p, USUAL_HANDSHAKE, NULL);

	expect_news(p->a.id, RDMA_CM_EVENT_ESTABLISHED);
	return s;
}

static void hear_request(struct stranger s, __u32 msn, const struct work *w)
{
	__u64 operand = w->wr.wr.atomic.compare_add;
	struct atomic a = {
		ATOMIC_ADD, msn, w->wr.wr.atomic.rkey, w->wr.wr.atomic.remote_addr, operand,
		.compare_mask = ALL_BITS,
	};

	if (w->wr.opcode == COMPARE_SWAP) {
		a.op = ATOMIC_SWAP;
		a.data = w->wr.wr.atomic.swap;
		a.mask = ALL_BITS;
		a.compare = operand;
	}
	hear_exactly(s, atomic_request(msn, a));
}

static void answer_read(struct stranger s, const struct frame *request)
{
	say(s, tagged(OP_RESPONSE, get_be(request->bytes + 20, 4), get_be(request->bytes + 24, 8),
		      get_be(request->bytes + 32, 4)));
}

/* The stranger's IRD is 2. */
CASE(posted_within_the_depth_and_before_a_fence)
{
	static const enum ibv_wr_opcode order[] = { FETCH_ADD, READ, COMPARE_SWAP, WRITE };
	struct pair *p = create_pair();
	struct stranger s = connected(p);
	__u64 *results = (__u64 *)p->a.memory;
	struct frame *read;
	struct work w[4];

	for (int i = 0; i < 4; i++)
		prepare(p, &w[i], order[i], 8 * i, 8);
	w[3].wr.send_flags |= IBV_SEND_FENCE;
	check_eq(try_post(p, w, 4), 0);

	hear_request(s, 1, &w[0]);
	read = hear(s);
	check_eq(get_be(read->bytes + 8, 8), 1ULL << 32 | 2);
	check(!readable(s.fd, QUIET_MS));
	say(s, atomic_response(1, 1, 0x0102030405060708));
	hear_request(s, 3, &w[2]);
	answer_read(s, read);
	check(!readable(s.fd, QUIET_MS));
	say(s, atomic_response(2, 3, 0x1112131415161718));
	check_eq(hear(s)->bytes[3], 0x40 | OP_WRITE);

	for (int i = 0; i < 4; i++)
		expect_success(p, &w[i]);
	check_eq(results[0], 0x0102030405060708);
	check_eq(results[2], 0x1112131415161718);
}

static void expect_bad_response(enum ibv_wr_opcode opcode, struct frame *response, __u16 error)
{
	struct pair *p = create_pair();
	struct stranger s = connected(p);
	struct work w;

	prepare(p, &w, opcode, 0, 8);
	post(p, &w);
	free(hear(s));
	say(s, response);
	hear_terminate(s, error);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_BAD_RESP_ERR);
	expect_memory(p);
}

CASE(posted_and_badly_answered)
{
	expect_bad_response(FETCH_ADD, atomic_response(2, 1, 0), 0x1203);
	expect_bad_response(FETCH_ADD, atomic_response(1, 2, 0), 0x0207);
	expect_bad_response(FETCH_ADD, tagged(OP_RESPONSE, 1U << 31 | 1, 0, 8), 0x0206);
	expect_bad_response(READ, atomic_response(1, 1, 0), 0x0206);
	expect_why("the peer's atomic response has MSN 2, but 1 is next");
	expect_why("the peer's atomic response names request 2, but 1 is the oldest");
}

/* A peer without RFC 7306 may repeat the request's DDP header, or leave it out as siw does. */
CASE(posted_to_a_peer_that_lacks_them)
{
	for (int with_header = 0; with_header < 2; with_header++) {
		struct frame *terminate = untagged(OP_TERMINATE, 1, 0, with_header ? 24 : 4);
		struct pair *p = create_pair();
		struct stranger s = connected(p);
		struct work w[3];

		prepare(p, &w[0], READ, 0, 8);
		prepare(p, &w[1], FETCH_ADD, 8, 8);
		prepare(p, &w[2], FETCH_ADD, 16, 8);
		check_eq(try_post(p, w, 3), 0);
		free(hear(s));
		put_be(terminate->bytes + 20, 4, with_header ? 0x0206c000 : 0x02060000);
		memcpy(terminate->bytes + 24, hear(s)->bytes, 20);
		say(s, terminate);
		expect_completion(p->a.send_cq, w[0].wr.wr_id, IBV_WC_WR_FLUSH_ERR);
		expect_completion(p->a.send_cq, w[1].wr.wr_id, IBV_WC_REM_INV_REQ_ERR);
		expect_completion(p->a.send_cq, w[2].wr.wr_id, IBV_WC_WR_FLUSH_ERR);
		expect_why("QP %u of *: %s", p->a.qp->qp_num,
			   "the peer does not take fetch-and-add, which needs RFC 7306; a Tern peer needs a release after 0.1.0, and libtern for immediate data");
	}
}
