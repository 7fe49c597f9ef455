/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * libtern, Tern's libibverbs provider for RoCE, InfiniBand and iWARP devices. uapi/tern_provider.h
 * is its interface to the kernel. A file calls only the files that are listed below it:
 *
 *	load.c			registering with libibverbs, and choosing devices
 *	context.c, device.c	opening a device, and asking about it
 *	qp.c, qp_attr.c		creating, modifying and destroying QPs
 *	ece.c			choosing a QP's extensions
 *	srq.c, cq.c		creating, modifying and destroying SRQs and CQs
 *	xrc.c			XRC domains
 *	wq.c, flow.c		work queues and flow rules, for raw packets
 *	wr.c, send.c, recv.c	posting requests
 *	poll.c			taking completions
 *	memory.c, ah.c		regions, windows and address handles
 *	device_memory.c		allocating, importing and copying device memory
 *	domain.c		protection, parent and thread domains
 *	post_refusal.c		why a post is refused
 *	diagnose*.c, users.c	why ib_uverbs or ib_core has refused a verb
 *	ring.c, command.c	mapping rings, and calling the kernel
 *	why.c			reporting reasons to the kernel
 *	why_print.c		printing them, with TERN_WHY=1
 *	doorbell.c		ringing doorbells
 *	method.c		building an ioctl
 *	libibverbs.c		the running library's private layout
 *
 * A verb that fails sets errno. If its result is an int, it also returns that number. why.h says
 * how it gives its reason.
 */
#ifndef LIBTERN_PROVIDER_H
#define LIBTERN_PROVIDER_H

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <tern_provider.h>

#include "libibverbs.h"

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define unlikely(condition)	__builtin_expect(!!(condition), 0)

/* The headers of rdma-core 39 lack these values. */
#define WR_FLUSH		14
#define WR_ATOMIC_WRITE		15

/**
 * struct device - a device that libtern has taken
 * @verbs: the device as libibverbs knows it
 * @room: zeros, in case a later libibverbs has a longer @verbs
 * @driver_id: the id that the kernel expects in each ioctl
 * @bypass: the device's QPs ask for a poller
 */
struct device {
	struct verbs_device verbs;
	char room[256];
	__u32 driver_id;
	bool bypass;
};

static inline struct device *device_of(struct ibv_context *context)
{
	return (struct device *)context->device;
}

/**
 * struct context - an open device
 * @ibv: the program's handle
 * @doorbell_fd: the doorbell file, or -1; set atomically
 * @doorbell_tried: some thread has tried to open that file
 * @users_lock: guards @users
 * @users: the context's QPs and regions; see users.h
 * @link: the entry in the list of why_print.c
 * @removal_printed: why_print.c has said that the device has been removed
 */
struct context {
	struct ibv_context ibv;
	int doorbell_fd;
	bool doorbell_tried;
	pthread_mutex_t users_lock; /* no other lock is taken under this */

	LIST_HEAD(, user) users;

	LIST_ENTRY(context) link;
	bool removal_printed;
};

static inline struct context *to_context(struct ibv_context *context)
{
	return (struct context *)context;
}

static inline int fail_with(int error)
{
	errno = error;
	return error;
}

static inline void *null_with(int error)
{
	errno = error;
	return NULL;
}

extern struct verb ah_verbs[];
extern struct verb context_verbs[];
extern struct verb cq_verbs[];
extern struct verb device_memory_verbs[];
extern struct verb device_verbs[];
extern struct verb domain_verbs[];
extern struct verb ece_verbs[];
extern struct verb flow_verbs[];
extern struct verb memory_verbs[];
extern struct verb poll_verbs[];
extern struct verb qp_attr_verbs[];
extern struct verb qp_verbs[];
extern struct verb recv_verbs[];
extern struct verb send_verbs[];
extern struct verb srq_verbs[];
extern struct verb wq_verbs[];
extern struct verb xrc_verbs[];

/* context.c: these serve as &verbs_driver.alloc_context and import_context. */
void *context_open(struct ibv_device *device, int fd, void *private_data);
void *context_import(struct ibv_device *device, int fd);

/* ah.c */
struct ah {
	struct ibv_ah ibv;
	__u32 number;
};

/**
 * struct mw - a memory window
 * @ibv: the program's handle
 * @in_batch: an ibv_wr_bind_mw() has changed the key, and its batch has not been posted yet
 * @old_rkey: with @in_batch, the key before the batch
 * @next: with @in_batch, another window that the batch binds, or NULL
 */
struct mw {
	struct ibv_mw ibv;
	bool in_batch;
	__u32 old_rkey;
	struct mw *next;
};

/* device_memory.c */
size_t dm_length(struct ibv_dm *dm);

/* domain.c */

/* Returns whether the program has promised that one thread at a time uses a domain's queues. */
bool domain_is_single_threaded(struct ibv_pd *pd);
bool domain_is_parent(struct ibv_pd *pd);

/* A parent domain cannot be deallocated while a queue holds it. @pd may be any PD, or NULL. */
void domain_hold(struct ibv_pd *pd);
void domain_release(struct ibv_pd *pd);

#endif /* LIBTERN_PROVIDER_H */
