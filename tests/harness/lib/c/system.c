// SPDX-License-Identifier: GPL-2.0-only
/* What cases need from the system: /proc, CPUs, forks and other users. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "system.h"
#include "work.h"

void become_nobody(size_t lockable)
{
	struct rlimit limit = { lockable, lockable };

	check_eq(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
	check_eq(setgid(NOBODY), 0);
	check_eq(setuid(NOBODY), 0);
}

__u64 read_field(const char *path, const char *name)
{
	FILE *file = fopen(path, "r");
	char line[256];

	check(file);
	while (fgets(line, sizeof(line), file)) {
		if (!strncmp(line, name, strlen(name))) {
			fclose(file);
			return strtoull(line + strlen(name), NULL, 10);
		}
	}
	fail("%s has no %s", path, name);
}

void expect_private_after_fork(struct pair *p)
{
	int go[2], status;
	pid_t child;

	transfer(p, WRITE, 0, p->b.size);
	check_eq(pipe(go), 0);
	child = fork();
	check(child >= 0);
	if (!child) {
		close(go[1]);
		check_eq(read(go[0], &status, 1), 0);
		expect_memory(p);
		_exit(0);
	}
	transfer(p, WRITE, 0, p->b.size);
	transfer(p, READ, 0, p->b.size);
	close(go[1]);
	check_eq(waitpid(child, &status, 0), child);
	check_eq(status, 0);
	transfer(p, SEND, 0, p->b.size);
}

void move_to_cpu(int cpu)
{
	cpu_set_t set = {};

	CPU_SET(cpu, &set);
	check_eq(sched_setaffinity(0, sizeof(set), &set), 0);
}

struct ibv_qp *failed_qp(const struct side *s)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC, .send_cq = s->send_cq, .recv_cq = s->recv_cq,
		.cap = { 1, 1, 1, 1 },
	};
	struct pair p = { .options.type = IBV_QPT_RC, .a = *s };

	p.a.qp = ibv_create_qp(s->pd, &attr);
	check(p.a.qp);
	p.b = p.a;
	step(&p, &p.a, IBV_QPS_INIT);
	set_state(&p.a, IBV_QPS_ERR);
	return p.a.qp;
}

static __u64 tasklet_runs(void)
{
	FILE *file = fopen("/proc/softirqs", "r");
	__u64 sum = 0, runs;
	char word[32];

	check(file);
	do
		check_eq(fscanf(file, "%31s", word), 1);
	while (strcmp(word, "TASKLET:"));
	while (fscanf(file, "%llu", &runs) == 1)
		sum += runs;
	fclose(file);
	return sum;
}

void await_resting_engine(void)
{
	__u64 start = now_ms(), before;

	do {
		check(keep_waiting(start, 3 * PATIENCE_MS));
		before = tasklet_runs();
		usleep(600000);
	} while (tasklet_runs() != before);
}

pid_t start_neighbour(void (*prepare)(void))
{
	int ready[2];
	pid_t child;
	char byte;

	check_eq(pipe(ready), 0);
	child = fork();
	check(child >= 0);
	if (!child) {
		check_eq(setresuid(NOBODY, NOBODY, NOBODY), 0);
		check_eq(prctl(PR_SET_PDEATHSIG, SIGKILL), 0);
		prepare();
		check_eq(write(ready[1], "", 1), 1);
		for (;;)
			pause();
	}
	close(ready[1]);
	check_eq(read(ready[0], &byte, 1), 1);
	close(ready[0]);
	return child;
}

void stop_neighbour(pid_t child)
{
	check_eq(kill(child, SIGKILL), 0);
	check_eq(waitpid(child, NULL, 0), child);
}
