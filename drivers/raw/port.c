// SPDX-License-Identifier: GPL-2.0-only
/* Creates and releases ports, decides who may use them, and follows their interfaces. */
#include <linux/capability.h>
#include <linux/if_arp.h>
#include <linux/nsproxy.h>
#include <linux/rtnetlink.h>
#include <tern/raw/raw.h>

#include "raw.h"

static LIST_HEAD(raw_ports);

static struct raw_port *raw_port_find(const struct net_device *netdev)
{
	struct raw_port *port;

	ASSERT_RTNL();

	list_for_each_entry(port, &raw_ports, node)
		if (raw_port_netdev(port) == netdev)
			return port;
	return NULL;
}

static void raw_port_free(struct raw_port *port)
{
	tern_link_destroy(&port->link);
	raw_table_destroy(&port->table);
	kfree(port);
}

static struct raw_port *raw_port_refuse(struct tern_device *dev, int err, struct tern_why why)
{
	return ERR_PTR(tern_refuse(&dev->ibdev, err, why));
}

static struct raw_port *raw_port_create(struct tern_device *dev)
{
	struct raw_port *port;
	int err;

	if (dev->netdev->reg_state != NETREG_REGISTERED || !net_eq(dev_net(dev->netdev), dev->net))
		return raw_port_refuse(dev, -ENODEV, TERN_WHY(RAW_INTERFACE_GONE));
	if (dev->netdev->type != ARPHRD_ETHER)
		return raw_port_refuse(dev, -EOPNOTSUPP, TERN_WHY(RAW_NEEDS_ETHERNET));

	port = kzalloc_obj(*port, GFP_KERNEL);
	if (!port || raw_table_init(&port->table)) {
		kfree(port);
		return raw_port_refuse(dev, -ENOMEM, TERN_WHY(NO_KERNEL_MEMORY));
	}
	INIT_LIST_HEAD(&port->openings);
	port->link.dev = dev;
	port->link.ops = &raw_link_ops;
	err = tern_link_create(&port->link);
	if (err) {
		raw_port_free(port);
		return raw_port_refuse(dev, err, TERN_WHY(NO_KERNEL_MEMORY));
	}
	list_add(&port->node, &raw_ports);
	return port;
}

/*
 * The rule is that of a packet socket. ib_uverbs has asked only for the capability, which a
 * container usually has, and a device is visible in every namespace unless it has been confined.
 */
static bool raw_caller_is_permitted(const struct tern_device *dev)
{
	return net_eq(current->nsproxy->net_ns, dev->net) &&
	       ns_capable(dev->net->user_ns, CAP_NET_RAW);
}

/* Returns the port of a context's device, or an ERR_PTR() if the caller may not use it. */
struct raw_port *raw_port_get(struct ib_ucontext *context)
{
	struct tern_device *dev = to_tern_device(context->device);
	struct raw_port *port;

	if (!container_of(context, struct tern_ucontext, ibucontext)->layout->every_verb)
		return raw_port_refuse(dev, -EOPNOTSUPP, TERN_WHY(RAW_NEEDS_LIBTERN));
	if (!raw_caller_is_permitted(dev))
		return raw_port_refuse(dev, -EPERM, TERN_WHY(RAW_NOT_PERMITTED));

	rtnl_lock();
	port = raw_port_find(dev->netdev) ?: raw_port_create(dev);
	rtnl_unlock();
	return port;
}

/* An interface has at most one device of a link type, and so at most one port. */
void tern_raw_release(struct tern_device *dev)
{
	struct raw_port *port;

	rtnl_lock();
	port = raw_port_find(dev->netdev);
	if (port)
		list_del(&port->node);
	rtnl_unlock();

	/* Destroying the link waits for the frames that are still in the hook or the tap. */
	if (port)
		raw_port_free(port);
}

/* The device goes too, but later: by then the interface may be another namespace's. */
static int raw_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct raw_port *port;

	if (event != NETDEV_UNREGISTER && event != NETDEV_PRE_TYPE_CHANGE)
		return NOTIFY_DONE;

	port = raw_port_find(netdev_notifier_info_to_dev(info));
	if (port && !port->gone) {
		WRITE_ONCE(port->gone, true);
		raw_filter_withdraw(port);
		raw_steer_update(port);
	}
	return NOTIFY_DONE;
}

static struct notifier_block raw_netdev_notifier = {
	.notifier_call = raw_netdev_event,
};

int __init tern_raw_init(void)
{
	return register_netdevice_notifier(&raw_netdev_notifier);
}

void tern_raw_exit(void)
{
	unregister_netdevice_notifier(&raw_netdev_notifier);
	/* The function that frees a QP is in this module. */
	rcu_barrier();
}
