// SPDX-License-Identifier: GPL-2.0-only
/*
 * Work queues and indirection tables. Each verb on a work queue becomes the device's own verb on
 * the QP inside it. ib_uverbs keeps a work queue while a table has it, and a table while a QP does.
 */
#include "raw.h"

struct raw_wq_table {
	struct ib_rwq_ind_table ibtable;
	struct raw_port *port;
};

/* The only event of such a QP is its failure, when its CQ overflows. */
static void raw_wq_deliver_event(struct ib_event *qp_event, void *context)
{
	struct ib_wq *ibwq = context;
	struct ib_event event = {
		.device = ibwq->device,
		.element.wq = ibwq,
		.event = IB_EVENT_WQ_FATAL,
	};

	if (ibwq->event_handler)
		ibwq->event_handler(&event, ibwq->wq_context);
}

static struct ib_wq *raw_create_wq(struct ib_pd *pd, struct ib_wq_init_attr *attr,
				   struct ib_udata *udata)
{
	struct ib_qp_init_attr init = {
		.recv_cq = attr->cq,
		.cap = { .max_recv_wr = attr->max_wr, .max_recv_sge = attr->max_sge },
		.qp_type = RAW_QPT_WQ,
	};
	struct ib_qp *ibqp;
	struct raw_wq *wq;
	int err;

	if (attr->wq_type != IB_WQT_RQ || attr->create_flags & ~IB_WQ_FLAGS_CVLAN_STRIPPING)
		return ERR_PTR(tern_refuse(pd->device, -EOPNOTSUPP,
					   TERN_WHY(WQ_UNSUPPORTED, attr->wq_type,
						    attr->create_flags)));
	if (!attr->max_wr)
		return ERR_PTR(tern_refuse(pd->device, -EINVAL, TERN_WHY(WQ_EMPTY)));
	if (attr->create_flags & IB_WQ_FLAGS_CVLAN_STRIPPING)
		init.create_flags = IB_QP_CREATE_CVLAN_STRIPPING;

	wq = kzalloc_obj(*wq, GFP_KERNEL_ACCOUNT);
	if (!wq)
		return ERR_PTR(tern_refuse(pd->device, -ENOMEM, TERN_WHY(NO_KERNEL_MEMORY)));
	ibqp = &wq->handle.ibqp;
	ibqp->device = pd->device;
	ibqp->pd = pd;
	ibqp->recv_cq = attr->cq;
	ibqp->qp_type = RAW_QPT_WQ;
	ibqp->event_handler = raw_wq_deliver_event;
	ibqp->qp_context = &wq->ibwq;

	err = to_tern_device(pd->device)->plain_ops.create_qp(ibqp, &init, udata);
	if (err) {
		kfree(wq);
		return ERR_PTR(err);
	}
	wq->ibwq.event_handler = attr->event_handler;
	wq->ibwq.wq_num = ibqp->qp_num;
	wq->ibwq.state = IB_WQS_RESET;
	attr->max_wr = init.cap.max_recv_wr;
	attr->max_sge = init.cap.max_recv_sge;
	return &wq->ibwq;
}

static int raw_destroy_wq(struct ib_wq *ibwq, struct ib_udata *udata)
{
	struct raw_wq *wq = to_raw_wq(ibwq);

	ibwq->device->ops.destroy_qp(&wq->handle.ibqp, udata);
	kfree(wq);
	return 0;
}

/*
 * A work queue can fail by itself, so its true state is its QP's, and not the one in @ibwq. In the
 * error state, even a call that changes nothing flushes new requests, and libtern relies on that.
 */
static int raw_modify_wq(struct ib_wq *ibwq, struct ib_wq_attr *attr, u32 mask,
			 struct ib_udata *udata)
{
	static const enum ib_qp_state qp_states[] = {
		[IB_WQS_RESET] = IB_QPS_RESET,
		[IB_WQS_RDY] = IB_QPS_RTR,
		[IB_WQS_ERR] = IB_QPS_ERR,
	};
	u32 flags_mask = mask & IB_WQ_FLAGS ? attr->flags_mask : 0;
	struct ib_qp_attr qp_attr = {};
	int qp_mask = 0, err;

	if (attr->wq_state > IB_WQS_ERR || attr->curr_wq_state > IB_WQS_ERR)
		return tern_refuse(ibwq->device, -EINVAL,
				   TERN_WHY(WQ_STATE_UNKNOWN,
					    max(attr->wq_state, attr->curr_wq_state)));
	if (flags_mask & ~IB_WQ_FLAGS_CVLAN_STRIPPING)
		return tern_refuse(ibwq->device, -EOPNOTSUPP,
				   TERN_WHY(WQ_UNSUPPORTED, IB_WQT_RQ, flags_mask));

	qp_attr.qp_state = qp_states[attr->wq_state];
	qp_attr.cur_qp_state = qp_states[attr->curr_wq_state];
	if (mask & IB_WQ_STATE)
		qp_mask |= IB_QP_STATE;
	if (mask & IB_WQ_CUR_STATE)
		qp_mask |= IB_QP_CUR_STATE;
	err = to_tern_device(ibwq->device)->plain_ops.modify_qp(&to_raw_wq(ibwq)->handle.ibqp,
								&qp_attr, qp_mask, NULL);
	if (!err && flags_mask)
		WRITE_ONCE(raw_wq_queue(ibwq)->strips_vlan, attr->flags & flags_mask);
	return err;
}

static int raw_create_rwq_ind_table(struct ib_rwq_ind_table *ibtable,
				    struct ib_rwq_ind_table_init_attr *attr, struct ib_udata *udata)
{
	struct raw_wq_table *table = container_of(ibtable, struct raw_wq_table, ibtable);

	if (attr->log_ind_tbl_size > ilog2(RAW_MAX_TABLE_SIZE))
		return tern_refuse(ibtable->device, -EINVAL,
				   TERN_WHY(WQ_TABLE_TOO_LARGE, attr->log_ind_tbl_size,
					    ilog2(RAW_MAX_TABLE_SIZE)));
	table->port = raw_wq_queue(attr->ind_tbl[0])->port;
	if (!atomic_add_unless(&table->port->nr_tables, 1, RAW_MAX_TABLES))
		return tern_refuse(ibtable->device, -ENOMEM,
				   TERN_WHY(RAW_LIMIT, RAW_MAX_TABLES, TERN_RAW_TABLES));
	ibtable->ind_tbl_num = atomic_inc_return(&table->port->last_table);
	return 0;
}

static int raw_destroy_rwq_ind_table(struct ib_rwq_ind_table *ibtable)
{
	atomic_dec(&container_of(ibtable, struct raw_wq_table, ibtable)->port->nr_tables);
	return 0;
}

const struct ib_device_ops raw_wq_ops = {
	.create_rwq_ind_table = raw_create_rwq_ind_table,
	.create_wq = raw_create_wq,
	.destroy_rwq_ind_table = raw_destroy_rwq_ind_table,
	.destroy_wq = raw_destroy_wq,
	.modify_wq = raw_modify_wq,
	INIT_RDMA_OBJ_SIZE(ib_rwq_ind_table, raw_wq_table, ibtable),
};
