// SPDX-License-Identifier: GPL-2.0-only
/*
 * The module tern_srd, and the link type "tern-srd": reliable datagrams with EFA's programming
 * interface. Each line below calls only the lines under it, and wire.h has the packet format.
 *
 *	main.c, transport.c	the device's and the QPs' operations
 *	post.c, rx.c		give work requests and packets to peers
 *	peer.c			the table of peers, each of which has a sender and a receiver
 *	sender/, receiver/	the two ends of a session
 *	qp/			work requests, receives, the placing of WRITEs, and UD
 *	packet/			writes and parses packets
 *	device/			the port, its address, cookies, quotas and counters
 */
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/rtnetlink.h>
#include <tern/uverbs/layouts.h>

#include "peer.h"

static struct tern_driver srd_driver;

static int srd_bind(struct srd_device *srd)
{
	int err;

	rtnl_lock();
	err = tern_udp_bind(&srd->binding, srd->dev.net, srd_options.udp_port, srd_udp_receive);
	rtnl_unlock();
	if (err == -EADDRINUSE)
		netdev_err(srd->dev.netdev, "tern: UDP port %u is in use in this network namespace\n",
			   srd_options.udp_port);
	return err;
}

/* When this returns, no packet from the network is on its way to the device. */
static void srd_unbind(struct srd_device *srd)
{
	if (!srd->binding.port)
		return;
	rtnl_lock();
	tern_udp_unbind(&srd->binding);
	rtnl_unlock();
	synchronize_net();
}

static int srd_newlink(const char *name, struct net_device *netdev)
{
	struct tern_device *dev = tern_device_alloc(&srd_driver, netdev, sizeof(struct srd_device));
	struct srd_device *srd;
	int err;

	if (IS_ERR(dev))
		return PTR_ERR(dev);

	srd = to_srd_device(dev);
	dev->ibdev.node_type = RDMA_NODE_UNSPECIFIED;
	srd->link.dev = &srd->dev;
	srd->link.ops = &srd_link_ops;
	srd->link.receive = srd_receive;
	srd_cookies_init(srd);
	srd_address_start(srd);

	err = srd_peers_create(srd) ?: tern_link_create(&srd->link) ?: srd_bind(srd);
	if (!err && READ_ONCE(srd_options.amazon_ids))
		err = srd_efa_ids_add(srd);
	if (err) {
		tern_device_abandon(dev);
		return err;
	}
	return tern_device_register(dev, name);
}

static void srd_release(struct tern_device *dev)
{
	struct srd_device *srd = to_srd_device(dev);

	tern_link_drop_delayed(&srd->link);
	srd_unbind(srd);
	srd_address_stop(srd);
	/*
	 * The peers go before the link, because they wait in its transmit queues. Their table goes
	 * after the link, because packets that the link loops back still look for peers.
	 */
	srd_peers_close(srd);
	tern_link_destroy(&srd->link);
	srd_peers_destroy(srd);
	srd_efa_ids_remove(srd);
}

static struct tern_driver srd_driver = {
	.link = { .type = "tern-srd", .newlink = srd_newlink },
	.layout = &tern_efa_layout,
	.transports = srd_transports,
	.ops = &srd_port_ops,
	.counters = srd_counters,
	.last_qpn = U16_MAX,
	.last_key = GENMASK(23, 0),
	.programs_only = true,
	.resolve = srd_resolve,
	.release = srd_release,
};

static int __init tern_srd_init(void)
{
	int err = platform_driver_register(&srd_efa_parent_driver);

	srd_batches_init();
	if (!err)
		tern_driver_register(&srd_driver);
	return err;
}

static void __exit tern_srd_exit(void)
{
	tern_driver_unregister(&srd_driver);
	platform_driver_unregister(&srd_efa_parent_driver);
	/* QPs are freed by an RCU callback in this module. */
	rcu_barrier();
}

module_init(tern_srd_init);
module_exit(tern_srd_exit);

MODULE_ALIAS_RDMA_LINK("tern-srd");
MODULE_DESCRIPTION("Tern software RDMA: scalable reliable datagrams");
MODULE_LICENSE("GPL");
