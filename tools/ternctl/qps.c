// SPDX-License-Identifier: GPL-2.0-only
/* QPs, from the RDMA subsystem's netlink interface. */
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <string.h>

#include "netlink.h"
#include "qps.h"

#define COMMAND(name)	RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_##name)

/* RDMA_NLDEV_ATTR_DRIVER_DETAILS. From 6.10 on, SRD QPs are listed only with it. */
#define ATTR_DRIVER_DETAILS	97

struct search {
	const char *name;
	long index;
};

/* The index is the kernel's enum ib_qp_type. SRD is a driver's own type, with a high number. */
static const char *type_name(__u8 type)
{
	static const char *const names[] = {
		"SMI", "GSI", "RC", "UC", "UD", [9] = "XRC_INI", "XRC_TGT",
	};

	return type < MNL_ARRAY_SIZE(names) ? names[type] ?: "?" : "SRD";
}

static const char *state_name(__u8 state)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

	return state < MNL_ARRAY_SIZE(names) ? names[state] : "?";
}

/* Each value follows its name, and either may be a string. */
static void add_details(json_t *qp, const struct nlattr *table)
{
	const struct nlattr *attribute;
	const char *key = NULL;

	mnl_attr_for_each_nested(attribute, table) {
		json_t *value;

		switch (mnl_attr_get_type(attribute)) {
		case RDMA_NLDEV_ATTR_DRIVER_STRING:
			if (!key) {
				key = mnl_attr_get_str(attribute);
				continue;
			}
			value = text(mnl_attr_get_str(attribute));
			break;
		case RDMA_NLDEV_ATTR_DRIVER_U32:
			value = json_integer(mnl_attr_get_u32(attribute));
			break;
		case RDMA_NLDEV_ATTR_DRIVER_U64:
			value = json_integer(mnl_attr_get_u64(attribute));
			break;
		default:
			continue;
		}
		json_object_set_new(qp, key, value);
		key = NULL;
	}
}

static void add_owner(json_t *qp, struct nlattr **attributes)
{
	const struct nlattr *module = attributes[RDMA_NLDEV_ATTR_RES_KERN_NAME];
	const char *owner = module ? mnl_attr_get_str(module) : "";

	if (attributes[RDMA_NLDEV_ATTR_RES_PID]) {
		__u32 pid = mnl_attr_get_u32(attributes[RDMA_NLDEV_ATTR_RES_PID]);

		json_object_set_new(qp, "pid", json_integer(pid));
		owner = read_line("/proc/%u/comm", pid);
	}
	json_object_set_new(qp, "owner", text(owner));
}

static void add_qp(json_t *qps, const struct nlattr *entry)
{
	struct nlattr *attributes[RDMA_NLDEV_ATTR_MAX] = {};
	char key[16];
	json_t *qp;
	__u32 qpn;

	sort_nested(entry, attributes, RDMA_NLDEV_ATTR_MAX);
	if (!attributes[RDMA_NLDEV_ATTR_DRIVER])
		return;

	qpn = mnl_attr_get_u32(attributes[RDMA_NLDEV_ATTR_RES_LQPN]);
	qp = json_pack("{si ss ss}", "qpn", qpn,
		       "type", type_name(mnl_attr_get_u8(attributes[RDMA_NLDEV_ATTR_RES_TYPE])),
		       "state", state_name(mnl_attr_get_u8(attributes[RDMA_NLDEV_ATTR_RES_STATE])));
	add_owner(qp, attributes);
	add_details(qp, attributes[RDMA_NLDEV_ATTR_DRIVER]);
	snprintf(key, sizeof(key), "%u", qpn);
	json_object_set_new(qps, key, qp);
}

static int take_qps(const struct nlmsghdr *message, void *qps)
{
	struct nlattr *attributes[RDMA_NLDEV_ATTR_MAX] = {};
	const struct nlattr *entry;

	sort_attributes(message, 0, attributes, RDMA_NLDEV_ATTR_MAX);
	if (!attributes[RDMA_NLDEV_ATTR_RES_QP])
		return MNL_CB_OK;
	mnl_attr_for_each_nested(entry, attributes[RDMA_NLDEV_ATTR_RES_QP])
		add_qp(qps, entry);
	return MNL_CB_OK;
}

static int take_device(const struct nlmsghdr *message, void *data)
{
	struct nlattr *attributes[RDMA_NLDEV_ATTR_MAX] = {};
	struct search *search = data;

	sort_attributes(message, 0, attributes, RDMA_NLDEV_ATTR_MAX);
	if (!strcmp(mnl_attr_get_str(attributes[RDMA_NLDEV_ATTR_DEV_NAME]), search->name))
		search->index = mnl_attr_get_u32(attributes[RDMA_NLDEV_ATTR_DEV_INDEX]);
	return MNL_CB_OK;
}

/* A device that has just gone has no QPs, so the kernel's refusals are no errors. */
json_t *read_qps(const struct device *device)
{
	struct search search = { device->name, -1 };
	json_t *qps = json_object();
	struct nlmsghdr *request;
	static bool opened;
	const char *why;

	if (!opened)
		netlink_open(NETLINK_RDMA);
	opened = true;

	netlink_exchange(netlink_start(COMMAND(GET), NLM_F_DUMP), take_device, &search, &why);
	if (search.index < 0)
		return qps;
	request = netlink_start(COMMAND(RES_QP_GET), NLM_F_DUMP);
	mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, search.index);
	mnl_attr_put_u8(request, ATTR_DRIVER_DETAILS, 1);
	netlink_exchange(request, take_qps, qps, &why);
	return qps;
}
