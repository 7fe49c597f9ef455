// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opens and closes a stream's channels. A channel comes from its QP's own pool, so a WR never fails
 * for want of one.
 */
#include "stream.h"

/* Each WR that ends releases this many parked WRs, which doubles the rate in each round trip. */
#define SRD_UNPARK_PER_WR	2

static struct srd_channel *to_srd_channel(const struct rb_node *node)
{
	return rb_entry(node, struct srd_channel, node);
}

static int srd_channel_compare(const void *key, const struct rb_node *node)
{
	u32 wanted = *(const u32 *)key, found = to_srd_channel(node)->key;

	return wanted < found ? -1 : wanted > found;
}

static bool srd_channel_less(struct rb_node *a, const struct rb_node *b)
{
	return to_srd_channel(a)->key < to_srd_channel(b)->key;
}

static struct srd_channel *srd_channel_open(struct srd_stream *stream, struct srd_qp *q, u32 key)
{
	struct srd_channel *channel;

	spin_lock(&q->lock);
	channel = list_first_entry(&q->free_channels, struct srd_channel, link);
	list_del(&channel->link);
	spin_unlock(&q->lock);

	channel->key = key;
	INIT_LIST_HEAD(&channel->queue);
	INIT_LIST_HEAD(&channel->parked);
	rb_add(&channel->node, &stream->channels, srd_channel_less);
	return channel;
}

static void srd_channel_close(struct srd_stream *stream, struct srd_qp *q,
			      struct srd_channel *channel)
{
	rb_erase(&channel->node, &stream->channels);
	spin_lock(&q->lock);
	list_add(&channel->link, &q->free_channels);
	spin_unlock(&q->lock);
}

static void srd_channel_unpark(struct srd_stream *stream, struct srd_channel *channel, u32 count)
{
	for (; count && !list_empty(&channel->parked); count--) {
		struct srd_wr *wr = list_first_entry(&channel->parked, struct srd_wr, node);

		list_del(&wr->node);
		srd_stream_queue(stream, wr);
	}
}

/* Queues a WR as one that has never been sent. */
void srd_stream_add(struct srd_stream *stream, struct srd_wr *wr)
{
	u32 key = wr->qp->qp.qpn << 16 | wr->wqe.dest.qpn;
	struct rb_node *node = rb_find(&key, &stream->channels, srd_channel_compare);

	wr->sent_at = 0;
	wr->issued = 0;
	wr->rnr_count = 0;
	wr->losses = 0;
	wr->misses = 0;
	wr->owes_imm = wr->wqe.opcode == IB_WR_RDMA_WRITE_WITH_IMM;
	wr->imm_waits = false;
	wr->not_ready = false;
	wr->wqe.status = IB_WC_SUCCESS;
	wr->channel = node ? to_srd_channel(node) : srd_channel_open(stream, wr->qp, key);
	wr->channel->wr_count++;
	srd_stream_queue(stream, wr);
}

void srd_stream_leave(struct srd_stream *stream, struct srd_wr *wr)
{
	struct srd_channel *channel = wr->channel;

	if (channel->rnr_retrier == wr)
		channel->rnr_retrier = NULL;
	if (--channel->wr_count)
		srd_channel_unpark(stream, channel, SRD_UNPARK_PER_WR);
	else
		srd_channel_close(stream, wr->qp, channel);
}

void srd_stream_unpark_all(struct srd_stream *stream)
{
	for (struct rb_node *node = rb_first(&stream->channels); node; node = rb_next(node))
		srd_channel_unpark(stream, to_srd_channel(node), U32_MAX);
}
