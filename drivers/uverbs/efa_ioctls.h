/* SPDX-License-Identifier: GPL-2.0-only */
/* The ioctl methods of the efa provider's layout. */
#ifndef TERN_UVERBS_EFA_IOCTLS_H
#define TERN_UVERBS_EFA_IOCTLS_H

#include <rdma/uverbs_ioctl.h>

extern const struct uapi_definition tern_efa_ioctls[];

#endif /* TERN_UVERBS_EFA_IOCTLS_H */
