/* SPDX-License-Identifier: GPL-2.0-only */
/* Who may see and affect the programs of the whole host, through Tern's netlink families. */
#ifndef TERN_ADMIN_H
#define TERN_ADMIN_H

#include <linux/netlink.h>
#include <net/sock.h>

/*
 * A container is often given CAP_NET_ADMIN for its own network, so that capability is enough only
 * in the host's network namespace. CAP_SYS_ADMIN would let the caller enter that namespace anyway.
 */
static inline bool tern_sent_by_admin(const struct sk_buff *request)
{
	return netlink_capable(request, CAP_NET_ADMIN) &&
	       (net_eq(sock_net(request->sk), &init_net) ||
		netlink_capable(request, CAP_SYS_ADMIN));
}

#endif /* TERN_ADMIN_H */
