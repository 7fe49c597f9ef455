/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A DDP stream: a TCP socket with its partly received and partly sent frames. The connection
 * manager owns the stream, and hands it to a QP from the end of the MPA startup exchange until the
 * close. The stream reaches both only through a task, a callback and a work item.
 */
#ifndef TERN_IWARP_DDP_STREAM_H
#define TERN_IWARP_DDP_STREAM_H

#include <tern/core/device.h>
#include <tern/core/engine.h>

#include "../counters.h"
#include "../mpa/rx.h"
#include "../tcp/socket.h"
#include "tx.h"

/**
 * struct iwarp_stream - a socket, and the frames that are partly through it
 * @sock: the TCP socket
 * @peer: the address of the other end, which TCP may forget when the connection fails
 * @wait: woken by every event on the socket except the arrival of data
 * @saved_data_ready: TCP's own data_ready callback, which is restored at the end
 * @lock: makes detaching the QP and queueing @work one atomic step
 * @qp: the QP that uses the stream, or is reserved for it
 * @task: handles socket events for @qp. While it is set, the QP owns the socket and the members
 *	from @rx on.
 * @try_receive: receives on behalf of @task from a locked socket. It returns false if @task must
 *	still run.
 * @work: the connection manager's work item, which handles socket events while @task is NULL
 * @rx: the received bytes that have not been consumed
 * @tx: the frames that TCP has yet to take
 * @orderly: the stream is to end with a FIN, and not with a reset
 * @has_stale_pages: TCP still has zero-copy pages of work requests that have been flushed
 * @send_error: the positive errno with which sending has failed and ended the connection, or 0
 *
 * A QP is freed after an RCU grace period, so the RCU read lock is enough to follow @qp or @task.
 */
struct iwarp_stream {
	struct socket *sock;
	struct iwarp_address peer;
	wait_queue_entry_t wait;
	void (*saved_data_ready)(struct sock *sk);
	spinlock_t lock; /* nests inside the QP's locks */
	struct tern_qp __rcu *qp;
	struct tern_task __rcu *task;
	bool (*try_receive)(struct tern_task *task, struct sock *sk);
	struct delayed_work work;

	struct mpa_rx rx;
	struct ddp_tx tx;
	bool orderly;
	bool has_stale_pages;
	u16 send_error;
};

/* The ordered workqueue on which all connections and listeners run. */
extern struct workqueue_struct *iwarp_wq;

/* Runs the connection manager's work item as soon as possible. */
static inline void iwarp_stream_kick(struct iwarp_stream *stream)
{
	mod_delayed_work(iwarp_wq, &stream->work, 0);
}

void iwarp_stream_init(struct iwarp_stream *stream, struct socket *sock, work_func_t work);

/* Call this from the stream's own work item, once no QP is attached. */
void iwarp_stream_free(struct iwarp_stream *stream);

/* Once this returns false, the QP will not touch the stream again. */
bool iwarp_stream_has_qp(struct iwarp_stream *stream);

/* Returns the stream to the connection manager. The QP's send side must be locked. */
void iwarp_stream_detach_qp(struct iwarp_stream *stream);

/* Queues a Terminate as the stream's last frame. Bottom halves must be off. */
void iwarp_stream_terminate(struct iwarp_stream *stream, struct tern_device *dev,
			    enum iwarp_error error, const u8 *offending);

/**
 * iwarp_stream_close() - make progress in closing a stream, without waiting
 * @stream: a stream with no QP attached
 *
 * A work request completes before the peer has its bytes, so even a reset waits until those bytes
 * are acknowledged. A stream with stale pages is the exception, and is reset at once: the peer
 * would otherwise receive whatever the pages' owner writes to them next.
 *
 * Return: true once there is nothing left to deliver or to wait for.
 */
bool iwarp_stream_close(struct iwarp_stream *stream);

#endif /* TERN_IWARP_DDP_STREAM_H */
