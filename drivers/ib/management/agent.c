// SPDX-License-Identifier: GPL-2.0-only
/*
 * Brings the MADs for a switch or a router to its management agents, and sends their responses. On
 * an HCA, QP0, QP1 and ib_mad do this job. A MAD is either a subnet management packet (SMP), on
 * VL15, or a general management packet (GMP), on a data VL.
 */
#include <tern/ibta/hca.h>

#include "directed.h"
#include "mad.h"

/* Sends @mad, which has become a response, back to the source of the request. */
static void agent_respond(struct fabric_port *port, struct fabric_mad *mad)
{
	struct fabric_headers *headers = &mad->headers;
	u16 lid = fabric_lid(port->endport, be16_to_cpu(headers->dlid));

	headers->dlid = headers->slid;
	headers->slid = cpu_to_be16(lid);
	swap(headers->grh.sgid, headers->grh.dgid);
	headers->grh.hop_limit = U8_MAX;
	fabric_mad_send(port, mad);
}

/*
 * Sends a directed-route SMP where fabric_directed_hop() has said, or counts it as a relay error.
 * Only a switch may send the SMP by a port other than @in.
 */
static void agent_route_smp(struct fabric_port *in, struct fabric_mad *mad, enum fabric_hop hop,
			    u16 next)
{
	struct fabric_port *out = fabric_port_by_number(in, next);
	struct sk_buff *skb = NULL;

	if (hop == FABRIC_HOP_LID) {
		fabric_mad_address_smp(mad, fabric_lid(in->endport, 0), next, 0);
		fabric_mad_send(in, mad);
		return;
	}

	fabric_mad_address_smp(mad, FABRIC_PERMISSIVE_LID, FABRIC_PERMISSIVE_LID, 0);
	if (hop == FABRIC_HOP_PORT && next && out && (fabric_is_switch(in->node) || out == in))
		skb = fabric_mad_build(mad);
	if (skb)
		fabric_port_send(out, 0, skb, &mad->headers);
	else
		fabric_drop(in, FABRIC_RCV_SWITCH_RELAY_ERRORS,
			    TERN_WHY(DIRECTED_ROUTE_INVALID, in->number));
}

static void agent_receive_smp(struct fabric_port *port, struct fabric_mad *mad)
{
	bool directed = mad->smp.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
	u16 slid = be16_to_cpu(mad->headers.slid), next = 0;
	enum fabric_hop hop = FABRIC_HOP_AGENT;

	if (directed)
		hop = fabric_directed_hop(&mad->smp, port->number, &next);
	if (hop != FABRIC_HOP_AGENT) {
		/* A router does not relay SMPs, since its ports are in different subnets. */
		if (!fabric_is_switch(port->node))
			hop = FABRIC_HOP_DROP;
		agent_route_smp(port, mad, hop, next);
		return;
	}

	if (!(fabric_sma_process(port, &mad->smp, slid, true) & IB_MAD_RESULT_REPLY))
		return;
	if (directed && mad->smp.dr_dlid == IB_LID_PERMISSIVE) {
		hop = fabric_directed_hop(&mad->smp, port->number, &next);
		agent_route_smp(port, mad, hop, next);
	} else {
		agent_respond(port, mad);
	}
}

/* Performance management is the only class of GMP that has an agent here. */
static void agent_receive_gmp(struct fabric_port *port, struct fabric_mad *mad)
{
	const u16 *pkeys = port->endport->port->pkeys;
	int index = tern_pkey_find(pkeys, FABRIC_PKEYS, mad->pkey);
	struct ib_mad_hdr *header = &mad->mad.mad_hdr;

	if (index < 0) {
		atomic_add_unless(&port->endport->violations[FABRIC_BAD_P_KEY], 1, U16_MAX);
		tern_record_for_name(port->node_name, TERN_WHY_DROPPED,
				     TERN_WHY(MAD_PKEY_UNKNOWN, be16_to_cpu(mad->headers.slid),
					      mad->pkey));
		return;
	}
	if (header->method != IB_MGMT_METHOD_GET && header->method != IB_MGMT_METHOD_SET)
		return;

	if (header->mgmt_class == IB_MGMT_CLASS_PERF_MGMT) {
		fabric_pma_process(port, &mad->pma);
	} else {
		header->method = IB_MGMT_METHOD_GET_RESP;
		header->status = cpu_to_be16(IB_MGMT_MAD_STATUS_BAD_VERSION);
	}
	mad->pkey = READ_ONCE(pkeys[index]);
	agent_respond(port, mad);
}

static bool mad_is_smp(const struct fabric_mad *mad)
{
	return mad->smp.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE ||
	       mad->smp.mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED;
}

/* Consumes a burst that is addressed to a switch or a router itself. */
void fabric_agent_receive(struct fabric_port *port, struct sk_buff *skb,
			  const struct fabric_headers *headers)
{
	struct fabric_mad mad;
	u32 offset, len;

	for (offset = 0; (len = fabric_burst_packet_len(skb, offset)); offset += len) {
		mad.headers = *headers;
		if (!fabric_mad_parse(&mad, fabric_burst_at(skb, offset), len) ||
		    mad.smp.base_version != IB_MGMT_BASE_VERSION ||
		    mad_is_smp(&mad) != (fabric_vl(headers) == FABRIC_VL15))
			fabric_drop(port, FABRIC_RCV_ERRORS,
				    TERN_WHY(MAD_INVALID, port->number,
					     be16_to_cpu(headers->slid)));
		else if (mad_is_smp(&mad))
			agent_receive_smp(port, &mad);
		else
			agent_receive_gmp(port, &mad);
	}
	fabric_burst_consume(skb);
}
