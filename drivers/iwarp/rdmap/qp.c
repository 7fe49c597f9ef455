// SPDX-License-Identifier: GPL-2.0-only
/*
 * The transport operations that the core calls for an iWARP QP, and the attachment of a QP to a
 * stream. The QP's state follows the stream: it is idle (INIT or RTR) before the connection, in
 * RTS while connected, and in SQD during an orderly close.
 */
#include <tern/core/inject.h>

#include "../options.h"
#include "qp.h"

/* How long a responder waits for the initiator's first frame if no RTR message was negotiated. */
#define NO_RTR_WAIT_MS	500

/*
 * There is no SEND with immediate data. An Immediate Data message consumes a receive request of its
 * own, so the peer would see such a SEND as two messages.
 */
#define IWARP_WR_OPCODES (BIT_ULL(IB_WR_SEND) | BIT_ULL(IB_WR_SEND_WITH_INV) | \
			  BIT_ULL(IB_WR_RDMA_WRITE) | BIT_ULL(IB_WR_RDMA_READ) | \
			  BIT_ULL(IB_WR_RDMA_READ_WITH_INV) | BIT_ULL(IB_WR_REG_MR) | \
			  BIT_ULL(IB_WR_LOCAL_INV) | BIT_ULL(IB_WR_BIND_MW) | \
			  BIT_ULL(IB_WR_RDMA_WRITE_WITH_IMM) | \
			  BIT_ULL(IB_WR_ATOMIC_CMP_AND_SWP) | BIT_ULL(IB_WR_ATOMIC_FETCH_AND_ADD))

/* Each segment of a WRITE has its own address, and DDP lets the peer send them in any order. */
#define IWARP_ORDERED_OPCODES (BIT_ULL(IB_WR_SEND) | BIT_ULL(IB_WR_SEND_WITH_INV) | \
			       BIT_ULL(IB_WR_RDMA_READ))

static struct tern_qp *iwarp_qp_alloc(void)
{
	struct iwarp_qp *q = kzalloc_obj(*q, GFP_KERNEL_ACCOUNT);

	return q ? &q->qp : NULL;
}

static void iwarp_qp_free(struct rcu_head *rcu)
{
	kfree(container_of(rcu, struct iwarp_qp, qp.rcu));
}

/* Only the connection manager moves a QP to RTS. iw_cm asks for SQD to start an orderly close. */
static bool iwarp_qp_allows(enum ib_qp_state now, enum ib_qp_state next, enum ib_qp_type type,
			    enum ib_qp_attr_mask mask)
{
	switch (next) {
	case IB_QPS_RESET:
		return true;
	case IB_QPS_INIT:
	case IB_QPS_RTR:
		return now <= IB_QPS_RTR;
	case IB_QPS_RTS:
	case IB_QPS_SQD:
		return now == IB_QPS_RTS;
	case IB_QPS_ERR:
		return now != IB_QPS_RESET;
	default:
		return false;
	}
}

static bool iwarp_qp_is_idle(struct iwarp_qp *q)
{
	return tern_qp_state(&q->qp) == IB_QPS_INIT || tern_qp_state(&q->qp) == IB_QPS_RTR;
}

/* iwarp_qp_allows() would refuse this too, but could not say what to do instead. */
static int iwarp_qp_prepare(struct tern_qp *qp, const struct ib_qp_attr *attr, int mask,
			    const struct tern_av *av)
{
	if (mask & IB_QP_STATE && attr->qp_state == IB_QPS_RTS && iwarp_qp_is_idle(to_iwarp_qp(qp)))
		return tern_qp_refuse(qp, -EINVAL, TERN_WHY(IWARP_NEEDS_RDMA_CM));
	return 0;
}

/*
 * Handles an event on the socket, and transmits only if the event makes that necessary. A program
 * may react to a completion by posting at once. Its own CPU sends that request sooner than it
 * could by waiting for this CPU to do so.
 */
static void iwarp_qp_socket_event(struct tern_task *task)
{
	struct iwarp_qp *q = container_of(task, struct iwarp_qp, socket_task);
	struct tern_qp *qp = &q->qp;

	spin_lock(&qp->sq.side.lock);
	if (tern_qp_state(qp) == IB_QPS_RTS) {
		rdmap_receive(q);
		if (tern_qp_sends(qp) && (q->may_send_more || q->stream->tx.len))
			rdmap_transmit(q);
	}
	spin_unlock(&qp->sq.side.lock);
}

static int iwarp_qp_create(struct tern_qp *qp)
{
	struct iwarp_qp *q = to_iwarp_qp(qp);

	/* An RNIC's QP starts in the Idle state, which corresponds to the verbs' INIT. */
	tern_qp_enter(qp, IB_QPS_INIT);
	qp->sq.gathers = true;
	q->socket_task.run = iwarp_qp_socket_event;
	q->socket_task.share = qp->sq.side.task.share;
	INIT_LIST_HEAD(&q->req.zero_copies);
	refcount_set(&q->refs, 1);
	init_completion(&q->released);
	return 0;
}

/*
 * The core has reset the QP, which starts the close. iw_cm drops its reference at the close event.
 */
static void iwarp_qp_destroy(struct tern_qp *qp)
{
	struct iwarp_qp *q = to_iwarp_qp(qp);

	tern_task_kill(&q->socket_task);
	if (!refcount_dec_and_test(&q->refs))
		wait_for_completion(&q->released);
}

static void iwarp_qp_detach(struct iwarp_qp *q)
{
	lockdep_assert_held(&q->qp.sq.side.lock);

	if (!q->stream)
		return;
	rdmap_end_zero_copies(q);
	kfree(q->resp.requests);
	q->resp.requests = NULL;
	iwarp_stream_detach_qp(q->stream);
	q->stream = NULL;
}

static void iwarp_qp_apply(struct tern_qp *qp, enum ib_qp_state next, int mask)
{
	struct iwarp_qp *q = to_iwarp_qp(qp);

	if (next == IB_QPS_SQD)
		q->stream->orderly = true;
	if (next == IB_QPS_RESET)
		iwarp_qp_detach(q);
}

static void iwarp_qp_query(struct tern_qp *qp, struct ib_qp_attr *attr)
{
	struct iwarp_qp *q = to_iwarp_qp(qp);

	attr->path_mtu = ib_mtu_int_to_enum(READ_ONCE(qp->dev->netdev->mtu));
	attr->qp_access_flags = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE;
	if (!iwarp_qp_has_stock_provider(qp))
		attr->qp_access_flags |= IB_ACCESS_REMOTE_ATOMIC;
	attr->max_rd_atomic = q->terms.ord;
	attr->max_dest_rd_atomic = q->terms.ird;
}

static void iwarp_qp_describe(struct tern_qp *qp, struct tern_qp_detail *detail)
{
	const struct iwarp_stream *stream = to_iwarp_qp(qp)->stream;
	const struct sock *sk = stream && tern_qp_sends(qp) ? stream->sock->sk : NULL;
	const struct tcp_sock *tcp;

	detail->recovery = "tcp";
	if (!sk)
		return;
	tcp = tcp_sk(sk);
	if (sk->sk_family == AF_INET)
		ipv6_addr_set_v4mapped(sk->sk_daddr, (struct in6_addr *)&detail->peer);
	else
		memcpy(&detail->peer, &sk->sk_v6_daddr, sizeof(detail->peer));
	detail->resent = READ_ONCE(tcp->total_retrans);
	detail->rtt_ns = min_t(u64, (u64)READ_ONCE(tcp->srtt_us) * NSEC_PER_USEC / 8, U32_MAX);
	detail->window = READ_ONCE(tcp->snd_cwnd) * READ_ONCE(tcp->mss_cache);
}

static void iwarp_qp_send(struct tern_qp *qp)
{
	if (tern_qp_state(qp) == IB_QPS_SQD) {
		spin_lock(&qp->rq.side.lock);
		rdmap_close(to_iwarp_qp(qp));
		spin_unlock(&qp->rq.side.lock);
		return;
	}
	rdmap_receive(to_iwarp_qp(qp));
	if (tern_qp_sends(qp))
		rdmap_transmit(to_iwarp_qp(qp));
}

/* The receive side runs by itself only after a page fault. The send side then does the work. */
static void iwarp_qp_respond(struct tern_qp *qp)
{
	tern_task_schedule(&qp->sq.side.task);
}

static void iwarp_qp_stop(struct tern_qp *qp, struct tern_side *side)
{
	if (side == &qp->sq.side)
		iwarp_qp_detach(to_iwarp_qp(qp));
}

/* A WRITE is tagged, and the peer reports each of its errors as one of access. */
static const u32 iwarp_failures[TERN_NR_REQUEST_KINDS] = {
	[TERN_REQUEST_SEND] = BIT(IB_WC_REM_INV_REQ_ERR),
	[TERN_REQUEST_WRITE] = BIT(IB_WC_REM_ACCESS_ERR),
	[TERN_REQUEST_READ] = BIT(IB_WC_REM_ACCESS_ERR) | BIT(IB_WC_REM_INV_REQ_ERR) |
			      BIT(IB_WC_BAD_RESP_ERR),
	[TERN_REQUEST_ATOMIC] = BIT(IB_WC_REM_ACCESS_ERR) | BIT(IB_WC_REM_INV_REQ_ERR),
};

const struct tern_transport iwarp_transports[] = {
	{
		.type = IB_QPT_RC,
		.opcodes = IWARP_WR_OPCODES,
		.send_error_is_fatal = true,
		.drain_closes = true,
		.paces = true,
		.ordered_opcodes = IWARP_ORDERED_OPCODES,
		.failures = iwarp_failures,
		.alloc = iwarp_qp_alloc,
		.free = iwarp_qp_free,
		.allows = iwarp_qp_allows,
		.create = iwarp_qp_create,
		.destroy = iwarp_qp_destroy,
		.prepare = iwarp_qp_prepare,
		.apply = iwarp_qp_apply,
		.query = iwarp_qp_query,
		.describe = iwarp_qp_describe,
		.send = iwarp_qp_send,
		.respond = iwarp_qp_respond,
		.stop = iwarp_qp_stop,
	},
	{}
};

/* Reserves an idle QP for a stream whose MPA startup exchange is not yet complete. */
int iwarp_qp_attach(struct iwarp_qp *q, struct iwarp_stream *stream)
{
	struct tern_qp *qp = &q->qp;
	int err = 0;

	tern_qp_lock(qp);
	if (!iwarp_qp_is_idle(q)) {
		err = tern_qp_refuse(qp, -EINVAL, TERN_WHY(IWARP_QP_NOT_IDLE, tern_qp_state(qp)));
	} else if (q->stream) {
		err = tern_qp_refuse(qp, -EINVAL, TERN_WHY(IWARP_QP_CONNECTING));
	} else {
		q->stream = stream;
		rcu_assign_pointer(stream->qp, qp);
	}
	tern_qp_unlock(qp);
	return err;
}

static void iwarp_qp_enter_rts(struct iwarp_qp *q, const struct mpa_terms *terms,
			       struct iwarp_request *requests, u32 mask)
{
	u32 wait_ms = terms->rtr ? iwarp_handshake_timeout_ms() : NO_RTR_WAIT_MS;

	q->terms = *terms;
	q->rtr_to_send = terms->initiator ? terms->rtr : MPA_RTR_NONE;
	q->offers_large_frames = READ_ONCE(iwarp_options.large_frames);
	q->got_first_frame = false;
	q->tx_blocked_until = terms->initiator ? 0 : ktime_add_ms(ktime_get(), wait_ms);
	/* DDP's message sequence numbers start at 1 on each queue. */
	q->req = (struct iwarp_requester) {
		.next = q->qp.sq.tail,
		.oldest_read = q->qp.sq.tail,
		.send_msn = 1,
		.read_msn = 1,
		.atomic_msn = 1,
		.needs_probe = terms->ord && terms->peer_gave_ird,
		.use_zero_copy = !terms->crc && !terms->sends_markers &&
				 READ_ONCE(iwarp_options.zero_copy),
		.zero_copies = LIST_HEAD_INIT(q->req.zero_copies),
	};
	q->resp = (struct iwarp_responder) {
		.send_msn = 1, .read_msn = 1, .response_msn = 1, .atomic_msn = 1,
		.mask = mask, .requests = requests,
	};
	ddp_tx_configure(&q->stream->tx, terms);

	tern_count(q->qp.dev, IWARP_CONNECTIONS);
	tern_count_add(q->qp.dev, IWARP_CRC_CONNECTIONS, terms->crc);
	tern_count_add(q->qp.dev, IWARP_LARGE_FRAME_STARTS, terms->large_frames);

	q->stream->try_receive = rdmap_try_receive;
	rcu_assign_pointer(q->stream->task, &q->socket_task);
	tern_qp_enter(&q->qp, IB_QPS_RTS);
	tern_task_schedule(&q->qp.sq.side.task);
}

/*
 * Hands the socket to the reserved QP and moves it to RTS, unless it has failed or gone meanwhile.
 */
int iwarp_qp_start(struct iwarp_stream *stream, const struct mpa_terms *terms)
{
	u32 size = roundup_pow_of_two(max_t(u32, terms->ird, 1));
	struct iwarp_request *requests = kmalloc_array(size, sizeof(*requests), GFP_KERNEL_ACCOUNT);
	int err = -ECONNABORTED;
	struct tern_qp *qp;

	if (!requests)
		return -ENOMEM;

	rcu_read_lock();
	qp = rcu_dereference(stream->qp);
	if (qp) {
		tern_qp_lock(qp);
		if (to_iwarp_qp(qp)->stream == stream && iwarp_qp_is_idle(to_iwarp_qp(qp))) {
			iwarp_qp_enter_rts(to_iwarp_qp(qp), terms, requests, size - 1);
			err = 0;
		}
		tern_qp_unlock(qp);
	}
	rcu_read_unlock();

	if (err)
		kfree(requests);
	return err;
}

/*
 * Detaches the stream's QP, if any, after a failure to connect. A QP that was never started stays
 * idle, and can be connected again.
 */
void iwarp_qp_withdraw(struct iwarp_stream *stream)
{
	struct tern_qp *qp;

	rcu_read_lock();
	qp = rcu_dereference(stream->qp);
	if (qp) {
		tern_qp_lock(qp);
		if (to_iwarp_qp(qp)->stream == stream) {
			/*
			 * A QP in RTS or SQD must always have a stream. A started QP is withdrawn
			 * only if iw_cm had no memory for the event.
			 */
			if (tern_qp_sends(qp))
				tern_qp_fail(qp, TERN_WHY(IWARP_NO_MEMORY));
			iwarp_qp_detach(to_iwarp_qp(qp));
		}
		tern_qp_unlock(qp);
	}
	rcu_read_unlock();
}
