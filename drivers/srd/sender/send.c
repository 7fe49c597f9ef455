// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sends the stream of SENDs and WRITEs by selective repeat, and takes its SACKs. write.c fills in
 * the packets of WRITEs.
 *
 * A SEND is one packet. It keeps its PSN from its first transmission until a SACK gives its status.
 * A SEND that found no receive, or of which only the placeholder arrived, backs off and then takes
 * a new PSN.
 */
#include "sequence.h"

/* Takes a SEND off its list, and its PSN out of loss detection. It stays in its channel. */
void srd_send_withdraw(struct srd_sender *sender, struct srd_wr *wr)
{
	if (wr->sent_at)
		tern_recovery_forget(&sender->sends.recovery, wr->wqe.psn, 1);
	srd_stream_unlink(&sender->sends, wr);
}

static void srd_send_fail(struct srd_sender *sender, struct srd_wr *wr, enum ib_wc_status status)
{
	srd_send_withdraw(sender, wr);
	srd_stream_complete(&sender->sends, wr, status);
}

/* The @last SEND of a flight asks for a SACK. Returns false if the WR has failed instead. */
static bool srd_send_add_packet(struct srd_sender *sender, struct tern_burst *burst,
				struct srd_wr *wr, bool last)
{
	struct tern_send_wqe *wqe = &wr->wqe;
	bool suspect = srd_mtu_wants_placeholder(&sender->mtu, wqe->length, wr->losses);
	struct tern_buffer buf = tern_send_buffer(&wr->qp->qp, wqe);
	struct srd_header header;

	if (unlikely(wqe->length > sender->max_payload)) {
		/* End the session when it is idle. The next may find that the peer's MTU grew. */
		sender->idle_at = 0;
		if (burst->budget)
			burst->budget--;
		tern_send_fail(&wr->qp->qp, wqe, IB_WC_REM_INV_REQ_ERR,
			       TERN_WHY(SRD_TOO_LONG_FOR_PEER, wqe->length,
					TERN_GID(&wqe->dest.gid), sender->max_payload));
		srd_send_fail(sender, wr, wqe->status);
		return false;
	}

	/* A suspect SEND starts a burst too, or it could be dropped for a longer SEND's sake. */
	if (unlikely(suspect))
		tern_burst_flush(burst);
	header = srd_sequence_header(sender, SRD_SEND, wqe->psn, last && !suspect);
	srd_header_set_wqe(&header, &wr->qp->qp, wqe);
	if (unlikely(srd_burst_add(burst, &header, &buf, 0, wqe->length))) {
		srd_send_fail(sender, wr, IB_WC_LOC_PROT_ERR);
		return false;
	}
	if (unlikely(suspect)) {
		srd_sequence_add_placeholder(sender, burst, wqe->psn, last);
		wr->has_placeholder = true;
	}
	return true;
}

/* Adds a queued SEND to a flight. Returns false if the WR has failed instead. */
static bool srd_send_add_new(struct srd_sender *sender, struct tern_slice *slice, struct srd_wr *wr,
			     bool last)
{
	struct srd_stream *stream = &sender->sends;

	wr->wqe.psn = stream->psn;
	wr->has_placeholder = false;
	if (!srd_send_add_packet(sender, &slice->burst, wr, last))
		return false;
	srd_stream_mark_sent(stream, wr);
	wr->sent_at = slice->now;
	stream->psn++;
	return true;
}

/* Returns a lower bound on the packets that the queued WRs have, of which there is at least one. */
static u32 srd_send_packets_queued(struct srd_sender *sender, u64 now)
{
	const struct srd_wr *wr = srd_stream_peek(&sender->sends);

	return sender->sends.queued - 1 +
	       (srd_wqe_is_write(&wr->wqe) ? srd_write_packets_left(sender, wr, now) : 1);
}

/* Sends a flight from the queued WRs. Returns whether the slice may go on. */
static bool srd_send_new_flight(struct srd_sender *sender, struct tern_slice *slice)
{
	struct srd_stream *stream = &sender->sends;
	const struct srd_channel *served;
	bool sent = true, memory = true;
	u32 first = stream->psn, left;

	if (!stream->queued)
		return false;
	left = srd_sequence_open_flight(sender, slice, srd_send_packets_queued(sender, slice->now));
	if (!left)
		return false;

	do {
		struct srd_wr *wr = srd_stream_peek(stream);

		served = wr->channel;
		if (srd_wqe_is_write(&wr->wqe)) {
			memory = srd_write_add_new(sender, slice, wr, &left);
			sent = memory;
		} else {
			sent = srd_send_add_new(sender, slice, wr,
						srd_sequence_take_packet(&slice->burst, &left));
		}
	} while (left && stream->queued && memory);
	srd_sequence_close_flight(sender, slice, first, sent && !left);
	srd_stream_rotate(stream, served);
	return memory;
}

static struct srd_wr *srd_send_find(struct srd_stream *stream, u32 psn)
{
	struct srd_wr *wr;

	list_for_each_entry(wr, &stream->in_flight, node)
		if (wr->wqe.psn == psn)
			return wr;
	return NULL;
}

/* Adds a lost SEND to a flight. Returns false if the WR has failed instead. */
static bool srd_send_add_lost(struct srd_sender *sender, struct tern_burst *burst,
			      struct srd_wr *wr, bool last)
{
	if (wr->losses < SRD_LOSSES_BEFORE_PLACEHOLDER)
		wr->losses++;
	if (!srd_send_add_packet(sender, burst, wr, last))
		return false;
	tern_count_resent(&wr->qp->qp.sq.side, 1);
	tern_count_add(srd_sender_device(sender), SRD_EFA_RETRANS_BYTES,
		       SRD_OVERHEAD + wr->wqe.length);
	return true;
}

/*
 * Resends the lowest run of lost PSNs. Each of them that is not a WRITE's belongs to a SEND in
 * flight, so those SENDs are neighbours in the list. Returns whether the slice may go on.
 */
static bool srd_send_lost_flight(struct srd_sender *sender, struct tern_slice *slice)
{
	struct srd_stream *stream = &sender->sends;
	u32 first, left = tern_recovery_first_lost(&stream->recovery, &first), count = 0;
	struct tern_burst *burst = &slice->burst;
	struct srd_wr *wr = NULL;

	left = srd_stream_open_flight(stream, slice, first, left, TERN_FLIGHT_RESENT);
	if (!left)
		return false;

	tern_burst_resend(burst, first, left);
	while (left) {
		u32 written = srd_write_add_lost(sender, slice, first + count, &left);

		count += written;
		if (written)
			continue;
		wr = wr ? list_next_entry(wr, node) : srd_send_find(stream, first + count);
		if (WARN_ON_ONCE(!wr))
			return false;
		if (!srd_send_add_lost(sender, burst, wr, srd_sequence_take_packet(burst, &left))) {
			srd_sequence_add_probe(sender, burst);
			break;
		}
		count++;
	}
	if (count)
		tern_recovery_sent(&stream->recovery, first, count, TERN_FLIGHT_RESENT, slice->now);
	return true;
}

static bool srd_send_next_flight(struct srd_sender *sender, struct tern_slice *slice)
{
	if (sender->sends.recovery.lost)
		return srd_send_lost_flight(sender, slice);
	if (unlikely(!list_empty(&sender->missed_parts)))
		return srd_write_missed_flight(sender, slice);
	return srd_send_new_flight(sender, slice);
}

/* Sends lost packets and then new ones, as far as the window and the budget allow. */
void srd_send_transmit(struct srd_sender *sender, struct tern_slice *slice)
{
	tern_recovery_expire(&sender->sends.recovery, slice->now);
	while (srd_send_next_flight(sender, slice))
		;
}

static void srd_send_take_miss(struct srd_sender *sender, struct srd_wr *wr, u64 now)
{
	struct tern_send_wqe *wqe = &wr->wqe;

	if (wr->misses < SRD_MTU_MIN_OWN_MISSES)
		wr->misses++;
	if (!srd_mtu_note_miss(&sender->mtu, wqe->length, wr->misses, now)) {
		srd_backoff_after_miss(sender, wr, now);
		return;
	}
	tern_send_fail(&wr->qp->qp, wqe, IB_WC_REM_INV_REQ_ERR,
		       TERN_WHY(SRD_TOO_LONG_FOR_PATH, TERN_GID(&wqe->dest.gid), wqe->length));
	srd_stream_complete(&sender->sends, wr, wqe->status);
}

/* Completes an acknowledged SEND, or starts its backoff. The WR is on no list. */
static void srd_send_take_status(struct srd_sender *sender, struct srd_wr *wr,
				 enum srd_status status, u64 now)
{
	wr->sent_at = 0;
	if (unlikely(wr->has_placeholder) &&
	    status == (sender->features & SRD_KNOWS_PLACEHOLDERS ? SRD_PLACEHOLDER_ONLY :
								    SRD_NO_QP)) {
		srd_send_take_miss(sender, wr, now);
		return;
	}

	srd_mtu_note_arrival(&sender->mtu, wr->wqe.length);
	wr->losses = 0;
	wr->misses = 0;
	if (likely(status == SRD_ACCEPTED))
		srd_stream_complete(&sender->sends, wr, IB_WC_SUCCESS);
	else if (status != SRD_NOT_READY || !srd_backoff_after_rnr(sender, wr, now))
		srd_stream_complete(&sender->sends, wr, srd_wc_status(status));
}

/* Gives each SEND that @sack shows to have arrived its status. */
static void srd_send_acknowledge(struct srd_sender *sender, const struct tern_sack *sack,
				 const struct srd_statuses *statuses, u64 now)
{
	struct srd_stream *stream = &sender->sends;
	struct srd_wr *wr, *next;

	list_for_each_entry_safe(wr, next, &stream->in_flight, node) {
		u32 psn = wr->wqe.psn;

		if (!tern_psn_before(psn, sack->psn) && !(tern_sack_bits(sack, psn) & 1)) {
			/* Without a bitmap, no later SEND can have arrived either. */
			if (sack->words)
				continue;
			break;
		}

		srd_stream_unlink(stream, wr);
		srd_sequence_note_progress(sender, now);
		srd_send_take_status(sender, wr, srd_status_at(statuses, psn), now);
	}
}

void srd_send_take_sack(struct srd_sender *sender, const struct srd_rx *rx)
{
	const struct srd_header *header = &rx->header;
	struct srd_sack_wire wire __uninitialized;
	struct tern_sack sack __uninitialized;
	struct srd_statuses statuses = {
		.psn = be32_to_cpu(header->status_psn),
		.count = be16_to_cpu(header->status_count),
	};
	u32 len = rx->len - SRD_STATUS_BYTES(statuses.count);
	u64 now = srd_now();

	if (statuses.count > TERN_MAX_SPAN || !tern_sack_fits(len)) {
		srd_drop_inconsistent(rx);
		return;
	}
	/* Ignore a SACK that is very old, or that acknowledges PSNs that have not been sent. */
	if (sender->sends.psn - be32_to_cpu(header->psn) > 2 * TERN_SACK_RANGE) {
		srd_count(rx, TERN_RX_STRAY_RESPONSE);
		return;
	}

	tern_pieces_copy(&wire, rx->pieces, rx->piece_count);
	tern_sack_read(&sack, be32_to_cpu(header->psn), &wire.sack, len);
	statuses.bytes = (const u8 *)&wire + len;
	tern_recovery_sack(&sender->sends.recovery, &sack, TERN_PATHS, now);
	if (!list_empty(&sender->write_parts))
		srd_write_acknowledge(sender, &sack, &statuses, now);
	srd_send_acknowledge(sender, &sack, &statuses, now);
}
