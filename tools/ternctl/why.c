// SPDX-License-Identifier: GPL-2.0-only
/* ternctl why: the kernel's recent records of reasons, and the meaning of a vendor_err. */
#include <err.h>
#include <limits.h>
#include <linux/genetlink.h>
#include <reasons.h>
#include <stdlib.h>
#include <string.h>
#include <tern_efa.h>
#include <time.h>

#include "netlink.h"
#include "output.h"
#include "ternctl.h"

#define NSEC_PER_SEC	1000000000

static const char *const kinds[TERN_WHY_NR_KINDS] = {
	"refused", "send_failed", "recv_failed", "qp_failed", "flushed", "dropped", "noted",
	"connection_failed",
};

/* An SRD device keeps EFA's values for vendor_err. All of Tern's own codes are higher. */
static const struct reason efa_statuses[] = {
	{ TERN_EFA_OK, "NONE", "there was no error, or the provider does not report the reason" },
	{ TERN_EFA_FLUSHED, "EFA_FLUSHED", "the request was flushed" },
	{ TERN_EFA_INTERNAL_ERROR, "EFA_INTERNAL_ERROR",
	  "the QP has no room or no memory for another peer, or a general error was injected" },
	{ TERN_EFA_BAD_REQUEST, "EFA_BAD_REQUEST", "the request is malformed, or not supported" },
	{ TERN_EFA_BAD_AH, "EFA_BAD_AH",
	  "the address handle is not one of the QP's PD, or its address cannot be reached" },
	{ TERN_EFA_BAD_LOCAL_KEY, "EFA_BAD_LOCAL_KEY", "a local key does not allow the access" },
	{ TERN_EFA_BAD_LOCAL_LENGTH, "EFA_BAD_LOCAL_LENGTH",
	  "the request is too long, or the receive is too short for the message" },
	{ TERN_EFA_BAD_REMOTE_ADDRESS, "EFA_BAD_REMOTE_ADDRESS",
	  "the peer's key does not allow the access" },
	{ TERN_EFA_ABORTED, "EFA_ABORTED",
	  "the peer restarted, and the request may have taken effect before it did" },
	{ TERN_EFA_BAD_REMOTE_QP, "EFA_BAD_REMOTE_QP",
	  "the peer has no ready QP with that number and Q_Key" },
	{ TERN_EFA_NOT_READY, "EFA_NOT_READY",
	  "the peer has posted no receive, and rnr_retry is used up" },
	{ TERN_EFA_BAD_REMOTE_LENGTH, "EFA_BAD_REMOTE_LENGTH",
	  "the SEND is too long for the peer's receive, the peer's MTU or the path" },
	{ TERN_EFA_REMOTE_FAULT, "EFA_REMOTE_FAULT",
	  "the peer could not use its receive, or its CQ was full" },
	{ TERN_EFA_NO_ANSWER, "EFA_NO_ANSWER", "the peer does not respond" },
	{ TERN_EFA_UNKNOWN_PEER, "EFA_UNKNOWN_PEER",
	  "the peer has no address handle for this device" },
	{ TERN_EFA_FEATURE_MISMATCH, "EFA_FEATURE_MISMATCH",
	  "the peer runs Tern 0.1.0, whose SRD has no WRITE" },
	{}
};

struct records {
	struct tern_why_record *all;
	size_t count;
	unsigned long pid;
};

static int take_record(const struct nlmsghdr *message, void *data)
{
	struct nlattr *attributes[TERN_WHY_NR_ATTRIBUTES] = {};
	struct records *records = data;
	struct tern_why_record record;

	sort_attributes(message, GENL_HDRLEN, attributes, ARRAY_SIZE(attributes));
	memcpy(&record, mnl_attr_get_payload(attributes[TERN_WHY_A_RECORD]), sizeof(record));
	if (records->pid && record.pid != records->pid)
		return MNL_CB_OK;

	records->all = reallocarray(records->all, records->count + 1, sizeof(record));
	if (!records->all)
		err(EXIT_FAILURE, NULL);
	records->all[records->count++] = record;
	return MNL_CB_OK;
}

static int compare_times(const void *one, const void *other)
{
	const struct tern_why_record *a = one, *b = other;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return a->serial < b->serial ? -1 : 1;
}

/* Returns, as a JSON string, what the caller prints to *@stream before it calls this. */
static json_t *printed(FILE *stream, char **buffer)
{
	json_t *string;

	if (fclose(stream))
		err(EXIT_FAILURE, NULL);
	string = text(*buffer);
	free(*buffer);
	return string;
}

static FILE *print_to(char **buffer)
{
	static size_t size;
	FILE *stream = open_memstream(buffer, &size);

	if (!stream)
		err(EXIT_FAILURE, NULL);
	return stream;
}

static json_t *sentence_of(unsigned int code, const __u64 *numbers)
{
	char *buffer;
	FILE *stream = print_to(&buffer);

	print_sentence(stream, code, numbers);
	return printed(stream, &buffer);
}

/* Quantities are numbers. Any other value is the text that the sentence has. */
static json_t *values_of(const struct reason *reason, const __u64 *numbers)
{
	const char *rest = reason ? reason->sentence : "";
	json_t *values = json_object();
	struct place place;

	while (next_place(&rest, &numbers, &place)) {
		const char *format = place.format;
		char *buffer;
		FILE *stream;

		if (!*format || !strcmp(format, "n") || !strcmp(format, "bytes") ||
		    !strcmp(format, "ms")) {
			json_object_set_new(values, place.name, json_integer(*place.numbers));
			continue;
		}
		stream = print_to(&buffer);
		print_value(stream, format, place.numbers);
		json_object_set_new(values, place.name, printed(stream, &buffer));
	}
	return values;
}

static json_t *record_as_json(const struct tern_why_record *record)
{
	const struct reason *reason = find_reason(record->reason);
	bool request = record->kind == TERN_WHY_SEND_FAILED || record->kind == TERN_WHY_RECV_FAILED;
	bool has_id = request && !(record->flags & TERN_WHY_NO_WR_ID);

	return json_pack("{sI ss? so so* so* so* so* so* so* so* sI si ss? so so}",
			 "time_ns", (json_int_t)record->time_ns,
			 "kind", record->kind < TERN_WHY_NR_KINDS ? kinds[record->kind] : NULL,
			 "device", text(record->device),
			 "qpn", record->qpn == TERN_WHY_NO_QP ? NULL : json_integer(record->qpn),
			 "owner", record->owner[0] ? text(record->owner) : NULL,
			 "pid", record->pid ? json_integer(record->pid) : NULL,
			 "wr_id", has_id ? json_sprintf("0x%llx", record->wr_id) : NULL,
			 "status", request ? json_integer(record->status) : NULL,
			 "vendor_err", request ? json_integer(record->vendor_err) : NULL,
			 "errno", record->kind ? NULL : json_integer(record->status),
			 "count", (json_int_t)record->count,
			 "code", record->reason,
			 "reason", reason ? reason->name : NULL,
			 "sentence", sentence_of(record->reason, record->numbers),
			 "values", values_of(reason, record->numbers));
}

static void show_record(const struct tern_why_record *record)
{
	time_t seconds = record->time_ns / NSEC_PER_SEC;
	char clock[sizeof("00:00:00")], *buffer;
	FILE *stream = print_to(&buffer);
	json_t *line;

	print_record(stream, record);
	line = printed(stream, &buffer);
	strftime(clock, sizeof(clock), "%T", localtime(&seconds));
	list_entry(record_as_json(record), "%s.%03llu %s\n", clock,
		   record->time_ns % NSEC_PER_SEC / 1000000, json_string_value(line));
	json_decref(line);
}

static void ask(enum tern_why_command command, __u16 flags, struct records *records)
{
	struct nlmsghdr *request = generic_start(TERN_WHY_FAMILY, TERN_WHY_VERSION, command, flags);
	const char *why;

	if (!request)
		errx(EXIT_FAILURE, "Tern's modules are not loaded, or are too old to keep reasons");
	if (netlink_exchange(request, take_record, records, &why))
		errx(EXIT_FAILURE, "%s", why);
}

void list_reasons(const struct arguments *arguments)
{
	struct records records = {};

	if (arguments->count)
		records.pid = parse_number(arguments->words[0], "PID", 1, INT_MAX);
	ask(TERN_WHY_GET, NLM_F_DUMP, &records);
	if (records.count)
		qsort(records.all, records.count, sizeof(*records.all), compare_times);
	for (size_t i = 0; i < records.count; i++)
		show_record(&records.all[i]);
	end_list();
	free(records.all);
}

void clear_reasons(const struct arguments *arguments __attribute((unused)))
{
	ask(TERN_WHY_CLEAR, NLM_F_ACK, NULL);
}

/* Shows the reason with this code, or every reason if @code is negative. Returns how many. */
static unsigned int show_codes(const struct reason *table, long code)
{
	unsigned int shown = 0;

	for (const struct reason *reason = table; reason->name; reason++) {
		json_t *sentence;

		if (code >= 0 && reason->code != code)
			continue;
		sentence = table == reasons ? sentence_of(reason->code, NULL) :
					      text(reason->sentence);
		list_entry(json_pack("{si ss sO}", "code", reason->code, "reason", reason->name,
				     "sentence", sentence),
			   "0x%x %s: %s\n", reason->code, reason->name,
			   json_string_value(sentence));
		json_decref(sentence);
		shown++;
	}
	return shown;
}

void explain_code(const struct arguments *arguments)
{
	long code = -1;

	if (arguments->count)
		code = parse_number(arguments->words[0], "VENDOR_ERR", 0, UINT_MAX);
	if (!(show_codes(efa_statuses, code) + show_codes(reasons, code)))
		errx(EXIT_FAILURE, "no reason has the code %ld; write 0x before a hexadecimal one",
		     code);
	end_list();
}
