// SPDX-License-Identifier: GPL-2.0-only
/* Prints the rate of the host's time stamp counter, which emulated guests read as their own. */
#include <stdio.h>
#include <unistd.h>

#include "tsc.h"

#define TRIES	100

int main(void)
{
	struct reading start = read_both(CLOCK_MONOTONIC, TRIES), end;

	usleep(50000);
	end = read_both(CLOCK_MONOTONIC, TRIES);
	printf("%.0f\n", 1e6 * (end.ticks - start.ticks) / (end.ns - start.ns));
	return 0;
}
