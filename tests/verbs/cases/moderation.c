// SPDX-License-Identifier: GPL-2.0-only
/* CQ moderation, through libtern. A slow host only makes an event later, which fails no case. */
#include "work.h"

#define LONGEST_US 65535
#define LONGEST_MS 65

static void moderate(struct side *s, __u16 count, __u16 period_us)
{
	struct ibv_modify_cq_attr attr = { IBV_CQ_ATTR_MODERATE, { count, period_us } };

	check_eq(ibv_modify_cq(s->recv_cq, &attr), 0);
}

static struct pair *open_armed(__u16 count, int solicited_only)
{
	struct pair *p = open_pair();

	moderate(&p->b, count, LONGEST_US);
	check_eq(ibv_req_notify_cq(p->b.recv_cq, solicited_only), 0);
	return p;
}

static void take_cq_event(struct side *s, int limit_ms)
{
	struct ibv_cq *cq;
	void *context;

	check(readable(s->channel->fd, limit_ms));
	check_eq(ibv_get_cq_event(s->channel, &cq, &context), 0);
	ibv_ack_cq_events(cq, 1);
}

/* Returns how long the event took, from before the first of @messages was posted. */
static __u64 event_delay(struct pair *p, unsigned int messages)
{
	__u64 start = now_ms();
	struct work w[8];

	for (unsigned int i = 0; i < messages; i++)
		prepare(p, &w[i], SEND, 16 * i, 10);
	run_all(p, w, messages);
	take_cq_event(&p->b, PATIENCE_MS);
	return now_ms() - start;
}

CASE(limits_and_errors)
{
	struct ibv_modify_cq_attr attr = { .moderate = { 2, 2 } };
	struct pair *p = create_pair();
	struct ibv_device_attr_ex device;

	check_eq(ibv_query_device_ex(p->b.context, NULL, &device), 0);
	check_eq(device.cq_mod_caps.max_cq_count, 65535);
	check_eq(device.cq_mod_caps.max_cq_period, LONGEST_US);
	check_eq(ibv_modify_cq(p->b.recv_cq, &attr), EINVAL);
	attr.attr_mask = IBV_CQ_ATTR_RESERVED;
	check_eq(ibv_modify_cq(p->b.recv_cq, &attr), EOPNOTSUPP);
}

CASE(too_few_completions_wait_for_the_period)
{
	for (__u16 count = 0; count <= 4; count += 4) {
		struct pair *p = open_armed(count, 0);

		check(event_delay(p, 3) >= LONGEST_MS - 1);
		transfer(p, SEND, 0, 10);
		check(!readable(p->b.channel->fd, QUIET_MS));
		pair_close(p);
	}
}

CASE(enough_completions_end_the_period)
{
	struct pair *p = open_armed(4, 0);
	__u64 start = now_ms();

	while (event_delay(p, 4) >= LONGEST_MS - 1) {
		check(keep_waiting(start, PATIENCE_MS));
		check_eq(ibv_req_notify_cq(p->b.recv_cq, 0), 0);
	}
	check(!readable(p->b.channel->fd, QUIET_MS));
}

CASE(period_starts_with_the_awaited_completion)
{
	struct pair *p = open_armed(2, 1);
	struct work w;

	for (int i = 0; i < 3; i++)
		transfer(p, SEND, 0, 10);
	check(!readable(p->b.channel->fd, QUIET_MS));
	prepare(p, &w, SEND, 0, 10);
	w.wr.send_flags |= IBV_SEND_SOLICITED;
	run_all(p, &w, 1);
	take_cq_event(&p->b, PATIENCE_MS);
}

CASE(error_is_not_delayed)
{
	struct pair *p = open_armed(100, 0);
	struct work w;

	prepare(p, &w, SEND, 0, 10);
	post_receive(p, &w);
	set_state(&p->b, IBV_QPS_ERR);
	take_cq_event(&p->b, 0);
}

CASE(delayed_event_survives_changes)
{
	struct pair *p = open_armed(100, 0);

	transfer(p, SEND, 0, 10);
	check_eq(ibv_resize_cq(p->b.recv_cq, 500), 0);
	take_cq_event(&p->b, PATIENCE_MS);

	check_eq(ibv_req_notify_cq(p->b.recv_cq, 0), 0);
	transfer(p, SEND, 0, 10);
	moderate(&p->b, 100, 0);
	take_cq_event(&p->b, 0);

	/* Without a period, the count means nothing. */
	check_eq(ibv_req_notify_cq(p->b.recv_cq, 0), 0);
	event_delay(p, 1);
}

CASE(cq_goes_with_an_event_delayed)
{
	struct pair *p = open_armed(100, 0);

	transfer(p, SEND, 0, 10);
	pair_close(p);
	usleep(2 * LONGEST_US);
}

CASE(every_arming_gets_its_event)
{
	struct pair *p = open_pair();

	for (int round = 0; round < 100; round++) {
		note("round %d", round);
		moderate(&p->b, random_below(8), random_below(300));
		check_eq(ibv_req_notify_cq(p->b.recv_cq, 0), 0);
		event_delay(p, 1 + random_below(8));
	}
	check(!readable(p->b.channel->fd, QUIET_MS));
}
