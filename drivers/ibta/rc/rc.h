/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The reliable connection service, as the rest of the transport sees it.
 *
 * The requester and the responder each have a core, which keeps PSNs, executes requests and
 * completes them. Each core calls one of two recovery policies through a table: go-back-N (gbn_*),
 * or selective repeat (selective_*) between Tern ends that have agreed on it.
 *
 * XRC runs the same code. Its initiator uses only the requester, and its target only the responder.
 */
#ifndef TERN_RC_H
#define TERN_RC_H

#include "piggyback.h"
#include "requester.h"
#include "responder.h"
#include "width.h"

/* policy.c */
void tern_rc_stop_requester(struct tern_hca_qp *q);
void tern_rc_send(struct tern_hca_qp *q);
void tern_rc_receive_request(struct tern_hca_qp *q, const struct tern_inbound *in);
void tern_rc_take_carried_ack(struct tern_hca_qp *q, struct tern_inbound *in);
bool tern_rc_takes_control(const struct tern_hca_qp *q, const struct tern_packet *pkt);
bool tern_rc_take_marks(struct tern_hca_qp *q, bool responses, u32 packets);
void tern_rc_note_agreement(struct tern_hca_qp *q, u32 features, bool peer_restarted);
void tern_rc_describe(const struct tern_hca_qp *q, struct tern_qp_detail *detail);

#endif /* TERN_RC_H */
