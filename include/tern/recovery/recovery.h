/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The sender's half of selective repeat: which packets are in flight, which are lost, and how
 * many may be sent next. RC and SRD both use it.
 *
 * This library knows PSNs, path numbers and times, but no packet, QP or clock. The caller passes
 * in the time, in nanoseconds, runs the timers, and serialises all calls on one structure.
 *
 * The unit of bookkeeping is the flight: consecutive packets that leave together by one path.
 * The flight of a READ or atomic stands for its responses, not for its request. So the requester
 * alone recovers lost responses too, and the responder needs no timer.
 *
 * "Probe" always means a tail-loss probe: a tiny packet that the receiver responds to with a SACK.
 */
#ifndef TERN_RECOVERY_H
#define TERN_RECOVERY_H

#include <linux/list.h>
#include <linux/sizes.h>
#include <tern/recovery/congestion.h>
#include <tern/recovery/paths.h>
#include <tern/recovery/sack.h>

/* The most packets in a flight, which has one bit of a u64 for each. */
#define TERN_MAX_FLIGHT		64U

/* The most payload that a sender with a long window has outstanding. The window is half of it. */
#define TERN_LONG_SPAN_BYTES	SZ_8M

/**
 * enum tern_flight_kind - flags of a flight; a flight of new data has none
 * @TERN_FLIGHT_READS: the flight is delivered only when its responses have arrived
 * @TERN_FLIGHT_RESENT: the flight is a retransmission
 * @TERN_FLIGHT_DELAYED: private: the flight's request had to wait in the responder's backlog
 * @TERN_FLIGHT_OUT_OF_ORDER: private: the flags that put a flight out of PSN order in the list
 */
enum tern_flight_kind {
	TERN_FLIGHT_READS	= BIT(0),
	TERN_FLIGHT_RESENT	= BIT(1),
	TERN_FLIGHT_DELAYED	= BIT(2),
	TERN_FLIGHT_OUT_OF_ORDER = TERN_FLIGHT_RESENT | TERN_FLIGHT_DELAYED,
};

/**
 * struct tern_recovery - the state of one sender
 * @flights: the flights with packets that are not delivered yet, in the order of sending
 * @out_of_order: those of @flights that have %TERN_FLIGHT_OUT_OF_ORDER. The others are sorted by
 *	PSN, so a search among them can stop early.
 * @spare: memory for the next flight, so that tern_recovery_sent() cannot fail
 * @in_flight: the number of packets that are neither delivered nor marked as lost
 * @lost: the number of packets that are marked as lost, and have not been retransmitted
 * @backlogged: the part of @in_flight whose READ requests wait in the responder's backlog
 * @unpaced: the number of delivered packets that no new packet has replaced yet, up to a limit.
 *	So many may be sent without a pause.
 * @next_serial: the serial number of the next flight
 * @round_start: the serial number of the first flight sent after the current round began
 * @suspect_paths: a bit for each path that has an overdue flight, and is to be probed at once
 * @last_activity: when a packet was last sent or delivered; the probe timeout counts from here
 * @due: when the caller must next call tern_recovery_expire() and try to send, or 0
 * @paused_until: nothing is sent before this time, if the window is long or is less than a packet
 * @max_wait: the caller's limit on the probe timeout and the reordering window, or 0 for none
 * @marks: the count of ECN marks in the latest SACK
 * @duplicates: the count of duplicates in the latest SACK
 * @loss_memory: the number of flights to be delivered until the last loss or ECN mark is
 *	forgotten. Until then the probe timeout may be short, and needs a high-resolution timer.
 * @wide: set by the caller while it sends new flights in wide packets. Each such flight costs it a
 *	burst of its own, and each packet on the wire has parts of several PSNs.
 * @heavy_loss: a flight has lost more than a stray packet or two; only the caller clears this
 * @active: responses have arrived since @last_activity, at a time that was not noted
 * @reorder_memory: the number of loss events until the last reordering or spurious retransmission
 *	is forgotten. The reordering window is 0 after that.
 * @probes: the number of probe timeouts since a packet was last delivered or found lost
 * @cc: the congestion window and the RTT estimator
 * @paths: the multipath state
 */
struct tern_recovery {
	struct list_head flights;
	struct list_head out_of_order;
	struct tern_flight *spare;
	u32 in_flight;
	u32 lost;
	u32 backlogged;
	u32 unpaced;
	u32 next_serial;
	u32 round_start;
	u32 suspect_paths;
	u64 last_activity;
	u64 due;
	u64 paused_until;
	u64 max_wait;
	u16 marks;
	u16 duplicates;
	u16 loss_memory : 13;
	u16 wide : 1;
	u16 heavy_loss : 1;
	u16 active : 1;
	u8 reorder_memory;
	u8 probes;
	struct tern_congestion cc;
	struct tern_paths paths;
};

/* @max_packets limits the congestion window. @spray allows more than one path. */
void tern_recovery_init(struct tern_recovery *r, u32 max_packets, bool fixed_window, bool spray);

/*
 * Lets a new congestion window grow past its limit, on a path that holds more than that. Packets
 * have up to 2^@mtu_shift bytes, and the receiver must be able to send long SACKs.
 */
void tern_recovery_allow_long_window(struct tern_recovery *r, unsigned int mtu_shift);

/*
 * Returns how many PSNs may now be outstanding. A receiver that takes packets in order has to keep
 * all that follow a loss, which is why there is a limit. A long window gets room for three round
 * trips, so that it keeps going while a lost retransmission is repaired too.
 */
static inline u32 tern_recovery_span(const struct tern_recovery *r)
{
	u32 span = min(2U * r->cc.base_clamp, TERN_MAX_SPAN);
	u32 stretch = tern_congestion_stretch(&r->cc);

	return likely(!stretch) ? span : min(span + 3 * stretch, 2U * r->cc.long_clamp);
}

/*
 * Returns whether to send a flight's request twice. If the request were lost, all later ones would
 * wait in the responder's backlog, and a long window of responses would then leave at once.
 */
static inline bool tern_recovery_doubles_request(const struct tern_recovery *r, u8 kind)
{
	return kind == TERN_FLIGHT_READS && tern_congestion_stretch(&r->cc);
}

/* Returns whether r->due and the probe timeout need a high-resolution timer. */
static inline bool tern_recovery_needs_fine_timer(const struct tern_recovery *r)
{
	return r->loss_memory || tern_congestion_is_long(&r->cc);
}

/* Forgets every flight, and frees all memory. The structure remains usable. */
void tern_recovery_clear(struct tern_recovery *r);

/* Forgets every flight and returns to slow start, after the caller's retransmission timeout. */
void tern_recovery_restart(struct tern_recovery *r);

/*
 * To send, call these three functions in order. tern_recovery_room() returns how many of
 * @wanted packets may be sent; @forced packets ignore the window. Unless it returned 0,
 * tern_recovery_path() returns the path for them, and tern_recovery_sent() records how many
 * were really sent. @kind is a set of &enum tern_flight_kind flags.
 */
u32 tern_recovery_room(struct tern_recovery *r, u32 wanted, bool forced, u64 now);
u8 tern_recovery_path(struct tern_recovery *r, u32 psn, u32 count, u8 kind, u64 now);
void tern_recovery_sent(struct tern_recovery *r, u32 psn, u32 count, u8 kind, u64 now);

/* Returns the length of the first run of lost PSNs, and its start in @psn. r->lost is not 0. */
u32 tern_recovery_first_lost(const struct tern_recovery *r, u32 *psn);

/* Stops tracking @count PSNs, without counting them as delivered or as lost. */
void tern_recovery_forget(struct tern_recovery *r, u32 psn, u32 count);

/* Returns whether @psn is in flight, or is marked as lost and waits for its retransmission. */
bool tern_recovery_tracks(const struct tern_recovery *r, u32 psn);

/* The path of an ACK that its sender has held back. Such an ACK gives no RTT sample. */
#define TERN_PATH_OF_DELAYED_ACK	U32_MAX

/* Processes a SACK that arrived by @path. A @path of TERN_PATHS or more means unknown. */
void tern_recovery_sack(struct tern_recovery *r, const struct tern_sack *sack, u32 path, u64 now);

/* Processes the arrival of @count READ or atomic responses, from @psn on. */
void tern_recovery_responses(struct tern_recovery *r, u32 psn, u32 count, u64 now);

/*
 * Does the same with no need for the time, if the responses are the next ones of the oldest flight
 * and do not end it. Otherwise it returns false. The caller calls tern_recovery_expire() soon.
 */
bool tern_recovery_next_responses(struct tern_recovery *r, u32 psn, u32 count);

/* Reduces the window for responses that arrived with an ECN mark. */
void tern_recovery_marked(struct tern_recovery *r, u32 packets);

/* Notes a duplicate, which shows a spurious retransmission, and opens the reordering window. */
void tern_recovery_duplicate(struct tern_recovery *r);

/* Brings r->due forward to @time, unless it is earlier already. */
static inline void tern_recovery_wake_at(struct tern_recovery *r, u64 time)
{
	r->due = min_not_zero(r->due, time);
}

/* If r->due has passed, marks as lost the packets whose time has run out. */
void tern_recovery_expire(struct tern_recovery *r, u64 now);

/* Returns when to send a probe. This has a meaning only while the caller expects a SACK. */
u64 tern_recovery_probe_time(const struct tern_recovery *r);

/* Accounts for a probe. Returns its payload, which the receiver echoes, and its path in @path. */
u32 tern_recovery_probe(struct tern_recovery *r, u8 *path, u64 now);

#endif /* TERN_RECOVERY_H */
