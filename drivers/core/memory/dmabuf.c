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
#include <tern/core/arguments.h>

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

static int dmabuf_check(const struct tern_mr *mr, const struct dma_buf *dmabuf, u64 offset)
{
	bool writes = ib_access_writable(mr->key.access);
	fmode_t needed = FMODE_READ | (writes ? FMODE_WRITE : 0);
	u64 length = mr->key.length, size = dmabuf->size;
	struct ib_device *ibdev = mr->key.pd->device;

	if (!dmabuf->ops->vmap)
		return tern_refuse(ibdev, -EOPNOTSUPP, TERN_WHY(DMABUF_NOT_FOR_CPU));
	if ((dmabuf->file->f_mode & needed) != needed)
		return tern_refuse(ibdev, -EACCES, TERN_WHY(DMABUF_MODE, writes));
	if (length > size || offset > size - length)
		return tern_refuse(ibdev, -EINVAL, TERN_WHY(DMABUF_RANGE, length, offset, size));
	return 0;
}

/* On success, the region takes over the caller's reference to @dmabuf. */
static int dmabuf_mr_map(struct tern_mr *mr, struct dma_buf *dmabuf, u64 offset)
{
	struct ib_device *ibdev = mr->key.pd->device;
	struct tern_why why = TERN_WHY(DMABUF_NOT_MAPPED);
	struct iosys_map map;
	int err;

	mr->attachment = dmabuf_attach_pinned(dmabuf, &ibdev->dev);
	if (IS_ERR(mr->attachment))
		return tern_refuse(ibdev, PTR_ERR(mr->attachment), TERN_WHY(DMABUF_NOT_PINNED));

	err = dma_buf_vmap_unlocked(dmabuf, &map);
	if (err)
		goto detach;

	/* I/O memory allows neither plain copies nor atomics. */
	why = TERN_WHY(DMABUF_NOT_FOR_CPU);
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
	return tern_refuse(ibdev, err, why);
}

static int dmabuf_mr_import(struct tern_mr *mr, int fd, u64 offset)
{
	struct dma_buf *dmabuf = dma_buf_get(fd);
	int err;

	if (IS_ERR(dmabuf))
		return tern_refuse(mr->key.pd->device, PTR_ERR(dmabuf),
				   TERN_WHY(DMABUF_BAD_FILE, (u32)fd));

	err = dmabuf_check(mr, dmabuf, offset) ?: dmabuf_mr_map(mr, dmabuf, offset);
	if (err)
		dma_buf_put(dmabuf);
	return err;
}

static int dmabuf_mr_check(struct ib_device *ibdev, u64 length, u64 iova, int access)
{
	int err = tern_check_rights(ibdev, -EOPNOTSUPP, access,
				    ACCESS_SUPPORTED | IB_ACCESS_OPTIONAL);

	if (err)
		return err;
	if (!length)
		return tern_refuse(ibdev, -EINVAL, TERN_WHY(REGION_EMPTY));
	if (iova + length < iova)
		return tern_refuse(ibdev, -EINVAL, TERN_WHY(REGION_WRAPS, length, iova));
	return 0;
}

struct ib_mr *tern_reg_dmabuf_mr(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
				 int access)
{
	struct tern_mr *mr;
	int err;

	/*
	 * NCCL and UCX register file -1 to ask whether the device can reach a GPU's memory. They
	 * take EBADF for yes, and then stop staging such data in the host's memory. The
	 * question is no mistake, so it leaves no record.
	 */
	err = fd == -1 ? -EOPNOTSUPP : dmabuf_mr_check(pd->device, length, iova, access);
	if (err)
		return ERR_PTR(err);

	mr = tern_mr_create(pd, TERN_KEY_USER, access & ACCESS_SUPPORTED);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	tern_mr_set_range(mr, iova, length);
	return tern_mr_publish(mr, dmabuf_mr_import(mr, fd, offset));
}
