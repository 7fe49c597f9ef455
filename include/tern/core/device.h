/* SPDX-License-Identifier: GPL-2.0-only */
/* Devices and their ports, and the interface by which a driver adds a link type. */
#ifndef TERN_DEVICE_H
#define TERN_DEVICE_H

#include <linux/completion.h>
#include <linux/percpu.h>
#include <linux/tracepoint-defs.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_netlink.h>
#include <tern/core/counters.h>
#include <tern/core/number.h>
#include <tern/core/outage.h>

struct tern_av;
struct tern_device;
struct tern_layout;
struct tern_parent;
struct tern_raw_ops;
struct tern_transport;

/* IEEE has assigned Tern no OUI. This one is locally administered, so no vendor has it. */
#define TERN_VENDOR_ID		0x02544e

#define TERN_PORT		1
#define TERN_MAX_MESSAGE	SZ_2G
#define TERN_MAX_RD_ATOMIC	128
#define TERN_MAX_GROUPS		8192	/* multicast groups on a device */
#define TERN_MAX_GROUP_QPS	256	/* QPs in one multicast group */

/*
 * Flags for memory whose size a program chooses. At the limit of the program's cgroup the
 * allocation fails, and does not invoke the OOM killer.
 */
#define TERN_GFP_SIZED	(GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* The kinds of object whose number on a device is limited. */
enum tern_object {
	TERN_PD,
	TERN_MR,
	TERN_MW,
	TERN_AH,
	TERN_CQ,
	TERN_SRQ,
	TERN_XRCD,
	TERN_QP,
	TERN_NR_OBJECTS
};

/**
 * struct tern_driver - one link type of "rdma link add"
 * @link: the type's name, and the function that creates a device
 * @layout: the layout of the stock provider that binds to its devices
 * @libtern: the layout of Tern's own provider, which a context gets instead if it asks; or NULL
 * @transports: the QP types that its devices offer; ends with an empty entry
 * @raw: gives its devices raw packet QPs; or NULL
 * @ops: the module that owns its devices, and the verbs that describe their port
 * @counters: the hw_counters that its devices show, in order; ends with an empty entry. See
 *	<tern/core/counters.h>.
 * @last_qpn: the highest QP number that both its wire format and its layout can carry
 * @last_key: the highest memory key that both can carry
 * @trains_link: the driver decides the port's state, which otherwise follows the interface; see
 *	tern_port_update()
 * @programs_only: its devices serve no kernel consumers, and have no on-demand paging
 * @over_stream: its packets travel in a reliable stream, which hides a loss or a repeat
 * @resolve: fills in a zeroed address vector for a handle or a QP, and may not sleep. If this is
 *	NULL, its devices have no address handles, and their QPs take no address.
 * @cut_port: does what the link type needs, beyond tern_port_is_cut(), when an injected outage
 *	begins or ends. It may sleep, and may be NULL.
 * @release: undoes the driver's part of a device, however little of that was set up. The device
 *	has no objects left, and no lock is held.
 * @post_class: the lockdep class of its QPs' post locks. Each link type has its own classes, since
 *	one may run on top of another: a QP that sends over an IPoIB interface makes IPoIB post.
 * @send_class: the lockdep class of its QPs' send sides
 * @receive_class: the lockdep class of its QPs' receive sides
 */
struct tern_driver {
	struct rdma_link_ops link;
	const struct tern_layout *layout;
	const struct tern_layout *libtern;
	const struct tern_transport *transports;
	const struct tern_raw_ops *raw;
	const struct ib_device_ops *ops;
	const struct rdma_stat_desc *counters;
	u32 last_qpn;
	u32 last_key;
	bool trains_link;
	bool programs_only;
	bool over_stream;
	int (*resolve)(struct tern_device *dev, const struct rdma_ah_attr *attr,
		       struct tern_av *av);
	void (*cut_port)(struct tern_device *dev, bool cut);
	void (*release)(struct tern_device *dev);
	struct lock_class_key post_class, send_class, receive_class;
};

/**
 * struct tern_device - an adapter with one port, on one network interface
 * @ibdev: the device as ib_core knows it. If the driver gives it a parent before registration,
 *	that parent is taken for the NIC, with @vendor_id and @part_id as its PCI ids.
 * @driver: the device's link type
 * @vendor_id: the vendor id that the device reports; the driver may change it before registration
 * @part_id: the part id that the device reports; the driver may change it before registration
 * @parent: the stand-in for the NIC in sysfs
 * @netdev: the interface, which is held for the device's whole life
 * @net: the namespace of @netdev
 * @counters: the values of the hw_counters
 * @qps: the QPs by number; read under RCU
 * @qpn_secret: a random value that places the window from which most QP numbers are drawn
 * @mrs: the keys of memory regions and windows, by index; read under RCU
 * @xrc_srqs: the XRC SRQs by number; read under RCU
 * @next_ah: where the search for an unused address handle number starts
 * @qp_list_lock: guards @qp_list
 * @qp_list: all the device's QPs
 * @objects: the number of objects of each kind
 * @node: the entry in the list of all devices
 * @setup_done: completed once registration has succeeded or been given up
 * @removal: unregisters the device
 * @leaving: ib_uverbs is about to wait for the commands that are running, and let go of the device
 * @active: the port state that was last announced; see tern_port_update()
 * @outages: the number of times that the port has gone down
 * @grace_end: when the current grace period ends, in jiffies; see tern_port_in_grace()
 * @outage: what injected events have done to the device
 * @plain_ops: the device's verbs, without the wrappers by which a rule can fail them
 */
struct tern_device {
	struct ib_device ibdev;
	struct tern_driver *driver;
	u32 vendor_id;
	u32 part_id;
	struct tern_parent *parent;
	struct net_device *netdev;
	struct net *net;
	struct tern_counters __percpu *counters;
	struct rhashtable qps;
	u32 qpn_secret;
	struct rhashtable mrs;
	struct rhashtable xrc_srqs;

	u32 next_ah;
	struct mutex qp_list_lock; /* innermost of the mutexes */
	struct list_head qp_list;
	atomic_t objects[TERN_NR_OBJECTS];

	struct list_head node;
	struct completion setup_done;
	struct work_struct removal;
	bool leaving;
	bool active;
	u32 outages;
	u64 grace_end;
	struct tern_outage outage;

	typeof_member(struct ib_device, ops) plain_ops;
};

static inline struct tern_device *to_tern_device(struct ib_device *ibdev)
{
	return container_of(ibdev, struct tern_device, ibdev);
}

DECLARE_TRACEPOINT(tern_trouble);
void tern_trace_error_counter(const struct tern_device *dev, unsigned int counter, u32 n);

/* For an ordinary counter that is a constant, this compiles to one per-CPU add. */
static inline void tern_count_add(struct tern_device *dev, unsigned int counter, u32 n)
{
	this_cpu_add(dev->counters->value[counter], n);
	if (counter >= TERN_FIRST_ERROR_COUNTER && tracepoint_enabled(tern_trouble))
		tern_trace_error_counter(dev, counter, n);
}

static inline void tern_count(struct tern_device *dev, unsigned int counter)
{
	tern_count_add(dev, counter, 1);
}

static inline bool tern_port_is_up(const struct tern_device *dev)
{
	return netif_running(dev->netdev) && netif_carrier_ok(dev->netdev) &&
	       !tern_outage_holds(&dev->outage);
}

/**
 * tern_port_update() - tell consumers and QPs whether the port is active
 * @dev: the device
 * @up: the port is active
 *
 * The core calls this under RTNL as the interface changes, unless the driver has
 * &tern_driver.trains_link. Such a driver calls it itself, in any context, one call at a time.
 */
void tern_port_update(struct tern_device *dev, bool up);

/* Dispatches any other event of the port to consumers. Callable in any context. */
void tern_port_announce(struct tern_device *dev, enum ib_event_type type);

/**
 * tern_port_in_grace() - tell whether an outage of this port excuses a timeout
 * @dev: the device
 * @for_program: the QP belongs to a program, and by default gets no grace
 *
 * Return: true for the first outage_grace seconds of an outage, and for a few seconds after an
 * outage that ended within that time. A timeout then costs no retry.
 */
bool tern_port_in_grace(const struct tern_device *dev, bool for_program);

/**
 * tern_port_describe() - fill in what a port takes from its interface
 * @dev: the device
 * @attr: receives the state, the speed, and the attributes that all link types have in common
 *
 * Return: the interface's speed in Mb/s, or 0 if it has none.
 */
u32 tern_port_describe(struct tern_device *dev, struct ib_port_attr *attr);

/* This serves as the query_pkey verb of a port that has no partitions. */
int tern_query_default_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey);

void tern_driver_register(struct tern_driver *driver);

/**
 * tern_driver_unregister() - withdraw a link type and remove its devices
 * @driver: the link type. The core does not use it again once this returns.
 */
void tern_driver_unregister(struct tern_driver *driver);

/**
 * tern_device_alloc() - allocate a device on an interface
 * @driver: the link type. An interface can have one device of each type.
 * @netdev: the interface
 * @size: the size of the driver's structure, which begins with a &struct tern_device
 *
 * Return: a device to pass to tern_device_register() or tern_device_abandon(),
 * or an ERR_PTR().
 */
struct tern_device *tern_device_alloc(struct tern_driver *driver,
				      struct net_device *netdev, size_t size);

/**
 * tern_device_register() - offer a device to programs and kernel consumers
 * @dev: the device. The caller may not use it afterwards, whatever the result: on failure it has
 *	been freed, and on success anyone may remove it.
 * @name: the device's name
 *
 * Return: 0 or a negative errno.
 */
int tern_device_register(struct tern_device *dev, const char *name);

/* Frees a device that will not be registered. This calls &tern_driver.release. */
void tern_device_abandon(struct tern_device *dev);

/**
 * tern_device_of() - tell Tern's devices from other drivers'
 * @ibdev: any RDMA device
 *
 * Return: the Tern device, or NULL.
 */
struct tern_device *tern_device_of(struct ib_device *ibdev);

#endif /* TERN_DEVICE_H */
