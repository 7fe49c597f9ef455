// SPDX-License-Identifier: GPL-2.0-only
/*
 * Joins IP multicast groups, so that the host reports them by IGMP or MLD and lets their packets
 * in. The verb names no interface, so a group is joined on every interface that the device has in
 * one namespace. No socket is used, so the limit on a socket's memberships does not apply.
 */
#include <linux/igmp.h>
#include <linux/inetdevice.h>
#include <linux/nsproxy.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>

#include "roce.h"

struct roce_membership {
	struct tern_membership membership;
	struct list_head node;
	struct in6_addr group;
};

/* The layers of an interface that each keep a list of groups. */
enum roce_mcast_layer {
	LAYER_IPV4	= BIT(0),
	LAYER_IPV6	= BIT(1),
	LAYER_MAC	= BIT(2),
	LAYER_ALL	= LAYER_IPV4 | LAYER_IPV6 | LAYER_MAC,
};

/* Joins or leaves one group on one interface, if the interface is in the group's namespace. */
static void roce_mcast_set(struct roce_interface *interface, const struct roce_membership *rm,
			   enum roce_mcast_layer layers, bool join)
{
	struct net_device *netdev = interface->netdev;
	u8 mac[ETH_ALEN];

	/* A VRF's master has no link of its own to report the group on. */
	if (rm->membership.network != interface->binding->group_network ||
	    netif_is_l3_master(netdev))
		return;

	if (layers & LAYER_IPV4 && interface->joined4 && ipv6_addr_v4mapped(&rm->group)) {
		if (join)
			ip_mc_inc_group(interface->joined4, rm->group.s6_addr32[3]);
		else
			ip_mc_dec_group(interface->joined4, rm->group.s6_addr32[3]);
	}
	if (IS_ENABLED(CONFIG_IPV6) && layers & LAYER_IPV6 && interface->joined6 &&
	    !ipv6_addr_v4mapped(&rm->group)) {
		if (join)
			ipv6_dev_mc_inc(netdev, &rm->group);
		else
			ipv6_dev_mc_dec(netdev, &rm->group);
	}
	/* RoCE v1 needs its frames let in even where there is no IPv6. */
	if (layers & LAYER_MAC && interface->binding->roce->v1 && netdev->type == ARPHRD_ETHER) {
		roce_group_mac(&rm->group, mac);
		if (join)
			dev_mc_add(netdev, mac);
		else
			dev_mc_del(netdev, mac);
	}
}

static void roce_mcast_set_all_groups(struct roce_interface *interface,
				      enum roce_mcast_layer layers, bool join)
{
	struct roce_membership *rm;

	list_for_each_entry(rm, &interface->binding->roce->memberships, node) {
		roce_mcast_set(interface, rm, layers, join);
		cond_resched();
	}
}

static void roce_mcast_set_all_interfaces(struct roce_device *roce,
					  const struct roce_membership *rm, bool join)
{
	struct roce_interface *interface;

	list_for_each_entry(interface, &roce->interfaces, node)
		roce_mcast_set(interface, rm, LAYER_ALL, join);
}

/* Moves the interface's references to @ipv4 and @ipv6. Returns the layers that have changed. */
static enum roce_mcast_layer roce_mcast_hold_layers(struct roce_interface *interface,
						    struct in_device *ipv4, struct inet6_dev *ipv6)
{
	enum roce_mcast_layer changed = 0;

	if (interface->joined4 != ipv4) {
		if (interface->joined4)
			in_dev_put(interface->joined4);
		if (ipv4)
			in_dev_hold(ipv4);
		interface->joined4 = ipv4;
		changed |= LAYER_IPV4;
	}
	if (IS_ENABLED(CONFIG_IPV6) && interface->joined6 != ipv6) {
		if (interface->joined6)
			in6_dev_put(interface->joined6);
		if (ipv6)
			in6_dev_hold(ipv6);
		interface->joined6 = ipv6;
		changed |= LAYER_IPV6;
	}
	return changed;
}

static enum roce_mcast_layer roce_mcast_refresh_layers(struct roce_interface *interface)
{
	return roce_mcast_hold_layers(interface, __in_dev_get_rtnl(interface->netdev),
				      __in6_dev_get(interface->netdev));
}

void roce_mcast_add_interface(struct roce_interface *interface)
{
	roce_mcast_set_all_groups(interface, roce_mcast_refresh_layers(interface) | LAYER_MAC,
				  true);
}

/* An MTU too small for IPv4 or IPv6 destroys that layer and its groups. Join them again. */
void roce_mcast_renew_interface(struct roce_interface *interface)
{
	enum roce_mcast_layer changed = roce_mcast_refresh_layers(interface);

	if (changed)
		roce_mcast_set_all_groups(interface, changed, true);
}

void roce_mcast_remove_interface(struct roce_interface *interface)
{
	enum roce_mcast_layer replaced = roce_mcast_refresh_layers(interface);

	/* A layer that has been replaced never had the groups. */
	roce_mcast_set_all_groups(interface, LAYER_ALL & ~replaced, false);
	roce_mcast_hold_layers(interface, NULL, NULL);
}

/* Returns the number of @net in multicast addresses, or 0 if the device has no interface there. */
static u32 roce_mcast_network(struct roce_device *roce, const struct net *net)
{
	struct roce_interface *interface;

	list_for_each_entry(interface, &roce->interfaces, node)
		if (net_eq(interface->binding->udp.port->net, net))
			return interface->binding->group_network;
	return 0;
}

/* The group is joined in the caller's namespace if the device is there, or else in the device's. */
struct tern_membership *roce_join_group(struct tern_hca *hca, const union ib_gid *gid, u16 lid)
{
	struct roce_membership *rm = kzalloc_obj(*rm, GFP_KERNEL_ACCOUNT);
	struct roce_device *roce = to_roce_device(&hca->dev);

	if (!rm)
		return ERR_PTR(tern_refuse(&hca->dev.ibdev, -ENOMEM, TERN_WHY(NO_KERNEL_MEMORY)));
	rm->group = *tern_gid_address(gid);

	rtnl_lock();
	rm->membership.network = roce_mcast_network(roce, current->nsproxy->net_ns) ?:
				 roce_mcast_network(roce, hca->dev.net);
	if (rm->membership.network) {
		list_add(&rm->node, &roce->memberships);
		roce_mcast_set_all_interfaces(roce, rm, true);
	}
	rtnl_unlock();

	if (rm->membership.network)
		return &rm->membership;
	kfree(rm);
	return ERR_PTR(tern_refuse(&hca->dev.ibdev, -ENODEV, TERN_WHY(NO_INTERFACE_FOR_GROUP)));
}

void roce_leave_group(struct tern_hca *hca, struct tern_membership *membership)
{
	struct roce_membership *rm = container_of(membership, struct roce_membership, membership);

	rtnl_lock();
	list_del(&rm->node);
	roce_mcast_set_all_interfaces(to_roce_device(&hca->dev), rm, false);
	rtnl_unlock();
	kfree(rm);
}
