// SPDX-License-Identifier: GPL-2.0-only
#include "victim.h"

#define MARGIN 64
#define LONGEST 5000

void victim_open(struct side *s)
{
	check_eq(ibv_dereg_mr(s->mr), 0);
	s->mr = ibv_reg_mr(s->pd, s->memory + MARGIN, s->size - 2 * MARGIN,
			   ALL_RIGHTS | (iwarp ? 0 : IBV_ACCESS_FLUSH_GLOBAL));
	check(s->mr);
}

void victim_check(struct side *s)
{
	struct ibv_async_event event;
	struct ibv_wc wc;

	while (poll_checked(s->send_cq, &wc) || poll_checked(s->recv_cq, &wc))
		;
	while (readable(s->context->async_fd, 0) && !ibv_get_async_event(s->context, &event))
		ibv_ack_async_event(&event);
	check(!memcmp(s->memory, s->model, MARGIN));
	check(!memcmp(s->memory + s->size - MARGIN, s->model + s->size - MARGIN, MARGIN));
}

__u32 choose_length(void)
{
	return choose_from(8, 0, 61, 300, MTU, MTU + 5, 3 * MTU, LONGEST);
}

__u64 choose_address(const struct side *s)
{
	return (uintptr_t)s->mr->addr + choose_from(0, 4000, s->mr->length - LONGEST);
}

void victim_receive(struct side *s)
{
	struct ibv_sge sge[] = {
		{ choose_address(s), 100, s->mr->lkey },
		{ (uintptr_t)s->mr->addr + s->mr->length - LONGEST, LONGEST, s->mr->lkey },
	};
	struct ibv_recv_wr wr = { .sg_list = sge, .num_sge = choose(16) == 1 ? 1 : 2 }, *bad;

	if (s->srq)
		ibv_post_srq_recv(s->srq, &wr, &bad);
	else
		ibv_post_recv(s->qp, &wr, &bad);
}

__u32 victim_send(struct side *s, enum ibv_wr_opcode opcode)
{
	struct ibv_sge sge = { choose_address(s), 8, s->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.opcode = opcode, .send_flags = IBV_SEND_SIGNALED, .sg_list = &sge, .num_sge = 1,
	};

	if (opcode != IBV_WR_ATOMIC_FETCH_AND_ADD)
		sge.length = choose_length();
	ibv_post_send(s->qp, &wr, &bad);
	return sge.length;
}
