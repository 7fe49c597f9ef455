// SPDX-License-Identifier: GPL-2.0-only
/* Turns the attributes of a rule back into words. */
#include <string.h>

#include "inject.h"

/* The words for several kinds come first in their tables, and so are preferred. */
static void print_kinds(FILE *to, const struct rule *rule)
{
	__u32 left = has(rule, ATTR(KINDS)) ? rule->number[ATTR(KINDS)] : request_words[0].value;
	char separator = ' ';

	for (const struct word *word = kind_words(rule); word->text; word++) {
		if ((left & word->value) != word->value)
			continue;
		fprintf(to, "%c%s", separator, word->text);
		left &= ~word->value;
		separator = ',';
	}
}

static void print_time(FILE *to, unsigned long long us)
{
	if (us % 1000)
		fprintf(to, " %lluus", us);
	else if (us % 1000000)
		fprintf(to, " %llums", us / 1000);
	else
		fprintf(to, " %llus", us / 1000000);
}

static void print_option(FILE *to, const struct rule *rule, const struct word *option)
{
	enum tern_inject_attribute attribute = option->value;
	__u32 number = rule->number[attribute];

	fprintf(to, " %s", option->text);
	if (is_name(attribute))
		fprintf(to, " %s", *rule->name[attribute] ? rule->name[attribute] : "any");
	else if (value_words(attribute))
		fprintf(to, " %s", word_for(value_words(attribute), number));
	else if (attribute == ATTR(KINDS))
		print_kinds(to, rule);
	else if (attribute == ATTR(DURATION))
		print_time(to, number * 1000ULL);
	else if (attribute == ATTR(CHANCE))
		fprintf(to, " %.9g%%", number * 100.0 / TERN_INJECT_CERTAIN);
	else
		fprintf(to, " %u", number);
}

/* Prints all that comes before the options. Returns whether that includes the kinds. */
static bool print_fault(FILE *to, const struct rule *rule)
{
	__u32 fault = rule->number[ATTR(FAULT)], value = rule->number[ATTR(VALUE)];
	bool bare_kinds = is_for_packets(rule) || is_strict(rule);

	if (fault == TERN_FAULT_REQUEST || fault == TERN_FAULT_VERB) {
		fputs("fail", to);
		print_kinds(to, rule);
		if (fault == TERN_FAULT_REQUEST)
			fprintf(to, " %s", word_for(status_words, value));
		else if (strerrorname_np(value))
			fprintf(to, " %s", strerrorname_np(value));
		else
			fprintf(to, " %u", value);
		return true;
	}

	fputs(word_for(fault_words, fault), to);
	if (fault == TERN_FAULT_DELAY)
		print_time(to, value);
	if (bare_kinds && has(rule, ATTR(KINDS)))
		print_kinds(to, rule);
	if (is_strict(rule) && has(rule, ATTR(VALUE))) {
		fputs(" delay", to);
		print_time(to, value);
	}
	if (has(rule, ATTR(DIRECTION)))
		fprintf(to, " %s", word_for(direction_words, rule->number[ATTR(DIRECTION)]));
	return bare_kinds;
}

void print_rule(FILE *to, const struct rule *rule)
{
	__u32 left = rule->given & ~(print_fault(to, rule) ? BIT(ATTR(KINDS)) : 0);

	for (const struct word *option = option_words; option->text; option++) {
		if (left & BIT(option->value))
			print_option(to, rule, option);
		left &= ~BIT(option->value);
	}
}
