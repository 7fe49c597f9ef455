// SPDX-License-Identifier: GPL-2.0-only
/*
 * Bursts from a device to itself, which bypass the link layer. The sender holds the lock of its
 * side, so a burst is not delivered at once. It waits in a queue of the CPU for a task.
 */
#include <tern/packet/why.h>

#include "txq.h"

/* The number of bursts to deliver before other tasks get the CPU. */
#define BURSTS_PER_SLICE	4

/* A queued burst has its addresses in skb->cb, and the length of its packets in gso_size. */
static struct tern_av *loopback_av(struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct tern_av) > sizeof(skb->cb));
	return (struct tern_av *)skb->cb;
}

/* The function of &tern_txq_set.loopback_task. */
void tern_loopback_deliver(struct tern_task *task)
{
	struct tern_txq_set *set = container_of(task, struct tern_txq_set, loopback_task);

	for (unsigned int i = 0; i < BURSTS_PER_SLICE; i++) {
		struct sk_buff *skb = skb_dequeue(&set->loopback_queue);
		struct tern_arrival arrival = {};

		if (!skb)
			return;
		arrival.av = *loopback_av(skb);
		arrival.packet_len = skb_shinfo(skb)->gso_size;
		set->link->receive(set->link, skb, 0, &arrival);
		napi_consume_skb(skb, 1);
	}
	tern_task_schedule_on(task, set->cpu);
}

/* Consumes a burst of @count packets. @set is the receiving device's set on this CPU. */
void tern_loopback_queue(struct tern_txq_set *set, const struct tern_av *av, struct sk_buff *skb,
			 u32 packet_len, u32 count)
{
	*loopback_av(skb) = *av;
	loopback_av(skb)->local = true;
	skb_shinfo(skb)->gso_size = packet_len;
	skb_queue_tail(&set->loopback_queue, skb);
	tern_task_schedule(&set->loopback_task);
	tern_count_add(set->link->dev, TERN_LOOPBACK_PKTS, count);
}

void tern_link_loop_back(struct tern_link *to, struct tern_flow *flow, struct sk_buff *skb)
{
	/* A clone would share gso_size with the packet that goes on to the link. */
	struct sk_buff *copy = pskb_copy(skb, GFP_ATOMIC | __GFP_NOWARN);

	if (!copy || !pskb_pull(copy, flow->link_header_len) ||
	    pskb_trim(copy, copy->len - flow->link_trailer_len)) {
		kfree_skb(copy);
		tern_flow_drop_for_memory(flow);
		return;
	}
	tern_txq_charge(flow, copy);
	tern_loopback_queue(this_cpu_ptr(to->txqs), &flow->av, copy, copy->len, 1);
}
EXPORT_SYMBOL_GPL(tern_link_loop_back);
