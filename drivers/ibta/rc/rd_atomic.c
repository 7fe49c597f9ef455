// SPDX-License-Identifier: GPL-2.0-only
/*
 * The RC responder's execution of READ and atomic requests. The latest max_dest_rd_atomic of them
 * stay in a history, which the specification calls responder resources. A duplicate READ reads the
 * memory again, but a duplicate atomic must not act twice, and gets the saved result.
 * A FLUSH counts as an atomic.
 */
#include "responder.h"

/* Takes on a new max_dest_rd_atomic; may sleep. Returns 0 or a negative errno. */
int tern_rc_size_history(struct tern_hca_qp *q, u32 max_dest_rd_atomic)
{
	u32 size = roundup_pow_of_two(max(max_dest_rd_atomic, 1U));
	struct tern_response *history = NULL;

	/* The history can be replaced only before the QP receives. */
	if (tern_qp_state(&q->qp) != IB_QPS_INIT) {
		if (size <= q->resp.history_size)
			return 0;
		return tern_qp_refuse(&q->qp, -EINVAL,
				      TERN_WHY(RD_ATOMIC_CANNOT_RISE, max_dest_rd_atomic,
					       q->resp.history_size));
	}

	/*
	 * Many programs allow the most READs and never get one, so their history is allocated for
	 * the first request. A kernel consumer's is allocated now, as reclaim may depend on its QP.
	 */
	if (!q->qp.user) {
		history = kcalloc(size, sizeof(*history), GFP_KERNEL_ACCOUNT);
		if (!history)
			return tern_qp_refuse(&q->qp, -ENOMEM, TERN_WHY(NO_KERNEL_MEMORY));
	}
	kfree(q->resp.history);
	q->resp.history = history;
	q->resp.history_size = size;
	return 0;
}

static struct tern_response *rc_history_slot(struct tern_responder *resp, u32 index)
{
	return &resp->history[index & (resp->history_size - 1)];
}

/* A requester that keeps to its limit has had the whole response that is in the next slot. */
static bool rc_history_has_room(struct tern_responder *resp)
{
	const struct tern_response *slot = rc_history_slot(resp, resp->history_count);

	return slot->next == slot->end || slot->repeated;
}

/* If this returns false, the request is dropped as if it were lost, and will come again. */
bool tern_rc_can_take_rd_atomic(struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	struct tern_responder *resp = &q->resp;

	if (unlikely(!resp->history))
		resp->history = tern_qp_kmalloc(q, resp->history_size * sizeof(*resp->history),
						__GFP_ZERO);

	/*
	 * A peer that has not noticed this end's reset still uses selective repeat, whose READ
	 * requests have no limit. That must not end the connection.
	 */
	return resp->history && (likely(!pkt->selective) || rc_history_has_room(resp));
}

/* Checks a READ request against the QP's rights and the key, and gives its range in @source. */
enum tern_request_error tern_rc_check_read(struct tern_hca_qp *q, const struct tern_packet *pkt,
					   struct ib_sge *source)
{
	struct tern_buffer buf = tern_remote_buffer(q, source, IB_ACCESS_REMOTE_READ);
	enum tern_request_error error = tern_remote_range(q, pkt, buf.access, source);

	if (error)
		return error;
	if (!tern_remote_buffer_follow_srq(q, &buf, pkt->srqn))
		return TERN_BAD_SRQ;
	return tern_buffer_check(&buf) ? TERN_BAD_RKEY : TERN_REQUEST_OK;
}

static enum tern_request_error rc_atomic(struct tern_hca_qp *q, const struct tern_packet *pkt,
					 enum tern_atomic_op op, u64 operand, u64 *original)
{
	int access = op == TERN_SWAP ? IB_ACCESS_REMOTE_WRITE : IB_ACCESS_REMOTE_ATOMIC;
	struct ib_sge word = { pkt->addr, sizeof(u64), pkt->rkey };
	struct tern_buffer buf = tern_remote_buffer(q, &word, access);

	if (!(q->qp.attr.qp_access_flags & access))
		return TERN_NO_QP_RIGHT;
	if (!IS_ALIGNED(pkt->addr, sizeof(u64)))
		return TERN_BAD_OPERAND;
	if (!tern_remote_buffer_follow_srq(q, &buf, pkt->srqn))
		return TERN_BAD_SRQ;
	return tern_copy_error(tern_buffer_atomic(&buf, op, operand, pkt->compare, original),
			       TERN_BAD_RKEY);
}

static enum tern_request_error rc_atomic_write(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	u64 word, original;

	if (in->pkt.dma_len != sizeof(word) || in->pkt.payload_len != sizeof(word))
		return TERN_BAD_LENGTH;
	tern_inbound_copy(in, &word);
	return rc_atomic(q, &in->pkt, TERN_SWAP, word, &original);
}

/* Requests are executed in order, so the writes before a FLUSH have been placed. */
static enum tern_request_error rc_flush(struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	int access = tern_flush_access(pkt);
	struct ib_sge range = { pkt->addr, pkt->dma_len, pkt->rkey };
	struct tern_buffer buf = tern_remote_buffer(q, &range, access);

	if (!tern_flush_is_valid(pkt->flush_type, pkt->flush_level))
		return TERN_BAD_OPERAND;
	if ((q->qp.attr.qp_access_flags & access) != access)
		return TERN_NO_QP_RIGHT;
	if (!tern_remote_buffer_follow_srq(q, &buf, pkt->srqn))
		return TERN_BAD_SRQ;
	return tern_copy_error(tern_buffer_flush(&buf, pkt->flush_level == TERN_FLUSH_MR),
			       TERN_BAD_RKEY);
}

static enum tern_request_error rc_operate(struct tern_hca_qp *q, const struct tern_inbound *in,
					  struct tern_response *response)
{
	const struct tern_packet *pkt = &in->pkt;

	switch (tern_packet_operation(pkt)) {
	case IB_OPCODE_RDMA_READ_REQUEST:
		return tern_rc_check_read(q, pkt, &response->source);
	case IB_OPCODE_COMPARE_SWAP:
		return rc_atomic(q, pkt, TERN_COMPARE_SWAP, pkt->swap_add, &response->original);
	case IB_OPCODE_FETCH_ADD:
		return rc_atomic(q, pkt, TERN_FETCH_ADD, pkt->swap_add, &response->original);
	case TERN_OPCODE_FLUSH:
		return rc_flush(q, pkt);
	default:
		return rc_atomic_write(q, in);
	}
}

/* Executes the READ or atomic request with the expected PSN, and queues its response. */
enum tern_request_error tern_rc_execute_rd_atomic(struct tern_hca_qp *q,
						  const struct tern_inbound *in)
{
	const struct tern_packet *pkt = &in->pkt;
	struct tern_responder *resp = &q->resp;
	struct tern_response *slot = rc_history_slot(resp, resp->history_count);
	struct tern_response response = {
		.psn = resp->psn, .msn = resp->msn + 1, .operation = tern_packet_operation(pkt),
		.srqn = pkt->srqn,
	};
	bool atomic = pkt->traits & TERN_ATOMIC;
	enum tern_request_error error;

	if (resp->message.kind)
		return TERN_BAD_OPCODE;
	if (!rc_history_has_room(resp))
		return TERN_NO_RESOURCES;
	error = rc_operate(q, in, &response);
	if (error)
		return error;

	if (unlikely(!q->qp.attr.max_dest_rd_atomic))
		tern_rc_note_rd_atomic_zero(q, true);
	if (unlikely(pkt->traits & TERN_FETH))
		tern_count(q->qp.dev, TERN_RX_FLUSH_REQUESTS);
	else
		tern_count(q->qp.dev, atomic ? TERN_RX_ATOMIC_REQUESTS : TERN_RX_READ_REQUESTS);
	response.packets = atomic ? 1 : tern_packet_count(pkt->dma_len, q->mtu_shift);
	response.end = response.packets;
	if (slot->next != slot->end)
		tern_rc_dequeue_response(resp, slot);
	*slot = response;
	resp->history_count++;
	resp->ops->queue_response(q, slot, in);
	return TERN_REQUEST_OK;
}

/* Queues a response from the history again, from its packet at index @first on. */
static void rc_restart_response(struct tern_hca_qp *q, struct tern_response *response,
				const struct tern_inbound *in, u32 first)
{
	u32 count = 1;

	if (response->operation != tern_packet_operation(&in->pkt))
		return;
	if (in->pkt.traits & TERN_READ) {
		struct ib_sge source;

		count = tern_packet_count(in->pkt.dma_len, q->mtu_shift);
		if (count > response->packets - first || tern_rc_check_read(q, &in->pkt, &source))
			return;
		response->source = source;
		response->srqn = in->pkt.srqn;
	}

	if (response->next != response->end)
		tern_rc_dequeue_response(&q->resp, response);
	response->repeated = true;
	response->first = first;
	response->next = first;
	response->end = first + count;
	q->resp.ops->queue_response(q, response, in);
}

/*
 * Takes a duplicate READ or atomic request. One that cannot be served is dropped silently: it may
 * be a late copy of a request that completed long ago, and whose key has rightly gone.
 */
void tern_rc_repeat_rd_atomic(struct tern_hca_qp *q, const struct tern_inbound *in, u32 psn)
{
	struct tern_responder *resp = &q->resp;

	for (u32 age = 1; resp->history && age <= resp->history_size; age++) {
		struct tern_response *response = rc_history_slot(resp, resp->history_count - age);

		if (psn - response->psn < response->packets) {
			rc_restart_response(q, response, in, psn - response->psn);
			return;
		}
	}
}
