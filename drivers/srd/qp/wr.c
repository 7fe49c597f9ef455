// SPDX-License-Identifier: GPL-2.0-only
/*
 * An SRD QP's pool of work requests. WRs complete in any order, so each is copied out of the ring
 * into the pool, where it stays until its completion.
 */
#include <tern_reasons/link.h>

#include "qp.h"

/* A WQE with this bit in its Q_Key uses the QP's own Q_Key. */
#define SRD_QKEY_OF_QP	BIT(31)

void srd_wrs_destroy(struct srd_qp *q)
{
	srd_account_put(q->account);
	kvfree(q->channels);
	kvfree(q->wrs);
}

int srd_wrs_create(struct srd_qp *q)
{
	size_t stride = offsetof(struct srd_wr, wqe) + q->qp.sq.stride;
	u32 count = q->qp.attr.cap.max_send_wr;

	q->wrs = kvcalloc(count, stride, TERN_GFP_SIZED);
	q->channels = kvcalloc(count, sizeof(*q->channels), TERN_GFP_SIZED);
	q->account = srd_account_create(current->mm);
	if (!q->wrs || !q->channels || !q->account) {
		srd_wrs_destroy(q);
		return tern_refuse(&q->qp.dev->ibdev, -ENOMEM, TERN_WHY(NO_KERNEL_MEMORY));
	}

	for (u32 i = 0; i < count; i++) {
		struct srd_wr *wr = q->wrs + i * stride;

		wr->qp = q;
		list_add_tail(&wr->link, &q->free);
		list_add_tail(&q->channels[i].link, &q->free_channels);
	}
	return 0;
}

/* The QP's lock is held. */
static void srd_wr_free(struct srd_wr *wr)
{
	WRITE_ONCE(wr->peer, NULL);
	list_move(&wr->link, &wr->qp->free);
	wr->qp->busy_count--;
}

/*
 * Completes a WR that is on none of its sender's lists. The completion and the freeing are one step
 * under the QP's lock: a program that sees the completion may post again at once, and needs the
 * free WR; and a thread that sees the WR free may destroy the QP.
 */
void srd_wr_complete(struct srd_wr *wr, enum ib_wc_status status)
{
	struct srd_qp *q = wr->qp;

	if (unlikely(status != IB_WC_SUCCESS))
		srd_explain_failure(wr, status);
	wr->wqe.status = status;
	srd_wqe_count(q->qp.dev, &wr->wqe);
	spin_lock(&q->lock);
	tern_sq_finish(&q->qp, &wr->wqe);
	srd_wr_free(wr);
	spin_unlock(&q->lock);
}

/* Frees a WR that is on none of its sender's lists, without a completion. */
void srd_wr_discard(struct srd_wr *wr)
{
	spin_lock(&wr->qp->lock);
	srd_wr_free(wr);
	spin_unlock(&wr->qp->lock);
}

/* Makes the checks that the core cannot make, and sets the status. @sgid is the device's GID. */
void srd_wqe_check(const struct tern_qp *qp, struct tern_send_wqe *wqe, const union ib_gid *sgid)
{
	if (wqe->status != IB_WC_SUCCESS)
		return;
	if (wqe->dest.qkey & SRD_QKEY_OF_QP)
		wqe->dest.qkey = qp->attr.qkey;

	if (!srd_can_reach(sgid, &wqe->dest.gid))
		tern_send_fail(qp, wqe, IB_WC_LOC_EEC_OP_ERR,
			       srd_unreachable_why(sgid, &wqe->dest.gid));
	else if (srd_wqe_is_send(wqe) && wqe->length > srd_max_payload(qp->dev))
		tern_send_fail(qp, wqe, IB_WC_LOC_LEN_ERR,
			       TERN_WHY(SRD_SEND_TOO_LONG, wqe->length, srd_max_payload(qp->dev)));
}

/* A program that posts more than its ring holds finds no free WR, and stalls only itself. */
static struct srd_wr *srd_wr_take(struct srd_qp *q)
{
	struct srd_wr *wr;

	spin_lock(&q->lock);
	wr = list_first_entry_or_null(&q->free, struct srd_wr, link);
	if (wr && tern_sq_take(&q->qp, &wr->wqe)) {
		list_move_tail(&wr->link, &q->busy);
		q->busy_count++;
	} else {
		wr = NULL;
	}
	spin_unlock(&q->lock);
	return wr;
}

/*
 * Returns the next valid WR from the ring, or NULL. Invalid WRs are completed with an error. Each
 * WR that is taken spends one unit of @budget. The send side is locked.
 */
struct srd_wr *srd_wr_next(struct srd_qp *q, const union ib_gid *sgid, u32 *budget)
{
	struct srd_wr *wr;

	while (*budget && (wr = srd_wr_take(q))) {
		(*budget)--;
		srd_wqe_check(&q->qp, &wr->wqe, sgid);
		if (wr->wqe.status == IB_WC_SUCCESS) {
			wr->rnr_retry = q->qp.attr.rnr_retry;
			return wr;
		}
		srd_wr_complete(wr, wr->wqe.status);
	}
	return NULL;
}
