// SPDX-License-Identifier: GPL-2.0-only
/*
 * Between two QPs of one device, the middle of a long message is copied from region to region.
 *
 * The message's first and last packets are real, and take the loopback queue. So the receiver has
 * checked the message as it would any other, and completes it as usual. For the packets between,
 * the sender does the receiver's header prediction: it asks the receiver where the next packets
 * would go, and copies them there. If anything is amiss, the sender makes real packets instead,
 * which then meet the error.
 */
#include <tern/core/inject.h>

#include "direct.h"
#include "requester.h"

/* Whether the sender's real packets have all been delivered, and so cannot be overtaken. */
static bool direct_is_in_step(const struct tern_burst *burst)
{
	return !burst->count && !tern_flow_is_queued(burst->flow);
}

/* Injected faults and rate limits act on packets. */
static bool direct_is_allowed(const struct tern_hca_qp *q, const struct tern_flow *flow)
{
	return !tern_injecting() && !tern_port_is_cut(q->qp.dev) && !flow->pacer;
}

/* Whether @peer would accept a packet of @q's. One of @peer's sides is locked. */
static bool direct_peer_accepts(const struct tern_hca_qp *peer, const struct tern_hca_qp *q)
{
	return peer->service == q->service && peer->mtu_shift == q->mtu_shift &&
	       tern_pkeys_match(READ_ONCE(*peer->pkey), READ_ONCE(*q->pkey)) &&
	       tern_is_of_connection(&peer->qp, &q->qp.av);
}

/*
 * Copies up to @wanted->packets packets that @wanted describes into the peer's memory, and returns
 * how many. The sender holds a side's lock, so the lock of the peer's side is only tried.
 */
static u32 direct_copy(struct tern_hca_qp *q, struct tern_burst *burst,
		       const struct tern_prediction *wanted, bool responses)
{
	struct tern_qp *qp = tern_qp_find(q->qp.dev, q->qp.attr.dest_qp_num);
	struct tern_prediction place;
	struct tern_hca_qp *peer;
	struct tern_side *side;
	u32 count = 0;

	if (!qp)
		return 0;
	peer = to_hca_qp(qp);
	side = responses ? &qp->sq.side : &qp->rq.side;
	if (!spin_trylock(&side->lock))
		return 0;

	if (direct_peer_accepts(peer, q) && tern_rc_predict(peer, responses, &place) &&
	    tern_prediction_covers(&place, wanted->opcode, wanted->psn, wanted->srqn)) {
		count = min(place.packets, wanted->packets);
		if (tern_buffer_copy(&place.buf, place.offset, &wanted->buf, wanted->offset,
				     count << q->mtu_shift))
			tern_rc_placed(peer, responses, count, true);
		else
			count = 0;
	}
	/* The peer's ACK, or its next READ request, keeps the window open. */
	if (count)
		tern_task_schedule(&side->task);
	spin_unlock(&side->lock);

	burst->budget -= DIV_ROUND_UP(count, TERN_DIRECT_CHEAPER_BY);
	tern_count_add(q->qp.dev, TERN_LOOPBACK_PKTS, count);
	tern_count_add(q->qp.dev, TERN_DIRECT_PKTS, count);
	return count;
}

/*
 * For a SEND or a WRITE that may send @count packets from @psn on: copies some of them, and returns
 * how many. The caller sends the rest as real packets. If the slice has to end so that real packets
 * are delivered, this lowers @count and the budget.
 */
u32 tern_direct_request(struct tern_hca_qp *q, struct tern_burst *burst, struct tern_send_wqe *wqe,
			u32 psn, u32 *count)
{
	bool write = wqe->opcode == IB_WR_RDMA_WRITE || wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM;
	u8 middle = write ? IB_OPCODE_RDMA_WRITE_MIDDLE : IB_OPCODE_SEND_MIDDLE;
	struct tern_prediction wanted = {
		.opcode = q->service | middle,
		.psn = psn, .srqn = wqe->rdma.srqn,
		.packets = min(*count, wqe->psn + wqe->packets - 1 - psn),
		.buf = tern_send_buffer(&q->qp, wqe), .offset = (psn - wqe->psn) << q->mtu_shift,
	};

	if (!wanted.packets || !direct_is_allowed(q, burst->flow))
		return 0;
	if (psn == wqe->psn || !direct_is_in_step(burst)) {
		*count = psn == wqe->psn;
		burst->budget = *count;
		return 0;
	}
	return direct_copy(q, burst, &wanted, false);
}

/*
 * Copies up to @count middle packets of a READ's response, and returns how many. If real packets
 * have to be delivered first, this ends the slice instead.
 */
u32 tern_direct_response(struct tern_hca_qp *q, struct tern_burst *burst, u32 psn, u32 count,
			 const struct tern_buffer *from, u32 offset)
{
	struct tern_prediction wanted = {
		.opcode = q->service | IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE,
		.psn = psn, .packets = count, .buf = *from, .offset = offset,
	};

	if (!direct_is_allowed(q, burst->flow))
		return 0;
	if (!direct_is_in_step(burst)) {
		burst->budget = 0;
		return 0;
	}
	return direct_copy(q, burst, &wanted, true);
}
