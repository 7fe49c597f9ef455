/* SPDX-License-Identifier: GPL-2.0-only */
/* The state of the receive path while it takes a burst apart. */
#ifndef TERN_READER_H
#define TERN_READER_H

#include "common/inbound.h"

struct tern_hca_qp;

/**
 * struct tern_reader - a burst that is being received
 * @hca: the device that it came to
 * @len: the burst's length, up to the end of its last ICRC
 * @gap: how many bytes of the link layer's lie between an ICRC and the next BTH
 * @next: the offset of the next packet
 * @id_shift: how far the sender's IPv4 IDs are ahead of the IDs that the skb implies
 * @mispredicted: a predicted packet has failed, so prediction is off for the rest of the burst
 * @at_risk: an injected fault may hit any packet, so none is predicted
 * @at: the position in the burst's skb. Its offsets and the others count from the first BTH.
 * @in: the present packet
 */
struct tern_reader {
	struct tern_hca *hca;
	u32 len;
	u32 gap;
	u32 next;
	u32 id_shift;
	bool mispredicted;
	bool at_risk;

	struct tern_cursor at;
	struct tern_inbound in;
};

/* Places the middle packets that continue the message whose packet @q has just taken. */
void tern_receive_predicted(struct tern_reader *reader, struct tern_hca_qp *q);

#endif /* TERN_READER_H */
