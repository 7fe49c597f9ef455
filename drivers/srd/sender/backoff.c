// SPDX-License-Identifier: GPL-2.0-only
/*
 * The backoff of SENDs that wait to be retried under a new PSN: those that found no receive (RNR),
 * and those of which only the placeholder arrived. A WRITE whose immediate data found no receive is
 * treated as such a SEND.
 *
 * If one SEND finds no receive, the others for the same QP will not find one either. So of the
 * SENDs in a channel that may retry for ever, only one keeps retrying, and the others are parked.
 * A channel's retries then cost the same however many SENDs it has, and no channel's wait depends
 * on the length of another's queue.
 */
#include "sender.h"

/* The first retries come soon, for a receiver that is only behind. Later ones cost little. */
#define SRD_SHORT_BACKOFF_NS	(500 * NSEC_PER_USEC)
#define SRD_LONG_BACKOFF_NS	(10 * NSEC_PER_MSEC)
#define SRD_SHORT_BACKOFFS	4

/* After this many backoffs, the retries of all channels also keep a gap, to bound their cost. */
#define SRD_UNPACED_BACKOFFS	32
#define SRD_BACKOFF_GAP_NS	(50 * NSEC_PER_USEC)

/* @count is the number of the WR's earlier backoffs. */
static void srd_backoff_start(struct srd_sender *sender, struct srd_wr *wr, u32 count, u64 now)
{
	enum srd_backoff stage = SRD_BACKOFF_PACED;
	struct list_head *list;

	if (count < SRD_UNPACED_BACKOFFS)
		stage = count < SRD_SHORT_BACKOFFS ? SRD_BACKOFF_SHORT : SRD_BACKOFF_LONG;
	list = &sender->backoff[stage];

	wr->retry_at = now + (stage == SRD_BACKOFF_SHORT ? SRD_SHORT_BACKOFF_NS :
							   SRD_LONG_BACKOFF_NS);
	if (stage == SRD_BACKOFF_PACED && !list_empty(list))
		wr->retry_at = max(wr->retry_at, SRD_BACKOFF_GAP_NS +
				   list_last_entry(list, struct srd_wr, node)->retry_at);
	list_add_tail(&wr->node, list);
}

/* A WR that retries for ever never fails, so its owner is told what it is waiting for. */
static void srd_backoff_note_stall(struct srd_wr *wr)
{
	u32 waited = srd_stall_continue(&wr->channel->rnr_stall);
	const union ib_gid *peer = &wr->wqe.dest.gid;

	if (waited)
		tern_qp_note(&wr->qp->qp, TERN_WHY(SRD_PEER_NOT_READY, waited, wr->wqe.dest.qpn,
						   TERN_GID(peer)));
}

/* Delays a SEND that found no receive. Returns false if the SEND has used up its retries. */
bool srd_backoff_after_rnr(struct srd_sender *sender, struct srd_wr *wr, u64 now)
{
	bool forever = wr->rnr_retry == SRD_RNR_RETRY_FOREVER;
	struct srd_channel *channel = wr->channel;

	tern_count(srd_sender_device(sender), TERN_RNR_NAK_RETRY_ERR);
	if (!forever && wr->rnr_count >= wr->rnr_retry)
		return false;

	if (forever && !channel->rnr_retrier) {
		channel->rnr_retrier = wr;
		srd_stall_end(&channel->rnr_stall);
	}
	if (forever && channel->rnr_retrier != wr) {
		list_add_tail(&wr->node, &channel->parked);
		return true;
	}

	if (forever)
		srd_backoff_note_stall(wr);
	srd_backoff_start(sender, wr, wr->rnr_count, now);
	if (wr->rnr_count < SRD_UNPACED_BACKOFFS)
		wr->rnr_count++;
	return true;
}

/* Delays a SEND of which only the placeholder arrived. Its count stays below the paced stage. */
void srd_backoff_after_miss(struct srd_sender *sender, struct srd_wr *wr, u64 now)
{
	static_assert(SRD_MTU_MIN_OWN_MISSES < SRD_UNPACED_BACKOFFS);

	srd_backoff_start(sender, wr, wr->misses, now);
}

/* Queues the SENDs whose backoff has ended. Returns the time for the next call, or 0 for none. */
u64 srd_backoff_expire(struct srd_sender *sender, u64 now)
{
	struct srd_wr *wr, *next;
	u64 due = 0;

	for (u32 i = 0; i < SRD_NR_BACKOFFS; i++) {
		list_for_each_entry_safe(wr, next, &sender->backoff[i], node) {
			/* The timer waits for several SENDs, or each would cost an interrupt. */
			if (wr->retry_at > now) {
				due = min_not_zero(due, max(wr->retry_at,
							    now + SRD_SHORT_BACKOFF_NS));
				break;
			}
			list_del(&wr->node);
			srd_stream_queue(&sender->sends, wr);
		}
	}
	return due;
}
