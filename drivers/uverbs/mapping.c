// SPDX-License-Identifier: GPL-2.0-only
/*
 * Memory that a program maps through its uverbs file. A program's mapping holds its own references
 * to the pages, so it may outlive the object and the device. Unless it has a doorbell fault, it
 * has no callbacks into Tern, and may outlive this module too.
 */
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include <tern_reasons/objects.h>

#include "doorbell_fault.h"
#include "mapping.h"

#define FIRST_PGOFF	(TERN_FIRST_MMAP_OFFSET / PAGE_SIZE)

static int mapping_assign_offset(struct tern_mapping *mapping, struct ib_udata *udata)
{
	struct tern_ucontext *context = tern_udata_context(udata);
	struct rdma_user_mmap_entry *entry = &mapping->entry;
	u32 hint = READ_ONCE(context->next_pgoff) ?: FIRST_PGOFF;
	struct ib_ucontext *owner = &context->ibucontext;
	size_t size = mapping->size;
	int err;

	/* If every search began at the lowest offset, creating many rings would be quadratic. */
	err = rdma_user_mmap_entry_insert_range(owner, entry, size, hint, U32_MAX);
	if (err)
		err = rdma_user_mmap_entry_insert_range(owner, entry, size, FIRST_PGOFF, U32_MAX);
	if (!err)
		WRITE_ONCE(context->next_pgoff, entry->start_pgoff + entry->npages);
	return err;
}

/* This is like kvzalloc(), but never uses the slab, whose pages cannot be mapped by a program. */
static void *mapping_alloc_memory(size_t size)
{
	gfp_t no_retry = GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN;
	void *memory = NULL;

	if (get_order(size) <= PAGE_ALLOC_COSTLY_ORDER)
		memory = alloc_pages_exact(size, no_retry | __GFP_ZERO);
	return memory ?: __vmalloc(size, TERN_GFP_SIZED | __GFP_ZERO);
}

static struct page *mapping_page(const struct tern_mapping *mapping, size_t offset)
{
	void *address = mapping->memory + offset;

	return is_vmalloc_addr(address) ? vmalloc_to_page(address) : virt_to_page(address);
}

void tern_mmap_free(struct rdma_user_mmap_entry *entry)
{
	struct tern_mapping *mapping = container_of(entry, struct tern_mapping, entry);

	if (mapping->fault)
		tern_doorbell_fault_put(mapping->fault);
	if (is_vmalloc_addr(mapping->memory))
		vfree(mapping->memory);
	else if (mapping->memory)
		free_pages_exact(mapping->memory, mapping->size);
	kfree(mapping);
}
EXPORT_SYMBOL_GPL(tern_mmap_free);

/* With a @qp, the mapping gets a doorbell fault that wakes the QP's poller. */
static int mapping_create(struct tern_mapping **result, size_t size, struct tern_qp *qp,
			  struct ib_udata *udata, u64 *offset)
{
	struct tern_mapping *mapping = kzalloc_obj(*mapping, GFP_KERNEL_ACCOUNT);
	int err = -ENOMEM;

	if (!mapping)
		return err;

	mapping->size = PAGE_ALIGN(size);
	mapping->memory = mapping_alloc_memory(mapping->size);
	if (mapping->memory && qp)
		mapping->fault = tern_doorbell_fault_create(qp, mapping_page(mapping, 0));
	if (mapping->memory && (!qp || mapping->fault))
		err = mapping_assign_offset(mapping, udata);
	if (err) {
		tern_mmap_free(&mapping->entry);
		return err;
	}
	*result = mapping;
	*offset = rdma_user_mmap_get_offset(&mapping->entry);
	return 0;
}

int tern_mapping_create(struct tern_mapping **mapping, size_t size, struct ib_udata *udata)
{
	u64 offset;

	return mapping_create(mapping, size, NULL, udata, &offset);
}

int tern_ring_map(struct tern_ring *ring, size_t size, struct ib_udata *udata, u64 *offset)
{
	int err = mapping_create(&ring->mapping, size, NULL, udata, offset);

	if (!err)
		ring->slots = ring->mapping->memory;
	return err;
}
EXPORT_SYMBOL_GPL(tern_ring_map);

int tern_ring_map_doorbell(struct tern_ring *ring, struct tern_qp *qp, struct ib_udata *udata,
			   u64 *offset)
{
	return mapping_create(&ring->doorbell, PAGE_SIZE, qp, udata, offset);
}
EXPORT_SYMBOL_GPL(tern_ring_map_doorbell);

/* ib_core calls tern_mmap_free() once no mmap() is using the entry. */
void tern_mapping_remove(struct tern_mapping *mapping)
{
	if (!mapping)
		return;
	if (mapping->fault)
		tern_doorbell_fault_disable(mapping->fault);
	rdma_user_mmap_entry_remove(&mapping->entry);
}

void tern_ring_unmap(struct tern_ring *ring)
{
	tern_mapping_remove(ring->doorbell);
	tern_mapping_remove(ring->mapping);
}
EXPORT_SYMBOL_GPL(tern_ring_unmap);

static int mapping_insert_pages(struct tern_mapping *mapping, struct vm_area_struct *vma)
{
	int err = 0;

	for (unsigned long at = 0; !err && at < vma->vm_end - vma->vm_start; at += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + at, mapping_page(mapping, at));
	return err;
}

int tern_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	/* This refuses a private mapping, and any size but the entry's. */
	struct rdma_user_mmap_entry *entry = rdma_user_mmap_entry_get(context, vma);
	struct tern_mapping *mapping = container_of(entry, struct tern_mapping, entry);
	int err;

	if (!entry)
		return tern_refuse(context->device, -EINVAL,
				   TERN_WHY(MMAP_NO_RING, vma->vm_end - vma->vm_start,
					    PFN_PHYS(vma->vm_pgoff)));
	/* Otherwise mremap() could map a doorbell's page until its reference count overflowed. */
	vm_flags_set(vma, VM_DONTEXPAND);
	if (mapping->fault)
		err = tern_doorbell_fault_mmap(mapping->fault, vma);
	else
		err = mapping_insert_pages(mapping, vma);
	rdma_user_mmap_entry_put(entry);
	return err;
}
EXPORT_SYMBOL_GPL(tern_mmap);

/* A QP that has failed reads its ring only to flush it, and then the flush is the reason. */
enum ib_wc_status tern_wqe_malformed(struct tern_qp *qp, struct tern_send_wqe *wqe,
				     enum ib_wc_status status, struct tern_why why)
{
	wqe->reason = why.reason;
	if (tern_qp_state(qp) < IB_QPS_SQE)
		tern_send_fail(qp, wqe, status, why);
	return status;
}
EXPORT_SYMBOL_GPL(tern_wqe_malformed);
