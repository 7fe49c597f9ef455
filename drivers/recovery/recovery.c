// SPDX-License-Identifier: GPL-2.0-only
/*
 * The sending half of the recovery library: how many packets the congestion window allows, how
 * they are divided into flights, and which PSNs to retransmit. The list of flights does the job
 * of TCP's SACK scoreboard. The rules for a flight's size are Tern's own.
 */
#include <linux/math64.h>

#include "flight.h"

/* A flight has at most the packets that the sender's rate carries in this time. */
#define MAX_FLIGHT_NS	1000000U

/* To spare the CPU, a long path's flights take at least this time at the sender's rate. */
#define MIN_LONG_FLIGHT_NS	50000U

void tern_recovery_init(struct tern_recovery *r, u32 max_packets, bool fixed_window, bool spray)
{
	*r = (struct tern_recovery) { .paths.enabled = spray };
	INIT_LIST_HEAD(&r->flights);
	INIT_LIST_HEAD(&r->out_of_order);
	tern_congestion_init(&r->cc, max_packets, fixed_window);
}
EXPORT_SYMBOL_GPL(tern_recovery_init);

void tern_recovery_allow_long_window(struct tern_recovery *r, unsigned int mtu_shift)
{
	u32 span = min_t(u32, 64 * (tern_long_sack_words(mtu_shift) - 1),
			 TERN_LONG_SPAN_BYTES >> mtu_shift);

	if (r->cc.fixed || span / 2 <= r->cc.base_clamp)
		return;
	r->cc.long_clamp = span / 2;
	r->cc.ssthresh = r->cc.long_clamp * TERN_ONE_PACKET;
}
EXPORT_SYMBOL_GPL(tern_recovery_allow_long_window);

void tern_recovery_clear(struct tern_recovery *r)
{
	while (!list_empty(&r->flights))
		flight_release(r, list_first_entry(&r->flights, struct tern_flight, node));
	kfree(r->spare);
	r->spare = NULL;
	r->in_flight = 0;
	r->lost = 0;
	r->backlogged = 0;
	r->due = 0;
	r->suspect_paths = 0;
}
EXPORT_SYMBOL_GPL(tern_recovery_clear);

void tern_recovery_restart(struct tern_recovery *r)
{
	tern_recovery_clear(r);
	tern_congestion_restart(&r->cc);
	r->paused_until = 0;
}
EXPORT_SYMBOL_GPL(tern_recovery_restart);

/*
 * A long path has no larger buffers than a short one, so its flights are no larger, and after a
 * loss they are half as large. A flight's own time on the link must not look like a queue either.
 */
static u32 recovery_long_flight_size(const struct tern_recovery *r)
{
	u32 window = tern_congestion_packets(&r->cc);
	u32 size = max(window / 32, window * MIN_LONG_FLIGHT_NS / r->cc.srtt);

	return min(size, r->cc.base_clamp / (r->loss_memory ? 16U : 8U));
}

/*
 * Each flight costs a SACK, so flights should be large. But if the window is a single flight,
 * no later packet reveals a loss, and every loss needs a tail-loss probe. And a flight that takes
 * a slow link a long time to send overflows that link's buffer.
 */
static u32 recovery_flight_size(const struct tern_recovery *r)
{
	u32 window = tern_congestion_packets(&r->cc);
	u32 share = r->wide ? window / 4 : window / 8;
	u32 size = r->paths.parallel ? max(window / TERN_PATH_RING, min(window / 2, 4U)) :
				       max(share, min(window / 2, 16U));

	if (unlikely(tern_congestion_stretch(&r->cc)))
		size = min(size, recovery_long_flight_size(r));
	if (r->cc.srtt > MAX_FLIGHT_NS)
		size = min(size, max(window * MAX_FLIGHT_NS / r->cc.srtt, 2U));
	return clamp(size, 1U, TERN_MAX_FLIGHT);
}

/*
 * Returns whether an acknowledgment will come that can open the window. READ requests in the
 * responder's backlog occupy the window too, but they wait for a lost packet. If they are all that
 * is in flight, its retransmission must not wait for the window.
 */
static bool recovery_expects_ack(const struct tern_recovery *r)
{
	if (!r->lost)
		return r->in_flight;
	return flight_oldest_in_network(r);
}

/*
 * The responses to READ requests in the responder's backlog are not in the network yet. To keep
 * the path busy meanwhile, as it would be with WRITEs, up to two windows of them are not counted.
 * They will all enter the network at once, so this is done only if there is no sign of congestion,
 * and a long window counts only up to the base limit.
 */
static bool recovery_window_has_room(const struct tern_recovery *r, u32 count)
{
	u32 window = tern_congestion_packets(&r->cc);

	if (r->in_flight + count <= window)
		return true;
	if (!r->backlogged || !r->loss_memory || tern_congestion_suspected(&r->cc))
		return false;
	return r->in_flight + count <=
	       window + min(r->backlogged, 2 * min_t(u32, window, r->cc.base_clamp));
}

/*
 * A long window is paced, since no buffer can be expected to take it at once. This returns the time
 * for @count packets. The pace is a little faster than the window's own rate, so that the ACKs
 * remain the sender's clock. After a loss the margin is smaller, since a whole window may follow.
 */
static u64 recovery_pace(const struct tern_recovery *r, u32 count)
{
	u32 window = tern_congestion_packets(&r->cc);

	return (u64)count * (r->cc.srtt / (window + window / (r->loss_memory ? 64 : 8)));
}

/*
 * A sender that is late may catch up by half of the largest flight. Packets that have left without
 * a pause put off the next one, by up to two such flights.
 */
static void recovery_pause_after(struct tern_recovery *r, u32 count, u64 now)
{
	u64 earliest = now - min(now, recovery_pace(r, r->cc.base_clamp / 16));
	u64 latest = now + recovery_pace(r, r->cc.base_clamp / 4);

	r->paused_until = clamp(r->paused_until, earliest, latest) + recovery_pace(r, count);
}

/*
 * For a sender whose pause is not over: returns whether @count packets must wait, and sets the
 * timer. A busy host runs its timers late. So pacing does not hold back the packets that replace
 * delivered ones. Short messages wait a little longer, so that one run of the timer sends several.
 */
static bool recovery_pause_holds(struct tern_recovery *r, u32 count)
{
	u32 batch = r->cc.base_clamp / 32;
	u64 end = r->paused_until;

	if (tern_congestion_is_long(&r->cc)) {
		if (count <= r->unpaced)
			return false;
		end += recovery_pace(r, batch - min(count, batch));
	}
	tern_recovery_wake_at(r, end);
	return true;
}

u32 tern_recovery_room(struct tern_recovery *r, u32 wanted, bool forced, u64 now)
{
	u32 count = min(wanted, recovery_flight_size(r));

	if (!forced && !recovery_window_has_room(r, count) && recovery_expects_ack(r))
		return 0;
	if (!forced && now < r->paused_until && recovery_pause_holds(r, count))
		return 0;

	if (!r->spare)
		r->spare = kmalloc(sizeof(*r->spare), GFP_ATOMIC | __GFP_NOWARN);
	if (r->spare)
		return count;
	tern_recovery_wake_at(r, now + TERN_COARSE_WAIT_NS);
	return 0;
}
EXPORT_SYMBOL_GPL(tern_recovery_room);

/* Short messages that are sent at the same time share a flight. Returns that flight, or NULL. */
static struct tern_flight *recovery_flight_to_join(struct tern_recovery *r, u32 psn, u32 count,
						   u8 kind, u64 now)
{
	struct tern_flight *last = list_last_entry(&r->flights, struct tern_flight, node);

	if (list_empty(&r->flights) || kind || last->kind || last->sent != now || last->fack)
		return NULL;
	if (last->psn + last->count != psn || last->count + count > recovery_flight_size(r))
		return NULL;
	return last;
}

/* The chosen path is noted in the spare flight, where tern_recovery_sent() finds it. */
u8 tern_recovery_path(struct tern_recovery *r, u32 psn, u32 count, u8 kind, u64 now)
{
	struct tern_flight *flight = recovery_flight_to_join(r, psn, count, kind, now);

	if (list_empty(&r->flights))
		tern_paths_stop_spraying(&r->paths);

	/* All later packets wait for a retransmission, so it takes a path that is known to work. */
	if (flight)
		r->spare->path = flight->path;
	else if (kind & TERN_FLIGHT_RESENT)
		r->spare->path = r->paths.last_good;
	else
		r->spare->path = tern_paths_next(&r->paths);
	return r->spare->path;
}
EXPORT_SYMBOL_GPL(tern_recovery_path);

void tern_recovery_sent(struct tern_recovery *r, u32 psn, u32 count, u8 kind, u64 now)
{
	struct tern_flight *flight = recovery_flight_to_join(r, psn, count, kind, now);

	if (!flight || flight->path != r->spare->path) {
		flight = r->spare;
		r->spare = NULL;
		*flight = (struct tern_flight) {
			.sent = now, .psn = psn, .serial = r->next_serial++, .kind = kind,
			.path = flight->path, .wide = r->wide && !(kind & TERN_FLIGHT_RESENT),
		};
		if (kind & TERN_FLIGHT_RESENT) {
			tern_recovery_forget(r, psn, count);
			list_add_tail(&flight->side_node, &r->out_of_order);
		}
		list_add_tail(&flight->node, &r->flights);
	}
	flight->missing |= flight_mask_first(count) << flight->count;
	flight->count += count;

	r->in_flight += count;
	r->unpaced -= min(count, r->unpaced);
	r->last_activity = now;
	r->cc.cwnd_limited = 2 * r->in_flight >= tern_congestion_packets(&r->cc);

	/* A window of 1/n packets means one packet in every n round trips. */
	if (r->cc.cwnd < TERN_ONE_PACKET)
		r->paused_until = now + min(div_u64((u64)r->cc.srtt * TERN_ONE_PACKET, r->cc.cwnd),
					    TERN_MAX_WAIT_NS);
	else if (unlikely(tern_congestion_is_long(&r->cc)))
		recovery_pause_after(r, count, now);
}
EXPORT_SYMBOL_GPL(tern_recovery_sent);

u32 tern_recovery_first_lost(const struct tern_recovery *r, u32 *psn)
{
	const struct tern_flight *flight;
	u32 unseen = r->lost;
	u64 run = 0;

	list_for_each_entry(flight, &r->flights, node) {
		u32 first;

		if (!flight->lost)
			continue;
		first = __ffs64(flight->lost);
		if (!run || tern_psn_before(flight->psn + first, *psn)) {
			*psn = flight->psn + first;
			run = flight->lost >> first;
		}
		unseen -= hweight64(flight->lost);
		if (!unseen)
			break;
	}
	return ~run ? __ffs64(~run) : 64;
}
EXPORT_SYMBOL_GPL(tern_recovery_first_lost);

void tern_recovery_forget(struct tern_recovery *r, u32 psn, u32 count)
{
	struct flight_walk walk = flight_walk_before(r, psn + count);
	struct tern_flight *flight;

	while ((flight = flight_walk_next(&walk))) {
		flight_remove(r, flight, flight_mask_range(flight, psn, count));
		if (!flight->missing)
			flight_release(r, flight);
	}
}
EXPORT_SYMBOL_GPL(tern_recovery_forget);

bool tern_recovery_tracks(const struct tern_recovery *r, u32 psn)
{
	struct flight_walk walk = flight_walk_before(r, psn + 1);
	const struct tern_flight *flight;

	while ((flight = flight_walk_next(&walk)))
		if (flight->missing & flight_mask_range(flight, psn, 1))
			return true;
	return false;
}
EXPORT_SYMBOL_GPL(tern_recovery_tracks);
