// SPDX-License-Identifier: GPL-2.0-only
/* Wrong programs, which pass on Tern and fail in strict mode. */
#include "node.h"

#define LENGTH 100
#define MESSAGES 16

CASE(srd_keeps_order)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b);

	exchange(a, b, &to, LENGTH);
	for (int i = 0; i < MESSAGES; i++) {
		a->memory[i] = i;
		post_receive(b, i, i, 1);
	}
	for (int i = 0; i < MESSAGES; i++)
		post_send(a, &to, i, i, 1);
	for (int i = 0; i < MESSAGES; i++) {
		expect_completion(b->recv_cq, i, TERN_EFA_OK);
		if (b->memory[i] != i)
			fail("message %d was overtaken", i);
	}
}

/* A poller starts the request, so even without strict mode the program has to wait a little. */
CASE(a_buffer_is_read_soon_after_the_post)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b);
	unsigned int wrong = 0;

	exchange(a, b, &to, LENGTH);
	for (int round = 0; round < 5; round++) {
		memset(a->memory, 1, LENGTH);
		post_receive(b, 1, 0, LENGTH);
		post_send(a, &to, 2, 0, LENGTH);
		usleep(20000);
		memset(a->memory, 0, LENGTH);
		expect_completion(a->send_cq, 2, TERN_EFA_OK);
		expect_completion(b->recv_cq, 1, TERN_EFA_OK);
		if (!is_filled(b->memory, 1, LENGTH) && ++wrong == 3)
			fail("the old bytes were not sent");
	}
}
