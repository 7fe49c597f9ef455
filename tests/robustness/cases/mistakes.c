// SPDX-License-Identifier: GPL-2.0-only
/* A program's mistakes come back to it as errors. Whoever runs these cases watches the log. */
#include "work.h"

#define LAPS 100
#define NO_GID 200

static void bad_objects(struct side *s)
{
	struct ibv_qp_init_attr qp = { .send_cq = s->send_cq, .recv_cq = s->recv_cq };
	struct ibv_srq_init_attr srq = { .attr = { -1U, 1 } };
	struct ibv_port_attr port;

	check(!ibv_create_cq(s->context, 1 << 30, NULL, NULL, 0));
	check(!ibv_create_cq(s->context, 1, NULL, NULL, 1 << 20));
	check(ibv_resize_cq(s->send_cq, 1 << 30));
	check(!ibv_create_srq(s->pd, &srq));
	check(!ibv_reg_mr(s->pd, NULL, 4 * KIB, ALL_RIGHTS));
	check(!ibv_reg_mr(s->pd, s->memory, -1UL, ALL_RIGHTS));
	check(!ibv_reg_mr(s->pd, s->memory, s->size, IBV_ACCESS_REMOTE_WRITE));
	check(ibv_query_port(s->context, 2, &port));
	check(ibv_dealloc_pd(s->pd));
	check(ibv_destroy_cq(s->send_cq));

	qp.qp_type = IBV_QPT_RAW_PACKET - 1;
	check(!ibv_create_qp(s->pd, &qp));
	qp.qp_type = IBV_QPT_RC;
	qp.cap.max_inline_data = MIB;
	check(!ibv_create_qp(s->pd, &qp));
}

static void bad_attributes(struct side *s)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .min_rnr_timer = 32 };
	struct ibv_ah_attr ah = { .port_num = 1, .grh.dgid = port_b.gid };

	check(try_state(s, IBV_QPS_INIT));
	check(ibv_modify_qp(s->qp, &attr, IBV_QP_STATE | IBV_QP_MIN_RNR_TIMER));
	check(ibv_modify_qp(s->qp, &attr, IBV_QP_STATE | IBV_QP_QKEY));
	check(ibv_attach_mcast(s->qp, &port_b.gid, 0));

	check(!ibv_create_ah(s->pd, &ah));
	ah.is_global = 1;
	ah.grh.sgid_index = NO_GID;
	check(!ibv_create_ah(s->pd, &ah));
}

CASE(bad_arguments_are_refused)
{
	struct pair *p = open_pair();

	for (int lap = 0; lap < LAPS; lap++) {
		bad_objects(&p->a);
		bad_attributes(&p->a);
	}
	transfer(p, SEND, 0, 10);
}

CASE(bad_requests_fail)
{
	struct pair *p = open_pair();
	struct work w;

	for (int lap = 0; lap < LAPS; lap++) {
		prepare(p, &w, WRITE, 0, 8);
		if (lap % 2)
			w.sge->lkey++;
		else
			w.wr.wr.rdma.rkey++;
		post(p, &w);
		expect_completion(p->a.send_cq, w.wr.wr_id,
				  lap % 2 ? IBV_WC_LOC_PROT_ERR : IBV_WC_REM_ACCESS_ERR);
		pair_reconnect(p);
	}
}
