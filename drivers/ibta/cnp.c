// SPDX-License-Identifier: GPL-2.0-only
/*
 * RoCE's congestion notification packets (CNPs), which carry DCQCN's signal from the receiver of an
 * ECN mark back to the sender.
 */
#include <tern/packet/pacer.h>

#include "ibta.h"

#define CNP_PAYLOAD	16
#define DSCP_SHIFT	2

/* Notes that a marked packet has come to the side that sends @flow. CNPs are rate-limited. */
void tern_cnp_owe(struct tern_flow *flow)
{
	const struct tern_dcqcn_settings *settings = flow->link->ops->dcqcn;
	u32 now = ktime_to_us(ktime_get());

	if (READ_ONCE(settings->np_enable) &&
	    now - flow->last_cnp >= READ_ONCE(settings->cnp_interval)) {
		flow->last_cnp = now;
		flow->cnp_owed = true;
	}
}

/* A CNP has its own DSCP and priority, so that it bypasses the congested queue. */
void tern_cnp_send(struct tern_hca_qp *q, struct tern_flow *flow)
{
	const struct tern_dcqcn_settings *settings = flow->link->ops->dcqcn;
	u8 tclass = flow->tclass, priority = flow->priority;
	static const u8 zeros[CNP_PAYLOAD];
	struct tern_burst burst;
	struct tern_packet pkt;

	tern_burst_begin(&burst, flow, q->slice_budget);
	if (!tern_burst_admit(&burst, true))
		return;

	tern_packet_init(&pkt, q);
	tern_packet_set_opcode(&pkt, TERN_OPCODE_CNP);
	pkt.psn = 0;
	tern_burst_add_control(&burst, &pkt, zeros, sizeof(zeros));

	flow->tclass = READ_ONCE(settings->cnp_dscp) << DSCP_SHIFT;
	flow->priority = READ_ONCE(settings->cnp_priority);
	tern_burst_end(&burst);
	flow->tclass = tclass;
	flow->priority = priority;

	flow->cnp_owed = false;
	tern_count(q->qp.dev, TERN_NP_CNP_SENT);
}

/* A CNP does not say whether a request or a READ response was marked, so both flows slow down. */
static bool cnp_slow_down(struct tern_hca_qp *q)
{
	bool handled = tern_pacer_slow_down(q->req.flow, tern_mtu(q));

	spin_lock(&q->qp.rq.side.lock);
	handled &= tern_pacer_slow_down(q->resp.flow, tern_mtu(q));
	spin_unlock(&q->qp.rq.side.lock);
	return handled;
}

/* Takes a CNP. The caller has locked the send side. */
void tern_cnp_receive(struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	if (pkt->payload_len != CNP_PAYLOAD)
		tern_control_drop(q, pkt);
	else if (READ_ONCE(q->req.flow->link->ops->dcqcn->rp_enable) && cnp_slow_down(q))
		tern_count(q->qp.dev, TERN_RP_CNP_HANDLED);
	else
		tern_count(q->qp.dev, TERN_RP_CNP_IGNORED);
}
