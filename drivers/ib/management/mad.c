// SPDX-License-Identifier: GPL-2.0-only
/* Builds and parses the UD SEND Only packet that carries a MAD: its BTH, DETH and ICRC. */
#include <rdma/ib_pack.h>
#include <tern/ibta/datagram.h>

#include "mad.h"

#define BTH_PADCNT_TVER	GENMASK(5, 0)

/* The packet from its BTH through its ICRC. */
struct mad_packet {
	struct tern_datagram datagram;
	struct ib_mad mad;
	__le32 icrc;
} __packed;

static u32 mad_local_qpn(const struct fabric_mad *mad)
{
	return fabric_vl(&mad->headers) == FABRIC_VL15 ? 0 : 1;
}

/* Returns the length of the whole packet, from its LRH through its VCRC. */
static u32 mad_packet_len(const struct fabric_mad *mad)
{
	return fabric_headers_len(&mad->headers) + sizeof(struct mad_packet) + FABRIC_VCRC_LEN;
}

static __le32 mad_icrc(const struct fabric_mad *mad, struct tern_datagram datagram)
{
	u32 seed = fabric_icrc_seed(&mad->headers, sizeof(struct mad_packet));

	return tern_datagram_icrc(seed, datagram, &mad->mad);
}

void fabric_mad_address_smp(struct fabric_mad *mad, u16 slid, u16 dlid, u8 sl)
{
	struct tern_av av = fabric_local_av(slid, dlid, sl);

	av.management = true;
	fabric_headers_from_av(&mad->headers, &av);
	mad->pkey = IB_DEFAULT_PKEY_FULL;
	mad->remote_qpn = 0;
}

bool fabric_mad_parse(struct fabric_mad *mad, const u8 *packet, u32 len)
{
	const struct mad_packet *body = (const void *)packet + fabric_headers_len(&mad->headers);

	if (len != mad_packet_len(mad))
		return false;

	mad->pkey = be16_to_cpu(body->datagram.pkey);
	mad->remote_qpn = be32_to_cpu(body->datagram.src_qpn) & IB_QPN_MASK;
	mad->mad = body->mad;
	return body->datagram.opcode == IB_OPCODE_UD_SEND_ONLY &&
	       !(body->datagram.flags & BTH_PADCNT_TVER) &&
	       (be32_to_cpu(body->datagram.dest_qpn) & IB_QPN_MASK) == mad_local_qpn(mad) &&
	       (!mad_local_qpn(mad) || body->datagram.qkey == cpu_to_be32(IB_QP1_QKEY)) &&
	       body->icrc == mad_icrc(mad, body->datagram);
}

struct sk_buff *fabric_mad_build(const struct fabric_mad *mad)
{
	struct sk_buff *skb = fabric_burst_alloc(mad_packet_len(mad), mad_packet_len(mad));
	struct mad_packet *body;

	if (!skb)
		return NULL;

	body = (void *)fabric_burst_at(skb, fabric_headers_len(&mad->headers));
	body->datagram = (struct tern_datagram) {
		.opcode = IB_OPCODE_UD_SEND_ONLY,
		.pkey = cpu_to_be16(mad->pkey),
		.dest_qpn = cpu_to_be32(mad->remote_qpn),
		.qkey = cpu_to_be32(mad_local_qpn(mad) ? IB_QP1_QKEY : 0),
		.src_qpn = cpu_to_be32(mad_local_qpn(mad)),
	};
	body->mad = mad->mad;
	body->icrc = mad_icrc(mad, body->datagram);
	return skb;
}

void fabric_mad_send(struct fabric_port *port, const struct fabric_mad *mad)
{
	struct sk_buff *skb = fabric_mad_build(mad);

	if (skb)
		port->node->ops->send_mad(port, skb, &mad->headers);
	else
		fabric_drop(port, FABRIC_XMIT_DISCARDS, TERN_WHY(NO_KERNEL_MEMORY));
}
