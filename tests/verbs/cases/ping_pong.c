// SPDX-License-Identifier: GPL-2.0-only
/* In a ping-pong the answers carry the ACKs. The last message has no answer, but gets its ACK. */
#include "work.h"

#define EXCHANGES 200
#define LENGTH 60

/* Sends one checked message, and leaves its send completion to be polled later. */
static void ping(struct pair *p, struct work *w)
{
	prepare(p, w, random_below(2) ? SEND : WRITE_IMM, 0, 1 + random_below(LENGTH));
	model(p, w);
	post_receive(p, w);
	post(p, w);
	check_eq(expect_completion(p->b.recv_cq, w->wr.wr_id, IBV_WC_SUCCESS).byte_len,
		 w->sge[0].length);
	check(!memcmp(p->b.memory, p->b.model, LENGTH));
}

static void expect_sent(struct pair *p, const struct work *w)
{
	expect_completion(p->a.send_cq, w->wr.wr_id, IBV_WC_SUCCESS);
}

/* Returns whether any ACK was carried. @then acts on B, which may be holding the last ACK. */
static bool ping_pong(void (*then)(struct side *s))
{
	struct pair *there = with_bursts(open_pair(.timeout = 18));
	struct pair back = { there->options, there->b, there->a };
	__u64 carried = read_counter(&there->b, "piggybacked_acks");
	struct work question, answer;

	ping(there, &question);
	for (int i = 0; i < EXCHANGES; i++) {
		ping(&back, &answer);
		expect_sent(there, &question);
		ping(there, &question);
		expect_sent(&back, &answer);
	}
	if (then)
		then(&there->b);
	expect_sent(there, &question);

	expect_memory(there);
	carried = read_counter(&there->b, "piggybacked_acks") - carried;
	pair_close(there);
	return carried;
}

/* Whether ACKs are delayed depends on the ping-pong's pace, so it may take several. */
static void ping_pong_until_carried(void (*then)(struct side *s))
{
	for (int round = 0; !ping_pong(then); round++)
		if (round == 50)
			fail("no ACK was carried");
}

static void destroy_answerer(struct side *s)
{
	check_eq(ibv_destroy_qp(s->qp), 0);
	s->qp = NULL;
}

CASE(carried_to_its_end)
{
	ping_pong_until_carried(NULL);
}

CASE(carried_until_a_qp_is_destroyed)
{
	ping_pong_until_carried(destroy_answerer);
}

CASE(left_alone)
{
	check(!ping_pong(NULL));
}
