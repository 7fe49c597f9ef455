/* SPDX-License-Identifier: GPL-2.0-only */
/* What the programs in this folder share. Each runs as an MPI job, if only to find its peers. */
#ifndef JOB_H
#define JOB_H

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) require_that(condition, #condition, __FILE__, __LINE__)

/* UCX takes pointers to exactly this type, which __u64 is not. */
typedef unsigned long u64;

static int rank, ranks;

static inline void require_that(int holds, const char *condition, const char *file, int line)
{
	if (holds)
		return;
	fprintf(stderr, "%s:%d: on rank %d, this is false: %s\n", file, line, rank, condition);
	MPI_Abort(MPI_COMM_WORLD, 1);
	exit(1);
}

static inline void job_start(void)
{
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

/* Returns word @index of the data of rank @owner. It differs for each rank and each index. */
static inline u64 word_of(int owner, size_t index)
{
	return (((u64)owner << 32) + index + 1) * 0x9e3779b97f4a7c15;
}

static inline void fill_words(u64 *words, size_t count, int owner)
{
	for (size_t i = 0; i < count; i++)
		words[i] = word_of(owner, i);
}

static inline void require_words(const u64 *words, size_t count, int owner)
{
	for (size_t i = 0; i < count; i++)
		REQUIRE(words[i] == word_of(owner, i));
}

/* Each word must be the sum of all ranks' words at its index. */
static inline void require_sums(const u64 *sums, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		u64 sum = 0;

		for (int owner = 0; owner < ranks; owner++)
			sum += word_of(owner, i);
		REQUIRE(sums[i] == sum);
	}
}

/* In a job of two ranks, gives the other rank @mine and returns what that rank gave. */
static inline void *trade(const void *mine, size_t length)
{
	size_t room = 4096;
	void *theirs = malloc(room);

	REQUIRE(ranks == 2 && theirs);
	MPI_Sendrecv(mine, length, MPI_BYTE, !rank, 0, theirs, room, MPI_BYTE, !rank, 0,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	return theirs;
}

#endif
