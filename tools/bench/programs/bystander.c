// SPDX-License-Identifier: GPL-2.0-only
/*
 * bystander: how long a small message takes from one address of a machine to another, by RDMA
 * or TCP. It sleeps while it waits and between messages, so that it adds next to no load.
 */
#include <stdio.h>

#include "device.h"
#include "tcp.h"

#define USAGE "usage: bystander SECONDS TRAFFIC_CLASS FROM TO [DEVICE GID DEVICE GID]"

#define PAUSE_US 2000
#define MOST_MESSAGES 100000
#define SEND_DEPTH 64

static struct ibv_qp *sender, *receiver;
static struct ibv_mr *source, *target;
static int fds[2];

static void open_rdma(char **words, int traffic_class)
{
	open_device(&client, words[0], atoi(words[1]));
	open_device(&server, words[2], atoi(words[3]));
	source = new_region(&client, PING_BYTES);
	target = new_region(&server, PING_BYTES);
	sender = new_qp(&client, new_cq(&client, SEND_DEPTH), SEND_DEPTH);
	receiver = new_qp(&server, new_waking_cq(&server, 2), 1);
	path.traffic_class = traffic_class;
	path.timeout = PATIENT_TIMEOUT;
	connect_qps(sender, receiver);
}

static void pass_by_rdma(void)
{
	struct ibv_sge from = { (uintptr_t)source->addr, PING_BYTES, source->lkey };
	struct ibv_sge to = { (uintptr_t)target->addr, PING_BYTES, target->lkey };
	struct ibv_recv_wr *bad_receive, receive = { .sg_list = &to, .num_sge = 1 };
	struct ibv_send_wr *bad_send, send = {
		.sg_list = &from,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};
	struct ibv_cq *cq = receiver->recv_cq;
	struct ibv_wc completions[SEND_DEPTH];
	void *context;

	next_ping(source->addr);
	poll_cq(sender->send_cq, completions, SEND_DEPTH);
	must(!ibv_post_recv(receiver, &receive, &bad_receive) && !ibv_req_notify_cq(cq, 0));
	must(!ibv_post_send(sender, &send, &bad_send));
	must(!ibv_get_cq_event(cq->channel, &cq, &context));
	ibv_ack_cq_events(cq, 1);
	must(poll_cq(cq, completions, 1));
	expect_ping(target->addr, source->addr);
}

static void open_tcp(char **addresses, int traffic_class)
{
	connect_sockets(fds, addresses, traffic_class);
	set_option(fds[0], IPPROTO_TCP, TCP_NODELAY, 1);
}

static void pass_by_tcp(void)
{
	static struct ping message;
	struct ping arrived;

	next_ping(&message);
	send_ping(fds[0], &message);
	must(receive_ping(fds[1], &arrived, 0));
	expect_ping(&arrived, &message);
}

int main(int argc, char **argv)
{
	void (*pass)(void) = argc == 5 ? pass_by_tcp : pass_by_rdma;
	static double times[MOST_MESSAGES];
	struct latency latency;
	size_t count = 0;
	double end;

	if (argc == 5)
		open_tcp(argv + 3, atoi(argv[2]));
	else if (argc == 9)
		open_rdma(argv + 5, atoi(argv[2]));
	else
		errx(2, USAGE);

	/* The first message sets up what later ones only use. */
	pass();
	end = now() + positive(argv[1]);
	do {
		double start;

		usleep(PAUSE_US);
		start = now();
		pass();
		times[count++] = now() - start;
	} while (count < MOST_MESSAGES && now() < end);

	latency = summarize(times, count);
	report("median us", latency.median_us);
	report("p99 us", latency.p99_us);
	report("messages", count);
	end_report();
	return 0;
}
