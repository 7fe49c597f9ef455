// SPDX-License-Identifier: GPL-2.0-only
/* ibv_reg_mr_ex(), which came with rdma-core 59. The cases' headers lack it. */
#include <dlfcn.h>

#include "regions.h"

#define CLOSED_FD 9999

enum { HAS_IOVA = 1, HAS_ADDR = 2, HAS_FD = 4, HAS_FD_OFFSET = 8, HAS_DMA_HANDLE = 16 };

struct attributes {
	size_t length;
	int access;
	__u64 mask, iova;
	void *addr;
	int fd;
	__u64 fd_offset;
	void *later[4];
};

static struct ibv_mr *reg_mr_ex(struct side *s, __u64 mask)
{
	struct ibv_mr *(*verb)(struct ibv_pd *pd, struct attributes *attributes);

	verb = dlsym(RTLD_DEFAULT, "ibv_reg_mr_ex");
	check(verb);
	return verb(s->pd, &(struct attributes){ s->size, ALL_RIGHTS, mask, MIB, s->memory,
						 CLOSED_FD });
}

CASE(takes_an_address_or_a_file)
{
	struct pair *p = open_pair();
	struct ibv_mr *plain = reg_mr_ex(&p->b, HAS_ADDR);
	struct ibv_mr *moved = reg_mr_ex(&p->b, HAS_ADDR | HAS_IOVA);

	check(plain && moved);
	write_remote(p, (uintptr_t)p->b.memory, plain->rkey, p->b.size);
	check(!memcmp(p->a.memory, p->b.memory, p->b.size));
	expect_remote(p, MIB, moved->rkey, p->b.memory, p->b.size);
	check_eq(ibv_dereg_mr(plain), 0);

	check(!reg_mr_ex(&p->b, HAS_FD | HAS_FD_OFFSET | HAS_IOVA) && errno == EBADF);
	check(!reg_mr_ex(&p->b, HAS_FD | HAS_FD_OFFSET) && errno == EINVAL);
	check(!reg_mr_ex(&p->b, HAS_ADDR | HAS_FD) && errno == EINVAL);
	check(!reg_mr_ex(&p->b, HAS_ADDR | HAS_DMA_HANDLE) && errno == EOPNOTSUPP);
}
