// SPDX-License-Identifier: GPL-2.0-only
/*
 * XRC domains, and the numbers by which their target QPs find their SRQs. ib_core does the sharing
 * of domains and of target QPs between processes.
 *
 * ib_core frees an SRQ as soon as destroy_srq returns, and its PD and CQ may follow at once. The
 * data path takes no references. Instead, a QP uses an SRQ only with its receive side locked, and
 * the SRQ's destruction takes that lock of every QP in the domain, after withdrawing the number.
 */
#include <tern/core/arguments.h>
#include <tern/core/xrc.h>

#include "queue.h"

#define LAST_SRQN	0xffffff

/* Destroying an SRQ visits each QP of its domain, so this keeps a program's exit short. */
#define MAX_SRQS_PER_DOMAIN	4096

/**
 * struct tern_xrcd - an XRC domain
 * @ibxrcd: the domain as ib_core knows it
 * @lock: guards the two lists
 * @targets: the domain's target QPs
 * @srqs: the &struct tern_xrc_entry of each of the domain's SRQs
 * @nr_srqs: the number of those SRQs, and of any that are being created
 */
struct tern_xrcd {
	struct ib_xrcd ibxrcd;
	struct mutex lock; /* taken before a CQ's mutex, and before the sides' locks */
	struct list_head targets;
	struct list_head srqs;
	atomic_t nr_srqs;
};

/**
 * struct tern_xrc_entry - the part of an XRC SRQ that any QP may find under RCU
 * @number: the entry in &tern_device.xrc_srqs
 * @domain: the SRQ's domain. Only the QPs of that domain may follow @srq.
 * @srq: the SRQ
 * @node: the entry in &tern_xrcd.srqs
 * @rcu: delays the freeing
 */
struct tern_xrc_entry {
	struct tern_number number;
	struct tern_xrcd *domain;
	struct tern_srq *srq;
	struct list_head node;
	struct rcu_head rcu;
};

static struct tern_xrcd *to_tern_xrcd(struct ib_xrcd *ibxrcd)
{
	return container_of(ibxrcd, struct tern_xrcd, ibxrcd);
}

static struct tern_srq *xrc_find_srq(const struct tern_qp *qp, u32 srqn)
{
	const struct tern_xrc_entry *entry;

	lockdep_assert_held(&qp->rq.side.lock);

	if (tern_xrc_is_selected(qp, srqn))
		return qp->rq.srq;
	entry = tern_number_find(&qp->dev->xrc_srqs, srqn);
	return entry && entry->domain == qp->rq.domain ? entry->srq : NULL;
}

struct ib_pd *tern_xrc_pd(const struct tern_qp *qp, u32 srqn)
{
	struct tern_srq *srq = xrc_find_srq(qp, srqn);

	return srq ? srq->ibsrq.pd : NULL;
}
EXPORT_SYMBOL_GPL(tern_xrc_pd);

bool tern_xrc_select(struct tern_qp *qp, u32 srqn)
{
	struct tern_srq *srq = xrc_find_srq(qp, srqn);

	if (!srq || (qp->rq.taken && srq != qp->rq.srq))
		return false;
	qp->pd = srq->ibsrq.pd;
	qp->rq.srq = srq;
	qp->rq.srqn = srqn;
	qp->rq.pd = srq->ibsrq.pd;
	qp->rq.cq = srq->ibsrq.ext.cq;
	return true;
}
EXPORT_SYMBOL_GPL(tern_xrc_select);

/* A request that the QP has taken goes with no completion, like those that are still in the SRQ. */
static void xrc_deselect(struct tern_qp *qp)
{
	qp->pd = NULL;
	qp->rq.srq = NULL;
	qp->rq.pd = NULL;
	qp->rq.cq = NULL;
	qp->rq.taken = false;
}

/* Gives an SRQ its number. Requests may use the SRQ before this returns. */
int tern_xrc_add_srq(struct tern_srq *srq)
{
	struct tern_xrcd *domain = to_tern_xrcd(srq->ibsrq.ext.xrc.xrcd);
	struct tern_device *dev = to_tern_device(srq->ibsrq.device);
	struct tern_xrc_entry *entry;
	int err;

	if (!atomic_add_unless(&domain->nr_srqs, 1, MAX_SRQS_PER_DOMAIN))
		return tern_refuse(&dev->ibdev, -ENOMEM, TERN_WHY(XRCD_FULL, MAX_SRQS_PER_DOMAIN));
	entry = kzalloc_obj(*entry, GFP_KERNEL_ACCOUNT);
	err = entry ? tern_number_draw(&dev->xrc_srqs, &entry->number, 1, LAST_SRQN) : -ENOMEM;
	if (err) {
		atomic_dec(&domain->nr_srqs);
		kfree(entry);
		return err;
	}

	entry->domain = domain;
	entry->srq = srq;
	srq->xrc = entry;
	srq->ibsrq.ext.xrc.srq_num = entry->number.value;
	mutex_lock(&domain->lock);
	list_add(&entry->node, &domain->srqs);
	mutex_unlock(&domain->lock);
	tern_number_publish(&entry->number, entry);
	return 0;
}

/* Withdraws an SRQ's number. When this returns, no QP uses the SRQ, or its PD or CQ through it. */
void tern_xrc_remove_srq(struct tern_srq *srq)
{
	struct tern_xrc_entry *entry = srq->xrc;
	struct tern_xrcd *domain = entry->domain;
	struct tern_qp *qp;

	tern_number_release(&to_tern_device(srq->ibsrq.device)->xrc_srqs, &entry->number);

	mutex_lock(&domain->lock);
	list_del(&entry->node);
	list_for_each_entry(qp, &domain->targets, rq.domain_node) {
		spin_lock_bh(&qp->rq.side.lock);
		if (qp->rq.srq == srq)
			xrc_deselect(qp);
		spin_unlock_bh(&qp->rq.side.lock);
		cond_resched();
	}
	mutex_unlock(&domain->lock);
	atomic_dec(&domain->nr_srqs);
	kfree_rcu(entry, rcu);
}

/* Adds a new target QP to its domain. */
void tern_xrc_add_target(struct tern_qp *qp, struct ib_xrcd *ibxrcd)
{
	struct tern_xrcd *domain = to_tern_xrcd(ibxrcd);

	xrc_deselect(qp);
	qp->rq.domain = domain;
	mutex_lock(&domain->lock);
	list_add(&qp->rq.domain_node, &domain->targets);
	mutex_unlock(&domain->lock);
}

/* Undoes tern_xrc_add_target(), for a QP in the reset state. */
void tern_xrc_remove_target(struct tern_qp *qp)
{
	mutex_lock(&qp->rq.domain->lock);
	list_del(&qp->rq.domain_node);
	mutex_unlock(&qp->rq.domain->lock);
}

/* Does tern_cq_clean() for a kernel consumer's target QP, which may have used any SRQ's CQ. */
void tern_xrc_clean_cqs(struct tern_qp *qp)
{
	struct tern_xrcd *domain = qp->rq.domain;
	struct tern_xrc_entry *entry;

	mutex_lock(&domain->lock);
	list_for_each_entry(entry, &domain->srqs, node)
		tern_cq_clean(entry->srq->ibsrq.ext.cq, qp->ibqp);
	mutex_unlock(&domain->lock);
}

static int tern_alloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	struct tern_xrcd *domain = to_tern_xrcd(ibxrcd);

	if (udata && !tern_layout_for(udata)->every_verb)
		return tern_refuse(ibxrcd->device, -EOPNOTSUPP,
				   TERN_WHY(NEEDS_LIBTERN, TERN_NAME_XRC));

	mutex_init(&domain->lock);
	INIT_LIST_HEAD(&domain->targets);
	INIT_LIST_HEAD(&domain->srqs);
	return tern_object_charge(ibxrcd->device, TERN_XRCD);
}

static int tern_dealloc_xrcd(struct ib_xrcd *ibxrcd, struct ib_udata *udata)
{
	tern_object_uncharge(ibxrcd->device, TERN_XRCD);
	return 0;
}

const struct ib_device_ops tern_xrc_ops = {
	.alloc_xrcd = tern_alloc_xrcd,
	.dealloc_xrcd = tern_dealloc_xrcd,
	INIT_RDMA_OBJ_SIZE(ib_xrcd, tern_xrcd, ibxrcd),
};
