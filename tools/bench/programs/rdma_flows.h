/* SPDX-License-Identifier: GPL-2.0-only */
/* The RDMA half of flows: QPs that are kept full of requests, and the check of their data. */
#ifndef BENCH_RDMA_FLOWS_H
#define BENCH_RDMA_FLOWS_H

#include <stdbool.h>

#define MAX_FLOWS 16

/**
 * struct rdma_flows - What the command line has asked for.
 * @count: The number of QPs.
 * @in_lists: Small requests are posted in lists, and not one at a time.
 * @polls: The program polls, and never sleeps.
 * @receiver_polls: A thread of its own polls for SENDs and posts their receives.
 * @delivered: The bytes that each QP has delivered, or -1 if the QP has failed.
 */
struct rdma_flows {
	int count;
	bool in_lists;
	bool polls;
	bool receiver_polls;
	long delivered[MAX_FLOWS];
};

extern struct rdma_flows rdma;

int open_rdma_flows(char **addresses, char **words);
void start_rdma_flows(void);
void serve_rdma_flows(void);
void check_rdma_sample(void);
void check_rdma_target(void);
double time_memcpy(double seconds);

#endif
