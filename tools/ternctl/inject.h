/* SPDX-License-Identifier: GPL-2.0-only */
/* A rule of "ternctl inject", and the words in which users write one. */
#ifndef TERNCTL_INJECT_H
#define TERNCTL_INJECT_H

#include <linux/types.h>
#include <stdbool.h>
#include <stdio.h>
#include <tern_inject.h>

#define ATTR(name)	TERN_INJECT_A_##name
#define BIT(n)		(1U << (n))

/* A rule's attributes, each in the place of its type. @given has a bit for each that it has. */
struct rule {
	__u32 given;
	__u32 number[TERN_INJECT_NR_ATTRIBUTES];
	const char *name[TERN_INJECT_NR_ATTRIBUTES];
};

static inline bool has(const struct rule *rule, enum tern_inject_attribute attribute)
{
	return rule->given & BIT(attribute);
}

static inline bool is_name(enum tern_inject_attribute attribute)
{
	return attribute >= ATTR(DEVICE) && attribute <= ATTR(CONSUMER);
}

static inline bool is_for_packets(const struct rule *rule)
{
	return rule->number[ATTR(FAULT)] >= TERN_FAULT_DROP &&
	       rule->number[ATTR(FAULT)] <= TERN_FAULT_DAMAGE;
}

static inline bool is_strict(const struct rule *rule)
{
	return rule->number[ATTR(FAULT)] == TERN_FAULT_STRICT;
}

/* A table ends with an empty entry. A value's first word is its name, and others are aliases. */
struct word {
	const char *text;
	__u32 value;
};

/* inject_words.c; the values of the last four tables have a bit for each kind */
extern const struct word fault_words[], option_words[], status_words[], direction_words[];
extern const struct word state_words[], type_words[], scope_words[];
extern const struct word request_words[], verb_words[], packet_words[], trait_words[];

const struct word *find_word(const struct word *table, const char *text);
const char *word_for(const struct word *table, __u32 value);
const char *all_words(const struct word *table);
const struct word *kind_words(const struct rule *rule);
const struct word *value_words(enum tern_inject_attribute attribute);

/* inject_parse.c; these exit with a message if the words are wrong */
void parse_rule(struct rule *rule, char **words, int count);
void parse_options(struct rule *rule, char **words, int count);

/* inject_print.c; the text is what parse_rule() takes */
void print_rule(FILE *to, const struct rule *rule);

#endif /* TERNCTL_INJECT_H */
