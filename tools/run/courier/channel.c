// SPDX-License-Identifier: GPL-2.0-only
/*
 * Frames over one byte stream, and any number of streams over those. A stream has one chunk in
 * flight, so the channel can always be read: a stream that nobody reads holds up no other stream
 * and no signal.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "courier.h"

#define CHUNK		(64 << 10)
/* This exceeds what execve() accepts. */
#define LONGEST_FRAME	(8 << 20)

static struct {
	int in, out;
	frame_handler *handler;
	struct bytes received, unsent;
	struct stream *streams;
} channel;

void channel_open(int in, int out, frame_handler *handler)
{
	signal(SIGPIPE, SIG_IGN);
	fcntl(in, F_SETFL, O_NONBLOCK);
	fcntl(out, F_SETFL, O_NONBLOCK);
	channel.in = in;
	channel.out = out;
	channel.handler = handler;
}

void channel_send(enum frame_kind kind, uint32_t id, const void *payload, size_t len)
{
	struct frame frame = { kind, id, len };

	bytes_append(&channel.unsent, &frame, sizeof(frame));
	bytes_append(&channel.unsent, payload, len);
}

bool channel_is_finished(void)
{
	return !channel.streams && !channel.unsent.len;
}

/* The stream takes over both descriptors. Other processes may share them, so their flags stay. */
struct stream *stream_add(uint32_t id, int source, int sink)
{
	struct stream *stream = must_have(malloc(sizeof(*stream)));
	struct stat file;
	bool may_block = !fstat(sink, &file) && !S_ISREG(file.st_mode) &&
			 !(fcntl(sink, F_GETFL) & O_NONBLOCK);

	*stream = (struct stream){
		.next = channel.streams, .id = id, .source = source, .sink = sink,
		.piece = may_block ? PIPE_BUF : CHUNK,
	};
	channel.streams = stream;
	return stream;
}

struct stream *stream_find(uint32_t id)
{
	struct stream *stream = channel.streams;

	while (stream && stream->id != id)
		stream = stream->next;
	return stream;
}

void stream_close_source(struct stream *stream)
{
	if (stream->source < 0)
		return;
	close(stream->source);
	stream->source = -1;
	channel_send(FRAME_END, stream->id, NULL, 0);
}

static void stream_close_sink(struct stream *stream)
{
	if (stream->sink < 0)
		return;
	if (stream->ends_socket)
		shutdown(stream->sink, SHUT_WR);
	close(stream->sink);
	stream->sink = -1;
	stream->unwritten.len = 0;
}

static bool is_transient(ssize_t result)
{
	return result < 0 && (errno == EAGAIN || errno == EINTR);
}

static void stream_read(struct stream *stream)
{
	char chunk[CHUNK];
	ssize_t len = read(stream->source, chunk, sizeof(chunk));

	if (len > 0) {
		channel_send(FRAME_DATA, stream->id, chunk, len);
		stream->in_flight = true;
		stream->sent += len;
	} else if (!is_transient(len)) {
		stream_close_source(stream);
	}
}

static void stream_write(struct stream *stream)
{
	struct bytes *bytes = &stream->unwritten;
	ssize_t len = write(stream->sink, bytes->data, MIN(bytes->len, stream->piece));

	if (len >= 0) {
		bytes_consume(bytes, len);
		if (!bytes->len)
			channel_send(FRAME_WRITTEN, stream->id, NULL, 0);
	} else if (!is_transient(len)) {
		if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)
			err(EXIT_OWN_FAILURE, "cannot write the command's output");
		stream_close_sink(stream);
		channel_send(FRAME_REFUSED, stream->id, NULL, 0);
	}
}

static void take_stream_frame(const struct frame *frame, const char *payload)
{
	struct stream *stream = stream_find(frame->id);

	if (frame->kind == FRAME_DATA) {
		if (stream && stream->sink >= 0)
			bytes_append(&stream->unwritten, payload, frame->len);
		else
			channel_send(FRAME_REFUSED, frame->id, NULL, 0);
	} else if (stream && frame->kind == FRAME_END) {
		stream_close_sink(stream);
	} else if (stream) {
		stream->in_flight = false;
		if (frame->kind == FRAME_REFUSED)
			stream_close_source(stream);
	}
}

static bool channel_receive(void)
{
	struct bytes *bytes = &channel.received;
	char chunk[2 * CHUNK];
	ssize_t len = read(channel.in, chunk, sizeof(chunk));
	struct frame frame;

	if (len <= 0)
		return is_transient(len);
	bytes_append(bytes, chunk, len);
	while (bytes->len >= sizeof(frame)) {
		memcpy(&frame, bytes->data, sizeof(frame));
		if (frame.len > LONGEST_FRAME)
			errx(EXIT_OWN_FAILURE, "the channel to a guest is garbled");
		if (bytes->len < sizeof(frame) + frame.len)
			break;
		if (frame.kind <= FRAME_END)
			take_stream_frame(&frame, bytes->data + sizeof(frame));
		else
			channel.handler(&frame, bytes->data + sizeof(frame));
		bytes_consume(bytes, sizeof(frame) + frame.len);
	}
	return true;
}

/* If the far end has gone, what it sent before must still be received. */
static void channel_transmit(void)
{
	struct bytes *bytes = &channel.unsent;
	ssize_t len = bytes->len ? write(channel.out, bytes->data, bytes->len) : 0;

	if (len && !is_transient(len))
		bytes_consume(bytes, len < 0 ? bytes->len : (size_t)len);
}

static size_t forget_closed_streams(void)
{
	struct stream **link = &channel.streams, *stream;
	size_t open = 0;

	while ((stream = *link)) {
		if (stream->source < 0 && stream->sink < 0) {
			*link = stream->next;
			free(stream->unwritten.data);
			free(stream);
		} else {
			link = &stream->next;
			open++;
		}
	}
	return open;
}

/* Waits for anything to do, or for @others, and does it. Returns false if the far end has gone. */
bool channel_turn(struct pollfd *others, size_t count, int timeout_ms)
{
	struct pollfd events[count + 2 + 2 * forget_closed_streams()], *event = events + count;
	struct stream *stream;
	bool is_open = true;

	channel_transmit();
	for (size_t i = 0; i < count; i++)
		events[i] = (struct pollfd){ others[i].fd, POLLIN, 0 };
	*event++ = (struct pollfd){ channel.in, POLLIN, 0 };
	*event++ = (struct pollfd){ channel.unsent.len ? channel.out : -1, POLLOUT, 0 };
	for (stream = channel.streams; stream; stream = stream->next) {
		bool waits = stream->in_flight || stream->paused;

		*event++ = (struct pollfd){ waits ? -1 : stream->source, POLLIN, 0 };
		*event++ = (struct pollfd){ stream->unwritten.len ? stream->sink : -1, POLLOUT, 0 };
	}
	if (poll(events, event - events, timeout_ms) < 0 && errno != EINTR)
		err(EXIT_OWN_FAILURE, "poll");

	for (size_t i = 0; i < count; i++)
		others[i].revents = events[i].revents;
	event = events + count + 2;
	for (stream = channel.streams; stream; stream = stream->next, event += 2) {
		if (event[0].revents)
			stream_read(stream);
		if (event[1].revents)
			stream_write(stream);
	}
	if (events[count].revents)
		is_open = channel_receive();
	channel_transmit();
	forget_closed_streams();
	return is_open;
}
