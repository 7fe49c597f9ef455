/* SPDX-License-Identifier: GPL-2.0-only */
/* QPs, CQs and SRQs, for the files that create them and the files that use their rings. */
#ifndef LIBTERN_QUEUES_H
#define LIBTERN_QUEUES_H

#include "ring.h"
#include "users.h"

/**
 * struct cq - a completion queue
 * @ibv: the CQ as ibv_create_cq() returns it
 * @ex: the CQ as ibv_create_cq_ex() returns it
 * @ring: the completions. Its lock is held from ibv_start_poll() to ibv_end_poll().
 * @current: between those calls, the completion that the program is reading
 * @arming: keeps a resize from replacing @ring while the CQ is being armed. This is not @ring's
 *	lock, since a program may arm a CQ while it reads a completion.
 * @flags: bits from &enum tern_abi_cq_flags
 * @domain: the parent domain, or NULL
 */
struct cq {
	union {
		struct ibv_cq ibv;
		struct ibv_cq_ex ex;
	};
	struct ring ring;
	struct tern_abi_completion current;
	pthread_spinlock_t arming;
	__u32 flags;
	struct ibv_pd *domain;
};

/**
 * struct recv_queue - a QP's or a shared queue of receive requests
 * @ring: the requests
 * @max_sge: the most scatter entries that a request can have
 * @refusals: the number of posts that have found the queue full
 */
struct recv_queue {
	struct ring ring;
	__u32 max_sge;
	unsigned long refusals;
};

/**
 * struct send_queue - a QP's queue of send requests
 * @ring: the requests. Whoever polls a completion advances the head, under the CQ's lock alone.
 * @max_sge: the most scatter entries that a request can have
 * @max_inline: the most bytes of inline data that a request can have
 * @bypass: a poller may be watching the ring
 * @signal_all: every request gets a completion
 * @building: the request that the ibv_wr_*() calls are filling in, or NULL
 * @first_built: the index of the first request since ibv_wr_start()
 * @error: the first error since ibv_wr_start(), or 0
 * @bound: the list of the windows that have been bound since ibv_wr_start()
 * @refusals: the number of posts that have found the queue full
 */
struct send_queue {
	struct ring ring;
	__u32 max_sge;
	__u32 max_inline;
	bool bypass;
	bool signal_all;

	struct tern_abi_send *building;
	__u32 first_built;
	int error;
	struct mw *bound;
	unsigned long refusals;
};

/**
 * struct ece - a QP's options for enhanced connection establishment, as TERN_ECE_* bits
 * @supported: the options that the QP can use, or 0 if it has no ECE
 * @declined: the extensions that the program or its peer has ruled out since the last reset
 * @withheld: the peer has another vendor's ECE, or none
 */
struct ece {
	__u32 supported;
	__u32 declined;
	bool withheld;
};

struct qp {
	union verbs_qp verbs;
	struct send_queue sq;
	struct recv_queue rq;
	struct ece ece;
	__u32 ordered_opcodes;	/* as in struct tern_abi_qp */
	__u32 rate_limit;	/* which the kernel's QUERY_QP does not report */
	bool has_port;		/* a modification has named the port */
	struct user user;
};

struct srq {
	struct ibv_srq ibv;
	struct recv_queue rq;
	__u32 number;		/* This is 0 unless the SRQ is in an XRC domain. */
};

struct xrcd {
	struct ibv_xrcd ibv;
	__u32 handle;
};

static inline struct cq *to_cq(struct ibv_cq *cq)
{
	return (struct cq *)cq;
}

static inline struct qp *to_qp(struct ibv_qp *qp)
{
	return (struct qp *)qp;
}

static inline struct srq *to_srq(struct ibv_srq *srq)
{
	return (struct srq *)srq;
}

static inline struct xrcd *to_xrcd(struct ibv_xrcd *xrcd)
{
	return (struct xrcd *)xrcd;
}

/* ece.c: makes sure that @ece and @ordered_opcodes of a QP are set. */
void ece_learn_options(struct qp *qp);

/* poll.c */
void poll_set_operations(struct ibv_cq_ex *cq);

/* Removes a QP's completions from its CQs, as a card's provider does at a reset. */
void poll_forget_qp(struct ibv_qp *qp);

/* recv.c: adds requests to a queue, with no doorbell and no reason. Returns 0 or an errno. */
int recv_post(struct recv_queue *rq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

/* wr.c */
void wr_set_operations(struct qp *qp);

#endif /* LIBTERN_QUEUES_H */
