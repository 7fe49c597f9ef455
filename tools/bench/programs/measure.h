/* SPDX-License-Identifier: GPL-2.0-only */
/* Time, results and failure. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <err.h>
#include <stdbool.h>
#include <stdlib.h>

#define PING_BYTES 64

#define must(condition) do { if (!(condition)) err(1, "%s", #condition); } while (0)

struct latency {
	double median_us;
	double p99_us;
	double mean_us;
};

double now(void);
void pin_to(int cpu);
double positive(const char *text);
struct latency summarize(double *seconds, size_t count);
struct latency time_round_trips(void (*round_trip)(void *), void *context, double seconds);
void report(const char *name, double value);
void end_report(void);

#endif
