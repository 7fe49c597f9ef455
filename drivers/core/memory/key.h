/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Memory keys. One structure stands behind the L_Key and R_Key of every memory region and memory
 * window. It says who may access which addresses, and where the bytes are.
 */
#ifndef TERN_KEY_H
#define TERN_KEY_H

#include <tern_reasons/memory.h>

#include "../core.h"

#define TERN_ACCESS_REMOTE \
	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

/* A key's value is an index followed by a tag. The tag tells one use of the index from the next. */
#define TERN_KEY_TAG_BITS	8

/* The order matters: kinds are compared with TERN_KEY_FAST_REG and TERN_KEY_WINDOW_1. */
enum tern_key_kind {
	/* These keys are valid from registration to deregistration. */
	TERN_KEY_DMA,
	TERN_KEY_USER,

	/* Work requests make these keys valid and invalid. */
	TERN_KEY_FAST_REG,
	TERN_KEY_WINDOW_1,
	TERN_KEY_WINDOW_2,
};

/* The types of memory behind a key, and what a position in each of them is. */
enum tern_backing_type {
	TERN_BACKING_BLOCKS,		/* an offset into the blocks, laid end to end */
	TERN_BACKING_KERNEL,		/* a kernel consumer's address */
	TERN_BACKING_MAPPED,		/* a kernel address in a dma-buf or in device memory */
	TERN_BACKING_PERSISTENT,	/* an offset into blocks of persistent memory */
	TERN_BACKING_ON_DEMAND,		/* a virtual address of the program */
	TERN_BACKING_NULL,		/* nothing: reads give zeros, and writes are discarded */
};

/**
 * struct tern_backing - where the bytes of a key are
 * @type: the type of memory
 * @block_shift: the base-2 logarithm of the size of a block
 * @origin: the position of the byte at the key's iova
 * @blocks: the kernel address of each block of pinned or fast-registered memory
 * @odp: the on-demand memory
 * @sink: a page that takes the writes to a null region, and is never read
 */
struct tern_backing {
	enum tern_backing_type type;
	unsigned int block_shift;
	u64 origin;
	union {
		void **blocks;
		struct tern_odp *odp;
		void *sink;
	};
};

/**
 * struct tern_key - a memory region or memory window, as the data path sees it
 * @index: the entry in the device's table of keys
 * @kind: the kind of region or window
 * @pd: the protection domain; NULL while the key's memory is replaced, and once it is revoked
 * @valid: whether the key grants access at present
 * @value: the whole L_Key or R_Key: the index and the current tag
 * @access: the IB_ACCESS_* rights that the key grants
 * @qpn: for a type 2 window, the only QP that may use it; otherwise 0
 * @iova: the first address that the key covers, as work requests and packets give addresses
 * @length: the number of bytes that the key covers
 * @backing: where those bytes are
 * @lock: guards changes to the key. A region's also orders binds with the region's revocation.
 * @region: for a window, the region that it is bound to, or NULL
 * @windows: for a region, the number of windows that are bound to it
 * @rcu: delays the freeing, since keys are looked up under RCU
 *
 * A copy checks the key, and uses its memory, under the lock that tern_key_lock() returns.
 */
struct tern_key {
	struct tern_number index;
	enum tern_key_kind kind;
	struct ib_pd *pd;
	bool valid;
	u32 value;
	int access;
	u32 qpn;
	u64 iova;
	u64 length;
	struct tern_backing backing;

	spinlock_t lock; /* see above */
	struct tern_key *region;
	atomic_t windows;
	struct rcu_head rcu;
};

/* A CPU holds its copy lock while it uses a user region, a DMA region or an on-demand page. */
DECLARE_PER_CPU(spinlock_t, tern_copy_lock);

/*
 * Returns the lock that a copy holds while it uses @key. Code that takes memory away waits for the
 * running copies by taking the same lock.
 *
 * A fast-registration region or a window typically serves one request and is then invalidated, so
 * it has a lock of its own. User and DMA regions are shared by many QPs and are seldom revoked, so
 * their copies take the CPU's lock, which other CPUs' copies do not contend for.
 */
static inline spinlock_t *tern_key_lock(struct tern_key *key)
{
	return key->kind >= TERN_KEY_FAST_REG ? &key->lock : this_cpu_ptr(&tern_copy_lock);
}

/*
 * Looks a key up by the index in @value. The caller must check the tag and the PD. The key stays in
 * memory for as long as bottom halves are off.
 */
static inline struct tern_key *tern_key_find(struct ib_pd *pd, u32 value)
{
	lockdep_assert_in_softirq();
	return tern_number_find(&to_tern_device(pd->device)->mrs, value >> TERN_KEY_TAG_BITS);
}

/* An @addr below the iova makes the difference wrap, so one comparison checks both ends. */
static inline bool tern_key_covers(const struct tern_key *key, u64 addr, u64 length)
{
	return length <= key->length && addr - key->iova <= key->length - length;
}

/**
 * struct tern_key_change - what a re-registration makes of a user region's key
 * @pd: the protection domain
 * @access: the rights
 * @backing: the new memory, or NULL if the key keeps its memory, @iova and @length
 * @iova: the first address of the new memory
 * @length: the number of bytes in the new memory
 */
struct tern_key_change {
	struct ib_pd *pd;
	int access;
	const struct tern_backing *backing;
	u64 iova;
	u64 length;
};

/* key.c */
void tern_wait_for_copies(void);
void tern_key_init(struct tern_key *key, struct ib_pd *pd, enum tern_key_kind kind);
int tern_key_publish(struct tern_key *key);
void tern_key_set_invalid(struct tern_key *key);
int tern_key_change(struct tern_key *key, const struct tern_key_change *change);
int tern_key_revoke(struct tern_key *key);

/* explain.c */
struct tern_why tern_key_check_pd(const struct tern_key *key, struct ib_pd *pd, u32 buffer,
				  u32 value);
struct tern_why tern_key_check_rights(const struct tern_key *key, struct ib_pd *pd, u32 buffer,
				      u32 value, int rights);
struct tern_why tern_key_check_range(const struct tern_key *key, u32 buffer, u64 addr, u64 length);

#endif /* TERN_KEY_H */
