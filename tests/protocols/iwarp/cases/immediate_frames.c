// SPDX-License-Identifier: GPL-2.0-only
/*
 * RFC 7306's Immediate Data, against a stranger. The case named "stock" needs the stock provider,
 * and the others need libtern.
 */
#include "stranger.h"
#include "why.h"
#include "work.h"

static struct frame *write_to(struct pair *p, __u32 offset, __u32 length)
{
	struct frame *f = tagged(OP_WRITE, p->b.mr->rkey, (uintptr_t)p->b.memory + offset, length);

	memcpy(p->b.model + offset, f->bytes + 16, length);
	return f;
}

/* The receive has room, which must stay untouched. */
static __u64 add_receive(struct pair *p)
{
	struct work w;

	prepare(p, &w, SEND, 8000, 100);
	post_receive(p, &w);
	return w.recv.wr_id;
}

static void deliver(struct pair *p, struct stranger s, __u8 opcode, __u32 msn, __u32 length)
{
	struct frame *f = untagged(opcode, msn, 0, 8);
	__u32 value = *(__u32 *)(f->bytes + 20);
	__u64 id = add_receive(p);
	struct ibv_wc wc;

	note("MSN %u", msn);
	say(s, f);
	wc = expect_completion(p->b.recv_cq, id, IBV_WC_SUCCESS);
	check_eq(wc.opcode, IBV_WC_RECV_RDMA_WITH_IMM);
	check_eq(wc.wc_flags, IBV_WC_WITH_IMM);
	check_eq(wc.imm_data, value);
	check_eq(wc.byte_len, length);
	expect_memory(p);
}

CASE(received_with_the_length_of_the_write_before)
{
	struct pair *p = create_pair();
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	__u64 id;

	deliver(p, s, OP_IMMEDIATE, 1, 0);
	say(s, write_to(p, 0, 7));
	say(s, not_last(write_to(p, 100, 1000)));
	say(s, write_to(p, 1100, 11));
	deliver(p, s, OP_IMMEDIATE, 2, 1011);
	deliver(p, s, OP_IMMEDIATE, 3, 0);

	say(s, write_to(p, 0, 9));
	id = add_receive(p);
	say(s, untagged(OP_SEND, 4, 0, 0));
	check_eq(expect_completion(p->b.recv_cq, id, IBV_WC_SUCCESS).wc_flags, 0);
	deliver(p, s, OP_IMMEDIATE, 5, 0);

	check_eq(ibv_req_notify_cq(p->b.recv_cq, 1), 0);
	deliver(p, s, OP_IMMEDIATE, 6, 0);
	check(!readable(p->b.channel->fd, QUIET_MS));
	deliver(p, s, OP_IMMEDIATE_SOLICITED, 7, 0);
	check(readable(p->b.channel->fd, PATIENCE_MS));
}

CASE(received_only_in_sequence)
{
	for (int inside_a_send = 0; inside_a_send < 2; inside_a_send++) {
		struct pair *p = create_pair();
		struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
		__u64 id = add_receive(p);

		if (inside_a_send)
			say(s, not_last(untagged(OP_SEND, 1, 0, 4)));
		say(s, untagged(OP_IMMEDIATE, inside_a_send ? 1 : 2, 0, 8));
		hear_terminate(s, inside_a_send ? 0x1204 : 0x1203);
		expect_completion(p->b.recv_cq, id, IBV_WC_WR_FLUSH_ERR);
	}
}

CASE(received_only_if_a_receive_comes_in_time)
{
	struct pair *p = create_pair();
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	__u64 before = read_counter(&p->b, "out_of_buffer");

	say(s, untagged(OP_IMMEDIATE, 1, 0, 8));
	hear_terminate(s, 0x1202);
	check_eq(read_counter(&p->b, "out_of_buffer") - before, 1);
}

CASE(stock_provider_is_given_none)
{
	struct pair *p = create_pair();
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	__u64 id = add_receive(p);

	say(s, untagged(OP_IMMEDIATE, 1, 0, 8));
	hear_terminate(s, 0x0206);
	expect_completion(p->b.recv_cq, id, IBV_WC_WR_FLUSH_ERR);
	expect_event(&p->b, IBV_EVENT_QP_REQ_ERR, p->b.qp);
	expect_memory(p);
	expect_why("%s",
		   "the peer sent immediate data, which the stock siw provider cannot report; run the program with libtern");
}

static struct stranger answered(struct pair *p, struct handshake reply)
{
	struct stranger s = answer_initiator(p, reply, NULL);

	expect_news(p->a.id, RDMA_CM_EVENT_ESTABLISHED);
	return s;
}

/* Posts a WRITE with immediate data, checks its two frames, and returns the second. */
static struct frame *exchange(struct pair *p, struct stranger s, struct work *w, __u32 msn,
			      __u32 length, bool solicited)
{
	struct frame *write, *immediate, *expected = untagged(OP_IMMEDIATE + solicited, msn, 0, 8);

	prepare(p, w, WRITE_IMM, 0, length);
	w->wr.send_flags |= solicited ? IBV_SEND_SOLICITED : 0;
	post(p, w);

	write = hear(s);
	check_eq(write->length, 16 + length);
	check_eq(get_be(write->bytes + 2, 2), 0xc140 | OP_WRITE);
	check_eq(get_be(write->bytes + 4, 4), w->wr.wr.rdma.rkey);
	check_eq(get_be(write->bytes + 8, 8), w->wr.wr.rdma.remote_addr);
	check(!memcmp(write->bytes + 16, p->a.memory, length));

	immediate = hear(s);
	put_be(expected->bytes + 20, 8, (__u64)be32toh(w->wr.imm_data) << 32);
	check(!memcmp(immediate->bytes, expected->bytes, expected->length));
	return immediate;
}

static struct frame *hear_probe(struct stranger s)
{
	struct frame *probe = hear(s);

	check_eq(probe->bytes[3], 0x40 | OP_READ);
	check_eq(get_be(probe->bytes + 32, 4), 0);
	return tagged(OP_RESPONSE, get_be(probe->bytes + 20, 4), get_be(probe->bytes + 24, 8), 0);
}

static void expect_written(struct pair *p, const struct work *w)
{
	check_eq(expect_completion(p->a.send_cq, w->wr.wr_id, IBV_WC_SUCCESS).opcode,
		 IBV_WC_RDMA_WRITE);
}

CASE(posted_first_with_a_probe_and_then_without)
{
	struct pair *p = create_pair();
	struct stranger s = answered(p, USUAL_HANDSHAKE);
	struct frame *response;
	struct work w[3];

	exchange(p, s, &w[0], 1, 101, false);
	response = hear_probe(s);
	exchange(p, s, &w[1], 2, 0, true);
	expect_no_completion(p->a.send_cq);
	say(s, response);
	expect_written(p, &w[0]);
	expect_written(p, &w[1]);
	exchange(p, s, &w[2], 3, 8, false);
	expect_written(p, &w[2]);
	check(!readable(s.fd, QUIET_MS));
}

CASE(posted_with_no_probe_unless_the_peer_takes_reads)
{
	const struct handshake replies[] = {
		{ MPA_CRC, 1 },
		{ MPA_CRC | MPA_ENHANCED, 2, DEPTHS(0, 2) },
		{ MPA_CRC | MPA_ENHANCED, 2, DEPTHS(NO_DEPTH, 2) },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(replies); i++) {
		struct pair *p = create_pair();
		struct stranger s = answered(p, replies[i]);
		struct work w;

		exchange(p, s, &w, 1, 10, false);
		expect_written(p, &w);
		exchange(p, s, &w, 2, 10, false);
	}
}

CASE(posted_to_a_peer_that_closes_before_it_answers_the_probe)
{
	struct pair *p = create_pair();
	struct stranger s = answered(p, USUAL_HANDSHAKE);
	struct work w;

	exchange(p, s, &w, 1, 10, false);
	hear_probe(s);
	close(s.fd);
	expect_written(p, &w);
}

CASE(posted_to_a_peer_that_lacks_it)
{
	for (int with_header = 0; with_header < 2; with_header++) {
		struct frame *terminate = untagged(OP_TERMINATE, 1, 0, with_header ? 24 : 4);
		struct pair *p = create_pair();
		struct stranger s = answered(p, USUAL_HANDSHAKE);
		struct work w;

		put_be(terminate->bytes + 20, 4, with_header ? 0x0206c000 : 0x02060000);
		memcpy(terminate->bytes + 24, exchange(p, s, &w, 1, 10, false)->bytes, 20);
		say(s, terminate);
		expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_REM_INV_REQ_ERR);
		expect_event(&p->a, IBV_EVENT_QP_REQ_ERR, p->a.qp);
	}
}
