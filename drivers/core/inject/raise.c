// SPDX-License-Identifier: GPL-2.0-only
/* Raises a rule's event: on one QP when a request is hit, or on all that it selects at once. */
#include <tern_reasons/inject.h>

#include "../queue/queue.h"
#include "inject.h"

static const enum ib_event_type port_events[TERN_NR_FAULTS] = {
	[TERN_FAULT_LID_CHANGE] = IB_EVENT_LID_CHANGE,
	[TERN_FAULT_PKEY_CHANGE] = IB_EVENT_PKEY_CHANGE,
	[TERN_FAULT_SM_CHANGE] = IB_EVENT_SM_CHANGE,
	[TERN_FAULT_REREGISTER] = IB_EVENT_CLIENT_REREGISTER,
};

/* Returns the CQ that an event of the QP's is about, or NULL if it has none. */
static struct tern_cq *raise_cq_of(const struct tern_qp *qp, bool receiving)
{
	struct ib_cq *ibcq = receiving ? qp->rq.cq : qp->ibqp->send_cq ?: qp->ibqp->recv_cq;

	return ibcq ? to_tern_cq(ibcq) : NULL;
}

/* Returns whether an event can happen now. A device's event needs no @qp; any other, one locked. */
bool tern_event_fits(u32 fault, const struct tern_device *dev, const struct tern_qp *qp,
		     bool receiving)
{
	/* The device is being removed; see outage_client_remove(). */
	if (BIT(fault) & OUTAGE_FAULTS && list_empty(&dev->outage.node))
		return false;

	switch (fault) {
	case TERN_FAULT_QP_FATAL:
		return tern_qp_state(qp) != IB_QPS_RESET && tern_qp_state(qp) != IB_QPS_ERR;
	case TERN_FAULT_CQ_ERROR:
		return raise_cq_of(qp, receiving) &&
		       !READ_ONCE(raise_cq_of(qp, receiving)->broken_by);
	case TERN_FAULT_SRQ_ERROR:
		return qp->rq.srq && !READ_ONCE(qp->rq.srq->broken_by);
	case TERN_FAULT_SRQ_LIMIT:
		return qp->rq.srq && READ_ONCE(qp->rq.srq->limit);
	case TERN_FAULT_PORT_DOWN:
		return !READ_ONCE(dev->outage.down.rule);
	case TERN_FAULT_DEVICE_FATAL:
		return !READ_ONCE(dev->outage.dead.rule);
	case TERN_FAULT_GID_CHANGE:
		return true;
	default:
		return rdma_cap_ib_smi(&dev->ibdev, TERN_PORT);
	}
}

/* Returns the reason for the records. */
static struct tern_why raise_on_device(struct tern_device *dev, const struct tern_hit *hit)
{
	struct tern_why why = TERN_WHY(INJECTED_PORT_EVENT, hit->rule,
				       hit->fault - TERN_FAULT_GID_CHANGE);

	if (hit->fault == TERN_FAULT_PORT_DOWN)
		why = TERN_WHY(INJECTED_PORT_DOWN, hit->rule);
	else if (hit->fault == TERN_FAULT_DEVICE_FATAL)
		why = TERN_WHY(INJECTED_DEVICE_FATAL, hit->rule);
	tern_record_for_device(dev, TERN_WHY_NOTED, why);

	if (BIT(hit->fault) & OUTAGE_FAULTS)
		tern_outage_begin(dev, hit);
	else if (hit->fault == TERN_FAULT_GID_CHANGE)
		tern_outage_request(&dev->outage.gid_changed);
	else
		tern_port_announce(dev, port_events[hit->fault]);
	return why;
}

/* Marks a CQ or an SRQ as failed, and fails @qp. The other QPs that use it follow soon. */
static void raise_shared_error(struct tern_qp *qp, u32 *broken_by, struct tern_events *events,
			       enum ib_event_type type, struct tern_why why)
{
	if (cmpxchg(broken_by, 0, why.numbers[0]))
		return;
	tern_event_raise(events, type);
	if (tern_qp_state(qp) != IB_QPS_RESET)
		tern_inject_fail_qp(qp, why);
	tern_outage_request(&qp->dev->outage.has_victims);
}

static void raise_srq_limit(struct tern_srq *srq)
{
	unsigned long flags;

	spin_lock_irqsave(&srq->lock, flags);
	if (srq->limit)
		tern_event_raise(&srq->events, IB_EVENT_SRQ_LIMIT_REACHED);
	WRITE_ONCE(srq->limit, 0);
	spin_unlock_irqrestore(&srq->lock, flags);
}

/* Raises an event that fits. The QP's receive side is locked if @receiving, else its send side. */
void tern_inject_event(struct tern_qp *qp, const struct tern_hit *hit, bool receiving)
{
	struct tern_srq *srq = qp->rq.srq;
	struct tern_why why;
	struct tern_cq *cq;

	switch (hit->fault) {
	case TERN_FAULT_QP_FATAL:
		tern_inject_fail_qp(qp, TERN_WHY(INJECTED, hit->rule));
		break;
	case TERN_FAULT_CQ_ERROR:
		cq = raise_cq_of(qp, receiving);
		raise_shared_error(qp, &cq->broken_by, &cq->events, IB_EVENT_CQ_ERR,
				   TERN_WHY(INJECTED_CQ_ERROR, hit->rule));
		break;
	case TERN_FAULT_SRQ_ERROR:
		raise_shared_error(qp, &srq->broken_by, &srq->events, IB_EVENT_SRQ_ERR,
				   TERN_WHY(INJECTED_SRQ_ERROR, hit->rule));
		break;
	case TERN_FAULT_SRQ_LIMIT:
		tern_qp_note(qp, TERN_WHY(INJECTED_SRQ_LIMIT, hit->rule));
		raise_srq_limit(srq);
		break;
	default:
		why = raise_on_device(qp->dev, hit);
		if (hit->fault == TERN_FAULT_DEVICE_FATAL && qp->qpn > 1)
			tern_qp_fail(qp, why);
		else if (hit->fault != TERN_FAULT_PORT_DOWN)
			tern_qp_note(qp, why);
	}
}

/* Raises a QP's event on the QPs that a rule covers. Returns whether the device has any. */
static bool raise_on_qps(struct tern_rule *rule, struct tern_device *dev)
{
	struct tern_hit hit = tern_rule_hit(rule);
	bool any = false;
	struct tern_qp *qp;

	mutex_lock(&dev->qp_list_lock);
	list_for_each_entry(qp, &dev->qp_list, node) {
		struct tern_subject subject = tern_subject_of(dev, qp, 0, 0);

		if (!tern_rule_covers(rule, &subject))
			continue;
		any = true;
		if (BIT(rule->fault) & DEVICE_FAULTS)
			break;

		tern_qp_lock(qp);
		if (tern_event_fits(rule->fault, dev, qp, false)) {
			tern_inject_event(qp, &hit, false);
			rule->hits++;
		} else {
			rule->unfit++;
		}
		tern_qp_unlock(qp);
		cond_resched();
	}
	mutex_unlock(&dev->qp_list_lock);
	return any;
}

/*
 * With selectors of QPs or owners, a device's event goes to the devices that have such a QP. No
 * hook counts in such a rule, so its counts need no lock. tern_outages_settle() must follow.
 */
void tern_inject_at_once(struct tern_rule *rule)
{
	struct tern_hit hit = tern_rule_hit(rule);
	struct tern_device *dev;

	list_for_each_entry(dev, &tern_inject_devices, outage.node) {
		if (rule->dev && rule->dev != dev)
			continue;
		if ((!raise_on_qps(rule, dev) && rule->given & (RULE_QPS | RULE_OWNERS)) ||
		    !(BIT(rule->fault) & DEVICE_FAULTS))
			continue;
		if (tern_event_fits(rule->fault, dev, NULL, false)) {
			raise_on_device(dev, &hit);
			rule->hits++;
		} else {
			rule->unfit++;
		}
	}
	rule->seen = rule->hits;
}
