// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hooks on verbs. Each verb that creates, modifies or registers is wrapped, whichever layer
 * implements it, and fails before it has any effect. A verb that destroys or queries never fails.
 */
#include <tern_reasons/inject.h>

#include "../queue/queue.h"
#include "inject.h"

#define PLAIN(ibdev)	(&to_tern_device(ibdev)->plain_ops)

/* Returns 0 or the negative errno of a verb, and records why for the QP's owner or the caller. */
static int verb_fails(const struct tern_subject *subject)
{
	u32 dead = READ_ONCE(subject->dev->outage.dead.rule);
	struct tern_why why = TERN_WHY(INJECTED_DEVICE_FATAL, dead);
	struct tern_hit hit = { .value = EIO };

	if (!dead) {
		if (!tern_rules_consult(subject, &hit))
			return 0;
		why = TERN_WHY(INJECTED, hit.rule);
	}
	return subject->qp ? tern_qp_refuse(subject->qp, -hit.value, why) :
			     tern_refuse(&subject->dev->ibdev, -hit.value, why);
}

/* @consumer names the kernel consumer that calls, or is NULL for a program. */
static int verb_by(struct ib_device *ibdev, enum tern_verb_kind kind, const char *consumer,
		   const struct ib_qp_init_attr *init)
{
	struct tern_subject subject;
	struct tern_owner owner;

	if (!tern_injecting())
		return 0;

	owner = tern_current_owner();
	subject = tern_subject_of(to_tern_device(ibdev), NULL, BIT(TERN_FAULT_VERB), BIT(kind));
	subject.pid = consumer ? 0 : owner.pid;
	subject.name = consumer ?: owner.name;
	if (init) {
		subject.known = RULE_BIT(QP_TYPE);
		subject.qp_type = init->qp_type;
	}
	return verb_fails(&subject);
}

static const char *verb_consumer(const struct rdma_restrack_entry *res)
{
	return res->user ? NULL : res->kern_name ?: "";
}

static int verb_in(struct ib_pd *pd, enum tern_verb_kind kind)
{
	return verb_by(pd->device, kind, verb_consumer(&pd->res), NULL);
}

static int verb_on(struct ib_qp *ibqp, enum tern_verb_kind kind, u32 state)
{
	struct tern_qp *qp = tern_qp_of(ibqp);
	struct tern_subject subject;

	if (!tern_injecting())
		return 0;

	subject = tern_subject_of(qp->dev, qp, BIT(TERN_FAULT_VERB), BIT(kind));
	subject.state = state;
	return verb_fails(&subject);
}

static int inject_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return verb_by(context->device, TERN_CALL_OPEN_DEVICE, NULL, NULL) ?:
	       PLAIN(context->device)->alloc_ucontext(context, udata);
}

static int inject_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return verb_in(pd, TERN_CALL_ALLOC_PD) ?: PLAIN(pd->device)->alloc_pd(pd, udata);
}

static int inject_alloc_mw(struct ib_mw *mw, struct ib_udata *udata)
{
	return verb_in(mw->pd, TERN_CALL_ALLOC_MW) ?: PLAIN(mw->device)->alloc_mw(mw, udata);
}

static struct ib_dm *inject_alloc_dm(struct ib_device *ibdev, struct ib_ucontext *context,
				     struct ib_dm_alloc_attr *attr,
				     struct uverbs_attr_bundle *attrs)
{
	return ERR_PTR(verb_by(ibdev, TERN_CALL_ALLOC_DM, NULL, NULL)) ?:
	       PLAIN(ibdev)->alloc_dm(ibdev, context, attr, attrs);
}

static int inject_alloc_xrcd(struct ib_xrcd *xrcd, struct ib_udata *udata)
{
	return verb_by(xrcd->device, TERN_CALL_OPEN_XRCD, udata ? NULL : "", NULL) ?:
	       PLAIN(xrcd->device)->alloc_xrcd(xrcd, udata);
}

static int inject_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			    TERN_CREATE_CQ_ARG *arg)
{
	return verb_by(cq->device, TERN_CALL_CREATE_CQ, verb_consumer(&cq->res), NULL) ?:
	       PLAIN(cq->device)->create_cq(cq, attr, arg);
}

/*
 * Kernel consumers draw their CQs from a pool that lasts as long as the device, so none of them can
 * replace one that has failed. Such a CQ therefore works again for its next QP.
 */
static void verb_mend_kernel_cq(struct ib_cq *ibcq)
{
	if (ibcq)
		WRITE_ONCE(to_tern_cq(ibcq)->broken_by, 0);
}

/* Returns -EIO for an SRQ that a rule has made fail, and otherwise 0. @srq may be NULL. */
static int verb_with_srq(struct ib_srq *srq)
{
	u32 rule = srq ? READ_ONCE(to_tern_srq(srq)->broken_by) : 0;

	return rule ? tern_refuse(srq->device, -EIO, TERN_WHY(INJECTED_SRQ_ERROR, rule)) : 0;
}

static int inject_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	if (!udata && qp->pd) {
		verb_mend_kernel_cq(init->send_cq);
		verb_mend_kernel_cq(init->recv_cq);
	}
	return verb_with_srq(init->srq) ?:
	       verb_by(qp->device, TERN_CALL_CREATE_QP,
		       qp->pd ? verb_consumer(&qp->pd->res) : NULL, init) ?:
	       PLAIN(qp->device)->create_qp(qp, init, udata);
}

static int inject_create_srq(struct ib_srq *srq, struct ib_srq_init_attr *init,
			     struct ib_udata *udata)
{
	return verb_in(srq->pd, TERN_CALL_CREATE_SRQ) ?:
	       PLAIN(srq->device)->create_srq(srq, init, udata);
}

static int inject_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init,
			    struct ib_udata *udata)
{
	return verb_in(ah->pd, TERN_CALL_CREATE_AH) ?:
	       PLAIN(ah->device)->create_ah(ah, init, udata);
}

static int inject_create_user_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init,
				 struct ib_udata *udata)
{
	return verb_in(ah->pd, TERN_CALL_CREATE_AH) ?:
	       PLAIN(ah->device)->create_user_ah(ah, init, udata);
}

static struct ib_wq *inject_create_wq(struct ib_pd *pd, struct ib_wq_init_attr *init,
				      struct ib_udata *udata)
{
	return ERR_PTR(verb_in(pd, TERN_CALL_CREATE_WQ)) ?:
	       PLAIN(pd->device)->create_wq(pd, init, udata);
}

static struct ib_flow *inject_create_flow(struct ib_qp *qp, struct ib_flow_attr *attr,
					  struct ib_udata *udata)
{
	return ERR_PTR(verb_on(qp, TERN_CALL_CREATE_FLOW, U32_MAX)) ?:
	       PLAIN(qp->device)->create_flow(qp, attr, udata);
}

/*
 * The kernel cannot let go of a QP without stopping it, so that never fails. As on a card, a
 * program too can stop the QPs of a dead device.
 */
static int inject_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			    struct ib_udata *udata)
{
	u32 state = mask & IB_QP_STATE ? attr->qp_state : U32_MAX;
	bool stops = state == IB_QPS_RESET || state == IB_QPS_ERR || state == IB_QPS_SQD;
	bool spared = stops && (!udata || READ_ONCE(to_tern_device(qp->device)->outage.dead.rule));

	return (spared ? 0 : verb_on(qp, TERN_CALL_MODIFY_QP, state)) ?:
	       PLAIN(qp->device)->modify_qp(qp, attr, mask, udata);
}

static int inject_modify_srq(struct ib_srq *srq, struct ib_srq_attr *attr,
			     enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	return verb_with_srq(srq) ?: verb_in(srq->pd, TERN_CALL_MODIFY_SRQ) ?:
	       PLAIN(srq->device)->modify_srq(srq, attr, mask, udata);
}

static int inject_modify_cq(struct ib_cq *cq, u16 count, u16 period)
{
	return verb_by(cq->device, TERN_CALL_MODIFY_CQ, verb_consumer(&cq->res), NULL) ?:
	       PLAIN(cq->device)->modify_cq(cq, count, period);
}

static int inject_modify_wq(struct ib_wq *wq, struct ib_wq_attr *attr, u32 mask,
			    struct ib_udata *udata)
{
	return verb_in(wq->pd, TERN_CALL_MODIFY_WQ) ?:
	       PLAIN(wq->device)->modify_wq(wq, attr, mask, udata);
}

static int inject_resize_user_cq(struct ib_cq *cq, TERN_RESIZE_CQ_DEPTH depth,
				 struct ib_udata *udata)
{
	return verb_by(cq->device, TERN_CALL_RESIZE_CQ, verb_consumer(&cq->res), NULL) ?:
	       PLAIN(cq->device)->resize_user_cq(cq, depth, udata);
}

static int inject_attach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	return verb_on(qp, TERN_CALL_ATTACH_MCAST, U32_MAX) ?:
	       PLAIN(qp->device)->attach_mcast(qp, gid, lid);
}

static struct ib_mr *inject_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_num_sg)
{
	return ERR_PTR(verb_in(pd, TERN_CALL_REG_MR)) ?:
	       PLAIN(pd->device)->alloc_mr(pd, type, max_num_sg);
}

static struct ib_mr *inject_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova,
					int access, TERN_REG_USER_MR_ARGS)
{
	return ERR_PTR(verb_in(pd, TERN_CALL_REG_MR)) ?:
	       PLAIN(pd->device)->reg_user_mr(pd, start, length, iova, access,
					      TERN_REG_USER_MR_NAMES);
}

static struct ib_mr *inject_reg_user_mr_dmabuf(struct ib_pd *pd, u64 offset, u64 length, u64 iova,
					       int fd, int access, TERN_REG_DMABUF_ARGS)
{
	return ERR_PTR(verb_in(pd, TERN_CALL_REG_MR)) ?:
	       PLAIN(pd->device)->reg_user_mr_dmabuf(pd, offset, length, iova, fd, access,
						     TERN_REG_DMABUF_NAMES);
}

static struct ib_mr *inject_reg_dm_mr(struct ib_pd *pd, struct ib_dm *dm,
				      struct ib_dm_mr_attr *attr, struct uverbs_attr_bundle *attrs)
{
	return ERR_PTR(verb_in(pd, TERN_CALL_REG_MR)) ?:
	       PLAIN(pd->device)->reg_dm_mr(pd, dm, attr, attrs);
}

static struct ib_mr *inject_rereg_user_mr(struct ib_mr *mr, int flags, u64 start, u64 length,
					  u64 iova, int access, struct ib_pd *pd,
					  struct ib_udata *udata)
{
	return ERR_PTR(verb_in(mr->pd, TERN_CALL_REREG_MR)) ?:
	       PLAIN(mr->device)->rereg_user_mr(mr, flags, start, length, iova, access, pd, udata);
}

/* A verb that the device lacks stays absent. */
#define WRAP(verb, wrapper)	({ typeof(verb) *at = &(verb); *at = *at ? (wrapper) : NULL; })

/* Call once the device's table of verbs is complete. */
void tern_inject_wrap_verbs(struct tern_device *dev)
{
	typeof(dev->plain_ops) *ops = &dev->ibdev.ops;

	dev->plain_ops = *ops;
	WRAP(ops->alloc_dm, inject_alloc_dm);
	WRAP(ops->alloc_mr, inject_alloc_mr);
	WRAP(ops->alloc_mw, inject_alloc_mw);
	WRAP(ops->alloc_pd, inject_alloc_pd);
	WRAP(ops->alloc_ucontext, inject_alloc_ucontext);
	WRAP(ops->alloc_xrcd, inject_alloc_xrcd);
	WRAP(ops->attach_mcast, inject_attach_mcast);
	WRAP(ops->create_ah, inject_create_ah);
	WRAP(ops->create_cq, inject_create_cq);
	WRAP(ops->create_flow, inject_create_flow);
	WRAP(ops->create_qp, inject_create_qp);
	WRAP(ops->create_srq, inject_create_srq);
	WRAP(ops->create_user_ah, inject_create_user_ah);
	WRAP(ops->create_wq, inject_create_wq);
	WRAP(ops->modify_cq, inject_modify_cq);
	WRAP(ops->modify_qp, inject_modify_qp);
	WRAP(ops->modify_srq, inject_modify_srq);
	WRAP(ops->modify_wq, inject_modify_wq);
	WRAP(ops->reg_dm_mr, inject_reg_dm_mr);
	WRAP(ops->reg_user_mr, inject_reg_user_mr);
	WRAP(ops->reg_user_mr_dmabuf, inject_reg_user_mr_dmabuf);
	WRAP(ops->rereg_user_mr, inject_rereg_user_mr);
	WRAP(ops->resize_user_cq, inject_resize_user_cq);
}
