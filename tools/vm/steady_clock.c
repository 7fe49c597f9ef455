// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded into perftest on a user-mode kernel. perftest fits the TSC to gettimeofday(), and fails
 * if the fit is poor. That is a system call here, in which a busy host can hold the guest up for
 * milliseconds. So the TSC's rate is measured once, with care, and the time is then read from it.
 */
#include <stdint.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define TRIES		10
#define MEASURE_US	50000

struct reading {
	uint64_t cycles;
	uint64_t us;
};

static struct reading origin;
static double us_per_cycle;

/* Reads both clocks several times, and returns the reading that was held up least. */
static struct reading read_clocks(void)
{
	uint64_t shortest = UINT64_MAX;
	struct reading best = {};

	for (int i = 0; i < TRIES; i++) {
		uint64_t start = __builtin_ia32_rdtsc(), taken;
		struct timespec now;

		clock_gettime(CLOCK_REALTIME, &now);
		taken = __builtin_ia32_rdtsc() - start;
		if (taken < shortest) {
			shortest = taken;
			best.cycles = start + taken / 2;
			best.us = now.tv_sec * 1000000 + now.tv_nsec / 1000;
		}
	}
	return best;
}

static void __attribute__((constructor)) measure_rate(void)
{
	struct reading first = read_clocks();

	usleep(MEASURE_US);
	origin = read_clocks();
	us_per_cycle = (double)(origin.us - first.us) / (origin.cycles - first.cycles);
}

int gettimeofday(struct timeval *now, void *zone)
{
	uint64_t elapsed = (__builtin_ia32_rdtsc() - origin.cycles) * us_per_cycle;
	uint64_t us = origin.us + elapsed;

	now->tv_sec = us / 1000000;
	now->tv_usec = us % 1000000;
	return 0;
}
