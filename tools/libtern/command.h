/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Calling the kernel. Every call is a uverbs ioctl: either a method with attributes, or one of the
 * older commands, which the method INVOKE_WRITE carries. Each returns 0 or an errno.
 */
#ifndef LIBTERN_COMMAND_H
#define LIBTERN_COMMAND_H

#include <pthread.h>
#include <rdma/ib_user_verbs.h>

#include "method.h"
#include "why.h"

/* Does method_try(), and after a failure prints the kernel's reason if that is wanted. */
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

/* Does the same for a CQ, a QP or an SRQ, whose response counts the events that were reported. */
int command_destroy_queue(struct ibv_context *context, __u32 number, __u32 handle, void *response,
			  size_t response_size);

/* Does the same for a flow rule or an indirection table, by an EXTENDED_COMMAND(). */
int command_destroy_extended(struct ibv_context *context, __u32 number, __u32 handle);

/* Waits until the program has acknowledged the events that the kernel reported for an object. */
void await_acks(pthread_mutex_t *mutex, pthread_cond_t *cond, const __u32 *acked, __u32 reported);

#endif /* LIBTERN_COMMAND_H */
