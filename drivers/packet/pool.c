// SPDX-License-Identifier: GPL-2.0-only
/*
 * The pool of pages that outgoing packets are written to. Each CPU keeps a few compound pages,
 * called chunks, and recycles one when its reference count shows that no skb uses it any more.
 * The kernel's page_frag allocator would often take a fresh page instead. A fresh page is not
 * in the cache, and most distributions have the allocator zero it first. The heads of the skbs come
 * from the pool for the same reason.
 */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/sizes.h>
#include <tern/packet/pool.h>

#define CHUNK_SIZE	SZ_32K
#define CHUNKS		24	/* enough for a full transmit queue and one more slice */
#define GFP_CHUNK	(GFP_ATOMIC | __GFP_COMP | __GFP_NOWARN | __GFP_NOMEMALLOC)

/**
 * struct pool - the chunks of one CPU
 * @open: the chunk that is being filled, and the offset of its free space
 * @chunks: the chunks, each with a reference of the pool's own; unused slots are at the end
 * @victim: counts, in round robin, the slot to replace when every chunk is in use
 */
struct pool {
	struct page_frag open;
	struct page *chunks[CHUNKS];
	unsigned int victim;
};

static DEFINE_PER_CPU(struct pool, pools);

/* Puts a new chunk into @slot. If memory is fragmented, the chunk may have only @len bytes. */
static struct page *pool_replace_chunk(struct page **slot, u32 len)
{
	struct page *page = alloc_pages(GFP_CHUNK, get_order(CHUNK_SIZE)) ?:
			    alloc_pages(GFP_CHUNK, get_order(len));

	if (page) {
		if (*slot)
			put_page(*slot);
		*slot = page;
	}
	return page;
}

/* Takes the first chunk that no skb refers to, since that is the likeliest to be in the cache. */
static struct page *pool_next_chunk(struct pool *pool, u32 len)
{
	struct page **slot;

	for (slot = pool->chunks; slot < pool->chunks + CHUNKS; slot++) {
		if (!*slot)
			return pool_replace_chunk(slot, len);
		if (page_ref_count(*slot) == 1)
			return page_size(*slot) >= len ? *slot : pool_replace_chunk(slot, len);
	}
	return pool_replace_chunk(&pool->chunks[pool->victim++ % CHUNKS], len);
}

struct page_frag *tern_pool_get(u32 len)
{
	struct pool *pool = this_cpu_ptr(&pools);
	struct page_frag *open = &pool->open;

	if (unlikely(open->size - open->offset < len)) {
		struct page *page = pool_next_chunk(pool, len);

		if (!page)
			return NULL;
		open->page = page;
		open->offset = 0;
		open->size = page_size(page);
	}
	return open;
}
EXPORT_SYMBOL_GPL(tern_pool_get);

void *tern_pool_get_heads(u32 size, u32 *count)
{
	struct page_frag *open = &this_cpu_ptr(&pools)->open;

	/* Once the open chunk's packets have gone, its start is likely to be in the cache. */
	if (open->page && page_ref_count(open->page) == 1)
		open->offset = 0;
	open->offset = min_t(u32, SKB_DATA_ALIGN(open->offset), open->size);
	if (!tern_pool_get(size))
		return NULL;
	if (*count > 1)
		*count = min(*count, (open->size - open->offset) / size);
	open->offset += *count * size;
	page_ref_add(open->page, *count);
	return page_address(open->page) + open->offset - *count * size;
}

/* An skb that the host still has keeps its own reference to a chunk. */
static void __exit pool_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct page **chunks = per_cpu_ptr(&pools, cpu)->chunks;

		for (unsigned int i = 0; i < CHUNKS && chunks[i]; i++)
			put_page(chunks[i]);
	}
}
module_exit(pool_exit);
