// SPDX-License-Identifier: GPL-2.0-only
/* Stands in for a command that a server runs: for its descriptors, its signals and its end. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "courier.h"

/* A guest that does not echo a signal within this time has hung. */
#define PATIENCE_SECONDS	20
#define RECHECK_MS		200

static const int passed_signals[] = {
	SIGALRM, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGWINCH,
};

static sigset_t first_mask;
static int command_status = -1;
static time_t signalled_at;
static bool is_told_to_stop;

static time_t seconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

static bool is_one_file(int first, int second)
{
	struct stat a, b;

	return !fstat(first, &a) && !fstat(second, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static void describe_process(struct request *request)
{
	struct sigaction action;
	struct rlimit limit;

	terminal_describe(request);
	request->one_output = is_one_file(STDOUT_FILENO, STDERR_FILENO) ||
			      (isatty(STDOUT_FILENO) && isatty(STDERR_FILENO));
	request->umask = umask(0);
	for (size_t i = 0; i < ARRAY_SIZE(passed_limits); i++) {
		getrlimit(passed_limits[i], &limit);
		request->limits[i] = limit.rlim_cur;
	}
	for (int number = 1; number < NSIG; number++)
		if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN)
			request->ignored_signals |= UINT64_C(1) << (number - 1);
}

static void send_request(struct request *request, const char *folder, char **words,
			 char **environment)
{
	struct bytes payload = {};

	while (words[request->words])
		request->words++;
	bytes_append(&payload, request, offsetof(struct request, strings));
	bytes_append(&payload, folder, strlen(folder) + 1);
	for (; *words; words++)
		bytes_append(&payload, *words, strlen(*words) + 1);
	for (; *environment; environment++)
		bytes_append(&payload, *environment, strlen(*environment) + 1);
	channel_send(FRAME_START, 0, payload.data, payload.len);
	free(payload.data);
}

/* Acts on a signal as if it had not been blocked. */
static void suffer(int number)
{
	sigset_t only, before;

	sigemptyset(&only);
	sigaddset(&only, number);
	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, &before);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

/*
 * Stops with the command if job control has stopped it. If a process in the guest has, the SIGCONT
 * will go only to the command too, so this process must keep running.
 */
static void follow_stop(int number)
{
	if (!terminal_is_taken() && !is_told_to_stop)
		return;
	terminal_release();
	/* A raw terminal has raised no signal, so a calling script is still running. */
	if (!is_told_to_stop && number == SIGTSTP)
		kill(0, SIGTSTP);
	suffer(SIGTSTP);
	/* The kernel does not stop an orphaned process group, and then sends no SIGCONT. */
	raise(SIGCONT);
	signalled_at = 0;
}

static void client_take(const struct frame *frame, char *payload)
{
	int status = frame->id;

	if (frame->kind == FRAME_SIGNAL)
		signalled_at = 0;
	else if (frame->kind == FRAME_STATUS && WIFSTOPPED(status))
		follow_stop(WSTOPSIG(status));
	else if (frame->kind == FRAME_STATUS)
		command_status = status;
}

static void pass_signals(int fd)
{
	struct signalfd_siginfo info;

	while (read(fd, &info, sizeof(info)) > 0) {
		if (info.ssi_signo == SIGWINCH || info.ssi_signo == SIGCONT)
			terminal_send_size();
		if (info.ssi_signo == SIGWINCH)
			continue;
		if (info.ssi_signo == SIGTSTP || info.ssi_signo == SIGCONT)
			is_told_to_stop = info.ssi_signo == SIGTSTP;
		channel_send(FRAME_SIGNAL, info.ssi_signo, NULL, 0);
		signalled_at = signalled_at ?: seconds_now();
	}
}

static bool await_command(struct pollfd *signals)
{
	bool on_terminal = isatty(STDIN_FILENO);

	while (command_status < 0) {
		struct stream *input = stream_find(STDIN_FILENO);

		/* To read its terminal would stop a job in the background. */
		if (input && on_terminal)
			input->paused = terminal_is_in_background();
		terminal_take();
		if (!channel_turn(signals, 1, signalled_at || on_terminal ? RECHECK_MS : -1))
			return command_status >= 0;
		if (signals->revents)
			pass_signals(signals->fd);
		if (signalled_at && seconds_now() - signalled_at > PATIENCE_SECONDS)
			return false;
	}
	return true;
}

/* Returns the command's status as from waitpid(), or -1 if its host could not tell. */
int run_remotely(const char *socket, const char *folder, char **words, char **environment)
{
	int fd = socket_connect(socket);
	struct request request = {};
	struct pollfd signals;
	bool has_status;

	if (fd < 0)
		return -1;
	describe_process(&request);
	sigprocmask(SIG_BLOCK, NULL, &first_mask);
	signals.fd = signals_open(passed_signals, ARRAY_SIZE(passed_signals));
	channel_open(fd, fd, client_take);
	send_request(&request, folder, words, environment);
	stream_add(STDIN_FILENO, dup(STDIN_FILENO), -1);
	stream_add(STDOUT_FILENO, -1, dup(STDOUT_FILENO));
	if (!request.one_output)
		stream_add(STDERR_FILENO, -1, dup(STDERR_FILENO));

	has_status = await_command(&signals);
	terminal_release();
	return has_status ? command_status : -1;
}

/* Leaves a process behind, if need be, for the output of what the command left behind. */
void linger(void)
{
	struct stream *input = stream_find(STDIN_FILENO);

	if (input)
		stream_close_source(input);
	if ((!stream_find(STDOUT_FILENO) && !stream_find(STDERR_FILENO)) || fork())
		return;
	sigprocmask(SIG_SETMASK, &first_mask, NULL);
	close_range(STDIN_FILENO, STDERR_FILENO, 0);
	while (!channel_is_finished() && channel_turn(NULL, 0, -1))
		;
	_exit(0);
}

/* Ends as a process with that status from waitpid() did, but dumps no core. */
void end_as(int status)
{
	if (WIFSIGNALED(status)) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){});
		suffer(WTERMSIG(status));
	}
	exit(status_as_shell(status));
}
