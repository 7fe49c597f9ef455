// SPDX-License-Identifier: GPL-2.0-only
/* Requests to the kernel, and its answers. */
#include <err.h>
#include <errno.h>
#include <linux/genetlink.h>
#include <stdlib.h>
#include <string.h>

#include "netlink.h"

static char buffer[32768];
static struct mnl_socket *sock;

struct table {
	struct nlattr **attributes;
	unsigned int count;
};

static int sort_attribute(const struct nlattr *attribute, void *data)
{
	const struct table *table = data;

	if (mnl_attr_get_type(attribute) < table->count)
		table->attributes[mnl_attr_get_type(attribute)] = (struct nlattr *)attribute;
	return MNL_CB_OK;
}

void sort_attributes(const struct nlmsghdr *message, size_t offset, struct nlattr **attributes,
		     unsigned int count)
{
	mnl_attr_parse(message, offset, sort_attribute, &(struct table){ attributes, count });
}

void sort_nested(const struct nlattr *nest, struct nlattr **attributes, unsigned int count)
{
	mnl_attr_parse_nested(nest, sort_attribute, &(struct table){ attributes, count });
}

/* Leaves the kernel's own words, if it has any, in @why. */
static int take_error(const struct nlmsghdr *message, const char **why)
{
	const struct nlmsgerr *error = mnl_nlmsg_get_payload(message);
	struct nlattr *attributes[NLMSGERR_ATTR_MSG + 1] = {};

	if (message->nlmsg_type == NLMSG_ERROR && message->nlmsg_flags & NLM_F_ACK_TLVS)
		sort_attributes(message, sizeof(*error), attributes, MNL_ARRAY_SIZE(attributes));
	if (attributes[NLMSGERR_ATTR_MSG])
		*why = mnl_attr_get_str(attributes[NLMSGERR_ATTR_MSG]);
	else if (error->error == -EPERM)
		*why = "only root can change that";
	else
		*why = strerror(-error->error);
	return -error->error;
}

int netlink_exchange(struct nlmsghdr *request, mnl_cb_t take, void *data, const char **why)
{
	if (mnl_socket_sendto(sock, request, request->nlmsg_len) < 0)
		err(EXIT_FAILURE, "netlink");

	for (;;) {
		int len = mnl_socket_recvfrom(sock, buffer, sizeof(buffer));
		const struct nlmsghdr *message = (const void *)buffer;

		if (len < 0)
			err(EXIT_FAILURE, "netlink");
		for (; mnl_nlmsg_ok(message, len); message = mnl_nlmsg_next(message, &len)) {
			if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE)
				return take_error(message, why);
			if (take)
				take(message, data);
		}
	}
}

void netlink_open(int bus)
{
	int on = 1;

	if (sock)
		mnl_socket_close(sock);
	sock = mnl_socket_open(bus);
	if (!sock || mnl_socket_setsockopt(sock, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    mnl_socket_setsockopt(sock, NETLINK_CAP_ACK, &on, sizeof(on)))
		err(EXIT_FAILURE, "netlink");
}

struct nlmsghdr *netlink_start(__u16 type, __u16 flags)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | flags;
	return request;
}

static struct nlmsghdr *start_command(__u16 family, __u8 version, __u8 command, __u16 flags)
{
	struct nlmsghdr *request = netlink_start(family, flags);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	header->cmd = command;
	header->version = version;
	return request;
}

static int take_family(const struct nlmsghdr *message, void *id)
{
	struct nlattr *attributes[CTRL_ATTR_FAMILY_ID + 1] = {};

	sort_attributes(message, GENL_HDRLEN, attributes, MNL_ARRAY_SIZE(attributes));
	*(__u16 *)id = mnl_attr_get_u16(attributes[CTRL_ATTR_FAMILY_ID]);
	return MNL_CB_OK;
}

struct nlmsghdr *generic_start(const char *family, __u8 version, __u8 command, __u16 flags)
{
	struct nlmsghdr *request = start_command(GENL_ID_CTRL, 1, CTRL_CMD_GETFAMILY, NLM_F_ACK);
	const char *why;
	__u16 id = 0;

	netlink_open(NETLINK_GENERIC);
	mnl_attr_put_strz(request, CTRL_ATTR_FAMILY_NAME, family);
	if (netlink_exchange(request, take_family, &id, &why))
		return NULL;
	return start_command(id, version, command, flags);
}
