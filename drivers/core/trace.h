/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Tern's tracepoints: four that follow a request from its post to its completion, one for the
 * completion of a receive, one for a QP's state, one for every error counter, and one for every
 * reason. Documentation/users/monitoring.md describes them.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM tern

#if !defined(TERN_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define TERN_TRACE_H

#include <linux/tracepoint.h>
#include <tern/core/qp.h>

#define TERN_TRACE_NAME	32

TRACE_EVENT(tern_post,
	    TP_PROTO(const struct tern_qp *qp, const struct tern_send_wqe *wqe),
	    TP_ARGS(qp, wqe),
	    TP_STRUCT__entry(__array(char, dev, TERN_TRACE_NAME)
			     __field(u64, wr_id)
			     __field(u32, qpn)
			     __field(u32, length)
			     __field(u8, opcode)),
	    TP_fast_assign(strscpy(__entry->dev, qp->dev->ibdev.name, TERN_TRACE_NAME);
			   __entry->wr_id = wqe->wr_id;
			   __entry->qpn = qp->qpn;
			   __entry->length = wqe->status ? 0 : wqe->length;
			   __entry->opcode = wqe->opcode;),
	    TP_printk("dev=%s qpn=%u wr_id=%#llx opcode=%u length=%u", __entry->dev, __entry->qpn,
		      __entry->wr_id, __entry->opcode, __entry->length)
);

DECLARE_EVENT_CLASS(tern_copy,
		    TP_PROTO(const struct tern_qp *qp, u32 offset, u32 length),
		    TP_ARGS(qp, offset, length),
		    TP_STRUCT__entry(__array(char, dev, TERN_TRACE_NAME)
				     __field(u32, qpn)
				     __field(u32, offset)
				     __field(u32, length)),
		    TP_fast_assign(strscpy(__entry->dev, qp->dev->ibdev.name, TERN_TRACE_NAME);
				   __entry->qpn = qp->qpn;
				   __entry->offset = offset;
				   __entry->length = length;),
		    TP_printk("dev=%s qpn=%u offset=%u length=%u", __entry->dev, __entry->qpn,
			      __entry->offset, __entry->length)
);

DEFINE_EVENT(tern_copy, tern_send,
	     TP_PROTO(const struct tern_qp *qp, u32 offset, u32 length),
	     TP_ARGS(qp, offset, length));

DEFINE_EVENT(tern_copy, tern_place,
	     TP_PROTO(const struct tern_qp *qp, u32 offset, u32 length),
	     TP_ARGS(qp, offset, length));

DECLARE_EVENT_CLASS(tern_end,
		    TP_PROTO(const struct tern_qp *qp, u64 wr_id, u8 status, u32 length),
		    TP_ARGS(qp, wr_id, status, length),
		    TP_STRUCT__entry(__array(char, dev, TERN_TRACE_NAME)
				     __field(u64, wr_id)
				     __field(u32, qpn)
				     __field(u32, length)
				     __field(u8, status)),
		    TP_fast_assign(strscpy(__entry->dev, qp->dev->ibdev.name, TERN_TRACE_NAME);
				   __entry->wr_id = wr_id;
				   __entry->qpn = qp->qpn;
				   __entry->length = status ? 0 : length;
				   __entry->status = status;),
		    TP_printk("dev=%s qpn=%u wr_id=%#llx status=%u length=%u", __entry->dev,
			      __entry->qpn, __entry->wr_id, __entry->status, __entry->length)
);

DEFINE_EVENT(tern_end, tern_complete,
	     TP_PROTO(const struct tern_qp *qp, u64 wr_id, u8 status, u32 length),
	     TP_ARGS(qp, wr_id, status, length));

DEFINE_EVENT(tern_end, tern_receive,
	     TP_PROTO(const struct tern_qp *qp, u64 wr_id, u8 status, u32 length),
	     TP_ARGS(qp, wr_id, status, length));

TRACE_EVENT(tern_trouble,
	    TP_PROTO(const struct tern_device *dev, const char *counter, u32 count),
	    TP_ARGS(dev, counter, count),
	    TP_STRUCT__entry(__array(char, dev, TERN_TRACE_NAME)
			     __array(char, counter, TERN_TRACE_NAME)
			     __field(u32, count)),
	    TP_fast_assign(strscpy(__entry->dev, dev->ibdev.name, TERN_TRACE_NAME);
			   strscpy(__entry->counter, counter, TERN_TRACE_NAME);
			   __entry->count = count;),
	    TP_printk("dev=%s counter=%s count=%u", __entry->dev, __entry->counter, __entry->count)
);

TRACE_EVENT(tern_state,
	    TP_PROTO(const struct tern_qp *qp, enum ib_qp_state from, enum ib_qp_state to),
	    TP_ARGS(qp, from, to),
	    TP_STRUCT__entry(__array(char, dev, TERN_TRACE_NAME)
			     __field(u32, qpn)
			     __field(u16, reason)
			     __field(u8, from)
			     __field(u8, to)),
	    TP_fast_assign(strscpy(__entry->dev, qp->dev->ibdev.name, TERN_TRACE_NAME);
			   __entry->qpn = qp->qpn;
			   __entry->reason = READ_ONCE(qp->failure);
			   __entry->from = from;
			   __entry->to = to;),
	    TP_printk("dev=%s qpn=%u from=%u to=%u reason=%#x", __entry->dev, __entry->qpn,
		      __entry->from, __entry->to, __entry->reason)
);

TRACE_EVENT(tern_why,
	    TP_PROTO(const struct tern_why_record *record),
	    TP_ARGS(record),
	    TP_STRUCT__entry(__array(char, dev, TERN_TRACE_NAME)
			     __array(u64, numbers, TERN_WHY_NUMBERS)
			     __field(u64, wr_id)
			     __field(s32, qpn)
			     __field(u16, reason)
			     __field(u16, status)
			     __field(u8, kind)),
	    TP_fast_assign(strscpy(__entry->dev, record->device, TERN_TRACE_NAME);
			   memcpy(__entry->numbers, record->numbers, sizeof(record->numbers));
			   __entry->wr_id = record->wr_id;
			   __entry->qpn = record->qpn;
			   __entry->reason = record->reason;
			   __entry->status = record->status;
			   __entry->kind = record->kind;),
	    TP_printk("dev=%s qpn=%d kind=%u reason=%#x status=%u wr_id=%#llx numbers=%s",
		      __entry->dev, __entry->qpn, __entry->kind, __entry->reason, __entry->status,
		      __entry->wr_id,
		      __print_array(__entry->numbers, TERN_WHY_NUMBERS, sizeof(u64)))
);

#endif /* TERN_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
