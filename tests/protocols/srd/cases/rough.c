// SPDX-License-Identifier: GPL-2.0-only
/* On a path that delays unevenly, loses, repeats and damages, no request waits for a timeout. */
#include <stdio.h>

#include "node.h"

#define SLOT (256 * KIB)
#define PROMPT_MS 3000

/* Keeps @depth requests going, of random lengths up to @longest, until @count have ended. */
static void run_requests(bool read, unsigned int depth, unsigned int count, __u32 longest)
{
	struct node *a = open_node(&port_a, .memory = depth * SLOT);
	struct node *b = open_node(&port_b, .memory = depth * SLOT);
	__u64 since = now_ms(), started[depth], slowest = 0, bytes = 0;
	struct target to = aim(a, b);
	__u32 lengths[depth];

	random_fill(b->memory, depth * SLOT);
	for (unsigned int i = 0; i < count + depth; i++) {
		__u64 slot = i;

		if (i >= depth) {
			struct ibv_wc wc = next_completion(a->send_cq);

			check_eq(wc.vendor_err, TERN_EFA_OK);
			slot = wc.wr_id;
			if (now_ms() - started[slot] > slowest)
				slowest = now_ms() - started[slot];
			if (read)
				check(!memcmp(a->memory + slot * SLOT, b->memory + slot * SLOT,
					      lengths[slot]));
			else
				expect_completion(b->recv_cq, 0, TERN_EFA_OK);
		}
		if (i >= count)
			continue;

		lengths[slot] = 1 + random_below(longest);
		bytes += lengths[slot];
		started[slot] = now_ms();
		if (read) {
			memset(a->memory + slot * SLOT, 0, lengths[slot]);
			post_read(a, &to, slot, slot * SLOT, lengths[slot]);
		} else {
			post_receive(b, 0, 0, longest);
			post_send(a, &to, slot, 0, lengths[slot]);
		}
	}
	printf("# %llu bytes in %llu ms; the slowest request took %llu ms\n", bytes,
	       now_ms() - since, slowest);
	check(slowest < PROMPT_MS);
	expect_no_completion(b->recv_cq);
}

/* Nothing follows a lone request, so only a probe can find its loss. */
CASE(lone_sends) { run_requests(false, 1, 150, 1400); }
CASE(lone_reads) { run_requests(true, 1, 150, 3000); }
CASE(many_sends) { run_requests(false, 64, 3000, 1400); }
CASE(many_reads) { run_requests(true, 8, 32, SLOT); }
CASE(many_writes) { write_numbered(150, 40000); }
