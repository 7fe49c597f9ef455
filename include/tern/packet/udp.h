/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Bursts of UDP packets, for RoCE v2 and SRD: the ports on which they arrive, and the flows that
 * send them through the host's routes and firewall.
 */
#ifndef TERN_UDP_H
#define TERN_UDP_H

#include <linux/netfilter.h>
#include <net/l3mdev.h>
#include <tern/packet/frame.h>
#include <tern/packet/link.h>

/* This leaves room for Ethernet and VLAN tags too. The IP layer makes more room for a tunnel. */
#define TERN_UDP_HEADROOM	(64 + sizeof(union tern_frame_headers))

struct tern_input_routes;
struct tern_udp_port;

/*
 * A protocol's receive function. It consumes a burst or a single packet, in a softirq and under
 * RCU. The skb starts at its UDP header, which is in the linear part, and ends where the UDP length
 * says. skb->dev is the ingress interface; it is a VRF's master only if the packet was sent within
 * that VRF of this host.
 */
typedef void (*tern_udp_receive_t)(struct tern_udp_port *port, struct sk_buff *skb);

/**
 * struct tern_udp_port - one protocol's UDP port in one namespace, and in all of its VRFs
 * @node: private: the entry in the registry
 * @net: the namespace. The port holds no reference, so its users unbind before the namespace goes.
 * @number: the port number
 * @receive: the protocol's receive function, which also identifies the protocol
 * @bindings: the &struct tern_udp_binding of each user, oldest first; read under RCU or RTNL
 * @sock4: private: the IPv4 tunnel socket
 * @sock6: the IPv6 tunnel socket, or NULL if the kernel has no IPv6
 * @routes: private: each CPU's cache of input routes
 * @hooks: private: the netfilter hooks, of which the last is for IPv6
 * @rcu: private: delays the freeing of the port
 */
struct tern_udp_port {
	struct list_head node;
	struct net *net;
	u16 number;
	tern_udp_receive_t receive;
	struct list_head bindings;
	struct socket *sock4;
	struct socket *sock6;
	struct tern_input_routes __percpu *routes;
	struct nf_hook_ops hooks[3];
	struct rcu_head rcu;
};

/**
 * struct tern_udp_binding - a device's use of a port, which keeps the port open
 * @node: the entry in &tern_udp_port.bindings
 * @port: the port, or NULL until tern_udp_bind() has succeeded
 */
struct tern_udp_binding {
	struct list_head node;
	struct tern_udp_port *port;
};

/*
 * Adds @binding to the protocol's port in @net, and opens the port if it is not open. Packets may
 * find the binding at once. Returns 0 or a negative errno, which is -EADDRINUSE if another socket
 * has the port number. Call under RTNL.
 */
int tern_udp_bind(struct tern_udp_binding *binding, struct net *net, u16 number,
		  tern_udp_receive_t receive);

/* Call under RTNL. Packets may still find the binding until an RCU grace period has passed. */
void tern_udp_unbind(struct tern_udp_binding *binding);

/* Returns the protocol's port in @net, or NULL if it is not open. Call under RCU or RTNL. */
struct tern_udp_port *tern_udp_port_find(const struct net *net, tern_udp_receive_t receive);

/* Returns the index of an interface's VRF, or 0 for the default VRF. Call under RCU. */
static inline int tern_vrf_of(const struct net_device *netdev)
{
	if (likely(!netif_is_l3_slave(netdev) && !netif_is_l3_master(netdev)))
		return 0;
	return l3mdev_master_ifindex_rcu(netdev);
}

/**
 * tern_udp_parse() - read the IP and UDP headers of a received burst
 * @skb: the burst, as the protocol's receive function got it
 * @frame: filled in with the headers
 * @arrival: filled in with the addresses, the packet length, the entropy and the ECN mark
 *
 * Return: false if the burst has IP options or extension headers.
 */
bool tern_udp_parse(const struct sk_buff *skb, struct tern_frame *frame,
		    struct tern_arrival *arrival);

/**
 * struct tern_udp_flow - a flow whose bursts are sent with IP and UDP headers
 * @flow: the part that is common to all link layers
 * @frame: the template of the headers
 * @route: private: the cached route, which is always of the device's own namespace
 * @route_cookie: private: the cookie with which dst_check() validates @route
 * @route_mtu: the MTU of the route that was last looked up, or 0
 * @hash: private: the skb hash by which the host's queues know the flow
 * @path_hash: private: @hash, varied with the present path where a tunnel may need that
 */
struct tern_udp_flow {
	struct tern_flow flow;
	struct tern_frame frame;
	struct dst_entry *route;
	u32 route_cookie;
	u32 route_mtu;
	u32 hash;
	u32 path_hash;
};

static inline struct tern_udp_flow *to_tern_udp_flow(struct tern_flow *flow)
{
	return container_of(flow, struct tern_udp_flow, flow);
}

/* For &tern_link_ops.open_flow. The low bits of @source_port become the flow's home entropy. */
void tern_udp_open_flow(struct tern_flow *flow, u16 source_port, u16 dest_port, u32 hash);

/* These two functions are members of &struct tern_link_ops as they stand. */
void tern_udp_steer(struct tern_flow *flow);
void tern_udp_close_flow(struct tern_flow *flow);

/* Puts the flow's headers in front of a burst of @count packets. */
void tern_udp_push_headers(struct tern_udp_flow *uf, struct sk_buff *skb, u32 count);

/*
 * Returns the interface that has a flow's source address, and sets @net to its namespace.
 * Returns NULL if the interface has gone.
 */
typedef struct net_device *(*tern_udp_source_t)(const struct tern_flow *flow, struct net **net);

/**
 * tern_udp_send() - give a burst to the IP layer; call under rcu_read_lock()
 * @uf: the flow
 * @skb: the burst, after tern_udp_push_headers(). It is consumed.
 * @packet_len: the length of each packet but the last, without the IP and UDP headers
 * @count: the number of packets
 * @source: called whenever a route has to be looked up
 *
 * Return: false if the burst is known to be lost.
 */
bool tern_udp_send(struct tern_udp_flow *uf, struct sk_buff *skb, u32 packet_len, u32 count,
		   tern_udp_source_t source);

#endif /* TERN_UDP_H */
