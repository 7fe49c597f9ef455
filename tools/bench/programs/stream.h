/* SPDX-License-Identifier: GPL-2.0-only */
/* A thread that keeps WRITEs outstanding on its QPs. */
#ifndef BENCH_STREAM_H
#define BENCH_STREAM_H

#include <pthread.h>
#include <stdatomic.h>

#include "device.h"

struct stream {
	int qp_count;
	int depth;
	struct ibv_qp **qps;
	struct ibv_cq *cq;
	struct ibv_mr *source;
	struct ibv_mr *target;

	pthread_t thread;
	int cpu;
	atomic_bool stopping;
	atomic_long completed;
	/* For each QP, without those that were still outstanding at the stop. */
	long *shares;
};

struct stream *new_stream(int qp_count, int depth, size_t bytes);
void start_stream(struct stream *stream, int cpu);
void stop_stream(struct stream *stream);
void await_stream(struct stream *stream);

#endif
