/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A stream is a sender's work requests that load one direction. SENDs and WRITEs load the path to
 * the peer, and READs the path back, so each stream has its own PSNs, congestion window and paths.
 *
 * Within a stream, WRs wait in channels, one for each pair of a QP and a destination QP. The
 * channels send one flight each in round robin, so no pair of QPs can starve another.
 */
#ifndef TERN_SRD_STREAM_H
#define TERN_SRD_STREAM_H

#include <tern/packet/slice.h>

#include "../qp/qp.h"

/**
 * struct srd_stream - a sender's SENDs and WRITEs, or its READs
 * @recovery: loss detection, the congestion window and the choice of paths
 * @channels: all channels that have a WR, by their keys
 * @ready: the round robin of the channels that have a queued WR
 * @queued: the number of WRs in all the channels' queues
 * @in_flight: the SENDs, in PSN order, or the READs, that have been sent and await responses
 * @writes: the WRITEs that have nothing new to send until their packets have statuses
 * @psn: the next new PSN
 * @deadline: the time at which the session times out. Progress sets it to 0, and the next slice
 *	then starts the timeout again.
 */
struct srd_stream {
	struct tern_recovery recovery;
	struct rb_root channels;
	struct list_head ready;
	u32 queued;
	struct list_head in_flight;
	struct list_head writes;
	u32 psn;
	u64 deadline;
};

/* A WR is in its channel from srd_stream_add() to srd_stream_leave(), when it is on no list. */
void srd_stream_add(struct srd_stream *stream, struct srd_wr *wr);
void srd_stream_leave(struct srd_stream *stream, struct srd_wr *wr);

/* Queues the parked WRs of every channel. */
void srd_stream_unpark_all(struct srd_stream *stream);

/* Starts the PSNs and the congestion window afresh, for a new session. */
static inline void srd_stream_rewind(struct srd_stream *stream)
{
	tern_recovery_init(&stream->recovery, SRD_MAX_WINDOW, false, true);
	stream->psn = 0;
}

static inline void srd_stream_init(struct srd_stream *stream)
{
	srd_stream_rewind(stream);
	stream->channels = RB_ROOT;
	INIT_LIST_HEAD(&stream->ready);
	INIT_LIST_HEAD(&stream->in_flight);
	INIT_LIST_HEAD(&stream->writes);
}

/* Returns whether a WR is queued or in flight. A WR that is parked or in backoff does not count. */
static inline bool srd_stream_is_active(const struct srd_stream *stream)
{
	return stream->queued || !list_empty(&stream->in_flight) || !list_empty(&stream->writes);
}

static inline void srd_stream_queue(struct srd_stream *stream, struct srd_wr *wr)
{
	struct srd_channel *channel = wr->channel;

	if (list_empty(&channel->queue))
		list_add_tail(&channel->link, &stream->ready);
	list_add_tail(&wr->node, &channel->queue);
	wr->queued = true;
	stream->queued++;
}

/* Takes a WR off whichever list of the sender it is on. The WR stays in its channel. */
static inline void srd_stream_unlink(struct srd_stream *stream, struct srd_wr *wr)
{
	list_del(&wr->node);
	if (!wr->queued)
		return;
	wr->queued = false;
	stream->queued--;
	if (list_empty(&wr->channel->queue))
		list_del(&wr->channel->link);
}

/* Returns the next WR to send. At least one WR must be queued. */
static inline struct srd_wr *srd_stream_peek(struct srd_stream *stream)
{
	struct srd_channel *channel = list_first_entry(&stream->ready, struct srd_channel, link);

	return list_first_entry(&channel->queue, struct srd_wr, node);
}

/*
 * Moves the round robin on after a flight whose last WR came from @served. That channel may have
 * been closed since, so the pointer is only compared.
 */
static inline void srd_stream_rotate(struct srd_stream *stream, const struct srd_channel *served)
{
	if (stream->ready.next == &served->link)
		list_rotate_left(&stream->ready);
}

static inline void srd_stream_mark_sent(struct srd_stream *stream, struct srd_wr *wr)
{
	srd_stream_unlink(stream, wr);
	list_add_tail(&wr->node, &stream->in_flight);
}

/* Completes a WR that is on no list. */
static inline void srd_stream_complete(struct srd_stream *stream, struct srd_wr *wr,
				       enum ib_wc_status status)
{
	srd_stream_leave(stream, wr);
	srd_wr_complete(wr, status);
}

/* Returns how many of @wanted PSNs from @psn on may go now, and steers the burst to their path. */
static inline u32 srd_stream_open_flight(struct srd_stream *stream, struct tern_slice *slice,
					 u32 psn, u32 wanted, u8 kind)
{
	if (!wanted || !slice->burst.budget)
		return 0;
	return tern_slice_open_flight(slice, &stream->recovery, psn, wanted, kind, false);
}

#endif /* TERN_SRD_STREAM_H */
