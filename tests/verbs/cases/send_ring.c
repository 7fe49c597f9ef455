// SPDX-License-Identifier: GPL-2.0-only
/* Through libtern: a send queue fills, empties and refuses requests as a card's does. */
#include <pthread.h>

#include "work.h"

#define DEPTH 16

static int try_write(struct pair *p, __u64 id, bool signalled)
{
	struct work w;

	prepare(p, &w, WRITE, 0, 0);
	w.wr.wr_id = id;
	w.wr.send_flags = signalled ? IBV_SEND_SIGNALED : 0;
	return try_post(p, &w, 1);
}

static void fill(struct pair *p, unsigned int count, bool last_is_signalled)
{
	for (unsigned int i = 1; i <= count; i++)
		check_eq(try_write(p, i, last_is_signalled && i == count), 0);
}

CASE(only_a_polled_completion_frees_slots)
{
	struct pair *p = open_pair(.depth = DEPTH);

	for (int lap = 0; lap < 3; lap++) {
		fill(p, 10, true);
		fill(p, DEPTH - 10, true);
		usleep(QUIET_MS * 100);
		check_eq(try_write(p, 0, true), ENOMEM);
		expect_completion(p->a.send_cq, 10, IBV_WC_SUCCESS);
		fill(p, 10, true);
		check_eq(try_write(p, 0, true), ENOMEM);
		expect_completion(p->a.send_cq, DEPTH - 10, IBV_WC_SUCCESS);
		expect_completion(p->a.send_cq, 10, IBV_WC_SUCCESS);
	}
}

CASE(refused_and_reset_requests_free_their_slots)
{
	struct pair *p = create_pair(.depth = DEPTH);

	for (int i = 0; i < 2 * DEPTH; i++)
		check_eq(try_write(p, i, true), EINVAL);
	pair_connect(p);
	fill(p, DEPTH, false);
	if (iwarp)
		return;
	pair_reconnect(p);
	fill(p, DEPTH, true);
	expect_completion(p->a.send_cq, DEPTH, IBV_WC_SUCCESS);
	expect_no_completion(p->a.send_cq);
}

/* The completions of two QPs alternate, and go round the end of the CQ's ring. */
static void remove_completions(bool by_reset)
{
	struct pair *p = open_pair(.depth = DEPTH), *other = pair_sibling(p);

	for (int i = 0; i < p->a.send_cq->cqe - 5; i++)
		transfer(p, WRITE, 0, 0);
	set_state(&p->a, IBV_QPS_ERR);
	set_state(&other->a, IBV_QPS_ERR);
	for (int id = 0; id < 8; id++) {
		check_eq(try_write(p, 100 + id, true), 0);
		check_eq(try_write(other, id, true), 0);
	}
	/* With bypass, a poller may not have seen the last requests yet. */
	set_state(&other->a, IBV_QPS_ERR);

	if (by_reset)
		set_state(&p->a, IBV_QPS_RESET);
	else
		check_eq(ibv_destroy_qp(p->a.qp), 0);
	for (int id = 0; id < 8; id++)
		expect_completion(other->a.send_cq, id, IBV_WC_WR_FLUSH_ERR);
	for (int id = 0; id < 3 * DEPTH; id++) {
		check_eq(try_write(other, id, true), 0);
		expect_completion(other->a.send_cq, id, IBV_WC_WR_FLUSH_ERR);
	}
}

CASE(a_qp_takes_its_completions_with_it)
{
	remove_completions(false);
	remove_completions(true);
}

static void build_write(struct pair *p, struct ibv_qp_ex *qp, __u64 id)
{
	qp->wr_id = id;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_rdma_write(qp, p->b.mr->rkey, (uintptr_t)p->b.memory);
}

/* The stock rxe provider before rdma-core 64 sends nothing for such a list. */
CASE(a_list_of_inline_data_is_sent)
{
	struct pair *p = open_pair(.wr_api = true);
	struct ibv_data_buf list[] = { { "in", 2 }, { NULL, 0 }, { "line", 5 } };
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(p->a.qp);

	ibv_wr_start(qp);
	build_write(p, qp, 1);
	ibv_wr_set_inline_data_list(qp, ARRAY_SIZE(list), list);
	check_eq(ibv_wr_complete(qp), 0);
	expect_completion(p->a.send_cq, 1, IBV_WC_SUCCESS);
	/* On iWARP, only a later READ shows that a WRITE has been placed. It checks all memory. */
	memcpy(p->b.model, "inline", sizeof("inline"));
	transfer(p, READ, 100, 8);
}

CASE(a_bad_or_aborted_batch_sends_nothing)
{
	struct pair *p = open_pair(.wr_api = true, .depth = DEPTH);
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(p->a.qp);
	struct ibv_sge too_many[33] = {};

	ibv_wr_start(qp);
	build_write(p, qp, 1);
	ibv_wr_set_inline_data(qp, p->a.memory, 8);
	ibv_wr_abort(qp);

	for (int mistake = 0; mistake < 3; mistake++) {
		ibv_wr_start(qp);
		build_write(p, qp, 2);
		ibv_wr_set_inline_data(qp, p->a.memory, 8);
		build_write(p, qp, 3);
		if (mistake == 0)
			ibv_wr_set_inline_data(qp, p->a.memory, 1025);
		if (mistake == 1)
			ibv_wr_set_sge_list(qp, ARRAY_SIZE(too_many), too_many);
		for (int i = 0; mistake == 2 && i < DEPTH; i++)
			build_write(p, qp, 4);
		check_eq(ibv_wr_complete(qp), mistake == 2 ? ENOMEM : EINVAL);
	}
	expect_no_completion(p->a.send_cq);
	expect_memory(p);
	transfer(p, SEND, 0, 100);
}

CASE(only_a_posted_batch_changes_the_key_of_a_window)
{
	struct pair *p = open_pair(.wr_api = true, .depth = DEPTH);
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(p->a.qp);
	struct ibv_mw *mw = ibv_alloc_mw(p->a.pd, IBV_MW_TYPE_2);
	struct ibv_mw_bind_info info = {
		register_memory(&p->a, p->a.pd, IBV_ACCESS_MW_BIND), (uintptr_t)p->a.memory, 8,
		IBV_ACCESS_REMOTE_READ
	};
	__u32 first_key;

	check(mw);
	first_key = mw->rkey;
	qp->wr_id = 1;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_start(qp);
	for (int i = 0; i <= DEPTH; i++)
		ibv_wr_bind_mw(qp, mw, ibv_inc_rkey(mw->rkey), &info);
	check_eq(ibv_wr_complete(qp), ENOMEM);
	check_eq(mw->rkey, first_key);

	ibv_wr_start(qp);
	ibv_wr_bind_mw(qp, mw, ibv_inc_rkey(mw->rkey), &info);
	check_eq(ibv_wr_complete(qp), 0);
	expect_completion(p->a.send_cq, 1, IBV_WC_SUCCESS);

	ibv_wr_start(qp);
	ibv_wr_bind_mw(qp, mw, ibv_inc_rkey(mw->rkey), &info);
	ibv_wr_abort(qp);
	check_eq(mw->rkey, ibv_inc_rkey(first_key));
}

CASE(a_qp_is_refused_operations_that_its_type_lacks)
{
	struct pair *p = create_pair();
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RC, .send_cq = p->a.send_cq, .recv_cq = p->a.recv_cq,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS, .pd = p->a.pd,
	};

	check(!ibv_qp_to_qp_ex(p->a.qp));
	attr.send_ops_flags = IBV_QP_EX_WITH_TSO;
	check(!ibv_create_qp_ex(p->a.context, &attr) && errno == EOPNOTSUPP);
	attr.send_ops_flags = 1ULL << 40;
	check(!ibv_create_qp_ex(p->a.context, &attr) && errno == EOPNOTSUPP);
	attr.send_ops_flags = IBV_QP_EX_WITH_RDMA_READ;
	check(ibv_create_qp_ex(p->a.context, &attr));
	attr.qp_type = IBV_QPT_UC;
	check(!ibv_create_qp_ex(p->a.context, &attr) && errno == EOPNOTSUPP);
}

#define THREADS 3
#define EACH 300

static struct pair *shared;
static unsigned int completions[THREADS];

static void poll_for_anyone(void)
{
	struct ibv_wc wc;

	if (!ibv_poll_cq(shared->a.send_cq, 1, &wc)) {
		sched_yield();
		return;
	}
	check_eq(wc.status, IBV_WC_SUCCESS);
	__atomic_fetch_add(&completions[wc.wr_id], 1, __ATOMIC_RELAXED);
}

static void *post_and_poll(void *id)
{
	struct ibv_send_wr *bad, wr = { .wr_id = (uintptr_t)id, .opcode = WRITE,
					.send_flags = IBV_SEND_SIGNALED };
	__u64 start = now_ms();
	int error;

	for (int i = 0; i < EACH; i += !error) {
		error = ibv_post_send(shared->a.qp, &wr, &bad);
		check(!error || error == ENOMEM);
		poll_for_anyone();
	}
	while (__atomic_load_n(&completions[wr.wr_id], __ATOMIC_RELAXED) < EACH) {
		check(now_ms() - start < 10 * PATIENCE_MS);
		poll_for_anyone();
	}
	return NULL;
}

CASE(threads_share_a_qp_and_a_cq)
{
	pthread_t threads[THREADS];

	shared = open_pair(.depth = 4);
	for (uintptr_t i = 0; i < THREADS; i++)
		check_eq(pthread_create(&threads[i], NULL, post_and_poll, (void *)i), 0);
	for (int i = 0; i < THREADS; i++)
		check_eq(pthread_join(threads[i], NULL), 0);
	expect_no_completion(shared->a.send_cq);
	for (int i = 0; i < THREADS; i++)
		check_eq(completions[i], EACH);
}
