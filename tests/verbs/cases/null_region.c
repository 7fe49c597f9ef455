// SPDX-License-Identifier: GPL-2.0-only
/* The null region: at any address, it gives zeros and discards what is written. */
#include "regions.h"

#define LENGTH (3 * PAGE + 5)

static struct ibv_mr *null_region(struct ibv_pd *pd)
{
	struct ibv_mr *mr = ibv_alloc_null_mr(pd);

	check(mr);
	return mr;
}

/* Long messages are the ones that an RNIC would send in place. */
CASE(gives_zeros)
{
	struct pair *p = open_pair(.memory = 128 * KIB);
	__u64 addresses[] = { 0, (uintptr_t)p->a.memory, 0xffff888000000000, -1ULL - p->a.size };
	__u32 key = null_region(p->a.pd)->lkey;
	struct work w;

	for (unsigned int i = 0; i < ARRAY_SIZE(addresses); i++) {
		/* What has been written to the region must not come back out. */
		prepare(p, &w, READ, 0, p->a.size);
		w.sge[0] = (struct ibv_sge){ addresses[i], p->a.size, key };
		post(p, &w);
		expect_success(p, &w);
		expect_memory(p);

		w.wr.opcode = WRITE;
		memset(p->b.model, 0, p->b.size);
		post(p, &w);
		expect_success(p, &w);
		expect_memory(p);
	}
}

CASE(discards_its_part_of_a_receive)
{
	struct pair *p = open_pair();
	struct work w;

	prepare(p, &w, SEND, 0, LENGTH);
	w.recv.num_sge = 3;
	w.recv_sge[0].length = 10;
	w.recv_sge[1] = (struct ibv_sge){ w.recv_sge[0].addr + 10, LENGTH - 20,
					  null_region(p->b.pd)->lkey };
	w.recv_sge[2] = (struct ibv_sge){ w.recv_sge[0].addr + LENGTH - 10, 10, p->b.mr->lkey };
	memcpy(p->b.model, p->a.memory, 10);
	memcpy(p->b.model + LENGTH - 10, p->a.memory + LENGTH - 10, 10);
	post_receive(p, &w);
	post(p, &w);
	expect_success(p, &w);
	expect_memory(p);
}

CASE(is_local_to_its_pd_and_cannot_change)
{
	struct pair *p = open_pair();
	struct ibv_mr *mr = null_region(p->b.pd);
	struct work w;

	expect_refusal(p, READ, 0, 8, mr->lkey);
	expect_refusal(p, WRITE, 0, 8, mr->lkey);
	check(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_RIGHTS));
	check_eq(ibv_dereg_mr(mr), 0);

	prepare(p, &w, WRITE, 0, 8);
	w.sge[0].lkey = null_region(ibv_alloc_pd(p->a.context))->lkey;
	post(p, &w);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_LOC_PROT_ERR);
}
