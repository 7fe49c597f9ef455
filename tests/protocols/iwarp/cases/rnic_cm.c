// SPDX-License-Identifier: GPL-2.0-only
/* Two RNICs open and close connections. */
#include <sys/wait.h>

#include "cm.h"
#include "why.h"
#include "work.h"

static struct rdma_conn_param with_data(struct rdma_conn_param param, __u8 *data, __u8 length)
{
	random_fill(data, length);
	param.private_data = data;
	param.private_data_len = length;
	return param;
}

static void expect_data(const struct news *news, const __u8 *data, __u8 length)
{
	check_eq(news->data_length, length);
	check(!memcmp(news->data, data, length));
}

CASE(private_data_and_depths_are_exchanged)
{
	struct rdma_conn_param ask = { .initiator_depth = 9, .responder_resources = 3 };
	struct rdma_conn_param grant = { .initiator_depth = 3, .responder_resources = 5 };
	struct rdma_cm_id *listener = cm_listen(&port_b);
	struct pair *p = create_pair();
	__u8 request[255], reply[1];
	struct news news;

	check_eq(cm_try_connect(&p->a, with_data(ask, request, sizeof(request))), 0);
	news = cm_request(listener, &p->b);
	expect_data(&news, request, sizeof(request));
	check_eq(news.responder_resources, 9);
	check_eq(news.initiator_depth, 3);

	cm_accept(&p->b, with_data(grant, reply, sizeof(reply)));
	news = expect_news(p->a.id, RDMA_CM_EVENT_ESTABLISHED);
	expect_data(&news, reply, sizeof(reply));
	check_eq(news.initiator_depth, 5);
	check_eq(news.responder_resources, 3);
}

CASE(rejection_has_its_reason_and_spares_the_qp)
{
	struct rdma_cm_id *listener = cm_listen(&port_b);
	struct pair *p = create_pair();
	struct news news;

	check_eq(cm_try_connect(&p->a, USUAL_DEPTHS), 0);
	cm_request(listener, &p->b);
	check_eq(rdma_reject(p->b.id, "busy", 4), 0);
	news = expect_news(p->a.id, RDMA_CM_EVENT_REJECTED);
	expect_data(&news, (const __u8 *)"busy", 4);

	check_eq(rdma_destroy_id(listener), 0);
	check_eq(cm_try_connect(&p->a, USUAL_DEPTHS), 0);
	check_eq(expect_news(p->a.id, RDMA_CM_EVENT_REJECTED).status, -ECONNREFUSED);
	pair_connect(p);
	transfer(p, SEND, 0, 100);
	expect_why("QP %u of *: a connection failed: the listener at %s port %u %s",
		   p->a.qp->qp_num, address_text(&port_b), SERVICE,
		   "rejected the connection, with 4 bytes of private data");
	expect_why("%s refused the TCP connection to port %u; %s", address_text(&port_b), SERVICE,
		   "check that a program listens there, on an iWARP device");
}

CASE(request_that_is_dropped_is_rejected)
{
	struct rdma_cm_id *listener = cm_listen(&port_b);
	struct pair *p = create_pair();

	check_eq(cm_try_connect(&p->a, USUAL_DEPTHS), 0);
	check(readable(listener->channel->fd, PATIENCE_MS));
	check_eq(rdma_destroy_id(listener), 0);
	expect_news(p->a.id, RDMA_CM_EVENT_REJECTED);
}

CASE(qp_may_be_destroyed_in_mid_handshake)
{
	struct rdma_cm_id *listener = cm_listen(&port_b);
	struct pair *p = create_pair();

	check_eq(cm_try_connect(&p->a, USUAL_DEPTHS), 0);
	cm_request(listener, &p->b);
	check_eq(ibv_destroy_qp(p->a.qp), 0);
	check_eq(expect_news(p->a.id, RDMA_CM_EVENT_CONNECT_ERROR).status, -ECONNABORTED);
	expect_why("the QP was destroyed, reset or moved to ERR while it was connecting to %s",
		   address_text(&port_b));
	expect_why("%s closed the TCP connection before the MPA handshake was complete",
		   address_text(&port_a));
}

CASE(responder_may_speak_first)
{
	struct pair *p = open_pair(), back = { p->options, p->b, p->a };

	transfer(&back, SEND, 0, 100);
}

/* The last SEND has completed, but waits in B's socket for its receive when the end comes. */
static void delivers_before(void (*end)(struct pair *p), unsigned int broken)
{
	struct pair *p = open_pair(.memory = 64 * KIB);
	__u64 before = read_counter(&p->b, "connections_broken");
	struct work w, spare;

	prepare(p, &spare, SEND, 0, 10);
	prepare(p, &w, SEND, 10, 40 * KIB);
	model(p, &w);
	post(p, &w);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_SUCCESS);
	end(p);
	expect_news(p->a.id, RDMA_CM_EVENT_DISCONNECTED);

	post_receive(p, &w);
	post_receive(p, &spare);
	expect_completion(p->b.recv_cq, w.recv.wr_id, IBV_WC_SUCCESS);
	expect_completion(p->b.recv_cq, spare.recv.wr_id, IBV_WC_WR_FLUSH_ERR);
	expect_news(p->b.id, RDMA_CM_EVENT_DISCONNECTED);
	expect_memory(p);
	check_eq(read_counter(&p->b, "connections_broken") - before, broken);
}

static void disconnect(struct pair *p)
{
	check_eq(rdma_disconnect(p->a.id), 0);
}

static void enter_error(struct pair *p)
{
	set_state(&p->a, IBV_QPS_ERR);
}

static void destroy(struct pair *p)
{
	check_eq(ibv_destroy_qp(p->a.qp), 0);
}

CASE(orderly_close_delivers_what_has_completed)
{
	delivers_before(disconnect, 0);
	expect_no_why("failed*");
}

CASE(abrupt_close_delivers_what_has_completed)
{
	delivers_before(enter_error, 1);
	delivers_before(destroy, 1);
	expect_why("the QP failed: %s %s", address_text(&port_a),
		   "reset the TCP connection, as happens when the peer's process ends, or its QP is destroyed or fails, without rdma_disconnect()");
}

/* librdmacm moves an id's own QP to the drained state, which is how an RNIC is told to close. */
static int disconnect_with_qp(struct side *s)
{
	s->id->qp = s->qp;
	return rdma_disconnect(s->id) ? errno : 0;
}

CASE(each_end_may_disconnect_and_do_so_again)
{
	struct pair *p = open_pair();

	check_eq(disconnect_with_qp(&p->a), 0);
	check_eq(disconnect_with_qp(&p->a), 0);
	expect_news(p->b.id, RDMA_CM_EVENT_DISCONNECTED);
	check_eq(disconnect_with_qp(&p->b), 0);
	expect_state(&p->a, IBV_QPS_ERR);
	check_eq(state_of(&p->b), IBV_QPS_ERR);
	expect_no_why("failed*");
}

CASE(caller_that_was_refused_may_disconnect)
{
	struct pair *p = create_pair();

	check_eq(cm_try_connect(&p->a, USUAL_DEPTHS), 0);
	expect_news(p->a.id, RDMA_CM_EVENT_REJECTED);
	check_eq(disconnect_with_qp(&p->a), 0);
}

CASE(qp_connects_again_after_a_reset)
{
	struct pair *p = open_pair(.depth = 4);
	struct work w;

	for (int round = 0; round < 4; round++) {
		transfer(p, SEND, 0, 100);
		transfer(p, READ, 0, 100);
		prepare(p, &w, SEND, 0, 1);
		post_receive(p, &w);
		set_state(&p->b, IBV_QPS_RESET);
		expect_news(p->a.id, RDMA_CM_EVENT_DISCONNECTED);
		pair_reconnect(p);
	}
}

CASE(qp_of_another_user_cannot_be_connected)
{
	struct pair *p = create_pair();
	int status;

	set_state(&p->a, IBV_QPS_INIT);
	if (!fork()) {
		struct rdma_conn_param param = { .qp_num = p->a.qp->qp_num };

		check_eq(setresuid(NOBODY, NOBODY, NOBODY), 0);
		check_eq(cm_try_connect(&create_pair()->a, param), EPERM);
		expect_why("EPERM: the connection is to use QP %u, which belongs to someone else",
			   param.qp_num);
		_exit(0);
	}
	check(wait(&status) > 0);
	check_eq(status, 0);
	pair_connect(p);
	check_eq(cm_try_connect(&p->a, USUAL_DEPTHS), EINVAL);
	expect_why("EINVAL: the QP is in RTS, but only a QP in INIT or RTR can be connected");
}

CASE(refused_calls_are_explained)
{
	struct sockaddr_storage address = address_of(&port_b, SERVICE + 1);
	int taken = socket(address.ss_family, SOCK_STREAM, 0);
	struct pair *p = create_pair();
	struct rdma_cm_id *id;

	check_eq(bind(taken, (struct sockaddr *)&address, sizeof(address)), 0);
	check_eq(rdma_create_id(rdma_create_event_channel(), &id, NULL, RDMA_PS_TCP), 0);
	check_eq(rdma_bind_addr(id, (struct sockaddr *)&address), 0);
	check(rdma_listen(id, 1));

	cm_listen(&port_b);
	check_eq(cm_try_connect(&p->a, (struct rdma_conn_param){ .qp_num = 1 }), EINVAL);
	check_eq(cm_try_connect(&p->a, USUAL_DEPTHS), 0);
	check_eq(cm_try_connect(&p->a, USUAL_DEPTHS), EINVAL);
	expect_why("EADDRINUSE: another socket has TCP port %u, %s", SERVICE + 1,
		   "which an rdma_cm listener on iWARP needs for itself");
	expect_why("EINVAL: the connection is to use QP 1, which does not exist on this device");
	expect_why("EINVAL: the QP is being connected through another rdma_cm id");
}
