// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cases that say which provider this program got, and that carry checked traffic through it. The
 * program also runs on older and newer systems than the one that it was built for.
 */
#include <dlfcn.h>
#include <link.h>

#include "work.h"

#define POSTS 200

static bool is_libtern(const struct side *s)
{
	struct dl_find_object found;
	void *library;

	check_eq(_dl_find_object(s->context->ops.poll_cq, &found), 0);
	library = dlopen(found.dlfo_link_map->l_name, RTLD_LAZY | RTLD_NOLOAD);
	check(library);
	return dlsym(library, "libtern_served_abi");
}

static void carry_traffic(bool through_libtern, bool wr_api)
{
	struct pair *p = open_pair(.memory = 64 * KIB, .wr_api = wr_api);

	check_eq(is_libtern(&p->a), through_libtern);
	check_eq(is_libtern(&p->b), through_libtern);
	transfer(p, SEND, 1, 40001);
	transfer(p, WRITE, 2, 40001);
	transfer(p, READ, 3, 40001);
	pair_close(p);
}

CASE(stock)
{
	carry_traffic(false, false);
}

CASE(libtern)
{
	carry_traffic(true, false);
}

CASE(libtern_wr_api)
{
	carry_traffic(true, true);
}

/* The usual loop. Returns how many completions it found, each of which must have this ID. */
static unsigned int poll_extended(struct ibv_cq_ex *cq, __u64 id)
{
	unsigned int count = 0;

	if (ibv_start_poll(cq, &(struct ibv_poll_cq_attr) {}))
		return 0;
	do {
		check_eq(cq->wr_id, id);
		check_eq(cq->status, IBV_WC_SUCCESS);
		check_eq(ibv_wc_read_opcode(cq), IBV_WC_RDMA_WRITE);
		count++;
	} while (!ibv_next_poll(cq));
	ibv_end_poll(cq);
	return count;
}

/* Before rdma-core 55, the stock rxe provider returns thousands of completions for these five. */
CASE(libtern_extended_cq)
{
	struct pair *first = create_pair(.wr_api = true), *p;
	struct ibv_cq_init_attr_ex attr = { .cqe = 16 };
	struct ibv_cq_ex *cq = ibv_create_cq_ex(first->a.context, &attr);
	unsigned int count;
	struct work w;

	check(cq);
	check(is_libtern(&first->a));
	first->a.send_cq = ibv_cq_ex_to_cq(cq);
	p = pair_sibling(first);
	for (int i = 0; i < 5; i++) {
		__u64 start = now_ms();

		prepare(p, &w, WRITE, 64 * i, 64);
		model(p, &w);
		post(p, &w);
		while (!(count = poll_extended(cq, w.wr.wr_id)))
			check(keep_waiting(start, PATIENCE_MS));
		check_eq(count, 1);
		check_eq(poll_extended(cq, w.wr.wr_id), 0);
	}
	expect_memory(p);
}

/* The test counts the system calls that this makes. */
CASE(posts)
{
	struct pair *p = open_pair(.memory = KIB);

	check(is_libtern(&p->a));
	for (int i = 0; i < POSTS; i++)
		transfer(p, WRITE, 0, 64);
}
