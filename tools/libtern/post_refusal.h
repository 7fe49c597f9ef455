/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Refusing a post. Each function reports the reason, sets errno and returns it. They are apart from
 * the data path so that it builds no &struct why.
 */
#ifndef LIBTERN_POST_REFUSAL_H
#define LIBTERN_POST_REFUSAL_H

#include "queues.h"
#include "why.h"

/* The values of the place {queue} in TERN_REASON_RECV_QUEUE_FULL. */
enum recv_queue_kind { QUEUE_OF_QP, QUEUE_OF_SRQ, QUEUE_OF_WQ };

/* The caller has locked the send ring. */
[[gnu::cold]]
int refuse_full_send_queue(struct qp *qp);

[[gnu::cold]]
int refuse_no_send_queue(struct qp *qp);
[[gnu::cold]]
int refuse_opcode(struct qp *qp, __u32 opcode);
[[gnu::cold]]
int refuse_sges(struct qp *qp, size_t count);
[[gnu::cold]]
int refuse_inline_sges(struct qp *qp, const struct ibv_sge *sges, size_t count);
[[gnu::cold]]
int refuse_inline_buffers(struct qp *qp, const struct ibv_data_buf *buffers, size_t count);
[[gnu::cold]]
int refuse_window(struct qp *qp, const struct ibv_mw *mw);
[[gnu::cold]]
int refuse_early_setter(struct qp *qp);

/* Refuses a receive for a QP that has no receive ring, or is in the reset state. */
[[gnu::cold]]
int refuse_qp_receive(struct qp *qp);

/* Reports that recv_post() has given @error for @wr. @qp is NULL unless @rq is a QP's. */
[[gnu::cold]]
int refuse_receive(struct ibv_context *context, struct ibv_qp *qp, struct recv_queue *rq,
		   enum recv_queue_kind kind, const struct ibv_recv_wr *wr, int error);

#endif /* LIBTERN_POST_REFUSAL_H */
