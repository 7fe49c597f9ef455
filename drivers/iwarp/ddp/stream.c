// SPDX-License-Identifier: GPL-2.0-only
/*
 * Passes a socket's events to the stream's current user, which is a QP or the connection manager,
 * and ends the stream with a Terminate, a FIN or a reset.
 */
#include <net/tcp.h>

#include "stream.h"

struct workqueue_struct *iwarp_wq;

static void iwarp_stream_notify(struct iwarp_stream *stream)
{
	struct tern_task *task;

	rcu_read_lock();
	task = rcu_dereference(stream->task);
	if (task)
		tern_task_schedule(task);
	else
		iwarp_stream_kick(stream);
	rcu_read_unlock();
}

/* Called from the socket's wait queue, with interrupts off. */
static int iwarp_stream_wake(wait_queue_entry_t *entry, unsigned int mode, int flags, void *key)
{
	iwarp_stream_notify(container_of(entry, struct iwarp_stream, wait));
	return 0;
}

/*
 * TCP calls this with the socket locked, normally in a softirq. A process that owns the socket
 * calls it while processing the socket's backlog, and then leaves the reading to the task.
 */
static void iwarp_stream_data_ready(struct sock *sk)
{
	struct iwarp_stream *stream = sk->sk_user_data;
	struct tern_task *task;
	bool done;

	rcu_read_lock();
	task = rcu_dereference(stream->task);
	done = task && !sock_owned_by_user_nocheck(sk) && stream->try_receive(task, sk);
	rcu_read_unlock();
	if (!done)
		iwarp_stream_notify(stream);
}

void iwarp_stream_init(struct iwarp_stream *stream, struct socket *sock, work_func_t work)
{
	struct sock *sk = sock->sk;

	stream->sock = sock;
	spin_lock_init(&stream->lock);
	INIT_DELAYED_WORK(&stream->work, work);
	mpa_rx_init(&stream->rx);
	init_waitqueue_func_entry(&stream->wait, iwarp_stream_wake);
	add_wait_queue(&sock->wq.wait, &stream->wait);

	lock_sock(sk);
	stream->saved_data_ready = sk->sk_data_ready;
	sk->sk_user_data = stream;
	WRITE_ONCE(sk->sk_data_ready, iwarp_stream_data_ready);
	release_sock(sk);
}

void iwarp_stream_free(struct iwarp_stream *stream)
{
	struct sock *sk = stream->sock->sk;

	lock_sock(sk);
	WRITE_ONCE(sk->sk_data_ready, stream->saved_data_ready);
	sk->sk_user_data = NULL;
	release_sock(sk);

	remove_wait_queue(&stream->sock->wq.wait, &stream->wait);
	iwarp_socket_free(stream->sock);
	cancel_delayed_work(&stream->work);
	mpa_rx_free(&stream->rx);
	ddp_tx_free(&stream->tx);
}

bool iwarp_stream_has_qp(struct iwarp_stream *stream)
{
	bool attached;

	spin_lock_bh(&stream->lock);
	attached = rcu_access_pointer(stream->qp);
	spin_unlock_bh(&stream->lock);
	return attached;
}

void iwarp_stream_detach_qp(struct iwarp_stream *stream)
{
	spin_lock(&stream->lock);
	RCU_INIT_POINTER(stream->task, NULL);
	RCU_INIT_POINTER(stream->qp, NULL);
	iwarp_stream_kick(stream);
	spin_unlock(&stream->lock);
}

void iwarp_stream_terminate(struct iwarp_stream *stream, struct tern_device *dev,
			    enum iwarp_error error, const u8 *offending)
{
	struct iwarp_frame frame = { .opcode = IWARP_TERMINATE, .msn = 1 };
	u8 payload[IWARP_MAX_TERMINATE_LEN];
	u32 len = iwarp_terminate_build(error, offending, payload);

	/* If there is no memory for the Terminate, a reset at least tells the peer of a failure. */
	stream->orderly = !ddp_tx_add_last(&stream->tx, &frame, payload, len);
	if (stream->orderly)
		tern_count(dev, IWARP_SENT_TERMINATES);
}

bool iwarp_stream_close(struct iwarp_stream *stream)
{
	struct sock *sk = stream->sock->sk;
	bool acknowledged;
	int err;

	if (stream->has_stale_pages)
		return true;

	lock_sock(sk);
	mpa_rx_discard(sk);
	err = ddp_tx_push(&stream->tx, sk, false);
	acknowledged = tcp_sk(sk)->snd_una == tcp_sk(sk)->write_seq;
	release_sock(sk);

	if (READ_ONCE(sk->sk_state) == TCP_CLOSE)
		return true;
	if (err)
		return err != -EAGAIN && err != -ENOMEM;
	if (!stream->orderly)
		return acknowledged;
	if (!(READ_ONCE(sk->sk_shutdown) & SEND_SHUTDOWN))
		kernel_sock_shutdown(stream->sock, SHUT_WR);
	return false;
}
