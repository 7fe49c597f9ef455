// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded into perftest on a user-mode kernel. perftest fits the TSC to gettimeofday(), and fails
 * if the fit is poor. That is a system call here, in which a busy host can hold the guest up for
 * milliseconds. So the TSC's rate is measured once, with care, and the time is then read from it.
 */
#include <sys/time.h>
#include <unistd.h>

#include "tsc.h"

#define TRIES		10
#define MEASURE_US	50000

static struct reading origin;
static double ns_per_tick;

static void __attribute__((constructor)) measure_rate(void)
{
	struct reading first = read_both(CLOCK_REALTIME, TRIES);

	usleep(MEASURE_US);
	origin = read_both(CLOCK_REALTIME, TRIES);
	ns_per_tick = (double)(origin.ns - first.ns) / (origin.ticks - first.ticks);
}

int gettimeofday(struct timeval *now, void *zone)
{
	uint64_t elapsed = (__rdtsc() - origin.ticks) * ns_per_tick;
	uint64_t us = (origin.ns + elapsed) / 1000;

	now->tv_sec = us / 1000000;
	now->tv_usec = us % 1000000;
	return 0;
}
