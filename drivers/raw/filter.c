// SPDX-License-Identifier: GPL-2.0-only
/*
 * The interface's address filter. On a card, a rule gets its frames whatever their destination. So
 * each rule opens the filter as little as will do: for one address, for all multicast frames, or
 * for everything. Rules that need the same opening share it.
 */
#include <linux/etherdevice.h>
#include <linux/rculist.h>
#include <linux/rtnetlink.h>

#include "raw.h"

/* Like a NIC whose filter is full, a port with more openings than this takes every frame. */
#define MAX_OPENINGS		256

/* If the interface has more addresses of a kind than this, the host is taken to want them all. */
#define MAX_HOST_ADDRESSES	512

enum opening_kind {
	OPEN_UNICAST,
	OPEN_MULTICAST,
	OPEN_VLAN,
	OPEN_ALL_MULTICAST,
	OPEN_EVERYTHING,
};

/* Members that the kind has no use for are zero. */
struct raw_opening {
	struct list_head node;
	enum opening_kind kind;
	u8 mac[ETH_ALEN] __aligned(2);
	u16 vlan;
	u32 users;
	struct rcu_head rcu;
};

static int opening_apply(struct raw_port *port, const struct raw_opening *opening, bool open)
{
	struct net_device *netdev = raw_port_netdev(port);
	int err = 0;

	switch (opening->kind) {
	case OPEN_UNICAST:
		return open ? dev_uc_add(netdev, opening->mac) : dev_uc_del(netdev, opening->mac);
	case OPEN_MULTICAST:
		return open ? dev_mc_add(netdev, opening->mac) : dev_mc_del(netdev, opening->mac);
	case OPEN_VLAN:
		if (open)
			return vlan_vid_add(netdev, htons(ETH_P_8021Q), opening->vlan);
		vlan_vid_del(netdev, htons(ETH_P_8021Q), opening->vlan);
		break;
	case OPEN_ALL_MULTICAST:
		err = dev_set_allmulti(netdev, open ? 1 : -1);
		WRITE_ONCE(port->all_multicast, open && !err);
		break;
	case OPEN_EVERYTHING:
		err = dev_set_promiscuity(netdev, open ? 1 : -1);
		WRITE_ONCE(port->promiscuous, open && !err);
		break;
	}
	return err;
}

/* Call under RCU or RTNL. */
static struct raw_opening *opening_find(const struct raw_port *port, enum opening_kind kind,
					const u8 *mac, u16 vlan)
{
	struct raw_opening *opening;

	list_for_each_entry_rcu(opening, &port->openings, node, lockdep_rtnl_is_held())
		if (opening->kind == kind && opening->vlan == vlan &&
		    (!mac || ether_addr_equal(opening->mac, mac)))
			return opening;
	return NULL;
}

static struct raw_opening *opening_create(struct raw_port *port, enum opening_kind kind,
					  const u8 *mac, u16 vlan)
{
	struct raw_opening *opening = kzalloc_obj(*opening, GFP_KERNEL_ACCOUNT);
	int err;

	if (!opening)
		return ERR_PTR(-ENOMEM);
	opening->kind = kind;
	opening->vlan = vlan;
	if (mac)
		ether_addr_copy(opening->mac, mac);

	err = opening_apply(port, opening, true);
	if (err) {
		kfree(opening);
		return ERR_PTR(err);
	}
	list_add_rcu(&opening->node, &port->openings);
	port->nr_openings++;
	return opening;
}

static struct raw_opening *opening_get(struct raw_port *port, enum opening_kind kind, const u8 *mac,
				       u16 vlan)
{
	struct raw_opening *opening = opening_find(port, kind, mac, vlan);

	if (!opening && kind < OPEN_ALL_MULTICAST && port->nr_openings >= MAX_OPENINGS)
		return opening_get(port, OPEN_EVERYTHING, NULL, 0);
	opening = opening ?: opening_create(port, kind, mac, vlan);
	if (!IS_ERR(opening))
		opening->users++;
	return opening;
}

static void opening_put(struct raw_port *port, struct raw_opening *opening)
{
	if (IS_ERR_OR_NULL(opening) || --opening->users)
		return;
	if (!port->gone)
		opening_apply(port, opening, false);
	list_del_rcu(&opening->node);
	port->nr_openings--;
	kfree_rcu(opening, rcu);
}

static struct raw_opening *opening_get_for_mac(struct raw_port *port, const u8 *mac, const u8 *mask)
{
	bool multicast = is_multicast_ether_addr(mac);

	if (!is_broadcast_ether_addr(mask))
		return opening_get(port, multicast ? OPEN_ALL_MULTICAST : OPEN_EVERYTHING, NULL, 0);
	if (is_broadcast_ether_addr(mac))
		return NULL;
	return opening_get(port, multicast ? OPEN_MULTICAST : OPEN_UNICAST, mac, 0);
}

/* Lets in the frames that match a rule. On success, raw_filter_close() must follow. */
int raw_filter_open(struct raw_port *port, const struct raw_fields *value,
		    const struct raw_fields *mask, struct raw_openings *openings)
{
	u16 vlan = ntohs(value->vlan_tag) & VLAN_VID_MASK;
	int err;

	ASSERT_RTNL();

	openings->address = opening_get_for_mac(port, value->dst_mac, mask->dst_mac);
	openings->vlan = NULL;
	if ((ntohs(mask->vlan_tag) & VLAN_VID_MASK) == VLAN_VID_MASK && vlan &&
	    vlan != VLAN_VID_MASK)
		openings->vlan = opening_get(port, OPEN_VLAN, NULL, vlan);

	err = PTR_ERR_OR_ZERO(openings->address) ?: PTR_ERR_OR_ZERO(openings->vlan);
	if (err)
		raw_filter_close(port, openings);
	return err;
}

void raw_filter_close(struct raw_port *port, const struct raw_openings *openings)
{
	ASSERT_RTNL();

	opening_put(port, openings->address);
	opening_put(port, openings->vlan);
}

/* Gives the interface its own filter back, when the port is about to be gone. */
void raw_filter_withdraw(struct raw_port *port)
{
	struct raw_opening *opening;

	ASSERT_RTNL();

	list_for_each_entry(opening, &port->openings, node)
		opening_apply(port, opening, false);
}

/* Each lower interface that an address has been passed on to holds a reference too. */
static bool filter_host_has_address(const struct raw_port *port, enum opening_kind kind,
				    const struct netdev_hw_addr_list *list, const u8 *mac)
{
	const struct netdev_hw_addr *entry;

	if (READ_ONCE(list->count) > MAX_HOST_ADDRESSES)
		return true;
	list_for_each_entry_rcu(entry, &list->list, list)
		if (ether_addr_equal_unaligned(entry->addr, mac))
			return READ_ONCE(entry->refcount) - READ_ONCE(entry->sync_cnt) >
			       !!opening_find(port, kind, mac, 0);
	return false;
}

/*
 * Returns whether the interface would take frames for this destination even if there were no rules:
 * for itself, or for a bridge, a macvlan or a packet socket. Call under RCU.
 */
bool raw_filter_passes_to_host(const struct raw_port *port, const u8 *mac)
{
	const struct net_device *netdev = raw_port_netdev(port);

	/* An interface with no unicast filter is promiscuous while it has further addresses. */
	if (READ_ONCE(netdev->promiscuity) >
	    READ_ONCE(port->promiscuous) + READ_ONCE(netdev->uc_promisc))
		return true;
	if (!is_multicast_ether_addr(mac))
		return ether_addr_equal(mac, netdev->dev_addr) ||
		       filter_host_has_address(port, OPEN_UNICAST, &netdev->uc, mac);
	return is_broadcast_ether_addr(mac) ||
	       READ_ONCE(netdev->allmulti) > READ_ONCE(port->all_multicast) ||
	       filter_host_has_address(port, OPEN_MULTICAST, &netdev->mc, mac);
}
