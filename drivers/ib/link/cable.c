// SPDX-License-Identifier: GPL-2.0-only
/*
 * Plugs an Ethernet interface into a port as its cable, and follows the interface's state with a
 * netdevice notifier. RTNL guards everything here.
 */
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>

#include "port.h"

static LIST_HEAD(plugged_ports);

static struct fabric_port *cable_find_port(const struct net_device *netdev)
{
	struct fabric_port *port;

	list_for_each_entry(port, &plugged_ports, plugged)
		if (rtnl_dereference(port->netdev) == netdev)
			return port;
	return NULL;
}

/* Returns the port at the far end of the veth pair that @netdev is one end of, or NULL. */
static struct fabric_port *cable_find_local_peer(struct net_device *netdev)
{
	const struct net_device_ops *ops = netdev->netdev_ops;
	const struct net_device *far_end;

	rcu_read_lock();
	far_end = ops->ndo_get_peer_dev ? ops->ndo_get_peer_dev(netdev) : NULL;
	rcu_read_unlock();
	return far_end ? cable_find_port(far_end) : NULL;
}

/* Call after a port has been added to the list of plugged ports, or removed from it. */
static void cable_update_local_peer(struct fabric_port *port, struct net_device *netdev,
				    bool plugged)
{
	struct fabric_port *peer = cable_find_local_peer(netdev);

	WRITE_ONCE(port->peer_is_local, plugged && peer);
	if (peer)
		WRITE_ONCE(peer->peer_is_local, plugged);
}

/* Gives the port the cable's MTU, or 0 if the cable does not work, and tells the peer. */
static void cable_set_mtu(struct fabric_port *port, u16 mtu)
{
	bool up_or_down;

	spin_lock_bh(&port->lock);
	up_or_down = (port->mtu == 0) != (mtu == 0);
	port->mtu = mtu;
	if (up_or_down)
		fabric_port_retrain(port);
	set_bit(FABRIC_PENDING_HELLO, &port->pending);
	spin_unlock(&port->lock);
	fabric_tx_run(port);
	local_bh_enable();
}

static void cable_update(struct fabric_port *port, const struct net_device *netdev)
{
	bool usable = !port->cut && netif_running(netdev) && netif_carrier_ok(netdev) &&
		      netdev->mtu >= TERN_CABLE_MIN_MTU;

	cable_set_mtu(port, usable ? min_t(u32, netdev->mtu, U16_MAX) : 0);
}

void fabric_cable_cut(struct fabric_port *port, bool cut)
{
	const struct net_device *netdev = rtnl_dereference(port->netdev);

	port->cut = cut;
	if (netdev)
		cable_update(port, netdev);
}

/* Evaluates to @err. The last argument is the reason, which must be a string literal. */
#define cable_refuse(netdev, extack, err, ...) ({		\
	struct netlink_ext_ack *__ack = (extack);		\
	NL_SET_ERR_MSG(__ack, __VA_ARGS__);			\
	if (!__ack)						\
		netdev_err(netdev, "tern: %s\n", __VA_ARGS__);	\
	(err);							\
})

/*
 * Makes @netdev the port's cable, in place of any other. If the interface will not do, the reason
 * goes to @extack. "rdma link add" gives a driver no @extack, so then the reason goes to the log.
 */
int fabric_cable_plug(struct fabric_port *port, struct net_device *netdev,
		      struct netlink_ext_ack *extack)
{
	ASSERT_RTNL();

	if (netdev->type != ARPHRD_ETHER || netdev->reg_state != NETREG_REGISTERED)
		return cable_refuse(netdev, extack, -EOPNOTSUPP, "it is not an Ethernet interface");
	if (netdev->mtu < TERN_CABLE_MIN_MTU)
		return cable_refuse(netdev, extack, -EMSGSIZE, "a cable needs an MTU of at least "
				    __stringify(TERN_CABLE_MIN_MTU));
	if (cable_find_port(netdev))
		return cable_refuse(netdev, extack, -EBUSY,
				    "it is another InfiniBand port's cable");
	if (netif_is_bridge_port(netdev) || netif_is_lag_port(netdev))
		return cable_refuse(netdev, extack, -EBUSY, "it belongs to a bridge or a bond");

	fabric_cable_unplug(port);
	dev_hold(netdev);
	rcu_assign_pointer(port->netdev, netdev);
	list_add(&port->plugged, &plugged_ports);
	port->warned_third_port = false;
	port->packet_type = (struct packet_type) {
		.type = htons(TERN_CABLE_ETHERTYPE), .dev = netdev, .func = fabric_rx_frame,
	};
	dev_add_pack(&port->packet_type);
	cable_update_local_peer(port, netdev, true);
	cable_update(port, netdev);
	return 0;
}

/* Takes the link down while the interface can still tell the peer. */
static void cable_shut_down(struct fabric_port *port)
{
	cable_set_mtu(port, 0);
	fabric_tx_goodbye(port);
}

void fabric_cable_unplug(struct fabric_port *port)
{
	struct net_device *netdev = rtnl_dereference(port->netdev);

	if (!netdev)
		return;
	cable_shut_down(port);
	RCU_INIT_POINTER(port->netdev, NULL);
	list_del(&port->plugged);
	cable_update_local_peer(port, netdev, false);
	/* This waits for an RCU grace period, so no transmitter uses the interface afterwards. */
	dev_remove_pack(&port->packet_type);
	dev_put(netdev);
}

static int cable_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(info);
	struct fabric_port *port = cable_find_port(netdev);

	if (!port)
		return NOTIFY_DONE;

	switch (event) {
	case NETDEV_UNREGISTER:
		fabric_cable_unplug(port);
		break;
	case NETDEV_GOING_DOWN:
		cable_shut_down(port);
		break;
	case NETDEV_CHANGEMTU:
		if (netdev->mtu < TERN_CABLE_MIN_MTU)
			netdev_warn(netdev,
				    "tern: the link is down: a cable needs an MTU of at least %u\n",
				    TERN_CABLE_MIN_MTU);
		fallthrough;
	case NETDEV_UP:
	case NETDEV_CHANGE:
		cable_update(port, netdev);
	}
	return NOTIFY_DONE;
}

static struct notifier_block cable_notifier = {
	.notifier_call = cable_netdev_event,
};

int __init fabric_cables_init(void)
{
	int err = register_netdevice_notifier(&cable_notifier);

	if (!err)
		fabric_offload_init();
	return err;
}

void fabric_cables_exit(void)
{
	fabric_offload_exit();
	unregister_netdevice_notifier(&cable_notifier);
}
