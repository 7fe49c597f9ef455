/* SPDX-License-Identifier: GPL-2.0-only */
/* One netlink socket, with one request under way at a time. */
#ifndef TERNCTL_NETLINK_H
#define TERNCTL_NETLINK_H

#include <libmnl/libmnl.h>

void netlink_open(int bus);
struct nlmsghdr *netlink_start(__u16 type, __u16 flags);

/* Opens the socket, and starts a generic netlink request. Returns NULL if there is no @family. */
struct nlmsghdr *generic_start(const char *family, __u8 version, __u8 command, __u16 flags);

/* Calls @take for each answer. Returns 0, or an errno with its explanation in @why. */
int netlink_exchange(struct nlmsghdr *request, mnl_cb_t take, void *data, const char **why);

/* These put each attribute in the place of its type. */
void sort_attributes(const struct nlmsghdr *message, size_t offset, struct nlattr **attributes,
		     unsigned int count);
void sort_nested(const struct nlattr *nest, struct nlattr **attributes, unsigned int count);

#endif /* TERNCTL_NETLINK_H */
