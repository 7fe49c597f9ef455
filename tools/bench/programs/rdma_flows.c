// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every message has the same source and the same target, which are compared at the end. Besides,
 * one message of each tick is a sample: it has other bytes, and goes to a target of its own that
 * was cleared for it. So the data is checked all along, and no QP has to drain for the check.
 */
#include <pthread.h>
#include <sched.h>

#include "link.h"
#include "payload.h"
#include "rdma_flows.h"

#define LARGE_BYTES 4096
#define DEPTH 16
#define SMALL_DEPTH 128
/* Messages that fit inline are posted in batches, of which only the last request is signalled. */
#define SMALL_BATCH 32
#define RECEIVES 512
#define POLL_BATCH 64
#define SAMPLE_OFFSET 64
/* A wr_id is the flow's number, with this flag if its batch ends in the sample. */
#define HAS_SAMPLE 0x100

struct flow {
	struct ibv_qp *qp, *far_qp;
	int receives;
};

struct rdma_flows rdma;

static struct flow flows[MAX_FLOWS];
static enum ibv_wr_opcode opcode;
static size_t bytes;
static int depth, batch;
static struct ibv_cq *cq;
static struct ibv_mr *source, *target, *sample_target;
static enum { SAMPLE_NONE, SAMPLE_WANTED, SAMPLE_POSTED, SAMPLE_COMPLETE } sample;
static bool target_is_written;

static struct ibv_sge sge_at(const struct ibv_mr *region, size_t offset)
{
	return (struct ibv_sge){ (uintptr_t)region->addr + offset, bytes, region->lkey };
}

/* SRD keeps no order, so there the sample's receive may get another SEND. */
static size_t sample_offset(void)
{
	return opcode == IBV_WR_SEND && link_is_srd() ? 0 : SAMPLE_OFFSET;
}

static void take_receives(struct flow *flow)
{
	struct ibv_wc completions[POLL_BATCH];

	flow->receives -= poll_cq(flow->far_qp->recv_cq, completions, POLL_BATCH);
}

static void post_receive(struct flow *flow, const struct ibv_mr *region)
{
	struct ibv_sge sge = sge_at(region, 0);
	struct ibv_recv_wr *bad, request = { .sg_list = &sge, .num_sge = 1 };

	/* On iWARP, SENDs complete before they have arrived. */
	while (flow->receives == RECEIVES) {
		take_receives(flow);
		if (flow->receives == RECEIVES)
			sched_yield();
	}
	flow->receives++;
	must(!ibv_post_recv(flow->far_qp, &request, &bad));
}

static void *keep_receiving(void *flow_to_serve)
{
	struct flow *flow = flow_to_serve;

	pin_to(1);
	for (;;) {
		take_receives(flow);
		while (flow->receives < RECEIVES)
			post_receive(flow, target);
	}
	return NULL;
}

static void describe(struct ibv_send_wr *request, struct ibv_sge *sge, bool is_sample)
{
	struct ibv_mr *to = is_sample ? sample_target : target;
	size_t offset = is_sample ? sample_offset() : 0;

	*request = (struct ibv_send_wr){ .sg_list = sge, .num_sge = 1, .opcode = opcode };
	if (opcode == IBV_WR_RDMA_READ) {
		*sge = sge_at(to, 0);
		request->wr.rdma.remote_addr = (uintptr_t)source->addr + offset;
		request->wr.rdma.rkey = source->rkey;
	} else {
		*sge = sge_at(source, offset);
		request->wr.rdma.remote_addr = (uintptr_t)to->addr;
		request->wr.rdma.rkey = to->rkey;
		request->send_flags = bytes <= PING_BYTES ? IBV_SEND_INLINE : 0;
	}
}

static void post_batch(int index)
{
	bool has_sample = sample == SAMPLE_WANTED;
	struct ibv_send_wr requests[SMALL_BATCH];
	struct flow *flow = &flows[index];
	struct ibv_sge sges[SMALL_BATCH];

	if (has_sample)
		sample = SAMPLE_POSTED;
	for (int i = 0; i < batch; i++) {
		struct ibv_send_wr *request = &requests[i];
		bool is_last = i == batch - 1;

		describe(request, &sges[i], is_last && has_sample);
		if (opcode == IBV_WR_SEND && !rdma.receiver_polls)
			post_receive(flow, is_last && has_sample ? sample_target : target);
		request->wr_id = index | (has_sample ? HAS_SAMPLE : 0);
		if (is_last)
			request->send_flags |= IBV_SEND_SIGNALED;
		if (rdma.in_lists && !is_last)
			request->next = request + 1;
		else
			link_post(flow->qp, rdma.in_lists ? requests : request);
	}
}

static void open_flow(struct flow *flow)
{
	struct ibv_qp_init_attr near = qp_attributes(cq, depth);
	struct ibv_qp_init_attr far = qp_attributes(new_cq(&server, 2 * RECEIVES), 1);

	near.cap.max_inline_data = bytes <= PING_BYTES ? bytes : 0;
	far.cap.max_recv_wr = opcode == IBV_WR_SEND ? RECEIVES : 1;
	flow->qp = link_new_qp(&client, &near);
	flow->far_qp = link_new_qp(&server, &far);
	link_connect(flow->qp, flow->far_qp);
}

/* Takes the words from write|read|send on. Returns the descriptor that announces completions. */
int open_rdma_flows(char **addresses, char **words)
{
	bool reads = !strcmp(words[0], "read");

	if (!strcmp(words[0], "send"))
		opcode = IBV_WR_SEND;
	else
		opcode = reads ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE;
	bytes = positive(words[1]);
	link_open(addresses, words + 2);
	depth = bytes < LARGE_BYTES ? SMALL_DEPTH : DEPTH;
	batch = bytes <= PING_BYTES && !link_is_srd() ? SMALL_BATCH : 1;

	cq = new_waking_cq(&client, rdma.count * depth);
	if (!rdma.polls)
		must(!ibv_req_notify_cq(cq, 0));
	source = new_region(reads ? &server : &client, bytes + SAMPLE_OFFSET);
	target = new_region(reads ? &client : &server, bytes);
	sample_target = new_region(reads ? &client : &server, bytes);
	fill_payload(source->addr, source->length);
	for (int i = 0; i < rdma.count; i++)
		open_flow(&flows[i]);
	return cq->channel->fd;
}

void start_rdma_flows(void)
{
	for (int i = 0; rdma.receiver_polls && i < rdma.count; i++) {
		pthread_t thread;

		while (flows[i].receives < RECEIVES)
			post_receive(&flows[i], target);
		must(!pthread_create(&thread, NULL, keep_receiving, &flows[i]));
	}
	if (rdma.receiver_polls)
		pin_to(0);
	for (int i = 0; i < rdma.count * depth / batch; i++)
		post_batch(i % rdma.count);
}

static void take_event(void)
{
	struct ibv_cq *woken;
	void *context;

	must(!ibv_get_cq_event(cq->channel, &woken, &context));
	ibv_ack_cq_events(cq, 1);
}

/* Replaces the requests that have completed, and returns how many completions there were. */
static int replace_completed(void)
{
	static struct ibv_wc completions[MAX_FLOWS * SMALL_DEPTH];
	int count = ibv_poll_cq(cq, rdma.count * depth, completions);

	must(count >= 0);
	for (struct ibv_wc *wc = completions; wc < completions + count; wc++) {
		int index = wc->wr_id & ~HAS_SAMPLE;

		if (wc->status != IBV_WC_SUCCESS) {
			rdma.delivered[index] = -1;
			continue;
		}
		if (wc->wr_id & HAS_SAMPLE)
			sample = SAMPLE_COMPLETE;
		else
			target_is_written = true;
		rdma.delivered[index] += batch * bytes;
		post_batch(index);
	}
	return count;
}

/*
 * Unless the program polls, an event must be waiting. As an event loop should, this empties the CQ
 * before it arms the CQ again, but gives the rest of the program a turn after a queue's depth.
 */
void serve_rdma_flows(void)
{
	if (!rdma.polls) {
		int count = 1;

		take_event();
		for (int left = depth / batch; left > 0 && count; left -= count)
			count = replace_completed();
		must(!ibv_req_notify_cq(cq, 0));
	}
	replace_completed();
}

/* Checks the sample if it has completed, and then asks for the next. */
void check_rdma_sample(void)
{
	if (sample == SAMPLE_COMPLETE) {
		expect_payload(sample_target->addr, source->addr + sample_offset(), bytes);
		memset(sample_target->addr, 0, bytes);
		sample = SAMPLE_NONE;
	}
	if (sample == SAMPLE_NONE && !rdma.receiver_polls)
		sample = SAMPLE_WANTED;
}

void check_rdma_target(void)
{
	if (target_is_written)
		expect_payload(target->addr, source->addr, bytes);
}

/* Returns the bytes a second at which memcpy() does a message's work, once the QPs are idle. */
double time_memcpy(double seconds)
{
	struct ibv_qp_attr attr = {};
	double start;
	long copies;

	for (int i = 0; i < rdma.count; i++)
		move_qp(flows[i].qp, &attr, IBV_QPS_ERR, 0);
	start = now();
	for (copies = 0; now() < start + seconds; copies += DEPTH) {
		for (int i = 0; i < DEPTH; i++) {
			memcpy(target->addr, source->addr, bytes);
			/* The compiler must not merge the copies. */
			asm volatile("" : : : "memory");
		}
	}
	return copies * bytes / (now() - start);
}
