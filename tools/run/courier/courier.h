/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The courier carries commands, with their input, output, signals and status, to the hosts of a
 * run. Each host has a server on a Unix socket. Relays make every such socket appear in each
 * kernel, and outside. The program is static, since it runs in any root file system.
 */
#ifndef COURIER_H
#define COURIER_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdnoreturn.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <termios.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

/* These are the statuses of env(1) and timeout(1). */
#define EXIT_OWN_FAILURE	125
#define EXIT_CANNOT_RUN		126
#define EXIT_NOT_FOUND		127

enum frame_kind {
	/* The id is a stream's. Each DATA frame is answered by WRITTEN or by REFUSED. */
	FRAME_DATA,
	FRAME_WRITTEN,
	FRAME_REFUSED,		/* Nobody reads the stream any more. */
	FRAME_END,
	/* These pass between two relays. */
	FRAME_HELLO,		/* The answer to the guest's has the time, in nanoseconds. */
	FRAME_CONNECT,		/* The payload names a socket, and the id is the new stream's. */
	/* These pass between a client and a server. */
	FRAME_START,		/* The payload is a struct request. */
	FRAME_SIGNAL,		/* The id is the signal. The server echoes the frame. */
	FRAME_RESIZE,		/* The payload is a struct winsize. */
	FRAME_STATUS,		/* The id is from waitpid(): the command has stopped or ended. */
};

struct frame {
	uint32_t kind, id, len;
};

struct bytes {
	char *data;
	size_t len;
};

/* What is read from the source is written to the sink of the far end's stream of the same id. */
struct stream {
	struct stream *next;
	uint32_t id;
	int source, sink;	/* Each is -1 once it is closed. */
	bool paused;		/* The source is left unread. */
	bool in_flight;		/* A DATA frame awaits its answer. */
	bool ends_socket;	/* The source and the sink are one socket. */
	size_t piece;		/* This much can be written to a ready sink without blocking. */
	uint64_t sent;
	struct bytes unwritten;
};

static const int passed_limits[] = { RLIMIT_CORE, RLIMIT_NOFILE, RLIMIT_STACK };

/* In a session, the ids of the streams are the descriptors 0, 1 and 2. */
struct request {
	bool on_terminal[3];
	bool one_output;	/* Standard error goes where standard output does. */
	struct termios modes;
	struct winsize size;
	rlim_t limits[ARRAY_SIZE(passed_limits)];
	uint64_t ignored_signals;
	uint32_t umask;
	uint32_t words;
	char strings[];		/* the folder, the command's words, and then its environment */
};

/* system.c */
void *must_have(void *memory);
void bytes_append(struct bytes *bytes, const void *data, size_t len);
void bytes_consume(struct bytes *bytes, size_t len);
int socket_listen(const char *path);
int socket_connect(const char *path);
int signals_open(const int *signals, size_t count);
int status_as_shell(int status);

/* channel.c: a process has one channel. */
typedef void frame_handler(const struct frame *frame, char *payload);
void channel_open(int in, int out, frame_handler *handler);
void channel_send(enum frame_kind kind, uint32_t id, const void *payload, size_t len);
bool channel_turn(struct pollfd *others, size_t count, int timeout_ms);
bool channel_is_finished(void);
struct stream *stream_add(uint32_t id, int source, int sink);
struct stream *stream_find(uint32_t id);
void stream_close_source(struct stream *stream);

/* terminal.c: the client's own. */
void terminal_describe(struct request *request);
bool terminal_is_in_background(void);
void terminal_take(void);
bool terminal_is_taken(void);
void terminal_release(void);
void terminal_send_size(void);

/* The jobs, each in a file of its own. */
int run_remotely(const char *socket, const char *folder, char **words, char **environment);
void linger(void);
noreturn void end_as(int status);
int run_on_hosts(char **words);
int serve(const char *socket);
int relay(bool in_guest, char **sockets);
int supervise(int cables, char **words);

#endif
