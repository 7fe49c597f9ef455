/* SPDX-License-Identifier: GPL-2.0-only */
/* The data that the benchmarks move, and the check that it has arrived. */
#ifndef BENCH_PAYLOAD_H
#define BENCH_PAYLOAD_H

#include <stdint.h>
#include <string.h>

#include "measure.h"

/* A small message. Every word differs from the same word of the message before it. */
struct ping {
	uint64_t words[PING_BYTES / sizeof(uint64_t)];
};

static inline void next_ping(struct ping *ping)
{
	for (size_t i = 0; i < PING_BYTES / sizeof(uint64_t); i++)
		ping->words[i] += 0x9e3779b97f4a7c15 * (2 * i + 1);
}

static inline void expect_ping(const struct ping *arrived, const struct ping *sent)
{
	if (memcmp(arrived, sent, sizeof(*sent)))
		errx(1, "the message that arrived is not the one that was sent");
}

void fill_payload(void *memory, size_t bytes);
void expect_payload(const void *target, const void *source, size_t bytes);

#endif
