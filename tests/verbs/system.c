// SPDX-License-Identifier: GPL-2.0-only
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>

#include "system.h"
#include "work.h"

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
