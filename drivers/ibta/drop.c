// SPDX-License-Identifier: GPL-2.0-only
/* Counts and explains the packets that receive.c drops before a service has seen them. */
#include "common/explain.h"
#include "drop.h"

/* Not even the QP number of such a packet can be trusted, so the record is the device's. */
void tern_drop_damaged(struct tern_hca *hca, const struct tern_inbound *in, u32 len,
		       enum tern_damage damage)
{
	const struct tern_av *av = &in->arrival->av;

	if (damage == TERN_TRUNCATED)
		tern_drop(&hca->dev, TERN_RX_MALFORMED,
			  TERN_WHY(PACKET_TRUNCATED, len, TERN_ADDRESS(av, sgid)));
	else if (damage == TERN_WRONG_ICRC)
		tern_drop(&hca->dev, TERN_RX_BAD_CRC,
			  TERN_WHY(ICRC_WRONG, len, TERN_ADDRESS(av, sgid)));
	else
		tern_drop(&hca->dev, TERN_RX_MALFORMED,
			  TERN_WHY(PACKET_INVALID, len, TERN_ADDRESS(av, sgid), in->pkt.opcode));
}

/*
 * Whether a packet may just have been under way when its connection ended, which is no fault. An
 * RC request shows by coming again that its sender still waits. @last is for tern_is_retry().
 */
static bool drop_is_straggler(u32 *last, const struct tern_packet *pkt)
{
	u8 service = pkt->opcode & TERN_OPCODE_SERVICE;

	if (pkt->traits & (TERN_RESPONSE | TERN_CONTROL))
		return true;
	/* A wide packet is never a retry. */
	if (pkt->traits & TERN_WETH)
		return true;
	return (service == IB_OPCODE_RC || service == TERN_OPCODE_XRC) && !tern_is_retry(last, pkt);
}

void tern_drop_for_no_qp(struct tern_hca *hca, const struct tern_inbound *in)
{
	u32 qpn = in->pkt.dest_qpn;

	if (drop_is_straggler(&hca->last_unclaimed[qpn % TERN_UNCLAIMED_SLOTS], &in->pkt))
		tern_count(&hca->dev, TERN_RX_NO_QP);
	else
		tern_drop(&hca->dev, TERN_RX_NO_QP,
			  TERN_WHY(NO_SUCH_QP, TERN_ADDRESS(&in->arrival->av, sgid), qpn));
}

/* A request holds the lock of the receive side. The QP may have been destroyed. */
static struct tern_why drop_state_why(struct tern_hca_qp *q, const struct tern_inbound *in)
{
	enum ib_qp_state state = tern_qp_state(&q->qp);

	if (in->pkt.traits & (TERN_RESPONSE | TERN_CONTROL) ||
	    (state != IB_QPS_INIT && drop_is_straggler(&q->resp.last_refused, &in->pkt)))
		return TERN_NOTHING_WRONG;
	return TERN_WHY(QP_NOT_RECEIVING, TERN_ADDRESS(&in->arrival->av, sgid), state);
}

static struct tern_why drop_address_why(const struct tern_av *own, const struct tern_av *av)
{
	if (!tern_gid_equal(&av->sgid, &own->dgid))
		return TERN_WHY(SOURCE_NOT_PEER, TERN_ADDRESS(av, sgid), TERN_ADDRESS(own, dgid));
	if (!tern_gid_equal(&av->dgid, &own->sgid))
		return TERN_WHY(DESTINATION_NOT_OWN, TERN_ADDRESS(av, dgid),
				TERN_ADDRESS(own, sgid));
	return TERN_WHY(NETWORK_DIFFERS, TERN_ADDRESS(av, sgid), av->bare_grh != own->bare_grh);
}

static struct tern_why drop_why(struct tern_hca_qp *q, const struct tern_inbound *in,
				unsigned int counter)
{
	const struct tern_av *av = &in->arrival->av;
	const struct tern_packet *pkt = &in->pkt;

	switch (counter) {
	case TERN_RX_NO_QP:
		return drop_state_why(q, in);
	case TERN_RX_BAD_PKEY:
		return TERN_WHY(PKEY_DIFFERS, TERN_ADDRESS(av, sgid), pkt->pkey,
				READ_ONCE(*q->pkey));
	case TERN_RX_BAD_QKEY:
		/* The packet's Q_Key may admit to another user's QP, and so is not shown. */
		return TERN_WHY(QKEY_DIFFERS, pkt->src_qpn, TERN_ADDRESS(av, sgid),
				q->qp.attr.qkey);
	case TERN_RX_WRONG_PEER:
		return drop_address_why(&q->qp.av, av);
	}

	if (av->management != !q->qp.qpn)
		return TERN_WHY(MANAGEMENT_LANE, TERN_ADDRESS(av, sgid));
	/* A packet of an extension may be left over from before a reset or a change of policy. */
	if (pkt->traits & (TERN_CONTROL | TERN_WETH) && q->reliable)
		return TERN_NOTHING_WRONG;
	return TERN_WHY(SERVICE_DIFFERS, TERN_ADDRESS(av, sgid), pkt->opcode, q->qp.type);
}

/* Drops a packet that its QP does not take, and tells the link layer of a wrong P_Key or Q_Key. */
void tern_drop_at_qp(struct tern_hca_qp *q, const struct tern_inbound *in, unsigned int counter)
{
	struct tern_hca *hca = to_tern_hca(q->qp.dev);
	struct tern_why why = drop_why(q, in, counter);
	struct tern_violation violation = {
		.av = &in->arrival->av,
		.reason = counter,
		.key = counter == TERN_RX_BAD_PKEY ? in->pkt.pkey : in->pkt.qkey,
		.src_qpn = in->pkt.traits & TERN_DETH ? in->pkt.src_qpn : 0,
		.dest_qpn = q->qp.qpn,
	};

	if (why.reason)
		tern_qp_drop(&q->qp, counter, why);
	else
		tern_count(&hca->dev, counter);
	if (hca->ops->violated && (counter == TERN_RX_BAD_PKEY || counter == TERN_RX_BAD_QKEY))
		hca->ops->violated(hca, &violation);
}
