// SPDX-License-Identifier: GPL-2.0-only
/*
 * Learning the running libibverbs' private layout. The experiments use a made-up device that has no
 * sysfs entry, which libibverbs opens without involving the kernel.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libibverbs.h"

/* The private symbols' version is the number of the release that last changed them. */
#define FIRST_VERSION	34
#define LAST_VERSION	200

/* rdma-core 65 has 93 operations, and a struct verbs_context of 696 bytes. */
#define MAX_SLOTS	256
#define MAX_CONTEXT	4096

#define QP_IS_EXTENDED	0x2

/**
 * struct library - what has been learnt
 * @handle: the running libibverbs, from dlopen()
 * @register_driver: verbs_register_driver_NN()
 * @alloc_context: _verbs_init_and_alloc_context()
 * @set_ops: verbs_set_ops()
 * @uninit_context: verbs_uninit_context()
 * @forgives_removal: verbs_allow_disassociate_destroy
 * @context_offset: the offset of the struct ibv_context in a struct verbs_context
 * @qp_flags_offset: the offset of the private word in a QP
 * @ops: libtern's verbs, each in its slot
 */
static struct library {
	void *handle;
	void (*register_driver)(const struct verbs_driver *driver);
	void *(*alloc_context)(struct ibv_device *device, int fd, size_t size, void *offset,
			       __u32 driver_id);
	void (*set_ops)(void *context, void *const *ops);
	void (*uninit_context)(void *context);
	const bool *forgives_removal;
	size_t context_offset;
	size_t qp_flags_offset;
	void *ops[MAX_SLOTS];
} library;

static void *private_symbol(const char *name, unsigned int version)
{
	char text[32];

	snprintf(text, sizeof(text), "IBVERBS_PRIVATE_%u", version);
	return dlvsym(library.handle, name, text);
}

static bool find_symbols(void)
{
	unsigned int version = FIRST_VERSION - 1;
	char name[32];

	library.handle = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
	if (!library.handle)
		return false;
	while (!library.register_driver) {
		if (++version > LAST_VERSION)
			return false;
		snprintf(name, sizeof(name), "verbs_register_driver_%u", version);
		library.register_driver = private_symbol(name, version);
	}
	library.alloc_context = private_symbol("_verbs_init_and_alloc_context", version);
	library.set_ops = private_symbol("verbs_set_ops", version);
	library.uninit_context = private_symbol("verbs_uninit_context", version);
	library.forgives_removal = private_symbol("verbs_allow_disassociate_destroy", version);
	return library.alloc_context && library.set_ops && library.uninit_context &&
	       library.forgives_removal;
}

/*
 * A struct verbs_context grows at its start, and ends with the struct ibv_context, whose first
 * member is the device. The word before that is the size of the whole.
 */
static bool find_context_offset(struct ibv_device *device)
{
	void **words = library.alloc_context(device, -1, MAX_CONTEXT, NULL, 0);
	size_t at = 1;

	if (!words)
		return false;
	while (at < MAX_CONTEXT / sizeof(*words) / 2 && words[at] != device)
		at++;
	if (words[at] == device &&
	    (size_t)words[at - 1] == at * sizeof(*words) + sizeof(struct ibv_context))
		library.context_offset = at * sizeof(*words);
	library.uninit_context(words);
	free(words);
	return library.context_offset;
}

static bool find_qp_flags_offset(void)
{
	for (size_t at = END_OF_WR_ABORT; at < sizeof(union verbs_qp); at += sizeof(void *)) {
		union verbs_qp qp = { .room = {} };

		library.qp_flags_offset = at;
		libibverbs_mark_qp_extended(&qp);
		if (ibv_qp_to_qp_ex(&qp.ibv))
			return true;
	}
	return false;
}

/* The two markers stand in for any operation. Their result passes for 0 or for NULL. */
static void *marker_that_ran;

static void *marker_for_zero(void)
{
	marker_that_ran = marker_for_zero;
	return NULL;
}

static void *marker_for_one(void)
{
	marker_that_ran = marker_for_one;
	return NULL;
}

static bool library_has(const struct verb *verb)
{
	return !verb->symbol || dlsym(library.handle, verb->symbol);
}

static void *marker_behind(const struct verb *verb, struct ibv_context *context)
{
	if (!verb->call)
		return *(void **)((char *)context + verb->pointer);
	marker_that_ran = NULL;
	verb->call(context);
	return marker_that_ran;
}

/* Each slot gets the marker for one bit of its number, and each verb then learns that bit. */
static bool find_bit_of_slots(struct verb *const *tables, struct ibv_context *context,
			      unsigned int bit)
{
	void *markers[MAX_SLOTS];

	for (unsigned int slot = 0; slot < MAX_SLOTS; slot++)
		markers[slot] = slot & bit ? marker_for_one : marker_for_zero;
	library.set_ops(libibverbs_context_start(context), markers);

	for (; *tables; tables++) {
		for (struct verb *verb = *tables; verb->function; verb++) {
			void *marker = library_has(verb) ? marker_behind(verb, context) :
							   marker_for_zero;

			if (marker == marker_for_one)
				verb->slot |= bit;
			else if (!marker && verb->optional)
				verb->slot = MAX_SLOTS;
			else if (marker != marker_for_zero)
				return false;
		}
	}
	return true;
}

static bool fill_slots(struct verb *const *tables)
{
	for (; *tables; tables++) {
		for (struct verb *verb = *tables; verb->function; verb++) {
			if (verb->slot >= MAX_SLOTS)
				continue;
			if (!library_has(verb))
				continue;
			if (library.ops[verb->slot])
				return false;
			library.ops[verb->slot] = verb->function;
		}
	}
	return true;
}

static void *alloc_made_up_context(struct ibv_device *device, int fd, void *private_data)
{
	return library.alloc_context(device, fd, MAX_CONTEXT, NULL, 0);
}

/* Opening the device also shows that struct verbs_device and verbs_driver are as declared. */
static bool find_slots(struct verb *const *tables, struct ibv_device *device)
{
	struct ibv_context *context = ibv_open_device(device);
	bool found = true;

	if (!context)
		return false;
	for (unsigned int bit = 1; found && bit < MAX_SLOTS; bit <<= 1)
		found = find_bit_of_slots(tables, context, bit);
	libibverbs_free_context(context);
	return found && fill_slots(tables);
}

bool libibverbs_learn(struct verb *const *tables)
{
	static const struct verbs_driver driver = { .alloc_context = alloc_made_up_context };
	/* The room lets a library whose devices have grown find zeros in their new members. */
	struct {
		struct verbs_device device;
		char room[256];
	} made_up = { .device = { .driver = &driver, .references = 1 } };
	struct ibv_device *device = &made_up.device.ibv;
	bool learnt;

	learnt = find_symbols() && find_context_offset(device) && find_qp_flags_offset() &&
		 find_slots(tables, device);
	/* The program must not see the errors of these experiments. */
	dlerror();
	return learnt;
}

void *libibverbs_handle(void)
{
	return library.handle;
}

void libibverbs_register(const struct verbs_driver *driver)
{
	library.register_driver(driver);
}

struct ibv_context *libibverbs_create_context(struct ibv_device *device, int fd, __u32 driver_id,
					      size_t size)
{
	char *start = library.alloc_context(device, fd, library.context_offset + size, NULL,
					    driver_id);

	if (!start)
		return NULL;
	library.set_ops(start, library.ops);
	return (struct ibv_context *)(start + library.context_offset);
}

void *libibverbs_context_start(struct ibv_context *context)
{
	return (char *)context - library.context_offset;
}

void libibverbs_free_context(struct ibv_context *context)
{
	void *start = libibverbs_context_start(context);

	library.uninit_context(start);
	free(start);
}

void libibverbs_mark_qp_extended(union verbs_qp *qp)
{
	const __u32 flags = QP_IS_EXTENDED;

	memcpy(qp->room + library.qp_flags_offset, &flags, sizeof(flags));
}

unsigned int libibverbs_later_wr_operations(void)
{
	return (library.qp_flags_offset - END_OF_WR_ABORT) / sizeof(void *);
}

bool libibverbs_forgives_removal(void)
{
	return *library.forgives_removal;
}
