// SPDX-License-Identifier: GPL-2.0-only
/* Injected faults. On SRD a request fails alone, and its QP goes on. */
#include <stdio.h>

#include "node.h"

static void add_rule(const char *rule)
{
	char command[200];

	snprintf(command, sizeof(command), "exec ternctl inject %s pid %d >/dev/null", rule,
		 getpid());
	shell(command);
}

CASE(requests_fail_alone)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim_write(a, b);
	__u64 refused = read_counter(b, "resp_remote_access_errors");

	add_rule("fail write,read rem_access_err count 2");
	add_rule("fail send resp_timeout_err nth 2");
	memset(a->memory, 1, 100);
	memset(b->memory, 2, 100);
	post_write(a, &to, 1, 0, 100);
	expect_completion(a->send_cq, 1, TERN_EFA_BAD_REMOTE_ADDRESS);
	post_read(a, &to, 2, 0, 100);
	expect_completion(a->send_cq, 2, TERN_EFA_BAD_REMOTE_ADDRESS);
	check(is_filled(a->memory, 1, 100) && is_filled(b->memory, 2, 100));
	check_eq(read_counter(b, "resp_remote_access_errors") - refused, 2);

	exchange(a, b, &to, 10);
	post_send(a, &to, 3, 0, 10);
	expect_completion(a->send_cq, 3, TERN_EFA_NO_ANSWER);
	exchange(a, b, &to, 10);
}

CASE(receives_fail_or_are_withheld)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b);
	__u64 before = read_counter(a, "rnr_nak_retry_err");

	add_rule("rnr count 2");
	add_rule("fail recv loc_len_err nth 2");
	exchange(a, b, &to, 10);
	check_eq(read_counter(a, "rnr_nak_retry_err") - before, 2);
	post_receive(b, 1, 0, 100);
	post_send(a, &to, 1, 0, 10);
	expect_completion(b->recv_cq, 1, TERN_EFA_BAD_LOCAL_LENGTH);
	expect_completion(a->send_cq, 1, TERN_EFA_BAD_REMOTE_LENGTH);
	exchange(a, b, &to, 10);
}

CASE(an_outage_and_a_fatal_error)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b);

	add_rule("port-down dev db");
	post_receive(b, 1, 0, 100);
	post_send(a, &to, 1, 0, 10);
	expect_no_completion(b->recv_cq);
	shell("exec ternctl inject port-up");
	expect_completion(b->recv_cq, 1, TERN_EFA_OK);
	expect_completion(a->send_cq, 1, TERN_EFA_OK);

	add_rule("device-fatal nth 1");
	post_send(a, &to, 2, 0, 10);
	expect_completion(a->send_cq, 2, TERN_EFA_FLUSHED);
	check(!ibv_alloc_pd(a->context) && errno == EIO);
	shell("exec ternctl inject revive");
	check(ibv_alloc_pd(a->context));
}
