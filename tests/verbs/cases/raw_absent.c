// SPDX-License-Identifier: GPL-2.0-only
/* Where raw packet QPs cannot work, they are neither advertised nor created. */
#include "ethernet.h"

CASE(nothing_is_offered)
{
	struct ibv_context *context = ibv_open_device(port_a.device);
	struct ibv_cq *cq = ibv_create_cq(context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr init = { NULL, cq, cq, .qp_type = IBV_QPT_RAW_PACKET };
	struct ibv_device_attr_ex attr;

	check_eq(ibv_query_device_ex(context, NULL, &attr), 0);
	check(!(attr.device_cap_flags_ex &
		(IBV_DEVICE_MANAGED_FLOW_STEERING | IBV_DEVICE_RAW_IP_CSUM)));
	check(!attr.raw_packet_caps && !attr.max_wq_type_rq && !attr.rss_caps.supported_qpts);
	check(!ibv_is_qpt_supported(attr.packet_pacing_caps.supported_qpts, IBV_QPT_RAW_PACKET));
	check(!ibv_create_qp(ibv_alloc_pd(context), &init) && errno == EOPNOTSUPP);
}
