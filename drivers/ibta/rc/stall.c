// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tells a QP's owner why an RC connection makes no progress although nothing has failed. A healthy
 * connection has brief stalls of the same kinds, and they leave no record.
 */
#include "explain.h"

/* This is longer than any wait that an RNR NAK can ask for. */
#define RNR_PATIENCE		HZ
#define SILENCE_PATIENCE	(3 * HZ)

/* A first packet that is missing after this many retries was not merely lost. */
#define RETRIES_OF_WRONG_PSN	2

void tern_rc_note_rnr_nak(struct tern_hca_qp *q)
{
	u32 ms = tern_stall_note(&q->req.rnr_stall, q->req.unacked_psn);

	if (ms)
		tern_qp_note(&q->qp, TERN_WHY(PEER_HAS_NO_RECEIVE, q->qp.attr.dest_qp_num,
					      TERN_ADDRESS(&q->qp.av, dgid), ms));
}

/* Watches packets in flight that have no timeout. The deadline then marks the last progress. */
void tern_rc_watch_silence(struct tern_hca_qp *q)
{
	unsigned long now = jiffies, silence = now - q->req.deadline;

	if (silence >= SILENCE_PATIENCE)
		tern_qp_note(&q->qp, TERN_WHY(WAITING_FOR_EVER, q->qp.attr.dest_qp_num,
					      TERN_ADDRESS(&q->qp.av, dgid),
					      jiffies_to_msecs(silence)));
	timer_reduce(&q->req.timer, now + SILENCE_PATIENCE - silence % SILENCE_PATIENCE);
}

/* The request with the expected PSN gets an RNR NAK. */
void tern_rc_note_no_receive(struct tern_hca_qp *q)
{
	u32 ms = tern_stall_note(&q->resp.rnr_stall, q->resp.psn);

	WRITE_ONCE(q->resp.retry_due, (jiffies + RNR_PATIENCE) ?: 1);
	if (ms)
		tern_qp_note(&q->qp, TERN_WHY(NO_RECEIVE_FOR_LONG, ms, q->qp.attr.dest_qp_num,
					      TERN_ADDRESS(&q->qp.av, dgid)));
}

/* Stops waiting for the request that got an RNR NAK, and says so if it was never executed. */
void tern_rc_end_no_receive(struct tern_hca_qp *q)
{
	struct tern_responder *resp = &q->resp;

	if (resp->retry_due && resp->rnr_stall.psn == resp->psn && !resp->error)
		tern_qp_note(&q->qp, TERN_WHY(NO_RECEIVE_IN_TIME, q->qp.attr.dest_qp_num,
					      TERN_ADDRESS(&q->qp.av, dgid)));
	WRITE_ONCE(resp->retry_due, 0);
}

/* A requester whose RNR retries run out does not say so. The responder borrows the QP's timer. */
void tern_rc_watch_no_receive(struct tern_hca_qp *q)
{
	struct tern_responder *resp = &q->resp;

	if (resp->rnr_stall.psn == resp->psn && time_is_after_jiffies(resp->retry_due))
		timer_reduce(&q->req.timer, resp->retry_due);
	else
		tern_rc_end_no_receive(q);
}

/*
 * Returns whether a request has the PSN that the connection begins with. No loss explains a PSN
 * that is before that one, or far beyond it. One that is near is wrong if the retries begin there.
 */
bool tern_rc_check_first_psn(struct tern_hca_qp *q, const struct tern_packet *pkt)
{
	struct tern_responder *resp = &q->resp;
	u32 ahead = (pkt->psn - resp->psn) & TERN_PSN_MASK;

	if (!ahead)
		return true;

	/* Packets that are merely out of order never repeat the lowest PSN. */
	if (!resp->least_ahead || ahead < resp->least_ahead) {
		resp->least_ahead = ahead;
		resp->early_retries = 0;
	} else if (ahead > resp->least_ahead) {
		return false;
	} else if (resp->early_retries < RETRIES_OF_WRONG_PSN) {
		resp->early_retries++;
	}

	if (ahead > TERN_MAX_SPAN || resp->early_retries == RETRIES_OF_WRONG_PSN)
		tern_qp_note(&q->qp,
			     TERN_WHY(FIRST_PSN_WRONG, pkt->psn, resp->psn & TERN_PSN_MASK));
	return false;
}

/* Says once for each connection that its limit on READs and atomics allows none. */
void tern_rc_note_rd_atomic_zero(struct tern_hca_qp *q, bool responder)
{
	bool *noted = responder ? &q->resp.noted_zero : &q->req.noted_zero;

	if (!*noted)
		tern_qp_note(&q->qp, TERN_WHY(RD_ATOMIC_ZERO, responder));
	*noted = true;
}
