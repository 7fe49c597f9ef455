// SPDX-License-Identifier: GPL-2.0-only
/*
 * The RDMA port of an SRD device, whose state, speed and MTU are those of its interface. The port
 * speaks none of the protocols that ib_core knows, so no connection manager or MAD agent uses it.
 */
#include <tern/compat.h>

#include "device.h"

/* The limit allows for an IPv6 header even with IPv4, so a new address does not change it. */
u32 srd_max_payload(const struct tern_device *dev)
{
	u32 overhead = sizeof(union tern_frame_headers) + SRD_OVERHEAD;

	return clamp(READ_ONCE(dev->netdev->mtu), SRD_MIN_PAYLOAD + overhead,
		     SRD_MAX_PAYLOAD + overhead) - overhead;
}

static int srd_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	struct tern_device *dev = to_tern_device(ibdev);

	tern_port_describe(dev, attr);
	attr->port_cap_flags = 0;
	attr->max_msg_sz = srd_max_payload(dev);
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = ib_mtu_int_to_enum(attr->max_msg_sz);
	attr->gid_tbl_len = 1;
	attr->pkey_tbl_len = 1;
	attr->max_vl_num = 1;
	return 0;
}

static int srd_query_gid(struct ib_device *ibdev, u32 port, int index, union ib_gid *gid)
{
	*gid = srd_gid(to_srd_device(to_tern_device(ibdev)));
	return 0;
}

static int srd_get_port_immutable(struct ib_device *ibdev, u32 port,
				  struct ib_port_immutable *immutable)
{
	immutable->gid_tbl_len = 1;
	immutable->pkey_tbl_len = 1;
	return 0;
}

static enum rdma_link_layer srd_get_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_UNSPECIFIED;
}

/* Address changes were ignored until now, so the GID is chosen once more. */
static int srd_enable_driver(struct ib_device *ibdev)
{
	struct srd_device *srd = to_srd_device(to_tern_device(ibdev));

	WRITE_ONCE(srd->enabled, true);
	schedule_work(&srd->gid_work);
	return 0;
}

const struct ib_device_ops srd_port_ops = {
	.owner = THIS_MODULE,
	.enable_driver = srd_enable_driver,
	.get_link_layer = srd_get_link_layer,
	.get_port_immutable = srd_get_port_immutable,
	.query_gid = srd_query_gid,
	.query_pkey = tern_query_default_pkey,
	.query_port = srd_query_port,
	TERN_QUERY_PORT_SPEED
};
