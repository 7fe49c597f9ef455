// SPDX-License-Identifier: GPL-2.0-only
/* What libtern prints with TERN_WHY=1. Without that variable, only the case "nothing" passes. */
#include <fnmatch.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "own_queues.h"

static char printed[64 * KIB];
static off_t seen;

static struct pair *capture_errors(struct pair *p)
{
	check_eq(dup2(memfd_create("errors", 0), STDERR_FILENO), STDERR_FILENO);
	return p;
}

/* Reads what has been printed since the last call, and returns the number of lines. */
static int read_printed(void)
{
	ssize_t length = pread(STDERR_FILENO, printed, sizeof(printed) - 1, seen);
	int lines = 0;

	check(length >= 0);
	printed[length] = 0;
	seen += length;
	while (length--)
		lines += printed[length] == '\n';
	return lines;
}

static void expect_printed(const char *pattern)
{
	read_printed();
	if (fnmatch(pattern, printed, 0))
		fail("wanted '%s', but libtern printed:\n%s", pattern, printed);
}

static void post_with_wrong_lkey(struct pair *p, struct work *w)
{
	prepare(p, w, WRITE, 0, 100);
	w->sge[0].lkey = 1;
	post(p, w);
}

CASE(nothing)
{
	struct pair *p = capture_errors(open_pair());
	struct work w;

	check(!ibv_create_cq(p->a.context, 0, NULL, NULL, 0));
	post_with_wrong_lkey(p, &w);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_LOC_PROT_ERR);
	pair_close(p);
	expect_printed("");
}

CASE(for_refusals_once_each)
{
	struct pair *p = capture_errors(create_pair());
	struct work w;

	check_eq(try_step(p, &p->a, IBV_QPS_INIT, IBV_QP_PKEY_INDEX), EINVAL);
	check_eq(errno, EINVAL);
	expect_printed("libtern: da QP *: the INIT transition lacks IBV_QP_PKEY_INDEX\n");

	prepare(p, &w, SEND, 0, 100);
	check_eq(try_post(p, &w, 1), EINVAL);
	check_eq(errno, EINVAL);
	expect_printed("libtern: *: the QP is in RESET, but takes send requests only *\n");

	for (int i = 0; i < 10; i++) {
		check(!ibv_create_cq(p->a.context, 0, NULL, NULL, 0));
		check_eq(errno, EINVAL);
	}
	check_eq(read_printed(), 1);
}

CASE(for_an_error_completion)
{
	struct pair *p = capture_errors(open_pair());
	struct work w;

	transfer(p, WRITE, 0, 100);
	expect_printed("");
	post_with_wrong_lkey(p, &w);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_LOC_PROT_ERR);
	expect_printed("libtern: *: SGE 0 has key 0x1, *");
}

CASE(for_an_error_on_an_extended_cq)
{
	struct pair *p = capture_errors(create_pair());
	struct ibv_cq_init_attr_ex attr = { .cqe = 8 };
	struct ibv_cq_ex *cq = ibv_create_cq_ex(p->a.context, &attr);
	struct work w;

	post_with_wrong_lkey(reopen_with(p, p->a.pd, ibv_cq_ex_to_cq(cq)), &w);
	start_polling(cq);
	expect_printed("libtern: *: SGE 0 has key 0x1, *");
}

CASE(for_an_event)
{
	struct pair *p = capture_errors(open_pair());
	struct work w;

	prepare(p, &w, WRITE, 0, 100);
	w.wr.wr.rdma.rkey = 1;
	post(p, &w);
	expect_event(&p->b, IBV_EVENT_QP_ACCESS_ERR, p->b.qp);
	expect_printed("*libtern: db QP *: WRITE has key 0x1, *");
}

CASE(for_what_is_left)
{
	struct work w;

	capture_errors(NULL);
	for (int closes = 0; closes < 2; closes++) {
		if (!fork()) {
			struct pair *p = open_pair();

			post_with_wrong_lkey(p, &w);
			expect_state(&p->a, IBV_QPS_ERR);
			if (!closes)
				exit(0);
			pair_close(p);
			_exit(0);
		}
		check(wait(NULL) > 0);
		expect_printed("libtern: *: SGE 0 has key 0x1, *");
	}
}

CASE(for_a_flood)
{
	__u64 start = now_ms();
	int lines;

	capture_errors(NULL);
	if (!fork()) {
		struct ibv_context *context = ibv_open_device(port_a.device);

		for (int depth = 0; depth < 300; depth++)
			ibv_create_cq(context, 100000000 + depth, NULL, NULL, 0);
		exit(0);
	}
	check(wait(NULL) > 0);
	lines = read_printed();
	check(lines > 100 && lines <= 101 + 2 * (2 + (int)(now_ms() - start) / 1000));
	check(strstr(printed, "libtern: reasons that came too fast to be printed: "));
}
