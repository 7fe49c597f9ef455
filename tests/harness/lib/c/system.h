/* SPDX-License-Identifier: GPL-2.0-only */
/* What cases need from the system around the device. */
#ifndef SYSTEM_H
#define SYSTEM_H

#include "pair.h"

/* Makes this process an ordinary user's, which may pin so many bytes. */
void become_nobody(size_t lockable);
/* Returns the number after @name, which starts a line in a file such as /proc/meminfo. */
__u64 read_field(const char *path, const char *name);
/* Checks that after a fork, A's WRITEs reach B's memory in the parent, and not in the child. */
void expect_private_after_fork(struct pair *p);
/* Binds the calling thread to @cpu, and so also the threads that it creates afterwards. */
void move_to_cpu(int cpu);
/* Returns a new QP of side @s, which has room for one request and is in the error state. */
struct ibv_qp *failed_qp(const struct side *s);
/* Waits until the engine's tasklet stops running. All of a QP's background work is done there. */
void await_resting_engine(void);
/* Returns once a child has run @prepare as another user. The child then sleeps. */
pid_t start_neighbour(void (*prepare)(void));
void stop_neighbour(pid_t child);

#endif
