// SPDX-License-Identifier: GPL-2.0-only
/* Creating, modifying and destroying shared receive queues. */
#include "command.h"
#include "queues.h"

static int destroy_in_kernel(struct srq *srq, struct ib_uverbs_destroy_srq_resp *response)
{
	return command_destroy_queue(srq->ibv.context, IB_USER_VERBS_CMD_DESTROY_SRQ,
				     srq->ibv.handle, response, sizeof(*response));
}

#define XRC_ATTRS	(IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ)

static enum ibv_srq_type type_of(const struct ibv_srq_init_attr_ex *init)
{
	return init->comp_mask & IBV_SRQ_INIT_ATTR_TYPE ? init->srq_type : IBV_SRQT_BASIC;
}

static void add_xrc(struct method *method, struct srq *srq, const struct ibv_srq_init_attr_ex *init)
{
	method_object(method, UVERBS_ATTR_CREATE_SRQ_XRCD_HANDLE, to_xrcd(init->xrcd)->handle);
	method_object(method, UVERBS_ATTR_CREATE_SRQ_CQ_HANDLE, init->cq->handle);
	method_out(method, UVERBS_ATTR_CREATE_SRQ_RESP_SRQ_NUM, &srq->number, sizeof(srq->number));
}

static int create_in_kernel(struct srq *srq, struct ibv_srq_init_attr_ex *init)
{
	struct ibv_context *context = srq->ibv.context;
	struct ib_uverbs_destroy_srq_resp unused;
	struct ibv_srq_attr *attr = &init->attr;
	struct tern_abi_map map;
	struct method method;
	const __u64 *handle;
	int error;

	method_begin(&method, context, UVERBS_OBJECT_SRQ, UVERBS_METHOD_SRQ_CREATE);
	handle = method_new_object(&method, UVERBS_ATTR_CREATE_SRQ_HANDLE);
	method_object(&method, UVERBS_ATTR_CREATE_SRQ_PD_HANDLE, init->pd->handle);
	method_value(&method, UVERBS_ATTR_CREATE_SRQ_TYPE, type_of(init));
	if (type_of(init) == IBV_SRQT_XRC)
		add_xrc(&method, srq, init);
	method_value(&method, UVERBS_ATTR_CREATE_SRQ_USER_HANDLE, (uintptr_t)srq);
	method_in(&method, UVERBS_ATTR_CREATE_SRQ_MAX_WR, &attr->max_wr, sizeof(__u32));
	method_in(&method, UVERBS_ATTR_CREATE_SRQ_MAX_SGE, &attr->max_sge, sizeof(__u32));
	method_in(&method, UVERBS_ATTR_CREATE_SRQ_LIMIT, &attr->srq_limit, sizeof(__u32));
	method_object(&method, UVERBS_ATTR_CREATE_SRQ_EVENT_FD, context->async_fd);
	method_out(&method, UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR, &attr->max_wr, sizeof(__u32));
	method_out(&method, UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE, &attr->max_sge, sizeof(__u32));
	method_out(&method, UVERBS_ATTR_UHW_OUT, &map, sizeof(map));
	error = method_call(&method);
	if (error)
		return error;

	srq->ibv.handle = *handle;
	srq->rq.max_sge = attr->max_sge;
	error = ring_map(&srq->rq.ring, context, &map);
	if (error)
		destroy_in_kernel(srq, &unused);
	return error;
}

static int check_srq_attr(struct ibv_context *context, const struct ibv_srq_init_attr_ex *init)
{
	if (check_comp_mask(context, EOPNOTSUPP, init->comp_mask, IBV_SRQ_INIT_ATTR_RESERVED - 1))
		return errno;
	if (type_of(init) == IBV_SRQT_BASIC)
		return check_mask_has(context, init->comp_mask, IBV_SRQ_INIT_ATTR_PD);
	if (type_of(init) != IBV_SRQT_XRC)
		return refuse(context, EOPNOTSUPP,
			      TERN_WHY(VALUE_UNSUPPORTED, TERN_NAME_SRQ_TYPE, type_of(init)));
	return check_mask_has(context, init->comp_mask, IBV_SRQ_INIT_ATTR_PD | XRC_ATTRS) ?:
	       check_given(context, TERN_NAME_XRCD, init->xrcd) ?:
	       check_given(context, TERN_NAME_CQ, init->cq);
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context, struct ibv_srq_init_attr_ex *init)
{
	struct srq *srq;
	int error;

	if (check_srq_attr(context, init))
		return NULL;

	srq = calloc(1, sizeof(*srq));
	if (!srq)
		return NULL;
	srq->ibv = (struct ibv_srq) {
		.context = context,
		.srq_context = init->srq_context,
		.pd = init->pd,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.cond = PTHREAD_COND_INITIALIZER,
	};
	ring_init(&srq->rq.ring, domain_is_single_threaded(init->pd));
	error = create_in_kernel(srq, init);
	if (error) {
		free(srq);
		return null_with(error);
	}
	domain_hold(init->pd);
	return &srq->ibv;
}

static struct ibv_srq *create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	struct ibv_srq_init_attr_ex extended = {
		.srq_context = init->srq_context,
		.attr = init->attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_srq *srq = create_srq_ex(pd->context, &extended);

	if (srq)
		init->attr = extended.attr;
	return srq;
}

static int modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	struct ib_uverbs_modify_srq command = {
		.srq_handle = srq->handle,
		.attr_mask = mask,
		.max_wr = attr->max_wr,
		.srq_limit = attr->srq_limit,
	};
	struct ring *ring = &to_srq(srq)->rq.ring;
	struct tern_abi_map map;
	struct method method;
	int error;

	command_begin(&method, srq->context, IB_USER_VERBS_CMD_MODIFY_SRQ, &command,
		      sizeof(command), NULL, 0);
	if (!(mask & IBV_SRQ_MAX_WR))
		return method_call(&method);

	method_out(&method, UVERBS_ATTR_UHW_OUT, &map, sizeof(map));
	ring_lock(ring);
	error = method_call(&method) ?: ring_map(ring, srq->context, &map);
	ring_unlock(ring);
	if (!error)
		attr->max_wr = map.slots;
	return error;
}

static int query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr)
{
	struct ib_uverbs_query_srq command = { .srq_handle = srq->handle };
	struct ib_uverbs_query_srq_resp response;
	int error = command_call(srq->context, IB_USER_VERBS_CMD_QUERY_SRQ, &command,
				 sizeof(command), &response, sizeof(response));

	if (error)
		return error;
	*attr = (struct ibv_srq_attr) { response.max_wr, response.max_sge, response.srq_limit };
	return 0;
}

static int destroy_srq(struct ibv_srq *ibv)
{
	struct ib_uverbs_destroy_srq_resp response = {};
	struct srq *srq = to_srq(ibv);
	int error = destroy_in_kernel(srq, &response);

	if (error)
		return refuse_if_busy(ibv->context, error, ibv, TERN_NAME_THE_SRQ, TERN_NAME_QPS);
	await_acks(&ibv->mutex, &ibv->cond, &ibv->events_completed, response.events_reported);
	domain_release(ibv->pd);
	ring_unmap(&srq->rq.ring);
	free(srq);
	return 0;
}

struct verb srq_verbs[] = {
	COMPAT_VERB(create_srq, create_srq),
	EXTENDED_VERB(create_srq_ex, create_srq_ex),
	COMPAT_VERB(modify_srq, modify_srq),
	COMPAT_VERB(query_srq, query_srq),
	COMPAT_VERB(destroy_srq, destroy_srq),
	{}
};
