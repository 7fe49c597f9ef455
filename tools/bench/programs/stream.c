// SPDX-License-Identifier: GPL-2.0-only
#include <unistd.h>

#include "payload.h"
#include "stream.h"

#define POLL_BATCH 16

static void post_write(struct stream *stream, int index)
{
	struct ibv_mr *source = stream->source, *target = stream->target;
	struct ibv_sge sge = { (uintptr_t)source->addr, source->length, source->lkey };
	struct ibv_send_wr *bad, request = {
		.wr_id = index,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)target->addr, target->rkey },
	};

	must(!ibv_post_send(stream->qps[index], &request, &bad));
}

/* Sleeps between polls, since the kernel may need the only CPU. */
static void write_once(struct stream *stream, int index)
{
	struct ibv_wc completion;

	post_write(stream, index);
	while (!poll_cq(stream->cq, &completion, 1))
		usleep(100);
}

/* Each QP has carried one message, so what is set up on first use has been. */
struct stream *new_stream(int qp_count, int depth, size_t bytes)
{
	struct stream *stream = calloc(1, sizeof(*stream));
	struct ibv_cq *unused = new_cq(&server, 1);

	must(stream);
	stream->qp_count = qp_count;
	stream->depth = depth;
	stream->qps = calloc(qp_count, sizeof(*stream->qps));
	stream->shares = calloc(qp_count, sizeof(*stream->shares));
	must(stream->qps && stream->shares);
	stream->cq = new_cq(&client, qp_count * depth);
	stream->source = new_region(&client, bytes);
	stream->target = new_region(&server, bytes);

	for (int i = 0; i < qp_count; i++) {
		stream->qps[i] = new_qp(&client, stream->cq, depth);
		connect_qps(stream->qps[i], new_qp(&server, unused, 1));
		write_once(stream, i);
	}
	fill_payload(stream->source->addr, bytes);
	return stream;
}

static void *flow(void *context)
{
	struct stream *stream = context;
	int outstanding = stream->qp_count * stream->depth;

	pin_to(stream->cpu);
	for (int i = 0; i < outstanding; i++)
		post_write(stream, i % stream->qp_count);

	while (outstanding) {
		struct ibv_wc completions[POLL_BATCH];
		int count = poll_cq(stream->cq, completions, POLL_BATCH);

		for (int i = 0; i < count; i++) {
			stream->completed++;
			if (stream->stopping) {
				outstanding--;
				continue;
			}
			stream->shares[completions[i].wr_id]++;
			post_write(stream, completions[i].wr_id);
		}
	}
	return NULL;
}

void start_stream(struct stream *stream, int cpu)
{
	stream->cpu = cpu;
	must(!pthread_create(&stream->thread, NULL, flow, stream));
}

void stop_stream(struct stream *stream)
{
	stream->stopping = true;
}

void await_stream(struct stream *stream)
{
	must(!pthread_join(stream->thread, NULL));
	expect_payload(stream->target->addr, stream->source->addr, stream->source->length);
}
