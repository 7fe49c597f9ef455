/* SPDX-License-Identifier: GPL-2.0-only */
/* The program's end of a ring that it shares with the kernel. */
#ifndef LIBTERN_RING_H
#define LIBTERN_RING_H

#include <pthread.h>

#include "provider.h"

#define load_acquire(place)		__atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define store_release(place, value)	__atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define full_barrier()			__atomic_thread_fence(__ATOMIC_SEQ_CST)

/**
 * struct ring - a mapped ring
 * @shared: the header, which the slots follow; NULL if there is no ring
 * @mask: the number of slots less one
 * @depth: the most requests that a send or receive ring holds; below the slots only in strict mode
 * @stride: the size of a slot
 * @head: the index of the oldest entry. In a send or receive ring, this may lag behind the kernel.
 * @tail: in a send or receive ring, the index of the next entry to be filled
 * @lock: guards all the members above, and the slots
 * @single_threaded: the program has promised that @lock is not needed
 */
struct ring {
	struct tern_abi_ring *shared;
	__u32 mask;
	__u32 depth;
	__u32 stride;
	__u32 head;
	__u32 tail;
	pthread_spinlock_t lock;
	bool single_threaded;
};

/* Prepares a zeroed ring, which is not yet mapped. */
void ring_init(struct ring *ring, bool single_threaded);

/* Maps a ring, in place of any that it was before a resize. Returns 0 or an errno. */
int ring_map(struct ring *ring, struct ibv_context *context, const struct tern_abi_map *map);

/* Unmaps a ring, if it is mapped. */
void ring_unmap(struct ring *ring);

static inline void *ring_slot(const struct ring *ring, __u32 index)
{
	return (char *)(ring->shared + 1) + (size_t)(index & ring->mask) * ring->stride;
}

static inline void ring_lock(struct ring *ring)
{
	if (!ring->single_threaded)
		pthread_spin_lock(&ring->lock);
}

static inline void ring_unlock(struct ring *ring)
{
	if (!ring->single_threaded)
		pthread_spin_unlock(&ring->lock);
}

#endif /* LIBTERN_RING_H */
