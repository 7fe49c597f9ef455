// SPDX-License-Identifier: GPL-2.0-only
/* dma_buf_vmap() needs the reservation lock, and has a variant that takes it (Linux 6.2). */
#include <linux/dma-buf.h>

void probe(void)
{
	dma_buf_vmap_unlocked(NULL, NULL);
}
