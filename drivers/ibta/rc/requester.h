/* SPDX-License-Identifier: GPL-2.0-only */
/* The RC requester: its core (requester.c and completer.c), and what a recovery policy adds. */
#ifndef TERN_RC_REQUESTER_H
#define TERN_RC_REQUESTER_H

#include "../common/message.h"
#include "explain.h"

/**
 * struct tern_requester_ops - a recovery policy, for the requester
 * @send: sends what the policy's window allows, within one slice
 * @timed_out: reacts to the local ACK timeout. A retry has been spent for it.
 * @receive: takes a response packet
 * @drain_backlog: takes the responses in the backlog that no longer have to wait. Returns true
 *	if nothing may be sent until the rest have been taken.
 * @read_end: returns the index after the last packet that counts, with the packet at @index,
 *	as one READ or atomic request against max_rd_atomic
 * @responses_placed: header prediction has placed @count READ responses from the oldest PSN on
 * @describe: tells the administrator about the policy's state
 *
 * All are called with the send side locked.
 */
struct tern_requester_ops {
	void (*send)(struct tern_hca_qp *q);
	void (*timed_out)(struct tern_hca_qp *q);
	void (*receive)(struct tern_hca_qp *q, const struct tern_inbound *in);
	bool (*drain_backlog)(struct tern_hca_qp *q);
	u32 (*read_end)(const struct tern_hca_qp *q, const struct tern_send_wqe *wqe, u32 index);
	void (*responses_placed)(struct tern_hca_qp *q, u32 count);
	void (*describe)(const struct tern_hca_qp *q, struct tern_qp_detail *detail);
};

extern const struct tern_requester_ops tern_gbn_requester, tern_selective_requester;

static inline struct tern_send_wqe *tern_rc_oldest_wqe(struct tern_hca_qp *q)
{
	return tern_sq_wqe(&q->qp, q->qp.sq.head);
}

/* While a change of policy waits for all to be acknowledged, only resends may go. */
static inline bool tern_rc_awaits_switch(const struct tern_requester *req)
{
	return unlikely(req->switching) && req->next_psn == req->unsent_psn;
}

/* completer.c */
void tern_rc_complete_finished(struct tern_hca_qp *q);
__cold void tern_rc_fail_oldest(struct tern_hca_qp *q, enum ib_wc_status status,
				struct tern_why why);
void tern_rc_go_back(struct tern_hca_qp *q);
bool tern_rc_spend_retry(struct tern_hca_qp *q, unsigned int counter);
void tern_rc_advance(struct tern_hca_qp *q, u32 psn);
bool tern_rc_advance_over_writes(struct tern_hca_qp *q, u32 psn);
bool tern_rc_take_rnr_nak(struct tern_hca_qp *q, u8 syndrome);
void tern_rc_take_fatal_nak(struct tern_hca_qp *q, u8 syndrome);
bool tern_rc_take_response(struct tern_hca_qp *q, const struct tern_inbound *in);
bool tern_rc_check_syndrome(struct tern_hca_qp *q, const struct tern_packet *pkt);
void tern_rc_responses_placed(struct tern_hca_qp *q, u32 count);
bool tern_rc_predict_responses(struct tern_hca_qp *q, struct tern_prediction *prediction);

/* Describes the middle packets that a QP's requester or responder expects next. */
static inline bool tern_rc_predict(struct tern_hca_qp *q, bool responses,
				   struct tern_prediction *prediction)
{
	return responses ? tern_rc_predict_responses(q, prediction) :
			   tern_message_predict(q, prediction);
}

/* The payloads of @count of those packets have been placed. */
static inline void tern_rc_placed(struct tern_hca_qp *q, bool responses, u32 count,
				  bool ack_request)
{
	if (responses)
		q->req.ops->responses_placed(q, count);
	else
		tern_message_placed(q, count, ack_request);
}

/* requester.c */

/* Sends a work request's packets from next_psn on. Returns how many PSNs they take. */
typedef u32 tern_send_next_t(struct tern_hca_qp *q, struct tern_burst *burst,
			     struct tern_send_wqe *wqe);

void tern_rc_send_rd_atomic(struct tern_hca_qp *q, struct tern_burst *burst,
			    struct tern_send_wqe *wqe, u32 psn, u32 count, bool twice);
u32 tern_rc_send_data(struct tern_hca_qp *q, struct tern_burst *burst, struct tern_send_wqe *wqe,
		      u32 psn, u32 count);
void tern_rc_send_requests(struct tern_hca_qp *q, struct tern_burst *burst, tern_send_next_t *send);
void tern_rc_run_requester(struct tern_hca_qp *q);

/* selective_completer.c */
void tern_selective_start_over(struct tern_hca_qp *q);
void tern_selective_receive_response(struct tern_hca_qp *q, const struct tern_inbound *in);
void tern_selective_take_carried_ack(struct tern_hca_qp *q, u32 wire_psn);
bool tern_selective_drain_responses(struct tern_hca_qp *q);
void tern_selective_responses_placed(struct tern_hca_qp *q, u32 count);

/* selective_requester.c */
void tern_selective_start(struct tern_hca_qp *q);

#endif /* TERN_RC_REQUESTER_H */
