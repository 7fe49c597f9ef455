// SPDX-License-Identifier: GPL-2.0-only
/*
 * XRC. A has the initiator QP, and B has the target QP and an SRQ. These cases need libtern, except
 * for the last. tests/verbs/xrc.sh runs them in groups, by the first word of their names.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "work.h"

#define open_xrc(...) open_pair(.type = IBV_QPT_XRC_SEND, __VA_ARGS__)

static const enum ibv_wr_opcode every_opcode[] = {
	SEND, SEND_IMM, WRITE, WRITE_IMM, READ, COMPARE_SWAP, FETCH_ADD,
};

static __u32 usual_length(enum ibv_wr_opcode opcode)
{
	return is_atomic(opcode) ? sizeof(__u64) : 3 * MTU;
}

static int new_file(void)
{
	int fd = memfd_create("domain", 0);

	check(fd > 0);
	return fd;
}

static void open_queues(struct side *s, unsigned int cq_size)
{
	s->pd = ibv_alloc_pd(s->context);
	s->mr = register_memory(s, s->pd, ALL_RIGHTS);
	s->recv_cq = ibv_create_cq(s->context, cq_size, NULL, NULL, 0);
	check(s->recv_cq);
	create_xrc_srq(s, 32);
}

static void close_queues(struct side *s)
{
	check_eq(ibv_destroy_srq(s->srq), 0);
	check_eq(ibv_destroy_cq(s->recv_cq), 0);
	check_eq(ibv_dereg_mr(s->mr), 0);
	check_eq(ibv_dealloc_pd(s->pd), 0);
}

/*
 * Returns a view of @p in which B is another program, with its own context, PD, CQ and SRQ. It
 * opens the domain of @fd, and uses the same QPs and memory.
 */
static struct pair *other_program(const struct pair *p, int fd, unsigned int cq_size)
{
	struct pair *other = malloc(sizeof(*p));

	check(other);
	*other = *p;
	other->b.context = ibv_open_device(port_b.device);
	check(other->b.context);
	other->b.xrcd = open_xrc_domain(other->b.context, fd);
	open_queues(&other->b, cq_size);
	return other;
}

static void expect_target_failure(struct pair *p, struct work *w, enum ibv_wc_status status)
{
	post(p, w);
	expect_completion(p->a.send_cq, w->wr.wr_id, status);
	expect_event(&p->b, IBV_EVENT_QP_ACCESS_ERR, p->b.qp);
	expect_event(&p->b, IBV_EVENT_QP_LAST_WQE_REACHED, p->b.qp);
	check_eq(state_of(&p->a), IBV_QPS_ERR);
	check_eq(state_of(&p->b), IBV_QPS_ERR);
	expect_memory(p);
	pair_reconnect(p);
}

CASE(data_of_every_size)
{
	static const __u32 lengths[] = {
		0, 1, 66, MTU - 1, MTU, MTU + 1, 2 * MTU, 5 * MTU + 3, 200 * KIB + 1,
	};
	struct pair *p = with_bursts(open_xrc(.memory = 256 * KIB, .psn = 0x1000000 - 200));

	for (unsigned int i = 0; i < ARRAY_SIZE(opcodes); i++)
		for (unsigned int j = 0; j < ARRAY_SIZE(lengths); j++)
			transfer(p, opcodes[i], j, lengths[j]);
	transfer(p, COMPARE_SWAP, 0, 8);
	transfer(p, FETCH_ADD, 0, 8);
	pair_close(p);
}

/* A little traffic with every opcode that a program can cause, for a capture. */
CASE(sample)
{
	struct pair *p = with_bursts(open_xrc());

	for (unsigned int i = 0; i < ARRAY_SIZE(every_opcode); i++) {
		transfer(p, every_opcode[i], 0, usual_length(every_opcode[i]));
		transfer(p, every_opcode[i], 0, sizeof(__u64));
	}
}

CASE(data_mixed_by_both_interfaces)
{
	run_mixed(with_bursts(open_xrc(.memory = MIXED_MEMORY)), 2);
	run_mixed(with_bursts(open_xrc(.memory = MIXED_MEMORY, .wr_api = true)), 2);
}

/* Each request of a batch goes to one of two SRQs. */
static void interleave_two_srqs(__u8 timeout, unsigned int rounds)
{
	int fd = new_file();
	struct pair *p[2];
	struct work w[24];

	p[0] = open_xrc(.xrc_file = fd, .memory = MIXED_MEMORY, .timeout = timeout);
	p[1] = other_program(p[0], fd, 64);
	while (rounds--) {
		struct pair *to[ARRAY_SIZE(w)];

		for (unsigned int i = 0; i < ARRAY_SIZE(w); i++) {
			enum ibv_wr_opcode opcode = every_opcode[random_below(7)];

			to[i] = p[random_below(2)];
			prepare(to[i], &w[i], opcode, i * 16 * KIB,
				is_atomic(opcode) ? 8 : random_below(16 * KIB));
			if (needs_receive(&w[i]))
				post_receive(to[i], &w[i]);
			model(to[i], &w[i]);
		}
		check_eq(try_post(p[0], w, ARRAY_SIZE(w)), 0);
		for (unsigned int i = 0; i < ARRAY_SIZE(w); i++)
			expect_success(to[i], &w[i]);
		expect_memory(p[0]);
	}
}

CASE(data_goes_to_the_srq_that_each_request_names)
{
	interleave_two_srqs(0, 3);
}

/* Whoever runs this makes the link lose packets. */
CASE(loss_is_hidden)
{
	interleave_two_srqs(14, 6);
}

CASE(data_faults_pages_in)
{
	__u32 wanted = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_SRQ_RECV | IBV_ODP_SUPPORT_WRITE |
		       IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC;
	struct pair *p = open_xrc(.memory = MIXED_MEMORY, .timeout = 21);
	__u64 faults = read_counter(&p->b, "page_faults");
	struct ibv_device_attr_ex device;

	check_eq(ibv_query_device_ex(p->b.context, NULL, &device), 0);
	check(device.orig_attr.device_cap_flags & IBV_DEVICE_XRC);
	check_eq(device.xrc_odp_caps & wanted, wanted);
	p->a.mr = register_memory(&p->a, p->a.pd, ALL_RIGHTS | IBV_ACCESS_ON_DEMAND);
	p->b.mr = register_memory(&p->b, p->b.pd, ALL_RIGHTS | IBV_ACCESS_ON_DEMAND);
	run_mixed(p, 1);
	check(read_counter(&p->b, "page_faults") > faults);
}

CASE(error_for_an_srq_that_is_missing_or_of_another_domain)
{
	struct pair *p = open_xrc(), *foreign = other_program(p, -1, 64);
	struct work w;

	for (unsigned int i = 0; i < 2 * ARRAY_SIZE(every_opcode); i++) {
		enum ibv_wr_opcode opcode = every_opcode[i / 2];

		note("opcode %d, %s", opcode, i % 2 ? "missing" : "foreign");
		/* The target has an SRQ from its last message, which must not stand in. */
		transfer(p, SEND, 0, 10);
		prepare(i % 2 ? p : foreign, &w, opcode, 0, usual_length(opcode));
		if (i % 2)
			w.wr.qp_type.xrc.remote_srqn = 0;
		else if (needs_receive(&w))
			post_receive(foreign, &w);
		expect_target_failure(p, &w, IBV_WC_REM_INV_REQ_ERR);
	}
	expect_no_completion(foreign->b.recv_cq);
}

CASE(error_for_a_key_of_another_srqs_pd)
{
	static const enum ibv_wr_opcode keyed[] = { WRITE, READ, COMPARE_SWAP, FETCH_ADD };
	int fd = new_file();
	struct pair *p = open_xrc(.xrc_file = fd), *other = other_program(p, fd, 64);
	struct work w;

	for (unsigned int i = 0; i < ARRAY_SIZE(keyed); i++) {
		transfer(other, SEND, 0, 10);
		prepare(other, &w, keyed[i], 0, usual_length(keyed[i]));
		w.wr.qp_type.xrc.remote_srqn = srq_number(p->b.srq);
		expect_target_failure(p, &w, IBV_WC_REM_ACCESS_ERR);
	}

	prepare(p, &w, SEND, 0, 100);
	w.recv_sge->lkey = other->b.mr->lkey;
	post_receive(p, &w);
	post(p, &w);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_REM_OP_ERR);
	expect_completion(p->b.recv_cq, w.recv.wr_id, IBV_WC_LOC_PROT_ERR);
	expect_event(&p->b, IBV_EVENT_QP_LAST_WQE_REACHED, p->b.qp);
	expect_memory(p);
}

CASE(error_state_flushes_the_initiator_and_leaves_the_srq)
{
	struct pair *p = open_xrc(), *sibling = pair_sibling(p);
	struct work w;

	prepare(p, &w, SEND, 0, 100);
	post_receive(p, &w);
	set_state(&p->b, IBV_QPS_ERR);
	expect_event(&p->b, IBV_EVENT_QP_LAST_WQE_REACHED, p->b.qp);
	set_state(&p->a, IBV_QPS_ERR);
	post(p, &w);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_WR_FLUSH_ERR);

	model(sibling, &w);
	post(sibling, &w);
	expect_success(sibling, &w);
	expect_memory(sibling);
	expect_no_event(&p->a);
}

CASE(error_in_one_cq_ends_only_the_qp_that_met_it)
{
	int fd = new_file();
	struct pair *p = open_xrc(.xrc_file = fd, .timeout = 12), *sibling = pair_sibling(p);
	struct pair *small = other_program(p, fd, 1);
	struct work w;

	for (int i = 0; i <= small->b.recv_cq->cqe; i++) {
		prepare(small, &w, SEND, 0, 0);
		post_receive(small, &w);
		post(small, &w);
		next_completion(p->a.send_cq, PATIENCE_MS);
	}
	expect_event(&small->b, IBV_EVENT_CQ_ERR, small->b.recv_cq);
	expect_event(&p->b, IBV_EVENT_QP_FATAL, p->b.qp);
	check_eq(state_of(&p->b), IBV_QPS_ERR);
	transfer(sibling, SEND, 0, 100);
}

CASE(error_for_a_post_to_a_missing_queue)
{
	struct ibv_send_wr *bad_send, send = { .opcode = SEND };
	struct ibv_recv_wr *bad_recv, recv = {};
	struct pair *p = open_xrc();

	check_eq(ibv_post_send(p->b.qp, &send, &bad_send), EINVAL);
	check_eq(ibv_post_recv(p->b.qp, &recv, &bad_recv), EINVAL);
	check_eq(ibv_post_recv(p->a.qp, &recv, &bad_recv), EINVAL);
	transfer(p, SEND, 0, 100);
}

CASE(error_for_objects_that_do_not_fit_together)
{
	struct pair *p = open_xrc();
	struct ibv_qp_init_attr_ex target = { .qp_type = IBV_QPT_XRC_RECV };
	struct ibv_qp_init_attr rc = {
		.qp_type = IBV_QPT_RC, .send_cq = p->b.send_cq, .recv_cq = p->b.recv_cq,
		.srq = p->b.srq,
	};
	struct ibv_srq_init_attr_ex no_cq = {
		.attr = { 1, 1 }, .srq_type = IBV_SRQT_XRC, .pd = p->b.pd, .xrcd = p->b.xrcd,
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD,
	};
	struct ibv_srq *basic = ibv_create_srq(p->b.pd, &(struct ibv_srq_init_attr){ NULL, { 1 } });
	__u32 number;

	check(!ibv_create_qp_ex(p->b.context, &target) && errno == EINVAL);
	check(!ibv_create_qp(p->b.pd, &rc) && errno == EINVAL);
	check(!ibv_create_srq_ex(p->b.context, &no_cq) && errno == EINVAL);
	check(basic && ibv_get_srq_num(basic, &number));
	check_eq(ibv_close_xrcd(p->b.xrcd), EBUSY);
	check_eq(ibv_destroy_cq(p->b.recv_cq), EBUSY);
	transfer(p, SEND, 0, 100);
}

CASE(srq_that_is_empty_makes_the_sender_wait_and_its_limit_fires)
{
	struct ibv_srq_attr attr = { .srq_limit = 1 };
	struct pair *p = open_xrc();
	struct work w;

	check_eq(ibv_modify_srq(p->b.srq, &attr, IBV_SRQ_LIMIT), 0);
	prepare(p, &w, SEND, 0, 3 * MTU);
	post(p, &w);
	expect_no_completion(p->a.send_cq);
	check(read_counter(&p->b, "out_of_buffer"));
	post_receive(p, &w);
	model(p, &w);
	expect_success(p, &w);
	expect_memory(p);
	expect_event(&p->b, IBV_EVENT_SRQ_LIMIT_REACHED, p->b.srq);

	attr.max_wr = 500;
	check_eq(ibv_modify_srq(p->b.srq, &attr, IBV_SRQ_MAX_WR), 0);
	transfer(p, SEND, 0, 100);
}

/* The scripted peer does the same at chosen packets. Here the two race. */
CASE(srq_goes_with_its_pd_and_cq_under_traffic)
{
	static const enum ibv_wr_opcode long_ones[] = { SEND, WRITE_IMM, READ };
	int fd = new_file();
	struct pair *p = open_xrc(.xrc_file = fd, .memory = 2 * MIB), *sibling = pair_sibling(p);
	struct pair *leaving = other_program(p, fd, 64);

	for (unsigned int round = 0; round < 6; round++) {
		enum ibv_wc_status status;
		struct work w;

		prepare(leaving, &w, long_ones[round % 3], 0, 2 * MIB);
		if (needs_receive(&w))
			post_receive(leaving, &w);
		post(leaving, &w);
		usleep(round / 3 * 500);
		close_queues(&leaving->b);
		status = next_completion(p->a.send_cq, PATIENCE_MS).status;
		check(status == IBV_WC_SUCCESS || status == IBV_WC_REM_INV_REQ_ERR ||
		      status == IBV_WC_REM_ACCESS_ERR);
		accept_bytes(&p->a, (uintptr_t)p->a.memory, 2 * MIB);
		accept_bytes(&p->b, (uintptr_t)p->b.memory, 2 * MIB);

		transfer(sibling, SEND, 0, 3 * MTU);
		pair_reconnect(p);
		open_queues(&leaving->b, 64);
	}
}

static struct ibv_qp *open_target(struct side *s, __u32 qpn)
{
	struct ibv_qp_open_attr attr = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = qpn, .xrcd = s->xrcd, .qp_type = IBV_QPT_XRC_RECV,
	};

	return ibv_open_qp(s->context, &attr);
}

/* Runs as another user, creates a target QP, sends its number, and waits to be killed. */
static noreturn void lend_a_target(int fd, int pipe)
{
	struct ibv_context *context = ibv_open_device(port_b.device);
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD,
	};
	struct ibv_qp *qp;

	check(context && !setuid(NOBODY));
	attr.xrcd = open_xrc_domain(context, fd);
	qp = ibv_create_qp_ex(context, &attr);
	check(qp);
	check_eq(write(pipe, &qp->qp_num, sizeof(qp->qp_num)), sizeof(qp->qp_num));
	for (;;)
		pause();
}

CASE(shared_target_outlives_its_creator)
{
	int fd = new_file(), ends[2];
	struct pair *p;
	pid_t creator;
	__u32 qpn;

	check_eq(pipe(ends), 0);
	creator = fork();
	if (!creator)
		lend_a_target(fd, ends[1]);
	close(ends[1]);
	check_eq(read(ends[0], &qpn, sizeof(qpn)), sizeof(qpn));

	p = create_pair(.type = IBV_QPT_XRC_SEND, .xrc_file = fd, .memory = MIXED_MEMORY);
	check(!open_target(&other_program(p, -1, 64)->b, qpn) && errno == EINVAL);
	check(!open_target(&p->b, p->a.qp->qp_num) && errno == EINVAL);
	check_eq(ibv_destroy_qp(p->b.qp), 0);
	p->b.qp = open_target(&p->b, qpn);
	check(p->b.qp);
	pair_connect(p);
	transfer(p, SEND, 0, 100);

	check_eq(kill(creator, SIGKILL), 0);
	check_eq(waitpid(creator, NULL, 0), creator);
	run_mixed(p, 1);
	check_eq(state_of(&p->b), IBV_QPS_RTS);

	check_eq(ibv_destroy_qp(p->b.qp), 0);
	p->b.qp = open_target(&p->b, qpn);
	check(!p->b.qp && errno == EINVAL);
	pair_close(p);
}

CASE(shared_domain_obeys_the_flags_of_open)
{
	struct ibv_context *context = ibv_open_device(port_b.device);
	struct ibv_xrcd_init_attr attr = {
		IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, new_file(), 0
	};
	struct ibv_xrcd *first, *second;

	check(context && !ibv_open_xrcd(context, &attr));
	first = open_xrc_domain(context, attr.fd);
	second = ibv_open_xrcd(context, &attr);
	check(second);
	attr.oflags = O_CREAT | O_EXCL;
	check(!ibv_open_xrcd(context, &attr));
	check_eq(ibv_close_xrcd(first), 0);
	check_eq(ibv_close_xrcd(second), 0);
	check(ibv_open_xrcd(context, &attr));
}

/* A target QP cannot bind a window, so B binds through an initiator of its own. */
static __u32 bind_at_b(struct pair *p, enum ibv_mw_type type, struct pair *back)
{
	struct ibv_mw *mw = ibv_alloc_mw(p->b.pd, type);
	struct ibv_mw_bind bind = {
		0, IBV_SEND_SIGNALED,
		{ register_memory(&p->b, p->b.pd, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND),
		  (uintptr_t)p->b.memory, 4 * MTU, REMOTE_RIGHTS },
	};
	struct ibv_send_wr *bad, wr = { .opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED };

	check(mw);
	wr.bind_mw = (typeof(wr.bind_mw)){ mw, ibv_inc_rkey(mw->rkey), bind.bind_info };
	if (type == IBV_MW_TYPE_1)
		check_eq(ibv_bind_mw(back->a.qp, mw, &bind), 0);
	else
		check_eq(ibv_post_send(back->a.qp, &wr, &bad), 0);
	expect_completion(back->a.send_cq, 0, IBV_WC_SUCCESS);
	return wr.bind_mw.rkey;
}

CASE(srq_gives_access_to_the_type_1_windows_of_its_pd)
{
	struct pair *p = open_xrc(), back = *p;
	struct work w;
	__u32 key;

	back.a = p->b;
	back.a.xrcd = NULL;
	back.a.srq = NULL;
	back = *pair_sibling(&back);

	key = bind_at_b(p, IBV_MW_TYPE_1, &back);
	for (unsigned int i = 2; i < ARRAY_SIZE(every_opcode); i++) {
		prepare(p, &w, every_opcode[i], 0, usual_length(every_opcode[i]));
		set_remote(&w, (uintptr_t)p->b.memory, key);
		run_all(p, &w, 1);
	}

	/* A type 2 window belongs to the QP that bound it, which is never a target. */
	prepare(p, &w, WRITE, 0, 100);
	set_remote(&w, (uintptr_t)p->b.memory, bind_at_b(p, IBV_MW_TYPE_2, &back));
	expect_target_failure(p, &w, IBV_WC_REM_ACCESS_ERR);
}

CASE(srq_supplies_the_pd_for_an_invalidation)
{
	int fd = new_file();
	struct pair *p = open_xrc(.xrc_file = fd), *other = other_program(p, fd, 64);
	struct ibv_mw *unbound = ibv_alloc_mw(p->b.pd, IBV_MW_TYPE_2);
	struct ibv_wc wc;
	struct work w;

	check(unbound);
	for (struct pair *to = p; to; to = to == p ? other : NULL) {
		prepare(to, &w, SEND, 0, 100);
		w.wr.opcode = IBV_WR_SEND_WITH_INV;
		w.wr.invalidate_rkey = unbound->rkey;
		post_receive(to, &w);
		post(to, &w);
		expect_completion(p->a.send_cq, w.wr.wr_id,
				  to == p ? IBV_WC_SUCCESS : IBV_WC_REM_ACCESS_ERR);
	}
	wc = expect_completion(p->b.recv_cq, w.recv.wr_id - 1, IBV_WC_SUCCESS);
	check(wc.wc_flags & IBV_WC_WITH_INV && wc.invalidated_rkey == unbound->rkey);
	expect_completion(other->b.recv_cq, w.recv.wr_id, IBV_WC_LOC_ACCESS_ERR);
}

CASE(limit_on_the_srqs_of_a_domain)
{
	struct pair *p = open_xrc();
	struct ibv_srq_init_attr_ex attr = {
		.attr = { 1, 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC, .pd = p->b.pd, .xrcd = p->b.xrcd, .cq = p->b.recv_cq,
	};
	int count = 1;

	for (; ibv_create_srq_ex(p->b.context, &attr); count++)
		check(count < 4096);
	check_eq(errno, ENOMEM);
	check_eq(count, 4096);
	check_eq(ibv_destroy_srq(p->b.srq), 0);
	create_xrc_srq(&p->b, 4);
	transfer(p, SEND, 0, 100);
}

CASE(stock_provider_is_offered_no_xrc)
{
	struct pair *p = create_pair();
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_XRC_SEND, .send_cq = p->a.send_cq, .cap = { 1 },
	};
	struct ibv_device_attr_ex device;

	check_eq(ibv_query_device_ex(p->a.context, NULL, &device), 0);
	check(!(device.orig_attr.device_cap_flags & IBV_DEVICE_XRC));
	check_eq(device.xrc_odp_caps, 0);
	check(!ibv_create_qp(p->a.pd, &attr) && errno == EOPNOTSUPP);
}
