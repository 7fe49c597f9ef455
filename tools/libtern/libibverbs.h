/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The private interface between libibverbs and its providers, whose headers no package ships.
 *
 * The structures here have had the same layout since rdma-core 35, so they are simply declared. The
 * table of operations and the sizes of a context and a QP change between releases, even without a
 * new symbol version. libibverbs.c finds those by experiment, so that one binary serves them all.
 */
#ifndef LIBTERN_LIBIBVERBS_H
#define LIBTERN_LIBIBVERBS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <infiniband/verbs.h>

#define MATCH_BY_DRIVER_ID	3

/* One kind of device that a provider serves. A table of these ends with an empty entry. */
struct verbs_match {
	void *unused_data;
	__u64 driver_id;
	__u16 unused_pci_ids[2];
	__u8 kind;
};

/* The beginning of what libibverbs knows about a device before a provider has taken it. */
struct verbs_candidate {
	void *unused_links[3];
	const struct verbs_match *match;
	unsigned int unused_flags;
	char uverbs_name[IBV_SYSFS_NAME_MAX];
	dev_t unused_number;
	char name[IBV_SYSFS_NAME_MAX];
	char path[IBV_SYSFS_PATH_MAX];
};

/* libibverbs fills this in, except for @core_support, which is the kernel's response. */
struct verbs_device {
	struct ibv_device ibv;
	const struct verbs_driver *driver;
	int references;
	void *unused_links[2];
	struct verbs_candidate *candidate;
	__u64 core_support;
};

/* What a provider registers. A context is returned as the start of its struct verbs_context. */
struct verbs_driver {
	const char *name;
	__u32 min_abi_version;
	__u32 max_abi_version;
	const struct verbs_match *matches;
	const void *unused_static_providers;
	bool (*match_device)(struct verbs_candidate *candidate);
	void *(*alloc_context)(struct ibv_device *device, int fd, void *private_data);
	void *(*import_context)(struct ibv_device *device, int fd);
	struct verbs_device *(*alloc_device)(struct verbs_candidate *candidate);
	void (*free_device)(struct verbs_device *device);
};

enum verbs_mr_type {
	VERBS_MR_PLAIN,
	VERBS_MR_NULL,
	VERBS_MR_IMPORTED,
	VERBS_MR_DMABUF,
};

/* libibverbs reads @type and @access, to undo its preparations for fork(). */
struct verbs_mr {
	struct ibv_mr ibv;
	enum verbs_mr_type type;
	int access;
};

/* A QP begins with the running library's struct ibv_qp_ex, and a private word behind that. */
union verbs_qp {
	struct ibv_qp ibv;
	struct ibv_qp_ex ex;
	char room[448];
};

/* Every release's struct ibv_qp_ex is the same up to here. */
#define END_OF_WR_ABORT	(offsetof(struct ibv_qp_ex, wr_abort) + sizeof(void *))

/**
 * struct verb - one operation that libtern gives to libibverbs
 * @function: the operation
 * @pointer: where libibverbs keeps a public pointer to the operation, in bytes from the start of a
 *	struct ibv_context
 * @call: for an operation that has no such pointer, makes the public call that reaches it. The
 *	call's objects need only their context.
 * @optional: the running library may never pass @call on to a provider
 * @symbol: if not NULL, the operation exists only in the releases that have this public function
 * @slot: the operation's place in the running library's table
 *
 * Each file has an array of the verbs that it serves, which ends with an empty entry.
 */
struct verb {
	void *function;
	ptrdiff_t pointer;
	void (*call)(struct ibv_context *context);
	bool optional;
	const char *symbol;
	unsigned int slot;
};

/* A verb that is named in struct ibv_context_ops. */
#define BASIC_VERB(name, served_by) \
	{ .function = served_by, .pointer = offsetof(struct ibv_context, ops.name) }

/* A verb that is named there with the prefix _compat_, and without its true type. */
#define COMPAT_VERB(name, served_by) \
	{ .function = served_by, .pointer = offsetof(struct ibv_context, ops._compat_##name) }

/* A verb that is named in struct verbs_context. */
#define EXTENDED_VERB(name, served_by)						\
	{ .function = served_by,						\
	  .pointer = (ptrdiff_t)offsetof(struct verbs_context, name) -	\
		     (ptrdiff_t)offsetof(struct verbs_context, context) }

/* A verb that has no public pointer. */
#define HIDDEN_VERB(reached_by, served_by) { .function = served_by, .call = reached_by }

/* Such a verb, which libibverbs may answer by itself. */
#define OPTIONAL_VERB(reached_by, served_by) \
	{ .function = served_by, .call = reached_by, .optional = true }

/* A verb that came with the public function @name, which older releases and their headers lack. */
#define LATER_VERB(name, reached_by, served_by) \
	{ .function = served_by, .call = reached_by, .symbol = #name }

/**
 * libibverbs_learn() - find the running library's private symbols and layout
 * @tables: the arrays of verbs, ending with NULL
 *
 * Return: false if the library does not behave as expected. Only libibverbs_handle() may be called
 * then.
 */
bool libibverbs_learn(struct verb *const *tables);

/* Returns the running library's handle for dlsym(), which works in any link order; or NULL. */
void *libibverbs_handle(void);

void libibverbs_register(const struct verbs_driver *driver);

/**
 * libibverbs_create_context() - allocate a context that has all of libtern's verbs
 * @device: the device
 * @fd: the uverbs file, which the context now owns. It is closed on failure.
 * @driver_id: the device's driver id
 * @size: the size of the caller's structure, which begins with a struct ibv_context
 *
 * Return: the context, or NULL.
 */
struct ibv_context *libibverbs_create_context(struct ibv_device *device, int fd, __u32 driver_id,
					      size_t size);

/* Returns a context in the form that &verbs_driver.alloc_context returns. */
void *libibverbs_context_start(struct ibv_context *context);

/* Closes a context's files, and frees it. */
void libibverbs_free_context(struct ibv_context *context);

/* Has ibv_qp_to_qp_ex() accept @qp. */
void libibverbs_mark_qp_extended(union verbs_qp *qp);

/* Returns how many operations follow wr_abort in the running library's struct ibv_qp_ex. */
unsigned int libibverbs_later_wr_operations(void);

/* Returns whether the user lets objects be destroyed after their device has been removed. */
bool libibverbs_forgives_removal(void);

#endif /* LIBTERN_LIBIBVERBS_H */
