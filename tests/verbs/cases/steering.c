// SPDX-License-Identifier: GPL-2.0-only
/*
 * Flow rules. A sends, and the rules are on B's device. A's frames arrive in order, so a frame that
 * must arrive also shows that those before it have not.
 */
#include <arpa/inet.h>
#include <linux/if_packet.h>
#include <netinet/udp.h>

#include "bytes.h"
#include "ethernet.h"
#include "why.h"
#include "work.h"

static struct station *a, *b;

static void open_stations(void)
{
	a = station_open(&port_a, 0);
	b = station_open(&port_b, RAW_DEPTH);
}

static struct station *station_with(struct rule *r, __u16 priority, __u32 flags)
{
	struct station *s = station_open(&port_b, RAW_DEPTH);

	r->attr.priority = priority;
	r->attr.flags = flags;
	station_attach(s, r);
	return s;
}

static struct frame *sent(struct frame *f)
{
	station_send(a, f);
	return f;
}

/* Returns a socket that gets the frames of LOCAL_TYPE which reach the host's stack. */
static int open_host(const char *interface)
{
	struct sockaddr_ll address = { AF_PACKET, htons(LOCAL_TYPE), if_nametoindex(interface) };
	int fd = socket(AF_PACKET, SOCK_RAW, 0);

	check_eq(bind(fd, (void *)&address, sizeof(address)), 0);
	return fd;
}

/* The host may have lost a VLAN tag, so only the frame's random end is compared. */
static void expect_at_host(int fd, const struct frame *f)
{
	__u8 bytes[SLOT_SIZE];
	ssize_t length;

	check(readable(fd, PATIENCE_MS));
	length = recv(fd, bytes, sizeof(bytes), 0);
	check(length >= 32 && !memcmp(bytes + length - 32, f->bytes + f->length - 32, 32));
}

/* The rule must match the first of @frames, and none of the others. */
static void try_rule(struct rule *r, struct frame *const *frames)
{
	struct ibv_flow *flow = station_attach(b, r);

	note("the rule after %u arrivals", b->taken);
	for (int i = 1; frames[i]; i++)
		station_send(a, frames[i]);
	station_expect(b, sent(frames[0]));
	check_eq(ibv_destroy_flow(flow), 0);
}

#define only_first(r, ...) try_rule(r, (struct frame *[]){ __VA_ARGS__, NULL })

CASE(ethernet_specs)
{
	struct ibv_flow_spec_eth *spec;
	struct rule *r;

	open_stations();
	only_first(rule_for_mac(group_mac), frame(.to = group_mac), frame());

	spec = add_spec(r = rule_new(), ETH, eth);
	spec->val.ether_type = htons(ETH_P_IPV6);
	spec->mask.ether_type = 0xffff;
	only_first(r, frame(.ip = 6, .outer_vlan = 1, .vlan = 2), frame(.ip = 4), frame());

	spec = add_spec(r = rule_new(), ETH, eth);
	spec->mask.vlan_tag = htons(0x0fff);
	only_first(r, frame(.vlan = 0xe000), frame(), frame(.vlan = 1));
	spec->val.vlan_tag = htons(0xf005);
	only_first(r, frame(.vlan = 0x2005), frame(.vlan = 6), frame(.outer_vlan = 6, .vlan = 5));

	spec = add_spec(r = rule_new(), ETH, eth);
	spec->val.src_mac[5] = 0xfe;
	spec->mask.src_mac[5] = 0x01;
	station_attach(b, r);
	station_send(a, frame());
	expect_no_completion(b->side.recv_cq);
}

CASE(ip_and_port_specs)
{
	struct ibv_flow_spec_ipv4_ext *extended;
	struct ibv_flow_spec_ipv4 *v4;
	struct ibv_flow_spec_ipv6 *v6;
	struct rule *r;

	open_stations();
	v4 = add_spec(r = rule_new(), IPV4, ipv4);
	only_first(r, frame(.ip = 4), frame(.ip = 6), frame());
	v4->val.dst_ip = inet_addr("203.0.113.0");
	v4->mask.dst_ip = inet_addr("255.255.255.0");
	only_first(r, frame(.ip = 4, .destination = "203.0.113.9"),
		   frame(.ip = 4, .source = "203.0.113.9"));

	extended = add_spec(r = rule_new(), IPV4_EXT, ipv4_ext);
	extended->val = (struct ibv_flow_ipv4_ext_filter){ 0, 0, IPPROTO_TCP, 0x20, 64, 2 };
	extended->mask = (struct ibv_flow_ipv4_ext_filter){ 0, 0, 0xff, 0xfc, 0xff, 6 };
	only_first(r, frame(.ip = 4, .protocol = IPPROTO_TCP, .tos = 0x21),
		   frame(.ip = 4, .tos = 0x20), frame(.ip = 4, .protocol = IPPROTO_TCP));

	v6 = add_spec(r = rule_new(), IPV6, ipv6);
	inet_pton(AF_INET6, "2001:db8:2::9", v6->val.src_ip);
	memset(v6->mask.src_ip, 0xff, sizeof(v6->mask.src_ip));
	v6->val.traffic_class = 0x48;
	v6->mask.traffic_class = 0xff;
	v6->val.hop_limit = 64;
	v6->mask.hop_limit = 0xff;
	only_first(r, frame(.ip = 6, .source = "2001:db8:2::9", .tos = 0x48),
		   frame(.ip = 6, .source = "2001:db8:2::9"), frame(.ip = 6, .tos = 0x48));

	only_first(rule_for_port(IBV_FLOW_SPEC_UDP, 7), frame(.ip = 6, .port = 7),
		   frame(.ip = 4, .source_port = 7),
		   frame(.ip = 4, .port = 7, .protocol = IPPROTO_TCP));
	add_spec(r = rule_for_port(IBV_FLOW_SPEC_TCP, 7), IPV4, ipv4);
	only_first(r, frame(.ip = 4, .port = 7, .protocol = IPPROTO_TCP), frame(.ip = 4, .port = 7),
		   frame(.ip = 6, .port = 7, .protocol = IPPROTO_TCP));
}

CASE(priorities_twins_and_copies)
{
	struct station *low = station_with(rule_for_mac(other_mac), 2, 0);
	struct station *twin = station_with(rule_for_mac(other_mac), 2, 0);
	struct station *high = station_with(rule_for_port(IBV_FLOW_SPEC_UDP, 7), 1, 0);
	struct station *copy = station_with(rule_for_mac(other_mac), 1,
					    IBV_FLOW_ATTR_FLAGS_DONT_TRAP);
	struct frame *first, *second;

	open_stations();
	first = sent(frame(.ip = 4, .port = 7));
	second = sent(frame(.ip = 4, .port = 8));
	station_expect(copy, first);
	station_expect(copy, second);
	station_expect(high, first);
	station_expect(low, second);
	station_expect(twin, second);
	expect_no_completion(high->side.recv_cq);
}

CASE(matched_frames_leave_the_host)
{
	struct ibv_flow *flow;
	struct rule *r;
	struct frame *f;
	int host;

	open_stations();
	host = open_host(b->interface);
	r = rule_for_mac(b->mac);
	flow = station_attach(b, r);
	check_eq(ibv_destroy_qp(b->side.qp), EBUSY);
	station_expect(b, sent(frame(.to = b->mac)));
	check_eq(ibv_destroy_flow(flow), 0);
	expect_at_host(host, sent(frame(.to = b->mac)));

	r->attr.flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
	station_attach(b, r);
	f = sent(frame(.to = b->mac));
	station_expect(b, f);
	expect_at_host(host, f);
}

CASE(tag_and_drop)
{
	__u64 dropped = hw_counter(port_b.device, "rx_flow_dropped");
	struct rule *tags = rule_for_mac(other_mac), *drops;
	int host;

	open_stations();
	host = open_host(b->interface);
	add_spec(tags, ACTION_TAG, action_tag)->tag_id = 0xabcdef;
	station_attach(b, tags);
	add_spec(drops = rule_for_mac(b->mac), ACTION_DROP, action_drop);
	station_attach(b, drops);
	station_send(a, frame(.to = b->mac));
	check_eq(station_expect(b, sent(frame())).tag, 0xabcdef);
	expect_at_host(host, sent(frame(.to = group_mac)));
	check_eq(read_counter(&b->side, "rx_flow_dropped") - dropped, 1);
}

CASE(default_rules_get_what_nobody_wants)
{
	struct station *all = station_with(rule_of_type(IBV_FLOW_ATTR_ALL_DEFAULT), 0, 0), *groups;
	struct packet_mreq join = { .mr_type = PACKET_MR_MULTICAST, .mr_alen = ETH_ALEN };
	struct rule *narrow = rule_for_mac(other_mac);
	int host;

	open_stations();
	host = open_host(b->interface);
	add_spec(narrow, IPV4, ipv4);
	station_attach(b, narrow);
	expect_at_host(host, sent(frame(.to = b->mac)));
	expect_at_host(host, sent(frame(.to = (const __u8 *)"\xff\xff\xff\xff\xff\xff")));
	station_expect(b, sent(frame(.ip = 4)));
	station_expect(all, sent(frame()));
	station_expect(all, sent(frame(.to = group_mac)));

	groups = station_with(rule_of_type(IBV_FLOW_ATTR_MC_DEFAULT), 0, 0);
	station_expect(groups, sent(frame(.to = group_mac)));
	join.mr_ifindex = if_nametoindex(b->interface);
	memcpy(join.mr_address, group_mac, ETH_ALEN);
	check_eq(setsockopt(host, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &join, sizeof(join)), 0);
	expect_at_host(host, sent(frame(.to = group_mac)));
	station_expect(all, sent(frame()));
	expect_no_completion(groups->side.recv_cq);
}

CASE(sniffer_sees_both_directions)
{
	struct station *sniffer = station_with(rule_of_type(IBV_FLOW_ATTR_SNIFFER), 0, 0);
	struct frame *f;
	int host;

	open_stations();
	host = open_host(b->interface);
	station_attach(b, rule_for_mac(other_mac));
	f = sent(frame(.vlan = 4, .length = 1000));
	station_expect(sniffer, f);
	station_expect(b, f);
	f = sent(frame(.to = b->mac));
	station_expect(sniffer, f);
	expect_at_host(host, f);
	f = frame(.vlan = 4, .length = 1000);
	station_send(b, f);
	station_expect(sniffer, f);
}

/* The sniffer gets bursts as single packets, and a rule for everything gets no RoCE at all. */
CASE(roce_is_only_sniffed)
{
	struct pair *p = with_bursts(open_pair());
	struct station *sniffer = station_with(rule_of_type(IBV_FLOW_ATTR_SNIFFER), 0, 0);
	unsigned int middles = 0, acks = 0;
	struct rule *r = rule_new();

	open_stations();
	add_spec(r, IPV4, ipv4);
	station_attach(b, r);
	transfer(p, WRITE, 0, 16 * MTU);
	while (middles < 14 || !acks) {
		struct arrival arrival = station_take(sniffer);

		if (get_be(arrival.bytes + 12, 2) != ETH_P_IP)
			continue;
		check_eq(get_be(arrival.bytes + 16, 2) + ETH_HLEN, arrival.length);
		check(arrival.flags & IBV_WC_IP_CSUM_OK);
		middles += arrival.length == 42 + 12 + MTU + 4;
		acks += !memcmp(arrival.bytes, a->mac, ETH_ALEN);
	}
	expect_no_completion(b->side.recv_cq);
}

/* A veth passes one skb for all the datagrams, and leaves its checksum to be computed. */
CASE(offloaded_skbs_arrive_as_frames)
{
	struct sockaddr_in from = { AF_INET }, to = { AF_INET, htons(7) };
	int fd = socket(AF_INET, SOCK_DGRAM, 0), size = 1000;
	__u8 data[5300];

	open_stations();
	station_attach(b, rule_for_port(IBV_FLOW_SPEC_UDP, 7));
	memcpy(&from.sin_addr, port_a.gid.raw + 12, 4);
	memcpy(&to.sin_addr, port_b.gid.raw + 12, 4);
	check_eq(bind(fd, (void *)&from, sizeof(from)), 0);
	check_eq(connect(fd, (void *)&to, sizeof(to)), 0);
	check_eq(setsockopt(fd, SOL_UDP, UDP_SEGMENT, &size, sizeof(size)), 0);
	random_fill(data, sizeof(data));
	check_eq(send(fd, data, 5000, 0), 5000);
	check_eq(send(fd, data + 5000, 300, 0), 300);

	for (__u32 offset = 0; offset < sizeof(data); offset += size) {
		struct arrival arrival = station_take(b);

		check_eq(arrival.length, 42 + (offset < 5000 ? size : 300));
		check(!memcmp(arrival.bytes + 42, data + offset, arrival.length - 42));
		check(ipv4_checksums_hold(arrival.bytes) && arrival.flags & IBV_WC_IP_CSUM_OK);
	}
}

/* @test is a shell command about the interface $i, which must hold only while the rule exists. */
static void expect_opening(struct rule *r, const char *test)
{
	struct ibv_flow *flow;

	run_command("i=%s; ! %s", b->interface, test);
	flow = station_attach(b, r);
	run_command("i=%s; %s", b->interface, test);
	check_eq(ibv_destroy_flow(flow), 0);
	run_command("i=%s; ! %s", b->interface, test);
}

CASE(rules_open_the_filter)
{
	open_stations();
	expect_opening(rule_for_mac(other_mac),
		       "bridge fdb show dev $i | grep -q 02:54:4e:00:00:01");
	expect_opening(rule_for_mac(group_mac), "grep -q 03544e000002 /proc/net/dev_mcast");
	expect_opening(rule_of_type(IBV_FLOW_ATTR_MC_DEFAULT),
		       "[ $(($(cat /sys/class/net/$i/flags) & 0x300)) = 512 ]");
	expect_opening(rule_for_port(IBV_FLOW_SPEC_UDP, 7),
		       "[ $(($(cat /sys/class/net/$i/flags) & 0x300)) = 256 ]");
}

/* @commands puts the interface "upper", with the address 02:54:4e:00:00:09, above B's. */
static void try_upper(const char *commands, __u16 vlan)
{
	static const __u8 upper_mac[] = { 0x02, 0x54, 0x4e, 0, 0, 9 };
	struct station *defaults = station_with(rule_of_type(IBV_FLOW_ATTR_ALL_DEFAULT), 0, 0);
	int host;

	open_stations();
	station_attach(b, rule_for_port(IBV_FLOW_SPEC_UDP, 7));
	run_command("i=%s; new='ip link add name upper address 02:54:4e:00:00:09 up'; %s",
		    b->interface, commands);
	run_command("until grep -q up /sys/class/net/upper/operstate; do sleep 0.05; done");
	host = open_host("upper");
	station_expect(b, sent(frame(.to = upper_mac, .vlan = vlan, .ip = 4, .port = 7)));
	expect_at_host(host, sent(frame(.to = upper_mac, .vlan = vlan)));
	expect_no_completion(defaults->side.recv_cq);
	run_command("ip link del upper");
}

CASE(under_a_vlan)
{
	try_upper("$new link $i type vlan id 5", 5);
}

CASE(under_a_macvlan)
{
	try_upper("$new link $i type macvlan", 0);
}

CASE(under_a_bridge)
{
	try_upper("$new type bridge mcast_snooping 0 && ip link set $i master upper", 0);
}

CASE(under_a_bond)
{
	try_upper("$new type bond && ip link set $i down && ip link set $i master upper", 0);
}

static void expect_refusal(struct rule *r, int error)
{
	check(!ibv_create_flow(b->side.qp, &r->attr));
	check_eq(errno, error);
}

CASE(refusals)
{
	struct ibv_flow_spec_eth *spec;
	struct rule *r;

	open_stations();
	add_spec(r = rule_new(), VXLAN_TUNNEL, tunnel);
	expect_refusal(r, EOPNOTSUPP);
	add_spec(r = rule_new(), IPV4 | IBV_FLOW_SPEC_INNER, ipv4);
	expect_refusal(r, EOPNOTSUPP);
	(r = rule_new())->attr.flags = IBV_FLOW_ATTR_FLAGS_EGRESS;
	expect_refusal(r, EOPNOTSUPP);
	(r = rule_new())->attr.port = 2;
	expect_refusal(r, EINVAL);
	expect_refusal(rule_of_type(IBV_FLOW_ATTR_SNIFFER + 1), EINVAL);
	(r = rule_for_mac(other_mac))->attr.type = IBV_FLOW_ATTR_ALL_DEFAULT;
	expect_refusal(r, EINVAL);
	add_spec(r = rule_for_port(IBV_FLOW_SPEC_UDP, 7), TCP, tcp_udp);
	expect_refusal(r, EINVAL);
	add_spec(r = rule_new(), ACTION_TAG, action_tag)->tag_id = 1 << 24;
	expect_refusal(r, EINVAL);
	spec = add_spec(r = rule_new(), ETH, eth);
	spec->val.ether_type = htons(ETH_P_IP);
	spec->mask.ether_type = 0xffff;
	add_spec(r, IPV6, ipv6);
	expect_refusal(r, EINVAL);

	station_attach(b, r = rule_for_mac(other_mac));
	expect_refusal(r, EEXIST);
	expect_why("a verb failed with EEXIST: the QP has the same rule already");
	check(!ibv_create_flow(open_pair(.type = IBV_QPT_UD)->b.qp, &r->attr));
	check_eq(errno, EOPNOTSUPP);
}

/* Calls @make for one number after another. Exactly @limit of its rules must be accepted. */
static void expect_limit(unsigned int limit, struct rule *(*make)(unsigned int n))
{
	struct ibv_flow **flows = calloc(limit, sizeof(*flows));

	for (unsigned int n = 0; n < limit; n++)
		flows[n] = station_attach(b, make(n));
	expect_refusal(make(limit), ENOMEM);
	check_eq(ibv_destroy_flow(flows[0]), 0);
	flows[0] = station_attach(b, make(limit));
	station_expect(b, sent(frame(.ip = 4, .port = limit)));
	while (limit--)
		check_eq(ibv_destroy_flow(flows[limit]), 0);
}

static struct rule *rule_of_one_group(unsigned int n)
{
	return rule_for_port(IBV_FLOW_SPEC_UDP, n);
}

static struct rule *rule_of_a_new_group(unsigned int n)
{
	struct rule *r = rule_of_one_group(n);

	r->attr.priority = n;
	return r;
}

static struct rule *rule_that_copies(unsigned int n)
{
	struct rule *r = rule_of_one_group(n);

	r->attr.flags = IBV_FLOW_ATTR_FLAGS_DONT_TRAP;
	return r;
}

CASE(limits_on_a_frames_cost)
{
	open_stations();
	expect_limit(64, rule_of_a_new_group);
	expect_limit(32, rule_that_copies);
	for (int n = 0; n < 64; n++) {
		station_attach(b, rule_for_mac(other_mac));
		check(station_try_qp(b, 0));
	}
	expect_refusal(rule_for_mac(other_mac), ENOMEM);
}

CASE(most_rules)
{
	open_stations();
	expect_limit(16384, rule_of_one_group);
}

/* The filter has 256 places, and then lets everything in. */
CASE(more_addresses_than_the_filter_holds)
{
	__u8 mac[ETH_ALEN] = { 0x03, 0x54, 0x4e, 1 };

	open_stations();
	for (int n = 0; n < 300; n++) {
		put_be(mac + 4, 2, n);
		station_attach(b, rule_for_mac(mac));
	}
	run_command("[ $(grep -c 03544e01 /proc/net/dev_mcast) = 256 ]");
	run_command("[ $(($(cat /sys/class/net/%s/flags) & 0x100)) = 256 ]", b->interface);
	station_expect(b, sent(frame(.to = mac)));
}
