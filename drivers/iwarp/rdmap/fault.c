// SPDX-License-Identifier: GPL-2.0-only
/*
 * The injected faults that a stream can have. A delayed frame holds up those behind it. A damaged
 * frame fails MPA's CRC, which ends the stream. TCP would hide a loss or a repeat.
 */
#include <tern_reasons/packet_faults.h>

#include "qp.h"

static enum tern_packet_kind rdmap_packet_kind(u8 opcode)
{
	switch (opcode) {
	case IWARP_WRITE:
	case IWARP_IMMEDIATE ... IWARP_IMMEDIATE_SOLICITED:
		return TERN_PACKET_WRITE;
	case IWARP_SEND ... IWARP_SEND_SOLICITED_INVALIDATE:
		return TERN_PACKET_SEND;
	case IWARP_READ_REQUEST:
		return TERN_PACKET_READ;
	case IWARP_ATOMIC_REQUEST:
		return TERN_PACKET_ATOMIC;
	case IWARP_READ_RESPONSE:
	case IWARP_ATOMIC_RESPONSE:
		return TERN_PACKET_RESPONSE;
	default:
		return TERN_PACKET_OTHER;
	}
}

static bool rdmap_frame_is_hit(struct iwarp_qp *q, enum tern_direction direction, u8 opcode,
			       struct tern_hit *hit)
{
	enum tern_packet_kind kind = rdmap_packet_kind(opcode);
	u32 unfit = BIT(TERN_FAULT_DROP) | BIT(TERN_FAULT_REPEAT) |
		    (q->terms.crc ? 0 : BIT(TERN_FAULT_DAMAGE));

	if (!tern_inject_packet(q->qp.dev, &q->qp, direction, kind, unfit, hit))
		return false;
	tern_count(q->qp.dev, TERN_INJECTED_PACKET_FAULTS);
	tern_qp_note(&q->qp, TERN_WHY(INJECTED_FRAME, hit->rule, direction,
				      hit->fault == TERN_FAULT_DAMAGE));
	return true;
}

/* Returns whether @until is still to come. If so, the send side will run again then. */
static bool rdmap_delay_lasts(struct iwarp_qp *q, ktime_t until)
{
	if (!ktime_before(ktime_get(), until))
		return false;
	tern_sq_wake_at(&q->qp, until);
	return true;
}

/* Lets a rule hit the frame that has just been added to the batch. */
void rdmap_risk_sent_frame(struct iwarp_qp *q, const struct iwarp_frame *frame)
{
	u32 bits = (frame->payload_len + MPA_CRC_LEN) * BITS_PER_BYTE;
	struct tern_hit hit;

	if (!rdmap_frame_is_hit(q, TERN_OUTBOUND, frame->opcode, &hit))
		return;
	if (hit.fault == TERN_FAULT_DAMAGE)
		ddp_tx_flip_bit(&q->stream->tx, reciprocal_scale(hit.random, bits));
	else
		q->req.batch_due = max(q->req.batch_due, ktime_add_us(ktime_get(), hit.value));
}

bool rdmap_batch_is_delayed(struct iwarp_qp *q)
{
	if (!rdmap_delay_lasts(q, q->req.batch_due))
		q->req.batch_due = 0;
	return q->req.batch_due;
}

/*
 * Lets a rule hit the next frame of the stream, once, however often the frame is tried. Returns 0;
 * -EBUSY while the frame is delayed; or -EBADMSG, as for a wrong CRC.
 */
int rdmap_risk_received_frame(struct iwarp_qp *q, const struct mpa_fpdu *fpdu)
{
	struct iwarp_responder *resp = &q->resp;
	struct iwarp_frame frame;
	struct tern_hit hit;

	if (!resp->frame_due) {
		resp->frame_due = ktime_get();
		if (iwarp_headers_parse(&frame, fpdu->headers) != IWARP_NO_ERROR ||
		    !rdmap_frame_is_hit(q, TERN_INBOUND, frame.opcode, &hit))
			return 0;
		if (hit.fault == TERN_FAULT_DAMAGE)
			return -EBADMSG;
		resp->frame_due = ktime_add_us(resp->frame_due, hit.value);
	}
	return rdmap_delay_lasts(q, resp->frame_due) ? -EBUSY : 0;
}
