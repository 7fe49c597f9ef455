// SPDX-License-Identifier: GPL-2.0-only
/* EFA's counters, on devices that are new. */
#include "node.h"

CASE(requests_are_counted_as_on_efa)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct node *ud_a = open_node(&port_a, .ud = true), *ud_b = open_node(&port_b, .ud = true);
	struct target to = aim(a, b), ud_to = aim(ud_a, ud_b), wrong = to;

	exchange(a, b, &to, 100);
	exchange(ud_a, ud_b, &ud_to, 20);
	post_read(a, &to, 1, 0, 5000);
	expect_completion(a->send_cq, 1, TERN_EFA_OK);
	check_eq(read_counter(b, "rx_drops"), 0);

	wrong.qkey++;
	post_send(a, &wrong, 1, 0, 3);
	expect_completion(a->send_cq, 1, TERN_EFA_BAD_REMOTE_QP);
	check_eq(read_counter(b, "rx_drops"), 1);
	post_read(a, &wrong, 1, 0, 3);
	expect_completion(a->send_cq, 1, TERN_EFA_BAD_REMOTE_QP);

	check_eq(read_counter(a, "send_wrs"), 2);
	check_eq(read_counter(a, "send_bytes"), 120);
	check_eq(read_counter(b, "recv_wrs"), 2);
	check_eq(read_counter(b, "recv_bytes"), 120);
	check_eq(read_counter(a, "rdma_read_wrs"), 1);
	check_eq(read_counter(a, "rdma_read_bytes"), 5000);
	check_eq(read_counter(a, "rdma_read_wr_err"), 1);
	check_eq(read_counter(b, "rdma_read_resp_bytes"), 5000);

	aim(b, a);
	post_write(a, &to, 1, 0, 7000);
	expect_completion(a->send_cq, 1, TERN_EFA_OK);
	post_write(a, &wrong, 1, 0, 3);
	expect_completion(a->send_cq, 1, TERN_EFA_BAD_REMOTE_QP);
	check_eq(read_counter(a, "rdma_write_wrs"), 1);
	check_eq(read_counter(a, "rdma_write_bytes"), 7000);
	check_eq(read_counter(a, "rdma_write_wr_err"), 1);
	check_eq(read_counter(b, "rdma_write_recv_bytes"), 7000);
	check_eq(read_counter(b, "rx_write_requests"), 1);
}
