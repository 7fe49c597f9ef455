// SPDX-License-Identifier: GPL-2.0-only
/*
 * One end of a kernel's serial line, which is standard input and output. A relay listens at the
 * names of the sockets that are beyond the line. For each connection, the far relay connects to
 * the socket of that name in its own working directory.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "courier.h"

#define NSEC_PER_SEC	1000000000

static bool is_greeted;
static int64_t greeted_at;

static int64_t nanoseconds_of(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/*
 * Files get their times from the clock outside, and make complains of one from the future. So the
 * guest's clock is set a little ahead, by the whole round trip.
 */
static void take_hello(const char *payload, size_t len)
{
	int64_t time;

	if (len == sizeof(time)) {
		memcpy(&time, payload, len);
		time += nanoseconds_of(CLOCK_MONOTONIC) - greeted_at;
		clock_settime(CLOCK_REALTIME,
			      &(struct timespec){ time / NSEC_PER_SEC, time % NSEC_PER_SEC });
	} else {
		time = nanoseconds_of(CLOCK_REALTIME);
		channel_send(FRAME_HELLO, 0, &time, sizeof(time));
	}
	is_greeted = true;
}

static void relay_add(uint32_t id, int fd)
{
	fcntl(fd, F_SETFL, O_NONBLOCK);
	stream_add(id, fd, dup(fd))->ends_socket = true;
}

static void relay_take(const struct frame *frame, char *payload)
{
	int fd;

	/* Only a guest has sent a greeting, so only a guest's clock is ever set. */
	if (frame->kind == FRAME_HELLO)
		take_hello(payload, greeted_at ? frame->len : 0);
	if (frame->kind != FRAME_CONNECT || !memchr(payload, 0, frame->len) || strchr(payload, '/'))
		return;
	fd = socket_connect(payload);
	if (fd >= 0)
		relay_add(frame->id, fd);
	else
		channel_send(FRAME_END, frame->id, NULL, 0);
}

/* The line echoes until the guest has made it raw, so the guest speaks first. */
static bool greet(bool in_guest)
{
	struct termios modes;

	if (in_guest && !tcgetattr(STDIN_FILENO, &modes)) {
		cfmakeraw(&modes);
		tcsetattr(STDIN_FILENO, TCSANOW, &modes);
	}
	if (in_guest) {
		greeted_at = nanoseconds_of(CLOCK_MONOTONIC);
		channel_send(FRAME_HELLO, 0, NULL, 0);
	}
	while (!is_greeted)
		if (!channel_turn(NULL, 0, -1))
			return false;
	return true;
}

int relay(bool in_guest, char **sockets)
{
	/* The guest numbers its streams with the odd numbers. */
	uint32_t next_id = in_guest;
	size_t count = 0;

	while (sockets[count])
		count++;
	channel_open(STDIN_FILENO, STDOUT_FILENO, relay_take);
	if (!greet(in_guest))
		return 0;

	struct pollfd listeners[count + 1];

	for (size_t i = 0; i < count; i++)
		listeners[i].fd = socket_listen(sockets[i]);
	while (channel_turn(listeners, count, -1)) {
		for (size_t i = 0; i < count; i++) {
			int fd = listeners[i].revents ? accept(listeners[i].fd, NULL, NULL) : -1;

			if (fd < 0)
				continue;
			channel_send(FRAME_CONNECT, next_id, sockets[i], strlen(sockets[i]) + 1);
			relay_add(next_id, fd);
			next_id += 2;
		}
	}
	return 0;
}
