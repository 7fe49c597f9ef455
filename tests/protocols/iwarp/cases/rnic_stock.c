// SPDX-License-Identifier: GPL-2.0-only
/* An RNIC shows the stock siw provider nothing that this provider cannot use. */
#include "why.h"
#include "work.h"

CASE(offers_only_what_it_has)
{
	struct pair *p = create_pair();
	struct ibv_qp_init_attr init = {
		.send_cq = p->a.send_cq, .recv_cq = p->a.recv_cq, .cap = { 1, 1, 6, 6 },
		.qp_type = IBV_QPT_RC,
	};
	struct ibv_device_attr_ex ex;
	struct ibv_device_attr attr;

	check_eq(ibv_query_device(p->a.context, &attr), 0);
	check(attr.atomic_cap == IBV_ATOMIC_NONE && !attr.max_mw && !attr.max_ah &&
	      !attr.max_mcast_grp);
	check(!(attr.device_cap_flags & (IBV_DEVICE_SRQ_RESIZE | IBV_DEVICE_MEM_WINDOW |
					 IBV_DEVICE_MEM_WINDOW_TYPE_2B)));
	check_eq(attr.max_sge, 6);
	check_eq(ibv_query_device_ex(p->a.context, NULL, &ex), 0);
	check(ex.orig_attr.atomic_cap == IBV_ATOMIC_NONE && !ex.orig_attr.max_mw);
	check(!(ex.odp_caps.per_transport_caps.rc_odp_caps & IBV_ODP_SUPPORT_ATOMIC));

	check(ibv_create_qp(p->a.pd, &init));
	check_eq(init.cap.max_inline_data, 80);
	init.cap.max_inline_data++;
	check(!ibv_create_qp(p->a.pd, &init));
}

CASE(record_claims_no_vendor_err)
{
	struct pair *p = open_pair();
	struct work w;

	prepare(p, &w, WRITE, 0, 8);
	w.sge->lkey ^= 1;
	post(p, &w);
	check_eq(expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_LOC_PROT_ERR).vendor_err, 0);
	expect_why("WRITE with wr_id 0x* failed with \"local protection error\": SGE 0 has key *");
}
