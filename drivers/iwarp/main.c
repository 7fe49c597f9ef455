// SPDX-License-Identifier: GPL-2.0-only
/*
 * The link type "tern-iwarp": an RNIC over the kernel's TCP. This file registers the link type and
 * describes a device's one port. The folders stack as the protocols do, and each calls only those
 * below it:
 *
 *   cm/     connection management: iw_cm's operations, listeners, the MPA startup exchange
 *   rdmap/  the QP: RDMAP's messages (RFC 5040), with immediate data and atomics (RFC 7306)
 *   ddp/    headers, the segmentation of messages, and the stream of a QP (RFC 5041)
 *   mpa/    startup frames, and framing with markers and CRCs (RFC 5044, RFC 6581)
 *   tcp/    kernel sockets, and zero-copy transmission
 *
 * Throughout, a "frame" is MPA's FPDU, which carries one DDP segment, and a "segment" is TCP's.
 */
#include <linux/module.h>
#include <tern/uverbs/layouts.h>

#include "cm/cm.h"
#include "rdmap/qp.h"
#include "tcp/zero_copy.h"

static int iwarp_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	tern_port_describe(to_tern_device(ibdev), attr);
	attr->gid_tbl_len = 1;
	attr->pkey_tbl_len = 1;
	return 0;
}

static int iwarp_get_port_immutable(struct ib_device *ibdev, u32 port,
				    struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IWARP;
	immutable->gid_tbl_len = 1;
	immutable->pkey_tbl_len = 1;
	return 0;
}

/* An RNIC's GID is its MAC address. Without a MAC address, it is the device's random GUID. */
static int iwarp_query_gid(struct ib_device *ibdev, u32 port, int index, union ib_gid *gid)
{
	const struct net_device *netdev = to_tern_device(ibdev)->netdev;

	memset(gid, 0, sizeof(*gid));
	if (netdev->addr_len == ETH_ALEN && !is_zero_ether_addr(netdev->dev_addr))
		memcpy(gid->raw, netdev->dev_addr, ETH_ALEN);
	else
		gid->global.subnet_prefix = ibdev->node_guid;
	return 0;
}

/* iWARP has no P_Keys, but rdma_cm resolves a loopback address only on a port that has one. */
static const struct ib_device_ops iwarp_port_ops = {
	.owner = THIS_MODULE,
	.get_port_immutable = iwarp_get_port_immutable,
	.query_gid = iwarp_query_gid,
	.query_pkey = tern_query_default_pkey,
	.query_port = iwarp_query_port,
};

static struct tern_driver iwarp_driver;

static int iwarp_newlink(const char *name, struct net_device *netdev)
{
	struct iwarp_device *iwarp;
	struct tern_device *dev = tern_device_alloc(&iwarp_driver, netdev, sizeof(*iwarp));

	if (IS_ERR(dev))
		return PTR_ERR(dev);

	iwarp = to_iwarp_device(&dev->ibdev);
	xa_init_flags(&iwarp->connections, XA_FLAGS_ALLOC1);
	INIT_LIST_HEAD(&iwarp->users);
	dev->ibdev.node_type = RDMA_NODE_RNIC;
	/* Each socket reserves its own TCP port, so the port mapper, iwpmd, is not needed. */
	dev->ibdev.iw_driver_flags = IW_F_NO_PORT_MAP;
	strscpy(dev->ibdev.iw_ifname, netdev->name, sizeof(dev->ibdev.iw_ifname));
	ib_set_device_ops(&dev->ibdev, &iwarp_cm_ops);
	return tern_device_register(dev, name);
}

static void iwarp_driver_release(struct tern_device *dev)
{
	iwarp_connections_destroy(to_iwarp_device(&dev->ibdev));
}

static struct tern_driver iwarp_driver = {
	.link = { .type = "tern-iwarp", .newlink = iwarp_newlink },
	.layout = &tern_siw_layout,
	.libtern = &tern_libtern_layout,
	.over_stream = true,
	.transports = iwarp_transports,
	.ops = &iwarp_port_ops,
	.counters = iwarp_counters,
	.last_qpn = GENMASK(23, 0),
	.last_key = U32_MAX,
	.cut_port = iwarp_connections_cut,
	.release = iwarp_driver_release,
};

static int __init tern_iwarp_init(void)
{
	/* A storage consumer must be able to close its connections under memory pressure. */
	iwarp_wq = alloc_ordered_workqueue("tern_iwarp", WQ_MEM_RECLAIM);
	if (!iwarp_wq)
		return -ENOMEM;
	tern_driver_register(&iwarp_driver);
	return 0;
}

static void __exit tern_iwarp_exit(void)
{
	tern_driver_unregister(&iwarp_driver);
	destroy_workqueue(iwarp_wq);
	iwarp_zero_copy_exit();
	rcu_barrier();
}

module_init(tern_iwarp_init);
module_exit(tern_iwarp_exit);

MODULE_ALIAS_RDMA_LINK("tern-iwarp");
MODULE_DESCRIPTION("Tern software RDMA: iWARP");
MODULE_LICENSE("GPL");
