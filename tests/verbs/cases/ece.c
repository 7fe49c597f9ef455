// SPDX-License-Identifier: GPL-2.0-only
/* ECE, through libtern. The counters show which extensions a connection really uses. */
#include <tern_ece.h>

#include "cm.h"
#include "work.h"

#define EVERYTHING (TERN_ECE_CHOSEN | TERN_ECE_EXTENSIONS)
#define ONLY_BURSTS (TERN_ECE_CHOSEN | TERN_ECE_BURSTS)
#define OTHER_VENDOR 0x15b3

static __u32 options_of(struct side *s)
{
	struct ibv_ece ece;

	check_eq(ibv_query_ece(s->qp, &ece), 0);
	check_eq(ece.vendor_id, TERN_ECE_VENDOR_ID);
	return ece.options;
}

/* Returns the options that were accepted. */
static __u32 choose(struct side *s, __u32 vendor, __u32 options)
{
	struct ibv_ece ece = { vendor, options };

	check_eq(ibv_set_ece(s->qp, &ece), 0);
	check_eq(ece.options, options_of(s));
	return ece.options;
}

static __u64 both_count(struct pair *p, const char *name)
{
	return read_counter(&p->a, name) + read_counter(&p->b, name);
}

/* The extension that is expected shows when the agreement, which settles both, is over. */
static void expect_use(struct pair *p, bool bursts, bool selective)
{
	__u64 sent = both_count(p, "sent_bursts"), starts = both_count(p, "selective_starts");
	__u64 start = now_ms();

	do {
		check(keep_waiting(start, PATIENCE_MS));
		transfer(p, WRITE, 0, 8 * MTU);
		transfer(p, READ, 0, 8 * MTU);
	} while ((bursts && both_count(p, "sent_bursts") == sent) ||
		 (selective && both_count(p, "selective_starts") == starts));

	usleep(QUIET_MS * 1000);
	transfer(p, WRITE, 0, 8 * MTU);
	transfer(p, READ, 0, 8 * MTU);
	check_eq(both_count(p, "sent_bursts") > sent, bursts);
	check_eq(both_count(p, "selective_starts") > starts, selective);
}

CASE(roce_options_depend_on_the_service)
{
	struct pair *rc = create_pair(), *uc = create_pair(.type = IBV_QPT_UC);
	struct pair *ud = create_pair(.type = IBV_QPT_UD);
	struct ibv_ece ece = { TERN_ECE_VENDOR_ID, EVERYTHING };

	check_eq(options_of(&rc->a), EVERYTHING);
	check_eq(choose(&uc->a, TERN_ECE_VENDOR_ID, UINT32_MAX), ONLY_BURSTS);
	check_eq(ibv_query_ece(ud->a.qp, &ece), EOPNOTSUPP);
	check_eq(ibv_set_ece(ud->a.qp, &ece), EOPNOTSUPP);
	ece.comp_mask = 1;
	check_eq(ibv_set_ece(rc->a.qp, &ece), EINVAL);
}

CASE(roce_one_end_declines_until_its_reset)
{
	struct pair *p = create_pair();

	check_eq(choose(&p->b, TERN_ECE_VENDOR_ID, EVERYTHING & ~TERN_ECE_SELECTIVE_REPEAT),
		 ONLY_BURSTS);
	check_eq(choose(&p->b, TERN_ECE_VENDOR_ID, EVERYTHING), ONLY_BURSTS);
	pair_connect(p);
	expect_use(p, true, false);
	check_eq(choose(&p->b, TERN_ECE_VENDOR_ID, TERN_ECE_CHOSEN), ONLY_BURSTS);

	pair_reconnect(p);
	check_eq(options_of(&p->b), EVERYTHING);
	expect_use(p, true, true);
}

CASE(roce_without_bursts)
{
	struct pair *p = create_pair();

	choose(&p->a, TERN_ECE_VENDOR_ID, EVERYTHING & ~TERN_ECE_BURSTS);
	pair_connect(p);
	expect_use(p, false, true);
}

CASE(roce_xrc_target_declines)
{
	struct pair *p = create_pair(.type = IBV_QPT_XRC_SEND);

	check_eq(options_of(&p->a), EVERYTHING);
	check_eq(choose(&p->b, TERN_ECE_VENDOR_ID, ONLY_BURSTS), ONLY_BURSTS);
	pair_connect(p);
	expect_use(p, true, false);
}

CASE(roce_other_vendors_and_no_ece_restrict_nothing)
{
	struct pair *p = create_pair();

	check_eq(choose(&p->a, OTHER_VENDOR, ONLY_BURSTS), 0);
	check_eq(choose(&p->b, TERN_ECE_VENDOR_ID, 0), 0);
	pair_connect(p);
	expect_use(p, true, true);
}

CASE(no_extension_at_all)
{
	struct pair *p = create_pair();

	check(options_of(&p->a) & TERN_ECE_BURSTS);
	check_eq(choose(&p->a, TERN_ECE_VENDOR_ID, TERN_ECE_CHOSEN), TERN_ECE_CHOSEN);
	check_eq(choose(&p->b, TERN_ECE_VENDOR_ID, TERN_ECE_CHOSEN), TERN_ECE_CHOSEN);
	pair_connect(p);
	expect_use(p, false, false);
}

CASE(rnic_has_none)
{
	struct pair *p = open_pair();

	check_eq(ibv_query_ece(p->a.qp, &(struct ibv_ece){}), EOPNOTSUPP);
	transfer(p, SEND, 0, 10);
}

/* Gives a side a QP of librdmacm's, on librdmacm's own context. */
static void create_cm_qp(struct side *s)
{
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC, .cap = { 4, 4, 1, 1 } };

	check_eq(rdma_create_qp(s->id, NULL, &attr), 0);
	s->qp = s->id->qp;
	s->send_cq = s->id->send_cq;
	s->mr = register_memory(s, s->id->pd, ALL_RIGHTS);
}

/* Port A's side claims to be of @vendor. Returns the options that the REP brought it. */
static __u32 request_with(struct pair *p, __u32 vendor, __u32 options)
{
	struct sockaddr_storage from = address_of(&port_a, 0), to = address_of(&port_b, SERVICE);
	struct rdma_conn_param param = USUAL_DEPTHS;
	struct rdma_cm_id *listener = cm_listen(&port_b);
	struct ibv_ece ece = { vendor, options };

	param.retry_count = 7;
	check_eq(rdma_create_id(rdma_create_event_channel(), &p->a.id, NULL, RDMA_PS_TCP), 0);
	check_eq(rdma_resolve_addr(p->a.id, (void *)&from, (void *)&to, 2000), 0);
	expect_news(p->a.id, RDMA_CM_EVENT_ADDR_RESOLVED);
	check_eq(rdma_resolve_route(p->a.id, PATIENCE_MS), 0);
	expect_news(p->a.id, RDMA_CM_EVENT_ROUTE_RESOLVED);
	if (vendor) {
		check_eq(rdma_set_local_ece(p->a.id, &ece), 0);
		param.qp_num = p->a.qp->qp_num;
	} else {
		create_cm_qp(&p->a);
	}
	check_eq(rdma_connect(p->a.id, &param), 0);

	cm_request(listener, &p->b);
	create_cm_qp(&p->b);
	check_eq(rdma_accept(p->b.id, &param), 0);
	expect_news(p->a.id, vendor ? RDMA_CM_EVENT_CONNECT_RESPONSE : RDMA_CM_EVENT_ESTABLISHED);
	if (!vendor)
		return options_of(&p->a);
	check_eq(rdma_get_remote_ece(p->a.id, &ece), 0);
	check_eq(ece.vendor_id, vendor);
	return ece.options;
}

CASE(roce_cm_agrees_on_everything)
{
	struct pair *p = create_pair();

	check_eq(request_with(p, 0, 0), EVERYTHING);
	check_eq(options_of(&p->b), EVERYTHING);
	expect_use(p, true, true);
}

CASE(roce_cm_carries_the_clients_choice)
{
	struct pair *p = create_pair();

	check_eq(request_with(p, TERN_ECE_VENDOR_ID, ONLY_BURSTS), ONLY_BURSTS);
	check_eq(options_of(&p->b), ONLY_BURSTS);
}

CASE(roce_cm_tells_another_vendor_nothing)
{
	check_eq(request_with(create_pair(), OTHER_VENDOR, UINT32_MAX), 0);
}
