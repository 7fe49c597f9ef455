// SPDX-License-Identifier: GPL-2.0-only
/*
 * A router, which forwards between subnets by the longest prefix that matches the destination GID.
 * Each of its ports is an endport of a different subnet, and a packet gets a new LRH as it leaves.
 */
#include <linux/rtnetlink.h>
#include <net/ipv6.h>

#include "router.h"

/* The routes are sorted by falling prefix length. A table never changes; it is replaced by RCU. */
struct route_table {
	struct rcu_head rcu;
	u32 count;
	struct fabric_route routes[];
};

struct router {
	struct fabric_forwarder fwd;
	struct route_table __rcu *table;	/* NULL until the first route is added */
};

static struct router *to_router(struct fabric_node *node)
{
	return container_of(node, struct router, fwd.node);
}

const struct fabric_route *fabric_route_at(struct fabric_forwarder *fwd, u32 index)
{
	const struct route_table *table = rcu_dereference_rtnl(to_router(&fwd->node)->table);

	return table && index < table->count ? &table->routes[index] : NULL;
}

int fabric_route_set(struct fabric_forwarder *fwd, const struct fabric_route *route,
		     struct netlink_ext_ack *extack)
{
	struct route_table *old = rtnl_dereference(to_router(&fwd->node)->table), *table;
	u32 count = old ? old->count : 0, i;

	table = kmalloc(struct_size(table, routes, count + 1), GFP_KERNEL);
	if (!table)
		return -ENOMEM;

	/* The new route goes after all prefixes that are at least as long as its own. */
	table->count = 0;
	for (i = 0; i < count && old->routes[i].prefix_len >= route->prefix_len; i++)
		if (old->routes[i].prefix_len != route->prefix_len ||
		    !ipv6_addr_equal(&old->routes[i].prefix, &route->prefix))
			table->routes[table->count++] = old->routes[i];
	if (route->port)
		table->routes[table->count++] = *route;
	for (; i < count; i++)
		table->routes[table->count++] = old->routes[i];

	if (table->count > TERN_FABRIC_MAX_ROUTES || (!route->port && table->count == count)) {
		kfree(table);
		if (route->port)
			return fabric_refuse(extack, -ENOSPC,
					     "the router has as many routes as it can");
		return fabric_refuse(extack, -ENOENT, "there is no such route");
	}
	rcu_assign_pointer(to_router(&fwd->node)->table, table);
	if (old)
		kfree_rcu(old, rcu);
	return 0;
}

/* Link-local GIDs, which have the default prefix, and multicast GIDs stay in their subnet. */
static bool gid_is_routable(const union ib_gid *gid)
{
	return gid->global.subnet_prefix != FABRIC_DEFAULT_PREFIX && gid->raw[0] != 0xff;
}

/* Returns the route for a packet, or NULL if there is none or the packet may not be routed. */
static const struct fabric_route *router_look_up(struct router *router, const struct ib_grh *grh)
{
	const struct route_table *table = rcu_dereference(router->table);

	if (!table || grh->hop_limit <= 1 || !gid_is_routable(&grh->sgid) ||
	    !gid_is_routable(&grh->dgid))
		return NULL;
	for (u32 i = 0; i < table->count; i++)
		if (ipv6_prefix_equal(&table->routes[i].prefix, (const struct in6_addr *)&grh->dgid,
				      table->routes[i].prefix_len))
			return &table->routes[i];
	return NULL;
}

static __cold struct tern_why router_no_way(const struct ib_grh *grh)
{
	if (grh->hop_limit <= 1)
		return TERN_WHY(HOP_LIMIT_SPENT, TERN_GID(&grh->dgid), grh->hop_limit);
	return TERN_WHY(GID_NOT_ROUTED, TERN_GID(&grh->sgid), TERN_GID(&grh->dgid));
}

static void router_forward(struct fabric_port *in, struct sk_buff *skb,
			   struct fabric_headers headers)
{
	const struct fabric_route *route = router_look_up(to_router(in->node), &headers.grh);
	struct fabric_port *out;

	if (!route) {
		fabric_burst_refuse(skb, in, FABRIC_RCV_SWITCH_RELAY_ERRORS,
				    router_no_way(&headers.grh));
		return;
	}
	out = &in->node->ports[route->port];
	headers.slid = cpu_to_be16(fabric_lid(out->endport, 0));
	headers.dlid = cpu_to_be16(route->lid);
	headers.grh.hop_limit--;
	fabric_burst(skb)->has_headers = false;
	fabric_port_send(out, 0, skb, &headers);
}

static void router_receive(struct fabric_port *port, struct sk_buff *skb,
			   const struct fabric_headers *headers)
{
	if (!fabric_lrh_is_for(port->endport, headers))
		fabric_burst_refuse(skb, port, FABRIC_RCV_ERRORS,
				    fabric_port_lid_why(port, headers));
	else if (fabric_has_grh(headers) && !fabric_has_gid(port->endport, &headers->grh.dgid))
		router_forward(port, skb, *headers);
	else
		fabric_agent_receive(port, skb, headers);
}

static void router_send_mad(struct fabric_port *port, struct sk_buff *skb,
			    const struct fabric_headers *headers)
{
	fabric_port_send(port, 0, skb, headers);
}

static struct fabric_forwarder *router_alloc(u8 port_count)
{
	struct router *router = kzalloc_obj(*router, GFP_KERNEL);

	return router ? &router->fwd : NULL;
}

static void router_free(struct fabric_forwarder *fwd)
{
	kfree(rtnl_dereference(to_router(&fwd->node)->table));
	kfree(to_router(&fwd->node));
}

const struct fabric_forwarder_type fabric_router_type = {
	.ops.type = RDMA_NODE_IB_ROUTER,
	.ops.port.receive = router_receive,
	.ops.send_mad = router_send_mad,
	.alloc = router_alloc,
	.free = router_free,
};
