// SPDX-License-Identifier: GPL-2.0-only
#include <sys/random.h>
#include <unistd.h>

#include "payload.h"

#define LOOKS 1000
#define PAUSE_US 1000

/* The bytes come from a xorshift generator with a new seed, so no earlier run has moved them. */
void fill_payload(void *memory, size_t bytes)
{
	uint64_t word;

	must(getrandom(&word, sizeof(word), GRND_INSECURE) == sizeof(word));
	word |= 1;
	for (size_t at = 0; at < bytes; at += sizeof(word)) {
		word ^= word << 13;
		word ^= word >> 7;
		word ^= word << 17;
		memcpy(memory + at, &word, bytes - at < sizeof(word) ? bytes - at : sizeof(word));
	}
}

/*
 * Ends the program unless @target holds what @source holds. On iWARP a WRITE or a SEND completes
 * when TCP has taken it, so the data gets a second to arrive.
 */
void expect_payload(const void *target, const void *source, size_t bytes)
{
	for (int i = 0; memcmp(target, source, bytes); i++) {
		if (i == LOOKS)
			errx(1, "the data that arrived is not the data that was sent");
		usleep(PAUSE_US);
	}
}
