// SPDX-License-Identifier: GPL-2.0-only
/*
 * The link type "tern-ib" as ib_core sees it: the creation of an HCA, the verbs that query and
 * modify its port, and the hook through which ib_mad passes MADs to the node's management agents.
 */
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <tern/uverbs/layouts.h>

#include "hca.h"

/* This bit of trap 144 says that the trap's change_flags are valid. */
#define OTHER_LOCAL_CHANGES	BIT(0)

static int hca_query_port(struct ib_device *ibdev, u32 number, struct ib_port_attr *attr)
{
	const struct fabric_port *port = fabric_hca_port(ibdev);
	const struct fabric_endport *endport = port->endport;

	spin_lock_bh(&port->node->lock);
	*attr = (struct ib_port_attr) {
		.state = READ_ONCE(port->state),
		.phys_state = fabric_port_phys_state(port),
		.active_width = IB_WIDTH_4X,
		.active_speed = IB_SPEED_SDR,
		.max_mtu = IB_MTU_4096,
		.active_mtu = port->settings.neighbor_mtu,
		.phys_mtu = ib_mtu_enum_to_int(port->settings.neighbor_mtu),
		.max_vl_num = FABRIC_VL_CAP,
		.max_msg_sz = TERN_MAX_MESSAGE,
		.gid_tbl_len = FABRIC_GUIDS,
		.pkey_tbl_len = FABRIC_PKEYS,
		.port_cap_flags = endport->capability_mask,
		.lid = endport->lid,
		.lmc = endport->lmc,
		.sm_lid = endport->sm_lid,
		.sm_sl = endport->sm_sl,
		.subnet_timeout = endport->subnet_timeout,
		.bad_pkey_cntr = atomic_read(&endport->violations[FABRIC_BAD_P_KEY]),
		.qkey_viol_cntr = atomic_read(&endport->violations[FABRIC_BAD_Q_KEY]),
	};
	spin_unlock_bh(&port->node->lock);
	return 0;
}

/* Raises trap 144. @flags say what has changed, and are 0 if CapabilityMask has. */
static void hca_report_change(struct fabric_port *port, enum fabric_trap_kind kind, u8 flags)
{
	struct ib_mad_notice_attr notice = {
		.details.ntc_144 = {
			.lid = cpu_to_be16(port->endport->lid),
			.local_changes = flags ? OTHER_LOCAL_CHANGES : 0,
			.new_cap_mask = cpu_to_be32(port->endport->capability_mask),
			.change_flags = flags,
		},
	};

	lockdep_assert_held(&port->node->lock);

	fabric_trap_raise(port->endport, kind, &notice);
}

static int hca_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *change)
{
	struct fabric_port *port = fabric_hca_port(ibdev);

	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return tern_refuse(ibdev, -EOPNOTSUPP, TERN_WHY(HCA_ATTRIBUTE_FIXED, 0, mask));

	spin_lock_bh(&port->node->lock);
	if (memcmp(ibdev->node_desc, change->node_desc, sizeof(ibdev->node_desc))) {
		memcpy(ibdev->node_desc, change->node_desc, sizeof(ibdev->node_desc));
		hca_report_change(port, FABRIC_DESCRIPTION_CHANGE, IB_NOTICE_TRAP_NODE_DESC_CHG);
	}
	spin_unlock_bh(&port->node->lock);
	return 0;
}

/*
 * A subnet manager that starts on this port sets IsSM in the CapabilityMask. The trap for that
 * change is how the master subnet manager learns of the new one.
 */
static int hca_modify_port(struct ib_device *ibdev, u32 number, int mask,
			   struct ib_port_modify *change)
{
	struct fabric_port *port = fabric_hca_port(ibdev);
	struct fabric_endport *endport = port->endport;
	u32 capabilities;

	if (mask & ~IB_PORT_RESET_QKEY_CNTR)
		return tern_refuse(ibdev, -EOPNOTSUPP, TERN_WHY(HCA_ATTRIBUTE_FIXED, 1, mask));
	if (mask)
		atomic_set(&endport->violations[FABRIC_BAD_Q_KEY], 0);

	spin_lock_bh(&port->node->lock);
	capabilities = endport->capability_mask | change->set_port_cap_mask;
	capabilities &= ~change->clr_port_cap_mask;
	if (capabilities != endport->capability_mask) {
		endport->capability_mask = capabilities;
		hca_report_change(port, FABRIC_CAPABILITY_CHANGE, 0);
	}
	spin_unlock_bh(&port->node->lock);
	return 0;
}

static int hca_get_port_immutable(struct ib_device *ibdev, u32 number,
				  struct ib_port_immutable *immutable)
{
	*immutable = (struct ib_port_immutable) {
		.core_cap_flags = RDMA_CORE_PORT_IBA_IB,
		.gid_tbl_len = FABRIC_GUIDS,
		.pkey_tbl_len = FABRIC_PKEYS,
		.max_mad_size = IB_MGMT_MAD_SIZE,
	};
	return 0;
}

static int hca_query_gid(struct ib_device *ibdev, u32 number, int index, union ib_gid *gid)
{
	if (index < 0 || index >= FABRIC_GUIDS)
		return tern_refuse(ibdev, -EINVAL,
				   TERN_WHY(HCA_TABLE_INDEX, index, 0, FABRIC_GUIDS));
	*gid = fabric_gid(fabric_hca_port(ibdev)->endport, index);
	if (!gid->global.interface_id)
		memset(gid, 0, sizeof(*gid));
	return 0;
}

static int hca_query_pkey(struct ib_device *ibdev, u32 number, u16 index, u16 *pkey)
{
	if (index >= FABRIC_PKEYS)
		return tern_refuse(ibdev, -EINVAL,
				   TERN_WHY(HCA_TABLE_INDEX, index, 1, FABRIC_PKEYS));
	*pkey = READ_ONCE(fabric_hca_port(ibdev)->pkeys[index]);
	return 0;
}

/*
 * Returns whether a directed-route request from the wire has no hop on its return path. Such a
 * request must be dropped. ib_mad would keep the response in this host, and give it to whichever
 * agent the TID names; ib_cm and ib_sa do not expect an SMP, and crash.
 */
static bool smp_lacks_return_path(const struct ib_smp *smp)
{
	return !(smp->method & IB_MGMT_METHOD_RESP) && smp->hop_ptr <= 1;
}

static int hca_process_mad(struct ib_device *ibdev, int flags, u32 number, const struct ib_wc *wc,
			   const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
			   size_t *size, u16 *pkey_index)
{
	struct fabric_port *port = fabric_hca_port(ibdev);

	switch (in->mad_hdr.mgmt_class) {
	case IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE:
		/* ib_mad passes a GRH only with a MAD that QP0 received, not with a local one. */
		if (grh && smp_lacks_return_path((const struct ib_smp *)in)) {
			fabric_drop(port, FABRIC_RCV_ERRORS,
				    TERN_WHY(DIRECTED_ROUTE_INVALID, port->number));
			return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
		}
		fallthrough;
	case IB_MGMT_CLASS_SUBN_LID_ROUTED:
		*out = *in;
		return fabric_sma_process(port, (struct ib_smp *)out, wc ? wc->slid : 0,
					  !(flags & IB_MAD_IGNORE_MKEY));
	case IB_MGMT_CLASS_PERF_MGMT:
		*out = *in;
		return fabric_pma_process(port, (struct ib_pma_mad *)out);
	default:
		return IB_MAD_RESULT_SUCCESS;
	}
}

static const struct ib_device_ops hca_device_ops = {
	.owner = THIS_MODULE,
	.get_port_immutable = hca_get_port_immutable,
	.modify_device = hca_modify_device,
	.modify_port = hca_modify_port,
	.process_mad = hca_process_mad,
	.query_gid = hca_query_gid,
	.query_pkey = hca_query_pkey,
	.query_port = hca_query_port,
};

/* Sets up the HCA's node, with @netdev as the cable of its only port. */
static int hca_init_node(struct fabric_hca *ib, const char *name, struct net_device *netdev)
{
	struct ib_device *ibdev = &ib->hca.dev.ibdev;
	int err;

	strscpy(ibdev->node_desc, name, sizeof(ibdev->node_desc));
	ibdev->node_guid = fabric_node_guid(netdev, RDMA_NODE_IB_CA);
	ib->node.ops = &fabric_hca_node_ops;
	ib->node.guid = ibdev->node_guid;
	ib->node.vendor_id = ib->hca.dev.vendor_id;
	ib->node.device_id = ib->hca.dev.part_id;
	ib->node.name = ibdev->name;
	ib->node.description = ibdev->node_desc;
	err = fabric_node_init(&ib->node, 1);
	if (err)
		return err;
	ib->hca.pkeys = fabric_hca_port(ibdev)->pkeys;
	ib->hca.pkey_count = FABRIC_PKEYS;

	rtnl_lock();
	err = fabric_cable_plug(fabric_hca_port(ibdev), netdev, NULL);
	rtnl_unlock();
	return err;
}

static int hca_newlink(const char *name, struct net_device *netdev)
{
	struct tern_device *dev = tern_device_alloc(&fabric_driver, netdev,
						    sizeof(struct fabric_hca));
	struct fabric_hca *ib;
	int err;

	if (IS_ERR(dev))
		return PTR_ERR(dev);

	ib = to_fabric_hca(&dev->ibdev);
	err = tern_hca_init(&ib->hca, &fabric_hca_transport_ops) ?: hca_init_node(ib, name, netdev);
	if (err) {
		tern_device_abandon(dev);
		return err;
	}
	return tern_device_register(dev, name);
}

static void hca_cut_port(struct tern_device *dev, bool cut)
{
	rtnl_lock();
	fabric_cable_cut(fabric_hca_port(&dev->ibdev), cut);
	rtnl_unlock();
}

static void hca_release(struct tern_device *dev)
{
	struct fabric_hca *ib = to_fabric_hca(&dev->ibdev);

	tern_link_drop_delayed(&ib->hca.link);
	rtnl_lock();
	fabric_node_release(&ib->node);
	rtnl_unlock();
	tern_hca_release(&ib->hca);
}

struct tern_driver fabric_driver = {
	.link = { .type = "tern-ib", .newlink = hca_newlink },
	.layout = &tern_rxe_layout,
	.libtern = &tern_libtern_layout,
	.transports = tern_hca_transports,
	.ops = &hca_device_ops,
	.counters = tern_hca_counters,
	.last_qpn = IB_MULTICAST_QPN - 1,
	.last_key = U32_MAX,
	.trains_link = true,
	.resolve = fabric_hca_resolve,
	.cut_port = hca_cut_port,
	.release = hca_release,
};
