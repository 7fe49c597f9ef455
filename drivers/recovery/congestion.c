// SPDX-License-Identifier: GPL-2.0-only
/*
 * The congestion window, and the RTT estimator that it relies on.
 *
 * srtt and rttvar follow RFC 6298. The window has TCP's slow start, additive increase and
 * multiplicative decrease, with CUBIC's factor, so that Tern and TCP can share a link.
 * The rest is Tern's own. It differs from TCP in three ways.
 *
 * A loss brings a multiplicative decrease only if a full queue can explain it. Any other
 * loss reduces the window just by the lost packets, so a link that drops packets at random
 * is still kept full.
 *
 * On a congested path, small windows grow slowly. If each of many senders added a packet
 * in every round trip, they would overflow any buffer.
 *
 * The window may be less than one packet.
 *
 * The window has a limit, which is all that bounds the queue on a path that neither drops nor
 * marks. A long window's limit follows the path, as the window of TCP Vegas does: it is what the
 * path is measured to hold without a queue, plus a fixed allowance for the queue.
 */
#include <linux/limits.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>
#include <tern/recovery/congestion.h>

#define ONE		TERN_ONE_PACKET
#define INITIAL_CWND	(32 * ONE)
#define MIN_CWND	(ONE / 128)

/* The multiplicative decrease for a loss. */
#define DECREASE_PERCENT	30

/* After an ECN mark, the path counts as congested until this many packets have been delivered. */
#define MARK_MEMORY_PACKETS	256

/* The loss rate is an average over about this many packets. */
#define LOSS_RATE_PACKETS	64U

/* No cable is bad enough to explain this loss rate, so it is a sign of congestion by itself. */
#define HEAVY_LOSS_RATE		(ONE / 8)

/* On a congested path, even scattered losses bring the full decrease above this loss rate. */
#define LIGHT_LOSS_RATE		(ONE / 20)

/* With no sign of congestion, the window gains an extra packet for this many delivered. */
#define FAST_INCREASE_PACKETS	64

/* Reordering is remembered for about this many RTT samples. */
#define REORDER_DECAY_SAMPLES	256

/* For this many round trips after a loss, a long window's allowance for the queue is halved. */
#define LOSS_MEMORY_TRIPS	128

/* The later part of a long window's slow start adds one packet for this many delivered. */
#define GENTLE_START_PACKETS	4

/* min_rtt expires no sooner than this. */
#define EPOCH_NS		NSEC_PER_SEC

void tern_congestion_init(struct tern_congestion *cc, u32 max_packets, bool fixed)
{
	*cc = (struct tern_congestion) { .cwnd_clamp = max_packets * ONE, .fixed = fixed };
	cc->cwnd = fixed ? cc->cwnd_clamp : min(INITIAL_CWND, cc->cwnd_clamp);
	cc->base_clamp = max_packets;
	cc->ssthresh = cc->cwnd_clamp;
	cc->round_floor = MIN_CWND;
}

/* Returns the longest RTT that still shows no queue on a path whose own RTT is @min_rtt. */
static u32 rtt_with_noise(u32 min_rtt)
{
	return min_rtt + min_rtt / 16;
}

/*
 * A route can grow longer, so min_rtt has to expire. A windowed minimum, such as TCP's
 * win_minmax, would then take a standing queue for propagation delay. So the epoch's minimum
 * replaces min_rtt only on three conditions, which a standing queue is unlikely to meet:
 *
 * - The window varied twofold during the epoch. Propagation delay does not depend on the window.
 * - At least half of the samples were close to the minimum all the same.
 * - At least a quarter of the losses were scattered. A full queue drops the ends of bursts.
 */
static void rtt_renew_min(struct tern_congestion *cc, u64 now)
{
	struct tern_rtt_epoch *epoch = &cc->epoch;

	if (rtt_with_noise(cc->latest_rtt) < epoch->min_rtt)
		epoch->steady_samples = 0;
	epoch->min_rtt = min_not_zero(epoch->min_rtt, cc->latest_rtt);
	if (cc->latest_rtt <= rtt_with_noise(epoch->min_rtt))
		epoch->steady_samples++;
	epoch->samples++;
	epoch->min_cwnd = min(epoch->min_cwnd, cc->cwnd);
	epoch->max_cwnd = max(epoch->max_cwnd, cc->cwnd);
	if (now < epoch->end || epoch->max_cwnd / 2 < epoch->min_cwnd)
		return;

	if (2 * epoch->steady_samples >= epoch->samples &&
	    4 * epoch->scattered_losses >= epoch->losses)
		cc->min_rtt = epoch->min_rtt;
	*epoch = (struct tern_rtt_epoch) { .end = now + EPOCH_NS, .min_cwnd = U32_MAX };
}

/*
 * Sets the window's limit once in each round trip. The delivery rate times min_rtt cannot exceed
 * what the path holds, however large the window is, so a short path keeps the base limit. While the
 * window is what limits the rate, the allowance raises the limit step by step. The allowance is
 * half of the base limit, which also covers the hosts' varying delays.
 *
 * All senders have the same allowance in the queue, and so tend to the same rate. One sample may be
 * low because of a repair or a busy host, so the limit falls only gradually.
 */
static void cwnd_follow_path(struct tern_congestion *cc, u64 now)
{
	u32 elapsed = (u32)now - cc->rate_start, old = cc->cwnd_clamp / ONE, packets;

	if (elapsed < cc->srtt)
		return;
	packets = div_u64((u64)cc->rate_packets * cc->min_rtt, elapsed) +
		  cc->base_clamp / (cc->lossy_trips ? 4 : 2);
	if (cc->lossy_trips)
		cc->lossy_trips--;
	cc->rate_start = now;
	cc->rate_packets = 0;
	if (likely(packets <= cc->base_clamp && old == cc->base_clamp))
		return;

	packets = clamp_t(u32, packets, cc->base_clamp, cc->long_clamp);
	cc->cwnd_clamp = ONE * max(packets, (3 * old + packets) / 4);
	if (cc->cwnd <= cc->cwnd_clamp)
		return;
	/* This is no reaction to congestion. As in RFC 2861, slow start may restore the window. */
	cc->ssthresh = max(cc->ssthresh, cc->cwnd);
	cc->cwnd = cc->cwnd_clamp;
}

void tern_congestion_rtt_sample(struct tern_congestion *cc, u64 sample, u64 now)
{
	s32 rtt = clamp_t(u64, sample, 1, NSEC_PER_SEC), error = rtt - cc->srtt;

	if (cc->srtt) {
		cc->srtt += error / 8;
		cc->rttvar += (abs(error) - (s32)cc->rttvar) / 4;
	} else {
		cc->srtt = rtt;
		cc->rttvar = rtt / 2;
	}
	cc->latest_rtt = rtt;
	cc->min_rtt = min_not_zero(cc->min_rtt, cc->latest_rtt);
	cc->max_rtt = max(cc->max_rtt - cc->max_rtt / 128, cc->latest_rtt);
	cc->reorder_delay -= DIV_ROUND_UP(cc->reorder_delay, REORDER_DECAY_SAMPLES);
	rtt_renew_min(cc, now);
	if (cc->long_clamp)
		cwnd_follow_path(cc, now);
}

/* A queue keeps packets in order. So delay that reorders packets, either way, counts as jitter. */
u32 tern_congestion_queue_delay(const struct tern_congestion *cc)
{
	u32 jitter = min(2ULL * cc->reorder_delay, 8ULL * cc->rttvar);
	u32 rtt = min(cc->srtt, cc->latest_rtt);

	return rtt - min(rtt, rtt_with_noise(cc->min_rtt) + jitter);
}

/*
 * The result is yes or no, not a degree. A sender that started late has never seen the
 * queue empty, so it would measure less congestion than the others and take more than its share.
 */
bool tern_congestion_suspected(const struct tern_congestion *cc)
{
	return tern_congestion_queue_delay(cc) || cc->mark_memory ||
	       cc->loss_rate > HEAVY_LOSS_RATE || cc->cwnd < 2 * ONE;
}

/*
 * Returns what one delivered packet adds to the window in congestion avoidance. Reno adds a
 * packet for each round trip. On a congested path Tern adds half of that, or a third behind
 * a long queue, where a faster increase would only bring the next loss sooner.
 */
static u32 cwnd_increase(const struct tern_congestion *cc)
{
	u32 reno = div_u64((u64)ONE * ONE, max(cc->cwnd, ONE));

	if (!tern_congestion_suspected(cc))
		return reno + ONE / FAST_INCREASE_PACKETS;
	return min(reno / (tern_congestion_long_queue(cc) ? 3 : 2), max(ONE, cc->cwnd) / 32);
}

/*
 * What a round trip of slow start adds has to fit into the bottleneck's buffer. So a window that
 * may grow long slows down early, as in RFC 3742.
 */
static u32 cwnd_slow_start_increase(const struct tern_congestion *cc)
{
	bool gentle = cc->long_clamp && tern_congestion_packets(cc) >= cc->base_clamp / 2;

	return gentle ? ONE / GENTLE_START_PACKETS : ONE;
}

/*
 * Beyond the base limit, the window grows only while the path shows no sign of congestion. What
 * an overflow has cost comes back only at Reno's pace, or TCP would never get its share.
 */
static u32 cwnd_long_increase(const struct tern_congestion *cc)
{
	u32 packets = tern_congestion_packets(cc);

	if (!cc->cwnd_limited || tern_congestion_suspected(cc))
		return 0;
	if (cc->cwnd < cc->ssthresh)
		return cwnd_slow_start_increase(cc);
	return packets < cc->overflow_cwnd ? ONE / packets : cwnd_increase(cc);
}

void tern_congestion_delivered(struct tern_congestion *cc, u32 packets)
{
	u32 base = cc->base_clamp * ONE;

	cc->loss_rate -= cc->loss_rate * min(packets, LOSS_RATE_PACKETS / 2) / LOSS_RATE_PACKETS;
	cc->mark_memory -= min(packets, cc->mark_memory);
	cc->rate_packets += packets;
	if (cc->cwnd >= cc->cwnd_clamp)
		return;

	if (cc->cwnd >= base)
		cc->cwnd = min(cc->cwnd + packets * cwnd_long_increase(cc), cc->cwnd_clamp);
	else if (cc->cwnd < cc->ssthresh)
		cc->cwnd = min(cc->cwnd + packets * cwnd_slow_start_increase(cc),
			       min(cc->ssthresh, base));
	else if (cc->cwnd_limited)
		cc->cwnd = min(cc->cwnd + packets * cwnd_increase(cc), cc->cwnd_clamp);
}

/* Reduces the window by @percent. All the reductions of one round together at most halve it. */
static void cwnd_start_round(struct tern_congestion *cc, u32 percent)
{
	cc->round_floor = max(cc->cwnd / 2, MIN_CWND);
	cc->loss_credit = cc->cwnd / 100 * percent;
	cc->cwnd = max(cc->cwnd - cc->loss_credit, cc->round_floor);
	if (percent)
		cc->ssthresh = 0;
}

/*
 * Scattered losses usually mean a bad link, not a full queue. A router with active queue
 * management scatters its drops too, but only once its queue is long.
 */
static u32 cwnd_decrease_percent(const struct tern_congestion *cc, enum tern_loss_pattern pattern)
{
	if (cc->srtt && !tern_congestion_suspected(cc))
		return 0;
	if (!cc->srtt || pattern >= TERN_LOSS_RUN || cc->mark_memory ||
	    cc->loss_rate > LIGHT_LOSS_RATE || tern_congestion_long_queue(cc))
		return DECREASE_PERCENT;
	return pattern == TERN_LOSS_LAST ? DECREASE_PERCENT / 2 : 0;
}

/*
 * On a long path, even a full buffer may add too little delay to be noticed. So an overflow brings
 * a long window its round's multiplicative decrease in any case.
 */
static void cwnd_note_overflow(struct tern_congestion *cc)
{
	u32 before = 2 * cc->round_floor, after = before - before / 100 * DECREASE_PERCENT;

	cc->overflow_cwnd = before / ONE;
	if (!tern_congestion_is_long(cc) || cc->cwnd <= after)
		return;
	cc->loss_credit += cc->cwnd - after;
	cc->cwnd = after;
	cc->ssthresh = 0;
}

void tern_congestion_lost(struct tern_congestion *cc, u32 packets, enum tern_loss_pattern pattern,
			  bool new_round)
{
	u32 covered, cost = packets * min(cc->cwnd / 100 * DECREASE_PERCENT, ONE);

	if (cc->fixed)
		return;
	cc->lossy_trips = LOSS_MEMORY_TRIPS;
	cc->epoch.losses++;
	if (pattern == TERN_LOSS_SCATTERED)
		cc->epoch.scattered_losses++;
	cc->loss_rate += (ONE - cc->loss_rate) * min(packets, LOSS_RATE_PACKETS / 2) /
			 LOSS_RATE_PACKETS;
	if (new_round)
		cwnd_start_round(cc, cwnd_decrease_percent(cc, pattern));
	if (pattern == TERN_LOSS_OVERFLOW)
		cwnd_note_overflow(cc);
	/* Otherwise a bad link's losses could keep the window below that mark for ever. */
	else if (pattern == TERN_LOSS_SCATTERED)
		cc->overflow_cwnd -= min_t(u32, packets, cc->overflow_cwnd);

	/*
	 * Whatever the cause, the path did not carry the lost packets, so they come off the
	 * window. The round's multiplicative decrease has already covered the first of them.
	 */
	covered = min(cost, cc->loss_credit);
	cc->loss_credit -= covered;
	cc->cwnd -= min(cost - covered, cc->cwnd - cc->round_floor);
}

/*
 * Each ECN mark takes a quarter of the window's square root. With one decrease for each
 * round, as in classic ECN, senders that all get marks in every round would not converge.
 */
void tern_congestion_marked(struct tern_congestion *cc, u32 packets, bool new_round)
{
	u32 cost = min_t(u32, cc->cwnd / 4, int_sqrt(cc->cwnd) * int_sqrt(ONE) / 4);

	if (cc->fixed)
		return;
	if (new_round) {
		cc->overflow_cwnd = tern_congestion_packets(cc);
		cwnd_start_round(cc, 0);
	}
	cc->ssthresh = 0;
	cc->mark_memory = MARK_MEMORY_PACKETS;
	cc->cwnd -= min_t(u64, (u64)packets * cost, cc->cwnd - cc->round_floor);
}

void tern_congestion_restart(struct tern_congestion *cc)
{
	if (cc->fixed)
		return;
	cc->ssthresh = max(cc->ssthresh, cc->cwnd / 2);
	cc->cwnd = min(cc->cwnd, ONE);
	cc->round_floor = min(cc->round_floor, cc->cwnd);
}
