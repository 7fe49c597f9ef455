// SPDX-License-Identifier: GPL-2.0-only
/* A device can serve ibv_query_port_speed(), and ib_core works out the speed of a link. */
#include <rdma/ib_verbs.h>

int probe(struct ib_device *ibdev, struct ib_port_attr *attr, struct ib_port_speed_info *info)
{
	return ibdev->ops.query_port_speed ? ib_port_attr_to_speed_info(attr, info) : 0;
}
