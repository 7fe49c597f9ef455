// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ibv_wr_*() calls, which build send requests in place. The ring is locked from ibv_wr_start()
 * on, and the kernel sees the requests only at ibv_wr_complete(). After an error, the remaining
 * calls do nothing, and ibv_wr_complete() drops all the requests.
 */
#include "send.h"

static struct qp *qp_of(struct ibv_qp_ex *qp)
{
	return to_qp(&qp->qp_base);
}

static struct send_queue *queue_of(struct ibv_qp_ex *qp)
{
	return &qp_of(qp)->sq;
}

static void record(struct send_queue *sq, int error)
{
	if (unlikely(error)) {
		sq->error = sq->error ?: error;
		sq->building = NULL;
	}
}

/* Returns a new request, or NULL after an error. Its message decides whether it is inline. */
static inline struct tern_abi_send *begin_request(struct ibv_qp_ex *qp, __u8 opcode)
{
	struct send_queue *sq = queue_of(qp);
	struct tern_abi_send *request = unlikely(sq->error) ? NULL : send_next_slot(sq);

	if (!request) {
		record(sq, sq->error ?: refuse_full_send_queue(qp_of(qp)));
		return NULL;
	}
	*request = (struct tern_abi_send) {
		.wr_id = qp->wr_id,
		.opcode = opcode,
		.flags = qp->wr_flags & ~IBV_SEND_INLINE,
	};
	sq->ring.tail++;
	sq->building = request;
	return request;
}

/* Returns the request that a setter applies to, or NULL after an error. */
static inline struct tern_abi_send *current_request(struct ibv_qp_ex *qp)
{
	struct send_queue *sq = queue_of(qp);

	if (unlikely(!sq->building))
		record(sq, sq->error ?: refuse_early_setter(qp_of(qp)));
	return sq->building;
}

static inline struct tern_abi_send *begin_rdma(struct ibv_qp_ex *qp, __u8 opcode, __u32 rkey,
					       __u64 addr)
{
	struct tern_abi_send *request = begin_request(qp, opcode);

	if (request) {
		request->rkey = rkey;
		request->rdma.addr = addr;
	}
	return request;
}

static void wr_start(struct ibv_qp_ex *qp)
{
	struct send_queue *sq = queue_of(qp);

	ring_lock(&sq->ring);
	sq->first_built = sq->ring.tail;
	sq->building = NULL;
	sq->bound = NULL;
	sq->error = sq->ring.shared ? 0 : refuse_no_send_queue(qp_of(qp));
}

/* A program may build a dropped batch again from its windows' keys, so those go back. */
static void settle_binds(struct mw *mw, bool dropped)
{
	for (; mw; mw = mw->next) {
		if (dropped)
			mw->ibv.rkey = mw->old_rkey;
		mw->in_batch = false;
	}
}

static void wr_abort(struct ibv_qp_ex *qp)
{
	struct send_queue *sq = queue_of(qp);

	settle_binds(sq->bound, true);
	sq->ring.tail = sq->first_built;
	ring_unlock(&sq->ring);
}

static int wr_complete(struct ibv_qp_ex *qp)
{
	struct send_queue *sq = queue_of(qp);
	int error = sq->error;

	if (unlikely(error || sq->ring.tail == sq->first_built)) {
		wr_abort(qp);
	} else {
		/* Once the requests are posted, another thread may free their windows. */
		settle_binds(sq->bound, false);
		error = send_submit(qp_of(qp));
	}
	return error ? fail_with(error) : 0;
}

static void wr_send(struct ibv_qp_ex *qp)
{
	begin_request(qp, IBV_WR_SEND);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 imm)
{
	struct tern_abi_send *request = begin_request(qp, IBV_WR_SEND_WITH_IMM);

	if (request)
		request->imm = imm;
}

static void wr_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	struct tern_abi_send *request = begin_request(qp, IBV_WR_SEND_WITH_INV);

	if (request)
		request->invalidate_rkey = rkey;
}

static void wr_local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	struct tern_abi_send *request = begin_request(qp, IBV_WR_LOCAL_INV);

	if (request)
		request->invalidate_rkey = rkey;
}

static void wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	struct tern_abi_send *request = begin_request(qp, IBV_WR_BIND_MW);
	struct send_queue *sq = queue_of(qp);
	struct mw *window = (struct mw *)mw;

	if (mw->type != IBV_MW_TYPE_2)
		record(sq, sq->error ?: refuse_window(qp_of(qp), mw));
	if (sq->error)
		return;
	if (!window->in_batch) {
		window->in_batch = true;
		window->old_rkey = mw->rkey;
		window->next = sq->bound;
		sq->bound = window;
	}
	send_set_bind(request, mw, rkey, info);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr)
{
	begin_rdma(qp, IBV_WR_RDMA_READ, rkey, addr);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr)
{
	begin_rdma(qp, IBV_WR_RDMA_WRITE, rkey, addr);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, __be32 imm)
{
	struct tern_abi_send *request = begin_rdma(qp, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, addr);

	if (request)
		request->imm = imm;
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, uint64_t compare,
			      uint64_t swap)
{
	struct tern_abi_send *request = begin_rdma(qp, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, addr);

	if (request) {
		request->rdma.compare_add = compare;
		request->rdma.swap = swap;
	}
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, uint64_t add)
{
	struct tern_abi_send *request = begin_rdma(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, addr);

	if (request)
		request->rdma.compare_add = add;
}

static void wr_flush(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, size_t length,
		     uint8_t type, uint8_t level)
{
	struct tern_abi_send *request = begin_rdma(qp, WR_FLUSH, rkey, addr);

	if (request) {
		request->flush.length = length;
		request->flush.type = type;
		request->flush.level = level;
	}
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	struct tern_abi_send *request = current_request(qp);

	if (request)
		send_set_destination(request, ah, qpn, qkey);
}

static void wr_set_xrc_srqn(struct ibv_qp_ex *qp, uint32_t srqn)
{
	struct tern_abi_send *request = current_request(qp);

	if (request)
		request->srqn = srqn;
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *sges)
{
	struct tern_abi_send *request = current_request(qp);

	if (request) {
		request->flags &= ~IBV_SEND_INLINE;
		record(queue_of(qp), send_set_sges(qp_of(qp), request, sges, count));
	}
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t addr, uint32_t length)
{
	wr_set_sge_list(qp, 1, &(struct ibv_sge) { .addr = addr, .length = length, .lkey = lkey });
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				    const struct ibv_data_buf *buffers)
{
	struct tern_abi_send *request = current_request(qp);
	struct send_queue *sq = queue_of(qp);

	if (!request)
		return;
	request->flags |= IBV_SEND_INLINE;
	request->count = 0;
	for (size_t i = 0; i < count; i++)
		if (!send_append_inline(sq, request, buffers[i].addr, buffers[i].length))
			return record(sq, refuse_inline_buffers(qp_of(qp), buffers, count));
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *addr, size_t length)
{
	wr_set_inline_data_list(qp, 1, &(struct ibv_data_buf) { addr, length });
}

static void wr_atomic_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, const void *value)
{
	begin_rdma(qp, WR_ATOMIC_WRITE, rkey, addr);
	wr_set_inline_data(qp, (void *)value, sizeof(__u64));
}

void wr_set_operations(struct qp *qp)
{
	/* rdma-core 44 and 45 added these, in this order. The headers at hand may be older. */
	void *const later[] = { wr_atomic_write, wr_flush };
	unsigned int nr_later = libibverbs_later_wr_operations();
	struct ibv_qp_ex *ex = &qp->verbs.ex;

	ex->wr_start = wr_start;
	ex->wr_complete = wr_complete;
	ex->wr_abort = wr_abort;
	ex->wr_send = wr_send;
	ex->wr_send_imm = wr_send_imm;
	ex->wr_send_inv = wr_send_inv;
	ex->wr_local_inv = wr_local_inv;
	ex->wr_bind_mw = wr_bind_mw;
	ex->wr_rdma_read = wr_rdma_read;
	ex->wr_rdma_write = wr_rdma_write;
	ex->wr_rdma_write_imm = wr_rdma_write_imm;
	ex->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	ex->wr_atomic_fetch_add = wr_atomic_fetch_add;
	ex->wr_set_ud_addr = wr_set_ud_addr;
	ex->wr_set_xrc_srqn = wr_set_xrc_srqn;
	ex->wr_set_sge = wr_set_sge;
	ex->wr_set_sge_list = wr_set_sge_list;
	ex->wr_set_inline_data = wr_set_inline_data;
	ex->wr_set_inline_data_list = wr_set_inline_data_list;
	memcpy(qp->verbs.room + END_OF_WR_ABORT, later,
	       nr_later < ARRAY_SIZE(later) ? nr_later * sizeof(*later) : sizeof(later));
	libibverbs_mark_qp_extended(&qp->verbs);
}
