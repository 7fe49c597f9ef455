/* SPDX-License-Identifier: GPL-2.0-only */
/* The ioctl methods by which libtern adds reasons and reads them. */
#ifndef TERN_LIBTERN_WHY_H
#define TERN_LIBTERN_WHY_H

#include <rdma/uverbs_ioctl.h>

extern const struct uapi_definition tern_libtern_why_ioctls[];

#endif /* TERN_LIBTERN_WHY_H */
