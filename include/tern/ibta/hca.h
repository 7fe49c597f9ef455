/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The interface between the InfiniBand transport and a link layer, such as RoCE. The transport
 * makes and reads a packet from its BTH to its ICRC. The link layer owns what is around that.
 */
#ifndef TERN_HCA_H
#define TERN_HCA_H

#include <tern/core/qp.h>
#include <tern/ibta/counters.h>
#include <tern/packet/link.h>

struct ib_mad_agent;
struct tern_groups;
struct tern_hca;

#define TERN_UNCLAIMED_SLOTS	16

#define TERN_PKEY_PARTITION	GENMASK(14, 0)
#define TERN_PKEY_FULL		BIT(15)

/*
 * Whether a port that has the P_Key @own accepts a packet with @pkey. The partitions must be the
 * same, and one of the two must be a full member. Partition 0 marks an empty entry.
 */
static inline bool tern_pkeys_match(u16 own, u16 pkey)
{
	return !((own ^ pkey) & TERN_PKEY_PARTITION) && (own | pkey) & TERN_PKEY_FULL &&
	       own & TERN_PKEY_PARTITION;
}

/* Returns the index of the first P_Key in a table that accepts @pkey, or -1. */
static inline int tern_pkey_find(const u16 *pkeys, u32 count, u16 pkey)
{
	u32 i;

	for (i = 0; i < count; i++)
		if (tern_pkeys_match(READ_ONCE(pkeys[i]), pkey))
			return i;
	return -1;
}

/**
 * struct tern_violation - a packet that was dropped for its P_Key or Q_Key
 * @av: its addresses
 * @reason: TERN_RX_BAD_PKEY or TERN_RX_BAD_QKEY
 * @key: the wrong key
 * @src_qpn: the sender's QP if the packet is a datagram, or else 0
 * @dest_qpn: the QP that refused it
 */
struct tern_violation {
	const struct tern_av *av;
	unsigned int reason;
	u32 key;
	u32 src_qpn;
	u32 dest_qpn;
};

/**
 * struct tern_membership - a port's membership of a multicast group
 * @network: the network in which the group was joined, as in &struct tern_av
 *
 * The link layer's own structure begins with this one.
 */
struct tern_membership {
	u16 network;
};

/**
 * struct tern_hca_ops - a link layer under the InfiniBand transport
 * @link: how it sends bursts
 * @features: returns the extensions to offer on a QP that connects to this address now.
 *	NULL if the link layer has no extensions to agree on.
 * @active_mtu: returns the port's present MTU
 * @widest_packet: returns the longest packet, from its BTH to its ICRC, that a flow with this path
 *	MTU may send now; or 0. It is needed only for %TERN_FEATURE_WIDE.
 * @tx_seeds: gives the CRC of what precedes the BTH, for so many packets of this
 *	length from this index on in the flow's next burst
 * @rx_seeds: as @tx_seeds, for a burst that has arrived
 * @describe: fills in the GRH and the completion's addresses for a datagram. A link
 *	layer with @features gives a kernel consumer the arrival's network as vendor_err.
 * @violated: is told of a packet with a wrong P_Key or Q_Key; may be NULL
 * @join_group: makes a multicast group's packets come to the port, or returns an ERR_PTR().
 *	A group may be joined more than once. NULL if the link layer has no groups.
 * @leave_group: undoes one @join_group
 *
 * Only the last two may sleep, and they are called with no lock of Tern's held.
 * From @widest_packet to @violated, bottom halves are off.
 */
struct tern_hca_ops {
	struct tern_link_ops link;
	u32 (*features)(const struct tern_av *av);
	enum ib_mtu (*active_mtu)(struct tern_device *dev);
	u32 (*widest_packet)(struct tern_flow *flow, u32 path_mtu);
	void (*tx_seeds)(struct tern_flow *flow, u32 len, u32 index, u32 count, u32 *seeds);
	void (*rx_seeds)(struct tern_arrival *arrival, u32 len, u32 index, u32 count, u32 *seeds);
	void (*describe)(const struct tern_arrival *arrival, u32 len, u32 index,
			 union rdma_network_hdr *grh, struct ib_wc *wc);
	void (*violated)(struct tern_hca *hca, const struct tern_violation *violation);
	struct tern_membership *(*join_group)(struct tern_hca *hca, const union ib_gid *gid,
					      u16 lid);
	void (*leave_group)(struct tern_hca *hca, struct tern_membership *membership);
};

/**
 * struct tern_hca - a device of the InfiniBand transport
 * @dev: the core's part
 * @link: what sends its bursts
 * @ops: its link layer
 * @pkeys: its P_Key table, whose entries the link may change at any time
 * @pkey_count: the size of @pkeys. At first the table has only the default key.
 * @groups: private: its multicast groups
 * @agent_lock: private: guards @agent
 * @agent: private: the MAD agent that exchanges offers of extensions
 * @offers: private: how many offers are being sent, or wait to be repeated
 * @backlog_bytes: private: the memory that all its QPs' backlogs take, but for the next member
 * @long_backlog_bytes: private: what long windows add to the backlogs
 * @last_unclaimed: private: the latest requests for QPs that do not exist, hashed by QP number
 */
struct tern_hca {
	struct tern_device dev;
	struct tern_link link;
	const struct tern_hca_ops *ops;
	const u16 *pkeys;
	u32 pkey_count;
	struct tern_groups *groups;
	struct mutex agent_lock; /* held while an offer is posted */
	struct ib_mad_agent *agent;
	atomic_t offers;
	atomic_long_t backlog_bytes;
	atomic_long_t long_backlog_bytes;
	u32 last_unclaimed[TERN_UNCLAIMED_SLOTS];
};

static inline struct tern_hca *to_tern_hca(struct tern_device *dev)
{
	return container_of(dev, struct tern_hca, dev);
}

static inline struct tern_hca *tern_flow_hca(const struct tern_flow *flow)
{
	return container_of(flow->link, struct tern_hca, link);
}

/* The QP types of the InfiniBand transport, for &tern_driver.transports. */
extern const struct tern_transport tern_hca_transports[];

/**
 * tern_hca_init() - give a new device the transport
 * @hca: not yet registered
 * @ops: its link layer
 *
 * Return: 0 or a negative errno. Either way, tern_hca_release() undoes it.
 */
int tern_hca_init(struct tern_hca *hca, const struct tern_hca_ops *ops);

/**
 * tern_hca_release() - undo tern_hca_init()
 * @hca: with no QP left, and no call of the functions below still running
 */
void tern_hca_release(struct tern_hca *hca);

/**
 * tern_hca_receive() - check a burst's packets, place them and respond
 * @hca: the device that it came to; call in a softirq, under rcu_read_lock()
 * @skb: the burst, which stays the caller's
 * @offset: where its first BTH is
 * @arrival: how it came
 */
void tern_hca_receive(struct tern_hca *hca, struct sk_buff *skb, u32 offset,
		      struct tern_arrival *arrival);

/**
 * tern_hca_loop_back() - give a device of this host a copy of a datagram for a group
 * @hca: any device, the sender's included; call under rcu_read_lock()
 * @flow: the one that the link's transmit was called for
 * @skb: the datagram, as that call got it, which stays the caller's
 */
void tern_hca_loop_back(struct tern_hca *hca, struct tern_flow *flow, struct sk_buff *skb);

#endif /* TERN_HCA_H */
