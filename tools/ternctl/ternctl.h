/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TERNCTL_H
#define TERNCTL_H

#include <libmnl/libmnl.h>
#include <stdbool.h>
#include <stdio.h>
#include <tern_fabric.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define EXIT_USAGE		2

/* A command's words after its own. @type is that of the node it is for, or 0. */
struct arguments {
	int count;
	char **words;
	enum tern_fabric_type type;
};

/* main.c; these exit with a message if the word is wrong */
unsigned long parse_number(const char *word, const char *what, unsigned long least,
			   unsigned long most);
unsigned int parse_interface(const char *name);

/* fabric.c; these exit with the kernel's message if it refuses */
typedef void entry_fn(struct nlattr **attributes);
struct nlmsghdr *start_request(enum tern_fabric_command command, const char *name);
void send_request(struct nlmsghdr *request, const char *name);

/* Calls @show for each entry, or each of the node that @arguments name. Returns how many. */
unsigned int dump(enum tern_fabric_command command, entry_fn *show,
		  const struct arguments *arguments);

void add_node(const struct arguments *arguments);
void delete_node(const struct arguments *arguments);
void list_nodes(const struct arguments *arguments);
void plug(const struct arguments *arguments);

void add_route(const struct arguments *arguments);
void delete_route(const struct arguments *arguments);
void list_routes(const struct arguments *arguments);

void list_reasons(const struct arguments *arguments);
void clear_reasons(const struct arguments *arguments);
void explain_code(const struct arguments *arguments);

void inject(const struct arguments *arguments);
void explain_inject(FILE *to);

void capture(const struct arguments *arguments);
void doctor(const struct arguments *arguments);
void top(const struct arguments *arguments);

#endif /* TERNCTL_H */
