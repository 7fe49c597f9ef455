/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The congestion window and the RTT estimator of a sender with selective repeat.
 * congestion.c describes the algorithm. Times are in nanoseconds.
 */
#ifndef TERN_CONGESTION_H
#define TERN_CONGESTION_H

#include <linux/types.h>

/* Windows are in fixed point. A sender keeps to less than a packet by pausing between packets. */
#define TERN_ONE_PACKET		65536U

/* Scheduling in the hosts does not delay packets this long, so a longer delay is a real queue. */
#define TERN_LONG_QUEUE_NS	1000000U

/**
 * enum tern_loss_pattern - where in a flight the lost packets were, which hints at the cause
 * @TERN_LOSS_SCATTERED: one or two isolated packets, as a bad cable drops them
 * @TERN_LOSS_LAST: isolated packets that include the last one, which fits either cause
 * @TERN_LOSS_RUN: adjacent or many packets, as a full buffer drops the rest of a burst
 * @TERN_LOSS_OVERFLOW: so long a run, or so many packets, that hardly anything else explains them
 */
enum tern_loss_pattern {
	TERN_LOSS_SCATTERED,
	TERN_LOSS_LAST,
	TERN_LOSS_RUN,
	TERN_LOSS_OVERFLOW,
};

/**
 * struct tern_rtt_epoch - the evidence on which min_rtt may be replaced by a larger value
 * @end: the earliest time at which the epoch may end
 * @min_rtt: the smallest RTT sample of the epoch
 * @samples: the number of RTT samples
 * @steady_samples: the number of samples that were close to @min_rtt
 * @losses: the number of loss events
 * @scattered_losses: the number of loss events with the pattern %TERN_LOSS_SCATTERED
 * @min_cwnd: the smallest congestion window at any sample
 * @max_cwnd: the largest congestion window at any sample
 */
struct tern_rtt_epoch {
	u64 end;
	u32 min_rtt;
	u32 samples;
	u32 steady_samples;
	u32 losses;
	u32 scattered_losses;
	u32 min_cwnd;
	u32 max_cwnd;
};

/**
 * struct tern_congestion - a sender's congestion state
 * @cwnd: the congestion window; %TERN_ONE_PACKET is one packet, here and in the next four members
 * @cwnd_clamp: the upper limit of @cwnd, which follows the path from @base_clamp to @long_clamp
 * @ssthresh: the slow start threshold; the first reduction sets it to 0
 * @round_floor: the lowest value to which this round's losses and marks may reduce @cwnd
 * @loss_credit: the part of this round's first reduction that lost packets have not used up
 * @loss_rate: a moving average of the share of packets lost; %TERN_ONE_PACKET means all
 * @mark_memory: the number of packets to be delivered until the last ECN mark is forgotten
 * @base_clamp: the value of @cwnd_clamp on a short path, in packets
 * @long_clamp: the highest value of @cwnd_clamp, in packets; 0 if @cwnd_clamp never changes
 * @rate_start: the low bits of the time at which the present sample of the delivery rate began
 * @rate_packets: the number of packets that have been delivered since then
 * @fixed: congestion control is off, and @cwnd stays at @cwnd_clamp
 * @cwnd_limited: the sender had at least half of @cwnd in flight when it last sent
 * @lossy_trips: the number of samples of the delivery rate until the last loss is forgotten
 * @overflow_cwnd: the window, in packets, that last met a full buffer or an ECN mark
 * @latest_rtt: the most recent RTT sample. All the RTT members are 0 before the first sample.
 * @srtt: the smoothed RTT
 * @rttvar: the mean deviation of the RTT
 * @min_rtt: the RTT of the path without queues, as far as it is known
 * @max_rtt: the largest recent RTT sample, which decays with each new sample
 * @reorder_delay: the longest that a packet has recently lagged behind later ones on its path
 * @epoch: what has been observed since @min_rtt was last reconsidered
 *
 * A round is TCP's recovery episode: it covers the packets that were in flight
 * when the first of them was found to be lost or marked.
 */
struct tern_congestion {
	u32 cwnd;
	u32 cwnd_clamp;
	u32 ssthresh;
	u32 round_floor;
	u32 loss_credit;
	u32 loss_rate;
	u32 mark_memory;
	u16 base_clamp;
	u16 long_clamp;
	u32 rate_start;
	u32 rate_packets;
	bool fixed;
	bool cwnd_limited;
	u8 lossy_trips;
	u16 overflow_cwnd;

	u32 latest_rtt;
	u32 srtt;
	u32 rttvar;
	u32 min_rtt;
	u32 max_rtt;
	u32 reorder_delay;
	struct tern_rtt_epoch epoch;
};

void tern_congestion_init(struct tern_congestion *cc, u32 max_packets, bool fixed);
void tern_congestion_rtt_sample(struct tern_congestion *cc, u64 sample, u64 now);
void tern_congestion_delivered(struct tern_congestion *cc, u32 packets);

/* @new_round says that the packets were sent after the current round began. */
void tern_congestion_lost(struct tern_congestion *cc, u32 packets, enum tern_loss_pattern pattern,
			  bool new_round);
void tern_congestion_marked(struct tern_congestion *cc, u32 packets, bool new_round);

/* Returns to slow start from at most one packet, as TCP does after a retransmission timeout. */
void tern_congestion_restart(struct tern_congestion *cc);

/* Returns how long packets now wait in queues, or 0 if noise and jitter explain the delay. */
u32 tern_congestion_queue_delay(const struct tern_congestion *cc);

/* Returns whether the path shows a sign of congestion, so a full queue may explain a loss. */
bool tern_congestion_suspected(const struct tern_congestion *cc);

static inline bool tern_congestion_long_queue(const struct tern_congestion *cc)
{
	return tern_congestion_queue_delay(cc) > TERN_LONG_QUEUE_NS;
}

/* Returns the congestion window in whole packets, which may be 0. */
static inline u32 tern_congestion_packets(const struct tern_congestion *cc)
{
	return cc->cwnd / TERN_ONE_PACKET;
}

/* Returns whether the window is now larger than it ever is on a short path. */
static inline bool tern_congestion_is_long(const struct tern_congestion *cc)
{
	return tern_congestion_packets(cc) > cc->base_clamp;
}

/* Returns by how many packets the window's limit exceeds its limit on a short path. */
static inline u32 tern_congestion_stretch(const struct tern_congestion *cc)
{
	return cc->cwnd_clamp / TERN_ONE_PACKET - cc->base_clamp;
}

#endif /* TERN_CONGESTION_H */
