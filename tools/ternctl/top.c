// SPDX-License-Identifier: GPL-2.0-only
/* ternctl top: traffic as a table, again and again. */
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "ternctl.h"
#include "traffic.h"

#define NAMES		"%-12s %-11s"
#define CLEAR_SCREEN	"\033[H\033[J"

static const struct {
	const char *heading, *key;
	double unit;
} columns[] = {
	{ "OUT Mb/s", "sent_bytes_per_s", 1e6 / 8 },
	{ "IN Mb/s", "rcvd_bytes_per_s", 1e6 / 8 },
	{ "RESENT/s", "resent_pkts_per_s", 1 },
	{ "RTT us", "rtt_ns", 1e3 },
	{ "RATE Mb/s", "rate_kbps", 1e3 },
};

static const char *string(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static void print_figures(const json_t *entry)
{
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		double value = number(entry, columns[i].key) / columns[i].unit;

		if (json_object_get(entry, columns[i].key))
			printf(" %9.*f", value < 100 && columns[i].unit > 1, value);
		else
			printf(" %9s", "-");
	}
}

static void print_qp(const json_t *qp)
{
	char qpn[16], kind[16];

	snprintf(qpn, sizeof(qpn), "  %.0f", number(qp, "qpn"));
	snprintf(kind, sizeof(kind), "%s %s", string(qp, "type"), string(qp, "state"));
	printf(NAMES, qpn, kind);
	print_figures(qp);
	if (json_object_get(qp, "pid"))
		printf("  %.0f/%s", number(qp, "pid"), string(qp, "owner"));
	else
		printf("  [%s]", string(qp, "owner"));
	printf("%s%s\n", *string(qp, "peer") ? " to " : "", string(qp, "peer"));
}

/* On a terminal, the devices share the lines that there are. */
static size_t qps_that_fit(size_t devices)
{
	struct winsize size;

	if (!devices || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_row)
		return SIZE_MAX;
	return size.ws_row > 2 + devices ? (size.ws_row - 2 - devices) / devices : 0;
}

static void print_table(json_t *devices)
{
	size_t most = qps_that_fit(json_array_size(devices));

	printf("%s" NAMES, isatty(STDOUT_FILENO) ? CLEAR_SCREEN : "", "DEVICE, QP", "TYPE");
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		printf(" %9s", columns[i].heading);
	puts("  OWNER");

	for (size_t i = 0; i < json_array_size(devices); i++) {
		const json_t *device = json_array_get(devices, i);
		const json_t *qps = json_object_get(device, "qps");

		printf(NAMES, string(device, "name"), string(device, "type"));
		print_figures(device);
		printf("  on %s\n", string(device, "interface"));
		for (size_t j = 0; j < json_array_size(qps) && j < most; j++)
			print_qp(json_array_get(qps, j));
	}
	if (!json_array_size(devices))
		puts("There is no Tern device. 'ternctl doctor' says how to add one.");
	json_decref(devices);
}

void top(const struct arguments *arguments)
{
	unsigned long seconds = 1, times = ULONG_MAX;
	json_t *before;

	if (arguments->count > 0)
		seconds = parse_number(arguments->words[0], "the seconds", 1, 3600);
	if (arguments->count > 1)
		times = parse_number(arguments->words[1], "the times", 1, UINT_MAX);

	before = take_sample();
	while (times--) {
		json_t *after;

		sleep(seconds);
		after = take_sample();
		(as_json ? print_json : print_table)(traffic_between(before, after));
		flush_output();
		json_decref(before);
		before = after;
	}
}
