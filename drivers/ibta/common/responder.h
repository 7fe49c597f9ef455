/* SPDX-License-Identifier: GPL-2.0-only */
/* The state of a QP's responder, which the receive side's lock guards. */
#ifndef TERN_IBTA_RESPONDER_H
#define TERN_IBTA_RESPONDER_H

#include <tern/core/why.h>

#include "header.h"
#include "stall.h"

struct tern_backlog;
struct tern_flow;
struct tern_responder_ops;
struct tern_response;

/* Why a request packet was not executed. All but the first three end an RC connection. */
enum tern_request_error {
	TERN_REQUEST_OK,
	TERN_NO_RECEIVE,	/* No receive is posted. RC answers with an RNR NAK. */
	TERN_NO_PAGE,		/* The page is not mapped yet. The request is retried when it is. */
	TERN_BAD_OPCODE,	/* The opcode is out of sequence. */
	TERN_NO_QP_RIGHT,	/* The QP's access flags do not enable the operation. */
	TERN_BAD_PAYLOAD,	/* The payload does not suit the path MTU. */
	TERN_BAD_LENGTH,	/* The RETH's length is too great, or is not that of the data. */
	TERN_BAD_OPERAND,	/* An atomic is misaligned, or a FLUSH's FETH is invalid. */
	TERN_NO_RESOURCES,	/* One READ or atomic too many is outstanding. */
	TERN_BAD_RKEY,		/* The R_Key does not allow the access. */
	TERN_BAD_SRQ,		/* The XRCETH names no SRQ of the domain, or not the message's. */
	TERN_SHORT_RECEIVE,	/* The message is longer than the receive. */
	TERN_BAD_RECEIVE,	/* The receive itself is faulty, for instance in its L_Key. */
};

/**
 * struct tern_responder - the half of a QP that executes the peer's requests and responds
 * @flow: carries the responses and CNPs
 * @backlog: requests that wait for a page or for an earlier request; NULL if there are none.
 *	UD uses no later member.
 * @psn: the expected PSN
 * @established: a request has arrived since the QP was connected
 * @in_step: a request has had the expected PSN, or the service does not insist on that
 * @early_retries: how often the request at @least_ahead has come again
 * @ack_may_wait: an ACK is owed, but may wait for a request to carry it
 * @message: the SEND or WRITE in progress. UC uses no later member.
 * @message.kind: TERN_SEND or TERN_WRITE; 0 between messages
 * @message.offset: how many of its bytes have been placed
 * @message.target: a WRITE's range, from its RETH
 * @ops: the recovery policy: go-back-N or selective repeat
 * @msn: the message sequence number
 * @nak_sent: the expected PSN has had a NAK, so later packets get no other
 * @ack_owed: an ACK or a NAK is to be sent
 * @paging_rnr_owed: the peer has repeated a request that waits for a page, and gets an RNR NAK
 * @syndrome: the AETH syndrome of the ACK or NAK that is owed
 * @error: ends the QP, once the requests before the faulty one have had their responses
 * @least_ahead: until @in_step, the least distance from @psn on to a request's PSN; or 0
 * @responses: the READ and atomic responses that have packets left to send, in sending order
 * @history: a ring of the latest READ and atomic requests, which serves their duplicates.
 *	In a program's QP it is NULL until the first such request.
 * @history_size: the slots in @history: max_dest_rd_atomic, rounded up to a power of two
 * @history_count: how many entries @history has ever taken
 * @copies: for selective repeat: how many entries @responses has
 * @echo: for selective repeat: the value of a tail-loss probe, to return in a SACK; or 0
 * @entropy: for selective repeat: the path of the latest request, which ACKs and SACKs take
 * @marks: for selective repeat: how many packets have come with a congestion mark
 * @duplicates: for selective repeat: how many packets have come twice
 * @sack_owed: for selective repeat: a plain ACK would not say enough
 * @noted_zero: the owner has been told that max_dest_rd_atomic is 0
 * @retry_due: after an RNR NAK, by when the request should have come again, in jiffies; or 0
 * @rnr_stall: for how long no receive has been posted
 * @last_refused: for tern_is_retry(): the latest request that the QP's state has kept out
 * @why: the reason for @error
 */
struct tern_responder {
	struct tern_flow *flow;
	struct tern_backlog *backlog;

	u32 psn;
	bool established;
	bool in_step;
	u8 early_retries;
	bool ack_may_wait;
	struct {
		u16 kind;
		u32 offset;
		struct ib_sge target;
	} message;

	const struct tern_responder_ops *ops;
	u32 msn;
	bool nak_sent;
	bool ack_owed;
	bool paging_rnr_owed;
	u8 syndrome;
	enum tern_request_error error;
	u32 least_ahead;
	struct list_head responses;
	struct tern_response *history;
	u32 history_size;
	u32 history_count;

	u32 copies;
	u32 echo;
	u16 entropy;
	u16 marks;
	u16 duplicates;
	bool sack_owed;

	bool noted_zero;
	unsigned long retry_due;
	struct tern_stall rnr_stall;
	u32 last_refused;
	struct tern_why why;
};

/* A request packet has been executed, so a NAK that has not been sent yet is out of date. */
static inline void tern_responder_advanced(struct tern_responder *resp, bool ack_request)
{
	resp->nak_sent = false;
	resp->syndrome = TERN_ACK_NO_CREDIT_COUNT;
	resp->ack_owed |= ack_request;
}

/* Translates the result of a copy. @refusal is the error that a wrong key means here. */
static inline enum tern_request_error tern_copy_error(int err, enum tern_request_error refusal)
{
	if (likely(!err))
		return TERN_REQUEST_OK;
	return err == -EAGAIN ? TERN_NO_PAGE : refusal;
}

#endif /* TERN_IBTA_RESPONDER_H */
