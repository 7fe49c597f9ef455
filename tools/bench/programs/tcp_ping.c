// SPDX-License-Identifier: GPL-2.0-only
/* ib_send_lat for TCP: one small message each way at a time, with both ends polling or sleeping. */
#include "tcp.h"

static struct ping message;
static int receive_flags;

static void round_trip(void *context)
{
	int *fd = context;
	struct ping answer;

	next_ping(&message);
	send_ping(*fd, &message);
	if (!receive_ping(*fd, &answer, receive_flags))
		errx(1, "the server has gone");
	expect_ping(&answer, &message);
}

static void serve(int listener, const struct sockaddr_in *address)
{
	int fd;

	set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
	must(!bind(listener, (const void *)address, sizeof(*address)));
	must(!listen(listener, 1));
	fd = accept(listener, NULL, NULL);
	must(fd >= 0);
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	while (receive_ping(fd, &message, receive_flags))
		send_ping(fd, &message);
}

static void ping(int fd, const struct sockaddr_in *address, double seconds)
{
	struct latency latency;

	must(!connect(fd, (const void *)address, sizeof(*address)));
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	latency = time_round_trips(round_trip, &fd, seconds);
	report("median us", latency.median_us);
	report("p99 us", latency.p99_us);
	end_report();
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	if (argc < 4 || argc > 5 || !inet_pton(AF_INET, argv[2], &address.sin_addr))
		errx(2, "usage: tcp-ping poll|sleep ADDRESS PORT [SECONDS]; with none, it serves");
	must(fd >= 0);
	receive_flags = strcmp(argv[1], "sleep") ? MSG_DONTWAIT : 0;
	address.sin_port = htons(positive(argv[3]));
	if (argc == 4)
		serve(fd, &address);
	else
		ping(fd, &address, positive(argv[4]));
	return 0;
}
