/* SPDX-License-Identifier: GPL-2.0-only */
/* The reasons why an RC request fails, and the notes on a connection that is stalled. */
#ifndef TERN_RC_EXPLAIN_H
#define TERN_RC_EXPLAIN_H

#include "../common/explain.h"

/* explain.c */
__cold struct tern_why tern_rc_nak_why(const struct tern_hca_qp *q, const struct tern_send_wqe *wqe,
				       u8 syndrome);
__cold struct tern_why tern_rc_retries_why(const struct tern_hca_qp *q, bool timed_out);
__cold struct tern_why tern_rc_rnr_retries_why(const struct tern_hca_qp *q);
void tern_rc_drop_stray(struct tern_hca_qp *q, const struct tern_packet *pkt);
__cold void tern_rc_reject(struct tern_hca_qp *q, const struct tern_packet *pkt,
			   enum tern_request_error error);

/* stall.c */
void tern_rc_note_rnr_nak(struct tern_hca_qp *q);
void tern_rc_watch_silence(struct tern_hca_qp *q);
void tern_rc_note_no_receive(struct tern_hca_qp *q);
void tern_rc_watch_no_receive(struct tern_hca_qp *q);
void tern_rc_end_no_receive(struct tern_hca_qp *q);
bool tern_rc_check_first_psn(struct tern_hca_qp *q, const struct tern_packet *pkt);
__cold void tern_rc_note_rd_atomic_zero(struct tern_hca_qp *q, bool responder);

#endif /* TERN_RC_EXPLAIN_H */
