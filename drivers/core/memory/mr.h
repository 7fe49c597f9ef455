/* SPDX-License-Identifier: GPL-2.0-only */
/* Memory regions. mr.c has what all of them share, and each other file here makes some kinds. */
#ifndef TERN_MR_H
#define TERN_MR_H

#include "key.h"

struct dma_buf_attachment;
struct ib_umem;

/**
 * struct tern_mr - a memory region
 * @ibmr: ib_core's handle
 * @key: the key, with the mapping that copies use
 * @release: lets go of the region's memory, however little of it was set up; may be NULL
 * @umem: the pinned pages of a program's region, or NULL
 * @start: the address of such a region, or of an on-demand one, in the program
 * @attachment: the attachment to the dma-buf of a dma-buf region
 * @vaddr: the kernel's mapping of that whole dma-buf
 * @staged: the mapping that the next IB_WR_REG_MR will copy to @key. Consumers map a region again
 *	before they invalidate it, so this is kept apart from the mapping in use.
 * @staged_length: the number of bytes in @staged
 * @staged_count: the number of blocks in @staged
 * @max_blocks: the capacity of the two arrays of blocks, in @key and in @staged
 */
struct tern_mr {
	struct ib_mr ibmr;
	struct tern_key key;
	void (*release)(struct tern_mr *mr);

	union {
		struct {
			struct ib_umem *umem;
			u64 start;
		};
		struct {
			struct dma_buf_attachment *attachment;
			void *vaddr;
		};
		struct {
			struct tern_backing staged;
			u64 staged_length;
			u32 staged_count;
			u32 max_blocks;
		};
	};
};

static inline struct tern_mr *to_tern_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct tern_mr, ibmr);
}

/* mr.c */
struct tern_mr *tern_mr_create(struct ib_pd *pd, enum tern_key_kind kind, int access);
void tern_mr_set_range(struct tern_mr *mr, u64 iova, u64 length);
struct ib_mr *tern_mr_publish(struct tern_mr *mr, int err);
int tern_mr_refuse_bound(struct tern_mr *mr);
int tern_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);

/* kernel_mr.c */
struct ib_mr *tern_get_dma_mr(struct ib_pd *pd, int access);
struct ib_mr *tern_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_blocks);
int tern_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int nents, unsigned int *offset);

/* pinning.c */
__cold struct tern_why tern_pinning_why(u64 start, u64 length, int access, int err);

/* user_mr.c */
struct ib_mr *tern_reg_program_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access);
struct ib_mr *tern_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				 int access, struct ib_pd *pd, struct ib_udata *udata);
int tern_fill_stat_mr_entry(struct sk_buff *msg, struct ib_mr *ibmr);

/* null_mr.c */
struct ib_mr *tern_reg_null_mr(struct ib_pd *pd, int access);

/* device_memory.c */
struct ib_dm *tern_alloc_dm(struct ib_device *ibdev, struct ib_ucontext *context,
			    struct ib_dm_alloc_attr *attr, struct uverbs_attr_bundle *attrs);
int tern_dealloc_dm(struct ib_dm *ibdm, struct uverbs_attr_bundle *attrs);
struct ib_mr *tern_reg_dm_mr(struct ib_pd *pd, struct ib_dm *ibdm, struct ib_dm_mr_attr *attr,
			     struct uverbs_attr_bundle *attrs);

/* dmabuf.c */
struct ib_mr *tern_reg_dmabuf_mr(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
				 int access);

#endif /* TERN_MR_H */
