/* SPDX-License-Identifier: GPL-2.0-only */
/* A peer's receiver: the end of a session that carries out requests. It has no timer. */
#ifndef TERN_SRD_RECEIVER_H
#define TERN_SRD_RECEIVER_H

#include "../qp/qp.h"
#include "window.h"

/* This is twice SRD_SENDER_IDLE_NS, so a sender drops an idle session long before its receiver. */
#define SRD_RECEIVER_IDLE	(60 * HZ)

/**
 * struct srd_receiver - the state of one session's receiver
 * @lock: guards all other members
 * @task: runs the receiver when it could not send at once
 * @flow: sends the responses
 * @cookie: the session's cookie, or 0 while there is no session
 * @cookie_time: the time at which @cookie was issued, in the units of srd_cookie_time()
 * @replaced_at: the time at which @cookie replaced an older session's, or 0
 * @last_request: the time of the last request, in jiffies
 * @requests: the READ requests and READ probes that wait for responses, in the order of arrival
 * @request_count: the length of @requests
 * @next_response_psn: the PSN after the highest READ response that has been started
 * @echo: for the next SACK: the echo of the last SEND probe, or 0
 * @marks: for the next SACK: the session's count of packets with a congestion mark
 * @duplicates: for the next SACK: the session's count of duplicate packets
 * @entropy: the path of the last SEND, WRITE or SEND probe, which the next SACK takes too
 * @sack_due: a SACK has to be sent
 * @window: the record of the SENDs and the packets of WRITEs that have arrived
 */
struct srd_receiver {
	spinlock_t lock;		/* see peer.h for the lock order */
	struct tern_task task;
	struct tern_udp_flow flow;

	u64 cookie;
	u64 cookie_time;
	u64 replaced_at;
	unsigned long last_request;

	struct list_head requests;
	u32 request_count;
	u32 next_response_psn;

	u32 echo;
	u16 marks;
	u16 duplicates;
	u16 entropy;
	bool sack_due;
	struct srd_window window;
};

static inline bool srd_receiver_is_idle(const struct srd_receiver *receiver)
{
	return !receiver->cookie ||
	       time_is_before_jiffies(receiver->last_request + SRD_RECEIVER_IDLE);
}

/* receiver.c */
bool srd_receiver_accept(struct srd_receiver *receiver, const struct srd_rx *rx);
void srd_receiver_take(struct srd_receiver *receiver, const struct srd_rx *rx);
void srd_receiver_run(struct srd_receiver *receiver);

/* respond.c */
void srd_respond_enqueue(struct srd_receiver *receiver, const struct srd_rx *rx);
void srd_respond_run(struct srd_receiver *receiver);
void srd_respond_drop_all(struct srd_receiver *receiver);

#endif /* TERN_SRD_RECEIVER_H */
