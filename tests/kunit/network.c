// SPDX-License-Identifier: GPL-2.0-only
/*
 * A discrete-event simulation of senders, links and receivers, for recovery_test.c. Its random
 * choices are seeded, so every run gives the same results. The file has its own copy of the
 * recovery library, which is built without KASAN for speed.
 */
#define __DISABLE_EXPORTS

#include <linux/jhash.h>

#include "../../drivers/recovery/congestion.c"
#include "../../drivers/recovery/loss.c"
#include "../../drivers/recovery/recovery.c"
#include "network.h"

#define EVENT_BATCH	64

enum kind { DATA, READ_REQUEST, PROBE, SACK, RESPONSE, TIMER };

struct event {
	struct rb_node node;
	u64 time;
	struct sender *sender;
	enum kind kind;
	u32 number;		/* a PSN, or the payload of a tail-loss probe */
	u8 count;		/* how many PSNs a request has */
	u8 path;
	bool ack_request;
	bool marked;
	u16 sack_len;
	struct event *next_free;
	union tern_any_sack_wire *sack;
};

/* A debug kernel takes far longer to allocate an event than to simulate it. */
static struct event *new_event(struct network *net, bool sack)
{
	struct event *event = net->free[sack];

	if (!event) {
		size_t size = sizeof(*event) + (sack ? sizeof(*event->sack) : 0);

		event = kunit_kzalloc(net->test, EVENT_BATCH * size, GFP_KERNEL);
		KUNIT_ASSERT_NOT_NULL(net->test, event);
		for (u32 i = 1; i < EVENT_BATCH; i++)
			event[i - 1].next_free = &event[i];
		for (u32 i = 0; sack && i < EVENT_BATCH; i++)
			event[i].sack = (union tern_any_sack_wire *)&event[EVENT_BATCH] + i;
	}
	net->free[sack] = event->next_free;
	return event;
}

static bool event_is_earlier(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct event, node)->time < rb_entry(b, struct event, node)->time;
}

static void add_event(struct network *net, const struct event *model, u64 time)
{
	struct event *event = new_event(net, model->kind == SACK);

	memcpy(event, model, offsetof(struct event, sack));
	if (model->kind == SACK)
		memcpy(event->sack, model->sack, model->sack_len);
	event->time = time;
	rb_add_cached(&event->node, &net->events, event_is_earlier);
}

static bool happens(struct network *net, u32 in_1000)
{
	return in_1000 && below(&net->rnd, 1000) < in_1000;
}

/* The two directions hash a path onto links independently. No queue is too full for a SACK. */
static void transmit(struct network *net, struct event *packet)
{
	bool back = packet->kind == SACK || packet->kind == RESPONSE;
	bool has_data = packet->kind == DATA || packet->kind == RESPONSE;
	const struct shape *shape = &net->shape;
	u32 link = jhash_3words(packet->sender->salt, packet->path, back, 0) % shape->links;
	u64 time = max(net->now, net->free_at[back][link]);

	if (net->dead[link] || happens(net, shape->lose))
		return;

	if (packet->kind != SACK) {
		u32 queue = div_u64(time - net->now, shape->packet_ns);

		if (queue >= shape->buffer)
			return;
		net->longest_queue = max(net->longest_queue, queue);
		packet->marked = shape->mark_at && queue >= shape->mark_at;
		time += has_data ? shape->packet_ns : shape->packet_ns / 16;
		net->free_at[back][link] = time;
	}

	/* Real hosts are irregular, so no sender always wins the last free slot of a queue. */
	if (packet->kind == SACK) {
		time += below(&net->rnd, 2 * shape->packet_ns + shape->host_ns);
		time = max(time, packet->sender->last_sack);
		packet->sender->last_sack = time;
	} else if (back) {
		time = max(time, packet->sender->last_sack);
	}
	time += shape->delay_ns;
	if (shape->jitter_ns)
		time += below(&net->rnd, shape->jitter_ns);
	if (happens(net, shape->reorder))
		time += below(&net->rnd, 4 * shape->delay_ns);
	add_event(net, packet, time);
	if (happens(net, shape->repeat))
		add_event(net, packet, time + below(&net->rnd, 4 * shape->delay_ns));
}

static bool is_read(const struct network *net, u32 psn)
{
	return jhash_1word(psn / NETWORK_MESSAGE, 0) % 100 < net->shape.reads;
}

static u32 send_run(struct network *net, struct sender *s, u32 psn, u32 wanted, u8 kind)
{
	struct event packet = { .sender = s, .kind = DATA, .number = psn, .count = 1 };
	u32 count;

	if (net->shape.reads)
		wanted = min(wanted, NETWORK_MESSAGE - psn % NETWORK_MESSAGE);
	count = tern_recovery_room(&s->recovery, wanted, false, net->now);
	if (!count || (!kind && psn + count - s->unacked > tern_recovery_span(&s->recovery)))
		return 0;

	net->sent += count;
	net->resent += kind ? count : 0;
	if (is_read(net, psn)) {
		kind |= TERN_FLIGHT_READS;
		packet.kind = READ_REQUEST;
		packet.count = count;
	}
	packet.path = tern_recovery_path(&s->recovery, psn, count, kind, net->now);
	net->path_changes += packet.path != s->path;
	s->path = packet.path;
	tern_recovery_sent(&s->recovery, psn, count, kind, net->now);
	if (tern_recovery_doubles_request(&s->recovery, kind)) {
		transmit(net, &packet);
		transmit(net, &packet);
		return count;
	}
	for (; packet.number != psn + count; packet.number += packet.count) {
		packet.ack_request = packet.number + packet.count == psn + count;
		transmit(net, &packet);
	}
	return count;
}

static void send_data(struct network *net, struct sender *s)
{
	u32 end = net->shape.first_psn + net->shape.packets, psn, count;

	while (s->recovery.lost) {
		count = tern_recovery_first_lost(&s->recovery, &psn);
		KUNIT_ASSERT_LT(net->test, psn - s->unacked, s->next - s->unacked);
		if (!send_run(net, s, psn, count, TERN_FLIGHT_RESENT))
			return;
	}
	do {
		count = net->shape.packets ? end - s->next : U32_MAX;
		count = count ? send_run(net, s, s->next, count, 0) : 0;
		s->next += count;
	} while (count);
}

static void note_stall(struct network *net, struct sender *s)
{
	if (s->unacked != s->next)
		net->longest_stall = max(net->longest_stall, net->now - max(s->moved, net->start));
}

static void acknowledge(struct network *net, struct sender *s, u32 done)
{
	if (tern_psn_before(s->done, done))
		s->done = done;

	while (is_read(net, s->unacked) ? s->has_response[s->unacked % NETWORK_RING] :
					  tern_psn_before(s->unacked, s->done)) {
		note_stall(net, s);
		s->moved = net->now;
		s->responses -= s->has_response[s->unacked % NETWORK_RING];
		s->has_response[s->unacked++ % NETWORK_RING] = false;
		s->delivered++;
		net->delivered++;
	}
}

static bool expects_ack(const struct sender *s)
{
	return s->recovery.in_flight || (s->unacked != s->next && !s->recovery.lost);
}

/* There is no retransmission timeout here, so the recovery code has to find every loss. */
static void progress(struct network *net, struct sender *s)
{
	struct event probe = { .sender = s, .kind = PROBE }, timer = { .sender = s, .kind = TIMER };
	struct tern_recovery *r = &s->recovery;
	u64 due;

	tern_recovery_expire(r, net->now);
	send_data(net, s);
	while (expects_ack(s) && net->now >= tern_recovery_probe_time(r)) {
		probe.number = tern_recovery_probe(r, &probe.path, net->now);
		transmit(net, &probe);
	}

	due = min_not_zero(r->due, expects_ack(s) ? tern_recovery_probe_time(r) : 0);
	if (due && (s->timer <= net->now || due < s->timer)) {
		s->timer = due;
		add_event(net, &timer, due);
	}
}

static void take_response(struct network *net, struct sender *s, const struct event *packet)
{
	u32 psn = packet->number;

	if (tern_psn_before(psn, s->unacked) || s->has_response[psn % NETWORK_RING]) {
		net->duplicates++;
		tern_recovery_duplicate(&s->recovery);
	} else {
		s->has_response[psn % NETWORK_RING] = true;
		s->responses++;
		acknowledge(net, s, psn);
		net->largest_backlog = max(net->largest_backlog, s->responses);
	}
	if (!tern_recovery_next_responses(&s->recovery, psn, 1))
		tern_recovery_responses(&s->recovery, psn, 1, net->now);
	if (packet->marked)
		tern_recovery_marked(&s->recovery, 1);
}

static void execute_request(struct network *net, struct sender *s, u32 psn, u32 count, u8 path)
{
	struct event response = { .sender = s, .kind = RESPONSE, .path = path };

	for (u32 i = 0; i < count && is_read(net, psn); i++) {
		response.number = psn + i;
		transmit(net, &response);
	}
	while (tern_psn_before(s->board.psn, psn + count)) {
		tern_long_scoreboard_clear(&s->board, s->board.psn);
		s->backlog[s->board.psn++ % NETWORK_RING] = 0;
	}
}

/* Executes a request, or puts it in the backlog. Returns whether a SACK is owed. */
static bool take_request(struct network *net, struct sender *s, const struct event *packet)
{
	u32 words = net->shape.short_window ? TERN_SACK_WORDS :
					      tern_long_sack_words(net->shape.mtu_shift);
	struct tern_long_scoreboard *board = &s->board;
	u32 psn = packet->number, at = psn % NETWORK_RING;
	bool past = tern_psn_before(psn, board->psn), owed;

	if (packet->kind == READ_REQUEST && !packet->ack_request && (past || s->backlog[at]))
		return false;

	s->marks += packet->marked && packet->kind == DATA;
	if (past ? packet->kind == DATA : s->backlog[at]) {
		s->duplicates++;
		net->duplicates++;
		return packet->ack_request;
	}

	if (tern_psn_before(board->psn, psn)) {
		KUNIT_ASSERT_TRUE(net->test, tern_sack_reaches(board->psn, words, psn));
		s->backlog[at] = packet->count;
		s->backlog_path[at] = packet->path;
		tern_long_scoreboard_set(board, psn);
		net->largest_backlog = max(net->largest_backlog, board->count);
		return packet->ack_request || packet->kind == READ_REQUEST;
	}

	execute_request(net, s, psn, packet->count, packet->path);
	owed = packet->kind == DATA && packet->ack_request;
	for (; at = board->psn % NETWORK_RING, s->backlog[at]; owed = true)
		execute_request(net, s, board->psn, s->backlog[at], s->backlog_path[at]);
	return owed;
}

static void send_sack(struct network *net, struct sender *s, const struct event *packet)
{
	union tern_any_sack_wire wire;
	struct event sack = {
		.sender = s, .kind = SACK, .number = s->board.psn, .path = packet->path,
		.sack = &wire,
	};

	tern_sack_write(&(struct tern_sack) {
		.echo = packet->kind == PROBE ? packet->number : 0,
		.marks = s->marks, .duplicates = s->duplicates,
	}, &wire.plain);
	sack.sack_len = tern_long_scoreboard_write(&s->board, !net->shape.short_window, &wire);
	net->longest_sack = max_t(u32, net->longest_sack, sack.sack_len);
	transmit(net, &sack);
}

static void take_sack(struct network *net, struct sender *s, const struct event *packet)
{
	struct tern_sack sack;

	if (tern_sack_fits(packet->sack_len))
		tern_sack_read(&sack, packet->number, &packet->sack->plain, packet->sack_len);
	else
		KUNIT_ASSERT_TRUE(net->test, tern_sack_read_long(&sack, packet->number,
								 packet->sack, packet->sack_len));
	tern_recovery_sack(&s->recovery, &sack, packet->path, net->now);
	acknowledge(net, s, packet->number);
}

static void handle_event(struct network *net, const struct event *event)
{
	struct sender *s = event->sender;

	switch (event->kind) {
	case DATA:
	case READ_REQUEST:
		if (!take_request(net, s, event))
			break;
		fallthrough;
	case PROBE:
		send_sack(net, s, event);
		break;
	case SACK:
		take_sack(net, s, event);
		progress(net, s);
		break;
	case RESPONSE:
		take_response(net, s, event);
		progress(net, s);
		break;
	case TIMER:
		if (s->timer == net->now)
			progress(net, s);
		break;
	}
}

static struct event *take_event(struct network *net, u64 end)
{
	struct event *event = rb_entry_safe(rb_first_cached(&net->events), struct event, node);

	if (!event || event->time > end)
		return NULL;
	rb_erase_cached(&event->node, &net->events);
	return event;
}

void network_run(struct network *net, u64 ns)
{
	u64 end = net->now + ns, count = 0;
	struct event *event;

	while ((event = take_event(net, end))) {
		net->now = event->time;
		handle_event(net, event);
		event->next_free = net->free[event->kind == SACK];
		net->free[event->kind == SACK] = event;
		if (!(++count % 1024))
			cond_resched();
	}
	net->now = end;
}

void network_measure(struct network *net, u64 ns)
{
	net->start = net->now;
	net->sent = 0;
	net->resent = 0;
	net->delivered = 0;
	net->duplicates = 0;
	net->path_changes = 0;
	net->longest_stall = 0;
	net->longest_queue = 0;
	net->largest_backlog = 0;
	net->longest_sack = 0;
	for (u32 i = 0; i < net->shape.senders; i++)
		net->senders[i].delivered = 0;
	network_run(net, ns);
	for (u32 i = 0; i < net->shape.senders; i++)
		note_stall(net, &net->senders[i]);
}

u32 network_goodput(const struct network *net)
{
	return div64_u64(100ULL * net->delivered * net->shape.packet_ns, net->now - net->start);
}

u32 network_fairness(const struct network *net)
{
	u64 squares = 0;

	for (u32 i = 0; i < net->shape.senders; i++)
		squares += (u64)net->senders[i].delivered * net->senders[i].delivered;
	return div64_u64(100ULL * net->delivered * net->delivered,
			 net->shape.senders * squares ?: 1);
}

static void free_network(void *arg)
{
	struct network *net = arg;

	for (u32 i = 0; i < net->shape.senders; i++)
		tern_recovery_clear(&net->senders[i].recovery);
	kvfree(net->senders);
}

void network_close(struct network *net)
{
	kunit_release_action(net->test, free_network, net);
}

struct network *network_open(struct kunit *test, u32 seed, struct shape shape)
{
	struct network *net = kunit_kzalloc(test, sizeof(*net), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, net);
	shape.mtu_shift = shape.mtu_shift ?: 10;
	*net = (struct network) { .test = test, .shape = shape, .rnd = seeded(seed), .now = 1 };
	net->senders = kvcalloc(shape.senders, sizeof(*net->senders), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, net->senders);

	for (struct sender *s = net->senders; s < net->senders + shape.senders; s++) {
		tern_recovery_init(&s->recovery, NETWORK_WINDOW >> shape.mtu_shift, false, true);
		if (!shape.short_window)
			tern_recovery_allow_long_window(&s->recovery, shape.mtu_shift);
		s->unacked = shape.first_psn;
		s->next = shape.first_psn;
		s->done = shape.first_psn;
		s->board.psn = shape.first_psn;
		s->salt = prandom_u32_state(&net->rnd);
		s->timer = net->now + below(&net->rnd, shape.delay_ns) +
			   (s - net->senders) * (u64)shape.stagger_ns;
		add_event(net, &(struct event) { .sender = s, .kind = TIMER }, s->timer);
	}
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_network, net), 0);
	return net;
}
