/* SPDX-License-Identifier: GPL-2.0-only */
/* Senders that run the real recovery code, on a simulated network and clock. */
#ifndef TERN_TEST_NETWORK_H
#define TERN_TEST_NETWORK_H

#include <kunit/test.h>
#include <linux/rbtree.h>
#include <linux/time64.h>
#include <tern/recovery/long_scoreboard.h>
#include <tern/recovery/recovery.h>

#include "seeded.h"

#define NETWORK_LINKS	4
#define NETWORK_WINDOW	SZ_512K
#define NETWORK_RING	(64 * TERN_LONG_SACK_SLOTS)
#define NETWORK_MESSAGE	64	/* the packets in a message, if there are READs */

/**
 * struct shape - the parameters of a network, in which all senders share the same few links
 * @senders: the number of senders, each with a receiver of its own
 * @links: the number of parallel links, onto which paths are hashed
 * @packet_ns: the time that a link takes to send a data packet
 * @delay_ns: the one-way propagation delay
 * @jitter_ns: the upper limit of a random extra delay for each packet, which reorders packets
 * @host_ns: the upper limit of a random extra delay for each SACK, which keeps the order
 * @buffer: the number of packets that a link can queue
 * @mark_at: the queue length from which packets get an ECN mark; 0 for no ECN
 * @lose: how many in 1000 packets are dropped, in each direction
 * @repeat: how many in 1000 packets are duplicated, in each direction
 * @reorder: how many in 1000 packets are held back, in each direction
 * @reads: how many in 100 messages are READs; the others are WRITEs
 * @first_psn: the first PSN of every sender
 * @packets: the number of packets that each sender has to send; 0 for no end
 * @stagger_ns: how much later each sender starts than the one before it
 * @mtu_shift: the logarithm of a packet's payload, which sets the window's limits; 0 stands for 10
 * @short_window: the ends have not agreed on the long window
 */
struct shape {
	u32 senders;
	u32 links;
	u32 packet_ns;
	u32 delay_ns;
	u32 jitter_ns;
	u32 host_ns;
	u32 buffer;
	u32 mark_at;
	u32 lose, repeat, reorder;
	u32 reads;
	u32 first_psn;
	u32 packets;
	u32 stagger_ns;
	u32 mtu_shift;
	bool short_window;
};

/* 10 Gb/s with a round trip of 2 ms. A packet takes 82 bytes of the link beside its payload. */
static inline struct shape network_long_path(u32 mtu_shift, u32 buffer_bytes)
{
	return (struct shape) {
		.senders = 1, .links = 1, .delay_ns = NSEC_PER_MSEC, .mtu_shift = mtu_shift,
		.packet_ns = DIV_ROUND_UP(((1U << mtu_shift) + 82) * 8, 10),
		.buffer = buffer_bytes >> mtu_shift,
	};
}

struct sender {
	struct tern_recovery recovery;
	u32 unacked, next;	/* the oldest incomplete PSN, and the first unsent one */
	u32 salt;		/* the seed of the hash from paths to links */
	u64 timer;		/* when the sender's timer expires */
	u32 done;		/* the receiver is known to have executed all PSNs before this */
	bool has_response[NETWORK_RING];	/* indexed by PSN, modulo the size */
	u32 responses;		/* how many responses wait for an earlier one */
	u8 path;		/* the path of the latest flight */
	u64 moved;		/* when unacked last advanced */

	/* The state of the sender's receiver. */
	struct tern_long_scoreboard board;
	u16 marks, duplicates;
	u64 last_sack;		/* when the latest SACK left */
	u8 backlog[NETWORK_RING];	/* the length of the waiting request at each PSN, or 0 */
	u8 backlog_path[NETWORK_RING];
	u32 delivered;		/* the packets completed since network_measure() */
};

struct network {
	struct kunit *test;
	struct shape shape;
	struct rnd_state rnd;
	struct rb_root_cached events;
	struct event *free[2];	/* without room for a SACK, and with it */
	u64 now;
	u64 free_at[2][NETWORK_LINKS];	/* when each link is idle again, in each direction */
	bool dead[NETWORK_LINKS];
	struct sender *senders;

	/* The statistics since network_measure(). */
	u64 start;
	u32 sent, resent, delivered, duplicates;
	u32 path_changes;	/* the flights that did not follow the one before */
	u64 longest_stall;	/* the longest wait of a sender for its oldest packet */
	u32 longest_queue;	/* the most packets that a link has queued */
	u32 largest_backlog;	/* the most packets that one end has kept for an earlier one */
	u32 longest_sack;	/* the most bytes in a SACK's payload */
};

/* The network is freed when the test ends, or by network_close(). */
struct network *network_open(struct kunit *test, u32 seed, struct shape shape);
void network_close(struct network *net);

/* Simulates the next @ns nanoseconds. */
void network_run(struct network *net, u64 ns);

/* Clears the statistics, and simulates the next @ns nanoseconds. */
void network_measure(struct network *net, u64 ns);

/* The measured goodput, in percent of one link's capacity, and Jain's fairness index in percent. */
u32 network_goodput(const struct network *net);
u32 network_fairness(const struct network *net);

#endif /* TERN_TEST_NETWORK_H */
