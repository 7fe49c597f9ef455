// SPDX-License-Identifier: GPL-2.0-only
/* Under libtern: doorbells are never missed, and a program that abuses them harms only itself. */
#include <signal.h>
#include <sys/wait.h>

#include "scribble.h"
#include "work.h"

/* With pollers that leave after 100 us, so that posts meet each step of their leaving. */
CASE(no_wakeup_is_lost)
{
	struct pair *p = open_pair();
	__u64 before = read_counter(&p->a, "poller_wakeups"), wakeups;
	struct work w;

	prepare(p, &w, WRITE, 0, 8);
	for (int i = 0; i < 2000; i++) {
		struct ibv_wc wc;

		post(p, &w);
		for (__u64 since = now_ms(); !ibv_poll_cq(p->a.send_cq, 1, &wc);)
			check(now_ms() - since < PATIENCE_MS);
		check_eq(wc.status, IBV_WC_SUCCESS);
		dawdle(i % 2 ? 300 : 3000);
	}
	wakeups = read_counter(&p->a, "poller_wakeups") - before;
	check(wakeups > 20);
}

/*
 * With pollers that stay for a second. No ACK starts a request that the poller has not seen, so the
 * poller has to look at least once for each queueful.
 */
CASE(a_stream_stays_with_its_poller)
{
	const unsigned int depth = 16, queuefuls = 100;
	struct pair *p = open_pair(.depth = depth);
	__u64 polled = read_counter(&p->a, "polled_doorbells"), start = now_ms();
	struct work w;

	while (read_counter(&p->a, "polled_doorbells") < polled + 3) {
		transfer(p, WRITE, 0, 8);
		check(keep_waiting(start, PATIENCE_MS));
	}

	polled = read_counter(&p->a, "polled_doorbells");
	prepare(p, &w, WRITE, 0, 8);
	for (unsigned int i = 0; i < depth * (queuefuls + 1); i++) {
		struct ibv_wc wc = {};

		for (start = now_ms(); i >= depth && !ibv_poll_cq(p->a.send_cq, 1, &wc);)
			check(now_ms() - start < PATIENCE_MS);
		check_eq(wc.status, IBV_WC_SUCCESS);
		post(p, &w);
	}
	check(read_counter(&p->a, "polled_doorbells") >= polled + queuefuls);
}

static noreturn void scribble(enum ibv_qp_type type)
{
	struct pair *p = open_pair(.type = type, .depth = 16);

	for (int i = 0; i < 40; i++)
		transfer(p, opcodes[i % nr_opcodes(p)], 0, 100);
	raise(SIGSTOP);
	scribble_on_rings();
}

/* With pollers that stay for a second. */
CASE(scribbling_harms_no_other)
{
	const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };
	pid_t children[ARRAY_SIZE(types)];
	struct pair *p;
	__u64 polled;
	int status;

	for (unsigned int i = 0; i < ARRAY_SIZE(types); i++) {
		children[i] = fork();
		if (!children[i])
			scribble(types[i]);
		check_eq(waitpid(children[i], &status, WUNTRACED), children[i]);
		check(WIFSTOPPED(status));
		kill(children[i], SIGCONT);
	}

	p = open_pair(.memory = MIXED_MEMORY);
	polled = read_counter(&p->a, "polled_doorbells");
	run_mixed(p, 10);
	check(read_counter(&p->a, "polled_doorbells") > polled);
	for (unsigned int i = 0; i < ARRAY_SIZE(types); i++) {
		kill(children[i], SIGKILL);
		check_eq(waitpid(children[i], &status, 0), children[i]);
		check_eq(WTERMSIG(status), SIGKILL);
	}
	run_mixed(p, 2);
}
