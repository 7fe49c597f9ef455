/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Calling the kernel. Every call is a uverbs ioctl: either a method with attributes, or one of the
 * older commands, which the method INVOKE_WRITE carries. Each returns 0 or an errno.
 */
#ifndef LIBTERN_COMMAND_H
#define LIBTERN_COMMAND_H

#include <pthread.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "provider.h"

#define MAX_ATTRS	16

/* A call of a method, which is built up one attribute at a time. */
struct method {
	struct ibv_context *context;
	unsigned int count;
	union {
		struct ib_uverbs_ioctl_hdr header;
		char room[sizeof(struct ib_uverbs_ioctl_hdr) +
			  MAX_ATTRS * sizeof(struct ib_uverbs_attr)];
	};
};

void method_begin(struct method *method, struct ibv_context *context, __u16 object, __u16 id);
void method_in(struct method *method, __u16 attr, const void *bytes, size_t size);
void method_out(struct method *method, __u16 attr, void *bytes, size_t size);

/* Adds a constant, flags, or any other 64-bit input. */
void method_value(struct method *method, __u16 attr, __u64 value);

/* Adds an object's handle or a file descriptor. */
void method_object(struct method *method, __u16 attr, __s64 handle);

/* Adds the object that the method creates. Returns where its handle will be after the call. */
const __u64 *method_new_object(struct method *method, __u16 attr);

int method_call(struct method *method);

/* Begins a call of one of the older commands. The driver's part is UVERBS_ATTR_UHW_IN and _OUT. */
void command_begin(struct method *method, struct ibv_context *context, __u32 number,
		   const void *command, size_t command_size, void *response, size_t response_size);

/* Makes a whole call of a command that has no driver's part. */
int command_call(struct ibv_context *context, __u32 number, const void *command,
		 size_t command_size, void *response, size_t response_size);

#define EXTENDED_COMMAND(name)	(IB_USER_VERBS_EX_CMD_##name | IB_USER_VERBS_CMD_FLAG_EXTENDED)

/* Returns the result of a verb that destroys an object, from that of its call. */
int destroy_result(int error);

/* Destroys an object by a command that consists of the handle, and returns destroy_result(). */
int command_destroy(struct ibv_context *context, __u32 number, __u32 handle);

/* Waits until the program has acknowledged the events that the kernel reported for an object. */
void await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const __u32 *acked, __u32 reported);

#endif /* LIBTERN_COMMAND_H */
