/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What every provider's layout is built from: memory that the program maps, and safe copies out of
 * a ring.
 */
#ifndef TERN_MAPPING_H
#define TERN_MAPPING_H

#include <tern/core/qp.h>
#include <tern_reasons/posts.h>

/* Lower mmap offsets are never given out, since a provider may take one of them for a failure. */
#define TERN_FIRST_MMAP_OFFSET	SZ_1M

/**
 * struct tern_mapping - zeroed memory that a program may map through its uverbs file
 * @entry: the mmap offset, as ib_core records it
 * @memory: the kernel's address of the memory
 * @size: its size, in whole pages
 * @fault: maps the memory if it is a doorbell that faults; otherwise NULL
 */
struct tern_mapping {
	struct rdma_user_mmap_entry entry;
	void *memory;
	size_t size;
	struct tern_doorbell_fault *fault;
};

/* These two make and free a mapping that is no ring. */
int tern_mapping_create(struct tern_mapping **mapping, size_t size, struct ib_udata *udata);
void tern_mapping_remove(struct tern_mapping *mapping);

/**
 * tern_ring_map() - allocate a ring's @mapping, and point the ring's @slots at its start
 * @ring: the ring
 * @size: the number of bytes needed
 * @udata: the command, which identifies the context
 * @offset: receives the offset for the program to pass to mmap()
 *
 * Return: 0 or a negative errno.
 */
int tern_ring_map(struct tern_ring *ring, size_t size, struct ib_udata *udata, u64 *offset);

/* Allocates a ring's @doorbell page in the same way. With a @qp, the page has a doorbell fault. */
int tern_ring_map_doorbell(struct tern_ring *ring, struct tern_qp *qp, struct ib_udata *udata,
			   u64 *offset);

/* These three serve as &tern_layout.destroy, and as the verbs mmap and mmap_free. */
void tern_ring_unmap(struct tern_ring *ring);
int tern_mmap(struct ib_ucontext *context, struct vm_area_struct *vma);
void tern_mmap_free(struct rdma_user_mmap_entry *entry);

/* The barrier keeps the compiler from reading the ring again in place of the checked copy. */
static inline void tern_copy_once(void *to, const void *from, size_t len)
{
	memcpy(to, from, len);
	barrier();
}

/* Marks a request that is malformed, once its wr_id and opcode are set. Returns @status. */
__cold enum ib_wc_status tern_wqe_malformed(struct tern_qp *qp, struct tern_send_wqe *wqe,
					    enum ib_wc_status status, struct tern_why why);

/* Copies a send request's inline data out of a ring. Returns the request's status. */
static inline enum ib_wc_status tern_wqe_set_inline(struct tern_qp *qp, struct tern_send_wqe *wqe,
						    const void *data, u32 length)
{
	u32 most = qp->attr.cap.max_inline_data;

	wqe->flags |= IB_SEND_INLINE;
	if (length > most)
		return tern_wqe_malformed(qp, wqe, IB_WC_LOC_LEN_ERR,
					  TERN_WHY(TOO_MUCH_INLINE, length, most));
	wqe->length = length;
	tern_copy_once(wqe->sge, data, length);
	return IB_WC_SUCCESS;
}

/* Copies a send request's list of &struct ib_sge out of a ring. Returns the request's status. */
static inline enum ib_wc_status tern_wqe_set_sges(struct tern_qp *qp, struct tern_send_wqe *wqe,
						  const void *sges, u32 count)
{
	u32 most = qp->attr.cap.max_send_sge;

	if (count > most)
		return tern_wqe_malformed(qp, wqe, IB_WC_LOC_QP_OP_ERR,
					  TERN_WHY(TOO_MANY_SGES, count, most));
	wqe->num_sge = count;
	tern_copy_once(wqe->sge, sges, count * sizeof(*wqe->sge));
	return IB_WC_SUCCESS;
}

/* Copies a receive request's list of &struct ib_sge out of a ring, and sets its status. */
static inline void tern_recv_wqe_set_sges(struct tern_recv_wqe *wqe, const void *sges, u32 count,
					  u32 max_sge)
{
	wqe->status = count <= max_sge ? IB_WC_SUCCESS : IB_WC_LOC_QP_OP_ERR;
	wqe->num_sge = count <= max_sge ? count : 0;
	tern_copy_once(wqe->sge, sges, wqe->num_sge * sizeof(*wqe->sge));
}

#endif /* TERN_MAPPING_H */
