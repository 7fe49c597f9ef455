// SPDX-License-Identifier: GPL-2.0-only
/* Modifying and querying a QP. The kernel reads only the attributes that the mask names. */
#include "command.h"
#include "diagnose.h"
#include "queues.h"

/* The flags and the results of ibv_query_qp_data_in_order(), which older headers lack. */
#define IN_ORDER_RETURN_CAPS		0x1
#define IN_ORDER_DEVICE_ONLY		0x2
#define IN_ORDER_WHOLE_MSG		0x1
#define IN_ORDER_ALIGNED_128_BYTES	0x2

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
	qp->rate_limit = 0;
	if (qp->verbs.ibv.state != IBV_QPS_RESET)
		qp->ece = (struct ece) { .supported = qp->ece.supported };
	poll_forget_qp(&qp->verbs.ibv);
	ring_lock(&qp->sq.ring);
	store_release(qp->sq.ring.head, qp->sq.ring.tail);
	ring_unlock(&qp->sq.ring);
}

static int change_qp(struct ibv_qp *qp, const struct ibv_qp_attr *from, int mask, __u32 max_burst)
{
	struct tern_abi_modify_qp extras = { max_burst, to_qp(qp)->ece.declined };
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
	struct method method;
	int error;

	command_begin(&method, qp->context, EXTENDED_COMMAND(MODIFY_QP), &command, sizeof(command),
		      &response, sizeof(response));
	method_in(&method, UVERBS_ATTR_UHW_IN, &extras, sizeof(extras));
	error = method_call(&method);
	if (error)
		return refuse_for_qp(qp, error, diagnose_modify_qp(qp, to_qp(qp)->has_port, from,
								   mask, error));
	if (mask & IBV_QP_PORT)
		to_qp(qp)->has_port = true;
	if (mask & IBV_QP_RATE_LIMIT)
		to_qp(qp)->rate_limit = from->rate_limit;
	if (mask & IBV_QP_STATE && from->qp_state == IBV_QPS_RESET)
		finish_reset(to_qp(qp));
	return 0;
}

static int modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	return change_qp(qp, attr, mask, 0);
}

/* The kernel counts the true length of each packet, and so needs no typical one. */
static int modify_qp_rate_limit(struct ibv_qp *qp, struct ibv_qp_rate_limit_attr *limit)
{
	if (check_comp_mask(qp->context, EINVAL, limit->comp_mask, 0))
		return errno;
	if (!limit->rate_limit && (limit->max_burst_sz || limit->typical_pkt_sz))
		return refuse_for_qp(qp, EINVAL, TERN_WHY(BURST_WITHOUT_RATE));
	return change_qp(qp, &(struct ibv_qp_attr) { .rate_limit = limit->rate_limit },
			 IBV_QP_RATE_LIMIT, limit->max_burst_sz);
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
		.rate_limit = to_qp(qp)->rate_limit,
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

/* An older libibverbs checks no flags, and passes the result on as it is. */
static int query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode opcode, uint32_t flags)
{
	ece_learn_options(to_qp(qp));
	if (flags & ~(IN_ORDER_RETURN_CAPS | IN_ORDER_DEVICE_ONLY) || (__u32)opcode >= 32 ||
	    !(to_qp(qp)->ordered_opcodes & 1U << opcode))
		return 0;
	return IN_ORDER_WHOLE_MSG | (flags & IN_ORDER_RETURN_CAPS ? IN_ORDER_ALIGNED_128_BYTES : 0);
}

/* Except on x86, libibverbs asks the provider only with a flag that its older releases lack. */
static void call_query_qp_data_in_order(struct ibv_context *context)
{
	struct ibv_qp qp = { .context = context };

	ibv_query_qp_data_in_order(&qp, IBV_WR_SEND, 0);
	ibv_query_qp_data_in_order(&qp, IBV_WR_SEND, IN_ORDER_DEVICE_ONLY);
}

struct verb qp_attr_verbs[] = {
	COMPAT_VERB(modify_qp, modify_qp),
	EXTENDED_VERB(modify_qp_rate_limit, modify_qp_rate_limit),
	COMPAT_VERB(query_qp, query_qp),
	OPTIONAL_VERB(call_query_qp_data_in_order, query_qp_data_in_order),
	{}
};
