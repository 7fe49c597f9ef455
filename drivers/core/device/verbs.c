// SPDX-License-Identifier: GPL-2.0-only
/*
 * The verbs and sysfs files by which a device describes itself, and the assembly of its table of
 * verbs from the core's, the layout's and the driver's.
 */
#include <net/addrconf.h>
#include <tern/core/arguments.h>

#include "../inject/inject.h"
#include "../memory/odp.h"
#include "../queue/queue.h"
#include "device.h"

#define ODP_UD	(IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_RECV | IB_ODP_SUPPORT_SRQ_RECV)
#define ODP_UC	(ODP_UD | IB_ODP_SUPPORT_WRITE)
#define ODP_RC	(ODP_UC | IB_ODP_SUPPORT_READ)

/* These capabilities are in the ABI, but older kernels have no names for them. */
#define ODP_FLUSH		BIT(6)
#define DEVICE_FLUSH_GLOBAL	BIT_ULL(38)
#define DEVICE_FLUSH_PERSISTENT	BIT_ULL(39)

static bool device_offers(const struct tern_device *dev, enum ib_qp_type type, unsigned int opcode)
{
	const struct tern_transport *transport = tern_transport_find(dev, type);

	return transport && transport->opcodes & BIT_ULL(opcode);
}

/* An older ib_core lets no region be registered for flushes. A QP there can still send a FLUSH. */
static bool device_takes_flushes(const struct tern_device *dev)
{
	return IB_ACCESS_SUPPORTED & TERN_ACCESS_FLUSH_GLOBAL &&
	       device_offers(dev, IB_QPT_RC, TERN_WR_FLUSH);
}

static void device_add_odp_caps(const struct tern_device *dev, struct ib_device_attr *attr)
{
	typeof(attr->odp_caps.per_transport_caps) *caps = &attr->odp_caps.per_transport_caps;

	attr->kernel_cap_flags |= IBK_ON_DEMAND_PAGING;
	attr->odp_caps.general_caps = IB_ODP_SUPPORT | IB_ODP_SUPPORT_IMPLICIT;
	caps->rc_odp_caps = ODP_RC | (attr->atomic_cap ? IB_ODP_SUPPORT_ATOMIC : 0);
	if (device_takes_flushes(dev))
		caps->rc_odp_caps |= ODP_FLUSH;
	caps->uc_odp_caps = device_offers(dev, IB_QPT_UC, IB_WR_SEND) ? ODP_UC : 0;
	caps->ud_odp_caps = device_offers(dev, IB_QPT_UD, IB_WR_SEND) ? ODP_UD : 0;
}

/* Adds the capabilities that depend on the device's QP types and layout. */
static void device_add_optional_caps(const struct tern_device *dev,
				     const struct tern_layout *layout, struct ib_device_attr *attr)
{
	if (dev->ibdev.node_type == RDMA_NODE_IB_CA) {
		attr->device_cap_flags |= IB_DEVICE_RC_RNR_NAK_GEN;
		attr->local_ca_ack_delay = 15;
	}
	if (dev->ibdev.ops.query_pkey)
		attr->max_pkeys = dev->ibdev.port_data[TERN_PORT].immutable.pkey_tbl_len;
	if (device_offers(dev, IB_QPT_RC, IB_WR_REG_MR)) {
		attr->device_cap_flags |= IB_DEVICE_MEM_MGT_EXTENSIONS;
		attr->max_fast_reg_page_list_len = TERN_MAX_FAST_REG_PAGES;
	}
	if (device_offers(dev, IB_QPT_RC, IB_WR_RDMA_READ)) {
		attr->max_qp_rd_atom = TERN_MAX_RD_ATOMIC;
		attr->max_qp_init_rd_atom = TERN_MAX_RD_ATOMIC;
		attr->max_res_rd_atom = TERN_MAX_RD_ATOMIC * TERN_MAX_OBJECTS;
	}
	if (dev->ibdev.ops.create_srq) {
		attr->max_srq = TERN_MAX_OBJECTS;
		attr->max_srq_wr = TERN_MAX_WR;
		attr->max_srq_sge = layout->max_sge;
	}
	if (rdma_protocol_ib(&dev->ibdev, TERN_PORT))
		attr->device_cap_flags |= IB_DEVICE_BAD_PKEY_CNTR | IB_DEVICE_BAD_QKEY_CNTR;
	if (layout->move_entries)
		attr->device_cap_flags |= IB_DEVICE_SRQ_RESIZE;
	if (dev->ibdev.ops.create_ah)
		attr->max_ah = min_t(u32, TERN_MAX_OBJECTS, layout->last_ah);
	if (dev->ibdev.ops.alloc_mw) {
		attr->device_cap_flags |= IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B;
		attr->max_mw = attr->max_mr;
	}
	if (dev->ibdev.ops.attach_mcast) {
		attr->max_mcast_grp = TERN_MAX_GROUPS;
		attr->max_mcast_qp_attach = TERN_MAX_GROUP_QPS;
		attr->max_total_mcast_qp_attach = TERN_MAX_GROUPS * TERN_MAX_GROUP_QPS;
	}
	if (device_offers(dev, IB_QPT_RC, IB_WR_ATOMIC_FETCH_AND_ADD))
		attr->atomic_cap = IB_ATOMIC_HCA;
	if (device_offers(dev, IB_QPT_RC, TERN_WR_ATOMIC_WRITE))
		attr->device_cap_flags |= TERN_DEVICE_ATOMIC_WRITE;
	if (device_takes_flushes(dev))
		attr->device_cap_flags |= DEVICE_FLUSH_GLOBAL | DEVICE_FLUSH_PERSISTENT;
	if (TERN_HAS_ODP && !dev->driver->programs_only)
		device_add_odp_caps(dev, attr);
	if (dev->ibdev.ops.alloc_xrcd && layout->every_verb) {
		attr->device_cap_flags |= IB_DEVICE_XRC;
		attr->odp_caps.per_transport_caps.xrc_odp_caps =
			attr->odp_caps.per_transport_caps.rc_odp_caps;
	}
}

/* The attributes are those for the provider that asks. Kernel consumers get a stock provider's. */
static int tern_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			     struct ib_udata *udata)
{
	const struct tern_device *dev = to_tern_device(ibdev);
	const struct tern_driver *driver = dev->driver;
	const struct tern_layout *layout = tern_layout_requested(dev, udata);

	if (udata && layout == driver->layout && !ib_is_udata_cleared(udata, 0, udata->inlen))
		return tern_refuse(ibdev, -EOPNOTSUPP, TERN_WHY(COMMAND_TOO_NEW));

	*attr = (struct ib_device_attr) {
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = dev->vendor_id,
		.vendor_part_id = dev->part_id,
		.device_cap_flags = IB_DEVICE_CURR_QP_STATE_MOD | IB_DEVICE_PORT_ACTIVE_EVENT |
				    IB_DEVICE_SYS_IMAGE_GUID,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG,

		.max_pd = TERN_MAX_OBJECTS,
		.max_mr = min_t(u32, TERN_MAX_OBJECTS, driver->last_key >> 8),
		.max_mr_size = U64_MAX,
		.page_size_cap = GENMASK(31, 12),
		.max_cq = TERN_MAX_OBJECTS,
		.max_cqe = TERN_MAX_CQE,

		.max_qp = min_t(u32, TERN_MAX_OBJECTS, driver->last_qpn - 1),
		.max_qp_wr = TERN_MAX_WR,
		.max_send_sge = layout->max_sge,
		.max_recv_sge = layout->max_sge,
		.max_sge_rd = layout->max_sge,
	};
	device_add_optional_caps(dev, layout, attr);
	if (driver->raw && layout->every_verb)
		driver->raw->add_caps(dev, attr);
	return layout->query_device ? layout->query_device(dev, attr, udata) : 0;
}

static int tern_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *attr)
{
	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return tern_refuse(ibdev, -EOPNOTSUPP,
				   TERN_WHY(VALUE_UNSUPPORTED, TERN_NAME_ATTR_MASK, mask));

	memcpy(ibdev->node_desc, attr->node_desc, sizeof(ibdev->node_desc));
	return 0;
}

/* There is no firmware, but monitoring tools give up on a device that has no version. */
static void tern_get_dev_fw_str(struct ib_device *ibdev, char *str)
{
	strscpy(str, "0.0.0", IB_FW_VERSION_NAME_MAX);
}

static ssize_t parent_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct tern_device *dev = rdma_device_to_drv_device(device, struct tern_device, ibdev);

	return sysfs_emit(buf, "%s\n", netdev_name(dev->netdev));
}
static DEVICE_ATTR_RO(parent);

static ssize_t link_type_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct tern_device *dev = rdma_device_to_drv_device(device, struct tern_device, ibdev);

	return sysfs_emit(buf, "%s\n", dev->driver->link.type);
}
static DEVICE_ATTR_RO(link_type);

/*
 * Tools expect a card to have board_id, hca_type and hw_rev. Prometheus' node exporter 1.5 fails on
 * a device that has no board_id.
 */
static ssize_t board_id_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "tern\n");
}
static DEVICE_ATTR_RO(board_id);

static struct device_attribute dev_attr_hca_type = __ATTR(hca_type, 0444, link_type_show, NULL);

static ssize_t hw_rev_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct tern_device *dev = rdma_device_to_drv_device(device, struct tern_device, ibdev);

	return sysfs_emit(buf, "%x\n", dev->ibdev.attrs.hw_ver);
}
static DEVICE_ATTR_RO(hw_rev);

/* libtern takes a device only if this file has its own version. */
static ssize_t provider_abi_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct tern_device *dev = rdma_device_to_drv_device(device, struct tern_device, ibdev);
	const struct tern_layout *libtern = dev->driver->libtern;

	return sysfs_emit(buf, "%u\n", libtern ? libtern->abi_version : 0);
}
static DEVICE_ATTR_RO(provider_abi);

static struct attribute *device_attrs[] = {
	&dev_attr_board_id.attr,
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	&dev_attr_link_type.attr,
	&dev_attr_parent.attr,
	&dev_attr_provider_abi.attr,
	NULL
};

static const struct attribute_group device_group = { .attrs = device_attrs };

static const struct ib_device_ops device_ops = {
	.device_group = &device_group,
	.get_dev_fw_str = tern_get_dev_fw_str,
	.modify_device = tern_modify_device,
	.query_device = tern_query_device,
};

void tern_device_set_verbs(struct tern_device *dev)
{
	const struct tern_layout *layout = dev->driver->layout;
	const struct ib_device_ops *ops[] = {
		layout->ops, dev->driver->ops, &device_ops, &tern_counter_ops, &tern_pd_ops,
		&tern_mr_ops, &tern_cq_ops, &tern_qp_ops, &tern_qp_state_ops, &tern_resource_ops,
	};
	struct ib_device *ibdev = &dev->ibdev;
	u8 mac[ETH_ALEN] = {};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(ops); i++)
		ib_set_device_ops(ibdev, ops[i]);
	/* ib_core hides a device that has no post verbs from kernel consumers. */
	if (!dev->driver->programs_only)
		ib_set_device_ops(ibdev, &tern_post_ops);
	if (layout->create_srq)
		ib_set_device_ops(ibdev, &tern_srq_ops);
	if (tern_transport_find(dev, IB_QPT_XRC_TGT))
		ib_set_device_ops(ibdev, &tern_xrc_ops);
	if (dev->driver->resolve)
		ib_set_device_ops(ibdev, &tern_ah_ops);
	if (device_offers(dev, IB_QPT_RC, IB_WR_BIND_MW))
		ib_set_device_ops(ibdev, &tern_mw_ops);
	if (dev->driver->raw)
		dev->driver->raw->set_verbs(dev);
	tern_inject_wrap_verbs(dev);
	ibdev->uverbs_cmd_mask |= layout->commands;
	ibdev->driver_def = (dev->driver->libtern ?: layout)->ioctls;
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = num_possible_cpus();
	if (!ibdev->node_desc[0])
		strscpy(ibdev->node_desc, dev->driver->link.type, sizeof(ibdev->node_desc));

	/* The GUID is the EUI-64 of the interface's MAC address, or of a random address. */
	if (dev->netdev->addr_len == ETH_ALEN)
		memcpy(mac, dev->netdev->dev_addr, ETH_ALEN);
	if (is_zero_ether_addr(mac))
		eth_random_addr(mac);
	if (!ibdev->node_guid)
		addrconf_addr_eui48((u8 *)&ibdev->node_guid, mac);
}
