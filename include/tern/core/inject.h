/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Faults on demand, as the layers above the core see them. Every hook is behind tern_injecting(),
 * so it costs nothing while there is no rule. <tern_inject.h> describes the rules.
 */
#ifndef TERN_INJECT_H
#define TERN_INJECT_H

#include <linux/jump_label.h>
#include <tern/core/device.h>
#include <tern_inject.h>

struct tern_qp;

DECLARE_STATIC_KEY_FALSE(tern_inject_key);

static __always_inline bool tern_injecting(void)
{
	return static_branch_unlikely(&tern_inject_key);
}

/* Returns whether an injected outage keeps the port from carrying anything, even to itself. */
static inline bool tern_port_is_cut(const struct tern_device *dev)
{
	return tern_injecting() && tern_outage_holds(&dev->outage);
}

/**
 * struct tern_hit - a rule's decision that something suffers its fault
 * @rule: the rule's number
 * @fault: the rule's fault
 * @value: the fault's operand
 * @kinds: the rule's kinds
 * @duration: the rule's duration in milliseconds, or 0
 * @random: a number that depends only on the rule's seed, and on which of a QP's things is hit
 */
struct tern_hit {
	u32 rule;
	enum tern_fault fault;
	u32 value;
	u32 kinds;
	u32 duration;
	u32 random;
};

/* Returns whether any rule could hit a packet that goes this way through the device. */
bool tern_inject_wants_packets(const struct tern_device *dev, enum tern_direction direction);

/**
 * tern_inject_packet() - count a packet in the rules that select it
 * @dev: the device that the packet leaves or reaches
 * @qp: the device's own QP that the packet is from or for, or NULL. It need not be locked.
 * @direction: which way the packet goes
 * @kind: the kind of packet
 * @unfit: a bit for each &enum tern_fault that this packet cannot suffer
 * @hit: receives the fault of the oldest rule that hits the packet
 *
 * Return: whether a rule hits the packet.
 */
bool tern_inject_packet(struct tern_device *dev, const struct tern_qp *qp,
			enum tern_direction direction, enum tern_packet_kind kind, u32 unfit,
			struct tern_hit *hit);

/* Returns whether a rule asks for strict mode for a QP, and if so fills in @hit. */
bool tern_inject_is_strict(const struct tern_qp *qp, struct tern_hit *hit);

/* Returns whether strict mode gives this process's CQs exactly the depth that it asks for. */
bool tern_inject_narrows_cqs(struct tern_device *dev);

#endif /* TERN_INJECT_H */
