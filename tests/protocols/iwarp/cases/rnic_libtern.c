// SPDX-License-Identifier: GPL-2.0-only
/* Two RNICs, with the verbs and the limits that only libtern offers on them. */
#include <sys/mman.h>
#include <tern_reasons/memory.h>

#include "cm.h"
#include "why.h"
#include "work.h"

#define MOST_SGES 32
#define MOST_INLINE 1024

/* The oldest headers that the tests are built with have no atomic write. */
#define ATOMIC_WRITE 15
#define WITH_ATOMIC_WRITE 0x1000
#define DEVICE_ATOMIC_WRITE 0x10000000000

static struct ibv_qp *try_create_qp(struct side *s, struct ibv_qp_cap cap, __u64 operations)
{
	return ibv_create_qp_ex(s->context, &(struct ibv_qp_init_attr_ex){
		.send_cq = s->send_cq, .recv_cq = s->recv_cq, .cap = cap, .qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = s->pd, .send_ops_flags = operations,
	});
}

CASE(device_shows_what_it_has)
{
	struct pair *p = create_pair();
	struct ibv_device_attr_ex ex;
	struct ibv_device_attr attr;

	check_eq(ibv_query_device(p->a.context, &attr), 0);
	check(attr.atomic_cap == IBV_ATOMIC_HCA && attr.max_mw && !attr.max_ah &&
	      !attr.max_mcast_grp);
	check(attr.device_cap_flags & IBV_DEVICE_SRQ_RESIZE);
	check(attr.device_cap_flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B);
	check(!(attr.device_cap_flags & IBV_DEVICE_XRC));
	check(attr.max_sge == MOST_SGES && attr.max_srq_sge == MOST_SGES);
	check_eq(ibv_query_device_ex(p->a.context, NULL, &ex), 0);
	check(ex.odp_caps.per_transport_caps.rc_odp_caps & IBV_ODP_SUPPORT_ATOMIC);
	check(!(ex.device_cap_flags_ex & DEVICE_ATOMIC_WRITE));
}

CASE(operations_that_rdmap_lacks_are_refused)
{
	static const struct {
		__u64 flag;
		int opcode;
	} lacking[] = {
		{ IBV_QP_EX_WITH_SEND_WITH_IMM, SEND_IMM }, { WITH_ATOMIC_WRITE, ATOMIC_WRITE },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(lacking); i++) {
		struct pair *p = open_pair();
		struct work w;

		check(!try_create_qp(&p->a, (struct ibv_qp_cap){ 1, 1, 1, 1 }, lacking[i].flag));
		check_eq(errno, EOPNOTSUPP);
		prepare(p, &w, WRITE, 0, 8);
		w.wr.opcode = lacking[i].opcode;
		w.wr.send_flags |= IBV_SEND_INLINE;
		post(p, &w);
		expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_LOC_QP_OP_ERR);
		expect_state(&p->b, IBV_QPS_ERR);
		expect_memory(p);
	}
}

static struct pair *widest_pair(void)
{
	struct ibv_qp_cap cap = { 4, 4, MOST_SGES, MOST_SGES, MOST_INLINE };
	struct pair *p = create_pair();

	p->a.qp = try_create_qp(&p->a, cap, 0);
	p->b.qp = try_create_qp(&p->b, cap, 0);
	check(p->a.qp && p->b.qp);
	pair_connect(p);
	return p;
}

/* Cuts a range into the most entries, and puts them in reverse order. */
static struct ibv_sge *reversed(struct ibv_sge whole, struct ibv_sge *list)
{
	__u32 part = whole.length / MOST_SGES;

	for (int i = 0; i < MOST_SGES; i++)
		list[MOST_SGES - 1 - i] =
			(struct ibv_sge){ whole.addr + i * part, part, whole.lkey };
	return list;
}

CASE(longest_list_and_inline_data_are_carried)
{
	struct ibv_sge from[MOST_SGES], to[MOST_SGES];
	struct pair *p = widest_pair();
	struct work w;

	check(!try_create_qp(&p->a, (struct ibv_qp_cap){ 1, 1, MOST_SGES + 1, 1 }, 0));
	check(!try_create_qp(&p->a, (struct ibv_qp_cap){ 1, 1, 1, 1, MOST_INLINE + 1 }, 0));

	prepare(p, &w, WRITE_IMM, 1, MOST_INLINE);
	w.wr.send_flags |= IBV_SEND_INLINE;
	w.sge->lkey = 0;
	run_all(p, &w, 1);

	/* The two reversals cancel out. */
	prepare(p, &w, SEND, 3, MOST_SGES * 301);
	model(p, &w);
	w.wr.sg_list = reversed(*w.sge, from);
	w.wr.num_sge = MOST_SGES;
	w.recv.sg_list = reversed(*w.recv_sge, to);
	w.recv.num_sge = MOST_SGES;
	post_receive(p, &w);
	post(p, &w);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_SUCCESS);
	check_eq(expect_completion(p->b.recv_cq, w.wr.wr_id, IBV_WC_SUCCESS).byte_len,
		 MOST_SGES * 301);
	expect_memory(p);
}

CASE(mixed_requests_by_wr_api)
{
	run_mixed(open_pair(.memory = MIXED_MEMORY, .wr_api = true), 4);
}

/* Each end's one READ is pending as its first immediate data comes due, and needs a probe. */
CASE(first_immediate_data_both_ways_at_a_depth_of_one)
{
	struct rdma_conn_param one = { .responder_resources = 1, .initiator_depth = 1 };
	struct pair *p = create_pair(.memory = 4 * MIB), back = { p->options, p->b, p->a };
	struct pair *ends[] = { p, &back };
	struct work w[2][2];

	cm_connect_with(p, one, one);
	for (int i = 0; i < 2; i++) {
		prepare(ends[i], &w[i][0], READ, 2 * i * MIB, MIB);
		prepare(ends[i], &w[i][1], WRITE_IMM, (2 * i + 1) * MIB, MIB);
		post_receive(ends[i], &w[i][1]);
	}
	for (int i = 0; i < 2; i++)
		check_eq(try_post(ends[i], w[i], 2), 0);
	for (int i = 0; i < 4; i++) {
		model(ends[i / 2], &w[i / 2][i % 2]);
		expect_success(ends[i / 2], &w[i / 2][i % 2]);
	}
	expect_memory(p);
}

CASE(immediate_data_waits_for_its_receive)
{
	struct pair *p = open_pair(.srq = true);
	__u64 before = read_counter(&p->b, "out_of_buffer");
	struct work w;

	prepare(p, &w, WRITE_IMM, 0, 3000);
	model(p, &w);
	post(p, &w);
	for (__u64 start = now_ms(); read_counter(&p->b, "out_of_buffer") == before;)
		check(keep_waiting(start, PATIENCE_MS));
	post_receive(p, &w);
	expect_success(p, &w);
	expect_memory(p);
}

CASE(refused_write_delivers_no_immediate_data)
{
	struct pair *p = open_pair();
	struct work w;

	prepare(p, &w, WRITE_IMM, 0, 100);
	w.wr.wr.rdma.rkey ^= 1;
	post_receive(p, &w);
	post(p, &w);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_REM_ACCESS_ERR);
	check_eq(expect_completion(p->b.recv_cq, w.wr.wr_id, IBV_WC_WR_FLUSH_ERR).vendor_err,
		 TERN_REASON_KEY_STALE);
	expect_memory(p);
}

/* Two connections add to one word, and each value is fetched exactly once. */
CASE(atomics_of_two_qps_exclude_each_other)
{
	enum { EACH = 500 };
	struct pair *p = open_pair(.depth = EACH), *pairs[] = { p, pair_sibling(p) };
	__u64 *word = (__u64 *)p->b.memory, *results = (__u64 *)p->a.memory;
	bool fetched[2 * EACH] = {};
	static struct work w[2 * EACH];

	for (int i = 0; i < 2 * EACH; i++) {
		prepare(p, &w[i], FETCH_ADD, 8 * i, 8);
		set_remote(&w[i], (uintptr_t)word, p->b.mr->rkey);
		w[i].wr.wr.atomic.compare_add = 1;
	}
	*word = 0;
	for (int i = 0; i < 2 * EACH; i++)
		post(pairs[i % 2], &w[i]);
	for (int i = 0; i < 2 * EACH; i++)
		check_eq(next_completion(p->a.send_cq, PATIENCE_MS).status, IBV_WC_SUCCESS);
	for (int i = 0; i < 2 * EACH; i++) {
		check(results[i] < 2 * EACH && !fetched[results[i]]);
		fetched[results[i]] = true;
	}
	check_eq(*word, 2 * EACH);
}

CASE(atomic_with_no_depth_is_an_error)
{
	struct pair *p = create_pair();
	struct work w;

	cm_connect_with(p, USUAL_DEPTHS, (struct rdma_conn_param){});
	transfer(p, WRITE_IMM, 0, 100);
	prepare(p, &w, FETCH_ADD, 0, 8);
	post(p, &w);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_LOC_QP_OP_ERR);
}

CASE(atomic_errors_reach_the_request)
{
	static const enum ibv_wc_status statuses[] = {
		IBV_WC_REM_INV_REQ_ERR, IBV_WC_REM_ACCESS_ERR, IBV_WC_LOC_PROT_ERR,
		IBV_WC_LOC_LEN_ERR,
	};

	for (unsigned int fault = 0; fault < ARRAY_SIZE(statuses); fault++) {
		struct pair *p = open_pair();
		struct work w[2];

		note("fault %u", fault);
		prepare(p, &w[0], FETCH_ADD, 0, 8);
		prepare(p, &w[1], WRITE, 0, 0);
		w[0].wr.wr.atomic.remote_addr += fault == 0;
		w[0].wr.wr.atomic.rkey ^= fault == 1;
		w[0].sge->lkey ^= fault == 2;
		w[0].sge->length -= fault == 3;
		/* An atomic is carried out before its result proves to have no home. */
		if (fault == 2)
			*(__u64 *)p->b.model += w[0].wr.wr.atomic.compare_add;
		check_eq(try_post(p, w, 2), 0);
		check(expect_completion(p->a.send_cq, w[0].wr.wr_id, statuses[fault]).vendor_err);
		check(expect_completion(p->a.send_cq, w[1].wr.wr_id,
					IBV_WC_WR_FLUSH_ERR).vendor_err);
		expect_memory(p);
	}
	expect_why("%s",
		   "(vendor_err 0x887): the peer refused the atomic, whose address 0x*1 is not a multiple of 8");
	expect_why("%s",
		   "(vendor_err 0x882): the peer refused the atomic at address 0x* with key 0x*: the key is not valid there (Terminate 0x0100)");
}

CASE(extended_queue_reports_immediate_data)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 4, .wc_flags = IBV_WC_STANDARD_FLAGS };
	struct pair *p = create_pair();
	struct ibv_cq_ex *cq = ibv_create_cq_ex(p->b.context, &attr);
	struct work w;

	check(cq);
	p->b.recv_cq = ibv_cq_ex_to_cq(cq);
	p = pair_sibling(p);
	prepare(p, &w, WRITE_IMM, 0, 7777);
	post_receive(p, &w);
	post(p, &w);
	for (__u64 start = now_ms(); ibv_start_poll(cq, &(struct ibv_poll_cq_attr){});)
		check(keep_waiting(start, PATIENCE_MS));
	check(cq->status == IBV_WC_SUCCESS && cq->wr_id == w.recv.wr_id);
	check_eq(ibv_wc_read_opcode(cq), IBV_WC_RECV_RDMA_WITH_IMM);
	check_eq(ibv_wc_read_byte_len(cq), 7777);
	check_eq(ibv_wc_read_imm_data(cq), w.wr.imm_data);
	check_eq(ibv_wc_read_qp_num(cq), p->b.qp->qp_num);
	check_eq(ibv_next_poll(cq), ENOENT);
	ibv_end_poll(cq);
}

CASE(atomics_on_demand)
{
	struct pair *p = open_pair();
	struct side *sides[] = { &p->a, &p->b };
	struct work w;

	for (int i = 0; i < 2; i++)
		sides[i]->mr = register_memory(sides[i], sides[i]->pd,
					       ALL_RIGHTS | IBV_ACCESS_ON_DEMAND);
	for (int swap = 0; swap < 2; swap++) {
		__u64 faults[2];

		prepare(p, &w, swap ? COMPARE_SWAP : FETCH_ADD, 4096, 8);
		w.wr.wr.atomic.compare_add = *(__u64 *)(p->b.memory + 4096);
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

	prepare(p, &w, FETCH_ADD, 0, 8);
	check_eq(mprotect(p->b.memory, p->b.size, PROT_READ), 0);
	post(p, &w);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_REM_ACCESS_ERR);
	expect_memory(p);
}
