// SPDX-License-Identifier: GPL-2.0-only
/*
 * FLUSH between two hosts, which each run this case. The client finds its server at the IPv4
 * address $SERVER, and ends the connection with a FLUSH that the server must refuse.
 */
#include <arpa/inet.h>

#include "remote_flush.h"

#define PORT 18515

struct introduction {
	union ibv_gid gid;
	__u64 address;
	__u32 qpn, rkey;
};

static int meet(const char *server)
{
	struct sockaddr_in address = { AF_INET, htons(PORT), { server ? inet_addr(server) : 0 } };
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;

	if (server) {
		check_eq(connect(fd, (void *)&address, sizeof(address)), 0);
		return fd;
	}
	check_eq(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)), 0);
	check_eq(bind(fd, (void *)&address, sizeof(address)), 0);
	check_eq(listen(fd, 1), 0);
	return accept(fd, NULL, NULL);
}

/* This also makes each host wait for the other. */
static struct introduction introduce(int fd, const struct side *s)
{
	struct introduction it = { s->port->gid, (uintptr_t)s->memory, s->qp->qp_num, s->mr->rkey };

	check_eq(send(fd, &it, sizeof(it), 0), sizeof(it));
	check_eq(recv(fd, &it, sizeof(it), MSG_WAITALL), sizeof(it));
	return it;
}

CASE(each_flushes_the_other)
{
	struct pair *p = create_flushing_pair((struct options){});
	const char *server = getenv("SERVER");
	int fd = meet(server);
	struct introduction peer = introduce(fd, &p->a);
	struct scope range = { peer.rkey, peer.address, 5 * MTU, IBV_FLUSH_GLOBAL };
	struct scope region = { peer.rkey, 0, 0, IBV_FLUSH_GLOBAL, IBV_FLUSH_MR };
	struct work w;

	p->b.port = &(struct port){ .gid = peer.gid };
	p->b.qp = &(struct ibv_qp){ .qp_num = peer.qpn };
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		step(p, &p->a, state);
	introduce(fd, &p->a);

	for (int round = 0; round < 20; round++) {
		prepare(p, &w, WRITE, 8 * KIB, range.length);
		memset(p->a.memory + 8 * KIB, round, range.length);
		set_remote(&w, peer.address, peer.rkey);
		w.wr.send_flags = 0;
		post(p, &w);
		run_flush(p, round % 2 ? region : range, IBV_WC_SUCCESS);
	}
	introduce(fd, &p->a);
	check(!memcmp(p->a.memory, p->a.memory + 8 * KIB, range.length));

	range.type = IBV_FLUSH_PERSISTENT;
	if (server)
		run_flush(p, range, IBV_WC_REM_ACCESS_ERR);
	introduce(fd, &p->a);
}
