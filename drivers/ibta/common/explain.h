/* SPDX-License-Identifier: GPL-2.0-only */
/* The reasons for failed requests that all services share. */
#ifndef TERN_IBTA_EXPLAIN_H
#define TERN_IBTA_EXPLAIN_H

#include <tern/packet/why.h>
#include <tern_reasons/transport.h>

#include "qp.h"

__cold struct tern_why tern_remote_range_why(struct tern_hca_qp *q, const struct ib_sge *range,
					     int access, u32 srqn);
__cold struct tern_why tern_request_why(struct tern_hca_qp *q, const struct tern_packet *pkt,
					enum tern_request_error error);
__cold void tern_send_fail_buffer(struct tern_hca_qp *q, struct tern_send_wqe *wqe);
__cold void tern_control_drop(struct tern_hca_qp *q, const struct tern_packet *pkt);

#endif /* TERN_IBTA_EXPLAIN_H */
