// SPDX-License-Identifier: GPL-2.0-only
/* Cuts a run into wide packets. wide.h explains both terms. */
#include <tern/packet/fault.h>

#include "wide.h"

/* Widths are multiples of this, which suits the vectors that copy the payloads. */
#define WIDTH_STEP	32

/* A run of this many standard packets is worth a burst of its own. */
#define LONG_RUN	8

/* Returns the widest payload that this host lets a flow send, or 0 if that would gain little. */
u32 tern_wide_room(const struct tern_hca_qp *q, struct tern_flow *flow)
{
	u32 len = tern_flow_hca(flow)->ops->widest_packet(flow, tern_mtu(q));
	u32 overhead = TERN_WIDE_HEADER_LEN + TERN_ICRC_LEN;

	if (len < overhead + tern_mtu(q) + tern_mtu(q) / 8)
		return 0;
	return round_down(min_t(u32, len - overhead, TERN_MAX_WIDE_PAYLOAD), WIDTH_STEP);
}

/* Returns the payload of the wide packets that a flow may send now on its present path, or 0. */
u32 tern_wide_width(const struct tern_hca_qp *q, struct tern_flow *flow)
{
	const struct tern_wide *wide = flow->wide;

	if (!wide || !wide->width || flow->entropy != wide->entropy || !tern_flow_joins(flow) ||
	    tern_packets_may_suffer(q->qp.dev, TERN_OUTBOUND))
		return 0;
	return wide->width <= tern_wide_room(q, flow) ? wide->width : 0;
}

/*
 * A short packet ends its burst, and a message is often followed by a short SEND. So a run that
 * ends a message is cut into equal packets if a little padding achieves that. Returns the grains
 * of padding for the last packet, and lowers the run's width.
 */
static u8 wide_equalize(const struct tern_hca_qp *q, struct tern_run *run, u32 reth_len)
{
	u32 len = round_up(reth_len + run->len, 4), packets = DIV_ROUND_UP(len, run->width);
	u32 width = round_up(DIV_ROUND_UP(len, packets), TERN_WIDE_GRAIN);
	u32 fill = packets * width - len;

	if (packets == 1 || width < reth_len + tern_mtu(q) || fill % TERN_WIDE_GRAIN ||
	    fill > TERN_MAX_PAD)
		return 0;
	run->width = width;
	return fill / TERN_WIDE_GRAIN;
}

/*
 * Sends a run. @model has the PSN and the operands of its first packet, and the flags of its last.
 * Returns 0, or the error of reading @buf. In that case, @run->len is lowered to what was sent.
 */
int tern_wide_send(struct tern_hca_qp *q, struct tern_burst *burst, const struct tern_packet *model,
		   const struct tern_buffer *buf, struct tern_run *run)
{
	bool write = run->operation == IB_OPCODE_RDMA_WRITE_MIDDLE;
	u32 reth_len = run->first && write ? TERN_RETH_LEN : 0;
	u32 packets = tern_packet_count(run->len, q->mtu_shift);
	u32 budget = burst->budget - min(packets, burst->budget), done = 0, sent = 0;
	u8 fill = run->last ? wide_equalize(q, run, reth_len) : 0;
	struct tern_packet pkt = *model;
	int added = 0;

	if (q->service != TERN_OPCODE_XRC || run->operation == IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE)
		pkt.srqn = 0;

	for (; done < run->len; done += added * pkt.payload_len, sent += added) {
		bool first = run->first && !done;
		u32 room = run->width - (first ? reth_len : 0), left = run->len - done;
		bool ends = left <= room;

		tern_packet_set_opcode(&pkt, TERN_OPCODE_WIDE |
				       tern_operation_at(run->operation, first, ends && run->last));
		pkt.psn = model->psn + (done >> q->mtu_shift);
		pkt.grain = (done & (tern_mtu(q) - 1)) / TERN_WIDE_GRAIN;
		pkt.payload_len = min(left, room);
		pkt.fill = ends ? fill : 0;
		pkt.solicited = ends && model->solicited;
		pkt.ack_request = ends && model->ack_request;
		pkt.ack_flags = ends ? model->ack_flags : 0;

		added = tern_burst_add_batch(burst, &pkt, first || ends ? 1 : (left - 1) / room,
					     buf, run->offset + done);
		if (added < 0)
			break;
	}
	tern_count_add(q->qp.dev, TERN_SENT_WIDE_PKTS, sent);

	/* The budget counts standard packets. Its remainder must not cut the next run short. */
	burst->budget = packets >= LONG_RUN && budget < packets ? 0 : min(burst->budget, budget);
	run->len = done;
	return min(added, 0);
}

void tern_wide_free(struct tern_flow *flow)
{
	if (flow->wide)
		kfree(flow->wide->carry);
	kfree(flow->wide);
	flow->wide = NULL;
}
