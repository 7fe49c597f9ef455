/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The InfiniBand transport: the RC, XRC, UC and UD services, which RoCE and InfiniBand both carry.
 *
 * common/ has the headers, the QP's state and what the services share. rc/ builds RC and XRC on
 * that. The files of this folder add UC and UD, and connect all the services to the core and to a
 * link.
 */
#ifndef TERN_IBTA_H
#define TERN_IBTA_H

#include "rc/rc.h"

/* The window and the gathering of short requests depend on whether the peer takes bursts. */
static inline void tern_requester_follow_bursts(struct tern_hca_qp *q)
{
	q->qp.sq.gathers = q->service != IB_OPCODE_UD && tern_flow_bursts(q->req.flow);
	tern_window_init(&q->req.window, q->mtu_shift, tern_flow_bursts(q->req.flow));
}

/* agreement.c */
int tern_agreement_init(void);
void tern_agreement_exit(void);
u32 tern_agreement_options(struct tern_qp *qp);
void tern_agreement_reset(struct tern_hca_qp *q);
void tern_agreement_offer(struct tern_qp *qp);

/* cnp.c */
void tern_cnp_owe(struct tern_flow *flow);
void tern_cnp_send(struct tern_hca_qp *q, struct tern_flow *flow);
void tern_cnp_receive(struct tern_hca_qp *q, const struct tern_packet *pkt);

/* unreliable.c */
void tern_unreliable_send(struct tern_hca_qp *q);
void tern_unreliable_respond(struct tern_hca_qp *q);
void tern_uc_receive(struct tern_hca_qp *q, const struct tern_inbound *in);
void tern_ud_receive(struct tern_hca_qp *q, const struct tern_inbound *in);

/* verbs.c */
int tern_qp_cache_init(void);
void tern_qp_cache_exit(void);

#endif /* TERN_IBTA_H */
