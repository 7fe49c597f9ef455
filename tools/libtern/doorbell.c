// SPDX-License-Identifier: GPL-2.0-only
/* Opening a context's doorbell file, and ringing a doorbell without it. */
#include <fcntl.h>
#include <stdio.h>

#include "doorbell.h"
#include "method.h"

void doorbell_open(struct ibv_context *context)
{
	char path[sizeof("/proc/" TERN_DOORBELL_DIRECTORY "/4294967295")];
	struct method method;
	int fd, error = errno;
	__u32 number;

	if (__atomic_exchange_n(&to_context(context)->doorbell_tried, true, __ATOMIC_RELAXED))
		return;

	method_begin(&method, context, UVERBS_OBJECT_DEVICE, TERN_METHOD_DEVICE_OFFER_DOORBELL);
	method_out(&method, TERN_ATTR_DOORBELL_FILE, &number, sizeof(number));
	if (!method_try(&method)) {
		snprintf(path, sizeof(path), "/proc/" TERN_DOORBELL_DIRECTORY "/%u", number);
		fd = open(path, O_RDONLY | O_CLOEXEC);
		__atomic_store_n(&to_context(context)->doorbell_fd, fd, __ATOMIC_RELEASE);
	}
	errno = error;
}

int ring_by_method(struct ibv_qp *qp, enum tern_abi_method method)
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
