/* SPDX-License-Identifier: GPL-2.0-only */
/* Segmentation and reassembly of SEND and WRITE messages, which all services share. */
#ifndef TERN_IBTA_MESSAGE_H
#define TERN_IBTA_MESSAGE_H

#include "backlog.h"
#include "explain.h"

u32 tern_message_send(struct tern_hca_qp *q, struct tern_burst *burst, struct tern_send_wqe *wqe,
		      u32 psn, u32 count);
u32 tern_message_send_wide(struct tern_hca_qp *q, struct tern_burst *burst,
			   struct tern_send_wqe *wqe, u32 psn, u32 count, u32 width);
enum tern_request_error tern_message_receive(struct tern_hca_qp *q, const struct tern_inbound *in);
bool tern_message_predict(struct tern_hca_qp *q, struct tern_prediction *prediction);
void tern_message_placed(struct tern_hca_qp *q, u32 count, bool ack_request);
void tern_message_complete(struct tern_hca_qp *q, const struct tern_packet *pkt,
			   struct tern_wc *completion);
__cold void tern_responder_fail(struct tern_hca_qp *q, enum tern_request_error error,
				const struct tern_why *why);

#endif /* TERN_IBTA_MESSAGE_H */
