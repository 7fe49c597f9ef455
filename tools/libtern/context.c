// SPDX-License-Identifier: GPL-2.0-only
/* Opening, importing and closing a device. libibverbs adds the file for asynchronous events. */
#include <dlfcn.h>
#include <unistd.h>

#include "command.h"

/* Completes a method that creates or queries a context. Both give the same two results. */
static void *finish_context(struct method *method, __u16 vectors_attr, __u16 support_attr)
{
	struct ibv_context *context = method->context;
	__u64 support;
	int error;

	method_out(method, vectors_attr, &context->num_comp_vectors, sizeof(__u32));
	method_out(method, support_attr, &support, sizeof(support));
	error = method_call(method);
	if (error) {
		libibverbs_free_context(context);
		return null_with(error);
	}
	device_of(context)->verbs.core_support = support;
	to_context(context)->doorbell_fd = -1;
	pthread_mutex_init(&to_context(context)->users_lock, NULL);
	why_add_context(context);
	return libibverbs_context_start(context);
}

static bool begin_context(struct method *method, struct ibv_device *device, int fd, __u16 id)
{
	struct ibv_context *context;

	context = libibverbs_create_context(device, fd, ((struct device *)device)->driver_id,
					    sizeof(struct context));
	if (context)
		method_begin(method, context, UVERBS_OBJECT_DEVICE, id);
	return context;
}

void *context_open(struct ibv_device *device, int fd, void *private_data)
{
	const struct tern_abi_hello hello = { TERN_ABI_MAGIC, TERN_ABI_VERSION };
	struct method method;

	if (!begin_context(&method, device, fd, UVERBS_METHOD_GET_CONTEXT))
		return NULL;
	method_in(&method, UVERBS_ATTR_UHW_IN, &hello, sizeof(hello));
	return finish_context(&method, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS,
			      UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT);
}

/* The kernel refuses a context that a stock provider opened, since its rings are not libtern's. */
void *context_import(struct ibv_device *device, int fd)
{
	struct method method;

	if (!begin_context(&method, device, fd, UVERBS_METHOD_QUERY_CONTEXT))
		return NULL;
	return finish_context(&method, UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS,
			      UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT);
}

static void free_context(struct ibv_context *context)
{
	why_remove_context(context);
	if (to_context(context)->doorbell_fd >= 0)
		close(to_context(context)->doorbell_fd);
	libibverbs_free_context(context);
}

/* ibv_get_async_event() calls this with each event that it is about to return. */
static void async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	why_print(context);
}

/* forward.c defines the name too, so a plain call would have no version, and might get 1.0's. */
static void call_free_context(struct ibv_context *context)
{
	int (*close_device)(struct ibv_context *context);

	close_device = dlvsym(libibverbs_handle(), "ibv_close_device", "IBVERBS_1.1");
	if (close_device)
		close_device(context);
}

struct verb context_verbs[] = {
	HIDDEN_VERB(call_free_context, free_context),
	COMPAT_VERB(async_event, async_event),
	{}
};
