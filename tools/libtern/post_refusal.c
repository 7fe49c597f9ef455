// SPDX-License-Identifier: GPL-2.0-only
/* Refusing a post; see post_refusal.h. */
#include "post_refusal.h"

#define MOST_UNREPORTED	0x100000U

/*
 * Some programs post until a queue is full, and try again at once. So a queue's refusals are
 * reported only when their number has doubled, or has grown by MOST_UNREPORTED. This counts one
 * refusal, and returns how many are to be reported now.
 */
static __u32 count_full_queue(unsigned long *refusals)
{
	unsigned long count = __atomic_add_fetch(refusals, 1, __ATOMIC_RELAXED);

	if (count > MOST_UNREPORTED)
		return count % MOST_UNREPORTED ? 0 : MOST_UNREPORTED;
	return count & (count - 1) ? 0 : count - count / 2;
}

static bool has_signalled_request(const struct send_queue *sq)
{
	for (__u32 i = 1; i <= sq->ring.depth; i++) {
		const struct tern_abi_send *request = ring_slot(&sq->ring, sq->ring.tail - i);

		if (sq->signal_all || request->flags & IBV_SEND_SIGNALED)
			return true;
	}
	return false;
}

int refuse_full_send_queue(struct qp *qp)
{
	__u32 count = count_full_queue(&qp->sq.refusals), depth = qp->sq.ring.depth;
	struct ibv_qp *ibv = &qp->verbs.ibv;

	if (!count)
		return fail_with(ENOMEM);
	return refuse_posts(ibv->context, ibv, ENOMEM, count,
			    has_signalled_request(&qp->sq) ? TERN_WHY(SEND_QUEUE_FULL, depth) :
			    TERN_WHY(SEND_QUEUE_UNSIGNALED, depth, depth));
}

static int refuse_request(struct qp *qp, struct why why)
{
	return refuse_for_qp(&qp->verbs.ibv, EINVAL, why);
}

int refuse_no_send_queue(struct qp *qp)
{
	return refuse_request(qp, TERN_WHY(NO_SEND_QUEUE, qp->verbs.ibv.qp_type));
}

int refuse_opcode(struct qp *qp, __u32 opcode)
{
	return refuse_request(qp, TERN_WHY(OPCODE_NOT_POSTABLE, opcode));
}

int refuse_sges(struct qp *qp, size_t count)
{
	return refuse_request(qp, TERN_WHY(TOO_MANY_SGES, count, qp->sq.max_sge));
}

int refuse_inline_sges(struct qp *qp, const struct ibv_sge *sges, size_t count)
{
	__u64 total = 0;

	while (count--)
		total += sges[count].length;
	return refuse_request(qp, TERN_WHY(TOO_MUCH_INLINE, total, qp->sq.max_inline));
}

int refuse_inline_buffers(struct qp *qp, const struct ibv_data_buf *buffers, size_t count)
{
	__u64 total = 0;

	while (count--)
		total += buffers[count].length;
	return refuse_request(qp, TERN_WHY(TOO_MUCH_INLINE, total, qp->sq.max_inline));
}

int refuse_window(struct qp *qp, const struct ibv_mw *mw)
{
	return refuse_request(qp, mw ? TERN_WHY(BIND_WRONG_TYPE, mw->rkey, mw->type) :
				       TERN_WHY(OBJECT_MISSING, TERN_NAME_MW));
}

int refuse_early_setter(struct qp *qp)
{
	return refuse_request(qp, TERN_WHY(WR_WITHOUT_OPERATION));
}

int refuse_qp_receive(struct qp *qp)
{
	if (qp->verbs.ibv.srq)
		return refuse_request(qp, TERN_WHY(RECV_NEEDS_SRQ));
	if (!qp->rq.ring.shared)
		return refuse_request(qp, TERN_WHY(NO_RECV_QUEUE, qp->verbs.ibv.qp_type));
	return refuse_request(qp, TERN_WHY(RECV_IN_RESET));
}

/* A resize of an SRQ may be changing the depth, so that is read under the lock. */
int refuse_receive(struct ibv_context *context, struct ibv_qp *qp, struct recv_queue *rq,
		   enum recv_queue_kind kind, const struct ibv_recv_wr *wr, int error)
{
	__u32 count, depth;

	if (error == EINVAL)
		return refuse_posts(context, qp, error, 1,
				    TERN_WHY(TOO_MANY_SGES, (__u32)wr->num_sge, rq->max_sge));
	count = count_full_queue(&rq->refusals);
	if (!count)
		return error;
	ring_lock(&rq->ring);
	depth = rq->ring.depth;
	ring_unlock(&rq->ring);
	return refuse_posts(context, qp, error, count, TERN_WHY(RECV_QUEUE_FULL, kind, depth));
}
