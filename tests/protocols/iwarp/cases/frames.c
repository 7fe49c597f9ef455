// SPDX-License-Identifier: GPL-2.0-only
/* An RNIC's frames, against a stranger. */
#include <poll.h>
#include <netinet/tcp.h>

#include "stranger.h"
#include "why.h"
#include "work.h"

#define NO_COMPLETION IBV_WC_WR_FLUSH_ERR

static __u64 base(const struct pair *p)
{
	return (uintptr_t)p->b.memory;
}

static size_t append(__u8 *stream, size_t at, struct frame *f)
{
	at += seal(f, stream + at);
	free(f);
	return at;
}

/* The frame's payload is what B's memory should have there. */
static struct frame *bound_for(struct pair *p, __u32 offset, struct frame *f)
{
	__u32 header = f->bytes[2] & 0x80 ? 16 : 20;

	memcpy(p->b.model + offset, f->bytes + header, f->length - header);
	return f;
}

CASE(stream_may_be_cut_anywhere)
{
	struct pair *p = create_pair();
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	__u8 stream[512];
	size_t length = 2;

	for (__u32 cut = 1; cut < length; cut++) {
		struct work w;

		note("cut at %u", cut);
		prepare(p, &w, SEND, 100, 15);
		post_receive(p, &w);
		length = append(stream, 0,
				bound_for(p, 3, tagged(OP_WRITE, p->b.mr->rkey, base(p) + 3, 37)));
		length = append(stream, length,
				bound_for(p, 100, not_last(untagged(OP_SEND, cut, 0, 6))));
		length = append(stream, length, bound_for(p, 106, untagged(OP_SEND, cut, 6, 9)));
		length = append(stream, length, read_request(cut, p->b.mr->rkey, base(p) + 3, 37));
		say_bytes(s, stream, cut);
		usleep(200);
		say_bytes(s, stream + cut, length - cut);

		check(!memcmp(hear(s)->bytes + 16, p->b.model + 3, 37));
		check_eq(expect_completion(p->b.recv_cq, w.recv.wr_id, IBV_WC_SUCCESS).byte_len,
			 15);
		expect_memory(p);
	}
}

/* With tcp_rmem well below the frame's length. */
CASE(cramped_socket_takes_the_longest_frame)
{
	struct pair *p = create_pair(.memory = 64 * KIB);
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	__u64 before = read_counter(&p->b, "rx_spilled_frames");

	for (int i = 0; i < 3; i++) {
		say(s, bound_for(p, i, tagged(OP_WRITE, p->b.mr->rkey, base(p) + i, 65535 - 14)));
		expect_memory(p);
	}
	check_eq(read_counter(&p->b, "rx_spilled_frames") - before, 3);
}

/* Those behind a READ all complete in the turn that brings its response. */
CASE(requests_in_progress_are_bounded)
{
	struct pair *p = create_pair(.depth = 3000), back = { p->options, p->b, p->a };
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	struct ibv_send_wr *bad, write = { .opcode = WRITE };
	struct frame *read;
	struct work w;

	say(s, tagged(OP_WRITE, 0, 0, 0));
	prepare(&back, &w, READ, 0, 10);
	post(&back, &w);
	for (int i = 1; i < 3000; i++)
		check_eq(ibv_post_send(p->b.qp, &write, &bad), 0);

	read = hear(s);
	for (int i = 1; i < 2048; i++)
		free(hear(s));
	check(!readable(s.fd, QUIET_MS));
	say(s, tagged(OP_RESPONSE, get_be(read->bytes + 20, 4), get_be(read->bytes + 24, 8), 10));
	for (int i = 2048; i < 3000; i++)
		free(hear(s));
	expect_completion(p->b.send_cq, w.wr.wr_id, IBV_WC_SUCCESS);
}

CASE(each_fits_a_segment)
{
	struct pair *p = create_pair(.memory = 256 * KIB);
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	__u32 segment, done = 0, frames = 0;

	check_eq(getsockopt(s.fd, IPPROTO_TCP, TCP_MAXSEG, &segment,
			    &(socklen_t){ sizeof(segment) }), 0);
	say(s, read_request(1, p->b.mr->rkey, base(p), p->b.size));
	for (; done < p->b.size; frames++) {
		struct frame *f = hear(s);

		check(f->length + 4 <= segment);
		check_eq(get_be(f->bytes + 4, 4), 0x5151);
		check_eq(get_be(f->bytes + 8, 8), 0x7000 + done);
		check(!memcmp(f->bytes + 16, p->b.memory + done, f->length - 16));
		done += f->length - 16;
		check_eq(f->bytes[2], done == p->b.size ? 0xc1 : 0x81);
		free(f);
	}
	check_eq(frames, (p->b.size + segment - 21) / (segment - 20));
}

static struct frame *with(struct frame *f, int at, int width, __u64 value)
{
	put_be(f->bytes + at, width, value);
	return f;
}

static __u32 key_with(struct pair *p, struct ibv_pd *pd, unsigned int rights)
{
	return register_memory(&p->b, pd, rights)->rkey;
}

static struct pair *bystander;

/* B has a receive of 100 bytes, which completes with @status. */
static void expect_terminate(struct pair *p, struct frame *bad, __u16 error,
			     enum ibv_wc_status status)
{
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	__u32 header = bad->bytes[2] & 0x80 ? 16 : 20;
	struct frame sent = *bad, *reply;
	struct work w;

	prepare(p, &w, SEND, 0, 100);
	post_receive(p, &w);
	say(s, bad);
	reply = hear_terminate(s, error);
	if (sent.length >= header) {
		check_eq(reply->bytes[22] & 0xc0, 0xc0);
		check_eq(reply->length, 24 + (reply->bytes[22] & 0x20 ? 48 : header));
		check(!memcmp(reply->bytes + 24, sent.bytes, reply->length - 24));
	}
	expect_completion(p->b.recv_cq, w.recv.wr_id, status);
	expect_news(p->b.id, RDMA_CM_EVENT_DISCONNECTED);
	expect_memory(p);
	set_state(&p->b, IBV_QPS_RESET);
	transfer(bystander, SEND, 0, 10);
}

#define terminates(bad, error, status) \
	(note("%s", #bad), expect_terminate(p, bad, error, status))

static struct pair *beside_a_bystander(void)
{
	bystander = open_pair();
	return create_pair();
}

CASE(bad_header_ends_its_connection_alone)
{
	struct pair *p = beside_a_bystander();
	__u64 before = read_counter(&p->b, "rx_malformed");

	terminates(with(tagged(OP_WRITE, 0, 0, 0), 2, 1, 0xc2), 0x1104, NO_COMPLETION);
	terminates(with(untagged(OP_SEND, 1, 0, 8), 2, 1, 0x40), 0x1206, NO_COMPLETION);
	terminates(with(untagged(OP_SEND, 1, 0, 8), 8, 4, 4), 0x1201, NO_COMPLETION);
	terminates(with(untagged(OP_SEND, 1, 0, 8), 3, 1, 0x83), 0x0205, NO_COMPLETION);
	terminates(untagged(12, 1, 0, 8), 0x0206, NO_COMPLETION);
	terminates(tagged(OP_SEND, 0, 0, 8), 0x0206, NO_COMPLETION);
	terminates(with(untagged(OP_SEND, 1, 0, 8), 8, 4, 1), 0x0206, NO_COMPLETION);
	terminates(resized(untagged(OP_SEND, 1, 0, 0), 19), 0x0207, NO_COMPLETION);
	terminates(resized(untagged(OP_SEND, 1, 0, 0), 2), 0x0207, NO_COMPLETION);
	terminates(resized(read_request(1, 0, 0, 0), 47), 0x0207, NO_COMPLETION);
	terminates(resized(read_request(1, 0, 0, 0), 49), 0x1205, NO_COMPLETION);
	check_eq(read_counter(&p->b, "rx_malformed") - before, 11);
	expect_why("the QP failed: the peer sent a frame of DDP version 2, and not 1");
	expect_why("the peer sent a frame of RDMAP version 2, and not 1");
	expect_why("the peer sent SEND on DDP queue 4, where it does not belong");
	expect_why("the peer sent SEND on DDP queue 1, where it does not belong");
	expect_why("the peer sent opcode 12 in an untagged frame, which RDMAP does not allow");
	expect_why("the peer sent SEND in a tagged frame, which RDMAP does not allow");
	expect_why("the peer sent a DDP segment of 17 bytes, which is shorter than its header");
	expect_why("%s",
		   "the peer's READ request must be one whole DDP segment of 46 bytes, but has 47 bytes at offset 0, with the Last flag");
}

CASE(bad_sequence_ends_its_connection_alone)
{
	struct pair *p = beside_a_bystander();

	terminates(untagged(OP_SEND, 2, 0, 8), 0x1203, NO_COMPLETION);
	terminates(untagged(OP_SEND, 1, 4, 8), 0x1204, NO_COMPLETION);
	terminates(untagged(OP_SEND, 1, 0, 101), 0x1205, IBV_WC_LOC_LEN_ERR);
	terminates(read_request(0, 0, 0, 0), 0x1203, NO_COMPLETION);
	terminates(tagged(OP_RESPONSE, p->b.mr->rkey, base(p), 8), 0x0206, NO_COMPLETION);
	terminates(with(untagged(OP_SEND_INV, 1, 0, 0), 4, 4, p->b.mr->rkey), 0x0109,
		   IBV_WC_LOC_ACCESS_ERR);
	expect_why("the peer's SEND has MSN 2, but 1 is next");
	expect_why("the peer's READ request has MSN 0, but 1 is next");
	expect_why("%s",
		   "a frame of the peer's SEND has offset 4, but 0 bytes of the message have arrived");
	expect_why("the peer's SEND has exactly 101 bytes, but the receive has room for 100 bytes");
	expect_why("the QP failed: its receive with wr_id 0x* failed with \"local length error\"");
	expect_why("%s",
		   "the peer's READ response does not answer the oldest outstanding READ or atomic, or none is outstanding");
	expect_why("\"local access error\"*: key %#x cannot be invalidated, *", p->b.mr->rkey);
}

CASE(bad_stag_or_bound_ends_its_connection_alone)
{
	struct pair *p = beside_a_bystander();
	__u32 key = p->b.mr->rkey, foreign = key_with(p, ibv_alloc_pd(p->b.context), ALL_RIGHTS);
	__u32 local = key_with(p, p->b.pd, IBV_ACCESS_LOCAL_WRITE);
	__u64 end = base(p) + p->b.size;

	terminates(tagged(OP_WRITE, key ^ 1, base(p), 8), 0x1100, NO_COMPLETION);
	terminates(tagged(OP_WRITE, key, end - 7, 8), 0x1101, NO_COMPLETION);
	terminates(tagged(OP_WRITE, key, base(p) - 1, 8), 0x1101, NO_COMPLETION);
	terminates(tagged(OP_WRITE, foreign, base(p), 8), 0x1102, NO_COMPLETION);
	terminates(tagged(OP_WRITE, key, -4ULL, 8), 0x1103, NO_COMPLETION);
	terminates(tagged(OP_WRITE, local, base(p), 8), 0x0102, NO_COMPLETION);
	terminates(read_request(1, 0, base(p), 8), 0x0100, NO_COMPLETION);
	terminates(read_request(1, key, end - 7, 8), 0x0101, NO_COMPLETION);
	terminates(read_request(1, local, base(p), 8), 0x0102, NO_COMPLETION);
	terminates(read_request(1, foreign, base(p), 8), 0x0103, NO_COMPLETION);
	terminates(read_request(1, key, -4ULL, 8), 0x0104, NO_COMPLETION);
	expect_why("the QP failed: WRITE of 8 bytes ends 1 byte past region %#x", key);
	expect_why("the QP failed: READ needs IBV_ACCESS_REMOTE_READ, which region %#x lacks",
		   local);
}

static struct frame *add_one(__u32 msn, __u32 stag, __u64 offset)
{
	return atomic_request(msn, (struct atomic){ ATOMIC_ADD, 1, stag, offset, 1 });
}

CASE(bad_atomic_ends_its_connection_alone)
{
	struct pair *p = beside_a_bystander();
	__u32 key = p->b.mr->rkey, foreign = key_with(p, ibv_alloc_pd(p->b.context), ALL_RIGHTS);
	__u32 plain = key_with(p, p->b.pd, ALL_RIGHTS & ~IBV_ACCESS_REMOTE_ATOMIC);

	terminates(add_one(2, key, base(p)), 0x1203, NO_COMPLETION);
	terminates(with(add_one(1, key, base(p)), 8, 4, 3), 0x0206, NO_COMPLETION);
	terminates(with(add_one(1, key, base(p)), 16, 4, 4), 0x1204, NO_COMPLETION);
	terminates(with(add_one(1, key, base(p)), 20, 4, 1), 0x0206, NO_COMPLETION);
	terminates(with(add_one(1, key, base(p)), 20, 4, 3), 0x0206, NO_COMPLETION);
	terminates(resized(add_one(1, key, base(p)), 71), 0x0207, NO_COMPLETION);
	terminates(resized(add_one(1, key, base(p)), 73), 0x1205, NO_COMPLETION);
	terminates(not_last(add_one(1, key, base(p))), 0x0207, NO_COMPLETION);
	terminates(add_one(1, key, base(p) + 4), 0x0207, NO_COMPLETION);
	terminates(add_one(1, key ^ 1, base(p)), 0x0100, NO_COMPLETION);
	terminates(add_one(1, key, base(p) + p->b.size), 0x0101, NO_COMPLETION);
	terminates(add_one(1, plain, base(p)), 0x0102, NO_COMPLETION);
	terminates(add_one(1, foreign, base(p)), 0x0103, NO_COMPLETION);
	terminates(add_one(1, key, -8ULL), 0x0104, NO_COMPLETION);
	terminates(atomic_response(1, 1, 0), 0x0206, NO_COMPLETION);
	terminates(resized(atomic_response(1, 1, 0), 31), 0x0207, NO_COMPLETION);
	expect_why("the peer's atomic has the unknown operation 3");
	expect_why("the address %#llx of the peer's atomic is not a multiple of 8", base(p) + 4);
	expect_why("the atomic needs IBV_ACCESS_REMOTE_ATOMIC, which region %#x lacks", plain);
}

CASE(bad_immediate_data_ends_its_connection_alone)
{
	struct pair *p = beside_a_bystander();

	terminates(untagged(OP_IMMEDIATE, 1, 0, 4), 0x0207, NO_COMPLETION);
	terminates(untagged(OP_IMMEDIATE_SOLICITED, 1, 0, 9), 0x1205, NO_COMPLETION);
	terminates(untagged(OP_IMMEDIATE, 1, 8, 8), 0x1204, NO_COMPLETION);
	terminates(not_last(untagged(OP_IMMEDIATE, 1, 0, 8)), 0x0207, NO_COMPLETION);
	terminates(with(untagged(OP_IMMEDIATE, 1, 0, 8), 8, 4, 1), 0x0206, NO_COMPLETION);
	terminates(tagged(OP_IMMEDIATE, 0, 0, 8), 0x0206, NO_COMPLETION);
}

CASE(bad_crc_places_nothing)
{
	struct pair *p = beside_a_bystander();
	__u64 before = read_counter(&p->b, "rx_bad_crc");
	static const int places[] = { 15, 16, 2016, 2017, 2023 };
	__u8 stream[4096];

	for (unsigned int i = 0; i < ARRAY_SIZE(places); i++) {
		struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
		size_t length = append(stream, 0, tagged(OP_WRITE, p->b.mr->rkey, base(p), 2001));

		stream[places[i]] ^= 1;
		say_bytes(s, stream, length);
		hear_terminate(s, 0x2002);
		expect_event(&p->b, IBV_EVENT_QP_FATAL, p->b.qp);
		expect_memory(p);
		set_state(&p->b, IBV_QPS_RESET);
	}
	check_eq(read_counter(&p->b, "rx_bad_crc") - before, ARRAY_SIZE(places));
	transfer(bystander, SEND, 0, 10);
	expect_why("%s",
		   "a frame of 2,024 bytes has a wrong CRC; it was damaged on the way, or the peer frames its data wrongly");
}

CASE(send_with_no_receive_ends_the_connection_in_time)
{
	struct pair *p = create_pair();
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);

	say(s, untagged(OP_SEND, 1, 0, 8));
	hear_terminate(s, 0x1202);
	expect_event(&p->b, IBV_EVENT_QP_REQ_ERR, p->b.qp);
	expect_why("%s",
		   "the QP failed: no receive has been posted for 1 s, and the peer's SEND cannot wait longer on iWARP");
}

CASE(more_reads_than_agreed_end_the_connection)
{
	struct pair *p = create_pair();
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);
	__u8 stream[256];
	size_t length = 0;

	for (int msn = 1; msn <= 3; msn++)
		length = append(stream, length, read_request(msn, p->b.mr->rkey, base(p), 100));
	say_bytes(s, stream, length);
	hear_terminate(s, 0x1202);
	expect_why("%s",
		   "the peer has more READs and atomics outstanding than the 2 that responder_resources allows");
}

CASE(region_may_go_while_it_is_read)
{
	struct pair *p = create_pair(.memory = 8 * MIB);
	struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);

	say(s, read_request(1, p->b.mr->rkey, base(p), p->b.size));
	check(readable(s.fd, PATIENCE_MS));
	check_eq(ibv_dereg_mr(p->b.mr), 0);
	s.crc = false;
	check_eq(hear_terminate(s, 0x0100)->bytes[22], 0xe0);
}

CASE(stream_that_stops_in_mid_frame_or_turns_urgent_is_broken)
{
	struct pair *p = create_pair();
	__u64 before = read_counter(&p->b, "connections_broken");

	for (int urgent = 0; urgent < 2; urgent++) {
		struct stranger s = meet_responder(p, USUAL_HANDSHAKE, NULL);

		check_eq(send(s.fd, "\0\50\301", 3, urgent ? MSG_OOB : 0), 3);
		if (!urgent)
			shutdown(s.fd, SHUT_WR);
		expect_news(p->b.id, RDMA_CM_EVENT_DISCONNECTED);
		hear_end(s, ECONNRESET);
		set_state(&p->b, IBV_QPS_RESET);
	}
	check_eq(read_counter(&p->b, "connections_broken") - before, 2);
	expect_why("the QP failed: %s closed the TCP connection 3 bytes into a frame",
		   address_text(&port_a));
	expect_why("the QP failed: %s sent TCP urgent data, which MPA never uses",
		   address_text(&port_a));
}

/* A has asked for 100 bytes. Returns the request. */
static struct frame *asked(struct pair *p, struct stranger *s, struct work *w)
{
	*s = answer_initiator(p, USUAL_HANDSHAKE, NULL);
	expect_news(p->a.id, RDMA_CM_EVENT_ESTABLISHED);
	prepare(p, w, READ, 0, 100);
	post(p, w);
	return hear(*s);
}

CASE(bad_response_fails_its_read)
{
	static const struct {
		__u32 stag, offset, length;
		__u16 error;
	} faults[] = {
		{ 1, 0, 100, 0x1100 }, { 0, 1, 99, 0x1101 }, { 0, 0, 101, 0x1101 },
		{ 0, 0, 99, 0x0207 },
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(faults); i++) {
		struct pair *p = create_pair();
		struct stranger s;
		struct work w;
		struct frame *f = asked(p, &s, &w);

		say(s, tagged(OP_RESPONSE, get_be(f->bytes + 20, 4) + faults[i].stag,
			      get_be(f->bytes + 24, 8) + faults[i].offset, faults[i].length));
		hear_terminate(s, faults[i].error);
		expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_BAD_RESP_ERR);
		expect_memory(p);
	}
	expect_why("%s",
		   "the peer's READ response names STag 0x80000002, but the request gave 0x80000001");
	expect_why("%s",
		   "a frame of the peer's READ response has offset 1, but 0 bytes of the message have arrived");
	expect_why("the peer's READ response has 101 bytes, but the request was for 100 bytes");
	expect_why("the peer's READ response has 99 bytes, but the request was for 100 bytes");
}

/* This case needs CRCs off, or nothing is sent zero-copy. */
CASE(copy_free_request_sends_nothing_after_its_flush)
{
	static __u8 heard[64 * KIB], secret[16];
	struct pair *p = create_pair(.memory = 4 * MIB);
	struct stranger s = meet_responder(p, (struct handshake){ MPA_LARGE, 1 }, NULL);
	struct ibv_sge sge = { (uintptr_t)p->b.memory, p->b.size, p->b.mr->lkey };
	struct ibv_send_wr wr = { .opcode = WRITE, .sg_list = &sge, .num_sge = 1 }, *bad;
	ssize_t got;

	say(s, tagged(OP_WRITE, p->b.mr->rkey, sge.addr, 0));
	check_eq(ibv_post_send(p->b.qp, &wr, &bad), 0);
	for (__u64 start = now_ms(); !read_counter(&p->b, "sent_zero_copy_bytes");)
		check(keep_waiting(start, PATIENCE_MS));
	set_state(&p->b, IBV_QPS_ERR);
	expect_completion(p->b.send_cq, 0, IBV_WC_WR_FLUSH_ERR);

	memset(secret, 's', sizeof(secret));
	memset(p->b.memory, 's', p->b.size);
	check_eq(poll(&(struct pollfd){ s.fd, POLLRDHUP }, 1, PATIENCE_MS / 2), 1);
	while ((got = recv(s.fd, heard, sizeof(heard), 0)) > 0)
		check(!memmem(heard, got, secret, sizeof(secret)));
}

CASE(terminate_is_believed_and_never_answered)
{
	for (__u32 length = 0; length <= 52; length += 13) {
		struct pair *p = create_pair();
		struct stranger s;
		struct work w;
		struct frame *f = asked(p, &s, &w);
		struct frame *terminate = untagged(OP_TERMINATE, 1, 0, length);

		put_be(terminate->bytes + 20, 4, 0x0102e000);
		memcpy(terminate->bytes + 24, f->bytes, 48);
		say(s, terminate);
		hear_end(s, 0);
		expect_completion(p->a.send_cq, w.wr.wr_id,
				  length >= 24 ? IBV_WC_REM_ACCESS_ERR : IBV_WC_WR_FLUSH_ERR);
	}
}

/* The stranger answers a request of A's with a Terminate that has the request's headers. */
static void refuse_with(enum ibv_wr_opcode opcode, __u16 error)
{
	struct frame *terminate = untagged(OP_TERMINATE, 1, 0, 24);
	struct pair *p = create_pair();
	struct stranger s = answer_initiator(p, USUAL_HANDSHAKE, NULL);
	struct work w;

	expect_news(p->a.id, RDMA_CM_EVENT_ESTABLISHED);
	prepare(p, &w, opcode, 0, 8);
	post(p, &w);
	put_be(terminate->bytes + 20, 4, error << 16 | 0xc000);
	memcpy(terminate->bytes + 24, hear(s)->bytes, 20);
	say(s, terminate);
	hear_end(s, 0);
}

CASE(terminate_is_put_in_words)
{
	refuse_with(SEND, 0x1202);
	refuse_with(SEND, 0x1205);
	refuse_with(SEND, 0x0109);
	refuse_with(READ, 0x1202);
	refuse_with(WRITE, 0x2002);
	refuse_with(WRITE, 0x7777);
	expect_why("%s",
		   "the QP failed: the peer had no receive posted for message 1, and iWARP does not retry; post receives before the other end can send");
	expect_why("the peer's receive is too short for message 1");
	expect_why("the peer could not invalidate key 0x0, which a SEND named");
	expect_why("%s",
		   "READ with wr_id 0x* failed with *: the peer cannot serve so many READs and atomics at once; initiator_depth is 2, and must not exceed the peer's responder_resources");
	expect_why("the peer ended the connection: a frame had a wrong CRC (Terminate 0x2002)");
	expect_why("%s",
		   "the peer ended the connection: it gave an error that has no known meaning (Terminate 0x7777)");
}
