// SPDX-License-Identifier: GPL-2.0-only
/* What WRITEs place, when their immediate data is announced, and how they fail. */
#include <endian.h>

#include "node.h"
#include "why.h"

static void write_and_check(struct node *a, struct node *b, const struct target *to, __u32 length,
			    bool imm)
{
	note("%u bytes, %s immediate data", length, imm ? "with" : "without");
	random_fill(a->memory + 5, length);
	memset(b->memory, 0xa5, length + 6);
	if (imm) {
		post_receive(b, 1, 0, 4);
		post_write_imm(a, to, 2, 5, length);
		expect_write(b, 1, 2, length);
	} else {
		post_write(a, to, 2, 5, length);
		check_eq(expect_completion(a->send_cq, 2, TERN_EFA_OK).opcode, IBV_WC_RDMA_WRITE);
	}
	check(!memcmp(a->memory + 5, b->memory + 5, length));
	check(is_filled(b->memory, 0xa5, 5) && b->memory[5 + length] == 0xa5);
	if (imm)
		check_eq(expect_completion(a->send_cq, 2, TERN_EFA_OK).opcode, IBV_WC_RDMA_WRITE);
}

CASE(of_any_size)
{
	struct node *a = open_node(&port_a, .memory = 2 * MIB);
	struct node *b = open_node(&port_b, .memory = 2 * MIB);
	__u32 one = a->max_message - WRITE_EXTRA;
	__u32 sizes[] = { 0, 1, one, one + 1, 2 * one, 64 * one + 1, 65536, MIB + 3 };
	struct target to = aim_write(a, b);

	for (unsigned int i = 0; i < 2 * ARRAY_SIZE(sizes); i++)
		write_and_check(a, b, &to, sizes[i / 2], i % 2);
	expect_no_completion(b->recv_cq);
}

CASE(many_at_once)
{
	write_numbered(300, 40000);
	expect_no_why("");
}

/* The two kinds share one sequence, so a lost packet of either has later ones of the other. */
CASE(many_among_sends)
{
	enum { PAIRS = 16, LENGTH = 3000 };
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	__u64 malformed = read_counter(b, "rx_malformed");
	struct target to = aim_write(a, b);

	for (int round = 0; round < 10; round++) {
		random_fill(a->memory, PAIRS * LENGTH);
		for (int i = 0; i < PAIRS; i++) {
			post_receive(b, 1, 0, 0);
			post_write(a, &to, 2, i * LENGTH, LENGTH);
			post_send(a, &to, 2, 0, 0);
		}
		for (int i = 0; i < 2 * PAIRS; i++)
			expect_completion(a->send_cq, 2, TERN_EFA_OK);
		for (int i = 0; i < PAIRS; i++)
			expect_completion(b->recv_cq, 1, TERN_EFA_OK);
		check(!memcmp(a->memory, b->memory, PAIRS * LENGTH));
	}
	check_eq(read_counter(b, "rx_malformed"), malformed);
}

CASE(a_completion_names_the_writer)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b), back = aim(b, a);
	struct efadv_ah_attr attr;
	struct ibv_wc wc;

	post_receive(b, 1, 0, 0);
	post_write_imm(a, &to, 2, 0, 5000);
	wc = expect_write(b, 1, 2, 5000);
	check_eq(efadv_query_ah(back.ah, &attr, sizeof(attr)), 0);
	check_eq(wc.slid, attr.ahn);
	check_eq(wc.src_qp, a->qp->qp_num);
}

CASE(immediate_data_waits_for_a_receive_and_others_pass_it)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim_write(a, b);
	__u32 seen = 0;

	for (int i = 0; i < 8; i++)
		post_write_imm(a, &to, i, 0, i * 1000);
	post_write(a, &to, 9, 0, 20000);
	expect_completion(a->send_cq, 9, TERN_EFA_OK);
	expect_no_completion(a->send_cq);
	check(read_counter(b, "out_of_buffer") >= 8);

	for (int i = 0; i < 9; i++)
		post_receive(b, 1, 0, 0);
	for (int i = 0; i < 8; i++) {
		seen |= 1 << be32toh(expect_completion(b->recv_cq, 1, TERN_EFA_OK).imm_data);
		check_eq(next_completion(a->send_cq).vendor_err, TERN_EFA_OK);
	}
	check_eq(seen, 0xff);
	expect_no_completion(b->recv_cq);
}

CASE(retries_can_be_limited)
{
	struct node *a = open_node(&port_a, .limited = true, .rnr_retry = 3);
	struct node *b = open_node(&port_b);
	__u64 before = read_counter(b, "out_of_buffer");
	struct target to = aim_write(a, b);

	post_write_imm(a, &to, 1, 0, 30000);
	expect_completion(a->send_cq, 1, TERN_EFA_NOT_READY);
	check_eq(read_counter(b, "out_of_buffer") - before, 4);
	write_and_check(a, b, &to, 30000, true);
}

CASE(unsolicited_ones_take_no_receive)
{
	struct node *a = open_node(&port_a, .memory = MIB);
	struct node *b = open_node(&port_b, .memory = MIB, .depth = 4, .unsolicited = true);
	struct efadv_cq *efa = efadv_cq_from_ibv_cq_ex((struct ibv_cq_ex *)b->recv_cq);
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)b->recv_cq;
	struct target to = aim_write(a, b);

	post_receive(b, 7, 0, 10);
	for (int i = 0; i < 20; i++) {
		post_write_imm(a, &to, i, 0, i * 10000);
		expect_completion(a->send_cq, i, TERN_EFA_OK);
		check_eq(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}), 0);
		check(efadv_wc_is_unsolicited(efa));
		check_eq(ibv_wc_read_opcode(cq), IBV_WC_RECV_RDMA_WITH_IMM);
		check_eq(ibv_wc_read_byte_len(cq), i * 10000);
		check_eq(be32toh(ibv_wc_read_imm_data(cq)), i);
		ibv_end_poll(cq);
	}
	post_send(a, &to, 1, 0, 10);
	expect_completion(b->recv_cq, 7, TERN_EFA_OK);
}

CASE(unsolicited_ones_succeed_only_if_they_can_be_polled)
{
	struct node *a = open_node(&port_a);
	struct node *b = open_node(&port_b, .depth = 16, .unsolicited = true);
	struct target to = aim_write(a, b);

	for (int i = 0; i <= 16; i++) {
		post_write_imm(a, &to, i, 0, 10);
		expect_completion(a->send_cq, i, i < 16 ? TERN_EFA_OK : TERN_EFA_REMOTE_FAULT);
	}
	for (int i = 0; i < 16; i++)
		expect_write(b, 0, i, 10);
}

static void expect_refusal(struct node *a, const struct target *to, size_t offset, __u32 length,
			   enum tern_efa_status status)
{
	post_write(a, to, 1, offset, length);
	expect_completion(a->send_cq, 1, status);
	post_write_imm(a, to, 2, offset, length);
	expect_completion(a->send_cq, 2, status);
}

CASE(refused_ones_change_nothing)
{
	struct node *a = open_node(&port_a, .memory = MIB);
	struct node *b = open_node(&port_b, .memory = MIB / 2), *foreign = open_node(&port_b);
	struct ibv_mr *readable = ibv_reg_mr(b->pd, b->memory, MIB / 2,
					     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
	struct target to = aim_write(a, b), wrong[] = { to, to, to, to, to, to, to };

	wrong[0].rkey ^= 1;
	wrong[1].rkey = readable->rkey;
	wrong[2].memory--;
	wrong[3].qpn = foreign->qp->qp_num;
	aim(foreign, a);
	wrong[4].qpn = 1;
	wrong[5].qkey++;
	wrong[6].qpn = open_node(&port_b, .ud = true, .sibling = b)->qp->qp_num;
	memset(a->memory, 1, MIB);
	for (unsigned int i = 0; i < 2 * ARRAY_SIZE(wrong); i++) {
		note("wrong target %u", i / 2);
		expect_refusal(a, &wrong[i / 2], 0, i % 2 ? 10 : 100000,
			       i / 2 < 4 ? TERN_EFA_BAD_REMOTE_ADDRESS : TERN_EFA_BAD_REMOTE_QP);
	}
	expect_refusal(a, &to, 0, MIB / 2 + 1, TERN_EFA_BAD_REMOTE_ADDRESS);
	to.memory -= MIB - 20000;
	expect_refusal(a, &to, MIB - 20000, 20001, TERN_EFA_BAD_LOCAL_KEY);
	expect_refusal(a, &to, 0, 1024 * MIB + 1, TERN_EFA_BAD_LOCAL_LENGTH);
	check(is_filled(b->memory, 0, MIB / 2));

	to = aim(a, b);
	write_and_check(a, b, &to, 100000, true);
	expect_why("WRITE of 524,289 bytes ends 1 byte past region %#x", to.rkey);
}

CASE(the_target_needs_a_handle_for_the_writer)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b), back;

	memset(a->memory, 1, 10000);
	expect_refusal(a, &to, 0, 10000, TERN_EFA_UNKNOWN_PEER);
	check(is_filled(b->memory, 0, 10000));
	check(read_counter(b, "rx_unknown_peer") > 0);
	back = aim(b, a);
	write_and_check(a, b, &to, 10000, true);
	check_eq(ibv_destroy_ah(back.ah), 0);
	expect_refusal(a, &to, 0, 10, TERN_EFA_UNKNOWN_PEER);
	expect_why("%s %u at %s has no address handle for this device, which a WRITE needs",
		   "\"remote operation error\" (vendor_err 0xe), 4 times: the PD of QP", to.qpn,
		   address_text(&port_b));
	expect_why("QP %u at %s %s", a->qp->qp_num, address_text(&port_a),
		   "may not WRITE here until this QP's PD has an address handle for that GID");
}

CASE(are_flushed_while_they_wait)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b), *other = open_node(&port_a);
	struct target to = aim_write(a, b);

	for (int i = 0; i < 20; i++)
		post_write_imm(a, &to, i, 0, 5000);
	expect_no_completion(a->send_cq);
	set_state(a, IBV_QPS_ERR);
	for (int i = 0; i < 20; i++)
		check_eq(expect_completion(a->send_cq, i, TERN_EFA_FLUSHED).opcode,
			 IBV_WC_RDMA_WRITE);

	usleep(QUIET_MS * 1000);
	to = aim(other, b);
	write_and_check(other, b, &to, 6000, true);
}

/* In turn the writer's QP goes, its region, the target's QP and its region. */
CASE(survive_what_goes_under_them)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	enum tern_efa_status errors[] = {
		0, TERN_EFA_BAD_LOCAL_KEY, TERN_EFA_BAD_REMOTE_QP, TERN_EFA_BAD_REMOTE_ADDRESS,
	};
	struct target to;

	for (int round = 0; round < 8; round++) {
		struct node *from = open_node(&port_a, .memory = MIB, .sibling = a);
		struct node *into = open_node(&port_b, .memory = MIB, .unsolicited = true);
		struct node *victim = round % 4 < 2 ? from : into;

		note("round %d", round);
		to = aim_write(from, into);
		for (int i = 0; i < 16; i++)
			(i % 2 ? post_write : post_write_imm)(from, &to, i, 0, MIB);
		usleep(random_below(5000));
		check_eq(round % 2 ? ibv_dereg_mr(victim->mr) : ibv_destroy_qp(victim->qp), 0);
		if (victim == into)
			memset(into->memory, 1, MIB);
		for (int i = 0; round % 4 && i < 16; i++) {
			struct ibv_wc wc = next_completion(from->send_cq);

			check(!wc.status || wc.vendor_err == errors[round % 4]);
		}
		check(victim == from || is_filled(into->memory, 1, MIB));
	}
	to = aim_write(a, b);
	write_and_check(a, b, &to, 50000, true);
}
