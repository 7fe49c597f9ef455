/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TERN_LIBTERN_IOCTLS_H
#define TERN_LIBTERN_IOCTLS_H

#include <rdma/uverbs_ioctl.h>

extern const struct uapi_definition tern_libtern_ioctls[];

#endif /* TERN_LIBTERN_IOCTLS_H */
