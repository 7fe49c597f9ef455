// SPDX-License-Identifier: GPL-2.0-only
/*
 * Registering with libibverbs when the library is loaded. Tern's devices have the driver ids of rxe
 * and siw, and libibverbs gives a device to the first registered provider that accepts it. libtern
 * comes first if it is preloaded, linked or named in RDMAV_DRIVERS, or if it stands in place of the
 * stock provider's file. In that last case it loads the stock provider itself, for other devices.
 */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

#include "provider.h"

#define QUOTED(tokens)	#tokens
#define TEXT_OF(macro)	QUOTED(macro)

static struct verb *const verb_tables[] = {
	ah_verbs,
	context_verbs,
	cq_verbs,
	device_verbs,
	domain_verbs,
	memory_verbs,
	poll_verbs,
	qp_attr_verbs,
	qp_verbs,
	recv_verbs,
	send_verbs,
	srq_verbs,
	NULL
};

static const struct verbs_match matches[] = {
	{ .kind = MATCH_BY_DRIVER_ID, .driver_id = RDMA_DRIVER_RXE },
	{ .kind = MATCH_BY_DRIVER_ID, .driver_id = RDMA_DRIVER_SIW },
	{}
};

static bool bypass;

/* The kernel's own rxe and siw have no such file, and neither has a Tern from before libtern. */
static bool match_device(struct verbs_candidate *candidate)
{
	char path[IBV_SYSFS_PATH_MAX + sizeof("/provider_abi")], version[16] = "";
	FILE *file;

	if (candidate->match != &matches[0] && candidate->match != &matches[1])
		return false;
	snprintf(path, sizeof(path), "%.*s/provider_abi", IBV_SYSFS_PATH_MAX, candidate->path);
	file = fopen(path, "re");
	if (!file)
		return false;
	if (!fgets(version, sizeof(version), file))
		version[0] = 0;
	fclose(file);
	return !strcmp(version, TEXT_OF(TERN_ABI_VERSION) "\n");
}

static struct verbs_device *alloc_device(struct verbs_candidate *candidate)
{
	struct device *device = calloc(1, sizeof(*device));

	if (!device)
		return NULL;
	device->driver_id = candidate->match->driver_id;
	device->bypass = bypass;
	return &device->verbs;
}

static void free_device(struct verbs_device *device)
{
	free(device);
}

static const struct verbs_driver driver = {
	.name = "tern",
	.max_abi_version = UINT32_MAX,
	.matches = matches,
	.match_device = match_device,
	.alloc_context = context_open,
	.import_context = context_import,
	.alloc_device = alloc_device,
	.free_device = free_device,
};

/* Returns the name by which the library that contains @address was loaded. */
static const char *library_name(const void *address)
{
	struct dl_find_object found;

	return _dl_find_object((void *)address, &found) ? "" : found.dlfo_link_map->l_name;
}

/* Loads a stock provider that an installation of libtern has moved aside, if there is one. */
static void load_diverted(const char *provider)
{
	const char *libibverbs = library_name(dlsym(RTLD_NEXT, "ibv_get_sysfs_path"));
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.*slibibverbs/lib%s-rdmav%u.so.distrib",
		 (int)(basename(libibverbs) - libibverbs), libibverbs, provider,
		 libibverbs_version());
	if (!dlopen(path, RTLD_NOW))
		dlerror();
}

static void __attribute__((constructor)) load(void)
{
	int saved_errno = errno;

	/* libibverbs loads a provider by such a name. Any other name was the program's choice. */
	bypass = !strstr(basename(library_name(&driver)), "-rdmav");
	if (libibverbs_learn(verb_tables))
		libibverbs_register(&driver);
	load_diverted("rxe");
	load_diverted("siw");
	errno = saved_errno;
}
