// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs a command for each connection, in the server's namespaces. The server's own environment
 * overrides the client's, which is how each host has its own RDMA_ variables.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "courier.h"

/* No pipe holds more, so output beyond this was written after the command had ended. */
#define LARGEST_PIPE	(1024 * 1024)

static pid_t command;
static int terminal = -1;
static bool has_ended;

static char *next_string(char **at)
{
	char *string = *at;

	*at += strlen(string) + 1;
	return string;
}

static void adopt_settings(const struct request *request)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, request->ignored_signals >> (number - 1) & 1 ? SIG_IGN : SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	umask(request->umask);
	for (size_t i = 0; i < ARRAY_SIZE(passed_limits); i++) {
		struct rlimit limit;

		getrlimit(passed_limits[i], &limit);
		limit.rlim_cur = MIN(request->limits[i], limit.rlim_max);
		setrlimit(passed_limits[i], &limit);
	}
}

static noreturn void become_command(struct request *request, const char *end, const int fds[3])
{
	char **words = must_have(calloc(request->words + 1, sizeof(*words))), **own = environ;
	char *at = request->strings, *folder = next_string(&at);

	setpgid(0, 0);
	if (terminal >= 0)
		tcsetpgrp(terminal, getpid());
	for (int fd = 0; fd < 3; fd++)
		dup2(fds[fd], fd);
	adopt_settings(request);

	for (uint32_t i = 0; i < request->words; i++)
		words[i] = next_string(&at);
	environ = NULL;
	while (at < end)
		putenv(next_string(&at));
	while (*own)
		putenv(*own++);

	if (chdir(folder))
		err(EXIT_OWN_FAILURE, "cannot enter %s", folder);
	execvp(words[0], words);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "%s", words[0]);
}

/* Returns the command's end of a new terminal, which becomes this session's. */
static int open_terminal(const struct request *request)
{
	int far;

	if (openpty(&terminal, &far, NULL, &request->modes, &request->size))
		err(EXIT_OWN_FAILURE, "cannot open a terminal");
	fcntl(terminal, F_SETFD, FD_CLOEXEC);
	fcntl(far, F_SETFD, FD_CLOEXEC);
	ioctl(far, TIOCSCTTY, 0);
	return far;
}

/* Adds the stream for one of the command's descriptors, and returns the command's end. */
static int open_stream(int fd, int far_terminal)
{
	bool is_input = fd == STDIN_FILENO;
	int ends[2], near, far;

	if (far_terminal >= 0) {
		near = fcntl(terminal, F_DUPFD_CLOEXEC, 0);
		far = fcntl(far_terminal, F_DUPFD_CLOEXEC, 0);
	} else if (!pipe2(ends, O_CLOEXEC)) {
		near = ends[is_input];
		far = ends[!is_input];
	} else {
		err(EXIT_OWN_FAILURE, "pipe");
	}
	fcntl(near, F_SETFL, O_NONBLOCK);
	stream_add(fd, is_input ? -1 : near, is_input ? near : -1);
	return far;
}

static void start_command(const char *payload, size_t len)
{
	struct request *request = memcpy(must_have(calloc(1, len + 1)), payload, len);
	int fds[3], far_terminal = -1;

	if (request->on_terminal[STDOUT_FILENO] || request->on_terminal[STDERR_FILENO])
		far_terminal = open_terminal(request);
	for (int fd = 0; fd < 3; fd++)
		if (fd == STDERR_FILENO && request->one_output)
			fds[fd] = fcntl(fds[STDOUT_FILENO], F_DUPFD_CLOEXEC, 0);
		else
			fds[fd] = open_stream(fd, request->on_terminal[fd] ? far_terminal : -1);

	command = fork();
	if (command < 0)
		err(EXIT_OWN_FAILURE, "fork");
	if (!command)
		become_command(request, (char *)request + len, fds);
	setpgid(command, command);
	for (int fd = 0; fd < 3; fd++)
		close(fds[fd]);
	close(far_terminal);
	free(request);
}

/* The signals that a terminal raises go to the whole process group, as they would from there. */
static void signal_command(int number)
{
	bool to_group = number == SIGINT || number == SIGQUIT || number == SIGHUP ||
			number == SIGTSTP || number == SIGCONT;

	if (command && !has_ended)
		kill(to_group ? -command : command, number);
	channel_send(FRAME_SIGNAL, number, NULL, 0);
}

static void server_take(const struct frame *frame, char *payload)
{
	if (frame->kind == FRAME_START && !command && frame->len > sizeof(struct request))
		start_command(payload, frame->len);
	else if (frame->kind == FRAME_SIGNAL)
		signal_command(frame->id);
	else if (frame->kind == FRAME_RESIZE && frame->len == sizeof(struct winsize))
		ioctl(terminal, TIOCSWINSZ, payload);
}

/* Waits until the client has written out what the command wrote to that descriptor. */
static bool drain(int fd)
{
	struct stream *stream = stream_find(fd);
	uint64_t enough = stream ? stream->sent + LARGEST_PIPE : 0;

	while ((stream = stream_find(fd)) && stream->sent <= enough &&
	       (stream->in_flight || poll(&(struct pollfd){ stream->source, POLLIN, 0 }, 1, 0)))
		if (!channel_turn(NULL, 0, -1))
			return false;
	return true;
}

static noreturn void serve_session(int fd)
{
	struct pollfd child = { .fd = signals_open((const int[]){ SIGCHLD }, 1) };
	struct signalfd_siginfo unused;
	int status = 0;

	signal(SIGCHLD, SIG_DFL);
	signal(SIGTTOU, SIG_IGN);
	setsid();
	channel_open(fd, fd, server_take);
	while (!has_ended) {
		if (!channel_turn(&child, 1, -1)) {
			/* The client was killed. */
			if (command)
				kill(-command, SIGKILL);
			exit(0);
		}
		if (!child.revents || read(child.fd, &unused, sizeof(unused)) < 0 ||
		    waitpid(command, &status, WNOHANG | WUNTRACED) <= 0)
			continue;
		has_ended = !WIFSTOPPED(status);
		if (!drain(STDOUT_FILENO) || !drain(STDERR_FILENO))
			continue;
		channel_send(FRAME_STATUS, status, NULL, 0);
	}

	/* What the command left in the background may go on writing, and gets no SIGHUP. */
	if (terminal >= 0)
		tcsetpgrp(terminal, getpid());
	while (channel_turn(NULL, 0, -1))
		;
	exit(0);
}

int serve(const char *socket)
{
	int listener = socket_listen(socket);

	if (daemon(0, 1))
		err(EXIT_OWN_FAILURE, "fork");
	signal(SIGCHLD, SIG_IGN);
	for (;;) {
		int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

		if (fd >= 0 && !fork()) {
			close(listener);
			serve_session(fd);
		}
		close(fd);
	}
}
