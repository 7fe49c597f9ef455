/* SPDX-License-Identifier: GPL-2.0-only */
/* TCP between two addresses of one machine. */
#ifndef BENCH_TCP_H
#define BENCH_TCP_H

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "payload.h"

static inline struct sockaddr_in parse_address(const char *text)
{
	struct sockaddr_in address = { .sin_family = AF_INET };

	if (!inet_aton(text, &address.sin_addr))
		errx(2, "%s is no IPv4 address", text);
	return address;
}

static inline void set_option(int fd, int level, int option, int value)
{
	must(!setsockopt(fd, level, option, &value, sizeof(value)));
}

/* A socket with any port of the address in @text. Fills in @address. */
static inline int bound_socket(const char *text, struct sockaddr_in *address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t len = sizeof(*address);

	*address = parse_address(text);
	must(fd >= 0 && !bind(fd, (void *)address, len) && !getsockname(fd, (void *)address, &len));
	return fd;
}

/* Connects @fds[0], at the address FROM, to @fds[1], at TO. */
static inline void connect_sockets(int *fds, char **addresses, int traffic_class)
{
	struct sockaddr_in near, far;
	int listener = bound_socket(addresses[1], &far);

	fds[0] = bound_socket(addresses[0], &near);
	set_option(fds[0], IPPROTO_IP, IP_TOS, traffic_class);
	must(!listen(listener, 1) && !connect(fds[0], (void *)&far, sizeof(far)));
	fds[1] = accept(listener, NULL, NULL);
	must(fds[1] >= 0);
	close(listener);
}

static inline void send_ping(int fd, const struct ping *ping)
{
	must(send(fd, ping, sizeof(*ping), MSG_NOSIGNAL) == sizeof(*ping));
}

/* Polls if @flags has MSG_DONTWAIT. Returns false if the other end has closed. */
static inline bool receive_ping(int fd, struct ping *ping, int flags)
{
	for (size_t have = 0; have < sizeof(*ping);) {
		ssize_t got = recv(fd, (char *)ping + have, sizeof(*ping) - have, flags);

		if (!got)
			return false;
		if (got > 0)
			have += got;
		else if (errno != EAGAIN)
			err(1, "recv");
	}
	return true;
}

#endif
