// SPDX-License-Identifier: GPL-2.0-only
/* The reg_user_mr_dmabuf verb takes the command's attributes, but no DMA handle (Linux 6.12). */
#include <rdma/ib_verbs.h>

void probe(struct ib_device *device, struct uverbs_attr_bundle *attrs)
{
	device->ops.reg_user_mr_dmabuf(NULL, 0, 0, 0, 0, 0, attrs);
}
