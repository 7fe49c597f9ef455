// SPDX-License-Identifier: GPL-2.0-only
/* What one QP does costs no other QP its progress, although they share a session and a device. */
#include <stdio.h>

#include "node.h"

#define DEEPEST 4096

static void flood(struct node *from, const struct target *to, unsigned int count, __u32 length)
{
	for (unsigned int i = 0; i < count; i++)
		post_send(from, to, 0, 0, length);
}

/* How long a message takes to arrive, once the receive that it has been waiting for is there. */
static __u64 time_retry(struct node *from)
{
	struct node *late = open_node(&port_b);
	struct target to = aim(from, late);
	__u64 since;

	post_send(from, &to, 1, 0, 10);
	usleep(QUIET_MS * 1000);
	since = now_ms();
	post_receive(late, 2, 0, 10);
	expect_completion(late->recv_cq, 2, TERN_EFA_OK);
	since = now_ms() - since;
	expect_completion(from->send_cq, 1, TERN_EFA_OK);
	printf("# the retry took %llu ms\n", since);
	return since;
}

static __u64 refusals_per_second(const struct node *n)
{
	__u64 since = now_ms(), before = read_counter(n, "out_of_buffer");

	usleep(QUIET_MS * 1000);
	return (read_counter(n, "out_of_buffer") - before) * 1000 / (now_ms() - since);
}

CASE(retry_beside_sends_that_wait)
{
	struct node *deaf = open_node(&port_b, .depth = DEEPEST), *a = NULL;
	unsigned int qps = 12, waiting = DEEPEST - 1;
	__u64 since = now_ms();

	for (unsigned int i = 0; i < qps; i++) {
		struct target to;

		a = open_node(&port_a, .depth = DEEPEST);
		to = aim(a, deaf);
		flood(a, &to, waiting, 8);
	}
	/* Until each has had its first tries, which come quickly. */
	while (read_counter(deaf, "out_of_buffer") < qps * waiting ||
	       refusals_per_second(deaf) > 25000)
		check(keep_waiting(since, 3 * PATIENCE_MS));

	/* From another QP, and from one of those, to another destination. */
	check(time_retry(open_node(&port_a)) < 500);
	check(time_retry(a) < 500);

	/* Each QP tries one message every 10 ms, not all that it has. */
	check(refusals_per_second(deaf) < qps * 200);
}

CASE(sends_that_wait_all_arrive_in_the_end)
{
	struct node *a = open_node(&port_a, .depth = 1024), *b = open_node(&port_b, .depth = 256);
	struct target to = aim(a, b);
	__u64 since;

	flood(a, &to, 1024, 8);
	usleep(QUIET_MS * 1000);
	since = now_ms();
	for (int batch = 0; batch < 4; batch++) {
		for (int i = 0; i < 256; i++)
			post_receive(b, 1, 0, 8);
		for (int i = 0; i < 256; i++) {
			expect_completion(b->recv_cq, 1, TERN_EFA_OK);
			expect_completion(a->send_cq, 0, TERN_EFA_OK);
		}
	}
	/* One for each rest would take 10 s. */
	check(now_ms() - since < 5000);
}

/* On a slow link. The two QPs' numbers end in the same bits, in case a hash goes by those. */
CASE(message_passes_another_qps_backlog)
{
	struct node *bulk = open_node(&port_a, .depth = DEEPEST), *a;
	struct node *sink = open_node(&port_b, .depth = DEEPEST), *b = open_node(&port_b);
	struct target to_sink = aim(bulk, sink), to;
	unsigned int before = 0;
	struct ibv_wc wc;

	do
		a = open_node(&port_a, .sibling = bulk);
	while ((a->qp->qp_num ^ bulk->qp->qp_num) & 15);
	to = aim(a, b);
	for (int i = 0; i < DEEPEST; i++)
		post_receive(sink, 0, 0, 1400);
	flood(bulk, &to_sink, DEEPEST, 1400);
	expect_completion(sink->recv_cq, 0, TERN_EFA_OK);

	exchange(a, b, &to, 10);
	while (poll_once(sink->recv_cq, &wc))
		before++;
	printf("# %u of the backlog came first\n", before);
	check(before < DEEPEST * 3 / 4);
}

/* On a slow link. */
CASE(message_passes_another_qps_write_backlog)
{
	struct node *bulk = open_node(&port_a, .memory = 16 * MIB), *a = open_node(&port_a);
	struct node *sink = open_node(&port_b, .memory = 16 * MIB), *b = open_node(&port_b);
	struct target to_sink = aim_write(bulk, sink), to = aim_write(a, b);
	struct ibv_wc wc;

	post_write(bulk, &to_sink, 0, 0, 16 * MIB);
	for (__u64 since = now_ms(); !read_counter(sink, "rdma_write_recv_bytes");)
		check(keep_waiting(since, PATIENCE_MS));
	exchange(a, b, &to, 10);
	post_write(a, &to, 1, 0, 10000);
	expect_completion(a->send_cq, 1, TERN_EFA_OK);
	check(!poll_once(bulk->send_cq, &wc));
}

/* A handle for an address in 198.18.0.0/16, where nobody is. */
static struct target nowhere(struct node *from, unsigned int number)
{
	struct node nobody = *from;
	struct port port = port_b;

	memcpy(&port.gid.raw[12], (__u8[]){ 198, 18, number >> 8, number }, 4);
	nobody.port = &port;
	return aim(from, &nobody);
}

static __u64 memory_charged(void)
{
	FILE *file = fopen("/sys/fs/cgroup/srd/memory.current", "r");
	__u64 bytes;

	check(file);
	check_eq(fscanf(file, "%llu", &bytes), 1);
	fclose(file);
	return bytes;
}

/* In the cgroup "srd". */
CASE(dead_addresses_cost_only_their_sender)
{
	struct node *qps[] = { open_node(&port_a, .depth = DEEPEST),
			       open_node(&port_a, .depth = DEEPEST) };
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b), back = aim(b, a);
	static struct target dead[4200];
	__u64 before, start, since, greetings;

	for (unsigned int i = 0; i < ARRAY_SIZE(dead); i++)
		dead[i] = nowhere(qps[i % 2], i + 1);
	before = memory_charged();
	start = now_ms();
	for (unsigned int i = 0; i < ARRAY_SIZE(dead); i++)
		post_send(qps[i % 2], &dead[i], i, 0, 10);
	since = now_ms();
	while (memory_charged() < before + ARRAY_SIZE(dead) * 2 * KIB && keep_waiting(since, 5000))
		;

	since = now_ms();
	exchange(a, b, &to, 10);
	exchange(b, a, &back, 10);
	printf("# two exchanges took %llu ms\n", now_ms() - since);
	check_eq(read_counter(a, "peers_refused"), 0);
	check(memory_charged() > before + ARRAY_SIZE(dead) * 2 * KIB);

	/* After its first HELLOs, a QP sends about four in a millisecond. */
	usleep(500000);
	greetings = read_counter(a, "sent_pkts") + read_counter(a, "tx_dropped");
	printf("# %llu greetings in %llu ms\n", greetings, now_ms() - start);
	check(greetings < 2 * ARRAY_SIZE(dead) + 4 * ARRAY_SIZE(qps) * (now_ms() - start));
}

CASE(a_pd_has_all_handle_numbers_to_itself)
{
	struct node *greedy = open_node(&port_a), *a = open_node(&port_a), *b = open_node(&port_b);
	struct ibv_device_attr attr;
	struct target to;

	check_eq(ibv_query_device(a->context, &attr), 0);
	for (int i = 0; i < attr.max_ah; i++)
		nowhere(greedy, i);
	to = aim(a, b);
	exchange(a, b, &to, 10);
}
