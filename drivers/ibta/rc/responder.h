/* SPDX-License-Identifier: GPL-2.0-only */
/* The RC responder: its core (responder.c and rd_atomic.c), and what a recovery policy adds. */
#ifndef TERN_RC_RESPONDER_H
#define TERN_RC_RESPONDER_H

#include "../common/message.h"
#include "explain.h"

/**
 * struct tern_response - the response to a READ or atomic request
 * @node: its place in the responder's queue. It is queued exactly while @next is not @end.
 * @psn: the request's PSN
 * @packets: how many PSNs the whole response takes
 * @msn: the MSN for its AETH
 * @operation: the request's opcode, without its service
 * @srqn: for an XRC READ, the SRQ whose PD @source must be in. The SRQ may go at any time.
 * @repeated: the request was a duplicate
 * @sent: the last packet has been sent at least once
 * @copy: it is not in the history, but allocated for selective repeat; it takes the path @entropy
 * @wide: the requester takes the response in wide packets
 * @entropy: the path that the request came by
 * @first: the index of the first packet that the latest request asked for
 * @next: the index of the next packet to send
 * @end: the index after the last packet that the latest request asked for
 * @source: for a READ, the memory of the packets from @first on
 * @original: for an atomic, the word as it was before the operation
 */
struct tern_response {
	struct list_head node;
	u32 psn;
	u32 packets;
	u32 msn;
	u32 operation : 8;
	u32 srqn : 24;
	bool repeated : 1;
	bool sent : 1;
	bool copy : 1;
	bool wide : 1;
	u16 entropy;
	u32 first;
	u32 next;
	u32 end;
	union {
		struct ib_sge source;
		u64 original;
	};
};

/**
 * struct tern_responder_ops - a recovery policy, for the responder
 * @receive: takes a request packet
 * @drain_backlog: executes the requests in the backlog that no longer have to wait
 * @queue_response: puts a response, or a copy of it, on the queue. @in is its request.
 * @acknowledge: sends the ACK, NAK or SACK that is owed, in a burst that has been admitted
 *
 * All are called with the receive side locked.
 */
struct tern_responder_ops {
	void (*receive)(struct tern_hca_qp *q, const struct tern_inbound *in);
	void (*drain_backlog)(struct tern_hca_qp *q);
	void (*queue_response)(struct tern_hca_qp *q, struct tern_response *response,
			       const struct tern_inbound *in);
	void (*acknowledge)(struct tern_hca_qp *q, struct tern_burst *burst);
};

extern const struct tern_responder_ops tern_gbn_responder, tern_selective_responder;

static inline bool tern_rc_owes_ack(const struct tern_responder *resp)
{
	return resp->ack_owed || resp->sack_owed || resp->error;
}

/* rd_atomic.c */
int tern_rc_size_history(struct tern_hca_qp *q, u32 max_dest_rd_atomic);
bool tern_rc_can_take_rd_atomic(struct tern_hca_qp *q, const struct tern_packet *pkt);
enum tern_request_error tern_rc_check_read(struct tern_hca_qp *q, const struct tern_packet *pkt,
					   struct ib_sge *source);
enum tern_request_error tern_rc_execute_rd_atomic(struct tern_hca_qp *q,
						  const struct tern_inbound *in);
void tern_rc_repeat_rd_atomic(struct tern_hca_qp *q, const struct tern_inbound *in, u32 psn);

/* responses.c */
void tern_rc_dequeue_response(struct tern_responder *resp, struct tern_response *response);
void tern_rc_stop_responder(struct tern_hca_qp *q);
u32 tern_rc_awaited_psn(struct tern_responder *resp);
bool tern_rc_send_responses(struct tern_hca_qp *q, struct tern_burst *burst);

/* responder.c */
bool tern_rc_execute(struct tern_hca_qp *q, const struct tern_inbound *in);
void tern_rc_owe_nak(struct tern_responder *resp, u8 syndrome);
void tern_rc_acknowledge(struct tern_hca_qp *q, struct tern_burst *burst);
void tern_rc_release_ack(struct tern_hca_qp *q);
void tern_rc_respond(struct tern_hca_qp *q);

#endif /* TERN_RC_RESPONDER_H */
