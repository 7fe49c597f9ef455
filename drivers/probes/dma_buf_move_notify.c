// SPDX-License-Identifier: GPL-2.0-only
/* A dynamic importer of dma-bufs has the callback move_notify, which newer kernels have renamed. */
#include <linux/dma-buf.h>

void probe(const struct dma_buf_attach_ops *ops)
{
	ops->move_notify(NULL);
}
