// SPDX-License-Identifier: GPL-2.0-only
/* A request that cannot be carried out fails alone, and holds up no other. */
#include "node.h"
#include "why.h"

CASE(a_message_waits_for_its_receive_and_others_pass_it)
{
	struct node *a = open_node(&port_a), *late = open_node(&port_b), *b = open_node(&port_b);
	struct target waiting = aim(a, late), to = aim(a, b);

	post_send(a, &waiting, 9, 2000, 10);
	/* More than the numbers that can be open at once. */
	for (int i = 0; i < 1100; i++)
		exchange(a, b, &to, 8);
	check(read_counter(a, "rnr_nak_retry_err") > 0);

	post_receive(late, 1, 0, 10);
	post_receive(late, 2, 0, 10);
	expect_completion(a->send_cq, 9, TERN_EFA_OK);
	expect_completion(late->recv_cq, 1, TERN_EFA_OK);
	expect_no_completion(late->recv_cq);
}

CASE(retries_can_be_limited)
{
	struct node *b = open_node(&port_b);

	for (__u8 retries = 0; retries < 7; retries += 3) {
		struct node *a = open_node(&port_a, .limited = true, .rnr_retry = retries);
		__u64 before = read_counter(b, "out_of_buffer");
		struct target to = aim(a, b);

		post_send(a, &to, 1, 0, 10);
		expect_completion(a->send_cq, 1, TERN_EFA_NOT_READY);
		check_eq(read_counter(b, "out_of_buffer") - before, retries + 1);
		exchange(a, b, &to, 10);
	}
	expect_why("%s %u at %s had no receive posted, and rnr_retry is 3",
		   "SEND failed with \"RNR retry counter exceeded\" (vendor_err 0xa): QP",
		   b->qp->qp_num, address_text(&port_b));
}

CASE(a_wrong_destination)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct node *ud = open_node(&port_b, .ud = true);
	struct target to = aim(a, b), wrong[] = { to, to, aim(a, ud) };

	wrong[0].qpn = 1;
	wrong[1].qkey++;
	post_receive(ud, 0, 0, 100);
	for (unsigned int i = 0; i < ARRAY_SIZE(wrong); i++) {
		post_send(a, &wrong[i], i, 0, 10);
		expect_completion(a->send_cq, i, TERN_EFA_BAD_REMOTE_QP);
		post_read(a, &wrong[i], i, 0, 10);
		expect_completion(a->send_cq, i, TERN_EFA_BAD_REMOTE_QP);
	}
	exchange(a, b, &to, 10);
	expect_why("* failed with \"remote invalid RD request\" (vendor_err 0x9)*: %s %s",
		   address_text(&port_b),
		   "has no SRD QP 1 that is ready to receive and has Q_Key 0x1234abcd");
	expect_why("2 times: QP %u at %s did not send this QP's Q_Key, 0x1234abcd",
		   a->qp->qp_num, address_text(&port_a));
	expect_why("QP %u at %s is of type SRD, but this QP is of type UD", a->qp->qp_num,
		   address_text(&port_a));
}

CASE(a_receive_that_is_short_or_has_no_key)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b);

	post_receive(b, 1, 0, 9);
	post_send(a, &to, 2, 0, 10);
	expect_completion(a->send_cq, 2, TERN_EFA_BAD_REMOTE_LENGTH);
	expect_completion(b->recv_cq, 1, TERN_EFA_BAD_LOCAL_LENGTH);

	post_receive(b, 1, b->options.memory - 9, 10);
	post_send(a, &to, 2, 0, 10);
	expect_completion(a->send_cq, 2, TERN_EFA_REMOTE_FAULT);
	expect_completion(b->recv_cq, 1, TERN_EFA_BAD_LOCAL_KEY);
	exchange(a, b, &to, 10);
	expect_why("%s",
		   "the receive failed with \"local length error\" (vendor_err 0x6): the message has 10 bytes, but the receive has room for 9 bytes");
	expect_why("%s %u at %s holds",
		   "(vendor_err 0xb): the SEND has 10 bytes, which is more than the receive of QP",
		   to.qpn, address_text(&port_b));
	expect_why("(vendor_err 0x5): SGE 0 of 10 bytes ends 1 byte past region %#x", b->mr->lkey);
	expect_why("\"bad response error\" (vendor_err 0xc): QP %u at %s %s", to.qpn,
		   address_text(&port_b),
		   "could not use its receive, or its CQ was full; ask why at the peer");
}

CASE(a_datagram_that_is_too_long_leaves_the_receive)
{
	struct node *a = open_node(&port_a, .ud = true), *b = open_node(&port_b, .ud = true);
	struct target to = aim(a, b);

	post_receive(b, 1, 0, GRH_SIZE + 9);
	post_send(a, &to, 2, 0, 10);
	expect_no_completion(b->recv_cq);
	post_send(a, &to, 3, 0, 9);
	check_eq(expect_completion(b->recv_cq, 1, TERN_EFA_OK).byte_len, GRH_SIZE + 9);
	check_eq(read_counter(b, "rx_unreliable_dropped"), 1);
	post_send(a, &to, 4, 0, 9);
	expect_why("no receive was posted for a datagram from QP %u at %s", a->qp->qp_num,
		   address_text(&port_a));
	expect_why("%s",
		   "a packet was dropped: the datagram has 10 bytes and needs 40 more for the GRH, but the receive has room for 49 bytes");
}

CASE(a_read_with_two_bad_keys_reports_the_remote_one)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target from = aim(a, b);

	from.rkey ^= 1;
	post_read(a, &from, 1, a->options.memory - 9, 10);
	expect_completion(a->send_cq, 1, TERN_EFA_BAD_REMOTE_ADDRESS);
}

CASE(local_memory_or_a_handle_that_is_not_its_own)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b, .memory = MIB);
	struct target to = aim(a, b), foreign = aim(open_node(&port_a), b);

	post_send(a, &to, 1, a->options.memory - 9, 10);
	expect_completion(a->send_cq, 1, TERN_EFA_BAD_LOCAL_KEY);
	post_read(a, &to, 1, a->options.memory - 9, 10);
	expect_completion(a->send_cq, 1, TERN_EFA_BAD_LOCAL_KEY);
	post_send(a, &foreign, 1, 0, 10);
	expect_completion(a->send_cq, 1, TERN_EFA_BAD_AH);
	exchange(a, b, &to, 10);
	expect_why("(vendor_err 0x5), 2 times: SGE 0 of 10 bytes ends 1 byte past region %#x",
		   a->mr->lkey);
}

CASE(a_read_without_the_right)
{
	struct node *a = open_node(&port_a, .memory = MIB);
	struct node *b = open_node(&port_b, .memory = MIB / 2);
	struct ibv_mr *private = ibv_reg_mr(b->pd, b->memory, KIB, IBV_ACCESS_LOCAL_WRITE);
	struct target from = aim(a, b), wrong[] = { from, from, from };

	wrong[0].rkey ^= 1;
	wrong[1].rkey = private->rkey;
	wrong[2].qpn = open_node(&port_b)->qp->qp_num;
	memset(b->memory, 1, KIB);
	for (unsigned int i = 0; i < ARRAY_SIZE(wrong); i++) {
		post_read(a, &wrong[i], i, 0, 10);
		expect_completion(a->send_cq, i, TERN_EFA_BAD_REMOTE_ADDRESS);
		check_eq(a->memory[0], 0);
	}
	post_read(a, &from, 1, 0, MIB);
	expect_completion(a->send_cq, 1, TERN_EFA_BAD_REMOTE_ADDRESS);
	post_read(a, &from, 1, 0, MIB / 2);
	expect_completion(a->send_cq, 1, TERN_EFA_OK);
	expect_why("%s %#x lacks",
		   "a packet was dropped: READ needs IBV_ACCESS_REMOTE_READ, which region",
		   private->rkey);
	expect_why("%s %p with key %#x; %s",
		   "(vendor_err 0x7): the peer refused READ of 10 bytes at address", b->memory,
		   private->rkey,
		   "check the key, its range and its rights, or ask why at the peer");
}

CASE(a_qp_in_error_flushes_and_its_messages_stop)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b), *other = open_node(&port_a);
	struct target to = aim(a, b);

	post_receive(a, 7, 0, 10);
	for (int i = 0; i < 20; i++)
		post_send(a, &to, i, 0, 10);
	expect_no_completion(a->send_cq);
	set_state(a, IBV_QPS_ERR);
	for (int i = 0; i < 20; i++)
		expect_completion(a->send_cq, i, TERN_EFA_FLUSHED);
	expect_completion(a->recv_cq, 7, TERN_EFA_FLUSHED);

	usleep(QUIET_MS * 1000);
	to = aim(other, b);
	exchange(other, b, &to, 100);

	/* The provider takes a late receive only if it has not heard of the failure. */
	a->qp->state = IBV_QPS_RTS;
	usleep(2 * QUIET_MS * 1000);
	post_receive(a, 8, 0, 10);
	expect_completion(a->recv_cq, 8, TERN_EFA_FLUSHED);
	expect_why("a request was flushed, 22 times: the QP had been moved to the ERR state, *");
	expect_no_why("failed*");
}

CASE(qps_go_with_requests_in_flight)
{
	struct node *b = open_node(&port_b, .memory = MIB), *a = open_node(&port_a);
	struct target to;

	for (int round = 0; round < 12; round++) {
		struct node *brief = open_node(&port_a, .memory = MIB, .sibling = a);

		to = aim(brief, b);
		to.qkey += round % 2;
		for (int i = 0; i < 32; i++) {
			post_read(brief, &to, i, 0, MIB);
			post_send(brief, &to, i, 0, 1000);
		}
		usleep(random_below(20000));
		check_eq(ibv_destroy_qp(brief->qp), 0);
		check_eq(ibv_dereg_mr(brief->mr), 0);
	}
	b = open_node(&port_b);
	to = aim(a, b);
	exchange(a, b, &to, 100);
	post_read(a, &to, 1, 0, 50000);
	expect_completion(a->send_cq, 1, TERN_EFA_OK);
}

CASE(a_long_wait_for_a_receive_is_noted_at_both_ends)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b);

	post_send(a, &to, 1, 0, 10);
	expect_why("%s %u of %s, so the request keeps being retried",
		   "note*: no receive has been posted for * s at QP", to.qpn,
		   address_text(&port_b));
	expect_why("note*: no receive has been posted for * s, while QP %u at %s is trying to send",
		   a->qp->qp_num, address_text(&port_a));
	post_receive(b, 2, 0, 10);
	expect_completion(a->send_cq, 1, TERN_EFA_OK);
	expect_no_why("failed*");
}

CASE(a_bad_address_length_or_state_is_explained)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct node *ud = open_node(&port_a, .ud = true);
	struct ibv_ah_attr attr = { .port_num = 1, .is_global = 1, .grh.dgid.raw = { 0xff, 2 } };
	struct target to = aim(a, b), ud_to = aim(ud, b);

	check(!ibv_create_ah(a->pd, &attr));
	attr.is_global = 0;
	check(!ibv_create_ah(a->pd, &attr));
	post_send(ud, &ud_to, 1, 0, ud->max_message + 1);
	expect_completion(ud->send_cq, 1, TERN_EFA_BAD_LOCAL_LENGTH);
	set_state(b, IBV_QPS_ERR);
	post_send(a, &to, 1, 0, 10);
	expect_completion(a->send_cq, 1, TERN_EFA_BAD_REMOTE_QP);

	expect_why("%s %s",
		   "EINVAL: ff02:: is not a unicast address of the same family as the device's GID,",
		   address_text(&port_a));
	expect_why("EINVAL: an SRD address handle needs is_global, and the peer's GID in grh.dgid");
	expect_why("%s",
		   "the SEND has * bytes, but must fit in one packet, which holds * bytes at the interface's MTU");
	expect_why("%s",
		   "the QP failed: one of its send requests failed, with the reason SRD_SEND_TOO_LONG");
	expect_why("QP %u at %s sent to this QP, which is in ERR and cannot receive",
		   a->qp->qp_num, address_text(&port_a));
}
