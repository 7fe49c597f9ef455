/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns the kernel's records of reasons into sentences, for ternctl and for libtern. */
#ifndef TERN_REASONS_H
#define TERN_REASONS_H

#include <stdbool.h>
#include <stdio.h>
#include <tern_reasons/names.h>
#include <tern_why.h>

struct reason {
	unsigned int code;
	const char *name;
	const char *sentence;
};

/* table.awk makes this from the headers in uapi/tern_reasons. It ends with an empty entry. */
extern const struct reason reasons[];
extern const char *const reason_names[TERN_NR_NAMES];

/* A {name:format} in a sentence. @numbers points to its values, or is NULL if they are unknown. */
struct place {
	char name[32];
	char format[256];
	const __u64 *numbers;
};

/* sentence.c */
const struct reason *find_reason(unsigned int code);

/* Finds the next place after *@text, and advances *@text and *@numbers past it. */
bool next_place(const char **text, const __u64 **numbers, struct place *place);

/* If @numbers is NULL, each place shows its name in capitals. */
void print_sentence(FILE *to, unsigned int code, const __u64 *numbers);

/* Prints what happened, to whom and why, with no newline. */
void print_record(FILE *to, const struct tern_why_record *record);

/* terminate.c */
const char *terminate_meaning(__u64 error);

/* values.c */
void print_value(FILE *to, const char *format, const __u64 *numbers);

#endif /* TERN_REASONS_H */
