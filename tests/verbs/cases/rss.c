// SPDX-License-Identifier: GPL-2.0-only
/* Work queues, indirection tables and RSS QPs, on B's device. */
#include "ethernet.h"
#include "work.h"

#define LOG_SIZE 3
#define IPV4_FIELDS (IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4)
#define IPV6_FIELDS (IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_IPV6)
#define TCP_FIELDS (IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_DST_PORT_TCP)
#define UDP_FIELDS (IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP)

static struct station *a, *b;
static struct ibv_wq *wqs[1 << LOG_SIZE];
static struct ibv_rwq_ind_table *table;
static __u8 key[40];

static struct ibv_wq *try_wq(struct ibv_cq *cq, __u32 depth, __u32 flags)
{
	return ibv_create_wq(b->side.context, &(struct ibv_wq_init_attr){
		.wq_type = IBV_WQT_RQ, .max_wr = depth, .max_sge = 1, .pd = b->side.pd, .cq = cq,
		.comp_mask = IBV_WQ_INIT_ATTR_FLAGS, .create_flags = flags,
	});
}

static int try_wq_state(struct ibv_wq *wq, enum ibv_wq_state state)
{
	return ibv_modify_wq(wq, &(struct ibv_wq_attr){ IBV_WQ_ATTR_STATE, state });
}

static void post_to(struct ibv_wq *wq, __u32 length)
{
	struct ibv_recv_wr *bad;

	check_eq(ibv_post_wq_recv(wq, station_next_receive(b, length), &bad), 0);
}

static struct ibv_rwq_ind_table *try_table(__u32 log_size, struct ibv_wq **entries)
{
	return ibv_create_rwq_ind_table(b->side.context,
					&(struct ibv_rwq_ind_table_init_attr){ log_size, entries });
}

static struct ibv_qp_init_attr_ex rss_attr(__u64 fields)
{
	return (struct ibv_qp_init_attr_ex){
		.qp_type = IBV_QPT_RAW_PACKET, .pd = b->side.pd, .rwq_ind_tbl = table,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE |
			     IBV_QP_INIT_ATTR_RX_HASH,
		.rx_hash_conf = { IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key, fields },
	};
}

static struct ibv_flow *create_rss_qp(__u64 fields)
{
	struct ibv_qp_init_attr_ex attr = rss_attr(fields);

	b->side.qp = ibv_create_qp_ex(b->side.context, &attr);
	check(b->side.qp);
	return station_attach(b, rule_for_mac(other_mac));
}

/* The work queues share B's receive CQ, unless the first is given a CQ of @first_cq_size. */
static void open_table(int first_cq_size)
{
	a = station_open(&port_a, 0);
	b = station_create(&port_b);
	random_fill(key, sizeof(key));
	for (unsigned int i = 0; i < ARRAY_SIZE(wqs); i++) {
		wqs[i] = try_wq(i || !first_cq_size ? b->side.recv_cq :
				ibv_create_cq(b->side.context, first_cq_size, NULL, NULL, 0), 8, 0);
		check(wqs[i]);
		check_eq(try_wq_state(wqs[i], IBV_WQS_RDY), 0);
	}
	table = try_table(LOG_SIZE, wqs);
	check(table);
}

/* This is the definition of the hash, one bit at a time. */
static __u32 toeplitz(const __u8 *input, unsigned int length)
{
	__u32 hash = 0;

	for (unsigned int bit = 0; bit < 8 * length; bit++)
		for (unsigned int k = bit; k < bit + 32; k++)
			if (input[bit / 8] << bit % 8 & key[k / 8] << k % 8 & 0x80)
				hash ^= 1U << (31 - (k - bit));
	return hash;
}

CASE(frames_are_spread_by_the_hash)
{
	/* The hashed bytes are at @offset in the IP header. */
	static const struct {
		__u64 fields;
		int ip, protocol, offset, length;
	} *t, trials[] = {
		{ IPV4_FIELDS | UDP_FIELDS, 4, IPPROTO_UDP, 12, 12 },
		{ IPV4_FIELDS | UDP_FIELDS, 4, IPPROTO_TCP, 12, 8 },
		{ IPV6_FIELDS | TCP_FIELDS, 6, IPPROTO_TCP, 8, 36 },
		{ IBV_RX_HASH_DST_IPV4, 4, IPPROTO_UDP, 16, 4 },
		{ IPV4_FIELDS, 6, IPPROTO_UDP, 0, 0 },
	};

	open_table(0);
	for (t = trials; t < trials + ARRAY_SIZE(trials); t++) {
		struct ibv_flow *flow = create_rss_qp(t->fields);

		note("trial %td", t - trials);
		for (int i = 0; i < 24; i++) {
			struct frame *f = frame(.ip = t->ip, .protocol = t->protocol, .vlan = i & 1,
						.port = 1 + random_below(4000));
			__u8 *ip = f->bytes + f->network;
			struct ibv_wq *wq;

			random_fill(ip + 12, 8);
			wq = wqs[toeplitz(ip + t->offset, t->length) % ARRAY_SIZE(wqs)];
			post_to(wq, SLOT_SIZE);
			station_send(a, f);
			check_eq(station_expect(b, f).qpn, wq->wq_num);
		}
		check_eq(ibv_destroy_flow(flow), 0);
		check_eq(ibv_destroy_qp(b->side.qp), 0);
	}
}

/* A frame that is not IP goes to the first work queue. */
CASE(states_and_flushes)
{
	struct ibv_wq_attr wrong_state = {
		IBV_WQ_ATTR_STATE | IBV_WQ_ATTR_CURR_STATE, IBV_WQS_RESET, IBV_WQS_RDY
	};
	struct frame *f = frame();

	open_table(0);
	create_rss_qp(IPV4_FIELDS);
	post_to(wqs[0], f->length - 1);
	post_to(wqs[0], SLOT_SIZE);
	station_send(a, f);
	expect_completion(b->side.recv_cq, 0, IBV_WC_LOC_LEN_ERR);
	check_eq(expect_completion(b->side.recv_cq, 1, IBV_WC_WR_FLUSH_ERR).qp_num, wqs[0]->wq_num);
	post_to(wqs[0], SLOT_SIZE);
	expect_completion(b->side.recv_cq, 2, IBV_WC_WR_FLUSH_ERR);

	check_eq(ibv_modify_wq(wqs[0], &wrong_state), EINVAL);
	check_eq(try_wq_state(wqs[0], IBV_WQS_RDY), EINVAL);
	check_eq(try_wq_state(wqs[0], IBV_WQS_RESET), 0);
	check_eq(try_wq_state(wqs[0], IBV_WQS_ERR), EINVAL);
	post_to(wqs[0], SLOT_SIZE);
	check_eq(try_wq_state(wqs[0], IBV_WQS_RDY), 0);
	station_send(a, f);
	station_expect(b, f);

	post_to(wqs[1], SLOT_SIZE);
	check_eq(try_wq_state(wqs[1], IBV_WQS_ERR), 0);
	expect_completion(b->side.recv_cq, 4, IBV_WC_WR_FLUSH_ERR);
	post_to(wqs[2], SLOT_SIZE);
	check_eq(try_wq_state(wqs[2], IBV_WQS_RESET), 0);
	expect_no_completion(b->side.recv_cq);
}

CASE(stripping_can_be_switched)
{
	struct ibv_wq_attr attr = {
		.attr_mask = IBV_WQ_ATTR_FLAGS,
		.flags = IBV_WQ_FLAGS_CVLAN_STRIPPING, .flags_mask = IBV_WQ_FLAGS_CVLAN_STRIPPING,
	};
	struct frame *f = frame(.vlan = 77);
	struct arrival arrival;

	open_table(0);
	create_rss_qp(0);
	check_eq(ibv_modify_wq(wqs[0], &attr), 0);
	post_to(wqs[0], SLOT_SIZE);
	station_send(a, f);
	arrival = station_take(b);
	check(arrival.vlan == 77 && arrival.length == f->length - 4);

	attr.flags = 0;
	check_eq(ibv_modify_wq(wqs[0], &attr), 0);
	post_to(wqs[0], SLOT_SIZE);
	station_send(a, f);
	station_expect(b, f);
}

/* Other events are passed over. */
static struct ibv_async_event await_event(enum ibv_event_type type)
{
	struct ibv_async_event event;

	do {
		check(readable(b->side.context->async_fd, PATIENCE_MS));
		check_eq(ibv_get_async_event(b->side.context, &event), 0);
		ibv_ack_async_event(&event);
	} while (event.event_type != type);
	return event;
}

CASE(full_cq_fails_the_work_queue)
{
	open_table(1);
	create_rss_qp(0);
	for (int i = 0; i <= wqs[0]->cq->cqe; i++) {
		post_to(wqs[0], SLOT_SIZE);
		station_send(a, frame());
	}
	check(await_event(IBV_EVENT_WQ_FATAL).element.wq == wqs[0]);
	check_eq(try_wq_state(wqs[0], IBV_WQS_RDY), EINVAL);
}

CASE(datagram_for_a_raw_number_finds_no_qp)
{
	struct pair *p = open_pair(.type = IBV_QPT_UD);
	struct station *plain = station_open(&port_b, 1);
	__u64 before = read_counter(&p->b, "rx_no_qp"), start;
	struct work w;

	open_table(0);
	post_to(wqs[0], SLOT_SIZE);
	for (int i = 0; i < 2; i++) {
		prepare(p, &w, SEND, 0, 64);
		w.wr.wr.ud.remote_qpn = i ? wqs[0]->wq_num : plain->side.qp->qp_num;
		post(p, &w);
		expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_SUCCESS);
	}
	for (start = now_ms(); read_counter(&p->b, "rx_no_qp") < before + 2;)
		check(keep_waiting(start, PATIENCE_MS));
	expect_no_completion(plain->side.recv_cq);
	expect_no_completion(b->side.recv_cq);
}

CASE(objects_in_use_stay)
{
	struct ibv_flow *flow;

	open_table(0);
	flow = create_rss_qp(0);
	check_eq(ibv_destroy_rwq_ind_table(table), EBUSY);
	check_eq(ibv_destroy_flow(flow), 0);
	check_eq(ibv_destroy_qp(b->side.qp), 0);
	check_eq(ibv_destroy_wq(wqs[0]), EBUSY);
	check_eq(ibv_destroy_rwq_ind_table(table), 0);
	check_eq(ibv_destroy_cq(b->side.recv_cq), EBUSY);
	check_eq(try_wq_state(wqs[0], IBV_WQS_UNKNOWN), EINVAL);
	for (unsigned int i = 0; i < ARRAY_SIZE(wqs); i++)
		check_eq(ibv_destroy_wq(wqs[i]), 0);
	check_eq(ibv_destroy_cq(b->side.recv_cq), 0);
}

static void expect_no_rss_qp(struct ibv_qp_init_attr_ex attr, int error)
{
	check(!ibv_create_qp_ex(b->side.context, &attr));
	check_eq(errno, error);
}

CASE(refusals)
{
	struct ibv_send_wr *bad_send, send = { .opcode = IBV_WR_SEND };
	struct ibv_qp_init_attr_ex attr;
	struct ibv_device_attr_ex device;
	static struct ibv_wq *many[2048];
	struct ibv_recv_wr *bad;

	open_table(0);
	check_eq(ibv_query_device_ex(b->side.context, NULL, &device), 0);
	check(!try_wq(b->side.recv_cq, 0, 0) && errno == EINVAL);
	check(!try_wq(b->side.recv_cq, 2 * device.orig_attr.max_qp_wr, 0) && errno == EINVAL);
	check(!try_wq(b->side.recv_cq, 1, IBV_WQ_FLAGS_DELAY_DROP) && errno == EOPNOTSUPP);

	check_eq(device.rss_caps.max_rwq_indirection_table_size, 1024);
	for (unsigned int i = 0; i < ARRAY_SIZE(many); i++)
		many[i] = wqs[i % ARRAY_SIZE(wqs)];
	check(!try_table(11, many) && errno == EINVAL);
	table = try_table(10, many);
	check(table);

	expect_no_rss_qp(rss_attr(IPV4_FIELDS | IPV6_FIELDS), EINVAL);
	expect_no_rss_qp(rss_attr(TCP_FIELDS | UDP_FIELDS), EINVAL);
	expect_no_rss_qp(rss_attr(IBV_RX_HASH_IPSEC_SPI), EOPNOTSUPP);
	attr = rss_attr(0);
	attr.rx_hash_conf.rx_hash_key_len--;
	expect_no_rss_qp(attr, EINVAL);
	attr = rss_attr(0);
	attr.qp_type = IBV_QPT_UD;
	expect_no_rss_qp(attr, EOPNOTSUPP);

	create_rss_qp(0);
	check_eq(try_state(&b->side, IBV_QPS_ERR), EOPNOTSUPP);
	check_eq(ibv_post_recv(b->side.qp, station_next_receive(b, 1), &bad), EINVAL);
	check_eq(ibv_post_send(b->side.qp, &send, &bad_send), EINVAL);
}

/* Runs $REMOVAL while frames arrive for every kind of rule. It must take B's device away. */
CASE(removal_under_traffic)
{
	struct station *sniffer = station_open(&port_b, RAW_DEPTH);
	struct station *idle = station_open(&port_b, 1);
	struct frame *f = frame(.length = 1000);
	struct ibv_wc wc;

	open_table(0);
	create_rss_qp(IPV4_FIELDS);
	post_to(wqs[1], SLOT_SIZE);
	station_attach(sniffer, rule_of_type(IBV_FLOW_ATTR_SNIFFER));
	station_attach(idle, rule_for_mac(group_mac));
	station_attach(idle, rule_for_port(IBV_FLOW_SPEC_UDP, 7));
	station_send(a, f);
	station_expect(sniffer, f);

	run_command("(%s) &", getenv("REMOVAL"));
	while (!ibv_poll_cq(b->side.recv_cq, 1, &wc)) {
		station_send(a, f);
		usleep(200);
	}
	check(wc.status == IBV_WC_WR_FLUSH_ERR && wc.qp_num == wqs[1]->wq_num);
	expect_completion(idle->side.recv_cq, 0, IBV_WC_WR_FLUSH_ERR);
	await_event(IBV_EVENT_DEVICE_FATAL);
}
