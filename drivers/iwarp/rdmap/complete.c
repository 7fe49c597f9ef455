// SPDX-License-Identifier: GPL-2.0-only
/*
 * Completes send work requests in the order in which they were posted, as RDMAP requires. A READ or
 * an atomic completes when its response has been placed. A SEND or WRITE completes as soon as its
 * memory may be reused, which may be before the peer has the data.
 */
#include <tern_reasons/queue.h>

#include "../tcp/zero_copy.h"
#include "qp.h"

/* Returns false if the network stack still has pages of the oldest work request. */
static bool rdmap_reap_zero_copy(struct iwarp_qp *q)
{
	struct iwarp_zero_copy *zc;

	zc = list_first_entry_or_null(&q->req.zero_copies, struct iwarp_zero_copy, node);
	if (!zc || zc->index != q->qp.sq.head)
		return true;
	if (!iwarp_zero_copy_is_done(zc))
		return false;

	/*
	 * The stack copies pages that go to a socket of this host, and more slowly than Tern does.
	 */
	if (READ_ONCE(zc->copied))
		q->req.use_zero_copy = false;
	iwarp_zero_copy_end(zc);
	return true;
}

/* A request that an injected fault has made wrong waits for the peer's Terminate. */
static bool rdmap_wqe_is_finished(const struct tern_send_wqe *wqe)
{
	return wqe->done && likely(!wqe->spoiled);
}

void rdmap_complete_requests(struct iwarp_qp *q)
{
	struct tern_qp *qp = &q->qp;

	while (qp->sq.head != q->req.next && rdmap_wqe_is_finished(tern_sq_wqe(qp, qp->sq.head)) &&
	       !(q->req.probing && qp->sq.head == q->req.probe_index) && rdmap_reap_zero_copy(q))
		tern_sq_complete(qp);
}

/*
 * Completes the finished requests without waiting any longer for the probe: it has its response, or
 * the stream is ending and the peer has not refused the request that the probe follows.
 */
void rdmap_complete_unprobed(struct iwarp_qp *q)
{
	q->req.probing = false;
	rdmap_complete_requests(q);
}

/*
 * Fails the QP, and completes the request at @index, which tern_send_fail() has marked. Earlier
 * requests complete normally if they are finished, and are otherwise flushed.
 */
void rdmap_fail_request(struct iwarp_qp *q, u32 index)
{
	struct tern_qp *qp = &q->qp;
	struct tern_send_wqe *wqe = tern_sq_wqe(qp, index);

	wqe->done = false;
	rdmap_complete_unprobed(q);
	tern_qp_fail(qp, TERN_WHY(SEND_REQUEST_FAILED, wqe->wr_id, wqe->status));
	while (qp->sq.head != index) {
		tern_sq_wqe(qp, qp->sq.head)->status = IB_WC_WR_FLUSH_ERR;
		tern_sq_complete(qp);
	}
	tern_sq_complete(qp);
}

/*
 * Ends the QP's work after an orderly close by either end. That is no failure, but the requests
 * that are left are flushed. Both sides are locked.
 */
void rdmap_close(struct iwarp_qp *q)
{
	rdmap_complete_unprobed(q);
	tern_qp_enter(&q->qp, IB_QPS_ERR);
	tern_task_schedule(&q->qp.sq.side.task);
	tern_task_schedule(&q->qp.rq.side.task);
}

/* Ends all zero-copy tracking as the QP leaves its stream, and notes if TCP still has any pages. */
void rdmap_end_zero_copies(struct iwarp_qp *q)
{
	struct iwarp_zero_copy *zc, *next;

	list_for_each_entry_safe(zc, next, &q->req.zero_copies, node) {
		q->stream->has_stale_pages |= !iwarp_zero_copy_is_done(zc);
		iwarp_zero_copy_end(zc);
	}
}
