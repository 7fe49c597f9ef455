// SPDX-License-Identifier: GPL-2.0-only
/*
 * The store for packets that wait: for an on-demand page, or for an earlier packet that was lost.
 * Like TCP's out-of-order queue, it is a red-black tree that is consumed from its left end.
 *
 * A card refuses a packet whose page is missing. That would lose a datagram, and would spend
 * retries that an RC peer may not have, so Tern keeps the packet as far as there is room.
 */
#include <linux/rbtree.h>
#include <tern/recovery/long_scoreboard.h>
#include <tern/recovery/recovery.h>
#include <tern_reasons/transport.h>

#include "backlog.h"

/* A side has room for a sender's whole window, in packets of any size. */
#define SIDE_BYTES	(4 * TERN_WINDOW_BYTES)
/* A side may keep this much even if other QPs have used up the device's budget. */
#define SIDE_RESERVE	SZ_128K
#define DEVICE_BYTES	SZ_64M

/* A side has room for a long window's span too. What exceeds SIDE_BYTES has a budget of its own. */
#define LONG_SIDE_BYTES		(2 * TERN_LONG_SPAN_BYTES)
#define LONG_DEVICE_BYTES	SZ_64M

/**
 * struct tern_backlog - the waiting packets of one side
 * @hca: the device, whose budget they count against
 * @entries: the packets, sorted by their keys
 * @bytes: the memory that they take. The first %SIDE_BYTES count against the device's main budget.
 * @board: the PSNs that tern_backlog_insert() has added
 */
struct tern_backlog {
	struct tern_hca *hca;
	struct rb_root entries;
	u32 bytes;
	struct tern_long_scoreboard board;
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

static bool backlog_has_long_window(const struct tern_hca_qp *q)
{
	return q->resp.flow->features & TERN_FEATURE_LONG_WINDOW;
}

/**
 * struct backlog_limits - how far a side may grow
 * @reserve: it may always have this many bytes
 * @device: it may have up to %SIDE_BYTES while the device's main budget stays within this
 * @long_window: it may have more, from the budget for long windows
 */
struct backlog_limits {
	u32 reserve;
	u32 device;
	bool long_window;
};

/*
 * Charges the device for a side that goes from @from to @to bytes, and returns whether @limits
 * allow that. The budget for long windows is shared by Choudhury and Hahne's dynamic threshold: a
 * side may have no more of it than is still free. So busy sides get equal shares, and leave room
 * for another side.
 */
static bool backlog_charge(struct tern_hca *hca, u32 from, u32 to, struct backlog_limits limits)
{
	long common = (long)min_t(u32, to, SIDE_BYTES) - min_t(u32, from, SIDE_BYTES);
	long extra = (long)to - from - common;
	bool allowed = true;

	if (common)
		allowed = atomic_long_add_return(common, &hca->backlog_bytes) <= limits.device;
	if (extra) {
		long used = atomic_long_add_return(extra, &hca->long_backlog_bytes);

		allowed &= limits.long_window && to <= LONG_SIDE_BYTES &&
			   (long)to - SIDE_BYTES <= LONG_DEVICE_BYTES - used;
	}
	return allowed || to <= limits.reserve;
}

static void backlog_uncharge(struct tern_hca *hca, u32 from, u32 to)
{
	backlog_charge(hca, from, to, (struct backlog_limits) {});
}

/* Adds a copy of a packet, or returns NULL. */
static struct backlog_entry *backlog_add(struct tern_hca_qp *q, struct tern_backlog **backlog,
					 const struct tern_inbound *in, u32 key,
					 struct backlog_limits limits)
{
	struct tern_hca *hca = to_tern_hca(q->qp.dev);
	u32 size = backlog_entry_size(&in->pkt), bytes = size + (*backlog ? (*backlog)->bytes : 0);
	struct backlog_entry *entry = NULL;

	if (backlog_charge(hca, bytes - size, bytes, limits))
		entry = tern_qp_kmalloc(q, size, __GFP_NOMEMALLOC);
	if (entry && !*backlog)
		*backlog = tern_qp_kmalloc(q, sizeof(**backlog), __GFP_NOMEMALLOC | __GFP_ZERO);
	if (!entry || !*backlog) {
		backlog_uncharge(hca, bytes, bytes - size);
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

	tern_long_scoreboard_clear(&(*backlog)->board, entry->key);
	rb_erase(&entry->node, &(*backlog)->entries);
	kfree(entry);
	backlog_uncharge((*backlog)->hca, (*backlog)->bytes, (*backlog)->bytes - size);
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
	struct backlog_limits limits = { .reserve = SIDE_RESERVE, .device = DEVICE_BYTES / 2 };
	struct backlog_entry *entry;

	entry = backlog_add(q, backlog, in, serial, limits);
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
 * keep its packets for ever, so it has no reserve, stops at half of the device's budget, and gets
 * nothing for a long window. But the expected packet, which waits only for its page, always has
 * room, so the side makes progress.
 */
bool tern_backlog_insert(struct tern_hca_qp *q, struct tern_backlog **backlog,
			 const struct tern_inbound *in, u32 psn, u32 expected, bool stalled)
{
	bool long_window = backlog_has_long_window(q);
	u32 words = long_window ? tern_long_sack_words(q->mtu_shift) : TERN_SACK_WORDS;
	struct backlog_limits limits = { SIDE_RESERVE, DEVICE_BYTES, long_window };

	if (stalled)
		limits = (struct backlog_limits) { .device = DEVICE_BYTES / 2 };
	if (psn == expected)
		limits.reserve = U32_MAX;

	tern_backlog_advance(backlog, expected);
	if (!tern_sack_reaches(expected, words, psn) || !backlog_add(q, backlog, in, psn, limits)) {
		tern_count(q->qp.dev, TERN_RX_EARLY_DROPPED);
		return false;
	}
	(*backlog)->board.psn = expected;
	tern_long_scoreboard_set(&(*backlog)->board, psn);
	return true;
}

bool tern_backlog_has(const struct tern_backlog *backlog, u32 psn)
{
	return backlog && tern_long_scoreboard_has(&backlog->board, psn);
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

/* Writes a SACK's bitmap, and returns the payload's length. The backlog is at the SACK's PSN. */
u32 tern_backlog_write_sack(const struct tern_hca_qp *q, const struct tern_backlog *backlog,
			    union tern_any_sack_wire *wire)
{
	return tern_long_scoreboard_write(&backlog->board, backlog_has_long_window(q), wire);
}
