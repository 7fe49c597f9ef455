/* SPDX-License-Identifier: GPL-2.0-only */
/* Building a call of a uverbs ioctl method, and making it. */
#ifndef LIBTERN_METHOD_H
#define LIBTERN_METHOD_H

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

/* Makes the call. Returns 0 or an errno. */
int method_try(struct method *method);

#endif /* LIBTERN_METHOD_H */
