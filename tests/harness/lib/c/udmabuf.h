/* SPDX-License-Identifier: GPL-2.0-only */
/* A dma-buf that needs no device: udmabuf makes one of a file in memory. */
#ifndef UDMABUF_H
#define UDMABUF_H

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <linux/udmabuf.h>

#include "harness.h"

/* Returns the dma-buf's file, and sets @memory to a mapping of its bytes, which are random. */
static inline int create_udmabuf(size_t size, __u8 **memory)
{
	int device = open("/dev/udmabuf", O_RDWR), file = memfd_create("", MFD_ALLOW_SEALING), fd;

	check(device >= 0 && file >= 0);
	check_eq(ftruncate(file, size), 0);
	check_eq(fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK), 0);
	*memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	check(*memory != MAP_FAILED);
	random_fill(*memory, size);
	fd = ioctl(device, UDMABUF_CREATE, &(struct udmabuf_create){ file, 0, 0, size });
	check(fd >= 0);
	close(file);
	close(device);
	return fd;
}

#endif
