// SPDX-License-Identifier: GPL-2.0-only
/*
 * The courier's command line. Users know it only under the name tern-on.
 *
 * courier serve SOCKET                   runs commands for clients, in the background
 * courier relay guest|outside SOCKET...  passes connections to these sockets over the serial line
 * courier supervise CABLES PROGRAM...    runs the program, and waits for all that it starts
 * courier ask SOCKET COMMAND...          runs a command in /, with no environment
 * courier lead SOCKET KEEPER COMMAND...  runs the user's command, as the process that was tern-run
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "courier.h"

/* tern-run opens these. The first has the command's environment, with a NUL after each entry. */
#define ENVIRONMENT_FD	3
#define KEEPER_FD	4

static char **read_environment(void)
{
	FILE *file = must_have(fdopen(ENVIRONMENT_FD, "r"));
	struct bytes entries = {};
	char *entry = NULL;

	while (getdelim(&entry, &(size_t){ 0 }, 0, file) > 0) {
		bytes_append(&entries, &entry, sizeof(entry));
		entry = NULL;
	}
	bytes_append(&entries, &(char *){ NULL }, sizeof(entry));
	fclose(file);
	return (char **)entries.data;
}

/* The keeper is told how the command ended. It then stops the kernels, and may fail the run. */
static int lead(const char *socket, pid_t keeper, char **words)
{
	char *folder = getcwd(NULL, 0);
	int status, verdict = 1;

	if (!folder)
		err(EXIT_OWN_FAILURE, "cannot find the current folder");
	/* This is the name that pkill and killall look for. */
	prctl(PR_SET_NAME, "tern-run");
	status = run_remotely(socket, folder, words, read_environment());
	/* If the caller ignores SIGCHLD, the kernel discards the keeper's status. */
	signal(SIGCHLD, SIG_DFL);
	if (status < 0)
		dprintf(KEEPER_FD, "lost\n");
	else
		dprintf(KEEPER_FD, "%d\n", status_as_shell(status));
	waitpid(keeper, &verdict, 0);
	/* The process that wrote the environment is a child too. */
	waitpid(-1, NULL, WNOHANG);
	if (verdict || status < 0)
		return EXIT_OWN_FAILURE;
	end_as(status);
}

static int ask(const char *socket, char **words)
{
	int status = run_remotely(socket, "/", words, (char *[]){ NULL });

	return status < 0 ? EXIT_OWN_FAILURE : status_as_shell(status);
}

int main(int argc, char **argv)
{
	const char *job = argc > 2 ? argv[1] : "";

	/* No socket may take the place of a standard descriptor that is closed. */
	for (int fd = 0; fd < 3; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDWR);
	if (!strcmp(program_invocation_short_name, "tern-on"))
		return run_on_hosts(argv + 1);

	program_invocation_short_name = "tern-run";
	if (!strcmp(job, "serve"))
		return serve(argv[2]);
	if (!strcmp(job, "relay"))
		return relay(!strcmp(argv[2], "guest"), argv + 3);
	if (!strcmp(job, "supervise") && argc > 3)
		return supervise(atoi(argv[2]), argv + 3);
	if (!strcmp(job, "ask") && argc > 3)
		return ask(argv[2], argv + 3);
	if (!strcmp(job, "lead") && argc > 4)
		return lead(argv[2], atoi(argv[3]), argv + 4);
	errx(EXIT_OWN_FAILURE, "the courier has no such job");
}
