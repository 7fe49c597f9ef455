// SPDX-License-Identifier: GPL-2.0-only
/* A verb that a rule fails returns the chosen errno, and has no effect. */
#include "injected.h"

#define check_fails(object, error) check((errno = 0, !(object)) && errno == (error))

CASE(the_nth_registration)
{
	struct pair *p = open_pair();
	struct side *s = &p->a;

	inject("fail register ENOSPC nth 2");
	check(ibv_reg_mr(s->pd, s->memory, 100, 0));
	check_fails(ibv_reg_mr(s->pd, s->memory, 100, 0), ENOSPC);
	check(ibv_reg_mr(s->pd, s->memory, 100, 0));
	transfer(p, WRITE, 0, 100);
}

CASE(every_kind_of_creation)
{
	struct pair *p = create_pair();
	struct side *s = &p->a;
	struct ibv_srq_init_attr srq = { .attr = { 1, 1 } };
	struct ibv_qp_init_attr qp = {
		.send_cq = s->send_cq, .recv_cq = s->recv_cq, .cap = { 1, 1, 1, 1 },
		.qp_type = IBV_QPT_RC,
	};

	inject("fail create EDQUOT every 2");
	check(ibv_alloc_pd(s->context));
	check_fails(ibv_alloc_pd(s->context), EDQUOT);
	check(ibv_create_cq(s->context, 1, NULL, NULL, 0));
	check_fails(ibv_create_cq(s->context, 1, NULL, NULL, 0), EDQUOT);
	check(ibv_create_srq(s->pd, &srq));
	check_fails(ibv_create_srq(s->pd, &srq), EDQUOT);
	check(ibv_create_qp(s->pd, &qp));
	check_fails(ibv_create_qp(s->pd, &qp), EDQUOT);
}

CASE(ib_one_transition)
{
	struct pair *p = create_pair();

	inject("fail modify_qp ETIMEDOUT to rtr nth 1");
	step(p, &p->a, IBV_QPS_INIT);
	check_eq(try_step(p, &p->a, IBV_QPS_RTR, 0), ETIMEDOUT);
	expect_state(&p->a, IBV_QPS_INIT);
	pair_reconnect(p);
	transfer(p, SEND, 0, 100);
}
