/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The receiving half of MPA. A frame stays in the socket's receive queue until all of it has
 * arrived. Its CRC is then checked, and its payload is copied from the skbs straight to its
 * destination. The socket must be locked.
 *
 * A reader calls mpa_rx_open(), then mpa_rx_peek() and mpa_rx_advance() for each frame, and then
 * mpa_rx_close().
 */
#ifndef TERN_IWARP_MPA_RX_H
#define TERN_IWARP_MPA_RX_H

#include <tern/packet/cursor.h>

#include "fpdu.h"

/**
 * struct mpa_rx_position - a position in the TCP stream; a copy of it can make a second pass
 * @rx: the receiver that it belongs to
 * @skb: the skb at which to start looking for the next byte
 * @seq: the TCP sequence number of the next byte
 * @block: the address of the next byte, unless @block_len is 0
 * @block_len: the number of contiguous bytes at @block
 */
struct mpa_rx_position {
	struct mpa_rx *rx;
	struct sk_buff *skb;
	u32 seq;
	const u8 *block;
	u32 block_len;
};

/**
 * struct mpa_fpdu - a frame that has arrived completely, and has passed any CRC check
 * @headers: a copy of the frame's first bytes, padded with zeros. The CRC is computed over this
 *	copy, so the headers cannot change after the check.
 * @len: the frame's length on the wire
 * @start: the position of the frame's first byte
 */
struct mpa_fpdu {
	u8 headers[MPA_MAX_HEADERS_LEN];
	u32 len;
	struct mpa_rx_position start;
};

/**
 * struct mpa_rx - the unread part of a TCP stream
 * @queue: the socket's receive queue, whose skbs have TCP sequence numbers
 * @next: the start of the next frame; valid between open and close
 * @available: the number of bytes that have arrived from @next on
 * @wanted: the number of bytes that the next frame is known to need
 * @spill: the start of a frame, copied out of a socket that had no room for the rest of the frame
 */
struct mpa_rx {
	struct sk_buff_head *queue;
	struct mpa_rx_position next;
	u32 available;
	u32 wanted;
	struct sk_buff_head spill;
};

static inline void mpa_rx_init(struct mpa_rx *rx)
{
	__skb_queue_head_init(&rx->spill);
}

static inline void mpa_rx_free(struct mpa_rx *rx)
{
	__skb_queue_purge(&rx->spill);
}

void mpa_rx_open(struct mpa_rx *rx, struct sock *sk);

/**
 * mpa_rx_peek() - find the next frame, without consuming it
 * @rx: an open receiver
 * @crc: frames have CRCs
 * @fpdu: filled in with the frame
 *
 * Return: 0; -EAGAIN if the frame is not complete yet; -EBADMSG if its CRC is wrong; or -EFAULT if
 * it is in memory that the CPU cannot read.
 */
int mpa_rx_peek(struct mpa_rx *rx, bool crc, struct mpa_fpdu *fpdu);

static inline void mpa_rx_skip(struct mpa_rx_position *pos, u32 len)
{
	pos->seq += len;
	pos->block += len;
	pos->block_len -= min(len, pos->block_len);
}

/* The slow path of mpa_fpdu_place(). */
int mpa_fpdu_place_pieces(const struct mpa_fpdu *fpdu, u32 from, u32 len,
			  const struct tern_buffer *buf, u32 offset);

/*
 * Copies @len bytes, from offset @from in a frame, to @offset in registered memory. Returns 0,
 * -EFAULT, or an error of tern_buffer_write().
 */
static inline int mpa_fpdu_place(const struct mpa_fpdu *fpdu, u32 from, u32 len,
				 const struct tern_buffer *buf, u32 offset)
{
	if (len && from + len <= fpdu->start.block_len)
		return tern_buffer_store(buf, offset, fpdu->start.block + from, len);
	return mpa_fpdu_place_pieces(fpdu, from, len, buf, offset);
}

/* Copies @len bytes, from offset @from in a frame, to kernel memory. */
int mpa_fpdu_copy(const struct mpa_fpdu *fpdu, u32 from, u32 len, void *to);

/* Consumes the frame that mpa_rx_peek() has found. */
static inline void mpa_rx_advance(struct mpa_rx *rx, const struct mpa_fpdu *fpdu)
{
	mpa_rx_skip(&rx->next, fpdu->len);
	rx->available -= fpdu->len;
	rx->wanted = MPA_LENGTH_LEN;
}

/**
 * mpa_rx_close() - free the consumed frames, and have TCP signal when the next one is complete
 * @rx: an open receiver
 * @sk: its socket
 *
 * Return: 1 if a frame has begun to spill; -ENOMEM if a spill failed, so that the peer is stalled
 * until the caller tries again; otherwise 0.
 */
int mpa_rx_close(struct mpa_rx *rx, struct sock *sk);

/* Discards everything that the socket has received. */
void mpa_rx_discard(struct sock *sk);

/*
 * These are the steps of opening and closing that need no socket, so that KUnit can drive them. The
 * queue has @len bytes from sequence number @seq on. mpa_rx_spill() returns the number of bytes
 * that it has copied.
 */
void mpa_rx_start(struct mpa_rx *rx, struct sk_buff_head *queue, u32 seq, u32 len);
u32 mpa_rx_spill(struct mpa_rx *rx, u32 seq, u32 len);

#endif /* TERN_IWARP_MPA_RX_H */
