// SPDX-License-Identifier: GPL-2.0-only
/* Raw packet QPs, frames and flow rules; see ethernet.h. */
#include <arpa/inet.h>
#include <stdarg.h>
#include <stdio.h>

#include "bytes.h"
#include "ethernet.h"

const __u8 other_mac[ETH_ALEN] = { 0x02, 0x54, 0x4e, 0, 0, 1 };
const __u8 group_mac[ETH_ALEN] = { 0x03, 0x54, 0x4e, 0, 0, 2 };

static void find_interface(struct station *s)
{
	char path[IBV_SYSFS_PATH_MAX + 16];
	__u8 *mac = s->mac;
	FILE *file;

	snprintf(path, sizeof(path), "%s/parent", s->side.port->device->ibdev_path);
	file = fopen(path, "r");
	check(file && fscanf(file, "%15s", s->interface) == 1);
	fclose(file);
	snprintf(path, sizeof(path), "/sys/class/net/%s/address", s->interface);
	file = fopen(path, "r");
	check(file);
	for (int i = 0; i < ETH_ALEN; i++)
		check_eq(fscanf(file, "%hhx:", mac + i), 1);
	fclose(file);
}

struct station *station_create(const struct port *port)
{
	struct ibv_cq_init_attr_ex cq = {
		.cqe = 4 * RAW_DEPTH,
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_CVLAN |
			    IBV_WC_EX_WITH_FLOW_TAG,
	};
	struct station *station = calloc(1, sizeof(*station));
	struct side *s = &station->side;

	s->port = port;
	s->context = ibv_open_device(port->device);
	check(s->context);
	s->pd = ibv_alloc_pd(s->context);
	s->send_cq = ibv_create_cq(s->context, RAW_DEPTH, NULL, NULL, 0);
	station->cq = ibv_create_cq_ex(s->context, &cq);
	check(s->pd && s->send_cq && station->cq);
	s->recv_cq = ibv_cq_ex_to_cq(station->cq);
	s->size = (RAW_DEPTH + 1) * SLOT_SIZE;
	s->memory = calloc(1, s->size);
	s->mr = ibv_reg_mr(s->pd, s->memory, s->size, IBV_ACCESS_LOCAL_WRITE);
	check(s->mr);
	find_interface(station);
	return station;
}

struct ibv_qp *station_try_qp(struct station *s, __u32 create_flags)
{
	s->side.qp = ibv_create_qp_ex(s->side.context, &(struct ibv_qp_init_attr_ex){
		.qp_type = IBV_QPT_RAW_PACKET, .pd = s->side.pd, .srq = s->side.srq,
		.send_cq = s->side.send_cq, .recv_cq = s->side.recv_cq,
		.cap = { RAW_DEPTH, RAW_DEPTH, MAX_SGE, MAX_SGE, MAX_INLINE },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.create_flags = create_flags,
	});
	return s->side.qp;
}

void station_start(struct station *s)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1 };

	check_eq(ibv_modify_qp(s->side.qp, &attr, IBV_QP_STATE | IBV_QP_PORT), 0);
	set_state(&s->side, IBV_QPS_RTR);
	set_state(&s->side, IBV_QPS_RTS);
}

struct station *station_open(const struct port *port, unsigned int receives)
{
	struct station *s = station_create(port);

	check(station_try_qp(s, 0));
	station_start(s);
	station_post_receives(s, receives);
	return s;
}

static __u8 *slot_of(const struct station *s, __u64 id)
{
	return s->side.memory + id % RAW_DEPTH * SLOT_SIZE;
}

struct ibv_recv_wr *station_next_receive(struct station *s, __u32 length)
{
	static struct ibv_recv_wr wr;
	static struct ibv_sge sge;

	sge = (struct ibv_sge){ (uintptr_t)slot_of(s, s->posted), length, s->side.mr->lkey };
	wr = (struct ibv_recv_wr){ .wr_id = s->posted++, .sg_list = &sge, .num_sge = 1 };
	return &wr;
}

void station_post_receives(struct station *s, unsigned int count)
{
	struct ibv_recv_wr *bad;

	while (count--)
		check_eq(ibv_post_recv(s->side.qp, station_next_receive(s, SLOT_SIZE), &bad), 0);
}

static __u16 internet_sum(__u32 sum, const __u8 *bytes, __u32 length)
{
	for (__u32 i = 0; i < length; i++)
		sum += i & 1 ? bytes[i] : bytes[i] << 8;
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum;
}

bool ipv4_checksums_hold(const __u8 *bytes)
{
	const __u8 *ip = bytes + ETH_HLEN;
	__u32 covered = get_be(ip + 2, 2) - 20;

	return internet_sum(0, ip, 20) == 0xffff &&
	       internet_sum(ip[9] + covered, ip + 12, 8 + covered) == 0xffff;
}

/* Writes the IP header and what follows it. The two addresses end where TCP or UDP begins. */
static void put_ip(struct frame *f, const struct frame_form *form)
{
	int family = form->ip == 6 ? AF_INET6 : AF_INET, width = form->ip == 6 ? 16 : 4;
	__u8 *ip = f->bytes + f->network, *transport = ip + (form->ip == 6 ? 40 : 20);
	__u32 covered = f->bytes + f->length - transport;
	__u8 protocol = form->protocol ?: IPPROTO_UDP;
	__u8 *addresses = transport - 2 * width;

	check_eq(inet_pton(family, form->source ?: (width > 4 ? "2001:db8:1::1" : "198.51.100.1"),
			   addresses), 1);
	check_eq(inet_pton(family, form->destination ?: (width > 4 ? "2001:db8:1::2" :
							 "198.51.100.2"), addresses + width), 1);
	if (form->ip == 6) {
		put_be(ip, 4, 6U << 28 | form->tos << 20);
		put_be(ip + 4, 4, covered << 16 | protocol << 8 | 64);
	} else {
		put_be(put_be(ip, 4, 0x45 << 24 | form->tos << 16 | (covered + 20)), 4, 0x4000);
		put_be(ip + 8, 4, 64 << 24 | protocol << 16);
		f->ip_checksum = f->network + 10;
		put_be(ip + 10, 2, ~internet_sum(0, ip, 20));
	}

	put_be(put_be(transport, 2, form->source_port ?: 1000), 2, form->port ?: 2000);
	if (protocol == IPPROTO_UDP)
		put_be(transport + 4, 2, covered);
	else
		put_be(transport + 12, 2, 0x5010);
	f->checksum = transport - f->bytes + (protocol == IPPROTO_UDP ? 6 : 16);
	put_be(f->bytes + f->checksum, 2, 0);
	put_be(f->bytes + f->checksum, 2,
	       ~internet_sum(protocol + covered, addresses, 2 * width + covered));
}

struct frame *frame_build(struct frame_form form)
{
	struct frame *f = calloc(1, sizeof(*f));
	__u8 *at;

	f->length = form.length ?: 128;
	random_fill(f->bytes, f->length);
	at = put_be(mempcpy(f->bytes, form.to ?: other_mac, ETH_ALEN), ETH_ALEN, 0x02544e0000ff);
	if (form.outer_vlan)
		at = put_be(put_be(at, 2, ETH_P_8021AD), 2, form.outer_vlan);
	if (form.vlan)
		at = put_be(put_be(at, 2, ETH_P_8021Q), 2, form.vlan);
	at = put_be(at, 2, form.ip == 4 ? ETH_P_IP : form.ip == 6 ? ETH_P_IPV6 : LOCAL_TYPE);
	if (form.ip) {
		f->network = at - f->bytes;
		put_ip(f, &form);
	}
	return f;
}

/* The frame is sent as two pieces. */
enum ibv_wc_status station_try_send(struct station *s, const struct frame *f, unsigned int flags)
{
	__u8 *slot = s->side.memory + RAW_DEPTH * SLOT_SIZE;
	__u32 first = f->length / 3, key = s->side.mr->lkey;
	struct ibv_sge sges[] = {
		{ (uintptr_t)slot, first, key },
		{ (uintptr_t)slot + first, f->length - first, key },
	};
	struct ibv_send_wr *bad, wr = {
		.sg_list = sges, .num_sge = 2, .opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED | flags,
	};

	memcpy(slot, f->bytes, f->length);
	check_eq(ibv_post_send(s->side.qp, &wr, &bad), 0);
	return next_completion(s->side.send_cq, PATIENCE_MS).status;
}

void station_send(struct station *s, const struct frame *f)
{
	check_eq(station_try_send(s, f, 0), IBV_WC_SUCCESS);
}

struct arrival station_take(struct station *s)
{
	__u64 start = now_ms();
	struct arrival arrival;

	while (ibv_start_poll(s->cq, &(struct ibv_poll_cq_attr){}))
		if (!keep_waiting(start, PATIENCE_MS))
			fail("no frame has arrived, after %u", s->taken);
	check_eq(s->cq->status, IBV_WC_SUCCESS);
	check_eq(ibv_wc_read_opcode(s->cq), IBV_WC_RECV);
	arrival = (struct arrival){
		slot_of(s, s->cq->wr_id), ibv_wc_read_byte_len(s->cq), ibv_wc_read_wc_flags(s->cq),
		ibv_wc_read_flow_tag(s->cq), ibv_wc_read_qp_num(s->cq), ibv_wc_read_cvlan(s->cq),
	};
	ibv_end_poll(s->cq);
	s->taken++;
	return arrival;
}

struct arrival station_expect(struct station *s, const struct frame *f)
{
	struct arrival arrival = station_take(s);

	check_eq(arrival.length, f->length > ETH_ZLEN ? f->length : ETH_ZLEN);
	if (memcmp(arrival.bytes, f->bytes, arrival.length))
		fail("arrival %u is not the expected frame", s->taken);
	return arrival;
}

struct rule *rule_new(void)
{
	struct rule *r = calloc(1, sizeof(*r));

	r->attr.size = sizeof(r->attr);
	r->attr.port = 1;
	return r;
}

void *rule_add(struct rule *r, enum ibv_flow_spec_type type, size_t size)
{
	struct ibv_flow_spec *spec = (void *)r + r->attr.size;

	spec->hdr.type = type;
	spec->hdr.size = size;
	r->attr.size += size;
	r->attr.num_of_specs++;
	return spec;
}

struct rule *rule_for_mac(const __u8 *mac)
{
	struct rule *r = rule_new();
	struct ibv_flow_spec_eth *spec = add_spec(r, ETH, eth);

	memcpy(spec->val.dst_mac, mac, ETH_ALEN);
	memset(spec->mask.dst_mac, 0xff, ETH_ALEN);
	return r;
}

struct rule *rule_for_port(enum ibv_flow_spec_type protocol, __u16 port)
{
	struct rule *r = rule_new();
	struct ibv_flow_spec_tcp_udp *spec = rule_add(r, protocol, sizeof(*spec));

	spec->val.dst_port = htons(port);
	spec->mask.dst_port = 0xffff;
	return r;
}

struct rule *rule_of_type(enum ibv_flow_attr_type type)
{
	struct rule *r = rule_new();

	r->attr.type = type;
	return r;
}

struct ibv_flow *station_attach(struct station *s, struct rule *r)
{
	struct ibv_flow *flow = ibv_create_flow(s->side.qp, &r->attr);

	if (!flow)
		fail("ibv_create_flow: %m");
	return flow;
}

void run_command(const char *format, ...)
{
	char command[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);
	if (system(command))
		fail("failed: %s", command);
}
