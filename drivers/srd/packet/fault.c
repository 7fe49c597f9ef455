// SPDX-License-Identifier: GPL-2.0-only
/* Shows SRD's packets to the rules of injected faults. Only requests and datagrams name QPs. */
#include <tern/core/qp.h>
#include <tern/packet/fault.h>

#include "packet.h"

static enum tern_packet_kind srd_packet_kind(const struct srd_header *header)
{
	switch (srd_kind_of(header)) {
	case SRD_DATAGRAM:
	case SRD_SEND:
		return srd_is_placeholder(header) ? TERN_PACKET_OTHER : TERN_PACKET_SEND;
	case SRD_WRITE:
		return TERN_PACKET_WRITE;
	case SRD_READ_REQUEST:
		return TERN_PACKET_READ;
	case SRD_READ_RESPONSE:
		return TERN_PACKET_RESPONSE;
	case SRD_SACK:
		return TERN_PACKET_ACK;
	case SRD_READ_NAK:
		return TERN_PACKET_NAK;
	default:
		return TERN_PACKET_OTHER;
	}
}

static struct tern_qp *srd_packet_qp(struct tern_device *dev, enum tern_packet_kind kind,
				     __be16 qpn)
{
	if (kind != TERN_PACKET_SEND && kind != TERN_PACKET_WRITE && kind != TERN_PACKET_READ)
		return NULL;
	return tern_qp_find(dev, be16_to_cpu(qpn));
}

void srd_burst_commit_at_risk(struct tern_burst *burst, void *packet, u32 header_len, u32 len)
{
	const struct srd_header *header = packet;
	struct tern_outbound out = {
		.kind = srd_packet_kind(header),
		.psn = be32_to_cpu(header->psn),
		.bytes = packet,
		.len = len,
		.header_len = header_len,
		.src_qpn = burst->flow->base_entropy,
	};

	rcu_read_lock();
	out.qp = srd_packet_qp(burst->flow->link->dev, out.kind, header->src_qpn);
	tern_burst_commit_at_risk(burst, &out);
	rcu_read_unlock();
}

bool srd_rx_survives(const struct srd_rx *rx, u32 len)
{
	struct tern_arrived in = {
		.kind = srd_packet_kind(&rx->header),
		.psn = be32_to_cpu(rx->header.psn),
		.arrival = rx->arrival,
		.end = &rx->at,
		.len = len,
	};

	in.qp = srd_packet_qp(&rx->srd->dev, in.kind, rx->header.dest_qpn);
	return tern_packet_survives(&rx->srd->link, &in);
}
