// SPDX-License-Identifier: GPL-2.0-only
/* Calling the kernel; see command.h. */
#include <assert.h>
#include <sys/ioctl.h>

#include "command.h"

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

int method_call(struct method *method)
{
	struct ib_uverbs_ioctl_hdr *header = &method->header;

	header->num_attrs = method->count;
	header->length = sizeof(*header) + method->count * sizeof(*header->attrs);
	if (!ioctl(method->context->cmd_fd, RDMA_VERBS_IOCTL, header))
		return 0;
	/* This is how the kernel says that the device lacks a method. */
	return fail_with(errno == EPROTONOSUPPORT ? EOPNOTSUPP : errno);
}

void command_begin(struct method *method, struct ibv_context *context, __u32 number,
		   const void *command, size_t command_size, void *response, size_t response_size)
{
	method_begin(method, context, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE);
	method_value(method, UVERBS_ATTR_WRITE_CMD, number);
	method_in(method, UVERBS_ATTR_CORE_IN, command, command_size);
	if (response)
		method_out(method, UVERBS_ATTR_CORE_OUT, response, response_size);
}

int command_call(struct ibv_context *context, __u32 number, const void *command,
		 size_t command_size, void *response, size_t response_size)
{
	struct method method;

	command_begin(&method, context, number, command, command_size, response, response_size);
	return method_call(&method);
}

/* Once a device has been removed, the kernel has destroyed its objects, and every call gets EIO. */
int destroy_result(int error)
{
	return error == EIO && libibverbs_forgives_removal() ? 0 : error;
}

int command_destroy(struct ibv_context *context, __u32 number, __u32 handle)
{
	return destroy_result(command_call(context, number, &handle, sizeof(handle), NULL, 0));
}

void await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const __u32 *acked, __u32 reported)
{
	pthread_mutex_lock(mutex);
	while (reported && (__s32)(reported - *acked) > 0)
		pthread_cond_wait(cond, mutex);
	pthread_mutex_unlock(mutex);
}
