// SPDX-License-Identifier: GPL-2.0-only
/*
 * A device without RoCE v1 responds with a CM REJ to a CM REQ that arrives by RoCE v1. Otherwise
 * the sender would repeat the REQ for over a minute. ib_cm cannot send the REJ, because it has no
 * RoCE v1 GID to send from. The REJ is no longer than the REQ, so it amplifies nothing.
 */
#include <linux/etherdevice.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_pack.h>
#include <rdma/ibta_vol1_c12.h>
#include <tern/ibta/datagram.h>

#include "roce.h"

#define CM_CLASS_VERSION	2
#define BTH_MIGRATED		0x40
#define CM_REJECTED_REQ	0

struct roce_cm_packet {
	struct tern_datagram header;
	union {
		struct ib_mad mad;
		struct cm_req_msg request;
		struct cm_rej_msg rejection;
	};
	__le32 icrc;
};

#define CM_PACKET_LEN	(sizeof(struct tern_datagram) + sizeof(struct ib_mad) + sizeof(__le32))

static __le32 roce_cm_packet_icrc(const struct roce_cm_packet *packet, struct tern_frame *frame)
{
	u32 seed;

	roce_icrc_seeds(frame, CM_PACKET_LEN, 0, 1, &seed);
	return tern_datagram_icrc(seed, packet->header, &packet->mad);
}

/* Copies the frame into @packet, and returns whether it is a CM REQ with a correct ICRC. */
static bool roce_v1_read_cm_req(const struct sk_buff *skb, struct roce_arrival *ra,
				struct roce_cm_packet *packet)
{
	const struct tern_datagram *header = &packet->header;
	const struct ib_mad_hdr *mad = &packet->mad.mad_hdr;
	u32 at = sizeof(struct ipv6hdr);

	if (ra->arrival.packet_len != CM_PACKET_LEN ||
	    skb_copy_bits(skb, at, &packet->header, sizeof(*header)) ||
	    skb_copy_bits(skb, at + sizeof(*header), &packet->mad, sizeof(packet->mad)) ||
	    skb_copy_bits(skb, skb->len - sizeof(__le32), &packet->icrc, sizeof(__le32)))
		return false;

	return header->opcode == IB_OPCODE_UD_SEND_ONLY &&
	       (be32_to_cpu(header->dest_qpn) & IB_QPN_MASK) == 1 &&
	       header->qkey == cpu_to_be32(IB_QP1_QKEY) &&
	       mad->base_version == IB_MGMT_BASE_VERSION && mad->mgmt_class == IB_MGMT_CLASS_CM &&
	       mad->class_version == CM_CLASS_VERSION && mad->method == IB_MGMT_METHOD_SEND &&
	       mad->attr_id == CM_REQ_ATTR_ID &&
	       packet->icrc == roce_cm_packet_icrc(packet, &ra->frame);
}

static void roce_cm_req_to_rej(struct roce_cm_packet *packet)
{
	u32 id = IBA_GET(CM_REQ_LOCAL_COMM_ID, &packet->request);

	packet->header = (struct tern_datagram) {
		.opcode = IB_OPCODE_UD_SEND_ONLY,
		.flags = BTH_MIGRATED,
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.dest_qpn = IB_QP1,
		.qkey = cpu_to_be32(IB_QP1_QKEY),
		.src_qpn = IB_QP1,
	};
	packet->mad.mad_hdr.attr_id = CM_REJ_ATTR_ID;
	packet->mad.mad_hdr.attr_mod = 0;
	memset(packet->mad.data, 0, sizeof(packet->mad.data));
	IBA_SET(CM_REJ_REMOTE_COMM_ID, &packet->rejection, id);
	IBA_SET(CM_REJ_MESSAGE_REJECTED, &packet->rejection, CM_REJECTED_REQ);
	IBA_SET(CM_REJ_REASON, &packet->rejection, IB_CM_REJ_UNSUPPORTED);
}

/* @skb starts at the GRH of a well-formed frame for one of the device's GIDs. */
void roce_v1_reject(const struct sk_buff *skb, struct roce_arrival *ra)
{
	const struct tern_av back = {
		.sgid = ra->arrival.av.dgid,
		.dgid = ra->arrival.av.sgid,
		.hop_limit = 1,
		.bare_grh = true,
	};
	u32 headroom = LL_RESERVED_SPACE(ra->netdev) + sizeof(struct ipv6hdr);
	struct roce_cm_packet packet;
	struct tern_frame frame;
	struct sk_buff *response;
	u8 mac[MAX_ADDR_LEN];

	if (skb->pkt_type != PACKET_HOST || dev_parse_header(skb, mac) != ETH_ALEN ||
	    !is_valid_ether_addr(mac) || !roce_v1_read_cm_req(skb, ra, &packet))
		return;

	response = alloc_skb(headroom + CM_PACKET_LEN, GFP_ATOMIC | __GFP_NOWARN);
	if (!response)
		return;

	roce_cm_req_to_rej(&packet);
	tern_frame_init(&frame, &back, 0, 0);
	packet.icrc = roce_cm_packet_icrc(&packet, &frame);

	skb_reserve(response, headroom);
	skb_put_data(response, &packet.header, sizeof(packet.header));
	skb_put_data(response, &packet.mad, sizeof(packet.mad));
	skb_put_data(response, &packet.icrc, sizeof(packet.icrc));
	tern_frame_write(&frame, skb_push(response, frame.len), CM_PACKET_LEN, 0);
	skb_reset_network_header(response);
	roce_v1_send(ra->netdev, mac, response);
}
