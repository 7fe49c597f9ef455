// SPDX-License-Identifier: GPL-2.0-only
/* Through libtern: the indices and flags in the header of each ring. */
#include <stdio.h>
#include <tern_provider.h>

#include "work.h"

/*
 * A context gives out rising offsets, so the rings of a side are in the order of creation. This
 * needs the two sides on different devices, and no other pair in the process.
 */
static struct tern_abi_ring *ring_of(const struct side *s, int nth)
{
	struct {
		unsigned long long offset;
		void *start;
	} found[4];
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512], name[IBV_SYSFS_NAME_MAX + 2];
	int count = 0, rank;

	snprintf(name, sizeof(name), "/%s\n", s->context->device->dev_name);
	while (fgets(line, sizeof(line), maps)) {
		if (!strstr(line, name))
			continue;
		check(count < 4);
		if (sscanf(line, "%p-%*p %*s %llx", &found[count].start, &found[count].offset) != 2)
			fail("cannot parse %s", line);
		count++;
	}
	fclose(maps);
	for (int i = 0; i < count; i++) {
		rank = 0;
		for (int j = 0; j < count; j++)
			rank += found[j].offset < found[i].offset;
		if (rank == nth)
			return found[i].start;
	}
	fail("the side has only %d rings", count);
}

enum { SEND_CQ, RECV_CQ, SQ, RQ };

/* A stock provider's receive waits for the kernel to look at the ring. */
CASE(a_receive_on_a_failed_qp_is_flushed_by_its_post)
{
	struct pair *p = open_pair();
	struct ibv_wc wc;
	struct work w;

	set_state(&p->b, IBV_QPS_ERR);
	usleep(QUIET_MS * 1000);
	for (int i = 0; i < 100; i++) {
		prepare(p, &w, SEND, 0, 8);
		post_receive(p, &w);
		check_eq(ibv_poll_cq(p->b.recv_cq, 1, &wc), 1);
		check_eq(wc.wr_id, w.recv.wr_id);
		check_eq(wc.status, IBV_WC_WR_FLUSH_ERR);
	}
	set_state(&p->b, IBV_QPS_RESET);
	check_eq(ring_of(&p->b, RQ)->flushing, 0);
}

CASE(an_impossible_send_index_is_one_bad_request)
{
	struct pair *p = open_pair();

	ring_of(&p->a, SQ)->producer = 1U << 31;
	set_state(&p->a, IBV_QPS_ERR);
	check_eq(next_completion(p->a.send_cq, PATIENCE_MS).status, IBV_WC_WR_FLUSH_ERR);
	expect_no_completion(p->a.send_cq);
}

CASE(an_impossible_receive_index_is_one_bad_request)
{
	struct pair *p = open_pair();
	struct work w;

	ring_of(&p->b, RQ)->producer = 1U << 31;
	prepare(p, &w, SEND, 0, 8);
	post(p, &w);
	check_eq(next_completion(p->b.recv_cq, PATIENCE_MS).status, IBV_WC_LOC_QP_OP_ERR);
	expect_no_completion(p->b.recv_cq);
	expect_state(&p->b, IBV_QPS_ERR);
	expect_memory(p);
}

CASE(an_impossible_completion_index_is_an_overflow)
{
	struct pair *p = open_pair();
	struct work w;

	ring_of(&p->a, SEND_CQ)->consumer = 1U << 31;
	prepare(p, &w, WRITE, 0, 8);
	post(p, &w);
	expect_event(&p->a, IBV_EVENT_CQ_ERR, p->a.send_cq);
	expect_state(&p->a, IBV_QPS_ERR);
}

/* The provider would trust the scribbled rings, so only the kernel is made to read them. */
CASE(scribbled_rings_harm_only_their_owner)
{
	for (int round = 0; round < 6; round++) {
		struct pair *p = open_pair(.type = iwarp ? IBV_QPT_RC : IBV_QPT_RC + round % 3);

		for (int nth = SEND_CQ; nth <= RQ; nth++) {
			struct tern_abi_ring *ring = ring_of(&p->a, nth);

			random_fill(ring, 1024);
			if (round >= 3)
				ring->producer = 20;
		}
		ibv_resize_cq(p->a.send_cq, 1000);
		set_state(&p->a, IBV_QPS_ERR);
		expect_memory(p);
		pair_close(p);
	}
	transfer(open_pair(), SEND, 0, 3 * MTU);
}

CASE(a_resized_cq_stays_armed)
{
	struct pair *p = open_pair();

	check_eq(ibv_req_notify_cq(p->b.recv_cq, 0), 0);
	check_eq(ibv_resize_cq(p->b.recv_cq, 1000), 0);
	transfer(p, SEND, 0, 8);
	check(readable(p->b.channel->fd, PATIENCE_MS));
}
