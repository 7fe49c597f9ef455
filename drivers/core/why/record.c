// SPDX-License-Identifier: GPL-2.0-only
/* Turns a reason into a record for its owner's log, and into a tracepoint. */
#include <tern_reasons/inject.h>

#include "../core.h"
#include "../trace.h"
#include "log.h"

/* Completes @record, in which the caller has put the members that depend on the kind. */
static void why_record(const char *device, const struct tern_owner *owner,
		       struct tern_why_record *record, const struct tern_why *why)
{
	record->time_ns = ktime_get_real_ns();
	record->reason = why->reason;
	memcpy(record->numbers, why->numbers, sizeof(record->numbers));
	strscpy(record->owner, owner->name, sizeof(record->owner));
	/* The device may be renamed meanwhile, but the record's last byte stays zero. */
	strscpy(record->device, device, sizeof(record->device) - 1);
	trace_tern_why(record);
	tern_log_add(owner, record);
}

void tern_record_refusals(const struct ib_device *ibdev, u32 qpn, int err, u32 count,
			  struct tern_why why)
{
	struct tern_owner owner = tern_current_owner();
	struct tern_why_record record = {
		.kind = TERN_WHY_REFUSED,
		.qpn = qpn,
		.status = -err,
		.count = count,
	};

	why_record(ibdev->name, &owner, &record, &why);
}
EXPORT_SYMBOL_GPL(tern_record_refusals);

int tern_pd_refuse(struct ib_pd *pd, int err, struct tern_why why)
{
	struct tern_owner owner = tern_pd_caller(pd);
	struct tern_why_record record = {
		.kind = TERN_WHY_REFUSED,
		.qpn = TERN_WHY_NO_QP,
		.status = -err,
	};

	why_record(pd->device->name, &owner, &record, &why);
	return err;
}

void tern_record_for_qp(const struct tern_qp *qp, enum tern_why_kind kind, int status,
			struct tern_why why)
{
	struct tern_why_record record = { .kind = kind, .qpn = qp->qpn, .status = status };

	why_record(qp->dev->ibdev.name, &qp->owner, &record, &why);
}
EXPORT_SYMBOL_GPL(tern_record_for_qp);

void tern_record_for_name(const char *name, enum tern_why_kind kind, struct tern_why why)
{
	struct tern_why_record record = { .kind = kind, .qpn = TERN_WHY_NO_QP };

	why_record(name, &tern_kernel_owner, &record, &why);
}
EXPORT_SYMBOL_GPL(tern_record_for_name);

void tern_record_for_device(struct tern_device *dev, enum tern_why_kind kind, struct tern_why why)
{
	tern_record_for_name(dev->ibdev.name, kind, why);
}
EXPORT_SYMBOL_GPL(tern_record_for_device);

void tern_record_for_connection(struct tern_device *dev, const struct tern_owner *owner, u32 qpn,
				struct tern_why why)
{
	struct tern_why_record record = { .kind = TERN_WHY_CONNECTION_FAILED, .qpn = qpn };

	why_record(dev->ibdev.name, owner, &record, &why);
}
EXPORT_SYMBOL_GPL(tern_record_for_connection);

/* A record describes a failed request as the consumer will see its completion. */
static void why_record_request(const struct tern_qp *qp, struct tern_why_record *record,
			       const struct tern_why *why)
{
	const struct tern_layout *layout = qp->sq.ring.layout;

	if (layout->report_error)
		layout->report_error(record);
	if (layout->hides_wr_ids) {
		record->wr_id = 0;
		record->flags = TERN_WHY_NO_WR_ID;
	}
	why_record(qp->dev->ibdev.name, &qp->owner, record, why);
}

void tern_send_fail(const struct tern_qp *qp, struct tern_send_wqe *wqe, enum ib_wc_status status,
		    struct tern_why why)
{
	struct tern_why_record record = {
		.kind = TERN_WHY_SEND_FAILED,
		.qpn = qp->qpn,
		.status = status,
		.wr_id = wqe->wr_id,
		.opcode = wqe->opcode,
		.vendor_err = status == wqe->spoiled ? TERN_REASON_INJECTED : why.reason,
	};

	wqe->status = status;
	wqe->reason = why.reason;
	why_record_request(qp, &record, &why);
}
EXPORT_SYMBOL_GPL(tern_send_fail);

void tern_recv_fail(const struct tern_qp *qp, struct tern_recv_wqe *wqe, enum ib_wc_status status,
		    struct tern_why why)
{
	struct tern_why_record record = {
		.kind = TERN_WHY_RECV_FAILED,
		.qpn = qp->qpn,
		.status = status,
		.wr_id = wqe->wr_id,
		.vendor_err = why.reason,
	};

	wqe->status = status;
	wqe->reason = why.reason;
	why_record_request(qp, &record, &why);
}
EXPORT_SYMBOL_GPL(tern_recv_fail);

void tern_qp_drop(const struct tern_qp *qp, unsigned int counter, struct tern_why why)
{
	tern_record_for_qp(qp, TERN_WHY_DROPPED, 0, why);
	if (counter != TERN_NO_COUNTER)
		tern_count(qp->dev, counter);
}
EXPORT_SYMBOL_GPL(tern_qp_drop);

void tern_drop(struct tern_device *dev, unsigned int counter, struct tern_why why)
{
	tern_record_for_device(dev, TERN_WHY_DROPPED, why);
	if (counter != TERN_NO_COUNTER)
		tern_count(dev, counter);
}
EXPORT_SYMBOL_GPL(tern_drop);
