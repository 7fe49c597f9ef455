/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of libtern's layout and ioctls that concern memory. */
#ifndef TERN_LIBTERN_MEMORY_H
#define TERN_LIBTERN_MEMORY_H

#include <tern/core/layout.h>

extern const struct uapi_definition tern_libtern_memory_ioctls[];

int tern_libtern_wants_null_mr(struct ib_udata *udata);
int tern_libtern_create_dm(struct tern_dm *dm, size_t length, struct ib_udata *udata);
void tern_libtern_destroy_dm(struct tern_dm *dm);

#endif /* TERN_LIBTERN_MEMORY_H */
