// SPDX-License-Identifier: GPL-2.0-only
/*
 * ping: small round trips between two addresses of one machine, in the same shape by RDMA and by
 * TCP. One thread sends a message and checks the echo, and another thread echoes. Both threads
 * sleep while they wait, or both poll, on a CPU each. With "read", one thread polls for READs.
 */
#include <pthread.h>

#include "link.h"
#include "tcp.h"

#define USAGE "usage: ping sleep|poll|read SECONDS FROM TO [DEVICE GID DEVICE GID]"

/* A QP has so many receives posted, and signals one SEND in so many. */
#define RECEIVES 16
#define SIGNAL_EVERY 16
#define SEND_DEPTH (4 * SIGNAL_EVERY)
#define EVENTS_IN_ONE_ACK 1024

struct end {
	int fd;
	struct ibv_qp *qp;
	/* The region holds the receives' buffers, and then the message to send. */
	struct ibv_mr *region;
	struct ping *buffers;
	unsigned long sent, completed, events;
	bool armed;
};

static struct end ends[2];
static struct ping message;
static bool polls;

static struct ibv_sge buffer_of(const struct end *end, int index)
{
	return (struct ibv_sge){ (uintptr_t)&end->buffers[index], PING_BYTES, end->region->lkey };
}

static void post_receive(struct end *end, int index)
{
	struct ibv_sge sge = buffer_of(end, index);
	struct ibv_recv_wr *bad, request = { .wr_id = index, .sg_list = &sge, .num_sge = 1 };

	must(!ibv_post_recv(end->qp, &request, &bad));
}

static void open_end(struct end *end, struct device *device)
{
	struct ibv_qp_init_attr attr = qp_attributes(new_cq(device, SEND_DEPTH), SEND_DEPTH);

	attr.recv_cq = new_waking_cq(device, RECEIVES);
	attr.cap.max_recv_wr = RECEIVES;
	attr.cap.max_inline_data = PING_BYTES;
	end->qp = link_new_qp(device, &attr);
	end->region = new_region(device, (RECEIVES + 1) * PING_BYTES);
	end->buffers = end->region->addr;
}

static void open_rdma(char **addresses, char **devices)
{
	link_open(addresses, devices);
	open_end(&ends[0], &client);
	open_end(&ends[1], &server);
	link_connect(ends[0].qp, ends[1].qp);
	for (int i = 0; i < 2 * RECEIVES; i++)
		post_receive(&ends[i % 2], i / 2);
}

/* Sends the end's last buffer. It is not changed again before the peer has answered. */
static void give_by_rdma(struct end *end)
{
	struct ibv_sge sge = buffer_of(end, RECEIVES);
	struct ibv_send_wr request = {
		.wr_id = ++end->sent,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_INLINE,
	};
	struct ibv_wc completion;

	if (link_is_srd() || !(end->sent % SIGNAL_EVERY))
		request.send_flags |= IBV_SEND_SIGNALED;
	while (end->sent - end->completed > SEND_DEPTH)
		if (poll_cq(end->qp->send_cq, &completion, 1))
			end->completed += link_is_srd() ? 1 : SIGNAL_EVERY;
	link_post(end->qp, &request);
}

/* A completion can slip in before the CQ is armed, so the caller polls again after each step. */
static void arm_or_sleep(struct end *end)
{
	struct ibv_cq *cq = end->qp->recv_cq;
	void *context;

	if (end->armed) {
		must(!ibv_get_cq_event(cq->channel, &cq, &context));
		if (!(++end->events % EVENTS_IN_ONE_ACK))
			ibv_ack_cq_events(cq, EVENTS_IN_ONE_ACK);
	} else {
		must(!ibv_req_notify_cq(cq, 0));
	}
	end->armed = !end->armed;
}

static void give(struct end *end, const struct ping *ping)
{
	if (!end->qp) {
		send_ping(end->fd, ping);
		return;
	}
	end->buffers[RECEIVES] = *ping;
	give_by_rdma(end);
}

static void take(struct end *end, struct ping *ping)
{
	struct ibv_wc completion;

	if (!end->qp) {
		must(receive_ping(end->fd, ping, polls ? MSG_DONTWAIT : 0));
		return;
	}
	while (!poll_cq(end->qp->recv_cq, &completion, 1))
		if (!polls)
			arm_or_sleep(end);
	*ping = end->buffers[completion.wr_id];
	post_receive(end, completion.wr_id);
}

static void *echo(void *end)
{
	struct ping ping;

	if (polls)
		pin_to(1);
	for (;;) {
		take(end, &ping);
		give(end, &ping);
	}
	return NULL;
}

static void exchange(void *end)
{
	struct ping answer;

	next_ping(&message);
	give(end, &message);
	take(end, &answer);
	expect_ping(&answer, &message);
}

static void read_once(void *context)
{
	struct end *near = context, *far = near + 1;
	struct ibv_sge sge = buffer_of(near, RECEIVES);
	struct ibv_send_wr request = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_READ,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)&far->buffers[RECEIVES], far->region->rkey },
	};
	struct ibv_wc completion;

	next_ping(&far->buffers[RECEIVES]);
	link_post(near->qp, &request);
	while (!poll_cq(near->qp->send_cq, &completion, 1))
		;
	expect_ping(&near->buffers[RECEIVES], &far->buffers[RECEIVES]);
}

static void open_tcp(char **addresses)
{
	int fds[2];

	connect_sockets(fds, addresses, 0);
	for (int i = 0; i < 2; i++) {
		ends[i].fd = fds[i];
		set_option(fds[i], IPPROTO_TCP, TCP_NODELAY, 1);
	}
}

int main(int argc, char **argv)
{
	bool reads = argc == 9 && !strcmp(argv[1], "read");
	struct latency latency;
	pthread_t thread;
	int trips;

	if (argc != 5 && argc != 9)
		errx(2, USAGE);
	polls = strcmp(argv[1], "sleep");
	if (argc == 5)
		open_tcp(argv + 3);
	else
		open_rdma(argv + 3, argv + 5);
	if (!reads)
		must(!pthread_create(&thread, NULL, echo, &ends[1]));
	if (polls)
		pin_to(0);

	latency = time_round_trips(reads ? read_once : exchange, ends, positive(argv[2]));
	/* As in perftest, a READ's latency is the whole round trip. */
	trips = reads ? 2 : 1;
	report("median us", trips * latency.median_us);
	report("p99 us", trips * latency.p99_us);
	report("round trip us", 2 * latency.mean_us);
	end_report();
	return 0;
}
