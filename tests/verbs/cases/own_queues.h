/* SPDX-License-Identifier: GPL-2.0-only */
/* For cases that give side A of a pair other queues than it gets by default. */
#ifndef OWN_QUEUES_H
#define OWN_QUEUES_H

#include "work.h"

/* Returns a connected pair whose side A sends through @cq, with a QP in the domain @pd. */
static inline struct pair *reopen_with(struct pair *p, struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = p->options.type,
		.send_cq = cq,
		.recv_cq = p->a.recv_cq,
		.cap = { p->options.depth, p->options.depth, SGE_LIMIT, SGE_LIMIT, INLINE_LIMIT },
	};

	check(pd && cq);
	check_eq(ibv_destroy_qp(p->a.qp), 0);
	p->a.send_cq = cq;
	p->a.qp = ibv_create_qp(pd, &attr);
	check(p->a.qp);
	pair_connect(p);
	return p;
}

/* Waits for a completion on an extended CQ, which is then the current one. */
static inline void start_polling(struct ibv_cq_ex *cq)
{
	__u64 start = now_ms();
	int error;

	while ((error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){})) == ENOENT)
		check(keep_waiting(start, PATIENCE_MS));
	check_eq(error, 0);
}

#endif
