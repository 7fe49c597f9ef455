// SPDX-License-Identifier: GPL-2.0-only
/* Turns the words of a rule into its attributes. The kernel decides whether they go together. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "inject.h"
#include "ternctl.h"

#define MAX_ERRNO	EHWPOISON

struct reader {
	char **next, **end;
};

static const char *peek(const struct reader *reader)
{
	return reader->next < reader->end ? *reader->next : "";
}

static const char *take(struct reader *reader, const char *after, const char *what)
{
	if (reader->next == reader->end)
		errx(EXIT_USAGE, "'%s' needs %s", after, what);
	return *reader->next++;
}

/* Passes over a word that only makes the rule read better. */
static void skip(struct reader *reader, const char *filler)
{
	if (!strcmp(peek(reader), filler))
		reader->next++;
}

static void set(struct rule *rule, enum tern_inject_attribute attribute, __u32 number)
{
	rule->given |= BIT(attribute);
	rule->number[attribute] = number;
}

static __u32 parse_word(const struct word *table, const char *text, const char *what)
{
	const struct word *word = find_word(table, text);

	if (!word)
		errx(EXIT_USAGE, "'%s' is no %s; there are: %s", text, what, all_words(table));
	return word->value;
}

/* Returns the bits of a list with commas, or 0 if any of its words is not in the table. */
static __u32 find_kinds(const struct word *table, const char *list)
{
	char *rest = strdupa(list);
	__u32 kinds = 0;

	while (rest) {
		const struct word *word = find_word(table, strsep(&rest, ","));

		if (!word)
			return 0;
		kinds |= word->value;
	}
	return kinds;
}

static __u32 parse_kinds(const struct rule *rule, const char *list)
{
	__u32 kinds = find_kinds(kind_words(rule), list);

	if (!kinds)
		errx(EXIT_USAGE, "'%s' is not among: %s", list, all_words(kind_words(rule)));
	return kinds;
}

/* Reads the decimal number that @text starts with, or returns -1. */
static double read_decimal(const char *text, char **end)
{
	double number = strtod(text, end);

	return *end > text && (size_t)(*end - text) <= strspn(text, "0123456789.e-") ? number : -1;
}

/* Returns the time in units of @unit microseconds. */
static __u32 parse_time(const char *text, const char *what, __u32 unit, __u32 most,
			const char *range)
{
	static const struct word units[] = {
		{ "us", 1 }, { "ms", 1000 }, { "s", 1000000 }, { "min", 60000000 }, {}
	};
	char *end;
	double time = read_decimal(text, &end);
	const struct word *word = find_word(units, end);

	if (time < 0 || !word)
		errx(EXIT_USAGE, "'%s' needs a time with a unit, such as 20ms or 1.5s, not '%s'",
		     what, text);
	time = time * word->value / unit + 0.5;
	if (time < 1 || time > most + 0.5)
		errx(EXIT_USAGE, "'%s' must be from %s, not '%s'", what, range, text);
	return time;
}

static __u32 parse_chance(const char *text)
{
	char *end;
	double chance = read_decimal(text, &end) * TERN_INJECT_CERTAIN;

	if (*end == '%') {
		chance /= 100;
		end++;
	}
	if (*end || chance < 0.5 || chance > TERN_INJECT_CERTAIN)
		errx(EXIT_USAGE, "a probability is above 0 and at most 1, or 100%%; not '%s'",
		     text);
	return chance + 0.5;
}

static __u32 parse_errno(const char *text)
{
	if (isdigit((unsigned char)*text))
		return parse_number(text, "an errno", 1, MAX_ERRNO);
	if (!strcasecmp(text, "ENOTSUP"))
		text = "EOPNOTSUPP";
	for (int number = 1; number <= MAX_ERRNO; number++)
		if (!strcasecmp(text, strerrorname_np(number) ?: "?"))
			return number;
	errx(EXIT_USAGE, "'%s' is no errno; a verb fails with one such as ENOMEM or EINVAL", text);
}

static const char *parse_name(enum tern_inject_attribute attribute, const char *option,
			      const char *name)
{
	/* The kernel knows a program by the last part of its path. */
	if (attribute == ATTR(COMMAND) && strchr(name, '/'))
		name = strrchr(name, '/') + 1;
	if (!*name || strlen(name) >= TERN_INJECT_NAME_SIZE)
		errx(EXIT_USAGE, "'%s' needs a name of 1 to %d bytes", option,
		     TERN_INJECT_NAME_SIZE - 1);
	return attribute == ATTR(CONSUMER) && !strcmp(name, "any") ? "" : name;
}

static __u32 parse_value(const struct rule *rule, enum tern_inject_attribute attribute,
			 const char *option, const char *text)
{
	switch (attribute) {
	case ATTR(KINDS):
		return parse_kinds(rule, text);
	case ATTR(STATE):
		return parse_word(state_words, text, "state that a QP can be given");
	case ATTR(QP_TYPE):
		return parse_word(type_words, text, "type of QP");
	case ATTR(SCOPE):
		return parse_word(scope_words, text, "thing to count for");
	case ATTR(CHANCE):
		return parse_chance(text);
	case ATTR(DURATION):
		return parse_time(text, option, 1000, 24 * 3600 * 1000, "1ms to a day");
	case ATTR(QPN):
		return parse_number(text, option, 0, 0xffffff);
	case ATTR(PID):
		return parse_number(text, option, 1, INT32_MAX);
	case ATTR(AFTER):
	case ATTR(SEED):
		return parse_number(text, option, 0, UINT32_MAX);
	default:
		return parse_number(text, option, 1, UINT32_MAX);
	}
}

/* A packet's kinds and direction need no word before them. */
static bool parse_packet_word(struct rule *rule, const char *text)
{
	const struct word *direction = find_word(direction_words, text);
	__u32 kinds = find_kinds(packet_words, text);

	if (direction && !has(rule, ATTR(DIRECTION)))
		set(rule, ATTR(DIRECTION), direction->value);
	else if (kinds)
		set(rule, ATTR(KINDS), rule->number[ATTR(KINDS)] | kinds);
	else
		return false;
	return true;
}

/* Nor do the traits of strict mode. A word that is no option is taken for a list of them. */
static bool parse_strict_word(struct rule *rule, const char *text, struct reader *reader)
{
	if (!strcasecmp(text, "delay") && !has(rule, ATTR(VALUE)))
		set(rule, ATTR(VALUE), parse_time(take(reader, text, "a time"), text, 1,
						  TERN_STRICT_MAX_DELAY, "1us to 100ms"));
	else if (*text != '-' && !find_word(option_words, text))
		set(rule, ATTR(KINDS), rule->number[ATTR(KINDS)] | parse_kinds(rule, text));
	else
		return false;
	return true;
}

void parse_options(struct rule *rule, char **words, int count)
{
	struct reader reader = { words, words + count };

	while (reader.next < reader.end) {
		const char *option = *reader.next++, *text;
		enum tern_inject_attribute attribute;

		if (is_for_packets(rule) && parse_packet_word(rule, option))
			continue;
		if (is_strict(rule) && parse_strict_word(rule, option, &reader))
			continue;
		attribute = parse_word(option_words, option + (strncmp(option, "--", 2) ? 0 : 2),
				       "option of a rule");
		if (has(rule, attribute))
			errx(EXIT_USAGE, "'%s' says again what the rule has already said", option);
		text = take(&reader, option, "a value");
		if (is_name(attribute))
			rule->name[attribute] = parse_name(attribute, option, text);
		set(rule, attribute,
		    is_name(attribute) ? 0 : parse_value(rule, attribute, option, text));
	}
}

static void parse_failure(struct rule *rule, struct reader *reader)
{
	const char *what = take(reader, "fail", "a request or a verb, such as write or reg_mr");
	__u32 requests = find_kinds(request_words, what), verbs = find_kinds(verb_words, what);
	const char *text;

	if (!requests && !verbs)
		errx(EXIT_USAGE, "cannot fail '%s'; name either requests: %s\nor verbs: %s", what,
		     all_words(request_words), all_words(verb_words));
	set(rule, ATTR(FAULT), verbs ? TERN_FAULT_VERB : TERN_FAULT_REQUEST);
	if (requests != request_words[0].value)
		set(rule, ATTR(KINDS), requests | verbs);

	skip(reader, "with");
	skip(reader, verbs ? "errno" : "status");
	if (reader->next == reader->end || find_word(option_words, peek(reader)))
		errx(EXIT_USAGE, "'fail %s' needs %s right after it: %s", what,
		     verbs ? "an errno" : "a status",
		     verbs ? "ENOMEM, EINVAL, EIO or any other" : all_words(status_words));
	text = *reader->next++;
	if (verbs)
		set(rule, ATTR(VALUE), parse_errno(text));
	else if (isdigit((unsigned char)*text))
		set(rule, ATTR(VALUE), parse_number(text, "a status", 1, 21));
	else
		set(rule, ATTR(VALUE), parse_word(status_words, text, "status of a failure"));
}

void parse_rule(struct rule *rule, char **words, int count)
{
	struct reader reader = { words, words + count };
	const char *text = take(&reader, "add", "a fault");
	__u32 fault = parse_word(fault_words, text, "fault");

	/* A final "error" is optional elsewhere, but "inject qp" must not fail every QP. */
	if (strchr(word_for(fault_words, fault), '-') && !strpbrk(text, "-_"))
		errx(EXIT_USAGE, "'%s' is no fault; there are: %s", text, all_words(fault_words));
	set(rule, ATTR(FAULT), fault);
	if (fault == TERN_FAULT_REQUEST)
		parse_failure(rule, &reader);
	else if (fault == TERN_FAULT_DELAY)
		set(rule, ATTR(VALUE), parse_time(take(&reader, "delay", "a time"), "delay", 1,
						  TERN_INJECT_MAX_DELAY, "1us to 10s"));
	parse_options(rule, reader.next, reader.end - reader.next);
}
