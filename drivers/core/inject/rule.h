/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One rule of <tern_inject.h>: which things it selects, and which of those it hits. These are
 * functions of their arguments alone, with no clock and no QP, so KUnit can drive them.
 */
#ifndef TERN_RULE_H
#define TERN_RULE_H

#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/math64.h>
#include <linux/sched.h>
#include <linux/siphash.h>
#include <linux/spinlock.h>
#include <linux/string.h>
#include <tern_inject.h>

struct tern_device;
struct tern_qp;

#define RULE_ATTR(name)		TERN_INJECT_A_##name
#define RULE_BIT(name)		BIT(RULE_ATTR(name))

/* The attributes that select QPs, that select their owners, and that say when to hit. */
#define RULE_QPS	(RULE_BIT(QPN) | RULE_BIT(NTH_QP) | RULE_BIT(QP_TYPE))
#define RULE_OWNERS	(RULE_BIT(PID) | RULE_BIT(COMMAND) | RULE_BIT(CONSUMER))
#define RULE_TRIGGERS	(RULE_BIT(NTH) | RULE_BIT(AFTER) | RULE_BIT(EVERY) | RULE_BIT(CHANCE))

#define PACKET_FAULTS	GENMASK(TERN_FAULT_DAMAGE, TERN_FAULT_DROP)
#define EVENT_FAULTS	GENMASK(TERN_NR_FAULTS - 1, TERN_FAULT_QP_FATAL)
#define DEVICE_FAULTS	GENMASK(TERN_NR_FAULTS - 1, TERN_FAULT_PORT_DOWN)
#define OUTAGE_FAULTS	(BIT(TERN_FAULT_PORT_DOWN) | BIT(TERN_FAULT_DEVICE_FATAL))

/* The owner of the management QPs, on which every connection depends. */
#define MANAGEMENT_CONSUMER	"ib_core"

#define RULE_TALLY_BITS	8

/**
 * struct tern_tally - a rule's counts, for one QP, one process or the whole rule
 * @seen: the number of things selected
 * @hits: the number of hits, toward &tern_rule.count
 * @until: the time, in nanoseconds, until which the last hit takes in all that is selected
 */
struct tern_tally {
	u64 seen;
	u64 hits;
	u64 until;
};

/**
 * struct tern_rule - a rule. Only the members from @lock on change once it is in the list.
 * @node: the entry in the list of rules, which is read under RCU
 * @gone: once the rule has left that list, its entry in a list of rules to free
 * @given: a bit for each attribute that the rule was added with
 * @id: the rule's number
 * @fault: the attribute FAULT
 * @value: the attribute VALUE
 * @kinds: the attribute KINDS, or its default
 * @direction: the attribute DIRECTION
 * @state: the attribute STATE
 * @qpn: the attribute QPN
 * @nth_qp: the attribute NTH_QP
 * @qp_type: the attribute QP_TYPE
 * @pid: the attribute PID
 * @nth: the attribute NTH
 * @after: the attribute AFTER
 * @every: the attribute EVERY
 * @chance: the attribute CHANCE
 * @seed: the attribute SEED
 * @count: the attribute COUNT, or its default; 0 for no limit
 * @duration: the attribute DURATION
 * @scope: the attribute SCOPE
 * @host_pid: the process's id in the host's PID namespace
 * @dev: the device that DEVICE names, or NULL. The rule goes before the device does.
 * @name: the attribute COMMAND or CONSUMER
 * @lock: guards the members that follow
 * @seen: the attribute SEEN
 * @hits: the attribute HITS
 * @unfit: the attribute UNFIT
 * @whole: the tally of the whole rule
 * @tally_count: the number of entries in @tallies
 * @tallies: a hash table of the tallies of QPs and processes
 */
struct tern_rule {
	struct list_head node;
	struct list_head gone;
	u32 given;
	u32 id;
	u32 fault;
	u32 value;
	u32 kinds;
	u32 direction;
	u32 state;
	u32 qpn;
	u32 nth_qp;
	u32 qp_type;
	u32 pid;
	u32 nth;
	u32 after;
	u32 every;
	u32 chance;
	u32 seed;
	u32 count;
	u32 duration;
	u32 scope;
	u32 host_pid;
	struct tern_device *dev;
	char name[TERN_INJECT_NAME_SIZE];

	spinlock_t lock; /* taken in any context */
	u64 seen;
	u64 hits;
	u64 unfit;
	struct tern_tally whole;
	u32 tally_count;
	struct hlist_head tallies[BIT(RULE_TALLY_BITS)];
};

/**
 * struct tern_subject - a request, a verb or a packet, as rules see it
 * @faults: a bit for each fault that such a thing can suffer
 * @kinds: the bit of its kind, as in the attribute KINDS; 0 if the faults know no kinds
 * @direction: a packet's direction
 * @state: for modify_qp, the state that is asked for; or U32_MAX
 * @dev: the device
 * @qp: the QP, or NULL
 * @known: those of %RULE_QPS whose members below are valid
 * @qpn: the QP's number
 * @nth_qp: the QP's place in the order of creation
 * @qp_type: the QP's type
 * @pid: the process, or 0 for a kernel consumer
 * @name: the process's command or the kernel consumer's module; NULL if the owner is unknown
 * @unfit: a bit for each of @faults that this very thing cannot suffer
 * @fits: returns whether the thing can suffer a rule's fault; NULL if it always can
 */
struct tern_subject {
	u32 faults;
	u32 kinds;
	u32 direction;
	u32 state;
	struct tern_device *dev;
	const struct tern_qp *qp;
	u32 known;
	u32 qpn;
	u32 nth_qp;
	u32 qp_type;
	u32 pid;
	const char *name;
	u32 unfit;
	bool (*fits)(const struct tern_rule *rule, const struct tern_subject *subject);
};

/* Returns whether a rule's event happens when the rule is added, and not at a request. */
static inline bool tern_rule_is_at_once(const struct tern_rule *rule)
{
	return BIT(rule->fault) & EVENT_FAULTS && !(rule->given & RULE_TRIGGERS);
}

static inline bool rule_selects_qp(const struct tern_rule *rule, const struct tern_subject *subject)
{
	return !(rule->given & RULE_QPS & ~subject->known) &&
	       (!(rule->given & RULE_BIT(QPN)) || rule->qpn == subject->qpn) &&
	       (!(rule->given & RULE_BIT(NTH_QP)) || rule->nth_qp == subject->nth_qp) &&
	       (!(rule->given & RULE_BIT(QP_TYPE)) || rule->qp_type == subject->qp_type);
}

/* The kernel keeps only the start of a long name. */
static inline bool rule_has_name(const struct tern_rule *rule, const char *name)
{
	return !strncmp(rule->name, name, TASK_COMM_LEN - 1);
}

static inline bool rule_selects_owner(const struct tern_rule *rule,
				      const struct tern_subject *subject)
{
	if (!subject->name)
		return !(rule->given & RULE_OWNERS);
	if (rule->given & RULE_BIT(CONSUMER))
		return !subject->pid && (!*rule->name || rule_has_name(rule, subject->name));
	if (rule->given & RULE_BIT(PID) && rule->host_pid != subject->pid)
		return false;
	return !(rule->given & RULE_BIT(COMMAND)) ||
	       (subject->pid && rule_has_name(rule, subject->name));
}

/* Nobody who writes "the third SEND" means to count the connection manager's. */
static inline bool rule_spares_management(const struct tern_rule *rule,
					  const struct tern_subject *subject)
{
	if (subject->pid || !subject->name || strcmp(subject->name, MANAGEMENT_CONSUMER))
		return false;
	if (BIT(rule->fault) & PACKET_FAULTS && rule->given & RULE_BIT(KINDS) &&
	    rule->kinds & BIT(TERN_PACKET_MAD))
		return false;
	return !(rule->given & (RULE_BIT(QPN) | RULE_BIT(QP_TYPE))) && !*rule->name;
}

/* Returns whether the rule's selectors match a subject's device, QP and owner. */
static inline bool tern_rule_covers(const struct tern_rule *rule,
				    const struct tern_subject *subject)
{
	return (!rule->dev || rule->dev == subject->dev) && rule_selects_qp(rule, subject) &&
	       rule_selects_owner(rule, subject) && !rule_spares_management(rule, subject);
}

static inline bool tern_rule_selects(const struct tern_rule *rule,
				     const struct tern_subject *subject)
{
	return BIT(rule->fault) & subject->faults && !tern_rule_is_at_once(rule) &&
	       (rule->kinds & subject->kinds || !subject->kinds) &&
	       rule->direction == subject->direction &&
	       (!(rule->given & RULE_BIT(STATE)) || rule->state == subject->state) &&
	       tern_rule_covers(rule, subject);
}

/*
 * Returns the random number of a QP's @position-th selected thing. It depends on nothing that
 * differs from run to run, such as the QP's number or the order in which two QPs get to work.
 */
static inline u64 tern_rule_draw(const struct tern_rule *rule, u32 nth_qp, u64 position)
{
	return siphash_2u64(nth_qp, position, &(siphash_key_t) { { rule->seed } });
}

/* Returns whether the thing that @tally has just counted is to be hit, and if so counts the hit. */
static inline bool tern_rule_strikes(const struct tern_rule *rule, struct tern_tally *tally,
				     u32 draw, u64 now)
{
	u32 every = rule->every ?: 1;
	u64 first = rule->nth ?: (u64)rule->after + every;
	u64 since_first = tally->seen - first;

	if (now < tally->until)
		return true;
	if (tally->seen < first || do_div(since_first, every) ||
	    (rule->count && tally->hits >= rule->count) ||
	    (rule->chance && reciprocal_scale(draw, TERN_INJECT_CERTAIN) >= rule->chance))
		return false;

	tally->hits++;
	if (!(BIT(rule->fault) & OUTAGE_FAULTS))
		tally->until = now + (u64)rule->duration * NSEC_PER_MSEC;
	return true;
}

/* Fills in the defaults of a rule whose attributes are in place. */
static inline void tern_rule_complete(struct tern_rule *rule)
{
	if (!(rule->given & RULE_BIT(KINDS)))
		rule->kinds = BIT(rule->fault) & (BIT(TERN_FAULT_REQUEST) | EVENT_FAULTS) ?
			      BIT(TERN_REQUEST_RECV) - 1 : U32_MAX;
	if (!(rule->given & RULE_BIT(VALUE)) && rule->fault == TERN_FAULT_STRICT)
		rule->value = TERN_STRICT_DELAY;
	/* A fault that lasts would otherwise start again as soon as it had ended. */
	if (!rule->count && (rule->nth || rule->duration) && !rule->every && !rule->chance)
		rule->count = 1;
}

#endif /* TERN_RULE_H */
