/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A flow is the stream of packets from one sender to one address: from one side of a QP, or from
 * one direction of an SRD peer. It has the state that lasts from one slice of sending to the next.
 */
#ifndef TERN_FLOW_H
#define TERN_FLOW_H

#include <tern/core/engine.h>
#include <tern/core/wqe.h>
#include <tern/packet/fallback.h>

struct tern_qp;
struct tern_wide;

/*
 * Extensions that two Tern ends may agree on. The values travel on the wire. PATHS (multipath) and
 * CONGESTION (a congestion window) need SELECTIVE (selective repeat). ID_TAGS needs BURSTS,
 * and is only for IPv4. WIDE (packets that fill the link's MTU) needs BURSTS and SELECTIVE.
 * LONG_WINDOW needs CONGESTION.
 */
#define TERN_FEATURE_BURSTS	BIT(0)
#define TERN_FEATURE_SELECTIVE	BIT(1)
#define TERN_FEATURE_PATHS	BIT(2)
#define TERN_FEATURE_CONGESTION	BIT(3)
#define TERN_FEATURE_ID_TAGS	BIT(4)
#define TERN_FEATURE_WIDE	BIT(5)
#define TERN_FEATURE_LONG_WINDOW	BIT(6)
#define TERN_FEATURE_PIGGYBACK	BIT(7)	/* Requests carry ACKs. This needs SELECTIVE. */
#define TERN_SELECTIVE_FEATURES	(TERN_FEATURE_SELECTIVE | TERN_FEATURE_PATHS | \
				 TERN_FEATURE_CONGESTION | TERN_FEATURE_LONG_WINDOW | \
				 TERN_FEATURE_PIGGYBACK)

/*
 * The entropy is a number in each packet that the network hashes to choose among its paths.
 * Over UDP it is the low bits of the source port.
 */
#define TERN_ENTROPY_MASK	GENMASK(13, 0)

/**
 * struct tern_flow - a flow; the first member of the link layer's own structure for it
 * @link: the link that the flow sends through
 * @av: the flow's addresses
 * @features: the extensions that the peer has agreed to
 * @base_entropy: the entropy that the link layer chose when it opened the flow
 * @entropy: the entropy of the next burst
 * @tclass: the traffic class of the next burst, with its ECN bits
 * @priority: the priority of the next burst, in the host and on the link
 * @ip_id: the low byte of the IPv4 ID of the next burst's first packet
 * @link_header_len: the room to leave before each packet for the link layer's header
 * @link_trailer_len: the room to leave after each packet for the link layer's trailer
 * @cnp_owed: for the transport: a packet has arrived with an ECN mark, and a CNP is to be sent
 * @bulk: private: the last slice was long, or used up its budget. Otherwise the flow is sparse.
 * @shallow: set by the link layer: the host cuts bursts into packets, and has no qdisc for them
 * @txq_limit: the limit of the class's transmit queue when the flow last tried to send,
 *	in units of %TERN_METER_MIN_CHARGE
 * @last_cnp: for the transport: when it last decided to send a CNP, in microseconds
 * @wide: for the transport: its state for wide packets, or NULL
 * @fallback: private: whether the path delivers the flow's bursts
 * @pacer: NULL until the flow gets its first CNP or rate limit
 * @qp: the QP whose owner is told why packets do not leave, or NULL
 * @task: private: the sender's task, which is run when the flow may send again
 * @txq: private: the transmit queue that the flow last used, or NULL
 * @txq_mark: private: the value of &tern_txq.charged just after the flow's last skb
 * @class: private: a hash that is equal for the flows that share a transmit queue
 * @waiting: private: the entry in &tern_txq.waiting, which the lock of @txq guards
 *
 * The sender's lock guards the rest of a flow. For a QP, that is the lock of the side.
 */
struct tern_flow {
	struct tern_link *link;
	struct tern_av av;
	u32 features;
	u16 base_entropy;
	u16 entropy;
	u8 tclass;
	u8 priority;
	u8 ip_id;
	u8 link_header_len;
	u8 link_trailer_len;

	bool cnp_owed;
	bool bulk : 1;
	bool shallow : 1;
	u8 txq_limit;
	u32 last_cnp;
	struct tern_fallback fallback;
	struct tern_pacer *pacer;
	struct tern_wide *wide;
	const struct tern_qp *qp;
	struct tern_task *task;
	struct tern_txq *txq;
	u32 txq_mark;
	u32 class;
	struct list_head waiting;
};

/* Initialises a zeroed flow. */
static inline void tern_flow_init(struct tern_flow *flow, struct tern_link *link,
				  struct tern_task *task)
{
	flow->link = link;
	flow->task = task;
	INIT_LIST_HEAD(&flow->waiting);
}

/*
 * Gives a flow new addresses, and clears the extensions agreed for the old ones. The link layer
 * derives the base entropy from the QP numbers. @dest_qpn is 0 unless the flow is RC's or UC's.
 */
void tern_flow_set_av(struct tern_flow *flow, const struct tern_av *av, u32 src_qpn, u32 dest_qpn);

/* Returns whether the flow's last packet is known to be still in this host's queues. */
bool tern_flow_is_queued(const struct tern_flow *flow);

/* Releases all that a flow holds. Its task may be running until an RCU grace period has passed. */
void tern_flow_reset(struct tern_flow *flow);

/* Returns whether the flow's receiver accepts bursts of more than one packet. */
static inline bool tern_flow_bursts(const struct tern_flow *flow)
{
	return flow->features & TERN_FEATURE_BURSTS || flow->av.local;
}

/* Returns whether the current slice joins packets into bursts, which a fallback may prevent. */
static inline bool tern_flow_joins(const struct tern_flow *flow)
{
	return tern_flow_bursts(flow) && !flow->fallback.singly;
}

#endif /* TERN_FLOW_H */
