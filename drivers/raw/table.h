/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Flow rules, and the table that finds a frame's rules. The verbs call a rule a flow, but in Tern a
 * flow is a stream of packets from one sender. Nothing here knows a QP or an interface.
 */
#ifndef TERN_RAW_TABLE_H
#define TERN_RAW_TABLE_H

#include <linux/rhashtable-types.h>
#include <tern/core/why.h>
#include <tern_reasons/raw.h>

#include "headers.h"

struct ib_flow_attr;

/*
 * A device's limits. A frame costs a look-up for each group, and is copied at most once for each
 * rule that does not trap, for each twin of the rule that traps it, and for each sniffer.
 */
#define RAW_MAX_RULES		16384
#define RAW_MAX_GROUPS		64
#define RAW_MAX_TWINS		64
#define RAW_MAX_UNTRAPPING	32

/* Each class of rules is searched by itself. */
enum raw_class {
	RAW_NORMAL,
	RAW_DEFAULT,
	RAW_SNIFFER,
	RAW_NR_CLASSES
};

/**
 * struct raw_shape - what the rules of one group have in common
 * @mask: the bits of a frame's fields that the rules compare
 * @class: the class of the rules
 * @rank: groups of a lower rank are searched first
 * @traps: a frame that matches goes no further
 */
struct raw_shape {
	struct raw_fields mask;
	enum raw_class class;
	u32 rank;
	bool traps;
};

/**
 * struct raw_key - what a frame is looked up by. Rules with the same key are twins.
 * @value: the fields, under the group's mask
 * @group: the group
 */
struct raw_key {
	struct raw_fields value;
	struct raw_group *group;
};

/**
 * struct raw_rule - a rule in a table
 * @node: the entry in &raw_table.rules
 * @key: the frames that match
 * @target: where those frames go. The table only compares this pointer.
 * @tag: the flow tag for their completions
 * @drops: they go nowhere instead
 */
struct raw_rule {
	struct rhlist_head node;
	struct raw_key key;
	void *target;
	u32 tag;
	bool drops;
};

/**
 * struct raw_table - a device's rules; read under RCU, and changed under its owner's lock
 * @rules: all rules, by key
 * @groups: the groups of each class, by rank
 * @nr_rules: the number of rules
 * @nr_groups: the number of groups
 * @nr_untrapping: the number of rules that let a frame go on
 */
struct raw_table {
	struct rhltable rules;
	struct list_head groups[RAW_NR_CLASSES];
	u32 nr_rules;
	u32 nr_groups;
	u32 nr_untrapping;
};

static inline bool raw_table_has(const struct raw_table *table, enum raw_class class)
{
	return !list_empty(&table->groups[class]);
}

/* spec.c */
struct tern_why raw_specs_translate(const struct ib_flow_attr *attr, struct raw_shape *shape,
				    struct raw_rule *rule);

/* table.c */
int raw_table_init(struct raw_table *table);
void raw_table_destroy(struct raw_table *table);
struct tern_why raw_table_insert(struct raw_table *table, const struct raw_shape *shape,
				 struct raw_rule *rule);
void raw_table_remove(struct raw_table *table, struct raw_rule *rule);
bool raw_table_match(struct raw_table *table, enum raw_class class, const struct raw_fields *fields,
		     void (*hit)(const struct raw_rule *rule, void *data), void *data);

#endif /* TERN_RAW_TABLE_H */
