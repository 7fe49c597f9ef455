/* SPDX-License-Identifier: GPL-2.0-only */
/* The state in which injected events have left a device; see drivers/core/inject/outage.c. */
#ifndef TERN_OUTAGE_H
#define TERN_OUTAGE_H

#include <linux/list.h>

/**
 * struct tern_hold - one rule's hold on a device
 * @rule: the rule's number, or 0 if there is no hold
 * @until: when the hold ends by itself, in jiffies; or 0 for never
 */
struct tern_hold {
	u32 rule;
	u64 until;
};

/**
 * struct tern_outage - what injected events have done to a device
 * @down: the port is down
 * @dead: the device has had a fatal error, and so its port is down too
 * @node: the entry in the list of the devices that rules may name
 * @told_cut: the driver and the consumers have been told that the port is down
 * @told_dead: the consumers have been told of the fatal error
 * @has_victims: a CQ, an SRQ or the device has failed, and the QPs that use it have yet to
 * @gid_changed: the consumers are yet to be told of a change to the GIDs
 */
struct tern_outage {
	struct tern_hold down;
	struct tern_hold dead;
	struct list_head node;
	bool told_cut;
	bool told_dead;
	bool has_victims;
	bool gid_changed;
};

static inline bool tern_outage_holds(const struct tern_outage *outage)
{
	return READ_ONCE(outage->down.rule) || READ_ONCE(outage->dead.rule);
}

#endif /* TERN_OUTAGE_H */
