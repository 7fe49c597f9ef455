// SPDX-License-Identifier: GPL-2.0-only
/* Looks addresses up in ib_core's GID table, and turns an rdma_ah_attr into an address vector. */
#include <net/inet_ecn.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "roce.h"

/*
 * Returns the device's entry for @gid with a reference, or NULL. A NULL @netdev matches any
 * interface. Every address has a RoCE v2 entry, so RoCE v1 needs no look-up of its own.
 */
const struct ib_gid_attr *roce_get_gid(struct roce_device *roce, struct net_device *netdev,
				       const union ib_gid *gid)
{
	const struct ib_gid_attr *attr;

	attr = rdma_find_gid_by_port(&roce->hca.dev.ibdev, gid, IB_GID_TYPE_ROCE_UDP_ENCAP,
				     TERN_PORT, netdev);
	return IS_ERR(attr) ? NULL : attr;
}

bool roce_has_gid(struct roce_device *roce, struct net_device *netdev, const union ib_gid *gid)
{
	const struct ib_gid_attr *attr = roce_get_gid(roce, netdev, gid);

	if (attr)
		rdma_put_gid_attr(attr);
	return attr;
}

/* Returns whether the device has @gid in the binding's namespace and VRF. Call under RCU. */
bool roce_binding_has_gid(const struct roce_binding *binding, const union ib_gid *gid)
{
	const struct ib_gid_attr *attr = roce_get_gid(binding->roce, NULL, gid);
	struct roce_interface *interface;
	struct net_device *netdev;

	if (!attr)
		return false;
	netdev = rcu_dereference(attr->ndev);
	rdma_put_gid_attr(attr);
	if (netdev && net_eq(dev_net(netdev), binding->udp.port->net) &&
	    tern_vrf_of(netdev) == binding->vrf)
		return true;

	/* The first entry is elsewhere, but two namespaces or VRFs may have the same address. */
	list_for_each_entry_rcu(interface, &binding->roce->interfaces, node)
		if (interface->binding == binding &&
		    roce_has_gid(binding->roce, interface->netdev, gid))
			return true;
	return false;
}

static int roce_refuse(const struct roce_interface *interface, int err, struct tern_why why)
{
	return tern_refuse(&interface->binding->roce->hca.dev.ibdev, err, why);
}

/* RoCE's private part of an address vector is the receiver's MAC address, which only v1 needs. */
static int roce_resolve_v1(const struct roce_interface *interface, const struct rdma_ah_attr *attr,
			   struct tern_av *av)
{
	if (!av->local && interface->netdev->type != ARPHRD_ETHER)
		return roce_refuse(interface, -EOPNOTSUPP, TERN_WHY(V1_NEEDS_ETHERNET));

	if (av->group)
		roce_group_mac(tern_gid_address(&av->dgid), av->link);
	else
		memcpy(av->link, attr->roce.dmac, ETH_ALEN);
	return 0;
}

static int roce_resolve_v2(const struct roce_interface *interface, struct tern_av *av)
{
	if (ipv6_addr_v4mapped(tern_gid_address(&av->sgid)) == tern_av_is_ipv6(av))
		return roce_refuse(interface, -EINVAL,
				   TERN_WHY(ADDRESS_FAMILIES_MIXED, TERN_ADDRESS(av, sgid),
					    TERN_ADDRESS(av, dgid)));
	if (tern_av_is_ipv6(av) && !interface->binding->udp.port->sock6 && !av->local)
		return roce_refuse(interface, -EAFNOSUPPORT,
				   TERN_WHY(KERNEL_LACKS_IPV6, TERN_ADDRESS(av, dgid)));

	/* Only a flow that reacts to congestion marks may be ECN-capable: see roce_open_flow(). */
	av->tclass &= ~INET_ECN_MASK;
	return 0;
}

int roce_resolve(struct tern_device *dev, const struct rdma_ah_attr *attr, struct tern_av *av)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	struct roce_interface *interface;
	struct net_device *netdev;
	int err;

	if (!(rdma_ah_get_ah_flags(attr) & IB_AH_GRH) || !grh->sgid_attr)
		return tern_refuse(&dev->ibdev, -EINVAL, TERN_WHY(ADDRESS_LACKS_GRH));

	av->sgid = grh->sgid_attr->gid;
	av->dgid = grh->dgid;
	av->flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK;
	av->tclass = grh->traffic_class;
	av->hop_limit = grh->hop_limit ?: IPDEFTTL;
	av->sl = rdma_ah_get_sl(attr);
	av->bare_grh = grh->sgid_attr->gid_type == IB_GID_TYPE_ROCE;
	av->group = rdma_is_multicast_addr((struct in6_addr *)&av->dgid);

	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(grh->sgid_attr);
	interface = IS_ERR(netdev) ? NULL : roce_interface_find(to_roce_device(dev), netdev);
	if (interface) {
		av->interface = interface->number;
		av->network = roce_network(interface->binding, av);
		/* An address in another namespace or VRF is reached through IP. */
		av->local = !av->group && roce_binding_has_gid(interface->binding, &av->dgid);
		err = av->bare_grh ? roce_resolve_v1(interface, attr, av) :
				     roce_resolve_v2(interface, av);
	} else {
		err = tern_refuse(&dev->ibdev, -EADDRNOTAVAIL,
				  TERN_WHY(SOURCE_INTERFACE_GONE, TERN_ADDRESS(av, sgid)));
	}
	rcu_read_unlock();
	return err;
}
