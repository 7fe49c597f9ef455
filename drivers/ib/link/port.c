// SPDX-License-Identifier: GPL-2.0-only
/*
 * A port's life cycle, and the changes of PortState that follow the cable: from Down to Initialize
 * when link training succeeds, and back to Down when the peer leaves or falls silent. The subnet
 * manager takes the port on to Armed and Active, in management/port_info.c.
 */
#include "port.h"

#define HELLO_INTERVAL		(HZ / 4)
#define MAX_SILENT_INTERVALS	12

#define INFINITE_HOQ_LIFE	31

void fabric_port_set_state(struct fabric_port *port, enum ib_port_state state)
{
	enum ib_port_state old = port->state;

	lockdep_assert_held(&port->lock);

	WRITE_ONCE(port->state, state);
	if (state != old && port->ops->state_changed)
		port->ops->state_changed(port, old);
}

/*
 * Takes the link down if it is up, tells the peer, and starts training again. Call this whenever
 * the port becomes usable or unusable.
 */
void fabric_port_retrain(struct fabric_port *port)
{
	lockdep_assert_held(&port->lock);

	if (port->training.up)
		fabric_count(port, FABRIC_LINK_DOWNED, 1);
	fabric_training_restart(&port->training, get_random_u32() ?: 1);
	fabric_port_set_state(port, IB_PORT_DOWN);
	fabric_queues_purge(port);

	set_bit(FABRIC_PENDING_HELLO, &port->pending);
	fabric_tx_schedule(port);
	if (fabric_port_is_usable(port))
		mod_timer(&port->hello_timer, jiffies + HELLO_INTERVAL);
}

/* Sends the periodic hello, and gives up on a peer that has been silent for too long. */
static void port_hello_timeout(struct timer_list *timer)
{
	struct fabric_port *port = container_of(timer, struct fabric_port, hello_timer);

	spin_lock(&port->lock);
	if (port->training.peer_session && ++port->silent_intervals > MAX_SILENT_INTERVALS)
		fabric_port_retrain(port);
	if (fabric_port_is_usable(port)) {
		set_bit(FABRIC_PENDING_HELLO, &port->pending);
		mod_timer(timer, jiffies + HELLO_INTERVAL);
	}
	spin_unlock(&port->lock);
	fabric_tx_run(port);
}

/*
 * Returns the result of fabric_training_admit(), after noting that the peer is alive and counting
 * any lost frames. Call under the port's lock.
 */
int fabric_port_admit(struct fabric_port *port, const u8 *from,
		      const struct tern_cable_header *header)
{
	int lost = fabric_training_admit(&port->training, from, header);

	if (lost >= 0)
		port->silent_intervals = 0;
	if (unlikely(lost > 0))
		fabric_count(port, FABRIC_SYMBOL_ERRORS, lost);
	return lost;
}

static void port_link_up(struct fabric_port *port)
{
	for (u8 vl = 0; vl < FABRIC_VLS; vl++)
		fabric_credit_restart(&port->queues[vl].credit);
	fabric_port_set_state(port, IB_PORT_INIT);
}

static void port_report_third_port(struct fabric_port *port, const u8 *from)
{
	fabric_drop(port, FABRIC_RCV_ERRORS, TERN_WHY(CABLE_FRAME_INVALID, port->number));
	if (!port->warned_third_port)
		netdev_warn(port->packet_type.dev,
			    "tern: ignoring %pM: a cable joins two ports, and %pM was first\n",
			    from, port->training.peer);
	port->warned_third_port = true;
}

/* Call under the port's lock. */
void fabric_port_receive_hello(struct fabric_port *port, const u8 *from,
			       const struct tern_cable_hello *hello)
{
	enum fabric_hello_verdict verdict;

	if (!fabric_port_is_usable(port))
		return;

	verdict = fabric_training_hello(&port->training, from, hello);
	if (verdict == FABRIC_HELLO_PEER_LEFT) {
		fabric_port_retrain(port);
		verdict = fabric_training_hello(&port->training, from, hello);
	}
	if (verdict == FABRIC_HELLO_THIRD_PORT)
		port_report_third_port(port, from);
	if (verdict != FABRIC_HELLO_RESPOND && verdict != FABRIC_HELLO_ACCEPT)
		return;

	fabric_port_admit(port, from, &hello->header);
	if (verdict == FABRIC_HELLO_RESPOND)
		set_bit(FABRIC_PENDING_HELLO, &port->pending);
	if (!port->training.up)
		return;
	if (port->state == IB_PORT_DOWN)
		port_link_up(port);
	for (u8 vl = 0; vl < TERN_CABLE_DATA_LANES; vl++)
		fabric_credit_update(&port->queues[vl].credit, hello->credits[vl]);
}

/*
 * Initializes a zeroed port, whose members from @ops to @forwards the caller has set. @inputs is
 * the number of SLtoVLMappingTables. The port must be stopped and freed even if this fails.
 */
int fabric_port_init(struct fabric_port *port, u32 inputs)
{
	int err = fabric_tx_init(port);

	port->state = port->number ? IB_PORT_DOWN : IB_PORT_ACTIVE;
	port->settings = (struct fabric_settings) { IB_MTU_4096, FABRIC_VL_CAP, INFINITE_HOQ_LIFE };
	port->pkeys[0] = IB_DEFAULT_PKEY_FULL;
	spin_lock_init(&port->rx_lock);
	spin_lock_init(&port->lock);
	timer_setup(&port->hello_timer, port_hello_timeout, 0);

	port->sl_to_vl = kcalloc(inputs, sizeof(*port->sl_to_vl), GFP_KERNEL);
	return port->sl_to_vl ? err : -ENOMEM;
}

/* The port must have no cable. Its task may go on running for an RCU grace period. */
void fabric_port_stop(struct fabric_port *port)
{
	tern_meter_detach(&port->meter);
	timer_delete_sync(&port->hello_timer);
	timer_delete_sync(&port->tick_timer);
	tern_task_kill(&port->tx_task);
}

void fabric_port_free(struct fabric_port *port)
{
	kfree_skb(port->reassembly.skb);
	tern_meter_close(&port->meter);
	kfree(port->sl_to_vl);
}
