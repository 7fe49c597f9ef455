/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TERN_LIBTERN_IOCTLS_H
#define TERN_LIBTERN_IOCTLS_H

#include <rdma/uverbs_ioctl.h>

struct tern_abi_qp;
struct tern_qp;

extern const struct uapi_definition tern_libtern_ioctls[];

/* Fills in what a QP can do besides posting: its ECE options, and its order of placement. */
void tern_libtern_describe_options(struct tern_qp *qp, struct tern_abi_qp *response);

#endif /* TERN_LIBTERN_IOCTLS_H */
