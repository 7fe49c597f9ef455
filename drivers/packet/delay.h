/* SPDX-License-Identifier: GPL-2.0-only */
/* Putting packets into a link's delay line. */
#ifndef TERN_PACKET_DELAY_H
#define TERN_PACKET_DELAY_H

#include <tern/packet/fault.h>

void tern_delay_line_init(struct tern_link *link);

/* Each copies a packet into the line. It returns false if the line is full, or memory is short. */
bool tern_delay_outbound(const struct tern_flow *flow, const struct tern_outbound *out, u32 us);
bool tern_delay_inbound(struct tern_link *link, const struct tern_arrival *arrival,
			const struct sk_buff *skb, u32 offset, u32 len, u32 us);

#endif /* TERN_PACKET_DELAY_H */
