/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A node as its management agents see it. HCAs, switches and routers are all nodes, with the same
 * ports, the same subnet management agent (SMA) and the same performance management agent (PMA).
 * The types of node are in ../node, which the agents reach only through &struct fabric_node_ops.
 */
#ifndef TERN_IB_NODE_H
#define TERN_IB_NODE_H

#include <rdma/ib_pma.h>

#include "endport.h"

#define FABRIC_CLASS_VERSION	1	/* of both subnet and performance management */
#define FABRIC_RESP_TIME_VALUE	18	/* an agent responds within about a second */
#define FABRIC_BAD_VALUE	IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE

/* The number of entries in an attribute that is a block of 16-bit words. */
#define FABRIC_BLOCK_WORDS	(IB_SMP_DATA_SIZE / sizeof(__be16))

/**
 * struct fabric_request - a SubnGet or a SubnSet, which the SMA turns into its response
 * @port: the port by which the request arrived
 * @modifier: the AttributeModifier
 * @data: the attribute's bytes, which are zeroed before a get
 * @hide_m_key: the requester may not see the M_Key
 * @changed: fabric_set_words() has changed a word
 */
struct fabric_request {
	struct fabric_port *port;
	u32 modifier;
	void *data;
	bool hide_m_key;
	bool changed;
};

/**
 * struct fabric_attribute - an attribute that the SMA serves
 * @id: the AttributeID
 * @get: reads the attribute into the request's data; NULL ends a table of attributes
 * @set: writes the attribute from the request's data; NULL if the attribute is read-only
 *
 * Both functions run under the node's lock, and return the status for the response.
 */
struct fabric_attribute {
	__be16 id;
	u16 (*get)(struct fabric_request *request);
	u16 (*set)(struct fabric_request *request);
};

/**
 * struct fabric_node_ops - a type of node; its functions are called with bottom halves disabled
 * @type: RDMA_NODE_IB_CA, RDMA_NODE_IB_SWITCH or RDMA_NODE_IB_ROUTER
 * @port: the callbacks for the node's ports
 * @attributes: the table of the attributes that only this type has, or NULL
 * @send_mad: consumes a burst that one of the node's agents has made. Its port is the one by which
 *	the request arrived, or the endport that raises a trap.
 * @announce: reports a change that the subnet manager has made to an endport; may be NULL
 */
struct fabric_node_ops {
	u8 type;
	struct fabric_port_ops port;
	const struct fabric_attribute *attributes;
	void (*send_mad)(struct fabric_port *port, struct sk_buff *skb,
			 const struct fabric_headers *headers);
	void (*announce)(struct fabric_port *port, enum ib_event_type event);
};

/**
 * struct fabric_node - what all types of node have in common; embedded in the type's structure
 * @ops: the node's type
 * @guid: NodeGUID
 * @vendor_id: NodeInfo's VendorID
 * @device_id: NodeInfo's DeviceID
 * @name: the name of the RDMA device, the switch or the router
 * @description: NodeDescription: IB_DEVICE_NODE_DESC_MAX bytes, which change only under @lock
 * @lock: serializes the SMA
 * @port_count: the number of ports that can have a cable
 * @ports: indexed by port number. Only a switch uses port 0.
 * @endports: one for a switch; otherwise one for each of @ports
 */
struct fabric_node {
	const struct fabric_node_ops *ops;
	__be64 guid;
	u32 vendor_id;
	u16 device_id;
	const char *name;
	const char *description;
	spinlock_t lock; /* taken before a port's lock */
	u8 port_count;
	struct fabric_port *ports;
	struct fabric_endport *endports;
};

static inline bool fabric_is_switch(const struct fabric_node *node)
{
	return node->ops->type == RDMA_NODE_IB_SWITCH;
}

/*
 * Returns the port that a request means by @number, or NULL if there is no such port. Number 0
 * means the endport that received the request, which arrived by @in.
 */
static inline struct fabric_port *fabric_port_by_number(struct fabric_port *in, u32 number)
{
	if (!number)
		return in->endport->port;
	return number <= in->node->port_count ? &in->node->ports[number] : NULL;
}

static inline struct fabric_port *fabric_last_port(const struct fabric_node *node)
{
	return &node->ports[node->port_count];
}

static inline void fabric_announce(struct fabric_port *port, enum ib_event_type event)
{
	if (port->node->ops->announce)
		port->node->ops->announce(port, event);
}

/* port_info.c */
u16 fabric_get_port_info(struct fabric_request *request);
u16 fabric_set_port_info(struct fabric_request *request);

/* port_tables.c */
extern const struct fabric_attribute fabric_port_tables[];
u16 fabric_get_words(struct fabric_request *request, const u16 *block);
u16 fabric_set_words(struct fabric_request *request, u16 *block);

/* sma.c and pma.c. Both return IB_MAD_RESULT_* flags, and write any response over the request. */
int fabric_sma_process(struct fabric_port *port, struct ib_smp *smp, u16 slid, bool check_m_key);
int fabric_pma_process(struct fabric_port *port, struct ib_pma_mad *mad);

/* agent.c */
void fabric_agent_receive(struct fabric_port *port, struct sk_buff *skb,
			  const struct fabric_headers *headers);

#endif /* TERN_IB_NODE_H */
