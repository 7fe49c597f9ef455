// SPDX-License-Identifier: GPL-2.0-only
/* Two RNICs carry requests, and report what is wrong with them. */
#include <stdio.h>
#include <sys/mman.h>
#include <rdma/ib_user_verbs.h>

#include "cm.h"
#include "why.h"
#include "work.h"

static void each_opcode(struct pair *p, __u32 length)
{
	for (unsigned int i = 0; i < NR_RNIC_OPCODES; i++)
		transfer(p, rnic_opcodes[i], random_below(64), length);
}

CASE(data_of_each_size)
{
	static const __u32 edges[] = { 1424, 1428, 32 * KIB - 22, 64 * KIB, 128 * KIB - 90 };
	struct pair *p = open_pair(.memory = MIB + 4 * KIB);

	for (__u32 length = 0; length <= 40; length++)
		each_opcode(p, length);
	for (unsigned int i = 0; i < ARRAY_SIZE(edges); i++)
		for (__u32 length = edges[i] - 1; length <= edges[i] + 1; length++)
			each_opcode(p, length);
	each_opcode(p, MIB + 1);
}

CASE(data_in_mixed_requests)
{
	run_mixed(open_pair(.memory = MIXED_MEMORY), 8);
}

/* More than the sockets hold, so that both ends wait for room with a READ to answer. */
CASE(data_both_ways_at_once)
{
	struct pair *p = open_pair(.memory = 4 * MIB), back = { p->options, p->b, p->a };
	struct work there[2], here[2];

	prepare(p, &there[0], READ, 0, MIB);
	prepare(p, &there[1], WRITE, MIB, MIB);
	prepare(&back, &here[0], READ, 2 * MIB, MIB);
	prepare(&back, &here[1], WRITE, 3 * MIB, MIB);
	check_eq(try_post(&back, here, 2), 0);
	check_eq(try_post(p, there, 2), 0);
	for (int i = 0; i < 2; i++) {
		model(p, &there[i]);
		model(&back, &here[i]);
		expect_success(p, &there[i]);
		expect_success(&back, &here[i]);
	}
	transfer(&back, READ, 0, 0);
	expect_memory(p);
	expect_no_why("");
}

CASE(data_is_the_programs_again_at_its_completion)
{
	struct pair *p = open_pair(.memory = MIB);
	struct work w;

	/* With no receive yet, the bytes stay in B's socket. */
	transfer(p, READ, 0, 1);
	prepare(p, &w, SEND, 0, 70 * KIB);
	model(p, &w);
	post(p, &w);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_SUCCESS);
	memset(p->a.memory, 0, 70 * KIB);
	accept_bytes(&p->a, w.sge->addr, 70 * KIB);
	post_receive(p, &w);
	expect_completion(p->b.recv_cq, w.recv.wr_id, IBV_WC_SUCCESS);
	expect_memory(p);
}

CASE(data_on_demand)
{
	struct pair *p = open_pair(.memory = 300 * KIB);
	struct side *sides[] = { &p->a, &p->b };
	struct work w;

	for (int i = 0; i < 2; i++)
		sides[i]->mr = register_memory(sides[i], sides[i]->pd,
					       ALL_RIGHTS | IBV_ACCESS_ON_DEMAND);
	for (unsigned int i = 0; i < NR_RNIC_OPCODES; i++) {
		__u64 faults[2];

		prepare(p, &w, rnic_opcodes[i], 5, 290 * KIB);
		for (int j = 0; j < 2; j++) {
			check_eq(mprotect(sides[j]->memory, sides[j]->size, PROT_NONE), 0);
			check_eq(mprotect(sides[j]->memory, sides[j]->size, PROT_READ | PROT_WRITE),
				 0);
			faults[j] = read_counter(sides[j], "page_faults");
		}
		run_all(p, &w, 1);
		for (int j = 0; j < 2; j++)
			check(read_counter(sides[j], "page_faults") > faults[j]);
	}
}

/* The provider rings no doorbell for a request that follows one which has not been started. */
CASE(reads_beyond_the_depth_wait_their_turn)
{
	struct rdma_conn_param one = { .responder_resources = 1, .initiator_depth = 1 };
	struct pair *p = create_pair(.memory = MIB);
	struct work w[16];

	cm_connect_with(p, one, one);
	for (int i = 0; i < 16; i++) {
		prepare(p, &w[i], i % 4 == 3 ? WRITE : READ, i * 64 * KIB, 60 * KIB);
		model(p, &w[i]);
	}
	check_eq(try_post(p, w, 8), 0);
	for (int i = 8; i < 16; i++)
		post(p, &w[i]);
	for (int i = 0; i < 16; i++)
		expect_success(p, &w[i]);
	expect_memory(p);
}

CASE(read_with_no_depth_is_an_error)
{
	struct pair *p = create_pair();
	struct work w;

	cm_connect_with(p, USUAL_DEPTHS, (struct rdma_conn_param){});
	transfer(p, WRITE, 0, 100);
	prepare(p, &w, READ, 0, 100);
	post(p, &w);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_LOC_QP_OP_ERR);
	expect_why("%s",
		   "READ needs a connection with an initiator_depth of at least 1; check that, and the peer's responder_resources");
}

CASE(refused_read_gets_the_error_and_later_requests_are_flushed)
{
	struct pair *p = open_pair();
	struct work w[2];

	prepare(p, &w[0], READ, 0, 100);
	prepare(p, &w[1], READ, 100, 100);
	w[0].wr.wr.rdma.rkey ^= 1;
	check_eq(try_post(p, w, 2), 0);
	expect_completion(p->a.send_cq, w[0].wr.wr_id, IBV_WC_REM_ACCESS_ERR);
	expect_completion(p->a.send_cq, w[1].wr.wr_id, IBV_WC_WR_FLUSH_ERR);
	expect_event(&p->b, IBV_EVENT_QP_ACCESS_ERR, p->b.qp);
	expect_memory(p);
	expect_why("READ with wr_id 0x%llx %s %p with key %#x%s", (__u64)w[0].wr.wr_id,
		   "failed with \"remote access error\"*: the peer refused READ at address",
		   p->b.memory, w[0].wr.wr.rdma.rkey,
		   ": the key is not valid there (Terminate 0x0100)");
}

CASE(refused_write_is_an_event_at_both_ends)
{
	struct pair *p = open_pair();
	struct work w;

	prepare(p, &w, WRITE, 0, 100);
	w.wr.wr.rdma.remote_addr--;
	post(p, &w);
	expect_event(&p->a, IBV_EVENT_QP_ACCESS_ERR, p->a.qp);
	expect_event(&p->b, IBV_EVENT_QP_ACCESS_ERR, p->b.qp);
	expect_news(p->a.id, RDMA_CM_EVENT_DISCONNECTED);
	expect_news(p->b.id, RDMA_CM_EVENT_DISCONNECTED);
	expect_memory(p);
	expect_why("the QP failed: the peer refused WRITE at address %p with key %#x%s",
		   p->b.memory - 1, p->b.mr->rkey,
		   ": the range does not lie within the key's memory (Terminate 0x1101)");
	expect_why("the QP failed: WRITE at address %p starts 1 byte before region %#x",
		   p->b.memory - 1, p->b.mr->rkey);
}

CASE(faulty_request_spares_the_read_before_it)
{
	struct pair *p = open_pair(.memory = MIB);
	struct work w[3];

	prepare(p, &w[0], READ, 0, 500 * KIB);
	prepare(p, &w[1], WRITE, 600 * KIB, 100);
	prepare(p, &w[2], WRITE, 700 * KIB, 100);
	w[1].sge->lkey ^= 1;
	model(p, &w[0]);
	check_eq(try_post(p, w, 3), 0);
	expect_success(p, &w[0]);
	expect_completion(p->a.send_cq, w[1].wr.wr_id, IBV_WC_LOC_PROT_ERR);
	expect_completion(p->a.send_cq, w[2].wr.wr_id, IBV_WC_WR_FLUSH_ERR);
	expect_event(&p->b, IBV_EVENT_QP_FATAL, p->b.qp);
	expect_memory(p);
	expect_why("\"local protection error\"*: SGE 0 has key %#x, whose last byte is wrong *",
		   w[1].sge->lkey);
	expect_why("%s",
		   "the peer ended the connection because a request or a receive of its own failed; ask why at the peer");
}

CASE(read_with_a_bad_local_key_reaches_the_peer)
{
	for (int remote_too = 0; remote_too < 2; remote_too++) {
		struct pair *p = open_pair();
		struct work w;

		prepare(p, &w, READ, 0, 100);
		w.sge->lkey ^= 1;
		w.wr.wr.rdma.rkey ^= remote_too;
		post(p, &w);
		expect_completion(p->a.send_cq, w.wr.wr_id,
				  remote_too ? IBV_WC_REM_ACCESS_ERR : IBV_WC_LOC_PROT_ERR);
		expect_memory(p);
	}
}

CASE(solicited_arming_ignores_other_messages)
{
	struct pair *p = open_pair();
	struct work w;

	check_eq(ibv_req_notify_cq(p->b.recv_cq, 1), 0);
	transfer(p, SEND, 0, 3 * MTU);
	check(!readable(p->b.channel->fd, QUIET_MS));
	prepare(p, &w, SEND, 0, 3 * MTU);
	w.wr.send_flags |= IBV_SEND_SOLICITED;
	run_all(p, &w, 1);
	check(readable(p->b.channel->fd, PATIENCE_MS));
}

CASE(shared_queue_says_when_it_runs_low)
{
	struct pair *p = open_pair(.srq = true);
	struct work w[3];

	for (int i = 0; i < 3; i++) {
		prepare(p, &w[i], SEND, i * 100, 100);
		post_receive(p, &w[i]);
	}
	check_eq(ibv_modify_srq(p->b.srq, &(struct ibv_srq_attr){ .srq_limit = 2 }, IBV_SRQ_LIMIT),
		 0);
	post(p, &w[0]);
	expect_no_event(&p->b);
	post(p, &w[1]);
	expect_event(&p->b, IBV_EVENT_SRQ_LIMIT_REACHED, p->b.srq);
}

CASE(qp_is_rc_and_needs_a_connection)
{
	struct pair *p = create_pair();
	struct ibv_qp_init_attr init = {
		.send_cq = p->a.send_cq, .recv_cq = p->a.recv_cq, .cap = { 1, 1, 1, 1 },
		.qp_type = IBV_QPT_UD,
	};
	struct work w;

	check(!ibv_create_qp(p->a.pd, &init));
	set_state(&p->a, IBV_QPS_INIT);
	check_eq(try_state(&p->a, IBV_QPS_RTS), EINVAL);
	prepare(p, &w, WRITE, 0, 10);
	check(try_post(p, &w, 1));
	pair_connect(p);
	transfer(p, SEND, 100, 10);
	expect_why("%s",
		   "EINVAL: ibv_modify_qp() cannot move an iWARP QP to RTS; connect the QP with rdma_cm");
}

CASE(many_rings_avoid_the_offset_that_means_failure)
{
	struct pair *p = create_pair();

	for (int i = 0; i < 200; i++)
		check(ibv_create_cq(p->a.context, 1, NULL, NULL, 0));
}

static void scribble_on_rings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	unsigned int rings = 0;
	char line[256];

	check(maps);
	while (fgets(line, sizeof(line), maps)) {
		char *rest;
		__u8 *start = (__u8 *)strtoul(line, &rest, 16);
		__u8 *end = (__u8 *)strtoul(rest + 1, NULL, 16);

		if (!strstr(line, "uverbs"))
			continue;
		random_fill(start, end - start);
		/* Small values get past the first checks. */
		for (; start < end; start++)
			*start &= random_below(8) ? 7 : 0xff;
		rings++;
	}
	fclose(maps);
	check(rings);
}

static void ring_doorbell(const struct side *s)
{
	__u32 response;
	struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_post_send body;
	} command = {
		{ IB_USER_VERBS_CMD_POST_SEND, sizeof(command) / 4, 1 },
		{ (uintptr_t)&response, s->qp->handle, .wqe_size = sizeof(struct ibv_send_wr) },
	};

	check_eq(write(s->context->cmd_fd, &command, sizeof(command)), sizeof(command));
}

CASE(scribbled_rings_harm_only_their_owner)
{
	for (int round = 0; round < 8; round++) {
		struct pair *p = open_pair();

		scribble_on_rings();
		ring_doorbell(&p->a);
		set_state(&p->a, IBV_QPS_ERR);
		expect_state(&p->b, IBV_QPS_ERR);
		expect_memory(p);
		pair_close(p);
	}
	transfer(open_pair(), SEND, 0, 100);
}
