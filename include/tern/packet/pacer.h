/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A pacer holds a flow to its DCQCN rate, and to its consumer's rate limit. Every call needs the
 * lock that guards the flow.
 */
#ifndef TERN_PACER_H
#define TERN_PACER_H

#include <tern/core/rate_limit.h>
#include <tern/packet/link.h>

/* Cuts the flow's rate for a CNP. Returns false if the flow has no pacer and memory is short. */
bool tern_pacer_slow_down(struct tern_flow *flow, u32 mtu);

/* Has the flow obey @limit until it is reset. Returns false as tern_pacer_slow_down() does. */
bool tern_pacer_obey(struct tern_flow *flow, struct tern_rate_limit *limit, u32 mtu);

/* Changes the payload of a full packet, which the two functions above take as @mtu. */
void tern_pacer_set_mtu(struct tern_pacer *pacer, u32 mtu);

/* Returns whether the rate limit allows no packet now. If so, the flow's task is run later. */
bool tern_pacer_limit_holds(struct tern_pacer *pacer);

/* Stops and frees @pacer, which may be NULL. */
void tern_pacer_free(struct tern_pacer *pacer);

/*
 * Returns whether the flow may send now, and lowers @packets to what the rate allows. After
 * a refusal, the flow's task is run when the flow may send.
 */
bool tern_pacer_admit(struct tern_pacer *pacer, u32 *packets);

/* Returns DCQCN's rate in kb/s, or 0 if DCQCN is not slowing the flow down. */
u32 tern_pacer_rate(const struct tern_pacer *pacer);

/* Accounts for a burst of @bytes in all that the flow sends. */
void tern_pacer_charge(struct tern_pacer *pacer, u32 bytes, u32 packets, bool urgent);

#endif /* TERN_PACER_H */
