// SPDX-License-Identifier: GPL-2.0-only
/*
 * The core of the RC responder. It executes the request with the expected PSN, and sends ACKs and
 * NAKs, RNR NAKs among them. The recovery policy deals with requests that have any other PSN.
 *
 * Receiving a packet only notes what is owed. tern_rc_respond() sends that once the whole burst
 * has been received, so a burst gets one ACK.
 */
#include <tern/core/strict.h>

#include "piggyback.h"
#include "responder.h"

/* The RNR timer's code for 655 ms. */
#define LONGEST_RNR_TIME	0

void tern_rc_owe_nak(struct tern_responder *resp, u8 syndrome)
{
	resp->syndrome = syndrome;
	resp->ack_owed = true;
	resp->nak_sent = true;
}

/* Executes the request packet with the expected PSN. Returns false if it needs a page first. */
bool tern_rc_execute(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	const struct tern_packet *pkt = &in->pkt;
	bool rd_atomic = pkt->traits & (TERN_READ | TERN_ATOMIC);
	struct tern_responder *resp = &q->resp;
	enum tern_request_error error;
	bool may_wait;

	if (rd_atomic && !tern_rc_can_take_rd_atomic(q, pkt))
		return true;

	may_wait = pkt->ack_flags & TERN_ACK_MAY_WAIT && tern_piggyback_note_request(q, pkt);
	error = rd_atomic ? tern_rc_execute_rd_atomic(q, in) : tern_message_receive(q, in);
	if (error == TERN_NO_RECEIVE) {
		tern_count(q->qp.dev, TERN_OUT_OF_BUFFER);
		tern_rc_note_no_receive(q);
		tern_rc_owe_nak(resp, TERN_AETH_RNR | q->qp.attr.min_rnr_timer);
		return true;
	}
	if (error == TERN_NO_PAGE)
		return false;
	if (error) {
		tern_rc_reject(q, pkt, error);
		return true;
	}

	resp->psn += pkt->traits & TERN_READ ? tern_packet_count(pkt->dma_len, q->mtu_shift) : 1;
	if (pkt->traits & TERN_LAST)
		resp->msn++;
	resp->ack_may_wait |= may_wait;
	tern_responder_advanced(resp, pkt->ack_request && !may_wait);
	/* A READ or atomic response acknowledges all that came before it. */
	if (rd_atomic)
		resp->ack_owed = false;
	return true;
}

/* Sends an ACK, a NAK or an RNR NAK, as @syndrome says. @psn is the PSN that is expected. */
static void rc_send_ack(struct tern_hca_qp *q, struct tern_burst *burst, u8 syndrome, u32 psn)
{
	struct tern_packet pkt;

	tern_packet_init(&pkt, q);
	tern_packet_set_opcode(&pkt, q->service | IB_OPCODE_ACKNOWLEDGE);
	pkt.syndrome = syndrome;
	pkt.msn = q->resp.msn;
	pkt.ack_flags = tern_piggyback_holds(q) ? TERN_ACK_MAY_WAIT : 0;
	/* An ACK names the last packet that was executed, and a NAK the packet that was refused. */
	pkt.psn = psn - (syndrome == TERN_ACK_NO_CREDIT_COUNT);
	tern_burst_add(burst, &pkt, NULL);
}

static u8 rc_fatal_syndrome(enum tern_request_error error)
{
	switch (error) {
	case TERN_BAD_RKEY:
		return TERN_NAK_ACCESS;
	case TERN_BAD_SRQ:
		return TERN_NAK_XRC_VIOLATION;
	case TERN_BAD_RECEIVE:
		return TERN_NAK_OPERATION;
	default:
		return TERN_NAK_INVALID_REQUEST;
	}
}

/* Sends the ACK or NAK that is owed. After a fatal NAK, the QP enters the error state. */
void tern_rc_acknowledge(struct tern_hca_qp *q, struct tern_burst *burst)
{
	struct tern_responder *resp = &q->resp;

	rc_send_ack(q, burst, resp->error ? rc_fatal_syndrome(resp->error) : resp->syndrome,
		    resp->psn);
	resp->ack_owed = false;
	if (resp->error)
		tern_responder_fail(q, resp->error, &resp->why);
}

/*
 * A page fault is taking longer than the peer's timeout. An RNR NAK keeps the peer from giving up.
 * Its time can be the longest, because the real response is sent as soon as the page is there.
 */
static void rc_send_paging_rnr_nak(struct tern_hca_qp *q, struct tern_burst *burst)
{
	q->resp.paging_rnr_owed = false;
	if (tern_side_awaits_pages(&q->qp.rq.side) && tern_burst_admit(burst, true))
		rc_send_ack(q, burst, TERN_AETH_RNR | LONGEST_RNR_TIME,
			    tern_rc_awaited_psn(&q->resp));
}

/*
 * The QP fails or is reset, so an ACK that has been held back leaves now. A card would have sent it
 * long before. There is no later chance, so the ACK does not wait for its flow's CPU.
 */
void tern_rc_release_ack(struct tern_hca_qp *q)
{
	struct tern_piggyback *pb = q->piggyback;
	struct tern_burst burst;

	if (!pb)
		return;
	if (pb->held) {
		tern_burst_begin(&burst, q->resp.flow, q->slice_budget);
		tern_burst_admit_here(&burst);
		rc_send_ack(q, &burst, TERN_ACK_NO_CREDIT_COUNT, pb->psn + 1);
		tern_burst_end(&burst);
	}
	pb->held = false;
	pb->delay = (struct tern_ack_delay) {};
	q->resp.ack_may_wait = false;
}

/* An ACK must not overtake READ and atomic responses. */
static void rc_send_owed(struct tern_hca_qp *q)
{
	struct tern_responder *resp = &q->resp;
	struct tern_burst burst;

	tern_burst_begin(&burst, resp->flow, q->slice_budget);
	if ((list_empty(&resp->responses) || tern_rc_send_responses(q, &burst)) &&
	    tern_rc_owes_ack(resp) && tern_burst_admit(&burst, true)) {
		resp->ops->acknowledge(q, &burst);
		if (q->piggyback)
			q->piggyback->held = false;
	}
	if (unlikely(resp->paging_rnr_owed))
		rc_send_paging_rnr_nak(q, &burst);
	tern_burst_end(&burst);
}

/* Runs one slice of the responder. */
void tern_rc_respond(struct tern_hca_qp *q)
{
	struct tern_responder *resp = &q->resp;

	if (unlikely(resp->backlog))
		resp->ops->drain_backlog(q);
	if (unlikely(resp->retry_due))
		tern_rc_watch_no_receive(q);
	if (unlikely(q->qp.strict) && !list_empty(&resp->responses) &&
	    tern_strict_puts_off_response(&q->qp))
		return;

	if (q->piggyback)
		tern_piggyback_time_ack(q);
	if (tern_rc_owes_ack(resp) || !list_empty(&resp->responses) || resp->paging_rnr_owed)
		rc_send_owed(q);
}
