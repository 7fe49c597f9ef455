/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * XRC, as a transport sees it. A target QP has no PD, SRQ or CQ of its own. Each request names an
 * SRQ in the QP's domain by its number, and that SRQ supplies all three.
 *
 * The caller of each function holds the lock of the QP's receive side. An SRQ may be destroyed,
 * with its PD and its CQ, whenever that lock is free.
 */
#ifndef TERN_XRC_H
#define TERN_XRC_H

#include <tern/core/qp.h>

/* Returns whether an SRQ is still selected: it was the last one, and has not been destroyed. */
static inline bool tern_xrc_is_selected(const struct tern_qp *qp, u32 srqn)
{
	return qp->rq.srq && qp->rq.srqn == srqn;
}

/**
 * tern_xrc_select() - choose the SRQ for the message that is beginning
 * @qp: a target QP, which will use the SRQ's receive requests, PD and CQ as its own
 * @srqn: the SRQ's number
 *
 * If the SRQ is destroyed, the QP forgets any request that it has taken, and &tern_qp.pd is NULL.
 *
 * Return: false if the domain has no such SRQ, or if the QP still has a request of another SRQ.
 */
bool tern_xrc_select(struct tern_qp *qp, u32 srqn);

/* Returns the PD of an SRQ in the domain of @qp, or NULL. The selection does not change. */
struct ib_pd *tern_xrc_pd(const struct tern_qp *qp, u32 srqn);

#endif /* TERN_XRC_H */
