// SPDX-License-Identifier: GPL-2.0-only
/* tern-on, which runs a command on one host of the run, or on all of them. */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "courier.h"

#define SOCKETS	"/run/tern-hosts/sockets/"

static noreturn void run_on_host(const char *socket, char **words)
{
	char *folder = get_current_dir_name();
	int status;

	if (!folder)
		err(EXIT_OWN_FAILURE, "cannot find the current folder");
	status = run_remotely(socket, folder, words, environ);
	if (status < 0)
		errx(EXIT_OWN_FAILURE, "%s does not answer", basename(socket));
	linger();
	end_as(status);
}

/* Returns the status of a host that failed, if any. A signal that ends this reaches every host. */
static int run_on_all(const glob_t *hosts, char **words)
{
	pid_t children[hosts->gl_pathc];
	int status, result = 0;

	/* If the caller ignores SIGCHLD, the kernel discards every status. */
	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < hosts->gl_pathc; i++) {
		children[i] = fork();
		if (children[i] < 0)
			err(EXIT_OWN_FAILURE, "fork");
		if (children[i])
			continue;
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
		run_on_host(hosts->gl_pathv[i], words);
	}
	for (size_t i = 0; i < hosts->gl_pathc; i++) {
		if (waitpid(children[i], &status, 0) < 0)
			err(EXIT_OWN_FAILURE, "waitpid");
		result = result ?: status_as_shell(status);
	}
	return result;
}

int run_on_hosts(char **words)
{
	glob_t hosts;

	if (!words[0] || !words[1]) {
		fputs("Usage: tern-on HOST|all COMMAND [ARG...]\n", stderr);
		return EXIT_OWN_FAILURE;
	}
	if (glob(SOCKETS "host*", 0, NULL, &hosts))
		errx(EXIT_OWN_FAILURE, "this works only inside tern-run");
	if (!strcmp(words[0], "all"))
		return run_on_all(&hosts, words + 1);
	for (size_t i = 0; i < hosts.gl_pathc; i++)
		if (!strcmp(words[0], basename(hosts.gl_pathv[i])))
			run_on_host(hosts.gl_pathv[i], words + 1);
	errx(EXIT_OWN_FAILURE, "there is no host '%s'; the last one is host%zu", words[0],
	     hosts.gl_pathc);
}
