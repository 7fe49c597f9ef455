/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A peer's sender: the end of a session that makes requests. It has all the timers and makes all
 * the decisions about loss, for READs as well as for SENDs and WRITEs.
 */
#ifndef TERN_SRD_SENDER_H
#define TERN_SRD_SENDER_H

#include <tern/recovery/scoreboard.h>

#include "mtu.h"
#include "stream.h"

/* A sender drops an idle session after this time, long before its receiver forgets the session. */
#define SRD_SENDER_IDLE_NS	(30ULL * NSEC_PER_SEC)

/* The stages of a SEND's backoff; see backoff.c. */
enum srd_backoff {
	SRD_BACKOFF_SHORT,
	SRD_BACKOFF_LONG,
	SRD_BACKOFF_PACED,
	SRD_NR_BACKOFFS
};

/**
 * struct srd_sender - the state of one session's sender
 * @lock: guards all other members, and the WRs and channels that the sender has
 * @task: runs the sender when it could not send at once, and after @timer
 * @timer: expires at the next timeout, probe, HELLO or end of a backoff
 * @flow: sends the requests
 * @account: the account that pays for the peer, with a reference
 * @cookie: the session's cookie, or 0 while there is no session
 * @last_cookie: the cookie of the present session, or else of the previous one
 * @idle_at: the time at which the session ends, unless a request is in flight then
 * @max_payload: the longest payload that the receiver takes
 * @features: the features in the receiver's WELCOME
 * @nonce: ties a WELCOME to this sender's HELLOs
 * @hellos: the number of HELLOs that have had no response
 * @next_hello: the time of the next HELLO
 * @sends: the stream of SENDs and WRITEs
 * @backoff: for each stage, the SENDs that wait for a retry, in the order of their times
 * @mtu: the evidence that long SENDs do not fit the path
 * @write_parts: the parts of WRITEs that have a packet without a status, in PSN order
 * @missed_parts: the other parts that have data to be sent again under new PSNs
 * @short_writes_until: until this time, WRITEs are sent in the shortest packets
 * @reads: the stream of READs
 * @read_requests: the READ requests that still lack responses, in PSN order
 * @responses: the PSNs of the READ responses that have arrived
 * @short_responses_until: until this time, READ requests ask for the shortest responses
 * @marks: the session's count of READ responses with a congestion mark
 * @has_new_responses: a READ response has arrived that the stream's recovery has not heard of
 */
struct srd_sender {
	spinlock_t lock;		/* see peer.h for the lock order */
	struct tern_task task;
	struct hrtimer timer;
	struct tern_udp_flow flow;
	struct srd_account *account;

	u64 cookie;
	u64 last_cookie;
	u64 idle_at;
	u32 max_payload;
	u16 features;
	u32 nonce;
	u32 hellos;
	u64 next_hello;

	struct srd_stream sends;
	struct list_head backoff[SRD_NR_BACKOFFS];
	struct srd_mtu mtu;
	struct list_head write_parts;
	struct list_head missed_parts;
	u64 short_writes_until;

	struct srd_stream reads;
	struct list_head read_requests;
	struct tern_scoreboard responses;
	u64 short_responses_until;
	u16 marks;
	bool has_new_responses;
};

/* The files are declared in their order of dependence: each calls only those before it. */

/* backoff.c */
bool srd_backoff_after_rnr(struct srd_sender *sender, struct srd_wr *wr, u64 now);
void srd_backoff_after_miss(struct srd_sender *sender, struct srd_wr *wr, u64 now);
u64 srd_backoff_expire(struct srd_sender *sender, u64 now);

/* write.c */
u32 srd_write_packets_left(const struct srd_sender *sender, const struct srd_wr *wr, u64 now);
void srd_write_withdraw(struct srd_sender *sender, struct srd_wr *wr);
bool srd_write_add_new(struct srd_sender *sender, struct tern_slice *slice, struct srd_wr *wr,
		       u32 *left);
bool srd_write_missed_flight(struct srd_sender *sender, struct tern_slice *slice);
u32 srd_write_add_lost(struct srd_sender *sender, struct tern_slice *slice, u32 psn, u32 *left);
void srd_write_acknowledge(struct srd_sender *sender, const struct tern_sack *sack,
			   const struct srd_statuses *statuses, u64 now);

/* send.c */
void srd_send_withdraw(struct srd_sender *sender, struct srd_wr *wr);
void srd_send_transmit(struct srd_sender *sender, struct tern_slice *slice);
void srd_send_take_sack(struct srd_sender *sender, const struct srd_rx *rx);

/* read.c */
void srd_read_withdraw(struct srd_sender *sender, struct srd_wr *wr);
void srd_read_transmit(struct srd_sender *sender, struct tern_slice *slice);
void srd_read_take_response(struct srd_sender *sender, struct srd_rx *rx);
void srd_read_take_nak(struct srd_sender *sender, const struct srd_rx *rx);
void srd_read_update_recovery(struct srd_sender *sender, u32 echo);

/* session.c */
bool srd_session_send_hello(struct srd_sender *sender, struct tern_slice *slice);
void srd_session_stop_hello(struct srd_sender *sender);
void srd_session_take_welcome(struct srd_sender *sender, const struct srd_rx *rx);
void srd_session_take_reset(struct srd_sender *sender, const struct srd_rx *rx);
void srd_session_check_timeouts(struct srd_sender *sender, u64 now);

/* sender.c */
void srd_sender_init(struct srd_sender *sender, struct srd_account *account);
bool srd_sender_is_idle(const struct srd_sender *sender);
void srd_sender_take(struct srd_sender *sender, struct srd_rx *rx);
void srd_sender_run(struct srd_sender *sender);

static inline struct tern_device *srd_sender_device(const struct srd_sender *sender)
{
	return sender->flow.flow.link->dev;
}

static inline struct srd_stream *srd_sender_stream(struct srd_sender *sender,
						   const struct srd_wr *wr)
{
	return tern_wqe_is_rd_atomic(&wr->wqe) ? &sender->reads : &sender->sends;
}

/* Takes a WR out of the sender, wherever it stood. Nothing more is sent or placed for it. */
static inline void srd_sender_withdraw(struct srd_sender *sender, struct srd_wr *wr)
{
	if (tern_wqe_is_rd_atomic(&wr->wqe))
		srd_read_withdraw(sender, wr);
	else if (srd_wqe_is_write(&wr->wqe))
		srd_write_withdraw(sender, wr);
	else
		srd_send_withdraw(sender, wr);
	srd_stream_leave(srd_sender_stream(sender, wr), wr);
}

/* Returns the completion status for an &enum srd_status with which a request was refused. */
static inline enum ib_wc_status srd_wc_status(u32 status)
{
	switch (status) {
	case SRD_NOT_READY:
		return IB_WC_RNR_RETRY_EXC_ERR;
	case SRD_NO_QP:
		return IB_WC_REM_INV_RD_REQ_ERR;
	case SRD_TOO_LONG:
		return IB_WC_REM_INV_REQ_ERR;
	case SRD_NO_ACCESS:
		return IB_WC_REM_ACCESS_ERR;
	case SRD_UNKNOWN_PEER:
		return SRD_WC_UNKNOWN_PEER;
	default:
		return IB_WC_REM_OP_ERR;
	}
}

#endif /* TERN_SRD_SENDER_H */
