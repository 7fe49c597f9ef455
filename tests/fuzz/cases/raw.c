// SPDX-License-Identifier: GPL-2.0-only
/* Frames for flow rules, and the commands for rules, work queues and RSS. This needs libtern. */
#include <rdma/ib_user_verbs.h>

#include "ethernet.h"
#include "fuzzer.h"

#define MAX_FLOWS 16

static struct station *a, *b;
static struct ibv_wq *wqs[2];
static struct ibv_rwq_ind_table *table;
static struct ibv_qp *rss_qp;
static struct ibv_flow *flows[MAX_FLOWS];
static unsigned int nr_flows;

static void add_random_spec(struct rule *r)
{
	struct ibv_flow_spec *spec = (void *)r + r->attr.size;

	switch (choose(8)) {
	case 0:
		memcpy(add_spec(r, ETH, eth)->val.dst_mac, group_mac, ETH_ALEN);
		memset(spec->eth.mask.dst_mac, choose_from(0xff, 0, 1), ETH_ALEN);
		break;
	case 1:
		add_spec(r, IPV4, ipv4);
		break;
	case 2:
		add_spec(r, IPV4_EXT, ipv4_ext);
		break;
	case 3:
		add_spec(r, IPV6, ipv6);
		break;
	case 4:
		add_spec(r, TCP, tcp_udp);
		break;
	case 5:
		add_spec(r, UDP, tcp_udp);
		break;
	case 6:
		add_spec(r, ACTION_TAG, action_tag);
		break;
	default:
		add_spec(r, ACTION_DROP, action_drop);
	}
}

static void create_flow(void)
{
	struct rule *r = rule_of_type(choose_from(0, 0, 0, 0, 1, 2, 3));

	r->attr.priority = choose(3);
	r->attr.flags = choose_from(0, 0, IBV_FLOW_ATTR_FLAGS_DONT_TRAP);
	for (int count = r->attr.type ? 0 : choose(4); count; count--)
		add_random_spec(r);
	distort(r, r->attr.size);
	if (nr_flows < MAX_FLOWS) {
		struct ibv_qp *qp = rss_qp && choose(2) ? rss_qp : b->side.qp;

		flows[nr_flows] = ibv_create_flow(qp, &r->attr);
		nr_flows += !!flows[nr_flows];
	}
	free(r);
}

/* libtern passes on only the specs that it knows, in sound sizes. This goes around it. */
static void create_flow_by_hand(void)
{
	struct ib_uverbs_create_flow_resp response;
	struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_ex_cmd_hdr extended;
		__u32 comp_mask, qp, type;
		__u16 size, priority;
		__u8 count, reserved[2], port;
		__u32 flags, spec_type;
		__u16 spec_size, spec_reserved;
		__u8 filters[80];
	} call = {
		{ IB_USER_VERBS_EX_CMD_CREATE_FLOW | IB_USER_VERBS_CMD_FLAG_EXTENDED,
		  (sizeof(call) - sizeof(call.header) - sizeof(call.extended)) / 8, 1 },
		{ (uintptr_t)&response },
		.qp = b->side.qp->handle, .count = 1, .port = 1,
		.spec_type = choose_from(0x20, 0x22, 0x30, 0x31, 0x34, 0x41, 0x50, 0x130, 0x1000),
	};
	struct ibv_flow *flow;

	call.spec_size = 8 + 8 * choose(11);
	call.size = call.spec_size;
	distort(&call.type, sizeof(call) - offsetof(typeof(call), type));
	if (write(b->side.context->cmd_fd, &call, sizeof(call)) < 0)
		return;
	flow = malloc(sizeof(*flow));
	*flow = (struct ibv_flow){ .context = b->side.context, .handle = response.flow_handle };
	check_eq(ibv_destroy_flow(flow), 0);
}

static void destroy_flow(void)
{
	if (nr_flows)
		check_eq(ibv_destroy_flow(flows[--nr_flows]), 0);
}

static void create_rss_qp(void)
{
	__u8 key[40] = { choose(256), choose(256), 0x5a, 0xa5, 0x3c };
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET, .pd = b->side.pd, .rwq_ind_tbl = table,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE |
			     IBV_QP_INIT_ATTR_RX_HASH,
		.rx_hash_conf = { IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key,
				  choose_from(0x33, 0xcc, 0xc3, 0x3c) },
	};

	distort(&attr.rx_hash_conf.rx_hash_fields_mask, sizeof(__u64));
	rss_qp = rss_qp ?: ibv_create_qp_ex(b->side.context, &attr);
}

static void try_another_wq(void)
{
	struct {
		__u32 type, flags;
		__u16 max_wr, max_sge;
	} how = { IBV_WQT_RQ, choose(2), 4, 1 };
	struct ibv_wq *wq;

	distort(&how, sizeof(how));
	wq = ibv_create_wq(b->side.context, &(struct ibv_wq_init_attr){
		NULL, how.type, how.max_wr, how.max_sge, b->side.pd, b->side.recv_cq,
		IBV_WQ_INIT_ATTR_FLAGS, how.flags
	});
	check(!wq || !ibv_destroy_wq(wq));
}

static void modify_wq(void)
{
	struct ibv_wq_attr attr = {
		choose_from(1, 1, 3, 4, 5), choose_from(IBV_WQS_RDY, IBV_WQS_RESET, IBV_WQS_ERR),
		choose(3), choose(2), choose(2),
	};

	distort(&attr, sizeof(attr));
	ibv_modify_wq(wqs[choose(2)], &attr);
}

/* Most frames cross the wire. The others come from another context of B's own device. */
static void send_frame(void)
{
	static struct station *near;
	struct frame *f = frame(.to = choose(2) ? group_mac : NULL, .outer_vlan = choose(4) / 3,
				.vlan = choose(2), .ip = choose_from(4, 6, 0),
				.protocol = choose_from(IPPROTO_UDP, IPPROTO_TCP),
				.length = choose_from(96, 300, 1514));
	struct ibv_recv_wr *bad, *wr = station_next_receive(b, choose(16) ? SLOT_SIZE : 100);
	struct station *from;

	near = near ?: station_open(&port_b, 0);
	from = choose(4) ? a : near;
	if (choose(2))
		ibv_post_recv(b->side.qp, wr, &bad);
	else
		ibv_post_wq_recv(wqs[choose(2)], wr, &bad);

	distort(f->bytes, 80);
	f->length = distort_length(f->length);
	if (station_try_send(from, f, choose(2) * IBV_SEND_IP_CSUM))
		set_state(&from->side, IBV_QPS_RTS);
	settle();
	while (poll_checked(b->side.recv_cq, &(struct ibv_wc){}))
		;
	free(f);
}

static void play(void)
{
	static void (*const moves[])(void) = {
		create_flow, create_flow, create_flow_by_hand, destroy_flow, create_rss_qp,
		try_another_wq, modify_wq, send_frame, send_frame, send_frame, send_frame,
	};

	set_state(&b->side, IBV_QPS_RESET);
	station_start(b);
	for (unsigned int i = 0; i < ARRAY_SIZE(wqs); i++)
		for (enum ibv_wq_state state = IBV_WQS_RESET; state <= IBV_WQS_RDY; state++)
			check(!ibv_modify_wq(wqs[i],
					     &(struct ibv_wq_attr){ IBV_WQ_ATTR_STATE, state }));

	while (more_input())
		moves[choose(ARRAY_SIZE(moves))]();
	while (nr_flows)
		destroy_flow();
	check(!rss_qp || !ibv_destroy_qp(rss_qp));
	rss_qp = NULL;
}

CASE(frames_and_commands)
{
	a = station_open(&port_a, 0);
	b = station_open(&port_b, 0);
	for (unsigned int i = 0; i < ARRAY_SIZE(wqs); i++) {
		wqs[i] = ibv_create_wq(b->side.context, &(struct ibv_wq_init_attr){
			NULL, IBV_WQT_RQ, 16, 1, b->side.pd, b->side.recv_cq
		});
		check(wqs[i]);
	}
	table = ibv_create_rwq_ind_table(b->side.context,
					 &(struct ibv_rwq_ind_table_init_attr){ 1, wqs });
	check(table);
	fuzz(play);
}
