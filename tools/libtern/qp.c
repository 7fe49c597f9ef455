// SPDX-License-Identifier: GPL-2.0-only
/* Creating, opening and destroying queue pairs, and attaching them to multicast groups. */
#include <assert.h>

#include "command.h"
#include "diagnose.h"
#include "doorbell.h"
#include "queues.h"

#define RSS_ATTRS	(IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH)
#define KNOWN_ATTRS \
	(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS | \
	 IBV_QP_INIT_ATTR_XRCD | RSS_ATTRS)
#define NEEDED_OPEN_ATTRS \
	(IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE)

/* The flags up to IBV_QP_EX_WITH_TSO are each an opcode's bit. The next two are not. */
#define WITH_OPCODE_BITS	(2 * IBV_QP_EX_WITH_TSO - 1)
#define WITH_FLUSH		0x800
#define WITH_ATOMIC_WRITE	0x1000

static __u64 send_ops_of(const struct ibv_qp_init_attr_ex *init)
{
	return init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS ? init->send_ops_flags : 0;
}

/* Returns the opcodes that a program intends to use. */
static __u32 wanted_opcodes(const struct ibv_qp_init_attr_ex *init)
{
	__u64 flags = send_ops_of(init);

	return (flags & WITH_OPCODE_BITS) | (flags & WITH_FLUSH ? 1U << WR_FLUSH : 0) |
	       (flags & WITH_ATOMIC_WRITE ? 1U << WR_ATOMIC_WRITE : 0);
}

static int destroy_in_kernel(struct ibv_qp *qp, struct ib_uverbs_destroy_qp_resp *response)
{
	return command_destroy_queue(qp->context, IB_USER_VERBS_CMD_DESTROY_QP,
				     qp->handle, response, sizeof(*response));
}

/* An XRC target QP does not use the PD that it was given, but librdmacm reads it from the QP. */
static struct ibv_pd *used_pd(const struct ibv_qp *qp)
{
	return qp->qp_type == IBV_QPT_XRC_RECV ? NULL : qp->pd;
}

/* The kernel does not keep an XRC QP's unused queues from being destroyed before the QP is. */
static void forget_unused_queues(struct ibv_qp *qp)
{
	if (qp->qp_type == IBV_QPT_XRC_RECV)
		qp->send_cq = NULL;
	if (qp->qp_type == IBV_QPT_XRC_RECV || qp->qp_type == IBV_QPT_XRC_SEND) {
		qp->recv_cq = NULL;
		qp->srq = NULL;
	}
}

/* Adds the objects that the QP is to use. */
static void add_objects(struct method *method, const struct ibv_qp *qp)
{
	method_object(method, UVERBS_ATTR_CREATE_QP_EVENT_FD, qp->context->async_fd);
	if (used_pd(qp))
		method_object(method, UVERBS_ATTR_CREATE_QP_PD_HANDLE, qp->pd->handle);
	if (qp->send_cq)
		method_object(method, UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE, qp->send_cq->handle);
	if (qp->recv_cq)
		method_object(method, UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE, qp->recv_cq->handle);
	if (qp->srq)
		method_object(method, UVERBS_ATTR_CREATE_QP_SRQ_HANDLE, qp->srq->handle);
}

static struct ibv_xrcd *domain_of(const struct ibv_qp_init_attr_ex *init)
{
	bool has_domain = init->comp_mask & IBV_QP_INIT_ATTR_XRCD;

	return has_domain && init->qp_type == IBV_QPT_XRC_RECV ? init->xrcd : NULL;
}

/* Adds an RSS QP's indirection table and hash, neither of which comes without the other. */
static int add_rss(struct method *method, struct tern_abi_create_qp *command,
		   const struct ibv_qp_init_attr_ex *init)
{
	const struct ibv_rx_hash_conf *hash = &init->rx_hash_conf;
	struct ibv_context *context = method->context;

	if (check_mask_has(context, init->comp_mask, RSS_ATTRS) ||
	    check_given(context, TERN_NAME_RWQ_IND_TBL, init->rwq_ind_tbl))
		return errno;
	if (init->send_cq)
		return refuse(context, EINVAL, TERN_WHY(RSS_QP_HAS_QUEUES));
	if (hash->rx_hash_function != IBV_RX_HASH_FUNC_TOEPLITZ)
		return refuse(context, EOPNOTSUPP,
			      TERN_WHY(VALUE_UNSUPPORTED, TERN_NAME_RX_HASH_FUNCTION,
				       hash->rx_hash_function));
	if (check_range(context, TERN_NAME_RX_HASH_KEY_LEN, hash->rx_hash_key_len,
			sizeof(command->hash_key), sizeof(command->hash_key)) ||
	    check_given(context, TERN_NAME_RX_HASH_KEY, hash->rx_hash_key))
		return errno;

	command->hash_fields = hash->rx_hash_fields_mask;
	memcpy(command->hash_key, hash->rx_hash_key, sizeof(command->hash_key));
	method_object(method, UVERBS_ATTR_CREATE_QP_IND_TABLE_HANDLE,
		      init->rwq_ind_tbl->ind_tbl_handle);
	return 0;
}

/* This also replaces the capabilities in @init by those that the QP got. */
static int create_in_kernel(struct qp *qp, struct ibv_qp_init_attr_ex *init,
			    struct tern_abi_qp *rings)
{
	struct tern_abi_create_qp command = {
		.flags = qp->sq.bypass ? TERN_ABI_QP_BYPASS : 0,
		.opcodes = wanted_opcodes(init),
	};
	__u64 flags = init->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS ? init->create_flags : 0;
	struct ibv_xrcd *xrcd = domain_of(init);
	struct ibv_qp *ibv = &qp->verbs.ibv;
	struct method method;
	const __u64 *handle;
	int error;

	static_assert(sizeof(init->cap) == sizeof(struct ib_uverbs_qp_cap), "");
	if (init->sq_sig_all)
		flags |= IB_UVERBS_QP_CREATE_SQ_SIG_ALL;

	method_begin(&method, ibv->context, UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE);
	handle = method_new_object(&method, UVERBS_ATTR_CREATE_QP_HANDLE);
	add_objects(&method, ibv);
	if (xrcd)
		method_object(&method, UVERBS_ATTR_CREATE_QP_XRCD_HANDLE, to_xrcd(xrcd)->handle);
	error = init->comp_mask & RSS_ATTRS ? add_rss(&method, &command, init) : 0;
	if (error)
		return error;
	method_value(&method, UVERBS_ATTR_CREATE_QP_USER_HANDLE, (uintptr_t)qp);
	method_value(&method, UVERBS_ATTR_CREATE_QP_TYPE, init->qp_type);
	method_value(&method, UVERBS_ATTR_CREATE_QP_FLAGS, flags);
	method_in(&method, UVERBS_ATTR_CREATE_QP_CAP, &init->cap, sizeof(init->cap));
	method_out(&method, UVERBS_ATTR_CREATE_QP_RESP_CAP, &init->cap, sizeof(init->cap));
	method_out(&method, UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, &ibv->qp_num, sizeof(ibv->qp_num));
	method_in(&method, UVERBS_ATTR_UHW_IN, &command, sizeof(command));
	method_out(&method, UVERBS_ATTR_UHW_OUT, rings, sizeof(*rings));
	error = method_call(&method);
	ibv->handle = *handle;
	qp->ece.supported = rings->ece_options;
	qp->ordered_opcodes = rings->ordered_opcodes;
	/* The kernel's ENOENT means that an object which this type of QP needs was not given. */
	if (error == ENOENT)
		error = EINVAL;
	return error ? refuse(ibv->context, error, diagnose_create_qp(ibv, init, error)) : 0;
}

static int map_queues(struct qp *qp, const struct ibv_qp_cap *cap, const struct tern_abi_qp *rings)
{
	struct ibv_context *context = qp->verbs.ibv.context;
	int error = ring_map(&qp->sq.ring, context, &rings->send) ?:
		    ring_map(&qp->rq.ring, context, &rings->recv);

	if (qp->sq.ring.shared) {
		qp->sq.ring.shared->owner = (uintptr_t)&qp->sq.ring;
		doorbell_open(context);
	}
	qp->sq.ring.depth = cap->max_send_wr;
	qp->rq.ring.depth = cap->max_recv_wr;
	qp->sq.max_sge = cap->max_send_sge;
	qp->sq.max_inline = cap->max_inline_data;
	qp->rq.max_sge = cap->max_recv_sge;
	return error;
}

static struct qp *alloc_qp(struct ibv_context *context, const struct ibv_qp_init_attr_ex *init)
{
	struct ibv_pd *pd = init->comp_mask & IBV_QP_INIT_ATTR_PD ? init->pd : NULL;
	struct qp *qp = calloc(1, sizeof(*qp));

	if (!qp)
		return NULL;
	qp->verbs.ibv = (struct ibv_qp) {
		.context = context,
		.qp_context = init->qp_context,
		.pd = pd,
		.send_cq = init->send_cq,
		.recv_cq = init->recv_cq,
		.srq = init->srq,
		.state = IBV_QPS_RESET,
		.qp_type = init->qp_type,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.cond = PTHREAD_COND_INITIALIZER,
	};
	forget_unused_queues(&qp->verbs.ibv);
	ring_init(&qp->sq.ring, domain_is_single_threaded(pd));
	ring_init(&qp->rq.ring, domain_is_single_threaded(pd));
	qp->sq.bypass = device_of(context)->bypass;
	qp->sq.signal_all = init->sq_sig_all;
	qp->user.qp = &qp->verbs.ibv;
	if (init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		wr_set_operations(qp);
	domain_hold(used_pd(&qp->verbs.ibv));
	return qp;
}

/* Finishes creating or opening a QP. */
static struct ibv_qp *publish_qp(struct qp *qp)
{
	user_add(qp->verbs.ibv.context, &qp->user);
	return &qp->verbs.ibv;
}

static void free_qp(struct qp *qp)
{
	domain_release(used_pd(&qp->verbs.ibv));
	ring_unmap(&qp->sq.ring);
	ring_unmap(&qp->rq.ring);
	free(qp);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *init)
{
	struct ib_uverbs_destroy_qp_resp unused;
	struct tern_abi_qp rings = {};
	struct qp *qp;
	int error;

	if (check_comp_mask(context, EOPNOTSUPP, init->comp_mask, KNOWN_ATTRS) ||
	    check_flags(context, EOPNOTSUPP, TERN_NAME_SEND_OPS_FLAGS, send_ops_of(init),
			WITH_OPCODE_BITS | WITH_FLUSH | WITH_ATOMIC_WRITE))
		return NULL;
	qp = alloc_qp(context, init);
	if (!qp)
		return NULL;

	error = create_in_kernel(qp, init, &rings);
	if (!error) {
		error = map_queues(qp, &init->cap, &rings);
		if (!error)
			return publish_qp(qp);
		destroy_in_kernel(&qp->verbs.ibv, &unused);
	}
	free_qp(qp);
	return null_with(error);
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	struct ibv_qp_init_attr_ex extended = {
		.qp_context = init->qp_context,
		.send_cq = init->send_cq,
		.recv_cq = init->recv_cq,
		.srq = init->srq,
		.cap = init->cap,
		.qp_type = init->qp_type,
		.sq_sig_all = init->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *qp = create_qp_ex(pd->context, &extended);

	if (qp)
		init->cap = extended.cap;
	return qp;
}

/* Gives the program a handle of its own for an XRC target QP, which lives while it has any. */
static struct ibv_qp *open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	struct ibv_qp_init_attr_ex init = { .qp_type = IBV_QPT_XRC_RECV };
	struct ib_uverbs_create_qp_resp response;
	struct ib_uverbs_open_qp command;
	struct qp *qp;
	int error;

	if (check_comp_mask(context, EOPNOTSUPP, attr->comp_mask,
			    NEEDED_OPEN_ATTRS | IBV_QP_OPEN_ATTR_CONTEXT) ||
	    check_mask_has(context, attr->comp_mask, NEEDED_OPEN_ATTRS) ||
	    check_given(context, TERN_NAME_XRCD, attr->xrcd))
		return NULL;
	if (attr->qp_type != init.qp_type)
		return refuse_object(context, EINVAL, TERN_WHY(QP_TYPE_WRONG, attr->qp_type));
	if (attr->comp_mask & IBV_QP_OPEN_ATTR_CONTEXT)
		init.qp_context = attr->qp_context;
	qp = alloc_qp(context, &init);
	if (!qp)
		return NULL;

	command = (struct ib_uverbs_open_qp) {
		.user_handle = (uintptr_t)qp,
		.pd_handle = to_xrcd(attr->xrcd)->handle,
		.qpn = attr->qp_num,
		.qp_type = attr->qp_type,
	};
	error = command_call(context, IB_USER_VERBS_CMD_OPEN_QP, &command, sizeof(command),
			     &response, sizeof(response));
	if (error) {
		free_qp(qp);
		return refuse_object(context, error,
				     error == EINVAL ? TERN_WHY(XRC_QP_UNKNOWN, attr->qp_num) :
						       NO_REASON);
	}
	qp->verbs.ibv.handle = response.qp_handle;
	qp->verbs.ibv.qp_num = response.qpn;
	qp->verbs.ibv.state = IBV_QPS_UNKNOWN;
	return publish_qp(qp);
}

/* A send completion points at its QP, so the QP's completions must go before the QP does. */
static int destroy_qp(struct ibv_qp *qp)
{
	struct ib_uverbs_destroy_qp_resp response = {};
	int error = destroy_in_kernel(qp, &response);

	if (error == EBUSY)
		return refuse_for_qp(qp, error,
				     TERN_WHY(STILL_IN_USE, TERN_NAME_THE_QP, TERN_NAME_QP_USERS));
	if (error)
		return error;
	user_remove(qp->context, &to_qp(qp)->user);
	await_acks(&qp->mutex, &qp->cond, &qp->events_completed, response.events_reported);
	poll_forget_qp(qp);
	free_qp(to_qp(qp));
	return 0;
}

/* The commands that attach and detach have the same members. */
static int change_membership(struct ibv_qp *qp, __u32 number, const union ibv_gid *gid, __u16 lid)
{
	struct ib_uverbs_attach_mcast command = { .qp_handle = qp->handle, .mlid = lid };
	bool attach = number == IB_USER_VERBS_CMD_ATTACH_MCAST;
	int error;

	memcpy(command.gid, gid->raw, sizeof(command.gid));
	error = command_call(qp->context, number, &command, sizeof(command), NULL, 0);
	if (!error)
		return 0;
	return refuse_for_qp(qp, error, diagnose_membership(qp, attach, gid, lid, error));
}

static int attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return change_membership(qp, IB_USER_VERBS_CMD_ATTACH_MCAST, gid, lid);
}

static int detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	return destroy_result(change_membership(qp, IB_USER_VERBS_CMD_DETACH_MCAST, gid, lid));
}

struct verb qp_verbs[] = {
	COMPAT_VERB(create_qp, create_qp),
	EXTENDED_VERB(create_qp_ex, create_qp_ex),
	EXTENDED_VERB(open_qp, open_qp),
	COMPAT_VERB(destroy_qp, destroy_qp),
	COMPAT_VERB(attach_mcast, attach_mcast),
	COMPAT_VERB(detach_mcast, detach_mcast),
	{}
};
