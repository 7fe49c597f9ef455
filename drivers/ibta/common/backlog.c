// SPDX-License-Identifier: GPL-2.0-only
/*
 * The store for packets that wait: for an on-demand page, or for an earlier packet that was lost.
 * Like TCP's out-of-order queue, it is a red-black tree that is consumed from its left end.
 *
 * A card refuses a packet whose page is missing. That would lose a datagram, and would spend
 * retries that an RC peer may not have, so Tern keeps the packet as far as there is room.
 */
#include <linux/rbtree.h>
#include <tern/recovery/scoreboard.h>
#include <tern_reasons/transport.h>

#include "backlog.h"

/* A side has room for a sender's whole window, in packets of any size. */
#define SIDE_BYTES	(4 * TERN_WINDOW_BYTES)
/* A side may keep this much even if other QPs have used up the device's budget. */
#define SIDE_RESERVE	SZ_128K
#define DEVICE_BYTES	SZ_64M

/**
 * struct tern_backlog - the waiting packets of one side
 * @hca: the device, whose budget they count against
 * @entries: the packets, sorted by their keys
 * @bytes: the memory that they take
 * @board: the PSNs that tern_backlog_insert() has added
 */
struct tern_backlog {
	struct tern_hca *hca;
	struct rb_root entries;
	u32 bytes;
	struct tern_scoreboard board;
};

struct backlog_entry {
	struct rb_node node;
	u32 key;			/* The PSN, or a serial number in order of arrival. */
	u16 entropy;
	struct tern_packet pkt;
	struct tern_origin origin[];	/* One for a datagram, or none. The payload follows. */
};

static u32 backlog_payload_offset(const struct tern_packet *pkt)
{
	return offsetof(struct backlog_entry, origin[!!(pkt->traits & TERN_DETH)]);
}

static u32 backlog_entry_size(const struct tern_packet *pkt)
{
	return kmalloc_size_roundup(backlog_payload_offset(pkt) + pkt->payload_len);
}

static struct backlog_entry *to_backlog_entry(const struct rb_node *node)
{
	return rb_entry(node, struct backlog_entry, node);
}

static bool backlog_entry_less(struct rb_node *a, const struct rb_node *b)
{
	return tern_psn_before(to_backlog_entry(a)->key, to_backlog_entry(b)->key);
}

static struct backlog_entry *backlog_first(const struct tern_backlog *backlog)
{
	return to_backlog_entry(rb_first(&backlog->entries));
}

/*
 * Adds a copy of a packet, or returns NULL. The side may always grow to @reserve bytes. It may
 * grow further while all of the device's backlogs together stay within @device_limit.
 */
static struct backlog_entry *backlog_add(struct tern_hca_qp *q, struct tern_backlog **backlog,
					 const struct tern_inbound *in, u32 key, u32 reserve,
					 long device_limit)
{
	struct tern_hca *hca = to_tern_hca(q->qp.dev);
	u32 size = backlog_entry_size(&in->pkt), bytes = size + (*backlog ? (*backlog)->bytes : 0);
	bool in_budget = atomic_long_add_return(size, &hca->backlog_bytes) <= device_limit;
	struct backlog_entry *entry = NULL;

	if (bytes <= reserve || (in_budget && bytes <= SIDE_BYTES))
		entry = tern_qp_kmalloc(q, size, __GFP_NOMEMALLOC);
	if (entry && !*backlog)
		*backlog = tern_qp_kmalloc(q, sizeof(**backlog), __GFP_NOMEMALLOC | __GFP_ZERO);
	if (!entry || !*backlog) {
		atomic_long_sub(size, &hca->backlog_bytes);
		kfree(entry);
		return NULL;
	}

	entry->key = key;
	entry->entropy = in->entropy;
	entry->pkt = in->pkt;
	tern_inbound_copy(in, (void *)entry + backlog_payload_offset(&in->pkt));
	rb_add(&entry->node, &(*backlog)->entries, backlog_entry_less);
	(*backlog)->hca = hca;
	(*backlog)->bytes = bytes;
	return entry;
}

/* Describes a stored packet in @in, which is valid for as long as the entry is. */
static void backlog_entry_read(struct backlog_entry *entry, struct tern_inbound *in)
{
	in->pkt = entry->pkt;
	in->origin = entry->origin;
	in->entropy = entry->entropy;
	in->piece_count = !!entry->pkt.payload_len;
	in->pieces[0].bytes = (void *)entry + backlog_payload_offset(&entry->pkt);
	in->pieces[0].len = entry->pkt.payload_len;
}

void tern_backlog_drop_first(struct tern_backlog **backlog)
{
	struct backlog_entry *entry = backlog_first(*backlog);
	u32 size = backlog_entry_size(&entry->pkt);

	tern_scoreboard_clear(&(*backlog)->board, entry->key);
	rb_erase(&entry->node, &(*backlog)->entries);
	kfree(entry);
	atomic_long_sub(size, &(*backlog)->hca->backlog_bytes);
	(*backlog)->bytes -= size;
	if (!(*backlog)->bytes) {
		kfree(*backlog);
		*backlog = NULL;
	}
}

void tern_backlog_clear(struct tern_backlog **backlog)
{
	while (*backlog)
		tern_backlog_drop_first(backlog);
}

/*
 * Queues a packet behind all others, or counts a drop. @origin is NULL except for a datagram.
 * A page may never come, so such packets get only the half of the budget that stalled sides share.
 */
void tern_backlog_append(struct tern_hca_qp *q, struct tern_backlog **backlog,
			 const struct tern_inbound *in, const struct tern_origin *origin)
{
	u32 serial = *backlog ? to_backlog_entry(rb_last(&(*backlog)->entries))->key + 1 : 0;
	struct backlog_entry *entry;

	entry = backlog_add(q, backlog, in, serial, SIDE_RESERVE, DEVICE_BYTES / 2);
	if (entry && origin)
		entry->origin[0] = *origin;
	/* RC sends the packet again, so only the other services lose anything. */
	else if (!entry && q->reliable)
		tern_count(q->qp.dev, TERN_RX_PAGING_DROPPED);
	else if (!entry)
		tern_qp_drop(&q->qp, TERN_RX_PAGING_DROPPED, TERN_WHY(NO_ROOM_WHILE_PAGING));
}

/* The headers of the packet that was appended last. */
const struct tern_packet *tern_backlog_last(const struct tern_backlog *backlog)
{
	return &to_backlog_entry(rb_last(&backlog->entries))->pkt;
}

/* Gives @take the appended packets in order, until one needs a page or the slice is over. */
void tern_backlog_replay(struct tern_side *side, struct tern_backlog **backlog, tern_take_t *take)
{
	struct tern_hca_qp *q = to_hca_qp(side->qp);
	u32 budget = q->slice_budget;
	struct tern_inbound in;

	while (*backlog && tern_qp_receives(side->qp) && !tern_side_awaits_pages(side)) {
		if (!budget--) {
			tern_task_schedule(&side->task);
			return;
		}
		backlog_entry_read(backlog_first(*backlog), &in);
		if (!take(q, &in))
			return;
		tern_backlog_drop_first(backlog);
	}
}

/* Frees the packets before @expected. */
void tern_backlog_advance(struct tern_backlog **backlog, u32 expected)
{
	while (*backlog && tern_psn_before(backlog_first(*backlog)->key, expected))
		tern_backlog_drop_first(backlog);
	if (*backlog)
		(*backlog)->board.psn = expected;
}

/*
 * Stores a packet whose @psn is not in the backlog yet. Returns false, and counts a drop, if the
 * packet is too far ahead for a SACK to name or if there is no room.
 *
 * A side is @stalled if it waits for its own program, and not just for a resend. Such a side may
 * keep its packets for ever, so it has no reserve, and stops at half of the device's budget. But
 * the expected packet, which waits only for its page, always has room, so the side makes progress.
 */
bool tern_backlog_insert(struct tern_hca_qp *q, struct tern_backlog **backlog,
			 const struct tern_inbound *in, u32 psn, u32 expected, bool stalled)
{
	u32 reserve = stalled ? 0 : SIDE_RESERVE;

	tern_backlog_advance(backlog, expected);
	if (!tern_scoreboard_reaches(expected, psn) ||
	    !backlog_add(q, backlog, in, psn, psn == expected ? U32_MAX : reserve,
			 stalled ? DEVICE_BYTES / 2 : DEVICE_BYTES)) {
		tern_count(q->qp.dev, TERN_RX_EARLY_DROPPED);
		return false;
	}
	(*backlog)->board.psn = expected;
	tern_scoreboard_set(&(*backlog)->board, psn);
	return true;
}

bool tern_backlog_has(const struct tern_backlog *backlog, u32 psn)
{
	return backlog && tern_scoreboard_reaches(backlog->board.psn, psn) &&
	       tern_scoreboard_test(&backlog->board, psn);
}

/* Advances to @expected, and describes that packet in @in if the backlog has it. */
bool tern_backlog_peek(struct tern_backlog **backlog, u32 expected, struct tern_inbound *in)
{
	tern_backlog_advance(backlog, expected);
	if (!tern_backlog_has(*backlog, expected))
		return false;
	backlog_entry_read(backlog_first(*backlog), in);
	return true;
}

/* Fills in the bitmap of a SACK. The backlog has been advanced to the SACK's PSN. */
void tern_backlog_to_sack(const struct tern_backlog *backlog, struct tern_sack *sack)
{
	if (backlog)
		tern_scoreboard_to_sack(&backlog->board, sack);
}
