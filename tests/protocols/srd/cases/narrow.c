// SPDX-License-Identifier: GPL-2.0-only
/* Paths that cannot carry the ports' longest packets. The routers are "left" and "right". */
#include <stdio.h>

#include "node.h"
#include "why.h"

#define SET_MTU(mtu) \
	shell("ip -n left link set dev p0 mtu " #mtu " && ip -n right link set dev p0 mtu " #mtu)

#define TOO_LONG 1400
#define FITS 1200

/* Far below the 10 s after which a session gives up. */
#define PROMPT_MS 4000
#define UNNOTICED_MS 1000

/* Another QP exchanges small messages and READs until @n has had so many completions. */
static void expect_beside_small_ones(struct node *n, unsigned int count,
				     enum tern_efa_status status)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	__u64 since = now_ms(), slowest = 0;
	struct target to = aim(a, b);
	struct ibv_wc wc;

	while (count) {
		__u64 start = now_ms();

		exchange(a, b, &to, 10);
		post_read(a, &to, 1, 0, 10);
		expect_completion(a->send_cq, 1, TERN_EFA_OK);
		if (now_ms() - start > slowest)
			slowest = now_ms() - start;
		for (; count && poll_once(n->send_cq, &wc); count--)
			check_eq(wc.vendor_err, status);
		check(now_ms() - since < PROMPT_MS);
	}
	printf("# it took %llu ms, and the slowest small ones %llu\n", now_ms() - since, slowest);
	check(slowest < UNNOTICED_MS);
}

CASE(only_the_long_message_fails)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b);

	SET_MTU(1500);
	exchange(a, b, &to, TOO_LONG);
	SET_MTU(1300);
	post_send(a, &to, 1, 0, TOO_LONG);
	expect_beside_small_ones(a, 1, TERN_EFA_BAD_REMOTE_LENGTH);
	exchange(a, b, &to, FITS);

	SET_MTU(1500);
	exchange(a, b, &to, TOO_LONG);
	expect_why("the path to %s %s", address_text(&port_b),
		   "carries short packets, but keeps losing a SEND of 1,400 bytes; check the MTU of each link on the way");
}

/* More than can be open at once, each in a burst with one that fits. */
CASE(many_long_messages_fail_among_shorter_ones)
{
	struct node *a = open_node(&port_a, .depth = 2048), *b = open_node(&port_b, .depth = 2048);
	struct target to = aim(a, b);
	unsigned int count = 1000;

	SET_MTU(1300);
	for (unsigned int i = 0; i < 2 * count; i++) {
		post_receive(b, 0, 0, TOO_LONG);
		post_send(a, &to, i, 0, i % 2 ? FITS : TOO_LONG);
	}
	for (unsigned int i = 0; i < 2 * count; i++) {
		struct ibv_wc wc = next_completion(a->send_cq);

		check_eq(wc.vendor_err, wc.wr_id % 2 ? TERN_EFA_OK : TERN_EFA_BAD_REMOTE_LENGTH);
	}
	for (unsigned int i = 0; i < count; i++)
		check_eq(expect_completion(b->recv_cq, 0, TERN_EFA_OK).byte_len, FITS);
	expect_no_completion(b->recv_cq);
}

CASE(reads_get_shorter_answers)
{
	struct node *a = open_node(&port_a, .memory = MIB), *b = open_node(&port_b, .memory = MIB);
	struct target from = aim(a, b);

	SET_MTU(1300);
	random_fill(b->memory, MIB);
	post_read(a, &from, 1, 0, TOO_LONG);
	post_read(a, &from, 1, TOO_LONG, MIB - TOO_LONG);
	expect_beside_small_ones(a, 2, TERN_EFA_OK);
	check(!memcmp(a->memory, b->memory, MIB));
}

/* On a slow link, so that the change comes in the middle. */
CASE(a_read_survives_a_path_that_narrows)
{
	struct node *a = open_node(&port_a, .memory = MIB), *b = open_node(&port_b, .memory = MIB);
	struct target from = aim(a, b);

	SET_MTU(1500);
	random_fill(b->memory, MIB);
	post_read(a, &from, 1, 0, MIB);
	SET_MTU(1300);
	expect_completion(a->send_cq, 1, TERN_EFA_OK);
	check(!memcmp(a->memory, b->memory, MIB));
}

CASE(writes_get_shorter_packets)
{
	struct node *a = open_node(&port_a, .memory = MIB), *b = open_node(&port_b, .memory = MIB);
	__u64 before = read_counter(b, "rdma_write_recv_bytes");
	struct target to = aim_write(a, b);

	SET_MTU(1300);
	random_fill(a->memory, MIB);
	post_receive(b, 1, 0, 0);
	post_receive(b, 1, 0, 0);
	post_write_imm(a, &to, 1, 0, TOO_LONG);
	post_write_imm(a, &to, 1, TOO_LONG, 3000);
	post_write(a, &to, 1, TOO_LONG + 3000, MIB - TOO_LONG - 3000);
	expect_beside_small_ones(a, 3, TERN_EFA_OK);
	check(!memcmp(a->memory, b->memory, MIB));
	check_eq(read_counter(b, "rdma_write_recv_bytes") - before, MIB);
	expect_completion(b->recv_cq, 1, TERN_EFA_OK);
	expect_completion(b->recv_cq, 1, TERN_EFA_OK);
}

/* Likewise on a slow link. No byte is placed twice, although some are sent under two PSNs. */
CASE(a_write_survives_a_path_that_narrows)
{
	struct node *a = open_node(&port_a, .memory = MIB), *b = open_node(&port_b, .memory = MIB);
	__u64 before = read_counter(b, "rdma_write_recv_bytes");
	struct target to = aim_write(a, b);

	SET_MTU(1500);
	random_fill(a->memory, MIB);
	post_receive(b, 1, 0, 0);
	post_write_imm(a, &to, 2, 0, MIB);
	SET_MTU(1300);
	expect_write(b, 1, 2, MIB);
	check(!memcmp(a->memory, b->memory, MIB));
	check_eq(read_counter(b, "rdma_write_recv_bytes") - before, MIB);
}
