/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Raw packet QPs, which send and receive whole Ethernet frames on a device's interface.
 *
 * A device gets a &struct raw_port with its first raw QP, and keeps the port to the end. Ports,
 * their rules and their filters change under RTNL, and frames read them under RCU.
 *
 * The files are declared below in their order of dependence: each calls only those before it, and
 * those of headers.h and table.h.
 */
#ifndef TERN_RAW_PRIVATE_H
#define TERN_RAW_PRIVATE_H

#include <linux/if_vlan.h>
#include <linux/netdevice.h>
#include <linux/netfilter.h>
#include <tern/core/qp.h>
#include <tern/core/raw.h>
#include <tern/ibta/counters.h>
#include <tern/packet/link.h>
#include <tern/packet/why.h>

#include "table.h"

#define RAW_MAX_TABLES		4096	/* indirection tables on a device */
#define RAW_MAX_TABLE_SIZE	1024

/* No frame is longer, whatever the interface's MTU. */
#define RAW_MAX_FRAME		SZ_16K

/* A work queue is a QP of this type, which no program can ask for. */
#define RAW_QPT_WQ		IB_QPT_RESERVED1

/**
 * struct raw_port - a device's use of its interface for raw frames
 * @node: the entry in the list of all ports
 * @link: sends the frames of the device's raw QPs
 * @table: the rules
 * @openings: what the rules have added to the interface's address filter
 * @nr_openings: the length of @openings
 * @promiscuous: one of @openings has made the interface promiscuous
 * @all_multicast: one of @openings has made the interface take all multicast frames
 * @hook: steers the frames that arrive, if @hooked
 * @tap: gives sniffers the frames of both directions, if @tapped
 * @hooked: @hook is registered
 * @tapped: @tap is registered
 * @gone: the interface has left the device's namespace, or is no longer Ethernet. The port then
 *	neither sends nor receives, and has nothing registered with the interface.
 * @nr_tables: the number of indirection tables
 * @last_table: the number that the newest indirection table got
 */
struct raw_port {
	struct list_head node;
	struct tern_link link;
	struct raw_table table;
	struct list_head openings;
	u32 nr_openings;
	bool promiscuous;
	bool all_multicast;
	struct nf_hook_ops hook;
	struct packet_type tap;
	bool hooked;
	bool tapped;
	bool gone;
	atomic_t nr_tables;
	atomic_t last_table;
};

/**
 * struct raw_rss - how an RSS QP chooses a work queue for a frame
 * @hash: the key, and the fields to hash
 * @mask: the number of entries in @queues, a power of two, less one
 * @queues: a copy of the indirection table, which ib_uverbs frees with no regard for RCU
 */
struct raw_rss {
	struct tern_rx_hash hash;
	u32 mask;
	struct raw_qp *queues[];
};

/**
 * struct raw_qp - a raw packet QP, an RSS QP or a work queue
 * @qp: the core's part
 * @port: the device's port
 * @context: the program's context. The pointer is only compared.
 * @rss: the work queues of an RSS QP, which has no queues of its own; otherwise NULL
 * @flow: the frames that the QP sends
 * @strips_vlan: an 802.1Q tag is moved from a received frame to its completion
 *
 * The members up to @rss never change, so a look-up under RCU may use them in a destroyed QP.
 */
struct raw_qp {
	struct tern_qp qp;
	struct raw_port *port;
	const struct ib_ucontext *context;
	struct raw_rss *rss;
	struct tern_flow flow;
	bool strips_vlan;
};

/**
 * struct raw_wq - a work queue
 * @ibwq: the work queue as ib_core knows it
 * @handle: the QP that does the work, of which ib_core knows nothing. So the core gives a work
 *	queue a QP's ring, completions and flushes, and its number is unique among the QPs'.
 */
struct raw_wq {
	struct ib_wq ibwq;
	struct tern_qp_handle handle;
};

/**
 * struct raw_frame - one frame as it is on the wire, with its first VLAN tag apart
 * @addresses: the two MAC addresses
 * @tag: the EtherType and the value of the tag; zero if the frame has no tag
 * @rest: whatever follows, starting with an EtherType
 * @rest_len: the length of @rest
 * @checksums_hold: the frame is TCP or UDP over IPv4, with no wrong checksum
 */
struct raw_frame {
	const u8 *addresses;
	__be16 tag[2];
	const u8 *rest;
	u32 rest_len;
	bool checksums_hold;
};

static inline struct raw_qp *to_raw_qp(struct tern_qp *qp)
{
	return container_of(qp, struct raw_qp, qp);
}

static inline struct raw_wq *to_raw_wq(struct ib_wq *ibwq)
{
	return container_of(ibwq, struct raw_wq, ibwq);
}

static inline struct raw_qp *raw_wq_queue(struct ib_wq *ibwq)
{
	return to_raw_qp(to_raw_wq(ibwq)->handle.qp);
}

static inline struct net_device *raw_port_netdev(const struct raw_port *port)
{
	return port->link.dev->netdev;
}

/* Returns the length of the longest frame that the port carries, without the FCS. */
static inline u32 raw_port_max_frame(const struct raw_port *port, bool tagged)
{
	return min_t(u32, READ_ONCE(raw_port_netdev(port)->mtu) + ETH_HLEN + tagged * VLAN_HLEN,
		     RAW_MAX_FRAME);
}

/* filter.c */
struct raw_openings {
	struct raw_opening *address;
	struct raw_opening *vlan;
};

int raw_filter_open(struct raw_port *port, const struct raw_fields *value,
		    const struct raw_fields *mask, struct raw_openings *openings);
void raw_filter_close(struct raw_port *port, const struct raw_openings *openings);
void raw_filter_withdraw(struct raw_port *port);
bool raw_filter_passes_to_host(const struct raw_port *port, const u8 *mac);

/* receive.c */
void raw_receive(struct raw_qp *queue, const struct raw_frame *frame, u32 flow_tag);

/* steer.c */
int raw_steer_update(struct raw_port *port);
void raw_steer_loop_back(struct raw_qp *sender, const u8 *bytes, u32 len);

/* send.c */
extern const struct tern_link_ops raw_link_ops;
void raw_send(struct tern_qp *qp);

/* port.c */
struct raw_port *raw_port_get(struct ib_ucontext *context);

/* qp.c, rule.c and wq.c */
extern const struct tern_transport raw_transports[];
extern const struct ib_device_ops raw_rule_ops;
extern const struct ib_device_ops raw_wq_ops;

#endif /* TERN_RAW_PRIVATE_H */
