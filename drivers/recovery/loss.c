// SPDX-License-Identifier: GPL-2.0-only
/*
 * Loss detection. It follows RACK-TLP (RFC 8985), applied to each path separately.
 *
 * Most paths keep packets in order. So a packet is lost as soon as a later one has been delivered
 * by the same path; or, if the path has been seen to reorder, one reordering window after that.
 *
 * Being late proves nothing, since the path or the receiver may only be busy. Silence brings
 * a tail-loss probe ("probe" below), which counts as a later packet like any other. Unlike TCP's
 * probe it carries no data, only a number that the receiver echoes in a SACK.
 *
 * That leaves a path that is dead, for which the rule is Tern's own. Its packets are lost once
 * later ones have been delivered by another path, and twice the longest recent RTT has passed.
 *
 * A SACK or a response is processed in two passes. The first visits the flights that it can speak
 * of, and removes the delivered packets. The second, loss_scan_flights(), goes back from the newest
 * of those, so that at each flight it knows by which paths something later has been delivered.
 */
#include <linux/bitfield.h>

#include "flight.h"

/*
 * The payload of a probe, which is never 0. It has the probe's path and the low bits of the next
 * flight's serial number. Far fewer flights are ever outstanding than those bits can count.
 */
#define ECHO_VALID	BIT(31)
#define ECHO_SERIAL	GENMASK(20, 5)
#define ECHO_PATH	GENMASK(4, 0)

/*
 * A timer that is finer than the tick costs interrupts. So the probe timeout may be as short as
 * FINE_WAIT_NS only for this many flights after a loss or an ECN mark.
 */
#define LOSS_MEMORY_FLIGHTS	1024
#define FINE_WAIT_NS		(50U * NSEC_PER_USEC)

/* The count of probes stops here, where the backoff of the probe timeout is at its largest. */
#define MAX_PROBES		32

/* Reordering or a spurious retransmission opens the reordering window for this many loss events. */
#define REORDER_MEMORY_LOSSES	16

/* The number of new paths to explore when a buffer has overflowed. */
#define PATHS_AFTER_OVERFLOW	3

/*
 * Notes a loss or an ECN mark in the flight with number @serial. Returns whether this begins a new
 * round. The window has one multiplicative decrease for all the flights that were out together.
 */
static bool loss_begins_round(struct tern_recovery *r, u32 serial)
{
	r->loss_memory = LOSS_MEMORY_FLIGHTS;
	/* Ages are compared, since the last round may be more than 2^31 flights ago. */
	if (r->next_serial - serial > r->next_serial - r->round_start)
		return false;
	r->round_start = r->next_serial;
	return true;
}

/* Marks are only counted, not tied to a PSN, so they are attributed to the oldest flight. */
void tern_recovery_marked(struct tern_recovery *r, u32 packets)
{
	struct tern_flight *oldest;

	oldest = list_first_entry_or_null(&r->flights, struct tern_flight, node);
	tern_congestion_marked(&r->cc, packets,
			       loss_begins_round(r, oldest ? oldest->serial : r->next_serial));
}
EXPORT_SYMBOL_GPL(tern_recovery_marked);

void tern_recovery_duplicate(struct tern_recovery *r)
{
	r->reorder_memory = REORDER_MEMORY_LOSSES;
}
EXPORT_SYMBOL_GPL(tern_recovery_duplicate);

static enum tern_loss_pattern loss_pattern(const struct tern_flight *flight, u64 mask)
{
	u64 pairs = mask & (mask >> 1);

	/*
	 * A bad cable rarely drops four adjacent packets, or eight of one flight. But responses
	 * that leave the backlog all at once overflow a buffer whatever the window is.
	 */
	if (pairs & (pairs >> 2) || hweight64(mask) >= 8)
		return flight->kind & TERN_FLIGHT_DELAYED ? TERN_LOSS_RUN : TERN_LOSS_OVERFLOW;
	if (!flight->fack || pairs || hweight64(mask) > 2)
		return TERN_LOSS_RUN;
	return mask & BIT_ULL(flight->count - 1) ? TERN_LOSS_LAST : TERN_LOSS_SCATTERED;
}

/*
 * Returns a mask with a bit for each packet on the wire that the PSNs of @mask stand for. One wide
 * packet has parts of up to three PSNs. That explains a short run, if the rest of the flight shows
 * that the path still carries wide packets.
 */
static u64 loss_wire_packets(const struct tern_flight *flight, u64 mask)
{
	u64 pairs = mask & (mask >> 1);

	if (!flight->wide || pairs & (pairs >> 2) || hweight64(mask) + 2 > flight->count)
		return mask;
	return mask & ~pairs;
}

/* Marks the packets of @mask for retransmission, and tells congestion control and multipath. */
static void loss_mark_lost(struct tern_recovery *r, struct tern_flight *flight, u64 mask, u64 now)
{
	u64 packets = loss_wire_packets(flight, mask);
	enum tern_loss_pattern pattern = loss_pattern(flight, packets);
	u32 count = hweight64(mask);

	flight->lost |= mask;
	r->lost += count;
	r->in_flight -= count;
	r->probes = 0;
	r->loss_memory = LOSS_MEMORY_FLIGHTS;
	if (r->reorder_memory)
		r->reorder_memory--;

	/* Only a READ request was lost, which says nothing about the direction of its data. */
	if (flight->request_missing)
		return;

	r->heavy_loss |= pattern >= TERN_LOSS_RUN;
	if (pattern != TERN_LOSS_SCATTERED && flight->fack && tern_congestion_queue_delay(&r->cc))
		for (u32 i = 0; i < PATHS_AFTER_OVERFLOW; i++)
			tern_paths_explore(&r->paths, now);
	tern_congestion_lost(&r->cc, hweight64(packets), pattern,
			     loss_begins_round(r, flight->serial));
}

/* Returns whether @deadline has passed. If it has not, the caller's timer is set for it. */
static bool loss_deadline_passed(struct tern_recovery *r, u64 deadline, u64 now)
{
	if (now < deadline)
		tern_recovery_wake_at(r, deadline);
	return now >= deadline;
}

/* Returns an RTT that few samples exceed: TCP's retransmission timeout, without its minimum. */
static u64 loss_rtt_bound(const struct tern_congestion *cc)
{
	return cc->srtt + 4ULL * cc->rttvar;
}

/*
 * Returns how long a packet may lag behind later ones on its path before it counts as lost.
 * RACK widens this window in steps; Tern sizes it by the reordering that it has measured.
 */
static u64 loss_reordering_window(const struct tern_recovery *r)
{
	const struct tern_congestion *cc = &r->cc;
	u64 wait;

	if (!r->reorder_memory)
		return 0;
	wait = min(cc->reorder_delay * 3ULL / 2 + cc->srtt / 4, 2 * loss_rtt_bound(cc));
	return min_not_zero(wait, r->max_wait);
}

/* Applies the rules at the head of this file to one flight. */
static void loss_detect(struct tern_recovery *r, struct tern_flight *flight, u64 now)
{
	u64 pending = flight_in_network(flight);
	u64 holes = pending & flight_mask_first(flight->fack);
	u64 rtt = loss_rtt_bound(&r->cc), fack_time = flight->sent + flight->fack_age;

	if (holes && loss_deadline_passed(r, fack_time + loss_reordering_window(r), now))
		loss_mark_lost(r, flight, holes, now);
	pending &= ~holes;
	if (!pending || !flight->overtaken)
		return;

	/* Only other paths have overtaken the rest. Probe the flight's path, and later give up. */
	if (!flight->path_probed) {
		if (!loss_deadline_passed(r, flight->sent + rtt, now))
			return;
		flight->path_probed = true;
		r->suspect_paths |= BIT(flight->path);
	}
	if (!loss_deadline_passed(r, flight->sent + 2 * max_t(u64, rtt, r->cc.max_rtt), now))
		return;
	loss_mark_lost(r, flight, pending, now);
	if (!flight->fack)
		tern_paths_failed(&r->paths, flight->path, now);
}

void tern_recovery_expire(struct tern_recovery *r, u64 now)
{
	struct tern_flight *flight;

	if (r->active) {
		r->active = false;
		r->last_activity = now;
	}
	if (!r->due || now < r->due)
		return;
	r->due = 0;
	list_for_each_entry(flight, &r->flights, node) {
		if (!flight->scanned)
			break;
		loss_detect(r, flight, now);
	}
}
EXPORT_SYMBOL_GPL(tern_recovery_expire);

/**
 * struct ack_event - the SACK, or the run of responses, that is being processed
 * @now: when it arrived
 * @path: the path by which it arrived
 * @is_sack: it is a SACK
 * @marked: it tells of new ECN marks
 * @newest: the most recently sent flight of which it newly acknowledges a part, or NULL
 * @later_paths: during loss_scan_flights(), a bit for each path that has delivered something
 *	that was sent after the current flight
 */
struct ack_event {
	u64 now;
	u32 path;
	bool is_sack;
	bool marked;
	struct tern_flight *newest;
	u32 later_paths;
};

static u32 flight_age(const struct tern_flight *flight, u64 now)
{
	return min_t(u64, now - flight->sent, U32_MAX);
}

static void flight_advance_fack(struct tern_flight *flight, u32 count, u64 now)
{
	if (count <= flight->fack)
		return;
	flight->fack = count;
	flight->fack_age = flight_age(flight, now);
}

/* A packet that had been overtaken on its own path has arrived after all. */
static void loss_note_reordering(struct tern_recovery *r, const struct tern_flight *flight, u64 now)
{
	u32 delay = flight_age(flight, now) - flight->fack_age;

	r->reorder_memory = REORDER_MEMORY_LOSSES;
	r->cc.reorder_delay = clamp_t(u32, delay, r->cc.reorder_delay, NSEC_PER_SEC);
}

static void flight_note_acked(struct tern_flight *flight, struct ack_event *ack)
{
	flight->newly_acked = true;
	if (!ack->newest || (s32)(flight->serial - ack->newest->serial) > 0)
		ack->newest = flight;
}

static __always_inline void loss_count_delivered(struct tern_recovery *r, u32 count)
{
	tern_congestion_delivered(&r->cc, count);
	r->unpaced = min_t(u32, r->unpaced + count, r->cc.base_clamp / (r->loss_memory ? 4 : 1));
	r->probes = 0;
}

/* The first pass for one flight: records that the packets of @mask are delivered. */
static void loss_ack_packets(struct tern_recovery *r, struct tern_flight *flight, u64 mask,
			     struct ack_event *ack)
{
	mask &= flight->missing;
	if (!mask)
		return;

	if (mask & flight->lost)
		tern_recovery_duplicate(r);
	if (mask & flight_mask_first(flight->fack))
		loss_note_reordering(r, flight, ack->now);
	loss_count_delivered(r, hweight64(mask));
	flight_remove(r, flight, mask);
	flight_advance_fack(flight, fls64(mask), ack->now);
	flight->request_missing = false;
	r->last_activity = ack->now;

	/*
	 * As in RACK, an acknowledgment less than min_rtt after a retransmission is for an earlier
	 * transmission, and so does not show that any other packet was overtaken.
	 */
	if (flight->kind & TERN_FLIGHT_RESENT && ack->now - flight->sent < r->cc.min_rtt) {
		flight->fack = 0;
		if (!flight->missing)
			flight_release(r, flight);
		return;
	}
	flight_note_acked(flight, ack);
}

/* Returns whether the flight was marked, or was slower than average behind a long queue. */
static bool flight_met_congestion(const struct tern_flight *flight,
				  const struct tern_congestion *cc, const struct ack_event *ack)
{
	return ack->marked || (cc->cwnd_limited && tern_congestion_long_queue(cc) &&
			       ack->now - flight->sent >= cc->srtt);
}

/*
 * Returns whether the order of a flight's delivery shows that there are several real paths.
 * A receiver's GRO holds each path's packets apart, and so reorders flights a little even on one
 * cable. The first evidence must therefore be a lead that only another queue can explain.
 */
static bool flight_shows_parallel_paths(const struct tern_recovery *r,
					const struct tern_flight *flight, u64 now)
{
	return flight->overtaken &&
	       (r->paths.parallel || flight_age(flight, now) - flight->overtaken_age >=
				     tern_congestion_queue_delay(&r->cc) / 2);
}

/*
 * The end of a flight has been delivered, which gives an RTT sample and a working path.
 * By Karn's rule, a retransmission gives neither. If one SACK covers several flights, only the
 * newest was acknowledged promptly, so only that one is timed.
 */
static void loss_flight_delivered(struct tern_recovery *r, const struct tern_flight *flight,
				  const struct ack_event *ack)
{
	if (r->loss_memory)
		r->loss_memory--;
	if (flight->kind & TERN_FLIGHT_RESENT)
		return;
	if (flight == ack->newest && !ack->later_paths && !(flight->kind & TERN_FLIGHT_DELAYED) &&
	    ack->path != TERN_PATH_OF_DELAYED_ACK)
		tern_congestion_rtt_sample(&r->cc, ack->now - flight->sent, ack->now);
	tern_paths_note_order(&r->paths, flight_shows_parallel_paths(r, flight, ack->now),
			      ack->now);
	tern_paths_delivered(&r->paths, flight->path, flight_met_congestion(flight, &r->cc, ack),
			     ack->now);
}

/* Something that was sent after @flight has been delivered. */
static void flight_note_overtaken(struct tern_flight *flight, const struct ack_event *ack)
{
	bool reads = flight->kind & TERN_FLIGHT_READS;

	/* A response does not show that a data packet is missing; only a SACK does. */
	if (flight->request_sacked || (!reads && !ack->is_sack))
		return;
	if (!flight->overtaken)
		flight->overtaken_age = flight_age(flight, ack->now);
	flight->overtaken = true;
	if (reads && ack->is_sack && !flight->request_acked)
		flight->request_missing = true;

	/* Only a packet that came back by the same path overtakes responses on that path. */
	if (ack->later_paths & BIT(flight->path) && (!reads || ack->path == flight->path))
		flight_advance_fack(flight, flight->count, ack->now);
}

/*
 * The second pass, from @flight back to the oldest flight. Unless @echo is 0, it is the payload
 * of a delivered probe, which has overtaken whatever is missing from the flights sent before it.
 */
static void loss_scan_flights(struct tern_recovery *r, struct tern_flight *flight, u32 echo,
			      struct ack_event *ack)
{
	struct tern_flight *older;

	for (; !list_entry_is_head(flight, &r->flights, node); flight = older) {
		bool newly_acked = flight->newly_acked;

		older = list_prev_entry(flight, node);
		flight->newly_acked = false;
		flight->scanned = true;
		if (echo && (s16)(flight->serial - FIELD_GET(ECHO_SERIAL, echo)) < 0)
			ack->later_paths |= BIT(FIELD_GET(ECHO_PATH, echo));
		if (newly_acked && flight->fack == flight->count)
			loss_flight_delivered(r, flight, ack);
		if (ack->later_paths)
			flight_note_overtaken(flight, ack);
		/* A delayed flight's responses left earlier than its place in the list suggests. */
		if (newly_acked && !(flight->kind & TERN_FLIGHT_DELAYED))
			ack->later_paths |= BIT(flight->path);

		if (flight->missing)
			loss_detect(r, flight, ack->now);
		else
			flight_release(r, flight);
	}
}

/* The request has left the responder's backlog, so the flight is timed as if it were sent now. */
static void loss_restart_flight(struct tern_recovery *r, struct tern_flight *flight, u64 now)
{
	if (!(flight->kind & TERN_FLIGHT_OUT_OF_ORDER))
		list_add_tail(&flight->side_node, &r->out_of_order);
	flight->kind |= TERN_FLIGHT_DELAYED;
	r->backlogged -= hweight64(flight->missing & ~flight->lost);
	flight->request_sacked = false;
	flight->overtaken = false;
	flight->path_probed = false;
	flight->scanned = false;
	flight->fack = 0;
	r->last_activity = now;
	r->probes = 0;
	flight->sent = now;
	flight->serial = r->next_serial++;
	list_move_tail(&flight->node, &r->flights);
}

/* The responder has executed the flight's request, so only its responses can be missing. */
static void loss_ack_request(struct tern_recovery *r, struct tern_flight *flight, u64 now)
{
	flight->request_acked = true;
	flight->request_missing = false;
	if (flight->request_sacked) {
		loss_restart_flight(r, flight, now);
	} else if (flight->fack) {
		loss_note_reordering(r, flight, now);
		flight->fack_age = flight_age(flight, now);
	}
}

/*
 * The first pass for a flight of responses, of which a SACK covers only the request. @acked and
 * @sacked are the flight's PSNs that are before the cumulative PSN, and that are in the bitmap.
 */
static void loss_sack_request(struct tern_recovery *r, struct tern_flight *flight, u64 acked,
			      u64 sacked, struct ack_event *ack)
{
	/* SACKs may arrive out of order, so none can undo the acknowledgment of a request. */
	if (flight->request_acked)
		return;
	if (acked) {
		loss_ack_request(r, flight, ack->now);
		return;
	}

	sacked &= flight->missing;
	if (sacked && !flight->request_sacked) {
		flight->request_sacked = true;
		flight->request_missing = false;
		r->backlogged += hweight64(flight->missing & ~flight->lost);
		flight_note_acked(flight, ack);
	} else if (!sacked && flight->request_sacked) {
		loss_restart_flight(r, flight, ack->now);
	}
}

/*
 * Updates @known from one of a SACK's counters, and returns the increase. A small decrease means
 * an old SACK, and is ignored. A large change means that one end was reset, and counts as none.
 */
static u32 sack_counter_increase(u16 *known, u16 received)
{
	s16 change = received - *known;

	if (likely(change <= 0 && change > -(s16)TERN_SACK_RANGE))
		return 0;
	*known = received;
	return change > 0 && change <= TERN_SACK_RANGE ? change : 0;
}

void tern_recovery_sack(struct tern_recovery *r, const struct tern_sack *sack, u32 path, u64 now)
{
	struct ack_event ack = { .now = now, .path = path, .is_sack = true };
	u32 marks = sack_counter_increase(&r->marks, sack->marks);
	struct tern_flight *flight;
	struct flight_walk walk;

	if (sack_counter_increase(&r->duplicates, sack->duplicates))
		tern_recovery_duplicate(r);
	if (marks) {
		ack.marked = true;
		tern_recovery_marked(r, marks);
	}

	/* A SACK also speaks of a request that has left the backlog, by no longer listing it. */
	walk = flight_walk_before(r, r->backlogged ? sack->psn + S32_MAX / 2 : tern_sack_end(sack));
	while ((flight = flight_walk_next(&walk))) {
		u64 sacked = tern_sack_bits(sack, flight->psn);
		u64 acked = flight_mask_before(flight, sack->psn);

		if (flight->kind & TERN_FLIGHT_READS)
			loss_sack_request(r, flight, acked, sacked, &ack);
		else
			loss_ack_packets(r, flight, acked | sacked, &ack);
	}

	if (sack->echo) {
		r->paths.last_good = r->paths.enabled ? FIELD_GET(ECHO_PATH, sack->echo) : 0;
		loss_scan_flights(r, list_last_entry(&r->flights, struct tern_flight, node),
				  sack->echo, &ack);
	} else if (ack.newest) {
		loss_scan_flights(r, ack.newest, 0, &ack);
	}
}
EXPORT_SYMBOL_GPL(tern_recovery_sack);

void tern_recovery_responses(struct tern_recovery *r, u32 psn, u32 count, u64 now)
{
	struct flight_walk walk = flight_walk_before(r, psn + count);
	struct ack_event ack = { .now = now };
	struct tern_flight *flight;

	while ((flight = flight_walk_next(&walk))) {
		/* Requests are executed in order, so a response acknowledges the earlier ones. */
		if (!(flight->kind & TERN_FLIGHT_READS)) {
			loss_ack_packets(r, flight, flight_mask_before(flight, psn), &ack);
			continue;
		}
		if (!flight->request_acked && tern_psn_before(flight->psn, psn + count))
			loss_ack_request(r, flight, now);
		loss_ack_packets(r, flight, flight_mask_range(flight, psn, count), &ack);
	}
	if (ack.newest) {
		ack.path = ack.newest->path;
		loss_scan_flights(r, ack.newest, 0, &ack);
	}
}
EXPORT_SYMBOL_GPL(tern_recovery_responses);

/* The flight has no hole and nothing has overtaken it, so neither pass could find anything. */
bool tern_recovery_next_responses(struct tern_recovery *r, u32 psn, u32 count)
{
	struct tern_flight *flight = list_first_entry(&r->flights, struct tern_flight, node);
	u32 end;

	if (list_empty(&r->flights) || !list_empty(&r->out_of_order))
		return false;
	end = flight->fack + count;
	if (flight->kind != TERN_FLIGHT_READS || psn != flight->psn + flight->fack ||
	    end >= flight->count || flight->overtaken || flight->lost ||
	    flight_in_network(flight) != GENMASK_ULL(flight->count - 1, flight->fack))
		return false;

	loss_count_delivered(r, count);
	r->in_flight -= count;
	r->active = true;
	flight->missing &= ~flight_mask_first(end);
	flight->fack = end;
	flight->request_acked = true;
	return true;
}
EXPORT_SYMBOL_GPL(tern_recovery_next_responses);

/* The probe timeout is srtt + 4 * rttvar, as in QUIC, but at least 1.5 * srtt. */
u64 tern_recovery_probe_time(const struct tern_recovery *r)
{
	const struct tern_congestion *cc = &r->cc;
	u64 wait = cc->srtt + max(4ULL * cc->rttvar, cc->srtt / 2ULL);

	if (r->suspect_paths)
		return r->last_activity;
	wait = max_t(u64, wait, r->loss_memory && cc->srtt ? FINE_WAIT_NS : TERN_COARSE_WAIT_NS);
	/* Any one path may be dead, so the timeout doubles only with every second probe. */
	wait = min(wait << r->probes / 2, max(wait, TERN_MAX_WAIT_NS));
	return r->last_activity + min_not_zero(wait, r->max_wait);
}
EXPORT_SYMBOL_GPL(tern_recovery_probe_time);

/*
 * The first probe after a timeout follows the oldest flight, so that its SACK shows whether that
 * flight is lost. Further probes try each path in round robin, to find one that works.
 */
static u8 loss_probe_path(struct tern_recovery *r)
{
	const struct tern_flight *flight;

	if (r->probes)
		return tern_paths_next_new(&r->paths);
	flight = flight_oldest_in_network(r);
	return flight ? flight->path : r->paths.last_good;
}

u32 tern_recovery_probe(struct tern_recovery *r, u8 *path, u64 now)
{
	if (r->suspect_paths) {
		*path = __ffs(r->suspect_paths);
		r->suspect_paths &= ~BIT(*path);
	} else {
		*path = loss_probe_path(r);
		r->probes = min(r->probes + 1, MAX_PROBES);
		r->last_activity = now;
	}
	return ECHO_VALID | FIELD_PREP(ECHO_SERIAL, (u16)r->next_serial) |
	       FIELD_PREP(ECHO_PATH, *path);
}
EXPORT_SYMBOL_GPL(tern_recovery_probe);
