// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds MPA frames in a socket's receive queue and checks their CRCs (RFC 5044). Frames are found
 * by their length fields alone, so TCP segments may be cut anywhere. The CRC is checked before any
 * byte of a frame is placed.
 */
#include <net/tcp.h>
#include <tern/compat.h>

#include "rx.h"

#define MAX_PIECES	16

/* The stream consists of the spilled skbs, followed by the socket's own. */
static struct sk_buff *mpa_rx_next_skb(struct mpa_rx *rx, struct sk_buff *skb)
{
	if (skb_queue_is_last(&rx->spill, skb))
		return skb_peek(rx->queue);
	return skb_peek_next(skb, rx->queue);
}

/* Finds the contiguous bytes at a position, and returns their number; 0 if there are none. */
static noinline u32 mpa_rx_find_block(struct mpa_rx_position *pos)
{
	struct sk_buff *skb = pos->skb;

	/* Segments may overlap, so only their sequence numbers tell where a byte is. */
	while (skb && pos->seq - TCP_SKB_CB(skb)->seq >= skb->len)
		skb = mpa_rx_next_skb(pos->rx, skb);

	pos->skb = skb;
	pos->block_len = skb ? tern_skb_find_block(skb, pos->seq - TCP_SKB_CB(skb)->seq,
						   &pos->block) : 0;
	return pos->block_len;
}

/* Advances over at most @len contiguous bytes. Returns false if no byte can be read. */
static bool mpa_rx_take_piece(struct mpa_rx_position *pos, u32 len, struct tern_piece *piece)
{
	piece->len = min(len, pos->block_len ?: mpa_rx_find_block(pos));
	piece->bytes = (void *)pos->block;
	mpa_rx_skip(pos, piece->len);
	return piece->len;
}

static int mpa_rx_copy(struct mpa_rx_position *pos, void *to, u32 len)
{
	struct tern_piece piece;

	for (; len; len -= piece.len, to += piece.len) {
		if (!mpa_rx_take_piece(pos, len, &piece))
			return -EFAULT;
		memcpy(to, piece.bytes, piece.len);
	}
	return 0;
}

void mpa_rx_start(struct mpa_rx *rx, struct sk_buff_head *queue, u32 seq, u32 len)
{
	struct sk_buff *spilled = skb_peek(&rx->spill);

	rx->queue = queue;
	rx->next = (struct mpa_rx_position) {
		.rx = rx,
		.skb = spilled ?: skb_peek(queue),
		.seq = spilled ? TCP_SKB_CB(spilled)->seq : seq,
	};
	rx->available = seq + len - rx->next.seq;
	rx->wanted = MPA_LENGTH_LEN;
}

/* The CRC starts with the @copied bytes in @fpdu's headers. @pos is just after those bytes. */
static int mpa_rx_check_crc(struct mpa_rx_position *pos, const struct mpa_fpdu *fpdu, u32 copied)
{
	u32 crc = tern_crc32c(~0U, fpdu->headers, copied);
	u32 left = fpdu->len - MPA_CRC_LEN - copied;
	const struct tern_crc32_variant *variant = tern_crc32_begin(left);
	struct tern_piece piece;
	__le32 received;

	for (; left && mpa_rx_take_piece(pos, left, &piece); left -= piece.len)
		crc = variant->run(crc, NULL, piece.bytes, piece.len, TERN_CRC32C);
	tern_crc32_end(variant);

	if (left || mpa_rx_copy(pos, &received, sizeof(received)))
		return -EFAULT;
	return le32_to_cpu(received) == ~crc ? 0 : -EBADMSG;
}

/* Does mpa_rx_peek() for any frame, however short it is and however it is cut. */
static noinline int mpa_rx_peek_pieces(struct mpa_rx *rx, bool crc, struct mpa_fpdu *fpdu)
{
	struct mpa_rx_position pos = rx->next;
	u32 unpadded, copied;

	memset(fpdu->headers, 0, sizeof(fpdu->headers));
	if (mpa_rx_copy(&pos, fpdu->headers, MPA_LENGTH_LEN))
		return -EFAULT;

	unpadded = MPA_LENGTH_LEN + get_unaligned_be16(fpdu->headers);
	fpdu->len = mpa_fpdu_len(unpadded);
	rx->wanted = fpdu->len;
	if (rx->available < rx->wanted)
		return -EAGAIN;

	copied = min_t(u32, unpadded, sizeof(fpdu->headers));
	if (mpa_rx_copy(&pos, fpdu->headers + MPA_LENGTH_LEN, copied - MPA_LENGTH_LEN))
		return -EFAULT;
	return crc ? mpa_rx_check_crc(&pos, fpdu, copied) : 0;
}

/* Does mpa_rx_check_crc() for a frame that is contiguous, and longer than any headers. */
static int mpa_rx_check_block(const struct mpa_fpdu *fpdu)
{
	u32 copied = sizeof(fpdu->headers), left = fpdu->len - MPA_CRC_LEN - copied;
	const u8 *rest = fpdu->start.block + copied;
	u32 crc = tern_crc32c(~0U, fpdu->headers, copied);

	if (left < TERN_MIN_VECTOR_LEN) {
		crc = tern_crc32c(crc, rest, left);
	} else {
		const struct tern_crc32_variant *variant = tern_crc32_begin(left);

		crc = variant->run(crc, NULL, rest, left, TERN_CRC32C);
		tern_crc32_end(variant);
	}
	return get_unaligned_le32(rest + left) == ~crc ? 0 : -EBADMSG;
}

/* Most frames lie in one block, and are long enough that their headers need no padding. */
int mpa_rx_peek(struct mpa_rx *rx, bool crc, struct mpa_fpdu *fpdu)
{
	u32 contiguous, unpadded;

	if (rx->available < MPA_LENGTH_LEN)
		return -EAGAIN;

	contiguous = min(rx->available, rx->next.block_len ?: mpa_rx_find_block(&rx->next));
	fpdu->start = rx->next;
	if (contiguous < sizeof(fpdu->headers))
		return mpa_rx_peek_pieces(rx, crc, fpdu);

	memcpy(fpdu->headers, rx->next.block, sizeof(fpdu->headers));
	barrier();
	unpadded = MPA_LENGTH_LEN + get_unaligned_be16(fpdu->headers);
	fpdu->len = mpa_fpdu_len(unpadded);
	if (unpadded < sizeof(fpdu->headers) || fpdu->len > contiguous)
		return mpa_rx_peek_pieces(rx, crc, fpdu);
	rx->wanted = fpdu->len;
	return crc ? mpa_rx_check_block(fpdu) : 0;
}

int mpa_fpdu_place_pieces(const struct mpa_fpdu *fpdu, u32 from, u32 len,
			  const struct tern_buffer *buf, u32 offset)
{
	struct mpa_rx_position pos = fpdu->start;

	mpa_rx_skip(&pos, from);
	while (len) {
		struct tern_piece pieces[MAX_PIECES] __uninitialized;
		u32 count, found = 0;
		int err;

		for (count = 0; count < MAX_PIECES && found < len; found += pieces[count++].len)
			if (!mpa_rx_take_piece(&pos, len - found, &pieces[count]))
				return -EFAULT;

		err = tern_buffer_write(buf, offset, pieces, found);
		if (err)
			return err;
		offset += found;
		len -= found;
	}
	return 0;
}

int mpa_fpdu_copy(const struct mpa_fpdu *fpdu, u32 from, u32 len, void *to)
{
	struct mpa_rx_position pos = fpdu->start;

	mpa_rx_skip(&pos, from);
	return mpa_rx_copy(&pos, to, len);
}

/* Returns a spill skb with room for the byte at @seq, or NULL if there is no memory. */
static struct sk_buff *mpa_rx_spill_skb(struct mpa_rx *rx, u32 seq)
{
	struct sk_buff *skb = skb_peek_tail(&rx->spill);

	if (skb && skb_tailroom(skb))
		return skb;

	skb = alloc_skb(SKB_WITH_OVERHEAD(PAGE_SIZE), GFP_ATOMIC | __GFP_NOWARN);
	if (skb) {
		TCP_SKB_CB(skb)->seq = seq;
		__skb_queue_tail(&rx->spill, skb);
	}
	return skb;
}

u32 mpa_rx_spill(struct mpa_rx *rx, u32 seq, u32 len)
{
	struct mpa_rx_position pos = { rx, skb_peek(rx->queue), seq };
	struct tern_piece piece;

	while (len) {
		struct sk_buff *skb = mpa_rx_spill_skb(rx, pos.seq);

		if (!skb || !mpa_rx_take_piece(&pos, min_t(u32, len, skb_tailroom(skb)), &piece))
			break;
		skb_put_data(skb, piece.bytes, piece.len);
		len -= piece.len;
	}
	return pos.seq - seq;
}

void mpa_rx_open(struct mpa_rx *rx, struct sock *sk)
{
	mpa_rx_start(rx, &sk->sk_receive_queue, tcp_sk(sk)->copied_seq, tcp_inq(sk));
}

/* Removes @len bytes from the socket, which lets TCP open its receive window. */
static void mpa_rx_consume(struct sock *sk, u32 len)
{
	if (len)
		tcp_read_done(sk, len);
}

int mpa_rx_close(struct mpa_rx *rx, struct sock *sk)
{
	u32 missing = rx->wanted - min(rx->available, rx->wanted);
	struct tcp_sock *tp = tcp_sk(sk);
	int spilled = 0;

	if (after(rx->next.seq, tp->copied_seq)) {
		__skb_queue_purge(&rx->spill);
		mpa_rx_consume(sk, rx->next.seq - tp->copied_seq);
	}

	if (!rx->available) {
		WRITE_ONCE(sk->sk_rcvlowat, MPA_LENGTH_LEN);
		return 0;
	}

	/*
	 * Small segments may use up the socket's memory or window before the frame is complete.
	 * The frame's start is then copied out of the socket, to make room for the rest.
	 */
	if (missing && tcp_inq(sk) && tcp_epollin_ready(sk, INT_MAX)) {
		bool first = skb_queue_empty(&rx->spill);

		mpa_rx_consume(sk, mpa_rx_spill(rx, tp->copied_seq, tcp_inq(sk)));
		spilled = tcp_inq(sk) ? -ENOMEM : first;
	}

	/* Below this low-water mark, TCP wakes no reader and does not delay its ACKs for one. */
	WRITE_ONCE(sk->sk_rcvlowat, missing ? tcp_inq(sk) + missing : 1);
	return spilled;
}

void mpa_rx_discard(struct sock *sk)
{
	WRITE_ONCE(sk->sk_rcvlowat, 1);
	mpa_rx_consume(sk, tcp_inq(sk));
}
