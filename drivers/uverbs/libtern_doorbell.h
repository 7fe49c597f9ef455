/* SPDX-License-Identifier: GPL-2.0-only */
/* The doorbell file of a context that has libtern's layout. */
#ifndef TERN_LIBTERN_DOORBELL_H
#define TERN_LIBTERN_DOORBELL_H

#include <tern/core/layout.h>

extern const struct uapi_definition tern_libtern_doorbell_ioctls[];

/* Gives a new context its file's number. The file appears only when a program asks for it. */
int tern_libtern_alloc_doorbell_file(struct ib_udata *udata);

/* Removes the context's file, and waits for the calls in progress. */
void tern_libtern_free_doorbell_file(struct tern_ucontext *context);

/* Returns the value for &tern_qp.doorbell_file of a QP that is being created. */
u32 tern_libtern_doorbell_number(struct ib_udata *udata);

#endif /* TERN_LIBTERN_DOORBELL_H */
