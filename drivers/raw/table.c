// SPDX-License-Identifier: GPL-2.0-only
/*
 * The table of rules, which is a tuple space search: rules with one priority and one mask form a
 * group, and a frame is looked up in a hash table once for each group. So the cost of a frame does
 * not grow with the number of rules.
 */
#include <linux/rculist.h>
#include <linux/rhashtable.h>
#include <tern/compat.h>
#include <tern_reasons/link.h>

#include "table.h"

struct raw_group {
	struct list_head node;
	struct raw_shape shape;
	u32 nr_rules;
	struct rcu_head rcu;
};

static const struct rhashtable_params rule_params = {
	.head_offset = offsetof(struct raw_rule, node),
	.key_offset = offsetof(struct raw_rule, key),
	.key_len = sizeof(struct raw_key),
	.automatic_shrinking = true,
};

int raw_table_init(struct raw_table *table)
{
	for (int class = 0; class < RAW_NR_CLASSES; class++)
		INIT_LIST_HEAD(&table->groups[class]);
	return rhltable_init(&table->rules, &rule_params);
}

void raw_table_destroy(struct raw_table *table)
{
	WARN_ON_ONCE(table->nr_rules);
	rhltable_destroy(&table->rules);
}

/* Returns the group with this shape. A new group goes behind the older ones of its rank. */
static struct raw_group *table_get_group(struct raw_table *table, const struct raw_shape *shape)
{
	struct list_head *next;
	struct raw_group *group;

	list_for_each(next, &table->groups[shape->class]) {
		group = list_entry(next, struct raw_group, node);
		if (group->shape.rank > shape->rank)
			break;
		if (group->shape.rank == shape->rank &&
		    !memcmp(&group->shape.mask, &shape->mask, sizeof(shape->mask)))
			return group;
	}

	if (table->nr_groups == RAW_MAX_GROUPS)
		return NULL;
	group = kzalloc_obj(*group, GFP_KERNEL_ACCOUNT);
	if (!group)
		return NULL;
	group->shape = *shape;
	list_add_tail_rcu(&group->node, next);
	table->nr_groups++;
	return group;
}

static void table_remove_empty_group(struct raw_table *table, struct raw_group *group)
{
	if (group->nr_rules)
		return;
	list_del_rcu(&group->node);
	table->nr_groups--;
	kfree_rcu(group, rcu);
}

static struct tern_why table_check_twins(struct raw_table *table, const struct raw_rule *rule)
{
	struct rhlist_head *twins, *at;
	const struct raw_rule *twin;
	bool exists = false;
	u32 count = 0;

	rcu_read_lock();
	twins = rhltable_lookup(&table->rules, &rule->key, rule_params);
	rhl_for_each_entry_rcu(twin, at, twins, node) {
		exists |= twin->target == rule->target;
		count++;
	}
	rcu_read_unlock();

	if (exists)
		return TERN_WHY(RULE_EXISTS);
	if (count >= RAW_MAX_TWINS)
		return TERN_WHY(RAW_LIMIT, RAW_MAX_TWINS, TERN_RAW_TWIN_RULES);
	return TERN_NOTHING_WRONG;
}

/* Adds a rule, or returns why it cannot. */
struct tern_why raw_table_insert(struct raw_table *table, const struct raw_shape *shape,
				 struct raw_rule *rule)
{
	struct raw_group *group;
	struct tern_why why;

	if (table->nr_rules == RAW_MAX_RULES)
		return TERN_WHY(RAW_LIMIT, RAW_MAX_RULES, TERN_RAW_RULES);
	if (!shape->traps && table->nr_untrapping == RAW_MAX_UNTRAPPING)
		return TERN_WHY(RAW_LIMIT, RAW_MAX_UNTRAPPING, TERN_RAW_UNTRAPPING_RULES);
	group = table_get_group(table, shape);
	if (!group && table->nr_groups == RAW_MAX_GROUPS)
		return TERN_WHY(RAW_LIMIT, RAW_MAX_GROUPS, TERN_RAW_RULE_GROUPS);
	if (!group)
		return TERN_WHY(NO_KERNEL_MEMORY);

	rule->key.group = group;
	why = table_check_twins(table, rule);
	if (!why.reason && rhltable_insert(&table->rules, &rule->node, rule_params))
		why = TERN_WHY(NO_KERNEL_MEMORY);
	if (why.reason) {
		table_remove_empty_group(table, group);
		return why;
	}
	group->nr_rules++;
	table->nr_rules++;
	table->nr_untrapping += !shape->traps;
	return TERN_NOTHING_WRONG;
}

/* A search may still find the rule until an RCU grace period has passed. */
void raw_table_remove(struct raw_table *table, struct raw_rule *rule)
{
	struct raw_group *group = rule->key.group;

	rhltable_remove(&table->rules, &rule->node, rule_params);
	table->nr_untrapping -= !group->shape.traps;
	table->nr_rules--;
	group->nr_rules--;
	table_remove_empty_group(table, group);
}

/*
 * Calls @hit for the rules of a class that match a frame, by rank, up to the first rule that traps
 * the frame and that rule's twins. Returns whether the frame was trapped. Call under RCU.
 */
bool raw_table_match(struct raw_table *table, enum raw_class class, const struct raw_fields *fields,
		     void (*hit)(const struct raw_rule *rule, void *data), void *data)
{
	struct rhlist_head *twins, *at;
	const struct raw_rule *rule;
	struct raw_group *group;
	struct raw_key key;

	list_for_each_entry_rcu(group, &table->groups[class], node) {
		key.group = group;
		for (unsigned int i = 0; i < ARRAY_SIZE(fields->words); i++)
			key.value.words[i] = fields->words[i] & group->shape.mask.words[i];

		twins = rhltable_lookup(&table->rules, &key, rule_params);
		rhl_for_each_entry_rcu(rule, at, twins, node)
			hit(rule, data);
		if (twins && group->shape.traps)
			return true;
	}
	return false;
}
