// SPDX-License-Identifier: GPL-2.0-only
/*
 * Latency while another QP of the same devices is busy. One thread plays both ends of the
 * ping-pong, so that two CPUs are enough and the scheduler has no part in the result.
 */
#include <unistd.h>

#include "jobs.h"
#include "payload.h"
#include "stream.h"

#define PING_CPU 0
#define BULK_CPU 1
#define BULK_BYTES (1024 * 1024)
#define BULK_DEPTH 4
#define SEND_DEPTH 16

struct player {
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ping *message;
	struct ibv_sge buffer;
	int unacknowledged;
	bool has_message;
};

static void open_player(struct player *player, struct device *device)
{
	struct ibv_mr *region = new_region(device, PING_BYTES);

	player->cq = new_cq(device, SEND_DEPTH + 1);
	player->qp = new_qp(device, player->cq, SEND_DEPTH);
	player->message = region->addr;
	player->buffer = (struct ibv_sge){ (uintptr_t)region->addr, PING_BYTES, region->lkey };
}

static void poll_player(struct player *player)
{
	struct ibv_wc completion;

	if (!poll_cq(player->cq, &completion, 1))
		return;
	if (completion.opcode == IBV_WC_RECV)
		player->has_message = true;
	else
		player->unacknowledged--;
}

static void pass(struct player *from, struct player *to)
{
	struct ibv_recv_wr *bad_receive, receive = { .sg_list = &to->buffer, .num_sge = 1 };
	struct ibv_send_wr *bad_send, send = {
		.sg_list = &from->buffer,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};

	while (from->unacknowledged == SEND_DEPTH)
		poll_player(from);
	next_ping(from->message);
	to->has_message = false;
	from->unacknowledged++;
	must(!ibv_post_recv(to->qp, &receive, &bad_receive));
	must(!ibv_post_send(from->qp, &send, &bad_send));
	while (!to->has_message)
		poll_player(to);
	expect_ping(to->message, from->message);
}

static void round_trip(void *context)
{
	struct player *players = context;

	pass(&players[0], &players[1]);
	pass(&players[1], &players[0]);
}

void measure_beside(const double *arguments)
{
	struct stream *bulk = new_stream(1, BULK_DEPTH, BULK_BYTES);
	double seconds = arguments[0], start, bytes;
	struct player players[2] = {};
	struct latency idle, busy;
	long messages;

	open_player(&players[0], &client);
	open_player(&players[1], &server);
	connect_qps(players[0].qp, players[1].qp);
	pin_to(PING_CPU);
	idle = time_round_trips(round_trip, players, seconds / 2);

	start_stream(bulk, BULK_CPU);
	while (!bulk->completed)
		usleep(1000);
	start = now();
	messages = -bulk->completed;
	busy = time_round_trips(round_trip, players, seconds);
	messages += bulk->completed;
	seconds = now() - start;
	stop_stream(bulk);
	await_stream(bulk);

	/* So many could have been complete, and not yet polled, before the ping-pong began. */
	if (messages <= BULK_DEPTH)
		errx(1, "the bulk transfer stood still during the ping-pong");
	bytes = (double)messages * BULK_BYTES;
	report("idle median us", idle.median_us);
	report("idle p99 us", idle.p99_us);
	report("median us", busy.median_us);
	report("p99 us", busy.p99_us);
	report("bulk bytes", bytes);
	report("bulk bytes/s", bytes / seconds);
}
