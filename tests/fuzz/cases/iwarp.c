// SPDX-License-Identifier: GPL-2.0-only
/* MPA's handshake, and DDP and RDMAP's frames: to the parsers alone, and on connections. */
#include <assert.h>
#include <fcntl.h>
#include <sys/param.h>

#include "module/fuzz.h"
#include "stranger.h"
#include "victim.h"

#define HEADERS 48
#define TERMINATE_LENGTH (4 + HEADERS)
#define ATOMIC_LENGTH 52

static_assert(ATOMIC_LENGTH <= TERMINATE_LENGTH, "play_frames() has room for either");

static struct pair *p;
static struct rdma_cm_id *listener;
static __u32 sends, reads, atomics;
static int parsers;

static size_t any_handshake(bool reply, __u8 *to)
{
	struct handshake h = {
		choose(2) * MPA_CRC | choose(2) * MPA_LARGE | !!choose(4) * MPA_ENHANCED, 2,
		DEPTHS(2, 2) | choose_from(0, PEER_TO_PEER | RTR_WRITE, PEER_TO_PEER | RTR_READ,
					   PEER_TO_PEER | RTR_SEND),
		choose_from(0, 0, 10, 200),
	};
	size_t length = write_handshake(h, reply, to), key = choose(16) == 1 ? 0 : 16;

	distort(to + key, MIN(length, 24) - key);
	return distort_length(length);
}

static struct frame *terminate(void)
{
	struct frame *f = untagged(OP_TERMINATE, 1, 0, TERMINATE_LENGTH);
	struct frame *culprit = read_request(1, 0, 0, 8);

	put_be(f->bytes + 20, 2, choose_from(0x0100, 0x0206, 0x1101, 0x1202, 0x2002));
	put_be(f->bytes + 22, 2, 0xe000);
	memcpy(f->bytes + 24, culprit->bytes, HEADERS);
	free(culprit);
	return f;
}

static struct frame *any_atomic(__u32 key, __u64 address)
{
	struct atomic a = { choose_from(ATOMIC_ADD, ATOMIC_SWAP), reads, key, address, 1 };

	a.mask = choose_from(0, -1ULL, 0x8080808080808080);
	a.compare_mask = choose_from(-1ULL, 0, 0xff);
	return atomic_request(++reads, a);
}

static struct frame *any_frame(__u32 key, __u64 address)
{
	__u32 kind = choose(44), length = choose_length();

	if (kind == 1)
		return terminate();
	if (kind >= 42) {
		atomics++;
		return atomic_response(atomics, atomics + choose(2), address);
	}
	if (kind >= 36)
		return any_atomic(key, address);
	if (kind >= 32)
		return untagged(OP_IMMEDIATE + kind % 2, ++sends, 0, 8);
	if (kind < 4)
		return tagged(OP_RESPONSE, key, address, length);
	if (kind < 12)
		return read_request(++reads, key, address, length);
	if (kind < 16)
		return not_last(tagged(OP_WRITE, key, address, length));
	if (kind < 22)
		return tagged(OP_WRITE, key, address, length);
	return untagged(kind < 31 ? OP_SEND + kind % 2 * 2 : OP_SEND_INV, ++sends, 0, length);
}

static void parse(__u8 *bytes, size_t length)
{
	check_eq(write(parsers, bytes, 1 + length), 1 + length);
}

static void play_handshakes(void)
{
	__u8 bytes[1024];

	while (more_input()) {
		bytes[0] = choose_from(FUZZ_MPA_REQUEST, FUZZ_MPA_REPLY);
		parse(bytes, any_handshake(bytes[0] == FUZZ_MPA_REPLY, bytes + 1));
	}
}

static void play_frames(void)
{
	while (more_input()) {
		struct frame *f = any_frame(1, 0);
		__u8 bytes[1 + TERMINATE_LENGTH] = { FUZZ_FRAME };
		size_t length = HEADERS, skip = 0;

		if ((f->bytes[3] & 15) == OP_TERMINATE) {
			bytes[0] = FUZZ_TERMINATE;
			length = TERMINATE_LENGTH;
			skip = 20;
		} else if ((f->bytes[3] & 15) == OP_ATOMIC && choose(2)) {
			bytes[0] = FUZZ_ATOMIC;
			length = ATOMIC_LENGTH;
			skip = 20;
		}
		memcpy(bytes + 1, f->bytes + skip, length);
		free(f);
		distort(bytes + 1, length);
		parse(bytes, length);
	}
}

static void fuzz_parsers(void (*play)(void))
{
	parsers = open("/dev/tern_fuzz", O_WRONLY);
	check(parsers >= 0);
	fuzz(play);
}

CASE(handshakes)
{
	fuzz_parsers(play_handshakes);
}

CASE(frames)
{
	fuzz_parsers(play_frames);
}

/* Fails once the device has hung up. */
static bool try_to_say(struct stranger s, const __u8 *bytes, size_t length)
{
	size_t some = choose(8) == 1 ? choose(256) % (length + 1) : 0;
	bool heard = !some || send(s.fd, bytes, some, MSG_NOSIGNAL) >= 0;

	settle();
	return heard && send(s.fd, bytes + some, length - some, MSG_NOSIGNAL) >= 0;
}

static enum ibv_wr_opcode any_request(void)
{
	if (stock_rnic || choose(2))
		return choose_from(IBV_WR_RDMA_READ, IBV_WR_SEND);
	return choose_from(IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_RDMA_WRITE_WITH_IMM);
}

static void converse(struct stranger s, struct side *victim)
{
	static __u8 bytes[8192];

	sends = 0;
	reads = 0;
	atomics = 0;
	for (bool open = true; open && more_input();) {
		struct frame *f = any_frame(victim->mr->rkey, choose_address(victim));
		size_t length;

		if (choose(16) != 1)
			victim_receive(victim);
		if (choose(4) == 1)
			victim_send(victim, any_request());
		if (choose(4) == 1)
			distort(f->bytes, MIN(f->length, 72));
		length = seal(f, bytes);
		free(f);
		open = try_to_say(s, bytes, length) &&
		       recv(s.fd, bytes, sizeof(bytes), MSG_DONTWAIT);
	}
}

/* Takes the events that are there. Returns the id of the last request, and refuses any other. */
static struct rdma_cm_id *take_events(struct rdma_event_channel *channel)
{
	struct rdma_cm_id *id = NULL, *older;
	struct rdma_cm_event *event;

	for (settle(); readable(channel->fd, 0) && !rdma_get_cm_event(channel, &event);) {
		older = event->event == RDMA_CM_EVENT_CONNECT_REQUEST ? id : NULL;
		if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
			id = event->id;
		rdma_ack_cm_event(event);
		if (older)
			rdma_destroy_id(older);
	}
	return id;
}

static void hang_up(struct stranger s, struct side *victim)
{
	struct linger abruptly = { choose(2), 0 };

	check_eq(setsockopt(s.fd, SOL_SOCKET, SO_LINGER, &abruptly, sizeof(abruptly)), 0);
	close(s.fd);
	settle();
	if (victim->id)
		check_eq(rdma_destroy_id(victim->id), 0);
	victim->id = NULL;
	set_state(victim, IBV_QPS_RESET);
	victim_check(victim);
}

static void play_initiator(void)
{
	struct rdma_conn_param param = USUAL_DEPTHS;
	struct stranger s = call();
	__u8 bytes[1024];

	try_to_say(s, bytes, any_handshake(false, bytes));
	p->b.id = take_events(listener->channel);
	param.qp_num = p->b.qp->qp_num;
	set_state(&p->b, IBV_QPS_INIT);
	if (p->b.id && !rdma_accept(p->b.id, &param))
		converse(s, &p->b);
	hang_up(s, &p->b);
}

static void play_responder(void)
{
	static int calls;
	struct rdma_event_channel *channel;
	struct stranger s;
	__u8 bytes[1024];

	calls = calls ?: await_calls();
	check_eq(cm_try_connect(&p->a, USUAL_DEPTHS), 0);
	channel = p->a.id->channel;
	s.fd = accept(calls, NULL, NULL);
	hear_handshake(s, false);
	if (try_to_say(s, bytes, any_handshake(true, bytes))) {
		take_events(channel);
		converse(s, &p->a);
	}
	hang_up(s, &p->a);
	rdma_destroy_event_channel(channel);
}

CASE(from_initiators)
{
	p = create_pair(.depth = VICTIM_DEPTH, .recv_cq_size = 1024);
	victim_open(&p->b);
	listener = cm_listen(&port_b);
	fuzz(play_initiator);
}

CASE(from_responders)
{
	p = create_pair(.depth = VICTIM_DEPTH, .recv_cq_size = 1024);
	victim_open(&p->a);
	fuzz(play_responder);
}
