/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Corking: a kernel consumer's short posts wait for each other, and are sent in groups. That saves
 * trips through the network stack, and wake-ups of the consumers at both ends. It gains much where
 * the CPU is the limit and the consumer's queue is deep, and it loses where the round trip is the
 * limit. Tern can see neither, so a QP tries both ways from time to time, and keeps the faster.
 *
 * A cycle is a run of posts in the present way, whose end is timed, and then a timed trial of the
 * other way. Each trial that loses makes the next run longer.
 *
 * This file holds only the decision, with no QP or clock, so that KUnit can drive it.
 * drivers/core/queue/post.c applies the decision.
 */
#ifndef TERN_CORK_H
#define TERN_CORK_H

#include <linux/minmax.h>
#include <linux/time64.h>
#include <linux/types.h>

/* The most posts in a group, and the most bytes in a post that may wait. */
#define TERN_CORK_POSTS		8U
#define TERN_CORK_MAX_LENGTH	8448U

/* No post waits longer than this. */
#define TERN_CORK_MAX_NS	(500U * NSEC_PER_USEC)

/* The posts that are timed in each way. A run has up to 2^6 times as many. */
#define TERN_CORK_SAMPLE	512U
#define TERN_CORK_MAX_DOUBLINGS	6U

/**
 * struct tern_cork - how one QP sends a kernel consumer's posts; all zero at first
 * @began: when the present sample began, in nanoseconds
 * @due: when the waiting posts must be sent; 0 if no posts are waiting
 * @took: for each way, uncorked and corked, the nanoseconds that its last sample took
 * @posts: the number of posts in this cycle
 * @waiting: the number of posts that are waiting
 * @doublings: how often the length of the run has been doubled
 * @pays: the run is corked, and the trial is not
 * @late: the last group did not fill in time
 */
struct tern_cork {
	u64 began;
	u64 due;
	u32 took[2];
	u32 posts;
	u8 waiting;
	u8 doublings;
	bool pays;
	bool late;
};

static inline u32 tern_cork_run(const struct tern_cork *cork)
{
	return TERN_CORK_SAMPLE << cork->doublings;
}

/* Returns how long a group is likely to take: as long as so many uncorked posts have taken. */
static inline u32 tern_cork_group_time(const struct tern_cork *cork)
{
	return cork->took[false] / TERN_CORK_SAMPLE * TERN_CORK_POSTS;
}

/* Counts a post. Returns true if that is all, and the post is to be sent at once. */
static inline bool tern_cork_skips(struct tern_cork *cork)
{
	if (cork->pays || cork->posts + TERN_CORK_SAMPLE >= tern_cork_run(cork))
		return false;
	cork->posts++;
	return true;
}

static inline void tern_cork_begin_cycle(struct tern_cork *cork, bool pays)
{
	if (pays == cork->pays)
		cork->doublings = min(cork->doublings + 2U, TERN_CORK_MAX_DOUBLINGS);
	else
		cork->doublings = 0;
	cork->pays = pays;
	cork->posts = 0;
}

/* Corking costs latency, so it must win by 6% to begin, and by 2% to go on. */
static inline bool tern_cork_wins(const struct tern_cork *cork)
{
	return cork->took[true] < cork->took[false] / 100 * (cork->pays ? 98 : 94);
}

/* A trial that has taken @took ends early once it is a quarter of a sample behind the run. */
static inline bool tern_cork_trial_is_lost(const struct tern_cork *cork, u32 took)
{
	u64 posts = cork->posts - tern_cork_run(cork) + TERN_CORK_SAMPLE / 4;

	return cork->posts > tern_cork_run(cork) &&
	       took > cork->took[cork->pays] / TERN_CORK_SAMPLE * posts;
}

/* Ends or begins a sample if that is due. */
static inline void tern_cork_keep_time(struct tern_cork *cork, u64 now)
{
	u32 took = min_t(u64, now - cork->began, U32_MAX);

	if (cork->posts == tern_cork_run(cork)) {
		cork->took[cork->pays] = took;
		cork->began = now;
		/* Corking cannot save enough for a group to fill in time. */
		if (!cork->pays && tern_cork_group_time(cork) > 2 * TERN_CORK_MAX_NS)
			cork->posts = 0;
	} else if (cork->posts == tern_cork_run(cork) + TERN_CORK_SAMPLE) {
		cork->took[!cork->pays] = took;
		tern_cork_begin_cycle(cork, tern_cork_wins(cork));
	} else if (tern_cork_trial_is_lost(cork, took)) {
		tern_cork_begin_cycle(cork, cork->pays);
	}
	if (cork->posts + TERN_CORK_SAMPLE == tern_cork_run(cork))
		cork->began = now;
}

/*
 * A group has not filled in time. Once, that may be due to an interruption. If it happens twice in
 * a row, or no second post came at all, the consumer was probably waiting for the group.
 */
static inline void tern_cork_expire(struct tern_cork *cork)
{
	cork->late = !cork->late && cork->waiting > 1;
	if (!cork->late)
		tern_cork_begin_cycle(cork, false);
	cork->waiting = 0;
	cork->due = 0;
}

/**
 * tern_cork_defers() - decide whether a post waits, unless tern_cork_skips() has
 * @cork: the QP's state
 * @now: the time
 * @may_wait: the post is of a kind that may wait
 *
 * Return: true to defer the post, at most until @cork->due; false to send every waiting post.
 */
static inline bool tern_cork_defers(struct tern_cork *cork, u64 now, bool may_wait)
{
	bool trial;

	if (cork->due && now >= cork->due)
		tern_cork_expire(cork);
	tern_cork_keep_time(cork, now);

	trial = cork->posts++ >= tern_cork_run(cork);
	if (trial == cork->pays || !may_wait || ++cork->waiting == TERN_CORK_POSTS) {
		cork->late &= !cork->due;
		cork->waiting = 0;
		cork->due = 0;
		return false;
	}

	if (!cork->due)
		cork->due = now + TERN_CORK_MAX_NS;
	return true;
}

#endif /* TERN_CORK_H */
