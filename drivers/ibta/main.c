// SPDX-License-Identifier: GPL-2.0-only
/* The module of the InfiniBand transport, and the transport's part of a device. */
#include <linux/module.h>
#include <rdma/ib_mad.h>

#include "ibta.h"
#include "multicast.h"

static void tern_hca_receive_looped(struct tern_link *link, struct sk_buff *skb, u32 offset,
				    struct tern_arrival *arrival)
{
	tern_hca_receive(to_tern_hca(link->dev), skb, offset, arrival);
}

int tern_hca_init(struct tern_hca *hca, const struct tern_hca_ops *ops)
{
	static const u16 default_pkey = IB_DEFAULT_PKEY_FULL;

	hca->dev.ibdev.node_type = RDMA_NODE_IB_CA;
	hca->ops = ops;
	hca->link.dev = &hca->dev;
	hca->link.ops = &ops->link;
	hca->link.receive = tern_hca_receive_looped;
	hca->link.seal = tern_seal_packet;
	hca->pkeys = &default_pkey;
	hca->pkey_count = 1;
	mutex_init(&hca->agent_lock);
	return tern_groups_create(hca) ?: tern_link_create(&hca->link);
}
EXPORT_SYMBOL_GPL(tern_hca_init);

void tern_hca_release(struct tern_hca *hca)
{
	tern_link_destroy(&hca->link);
	tern_groups_destroy(hca);
}
EXPORT_SYMBOL_GPL(tern_hca_release);

static int __init tern_ibta_init(void)
{
	int err = tern_qp_cache_init();

	if (err)
		return err;

	err = tern_agreement_init();
	if (err)
		tern_qp_cache_exit();
	return err;
}

static void __exit tern_ibta_exit(void)
{
	tern_agreement_exit();
	tern_qp_cache_exit();
}

module_init(tern_ibta_init);
module_exit(tern_ibta_exit);

MODULE_DESCRIPTION("Tern software RDMA: the InfiniBand transport");
MODULE_LICENSE("GPL");
