/* SPDX-License-Identifier: GPL-2.0-only */
/* What the rules of injected faults call the InfiniBand transport's packets. */
#ifndef TERN_IBTA_FAULT_H
#define TERN_IBTA_FAULT_H

#include <tern/packet/fault.h>

#include "header.h"

static inline enum tern_packet_kind ibta_packet_kind(const struct tern_packet *pkt)
{
	if (pkt->traits & TERN_DETH && (pkt->dest_qpn <= 1 || pkt->src_qpn <= 1))
		return TERN_PACKET_MAD;
	if (pkt->opcode == TERN_OPCODE_CNP)
		return TERN_PACKET_CNP;
	if (pkt->traits & TERN_CONTROL)
		return pkt->opcode == TERN_OPCODE_SACK ? TERN_PACKET_ACK : TERN_PACKET_OTHER;
	if (tern_packet_is_acknowledge(pkt))
		return pkt->syndrome & TERN_AETH_KIND ? TERN_PACKET_NAK : TERN_PACKET_ACK;
	if (pkt->traits & TERN_RESPONSE)
		return TERN_PACKET_RESPONSE;
	if (pkt->traits & (TERN_READ | TERN_ATOMIC))
		return pkt->traits & TERN_READ ? TERN_PACKET_READ : TERN_PACKET_ATOMIC;
	return pkt->traits & TERN_WRITE ? TERN_PACKET_WRITE : TERN_PACKET_SEND;
}

#endif /* TERN_IBTA_FAULT_H */
