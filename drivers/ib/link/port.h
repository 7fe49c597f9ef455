/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A port of an HCA, a switch or a router: InfiniBand's link layer over one cable. A cable is an
 * Ethernet interface that carries the frames of <tern_cable.h>.
 *
 * The link layer knows nothing of nodes or of management, and calls up only through
 * &struct fabric_port_ops. Its files are listed at the end of this header, lowest first. Each
 * calls only the files before it.
 */
#ifndef TERN_IB_PORT_H
#define TERN_IB_PORT_H

#include <tern/core/engine.h>
#include <tern/core/why.h>
#include <tern/packet/meter.h>
#include <tern_reasons/fabric.h>
#include <tern_reasons/link.h>

#include "arbiter.h"
#include "burst.h"
#include "credit.h"
#include "training.h"

#define FABRIC_PKEYS	128
#define FABRIC_VL_CAP	5	/* VL0 to VL14, in the encoding of PortInfo's VLCap */

struct fabric_port;

/*
 * A port's counters, named as in PortCounters and PortCountersExtended. The first eight are in the
 * order of PortCountersExtended. A function that decides whether to drop a burst returns the
 * counter that is to record the drop, or FABRIC_NO_DROP.
 */
enum fabric_counter {
	FABRIC_XMIT_DATA,		/* in words of four bytes, as is the next */
	FABRIC_RCV_DATA,
	FABRIC_XMIT_PKTS,
	FABRIC_RCV_PKTS,
	FABRIC_UNICAST_XMIT_PKTS,
	FABRIC_UNICAST_RCV_PKTS,
	FABRIC_MULTICAST_XMIT_PKTS,
	FABRIC_MULTICAST_RCV_PKTS,

	FABRIC_SYMBOL_ERRORS,		/* frames that the cable has lost */
	FABRIC_LINK_DOWNED,
	FABRIC_RCV_ERRORS,
	FABRIC_RCV_SWITCH_RELAY_ERRORS,
	FABRIC_XMIT_DISCARDS,
	FABRIC_XMIT_CONSTRAINT_ERRORS,
	FABRIC_RCV_CONSTRAINT_ERRORS,
	FABRIC_EXCESSIVE_BUFFER_OVERRUNS,
	FABRIC_VL15_DROPPED,
	FABRIC_XMIT_WAIT,		/* in microseconds */
	FABRIC_NR_COUNTERS,
	FABRIC_NO_DROP = FABRIC_NR_COUNTERS
};

/* Bit numbers in a port's @pending. A lower bit means that the peer is due that VL's credit. */
enum {
	FABRIC_PENDING_HELLO = FABRIC_VLS,
	FABRIC_PENDING_HELLO_REQUEST,	/* a hello that asks for a hello in return */
};

/**
 * struct fabric_queue - one virtual lane of a port
 * @bursts: the bursts that wait to be transmitted
 * @credit: the VL's flow control, in both directions
 * @hoq_ticks: the number of ticks for which the burst at the head of the queue has not moved
 * @hoq_expiries: the number of consecutive bursts that have been discarded for exceeding HOQLife
 * @stalled_until: the time, in jiffies, until which the VL is stalled and discards all bursts
 */
struct fabric_queue {
	struct sk_buff_head bursts;
	struct fabric_credit credit;
	u32 hoq_ticks;
	u8 hoq_expiries;
	u64 stalled_until;
};

/**
 * struct fabric_reassembly - the burst that a port is putting together from frames
 * @skb: the burst, or NULL between bursts
 * @received: the number of the burst's bytes that have arrived
 * @packet_end: the offset at which the packet that is arriving ends
 * @vcrc: the CRC register after the bytes of that packet that have arrived
 * @bad_vcrc: an earlier packet of the burst had a wrong VCRC
 * @vl: the VL that the burst's first frame named
 */
struct fabric_reassembly {
	struct sk_buff *skb;
	u32 received;
	u32 packet_end;
	u32 vcrc;
	bool bad_vcrc;
	u8 vl;
};

/**
 * struct fabric_settings - the link parameters that the subnet manager sets, encoded as in PortInfo
 * @neighbor_mtu: NeighborMTU, an &enum ib_mtu
 * @operational_vls: OperationalVLs, from 1 for one data VL to 5 for fifteen
 * @hoq_life: HOQLife, which limits how long a burst may stay at the head of its queue
 * @vl_stall_count: VLStallCount, the number of consecutive HOQLife expiries that stall a VL
 * @enforce_inbound: PartitionEnforcementInbound; arriving packets need a P_Key of the port's
 * @enforce_outbound: PartitionEnforcementOutbound; leaving packets need a P_Key of the port's
 */
struct fabric_settings {
	u8 neighbor_mtu;
	u8 operational_vls;
	u8 hoq_life;
	u8 vl_stall_count;
	bool enforce_inbound;
	bool enforce_outbound;
};

/**
 * struct fabric_port_ops - the calls from a port to its node, made with bottom halves disabled
 * @receive: consumes a burst that has passed the link layer's checks
 * @state_changed: reports a change of PortState, under the port's lock; may be NULL
 */
struct fabric_port_ops {
	void (*receive)(struct fabric_port *port, struct sk_buff *skb,
			const struct fabric_headers *headers);
	void (*state_changed)(struct fabric_port *port, enum ib_port_state old);
};

/**
 * struct fabric_port - one end of a cable, or a switch's management port 0, which has no cable
 * @ops: the node's callbacks
 * @node: the node that has this port; opaque to the link layer
 * @endport: the addresses at which the node is reached through this port; opaque to the link layer
 * @node_name: the name of the node, for the records of its drops
 * @number: the port's number in its node
 * @forwards: the node is a switch or a router, so a received burst may wait in another port's queue
 * @netdev: the cable, or NULL; changed under RTNL
 * @packet_type: receives the cable's frames
 * @plugged: the entry in the list of all ports that have a cable
 * @peer_is_local: the cable is one end of a veth pair, and the other end is a port's cable too;
 *	changed under RTNL
 * @rx_lock: guards @reassembly, and keeps received bursts in order until they are delivered
 * @reassembly: the burst that is arriving
 * @lock: guards the members from @mtu to @wait_start
 * @mtu: the cable's MTU, or 0 if there is no cable that works
 * @disabled: the subnet manager has set PortPhysicalState to Disabled
 * @state: PortState, an &enum ib_port_state; may be read without the lock
 * @settings: the subnet manager's parameters; may be read without the lock
 * @training: the state of link training
 * @silent_intervals: the number of hello intervals since the last frame from the peer
 * @cut: an injected outage keeps the cable from working; guarded by RTNL
 * @warned_third_port: the log already says that a third port is on the cable
 * @arbiter: chooses among the data VLs
 * @queues: indexed by VL
 * @queued_vls: a bit for each VL that has bursts
 * @moved_vls: a bit for each VL whose queue has a new head, or has sent, since the last tick
 * @tx_running: a CPU is handing frames to the interface
 * @tx_throttled: @meter is too high for more data frames
 * @tx_cpu: the CPU that sent the frames that @meter counts
 * @wait_start: the time since which bursts have waited and none has left, or 0; for PortXmitWait
 * @pending: atomic bits for the hellos and credit updates that are due
 * @meter: counts the port's frames that are still in the host's queues
 * @tx_task: runs the transmitter when it cannot run at once
 * @hello_timer: sends hellos while the port is usable
 * @tick_timer: ages the queues while bursts wait
 * @sl_to_vl: the SLtoVLMappingTables. Each has four bits for each SL, with SL0 at the top. A
 *	switch's port has a table for each input port, and any other port has one.
 * @pkeys: the P_Key table; changed, like @sl_to_vl, under the node's lock
 * @counters: indexed by &enum fabric_counter
 */
struct fabric_port {
	const struct fabric_port_ops *ops;
	struct fabric_node *node;
	struct fabric_endport *endport;
	const char *node_name;
	u8 number;
	bool forwards;
	struct net_device __rcu *netdev;
	struct packet_type packet_type;
	struct list_head plugged;
	bool peer_is_local;

	spinlock_t rx_lock; /* taken before all other spinlocks */
	struct fabric_reassembly reassembly;

	spinlock_t lock; /* taken after the node's lock and a QP's locks */
	u16 mtu;
	bool disabled;
	u8 state;
	struct fabric_settings settings;
	struct fabric_training training;
	u8 silent_intervals;
	bool cut;
	bool warned_third_port;
	struct fabric_arbiter arbiter;
	struct fabric_queue queues[FABRIC_VLS];
	u16 queued_vls;
	u16 moved_vls;
	bool tx_running;
	bool tx_throttled;
	int tx_cpu;
	ktime_t wait_start;

	unsigned long pending;
	struct tern_meter meter;
	struct tern_task tx_task;
	struct timer_list hello_timer;
	struct timer_list tick_timer;

	u64 *sl_to_vl;
	u16 pkeys[FABRIC_PKEYS];
	atomic64_t counters[FABRIC_NR_COUNTERS];
};

/**
 * struct fabric_held_credit - the receive buffer space of a burst that is being forwarded
 * @port: the input port, which gets the credit back once every copy of the burst has left
 * @copies: the number of copies that still wait; more than one only for multicast
 * @cost: the amount of credit
 * @vl: the VL on which the burst arrived
 */
struct fabric_held_credit {
	struct fabric_port *port;
	refcount_t copies;
	u32 cost;
	u8 vl;
};

static inline void fabric_count(struct fabric_port *port, enum fabric_counter counter, u32 n)
{
	atomic64_add(n, &port->counters[counter]);
}

/* @data is FABRIC_XMIT_DATA or FABRIC_RCV_DATA, and selects the direction of all three counters. */
static inline void fabric_count_traffic(struct fabric_port *port, enum fabric_counter data,
					u32 len, u32 packets, bool multicast)
{
	fabric_count(port, data, (len - packets * FABRIC_VCRC_LEN) / 4);
	fabric_count(port, data + FABRIC_XMIT_PKTS, packets);
	data += multicast ? FABRIC_MULTICAST_XMIT_PKTS : FABRIC_UNICAST_XMIT_PKTS;
	fabric_count(port, data, packets);
}

static inline u8 fabric_port_data_vls(const struct fabric_port *port)
{
	return min(1 << (READ_ONCE(port->settings.operational_vls) - 1), TERN_CABLE_DATA_LANES);
}

/* Returns whether a data burst is within the port's OperationalVLs and NeighborMTU. */
static inline bool fabric_port_can_carry(const struct fabric_port *port, const struct sk_buff *skb,
					 u8 vl)
{
	u32 mtu = ib_mtu_enum_to_int(READ_ONCE(port->settings.neighbor_mtu));

	return vl < fabric_port_data_vls(port) &&
	       fabric_burst(skb)->packet_len <= mtu + FABRIC_MAX_OVERHEAD;
}

static inline bool fabric_port_is_usable(const struct fabric_port *port)
{
	return port->mtu && !port->disabled;
}

static inline enum ib_port_phys_state fabric_port_phys_state(const struct fabric_port *port)
{
	if (READ_ONCE(port->state) != IB_PORT_DOWN)
		return IB_PORT_PHYS_STATE_LINK_UP;
	return READ_ONCE(port->disabled) ? IB_PORT_PHYS_STATE_DISABLED : IB_PORT_PHYS_STATE_POLLING;
}

/*
 * Has the engine run the port's transmitter, and takes no port's lock. To keep frames in order, the
 * transmitter stays on its CPU while any of its frames are in the host's queues.
 */
static inline void fabric_tx_schedule(struct fabric_port *port)
{
	int cpu = tern_meter_read(&port->meter) ? READ_ONCE(port->tx_cpu) : raw_smp_processor_id();

	tern_task_schedule_on(&port->tx_task, cpu);
}

/* drop.c */
__cold enum fabric_counter fabric_explain(const struct fabric_port *port,
					  enum fabric_counter counter, struct tern_why why);
__cold enum fabric_counter fabric_explain_burst(const struct fabric_port *port,
						const struct sk_buff *skb,
						enum fabric_counter counter, struct tern_why why);
__cold void fabric_drop(struct fabric_port *port, enum fabric_counter counter, struct tern_why why);
__cold struct tern_why fabric_port_carry_why(const struct fabric_port *port,
					     const struct sk_buff *skb, u8 sl, u8 vl);
__cold struct tern_why fabric_port_partition_why(const struct fabric_port *port,
						 const struct sk_buff *skb,
						 const struct fabric_headers *headers);
__cold struct tern_why fabric_port_lid_why(const struct fabric_port *port,
					   const struct fabric_headers *headers);

/* queue.c */
void fabric_burst_release_credit(struct sk_buff *skb);
void fabric_burst_consume(struct sk_buff *skb);
void fabric_burst_drop(struct sk_buff *skb, struct fabric_port *port, enum fabric_counter reason);
__cold void fabric_burst_refuse(struct sk_buff *skb, struct fabric_port *port,
				enum fabric_counter counter, struct tern_why why);
enum fabric_counter fabric_queue_add(struct fabric_port *port, u8 input, struct sk_buff *skb,
				     const struct fabric_headers *headers);
struct sk_buff *fabric_queue_pop(struct fabric_port *port, u8 vl);
void fabric_queues_purge(struct fabric_port *port);
void fabric_queues_arm_tick(struct fabric_port *port);
void fabric_queues_age(struct fabric_port *port);

/* offload.c */
bool fabric_offload_is_usable(const struct fabric_port *port);
void fabric_offload_mark(struct sk_buff *frame, u32 room, u32 count);
void fabric_offload_init(void);
void fabric_offload_exit(void);

/* tx.c */
int fabric_tx_init(struct fabric_port *port);
void fabric_tx_run(struct fabric_port *port);
void fabric_tx_goodbye(struct fabric_port *port);
bool fabric_port_send(struct fabric_port *port, u8 input, struct sk_buff *skb,
		      const struct fabric_headers *headers);

/* port.c */
int fabric_port_init(struct fabric_port *port, u32 inputs);
void fabric_port_stop(struct fabric_port *port);
void fabric_port_free(struct fabric_port *port);
void fabric_port_set_state(struct fabric_port *port, enum ib_port_state state);
void fabric_port_retrain(struct fabric_port *port);
int fabric_port_admit(struct fabric_port *port, const u8 *from,
		      const struct tern_cable_header *header);
void fabric_port_receive_hello(struct fabric_port *port, const u8 *from,
			       const struct tern_cable_hello *hello);

/* rx.c */
int fabric_rx_frame(struct sk_buff *frame, struct net_device *netdev, struct packet_type *type,
		    struct net_device *orig_netdev);

/* cable.c */
int fabric_cable_plug(struct fabric_port *port, struct net_device *netdev,
		      struct netlink_ext_ack *extack);
void fabric_cable_unplug(struct fabric_port *port);
void fabric_cable_cut(struct fabric_port *port, bool cut);
int fabric_cables_init(void);
void fabric_cables_exit(void);

#endif /* TERN_IB_PORT_H */
