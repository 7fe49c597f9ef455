// SPDX-License-Identifier: GPL-2.0-only
/* Regions in a dma-buf, through the efa provider's ibv_reg_dmabuf_mr(). */
#include "node.h"
#include "udmabuf.h"

#define SIZE (64 * KIB)

/* The region's addresses are those of the mapping, so the node works as with any other memory. */
static struct node *dmabuf_node(const struct port *port)
{
	struct node *n = open_node(port, .memory = SIZE);
	int fd = create_udmabuf(SIZE, &n->memory);

	check_eq(ibv_dereg_mr(n->mr), 0);
	n->mr = ibv_reg_dmabuf_mr(n->pd, 0, SIZE, (uintptr_t)n->memory, fd,
				  IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
	check(n->mr);
	return n;
}

CASE(carries_sends_and_reads)
{
	struct node *a = dmabuf_node(&port_a), *b = dmabuf_node(&port_b);
	struct target target = aim(a, b);

	exchange(a, b, &target, a->max_message);
	random_fill(b->memory, SIZE);
	post_read(a, &target, 1, 0, SIZE);
	expect_completion(a->send_cq, 1, TERN_EFA_OK);
	check(!memcmp(a->memory, b->memory, SIZE));
}
