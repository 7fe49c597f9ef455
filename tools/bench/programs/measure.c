// SPDX-License-Identifier: GPL-2.0-only
#include <sched.h>
#include <stdio.h>
#include <time.h>

#include "measure.h"

#define WARM_UP_TRIPS 100
#define LEAST_TRIPS 200
#define MOST_TRIPS 4000000

double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

void pin_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(!sched_setaffinity(0, sizeof(set), &set));
}

double positive(const char *text)
{
	char *end;
	double value = strtod(text, &end);

	if (*end || !(value > 0))
		errx(2, "not a number above zero: %s", text);
	return value;
}

static int compare(const void *left, const void *right)
{
	const double *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* Sorts the times. */
struct latency summarize(double *seconds, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += seconds[i];
	qsort(seconds, count, sizeof(*seconds), compare);
	return (struct latency){
		.median_us = seconds[count / 2] * 1e6,
		.p99_us = seconds[count * 99 / 100] * 1e6,
		.mean_us = sum / count * 1e6,
	};
}

/* As in perftest, the latency is half of a round trip. */
struct latency time_round_trips(void (*round_trip)(void *), void *context, double seconds)
{
	double *trips = calloc(MOST_TRIPS, sizeof(*trips));
	struct latency latency;
	double last, end;
	size_t count = 0;

	must(trips);
	for (int i = 0; i < WARM_UP_TRIPS; i++)
		round_trip(context);

	last = now();
	end = last + seconds;
	while (count < MOST_TRIPS && (last < end || count < LEAST_TRIPS)) {
		double start = last;

		round_trip(context);
		last = now();
		trips[count++] = (last - start) / 2;
	}

	latency = summarize(trips, count);
	free(trips);
	return latency;
}

/* The output is one JSON object. */
void report(const char *name, double value)
{
	static bool begun;

	printf("%s\"%s\": %.12g", begun ? ", " : "{", name, value);
	begun = true;
}

void end_report(void)
{
	puts("}");
}
