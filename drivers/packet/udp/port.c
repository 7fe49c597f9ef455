// SPDX-License-Identifier: GPL-2.0-only
/*
 * The registry of UDP ports. The first device to bind to a port in a network namespace opens the
 * port's sockets and netfilter hooks, and the last device to unbind closes them. The list of
 * ports and each port's list of bindings change under RTNL and are read under RCU.
 */
#include <linux/module.h>
#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_ipv6.h>
#include <linux/rtnetlink.h>
#include <net/udp_tunnel.h>

#include "receive.h"

static LIST_HEAD(udp_ports);

static const struct nf_hook_ops udp_port_hooks[] = {
	{ .hook = tern_udp_pre_routing, .pf = NFPROTO_IPV4, .hooknum = NF_INET_PRE_ROUTING,
	  .priority = NF_IP_PRI_LAST },
	{ .hook = tern_udp_local_in, .pf = NFPROTO_IPV4, .hooknum = NF_INET_LOCAL_IN,
	  .priority = NF_IP_PRI_LAST },
	{ .hook = tern_udp_local_in, .pf = NFPROTO_IPV6, .hooknum = NF_INET_LOCAL_IN,
	  .priority = NF_IP6_PRI_LAST },
};

static int udp_port_open_socket(struct tern_udp_port *port, int family, struct socket **sock)
{
	struct udp_port_cfg config = {
		.family = family,
		.local_udp_port = htons(port->number),
		.ipv6_v6only = true,
	};
	struct udp_tunnel_sock_cfg tunnel = {
		.sk_user_data = port,
		.encap_type = 1,
		.encap_rcv = tern_udp_encap_rcv,
	};
	int on = 1, err;

	err = udp_sock_create(port->net, &config, sock);
	if (err) {
		*sock = NULL;
		return err;
	}
	tern_setup_udp_tunnel(port->net, *sock, &tunnel);
	return (*sock)->ops->setsockopt(*sock, SOL_UDP, UDP_GRO, KERNEL_SOCKPTR(&on), sizeof(on));
}

static unsigned int udp_port_hook_count(const struct tern_udp_port *port)
{
	return ARRAY_SIZE(port->hooks) - !port->sock6;
}

static void udp_port_free(struct tern_udp_port *port)
{
	/* A hook that has just been unregistered may still be using a socket or a route. */
	synchronize_net();
	tern_input_routes_destroy(port);
	if (port->sock4)
		tern_release_udp_tunnel(port->sock4);
	if (port->sock6)
		tern_release_udp_tunnel(port->sock6);
	kfree_rcu(port, rcu);
}

static struct tern_udp_port *udp_port_open(struct net *net, u16 number, tern_udp_receive_t receive)
{
	struct tern_udp_port *port = kzalloc_obj(*port, GFP_KERNEL);
	int err;

	if (!port)
		return ERR_PTR(-ENOMEM);
	port->net = net;
	port->number = number;
	port->receive = receive;
	INIT_LIST_HEAD(&port->bindings);
	for (unsigned int i = 0; i < ARRAY_SIZE(port->hooks); i++) {
		port->hooks[i] = udp_port_hooks[i];
		port->hooks[i].priv = port;
	}

	err = tern_input_routes_create(port) ?: udp_port_open_socket(port, AF_INET, &port->sock4);
	if (!err && ipv6_mod_enabled())
		err = udp_port_open_socket(port, AF_INET6, &port->sock6);
	err = err ?: nf_register_net_hooks(net, port->hooks, udp_port_hook_count(port));
	if (err) {
		udp_port_free(port);
		return ERR_PTR(err);
	}
	list_add_rcu(&port->node, &udp_ports);
	return port;
}

struct tern_udp_port *tern_udp_port_find(const struct net *net, tern_udp_receive_t receive)
{
	struct tern_udp_port *port;

	list_for_each_entry_rcu(port, &udp_ports, node, lockdep_rtnl_is_held())
		if (net_eq(port->net, net) && port->receive == receive)
			return port;
	return NULL;
}
EXPORT_SYMBOL_GPL(tern_udp_port_find);

int tern_udp_bind(struct tern_udp_binding *binding, struct net *net, u16 number,
		  tern_udp_receive_t receive)
{
	struct tern_udp_port *port;

	ASSERT_RTNL();

	port = tern_udp_port_find(net, receive) ?: udp_port_open(net, number, receive);
	if (IS_ERR(port))
		return PTR_ERR(port);
	binding->port = port;
	list_add_tail_rcu(&binding->node, &port->bindings);
	return 0;
}
EXPORT_SYMBOL_GPL(tern_udp_bind);

void tern_udp_unbind(struct tern_udp_binding *binding)
{
	struct tern_udp_port *port = binding->port;

	ASSERT_RTNL();

	list_del_rcu(&binding->node);
	if (!list_empty(&port->bindings))
		return;
	list_del_rcu(&port->node);
	nf_unregister_net_hooks(port->net, port->hooks, udp_port_hook_count(port));
	udp_port_free(port);
}
EXPORT_SYMBOL_GPL(tern_udp_unbind);

MODULE_DESCRIPTION("Tern software RDMA: bursts over UDP");
MODULE_LICENSE("GPL");
