/* SPDX-License-Identifier: GPL-2.0-only */
/* Ringing a QP's doorbell. This is on the data path, so it does not use command.c. */
#ifndef LIBTERN_DOORBELL_H
#define LIBTERN_DOORBELL_H

#include <sys/ioctl.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "provider.h"

/* Returns 0 or an errno. */
static inline int ring_doorbell(struct ibv_qp *qp, enum tern_abi_method method)
{
	union {
		struct ib_uverbs_ioctl_hdr header;
		char room[sizeof(struct ib_uverbs_ioctl_hdr) + sizeof(struct ib_uverbs_attr)];
	} call;

	call.header = (struct ib_uverbs_ioctl_hdr) {
		.length = sizeof(call),
		.object_id = UVERBS_OBJECT_QP,
		.method_id = method,
		.num_attrs = 1,
		.driver_id = device_of(qp->context)->driver_id,
	};
	call.header.attrs[0] = (struct ib_uverbs_attr) {
		.attr_id = TERN_ATTR_DOORBELL_QP,
		.data = qp->handle,
	};
	return ioctl(qp->context->cmd_fd, RDMA_VERBS_IOCTL, &call) ? errno : 0;
}

#endif /* LIBTERN_DOORBELL_H */
