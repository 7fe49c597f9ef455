// SPDX-License-Identifier: GPL-2.0-only
/*
 * Decides when RC uses wide packets. The requester decides for both directions, as it does all else
 * in selective repeat.
 *
 * A tunnel on the way may pass the path MTU and drop anything longer without a word. So the width
 * is found as in packetization layer path MTU discovery (RFC 8899): the requester sends a probe of
 * that size, and the responder echoes it. Nothing waits for the echo.
 *
 * Resends are always standard packets. A stray loss among wide packets that arrive leaves the width
 * alone. Any other loss may mean that the path has narrowed, and so brings standard packets back
 * until the path has been probed again. A lost wide packet loses parts of two or three PSNs. So
 * each loss puts off the next probe, and a path that loses much gets next to no wide packets.
 */
#include <tern/packet/fault.h>
#include <tern/recovery/recovery.h>

#include "../common/explain.h"
#include "width.h"

/* The first probe follows this many packets of long messages, which could have saved its cost. */
#define FIRST_INTERVAL	32U

/* Later probes follow this many packets, doubled for each earlier probe, up to 256 times. */
#define PROBE_INTERVAL	256U
#define MAX_BACKOFF	8U

/* A stray loss comes off the count as this many packets. A width ends if its count runs out. */
#define LOSS_PENALTY	40U
#define FIRST_CREDIT	(6 * LOSS_PENALTY)

/* A width that has carried this many packets' payloads undoes the backoff. */
#define LASTING		4096U

/* A probe or an echo is as long as a wide packet, but has no WETH. */
#define PROBE_EXCESS	(TERN_WIDE_HEADER_LEN - TERN_BTH_LEN)

static bool width_suits_path(const struct tern_hca_qp *q)
{
	const struct tern_recovery *r = q->req.recovery;

	/* Wide packets that change places lose the standard packets that they share. */
	return r && !r->paths.parallel && !(r->reorder_memory && r->loss_memory) &&
	       !q->req.flow->pacer && q->req.flow->features & TERN_FEATURE_WIDE;
}

/* The recovery library has seen every loss, unless the requester resends after a timeout. */
static void width_note_resend(struct tern_wide *wide, struct tern_recovery *r)
{
	if (r && r->lost && !r->heavy_loss && wide->packets >= LOSS_PENALTY) {
		wide->packets -= LOSS_PENALTY;
		return;
	}
	wide->width = 0;
	wide->packets = 0;
	if (r) {
		r->heavy_loss = false;
		r->wide = false;
	}
}

/* The slow path of tern_rc_width(). The burst has been steered to the flight's path. */
u32 tern_rc_run_width(struct tern_hca_qp *q, u32 psn, u32 count)
{
	struct tern_flow *flow = q->req.flow;
	struct tern_wide *wide = flow->wide;
	u32 width;

	if (psn != q->req.unsent_psn) {
		width_note_resend(wide, q->req.recovery);
		return 0;
	}

	width = width_suits_path(q) ? tern_wide_width(q, flow) : 0;
	if (width) {
		wide->packets = min(wide->packets + count, LASTING);
		if (wide->packets == LASTING)
			wide->probes = 0;
	} else if (wide->width) {
		/* A change of path is no failure of the width. */
		if (flow->entropy != wide->entropy)
			wide->probes = 0;
		wide->width = 0;
		wide->packets = 0;
	}
	if (q->req.recovery)
		q->req.recovery->wide = !!width;
	return width;
}

static struct tern_wide *width_get_state(struct tern_hca_qp *q, struct tern_flow *flow)
{
	if (!flow->wide)
		flow->wide = tern_qp_kmalloc(q, sizeof(*flow->wide), __GFP_ZERO);
	return flow->wide;
}

/* Runs that were cut short may have left a carry. It must not meet its PSN again after a wrap. */
static void width_forget_carry(struct tern_wide *wide)
{
	kfree(wide->carry);
	wide->carry = NULL;
}

static void width_send(struct tern_hca_qp *q, struct tern_burst *burst, u8 opcode, u32 width)
{
	struct tern_packet pkt;

	tern_packet_init(&pkt, q);
	tern_packet_set_opcode(&pkt, opcode);
	pkt.psn = 0;
	pkt.payload_len = width + PROBE_EXCESS;
	tern_burst_send_zeros(burst, &pkt);
}

/* Rules of injected faults count packets, and should find the packets that a card would send. */
static bool width_is_under_test(const struct tern_hca_qp *q)
{
	return tern_packets_may_suffer(q->qp.dev, TERN_OUTBOUND) ||
	       tern_packets_may_suffer(q->qp.dev, TERN_INBOUND);
}

/* Counts @packets standard packets that could have been wide, and sends a probe when one is due. */
void tern_rc_probe_width(struct tern_hca_qp *q, struct tern_burst *burst, u32 packets)
{
	struct tern_wide *wide = width_suits_path(q) ? width_get_state(q, burst->flow) : NULL;
	u32 width;

	if (!wide)
		return;
	wide->packets += packets;
	if (wide->packets < (wide->probes ? PROBE_INTERVAL << wide->probes : FIRST_INTERVAL))
		return;
	/* The path that is on trial now is unlikely to be the one that is kept. */
	if (q->req.recovery->paths.spray_flights)
		return;
	wide->packets = 0;
	wide->probes = min(wide->probes + 1U, MAX_BACKOFF);

	width = tern_wide_room(q, burst->flow);
	if (!width || width_is_under_test(q))
		return;
	wide->entropy = burst->flow->entropy;
	width_forget_carry(wide);
	width_send(q, burst, TERN_OPCODE_WIDTH_PROBE, width);
}

/* Takes a width probe or its echo. */
void tern_rc_receive_width(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	bool echo = in->pkt.traits & TERN_RESPONSE;
	u32 width = in->pkt.payload_len - PROBE_EXCESS;
	struct tern_wide *wide;

	if (in->pkt.payload_len < PROBE_EXCESS + tern_mtu(q) + TERN_RETH_LEN ||
	    width % TERN_WIDE_GRAIN) {
		tern_control_drop(q, &in->pkt);
		return;
	}

	wide = echo ? q->req.flow->wide : width_get_state(q, q->resp.flow);
	if (!wide || (echo && in->entropy != wide->entropy))
		return;
	wide->width = width;
	if (echo) {
		wide->packets = max(wide->packets, FIRST_CREDIT);
	} else {
		wide->entropy = in->entropy;
		wide->echo_owed = true;
		width_forget_carry(wide);
	}
}

/* Sends the echo that the responder owes, which is no wider than its own route allows. */
void tern_rc_echo_width(struct tern_hca_qp *q)
{
	struct tern_flow *flow = q->resp.flow;
	struct tern_wide *wide = flow->wide;
	struct tern_burst burst;

	tern_burst_begin(&burst, flow, q->slice_budget);
	if (tern_burst_admit(&burst, true)) {
		wide->echo_owed = false;
		wide->width = min_t(u32, wide->width, tern_wide_room(q, flow));
		if (wide->width && !width_is_under_test(q)) {
			tern_burst_steer(&burst, wide->entropy);
			width_send(q, &burst, TERN_OPCODE_WIDTH_ECHO, wide->width);
		}
	}
	tern_burst_end(&burst);
}
