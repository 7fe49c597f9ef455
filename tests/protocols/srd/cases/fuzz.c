// SPDX-License-Identifier: GPL-2.0-only
/* The targets of tests/fuzz that need the efa provider: SRD's packets, and its rings. */
#include <netinet/in.h>
#include <sys/param.h>

#include "fuzzer.h"
#include "node.h"

#define PORT 4799
#define HEADER 28
#define PAYLOAD 1024
#define DEPTH 64

enum {
	DATAGRAM, HELLO, SEND, SEND_PROBE, READ, READ_PROBE,
	WELCOME, RESET, REPORT, ANSWER, ECHO, READ_REFUSED, WRITE,
};

struct header {
	__u8 kind;
	__u16 small;
	__u32 psn;
	__u64 token;
	__u32 word;
};

static struct node *nodes[2], *n;
static struct target target;
static __u64 own_token, issued;
static __u32 next_psn;
static struct header sending, reading;
static __u32 read_length;
static __u8 packet[2 * PAYLOAD];
static struct sockaddr_in device;
static int wire;

static __u32 choose_length(void)
{
	return choose_from(8, 0, 61, PAYLOAD);
}

/* It naps between looks. */
static void await_poller(void)
{
	usleep(300);
}

/* The payload is in place. So many of its bytes are fields too. */
static void say(struct header h, size_t length, size_t fields, bool sound)
{
	__u8 *at = put_be(put_be(put_be(packet, 2, 0x100 | h.kind), 2, h.small), 4, h.psn);

	at = put_be(put_be(put_be(at, 8, h.token), 2, n->qp->qp_num), 2, 7);
	put_be(put_be(at, 4, QKEY), 4, h.word);
	length += HEADER;
	if (!sound) {
		distort(packet, HEADER + fields);
		length = distort_length(length);
	}
	put_crc(CRC32C, 0, packet, length);
	check(sendto(wire, packet, length + 4, 0, (struct sockaddr *)&device, sizeof(device)) >= 0);
}

static void listen_to_device(void)
{
	__u8 bytes[HEADER + 16];

	for (settle(); recv(wire, bytes, sizeof(bytes), MSG_DONTWAIT) > 0;) {
		struct header h = { bytes[1] & 0x3f, get_be(bytes + 2, 2), get_be(bytes + 4, 4),
				    get_be(bytes + 8, 8), get_be(bytes + 24, 4) };

		if (h.kind == WELCOME) {
			own_token = h.token;
			next_psn = 0;
		} else if (h.kind == HELLO) {
			h = (struct header){ WELCOME, choose_from(3, 3, 3, 0), h.psn, ++issued,
					     choose_from(PAYLOAD, 2 * PAYLOAD) };
			say(h, 0, 0, false);
		} else if (h.kind == SEND || h.kind == SEND_PROBE || h.kind == WRITE) {
			sending = h;
		} else if (h.kind == READ) {
			reading = h;
			read_length = get_be(bytes + HEADER + 12, 4);
		}
	}
}

/* The provider's queue must not overflow. */
static void post_some(unsigned int *posted, bool request)
{
	if (*posted == DEPTH)
		return;
	++*posted;
	if (!request)
		post_receive(n, 0, 0, choose_from(2 * PAYLOAD, 2 * PAYLOAD, 50));
	else if (n->options.ud || !choose(3))
		post_send(n, &target, 0, 0, choose_length());
	else
		(!choose(3) ? post_read : choose(2) ? post_write : post_write_imm)
			(n, &target, 0, 0, choose_from(8, 0, 3000, 9000));
}

static void request(void)
{
	__u8 kind = choose_from(SEND, SEND, SEND, WRITE, WRITE, WRITE, SEND_PROBE, READ, READ_PROBE,
				DATAGRAM);
	__u32 unsettled = choose(16);
	struct header h = { kind | choose(4) << 6, MIN(unsettled, next_psn), next_psn, own_token };

	if (kind == READ) {
		h.small = PAYLOAD;
		put_be(put_be(put_be(packet + HEADER, 8, (uintptr_t)n->memory), 4, n->mr->rkey), 4,
		       choose_from(8, 0, 3000));
		say(h, 16, 16, false);
	} else if (kind == WRITE) {
		__u8 *at = put_be(put_be(packet + HEADER, 8, (uintptr_t)n->memory), 4, n->mr->rkey);
		__u32 length = choose_length(), before = choose(4);

		/* The last field is an offset, or the number of PSNs that immediate data needs. */
		put_be(put_be(at, 4, length + before), 4, before);
		next_psn++;
		say(h, WRITE_EXTRA + length, WRITE_EXTRA, false);
	} else {
		next_psn += kind == SEND;
		say(h, kind == SEND || kind == DATAGRAM ? choose_length() : 0, 0, false);
	}
}

static void report(void)
{
	struct header h = { REPORT, choose_from(0, 0, 1, 4), sending.psn + 1 - choose(4), issued };
	size_t words = choose_from(0, 1, 1, 16), length = 8 + 8 * words + (h.small + 1) / 2;

	h.word = h.psn - h.small;
	memset(packet + HEADER, choose_from(0x11, 0x01, 0x23, 0x54, 0x86, 0x80, 0, 0), length);
	put_be(packet + HEADER, 8, (__u64)sending.word << 32 | choose(2) << 16 | choose(2));
	say(h, length, length, false);
}

static void answer(void)
{
	for (__u32 done = 0, psn = reading.psn; !done || done < read_length; done += PAYLOAD)
		say((struct header){ ANSWER, 0, psn++, issued }, MIN(read_length - done, PAYLOAD),
		    0, false);
}

static void restart(struct node *node)
{
	struct ibv_wc wc;

	set_state(node, IBV_QPS_RESET);
	while (ibv_poll_cq(node->send_cq, 1, &wc) || ibv_poll_cq(node->recv_cq, 1, &wc))
		;
	start(node);
}

static void play_packets(void)
{
	unsigned int requests = 0, receives = 0;

	n = nodes[choose(8) == 1];
	say((struct header){ HELLO }, 0, 0, true);
	say((struct header){ RESET, .token = issued }, 0, 0, true);
	listen_to_device();
	while (more_input()) {
		__u32 move = choose(16);

		if (move == 0) {
			for (int count = 1 + choose(4); count; count--)
				post_some(&requests, true);
			await_poller();
			listen_to_device();
		} else if (move == 1) {
			next_psn += choose(16) - 8;
		} else if (move < 4) {
			post_some(&receives, false);
			request();
		} else if (move < 9) {
			request();
		} else if (move < 12) {
			report();
		} else if (move < 14) {
			answer();
		} else {
			__u8 kind = choose_from(ECHO, ECHO, READ_REFUSED, RESET, HELLO);

			say((struct header){ kind, 0, reading.psn, issued, choose(8) }, 0, 0,
			    false);
		}
	}
	restart(n);
}

static struct sockaddr_in socket_address(const struct port *port)
{
	return (struct sockaddr_in){ AF_INET, htons(PORT), { *(__u32 *)(port->gid.raw + 12) } };
}

/* Port B's address is this program's own. */
CASE(packets)
{
	struct sockaddr_in from = socket_address(&port_b);
	struct node stranger;

	device = socket_address(&port_a);
	wire = socket(AF_INET, SOCK_DGRAM, 0);
	check_eq(bind(wire, (struct sockaddr *)&from, sizeof(from)), 0);
	nodes[0] = open_node(&port_a, .depth = DEPTH, .limited = true, .rnr_retry = 1);
	nodes[1] = open_node(&port_a, .depth = DEPTH, .ud = true, .sibling = nodes[0]);
	stranger = *nodes[0];
	stranger.port = &port_b;
	target = aim(nodes[0], &stranger);
	fuzz(play_packets);
}

static struct ring {
	__u32 *doorbell;
	void *slots;
} recv_ring, send_ring;

static void ring(struct ring *r, __u32 count)
{
	/* At most a few rings' worth, or this one count would be most of the run. */
	if (choose(32) == 1)
		distort(&count, 1);
	__atomic_store_n(r->doorbell, count, __ATOMIC_SEQ_CST);
}

static struct tern_efa_sge choose_range(void)
{
	return (struct tern_efa_sge){ choose_length(), n->mr->lkey, (uintptr_t)n->memory };
}

static void write_request(struct tern_efa_send *slot)
{
	struct efadv_ah_attr ah;
	struct tern_efa_send entry = {
		.control = choose_from(0, TERN_EFA_SEND_IMM, TERN_EFA_SEND_INLINE,
				       TERN_EFA_OPCODE_READ, TERN_EFA_OPCODE_WRITE,
				       TERN_EFA_OPCODE_WRITE | TERN_EFA_SEND_IMM,
				       TERN_EFA_OPCODE_WRITE | TERN_EFA_SEND_INLINE),
		.qpn = target.qpn, .count = choose_from(1, 1, 2, 0), .qkey = QKEY,
		.sge = { choose_range(), choose_range() },
	};

	check_eq(efadv_query_ah(target.ah, &ah, sizeof(ah)), 0);
	entry.ah = ah.ahn;
	if (entry.control & TERN_EFA_OPCODE_MASK)
		entry.sge[0] = (struct tern_efa_sge){ entry.sge[1].length, target.rkey,
						      target.memory };
	distort(&entry, sizeof(entry));
	*slot = entry;
}

/* The node sends to itself, so its receives are read too. The provider never sees its CQs. */
static void play_rings(void)
{
	__u32 count = 0;

	while (more_input()) {
		for (int batch = 1 + choose(32); batch && more_input(); batch--, count++) {
			struct tern_efa_recv entry = {
				(uintptr_t)n->memory, 0, 2 * choose_length(),
				n->mr->lkey | (choose(4) == 1 ? 0 : TERN_EFA_RECV_LAST),
			};

			distort(&entry, sizeof(entry));
			((struct tern_efa_recv *)recv_ring.slots)[count % (2 * DEPTH)] = entry;
			write_request((struct tern_efa_send *)send_ring.slots + count % DEPTH);
		}
		ring(&recv_ring, count);
		ring(&send_ring, count);
		await_poller();
	}
	set_state(n, IBV_QPS_RESET);
	start(n);
}

CASE(rings)
{
	n = open_node(&port_a, .depth = DEPTH, .limited = true);
	check_eq(nr_mappings, 8);
	recv_ring = (struct ring){ mappings[4], mappings[5] };
	send_ring = (struct ring){ mappings[6], mappings[7] };
	target = aim(n, n);
	fuzz(play_rings);
}
