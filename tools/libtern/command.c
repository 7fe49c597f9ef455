// SPDX-License-Identifier: GPL-2.0-only
/* Calling the kernel; see command.h. */
#include "command.h"

int method_call(struct method *method)
{
	int error = method_try(method);

	if (error)
		why_print(method->context);
	return error;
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

/* The commands for a CQ, a QP and an SRQ have the same layout. */
int command_destroy_queue(struct ibv_context *context, __u32 number, __u32 handle, void *response,
			  size_t response_size)
{
	struct ib_uverbs_destroy_qp command = { .qp_handle = handle };

	return destroy_result(command_call(context, number, &command, sizeof(command), response,
					   response_size));
}

/* The commands for a flow rule and an indirection table have the same layout. */
int command_destroy_extended(struct ibv_context *context, __u32 number, __u32 handle)
{
	struct ib_uverbs_destroy_flow command = { .flow_handle = handle };

	return destroy_result(command_call(context, number, &command, sizeof(command), NULL, 0));
}

void await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const __u32 *acked, __u32 reported)
{
	pthread_mutex_lock(mutex);
	while (reported && (__s32)(reported - *acked) > 0)
		pthread_cond_wait(cond, mutex);
	pthread_mutex_unlock(mutex);
}
