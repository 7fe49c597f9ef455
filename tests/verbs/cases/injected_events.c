// SPDX-License-Identifier: GPL-2.0-only
/* An injected event comes with the state that it stands for. */
#include "injected.h"

static enum ibv_port_state port_state(struct side *s)
{
	struct ibv_port_attr attr;

	check_eq(ibv_query_port(s->context, 1, &attr), 0);
	return attr.state;
}

/* expect_event() passes over these two types, which come late when a device is new. */
static void expect_good_news(struct side *s, enum ibv_event_type type)
{
	struct ibv_async_event event;

	do {
		check(readable(s->context->async_fd, PATIENCE_MS));
		check_eq(ibv_get_async_event(s->context, &event), 0);
		ibv_ack_async_event(&event);
	} while (event.event_type != type && event.event_type == IBV_EVENT_GID_CHANGE);
	check_eq(event.event_type, type);
}

CASE(qp_fatal_at_a_request)
{
	struct pair *p = open_pair(), *bystander = pair_sibling(p);
	struct work w;

	inject_at(&p->a, "qp-fatal nth 2");
	transfer(p, WRITE, 0, 100);
	prepare(p, &w, WRITE, 0, 100);
	post(p, &w);
	expect_injected(p->a.send_cq, w.wr.wr_id, IBV_WC_WR_FLUSH_ERR);
	expect_event(&p->a, IBV_EVENT_QP_FATAL, p->a.qp);
	expect_memory(p);
	transfer(bystander, WRITE, 0, 100);
}

CASE(qp_fatal_at_a_receive)
{
	struct pair *p = open_pair();
	struct work w;

	inject("qp-fatal on recv nth 2");
	transfer(p, SEND, 0, 100);
	prepare(p, &w, SEND, 0, 100);
	post_receive(p, &w);
	post(p, &w);
	expect_injected(p->b.recv_cq, w.wr.wr_id, IBV_WC_WR_FLUSH_ERR);
	expect_event(&p->b, IBV_EVENT_QP_FATAL, p->b.qp);
	expect_memory(p);
}

CASE(cq_error_fails_the_qps_of_that_cq)
{
	struct pair *p = open_pair(), *sharer = pair_sibling(p), *bystander = open_pair();
	struct work w;

	inject_at(&p->a, "cq-error");
	expect_event(&p->a, IBV_EVENT_CQ_ERR, p->a.send_cq);
	expect_event(&p->a, IBV_EVENT_QP_FATAL, p->a.qp);
	expect_event(&p->a, IBV_EVENT_QP_FATAL, sharer->a.qp);
	expect_state(&sharer->a, IBV_QPS_ERR);
	prepare(p, &w, WRITE, 0, 100);
	post(p, &w);
	expect_no_completion(p->a.send_cq);
	transfer(bystander, SEND, 0, 100);
}

CASE(srq_limit_and_error)
{
	struct pair *p = open_pair(.srq = true);
	struct ibv_srq_attr attr = { .srq_limit = 1 };

	check_eq(ibv_modify_srq(p->b.srq, &attr, IBV_SRQ_LIMIT), 0);
	inject("srq-limit");
	expect_event(&p->b, IBV_EVENT_SRQ_LIMIT_REACHED, p->b.srq);
	refused_at(&p->b, "srq-limit", "whose limit is armed");
	transfer(p, SEND, 0, 100);

	inject("srq-error");
	expect_event(&p->b, IBV_EVENT_SRQ_ERR, p->b.srq);
	expect_event(&p->b, IBV_EVENT_QP_FATAL, p->b.qp);
	expect_event(&p->b, IBV_EVENT_QP_LAST_WQE_REACHED, p->b.qp);
	check_eq(ibv_modify_srq(p->b.srq, &attr, IBV_SRQ_LIMIT), EIO);
	check(!ibv_create_qp(p->b.pd, &(struct ibv_qp_init_attr) {
		.send_cq = p->b.send_cq, .recv_cq = p->b.recv_cq, .srq = p->b.srq,
		.cap.max_send_wr = 1, .qp_type = IBV_QPT_RC }));
	check_eq(errno, EIO);
}

CASE(gid_change)
{
	struct pair *p = open_pair();

	inject("gid-change dev %s", device_of(&p->a));
	expect_good_news(&p->a, IBV_EVENT_GID_CHANGE);
	transfer(p, SEND, 0, 100);
}

/* Posts a SEND while one end's port is down, and checks that it arrives only afterwards. */
static void send_across_an_outage(struct pair *p, struct side *down)
{
	struct work w;

	prepare(p, &w, SEND, 0, 3000);
	post_receive(p, &w);
	post(p, &w);
	expect_event(down, IBV_EVENT_PORT_ERR, NULL);
	check_eq(port_state(down), IBV_PORT_DOWN);
	expect_no_completion(p->b.recv_cq);
	expect_memory(p);

	run_command("exec ternctl inject port-up");
	expect_good_news(down, IBV_EVENT_PORT_ACTIVE);
	check_eq(port_state(down), IBV_PORT_ACTIVE);
	model(p, &w);
	expect_success(p, &w);
	expect_memory(p);
}

CASE(port_down_at_a_request_sends_nothing)
{
	struct pair *p = open_pair(.timeout = 17);

	inject("port-down nth 2");
	transfer(p, SEND, 0, 100);
	send_across_an_outage(p, &p->a);
}

CASE(port_down_receives_nothing)
{
	struct pair *p = open_pair(.timeout = 17);

	inject("port-down dev %s", device_of(&p->b));
	send_across_an_outage(p, &p->b);
}

CASE(port_down_for_a_time)
{
	struct pair *p = open_pair();

	inject("port-down dev %s for 1ms", device_of(&p->a));
	expect_event(&p->a, IBV_EVENT_PORT_ERR, NULL);
	expect_good_news(&p->a, IBV_EVENT_PORT_ACTIVE);
	transfer(p, SEND, 0, 100);
}

CASE(port_of_a_dead_device_and_its_revival)
{
	struct pair *p = open_pair();
	struct work w;

	prepare(p, &w, SEND, 0, 100);
	post_receive(p, &w);
	inject("device-fatal dev %s", device_of(&p->b));
	expect_event(&p->b, IBV_EVENT_DEVICE_FATAL, NULL);
	expect_event(&p->b, IBV_EVENT_PORT_ERR, NULL);
	expect_completion(p->b.recv_cq, w.wr.wr_id, IBV_WC_WR_FLUSH_ERR);
	check_eq(port_state(&p->b), IBV_PORT_DOWN);
	check(!ibv_alloc_pd(p->b.context) && errno == EIO);
	check(!ibv_reg_mr(p->b.pd, p->b.memory, 100, 0) && errno == EIO);
	set_state(&p->b, IBV_QPS_ERR);
	check(ibv_alloc_pd(p->a.context));

	run_command("exec ternctl inject revive");
	expect_good_news(&p->b, IBV_EVENT_PORT_ACTIVE);
	expect_state(&p->b, IBV_QPS_ERR);
	pair_close(p);
	transfer(open_pair(), SEND, 0, 100);
}
