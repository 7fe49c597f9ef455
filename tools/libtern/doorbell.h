/* SPDX-License-Identifier: GPL-2.0-only */
/* Ringing a QP's doorbell. This is on the data path, so it does not use command.c. */
#ifndef LIBTERN_DOORBELL_H
#define LIBTERN_DOORBELL_H

#include <sys/ioctl.h>

#include "provider.h"

/* Tries to open the context's doorbell file, unless that has been tried. A failure is harmless. */
void doorbell_open(struct ibv_context *context);

/* Rings a doorbell by a uverbs ioctl. Returns 0 or an errno. */
int ring_by_method(struct ibv_qp *qp, enum tern_abi_method method);

/* Returns 0 or an errno. Whatever the doorbell file cannot do, the method does or explains. */
static inline int ring_send_doorbell(struct ibv_qp *qp)
{
	int fd = __atomic_load_n(&to_context(qp->context)->doorbell_fd, __ATOMIC_ACQUIRE);

	if (unlikely(fd < 0 || ioctl(fd, TERN_DOORBELL_SEND, (unsigned long)qp->qp_num)))
		return ring_by_method(qp, TERN_METHOD_QP_SEND_DOORBELL);
	return 0;
}

#endif /* LIBTERN_DOORBELL_H */
