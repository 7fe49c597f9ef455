// SPDX-License-Identifier: GPL-2.0-only
/*
 * Requests that need RFC 7306, to a peer that cannot take them. Another program listens at port B's
 * address, perhaps on another host, and only has to accept the connection.
 */
#include "cm.h"
#include "work.h"

static void expect_refusal(enum ibv_wr_opcode opcode, __u32 length)
{
	struct rdma_conn_param one = { .responder_resources = 1, .initiator_depth = 1 };
	struct pair *p = create_pair();
	struct work w[2];

	check_eq(cm_try_connect(&p->a, one), 0);
	expect_news(p->a.id, RDMA_CM_EVENT_ESTABLISHED);
	prepare(p, &w[0], opcode, 0, length);
	prepare(p, &w[1], WRITE, 0, 0);
	check_eq(try_post(p, w, 2), 0);
	expect_completion(p->a.send_cq, w[0].wr.wr_id, IBV_WC_REM_INV_REQ_ERR);
	expect_completion(p->a.send_cq, w[1].wr.wr_id, IBV_WC_WR_FLUSH_ERR);
	expect_event(&p->a, IBV_EVENT_QP_REQ_ERR, p->a.qp);
	expect_news(p->a.id, RDMA_CM_EVENT_DISCONNECTED);
}

CASE(refuses_immediate_data)
{
	expect_refusal(WRITE_IMM, 0);
}

CASE(refuses_an_atomic)
{
	expect_refusal(FETCH_ADD, 8);
}
