// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fills in the sentences of reasons. A sentence has places, written {name} or {name:format}, and
 * each place takes the record's next number. values.c has the formats.
 */
#include <ctype.h>
#include <infiniband/verbs.h>
#include <string.h>

#include "reasons.h"

const struct reason *find_reason(unsigned int code)
{
	for (const struct reason *reason = reasons; reason->name; reason++)
		if (reason->code == code)
			return reason;
	return NULL;
}

/* libtern runs on older C libraries than it is built with, and those lack the newer sscanf(). */
bool next_place(const char **text, const __u64 **numbers, struct place *place)
{
	const char *name = strchr(*text, '{'), *format;

	*place = (struct place){ .numbers = *numbers };
	if (!name++)
		return false;
	format = name + strcspn(name, ":}");
	snprintf(place->name, sizeof(place->name), "%.*s", (int)(format - name), name);
	format += *format == ':';
	*text = strchr(format, '}') + 1;
	snprintf(place->format, sizeof(place->format), "%.*s", (int)(*text - 1 - format), format);
	if (*numbers)
		*numbers += strcmp(place->format, "gid") ? 1 : 2;
	return true;
}

/* The modules may be newer than this program. */
static void print_unknown_reason(FILE *to, unsigned int code, const __u64 *numbers)
{
	fprintf(to, "reason %#x, which a newer ternctl can explain", code);
	for (int i = 0; numbers && i < TERN_WHY_NUMBERS; i++)
		fprintf(to, "%s %llu", i ? "" : "; its numbers are", numbers[i]);
}

void print_sentence(FILE *to, unsigned int code, const __u64 *numbers)
{
	const struct reason *reason = find_reason(code);
	const char *text;
	struct place place;

	if (!reason)
		return print_unknown_reason(to, code, numbers);

	for (text = reason->sentence;;) {
		fwrite(text, 1, strcspn(text, "{"), to);
		if (!next_place(&text, &numbers, &place))
			return;
		if (place.numbers)
			print_value(to, place.format, place.numbers);
		else
			for (const char *c = place.name; *c; c++)
				fputc(toupper(*c), to);
	}
}

/* Processes and devices are named by their users, so a name may hold a terminal's controls. */
static void print_name(FILE *to, const char *name, size_t size)
{
	for (size_t i = 0; i < size && name[i]; i++)
		fputc(name[i] >= ' ' && name[i] <= '~' ? name[i] : '?', to);
}

static void print_owner(FILE *to, const struct tern_why_record *record)
{
	print_name(to, record->device, sizeof(record->device));
	if (record->qpn != TERN_WHY_NO_QP)
		fprintf(to, " QP %u", record->qpn);
	if (!record->owner[0] && !record->pid)
		return;
	fputs(" of ", to);
	print_name(to, record->owner, sizeof(record->owner));
	if (record->pid)
		fprintf(to, "[%u]", record->pid);
}

/* Some providers hide the wr_id from the kernel, and some have no vendor_err. */
static void print_failed_request(FILE *to, const struct tern_why_record *record)
{
	if (record->kind == TERN_WHY_SEND_FAILED)
		print_value(to, "opcode", &(__u64){ record->opcode });
	else
		fputs("the receive", to);
	if (!(record->flags & TERN_WHY_NO_WR_ID))
		fprintf(to, " with wr_id 0x%llx", record->wr_id);
	fprintf(to, " failed with \"%s\"", ibv_wc_status_str(record->status));
	if (record->vendor_err)
		fprintf(to, " (vendor_err %#x)", record->vendor_err);
}

static void print_event(FILE *to, const struct tern_why_record *record)
{
	switch (record->kind) {
	case TERN_WHY_REFUSED:
		fputs("a verb failed with ", to);
		print_value(to, "errno", &(__u64){ record->status });
		break;
	case TERN_WHY_SEND_FAILED:
	case TERN_WHY_RECV_FAILED:
		print_failed_request(to, record);
		break;
	case TERN_WHY_QP_FAILED:
		fputs("the QP failed", to);
		break;
	case TERN_WHY_FLUSHED:
		fputs("a request was flushed", to);
		break;
	case TERN_WHY_DROPPED:
		fputs("a packet was dropped", to);
		break;
	case TERN_WHY_CONNECTION_FAILED:
		fputs("a connection failed", to);
		break;
	default:
		fputs("note", to);
	}
}

void print_record(FILE *to, const struct tern_why_record *record)
{
	print_owner(to, record);
	fputs(": ", to);
	print_event(to, record);
	if (record->count > 1) {
		fputs(", ", to);
		print_value(to, "", &record->count);
		fputs(" times", to);
	}
	fputs(": ", to);
	print_sentence(to, record->reason, record->numbers);
}
