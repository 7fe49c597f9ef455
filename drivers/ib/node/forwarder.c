// SPDX-License-Identifier: GPL-2.0-only
/* Creates, cables and removes switches and routers, and keeps the table of all of them. */
#include <linux/rtnetlink.h>
#include <net/net_namespace.h>
#include <tern/core/device.h>

#include "forwarder.h"

DEFINE_XARRAY_ALLOC(fabric_forwarders);

struct fabric_forwarder *fabric_forwarder_find(const struct net *net, const char *name)
{
	struct fabric_forwarder *fwd;
	unsigned long id;

	ASSERT_RTNL();

	xa_for_each(&fabric_forwarders, id, fwd)
		if (net_eq(fwd->net, net) && !strcmp(fwd->name, name))
			return fwd;
	return NULL;
}

int fabric_forwarder_plug(struct fabric_forwarder *fwd, u8 number, u32 ifindex,
			  struct netlink_ext_ack *extack)
{
	struct net_device *netdev = __dev_get_by_index(fwd->net, ifindex);

	if (!ifindex) {
		fabric_cable_unplug(&fwd->node.ports[number]);
		return 0;
	}
	if (!netdev)
		return fabric_refuse(extack, -ENODEV, "there is no such interface");
	return fabric_cable_plug(&fwd->node.ports[number], netdev, extack);
}

/*
 * A forwarder takes its GUID from its first cable. Another forwarder may have done so before, and
 * have given up that cable since, so the GUID is checked for uniqueness.
 */
static int forwarder_choose_guid(struct fabric_forwarder *fwd, const u32 *ifindices, u8 port_count,
				 struct netlink_ext_ack *extack)
{
	struct fabric_forwarder *other;
	struct net_device *netdev;
	unsigned long id;

	while (--port_count && !*ifindices)
		ifindices++;
	if (!*ifindices)
		return fabric_refuse(extack, -EINVAL, "at least one port needs an interface");
	netdev = __dev_get_by_index(fwd->net, *ifindices);
	if (!netdev)
		return fabric_refuse(extack, -ENODEV, "there is no such interface");

	fwd->node.guid = fabric_node_guid(netdev, fwd->type->ops.type);
	xa_for_each(&fabric_forwarders, id, other)
		if (other->node.guid == fwd->node.guid)
			return fabric_refuse(extack, -EBUSY,
					     "another node has its GUID from that first interface");
	return 0;
}

static void forwarder_free(struct fabric_forwarder *fwd)
{
	fabric_node_release(&fwd->node);
	fwd->type->free(fwd);
}

int fabric_forwarder_create(const struct fabric_forwarder_type *type, struct net *net,
			    const char *name, const u32 *ifindices, u8 port_count,
			    struct netlink_ext_ack *extack)
{
	struct fabric_forwarder *fwd;
	static u32 next_id;
	int err;

	if (fabric_forwarder_find(net, name))
		return fabric_refuse(extack, -EEXIST, "a switch or a router has that name already");
	fwd = type->alloc(port_count);
	if (!fwd)
		return -ENOMEM;
	fwd->type = type;
	fwd->net = net;
	strscpy(fwd->name, name, sizeof(fwd->name));
	fwd->node.ops = &type->ops;
	fwd->node.vendor_id = TERN_VENDOR_ID;
	fwd->node.name = fwd->name;
	fwd->node.description = fwd->name;
	static_assert(sizeof(fwd->name) == IB_DEVICE_NODE_DESC_MAX);

	err = forwarder_choose_guid(fwd, ifindices, port_count, extack) ?:
	      fabric_node_init(&fwd->node, port_count);
	for (u32 i = 0; i < port_count && !err; i++)
		err = fabric_forwarder_plug(fwd, i + 1, ifindices[i], extack);
	/* xa_alloc_cyclic() returns 1 when the IDs wrap, which is no error. */
	if (!err)
		err = xa_alloc_cyclic(&fabric_forwarders, &fwd->id, fwd, xa_limit_31b, &next_id,
				      GFP_KERNEL);
	if (err >= 0)
		return 0;
	forwarder_free(fwd);
	return err;
}

void fabric_forwarder_remove(struct fabric_forwarder *fwd)
{
	xa_erase(&fabric_forwarders, fwd->id);
	forwarder_free(fwd);
}

/* Runs when a namespace goes away, and for every namespace when the module is unloaded. */
static void __net_exit forwarder_net_exit(struct net *net)
{
	struct fabric_forwarder *fwd;
	unsigned long id;

	rtnl_lock();
	xa_for_each(&fabric_forwarders, id, fwd)
		if (net_eq(fwd->net, net))
			fabric_forwarder_remove(fwd);
	rtnl_unlock();
}

static struct pernet_operations forwarder_net_ops = {
	.exit = forwarder_net_exit,
};

int __init fabric_forwarders_init(void)
{
	return register_pernet_device(&forwarder_net_ops);
}

void fabric_forwarders_exit(void)
{
	unregister_pernet_device(&forwarder_net_ops);
}
