// SPDX-License-Identifier: GPL-2.0-only
/* The verbs and the capabilities that raw packet QPs add to a device. */
#include <linux/if_arp.h>
#include <tern/raw/raw.h>

#include "raw.h"

static void raw_set_verbs(struct tern_device *dev)
{
	ib_set_device_ops(&dev->ibdev, &raw_rule_ops);
	ib_set_device_ops(&dev->ibdev, &raw_wq_ops);
}

static void raw_add_caps(const struct tern_device *dev, struct ib_device_attr *attr)
{
	if (READ_ONCE(dev->netdev->type) != ARPHRD_ETHER)
		return;

	attr->device_cap_flags |= IB_DEVICE_RAW_IP_CSUM;
	attr->raw_packet_caps = IB_RAW_PACKET_CAP_IP_CSUM | IB_RAW_PACKET_CAP_CVLAN_STRIPPING;
	if (!IS_ENABLED(CONFIG_NETFILTER_INGRESS))
		return;

	attr->device_cap_flags |= IB_DEVICE_MANAGED_FLOW_STEERING;
	attr->max_wq_type_rq = attr->max_qp;
	attr->rss_caps = (struct ib_rss_caps) {
		.supported_qpts = BIT(IB_QPT_RAW_PACKET),
		.max_rwq_indirection_tables = RAW_MAX_TABLES,
		.max_rwq_indirection_table_size = RAW_MAX_TABLE_SIZE,
	};
}

const struct tern_raw_ops tern_raw_ops = {
	.transports = raw_transports,
	.set_verbs = raw_set_verbs,
	.add_caps = raw_add_caps,
};
