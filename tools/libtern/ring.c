// SPDX-License-Identifier: GPL-2.0-only
/* Mapping rings; see ring.h. */
#include <sys/mman.h>

#include "ring.h"

static size_t ring_size(__u32 slots, __u32 stride)
{
	return sizeof(struct tern_abi_ring) + (size_t)slots * stride;
}

void ring_init(struct ring *ring, bool single_threaded)
{
	pthread_spin_init(&ring->lock, PTHREAD_PROCESS_PRIVATE);
	ring->single_threaded = single_threaded;
}

int ring_map(struct ring *ring, struct ibv_context *context, const struct tern_abi_map *map)
{
	void *shared;

	if (!map->slots)
		return 0;
	shared = mmap(NULL, ring_size(map->slots, map->stride), PROT_READ | PROT_WRITE, MAP_SHARED,
		      context->cmd_fd, map->offset);
	if (shared == MAP_FAILED)
		return errno;

	ring_unmap(ring);
	ring->shared = shared;
	ring->mask = map->slots - 1;
	ring->depth = map->slots;
	ring->stride = map->stride;
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (ring->shared)
		munmap(ring->shared, ring_size(ring->mask + 1, ring->stride));
}
