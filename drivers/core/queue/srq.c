// SPDX-License-Identifier: GPL-2.0-only
/* Shared receive queues: their verbs, and the limit event. */
#include <tern/core/arguments.h>

#include "queue.h"

static void srq_deliver_event(struct tern_events *events, enum ib_event_type type)
{
	struct ib_srq *ibsrq = &container_of(events, struct tern_srq, events)->ibsrq;
	struct ib_event event = { .device = ibsrq->device, .element.srq = ibsrq, .event = type };

	if (ibsrq->event_handler)
		ibsrq->event_handler(&event, ibsrq->srq_context);
}

bool tern_srq_take(struct tern_srq *srq, struct tern_recv_wqe *wqe)
{
	struct tern_ring *ring = &srq->ring;
	unsigned long flags;
	bool taken;

	spin_lock_irqsave(&srq->lock, flags);
	taken = !READ_ONCE(srq->broken_by) && ring->layout->get_recv(ring, wqe, srq->max_sge);
	if (taken && srq->limit && !ring->layout->has_recvs(ring, srq->limit)) {
		WRITE_ONCE(srq->limit, 0);
		tern_event_raise(&srq->events, IB_EVENT_SRQ_LIMIT_REACHED);
	}
	spin_unlock_irqrestore(&srq->lock, flags);
	return taken;
}

/* A ring that uses every slot can hold one more request than the device's limit. */
static u32 srq_depth(const struct tern_ring *ring)
{
	return min_t(u32, tern_ring_capacity(ring), TERN_MAX_WR);
}

static int srq_check_init_attr(struct ib_device *ibdev, const struct ib_srq_init_attr *init,
			       struct ib_udata *udata)
{
	if (init->srq_type != IB_SRQT_BASIC && init->srq_type != IB_SRQT_XRC)
		return tern_refuse(ibdev, -EOPNOTSUPP,
				   TERN_WHY(VALUE_UNSUPPORTED, TERN_NAME_SRQ_TYPE, init->srq_type));
	if (init->srq_type == IB_SRQT_XRC && !init->ext.xrc.xrcd)
		return tern_refuse(ibdev, -EINVAL, TERN_WHY(OBJECT_MISSING, TERN_NAME_XRCD));
	return tern_check_range(ibdev, TERN_NAME_SRQ_MAX_WR, init->attr.max_wr, 1, TERN_MAX_WR) ?:
	       tern_check_range(ibdev, TERN_NAME_SRQ_MAX_SGE, init->attr.max_sge, 0,
				tern_layout_for(udata)->max_sge);
}

static int tern_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
			   struct ib_udata *udata)
{
	struct tern_srq *srq = to_tern_srq(ibsrq);
	struct ib_srq_attr *attr = &init->attr;
	int err;

	err = srq_check_init_attr(ibsrq->device, init, udata) ?:
	      tern_object_charge(ibsrq->device, TERN_SRQ);
	if (err)
		return err;

	srq->max_sge = max(attr->max_sge, 1U);
	srq->ring = tern_ring_for(udata, attr->max_wr);
	mutex_init(&srq->modify_lock);
	spin_lock_init(&srq->lock);
	tern_events_start(&srq->events, srq_deliver_event);
	err = srq->ring.layout->create_srq(&srq->ring, srq->max_sge, udata);
	if (!err && init->srq_type == IB_SRQT_XRC)
		err = tern_xrc_add_srq(srq);
	if (err) {
		srq->ring.layout->destroy(&srq->ring);
		tern_object_uncharge(ibsrq->device, TERN_SRQ);
		return err;
	}
	attr->max_wr = srq_depth(&srq->ring);
	attr->max_sge = srq->max_sge;
	return 0;
}

/* Applies a new @ring and a @new_limit, either of which may be NULL. On failure neither changes. */
static int srq_change(struct tern_srq *srq, struct tern_ring *ring, const u32 *new_limit)
{
	struct ib_device *ibdev = srq->ibsrq.device;
	u32 limit, depth;
	int err = 0;

	mutex_lock(&srq->modify_lock);
	/* tern_srq_take() can only clear the limit meanwhile, so this check stays true. */
	limit = new_limit ? *new_limit : READ_ONCE(srq->limit);
	depth = srq_depth(ring ?: &srq->ring);
	if (limit > depth)
		err = tern_refuse(ibdev, -EINVAL, TERN_WHY(SRQ_LIMIT_TOO_HIGH, limit, depth));
	else if (ring)
		err = tern_ring_replace(ibdev, &srq->ring, &srq->lock, ring);

	if (!err && new_limit) {
		spin_lock_irq(&srq->lock);
		srq->limit = *new_limit;
		spin_unlock_irq(&srq->lock);
	}
	mutex_unlock(&srq->modify_lock);
	return err;
}

static int tern_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
			   enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	const u32 *limit = mask & IB_SRQ_LIMIT ? &attr->srq_limit : NULL;
	struct tern_srq *srq = to_tern_srq(ibsrq);
	struct tern_ring ring;
	int err;

	if (!(mask & IB_SRQ_MAX_WR))
		return srq_change(srq, NULL, limit);
	if (!tern_layout_for(udata)->move_entries)
		return tern_refuse(ibsrq->device, -EOPNOTSUPP, TERN_WHY(QUEUE_NOT_RESIZABLE, true));
	err = tern_check_range(ibsrq->device, TERN_NAME_SRQ_MAX_WR, attr->max_wr, 1, TERN_MAX_WR);
	if (err)
		return err;

	ring = tern_ring_for(udata, attr->max_wr);
	err = ring.layout->resize_srq(&ring, srq->max_sge, udata) ?: srq_change(srq, &ring, limit);
	ring.layout->destroy(&ring);
	return err;
}

static int tern_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct tern_srq *srq = to_tern_srq(ibsrq);

	spin_lock_irq(&srq->lock);
	attr->max_wr = srq_depth(&srq->ring);
	attr->max_sge = srq->max_sge;
	attr->srq_limit = srq->limit;
	spin_unlock_irq(&srq->lock);
	return 0;
}

static int tern_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct tern_srq *srq = to_tern_srq(ibsrq);

	if (srq->xrc)
		tern_xrc_remove_srq(srq);
	tern_events_stop(&srq->events);
	srq->ring.layout->destroy(&srq->ring);
	tern_object_uncharge(ibsrq->device, TERN_SRQ);
	return 0;
}

const struct ib_device_ops tern_srq_ops = {
	.create_srq = tern_create_srq,
	.destroy_srq = tern_destroy_srq,
	.modify_srq = tern_modify_srq,
	.query_srq = tern_query_srq,
	INIT_RDMA_OBJ_SIZE(ib_srq, tern_srq, ibsrq),
};
