// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tests dma-buf regions against an exporter that checks how it is called, and that can be movable,
 * I/O memory, or failing. The buffer is the memory of the rig's far QP.
 */
#include <linux/bvec.h>
#include <linux/dma-buf.h>
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/iosys-map.h>
#include <linux/module.h>
#include <tern/compat.h>
#include <tern/core/memory.h>

#include "rig.h"

MODULE_INFO(import_ns, "DMA_BUF");

#define OFFSET	5000
#define LENGTH	9000
#define IOVA	(SZ_1G + OFFSET)

/* The counts are of calls that have not been undone. */
struct exporter {
	struct dma_buf_ops ops;
	void *memory;
	bool is_iomem;
	int pin_error, begin_error;
	int attached, pinned, mapped, open;
	struct dma_buf *dmabuf;
	int fd;
	struct completion released;
};

static struct exporter *to_exporter(struct dma_buf *dmabuf)
{
	return dmabuf->priv;
}

static int exporter_attach(struct dma_buf *dmabuf, struct dma_buf_attachment *attachment)
{
	to_exporter(dmabuf)->attached++;
	return 0;
}

static void exporter_detach(struct dma_buf *dmabuf, struct dma_buf_attachment *attachment)
{
	to_exporter(dmabuf)->attached--;
}

static int exporter_pin(struct dma_buf_attachment *attachment)
{
	struct exporter *exporter = to_exporter(attachment->dmabuf);

	exporter->pinned += !exporter->pin_error;
	return exporter->pin_error;
}

static void exporter_unpin(struct dma_buf_attachment *attachment)
{
	to_exporter(attachment->dmabuf)->pinned--;
}

/* Tern's devices cannot do DMA, so nothing may ask for this mapping. */
static struct sg_table *exporter_map_dma_buf(struct dma_buf_attachment *attachment,
					     enum dma_data_direction direction)
{
	WARN_ON(1);
	return ERR_PTR(-EIO);
}

static void exporter_unmap_dma_buf(struct dma_buf_attachment *attachment, struct sg_table *table,
				   enum dma_data_direction direction)
{
}

static int exporter_vmap(struct dma_buf *dmabuf, struct iosys_map *map)
{
	struct exporter *exporter = to_exporter(dmabuf);

	WARN_ON(!exporter->attached || (exporter->ops.pin && !exporter->pinned));
	iosys_map_set_vaddr(map, exporter->memory);
	map->is_iomem = exporter->is_iomem;
	exporter->mapped++;
	return 0;
}

static void exporter_vunmap(struct dma_buf *dmabuf, struct iosys_map *map)
{
	to_exporter(dmabuf)->mapped--;
}

static int exporter_begin_cpu_access(struct dma_buf *dmabuf, enum dma_data_direction direction)
{
	struct exporter *exporter = to_exporter(dmabuf);

	exporter->open += !exporter->begin_error;
	return exporter->begin_error;
}

static int exporter_end_cpu_access(struct dma_buf *dmabuf, enum dma_data_direction direction)
{
	to_exporter(dmabuf)->open--;
	return 0;
}

static void exporter_release(struct dma_buf *dmabuf)
{
	complete(&to_exporter(dmabuf)->released);
}

static const struct dma_buf_ops exporter_ops = {
	.attach = exporter_attach,
	.detach = exporter_detach,
	.map_dma_buf = exporter_map_dma_buf,
	.unmap_dma_buf = exporter_unmap_dma_buf,
	.vmap = exporter_vmap,
	.vunmap = exporter_vunmap,
	.begin_cpu_access = exporter_begin_cpu_access,
	.end_cpu_access = exporter_end_cpu_access,
	.release = exporter_release,
};

static struct exporter *exporter_create(struct rig *rig, int flags, bool movable)
{
	struct exporter *exporter = kunit_kzalloc(rig->test, sizeof(*exporter), GFP_KERNEL);
	struct dma_buf_export_info info = {
		.exp_name = KBUILD_MODNAME, .size = RIG_MEMORY, .flags = flags, .priv = exporter,
	};

	KUNIT_ASSERT_NOT_NULL(rig->test, exporter);
	exporter->ops = exporter_ops;
	if (movable) {
		exporter->ops.pin = exporter_pin;
		exporter->ops.unpin = exporter_unpin;
	}
	exporter->memory = rig->far.memory;
	init_completion(&exporter->released);

	info.ops = &exporter->ops;
	exporter->dmabuf = dma_buf_export(&info);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, exporter->dmabuf);
	exporter->fd = dma_buf_fd(exporter->dmabuf, 0);
	KUNIT_ASSERT_GE(rig->test, exporter->fd, 0);
	return exporter;
}

/* Checks that Tern has undone every call, and has kept no reference to the buffer. */
static void exporter_finish(struct rig *rig, struct exporter *exporter)
{
	KUNIT_EXPECT_EQ(rig->test, exporter->attached, 0);
	KUNIT_EXPECT_EQ(rig->test, exporter->pinned, 0);
	KUNIT_EXPECT_EQ(rig->test, exporter->mapped, 0);
	KUNIT_EXPECT_EQ(rig->test, exporter->open, 0);
	KUNIT_EXPECT_EQ(rig->test, file_count(exporter->dmabuf->file), 1);
	close_fd(exporter->fd);
	wait_for_completion(&exporter->released);
	/* The dma-buf's last user may still be reading the exporter's operations. */
	flush_delayed_fput();
}

static struct ib_mr *exporter_register(struct rig *rig, struct exporter *exporter, int access)
{
	return rig->dev->ibdev.ops.reg_user_mr_dmabuf(rig->pd, OFFSET, LENGTH, IOVA, exporter->fd,
						      access, NULL, NULL);
}

static void exporter_expect_refusal(struct rig *rig, struct exporter *exporter, int err)
{
	KUNIT_EXPECT_EQ(rig->test, PTR_ERR(exporter_register(rig, exporter, RIG_ACCESS)), err);
	exporter_finish(rig, exporter);
}

static enum ib_wc_status dmabuf_write(struct rig *rig, struct ib_mr *mr, u32 len)
{
	struct ib_sge sge = rig_sge(rig, rig->near.memory, len);
	struct ib_rdma_wr wr = {
		.wr = { .opcode = IB_WR_RDMA_WRITE, .sg_list = &sge, .num_sge = 1 },
		.remote_addr = IOVA,
		.rkey = mr->rkey,
	};

	return rig_run(rig, &rig->near, &wr.wr);
}

static void buffer_is_held_for_as_long_as_the_region(struct kunit *test)
{
	struct rig *rig = test->priv;

	for (int movable = 0; movable < 2; movable++) {
		struct exporter *exporter = exporter_create(rig, O_RDWR, movable);
		struct ib_mr *mr = exporter_register(rig, exporter, RIG_ACCESS);

		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, mr);
		KUNIT_EXPECT_EQ(test, exporter->pinned, movable);
		KUNIT_EXPECT_TRUE(test, exporter->mapped && exporter->open);
		KUNIT_EXPECT_TRUE(test, mr->iova == IOVA && mr->length == LENGTH);

		get_random_bytes(rig->near.memory, LENGTH);
		KUNIT_EXPECT_EQ(test, dmabuf_write(rig, mr, LENGTH), IB_WC_SUCCESS);
		KUNIT_EXPECT_MEMEQ(test, rig->far.memory + OFFSET, rig->near.memory, LENGTH);
		KUNIT_EXPECT_EQ(test, dmabuf_write(rig, mr, LENGTH + 1), IB_WC_REM_ACCESS_ERR);
		memset(rig->far.memory + OFFSET, 0, LENGTH);
		KUNIT_EXPECT_NULL(test, memchr_inv(rig->far.memory, 0, RIG_MEMORY));
		rig_connect(rig, 0, 0);

		KUNIT_EXPECT_EQ(test, rig->dev->ibdev.ops.dereg_mr(mr, NULL), 0);
		exporter_finish(rig, exporter);
	}
}

static void unsuitable_exporters_are_refused(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct exporter *exporter;

	exporter = exporter_create(rig, O_RDWR, false);
	exporter->ops.vmap = NULL;
	exporter_expect_refusal(rig, exporter, -EOPNOTSUPP);

	exporter = exporter_create(rig, O_RDWR, true);
	exporter->is_iomem = true;
	exporter_expect_refusal(rig, exporter, -EOPNOTSUPP);

	exporter = exporter_create(rig, O_RDWR, true);
	exporter->pin_error = -ENOSPC;
	exporter_expect_refusal(rig, exporter, -ENOSPC);

	exporter = exporter_create(rig, O_RDWR, true);
	exporter->begin_error = -EIO;
	exporter_expect_refusal(rig, exporter, -EIO);

	exporter_expect_refusal(rig, exporter_create(rig, O_RDONLY, false), -EACCES);
}

/* The exporter may reuse the pages once the region is gone, whoever has references to them. */
static void read_only_buffer_is_copied_and_never_lent(struct kunit *test)
{
	struct rig *rig = test->priv;
	struct exporter *exporter = exporter_create(rig, O_RDONLY, false);
	struct ib_mr *mr = exporter_register(rig, exporter, 0);
	struct ib_sge sge = { IOVA, LENGTH };
	struct tern_buffer buf = { .pd = rig->pd, .sge = &sge, .num_sge = 1 };
	struct tern_piece piece = { rig->near.memory, LENGTH };
	struct bio_vec vec;
	u32 count = 1, lent;
	int err;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, mr);
	sge.lkey = mr->lkey;
	get_random_bytes(rig->far.memory + OFFSET, LENGTH);

	local_bh_disable();
	lent = tern_buffer_get_pages(&buf, 0, LENGTH, &vec, &count);
	err = tern_buffer_read(&buf, 0, &piece, LENGTH, TERN_NO_CRC);
	local_bh_enable();

	KUNIT_EXPECT_TRUE(test, !lent && !count && !err);
	KUNIT_EXPECT_EQ(test, memcmp(rig->far.memory + OFFSET, rig->near.memory, LENGTH), 0);
	KUNIT_EXPECT_EQ(test, rig->dev->ibdev.ops.dereg_mr(mr, NULL), 0);
	exporter_finish(rig, exporter);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(buffer_is_held_for_as_long_as_the_region),
	KUNIT_CASE(unsuitable_exporters_are_refused),
	KUNIT_CASE(read_only_buffer_is_copied_and_never_lent),
	{}
};

static struct kunit_suite suite = {
	.name = "tern_dmabuf",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = cases,
};

kunit_test_suite(suite);
