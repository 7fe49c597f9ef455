// SPDX-License-Identifier: GPL-2.0-only
/* Requests to tern_ib's family of generic netlink. */
#include <err.h>
#include <linux/genetlink.h>
#include <stdlib.h>
#include <string.h>

#include "netlink.h"
#include "ternctl.h"

/* Asking for the family loads its module. */
struct nlmsghdr *start_request(enum tern_fabric_command command, const char *name)
{
	struct nlmsghdr *request = generic_start(TERN_FABRIC_FAMILY, TERN_FABRIC_VERSION, command,
						 NLM_F_ACK);

	if (!request)
		errx(EXIT_FAILURE,
		     "the module tern_ib is not installed for this kernel, or cannot load");
	if (name && (!*name || strlen(name) >= TERN_FABRIC_NAME_SIZE))
		errx(EXIT_USAGE, "a name has from 1 to %d bytes", TERN_FABRIC_NAME_SIZE - 1);
	if (name)
		mnl_attr_put_strz(request, TERN_FABRIC_A_NAME, name);
	return request;
}

void send_request(struct nlmsghdr *request, const char *name)
{
	const char *why;

	if (netlink_exchange(request, NULL, NULL, &why))
		errx(EXIT_FAILURE, "%s: %s", name, why);
}

struct listing {
	entry_fn *show;
	const struct arguments *arguments;
	unsigned int count;
};

static bool is_wanted(struct nlattr **attributes, const struct arguments *arguments)
{
	if (arguments->type && mnl_attr_get_u8(attributes[TERN_FABRIC_A_TYPE]) != arguments->type)
		return false;
	return !arguments->count ||
	       !strcmp(mnl_attr_get_str(attributes[TERN_FABRIC_A_NAME]), arguments->words[0]);
}

static int take_entry(const struct nlmsghdr *message, void *data)
{
	struct nlattr *attributes[TERN_FABRIC_NR_ATTRIBUTES] = {};
	struct listing *listing = data;

	sort_attributes(message, GENL_HDRLEN, attributes, ARRAY_SIZE(attributes));
	if (is_wanted(attributes, listing->arguments)) {
		if (listing->show)
			listing->show(attributes);
		listing->count++;
	}
	return MNL_CB_OK;
}

unsigned int dump(enum tern_fabric_command command, entry_fn *show,
		  const struct arguments *arguments)
{
	struct nlmsghdr *request = start_request(command, NULL);
	struct listing listing = { show, arguments, 0 };
	const char *why;

	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	if (netlink_exchange(request, take_entry, &listing, &why))
		errx(EXIT_FAILURE, "%s", why);
	return listing.count;
}
