/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Multipath: the choice of a path for the next flight. A "path" here is a small number that the
 * caller adds to the entropy of its packets. The network hashes the entropy onto its real paths,
 * which the sender cannot see, and several numbers may share one.
 *
 * As in REPS (Recycled Entropy Packet Spraying), the path of each flight that is delivered is
 * recycled for a later flight. So a path gets packets as fast as it delivers them, and a dead path
 * gets no more. Now and then, the path of a congested flight is replaced by a new one.
 *
 * The rule for when to spray at all is Tern's own. A sender starts on one path, sprays once it has
 * a reason to explore, and returns to one path when no flight overtakes another. Spraying costs
 * route look-ups, GRO and wide packets, so a sender that keeps finding one real path takes a rest.
 */
#ifndef TERN_PATHS_H
#define TERN_PATHS_H

#include <linux/limits.h>
#include <linux/minmax.h>
#include <linux/time64.h>
#include <linux/types.h>

/* With this many path numbers, only one QP in 2,500 misses any of four real paths. */
#define TERN_PATHS		32U

/* The capacity of the ring of recycled paths. */
#define TERN_PATH_RING		16U

/* One in this many congested flights has its path replaced by a new one. */
#define TERN_PATH_EXPLORE_RATIO	4U

/* A new path with a queue of its own overtakes an earlier flight within this many flights. */
#define TERN_PATH_TRIAL_FLIGHTS	(TERN_PATH_RING + 2)

/* Each try of a dead path stalls the QP, so exploration stops for this long after one is found. */
#define TERN_PATH_FREEZE_NS	(500U * NSEC_PER_MSEC)

/* After trials of this many flights, of which none was overtaken, exploration rests for a time. */
#define TERN_PATH_VAIN_FLIGHTS	96U
#define TERN_PATH_REST_NS	((u64)NSEC_PER_SEC)

/**
 * struct tern_paths - a sender's knowledge of its paths
 * @frozen_until: no new path is explored before this time
 * @ring: the recycled paths, which the next flights take in order
 * @head: the index of the oldest entry of @ring, modulo %TERN_PATH_RING
 * @count: the number of entries in @ring
 * @last_good: the path that most recently delivered a probe, or a flight while spraying
 * @last_explored: the new path that was tried last, modulo %TERN_PATHS
 * @congested_flights: counts the delivered flights that met congestion
 * @spray_flights: the number of flights that must arrive in order for spraying to stop;
 *	0 while the sender uses one path
 * @vain_flights: the flights of all trials since the last rest, or since a flight was overtaken
 * @parallel: a flight has overtaken another since spraying began, so there are several real paths
 * @enabled: the sender may use other paths than 0
 */
struct tern_paths {
	u64 frozen_until;
	u8 ring[TERN_PATH_RING];
	u8 head;
	u8 count;
	u8 last_good;
	u8 last_explored;
	u8 congested_flights;
	u8 spray_flights;
	u8 vain_flights;
	bool parallel : 1;
	bool enabled : 1;
};

/* Returns the path for a flight of new packets. */
static inline u8 tern_paths_next(struct tern_paths *paths)
{
	if (!paths->count)
		return paths->last_good;
	paths->count--;
	return paths->ring[paths->head++ % TERN_PATH_RING];
}

/* Returns a path to explore. All paths are tried in round robin. */
static inline u8 tern_paths_next_new(struct tern_paths *paths)
{
	return paths->enabled ? ++paths->last_explored % TERN_PATHS : 0;
}

static inline void tern_paths_recycle(struct tern_paths *paths, u8 path)
{
	if (paths->spray_flights && paths->count < TERN_PATH_RING)
		paths->ring[(paths->head + paths->count++) % TERN_PATH_RING] = path;
}

/* Makes a later flight take a new path. Returns false if exploration is not allowed now. */
static inline bool tern_paths_explore(struct tern_paths *paths, u64 now)
{
	if (!paths->enabled || now < paths->frozen_until)
		return false;
	paths->spray_flights = max_t(u8, paths->spray_flights, TERN_PATH_TRIAL_FLIGHTS);
	tern_paths_recycle(paths, tern_paths_next_new(paths));
	return true;
}

/* A single path is preferred, since it keeps packets in order and on one of the receiver's CPUs. */
static inline void tern_paths_stop_spraying(struct tern_paths *paths)
{
	paths->count = 0;
	paths->parallel = false;
	paths->spray_flights = 0;
}

/*
 * Notes whether a delivered flight was overtaken. Flights on one real path never overtake
 * each other, so a long run of flights in order shows that spraying gains nothing.
 */
static inline void tern_paths_note_order(struct tern_paths *paths, bool overtaken, u64 now)
{
	if (!paths->spray_flights)
		return;
	if (overtaken) {
		paths->spray_flights = U8_MAX;
		paths->vain_flights = 0;
		paths->parallel = true;
	} else if (!paths->parallel && ++paths->vain_flights == TERN_PATH_VAIN_FLIGHTS) {
		paths->vain_flights = 0;
		paths->frozen_until = now + TERN_PATH_REST_NS;
		tern_paths_stop_spraying(paths);
	} else if (!--paths->spray_flights) {
		tern_paths_stop_spraying(paths);
	}
}

/* Recycles the path of a delivered flight, or explores a new path in its place. */
static inline void tern_paths_delivered(struct tern_paths *paths, u8 path, bool congested, u64 now)
{
	/* Or else the flights that are left from a trial would hand on their paths for ever. */
	if (paths->spray_flights)
		paths->last_good = path;
	if (!congested || ++paths->congested_flights % TERN_PATH_EXPLORE_RATIO ||
	    !tern_paths_explore(paths, now))
		tern_paths_recycle(paths, path);
}

/* Stops using a path that has delivered nothing of a flight, nor anything sent after it. */
static inline void tern_paths_failed(struct tern_paths *paths, u8 path, u64 now)
{
	for (u32 i = 0; i < TERN_PATH_RING; i++)
		if (paths->ring[i] == path)
			paths->ring[i] = paths->last_good;
	paths->frozen_until = now + TERN_PATH_FREEZE_NS;
}

#endif /* TERN_PATHS_H */
