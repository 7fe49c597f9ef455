// SPDX-License-Identifier: GPL-2.0-only
/* MPI's one-sided calls: each rank puts to its right, gets from its left, and counts at rank 0. */
#include "job.h"

#define WORDS 131072
#define ROUNDS 10

int main(void)
{
	static u64 exposed[WORDS + 1], local[WORDS];
	u64 one = 1, before;
	int left, right;
	MPI_Win window;

	job_start();
	left = (rank + ranks - 1) % ranks;
	right = (rank + 1) % ranks;
	MPI_Win_create(exposed, sizeof(exposed), sizeof(*exposed), MPI_INFO_NULL, MPI_COMM_WORLD,
		       &window);

	fill_words(local, WORDS, rank);
	MPI_Win_fence(0, window);
	MPI_Put(local, WORDS, MPI_UINT64_T, right, 0, WORDS, MPI_UINT64_T, window);
	MPI_Win_fence(0, window);
	require_words(exposed, WORDS, left);

	MPI_Get(local, WORDS, MPI_UINT64_T, left, 0, WORDS, MPI_UINT64_T, window);
	MPI_Win_fence(0, window);
	require_words(local, WORDS, (left + ranks - 1) % ranks);

	for (int i = 0; i < ROUNDS; i++) {
		MPI_Fetch_and_op(&one, &before, MPI_UINT64_T, 0, WORDS, MPI_SUM, window);
		MPI_Win_fence(0, window);
		REQUIRE(before / ranks == (u64)i);
	}
	REQUIRE(rank || exposed[WORDS] == (u64)ROUNDS * ranks);
	MPI_Win_free(&window);
	return MPI_Finalize();
}
