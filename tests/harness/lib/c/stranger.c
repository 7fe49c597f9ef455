// SPDX-License-Identifier: GPL-2.0-only
/* The scripted iWARP peer: it builds, sends, receives and checks MPA handshakes and frames. */
#include <netinet/tcp.h>
#include <sys/param.h>

#include "stranger.h"

#define SINK_STAG 0x5151
#define SINK_OFFSET 0x7000
#define MARKER_INTERVAL 512

struct frame *resized(struct frame *f, __u32 length)
{
	f->length = length;
	put_be(f->bytes, 2, length - 2);
	return f;
}

static struct frame *begin(__u8 ddp, __u8 opcode, __u32 header, __u32 payload)
{
	struct frame *f = malloc(sizeof(*f));

	check(f);
	memset(f->bytes, 0, 64);
	f->bytes[2] = ddp;
	f->bytes[3] = 0x40 | opcode;
	random_fill(f->bytes + header, payload);
	return resized(f, header + payload);
}

struct frame *tagged(__u8 opcode, __u32 stag, __u64 offset, __u32 length)
{
	struct frame *f = begin(0xc1, opcode, 16, length);

	put_be(f->bytes + 4, 4, stag);
	put_be(f->bytes + 8, 8, offset);
	return f;
}

struct frame *untagged(__u8 opcode, __u32 msn, __u32 offset, __u32 length)
{
	static const __u8 queues[16] = {
		[OP_READ] = 1, [OP_ATOMIC] = 1, [OP_TERMINATE] = 2, [OP_ATOMIC_RESPONSE] = 3,
	};
	struct frame *f = begin(0x41, opcode, 20, length);

	put_be(f->bytes + 8, 4, queues[opcode]);
	put_be(f->bytes + 12, 4, msn);
	put_be(f->bytes + 16, 4, offset);
	return f;
}

struct frame *read_request(__u32 msn, __u32 stag, __u64 offset, __u32 length)
{
	struct frame *f = untagged(OP_READ, msn, 0, 28);

	put_be(f->bytes + 20, 4, SINK_STAG);
	put_be(f->bytes + 24, 8, SINK_OFFSET);
	put_be(f->bytes + 32, 4, length);
	put_be(f->bytes + 36, 4, stag);
	put_be(f->bytes + 40, 8, offset);
	return f;
}

struct frame *atomic_request(__u32 msn, struct atomic a)
{
	const __u64 wide[] = { a.offset, a.data, a.mask, a.compare, a.compare_mask };
	struct frame *f = untagged(OP_ATOMIC, msn, 0, 52);
	__u8 *to = put_be(put_be(put_be(f->bytes + 20, 4, a.op), 4, a.id), 4, a.stag);

	for (unsigned int i = 0; i < ARRAY_SIZE(wide); i++)
		to = put_be(to, 8, wide[i]);
	return f;
}

struct frame *atomic_response(__u32 msn, __u32 id, __u64 original)
{
	struct frame *f = untagged(OP_ATOMIC_RESPONSE, msn, 0, 12);

	put_be(put_be(f->bytes + 20, 4, id), 8, original);
	return f;
}

struct frame *not_last(struct frame *f)
{
	f->bytes[2] &= ~0x40;
	return f;
}

size_t seal(const struct frame *f, __u8 *to)
{
	size_t padded = (f->length + 3) & ~3;

	memset(to + padded - 4, 0, 4);
	memcpy(to, f->bytes, f->length);
	put_crc(CRC32C, 0, to, padded);
	return padded + 4;
}

static const char *key(bool reply)
{
	return reply ? "MPA ID Rep Frame" : "MPA ID Req Frame";
}

size_t write_handshake(struct handshake h, bool reply, __u8 *to)
{
	size_t length = (h.flags & MPA_ENHANCED ? 4 : 0) + h.data_length;

	memcpy(to, key(reply), 16);
	to[16] = h.flags;
	to[17] = h.revision;
	put_be(to + 18, 2, length);
	memset(to + 20, 'd', length);
	if (h.flags & MPA_ENHANCED)
		put_be(to + 20, 4, h.word);
	return 20 + length;
}

static int bound_socket(const struct port *port, __u16 service)
{
	struct sockaddr_storage address = address_of(port, service);
	int fd = socket(address.ss_family, SOCK_STREAM, 0), on = 1;

	check(fd >= 0);
	check_eq(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)), 0);
	check_eq(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)), 0);
	check_eq(bind(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	return fd;
}

struct stranger call_at(__u16 service)
{
	struct sockaddr_storage to = address_of(&port_b, service);
	int fd = bound_socket(&port_a, 0);

	check_eq(connect(fd, (struct sockaddr *)&to, sizeof(to)), 0);
	return (struct stranger){ fd, true };
}

int await_calls(void)
{
	int fd = bound_socket(&port_b, SERVICE);

	check_eq(listen(fd, 1), 0);
	return fd;
}

void say_bytes(struct stranger s, const void *bytes, size_t length)
{
	check_eq(send(s.fd, bytes, length, MSG_NOSIGNAL), length);
}

void say_handshake(struct stranger s, struct handshake h, bool reply)
{
	__u8 bytes[1024];

	say_bytes(s, bytes, write_handshake(h, reply, bytes));
}

void say(struct stranger s, struct frame *f)
{
	static __u8 bytes[sizeof(f->bytes) + 8];

	say_bytes(s, bytes, seal(f, bytes));
	free(f);
}

static void hear_bytes(struct stranger s, __u8 *to, size_t length)
{
	for (ssize_t got; length; to += got, length -= got) {
		if (!readable(s.fd, PATIENCE_MS))
			fail("the device is silent");
		got = recv(s.fd, to, length, 0);
		if (got <= 0)
			fail("the stream has ended: %s", got ? strerror(errno) : "FIN");
	}
}

struct handshake hear_handshake(struct stranger s, bool reply)
{
	__u8 bytes[20 + 512];
	struct handshake h;

	hear_bytes(s, bytes, 20);
	check(!memcmp(bytes, key(reply), 16));
	h = (struct handshake){ bytes[16], bytes[17], 0, get_be(bytes + 18, 2) };
	check(h.data_length <= 512);
	hear_bytes(s, bytes + 20, h.data_length);
	if (h.flags & MPA_ENHANCED) {
		h.word = get_be(bytes + 20, 4);
		h.data_length -= 4;
	}
	return h;
}

/* A frame as it was received, with its markers. */
struct arrival {
	size_t length, start;	/* start is the offset of the length field */
	__u8 bytes[2 * sizeof(struct frame)];
};

static void hear_more(struct stranger s, struct arrival *a, size_t length)
{
	hear_bytes(s, a->bytes + a->length, length);
	a->length += length;
	if (s.marked)
		*s.marked += length;
}

static void hear_marker(struct stranger s, struct arrival *a)
{
	size_t at = a->length;

	hear_more(s, a, 4);
	check_eq(get_be(a->bytes + at, 4), at - a->start);
	if (!at)
		a->start = 4;
}

static void hear_part(struct stranger s, struct arrival *a, __u8 *to, size_t length)
{
	for (size_t part = length; length; to += part, length -= part) {
		if (s.marked) {
			if (*s.marked % MARKER_INTERVAL == 0)
				hear_marker(s, a);
			part = MIN(length, MARKER_INTERVAL - *s.marked % MARKER_INTERVAL);
		}
		hear_more(s, a, part);
		memcpy(to, a->bytes + a->length - part, part);
	}
}

struct frame *hear(struct stranger s)
{
	struct frame *f = malloc(sizeof(*f));
	static struct arrival a;
	size_t padded;

	check(f);
	a.length = 0;
	a.start = 0;
	hear_part(s, &a, f->bytes, 2);
	f->length = 2 + get_be(f->bytes, 2);
	padded = (f->length + 3) & ~3;
	hear_part(s, &a, f->bytes + 2, padded + 2);
	check_eq(get_be(f->bytes + f->length, padded - f->length), 0);
	if (s.crc)
		check_eq(le32toh(*(__u32 *)(f->bytes + padded)),
			 crc_of(CRC32C, 0, a.bytes, a.length - 4));
	return f;
}

void hear_end(struct stranger s, int error)
{
	ssize_t got;
	char byte;

	check(readable(s.fd, PATIENCE_MS));
	got = recv(s.fd, &byte, 1, 0);
	check_eq(got < 0 ? errno : -got, error);
	close(s.fd);
}

struct frame *hear_terminate(struct stranger s, __u16 error)
{
	struct frame *f;

	while ((f = hear(s))->bytes[3] == (0x40 | OP_RESPONSE))
		free(f);
	check_eq(get_be(f->bytes + 2, 2), 0x4140 | OP_TERMINATE);
	check_eq(get_be(f->bytes + 8, 8), 2ULL << 32 | 1);
	if (get_be(f->bytes + 20, 2) != error)
		fail("the Terminate says %#06llx, not %#06x", get_be(f->bytes + 20, 2), error);
	hear_end(s, 0);
	return f;
}

struct stranger meet_responder(struct pair *p, struct handshake request, struct handshake *reply)
{
	struct rdma_cm_id *listener = cm_listen(&port_b);
	struct stranger s = call();
	struct handshake heard;

	say_handshake(s, request, false);
	check_eq(cm_request(listener, &p->b).data_length, request.data_length);
	cm_accept(&p->b,
		  (struct rdma_conn_param){ .responder_resources = 2, .initiator_depth = 8 });
	heard = hear_handshake(s, true);
	if (reply)
		*reply = heard;
	s.crc = heard.flags & MPA_CRC;
	if (request.flags & MPA_MARKERS)
		s.marked = calloc(1, sizeof(*s.marked));
	check_eq(rdma_destroy_id(listener), 0);
	return s;
}

struct stranger answer_initiator(struct pair *p, struct handshake reply, struct handshake *request)
{
	int listener = await_calls();
	struct handshake heard;
	struct stranger s;

	check_eq(cm_try_connect(&p->a, USUAL_DEPTHS), 0);
	check(readable(listener, PATIENCE_MS));
	s = (struct stranger){ accept(listener, NULL, NULL), true };
	close(listener);
	heard = hear_handshake(s, false);
	if (request)
		*request = heard;
	say_handshake(s, reply, true);
	if (reply.flags & MPA_MARKERS)
		s.marked = calloc(1, sizeof(*s.marked));
	return s;
}
