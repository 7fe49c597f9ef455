// SPDX-License-Identifier: GPL-2.0-only
/* ternctl's command line. */
#include <ctype.h>
#include <err.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"
#include "ternctl.h"

#define NODE	"switch|router"

static const struct command {
	const char *object, *verb, *syntax;
	int least, most;
	void (*run)(const struct arguments *arguments);
} commands[] = {
	{ "top", NULL, "[SECONDS [TIMES]]", 0, 2, top },
	{ "doctor", NULL, "[PEER [gid INDEX]]", 0, 3, doctor },
	{ "why", "code", "[VENDOR_ERR]", 0, 1, explain_code },
	{ "why", "clear", "", 0, 0, clear_reasons },
	{ "why", NULL, "[PID]", 0, 1, list_reasons },
	{ "inject", NULL, "FAULT [OPTION...] | list | del RULE... | clear", 0, INT_MAX, inject },
	{ NODE, "add", "NAME INTERFACE...", 2, 1 + TERN_FABRIC_MAX_PORTS, add_node },
	{ NODE, "del", "NAME", 1, 1, delete_node },
	{ NODE, "list", "[NAME]", 0, 1, list_nodes },
	{ NODE, "plug", "NAME PORT INTERFACE", 3, 3, plug },
	{ NODE, "unplug", "NAME PORT", 2, 2, plug },
	{ "route", "add", "ROUTER GID[/BITS] port PORT lid LID", 6, 6, add_route },
	{ "route", "del", "ROUTER GID[/BITS]", 2, 2, delete_route },
	{ "route", "list", "[ROUTER]", 0, 1, list_routes },
	{ "capture", NULL, "INTERFACE FILE [PACKETS]", 2, 3, capture },
};

static void describe(FILE *to, const char *lead, const struct command *command)
{
	fprintf(to, "%s ternctl %s%s%s%s%s\n", lead, command->object, command->verb ? " " : "",
		command->verb ?: "", *command->syntax ? " " : "", command->syntax);
}

static int usage(FILE *to)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		describe(to, i ? "      " : "Usage:", &commands[i]);
	fputs("\ntop shows the traffic of devices and QPs. doctor finds why RDMA does not work.\n"
	      "why tells why verbs, requests and QPs failed, and why packets were dropped.\n"
	      "inject causes faults; 'ternctl inject --help' lists them.\n"
	      "switch, router and route make InfiniBand fabrics. Ports count from 1, and\n"
	      "an INTERFACE of - leaves one empty. capture saves a cable's packets for\n"
	      "Wireshark until it is interrupted; a FILE of - is standard output.\n"
	      "\n  -j, --json   print JSON, for list, top, doctor, why and inject\n", to);
	return to == stdout ? EXIT_SUCCESS : EXIT_USAGE;
}

unsigned long parse_number(const char *word, const char *what, unsigned long least,
			   unsigned long most)
{
	char *end;
	unsigned long number = strtoul(word, &end, strncasecmp(word, "0x", 2) ? 10 : 16);

	if (!isdigit((unsigned char)*word) || *end || number < least || number > most)
		errx(EXIT_USAGE, "%s must be from %lu to %lu, not '%s'", what, least, most, word);
	return number;
}

unsigned int parse_interface(const char *name)
{
	unsigned int index = if_nametoindex(name);

	if (!index)
		errx(EXIT_FAILURE, "there is no interface '%s'", name);
	return index;
}

static enum tern_fabric_type type_of(const char *object)
{
	if (!strcmp(object, "switch"))
		return TERN_FABRIC_SWITCH;
	return strcmp(object, "router") ? 0 : TERN_FABRIC_ROUTER;
}

static const struct command *find(const char *object, const char *verb)
{
	for (const struct command *c = commands; c < commands + ARRAY_SIZE(commands); c++)
		if (!strcmp(c->object, object) && (!c->verb || !strcmp(c->verb, verb)))
			return c;
	return NULL;
}

static bool is_option(const char *word, const char *brief, const char *whole)
{
	return !strcmp(word, brief) || !strcmp(word, whole);
}

/* Returns how many words are left. */
static int take_json_option(int argc, char **argv)
{
	int kept = 1;

	for (int i = 1; i < argc; i++) {
		if (is_option(argv[i], "-j", "--json"))
			as_json = true;
		else
			argv[kept++] = argv[i];
	}
	return kept;
}

int main(int argc, char **argv)
{
	const struct command *command;
	struct arguments arguments;
	int first;

	for (int i = 1; i < argc; i++) {
		if (!is_option(argv[i], "-h", "--help"))
			continue;
		if (strcmp(argv[1], "inject"))
			return usage(stdout);
		explain_inject(stdout);
		return EXIT_SUCCESS;
	}
	argc = take_json_option(argc, argv);
	if (argc < 2)
		return usage(stderr);

	arguments.type = type_of(argv[1]);
	command = find(arguments.type ? NODE : argv[1], argc > 2 ? argv[2] : "list");
	if (!command)
		return usage(stderr);

	first = command->verb && argc > 2 ? 3 : 2;
	arguments.count = argc - first;
	arguments.words = argv + first;
	if (arguments.count < command->least || arguments.count > command->most) {
		describe(stderr, "Usage:", command);
		return EXIT_USAGE;
	}

	command->run(&arguments);
	flush_output();
	return EXIT_SUCCESS;
}
