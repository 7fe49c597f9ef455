// SPDX-License-Identifier: GPL-2.0-only
/* A program that abuses the stock rxe provider's rings harms only itself. */
#include <pthread.h>
#include <stdio.h>
#include <rdma/rdma_user_rxe.h>

#include "system.h"
#include "work.h"

#define MAX_RINGS 32
#define DEPTH 8

struct ring {
	struct rxe_queue_buf *queue;
	size_t size;
};

/* Appends the rings that are mapped now and not yet among the first @count. */
static int find_rings(struct ring *rings, int count)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[256];

	check(maps);
	while (fgets(line, sizeof(line), maps)) {
		void *start, *end;
		int i = 0;

		if (!strstr(line, "/infiniband/uverbs"))
			continue;
		if (sscanf(line, "%p-%p", &start, &end) != 2)
			fail("cannot parse %s", line);
		while (i < count && rings[i].queue != start)
			i++;
		check(i < MAX_RINGS);
		if (i == count)
			rings[count++] = (struct ring){ start, end - start };
	}
	fclose(maps);
	return count;
}

CASE(new_rings_show_no_old_memory)
{
	become_nobody(MIB);
	for (int round = 0; round < 8; round++) {
		struct pair *p = create_pair(.srq = round % 2);
		struct ring rings[MAX_RINGS];
		int count = find_rings(rings, 0);

		check(count > 0);
		for (struct ring *ring = rings; ring < rings + count; ring++) {
			size_t length = ring->size - sizeof(*ring->queue);

			for (size_t i = 0; i < length; i++)
				check_eq(ring->queue->data[i], 0);
			memset(ring->queue->data, 0xa5, length);
		}
		pair_close(p);
	}
}

CASE(a_resize_keeps_as_many_completions_as_fit)
{
	struct ibv_context *context = create_pair()->a.context;
	struct ring rings[MAX_RINGS];
	int count = find_rings(rings, 0);
	struct ibv_cq *cq = ibv_create_cq(context, 140000, NULL, NULL, 0);
	struct rxe_queue_buf *queue;
	struct ibv_wc wc;

	check(cq);
	check_eq(find_rings(rings, count), count + 1);
	queue = rings[count].queue;
	for (__u32 i = 0; i < 131072; i++)
		*(__u64 *)(queue->data + (i << queue->log2_elem_size)) = i;
	queue->producer_index = 131072;
	check(ibv_resize_cq(cq, 131071));
	queue->consumer_index = 5;
	check_eq(ibv_resize_cq(cq, 131071), 0);
	for (__u32 i = 5; i < 131072; i++) {
		check_eq(ibv_poll_cq(cq, 1, &wc), 1);
		check_eq(wc.wr_id, i);
	}
	check_eq(ibv_poll_cq(cq, 1, &wc), 0);
}

/* The provider would trust the scribbled ring, so this goes straight to the kernel. */
static void ring_doorbell(struct ibv_qp *qp)
{
	struct ib_uverbs_post_send_resp response;
	struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_post_send body;
	} command = {
		{ IB_USER_VERBS_CMD_POST_SEND, sizeof(command) / 4, sizeof(response) / 4 },
		{ .response = (uintptr_t)&response, .qp_handle = qp->handle,
		  .wqe_size = sizeof(struct ibv_send_wr) },
	};

	if (write(qp->context->cmd_fd, &command, sizeof(command)) < 0)
		check(errno != EFAULT && errno != EACCES && errno != EOPNOTSUPP);
}

static __u32 consumed(struct rxe_queue_buf *queue)
{
	return __atomic_load_n(&queue->consumer_index, __ATOMIC_ACQUIRE);
}

/* A turn may go exactly once round the ring, so only another CPU is sure to see the index move. */
static unsigned long refills;

/* A slot of zeros is an unsignalled WRITE of no length. */
static void *keep_full(void *ring)
{
	struct rxe_queue_buf *queue = ring;

	move_to_cpu(1);
	for (;;) {
		__u32 index = consumed(queue);

		__atomic_store_n(&queue->producer_index, (index - 1) & queue->index_mask,
				 __ATOMIC_RELEASE);
		while (consumed(queue) == index)
			;
		__atomic_add_fetch(&refills, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

static void await_turns(struct ibv_qp *qp)
{
	__u64 start = now_ms();

	__atomic_store_n(&refills, 0, __ATOMIC_RELAXED);
	for (; !__atomic_load_n(&refills, __ATOMIC_RELAXED); ring_doorbell(qp))
		check(keep_waiting(start, PATIENCE_MS));
}

CASE(an_endless_queue_does_not_hold_its_cpu)
{
	struct ibv_send_wr empty = { .opcode = WRITE }, *bad;
	struct ring rings[MAX_RINGS], *send = rings;
	struct pair *hog, *bystander;
	pthread_t feeder;
	int count;

	become_nobody(MIB);
	move_to_cpu(0);
	hog = open_pair(.depth = 1000);
	check_eq(ibv_post_send(hog->a.qp, &empty, &bad), 0);
	for (count = find_rings(rings, 0); !send->queue->producer_index; send++)
		check(--count);
	bystander = open_pair();
	check_eq(pthread_create(&feeder, NULL, keep_full, send->queue), 0);

	/* In the second half, the requests are flushed. */
	for (int turn = 0; turn < 6; turn++) {
		if (turn == 3)
			set_state(&hog->a, IBV_QPS_ERR);
		await_turns(hog->a.qp);
		transfer(bystander, READ, 0, 3 * MTU);
	}
}

/* Light damage leaves entries plausible enough to get past the first checks. */
static void scribble(const struct ring *ring, bool lightly)
{
	struct rxe_queue_buf *queue = ring->queue;
	size_t used = (queue->index_mask + 1UL) << queue->log2_elem_size;

	if (!lightly) {
		random_fill(queue, ring->size);
		return;
	}
	for (size_t i = 0; i < used / 64; i++)
		queue->data[random_below(used)] ^= 1 << random_below(8);
	queue->producer_index = (queue->consumer_index - 1) & queue->index_mask;
}

static void expect_guards(struct side *s)
{
	accept_bytes(s, (uintptr_t)s->memory, s->size);
	check(!memcmp(s->memory - GUARD_SIZE, s->model - GUARD_SIZE, s->size + 2 * GUARD_SIZE));
}

CASE(scribbled_rings_harm_only_their_owner)
{
	struct ring rings[MAX_RINGS];
	struct pair *bystander;
	int spared;

	become_nobody(8 * MIB);
	bystander = open_pair();
	spared = find_rings(rings, 0);
	for (int round = 0; round < 18; round++) {
		struct pair *p = open_pair(.type = IBV_QPT_RC + round % 3, .depth = DEPTH,
					   .srq = round % 9 == 3 || round % 9 == 8);
		int count = find_rings(rings, spared);

		check(count > spared);
		for (unsigned int i = 0; i < 2 * DEPTH; i++)
			transfer(p, opcodes[i % nr_opcodes(p)], 0, 100);
		note("round %d", round);
		for (int pass = 0; pass < 2; pass++) {
			for (int i = spared; i < count; i++)
				scribble(&rings[i], !pass && round >= 3);
			ring_doorbell(p->a.qp);
			ring_doorbell(p->b.qp);
			ibv_req_notify_cq(p->b.recv_cq, 0);
			usleep(10000);
		}
		set_state(&p->a, IBV_QPS_ERR);
		set_state(&p->b, IBV_QPS_ERR);
		expect_guards(&p->a);
		expect_guards(&p->b);
		pair_close(p);
		transfer(bystander, SEND, 0, 3 * MTU);
	}
}
