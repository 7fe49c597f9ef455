// SPDX-License-Identifier: GPL-2.0-only
/*
 * The sender's half of READs. A READ WR is split into READ requests, and each response packet has
 * its own PSN. Responses are placed as they arrive, in any order. The sender then gives its own
 * loss detection a SACK of them, as if it had sent the responses itself. So the receiver needs
 * neither a congestion window nor a timer.
 */
#include "sender.h"

/* This bounds the work that one READ request causes at the receiver. */
#define SRD_MAX_READ_REQUEST	SZ_128K

/* A READ is cut at whole cache lines, which are also whole vectors for the CRC and the copies. */
#define SRD_RESPONSE_ALIGN	64

/*
 * A long response that has been requested again this many times may not fit the path back. Every
 * path carries responses of SRD_MIN_PAYLOAD, so READs then use those for the time below.
 */
#define SRD_MAX_LONG_RETRIES	4
#define SRD_SHORT_RESPONSES_NS	(5ULL * NSEC_PER_SEC)

/**
 * struct srd_read_request - a READ request that still lacks responses
 * @node: the entry in &srd_sender.read_requests
 * @wr: the READ of which the request fetches a part
 * @psn: the PSN of the first response
 * @offset: the offset of the first response's data in the READ
 * @watched_psn: the PSN of a long response that was lost
 * @response_len: the payload length of each response but the READ's last
 * @watched_retries: how often the response at @watched_psn has been requested again
 * @count: the number of responses
 * @missing: the number of responses that have not arrived
 */
struct srd_read_request {
	struct list_head node;
	struct srd_wr *wr;
	u32 psn;
	u32 offset;
	u32 watched_psn;
	u16 response_len;
	u8 watched_retries;
	u8 count;
	u8 missing;
};

/* Returns the offset in the READ of the response with @psn. */
static u32 srd_read_offset(const struct srd_read_request *request, u32 psn)
{
	return request->offset + (psn - request->psn) * request->response_len;
}

/* Returns the number of bytes in @count responses from @psn on. */
static u32 srd_read_length(const struct srd_read_request *request, u32 psn, u32 count)
{
	return min(count * request->response_len,
		   request->wr->wqe.length - srd_read_offset(request, psn));
}

static struct srd_read_request *srd_read_find(struct srd_sender *sender, u32 psn)
{
	struct srd_read_request *request;

	list_for_each_entry(request, &sender->read_requests, node)
		if (psn - request->psn < request->count)
			return request;
	return NULL;
}

static void srd_read_free(struct srd_read_request *request)
{
	request->wr->open_parts--;
	list_del(&request->node);
	kfree(request);
}

/*
 * Takes a READ off its list and drops its requests. Their responses count as arrived from now on,
 * so late ones are not placed. The WR stays in its channel.
 */
void srd_read_withdraw(struct srd_sender *sender, struct srd_wr *wr)
{
	struct srd_read_request *request, *next;

	list_for_each_entry_safe(request, next, &sender->read_requests, node) {
		if (!wr->open_parts)
			break;
		if (request->wr != wr)
			continue;
		for (u32 psn = request->psn; psn != request->psn + request->count; psn++)
			if (!tern_scoreboard_has(&sender->responses, psn))
				tern_scoreboard_add(&sender->responses, psn);
		tern_recovery_forget(&sender->reads.recovery, request->psn, request->count);
		srd_read_free(request);
	}
	srd_stream_unlink(&sender->reads, wr);
}

static void srd_read_complete(struct srd_sender *sender, struct srd_wr *wr,
			      enum ib_wc_status status)
{
	srd_read_withdraw(sender, wr);
	srd_stream_complete(&sender->reads, wr, status);
}

/* Adds the packet that asks for @count of the request's responses, from @psn on. */
static void srd_read_add_packet(struct srd_sender *sender, struct tern_slice *slice,
				const struct srd_read_request *request, u32 psn, u32 count, u8 kind)
{
	const struct tern_send_wqe *wqe = &request->wr->wqe;
	struct srd_header header = srd_header_for(SRD_READ_REQUEST, sender->cookie, psn);
	struct srd_range range = {
		.addr = cpu_to_be64(wqe->rdma.addr + srd_read_offset(request, psn)),
		.key = cpu_to_be32(wqe->rdma.rkey),
		.length = cpu_to_be32(srd_read_length(request, psn, count)),
	};

	srd_header_set_wqe(&header, &request->wr->qp->qp, wqe);
	header.response_len = cpu_to_be16(request->response_len);
	srd_burst_add_bytes(&slice->burst, &header, &range, sizeof(range));
	tern_recovery_sent(&sender->reads.recovery, psn, count, kind, slice->now);
}

static u32 srd_read_response_len(const struct srd_sender *sender, u32 read_len, u64 now)
{
	u32 len = min(sender->max_payload, srd_max_payload(srd_sender_device(sender)));

	if (unlikely(now < sender->short_responses_until))
		return SRD_MIN_PAYLOAD;
	return read_len > len ? ALIGN_DOWN(len, SRD_RESPONSE_ALIGN) : len;
}

/* Sends the next request of a queued READ. Returns whether the slice may go on. */
static bool srd_read_request_new(struct srd_sender *sender, struct tern_slice *slice)
{
	struct srd_stream *stream = &sender->reads;
	struct srd_wr *wr = srd_stream_peek(stream);
	u32 size = srd_read_response_len(sender, wr->wqe.length, slice->now), count;
	u32 left = wr->wqe.length - wr->issued;
	struct srd_read_request *request;

	count = min3(DIV_ROUND_UP(left, size) ?: 1, SRD_MAX_READ_REQUEST / size,
		     TERN_MAX_SPAN - (stream->psn - sender->responses.psn));
	count = srd_stream_open_flight(stream, slice, stream->psn, count, 0);
	if (!count)
		return false;

	request = kmalloc_obj(*request, SRD_GFP);
	if (!request) {
		tern_recovery_wake_at(&stream->recovery, slice->now + NSEC_PER_MSEC);
		return false;
	}
	*request = (struct srd_read_request) {
		.wr = wr, .psn = stream->psn, .offset = wr->issued,
		.response_len = size, .count = count, .missing = count,
	};
	list_add_tail(&request->node, &sender->read_requests);
	srd_read_add_packet(sender, slice, request, request->psn, count, 0);

	wr->open_parts++;
	wr->sent_at = wr->sent_at ?: slice->now;
	wr->issued += srd_read_length(request, request->psn, count);
	if (wr->issued == wr->wqe.length)
		srd_stream_mark_sent(stream, wr);
	stream->psn += count;
	srd_stream_rotate(stream, wr->channel);
	return true;
}

/*
 * Switches to short responses. Each READ starts again at its first open request, under new PSNs.
 * Reading some bytes twice does no harm.
 */
static void srd_read_shorten_responses(struct srd_sender *sender, u64 now)
{
	sender->short_responses_until = now + SRD_SHORT_RESPONSES_NS;
	while (!list_empty(&sender->read_requests)) {
		const struct srd_read_request *first =
			list_first_entry(&sender->read_requests, struct srd_read_request, node);
		struct srd_wr *wr = first->wr;

		wr->issued = first->offset;
		srd_read_withdraw(sender, wr);
		srd_stream_queue(&sender->reads, wr);
	}
}

/* Notes that @count responses from @psn on are lost. Returns whether their length is to blame. */
static bool srd_read_note_loss(struct srd_sender *sender, struct srd_read_request *request, u32 psn,
			       u32 count)
{
	if (srd_read_length(request, psn, 1) <= SRD_MIN_PAYLOAD)
		return false;
	if (!request->watched_retries ||
	    tern_scoreboard_has(&sender->responses, request->watched_psn)) {
		request->watched_psn = psn;
		request->watched_retries = 0;
	}
	return request->watched_psn - psn < count &&
	       ++request->watched_retries > SRD_MAX_LONG_RETRIES;
}

/* Requests the lowest run of lost responses again. Returns whether the slice may go on. */
static bool srd_read_request_lost(struct srd_sender *sender, struct tern_slice *slice)
{
	u32 psn, count = tern_recovery_first_lost(&sender->reads.recovery, &psn);
	struct srd_read_request *request = srd_read_find(sender, psn);

	if (WARN_ON_ONCE(!request))
		return false;
	count = min(count, request->psn + request->count - psn);
	count = srd_stream_open_flight(&sender->reads, slice, psn, count, TERN_FLIGHT_RESENT);
	if (!count)
		return false;
	if (srd_read_note_loss(sender, request, psn, count)) {
		srd_read_shorten_responses(sender, slice->now);
		return true;
	}
	tern_burst_resend(&slice->burst, psn, 1);
	srd_read_add_packet(sender, slice, request, psn, count, TERN_FLIGHT_RESENT);
	tern_count_resent(&request->wr->qp->qp.sq.side, count);
	tern_count_add(srd_sender_device(sender), SRD_EFA_RETRANS_BYTES,
		       count * SRD_OVERHEAD + srd_read_length(request, psn, count));
	return true;
}

/* Requests lost responses and then new ones, as far as the window and the budget allow. */
void srd_read_transmit(struct srd_sender *sender, struct tern_slice *slice)
{
	struct tern_recovery *r = &sender->reads.recovery;

	tern_recovery_expire(r, slice->now);
	while (r->lost ? srd_read_request_lost(sender, slice) :
			 sender->reads.queued && srd_read_request_new(sender, slice))
		;
}

/* Returns the request that still waits for the packet's PSN. Otherwise the packet is stray. */
static struct srd_read_request *srd_read_match(struct srd_sender *sender, const struct srd_rx *rx)
{
	u32 psn = be32_to_cpu(rx->header.psn);
	struct srd_read_request *request = srd_read_find(sender, psn);

	if (request && !tern_scoreboard_has(&sender->responses, psn))
		return request;
	srd_count(rx, TERN_RX_STRAY_RESPONSE);
	return NULL;
}

/* Returns how many full-length responses to @request, from @psn on, have yet to arrive in a row. */
static u32 srd_read_awaited(const struct srd_sender *sender, const struct srd_read_request *request,
			    u32 psn)
{
	u32 limit = min(request->psn + request->count - psn, SRD_BATCH_PACKETS), count = 0;

	if (limit)
		limit = srd_read_length(request, psn, limit) / request->response_len;
	while (count < limit && !tern_scoreboard_has(&sender->responses, psn + count))
		count++;
	return count;
}

/* Places the response in @rx, and then in batches the request's responses that follow it. */
static int srd_read_place(struct srd_sender *sender, struct srd_read_request *request,
			  struct srd_rx *rx)
{
	struct tern_buffer buf = tern_send_buffer(&request->wr->qp->qp, &request->wr->wqe);
	u32 psn = be32_to_cpu(rx->header.psn), count = 1;

	do {
		int err = tern_buffer_write(&buf, srd_read_offset(request, psn), rx->pieces,
					    count * rx->len);

		if (err)
			return err;
		request->missing -= count;
		sender->marks += count * rx->arrival->congested;
		sender->has_new_responses = true;
		while (count--)
			tern_scoreboard_add(&sender->responses, psn++);
		count = srd_rx_next_batch(rx, srd_read_awaited(sender, request, psn));
	} while (count);
	return 0;
}

void srd_read_take_response(struct srd_sender *sender, struct srd_rx *rx)
{
	struct srd_read_request *request = srd_read_match(sender, rx);
	struct srd_wr *wr;

	if (!request) {
		tern_recovery_duplicate(&sender->reads.recovery);
		return;
	}
	if (rx->len != srd_read_length(request, be32_to_cpu(rx->header.psn), 1)) {
		srd_drop_inconsistent(rx);
		return;
	}

	wr = request->wr;
	sender->reads.deadline = 0;
	if (srd_read_place(sender, request, rx)) {
		srd_read_complete(sender, wr, IB_WC_LOC_PROT_ERR);
		return;
	}
	if (!request->missing)
		srd_read_free(request);
	if (!wr->open_parts && !wr->queued)
		srd_read_complete(sender, wr, IB_WC_SUCCESS);
}

void srd_read_take_nak(struct srd_sender *sender, const struct srd_rx *rx)
{
	struct srd_read_request *request = srd_read_match(sender, rx);
	u32 status = be32_to_cpu(rx->header.status);

	if (request) {
		sender->reads.deadline = 0;
		srd_read_complete(sender, request->wr, srd_wc_status(status));
	}
}

/*
 * Gives loss detection a SACK of the responses that have arrived. @echo comes from the response to
 * a tail-loss probe, or is 0.
 */
void srd_read_update_recovery(struct srd_sender *sender, u32 echo)
{
	struct tern_recovery *r = &sender->reads.recovery;
	struct tern_sack sack __uninitialized;
	u64 now = srd_now();

	tern_scoreboard_to_sack(&sender->responses, &sack);
	sack.echo = echo;
	sack.marks = sender->marks;
	sack.duplicates = r->duplicates;
	tern_recovery_sack(r, &sack, TERN_PATHS, now);
	sender->has_new_responses = false;
	sender->idle_at = now + SRD_SENDER_IDLE_NS;
}
