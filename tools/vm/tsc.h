/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a clock and the time stamp counter at the same moment. */
#ifndef VM_TSC_H
#define VM_TSC_H

#include <stdint.h>
#include <time.h>
#include <x86intrin.h>

struct reading {
	uint64_t ns;
	uint64_t ticks;
};

/* The quickest of many tries was not interrupted. */
static inline struct reading read_both(clockid_t clock, int tries)
{
	uint64_t shortest = UINT64_MAX;
	struct reading best = {};

	for (int i = 0; i < tries; i++) {
		uint64_t before = __rdtsc(), took;
		struct timespec now;

		clock_gettime(clock, &now);
		took = __rdtsc() - before;
		if (took < shortest) {
			shortest = took;
			best.ns = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
			best.ticks = before + took / 2;
		}
	}
	return best;
}

#endif /* VM_TSC_H */
