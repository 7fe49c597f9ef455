// SPDX-License-Identifier: GPL-2.0-only
/* Creates and frees the ports and endports of a node of any type, and derives their GUIDs. */
#include <linux/if_vlan.h>
#include <net/addrconf.h>

#include "ports.h"

/*
 * A GUID is the EUI-64 of an interface's MAC address. The VLANs of an interface share its address,
 * so the node's type and the VLAN ID replace the two filler bytes in the middle of the EUI-64.
 */
#define GUID_TYPE	GENMASK_ULL(39, 36)
#define GUID_VLAN	GENMASK_ULL(35, 24)

/* The GUID of a router's port is the node's GUID with the port number XORed into this byte. */
#define GUID_PORT	GENMASK_ULL(55, 48)

/* The same interface always gives the same GUID, so that a subnet manager recognizes the node. */
__be64 fabric_node_guid(const struct net_device *netdev, u8 type)
{
	__be64 guid;

	addrconf_addr_eui48((u8 *)&guid, netdev->dev_addr);
	if (type != RDMA_NODE_IB_CA || is_vlan_dev(netdev)) {
		be64p_replace_bits(&guid, type, GUID_TYPE);
		be64p_replace_bits(&guid, is_vlan_dev(netdev) ? vlan_dev_vlan_id(netdev) : 0,
				   GUID_VLAN);
	}
	return guid;
}

static void node_init_endport(struct fabric_endport *endport, struct fabric_port *port)
{
	endport->port = port;
	endport->guids[0] = port->node->guid;
	endport->gid_prefix = FABRIC_DEFAULT_PREFIX;
	endport->capability_mask = IB_PORT_TRAP_SUP | IB_PORT_SL_MAP_SUP |
				   IB_PORT_SYS_IMAGE_GUID_SUP;
	if (port->forwards)
		endport->guids[0] ^= be64_encode_bits(port->number, GUID_PORT);
	else
		endport->capability_mask |= IB_PORT_CAP_MASK_NOTICE_SUP | IB_PORT_CLIENT_REG_SUP |
					    IB_PORT_OTHER_LOCAL_CHANGES_SUP;
	fabric_traps_init(endport);
}

static int node_init_port(struct fabric_node *node, u8 number, u32 inputs)
{
	struct fabric_port *port = &node->ports[number];

	port->ops = &node->ops->port;
	port->node = node;
	port->endport = &node->endports[fabric_is_switch(node) ? 0 : number];
	port->node_name = node->name;
	port->number = number;
	port->forwards = node->ops->type != RDMA_NODE_IB_CA;
	if (!port->endport->port)
		node_init_endport(port->endport, port);
	return fabric_port_init(port, inputs);
}

/*
 * The caller has set the node's members from @ops to @description. The node must be released even
 * if this fails; its @port_count then covers only the ports that need to be freed.
 */
int fabric_node_init(struct fabric_node *node, u8 port_count)
{
	bool is_switch = fabric_is_switch(node);
	u32 count = port_count + 1;
	int err = 0;

	spin_lock_init(&node->lock);
	node->endports = kvcalloc(is_switch ? 1 : count, sizeof(*node->endports), GFP_KERNEL);
	if (node->endports)
		node->ports = kvcalloc(count, sizeof(*node->ports), GFP_KERNEL);
	if (!node->ports)
		return -ENOMEM;

	for (u32 number = 0; number < count && !err; number++) {
		node->port_count = number;
		err = node_init_port(node, number, is_switch ? count : 1);
	}
	return err;
}

/* Call under RTNL. */
void fabric_node_release(struct fabric_node *node)
{
	u32 count = node->ports ? node->port_count + 1 : 0;

	/* Once all cables are out, no port has a burst, so no port can wake another. */
	for (u32 i = 0; i < count; i++)
		fabric_cable_unplug(&node->ports[i]);
	for (u32 i = 0; i < count; i++)
		timer_delete_sync(&node->ports[i].endport->trap_timer);
	for (u32 i = 0; i < count; i++)
		fabric_port_stop(&node->ports[i]);
	synchronize_net();
	for (u32 i = 0; i < count; i++)
		fabric_port_free(&node->ports[i]);
	kvfree(node->ports);
	kvfree(node->endports);
}
