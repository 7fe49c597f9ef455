// SPDX-License-Identifier: GPL-2.0-only
/* Regions in a dma-buf. tests/kunit/dmabuf_test.c has the exporters that udmabuf is not like. */
#include "regions.h"
#include "udmabuf.h"

#define SIZE (32 * PAGE)
#define OFFSET (PAGE + 24)
#define LENGTH (SIZE - 2 * OFFSET)
#define IOVA 0x7700000018ULL

/* The file is closed at once, so only the region keeps the buffer. */
static struct ibv_mr *dmabuf_region(struct ibv_pd *pd, unsigned int rights, __u8 **memory)
{
	int fd = create_udmabuf(SIZE, memory);
	struct ibv_mr *mr = ibv_reg_dmabuf_mr(pd, OFFSET, LENGTH, IOVA, fd, rights);

	check(mr);
	check_eq(close(fd), 0);
	return mr;
}

CASE(carries_requests_from_both_sides)
{
	struct pair *p = open_pair(.memory = SIZE);
	__u8 *source, *target, *model = malloc(SIZE);
	struct ibv_mr *from = dmabuf_region(p->a.pd, 0, &source);
	struct ibv_mr *to = dmabuf_region(p->b.pd, ALL_RIGHTS, &target);
	struct work w;

	memcpy(model, target, SIZE);
	expect_remote(p, IOVA, to->rkey, model + OFFSET, LENGTH);
	write_remote(p, IOVA, to->rkey, LENGTH);
	memcpy(model + OFFSET, p->a.memory, LENGTH);
	expect_refusal(p, WRITE, IOVA + LENGTH - 7, 8, to->rkey);
	expect_refusal(p, WRITE, IOVA - 1, 8, to->rkey);
	check(!memcmp(target, model, SIZE));

	prepare(p, &w, SEND, 0, LENGTH - 3);
	w.sge[0] = (struct ibv_sge){ IOVA + 3, LENGTH - 3, from->lkey };
	w.recv_sge[0] = (struct ibv_sge){ IOVA, LENGTH, to->lkey };
	memcpy(model + OFFSET, source + OFFSET + 3, LENGTH - 3);
	post_receive(p, &w);
	post(p, &w);
	expect_success(p, &w);
	if (!iwarp) {
		reach(p, FETCH_ADD, 0, IOVA, 8, to->rkey, &w);
		expect_success(p, &w);
		*(__u64 *)(model + OFFSET) += w.wr.wr.atomic.compare_add;
	}
	check(!memcmp(target, model, SIZE));

	check_eq(ibv_import_mr(p->b.pd, to->handle)->length, LENGTH);
	check_eq(ibv_dereg_mr(from), 0);
	check_eq(ibv_dereg_mr(to), 0);
}

CASE(bad_registrations_are_refused)
{
	struct ibv_pd *pd = create_pair()->b.pd;
	__u8 *memory;
	int fd = create_udmabuf(SIZE, &memory);

	check(!ibv_reg_dmabuf_mr(pd, 0, SIZE + 1, 0, fd, 0) && errno == EINVAL);
	check(!ibv_reg_dmabuf_mr(pd, -(__u64)PAGE, 2 * PAGE, 0, fd, 0) && errno == EINVAL);
	check(!ibv_reg_dmabuf_mr(pd, 0, 0, 0, fd, 0) && errno == EINVAL);
	check(!ibv_reg_dmabuf_mr(pd, 0, SIZE, 1, fd, 0) && errno == EINVAL);
	check(!ibv_reg_dmabuf_mr(pd, 0, SIZE, 0, fd, ON_DEMAND) && errno == EINVAL);
	check(!ibv_reg_dmabuf_mr(pd, 0, SIZE, 0, STDOUT_FILENO, 0) && errno == EINVAL);
	check_eq(close(fd), 0);
	check(!ibv_reg_dmabuf_mr(pd, 0, SIZE, 0, fd, 0) && errno == EBADF);
}
