// SPDX-License-Identifier: GPL-2.0-only
/* "ternctl inject": adds, lists and deletes the rules of faults on demand. */
#include <err.h>
#include <errno.h>
#include <linux/genetlink.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "inject.h"
#include "netlink.h"
#include "output.h"
#include "ternctl.h"

void explain_inject(FILE *to)
{
	fputs("Usage: ternctl inject [add] FAULT [SELECTOR...] [SCHEDULE...]\n"
	      "       ternctl inject list | del RULE... | clear\n"
	      "       ternctl inject port-up | revive [dev DEVICE]\n\n"
	      "FAULT     fail REQUEST STATUS     such as: fail write rem_access_err\n"
	      "          fail VERB ERRNO         such as: fail reg_mr ENOMEM\n"
	      "          rnr                     messages find no receive\n"
	      "          drop | delay TIME | repeat | damage  [PACKET] [in|out]\n"
	      "          strict [TRAIT] [delay TIME]  new QPs behave as unkindly as a card may\n"
	      "          qp-fatal | cq-error | srq-error | srq-limit | port-down | device-fatal\n"
	      "          gid-change | lid-change | pkey-change | sm-change | reregister\n"
	      "                                  at once, or at a scheduled request [on REQUEST]\n"
	      "SELECTOR  dev DEVICE | qp NUMBER | nth-qp N | type TYPE | to STATE\n"
	      "          pid PID | comm NAME | kernel MODULE|any\n"
	      "SCHEDULE  nth N | after N | every N | probability P% | seed N | count N\n"
	      "          for TIME | per qp|process\n\n", to);
	fprintf(to, "REQUEST: %s\nSTATUS: %s\nVERB: %s\nPACKET: %s\n", all_words(request_words),
		all_words(status_words), all_words(verb_words), all_words(packet_words));
	fprintf(to, "TRAIT: %s\n", all_words(trait_words));
}

static void ask_kernel(enum tern_inject_command command, const struct rule *rule, mnl_cb_t take,
		       const char *context)
{
	__u16 flags = command == TERN_INJECT_GET_RULES ? NLM_F_DUMP : NLM_F_ACK;
	struct nlmsghdr *request = generic_start(TERN_INJECT_FAMILY, TERN_INJECT_VERSION, command,
						 flags);
	const char *why;
	int error;

	if (!request)
		errx(EXIT_FAILURE, "tern_core is not installed for this kernel, or is too old");
	for (unsigned int i = 1; rule && i < TERN_INJECT_NR_ATTRIBUTES; i++) {
		if (has(rule, i) && is_name(i))
			mnl_attr_put_strz(request, i, rule->name[i]);
		else if (has(rule, i))
			mnl_attr_put_u32(request, i, rule->number[i]);
	}

	error = netlink_exchange(request, take, NULL, &why);
	if (error == EPERM)
		errx(EXIT_FAILURE,
		     "only the host's root may use inject; in tern-run, everyone is root");
	if (error)
		errx(EXIT_FAILURE, "%s: %s", context, why);
}

/* The text is safe on a terminal. */
static json_t *rule_as_text(const struct rule *rule)
{
	char words[1024] = "";
	FILE *to = fmemopen(words, sizeof(words) - 1, "w");

	if (!to)
		err(EXIT_FAILURE, "memory");
	print_rule(to, rule);
	fclose(to);
	return text(words);
}

static json_t *read_entry(const struct nlmsghdr *message)
{
	struct nlattr *attributes[TERN_INJECT_NR_ATTRIBUTES] = {};
	struct rule rule = {};

	sort_attributes(message, GENL_HDRLEN, attributes, ARRAY_SIZE(attributes));
	for (unsigned int i = 1; i <= ATTR(ID); i++) {
		if (!attributes[i])
			continue;
		rule.given |= BIT(i);
		if (is_name(i))
			rule.name[i] = mnl_attr_get_str(attributes[i]);
		else
			rule.number[i] = mnl_attr_get_u32(attributes[i]);
	}
	return json_pack("{sI so sI sI sI sI}", "id", (json_int_t)rule.number[ATTR(ID)],
			 "rule", rule_as_text(&rule),
			 "seen", (json_int_t)mnl_attr_get_u64(attributes[ATTR(SEEN)]),
			 "hits", (json_int_t)mnl_attr_get_u64(attributes[ATTR(HITS)]),
			 "unfit", (json_int_t)mnl_attr_get_u64(attributes[ATTR(UNFIT)]),
			 "holds", (json_int_t)mnl_attr_get_u32(attributes[ATTR(HOLDS)]));
}

static long long number_in(const json_t *entry, const char *key)
{
	return json_integer_value(json_object_get(entry, key));
}

static int show_added(const struct nlmsghdr *message, void *data)
{
	json_t *entry = read_entry(message);

	(void)data;
	if (as_json)
		print_json(entry);
	else
		printf("%lld\n", number_in(entry, "id"));
	return MNL_CB_OK;
}

static int show_listed(const struct nlmsghdr *message, void *data)
{
	json_t *entry = read_entry(message);
	char unfit[64] = "";

	(void)data;
	if (number_in(entry, "unfit"))
		snprintf(unfit, sizeof(unfit), "; %lld more could not suffer it",
			 number_in(entry, "unfit"));
	list_entry(entry, "%lld: %s: hit %lld of %lld%s%s\n", number_in(entry, "id"),
		   json_string_value(json_object_get(entry, "rule")), number_in(entry, "hits"),
		   number_in(entry, "seen"), unfit, number_in(entry, "holds") ? "; in effect" : "");
	return MNL_CB_OK;
}

static void add_rule(char **words, int count)
{
	struct rule rule = {};

	parse_rule(&rule, words, count);
	ask_kernel(TERN_INJECT_NEW_RULE, &rule, show_added, json_string_value(rule_as_text(&rule)));
}

static void delete_rules(char **words, int count)
{
	struct rule rule = { .given = BIT(ATTR(ID)) };

	if (!count)
		errx(EXIT_USAGE, "'del' needs the numbers of rules; 'clear' deletes them all");
	for (int i = 0; i < count; i++)
		parse_number(words[i], "a rule's number", 1, UINT32_MAX);
	for (int i = 0; i < count; i++) {
		rule.number[ATTR(ID)] = parse_number(words[i], "a rule's number", 1, UINT32_MAX);
		ask_kernel(TERN_INJECT_DEL_RULE, &rule, NULL, words[i]);
	}
}

static void restore(enum tern_fault fault, char **words, int count)
{
	struct rule rule = { .given = BIT(ATTR(FAULT)), .number[ATTR(FAULT)] = fault };

	parse_options(&rule, words + 1, count - 1);
	if (rule.given & ~(BIT(ATTR(FAULT)) | BIT(ATTR(DEVICE))))
		errx(EXIT_USAGE, "'%s' takes only 'dev DEVICE'", words[0]);
	ask_kernel(TERN_INJECT_RESTORE, &rule, NULL, rule.name[ATTR(DEVICE)] ?: words[0]);
}

void inject(const struct arguments *arguments)
{
	enum { ADD, LIST, DELETE, CLEAR, PORT_UP, REVIVE, HELP };
	static const struct word actions[] = {
		{ "add", ADD }, { "list", LIST }, { "show", LIST }, { "del", DELETE },
		{ "delete", DELETE }, { "clear", CLEAR }, { "port-up", PORT_UP },
		{ "port-active", PORT_UP }, { "revive", REVIVE }, { "help", HELP }, {}
	};
	int count = arguments->count;
	char **words = arguments->words;
	const struct word *action = find_word(actions, count ? words[0] : "list");

	if (!action)
		return add_rule(words, count);
	if (count > 1 && (action->value == LIST || action->value == CLEAR))
		errx(EXIT_USAGE, "'%s' takes nothing more, but got '%s'", words[0], words[1]);

	switch (action->value) {
	case ADD:
		return add_rule(words + 1, count - 1);
	case LIST:
		ask_kernel(TERN_INJECT_GET_RULES, NULL, show_listed, "list");
		return end_list();
	case DELETE:
		return delete_rules(words + 1, count - 1);
	case CLEAR:
		return ask_kernel(TERN_INJECT_CLEAR, NULL, NULL, "clear");
	case PORT_UP:
		return restore(TERN_FAULT_PORT_DOWN, words, count);
	case REVIVE:
		return restore(TERN_FAULT_DEVICE_FATAL, words, count);
	default:
		explain_inject(stdout);
	}
}
