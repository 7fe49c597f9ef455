/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The sender's record of one flight. recovery.c creates the records as packets are sent,
 * and loss.c updates them as packets are delivered or lost.
 */
#ifndef TERN_FLIGHT_H
#define TERN_FLIGHT_H

#include <linux/bitops.h>
#include <linux/slab.h>
#include <tern/recovery/psn.h>
#include <tern/recovery/recovery.h>

/* A wait that is long enough for a timer that counts in ticks. */
#define TERN_COARSE_WAIT_NS	(4U * NSEC_PER_MSEC)

/* The limit of the probe timeout's backoff, and of the pause between two packets. */
#define TERN_MAX_WAIT_NS	((u64)NSEC_PER_SEC)

/**
 * struct tern_flight - consecutive packets that left together by one path
 * @node: the entry in &tern_recovery.flights
 * @side_node: with %TERN_FLIGHT_OUT_OF_ORDER, the entry in &tern_recovery.out_of_order
 * @sent: when the flight was sent
 * @missing: the packets that are not known to be delivered. Bit n stands for @psn + n.
 * @lost: the packets of @missing that are marked as lost
 * @psn: the PSN of the first packet
 * @serial: the flight's position in the order of sending
 * @fack_age: the flight's age when @fack last advanced; the reordering window starts then
 * @overtaken_age: the flight's age when @overtaken was set
 * @count: the number of packets
 * @kind: a set of &enum tern_flight_kind flags
 * @path: the path that the flight took
 * @fack: the forward-most acknowledgment, as a count of packets. Each of the first @fack packets
 *	is delivered, or has been overtaken by a later packet or probe on the same path.
 * @overtaken: a later flight or probe has been delivered first, by any path
 * @path_probed: the flight was overdue after being overtaken, so its path has been probed
 * @request_sacked: the request waits in the responder's backlog, behind a missing packet.
 *	No response is on its way, so the flight is not timed.
 * @request_missing: a SACK has shown that a later packet arrived, but not the request
 * @request_acked: the responder has executed the request
 * @newly_acked: the SACK or response that is being processed acknowledges part of the flight
 * @scanned: part of this flight or of a later one has been delivered, so it may have a deadline
 * @wide: the flight travels in wide packets
 *
 * The three request flags are used only with %TERN_FLIGHT_READS.
 */
struct tern_flight {
	struct list_head node;
	struct list_head side_node;
	u64 sent;
	u64 missing;
	u64 lost;
	u32 psn;
	u32 serial;
	u32 fack_age;
	u32 overtaken_age;
	u8 count;
	u8 kind;
	u8 path;
	u8 fack;
	bool overtaken : 1;
	bool path_probed : 1;
	bool request_sacked : 1;
	bool request_missing : 1;
	bool request_acked : 1;
	bool newly_acked : 1;
	bool scanned : 1;
	bool wide : 1;
};

/* Returns the mask of a flight's first @count packets. */
static inline u64 flight_mask_first(u32 count)
{
	return count < 64 ? BIT_ULL(count) - 1 : U64_MAX;
}

/* Returns the mask of the PSNs before @psn. It may reach beyond the flight's last packet. */
static inline u64 flight_mask_before(const struct tern_flight *flight, u32 psn)
{
	return tern_psn_before(flight->psn, psn) ? flight_mask_first(psn - flight->psn) : 0;
}

static inline u64 flight_mask_range(const struct tern_flight *flight, u32 psn, u32 count)
{
	return flight_mask_before(flight, psn + count) & ~flight_mask_before(flight, psn);
}

/* Returns the mask of the packets that are presumed to be travelling now. */
static inline u64 flight_in_network(const struct tern_flight *flight)
{
	return flight->request_sacked ? 0 : flight->missing & ~flight->lost;
}

/* Returns the oldest flight that has packets in the network, or NULL. */
static inline const struct tern_flight *flight_oldest_in_network(const struct tern_recovery *r)
{
	const struct tern_flight *flight;

	list_for_each_entry(flight, &r->flights, node)
		if (flight_in_network(flight))
			return flight;
	return NULL;
}

/* Steps from @flight to the next flight of a &struct flight_walk. NULL is at both ends. */
static inline struct tern_flight *flight_next_before(const struct tern_recovery *r,
						     const struct tern_flight *flight, u32 end)
{
	const struct list_head *side = &r->out_of_order;
	struct list_head *node = flight ? flight->node.next : r->flights.next;

	if (flight && flight->kind & TERN_FLIGHT_OUT_OF_ORDER) {
		side = &flight->side_node;
	} else {
		for (; node != &r->flights; node = node->next) {
			struct tern_flight *next = list_entry(node, struct tern_flight, node);

			if (next->kind & TERN_FLIGHT_OUT_OF_ORDER)
				continue;
			if (tern_psn_before(next->psn, end))
				return next;
			break;
		}
	}
	if (side->next == &r->out_of_order)
		return NULL;
	return list_entry(side->next, struct tern_flight, side_node);
}

/**
 * struct flight_walk - a visit to each flight that may have PSNs before @end
 * @r: the sender
 * @end: the first PSN that is of no interest
 * @next: the flight that flight_walk_next() will return, or NULL
 *
 * The walk takes the flights that are in PSN order as far as @end, and then all that are out of
 * order. So its cost depends on the losses that await repair, and not on the window.
 */
struct flight_walk {
	const struct tern_recovery *r;
	u32 end;
	struct tern_flight *next;
};

static inline struct flight_walk flight_walk_before(const struct tern_recovery *r, u32 end)
{
	return (struct flight_walk) { r, end, flight_next_before(r, NULL, end) };
}

/* Returns a flight, or NULL at the end. The caller may move or release that flight. */
static inline struct tern_flight *flight_walk_next(struct flight_walk *walk)
{
	struct tern_flight *flight = walk->next;

	if (flight)
		walk->next = flight_next_before(walk->r, flight, walk->end);
	return flight;
}

/* Stops tracking the packets of @mask. */
static inline void flight_remove(struct tern_recovery *r, struct tern_flight *flight, u64 mask)
{
	u32 count = hweight64(mask & flight->missing & ~flight->lost);

	r->lost -= hweight64(mask & flight->lost);
	r->in_flight -= count;
	if (flight->request_sacked)
		r->backlogged -= count;
	flight->missing &= ~mask;
	flight->lost &= ~mask;
}

static inline void flight_release(struct tern_recovery *r, struct tern_flight *flight)
{
	list_del(&flight->node);
	if (flight->kind & TERN_FLIGHT_OUT_OF_ORDER)
		list_del(&flight->side_node);
	if (r->spare)
		kfree(flight);
	else
		r->spare = flight;
}

#endif /* TERN_FLIGHT_H */
