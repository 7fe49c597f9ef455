// SPDX-License-Identifier: GPL-2.0-only
/* Sums vectors over all ranks. The sizes reach from an inline SEND to a rendezvous. */
#include "job.h"

#define MOST_WORDS 131072

int main(void)
{
	static const size_t counts[] = { 1, 100, 1001, 20000, MOST_WORDS };
	static u64 mine[MOST_WORDS], sums[MOST_WORDS];

	job_start();
	fill_words(mine, MOST_WORDS, rank);
	for (size_t i = 0; i < sizeof(counts) / sizeof(*counts); i++) {
		fill_words(sums, counts[i], ranks);
		MPI_Allreduce(mine, sums, counts[i], MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
		require_sums(sums, counts[i]);
	}
	return MPI_Finalize();
}
