/* SPDX-License-Identifier: GPL-2.0-only */
/* A link's delay line, in which the packets wait that an injected fault has delayed or repeated. */
#ifndef TERN_DELAY_H
#define TERN_DELAY_H

#include <linux/hrtimer.h>
#include <linux/timerqueue.h>
#include <tern/core/engine.h>

/* The most packets that wait in one line. Further ones are dropped. */
#define TERN_MAX_DELAYED	4096

/**
 * struct tern_delay_line - the packets that wait; private to the packet layer
 * @lock: guards @packets, @count, @running and @stopped
 * @packets: the packets, by the time at which they are due
 * @count: the number of @packets
 * @running: @task is passing a packet on. No other CPU may do so, or packets would overtake.
 * @stopped: the line takes no more packets
 * @timer: schedules @task when the first packet is due
 * @task: passes on the packets that are due
 */
struct tern_delay_line {
	spinlock_t lock; /* taken with bottom halves off */
	struct timerqueue_head packets;
	u32 count;
	bool running;
	bool stopped;
	struct hrtimer timer;
	struct tern_task task;
};

#endif /* TERN_DELAY_H */
