/* SPDX-License-Identifier: GPL-2.0-only */
/* What <tern/core/why.h> lacks for explaining packets: their addresses, and a flow's drops. */
#ifndef TERN_PACKET_WHY_H
#define TERN_PACKET_WHY_H

#include <tern/core/why.h>
#include <tern/packet/link.h>
#include <tern_reasons/link.h>

/* InfiniBand has no networks, and without a GRH its address vectors have LIDs in place of GIDs. */
static inline u64 tern_address_half(const struct tern_av *av, size_t member_offset, int half)
{
	const union ib_gid *gid = (const void *)av + member_offset;

	if (!half && !av->network && !gid->global.subnet_prefix && tern_gid_half(gid, 1) <= U16_MAX)
		return TERN_LID_PREFIX;
	return tern_gid_half(gid, half);
}

#define TERN_ADDRESS_HALVES(...) \
	TERN_LIST(tern_address_half(__VA_ARGS__, 0), tern_address_half(__VA_ARGS__, 1))

/* The two numbers of a {place:gid}, for the @member of an address vector: sgid or dgid. */
#define TERN_ADDRESS(av, member) TERN_ADDRESS_HALVES(av, offsetof(struct tern_av, member))

/* Tells the flow's QP, or else the administrator, why a packet did not leave. Counts nothing. */
static inline void tern_flow_drop(const struct tern_flow *flow, struct tern_why why)
{
	if (flow->qp)
		tern_qp_drop(flow->qp, TERN_NO_COUNTER, why);
	else
		tern_drop(flow->link->dev, TERN_NO_COUNTER, why);
}

/* Counts and explains a packet for which there was no memory. */
__cold void tern_flow_drop_for_memory(const struct tern_flow *flow);

#endif /* TERN_PACKET_WHY_H */
