/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The sending half of DDP and MPA. Messages are cut into frames, which are collected in a batch.
 * TCP then takes the batch's pages by reference. Bottom halves must be off to add a frame.
 */
#ifndef TERN_IWARP_DDP_TX_H
#define TERN_IWARP_DDP_TX_H

#include <linux/bvec.h>
#include <net/sock.h>
#include <tern/core/memory.h>

#include "../mpa/startup.h"
#include "header.h"

#define DDP_TX_VECS	24

/**
 * struct ddp_tx - one batch of frames on its way into TCP
 * @vecs: the batch's bytes; each entry has a reference to its page
 * @first: the index of the first entry of @vecs that TCP has not taken
 * @count: the index after the last entry of @vecs
 * @len: the number of bytes that TCP has not taken
 * @limit: the length to which the batch may grow
 * @mss: no frame may cross a multiple of this from the batch's start; 0 for large frames
 * @ubuf: the zero-copy state of the work request whose pages are in the batch, or NULL
 * @position: the number of bytes in all of the stream's frames so far; kept only with @markers
 * @crc: frames have CRCs
 * @markers: frames have markers
 */
struct ddp_tx {
	struct bio_vec vecs[DDP_TX_VECS];
	u32 first;
	u32 count;
	u32 len;
	u32 limit;
	u32 mss;
	struct ubuf_info *ubuf;
	u32 position;
	bool crc;
	bool markers;
};

/* Sets the negotiated form of the stream's frames. Call this before adding the first frame. */
static inline void ddp_tx_configure(struct ddp_tx *tx, const struct mpa_terms *terms)
{
	tx->crc = terms->crc;
	tx->markers = terms->sends_markers;
}

/*
 * Starts a batch, once TCP has taken all of the previous one. Unless @mss is 0, the frames will be
 * aligned with TCP segments of that size.
 */
void ddp_tx_begin_batch(struct ddp_tx *tx, u32 mss);

/**
 * ddp_tx_add_frame() - add the next frame of a message, copying its payload
 * @tx: the batch
 * @frame: the frame's headers. This function sets the payload's length and the Last flag.
 * @buf: the message
 * @offset: the number of bytes of the message that have been sent
 * @left: the number of bytes of the message that remain
 *
 * Return: 0; -ENOSPC if the batch is full; -ENOMEM; or an error of tern_buffer_read().
 */
int ddp_tx_add_frame(struct ddp_tx *tx, struct iwarp_frame *frame,
		     const struct tern_buffer *buf, u32 offset, u32 left);

/**
 * ddp_tx_add_zero_copy() - add a frame whose payload TCP will read in place
 * @tx: a batch of large frames, with no CRCs and no markers
 * @frame: the frame's headers. This function sets the payload's length, and clears the Last flag.
 * @buf: the message
 * @offset: the number of bytes of the message that have been sent
 * @max_len: the greatest length of payload to add
 * @ubuf: notified when the network stack has released the pages
 *
 * Return: 0; -ENOSPC if the batch is full; -ENOMEM; or -EFAULT if these bytes must be copied.
 */
int ddp_tx_add_zero_copy(struct ddp_tx *tx, struct iwarp_frame *frame,
			 const struct tern_buffer *buf, u32 offset, u32 max_len,
			 struct ubuf_info *ubuf);

/*
 * Adds the stream's final message, a Terminate, even if the batch is full. This may be called only
 * once. Returns 0 or -ENOMEM.
 */
int ddp_tx_add_last(struct ddp_tx *tx, struct iwarp_frame *frame, const void *bytes,
		    u32 len);

/* Damages the newest frame, which must be a copied one. @bit counts back from the frame's end. */
void ddp_tx_flip_bit(struct ddp_tx *tx, u32 bit);

/**
 * ddp_tx_push() - give TCP as much of the batch as it will take
 * @tx: the batch
 * @sk: a locked socket that does not sleep for memory
 * @more: another batch follows at once
 *
 * Return: 0 if TCP has taken everything; -EAGAIN if the socket is full, and will signal when it
 * has room; -ENOMEM if the caller must retry without a signal; or the error that has ended the
 * connection.
 */
int ddp_tx_push(struct ddp_tx *tx, struct sock *sk, bool more);

void ddp_tx_free(struct ddp_tx *tx);

#endif /* TERN_IWARP_DDP_TX_H */
