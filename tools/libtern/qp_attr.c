// SPDX-License-Identifier: GPL-2.0-only
/* Modifying and querying a QP. The kernel reads only the attributes that the mask names. */
#include "command.h"
#include "queues.h"

static struct ib_uverbs_qp_dest path_to_kernel(const struct ibv_ah_attr *path)
{
	struct ib_uverbs_qp_dest dest = {
		.flow_label = path->grh.flow_label,
		.sgid_index = path->grh.sgid_index,
		.hop_limit = path->grh.hop_limit,
		.traffic_class = path->grh.traffic_class,
		.dlid = path->dlid,
		.sl = path->sl,
		.src_path_bits = path->src_path_bits,
		.static_rate = path->static_rate,
		.is_global = path->is_global,
		.port_num = path->port_num,
	};

	memcpy(dest.dgid, path->grh.dgid.raw, sizeof(dest.dgid));
	return dest;
}

static struct ibv_ah_attr path_from_kernel(const struct ib_uverbs_qp_dest *dest)
{
	struct ibv_ah_attr path = {
		.grh.flow_label = dest->flow_label,
		.grh.sgid_index = dest->sgid_index,
		.grh.hop_limit = dest->hop_limit,
		.grh.traffic_class = dest->traffic_class,
		.dlid = dest->dlid,
		.sl = dest->sl,
		.src_path_bits = dest->src_path_bits,
		.static_rate = dest->static_rate,
		.is_global = dest->is_global,
		.port_num = dest->port_num,
	};

	memcpy(path.grh.dgid.raw, dest->dgid, sizeof(dest->dgid));
	return path;
}

/* Copies the members of *from that have one name in libibverbs, the command and the response. */
#define COMMON_ATTRS						\
	.qp_state = from->qp_state,				\
	.cur_qp_state = from->cur_qp_state,			\
	.path_mtu = from->path_mtu,				\
	.path_mig_state = from->path_mig_state,			\
	.qkey = from->qkey,					\
	.rq_psn = from->rq_psn,					\
	.sq_psn = from->sq_psn,					\
	.dest_qp_num = from->dest_qp_num,			\
	.qp_access_flags = from->qp_access_flags,		\
	.pkey_index = from->pkey_index,				\
	.alt_pkey_index = from->alt_pkey_index,			\
	.max_rd_atomic = from->max_rd_atomic,			\
	.max_dest_rd_atomic = from->max_dest_rd_atomic,		\
	.min_rnr_timer = from->min_rnr_timer,			\
	.port_num = from->port_num,				\
	.timeout = from->timeout,				\
	.retry_cnt = from->retry_cnt,				\
	.rnr_retry = from->rnr_retry,				\
	.alt_port_num = from->alt_port_num,			\
	.alt_timeout = from->alt_timeout

/* The kernel has discarded the QP's requests, so all the send slots are free. */
static void finish_reset(struct qp *qp)
{
	poll_forget_qp(&qp->verbs.ibv);
	ring_lock(&qp->sq.ring);
	store_release(qp->sq.ring.head, qp->sq.ring.tail);
	ring_unlock(&qp->sq.ring);
}

static int modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *from, int mask)
{
	struct ib_uverbs_ex_modify_qp command = {
		.base = {
			COMMON_ATTRS,
			.qp_handle = qp->handle,
			.attr_mask = mask,
			.en_sqd_async_notify = from->en_sqd_async_notify,
			.dest = path_to_kernel(&from->ah_attr),
			.alt_dest = path_to_kernel(&from->alt_ah_attr),
		},
		/* A program that was built before this member existed has a shorter structure. */
		.rate_limit = mask & IBV_QP_RATE_LIMIT ? from->rate_limit : 0,
	};
	struct ib_uverbs_ex_modify_qp_resp response;
	int error = command_call(qp->context, EXTENDED_COMMAND(MODIFY_QP), &command,
				 sizeof(command), &response, sizeof(response));

	if (!error && mask & IBV_QP_STATE && from->qp_state == IBV_QPS_RESET)
		finish_reset(to_qp(qp));
	return error;
}

static int query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		    struct ibv_qp_init_attr *init)
{
	struct ib_uverbs_query_qp command = { .qp_handle = qp->handle, .attr_mask = mask };
	struct ib_uverbs_query_qp_resp response;
	const struct ib_uverbs_query_qp_resp *from = &response;
	struct ibv_qp_attr all;
	int error = command_call(qp->context, IB_USER_VERBS_CMD_QUERY_QP, &command, sizeof(command),
				 &response, sizeof(response));

	if (error)
		return error;

	all = (struct ibv_qp_attr) {
		COMMON_ATTRS,
		.sq_draining = response.sq_draining,
		.ah_attr = path_from_kernel(&response.dest),
		.alt_ah_attr = path_from_kernel(&response.alt_dest),
		.cap.max_send_wr = response.max_send_wr,
		.cap.max_recv_wr = response.max_recv_wr,
		.cap.max_send_sge = response.max_send_sge,
		.cap.max_recv_sge = response.max_recv_sge,
		.cap.max_inline_data = response.max_inline_data,
	};
	memcpy(attr, &all,
	       mask & IBV_QP_RATE_LIMIT ? sizeof(all) : offsetof(struct ibv_qp_attr, rate_limit));
	*init = (struct ibv_qp_init_attr) {
		.qp_context = qp->qp_context,
		.send_cq = qp->send_cq,
		.recv_cq = qp->recv_cq,
		.srq = qp->srq,
		.cap = all.cap,
		.qp_type = qp->qp_type,
		.sq_sig_all = response.sq_sig_all,
	};
	return 0;
}

struct verb qp_attr_verbs[] = {
	COMPAT_VERB(modify_qp, modify_qp),
	COMPAT_VERB(query_qp, query_qp),
	{}
};
