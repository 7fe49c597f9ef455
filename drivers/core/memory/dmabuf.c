// SPDX-License-Identifier: GPL-2.0-only
/*
 * Memory regions in a dma-buf. A card maps the buffer for DMA. Tern copies with the CPU, so it has
 * the exporter map the buffer into the kernel, and serves only exporters that can do so.
 *
 * A copy cannot sleep, and so can neither wait for the exporter nor call it. For as long as the
 * region exists, the buffer is therefore pinned, mapped, and open to access by the CPU.
 */
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/iosys-map.h>
#include <linux/module.h>

#include "mr.h"

/* MODULE_IMPORT_NS() expands to this, but kernels differ on whether it takes a string. */
MODULE_INFO(import_ns, "DMA_BUF");

#define ACCESS_SUPPORTED	(IB_ACCESS_LOCAL_WRITE | TERN_ACCESS_REMOTE)

/* A pinned buffer does not move, but older kernels insist on the callback. */
static void __maybe_unused dmabuf_ignore_move(struct dma_buf_attachment *attachment)
{
}

static const struct dma_buf_attach_ops importer_ops = {
	TERN_DMA_BUF_MOVE_NOTIFY(dmabuf_ignore_move)
};

static enum dma_data_direction dmabuf_direction(const struct tern_mr *mr)
{
	return ib_access_writable(mr->key.access) ? DMA_BIDIRECTIONAL : DMA_FROM_DEVICE;
}

/*
 * A mapping alone does not keep every exporter from moving its buffer. One that has a pin operation
 * needs that called, and any other keeps the buffer in place while it is attached. Older kernels
 * map the buffer for DMA, which Tern's devices cannot do, if only one of the two ends is dynamic.
 */
static struct dma_buf_attachment *dmabuf_attach_pinned(struct dma_buf *dmabuf, struct device *dev)
{
	struct dma_buf_attachment *attachment;
	int err;

	if (!dmabuf->ops->pin)
		return dma_buf_attach(dmabuf, dev);

	attachment = dma_buf_dynamic_attach(dmabuf, dev, &importer_ops, NULL);
	if (IS_ERR(attachment))
		return attachment;

	dma_resv_lock(dmabuf->resv, NULL);
	err = dma_buf_pin(attachment);
	dma_resv_unlock(dmabuf->resv);
	if (err) {
		dma_buf_detach(dmabuf, attachment);
		return ERR_PTR(err);
	}
	return attachment;
}

static void dmabuf_detach_pinned(struct dma_buf_attachment *attachment)
{
	struct dma_buf *dmabuf = attachment->dmabuf;

	if (dmabuf->ops->pin) {
		dma_resv_lock(dmabuf->resv, NULL);
		dma_buf_unpin(attachment);
		dma_resv_unlock(dmabuf->resv);
	}
	dma_buf_detach(dmabuf, attachment);
}

static void dmabuf_mr_release(struct tern_mr *mr)
{
	struct iosys_map map = IOSYS_MAP_INIT_VADDR(mr->vaddr);
	struct dma_buf *dmabuf = mr->attachment->dmabuf;

	dma_buf_end_cpu_access(dmabuf, dmabuf_direction(mr));
	dma_buf_vunmap_unlocked(dmabuf, &map);
	dmabuf_detach_pinned(mr->attachment);
	dma_buf_put(dmabuf);
}

static int dmabuf_check(const struct dma_buf *dmabuf, u64 offset, u64 length, int access)
{
	fmode_t needed = FMODE_READ | (ib_access_writable(access) ? FMODE_WRITE : 0);

	if (!dmabuf->ops->vmap)
		return -EOPNOTSUPP;
	if ((dmabuf->file->f_mode & needed) != needed)
		return -EACCES;
	return length > dmabuf->size || offset > dmabuf->size - length ? -EINVAL : 0;
}

/* On success, the region takes over the caller's reference to @dmabuf. */
static int dmabuf_mr_map(struct tern_mr *mr, struct dma_buf *dmabuf, u64 offset)
{
	struct iosys_map map;
	int err;

	mr->attachment = dmabuf_attach_pinned(dmabuf, &mr->key.pd->device->dev);
	if (IS_ERR(mr->attachment))
		return PTR_ERR(mr->attachment);

	err = dma_buf_vmap_unlocked(dmabuf, &map);
	if (err)
		goto detach;

	/* I/O memory allows neither plain copies nor atomics. */
	err = map.is_iomem ? -EOPNOTSUPP : dma_buf_begin_cpu_access(dmabuf, dmabuf_direction(mr));
	if (err)
		goto unmap;

	mr->vaddr = map.vaddr;
	mr->key.backing.type = TERN_BACKING_MAPPED;
	mr->key.backing.origin = (uintptr_t)map.vaddr + offset;
	mr->release = dmabuf_mr_release;
	return 0;

unmap:
	dma_buf_vunmap_unlocked(dmabuf, &map);
detach:
	dmabuf_detach_pinned(mr->attachment);
	return err;
}

static int dmabuf_mr_import(struct tern_mr *mr, int fd, u64 offset)
{
	struct dma_buf *dmabuf = dma_buf_get(fd);
	int err;

	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);

	err = dmabuf_check(dmabuf, offset, mr->key.length, mr->key.access) ?:
	      dmabuf_mr_map(mr, dmabuf, offset);
	if (err)
		dma_buf_put(dmabuf);
	return err;
}

struct ib_mr *tern_reg_dmabuf_mr(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
				 int access)
{
	struct tern_mr *mr;

	/*
	 * NCCL and UCX register file -1 to ask whether the device can reach a GPU's memory. They
	 * take EBADF for yes, and then stop staging such data in the host's memory.
	 */
	if (fd == -1 || access & ~(ACCESS_SUPPORTED | IB_ACCESS_OPTIONAL))
		return ERR_PTR(-EOPNOTSUPP);
	if (!length || iova + length < iova)
		return ERR_PTR(-EINVAL);

	mr = tern_mr_create(pd, TERN_KEY_USER, access & ACCESS_SUPPORTED);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	tern_mr_set_range(mr, iova, length);
	return tern_mr_publish(mr, dmabuf_mr_import(mr, fd, offset));
}
