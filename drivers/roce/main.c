// SPDX-License-Identifier: GPL-2.0-only
/* The module tern_roce, and the link type "tern", which is a RoCE adapter. */
#include <linux/if_vlan.h>
#include <linux/module.h>
#include <tern/raw/raw.h>
#include <tern/uverbs/layouts.h>

#include "roce.h"

static const struct tern_hca_ops roce_hca_ops = {
	.link.flow_size = sizeof(struct tern_udp_flow),
	.link.headroom = TERN_UDP_HEADROOM,
	.link.dcqcn = &roce_options.dcqcn,
	.features = roce_features,
	.active_mtu = roce_active_mtu,
	.widest_packet = roce_widest_packet,
	.link.open_flow = roce_open_flow,
	.link.steer = tern_udp_steer,
	.link.close_flow = tern_udp_close_flow,
	.tx_seeds = roce_tx_seeds,
	.link.transmit = roce_transmit,
	.rx_seeds = roce_rx_seeds,
	.describe = roce_describe,
	.join_group = roce_join_group,
	.leave_group = roce_leave_group,
};

static struct tern_driver roce_driver;

static int roce_newlink(const char *name, struct net_device *netdev)
{
	struct roce_device *roce;
	struct tern_device *dev;
	int err;

	/* ib_core gives a VLAN's addresses only to a device on the VLAN's real interface. */
	if (is_vlan_dev(netdev)) {
		netdev_err(netdev, "tern: add the link on %s, which serves its VLANs too\n",
			   netdev_name(vlan_dev_real_dev(netdev)));
		return -EOPNOTSUPP;
	}

	dev = tern_device_alloc(&roce_driver, netdev, sizeof(struct roce_device));
	if (IS_ERR(dev))
		return PTR_ERR(dev);

	roce = to_roce_device(dev);
	roce->v1 = READ_ONCE(roce_options.v1);
	INIT_LIST_HEAD(&roce->node);
	INIT_LIST_HEAD(&roce->interfaces);
	INIT_LIST_HEAD(&roce->memberships);
	err = tern_hca_init(&roce->hca, &roce_hca_ops) ?: roce_netdev_attach(roce);
	if (err) {
		tern_device_abandon(dev);
		return err;
	}
	return tern_device_register(dev, name);
}

static void roce_release(struct tern_device *dev)
{
	struct roce_device *roce = to_roce_device(dev);

	tern_link_drop_delayed(&roce->hca.link);
	tern_raw_release(dev);
	roce_netdev_detach(roce);
	tern_hca_release(&roce->hca);
}

static struct tern_driver roce_driver = {
	.link = { .type = "tern", .newlink = roce_newlink },
	.layout = &tern_rxe_layout,
	.libtern = &tern_libtern_layout,
	.transports = tern_hca_transports,
	.raw = &tern_raw_ops,
	.ops = &roce_port_ops,
	.counters = tern_hca_counters,
	.last_qpn = IB_MULTICAST_QPN - 1,
	.last_key = U32_MAX,
	.resolve = roce_resolve,
	.release = roce_release,
};

static int __init tern_roce_init(void)
{
	int err = register_netdevice_notifier(&roce_netdev_notifier);

	if (err)
		return err;
	err = tern_raw_init();
	if (err) {
		unregister_netdevice_notifier(&roce_netdev_notifier);
		return err;
	}
	roce_icrc_init();
	dev_add_pack(&roce_v1_packet_type);
	tern_driver_register(&roce_driver);
	return 0;
}

static void __exit tern_roce_exit(void)
{
	tern_driver_unregister(&roce_driver);
	dev_remove_pack(&roce_v1_packet_type);
	tern_raw_exit();
	unregister_netdevice_notifier(&roce_netdev_notifier);
}

module_init(tern_roce_init);
module_exit(tern_roce_exit);

MODULE_ALIAS_RDMA_LINK("tern");
MODULE_DESCRIPTION("Tern software RDMA: RoCE");
MODULE_LICENSE("GPL");
