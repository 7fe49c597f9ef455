// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs a program with cables such as tools/vm/cable gives, and outlives all that it starts. A
 * container's first process often reaps no orphans, and a user-mode kernel leaves many.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "courier.h"

/* The shell keeps the lower descriptors for itself. */
#define FIRST_CABLE_FD	100

static void lay_cables(int cables)
{
	int bytes = 4 << 20, ends[2];
	char first[16];

	for (int i = 0; i < cables; i++) {
		if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends))
			err(EXIT_OWN_FAILURE, "socketpair");
		for (int end = 0; end < 2; end++) {
			setsockopt(ends[end], SOL_SOCKET, SO_SNDBUF, &bytes, sizeof(bytes));
			if (dup2(ends[end], FIRST_CABLE_FD + 2 * i + end) < 0)
				err(EXIT_OWN_FAILURE, "too few descriptors for the cables");
			close(ends[end]);
		}
	}
	snprintf(first, sizeof(first), "%d", FIRST_CABLE_FD);
	setenv("CABLE_FD", first, 1);
}

int supervise(int cables, char **words)
{
	int status, result = EXIT_OWN_FAILURE;
	pid_t program, ended;

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	signal(SIGCHLD, SIG_DFL);
	program = fork();
	if (!program) {
		lay_cables(cables);
		execv(words[0], words);
		err(EXIT_OWN_FAILURE, "%s", words[0]);
	}
	signal(SIGTERM, SIG_IGN);
	while ((ended = wait(&status)) > 0)
		if (ended == program)
			result = status_as_shell(status);
	return result;
}
