// SPDX-License-Identifier: GPL-2.0-only
/*
 * flows: endless RDMA and TCP transfers between two addresses of one machine. It sleeps
 * whenever it can, and checks the data. Ten times a second it prints the time, and what each
 * flow has delivered; an RDMA flow that has failed shows -1.
 */
#include <poll.h>
#include <stdio.h>

#include "device.h"
#include "rdma_flows.h"
#include "tcp.h"

#define USAGE \
	"usage: flows [-blmpr] SECONDS TCP_FLOWS FROM TO\n" \
	"             [QPS write|read|send BYTES DEVICE GID DEVICE GID]\n" \
	"  -b  poll for completions, and never sleep\n" \
	"  -l  post small requests in lists\n" \
	"  -m  end with a line that has the bytes a second of memcpy() on the same buffers\n" \
	"  -p  make the QPs patient enough for a very slow link\n" \
	"  -r  poll for SENDs in a second thread"

#define TCP_CHUNK (64 << 10)
#define TICK 0.1

/* The completion channel, and then each TCP flow's sender and receiver. */
static struct pollfd waits[1 + 2 * MAX_FLOWS] = { { .fd = -1, .events = POLLIN } };
static bool times_memcpy;

/* A TCP flow repeats one chunk. The chunk is here twice, so a transfer can start anywhere in it. */
static char chunks[2 * TCP_CHUNK];
static struct tcp_flow {
	long sent, delivered;
	bool sample_wanted;
} tcp[MAX_FLOWS];
static int tcp_count;

static void open_tcp(char **addresses)
{
	fill_payload(chunks, TCP_CHUNK);
	memcpy(chunks + TCP_CHUNK, chunks, TCP_CHUNK);
	for (int i = 0; i < tcp_count; i++) {
		int fds[2];

		connect_sockets(fds, addresses, 0);
		waits[1 + 2 * i] = (struct pollfd){ fds[0], POLLOUT };
		waits[2 + 2 * i] = (struct pollfd){ fds[1], POLLIN };
	}
}

static void serve_tcp(struct tcp_flow *flow, struct pollfd *sender, struct pollfd *receiver)
{
	static char buffer[TCP_CHUNK];
	ssize_t len;

	if (sender->revents) {
		len = send(sender->fd, chunks + flow->sent % TCP_CHUNK, TCP_CHUNK, MSG_DONTWAIT);
		must(len > 0);
		flow->sent += len;
	}
	if (receiver->revents) {
		len = recv(receiver->fd, buffer, TCP_CHUNK, MSG_DONTWAIT);
		must(len > 0);
		if (flow->sample_wanted)
			expect_payload(buffer, chunks + flow->delivered % TCP_CHUNK, len);
		flow->sample_wanted = false;
		flow->delivered += len;
	}
}

static void serve_until(double end)
{
	do {
		if (!rdma.polls)
			must(poll(waits, 1 + 2 * tcp_count, 1 + (int)(1000 * TICK / 4)) >= 0);
		if (rdma.polls || waits[0].revents)
			serve_rdma_flows();
		for (int i = 0; i < tcp_count; i++)
			serve_tcp(&tcp[i], &waits[1 + 2 * i], &waits[2 + 2 * i]);
	} while (now() < end);
}

static void end_tick(void)
{
	printf("%.5f", now());
	for (int i = 0; i < rdma.count; i++)
		printf(" %ld", rdma.delivered[i]);
	for (int i = 0; i < tcp_count; i++) {
		printf(" %ld", tcp[i].delivered);
		tcp[i].sample_wanted = true;
	}
	putchar('\n');
	check_rdma_sample();
}

static void parse_options(int argc, char **argv)
{
	for (int option; (option = getopt(argc, argv, "blmpr")) != -1;) {
		if (option == 'b')
			rdma.polls = true;
		else if (option == 'l')
			rdma.in_lists = true;
		else if (option == 'm')
			times_memcpy = true;
		else if (option == 'p')
			path.timeout = PATIENT_TIMEOUT;
		else if (option == 'r')
			rdma.receiver_polls = true;
		else
			errx(2, USAGE);
	}
}

int main(int argc, char **argv)
{
	double seconds, end;

	parse_options(argc, argv);
	argc -= optind;
	argv += optind;
	if (argc == 4 || argc == 11) {
		tcp_count = atoi(argv[1]);
		rdma.count = argc == 11 ? atoi(argv[4]) : 0;
	}
	if (tcp_count + rdma.count < 1 || (unsigned int)tcp_count > MAX_FLOWS ||
	    (unsigned int)rdma.count > MAX_FLOWS || (tcp_count && (rdma.polls || times_memcpy)))
		errx(2, USAGE);
	seconds = positive(argv[0]);

	if (rdma.count)
		waits[0].fd = open_rdma_flows(argv + 2, argv + 5);
	open_tcp(argv + 2);
	end = now() + seconds;
	if (rdma.count)
		start_rdma_flows();
	while (now() < end) {
		serve_until(now() + TICK);
		end_tick();
	}
	check_rdma_target();
	if (times_memcpy)
		printf("%.0f\n", time_memcpy(seconds / 2));
	return 0;
}
