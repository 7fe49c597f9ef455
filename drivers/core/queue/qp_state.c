// SPDX-License-Identifier: GPL-2.0-only
/*
 * modify_qp and query_qp. The core checks the range of each attribute and stores it. The transport
 * decides which transitions are allowed, and acts on the new attributes.
 */
#include "../memory/odp.h"
#include "queue.h"

#define MAX_TIMER_CODE	31
#define MAX_RETRIES	7
#define MAX_24_BITS	0xffffff

static int qp_check_ranges(struct tern_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	const struct {
		int bit;
		u32 value, min, max;
	} *limit, limits[] = {
		{ IB_QP_STATE, attr->qp_state, IB_QPS_RESET, IB_QPS_ERR },
		{ IB_QP_PORT, attr->port_num, TERN_PORT, TERN_PORT },
		{ IB_QP_PATH_MTU, attr->path_mtu, IB_MTU_256, IB_MTU_4096 },
		{ IB_QP_PATH_MIG_STATE, attr->path_mig_state, IB_MIG_MIGRATED, IB_MIG_MIGRATED },
		{ IB_QP_DEST_QPN, attr->dest_qp_num, 0, MAX_24_BITS },
		{ IB_QP_TIMEOUT, attr->timeout, 0, MAX_TIMER_CODE },
		{ IB_QP_MIN_RNR_TIMER, attr->min_rnr_timer, 0, MAX_TIMER_CODE },
		{ IB_QP_RETRY_CNT, attr->retry_cnt, 0, MAX_RETRIES },
		{ IB_QP_RNR_RETRY, attr->rnr_retry, 0, MAX_RETRIES },
		{ IB_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic, 0, TERN_MAX_RD_ATOMIC },
		{ IB_QP_MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic, 0, TERN_MAX_RD_ATOMIC },
	};

	for (limit = limits; limit < limits + ARRAY_SIZE(limits); limit++)
		if (mask & limit->bit && (limit->value < limit->min || limit->value > limit->max))
			return tern_qp_refuse(qp, -EINVAL, TERN_WHY(ATTRIBUTE_RANGE, limit->bit,
								    limit->value, limit->min,
								    limit->max));
	return 0;
}

static int qp_check_support(struct tern_qp *qp, int mask)
{
	int lacking = ~(IB_QP_ATTR_STANDARD_BITS | IB_QP_RATE_LIMIT) | IB_QP_ALT_PATH;

	if (!qp->transport->paces)
		lacking |= IB_QP_RATE_LIMIT;
	if (!qp->dev->driver->resolve)
		lacking |= IB_QP_AV;
	if (mask & lacking)
		return tern_qp_refuse(qp, -EOPNOTSUPP, TERN_WHY(ATTRIBUTE_UNSUPPORTED, qp->type,
								(u32)(mask & lacking)));
	return 0;
}

static void qp_attr_copy(struct ib_qp_attr *to, const struct ib_qp_attr *from, int mask)
{
	if (mask & IB_QP_EN_SQD_ASYNC_NOTIFY)
		to->en_sqd_async_notify = from->en_sqd_async_notify;
	if (mask & IB_QP_ACCESS_FLAGS)
		to->qp_access_flags = from->qp_access_flags;
	if (mask & IB_QP_PKEY_INDEX)
		to->pkey_index = from->pkey_index;
	if (mask & IB_QP_QKEY)
		to->qkey = from->qkey;
	if (mask & IB_QP_AV)
		to->ah_attr = from->ah_attr;
	if (mask & IB_QP_PATH_MTU)
		to->path_mtu = from->path_mtu;
	if (mask & IB_QP_TIMEOUT)
		to->timeout = from->timeout;
	if (mask & IB_QP_RETRY_CNT)
		to->retry_cnt = from->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		to->rnr_retry = from->rnr_retry;
	if (mask & IB_QP_RQ_PSN)
		to->rq_psn = from->rq_psn;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		to->max_rd_atomic = from->max_rd_atomic;
	if (mask & IB_QP_MIN_RNR_TIMER)
		to->min_rnr_timer = from->min_rnr_timer;
	if (mask & IB_QP_SQ_PSN)
		to->sq_psn = from->sq_psn;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		to->max_dest_rd_atomic = from->max_dest_rd_atomic;
	if (mask & IB_QP_DEST_QPN)
		to->dest_qp_num = from->dest_qp_num;
	if (mask & IB_QP_RATE_LIMIT)
		to->rate_limit = from->rate_limit;

	/* ib_core holds the reference to the GID, so the stored copy must not point at it. */
	to->ah_attr.grh.sgid_attr = NULL;
}

/*
 * Forgets every request, with no completion, and every attribute. Both sides are locked.
 * qp_finish_reset() must follow.
 */
static void qp_begin_reset(struct tern_qp *qp)
{
	unsigned long flags;

	qp->transport->apply(qp, IB_QPS_RESET, 0);
	if (TERN_HAS_ODP) {
		tern_pager_cancel(&qp->sq.side);
		tern_pager_cancel(&qp->rq.side);
	}

	spin_lock_irqsave(&qp->post_lock, flags);
	tern_qp_enter(qp, IB_QPS_RESET);
	if (!qp->user) {
		tern_kernel_layout.discard(&qp->sq.ring);
		tern_kernel_layout.discard(&qp->rq.ring);
	}
	spin_unlock_irqrestore(&qp->post_lock, flags);

	if (qp->strict)
		tern_strict_reset(qp, qp->sq.ring.head);
	qp->sq.head = qp->sq.ring.head;
	qp->sq.sends = 0;
	qp->sq.tail = qp->sq.ring.head;
	tern_rq_reset(qp);
	memset(&qp->av, 0, sizeof(qp->av));
	qp->sq.limit = (struct tern_rate_limit) {};

	/* This leaves the capabilities untouched, since posts read them with no lock. */
	qp_attr_copy(&qp->attr, &(struct ib_qp_attr) {}, ~0);
	qp->attr.sq_draining = 0;
}

/*
 * Does the parts of a reset that may take long, with the QP unlocked. Nothing else changes the QP's
 * state meanwhile.
 */
static void qp_finish_reset(struct tern_qp *qp)
{
	struct ib_qp *ibqp = qp->ibqp;

	if (qp->user) {
		tern_qp_discard(qp, &qp->sq.ring);
		tern_qp_discard(qp, &qp->rq.ring);
		return;
	}
	if (qp->rq.domain)
		tern_xrc_clean_cqs(qp);
	if (ibqp->send_cq)
		tern_cq_clean(ibqp->send_cq, ibqp);
	if (ibqp->recv_cq && ibqp->recv_cq != ibqp->send_cq)
		tern_cq_clean(ibqp->recv_cq, ibqp);
}

void tern_qp_reset(struct tern_qp *qp)
{
	tern_qp_lock(qp);
	qp_begin_reset(qp);
	tern_qp_unlock(qp);
	qp_finish_reset(qp);
}

/* Checks and makes the change, with both sides locked. */
static int qp_transition(struct tern_qp *qp, const struct ib_qp_attr *attr, int mask,
			 const struct tern_av *av, const struct tern_qp_extras *extras)
{
	enum ib_qp_state now = qp->state;
	enum ib_qp_state next = mask & IB_QP_STATE ? attr->qp_state : now;

	if (mask & IB_QP_CUR_STATE && attr->cur_qp_state != now)
		return tern_qp_refuse(qp, -EINVAL,
				      TERN_WHY(CUR_STATE_WRONG, attr->cur_qp_state, now));
	if (qp->transport->drain_closes && next == IB_QPS_SQD && now != IB_QPS_RTS &&
	    now != IB_QPS_RESET)
		return 0;
	/* Older kernels' ib_modify_qp_is_ok() allows a rate limit only on a raw packet QP. */
	if (!qp->transport->allows(now, next, qp->type, mask & ~IB_QP_RATE_LIMIT))
		return tern_qp_refuse(qp, -EINVAL,
				      tern_transition_why(qp, now, next, mask & ~IB_QP_RATE_LIMIT));
	if (mask & IB_QP_RATE_LIMIT && (next == IB_QPS_RESET || next == IB_QPS_ERR))
		return tern_qp_refuse(qp, -EINVAL, TERN_WHY(TRANSITION_SURPLUS, now, next,
							    IB_QP_RATE_LIMIT, qp->type));
	if (now == IB_QPS_SQD && next == IB_QPS_SQD && qp->attr.sq_draining)
		return tern_qp_refuse(qp, -EBUSY, TERN_WHY(STILL_DRAINING));

	qp->sq.side.flushing = false;
	qp->rq.side.flushing = false;
	if (next == IB_QPS_RESET) {
		qp_begin_reset(qp);
		return 0;
	}

	if (next == IB_QPS_SQD && now != IB_QPS_SQD)
		qp->attr.en_sqd_async_notify = 0;
	qp->attr.sq_draining = next == IB_QPS_SQD && now != IB_QPS_SQD;
	qp_attr_copy(&qp->attr, attr, mask);
	if (mask & IB_QP_AV) {
		qp->av = *av;
		qp->declined = extras->declined;
	}
	if (mask & IB_QP_RATE_LIMIT)
		tern_rate_limit_set(&qp->sq.limit, attr->rate_limit, extras->max_burst,
				    ktime_get_ns());
	qp->transport->apply(qp, next, mask);
	tern_qp_enter(qp, next);

	if (next == IB_QPS_ERR) {
		tern_side_progress(&qp->sq.side);
		tern_side_progress(&qp->rq.side);
	} else if (now >= IB_QPS_RTS) {
		tern_task_schedule(&qp->sq.side.task);
	}
	return 0;
}

/*
 * A flush runs in slices, but the caller never sees it half done: this finishes any flush before
 * the change, and any flush that the change starts.
 */
static int qp_change(struct tern_qp *qp, const struct ib_qp_attr *attr, int mask,
		     const struct tern_av *av, const struct tern_qp_extras *extras)
{
	int err;

	tern_sq_send_deferred(qp);
	tern_qp_finish_flush(qp);

	tern_qp_lock(qp);
	err = qp_transition(qp, attr, mask, av, extras);
	tern_qp_unlock(qp);
	if (err || !(mask & IB_QP_STATE))
		return err;

	if (attr->qp_state == IB_QPS_RESET)
		qp_finish_reset(qp);
	else if (attr->qp_state == IB_QPS_ERR)
		tern_qp_finish_flush(qp);
	return 0;
}

static int tern_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata)
{
	struct tern_qp_handle *handle = to_tern_qp_handle(ibqp);
	struct tern_qp *qp = handle->qp;
	const struct tern_transport *transport = qp->transport;
	const struct tern_layout *layout = tern_layout_for(udata);
	struct tern_qp_extras extras = {};
	struct tern_av av = {};
	int err;

	err = qp_check_support(qp, mask) ?: qp_check_ranges(qp, attr, mask);
	if (!err && layout->modify_qp)
		err = layout->modify_qp(&extras, udata);
	if (err)
		return err;

	mutex_lock(&handle->modify_lock);
	if (mask & IB_QP_AV)
		err = qp->dev->driver->resolve(qp->dev, &attr->ah_attr, &av);
	else
		av = qp->av;
	if (!err && transport->prepare)
		err = transport->prepare(qp, attr, mask, &av);
	err = err ?: qp_change(qp, attr, mask, &av, &extras);
	if (!err && mask & IB_QP_AV)
		transport->connected(qp);
	mutex_unlock(&handle->modify_lock);
	return err;
}

static int tern_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			 struct ib_qp_init_attr *init)
{
	struct tern_qp *qp = tern_qp_of(ibqp);

	tern_qp_lock(qp);
	*attr = qp->attr;
	attr->qp_state = qp->state;
	attr->cur_qp_state = qp->state;
	qp->transport->query(qp, attr);
	tern_qp_unlock(qp);

	*init = (struct ib_qp_init_attr) {
		.event_handler = ibqp->event_handler,
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.xrcd = ibqp->xrcd,
		.cap = attr->cap,
		.sq_sig_type = qp->sq.signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = qp->type,
		.port_num = TERN_PORT,
	};
	return 0;
}

const struct ib_device_ops tern_qp_state_ops = {
	.modify_qp = tern_modify_qp,
	.query_qp = tern_query_qp,
};
