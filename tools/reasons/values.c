// SPDX-License-Identifier: GPL-2.0-only
/*
 * The formats of the places in a reason's sentence:
 *
 *	none		a quantity: 4,096
 *	n, x		an identifier, in decimal or in hexadecimal: 4096, 0x1000
 *	bytes, ms	a size or a time, with its unit: 4,096 bytes, 3 s
 *	A|B|C		the word that the number selects, counted from 0
 *	gid		a GID, an IP address or a LID, which takes two numbers
 *	errno, status	a positive errno, or the status of a completion
 *	reason		the name of another reason
 *	buffer, name	a TERN_BUFFER_* or TERN_NAME_* value
 *	terminate	the error in an iWARP Terminate
 *
 * and those in the tables below. A program can choose any number, so none is trusted as an index.
 */
#include <arpa/inet.h>
#include <endian.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <string.h>
#include <tern_reasons/link.h>
#include <tern_reasons/memory.h>

#include "reasons.h"

#define COUNT(array)	(sizeof(array) / sizeof(*(array)))

static const char *const states[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

/* The kernel's numbers: those of libibverbs, and the two management QPs. */
static const char *const qp_types[] = {
	"QP0", "QP1", "RC", "UC", "UD", [IBV_QPT_RAW_PACKET] = "raw packet", "XRC send",
	"XRC receive", [IBV_QPT_DRIVER] = "SRD",
};

static const char *const opcodes[] = {
	"WRITE", "WRITE with immediate", "SEND", "SEND with immediate", "READ", "compare-and-swap",
	"fetch-and-add", "local invalidate", "bind", "SEND with invalidate", "TSO",
	"READ with invalidate", [14] = "FLUSH", "atomic WRITE", [32] = "fast registration",
	[255] = "a request with an unknown opcode",
};

static const char *const mtus[] = { [IBV_MTU_256] = "256", "512", "1,024", "2,048", "4,096" };

static const char *const buffers[] = {
	"WRITE", "READ", "the atomic", "FLUSH", "the bind", "the invalidation",
	"the fast registration",
};

static const char *const rdmap_messages[] = {
	"WRITE", "READ request", "READ response", "SEND", "SEND with invalidate", "solicited SEND",
	"solicited SEND with invalidate", "Terminate", "immediate data", "solicited immediate data",
	"atomic request", "atomic response", "opcode 12", "opcode 13", "opcode 14", "opcode 15",
};

static const char *const attributes[] = {
	"STATE", "CUR_STATE", "EN_SQD_ASYNC_NOTIFY", "ACCESS_FLAGS", "PKEY_INDEX", "PORT", "QKEY",
	"AV", "PATH_MTU", "TIMEOUT", "RETRY_CNT", "RNR_RETRY", "RQ_PSN", "MAX_QP_RD_ATOMIC",
	"ALT_PATH", "MIN_RNR_TIMER", "SQ_PSN", "MAX_DEST_RD_ATOMIC", "PATH_MIG_STATE", "CAP",
	"DEST_QPN", [25] = "RATE_LIMIT",
};

static const char *const rights[] = {
	"LOCAL_WRITE", "REMOTE_WRITE", "REMOTE_READ", "REMOTE_ATOMIC", "MW_BIND", "ZERO_BASED",
	"ON_DEMAND", "HUGETLB", "FLUSH_GLOBAL", "FLUSH_PERSISTENT", [20] = "RELAXED_ORDERING",
};

/* A table with a prefix names the bits of a mask. Any other names whole values. */
static const struct table {
	const char *format, *prefix;
	const char *const *names;
	size_t count;
} tables[] = {
	{ "state", NULL, states, COUNT(states) },
	{ "qp_type", NULL, qp_types, COUNT(qp_types) },
	{ "opcode", NULL, opcodes, COUNT(opcodes) },
	{ "mtu", NULL, mtus, COUNT(mtus) },
	{ "buffer", NULL, buffers, COUNT(buffers) },
	{ "name", NULL, reason_names, COUNT(reason_names) },
	{ "rdmap", NULL, rdmap_messages, COUNT(rdmap_messages) },
	{ "attributes", "IBV_QP_", attributes, COUNT(attributes) },
	{ "access", "IBV_ACCESS_", rights, COUNT(rights) },
};

static const char *name_in(const struct table *table, __u64 value)
{
	return value < table->count ? table->names[value] : NULL;
}

static void print_bits(FILE *to, const struct table *table, __u64 mask)
{
	if (!mask)
		fputs("0", to);
	while (mask) {
		int bit = __builtin_ctzll(mask);

		if (name_in(table, bit))
			fprintf(to, "%s%s", table->prefix, name_in(table, bit));
		else
			fprintf(to, "%#llx", 1ULL << bit);
		mask &= mask - 1;
		if (mask)
			fputs(mask & (mask - 1) ? ", " : " and ", to);
	}
}

static void print_from_table(FILE *to, const struct table *table, __u64 value)
{
	if (table->prefix)
		print_bits(to, table, value);
	else if (name_in(table, value))
		fputs(name_in(table, value), to);
	else if (table->names == buffers)
		fprintf(to, "SGE %llu", value - TERN_BUFFER_SGE);
	else
		fprintf(to, "%s %llu", table->format, value);
}

/* The sentences are in English, so the digits are grouped whatever the locale. */
static void print_quantity(FILE *to, __u64 value)
{
	if (value < 1000) {
		fprintf(to, "%llu", value);
		return;
	}
	print_quantity(to, value / 1000);
	fprintf(to, ",%03llu", value % 1000);
}

static void print_choice(FILE *to, const char *words, __u64 index)
{
	for (__u64 i = 0; i < index && words; i++) {
		words = strchr(words, '|');
		words += !!words;
	}
	if (words)
		fwrite(words, 1, strcspn(words, "|"), to);
	else
		fprintf(to, "%llu", index);
}

static void print_gid(FILE *to, const __u64 *halves)
{
	__be64 raw[] = { htobe64(halves[0]), htobe64(halves[1]) };
	char text[INET6_ADDRSTRLEN];

	if (halves[0] == TERN_LID_PREFIX)
		fprintf(to, "LID %llu", halves[1]);
	else if (!halves[0] && halves[1] >> 32 == 0xffff)
		fputs(inet_ntop(AF_INET, (char *)raw + 12, text, sizeof(text)), to);
	else
		fputs(inet_ntop(AF_INET6, raw, text, sizeof(text)), to);
}

void print_value(FILE *to, const char *format, const __u64 *numbers)
{
	__u64 value = *numbers;

	for (const struct table *table = tables; table < tables + COUNT(tables); table++)
		if (!strcmp(format, table->format))
			return print_from_table(to, table, value);

	if (strchr(format, '|')) {
		print_choice(to, format, value);
	} else if (!strcmp(format, "x")) {
		fprintf(to, "0x%llx", value);
	} else if (!strcmp(format, "n")) {
		fprintf(to, "%llu", value);
	} else if (!strcmp(format, "bytes")) {
		print_quantity(to, value);
		fputs(value == 1 ? " byte" : " bytes", to);
	} else if (!strcmp(format, "ms")) {
		print_quantity(to, value < 1000 ? value : value / 1000);
		fputs(value < 1000 ? " ms" : " s", to);
	} else if (!strcmp(format, "gid")) {
		print_gid(to, numbers);
	} else if (!strcmp(format, "terminate")) {
		fprintf(to, "%s (Terminate 0x%04llx)", terminate_meaning(value), value);
	} else if (!strcmp(format, "status")) {
		fputs(ibv_wc_status_str(value), to);
	} else if (!strcmp(format, "errno") && value <= INT_MAX && strerrorname_np(value)) {
		fputs(strerrorname_np(value), to);
	} else if (!strcmp(format, "reason") && find_reason(value)) {
		fputs(find_reason(value)->name, to);
	} else {
		print_quantity(to, value);
	}
}
