// SPDX-License-Identifier: GPL-2.0-only
/* A raw packet QP's frames, errors and pace, and who may have such a QP. */
#include <sched.h>
#include <sys/mman.h>

#include "ethernet.h"
#include "why.h"
#include "work.h"

static struct station *a, *b;

/* B gets A's frames for other_mac. */
static void open_stations(unsigned int receives)
{
	a = station_open(&port_a, 0);
	b = station_open(&port_b, receives);
	station_attach(b, rule_for_mac(other_mac));
}

static struct arrival carry(const struct frame *f, unsigned int flags)
{
	station_post_receives(b, 1);
	check_eq(station_try_send(a, f, flags), IBV_WC_SUCCESS);
	return station_expect(b, f);
}

CASE(frames_of_every_length)
{
	static const __u32 lengths[] = { ETH_HLEN, 59, 60, 61, MAX_INLINE, 256, 257, 1513, 1514 };
	__u64 sent = hw_counter(port_a.device, "sent_pkts");
	__u64 received = hw_counter(port_b.device, "rcvd_pkts");

	open_stations(0);
	for (unsigned int i = 0; i < ARRAY_SIZE(lengths); i++) {
		note("%u bytes", lengths[i]);
		check_eq(carry(frame(.length = lengths[i]), 0).qpn, b->side.qp->qp_num);
		carry(frame(.length = lengths[i]), lengths[i] <= MAX_INLINE ? IBV_SEND_INLINE : 0);
	}
	check_eq(read_counter(&a->side, "sent_pkts") - sent, 2 * ARRAY_SIZE(lengths));
	check_eq(read_counter(&b->side, "rcvd_pkts") - received, 2 * ARRAY_SIZE(lengths));
}

CASE(vlan_tags_stay_unless_stripped)
{
	struct frame *tagged = frame(.vlan = 0xa005, .ip = 4, .length = 1518);
	struct arrival arrival;

	open_stations(0);
	check(carry(tagged, 0).flags & IBV_WC_IP_CSUM_OK);
	carry(frame(.outer_vlan = 7, .vlan = 9, .ip = 6), 0);
	carry(frame(.vlan = 0x2000), 0);

	b = station_create(&port_b);
	check(station_try_qp(b, IBV_QP_CREATE_CVLAN_STRIPPING));
	station_start(b);
	station_attach(b, rule_for_mac(other_mac));
	carry(frame(.outer_vlan = 7), 0);
	station_post_receives(b, 1);
	station_send(a, tagged);
	arrival = station_take(b);
	check(arrival.vlan == 0xa005 && arrival.length == 1514);
	check(!memcmp(arrival.bytes, tagged->bytes, 12));
	check(!memcmp(arrival.bytes + 12, tagged->bytes + 16, 1502));
}

CASE(checksums_are_filled_in_and_checked)
{
	open_stations(0);
	for (int i = 0; i < 8; i++) {
		struct frame *right = frame(.ip = i & 1 ? 6 : 4, .vlan = i & 4, .length = 301,
					    .protocol = i & 2 ? IPPROTO_TCP : IPPROTO_UDP);
		struct frame wrong = *right;

		note("frame %d", i);
		check_eq(carry(right, 0).flags, i & 1 ? 0 : IBV_WC_IP_CSUM_OK);
		wrong.bytes[wrong.checksum] ^= 1;
		check_eq(carry(&wrong, 0).flags, 0);
		if (wrong.ip_checksum)
			wrong.bytes[wrong.ip_checksum] ^= 1;
		station_post_receives(b, 1);
		check_eq(station_try_send(a, &wrong, IBV_SEND_IP_CSUM), IBV_WC_SUCCESS);
		station_expect(b, right);
	}
	carry(frame(), IBV_SEND_IP_CSUM);
}

static void recover_sender(void)
{
	expect_state(&a->side, IBV_QPS_SQE);
	check_eq(station_try_send(a, frame(), 0), IBV_WC_WR_FLUSH_ERR);
	set_state(&a->side, IBV_QPS_RTS);
	carry(frame(), 0);
}

CASE(bad_request_stops_the_send_queue)
{
	struct ibv_send_wr *bad, write = { .opcode = IBV_WR_RDMA_WRITE };
	const struct frame *wrong_lengths[] = {
		frame(.length = ETH_HLEN - 1), frame(.length = 1515),
		frame(.length = 1519, .vlan = 1),
	};

	open_stations(0);
	for (unsigned int i = 0; i < ARRAY_SIZE(wrong_lengths); i++) {
		check_eq(station_try_send(a, wrong_lengths[i], 0), IBV_WC_LOC_LEN_ERR);
		recover_sender();
	}
	a->side.mr->lkey ^= 1;
	check_eq(station_try_send(a, frame(), 0), IBV_WC_LOC_PROT_ERR);
	a->side.mr->lkey ^= 1;
	recover_sender();
	check_eq(ibv_post_send(a->side.qp, &write, &bad), 0);
	expect_completion(a->side.send_cq, 0, IBV_WC_LOC_QP_OP_ERR);
	recover_sender();
	expect_why("frame of 1,515 bytes exceeds the 1,514 bytes that the interface's MTU allows");
}

CASE(bad_receive_fails_the_qp)
{
	struct ibv_recv_wr *bad, *wr;

	open_stations(0);
	for (int wrong_key = 0; wrong_key < 2; wrong_key++) {
		wr = station_next_receive(b, wrong_key ? SLOT_SIZE : 127);
		wr->sg_list->lkey ^= wrong_key;
		check_eq(ibv_post_recv(b->side.qp, wr, &bad), 0);
		station_post_receives(b, 1);
		station_send(a, frame(.length = 128));
		expect_completion(b->side.recv_cq, b->posted - 2,
				  wrong_key ? IBV_WC_LOC_PROT_ERR : IBV_WC_LOC_LEN_ERR);
		expect_completion(b->side.recv_cq, b->posted - 1, IBV_WC_WR_FLUSH_ERR);
		expect_state(&b->side, IBV_QPS_ERR);

		/* The rule outlasts the reset. */
		set_state(&b->side, IBV_QPS_RESET);
		station_start(b);
		carry(frame(), 0);
	}
	expect_why("a frame of 128 bytes is longer than the receive, which has room for 127 bytes");
}

static void expect_drop(const char *counter)
{
	__u64 before = read_counter(&b->side, counter), start = now_ms();

	station_send(a, frame());
	while (read_counter(&b->side, counter) == before)
		check(keep_waiting(start, PATIENCE_MS));
	check_eq(read_counter(&b->side, counter), before + 1);
}

CASE(drops_are_counted)
{
	open_stations(0);
	expect_drop("out_of_buffer");
	set_state(&b->side, IBV_QPS_RESET);
	expect_drop("rx_no_qp");
	expect_why("a frame came while this queue was in RESET, in which it does not receive");
	station_start(b);
	carry(frame(), 0);
}

CASE(receives_from_an_srq)
{
	struct ibv_srq_init_attr init = { .attr = { 4, 1 } };
	struct frame *f = frame();
	struct ibv_recv_wr *bad;

	a = station_open(&port_a, 0);
	b = station_create(&port_b);
	b->side.srq = ibv_create_srq(b->side.pd, &init);
	check(b->side.srq && station_try_qp(b, 0));
	station_start(b);
	station_attach(b, rule_for_mac(other_mac));
	check_eq(ibv_post_srq_recv(b->side.srq, station_next_receive(b, SLOT_SIZE), &bad), 0);
	station_send(a, f);
	station_expect(b, f);
}

static void use_on_demand_memory(struct side *s)
{
	s->memory = mmap(NULL, s->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	s->mr = ibv_reg_mr(s->pd, s->memory, s->size,
			   IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_ON_DEMAND);
	check(s->mr);
}

/* A send waits for its page. A frame that finds no page is dropped, and the receive is kept. */
CASE(on_demand_memory)
{
	struct frame *f = frame();
	__u64 start = now_ms();
	struct ibv_wc wc;

	open_stations(0);
	use_on_demand_memory(&a->side);
	use_on_demand_memory(&b->side);
	station_post_receives(b, 1);
	expect_drop("rx_paging_dropped");
	do {
		station_send(a, f);
		check(keep_waiting(start, PATIENCE_MS));
	} while (!ibv_poll_cq(b->side.recv_cq, 1, &wc));
	check(wc.status == IBV_WC_SUCCESS && !memcmp(b->side.memory, f->bytes, f->length));
}

/* Posts all the frames at once, and checks that they arrive in order. Returns the time taken. */
static __u64 stream_to(const __u8 *mac, unsigned int count, __u32 length)
{
	struct frame *frames[RAW_DEPTH];
	__u64 start = now_ms();

	station_post_receives(b, count);
	for (unsigned int i = 0; i < count; i++) {
		__u8 *slot = a->side.memory + i * SLOT_SIZE;
		struct ibv_sge sge = { (uintptr_t)slot, length, a->side.mr->lkey };
		struct ibv_send_wr *bad, wr = {
			.wr_id = i, .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND,
			.send_flags = i == count - 1 ? IBV_SEND_SIGNALED : 0,
		};

		frames[i] = frame(.to = mac, .length = length);
		memcpy(slot, frames[i]->bytes, length);
		check_eq(ibv_post_send(a->side.qp, &wr, &bad), 0);
	}
	for (unsigned int i = 0; i < count; i++)
		station_expect(b, frames[i]);
	expect_completion(a->side.send_cq, count - 1, IBV_WC_SUCCESS);
	return now_ms() - start;
}

static __u64 stream(unsigned int count, __u32 length)
{
	return stream_to(other_mac, count, length);
}

/* A busy host can only make the frames slower. */
CASE(rate_limit_is_obeyed)
{
	struct ibv_qp_rate_limit_attr limit = { .rate_limit = 2000 };

	open_stations(0);
	check_eq(ibv_modify_qp_rate_limit(a->side.qp, &limit), 0);
	check(stream(RAW_DEPTH, 1000) >= (RAW_DEPTH - 2) * 1000 * 8 / limit.rate_limit);
	limit.rate_limit = 0;
	check_eq(ibv_modify_qp_rate_limit(a->side.qp, &limit), 0);
	stream(RAW_DEPTH, 1000);
}

CASE(rate_limit_is_obeyed_within_one_device)
{
	struct ibv_qp_rate_limit_attr limit = { .rate_limit = 2000 };

	a = station_open(&port_a, 0);
	b = station_open(&port_a, 0);
	station_attach(b, rule_for_mac(a->mac));
	check_eq(ibv_modify_qp_rate_limit(a->side.qp, &limit), 0);
	check(stream_to(a->mac, RAW_DEPTH, 1000) >= (RAW_DEPTH - 2) * 1000 * 8 / limit.rate_limit);
}

/* The qdisc has room for only half of the frames. */
CASE(slow_link_loses_nothing)
{
	open_stations(0);
	run_command("tc qdisc add dev %s root tbf rate 4mbit burst 1600 limit 48000", a->interface);
	stream(RAW_DEPTH, 1514);
	run_command("tc qdisc del dev %s root", a->interface);
}

/* The raw QP's frames stay in the qdisc for minutes, so its queue is still full at the end. */
CASE(stalled_qp_holds_up_no_other)
{
	struct station *stalled = station_open(&port_a, 0);
	struct frame *f = frame(.to = group_mac, .length = 1514);
	struct ibv_sge sge = { (uintptr_t)stalled->side.memory, 1514, stalled->side.mr->lkey };
	struct ibv_send_wr *bad, wr = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND };

	open_stations(0);
	run_command("tc qdisc add dev %s root handle 1: prio bands 2 priomap $(yes 0 | head -16)",
		    a->interface);
	run_command("tc qdisc add dev %s parent 1:2 tbf rate 1kbit burst 1600 limit 1m",
		    a->interface);
	run_command("nft add table netdev t");
	run_command("nft 'add chain netdev t c { type filter hook egress device %s priority 0; }'",
		    a->interface);
	run_command("nft add rule netdev t c ether daddr 03:54:4e:0:0:2 meta priority set 1:2");
	memcpy(stalled->side.memory, f->bytes, f->length);
	for (int i = 1; i <= RAW_DEPTH; i++) {
		wr.send_flags = i == RAW_DEPTH ? IBV_SEND_SIGNALED : 0;
		check_eq(ibv_post_send(stalled->side.qp, &wr, &bad), 0);
	}
	stream(RAW_DEPTH, 1514);
	transfer(open_pair(.memory = 256 * KIB), WRITE, 0, 200 * KIB);
	expect_no_completion(stalled->side.send_cq);

	set_state(&stalled->side, IBV_QPS_ERR);
	check_eq(next_completion(stalled->side.send_cq, PATIENCE_MS).status, IBV_WC_WR_FLUSH_ERR);
	run_command("nft delete table netdev t && tc qdisc del dev %s root", a->interface);
}

CASE(frames_within_one_device)
{
	struct station *near = station_open(&port_a, 8), *far = station_open(&port_b, 8);
	struct frame *for_device, *for_group = frame(.to = group_mac, .vlan = 3);
	struct frame *for_other = frame();
	__u64 looped = hw_counter(port_a.device, "loopback_pkts");
	struct station *all[] = { near, far, station_open(&port_a, 8) };

	a = all[2];
	for_device = frame(.to = a->mac);
	for (unsigned int i = 0; i < ARRAY_SIZE(all); i++) {
		station_attach(all[i], rule_for_mac(a->mac));
		station_attach(all[i], rule_for_mac(group_mac));
		station_attach(all[i], rule_for_mac(other_mac));
	}
	station_send(a, for_device);
	station_send(a, for_other);
	station_send(a, for_group);

	station_expect(near, for_device);
	station_expect(near, for_group);
	station_expect(far, for_other);
	station_expect(far, for_group);
	expect_no_completion(a->side.recv_cq);
	check_eq(read_counter(&a->side, "loopback_pkts") - looped, 2);
}

/* The stations were opened with every right, and one of them has a QP. */
static void expect_no_permission(void)
{
	struct ibv_wq_init_attr wq = {
		.wq_type = IBV_WQT_RQ, .max_wr = 1, .pd = b->side.pd, .cq = b->side.recv_cq,
	};

	check(!station_try_qp(b, 0) && errno == EPERM);
	check(!ibv_create_wq(b->side.context, &wq) && errno == EPERM);
	check(!ibv_create_flow(a->side.qp, &rule_of_type(IBV_FLOW_ATTR_SNIFFER)->attr));
	check_eq(errno, EPERM);
}

CASE(not_for_an_ordinary_user)
{
	open_stations(0);
	check_eq(setuid(NOBODY), 0);
	expect_no_permission();
}

CASE(not_for_root_in_a_container)
{
	open_stations(0);
	check_eq(unshare(CLONE_NEWNET), 0);
	expect_no_permission();
}

CASE(not_for_root_of_a_user_namespace)
{
	open_stations(0);
	check_eq(unshare(CLONE_NEWUSER), 0);
	expect_no_permission();
}

CASE(capabilities_are_shown)
{
	const __u64 flags = IBV_DEVICE_MANAGED_FLOW_STEERING | IBV_DEVICE_RAW_IP_CSUM;
	struct ibv_device_attr_ex attr;

	a = station_create(&port_a);
	check_eq(ibv_query_device_ex(a->side.context, NULL, &attr), 0);
	check_eq(attr.device_cap_flags_ex & flags, flags);
	check_eq(attr.raw_packet_caps,
		 IBV_RAW_PACKET_CAP_IP_CSUM | IBV_RAW_PACKET_CAP_CVLAN_STRIPPING);
	check_eq(attr.rss_caps.supported_qpts, 1 << IBV_QPT_RAW_PACKET);
	check_eq(attr.rss_caps.rx_hash_function, IBV_RX_HASH_FUNC_TOEPLITZ);
	check_eq(attr.rss_caps.rx_hash_fields_mask, 0xff);
	check(attr.max_wq_type_rq);
	check(ibv_is_qpt_supported(attr.packet_pacing_caps.supported_qpts, IBV_QPT_RAW_PACKET));
	check(!station_try_qp(a, IBV_QP_CREATE_SCATTER_FCS) && errno == EOPNOTSUPP);
}
