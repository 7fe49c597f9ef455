// SPDX-License-Identifier: GPL-2.0-only
/* Re-registration: B changes a region's memory, PD and rights, and the region keeps its keys. */
#include <pthread.h>
#include <sys/resource.h>

#include "regions.h"

#define MEMORY IBV_REREG_MR_CHANGE_TRANSLATION
#define PD IBV_REREG_MR_CHANGE_PD
#define RIGHTS IBV_REREG_MR_CHANGE_ACCESS
#define SIZE (3 * PAGE)
#define DEVICE_FLUSH_PERSISTENT 0x8000000000

static struct ibv_mr *fresh_region(struct ibv_pd *pd, unsigned int rights)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, fresh_memory(SIZE), SIZE, rights);

	check(mr);
	return mr;
}

static void expect_writable(struct pair *p, struct ibv_mr *mr)
{
	write_remote(p, (uintptr_t)mr->addr, mr->rkey, mr->length);
	check(!memcmp(mr->addr, p->a.memory, mr->length));
}

static void expect_failure(int result, int error)
{
	check_eq(errno, error);
	check_eq(result, IBV_REREG_MR_ERR_CMD);
}

/* Each region starts out wrong in just the respects that are then changed. */
CASE(every_combination_takes_effect)
{
	struct pair *p = open_pair();
	struct ibv_pd *other = ibv_alloc_pd(p->b.context);

	for (int i = 0; i < 2 * 7; i++) {
		int flags = 1 + i / 2, paging = i % 2 ? IBV_ACCESS_ON_DEMAND : 0;
		struct ibv_mr *mr = fresh_region(flags & PD ? other : p->b.pd, paging |
						 (flags & RIGHTS ? 0 : ALL_RIGHTS));
		__u8 *old = mr->addr, *target = flags & MEMORY ? fresh_memory(SIZE) + 77 : old;
		__u32 key = mr->rkey;

		note("flags %d, access %#x", flags, paging);
		expect_refusal(p, WRITE, (uintptr_t)target, 8, key);
		check_eq(ibv_rereg_mr(mr, flags, p->b.pd, target, SIZE - 100,
				      flags & RIGHTS ? ALL_RIGHTS | paging : 0), 0);
		check_eq(mr->rkey, key);
		expect_writable(p, mr);
		if (flags & MEMORY)
			expect_refusal(p, READ, (uintptr_t)old, 8, key);
		check_eq(ibv_dereg_mr(mr), 0);
	}
	check_eq(ibv_dealloc_pd(other), 0);
}

CASE(rights_and_pd_are_taken_away)
{
	struct pair *p = open_pair();
	struct ibv_mr *mr = fresh_region(p->b.pd, ALL_RIGHTS);
	struct ibv_pd *other = ibv_alloc_pd(p->b.context);

	expect_writable(p, mr);
	check_eq(ibv_rereg_mr(mr, RIGHTS, NULL, NULL, 0, IBV_ACCESS_REMOTE_READ), 0);
	expect_refusal(p, WRITE, (uintptr_t)mr->addr, 8, mr->rkey);
	expect_remote(p, (uintptr_t)mr->addr, mr->rkey, mr->addr, SIZE);

	check_eq(ibv_rereg_mr(mr, PD, other, NULL, 0, 0), 0);
	expect_refusal(p, READ, (uintptr_t)mr->addr, 8, mr->rkey);
	check_eq(ibv_dealloc_pd(other), EBUSY);
}

CASE(region_changes_between_pinned_and_on_demand)
{
	struct pair *p = open_pair();
	__u64 before = read_field("/proc/self/status", "VmPin:");
	struct ibv_mr *mr = fresh_region(p->b.pd, ALL_RIGHTS);

	check_eq(ibv_rereg_mr(mr, RIGHTS, NULL, NULL, 0, ON_DEMAND), 0);
	check_eq(read_field("/proc/self/status", "VmPin:"), before);
	check_eq(madvise(mr->addr, SIZE, MADV_DONTNEED), 0);
	expect_writable(p, mr);

	check_eq(ibv_rereg_mr(mr, RIGHTS, NULL, NULL, 0, ALL_RIGHTS), 0);
	check_eq(read_field("/proc/self/status", "VmPin:"), before + SIZE / KIB);
	expect_writable(p, mr);
}

CASE(failure_leaves_the_region_as_it_was)
{
	struct pair *p = open_pair();
	struct ibv_mr *mr = fresh_region(p->b.pd, ALL_RIGHTS);
	struct ibv_pd *other = ibv_alloc_pd(p->b.context);
	struct rlimit limit = { MIB, MIB };
	__u8 *holed = fresh_memory(SIZE);

	check_eq(mprotect(holed + PAGE, PAGE, PROT_NONE), 0);
	expect_failure(ibv_rereg_mr(mr, MEMORY | PD | RIGHTS, other, holed, SIZE, 0), EFAULT);
	expect_failure(ibv_rereg_mr(mr, RIGHTS, NULL, NULL, 0, IBV_ACCESS_REMOTE_WRITE), EINVAL);

	check_eq(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
	check_eq(setresuid(NOBODY, NOBODY, NOBODY), 0);
	expect_failure(ibv_rereg_mr(mr, MEMORY, NULL, fresh_memory(2 * MIB), 2 * MIB, 0), ENOMEM);

	expect_writable(p, mr);
	check_eq(ibv_dealloc_pd(other), 0);
}

CASE(read_only_memory_does_not_become_writable)
{
	struct pair *p = open_pair();
	struct ibv_mr *mr = fresh_region(p->b.pd, IBV_ACCESS_REMOTE_READ);

	check_eq(mprotect(mr->addr, SIZE, PROT_READ), 0);
	expect_failure(ibv_rereg_mr(mr, RIGHTS, NULL, NULL, 0, ALL_RIGHTS), EFAULT);
	expect_refusal(p, WRITE, (uintptr_t)mr->addr, 8, mr->rkey);
	expect_remote(p, (uintptr_t)mr->addr, mr->rkey, mr->addr, SIZE);
}

CASE(another_process_cannot_pin_the_address_again)
{
	struct pair *p = open_pair();
	struct ibv_mr *mr = fresh_region(p->b.pd, IBV_ACCESS_REMOTE_READ);
	pid_t child = fork();

	if (!child) {
		expect_failure(ibv_rereg_mr(mr, RIGHTS, NULL, NULL, 0, ALL_RIGHTS), EACCES);
		_exit(0);
	}
	await_child(child);
}

CASE(window_holds_the_region)
{
	struct pair *p = open_pair();
	struct ibv_mr *mr = fresh_region(p->b.pd, ALL_RIGHTS | IBV_ACCESS_MW_BIND);
	struct ibv_mw *mw = open_window(p, mr, (uintptr_t)mr->addr, SIZE);

	expect_failure(ibv_rereg_mr(mr, MEMORY, NULL, fresh_memory(SIZE), SIZE, 0), EBUSY);
	expect_failure(ibv_rereg_mr(mr, RIGHTS, NULL, NULL, 0, 0), EBUSY);
	expect_writable(p, mr);
	expect_remote(p, (uintptr_t)mr->addr, mw->rkey, mr->addr, SIZE);

	check_eq(ibv_dealloc_mw(mw), 0);
	check_eq(ibv_rereg_mr(mr, MEMORY, NULL, fresh_memory(SIZE), SIZE, 0), 0);
	mw = open_window(p, mr, (uintptr_t)mr->addr, SIZE);
	expect_writable(p, mr);
	expect_remote(p, (uintptr_t)mr->addr, mw->rkey, mr->addr, SIZE);
}

CASE(window_opens_a_zero_based_region)
{
	struct pair *p = open_pair();
	__u8 *memory = fresh_memory(SIZE) + 8;
	struct ibv_mr *mr = ibv_reg_mr(p->b.pd, memory, 2 * PAGE,
				       ALL_RIGHTS | IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED);
	__u32 key;

	check(mr);
	write_remote(p, 0, mr->rkey, 2 * PAGE);
	check(!memcmp(memory, p->a.memory, 2 * PAGE));
	expect_refusal(p, READ, (uintptr_t)memory, 8, mr->rkey);

	key = open_window(p, mr, 100, PAGE)->rkey;
	expect_remote(p, 100, key, memory + 100, PAGE);
	expect_refusal(p, READ, 99, 8, key);
}

static unsigned int changes;

static void *keep_changing_rights(void *mr)
{
	for (move_to_cpu(1);; __atomic_add_fetch(&changes, 1, __ATOMIC_RELAXED))
		check_eq(ibv_rereg_mr(mr, RIGHTS, NULL, NULL, 0,
				      ALL_RIGHTS | (changes % 2 ? IBV_ACCESS_MW_BIND : 0)), 0);
	return NULL;
}

CASE(traffic_that_stays_allowed_is_not_disturbed)
{
	struct pair *p = open_pair(.memory = MIXED_MEMORY);
	pthread_t thread;

	check_eq(pthread_create(&thread, NULL, keep_changing_rights, p->b.mr), 0);
	move_to_cpu(0);
	do
		run_mixed(p, 2);
	while (__atomic_load_n(&changes, __ATOMIC_RELAXED) < 200);
}

static void *keep_writing(void *arg)
{
	struct pair *p = arg;
	struct work w;

	move_to_cpu(1);
	prepare(p, &w, WRITE, 0, p->a.size);
	do {
		post(p, &w);
		__atomic_add_fetch(&changes, 1, __ATOMIC_RELAXED);
	} while (!next_completion(p->a.send_cq, PATIENCE_MS).status);
	return NULL;
}

CASE(old_memory_is_left_alone_from_the_return_on)
{
	for (int round = 0; round < 8; round++) {
		struct pair *p = open_pair(.memory = 256 * KIB);
		__u64 start = now_ms();
		pthread_t thread;

		if (round % 2)
			check_eq(ibv_rereg_mr(p->b.mr, RIGHTS, NULL, NULL, 0, ON_DEMAND), 0);
		changes = 0;
		check_eq(pthread_create(&thread, NULL, keep_writing, p), 0);
		move_to_cpu(0);
		while (__atomic_load_n(&changes, __ATOMIC_RELAXED) < 3)
			check(keep_waiting(start, PATIENCE_MS));

		check_eq(ibv_rereg_mr(p->b.mr, MEMORY, NULL, fresh_memory(SIZE), SIZE, 0), 0);
		memcpy(p->b.memory, p->b.model, p->b.size);
		check_eq(pthread_join(thread, NULL), 0);
		expect_memory(p);
	}
}

CASE(ordinary_memory_cannot_grant_persistent_flushes)
{
	unsigned int rights = ALL_RIGHTS | IBV_ACCESS_FLUSH_PERSISTENT;
	struct side *b = &create_pair()->b;
	struct ibv_device_attr_ex attr;
	int error;

	/* ib_core refuses the flag itself on a device, or a kernel, that has no FLUSH. */
	check_eq(ibv_query_device_ex(b->context, NULL, &attr), 0);
	check(!ibv_reg_mr(b->pd, b->memory, b->size, rights));
	error = errno;
	check(error == EINVAL || !(attr.device_cap_flags_ex & DEVICE_FLUSH_PERSISTENT));
	expect_failure(ibv_rereg_mr(b->mr, RIGHTS, NULL, NULL, 0, rights), error);
}
