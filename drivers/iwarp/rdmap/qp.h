/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An iWARP QP, and the functions that the files of rdmap/ share.
 *
 * One TCP stream carries the requests and responses of both directions, so the QP's send side does
 * all the work, under its lock. To execute incoming frames, it also takes the receive side's lock,
 * and then the socket's.
 */
#ifndef TERN_IWARP_RDMAP_QP_H
#define TERN_IWARP_RDMAP_QP_H

#include <tern/core/inject.h>
#include <tern/core/qp.h>

#include "../ddp/stream.h"

#define IWARP_NO_MEMORY_RETRY_US	1000

/* The STag of zero-length messages, which name no memory. Some RNICs refuse an STag of 0. */
#define IWARP_DUMMY_STAG	1

/*
 * The greeting is an extension of Tern's: a zero-length RTR WRITE whose tagged offset starts with
 * "Tern". The low bits of the offset are feature flags. Other peers ignore the offset.
 */
#define IWARP_GREETING		0x5465726e00000000ULL
#define IWARP_GREETING_MASK	GENMASK_ULL(63, 32)
#define IWARP_TAKES_LARGE	BIT_ULL(0)

/* The messages of a WRITE with immediate data, in order. Any other request has only the first. */
enum iwarp_stage {
	IWARP_STAGE_DATA,
	IWARP_STAGE_IMMEDIATE,
	IWARP_STAGE_PROBE,
};

/**
 * struct iwarp_requester - the state of this end's work requests
 * @next: the index of the request that is being sent, or will be started next
 * @sent: the number of bytes of that request that have been sent
 * @send_msn: the MSN of the next SEND or Immediate Data message
 * @read_msn: the MSN of the next READ or atomic request
 * @atomic_msn: the MSN of the expected atomic response
 * @reads_pending: the number of READ and atomic requests whose responses are not complete; at most
 *	the ORD
 * @oldest_read: a lower bound on the index of the oldest pending READ or atomic
 * @read_received: the number of bytes received of the oldest pending READ's response
 * @probe_index: the index of the request that the probe follows; see rdmap_send_probe()
 * @probe_msn: the MSN of the probe
 * @stage: the &enum iwarp_stage that the request at @next has reached
 * @msn_spoiled: an injected fault has put an MSN out of sequence
 * @needs_probe: the next Immediate Data message is to be followed by a probe
 * @probing: the request at @probe_index may not complete until the probe has its response
 * @rtr_read_pending: the oldest pending READ is the RTR message, which has no work request
 * @use_zero_copy: long SENDs and WRITEs are sent without a copy
 * @zero_copies: a &struct iwarp_zero_copy for each incomplete zero-copy request, oldest first
 * @batch_due: if not 0, an injected fault keeps the batch from TCP until this time
 */
struct iwarp_requester {
	u32 next;
	u32 sent;
	u32 send_msn;
	u32 read_msn;
	u32 atomic_msn;
	u32 reads_pending;
	u32 oldest_read;
	u32 read_received;
	u32 probe_index;
	u32 probe_msn;
	u8 stage;
	bool msn_spoiled;
	bool needs_probe;
	bool probing;
	bool rtr_read_pending;
	bool use_zero_copy;
	struct list_head zero_copies;
	ktime_t batch_due;
};

/* A request of the peer's that awaits its response. Its opcode says which member is valid. */
struct iwarp_request {
	u8 opcode;
	union {
		struct iwarp_read read;
		struct iwarp_atomic atomic;
	};
};

/**
 * struct iwarp_responder - the state of the peer's requests
 * @send_msn: the MSN of the expected SEND or Immediate Data message
 * @received: the number of bytes of that SEND that have been placed
 * @no_buffer_since: the time at which that SEND first found no receive request posted, or 0
 * @written: the number of bytes that have been placed of a WRITE that has not ended
 * @last_write_len: the length of the peer's latest request if that was a WRITE, and otherwise 0
 * @read_msn: the MSN of the expected READ or atomic request
 * @response_msn: the MSN of the oldest such request whose response has not been sent in full
 * @response_sent: the number of bytes of that response that have been sent
 * @atomic_msn: the MSN of the next atomic response
 * @atomic_done: the request at @response_msn is an atomic, and has been executed
 * @original: the value that it has fetched
 * @mask: the number of entries in @requests, a power of two, less one
 * @requests: a ring of the READ and atomic requests from @response_msn on, indexed by MSN
 * @frame_due: if not 0, the rules of injected faults have seen the next frame, and it is executed
 *	no earlier than this
 */
struct iwarp_responder {
	u32 send_msn;
	u32 received;
	ktime_t no_buffer_since;
	u32 written;
	u32 last_write_len;
	u32 read_msn;
	u32 response_msn;
	u32 response_sent;
	u32 atomic_msn;
	bool atomic_done;
	u64 original;
	u32 mask;
	struct iwarp_request *requests;
	ktime_t frame_due;
};

/**
 * struct iwarp_qp - a QP of an iWARP device
 * @qp: the core's part
 * @stream: the QP's stream, from connect or accept until the QP fails or is reset; otherwise NULL
 * @socket_task: runs after an event on the stream's socket
 * @terms: what MPA has negotiated for the stream
 * @rtr_to_send: the &enum mpa_rtr that must be sent before any other message
 * @offers_large_frames: this end's greeting says that it accepts large frames
 * @got_first_frame: at least one frame has been received
 * @may_send_more: since the last rdmap_transmit(), a frame has arrived that may let more be sent
 * @response_next: a response has priority over the next work request
 * @tx_blocked_until: if not 0, nothing is sent until the first frame arrives, or until this time
 * @req: the state of this end's work requests
 * @resp: the state of the peer's requests
 * @refs: one reference until the QP is destroyed, and those that iw_cm has taken
 * @released: completed when @refs reaches zero
 */
struct iwarp_qp {
	struct tern_qp qp;
	struct iwarp_stream *stream;
	struct tern_task socket_task;
	struct mpa_terms terms;
	u8 rtr_to_send;
	bool offers_large_frames;
	bool got_first_frame;
	bool may_send_more;
	bool response_next;
	ktime_t tx_blocked_until;
	struct iwarp_requester req;
	struct iwarp_responder resp;

	refcount_t refs;
	struct completion released;
};

static inline struct iwarp_qp *to_iwarp_qp(struct tern_qp *qp)
{
	return container_of(qp, struct iwarp_qp, qp);
}

/*
 * Makes up the sink STag of a READ request. The peer only echoes this STag in its response, so the
 * STag need not name a memory region, and the peer gains access to none.
 */
static inline u32 iwarp_sink_stag(u32 msn)
{
	return msn | BIT(31);
}

/* Returns true if some of the request at &iwarp_requester.next has been sent, but not all. */
static inline bool rdmap_is_in_mid_request(const struct iwarp_requester *req)
{
	return req->sent || req->stage != IWARP_STAGE_DATA;
}

/* The stock siw provider has no way to report immediate data. Every other consumer has one. */
static inline bool iwarp_qp_has_stock_provider(const struct tern_qp *qp)
{
	return qp->sq.ring.layout == qp->dev->driver->layout;
}

/* fault.c */
void rdmap_risk_sent_frame(struct iwarp_qp *q, const struct iwarp_frame *frame);
bool rdmap_batch_is_delayed(struct iwarp_qp *q);
int rdmap_risk_received_frame(struct iwarp_qp *q, const struct mpa_fpdu *fpdu);

/* Counts the frame that has just been added to the batch, also in the rules of injected faults. */
static inline void rdmap_count_sent_frame(struct iwarp_qp *q, const struct iwarp_frame *frame)
{
	if (tern_injecting())
		rdmap_risk_sent_frame(q, frame);
	tern_count(q->qp.dev, TERN_SENT_PKTS);
	tern_count_add(q->qp.dev, TERN_SENT_BYTES,
		       mpa_fpdu_len(iwarp_header_len(frame->opcode) + frame->payload_len));
}

/* Adds to the batch the frame that starts at @offset in a message of @length bytes. */
static inline int rdmap_add_frame(struct iwarp_qp *q, struct iwarp_frame *frame,
				  const struct tern_buffer *buf, u32 offset, u32 length)
{
	int err = ddp_tx_add_frame(&q->stream->tx, frame, buf, offset, length - offset);

	if (!err)
		rdmap_count_sent_frame(q, frame);
	return err;
}

/* Adds one of RFC 7306's messages to the batch. The opcode implies the length of @payload. */
static inline int rdmap_add_short_message(struct iwarp_qp *q, u8 opcode, u32 msn,
					  const void *payload)
{
	struct iwarp_frame frame = { .opcode = opcode, .msn = msn };

	return rdmap_add_frame(q, &frame, &(struct tern_buffer) { .bytes = payload }, 0,
			       iwarp_short_payload_len(opcode));
}

static inline void iwarp_qp_retry_in(struct iwarp_qp *q, u64 microseconds)
{
	tern_sq_wake_at(&q->qp, ktime_add_us(ktime_get(), microseconds));
}

/*
 * Locks the socket from a softirq. If a process such as ss(8) owns the socket, a softirq cannot
 * wait for it, so this arranges a retry and returns false.
 */
static inline bool iwarp_qp_lock_socket(struct iwarp_qp *q, struct sock *sk)
{
	bh_lock_sock(sk);
	if (likely(!sock_owned_by_user(sk)))
		return true;
	bh_unlock_sock(sk);
	iwarp_qp_retry_in(q, 50);
	return false;
}

/* Each of the following files calls only those that are listed before it. */

/* complete.c */
void rdmap_complete_requests(struct iwarp_qp *q);
void rdmap_complete_unprobed(struct iwarp_qp *q);
void rdmap_fail_request(struct iwarp_qp *q, u32 index);
void rdmap_close(struct iwarp_qp *q);
void rdmap_end_zero_copies(struct iwarp_qp *q);

/* terminate.c */
__cold enum iwarp_error rdmap_refuse(struct iwarp_qp *q, enum iwarp_error error,
				     struct tern_why why);
__cold enum iwarp_error rdmap_refuse_access(struct iwarp_qp *q, const struct tern_buffer *buf);
__cold enum iwarp_error rdmap_refuse_msn(struct iwarp_qp *q, const struct iwarp_frame *frame,
					 u32 expected);
void rdmap_terminate(struct iwarp_qp *q, enum iwarp_error error, const u8 *offending);
void rdmap_terminate_received(struct iwarp_qp *q, const u8 *payload);

/* respond.c */
enum iwarp_error rdmap_queue_read_request(struct iwarp_qp *q, const struct iwarp_frame *frame);
enum iwarp_error rdmap_queue_atomic_request(struct iwarp_qp *q, const struct mpa_fpdu *fpdu,
					    const struct iwarp_frame *frame);
int rdmap_send_response(struct iwarp_qp *q);

/* execute.c */
#define IWARP_RETRY_LATER	(IWARP_NO_ERROR + 1)
int rdmap_execute(struct iwarp_qp *q, const struct mpa_fpdu *fpdu,
		  const struct iwarp_frame *frame);

/* receive.c */
void rdmap_receive(struct iwarp_qp *q);
bool rdmap_try_receive(struct tern_task *task, struct sock *sk);

/* transmit.c */
void rdmap_transmit(struct iwarp_qp *q);

/* qp.c */
extern const struct tern_transport iwarp_transports[];
int iwarp_qp_attach(struct iwarp_qp *q, struct iwarp_stream *stream);
int iwarp_qp_start(struct iwarp_stream *stream, const struct mpa_terms *terms);
void iwarp_qp_withdraw(struct iwarp_stream *stream);

#endif /* TERN_IWARP_RDMAP_QP_H */
