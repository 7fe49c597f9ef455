// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opens libibverbs as NCCL does, with dlopen() and dlsym() on that handle. It creates a CQ on each
 * device, and prints the device's name with that of its provider.
 */
#include <dlfcn.h>
#include <err.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <infiniband/verbs.h>

static void *libibverbs;

#define VERB(name) ((typeof(name) *)dlsym(libibverbs, #name))

static void show_provider(struct ibv_device *device)
{
	struct ibv_context *context = VERB(ibv_open_device)(device);
	struct ibv_cq *cq = context ? VERB(ibv_create_cq)(context, 16, NULL, NULL, 0) : NULL;
	struct dl_find_object found;
	const char *file;
	struct ibv_wc wc;

	if (!cq || ibv_poll_cq(cq, 1, &wc) || _dl_find_object(context->ops.poll_cq, &found))
		err(1, "%s", device->name);
	file = found.dlfo_link_map->l_name;
	if (dlsym(dlopen(file, RTLD_LAZY | RTLD_NOLOAD), "libtern_served_abi"))
		file = "libtern";
	file = basename(file);
	printf("%s=%.*s\n", device->name, (int)strcspn(file, "-."), file);
	if (VERB(ibv_destroy_cq)(cq) || VERB(ibv_close_device)(context))
		err(1, "closing %s", device->name);
}

int main(void)
{
	struct ibv_device **devices;

	libibverbs = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_LOCAL);
	if (!libibverbs)
		errx(1, "%s", dlerror());
	devices = VERB(ibv_get_device_list)(NULL);
	if (!devices)
		err(1, "no devices");
	while (*devices)
		show_provider(*devices++);
	return 0;
}
