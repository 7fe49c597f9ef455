// SPDX-License-Identifier: GPL-2.0-only
/*
 * The subnet management agent (SMA) of every node. It checks an SMP's M_Key, finds the attribute,
 * and carries out the SubnGet or SubnSet. The attributes NodeDescription and NodeInfo are here too.
 */
#include "node.h"

/* M_KeyProtectBits: the result of a SubnGet that has the wrong M_Key. Higher values refuse it. */
enum m_key_protect {
	M_KEY_READABLE,
	M_KEY_READS_AS_ZERO,
};

static u16 sma_get_node_description(struct fabric_request *request)
{
	memcpy(request->data, request->port->node->description, IB_DEVICE_NODE_DESC_MAX);
	return 0;
}

static u16 sma_get_node_info(struct fabric_request *request)
{
	const struct fabric_node *node = request->port->node;
	struct ib_node_info *info = request->data;

	*info = (struct ib_node_info) {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = FABRIC_CLASS_VERSION,
		.node_type = node->ops->type,
		.num_ports = node->port_count,
		.sys_guid = node->guid,
		.node_guid = node->guid,
		.port_guid = request->port->endport->guids[0],
		.partition_cap = cpu_to_be16(FABRIC_PKEYS),
		.device_id = cpu_to_be16(node->device_id),
		.local_port_num = request->port->number,
	};
	put_unaligned_be24(node->vendor_id, info->vendor_id);
	return 0;
}

static const struct fabric_attribute sma_attributes[] = {
	{ IB_SMP_ATTR_NODE_DESC, sma_get_node_description },
	{ IB_SMP_ATTR_NODE_INFO, sma_get_node_info },
	{ IB_SMP_ATTR_PORT_INFO, fabric_get_port_info, fabric_set_port_info },
	{}
};

static const struct fabric_attribute *sma_find(const struct fabric_attribute *table, __be16 id)
{
	for (; table && table->get; table++)
		if (table->id == id)
			return table;
	return NULL;
}

static void sma_report_bad_m_key(struct fabric_endport *endport, const struct ib_smp *smp, u16 slid)
{
	struct ib_mad_notice_attr notice = {
		.details.ntc_256 = {
			.lid = cpu_to_be16(slid),
			.method = smp->method,
			.attr_id = smp->attr_id,
			.attr_mod = smp->attr_mod,
			.mkey = smp->mkey,
		},
	};

	tern_record_for_name(endport->port->node_name, TERN_WHY_DROPPED,
			     TERN_WHY(M_KEY_WRONG, slid, be16_to_cpu(smp->attr_id)));
	fabric_trap_raise(endport, FABRIC_BAD_M_KEY, &notice);
}

/*
 * Returns whether the request may be carried out. A refusal starts the M_Key lease, and the right
 * M_Key stops it. Once the lease expires, a new subnet manager can read the M_Key that was set by
 * a subnet manager that has gone.
 */
static bool sma_check_m_key(struct fabric_request *request, const struct ib_smp *smp, u16 slid)
{
	struct fabric_endport *endport = request->port->endport;

	if (endport->m_key_lease_end && time_is_before_jiffies64(endport->m_key_lease_end)) {
		endport->m_key_protect = M_KEY_READABLE;
		endport->m_key_lease_end = 0;
	}
	if (!endport->m_key || smp->mkey == endport->m_key) {
		endport->m_key_lease_end = 0;
		return true;
	}
	if (smp->method == IB_MGMT_METHOD_GET && endport->m_key_protect <= M_KEY_READS_AS_ZERO) {
		request->hide_m_key = endport->m_key_protect == M_KEY_READS_AS_ZERO;
		return true;
	}

	if (endport->m_key_lease && !endport->m_key_lease_end)
		endport->m_key_lease_end = get_jiffies_64() + endport->m_key_lease * HZ;
	sma_report_bad_m_key(endport, smp, slid);
	return false;
}

/* Returns the status. The response to a SubnSet has the present attribute, even after a refusal. */
static u16 sma_execute(struct fabric_request *request, const struct ib_smp *smp)
{
	const struct fabric_attribute *attribute;
	bool is_set = smp->method == IB_MGMT_METHOD_SET;
	u16 status = 0;

	if (smp->class_version != FABRIC_CLASS_VERSION)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;
	attribute = sma_find(sma_attributes, smp->attr_id) ?:
		    sma_find(fabric_port_tables, smp->attr_id) ?:
		    sma_find(request->port->node->ops->attributes, smp->attr_id);
	if (!attribute || (is_set && !attribute->set))
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;

	if (is_set)
		status = attribute->set(request);
	memset(request->data, 0, IB_SMP_DATA_SIZE);
	return attribute->get(request) ?: status;
}

/*
 * The caller advances any directed route. An SMP that the SMA neither consumes nor responds to,
 * such as one for an HCA's SMInfo, is left for a subnet manager that runs on this port.
 */
int fabric_sma_process(struct fabric_port *port, struct ib_smp *smp, u16 slid, bool check_m_key)
{
	/* The attributes work on this copy, which is aligned for their 64-bit fields. */
	u64 data[IB_SMP_DATA_SIZE / sizeof(u64)];
	struct fabric_request request = { port, be32_to_cpu(smp->attr_mod), data };
	int result = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;

	if ((smp->method != IB_MGMT_METHOD_GET && smp->method != IB_MGMT_METHOD_SET &&
	     smp->method != IB_MGMT_METHOD_TRAP_REPRESS) ||
	    (smp->attr_id == IB_SMP_ATTR_SM_INFO && !port->forwards))
		return IB_MAD_RESULT_SUCCESS;

	spin_lock_bh(&port->node->lock);
	if (smp->method == IB_MGMT_METHOD_TRAP_REPRESS) {
		/* No M_Key is needed, since only a receiver of the trap knows its random TID. */
		fabric_trap_repress(port->endport, smp->tid);
	} else if (!check_m_key || sma_check_m_key(&request, smp, slid)) {
		memcpy(data, smp->data, sizeof(data));
		smp->status = cpu_to_be16(sma_execute(&request, smp));
		memcpy(smp->data, data, sizeof(data));
		smp->method = IB_MGMT_METHOD_GET_RESP;
		if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
			smp->status |= IB_SMP_DIRECTION;
		result = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	}
	spin_unlock_bh(&port->node->lock);
	return result;
}
