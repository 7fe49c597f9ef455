/* SPDX-License-Identifier: GPL-2.0-only */
/* The entry points of the receive path, which port.c installs in the network stack. */
#ifndef TERN_UDP_RECEIVE_H
#define TERN_UDP_RECEIVE_H

#include <tern/packet/udp.h>

/* receive.c */
int tern_udp_encap_rcv(struct sock *sk, struct sk_buff *skb);
unsigned int tern_udp_local_in(void *priv, struct sk_buff *skb, const struct nf_hook_state *state);

/* input_route.c */
int tern_input_routes_create(struct tern_udp_port *port);
void tern_input_routes_destroy(struct tern_udp_port *port);
unsigned int tern_udp_pre_routing(void *priv, struct sk_buff *skb,
				  const struct nf_hook_state *state);

/* nat.c */
bool tern_udp_take_nat_probe(struct sk_buff *skb);

#endif /* TERN_UDP_RECEIVE_H */
