// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hooks on work requests. A status that the peer would never learn of is given to the request
 * directly, and nothing is sent. A status that the peer causes is earned: the request is made wrong
 * and sent, so that any peer refuses it in the standard way, with the standard consequences.
 */
#include <tern_reasons/inject.h>

#include "inject.h"

/* Tern draws no key with index 0, and nor does a card or an RNIC give one to a program. */
#define NO_KEY		0

#define RETRY_FOR_EVER	7

#define REQUEST_FAULTS	(BIT(TERN_FAULT_REQUEST) | EVENT_FAULTS)

struct request_subject {
	struct tern_subject subject;
	const struct tern_send_wqe *wqe;
};

static enum tern_request_kind request_kind_of(unsigned int opcode)
{
	switch (opcode) {
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
		return TERN_REQUEST_WRITE;
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_READ_WITH_INV:
		return TERN_REQUEST_READ;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
	case TERN_WR_ATOMIC_WRITE:
		return TERN_REQUEST_ATOMIC;
	case TERN_WR_FLUSH:
		return TERN_REQUEST_FLUSH;
	case IB_WR_BIND_MW:
		return TERN_REQUEST_BIND;
	case IB_WR_LOCAL_INV:
		return TERN_REQUEST_INVALIDATE;
	case IB_WR_REG_MR:
		return TERN_REQUEST_FAST_REG;
	default:
		return TERN_REQUEST_SEND;
	}
}

/* Returns a bit for each status with which a kind of request can be made to fail. */
static u32 request_statuses(const struct tern_transport *transport, enum tern_request_kind kind)
{
	u32 statuses = BIT(IB_WC_LOC_QP_OP_ERR) | BIT(IB_WC_GENERAL_ERR);
	enum ib_qp_type type = transport->type;

	if (kind <= TERN_REQUEST_ATOMIC || kind == TERN_REQUEST_RECV)
		statuses |= BIT(IB_WC_LOC_LEN_ERR) | BIT(IB_WC_LOC_PROT_ERR);
	else if (kind != TERN_REQUEST_FLUSH)
		statuses |= BIT(IB_WC_MW_BIND_ERR);
	/* A datagram that is too long is dropped, and leaves the receive for the next. */
	if (kind == TERN_REQUEST_RECV &&
	    (type == IB_QPT_UD || type == IB_QPT_GSI || type == IB_QPT_SMI))
		statuses &= ~BIT(IB_WC_LOC_LEN_ERR);
	return statuses | (transport->failures ? transport->failures[kind] : 0);
}

/* Returns whether a type of QP has a request of one of @kinds that can fail with @status. */
bool tern_inject_can_fail(const struct tern_transport *transport, u32 kinds, u32 status)
{
	u32 offered = transport->type == IB_QPT_XRC_INI ? 0 : BIT(TERN_REQUEST_RECV);

	for (u32 opcode = 0; opcode < BITS_PER_LONG_LONG && !transport->no_sq; opcode++)
		if (transport->opcodes & BIT_ULL(opcode))
			offered |= BIT(request_kind_of(opcode));
	for (u32 kind = 0; kind < TERN_NR_REQUEST_KINDS; kind++)
		if (kinds & offered & BIT(kind) && request_statuses(transport, kind) & BIT(status))
			return true;
	return false;
}

/* Returns false if @status would mean giving up, and the QP has been told never to. */
bool tern_inject_can_give_up(const struct tern_qp *qp, u32 status)
{
	if (status == IB_WC_RETRY_EXC_ERR)
		return READ_ONCE(qp->attr.timeout);
	return status != IB_WC_RNR_RETRY_EXC_ERR || READ_ONCE(qp->attr.rnr_retry) != RETRY_FOR_EVER;
}

static bool request_can_earn(const struct tern_send_wqe *wqe, u32 status)
{
	/* The key of an empty WRITE or READ is not checked. */
	if (status == IB_WC_REM_ACCESS_ERR)
		return wqe->length || wqe->opcode == TERN_WR_FLUSH;
	return status != IB_WC_RNR_RETRY_EXC_ERR || wqe->opcode != IB_WR_RDMA_WRITE;
}

static bool request_fits(const struct tern_rule *rule, const struct tern_subject *subject)
{
	const struct request_subject *request = container_of(subject, typeof(*request), subject);
	const struct tern_send_wqe *wqe = request->wqe;
	const struct tern_qp *qp = subject->qp;

	if (rule->fault != TERN_FAULT_REQUEST)
		return tern_event_fits(rule->fault, subject->dev, qp, !wqe);
	return request_statuses(qp->transport, __ffs(subject->kinds)) & BIT(rule->value) &&
	       tern_inject_can_give_up(qp, rule->value) &&
	       (!wqe || request_can_earn(wqe, rule->value));
}

/* Consults the rules for a send request, or for a receive if @wqe is NULL. */
static bool request_is_hit(struct tern_qp *qp, const struct tern_send_wqe *wqe,
			   struct tern_hit *hit)
{
	u32 kind = wqe ? request_kind_of(wqe->opcode) : TERN_REQUEST_RECV;
	struct request_subject request = {
		.subject = tern_subject_of(qp->dev, qp, REQUEST_FAULTS, BIT(kind)),
		.wqe = wqe,
	};
	bool found;

	request.subject.fits = request_fits;
	rcu_read_lock();
	found = tern_qp_state(qp) != IB_QPS_ERR && tern_rules_consult(&request.subject, hit);
	if (found && hit->fault != TERN_FAULT_REQUEST)
		tern_inject_event(qp, hit, !wqe);
	rcu_read_unlock();
	return found && hit->fault == TERN_FAULT_REQUEST;
}

/* Makes a request wrong, and returns true; or returns false if @status needs no peer. */
static bool request_spoil(struct tern_send_wqe *wqe, enum ib_wc_status status)
{
	if (status == IB_WC_REM_ACCESS_ERR && wqe->opcode == TERN_WR_FLUSH)
		wqe->flush.rkey = NO_KEY;
	else if (status == IB_WC_REM_ACCESS_ERR)
		wqe->rdma.rkey = NO_KEY;
	/* An atomic's buffer is checked when the result arrives, so the peer's word has changed. */
	else if (status == IB_WC_LOC_PROT_ERR && tern_wqe_is_atomic(wqe))
		for (u32 i = 0; i < wqe->num_sge; i++)
			wqe->sge[i].lkey = NO_KEY;
	/* What is invalid depends on the protocol, so that is left to the transport. */
	else if (status != IB_WC_REM_INV_REQ_ERR)
		return false;
	wqe->spoiled = status;
	return true;
}

/* The hook for a valid send request that is being started. */
void tern_inject_send(struct tern_qp *qp, struct tern_send_wqe *wqe)
{
	struct tern_hit hit;

	if (!request_is_hit(qp, wqe, &hit)) {
		if (tern_qp_state(qp) == IB_QPS_ERR)
			wqe->status = IB_WC_WR_FLUSH_ERR;
	} else if (request_spoil(wqe, hit.value)) {
		tern_qp_note(qp, TERN_WHY(INJECTED_WRONG, hit.rule, wqe->opcode, wqe->wr_id,
					  hit.value));
	} else {
		tern_send_fail(qp, wqe, hit.value, TERN_WHY(INJECTED, hit.rule));
	}
}

/* The hook for a receive that has been taken. Returns false if an event has just failed the QP. */
bool tern_inject_recv(struct tern_qp *qp, struct tern_recv_wqe *wqe)
{
	struct tern_hit hit;

	if (tern_qp_state(qp) == IB_QPS_ERR)
		return true;
	if (!request_is_hit(qp, NULL, &hit))
		return tern_qp_state(qp) != IB_QPS_ERR;
	tern_recv_fail(qp, wqe, hit.value, TERN_WHY(INJECTED, hit.rule));
	return true;
}

/* The hook for a message that needs a receive. Returns whether it is to find none. */
bool tern_inject_rnr(struct tern_qp *qp)
{
	struct tern_subject subject = tern_subject_of(qp->dev, qp, BIT(TERN_FAULT_RNR), 0);
	struct tern_hit hit;

	if (tern_qp_state(qp) == IB_QPS_ERR || !tern_rules_consult(&subject, &hit))
		return false;
	tern_qp_note(qp, TERN_WHY(INJECTED_RNR, hit.rule));
	return true;
}
