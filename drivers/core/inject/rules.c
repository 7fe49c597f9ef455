// SPDX-License-Identifier: GPL-2.0-only
/*
 * The list of rules, oldest first, and the counting of what they select. Hooks read the list under
 * RCU, and the static key is on exactly while the list has a rule.
 */
#include <linux/hash.h>
#include <linux/jhash.h>
#include <linux/rculist.h>
#include <linux/slab.h>

#include "inject.h"

/* A rule that is counting for this many QPs and processes selects no further ones. */
#define MAX_TALLIES	SZ_64K

#define KEY_OF_QP	BIT_ULL(63)
#define KEY_OF_CONSUMER	BIT_ULL(62)

struct keyed_tally {
	struct hlist_node node;
	u64 key;
	struct tern_tally tally;
};

DEFINE_STATIC_KEY_FALSE(tern_inject_key);
EXPORT_SYMBOL_GPL(tern_inject_key);

DEFINE_MUTEX(tern_inject_lock); /* see inject.h */
LIST_HEAD(tern_rules);

/* Gives a rule its number, and puts it in the list. Returns 0 or -ENOSPC. */
int tern_rules_add(struct tern_rule *rule)
{
	struct tern_rule *other;
	static u32 last_id;
	u32 count = 0;

	lockdep_assert_held(&tern_inject_lock);

	list_for_each_entry(other, &tern_rules, node)
		count++;
	if (count == TERN_INJECT_MAX_RULES || last_id == U32_MAX)
		return -ENOSPC;

	rule->id = ++last_id;
	spin_lock_init(&rule->lock);
	list_add_tail_rcu(&rule->node, &tern_rules);
	static_branch_inc(&tern_inject_key);
	return 0;
}

/* Moves a rule to @gone, for tern_rules_free(). Hooks may use it for another RCU grace period. */
void tern_rules_unlink(struct tern_rule *rule, struct list_head *gone)
{
	lockdep_assert_held(&tern_inject_lock);

	list_del_rcu(&rule->node);
	list_add(&rule->gone, gone);
}

void tern_rules_free(struct list_head *gone)
{
	struct tern_rule *rule, *next_rule;
	struct keyed_tally *entry;
	struct hlist_node *next;

	list_for_each_entry_safe(rule, next_rule, gone, gone) {
		for (u32 i = 0; i < ARRAY_SIZE(rule->tallies); i++)
			hlist_for_each_entry_safe(entry, next, &rule->tallies[i], node)
				kfree(entry);
		kfree(rule);
		static_branch_dec(&tern_inject_key);
	}
}

static u64 tally_key_of_qp(const struct tern_qp *qp)
{
	return KEY_OF_QP | (u64)qp->dev->ibdev.index << 24 | qp->qpn;
}

/* A subject with no QP counts for its process, and one with no owner for the whole rule. */
static u64 tally_key(const struct tern_subject *subject, enum tern_scope scope)
{
	if (scope == TERN_PER_QP && subject->qp)
		return tally_key_of_qp(subject->qp);
	if (scope == TERN_PER_RULE || !subject->name)
		return 0;
	return subject->pid ?: KEY_OF_CONSUMER | jhash(subject->name, strlen(subject->name), 0);
}

static struct keyed_tally *tally_find(struct tern_rule *rule, u64 key)
{
	struct keyed_tally *entry;

	hlist_for_each_entry(entry, &rule->tallies[hash_64(key, RULE_TALLY_BITS)], node)
		if (entry->key == key)
			return entry;
	return NULL;
}

/* Returns the tally with @key, which may be a new one; or NULL if there is no room for that. */
static struct tern_tally *tally_get(struct tern_rule *rule, u64 key)
{
	struct keyed_tally *entry;

	if (!key)
		return &rule->whole;
	entry = tally_find(rule, key);
	if (!entry && rule->tally_count < MAX_TALLIES) {
		entry = kzalloc_obj(*entry, GFP_ATOMIC | __GFP_NOWARN);
		if (!entry)
			return NULL;
		entry->key = key;
		hlist_add_head(&entry->node, &rule->tallies[hash_64(key, RULE_TALLY_BITS)]);
		rule->tally_count++;
	}
	return entry ? &entry->tally : NULL;
}

/* Frees the tallies of a QP that is being destroyed, so that its number starts afresh. */
void tern_rules_forget_qp(const struct tern_qp *qp)
{
	struct keyed_tally *entry;
	struct tern_rule *rule;

	rcu_read_lock();
	list_for_each_entry_rcu(rule, &tern_rules, node) {
		spin_lock_irq(&rule->lock);
		entry = tally_find(rule, tally_key_of_qp(qp));
		if (entry) {
			hlist_del(&entry->node);
			kfree(entry);
			rule->tally_count--;
		}
		spin_unlock_irq(&rule->lock);
	}
	rcu_read_unlock();
}

/* Describes something of @qp's, which may be NULL. */
struct tern_subject tern_subject_of(struct tern_device *dev, const struct tern_qp *qp, u32 faults,
				    u32 kinds)
{
	struct tern_subject subject = {
		.faults = faults, .kinds = kinds, .state = U32_MAX, .dev = dev, .qp = qp,
	};

	if (qp) {
		subject.known = RULE_QPS;
		subject.qpn = qp->qpn;
		subject.nth_qp = qp->ordinal;
		subject.qp_type = qp->type;
		subject.pid = qp->owner.pid;
		subject.name = qp->owner.name;
	}
	return subject;
}

struct tern_hit tern_rule_hit(const struct tern_rule *rule)
{
	return (struct tern_hit) {
		.rule = rule->id,
		.fault = rule->fault,
		.value = rule->value,
		.kinds = rule->kinds,
		.duration = rule->duration,
	};
}

/*
 * Counts a selected subject, and returns whether the rule hits it. Without @hit it only counts.
 * Random numbers always follow the QP's own count, which does not depend on other QPs' progress.
 */
static bool rule_count(struct tern_rule *rule, const struct tern_subject *subject,
		       struct tern_hit *hit)
{
	bool draws = rule->chance || BIT(rule->fault) & (PACKET_FAULTS | BIT(TERN_FAULT_STRICT));
	struct tern_tally *tally, *own;
	u64 draw;

	if (BIT(rule->fault) & subject->unfit || (subject->fits && !subject->fits(rule, subject))) {
		rule->unfit++;
		return false;
	}
	tally = tally_get(rule, tally_key(subject, rule->scope));
	own = draws ? tally_get(rule, tally_key(subject, TERN_PER_QP)) : tally;
	if (!tally || !own)
		return false;

	rule->seen++;
	tally->seen++;
	if (own != tally)
		own->seen++;
	draw = tern_rule_draw(rule, subject->nth_qp, own->seen);
	if (!hit || !tern_rule_strikes(rule, tally, draw, rule->duration ? ktime_get_ns() : 0))
		return false;

	rule->hits++;
	*hit = tern_rule_hit(rule);
	hit->random = upper_32_bits(draw);
	return true;
}

/* Counts a subject in every rule that selects it. Only the oldest rule that would hit it does. */
bool tern_rules_consult(const struct tern_subject *subject, struct tern_hit *hit)
{
	struct tern_rule *rule;
	unsigned long flags;
	bool found = false;

	rcu_read_lock();
	list_for_each_entry_rcu(rule, &tern_rules, node) {
		if (!tern_rule_selects(rule, subject))
			continue;
		spin_lock_irqsave(&rule->lock, flags);
		found |= rule_count(rule, subject, found ? NULL : hit);
		spin_unlock_irqrestore(&rule->lock, flags);
	}
	rcu_read_unlock();
	return found;
}

bool tern_inject_wants_packets(const struct tern_device *dev, enum tern_direction direction)
{
	struct tern_rule *rule;
	bool wanted = false;

	rcu_read_lock();
	list_for_each_entry_rcu(rule, &tern_rules, node)
		wanted |= BIT(rule->fault) & PACKET_FAULTS && rule->direction == direction &&
			  (!rule->dev || rule->dev == dev);
	rcu_read_unlock();
	return wanted;
}
EXPORT_SYMBOL_GPL(tern_inject_wants_packets);

bool tern_inject_packet(struct tern_device *dev, const struct tern_qp *qp,
			enum tern_direction direction, enum tern_packet_kind kind, u32 unfit,
			struct tern_hit *hit)
{
	struct tern_subject subject = tern_subject_of(dev, qp, PACKET_FAULTS, BIT(kind));

	subject.direction = direction;
	subject.unfit = unfit;
	return tern_rules_consult(&subject, hit);
}
EXPORT_SYMBOL_GPL(tern_inject_packet);

bool tern_inject_is_strict(const struct tern_qp *qp, struct tern_hit *hit)
{
	struct tern_subject subject = tern_subject_of(qp->dev, qp, BIT(TERN_FAULT_STRICT), 0);

	return tern_rules_consult(&subject, hit);
}

/* A CQ is no hit, so that a rule counts the QPs that it has made strict. */
bool tern_inject_narrows_cqs(struct tern_device *dev)
{
	struct tern_subject subject = tern_subject_of(dev, NULL, BIT(TERN_FAULT_STRICT),
						      BIT(TERN_STRICT_DEPTHS));
	struct tern_owner owner = tern_current_owner();
	struct tern_rule *rule;
	bool selected = false;

	subject.pid = owner.pid;
	subject.name = owner.name;
	rcu_read_lock();
	list_for_each_entry_rcu(rule, &tern_rules, node)
		selected |= tern_rule_selects(rule, &subject);
	rcu_read_unlock();
	return selected;
}
