// SPDX-License-Identifier: GPL-2.0-only
/* An RNIC's handshake, against a stranger. Cases named brief_* want timeouts of a second. */
#include <netinet/tcp.h>
#include <sys/wait.h>

#include "stranger.h"
#include "why.h"
#include "work.h"

#define ENHANCED(word) ((struct handshake){ MPA_CRC | MPA_ENHANCED, 2, word })

static void post_write(struct pair *from)
{
	struct work w;

	prepare(from, &w, WRITE, 0, 10);
	post(from, &w);
}

static void post_write_at_b(struct pair *p)
{
	post_write(&(struct pair){ p->options, p->b, p->a });
}

static void hear_write(struct stranger s, __u32 length)
{
	struct frame *f = hear(s);

	check_eq(get_be(f->bytes + 2, 2), 0xc140);
	check_eq(f->length, 16 + length);
}

CASE(revision_1_is_answered_in_kind)
{
	struct pair *p = create_pair();
	struct handshake reply;
	struct stranger s = meet_responder(p, (struct handshake){ 0, 1, 0, 7 }, &reply);

	check(reply.flags == MPA_CRC && reply.revision == 1 && !reply.data_length);
	say(s, read_request(1, p->b.mr->rkey, (uintptr_t)p->b.memory, 5));
	check(!memcmp(hear(s)->bytes + 16, p->b.memory, 5));
}

CASE(responder_picks_a_signal_and_waits_for_it)
{
	static const __u32 offers[][2] = {
		{ RTR_SEND | RTR_WRITE | RTR_READ, RTR_WRITE },
		{ RTR_SEND | RTR_READ, RTR_READ },
		{ RTR_SEND, RTR_SEND },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(offers); i++) {
		struct pair *p = create_pair();
		struct handshake reply;
		__u32 word = PEER_TO_PEER | offers[i][0] | DEPTHS(5, 1);
		struct stranger s = meet_responder(p, ENHANCED(word), &reply);
		struct work w;

		check_eq(reply.word, PEER_TO_PEER | offers[i][1] | DEPTHS(2, 5));
		prepare(p, &w, SEND, 100, 10);
		post_receive(p, &w);
		post_write_at_b(p);
		check(!readable(s.fd, QUIET_MS));

		if (offers[i][1] == RTR_READ)
			say(s, read_request(1, 0, 0, 0));
		else
			say(s, offers[i][1] == RTR_WRITE ? tagged(OP_WRITE, 0, 0, 0) :
							   untagged(OP_SEND, 1, 0, 0));
		check_eq(hear(s)->length + (offers[i][1] == RTR_READ ? hear(s)->length - 16 : 0),
			 26);
		say(s, untagged(OP_SEND, 1 + (offers[i][1] == RTR_SEND), 0, 10));
		check_eq(expect_completion(p->b.recv_cq, w.recv.wr_id, IBV_WC_SUCCESS).byte_len,
			 10);
	}
}

CASE(responder_with_no_signal_promised_speaks_in_the_end)
{
	struct pair *p = create_pair();
	__u64 start = now_ms();
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);

	post_write_at_b(p);
	hear_write(s, 10);
	check(now_ms() - start >= 500);
}

CASE(request_may_be_cut_anywhere)
{
	struct handshake request = { MPA_CRC | MPA_ENHANCED, 2, DEPTHS(3, 4), 3 };
	struct rdma_cm_id *listener = cm_listen(&port_b);
	struct pair *p = create_pair();
	__u8 bytes[64];
	size_t length = write_handshake(request, false, bytes);

	for (size_t cut = 1; cut < length; cut++) {
		struct stranger s = call();
		struct news news;

		say_bytes(s, bytes, cut);
		check(!readable(listener->channel->fd, 5));
		say_bytes(s, bytes + cut, length - cut);
		news = cm_request(listener, &p->b);
		check(news.initiator_depth == 3 && news.responder_resources == 4);
		check(news.data_length == 3 && !memcmp(news.data, "ddd", 3));
		check_eq(rdma_destroy_id(p->b.id), 0);
		check(hear_handshake(s, true).flags & MPA_REJECT);
		hear_end(s, 0);
	}
}

CASE(long_private_data_is_rejected)
{
	struct rdma_cm_id *listener = cm_listen(&port_b);
	struct pair *p = create_pair();
	__u64 before = read_counter(&p->b, "handshake_errors");
	struct stranger s = call();

	say_handshake(s, (struct handshake){ 0, 1, 0, 256 }, false);
	check(hear_handshake(s, true).flags & MPA_REJECT);
	hear_end(s, 0);
	check(!readable(listener->channel->fd, 0));
	check_eq(read_counter(&p->b, "handshake_errors") - before, 1);
	expect_why("a connection failed: %s %s", address_text(&port_a),
		   "sent 256 bytes of private data, but rdma_cm takes at most 255");
}

static void expect_depths(struct side *s, int ird, int ord)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	check_eq(ibv_query_qp(s->qp, &attr, IBV_QP_MAX_QP_RD_ATOMIC, &init), 0);
	check_eq(attr.max_dest_rd_atomic, ird);
	check_eq(attr.max_rd_atomic, ord);
}

/* The responder accepts with an IRD of 2 and an ORD of 8. */
CASE(depth_that_is_not_negotiated_is_answered_in_kind)
{
	static const __u32 rows[][3] = {
		{ DEPTHS(NO_DEPTH, NO_DEPTH), DEPTHS(NO_DEPTH, NO_DEPTH), 8 },
		{ DEPTHS(NO_DEPTH, 1), DEPTHS(2, NO_DEPTH), 8 },
		{ DEPTHS(5, NO_DEPTH), DEPTHS(NO_DEPTH, 5), 5 },
	};
	struct handshake reply;
	struct pair *p;

	for (unsigned int i = 0; i < ARRAY_SIZE(rows); i++) {
		p = create_pair();
		meet_responder(p, ENHANCED(rows[i][0]), &reply);
		check_eq(reply.word, rows[i][1]);
		expect_depths(&p->b, 2, rows[i][2]);
	}

	answer_initiator(p, ENHANCED(DEPTHS(NO_DEPTH, NO_DEPTH)), NULL);
	expect_news(p->a.id, RDMA_CM_EVENT_ESTABLISHED);
	expect_depths(&p->a, MAX_RD_ATOMIC, MAX_RD_ATOMIC);
}

CASE(other_protocols_are_reset)
{
	static const char *const openings[] = {
		"GET / HTTP/1.1\r\n\r\n  ", "MPA ID Rep Frame\0\1\0\0", "MPA ID Req Frame\0\0\0\0",
		"MPA ID Req Frame\0\1\2\1", "MPA ID Req Frame\20\2\0\0",
	};
	struct rdma_cm_id *listener = cm_listen(&port_b);
	struct pair *p = create_pair();
	__u64 before = read_counter(&p->b, "handshake_errors");

	for (unsigned int i = 0; i < ARRAY_SIZE(openings); i++) {
		struct stranger s = call();

		note("opening %u", i);
		say_bytes(s, openings[i], 20);
		hear_end(s, ECONNRESET);
	}
	check(!readable(listener->channel->fd, 0));
	check_eq(read_counter(&p->b, "handshake_errors") - before, ARRAY_SIZE(openings));
	expect_why("2 times: %s %s", address_text(&port_a),
		   "sent something other than an MPA Request, so it does not speak iWARP on this port");
	expect_why("the MPA Request from %s %s", address_text(&port_a),
		   "is malformed, with revision 0 and 0 bytes of private data");
	expect_why("the MPA Request from %s %s", address_text(&port_a),
		   "is malformed, with revision 1 and 513 bytes of private data");
}

CASE(initiator_asks_in_the_standard_form_and_signals_by_write)
{
	struct pair *p = create_pair();
	struct handshake request;
	struct stranger s = answer_initiator(p, ENHANCED(PEER_TO_PEER | RTR_WRITE | DEPTHS(2, 20)),
					     &request);
	struct news news = expect_news(p->a.id, RDMA_CM_EVENT_ESTABLISHED);

	check(request.flags == (MPA_CRC | MPA_ENHANCED) && request.revision == 2);
	check_eq(request.word, PEER_TO_PEER | RTR_WRITE | RTR_READ | DEPTHS(8, 8));
	check(news.initiator_depth == 2 && news.responder_resources == 20);
	hear_write(s, 0);
}

CASE(initiator_signals_by_read_and_counts_it)
{
	struct pair *p = create_pair();
	struct stranger s = answer_initiator(p, ENHANCED(PEER_TO_PEER | RTR_READ | DEPTHS(1, 1)),
					     NULL);
	struct frame *f = hear(s);
	struct work w;

	check(f->bytes[3] == (0x40 | OP_READ) && !get_be(f->bytes + 32, 4));
	expect_news(p->a.id, RDMA_CM_EVENT_ESTABLISHED);
	prepare(p, &w, READ, 0, 10);
	post(p, &w);
	check(!readable(s.fd, QUIET_MS));
	say(s, tagged(OP_RESPONSE, get_be(f->bytes + 20, 4), get_be(f->bytes + 24, 8), 0));
	f = hear(s);
	check_eq(get_be(f->bytes + 12, 4), 2);
	say(s, tagged(OP_RESPONSE, get_be(f->bytes + 20, 4), get_be(f->bytes + 24, 8), 10));
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_SUCCESS);
}

CASE(initiator_takes_a_reply_of_revision_1)
{
	struct pair *p = create_pair();
	struct stranger s = answer_initiator(p, (struct handshake){ MPA_CRC, 1, 0, 9 }, NULL);

	check_eq(expect_news(p->a.id, RDMA_CM_EVENT_ESTABLISHED).data_length, 9);
	post_write(p);
	hear_write(s, 10);
}

CASE(initiator_refuses_terms_that_it_cannot_meet)
{
	struct pair *p = create_pair();

	hear_terminate(answer_initiator(p, ENHANCED(PEER_TO_PEER | RTR_SEND), NULL), 0x2007);
	check_eq(expect_news(p->a.id, RDMA_CM_EVENT_CONNECT_ERROR).status, -EPROTO);
	hear_terminate(answer_initiator(p, ENHANCED(DEPTHS(1, 129)), NULL), 0x2006);
	expect_news(p->a.id, RDMA_CM_EVENT_CONNECT_ERROR);
	hear_end(answer_initiator(p, (struct handshake){ 0, 3 }, NULL), ECONNRESET);
	expect_news(p->a.id, RDMA_CM_EVENT_CONNECT_ERROR);
	expect_why("%s %s", address_text(&port_b),
		   "chose a ready-to-receive message that was not offered; try tern_iwarp.peer_to_peer=N");
	expect_why("%s %s", address_text(&port_b),
		   "accepted with initiator_depth 129, but this device serves at most 128 READs and atomics at once");
	expect_why("%s replied with MPA revision 3 to a Request of revision 2",
		   address_text(&port_b));
}

CASE(brief_silence_ends_each_phase)
{
	struct pair *p = create_pair();
	__u64 before = read_counter(&p->b, "handshake_timeouts");
	struct stranger unready = meet_responder(p, ENHANCED(PEER_TO_PEER | RTR_WRITE), NULL);
	struct rdma_cm_id *listener = cm_listen(&port_b), *accepted = p->b.id;
	struct stranger mute = call(), halting = call(), ignored = call();

	say_bytes(halting, "MPA ID", 6);
	say_handshake(ignored, USUAL_HANDSHAKE, false);
	cm_request(listener, &p->b);
	hear_end(unready, ECONNRESET);
	expect_news(accepted, RDMA_CM_EVENT_DISCONNECTED);
	hear_end(mute, ECONNRESET);
	hear_end(halting, ECONNRESET);
	hear_end(ignored, ECONNRESET);
	check_eq(read_counter(&p->b, "handshake_timeouts") - before, 4);
	check(rdma_accept(p->b.id, &(struct rdma_conn_param){ .qp_num = p->b.qp->qp_num }));
	check_eq(errno, ECONNRESET);
	expect_why("%s",
		   "the QP failed: the peer did not send its ready-to-receive message within 1 s of the accept");
	expect_why("2 times: %s sent no complete MPA Request within 1 s", address_text(&port_a));
	expect_why("the request from %s was neither accepted nor rejected within 1 s",
		   address_text(&port_a));
	expect_why("%s",
		   "ECONNRESET: the connect request is no longer there to accept; the peer gave up, or tern_iwarp.handshake_timeout has passed");
}

CASE(brief_silence_of_a_responder_is_reported)
{
	struct pair *p = create_pair();

	await_calls();
	check_eq(cm_try_connect(&p->a, USUAL_DEPTHS), 0);
	expect_news(p->a.id, RDMA_CM_EVENT_UNREACHABLE);
	expect_why("a connection failed: %s sent no complete MPA Reply within 1 s",
		   address_text(&port_b));
}

static int tcp_state(struct stranger s)
{
	struct tcp_info info;

	check_eq(getsockopt(s.fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) }), 0);
	return info.tcpi_state;
}

CASE(brief_wait_for_a_peer_that_never_closes)
{
	struct pair *p = create_pair();
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	__u64 start = now_ms();

	check_eq(rdma_disconnect(p->b.id), 0);
	expect_news(p->b.id, RDMA_CM_EVENT_DISCONNECTED);
	while (tcp_state(s) != TCP_CLOSE)
		check(keep_waiting(start, PATIENCE_MS));
	expect_no_why(": a connection failed*");
}

CASE(brief_wait_for_a_peer_that_never_reads)
{
	struct pair *p = create_pair(.memory = MIB), back = { p->options, p->b, p->a };
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	struct work w;

	say(s, tagged(OP_WRITE, 0, 0, 0));
	prepare(&back, &w, WRITE, 0, MIB);
	post(&back, &w);
	check(readable(s.fd, PATIENCE_MS));
	check_eq(rdma_disconnect(p->b.id), 0);
	expect_why("%s %s", address_text(&port_a),
		   "acknowledged nothing for 1 s while the connection was closing, so the last bytes that were sent may be lost");
}

/* These want max_half_open at 4. */
CASE(crowd_of_silent_callers_makes_way)
{
	struct rdma_cm_id *listener = cm_listen(&port_b);
	struct pair *p = create_pair();
	__u64 before = read_counter(&p->b, "half_open_evicted");
	struct stranger crowd[12];

	for (int i = 0; i < 12; i++)
		crowd[i] = call();
	for (int i = 0; i < 8; i++)
		hear_end(crowd[i], ECONNRESET);
	check(!readable(crowd[8].fd, QUIET_MS));
	check_eq(read_counter(&p->b, "half_open_evicted") - before, 8);

	check_eq(cm_try_connect(&p->a, USUAL_DEPTHS), 0);
	cm_request(listener, &p->b);
	check_eq(rdma_destroy_id(listener), 0);
	hear_end(crowd[11], ECONNRESET);
	cm_accept(&p->b, USUAL_DEPTHS);
	expect_news(p->a.id, RDMA_CM_EVENT_ESTABLISHED);
	transfer(p, SEND, 0, 100);
	expect_why("times: the half-open connection with %s %s", address_text(&port_a),
		   "was dropped to make room, since this user has 4, which is tern_iwarp.max_half_open");
}

CASE(crowd_at_one_listener_spares_a_slow_caller_of_another)
{
	struct rdma_cm_id *quiet = cm_listen_at(&port_b, SERVICE + 1);
	struct stranger slow = call_at(SERVICE + 1), crowd[12];

	cm_listen(&port_b);
	for (int i = 0; i < 12; i++)
		crowd[i] = call();
	for (int i = 0; i < 8; i++)
		hear_end(crowd[i], ECONNRESET);
	check_eq(tcp_state(slow), TCP_ESTABLISHED);
	say_handshake(slow, USUAL_HANDSHAKE, false);
	expect_news(quiet, RDMA_CM_EVENT_CONNECT_REQUEST);
}

/* Side B has closed its half of the connection, and the stranger has not. */
static struct stranger half_closed(void)
{
	struct pair *p = create_pair();
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);

	check_eq(rdma_disconnect(p->b.id), 0);
	expect_news(p->b.id, RDMA_CM_EVENT_DISCONNECTED);
	check_eq(rdma_destroy_id(p->b.id), 0);
	return s;
}

CASE(crowd_of_one_user_spares_the_connections_of_another)
{
	struct rdma_cm_id *quiet = cm_listen_at(&port_b, SERVICE + 1);
	struct stranger closing = half_closed(), slow = call_at(SERVICE + 1);
	__u64 before = hw_counter(port_b.device, "half_open_evicted");
	int status;

	if (!fork()) {
		check_eq(setresuid(NOBODY, NOBODY, NOBODY), 0);
		for (int i = 0; i < 6; i++)
			half_closed();
		for (int i = 0; i < 6; i++) {
			cm_listen_at(&port_b, SERVICE + 2 + i);
			call_at(SERVICE + 2 + i);
		}
		for (__u64 start = now_ms();
		     hw_counter(port_b.device, "half_open_evicted") - before < 4;)
			check(keep_waiting(start, PATIENCE_MS));
		_exit(0);
	}
	check(wait(&status) > 0);
	check_eq(status, 0);
	check_eq(tcp_state(closing), TCP_CLOSE_WAIT);
	say_handshake(slow, USUAL_HANDSHAKE, false);
	expect_news(quiet, RDMA_CM_EVENT_CONNECT_REQUEST);
}
