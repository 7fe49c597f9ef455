// SPDX-License-Identifier: GPL-2.0-only
/* Transport packets, from a UDP socket that stands in for side A. IPv6 has no ID to guess. */
#include <netinet/udp.h>
#include <sys/param.h>

#include "cm.h"
#include "victim.h"

#define ROCE_PORT 4791
#define SOURCE_PORT 0xc123
#define QP1_QKEY 0x80010000

#define ACK_REQUEST 0x80
#define SELECTIVE 0x40

enum {
	SEND_FIRST, WRITE_FIRST = 6, READ_REQUEST = 12, RESPONSE_FIRST, RESPONSE_MIDDLE,
	RESPONSE_LAST, RESPONSE_ONLY, ACK, ATOMIC_ACK, COMPARE_SWAP, FETCH_ADD,
	SEND_LAST_INVALIDATE = 22, SEND_ONLY_INVALIDATE, FLUSH = 28, ATOMIC_WRITE,
	UC = 0x20, UD_SEND = 0x64, CNP = 0x81, XRC = 0xa0, REPORT = 0xc0, PROBE, WIDTH_PROBE,
	WIDTH_ECHO, WIDE = 0xe0,
};

static struct pair *pairs[4], *p;
static bool xrc, extended, bursting, selective;
static __u32 request_psn, response_psn;
static int wire;

static __u8 burst[60000], packet[2 * MTU];
static size_t burst_length, segment;

static void flush(void)
{
	__u16 size = burst_length > segment ? segment : 0;
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(size))];
	} control = { .header = { CMSG_LEN(sizeof(size)), SOL_UDP, UDP_SEGMENT } };
	struct iovec data = { burst, burst_length };
	struct msghdr message = { NULL, 0, &data, 1, &control, sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &size, sizeof(size));
	if (burst_length)
		check(sendmsg(wire, &message, 0) >= 0);
	burst_length = 0;
}

static void put_icrc(size_t length)
{
	__u8 masked[56], variant = packet[4], *at = masked + 12;

	memset(masked, 0xff, sizeof(masked));
	masked[8] = 0x6f;
	at = put_be(put_be(at, 2, 12 + length), 1, IPPROTO_UDP) + 1;
	at = mempcpy(mempcpy(at, &port_a.gid, 16), &port_b.gid, 16);
	put_be(put_be(put_be(at, 2, SOURCE_PORT), 2, ROCE_PORT), 2, 12 + length);
	packet[4] = 0xff;
	put_crc(CRC32, crc_of(CRC32, 0, masked, sizeof(masked)), packet, length);
	packet[4] = variant;
}

static void emit(size_t length)
{
	put_icrc(length);
	length += 4;
	if (length > segment || burst_length % segment || burst_length >= 32 * segment)
		flush();
	if (!burst_length)
		segment = length;
	memcpy(burst + burst_length, packet, length);
	burst_length += length;
	if (!bursting)
		flush();
}

static __u8 *begin(__u8 opcode, __u32 qpn, __u8 flags, __u32 psn)
{
	__u8 *at = put_be(packet, 4, (__u32)opcode << 24 | 0xffff);

	return put_be(put_be(put_be(at, 4, qpn), 1, flags), 3, psn);
}

static __u8 *begin_request(__u8 opcode, __u32 psns)
{
	__u8 flags = (selective ? SELECTIVE : 0) | choose(2) * ACK_REQUEST;

	request_psn += psns;
	if (xrc && opcode < UC)
		return put_be(begin(XRC | opcode, p->b.qp->qp_num, flags, request_psn - psns), 4,
			      p->b.srq ? srq_number(p->b.srq) : 1);
	return begin(opcode | (p->options.type == IBV_QPT_UC && opcode < UC ? UC : 0),
		     p->b.qp->qp_num, flags, request_psn - psns);
}

/* The headers end at @at. */
static void finish(__u8 *at, __u32 payload)
{
	packet[1] = (-payload & 3) << 4;
	distort(packet, at - packet);
	emit(MAX(distort_length(at - packet + payload + (-payload & 3)), 5));
}

static __u8 *put_target(__u8 *at)
{
	return put_be(put_be(at, 8, choose_address(&p->b)), 4, p->b.mr->rkey);
}

static void send_or_write(void)
{
	__u32 length = choose_length(), base = choose_from(SEND_FIRST, WRITE_FIRST);
	__u32 extra = choose_from(0, 0, 0, 0, 1, 1, 1, 2);

	if (choose(16) != 1)
		victim_receive(&p->b);
	for (__u32 done = 0; !done || done < length; done += MTU) {
		bool last = length - done <= MTU;
		__u8 opcode = base + (last ? (done ? 2 : 4) + (extra == 1) : !!done), *at;

		if (last && extra == 2 && base == SEND_FIRST)
			opcode = done ? SEND_LAST_INVALIDATE : SEND_ONLY_INVALIDATE;
		at = begin_request(opcode, 1);
		if (base == WRITE_FIRST && !done)
			at = put_be(put_target(at), 4, length);
		if (last && (extra == 1 || opcode >= SEND_LAST_INVALIDATE))
			at = put_be(at, 4, p->b.mr->rkey);
		finish(at, MIN(length - done, MTU));
	}
}

static void fetch(void)
{
	__u8 opcode = choose_from(READ_REQUEST, READ_REQUEST, COMPARE_SWAP, FETCH_ADD,
				  ATOMIC_WRITE, FLUSH);
	__u32 length = opcode == READ_REQUEST ? choose_length() : 8;
	__u8 *at = begin_request(opcode, MAX(howmany(length, MTU), 1));

	if (opcode == FLUSH)
		at = put_be(at, 4, choose(2) << 4 | IBV_FLUSH_GLOBAL);
	at = put_target(at);
	if (opcode == READ_REQUEST || opcode >= FLUSH)
		finish(put_be(at, 4, length), opcode == ATOMIC_WRITE ? length : 0);
	else
		finish(put_be(put_be(at, 8, 1), 8, 2), 0);
}

static void datagram(void)
{
	__u8 imm = choose(2), *at = begin_request(UD_SEND + imm, 1);
	__u32 length = choose_length();

	victim_receive(&p->b);
	finish(put_be(put_be(at, 4, QKEY), 4, 77) + 4 * imm, MIN(length, MTU));
}

static __u8 *begin_response(__u8 opcode, __u8 syndrome)
{
	__u8 *at = begin(opcode | (xrc ? XRC : 0), p->b.qp->qp_num, 0, response_psn++);

	return opcode == RESPONSE_MIDDLE ? at : put_be(at, 4, syndrome << 24 | 1);
}

static void answer_read(__u32 length)
{
	for (__u32 done = 0; !done || done < length; done += MTU) {
		bool last = length - done <= MTU;
		__u8 opcode = last ? RESPONSE_ONLY - !!done : RESPONSE_FIRST + !!done;

		if (selective)
			opcode = length - done < MTU ? RESPONSE_LAST : RESPONSE_MIDDLE;
		finish(begin_response(opcode, 0x1f), MIN(length - done, MTU));
	}
}

/* Side B makes a request, which is mostly answered. */
static void exchange(void)
{
	enum ibv_wr_opcode opcode = choose_from(IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
						IBV_WR_ATOMIC_FETCH_AND_ADD);
	__u32 length;

	flush();
	length = victim_send(&p->b, opcode);
	if (choose(4) == 1) {
		response_psn += MAX(howmany(length, MTU), 1);
	} else if (opcode == IBV_WR_RDMA_READ) {
		answer_read(length);
	} else if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		finish(begin_response(ATOMIC_ACK, 0x1f) + 8, 0);
	} else {
		__u8 syndrome = choose_from(0x1f, 0x1f, 0x1f, 0x1f, 0x21, 0x60, 0x61 + choose(4));

		response_psn += length ? (length - 1) / MTU : 0;
		finish(begin_response(ACK, syndrome), 0);
	}
}

/* Sends a probe or an echo, and then a SEND, a WRITE or a READ's response in wide packets. */
static void send_wide(void)
{
	__u32 base = choose_from(SEND_FIRST, WRITE_FIRST, RESPONSE_FIRST);
	__u32 width = MTU + 16 * choose_from(1, 2, 6), length = MTU + choose_length(), room;
	bool response = base == RESPONSE_FIRST;
	__u32 psn = response ? response_psn : request_psn;

	finish(begin(WIDTH_PROBE + response, p->b.qp->qp_num, 0, 0), width + 4);
	if (response)
		length = victim_send(&p->b, IBV_WR_RDMA_READ);
	else
		victim_receive(&p->b);

	for (__u32 done = 0; done < length; done += room) {
		bool reth = base == WRITE_FIRST && !done, last;
		__u8 operation, *at;

		room = width - 16 * reth;
		last = length - done <= room;
		operation = response ? RESPONSE_MIDDLE : base + (last ? (done ? 2 : 4) : !!done);
		at = begin(WIDE | operation, p->b.qp->qp_num, SELECTIVE | last * ACK_REQUEST,
			   psn + done / MTU);
		at = put_be(put_be(at, 1, done % MTU / 16), 3,
			    xrc && p->b.srq ? srq_number(p->b.srq) : 0);
		if (reth)
			at = put_be(put_target(at), 4, length);
		finish(at, MIN(length - done, room));
	}
	*(response ? &response_psn : &request_psn) += howmany(length, MTU);
}

static void offer(bool sound)
{
	__u8 *mad = put_be(put_be(begin(UD_SEND, 1, 0, 0), 4, QP1_QKEY), 4, 1), *at;

	memset(mad, 0, 256);
	put_be(mad, 4, 0x014e0103);
	put_be(mad + 16, 2, 0x10);
	at = put_be(put_be(mad + 36, 4, 0x02544e), 4, 0x01010000);
	at = put_be(at, 4, choose_from(15, 79, 239, 239, 35, 3, 2, 7, 11, 1));
	at = put_be(put_be(at, 4, p->a.qp->qp_num), 4, p->b.qp->qp_num);
	if (!sound)
		distort(mad, at - mad);
	emit(mad + 256 - packet);
	flush();
	settle();
}

/* Makes a SACK a long one, in which @words words follow. */
static __u8 *put_summaries(__u8 *at, int words)
{
	at = put_be(at, 4, choose_from(17, 24, 112));
	for (int i = 0; i < 2; i++)
		at = put_be(at, 8, 0x0101010101010101ULL * choose(256));
	return put_be(put_be(at, 8, ((1ULL << words) - 1) << choose(48)), 8, 0);
}

static void control(void)
{
	int words;
	__u8 *at;

	switch (choose(8)) {
	case 0:
		offer(false);
		break;
	case 1:
		finish(begin(CNP, p->b.qp->qp_num, 0, 0), 16);
		break;
	case 2:
	case 3:
		finish(put_be(begin_request(PROBE, 0), 4, 1 + choose(4)), 0);
		break;
	default:
		at = begin(REPORT, p->b.qp->qp_num, 0, response_psn - choose(12));
		at = put_be(put_be(put_be(at, 4, choose(4)), 2, choose(4)), 2, choose(4));
		words = choose_from(0, 1, 1, 2, 16);
		if (choose(4) == 1)
			at = put_summaries(at, words);
		for (; words; words--)
			at = put_be(at, 8, 0x0101010101010101ULL * choose(256));
		finish(at, 0);
	}
}

static void change_manner(void)
{
	int ecn = choose_from(0, 2, 3);

	flush();
	bursting = choose(2);
	check_eq(setsockopt(wire, SOL_IPV6, IPV6_TCLASS, &ecn, sizeof(ecn)), 0);
	if (choose(8) == 1)
		usleep(1000);
}

static void restart(void)
{
	flush();
	set_state(&p->b, IBV_QPS_RESET);
	victim_check(&p->b);
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		step(p, &p->b, state);
	request_psn = p->options.psn;
	response_psn = request_psn;
	selective = extended;
	if (extended)
		offer(true);
}

/* A distortion may lose a packet, or end the QP. Without this, all the rest would be dropped. */
static void catch_up(void)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	flush();
	check_eq(ibv_query_qp(p->b.qp, &attr, IBV_QP_STATE | IBV_QP_RQ_PSN, &init), 0);
	if (attr.qp_state == IBV_QPS_RTS)
		request_psn = attr.rq_psn;
	else
		restart();
}

/* A message or a response may be under way. */
static void replace_srq(void)
{
	flush();
	check_eq(ibv_destroy_srq(p->b.srq), 0);
	create_xrc_srq(&p->b, VICTIM_DEPTH);
}

static void play(void)
{
	if (xrc)
		extended = choose(2);
	p = pairs[extended || xrc ? choose(2) : choose_from(0, 0, 0, 1, 1, 2, 2, 3)];
	change_manner();
	restart();
	while (more_input()) {
		__u32 move = choose(16);

		if (move == 0)
			change_manner();
		else if (move == 1)
			*(choose(2) ? &request_psn : &response_psn) += choose(16) - 8;
		else if (p->options.type == IBV_QPT_UD)
			datagram();
		else if (move == 2 && p->b.xrcd && choose(4) == 1)
			replace_srq();
		else if (move < 5)
			catch_up();
		else if (move == 5 && extended)
			send_wide();
		else if (move < (extended ? 9 : 6))
			control();
		else if (move < 11 || p->options.type == IBV_QPT_UC)
			send_or_write();
		else if (move < 13)
			fetch();
		else
			exchange();
	}
	flush();
	set_state(&p->b, IBV_QPS_RESET);
	victim_check(&p->b);
}

/* The second has an SRQ, and PSNs that wrap. */
static void create_pairs(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		pairs[i] = create_pair(.type = IBV_QPT_RC + (i ? i - 1 : 0), .depth = VICTIM_DEPTH,
				       .srq = i == 1, .psn = i == 1 ? 0xfffff8 : 0, .timeout = 12,
				       .rnr_timer = 1, .recv_cq_size = 1024);
		pairs[i]->options.qp_rights |= IBV_ACCESS_FLUSH_GLOBAL;
		victim_open(&pairs[i]->b);
	}
}

static void swap_ports(void)
{
	struct port a = port_a;

	port_a = port_b;
	port_b = a;
}

/* Side B is the initiator in the first, which is made the other way round, and then the target. */
static void create_xrc_pairs(void)
{
	for (size_t i = 0; i < 2; i++) {
		swap_ports();
		pairs[i] = create_pair(.type = IBV_QPT_XRC_SEND, .depth = VICTIM_DEPTH,
				       .timeout = 12, .rnr_timer = 1, .recv_cq_size = 1024);
		pairs[i]->options.qp_rights |= IBV_ACCESS_FLUSH_GLOBAL;
		if (i == 0)
			*pairs[i] = (struct pair){ pairs[i]->options, pairs[i]->b, pairs[i]->a };
		pairs[i]->a.port = &port_a;
		pairs[i]->b.port = &port_b;
		victim_open(&pairs[i]->b);
	}
}

static void fuzz_packets(void)
{
	struct sockaddr_storage from = address_of(&port_a, SOURCE_PORT);
	struct sockaddr_storage to = address_of(&port_b, ROCE_PORT);

	wire = socket(AF_INET6, SOCK_DGRAM, 0);
	check_eq(bind(wire, (struct sockaddr *)&from, sizeof(from)), 0);
	check_eq(connect(wire, (struct sockaddr *)&to, sizeof(to)), 0);
	segment = 1;

	(xrc ? create_xrc_pairs : create_pairs)();
	fuzz(play);
}

CASE(packets)
{
	fuzz_packets();
}

/* This needs libtern. */
CASE(xrc)
{
	xrc = true;
	fuzz_packets();
}

CASE(extensions)
{
	extended = true;
	fuzz_packets();
}
