/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * RoCE: the link layer that carries the InfiniBand transport over UDP (v2) or Ethernet (v1).
 *
 * A device has GIDs on its own interface and on the upper interfaces of that one, such as VLANs
 * and macvlans, which may be in any namespace or VRF. The device has a roce_interface for each,
 * and a roce_binding for each VRF of a namespace that has some of them. Interfaces, bindings and
 * their lists change under RTNL and are read under RCU.
 *
 * The files are declared below in their order of dependence: each calls only those before it.
 */
#ifndef TERN_ROCE_H
#define TERN_ROCE_H

#include <net/if_inet6.h>
#include <net/ip.h>
#include <tern/ibta/hca.h>
#include <tern/packet/udp.h>
#include <tern/packet/why.h>

/* The module's parameters, which may change at any time. options.c describes each. */
struct roce_options {
	bool v1;
	bool bursts;
	bool wide_packets;
	bool selective_repeat;
	bool multipath;
	bool congestion_control;
	bool piggyback;
	bool long_window;
	bool ecn;
	struct tern_dcqcn_settings dcqcn;
};

struct roce_device {
	struct tern_hca hca;
	struct list_head node;		/* in netdev.c's list of devices */
	struct list_head interfaces;
	struct list_head memberships;	/* of multicast groups; only used under RTNL */
	bool v1;			/* the device has RoCE v1 GIDs as well */
	bool stacked;			/* it has shared an interface with another device */
	bool enabled;			/* it is registered, and so has a GID table */
};

/**
 * struct roce_binding - a device's use of UDP port 4791 in one VRF of one namespace
 * @udp: the entry in the namespace's port
 * @roce: the device
 * @vrf: the VRF, as tern_vrf_of() gives it
 * @network: the number that stands for this binding in unicast address vectors. The same IP
 *	address may mean different hosts in two VRFs or namespaces, and the number tells them apart.
 * @group_network: the number in multicast address vectors, which all bindings of a port share.
 *	The verb that joins a group names no interface, so a group belongs to a whole namespace.
 * @interface_count: the number of the device's interfaces that use this binding
 * @rcu: delays the freeing of the binding
 */
struct roce_binding {
	struct tern_udp_binding udp;
	struct roce_device *roce;
	int vrf;
	u32 network;
	u32 group_network;
	u32 interface_count;
	struct rcu_head rcu;
};

/* Call under RCU. */
#define roce_for_each_binding(binding, port) \
	list_for_each_entry_rcu(binding, &(port)->bindings, udp.node)

/**
 * struct roce_interface - a network interface on which a device has GIDs
 * @node: the entry in &roce_device.interfaces
 * @binding: the binding for the interface's namespace and VRF
 * @netdev: the interface. This structure is removed before @netdev leaves its namespace, and so
 *	holds a reference to neither.
 * @lower: the interface whose multicast frames @netdev gets: the parent of a macvlan or an ipvlan,
 *	and otherwise @netdev itself. The pointer is only compared.
 * @number: the number that stands for the interface in address vectors
 * @joined4: the IPv4 state on which the device's groups are joined, with a reference; or NULL
 * @joined6: the IPv6 state on which the device's groups are joined, with a reference; or NULL
 * @rcu: delays the freeing of the structure
 */
struct roce_interface {
	struct list_head node;
	struct roce_binding *binding;
	struct net_device *netdev;
	const struct net_device *lower;
	u32 number;
	struct in_device *joined4;
	struct inet6_dev *joined6;
	struct rcu_head rcu;
};

/* How a burst came from the network: its headers and its ingress interface. */
struct roce_arrival {
	struct tern_arrival arrival;
	struct tern_frame frame;
	struct net_device *netdev;
};

static inline struct roce_device *to_roce_device(struct tern_device *dev)
{
	return container_of(dev, struct roce_device, hca.dev);
}

static inline bool roce_is_enabled(const struct roce_device *roce)
{
	/* Pairs with roce_enable_driver(). */
	return smp_load_acquire(&roce->enabled);
}

static inline u32 roce_network(const struct roce_binding *binding, const struct tern_av *av)
{
	return av->group ? binding->group_network : binding->network;
}

static inline void roce_group_mac(const struct in6_addr *group, u8 *mac)
{
	if (ipv6_addr_v4mapped(group))
		ip_eth_mc_map(group->s6_addr32[3], (char *)mac);
	else
		ipv6_eth_mc_map(group, (char *)mac);
}

/* options.c */
extern struct roce_options roce_options;
u32 roce_features(const struct tern_av *av);

/* icrc.c */
void roce_icrc_init(void);
void roce_icrc_seeds(struct tern_frame *frame, u32 len, u32 index, u32 count, u32 *seeds);

/* port.c */
extern const struct ib_device_ops roce_port_ops;
enum ib_mtu roce_active_mtu(struct tern_device *dev);

/* interface.c */
int roce_interface_insert(struct roce_interface *interface);
void roce_interface_erase(struct roce_interface *interface);
struct roce_interface *roce_interface_find(struct roce_device *roce,
					   const struct net_device *netdev);
struct roce_interface *roce_interface_of(const struct tern_av *av);

/* gid.c */
const struct ib_gid_attr *roce_get_gid(struct roce_device *roce, struct net_device *netdev,
				       const union ib_gid *gid);
bool roce_has_gid(struct roce_device *roce, struct net_device *netdev, const union ib_gid *gid);
bool roce_binding_has_gid(const struct roce_binding *binding, const union ib_gid *gid);
int roce_resolve(struct tern_device *dev, const struct rdma_ah_attr *attr, struct tern_av *av);

/* multicast_join.c */
struct tern_membership *roce_join_group(struct tern_hca *hca, const union ib_gid *gid, u16 lid);
void roce_leave_group(struct tern_hca *hca, struct tern_membership *membership);
void roce_mcast_add_interface(struct roce_interface *interface);
void roce_mcast_renew_interface(struct roce_interface *interface);
void roce_mcast_remove_interface(struct roce_interface *interface);

/* multicast_deliver.c */
void roce_mcast_loop_back(struct tern_flow *flow, struct sk_buff *skb);
void roce_mcast_receive(struct tern_udp_port *port, struct sk_buff *skb, u32 offset,
			struct roce_arrival *ra);

/* tx.c */
void roce_open_flow(struct tern_flow *flow, u32 src_qpn, u32 dest_qpn);
u32 roce_widest_packet(struct tern_flow *flow, u32 path_mtu);
void roce_tx_seeds(struct tern_flow *flow, u32 len, u32 index, u32 count, u32 *seeds);
bool roce_v1_send(struct net_device *netdev, const u8 *mac, struct sk_buff *skb);
bool roce_transmit(struct tern_flow *flow, struct sk_buff *skb, u32 packet_len, u32 count);

/* rx.c */
struct roce_binding *roce_rx_find_binding(struct tern_udp_port *port,
					  const struct roce_arrival *ra);
struct roce_binding *roce_rx_find_qp_owner(struct roce_binding *guess, const struct sk_buff *skb,
					   u32 offset, const union ib_gid *gid);
void roce_receive(struct tern_udp_port *port, struct sk_buff *skb);
void roce_rx_seeds(struct tern_arrival *arrival, u32 len, u32 index, u32 count, u32 *seeds);
void roce_describe(const struct tern_arrival *arrival, u32 len, u32 index,
		   union rdma_network_hdr *grh, struct ib_wc *wc);

/* v1_reject.c */
void roce_v1_reject(const struct sk_buff *skb, struct roce_arrival *ra);

/* v1_rx.c */
extern struct packet_type roce_v1_packet_type;

/* binding.c */
struct roce_binding *roce_binding_get(struct roce_device *roce, struct net_device *netdev);
void roce_binding_put(struct roce_binding *binding);

/* netdev.c */
extern struct notifier_block roce_netdev_notifier;
int roce_netdev_attach(struct roce_device *roce);
void roce_netdev_detach(struct roce_device *roce);

#endif /* TERN_ROCE_H */
