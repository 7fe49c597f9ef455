// SPDX-License-Identifier: GPL-2.0-only
/* The RC responder's queue of READ and atomic responses, and the sending of their packets. */
#include "../common/wide.h"
#include "direct.h"
#include "responder.h"

static struct tern_response *rc_first_response(struct tern_responder *resp)
{
	return list_first_entry_or_null(&resp->responses, struct tern_response, node);
}

/* Takes a response off the queue, whether or not all of it has been sent. */
void tern_rc_dequeue_response(struct tern_responder *resp, struct tern_response *response)
{
	list_del(&response->node);
	response->next = response->end;
	if (response->copy) {
		resp->copies--;
		kfree(response);
	}
}

/* Drops the responses that are still to be sent, and the requests in the backlog. */
void tern_rc_stop_responder(struct tern_hca_qp *q)
{
	struct tern_response *response;

	while ((response = rc_first_response(&q->resp)))
		tern_rc_dequeue_response(&q->resp, response);
	tern_backlog_clear(&q->resp.backlog);
}

/* The PSN for which the peer is waiting to get a response. */
u32 tern_rc_awaited_psn(struct tern_responder *resp)
{
	const struct tern_response *response = rc_first_response(resp);

	return response ? response->psn + response->next : resp->psn;
}

/*
 * With selective repeat, a READ request may ask for any range of a longer READ. So its response
 * has no first packet, and only a packet that is shorter than the MTU counts as the last.
 */
static bool rc_is_ranged_read(const struct tern_response *response)
{
	return response->copy && response->operation == IB_OPCODE_RDMA_READ_REQUEST;
}

/* The packets before this index carry a whole MTU each. */
static u32 rc_end_of_middle(const struct tern_hca_qp *q, const struct tern_response *response)
{
	return rc_is_ranged_read(response) ? response->source.length >> q->mtu_shift :
					     response->end - 1;
}

static u8 rc_response_operation(const struct tern_hca_qp *q, const struct tern_response *response)
{
	bool last = response->next >= rc_end_of_middle(q, response);

	if (tern_opcode_traits(response->operation) & TERN_ATOMIC_ETH)
		return IB_OPCODE_ATOMIC_ACKNOWLEDGE;
	if (response->next == response->first && !rc_is_ranged_read(response))
		return last ? IB_OPCODE_RDMA_READ_RESPONSE_ONLY :
			      IB_OPCODE_RDMA_READ_RESPONSE_FIRST;
	return last ? IB_OPCODE_RDMA_READ_RESPONSE_LAST : IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE;
}

/*
 * Sends up to @count middle packets from @pkt on, in the cheapest way that is open. Returns how
 * many it has sent, which is 0 if it has ended the slice, or the error of reading memory.
 */
static int rc_send_middles(struct tern_hca_qp *q, struct tern_burst *burst,
			   const struct tern_response *response, const struct tern_packet *pkt,
			   u32 count, const struct tern_buffer *buf)
{
	struct tern_run run = {
		.operation = IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE,
		.offset = (response->next - response->first) << q->mtu_shift,
		.len = count << q->mtu_shift,
		.width = response->wide && count > 1 ? tern_wide_width(q, burst->flow) : 0,
	};
	int err;

	if (tern_direct_suits(burst->flow, response->source.length)) {
		u32 copied = tern_direct_response(q, burst, pkt->psn, count, buf, run.offset);

		if (copied || !burst->budget)
			return copied;
		count = min(count, burst->budget);
	}
	if (!run.width)
		return tern_burst_add_batch(burst, pkt, count, buf, run.offset);

	/* If some packets have gone, the error comes up again with the next. */
	err = tern_wide_send(q, burst, pkt, buf, &run);
	return run.len >> q->mtu_shift ?: err;
}

/* Sends as much of a response as the budget allows. Returns 0, or the error of reading memory. */
static int rc_send_response(struct tern_hca_qp *q, struct tern_burst *burst,
			    struct tern_response *response)
{
	struct tern_buffer buf = tern_remote_buffer(q, &response->source, IB_ACCESS_REMOTE_READ);
	struct tern_packet pkt;

	if (response->operation == IB_OPCODE_RDMA_READ_REQUEST &&
	    !tern_remote_buffer_follow_srq(q, &buf, response->srqn))
		return -EACCES;

	tern_packet_init(&pkt, q);
	pkt.syndrome = TERN_ACK_NO_CREDIT_COUNT;
	pkt.msn = response->msn;
	pkt.original = response->original;
	if (response->repeated)
		tern_burst_resend(burst, response->psn + response->next,
				  response->end - response->next);

	while (response->next != response->end && burst->budget) {
		u32 index = response->next - response->first;
		u32 middles = min(rc_end_of_middle(q, response) - response->next,
				  tern_direct_budget(burst, response->source.length));
		int added;

		tern_packet_set_opcode(&pkt, q->service | rc_response_operation(q, response));
		pkt.psn = response->psn + response->next;
		if (pkt.traits & TERN_PAYLOAD)
			pkt.payload_len = tern_payload_len(q, response->source.length, index);
		if (tern_packet_operation(&pkt) == IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE)
			added = rc_send_middles(q, burst, response, &pkt, middles, &buf);
		else
			added = tern_burst_add_batch(burst, &pkt, 1, &buf, index << q->mtu_shift);
		if (added < 0)
			return added;
		response->next += added;
		if (response->repeated)
			tern_count_resent(&q->qp.rq.side, added);
	}
	if (response->next == response->packets)
		response->sent = true;
	return 0;
}

/* The key or the SRQ went in the middle of a READ. The NAK names the failed PSN. */
static __cold noinline void rc_abort_read(struct tern_hca_qp *q, struct tern_response *response)
{
	struct tern_responder *resp = &q->resp;

	resp->error = TERN_BAD_RKEY;
	resp->why = tern_remote_range_why(q, &response->source, IB_ACCESS_REMOTE_READ,
					  response->srqn);
	resp->psn = tern_rc_awaited_psn(resp);
	tern_rc_stop_responder(q);
}

/* Sends the queued responses. Returns false if some are left; the side is then run again. */
bool tern_rc_send_responses(struct tern_hca_qp *q, struct tern_burst *burst)
{
	struct tern_responder *resp = &q->resp;
	struct tern_response *response;

	while ((response = rc_first_response(resp))) {
		int err;

		if (response->copy)
			tern_burst_steer(burst, response->entropy);
		if (!burst->budget || !tern_burst_admit(burst, false))
			return false;

		err = rc_send_response(q, burst, response);
		if (err == -EAGAIN || (!err && response->next != response->end))
			return false;
		if (likely(!err) || response->sent)
			tern_rc_dequeue_response(resp, response);
		else
			rc_abort_read(q, response);
	}
	return true;
}
