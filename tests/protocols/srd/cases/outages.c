// SPDX-License-Identifier: GPL-2.0-only
/* Peers that fall silent or restart. The devices are da on wa, and db on wb. */
#include "node.h"
#include "why.h"

/* Sends on @interface go nowhere. */
#define MUTE(interface) shell("tc qdisc add dev " interface " root netem loss 100%")
#define UNMUTE(interface) shell("tc qdisc del dev " interface " root")

#define RELINK_A "rdma link del da && rdma link add da type tern-srd netdev wa"
#define RELINK_B "rdma link del db && rdma link add db type tern-srd netdev wb"

static struct node *restart(struct port *port, const char *command)
{
	const char *name = strdup(ibv_get_device_name(port->device));
	struct ibv_device **devices;

	shell(command);
	for (devices = ibv_get_device_list(NULL); *devices; devices++)
		if (!strcmp(ibv_get_device_name(*devices), name))
			port->device = *devices;
	return open_node(port);
}

CASE(restart_of_the_receiver_while_idle)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b);

	exchange(a, b, &to, 10);
	b = restart(&port_b, RELINK_B);
	to = aim(a, b);
	/* A sender allows for a clock that is a sixteenth off. */
	usleep(500000);
	exchange(a, b, &to, 10);
	check_eq(read_counter(a, "sessions_reset"), 1);
}

CASE(restart_of_the_receiver_with_a_message_in_doubt)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b);

	exchange(a, b, &to, 10);
	MUTE("wb");
	post_receive(b, 1, 0, 10);
	post_send(a, &to, 2, 0, 10);
	expect_completion(b->recv_cq, 1, TERN_EFA_OK);
	b = restart(&port_b, RELINK_B);
	UNMUTE("wb");

	expect_completion(a->send_cq, 2, TERN_EFA_ABORTED);
	check_eq(read_counter(b, "rx_no_qp") + read_counter(b, "out_of_buffer"), 0);
	to = aim(a, b);
	exchange(a, b, &to, 10);
	expect_why("(vendor_err 0x8): the device at %s %s", address_text(&port_b),
		   "has restarted or lost its session; the request may have taken effect before that");
}

CASE(restart_of_the_receiver_aborts_only_a_write_that_began)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim_write(a, b);

	/* All but the last packet are placed, and that one finds no receive. */
	post_write_imm(a, &to, 1, 0, 20000);
	expect_no_completion(a->send_cq);
	MUTE("wb");
	b = restart(&port_b, RELINK_B);
	UNMUTE("wb");
	expect_completion(a->send_cq, 1, TERN_EFA_ABORTED);

	to = aim_write(a, b);
	exchange(a, b, &to, 10);
	b = restart(&port_b, RELINK_B);
	to = aim_write(a, b);
	usleep(500000);
	random_fill(a->memory, 20000);
	post_receive(b, 1, 0, 0);
	post_write_imm(a, &to, 2, 0, 20000);
	expect_write(b, 1, 2, 20000);
	check(!memcmp(a->memory, b->memory, 20000));
}

CASE(restart_of_the_sender)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);

	for (int round = 0; round < 2; round++) {
		struct target to = aim(a, b);

		exchange(a, b, &to, 10);
		exchange(a, b, &to, 20);
		a = restart(&port_a, RELINK_A);
	}
}

/* Each SEND starts with its number, which is its id too. The READs among them have @count. */
static void post_numbered(struct node *a, const struct target *to, __u32 count)
{
	for (__u32 i = 0; i < count; i++) {
		memcpy(a->memory + i * sizeof(i), &i, sizeof(i));
		post_send(a, to, i, i * sizeof(i), 1000);
		if (i % 16 == 0)
			post_read(a, to, count, 32 * KIB, 16 * KIB);
	}
}

/* On a slow and rough link. The first round has no session yet, and the others have one. */
CASE(reload_of_the_receiver_at_any_moment)
{
	enum { COUNT = 512 };
	struct node *a = open_node(&port_a, .depth = 2 * COUNT);

	for (int round = 0; round < 6; round++) {
		struct node *old = open_node(&port_b, .depth = COUNT, .memory = MIB), *b;
		unsigned int arrivals[COUNT] = {}, failures = 0;
		struct target to = aim(a, old);
		bool succeeded[COUNT + 1] = {};
		struct ibv_wc wc;

		for (__u32 i = 0; i < COUNT; i++)
			post_receive(old, i, i * 1000, 1000);
		post_numbered(a, &to, COUNT);
		usleep(round * random_below(40000));
		b = restart(&port_b, RELINK_B);

		for (__u32 i = 0; i < COUNT + COUNT / 16; i++) {
			wc = next_completion(a->send_cq);
			check(!wc.status || wc.vendor_err == TERN_EFA_ABORTED ||
			      wc.vendor_err == TERN_EFA_BAD_REMOTE_QP);
			succeeded[wc.wr_id] = !wc.status;
			failures += !!wc.status;
		}
		while (poll_once(old->recv_cq, &wc))
			if (!wc.status)
				arrivals[*(__u32 *)(old->memory + wc.wr_id * 1000) % COUNT]++;
		for (__u32 i = 0; i < COUNT; i++)
			check(arrivals[i] <= 1 && arrivals[i] >= succeeded[i]);
		check(failures);
		to = aim(a, b);
		exchange(a, b, &to, 10);
	}
	check_eq(read_counter(a, "local_ack_timeout_err"), 0);
}

/* Likewise. The old device's packets are still on their way when the new one starts. */
CASE(reload_of_the_sender_at_any_moment)
{
	struct node *a = open_node(&port_a, .depth = 1024), *b = open_node(&port_b);

	for (int round = 0; round < 6; round++) {
		struct target to = aim(a, open_node(&port_b));

		post_numbered(a, &to, 512);
		usleep(round * random_below(40000));
		restart(&port_a, RELINK_A);
		a = open_node(&port_a, .depth = 1024);
		to = aim(a, b);
		exchange(a, b, &to, 10);
		post_read(a, &to, 1, 0, 50000);
		expect_completion(a->send_cq, 1, TERN_EFA_OK);
		check_eq(read_counter(a, "sessions"), 1);
	}
}

/* With a timeout of 2 s. */
CASE(silence_fails_requests_and_is_then_forgotten)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b);

	/* First with no session, and then with one. */
	for (int round = 1; round <= 2; round++) {
		__u64 since = now_ms();

		MUTE("wa");
		post_send(a, &to, 1, 0, 10);
		post_read(a, &to, 1, 0, 10);
		post_write_imm(a, &to, 1, 0, 60000);
		expect_completion(a->send_cq, 1, TERN_EFA_NO_ANSWER);
		check(now_ms() - since >= 2000);
		expect_completion(a->send_cq, 1, TERN_EFA_NO_ANSWER);
		expect_completion(a->send_cq, 1, TERN_EFA_NO_ANSWER);
		UNMUTE("wa");
		exchange(a, b, &to, 20);
	}
	expect_why("3 times: %s %s", address_text(&port_b),
		   "did not answer within 2 s; check that it has an SRD device, and that UDP port 4799 is open at both ends");
	expect_why("3 times: %s stopped answering for 2 s; the request may have taken effect",
		   address_text(&port_b));
}

CASE(silence_of_its_own_port_is_waited_out)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b);

	exchange(a, b, &to, 10);
	shell("ip link set dev wb down");
	post_receive(b, 1, 0, 10);
	post_send(a, &to, 2, 0, 10);
	sleep(3);
	shell("ip link set dev wb up && ip route add 192.0.2.1 dev wb src 192.0.2.2 table 100");
	expect_completion(a->send_cq, 2, TERN_EFA_OK);
	expect_completion(b->recv_cq, 1, TERN_EFA_OK);
}

/* A parked SEND must not wait for a timeout of its own after the one before it. */
CASE(silence_fails_sends_that_wait_for_a_receive)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b);
	__u64 since;

	for (int i = 0; i < 64; i++)
		post_send(a, &to, 1, 0, 10);
	expect_no_completion(a->send_cq);
	MUTE("wa");
	expect_completion(a->send_cq, 1, TERN_EFA_NO_ANSWER);
	since = now_ms();
	for (int i = 1; i < 64; i++)
		expect_completion(a->send_cq, 1, TERN_EFA_NO_ANSWER);
	check(now_ms() - since < 2000);
	UNMUTE("wa");
}

/* With room for one peer for each QP. */
CASE(full_table_refuses_a_new_peer_until_one_goes)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b), nobody = *b;
	struct target to = aim(a, b), nowhere;
	struct port port = port_b;
	__u64 since = now_ms();
	struct ibv_wc wc;

	port.gid.raw[15] += 10;
	nobody.port = &port;
	nowhere = aim(a, &nobody);
	post_send(a, &nowhere, 1, 0, 10);
	post_send(a, &to, 2, 0, 10);
	expect_completion(a->send_cq, 2, TERN_EFA_INTERNAL_ERROR);
	check_eq(read_counter(a, "peers_refused"), 1);
	expect_completion(a->send_cq, 1, TERN_EFA_NO_ANSWER);

	post_receive(b, 1, 0, 10);
	do {
		check(keep_waiting(since, 3 * PATIENCE_MS));
		post_send(a, &to, 2, 0, 10);
		wc = next_completion(a->send_cq);
	} while (wc.status);
	expect_why("\"local QP operation error\" (vendor_err 0x2)*: the QP cannot add %s %s",
		   address_text(&port_b),
		   "as a peer: it has added 1 already, which is tern_srd.max_peers, or the kernel has no memory");
}

/* With an MTU of 9000 here, and of 1500 there. */
CASE(narrow_peer_refuses_at_once)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b);

	post_send(a, &to, 1, 0, b->max_message + 1);
	expect_completion(a->send_cq, 1, TERN_EFA_BAD_REMOTE_LENGTH);
	exchange(a, b, &to, b->max_message);
	post_read(a, &to, 1, 0, 50000);
	expect_completion(a->send_cq, 1, TERN_EFA_OK);
	aim(b, a);
	post_write(a, &to, 1, 0, 50000);
	expect_completion(a->send_cq, 1, TERN_EFA_OK);

	post_send(a, &to, 1, 0, a->max_message);
	expect_completion(a->send_cq, 1, TERN_EFA_BAD_REMOTE_LENGTH);
	shell("ip link set dev wb mtu 9000");
	exchange(a, b, &to, a->max_message);
	expect_why("the SEND has 1,421 bytes, but %s %s", address_text(&port_b),
		   "takes at most 1,420 bytes at its interface's MTU");
}

/* Port B's address is that of a host with release 0.1.0, which need have no QP. */
CASE(release_takes_no_write)
{
	struct node *a = open_node(&port_a, .memory = MIB), release = *a;
	struct target to;

	release.port = &port_b;
	to = aim(a, &release);
	to.qpn = 1;
	for (int i = 0; i < 20; i++) {
		(i % 2 ? post_write : post_write_imm)(a, &to, 1, 0, i * 50000);
		expect_completion(a->send_cq, 1, TERN_EFA_FEATURE_MISMATCH);
		post_send(a, &to, 2, 0, 10);
		expect_completion(a->send_cq, 2, TERN_EFA_BAD_REMOTE_QP);
	}
	check_eq(read_counter(a, "local_ack_timeout_err"), 0);
}

/* Longer than a receiver remembers. */
CASE(long_idleness_needs_no_reset)
{
	struct node *a = open_node(&port_a), *b = open_node(&port_b);
	struct target to = aim(a, b);

	exchange(a, b, &to, 10);
	sleep(35);
	exchange(a, b, &to, 10);
	sleep(65);
	exchange(a, b, &to, 10);
	check_eq(read_counter(a, "sessions"), 3);
	check_eq(read_counter(a, "sessions_reset"), 0);
}
