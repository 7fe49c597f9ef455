// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded into the guests' rping, so that it exits without regard to its first thread, which
 * reads the CM's events. An old rping closes the channel under that thread, whose error may then
 * become the exit status. A new one joins the thread, which may by then be waiting for ever for
 * an event that rdma_destroy_id() has withdrawn.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>

struct rdma_event_channel;

static pthread_t cm_thread;

int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*start)(void *), void *arg)
{
	typeof(pthread_create) *next = dlsym(RTLD_NEXT, __func__);
	int err = next(thread, attr, start, arg);

	if (!err && !cm_thread)
		cm_thread = *thread;
	return err;
}

int pthread_join(pthread_t thread, void **result)
{
	typeof(pthread_join) *next = dlsym(RTLD_NEXT, __func__);

	return pthread_equal(thread, cm_thread) ? 0 : next(thread, result);
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
}
