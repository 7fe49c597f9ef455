// SPDX-License-Identifier: GPL-2.0-only
/* Each message arrives once and whole, in whatever order. */
#include <endian.h>
#include <stdio.h>
#include <sys/mman.h>

#include "node.h"

#define DEPTH 1024

static __u32 length_of(__u32 number, __u32 longest)
{
	/* Runs of one length make bursts. */
	return sizeof(number) + (number / 50 * 2654435761U >> 8) % (longest - sizeof(number) + 1);
}

static void write_message(__u8 *to, __u32 number, __u32 length)
{
	memcpy(to, &number, sizeof(number));
	memset(to + sizeof(number), number * 7 + 1, length - sizeof(number));
}

static __u32 check_message(const __u8 *message, __u32 length, __u32 longest)
{
	static __u8 wanted[16 * KIB];
	__u32 number;

	memcpy(&number, message, sizeof(number));
	check_eq(length, length_of(number, longest));
	write_message(wanted, number, length);
	check(!memcmp(message, wanted, length));
	return number;
}

/* Returns how many were overtaken. */
unsigned int send_numbered(unsigned int count, __u32 longest)
{
	struct node *a = open_node(&port_a, .depth = DEPTH, .memory = DEPTH * longest);
	struct node *b = open_node(&port_b, .depth = DEPTH, .memory = DEPTH * longest);
	unsigned int posted = 0, completed = 0, received = 0, overtaken = 0, newest = 0;
	unsigned int slots[DEPTH], free_slots = 0;
	struct target to = aim(a, b);
	bool *seen = calloc(count, 1);
	__u64 moved = now_ms();

	for (; free_slots < DEPTH; free_slots++) {
		slots[free_slots] = free_slots;
		post_receive(b, free_slots, free_slots * longest, longest);
	}

	while (completed < count || received < count) {
		unsigned int before = completed + received;
		struct ibv_wc wc;

		for (; free_slots && posted < count; posted++) {
			__u32 slot = slots[--free_slots], length = length_of(posted, longest);

			write_message(a->memory + slot * longest, posted, length);
			post_send(a, &to, slot, slot * longest, length);
		}
		for (; poll_once(b->recv_cq, &wc); received++) {
			__u32 number;

			check_eq(wc.vendor_err, TERN_EFA_OK);
			number = check_message(b->memory + wc.wr_id * longest, wc.byte_len,
					       longest);
			check(number < posted && !seen[number]);
			seen[number] = true;
			overtaken += number < newest;
			newest = number > newest ? number : newest;
			post_receive(b, wc.wr_id, wc.wr_id * longest, longest);
		}
		for (; poll_once(a->send_cq, &wc); completed++) {
			check_eq(wc.vendor_err, TERN_EFA_OK);
			slots[free_slots++] = wc.wr_id;
		}

		if (completed + received != before)
			moved = now_ms();
		else if (!keep_waiting(moved, 3 * PATIENCE_MS))
			fail("%u completed and %u received", completed, received);
	}
	expect_no_completion(b->recv_cq);
	return overtaken;
}

/*
 * Each WRITE has a slot to itself, and every other one has immediate data. A slot is checked and
 * wiped at the first sign that its WRITE is done, and must still be clean at the end.
 */
void write_numbered(unsigned int count, __u32 longest)
{
	struct node *a = open_node(&port_a, .memory = count * longest);
	struct node *b = open_node(&port_b, .memory = count * longest, .depth = DEPTH);
	unsigned int posted = 0, completed = 0, announced = 0;
	__u32 *lengths = calloc(count, sizeof(*lengths));
	struct target to = aim_write(a, b);
	__u64 moved = now_ms();

	for (int i = 0; i < 24; i++)
		post_receive(b, 0, 0, 0);
	while (completed < count || announced < count / 2) {
		struct ibv_wc wc;
		size_t number;

		for (; posted < count && posted - completed < a->options.depth; posted++) {
			lengths[posted] = 1 + random_below(random_below(3) ? longest : 2000);
			random_fill(a->memory + posted * longest, lengths[posted]);
			(posted % 2 ? post_write_imm : post_write)(a, &to, posted, posted * longest,
								   lengths[posted]);
		}
		if (poll_once(b->recv_cq, &wc)) {
			number = be32toh(wc.imm_data);
			check(number < posted && number % 2);
			check_eq(wc.byte_len, lengths[number]);
			post_receive(b, 0, 0, 0);
			announced++;
		} else if (poll_once(a->send_cq, &wc)) {
			check_eq(wc.vendor_err, TERN_EFA_OK);
			number = wc.wr_id;
			completed++;
			if (number % 2)
				continue;
		} else {
			if (!keep_waiting(moved, 3 * PATIENCE_MS))
				fail("%u completed and %u announced", completed, announced);
			continue;
		}
		check_eq(wc.vendor_err, TERN_EFA_OK);
		check(!memcmp(a->memory + number * longest, b->memory + number * longest,
			      lengths[number]));
		memset(b->memory + number * longest, 0, lengths[number]);
		lengths[number] = 0;
		moved = now_ms();
	}
	expect_no_completion(b->recv_cq);
	check(is_filled(b->memory, 0, count * longest));
}

CASE(the_longest_write)
{
	__u32 length = 1024 * MIB, piece = 2 * MIB;
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct node *nodes[] = { a, b };
	struct target to;

	/* Each region is one piece of memory, mapped over and over. */
	for (int i = 0; i < 2; i++) {
		struct node *n = nodes[i];
		int fd = memfd_create("piece", 0);

		check_eq(ftruncate(fd, piece), 0);
		n->memory = mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		for (__u32 at = 0; at < length; at += piece)
			check(mmap(n->memory + at, piece, PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED);
		n->mr = ibv_reg_mr(n->pd, n->memory, length,
				   IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
		check(n->mr);
	}
	to = aim_write(a, b);
	random_fill(a->memory, piece);
	post_receive(b, 1, 0, 0);
	post_write_imm(a, &to, 2, 0, length);
	for (__u64 since = now_ms(); !read_counter(b, "rx_write_requests"); usleep(100000))
		check(now_ms() - since < 30 * PATIENCE_MS);
	expect_write(b, 1, 2, length);
	expect_completion(a->send_cq, 2, TERN_EFA_OK);
	check_eq(read_counter(b, "rdma_write_recv_bytes"), length);
	check(!memcmp(a->memory, b->memory, piece));
}

CASE(a_few)
{
	send_numbered(200, 1400);
}

CASE(thousands)
{
	send_numbered(5000, 1400);
}

CASE(thousands_out_of_order)
{
	check(send_numbered(20000, 1400) > 200);
}

CASE(a_million_out_of_order)
{
	unsigned int overtaken = send_numbered(1000000, 200);

	printf("# %u were overtaken\n", overtaken);
	check(overtaken > 10000);
}
