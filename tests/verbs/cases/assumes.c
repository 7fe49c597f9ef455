// SPDX-License-Identifier: GPL-2.0-only
/*
 * Wrong programs. Each case assumes something that the specification does not promise, and so
 * passes on Tern, and fails in strict mode.
 */
#include <pthread.h>

#include "system.h"
#include "work.h"

#define LENGTH 512
#define ROUNDS 24
#define BAD_ROUNDS 6

/* A wrong program can lose a race without strict mode too, so a few rounds may go wrong. */
static void expect_usually(bool (*holds)(struct pair *p))
{
	struct pair *p = open_pair();
	unsigned int wrong = 0;

	move_to_cpu(0);
	transfer(p, SEND, 0, LENGTH);
	for (int round = 0; round < ROUNDS; round++)
		if (!holds(p) && ++wrong == BAD_ROUNDS)
			fail("the assumption was wrong in %u of %d rounds", wrong, round + 1);
}

static void start_send(struct pair *p, struct work *w)
{
	prepare(p, w, SEND, 0, LENGTH);
	post_receive(p, w);
	post(p, w);
}

static bool sends_the_old_bytes(struct pair *p)
{
	struct work w;

	start_send(p, &w);
	memset(p->a.memory, 0, LENGTH);
	expect_success(p, &w);
	return !memcmp(p->b.memory, p->a.model, LENGTH);
}

CASE(a_buffer_is_read_within_the_post)
{
	expect_usually(sends_the_old_bytes);
}

static bool sends_from_a_lost_region(struct pair *p)
{
	struct ibv_mr *mr = register_memory(&p->a, p->a.pd, 0);
	struct work w;

	prepare(p, &w, WRITE, 0, LENGTH);
	w.sge->lkey = mr->lkey;
	post(p, &w);
	check_eq(ibv_dereg_mr(mr), 0);
	if (next_completion(p->a.send_cq, PATIENCE_MS).status == IBV_WC_SUCCESS)
		return true;
	*p = *open_pair();
	return false;
}

CASE(a_region_can_go_after_the_post)
{
	expect_usually(sends_from_a_lost_region);
}

static bool sends_from_a_lost_qp(struct pair *p)
{
	struct pair *brief = pair_sibling(p);
	struct ibv_wc wc;
	struct work w;

	transfer(brief, SEND, 0, LENGTH);
	prepare(brief, &w, SEND, 0, LENGTH);
	w.wr.send_flags = 0;
	post_receive(brief, &w);
	post(brief, &w);
	check_eq(ibv_destroy_qp(brief->a.qp), 0);
	model(p, &w);
	for (__u64 start = now_ms(); keep_waiting(start, QUIET_MS);)
		if (ibv_poll_cq(p->b.recv_cq, 1, &wc))
			return wc.status == IBV_WC_SUCCESS;
	memcpy(p->b.memory, p->b.model, LENGTH);
	return false;
}

CASE(a_qp_can_go_after_the_post)
{
	expect_usually(sends_from_a_lost_qp);
}

static bool forwards_what_it_has_read(struct pair *p)
{
	struct work read, send;

	prepare(p, &send, SEND, 0, LENGTH);
	send.recv_sge->addr += LENGTH;
	prepare(p, &read, READ, 0, LENGTH);
	post_receive(p, &send);
	post(p, &read);
	post(p, &send);
	expect_success(p, &read);
	expect_success(p, &send);
	return !memcmp(p->b.memory + LENGTH, p->b.memory, LENGTH);
}

CASE(a_read_ends_before_the_next_request)
{
	expect_usually(forwards_what_it_has_read);
}

static bool reads_before_it_writes(struct pair *p)
{
	struct work read, write;

	prepare(p, &read, READ, 0, LENGTH);
	prepare(p, &write, WRITE, LENGTH, LENGTH);
	set_remote(&write, (uintptr_t)p->b.memory, p->b.mr->rkey);
	post(p, &read);
	post(p, &write);
	expect_success(p, &read);
	expect_success(p, &write);
	/* An RNIC completes a WRITE before it has arrived. */
	prepare(p, &read, READ, 0, 0);
	post(p, &read);
	expect_success(p, &read);
	return !memcmp(p->a.memory, p->b.model, LENGTH);
}

CASE(a_write_stays_behind_a_read)
{
	expect_usually(reads_before_it_writes);
}

static bool arrives_in_order_across_qps(struct pair *p)
{
	static struct pair *other;
	struct work first, second;
	bool in_order;

	other = other ?: pair_sibling(p);
	start_send(p, &first);
	start_send(other, &second);
	in_order = next_completion(p->b.recv_cq, PATIENCE_MS).wr_id == first.wr.wr_id;
	next_completion(p->b.recv_cq, PATIENCE_MS);
	next_completion(p->a.send_cq, PATIENCE_MS);
	next_completion(p->a.send_cq, PATIENCE_MS);
	return in_order;
}

CASE(two_qps_keep_one_order)
{
	expect_usually(arrives_in_order_across_qps);
}

static bool completes_before_the_reply(struct pair *p)
{
	struct pair back = { p->options, p->b, p->a };
	struct work request, reply;
	struct ibv_wc wc;
	bool completed;

	start_send(p, &request);
	expect_completion(p->b.recv_cq, request.wr.wr_id, IBV_WC_SUCCESS);
	start_send(&back, &reply);
	expect_completion(p->a.recv_cq, reply.wr.wr_id, IBV_WC_SUCCESS);
	completed = ibv_poll_cq(p->a.send_cq, 1, &wc);
	if (!completed)
		next_completion(p->a.send_cq, PATIENCE_MS);
	next_completion(p->b.send_cq, PATIENCE_MS);
	return completed;
}

CASE(a_send_completes_before_its_reply)
{
	expect_usually(completes_before_the_reply);
}

CASE(unsignalled_requests_free_their_slots)
{
	struct pair *p = open_pair(.depth = 16);
	struct work w;

	for (int i = 0; i < 64; i++) {
		prepare(p, &w, SEND, 0, LENGTH);
		w.wr.send_flags = 0;
		post_receive(p, &w);
		post(p, &w);
		expect_success(p, &w);
	}
}

CASE(a_send_queue_is_deeper_than_asked)
{
	struct pair *p = open_pair(.depth = 20);
	struct work w[21];

	for (unsigned int i = 0; i < ARRAY_SIZE(w); i++)
		prepare(p, &w[i], WRITE, i * LENGTH, LENGTH);
	run_all(p, w, ARRAY_SIZE(w));
}

CASE(a_receive_queue_is_deeper_than_asked)
{
	struct pair *p = open_pair(.depth = 20);
	struct work w;

	prepare(p, &w, SEND, 0, LENGTH);
	for (int i = 0; i < 21; i++)
		post_receive(p, &w);
}

CASE(a_cq_is_deeper_than_asked)
{
	struct pair *p = open_pair(.recv_cq_size = 20);
	struct work w[21];

	for (unsigned int i = 0; i < ARRAY_SIZE(w); i++)
		start_send(p, &w[i]);
	expect_no_event(&p->b);
	for (unsigned int i = 0; i < ARRAY_SIZE(w); i++)
		expect_completion(p->a.send_cq, w[i].wr.wr_id, IBV_WC_SUCCESS);
	for (unsigned int i = 0; i < ARRAY_SIZE(w); i++)
		expect_completion(p->b.recv_cq, w[i].wr.wr_id, IBV_WC_SUCCESS);
}

CASE(more_fits_inline_than_asked)
{
	struct pair *p = open_pair();
	struct work w;

	prepare(p, &w, SEND, 0, MAX_INLINE + 1);
	w.wr.send_flags |= IBV_SEND_INLINE;
	run_all(p, &w, 1);
}

CASE(a_failed_completion_has_an_opcode)
{
	struct pair *p = open_pair();
	struct work w;

	prepare(p, &w, SEND, 0, LENGTH);
	post_receive(p, &w);
	set_state(&p->b, IBV_QPS_ERR);
	check_eq(expect_completion(p->b.recv_cq, w.wr.wr_id, IBV_WC_WR_FLUSH_ERR).opcode,
		 IBV_WC_RECV);
}

CASE(an_rnic_waits_for_a_receive)
{
	struct pair *p = open_pair();
	struct work w;

	prepare(p, &w, SEND, 0, LENGTH);
	post(p, &w);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_SUCCESS);
	usleep(20000);
	post_receive(p, &w);
	expect_completion(p->b.recv_cq, w.wr.wr_id, IBV_WC_SUCCESS);
}

static unsigned int messages_seen;

/* Each message is filled with its number. */
static void *watch_last_word(void *memory)
{
	__u64 *words = memory, seen = 0;

	move_to_cpu(1);
	for (;;) {
		__u64 last = __atomic_load_n(&words[LENGTH / sizeof(*words) - 1], __ATOMIC_ACQUIRE);

		if (__atomic_load_n(words, __ATOMIC_RELAXED) < last)
			fail("the last word of message %llu came before the first", last);
		if (last != seen)
			__atomic_add_fetch(&messages_seen, 1, __ATOMIC_RELAXED);
		seen = last;
	}
	return NULL;
}

/* On a busy host the two CPUs seldom run at once, so this counts the messages that were watched. */
CASE(the_last_word_comes_last)
{
	struct pair *p = open_pair();
	pthread_t watcher;
	struct work w;

	memset(p->b.memory, 0, LENGTH);
	check_eq(pthread_create(&watcher, NULL, watch_last_word, p->b.memory), 0);
	move_to_cpu(0);
	for (__u64 number = 1; __atomic_load_n(&messages_seen, __ATOMIC_RELAXED) < 300; number++) {
		prepare(p, &w, WRITE, 0, LENGTH);
		for (size_t i = 0; i < LENGTH / sizeof(number); i++)
			((__u64 *)p->a.memory)[i] = number;
		post(p, &w);
		expect_success(p, &w);
	}
}
