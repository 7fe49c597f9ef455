// SPDX-License-Identifier: GPL-2.0-only
/* What injected faults of packets do to traffic. Each case adds its own rules, for its own QPs. */
#include <stdio.h>

#include "ethernet.h"
#include "work.h"

#define LENGTH 100
#define ALPHABET "abcdefghijklmnop"
#define LETTERS (sizeof(ALPHABET) - 1)

enum direction { OUT, IN };

/* The rule selects what A's QP sends, or what B's QP receives. It replaces any other rule. */
static void set_rule(struct pair *p, enum direction way, const char *fault, const char *schedule)
{
	const struct side *s = way == OUT ? &p->a : &p->b;
	const char *word = way == OUT ? "out" : "in";

	note("%s %s %s", fault, word, schedule);
	run_command("ternctl inject clear && ternctl inject %s %s dev %s qp %u %s >/dev/null",
		    fault, word, s->port->device->name, s->qp->qp_num, schedule);
}

static struct pair *open_datagram_pair(void)
{
	struct pair *p = open_pair(.type = IBV_QPT_UD, .depth = 64);

	transfer(p, SEND, 0, LENGTH);
	return p;
}

/* Sends a datagram that is filled with each letter, all with one doorbell. */
static void send_letters(struct pair *p)
{
	struct work w[LETTERS];

	for (size_t i = 0; i < 2 * LETTERS; i++) {
		prepare(p, w, SEND, i * 2 * LENGTH, LENGTH);
		w->recv.wr_id = w->recv_sge->addr + GRH_SIZE;
		post_receive(p, w);
	}
	for (size_t i = 0; i < LETTERS; i++) {
		prepare(p, &w[i], SEND, i * LENGTH, LENGTH);
		memset(p->a.memory + i * LENGTH, ALPHABET[i], LENGTH);
	}
	check_eq(try_post(p, w, LETTERS), 0);
	for (size_t i = 0; i < LETTERS; i++)
		expect_completion(p->a.send_cq, w[i].wr.wr_id, IBV_WC_SUCCESS);
}

/* Returns the letters that arrive: at least @count, and any that follow soon. */
static char *receive_letters(struct pair *p, size_t count)
{
	char *letters = calloc(2 * LETTERS + 1, 1);
	__u64 last = now_ms();
	struct ibv_wc wc;
	size_t got = 0;

	do {
		while (ibv_poll_cq(p->b.recv_cq, 1, &wc)) {
			const char *bytes = (char *)(uintptr_t)wc.wr_id;

			check_eq(wc.status, IBV_WC_SUCCESS);
			check_eq(wc.byte_len, GRH_SIZE + LENGTH);
			check_eq(wc.src_qp, p->a.qp->qp_num);
			check(!memcmp(bytes, bytes + 1, LENGTH - 1));
			letters[got++] = *bytes;
			last = now_ms();
		}
	} while (keep_waiting(last, got < count ? PATIENCE_MS : QUIET_MS / 3));
	return letters;
}

static char *letters_under(enum direction way, const char *fault, const char *schedule,
			   size_t count)
{
	struct pair *p = open_datagram_pair();

	set_rule(p, way, fault, schedule);
	send_letters(p);
	return receive_letters(p, count);
}

static void expect_letters(const char *got, const char *wanted)
{
	if (strcmp(got, wanted))
		fail("\"%s\" arrived, and not \"%s\"", got, wanted);
}

CASE(chosen_datagrams_are_dropped)
{
	for (enum direction d = OUT; d <= IN; d++)
		expect_letters(letters_under(d, "drop send", "every 4", 12), "abcefgijkmno");
}

CASE(chosen_datagrams_are_damaged_and_counted)
{
	for (enum direction d = OUT; d <= IN; d++) {
		__u64 before = hw_counter(port_b.device, "rx_icrc_encapsulated");

		expect_letters(letters_under(d, "damage", "every 2", 8), "acegikmo");
		check_eq(hw_counter(port_b.device, "rx_icrc_encapsulated") - before, 8);
	}
}

CASE(chosen_datagrams_are_overtaken)
{
	for (enum direction d = OUT; d <= IN; d++)
		expect_letters(letters_under(d, "delay 200ms", "every 5", 16), "abcdfghiklmnpejo");
}

static int compare_letters(const void *a, const void *b)
{
	return *(const char *)a - *(const char *)b;
}

CASE(chosen_datagrams_come_twice)
{
	for (enum direction d = OUT; d <= IN; d++) {
		char *got = letters_under(d, "repeat", "nth 3", 17);

		qsort(got, strlen(got), 1, compare_letters);
		expect_letters(got, "abccdefghijklmnop");
	}
}

CASE(the_seed_chooses_the_packets)
{
	char *first = letters_under(OUT, "drop", "probability 50% seed 7", 1);

	check(strlen(first) < LETTERS);
	expect_letters(letters_under(OUT, "drop", "probability 50% seed 7", strlen(first)), first);
	check(strcmp(letters_under(OUT, "drop", "probability 50% seed 8", 1), first));
}

CASE(delayed_datagrams_outlive_their_sender_and_their_rule)
{
	struct pair *p = open_datagram_pair();
	struct ibv_qp gone = *p->a.qp;

	set_rule(p, OUT, "delay 300ms", "");
	send_letters(p);
	check_eq(ibv_destroy_qp(p->a.qp), 0);
	p->a.qp = &gone;
	run_command("ternctl inject clear");
	expect_letters(receive_letters(p, LETTERS), ALPHABET);
}

/* This leaves the delay lines full, for the test that removes their devices. */
CASE(flood_of_delayed_datagrams)
{
	for (enum direction d = OUT; d <= IN; d++) {
		struct pair *p = open_datagram_pair();
		struct work w[50];

		set_rule(p, d, "delay 10s", "");
		for (int round = 0; round < 90; round++) {
			for (size_t i = 0; i < ARRAY_SIZE(w); i++)
				prepare(p, &w[i], SEND, 0, LENGTH);
			check_eq(try_post(p, w, ARRAY_SIZE(w)), 0);
			for (size_t i = 0; i < ARRAY_SIZE(w); i++)
				expect_completion(p->a.send_cq, w[i].wr.wr_id, IBV_WC_SUCCESS);
		}
	}
}

static struct pair *open_reliable_pair(void)
{
	/* The timeout is 67 ms. */
	return with_bursts(open_pair(.memory = MIXED_MEMORY, .timeout = 14));
}

CASE(one_packet_in_the_middle_of_a_write)
{
	static const char * const effects[][2] = {
		{ "drop write", "out_of_sequence" },
		{ "delay 20ms write", "out_of_sequence" },
		{ "repeat write", "duplicate_request" },
		{ "damage write", "rx_icrc_encapsulated" },
	};
	struct pair *p = open_reliable_pair();

	for (enum direction d = OUT; d <= IN; d++) {
		for (size_t i = 0; i < ARRAY_SIZE(effects); i++) {
			const struct side *s = d == OUT ? &p->a : &p->b;
			__u64 faults = read_counter(s, "injected_packet_faults");
			__u64 effect = read_counter(&p->b, effects[i][1]);

			set_rule(p, d, effects[i][0], "nth 7");
			transfer(p, WRITE, 0, 14 * MTU);
			note("%s, direction %d", effects[i][0], d);
			check_eq(read_counter(s, "injected_packet_faults") - faults, 1);
			check(read_counter(&p->b, effects[i][1]) > effect);
		}
	}
}

/* The rules hit requests, responses and ACKs, as they leave and as they arrive. */
CASE(mixed_requests_keep_their_data)
{
	static const char * const faults[] = { "drop", "delay 2ms", "repeat", "damage" };

	run_command("ternctl inject clear");
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		struct pair *p = open_reliable_pair();
		__u64 before = read_counter(&p->b, "injected_packet_faults");

		run_command("ternctl inject %s out type rc probability 2%% >/dev/null", faults[i]);
		run_command("ternctl inject %s in type rc probability 2%% >/dev/null", faults[i]);
		run_mixed(p, 4);
		check(read_counter(&p->b, "injected_packet_faults") > before);
		run_command("ternctl inject clear");
	}
}

CASE(bystanders_are_untouched)
{
	struct pair *victim = open_pair(.memory = MIXED_MEMORY + MTU);
	struct pair *bystander = pair_sibling(victim);
	struct ibv_wc wc;
	struct work w;
	__u64 before;

	for (enum direction d = OUT; d <= IN; d++) {
		set_rule(victim, d, "drop", "");
		before = read_counter(d == OUT ? &victim->a : &victim->b, "injected_packet_faults");
		run_mixed(bystander, 2);
		check_eq(read_counter(d == OUT ? &victim->a : &victim->b, "injected_packet_faults"),
			 before);
	}
	prepare(victim, &w, WRITE, MIXED_MEMORY, MTU);
	post(victim, &w);
	run_mixed(bystander, 2);
	check_eq(ibv_poll_cq(victim->a.send_cq, 1, &wc), 0);
	run_command("ternctl inject clear");
	model(victim, &w);
	expect_success(victim, &w);
	expect_memory(victim);
}

CASE(rnic_stream_waits_for_a_delayed_frame)
{
	for (enum direction d = OUT; d <= IN; d++) {
		struct pair *p = open_pair(.memory = MIXED_MEMORY);
		__u64 start;

		set_rule(p, d, "delay 100ms send", "nth 1");
		start = now_ms();
		transfer(p, SEND, 0, LENGTH);
		check(now_ms() - start >= 100);
		set_rule(p, d, "delay 1ms", "every 5");
		run_mixed(p, 2);
		pair_close(p);
	}
}

CASE(rnic_stream_ends_at_a_damaged_frame)
{
	for (enum direction d = OUT; d <= IN; d++) {
		struct pair *p = open_pair();
		__u64 before = read_counter(&p->b, "rx_bad_crc");
		struct work w;

		set_rule(p, d, "damage send", "nth 2");
		transfer(p, SEND, 0, LENGTH);
		prepare(p, &w, SEND, 0, LENGTH);
		post_receive(p, &w);
		post(p, &w);
		expect_completion(p->b.recv_cq, w.recv.wr_id, IBV_WC_WR_FLUSH_ERR);
		expect_state(&p->a, IBV_QPS_ERR);
		expect_memory(p);
		check_eq(read_counter(&p->b, "rx_bad_crc") - before, 1);
	}
}
