// SPDX-License-Identifier: GPL-2.0-only
/*
 * A request that a rule fails has the consequences of a real failure, at both ends. The cases whose
 * names start with "ib_" need InfiniBand's transport.
 */
#include "injected.h"

/* Posts three requests, of which a rule fails the second. The first works and the third flushes. */
static void second_of_three_fails(struct pair *p, enum ibv_wr_opcode opcode, __u32 length,
				  enum ibv_wc_status status)
{
	struct work w[3];

	for (int i = 0; i < 3; i++) {
		prepare(p, &w[i], opcode, i * 4096, length);
		if (needs_receive(&w[i]))
			post_receive(p, &w[i]);
	}
	check_eq(try_post(p, w, 3), 0);
	model(p, &w[0]);
	expect_success(p, &w[0]);
	expect_injected(p->a.send_cq, w[1].wr.wr_id, status);
	expect_completion(p->a.send_cq, w[2].wr.wr_id, IBV_WC_WR_FLUSH_ERR);
	expect_state(&p->a, p->options.type == IBV_QPT_UC || p->options.type == IBV_QPT_UD ?
			    IBV_QPS_SQE : IBV_QPS_ERR);
}

CASE(remote_access_error_fails_the_responder)
{
	enum ibv_wr_opcode tried[] = { WRITE, READ, FETCH_ADD };

	inject("fail write,read,atomic IBV_WC_REM_ACCESS_ERR nth 2 per qp");
	for (unsigned int i = 0; i < (stock_rnic ? 2 : 3); i++) {
		struct pair *p = open_pair();

		note("opcode %d", tried[i]);
		second_of_three_fails(p, tried[i], is_atomic(tried[i]) ? 8 : 3000,
				      IBV_WC_REM_ACCESS_ERR);
		expect_event(&p->b, IBV_EVENT_QP_ACCESS_ERR, p->b.qp);
		expect_state(&p->b, IBV_QPS_ERR);
		expect_memory(p);
	}
}

CASE(invalid_request_fails_the_responder)
{
	enum ibv_wr_opcode tried[] = { SEND, READ, COMPARE_SWAP, WRITE };

	inject("fail request rem_inv_req_err nth 2 per qp");
	for (unsigned int i = 0; i < (stock_rnic ? 2 : iwarp ? 3 : 4); i++) {
		struct pair *p = open_pair();
		bool bad_opcode = iwarp || tried[i] == SEND || tried[i] == WRITE;

		note("opcode %d", tried[i]);
		second_of_three_fails(p, tried[i], is_atomic(tried[i]) ? 8 : 3000,
				      IBV_WC_REM_INV_REQ_ERR);
		expect_event(&p->b, bad_opcode ? IBV_EVENT_QP_REQ_ERR : IBV_EVENT_QP_ACCESS_ERR,
			     p->b.qp);
		expect_state(&p->b, IBV_QPS_ERR);
		expect_memory(p);
	}
}

/* Only iWARP tells the peer, with a Terminate. */
CASE(local_error_sends_no_request)
{
	struct pair *p = open_pair(), *bystander = pair_sibling(p);

	inject_at(&p->a, "fail write loc_prot_err nth 2");
	transfer(bystander, WRITE, 0, 100);
	second_of_three_fails(p, WRITE, 3000, IBV_WC_LOC_PROT_ERR);
	if (iwarp)
		expect_event(&p->b, IBV_EVENT_QP_FATAL, p->b.qp);
	expect_state(&p->b, iwarp ? IBV_QPS_ERR : IBV_QPS_RTS);
	for (int i = 0; i < 3; i++)
		transfer(bystander, WRITE, 0, 100);
}

static void second_receive_fails(struct pair *p, enum ibv_wr_opcode opcode,
				 enum ibv_wc_status status, enum ibv_wc_status at_sender)
{
	struct work w;

	transfer(p, opcode, 0, 3000);
	prepare(p, &w, opcode, 4096, 100);
	post_receive(p, &w);
	post(p, &w);
	expect_injected(p->b.recv_cq, w.wr.wr_id, status);
	expect_state(&p->b, IBV_QPS_ERR);
	/* An iWARP SEND has completed by the time that the Terminate arrives. */
	if (iwarp)
		expect_event(&p->a, at_sender == IBV_WC_REM_OP_ERR ? IBV_EVENT_QP_FATAL :
								     IBV_EVENT_QP_REQ_ERR, p->a.qp);
	else
		expect_completion(p->a.send_cq, w.wr.wr_id, at_sender);
	expect_state(&p->a, at_sender ? IBV_QPS_ERR : IBV_QPS_RTS);
	expect_memory(p);
}

CASE(failed_receive_fails_the_sender)
{
	struct pair *p = open_pair(), *q = open_pair(.srq = true);

	inject_at(&p->b, "fail recv loc_len_err nth 2");
	inject_at(&q->b, "fail recv loc_prot_err nth 2");
	second_receive_fails(p, SEND, IBV_WC_LOC_LEN_ERR, IBV_WC_REM_INV_REQ_ERR);
	second_receive_fails(q, SEND, IBV_WC_LOC_PROT_ERR, IBV_WC_REM_OP_ERR);
}

CASE(rnr_delays_a_message_that_has_a_receive)
{
	struct pair *p = open_pair(.rnr_timer = 1);
	__u64 before = read_counter(&p->b, "out_of_buffer");

	inject("rnr nth 2 count 3");
	for (int i = 0; i < 3; i++)
		transfer(p, SEND, 0, 3000);
	/* iWARP counts a message once, however often it looks for a receive. */
	check_eq(read_counter(&p->b, "out_of_buffer") - before, iwarp ? 1 : 3);
}

CASE(ib_rnr_uses_up_the_senders_retries)
{
	struct pair *p = open_pair(.rnr_timer = 1, .rnr_retry = 2);
	struct work w;

	inject("rnr");
	prepare(p, &w, SEND, 0, 100);
	post_receive(p, &w);
	post(p, &w);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_RNR_RETRY_EXC_ERR);
	expect_state(&p->b, IBV_QPS_RTS);
	expect_memory(p);
}

CASE(ib_exceeded_retries_leave_the_peer_untouched)
{
	struct pair *p = open_pair(), *q = open_pair(.rnr_retry = 3);

	refused_at(&p->a, "fail send rnr_retry_exc_err", "retry for ever");
	inject_at(&p->a, "fail request retry_exc_err nth 2");
	inject_at(&q->a, "fail request rnr_retry_exc_err nth 2");
	second_of_three_fails(p, WRITE, 3000, IBV_WC_RETRY_EXC_ERR);
	second_of_three_fails(q, SEND, 3000, IBV_WC_RNR_RETRY_EXC_ERR);
	expect_state(&p->b, IBV_QPS_RTS);
	expect_state(&q->b, IBV_QPS_RTS);
	expect_memory(p);
	expect_memory(q);

	pair_reconnect(p);
	transfer(p, WRITE, 0, 3000);
}

CASE(ib_atomic_with_a_local_error_has_been_executed)
{
	struct pair *p = open_pair();
	struct work w;
	__u64 word;

	inject("fail atomic loc_prot_err");
	prepare(p, &w, FETCH_ADD, 0, 8);
	word = *(__u64 *)p->b.memory;
	post(p, &w);
	expect_injected(p->a.send_cq, w.wr.wr_id, IBV_WC_LOC_PROT_ERR);
	check_eq(*(__u64 *)p->b.memory, word + w.wr.wr.atomic.compare_add);
	expect_state(&p->b, IBV_QPS_RTS);
}

CASE(ib_unreliable_qps_stop_only_sending)
{
	inject("fail send loc_len_err nth 2 per qp");
	for (enum ibv_qp_type type = IBV_QPT_UC; type <= IBV_QPT_UD; type++) {
		struct pair *p = open_pair(.type = type);

		refused_at(&p->a, "fail send retry_exc_err", "on this type of QP");
		second_of_three_fails(p, SEND, 500, IBV_WC_LOC_LEN_ERR);
		expect_state(&p->b, IBV_QPS_RTS);
		expect_memory(p);
	}
}

CASE(ib_receives_of_immediate_data_and_of_uc)
{
	inject("fail recv loc_prot_err nth 2 per qp");
	second_receive_fails(open_pair(), WRITE_IMM, IBV_WC_LOC_PROT_ERR, IBV_WC_REM_OP_ERR);
	second_receive_fails(open_pair(.type = IBV_QPT_UC), SEND, IBV_WC_LOC_PROT_ERR,
			     IBV_WC_SUCCESS);
}

/* An empty WRITE has no key that could be wrong, so it is not counted. */
CASE(only_requests_that_can_fail_so_are_counted)
{
	struct pair *p = open_pair();

	inject("fail request rem_access_err nth 2");
	transfer(p, SEND, 0, 100);
	transfer(p, WRITE, 0, 0);
	second_of_three_fails(p, WRITE, 100, IBV_WC_REM_ACCESS_ERR);
}

CASE(a_qp_is_named_before_it_exists)
{
	struct pair *p, *second;

	inject("fail write general_err nth-qp 2 nth 2");
	p = open_pair();
	second = pair_sibling(p);
	for (int i = 0; i < 3; i++)
		transfer(p, WRITE, 0, 100);
	second_of_three_fails(second, WRITE, 100, IBV_WC_GENERAL_ERR);
}

/* Returns the number of WRITEs that succeed, with @others requests of a second QP between them. */
static unsigned int writes_until_failure(int others)
{
	struct pair *p = open_pair(), *other = open_pair();
	struct work w;

	for (unsigned int done = 0;; done++) {
		/* The second QP is selected too, and may fail. */
		for (int i = 0; i < others && state_of(&other->a) == IBV_QPS_RTS; i++) {
			prepare(other, &w, WRITE, 0, 8);
			post(other, &w);
			next_completion(other->a.send_cq, PATIENCE_MS);
		}
		prepare(p, &w, WRITE, 0, 8);
		post(p, &w);
		if (next_completion(p->a.send_cq, PATIENCE_MS).status)
			return done;
	}
}

CASE(chance_is_repeatable_whatever_other_qps_do)
{
	unsigned int first;

	inject("fail write loc_qp_op_err probability 10%% seed 7");
	first = writes_until_failure(0);
	check(first > 0);
	check_eq(writes_until_failure(2), first);
}
