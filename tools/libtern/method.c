// SPDX-License-Identifier: GPL-2.0-only
/* Building and making a call of an ioctl method; see method.h. */
#include <assert.h>
#include <sys/ioctl.h>

#include "method.h"

void method_begin(struct method *method, struct ibv_context *context, __u16 object, __u16 id)
{
	method->context = context;
	method->count = 0;
	method->header = (struct ib_uverbs_ioctl_hdr) {
		.object_id = object,
		.method_id = id,
		.driver_id = device_of(context)->driver_id,
	};
}

static struct ib_uverbs_attr *method_add(struct method *method, __u16 id, size_t size, __u64 data)
{
	struct ib_uverbs_attr *attr = &method->header.attrs[method->count++];

	assert(method->count <= MAX_ATTRS && size <= UINT16_MAX);
	*attr = (struct ib_uverbs_attr) {
		.attr_id = id,
		.len = size,
		.flags = UVERBS_ATTR_F_MANDATORY,
		.data = data,
	};
	return attr;
}

/* An input of up to eight bytes takes the place of the pointer to it. */
void method_in(struct method *method, __u16 attr, const void *bytes, size_t size)
{
	__u64 data = 0;

	if (size <= sizeof(data))
		memcpy(&data, bytes, size);
	else
		data = (uintptr_t)bytes;
	method_add(method, attr, size, data);
}

void method_out(struct method *method, __u16 attr, void *bytes, size_t size)
{
	method_add(method, attr, size, (uintptr_t)bytes);
}

void method_value(struct method *method, __u16 attr, __u64 value)
{
	method_add(method, attr, sizeof(value), value);
}

void method_object(struct method *method, __u16 attr, __s64 handle)
{
	method_add(method, attr, 0, handle);
}

const __u64 *method_new_object(struct method *method, __u16 attr)
{
	return &method_add(method, attr, 0, 0)->data;
}

int method_try(struct method *method)
{
	struct ib_uverbs_ioctl_hdr *header = &method->header;

	header->num_attrs = method->count;
	header->length = sizeof(*header) + method->count * sizeof(*header->attrs);
	if (!ioctl(method->context->cmd_fd, RDMA_VERBS_IOCTL, header))
		return 0;
	/* This is how the kernel says that the device lacks a method. */
	return fail_with(errno == EPROTONOSUPPORT ? EOPNOTSUPP : errno);
}
