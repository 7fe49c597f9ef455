// SPDX-License-Identifier: GPL-2.0-only
/*
 * A port's output queues, one for each virtual lane: which bursts may join them, and how a burst
 * that cannot leave is discarded. Switches and routers follow PortInfo's rules for the head of a
 * queue (HOQ), which are HOQLife and VLStallCount.
 */
#include <tern/ibta/hca.h>

#include "port.h"

/*
 * Credit bounds the bursts that are forwarded, and the transport bounds most of those that the node
 * makes itself. These limits catch the rest.
 */
#define MAX_LOCAL_BURSTS	4096
#define MAX_VL15_BURSTS		256

#define TICK_MS			20
#define HELLO_REQUEST_TICKS	4	/* for how long a blocked VL asks for credit at each tick */

/* A burst's lifetime is the unit times two to the power of HOQLife. Higher values never expire. */
#define HOQ_LIFE_UNIT_NS	4096ULL
#define MAX_FINITE_HOQ_LIFE	19
#define STALL_LIFETIMES		8

/* Ends a burst's hold on the credit of its input port, if it has one. Takes no port's lock. */
void fabric_burst_release_credit(struct sk_buff *skb)
{
	struct fabric_held_credit *held = fabric_burst(skb)->held_credit;

	fabric_burst(skb)->held_credit = NULL;
	if (!held || !refcount_dec_and_test(&held->copies))
		return;
	if (fabric_credit_free(&held->port->queues[held->vl].credit, held->cost)) {
		set_bit(held->vl, &held->port->pending);
		fabric_tx_schedule(held->port);
	}
	kfree(held);
}

void fabric_burst_consume(struct sk_buff *skb)
{
	fabric_burst_release_credit(skb);
	consume_skb(skb);
}

/* Frees a burst, and adds its unsent packets to a counter of @port. */
void fabric_burst_drop(struct sk_buff *skb, struct fabric_port *port, enum fabric_counter reason)
{
	fabric_count(port, reason, fabric_burst_packets(skb));
	fabric_burst_release_credit(skb);
	kfree_skb(skb);
}

/* Does the same, and says why. */
void fabric_burst_refuse(struct sk_buff *skb, struct fabric_port *port, enum fabric_counter counter,
			 struct tern_why why)
{
	fabric_burst_drop(skb, port, fabric_explain(port, counter, why));
}

/* Explains queue_append()'s refusal, and returns @counter. */
static __cold noinline enum fabric_counter queue_refuse(struct fabric_port *port,
							struct sk_buff *skb, u8 vl,
							enum fabric_counter counter)
{
	struct tern_why why = TERN_WHY(LANE_FULL, vl, port->number);

	if (counter != FABRIC_VL15_DROPPED && port->state != IB_PORT_ACTIVE)
		why = TERN_WHY(PORT_NOT_ACTIVE, port->number, port->state);
	else if (time_is_after_jiffies64(port->queues[vl].stalled_until))
		why = TERN_WHY(LANE_STALLED, vl, port->number);
	return fabric_explain_burst(port, skb, counter, why);
}

/* Appends a burst to a VL's queue, unless the port's state or the queue's length forbids that. */
static enum fabric_counter queue_append(struct fabric_port *port, struct sk_buff *skb, u8 vl)
{
	struct fabric_queue *queue = &port->queues[vl];
	u32 len = skb_queue_len(&queue->bursts);

	if (vl == FABRIC_VL15) {
		if (port->state == IB_PORT_DOWN)
			return queue_refuse(port, skb, vl, FABRIC_XMIT_DISCARDS);
		if (len >= MAX_VL15_BURSTS)
			return queue_refuse(port, skb, vl, FABRIC_VL15_DROPPED);
	} else if (port->state != IB_PORT_ACTIVE || time_is_after_jiffies64(queue->stalled_until) ||
		   (len >= MAX_LOCAL_BURSTS && !fabric_burst(skb)->held_credit)) {
		return queue_refuse(port, skb, vl, FABRIC_XMIT_DISCARDS);
	}

	__skb_queue_tail(&queue->bursts, skb);
	if (!len)
		port->moved_vls |= BIT(vl);
	port->queued_vls |= BIT(vl);
	return FABRIC_NO_DROP;
}

/*
 * Maps a burst's SL to a VL, gives the packets their headers, and queues the burst. The parameters
 * are those of fabric_port_send(). Unless the result is FABRIC_NO_DROP, the caller drops the burst.
 */
enum fabric_counter fabric_queue_add(struct fabric_port *port, u8 input, struct sk_buff *skb,
				     const struct fabric_headers *headers)
{
	struct fabric_burst *burst = fabric_burst(skb);
	enum fabric_counter reason;
	u8 vl = fabric_vl(headers), sl = fabric_sl(headers);

	if (vl != FABRIC_VL15) {
		vl = (READ_ONCE(port->sl_to_vl[input]) >> (60 - 4 * sl)) & 0xf;
		if (!fabric_port_can_carry(port, skb, vl))
			return fabric_explain_burst(port, skb, FABRIC_XMIT_DISCARDS,
						    fabric_port_carry_why(port, skb, sl, vl));
		if (READ_ONCE(port->settings.enforce_outbound) &&
		    tern_pkey_find(port->pkeys, FABRIC_PKEYS, fabric_burst_pkey(skb, headers)) < 0)
			return fabric_explain_burst(port, skb, FABRIC_XMIT_CONSTRAINT_ERRORS,
						    fabric_port_partition_why(port, skb, headers));
	}

	if (!burst->has_headers || vl != fabric_vl(headers)) {
		struct fabric_headers mapped = *headers;

		fabric_set_vl(&mapped, vl);
		fabric_burst_write_headers(skb, &mapped);
	}
	burst->multicast = fabric_lid_is_multicast(be16_to_cpu(headers->dlid));

	spin_lock(&port->lock);
	reason = queue_append(port, skb, vl);
	spin_unlock(&port->lock);
	return reason;
}

/* Removes the burst at the head of a queue, which must not be empty, and returns it. */
struct sk_buff *fabric_queue_pop(struct fabric_port *port, u8 vl)
{
	struct fabric_queue *queue = &port->queues[vl];

	lockdep_assert_held(&port->lock);

	queue->hoq_ticks = 0;
	if (skb_queue_len(&queue->bursts) == 1)
		port->queued_vls &= ~BIT(vl);
	return __skb_dequeue(&queue->bursts);
}

static void queue_discard_head(struct fabric_port *port, u8 vl, struct tern_why why)
{
	fabric_burst_refuse(fabric_queue_pop(port, vl), port, FABRIC_XMIT_DISCARDS, why);
}

/* Discards every queued burst. Call under the port's lock. */
void fabric_queues_purge(struct fabric_port *port)
{
	while (port->queued_vls)
		queue_discard_head(port, __ffs(port->queued_vls),
				   TERN_WHY(LINK_WENT_DOWN, port->number));
	port->wait_start = 0;
}

/*
 * Discards the head of a queue if it has outlived HOQLife. After VLStallCount consecutive expiries
 * the VL is stalled: it discards its whole queue, and for a while every burst that comes.
 */
static void queue_expire_head(struct fabric_port *port, u8 vl)
{
	const struct fabric_settings *settings = &port->settings;
	u64 lifetime = HOQ_LIFE_UNIT_NS << settings->hoq_life;
	struct fabric_queue *queue = &port->queues[vl];

	if (settings->hoq_life > MAX_FINITE_HOQ_LIFE ||
	    (u64)queue->hoq_ticks * TICK_MS * NSEC_PER_MSEC < lifetime)
		return;

	queue_discard_head(port, vl, TERN_WHY(HOQ_LIFE_EXPIRED, vl, port->number));
	if (!settings->vl_stall_count || ++queue->hoq_expiries < settings->vl_stall_count)
		return;
	queue->hoq_expiries = 0;
	queue->stalled_until = get_jiffies_64() + nsecs_to_jiffies64(STALL_LIFETIMES * lifetime);
	while (port->queued_vls & BIT(vl))
		queue_discard_head(port, vl, TERN_WHY(LANE_STALLED, vl, port->number));
}

/* Call under the port's lock, whenever bursts are left waiting. */
void fabric_queues_arm_tick(struct fabric_port *port)
{
	if (!timer_pending(&port->tick_timer))
		mod_timer(&port->tick_timer, jiffies + msecs_to_jiffies(TICK_MS));
}

/*
 * Ages each queue that has not moved by one tick. Call under the port's lock. Lifetimes are counted
 * in ticks and not by a clock, so that a pause of the whole host does not look like a stall.
 */
void fabric_queues_age(struct fabric_port *port)
{
	unsigned long blocked = port->queued_vls & ~port->moved_vls, vl;

	port->moved_vls = 0;
	for_each_set_bit(vl, &blocked, FABRIC_VLS) {
		/* The frame that granted credit may be lost, and the next hello far off. */
		if (++port->queues[vl].hoq_ticks <= HELLO_REQUEST_TICKS && !port->tx_throttled)
			set_bit(FABRIC_PENDING_HELLO_REQUEST, &port->pending);
		if (port->forwards)
			queue_expire_head(port, vl);
	}
	if (port->queued_vls)
		fabric_queues_arm_tick(port);
	else
		port->wait_start = 0;
}
