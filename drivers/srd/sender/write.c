// SPDX-License-Identifier: GPL-2.0-only
/*
 * The sender's half of WRITEs. Each packet of a WRITE has its own PSN and says where its data goes,
 * so the receiver places it at once and keeps no state for the WRITE. The packets are tracked in
 * parts, each of which left in one flight.
 *
 * A WRITE completes only when every PSN that it has used has a status, even if it has failed. The
 * receiver takes nothing more under such a PSN, so no late packet can touch the memory afterwards.
 * If a lost packet is no longer wanted, or is too long for the path, a placeholder gets the status.
 *
 * The last packet has the immediate data. It follows the others at once, and names the PSNs that
 * the receiver must have accepted before it. If the receiver refuses it as early, it is sent again
 * when all the others have been accepted.
 */
#include "sequence.h"

/*
 * A long packet that has been resent this many times may not fit the path. Every path carries a
 * payload of SRD_MIN_PAYLOAD, so WRITEs then use that for the time below.
 */
#define SRD_MAX_LONG_RESENDS	4
#define SRD_SHORT_WRITES_NS	(5ULL * NSEC_PER_SEC)
#define SRD_SHORT_WRITE_DATA	(SRD_MIN_PAYLOAD - SRD_WRITE_EXTRA)

static u32 srd_write_data_len(const struct srd_sender *sender, u64 now)
{
	if (unlikely(now < sender->short_writes_until))
		return SRD_SHORT_WRITE_DATA;
	return min(sender->max_payload, srd_max_payload(srd_sender_device(sender))) -
	       SRD_WRITE_EXTRA;
}

/* An empty WRITE takes one packet. */
static u32 srd_write_packets(u32 len, u32 data_len)
{
	return DIV_ROUND_UP(len, data_len) ?: 1;
}

/* Returns the number of packets that a queued WRITE has yet to send. */
u32 srd_write_packets_left(const struct srd_sender *sender, const struct srd_wr *wr, u64 now)
{
	return srd_write_packets(wr->wqe.length - wr->issued, srd_write_data_len(sender, now));
}

/* Returns the offset in the WRITE at which the data of the part's packet number @index starts. */
static u32 srd_part_offset(const struct srd_write_part *part, u32 index)
{
	return min(part->offset + index * part->data_len, part->end);
}

static u32 srd_part_data_len(const struct srd_write_part *part, u32 index)
{
	return srd_part_offset(part, index + 1) - srd_part_offset(part, index);
}

static void srd_part_free(struct srd_write_part *part)
{
	part->wr->open_parts--;
	list_del(&part->node);
	kfree(part);
}

static void srd_write_drop_parts(struct srd_sender *sender, struct srd_wr *wr,
				 struct list_head *parts)
{
	struct srd_write_part *part, *next;

	list_for_each_entry_safe(part, next, parts, node) {
		if (!wr->open_parts)
			break;
		if (part->wr != wr)
			continue;
		if (part->pending)
			tern_recovery_forget(&sender->sends.recovery, part->psn,
					     fls64(part->pending));
		srd_part_free(part);
	}
}

/* Takes a WRITE off its list, and its PSNs out of loss detection. It stays in its channel. */
void srd_write_withdraw(struct srd_sender *sender, struct srd_wr *wr)
{
	srd_write_drop_parts(sender, wr, &sender->write_parts);
	srd_write_drop_parts(sender, wr, &sender->missed_parts);
	srd_stream_unlink(&sender->sends, wr);
}

/* Has a WRITE send nothing new until all its PSNs have a status. */
static void srd_write_wait(struct srd_sender *sender, struct srd_wr *wr)
{
	srd_stream_unlink(&sender->sends, wr);
	list_add_tail(&wr->node, &sender->sends.writes);
}

/* Notes the first error of a WRITE, which srd_write_settle() will complete. */
static void srd_write_fail(struct srd_sender *sender, struct srd_wr *wr, enum ib_wc_status status)
{
	if (wr->wqe.status == IB_WC_SUCCESS)
		wr->wqe.status = status;
	srd_write_wait(sender, wr);
}

/* If a WRITE has nothing more to wait for, completes it or has its immediate data sent. */
static void srd_write_settle(struct srd_sender *sender, struct srd_wr *wr, u64 now)
{
	struct srd_stream *stream = &sender->sends;
	bool not_ready = wr->not_ready;

	if (wr->open_parts || wr->queued)
		return;

	srd_stream_unlink(stream, wr);
	wr->not_ready = false;
	if (likely(!wr->owes_imm) || wr->wqe.status != IB_WC_SUCCESS) {
		srd_stream_complete(stream, wr, wr->wqe.status);
		return;
	}

	if (!wr->issued)
		wr->sent_at = 0;
	if (!not_ready)
		srd_stream_queue(stream, wr);
	else if (!srd_backoff_after_rnr(sender, wr, now))
		srd_stream_complete(stream, wr, IB_WC_RNR_RETRY_EXC_ERR);
}

/* Returns how many PSNs before that of the immediate data reach back to all that are pending. */
static u32 srd_write_needs(struct srd_sender *sender, struct srd_write_part *last)
{
	struct srd_write_part *part;

	if (last->wr->open_parts == 1)
		return 0;
	last->has_needs = true;
	list_for_each_entry(part, &sender->write_parts, node)
		if (part->wr == last->wr)
			break;
	return last->psn - srd_part_first_pending(part);
}

/* Adds the part's packet number @index. Returns false if the WRITE has failed instead. */
static bool srd_write_add_packet(struct srd_sender *sender, struct tern_burst *burst,
				 struct srd_write_part *part, u32 index, bool last)
{
	struct tern_qp *qp = &part->wr->qp->qp;
	const struct tern_send_wqe *wqe = &part->wr->wqe;
	struct tern_buffer buf = tern_send_buffer(qp, wqe);
	u32 offset = srd_part_offset(part, index);
	struct srd_write_header header = {
		.base = srd_sequence_header(sender, SRD_WRITE, part->psn + index, last),
		.range.addr = cpu_to_be64(wqe->rdma.addr),
		.range.key = cpu_to_be32(wqe->rdma.rkey),
		.range.length = cpu_to_be32(wqe->length),
		.offset = cpu_to_be32(offset),
	};

	srd_header_set_wqe(&header.base, qp, wqe);
	if (part->has_imm) {
		header.base.kind |= SRD_HAS_IMM;
		header.base.imm = wqe->imm;
		header.needs = cpu_to_be32(srd_write_needs(sender, part));
	}
	if (likely(!srd_burst_add_write(burst, &header, &buf, offset,
					srd_part_data_len(part, index))))
		return true;
	srd_write_fail(sender, part->wr, IB_WC_LOC_PROT_ERR);
	return false;
}

/*
 * Adds the packet, or else a placeholder if the packet cannot be sent or should not be. Once some
 * data has missed, the pending PSNs no longer stand for all that the immediate data needs.
 */
static void srd_write_fill_psn(struct srd_sender *sender, struct tern_slice *slice,
			       struct srd_write_part *part, u32 index, bool last)
{
	const struct srd_wr *wr = part->wr;
	bool wanted = wr->wqe.status == IB_WC_SUCCESS &&
		      !(part->has_imm && wr->imm_waits && wr->open_parts > 1) &&
		      (slice->now >= sender->short_writes_until ||
		       srd_part_data_len(part, index) <= SRD_SHORT_WRITE_DATA);

	if (likely(wanted && srd_write_add_packet(sender, &slice->burst, part, index, last)))
		return;
	srd_sequence_add_placeholder(sender, &slice->burst, part->psn + index, last);
	part->has_placeholder = true;
}

/*
 * Sends a new part with data from @offset up to @end, or as much of it as the @left of the flight
 * allows. Returns the part, or NULL if there is no memory for it.
 */
static struct srd_write_part *srd_write_add_part(struct srd_sender *sender,
						 struct tern_slice *slice, struct srd_wr *wr,
						 u32 offset, u32 end, bool has_imm, u32 *left)
{
	struct srd_write_part *part = kmalloc_obj(*part, SRD_GFP);
	u32 count = 0;

	if (!part) {
		tern_recovery_wake_at(&sender->sends.recovery, slice->now + NSEC_PER_MSEC);
		return NULL;
	}
	*part = (struct srd_write_part) {
		.wr = wr, .psn = sender->sends.psn, .offset = offset, .end = end,
		.data_len = srd_write_data_len(sender, slice->now), .has_imm = has_imm,
	};
	list_add_tail(&part->node, &sender->write_parts);
	wr->open_parts++;

	do {
		part->pending |= BIT_ULL(count);
		srd_write_fill_psn(sender, slice, part, count++,
				   srd_sequence_take_packet(&slice->burst, left));
	} while (*left && srd_part_offset(part, count) < end && wr->wqe.status == IB_WC_SUCCESS);

	part->end = srd_part_offset(part, count);
	sender->sends.psn += count;
	/* A lone placeholder has no effect, so the WRITE could still move to another session. */
	if (wr->wqe.status == IB_WC_SUCCESS || count > 1)
		wr->sent_at = wr->sent_at ?: slice->now;
	return part;
}

/*
 * Adds packets of a queued WRITE to a flight, and takes them from @left. Returns false if there is
 * no memory for now.
 *
 * A WRITE to a peer that knows none fails only when its placeholder has a status. If the peer has
 * been upgraded since its WELCOME, it sends a RESET instead, and the next session takes the WRITE.
 */
bool srd_write_add_new(struct srd_sender *sender, struct tern_slice *slice, struct srd_wr *wr,
		       u32 *left)
{
	u32 data_len = srd_write_data_len(sender, slice->now), end = wr->wqe.length;
	u32 packets = srd_write_packets(end - wr->issued, data_len);
	bool has_imm = wr->owes_imm && packets == 1;
	const struct srd_write_part *part;

	if (unlikely(has_imm && wr->imm_waits && wr->open_parts)) {
		srd_write_wait(sender, wr);
		return true;
	}
	if (wr->owes_imm && !has_imm)
		end = wr->issued + (packets - 1) * data_len;
	if (unlikely(!(sender->features & SRD_KNOWS_WRITES)))
		wr->wqe.status = SRD_WC_NO_FEATURE;

	part = srd_write_add_part(sender, slice, wr, wr->issued, end, has_imm, left);
	if (!part)
		return false;
	wr->issued = part->end;
	wr->owes_imm &= !has_imm;
	if (wr->issued == wr->wqe.length || wr->wqe.status != IB_WC_SUCCESS)
		srd_write_wait(sender, wr);
	return true;
}

/*
 * Sends the first run of missed data again, under new PSNs and in packets of the present length.
 * Returns whether the slice may go on.
 */
bool srd_write_missed_flight(struct srd_sender *sender, struct tern_slice *slice)
{
	struct srd_write_part *old, *part;
	u32 first = sender->sends.psn, from, to, offset, end, left;
	struct srd_wr *wr;
	u64 rest;

	old = list_first_entry(&sender->missed_parts, struct srd_write_part, node);
	wr = old->wr;
	if (!old->missed || wr->wqe.status != IB_WC_SUCCESS) {
		srd_part_free(old);
		srd_write_settle(sender, wr, slice->now);
		return true;
	}

	/* Adding the lowest bit carries through the lowest run of bits, and so clears that run. */
	from = __ffs64(old->missed);
	rest = old->missed & (old->missed + BIT_ULL(from));
	to = fls64(old->missed ^ rest);
	offset = max(srd_part_offset(old, from), old->reissued);
	end = srd_part_offset(old, to);

	left = srd_write_packets(end - offset, srd_write_data_len(sender, slice->now));
	left = srd_sequence_open_flight(sender, slice, left);
	part = left ? srd_write_add_part(sender, slice, wr, offset, end, false, &left) : NULL;
	if (!part)
		return false;
	srd_sequence_close_flight(sender, slice, first, !left);
	old->reissued = part->end;
	if (old->reissued == end)
		old->missed = rest;
	return true;
}

static struct srd_write_part *srd_write_find(struct srd_sender *sender, u32 psn)
{
	struct srd_write_part *part;

	list_for_each_entry(part, &sender->write_parts, node)
		if (psn - part->psn < fls64(part->pending))
			return part;
	return NULL;
}

/*
 * Resends the lost PSNs from @psn on that belong to one part, and takes them from the @left of the
 * flight. Returns their number, which is 0 if @psn is not a WRITE's.
 */
u32 srd_write_add_lost(struct srd_sender *sender, struct tern_slice *slice, u32 psn, u32 *left)
{
	struct srd_write_part *part = srd_write_find(sender, psn);
	u32 first, index;

	if (!part)
		return 0;

	first = psn - part->psn;
	if (psn == srd_part_first_pending(part) &&
	    srd_part_data_len(part, first) > SRD_SHORT_WRITE_DATA &&
	    ++part->losses > SRD_MAX_LONG_RESENDS)
		sender->short_writes_until = slice->now + SRD_SHORT_WRITES_NS;

	for (index = first; *left && index < fls64(part->pending); index++)
		srd_write_fill_psn(sender, slice, part, index,
				   srd_sequence_take_packet(&slice->burst, left));

	tern_count_resent(&part->wr->qp->qp.sq.side, index - first);
	tern_count_add(srd_sender_device(sender), SRD_EFA_RETRANS_BYTES,
		       (index - first) * (SRD_OVERHEAD + SRD_WRITE_EXTRA) +
		       srd_part_offset(part, index) - srd_part_offset(part, first));
	return index - first;
}

/* Takes the status of the part's packet number @index, which the receiver did not place. */
static void srd_write_take_refusal(struct srd_sender *sender, struct srd_write_part *part,
				   u32 index, enum srd_status status)
{
	bool missed = status == SRD_PLACEHOLDER_ONLY && part->has_placeholder;
	bool early = status == SRD_EARLY && part->has_needs;
	struct srd_wr *wr = part->wr;

	wr->imm_waits = true;
	if (part->has_imm && (missed || early || status == SRD_NOT_READY)) {
		wr->issued = part->offset;
		wr->owes_imm = true;
		wr->not_ready = status == SRD_NOT_READY;
	} else if (missed) {
		part->missed |= BIT_ULL(index);
	} else {
		srd_write_fail(sender, wr, srd_wc_status(status));
	}
}

/* Returns a bit for each pending packet of the part that @sack shows to have arrived. */
static u64 srd_part_arrived(const struct srd_write_part *part, const struct tern_sack *sack)
{
	u64 bits = tern_sack_bits(sack, part->psn);

	if (tern_psn_before(part->psn, sack->psn))
		bits |= GENMASK_ULL(min(sack->psn - part->psn, TERN_MAX_FLIGHT) - 1, 0);
	return bits & part->pending;
}

/* Gives each packet of a WRITE that @sack shows to have arrived its status. */
void srd_write_acknowledge(struct srd_sender *sender, const struct tern_sack *sack,
			   const struct srd_statuses *statuses, u64 now)
{
	struct srd_write_part *part, *next;

	list_for_each_entry_safe(part, next, &sender->write_parts, node) {
		u64 arrived = srd_part_arrived(part, sack);
		struct srd_wr *wr = part->wr;

		if (!arrived) {
			/* Without a bitmap, no later packet can have arrived either. */
			if (sack->words)
				continue;
			break;
		}

		srd_sequence_note_progress(sender, now);
		if (arrived & BIT_ULL(__ffs64(part->pending)))
			part->losses = 0;
		part->pending &= ~arrived;
		for (; unlikely(statuses->count) && arrived; arrived &= arrived - 1) {
			u32 index = __ffs64(arrived);
			enum srd_status status = srd_status_at(statuses, part->psn + index);

			if (status != SRD_ACCEPTED)
				srd_write_take_refusal(sender, part, index, status);
		}

		if (part->pending)
			continue;
		if (unlikely(part->missed)) {
			list_move_tail(&part->node, &sender->missed_parts);
		} else {
			srd_part_free(part);
			srd_write_settle(sender, wr, now);
		}
	}
}
