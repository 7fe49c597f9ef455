// SPDX-License-Identifier: GPL-2.0-only
/*
 * Enhanced connection establishment (ECE), by which programs narrow down the extensions that a QP
 * may use. librdmacm calls both verbs for every connection, so neither makes a system call. The
 * kernel names the QP's extensions when it creates the QP, and learns of the choice in the
 * modify_qp that connects the QP. For the same reason, a QP that has no ECE gives no reason.
 */
#include <tern_ece.h>

#include "command.h"
#include "queues.h"

/* An XRC target alone has to ask for its options, once. If that fails, the QP has none. */
void ece_learn_options(struct qp *qp)
{
	struct ibv_qp *ibv = &qp->verbs.ibv;
	struct tern_abi_qp response = {};
	struct method method;

	if (qp->ece.supported || ibv->qp_type != IBV_QPT_XRC_RECV)
		return;
	method_begin(&method, ibv->context, UVERBS_OBJECT_QP, TERN_METHOD_QP_QUERY_OPTIONS);
	method_object(&method, TERN_ATTR_OPTIONS_QP, ibv->handle);
	method_out(&method, TERN_ATTR_OPTIONS_RESULT, &response, sizeof(response));
	method_call(&method);
	qp->ordered_opcodes = response.ordered_opcodes;
	qp->ece.supported = response.ece_options;
}

/*
 * librdmacm returns a server's options under the client's vendor id. Another vendor would misread
 * Tern's bits, so they are withheld once the peer has turned out not to speak Tern's ECE.
 */
static int query_ece(struct ibv_qp *qp, struct ibv_ece *result)
{
	const struct ece *ece = &to_qp(qp)->ece;

	ece_learn_options(to_qp(qp));
	if (!ece->supported)
		return fail_with(EOPNOTSUPP);
	*result = (struct ibv_ece) {
		.vendor_id = TERN_ECE_VENDOR_ID,
		.options = ece->withheld ? 0 : ece->supported & ~ece->declined,
	};
	return 0;
}

/*
 * A choice only ever narrows, so that the peer's options, which librdmacm sets, do not undo the
 * program's own. A Tern peer without ECE still offers its extensions in the usual way.
 */
static int set_ece(struct ibv_qp *qp, struct ibv_ece *wanted)
{
	struct ece *ece = &to_qp(qp)->ece;

	ece_learn_options(to_qp(qp));
	if (!ece->supported)
		return fail_with(EOPNOTSUPP);
	if (check_comp_mask(qp->context, EINVAL, wanted->comp_mask, 0))
		return errno;
	if (qp->state > IBV_QPS_INIT)
		return query_ece(qp, wanted);

	ece->withheld = wanted->vendor_id != TERN_ECE_VENDOR_ID ||
			!(wanted->options & (TERN_ECE_CHOSEN | TERN_ECE_EXTENSIONS));
	if (!ece->withheld)
		ece->declined |= TERN_ECE_EXTENSIONS & ~wanted->options;
	if (ece->declined & TERN_ECE_SELECTIVE_REPEAT)
		ece->declined |= TERN_ECE_MULTIPATH | TERN_ECE_CONGESTION_WINDOW;
	return query_ece(qp, wanted);
}

static void call_query_ece(struct ibv_context *context)
{
	ibv_query_ece(&(struct ibv_qp) { .context = context }, &(struct ibv_ece) {});
}

static void call_set_ece(struct ibv_context *context)
{
	ibv_set_ece(&(struct ibv_qp) { .context = context },
		    &(struct ibv_ece) { .vendor_id = TERN_ECE_VENDOR_ID });
}

struct verb ece_verbs[] = {
	HIDDEN_VERB(call_query_ece, query_ece),
	HIDDEN_VERB(call_set_ece, set_ece),
	{}
};
