// SPDX-License-Identifier: GPL-2.0-only
/* Through libtern: the extended CQ's polling loop, its fields, and its timestamps. */
#include <time.h>

#include "own_queues.h"

#define TIMESTAMPS \
	(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)

static struct ibv_cq_ex *cq;

static struct pair *open_extended(__u32 depth, __u64 fields)
{
	struct pair *p = create_pair();
	struct ibv_cq_init_attr_ex attr = { .cqe = depth, .channel = p->a.channel,
					    .wc_flags = IBV_WC_STANDARD_FLAGS | fields };

	cq = ibv_create_cq_ex(p->a.context, &attr);
	return reopen_with(p, p->a.pd, ibv_cq_ex_to_cq(cq));
}

static void post_write(struct pair *p, __u64 id)
{
	struct work w;

	prepare(p, &w, WRITE, 0, 64);
	w.wr.wr_id = id;
	post(p, &w);
}

/* The stock rxe provider before rdma-core 55 repeats completions in this loop. */
CASE(the_usual_loop_gives_each_completion_once)
{
	struct pair *p = open_extended(4, 0);
	__u64 next = 0;

	for (__u64 posted = 0; posted < 30;) {
		for (int count = 1 + posted % 4; count; count--)
			post_write(p, posted++);
		while (next < posted) {
			start_polling(cq);
			do {
				check_eq(cq->wr_id, next++);
				check_eq(cq->status, IBV_WC_SUCCESS);
				check_eq(ibv_wc_read_opcode(cq), IBV_WC_RDMA_WRITE);
				check_eq(ibv_wc_read_qp_num(cq), p->a.qp->qp_num);
			} while (!ibv_next_poll(cq));
			ibv_end_poll(cq);
		}
		check_eq(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}), ENOENT);
	}
}

/* The CQ has one slot, which must be free for the next completion while this one is read. */
CASE(a_program_may_post_and_arm_inside_the_loop)
{
	struct pair *p = open_extended(1, 0);

	check_eq(cq->cqe, 1);
	post_write(p, 1);
	start_polling(cq);
	check_eq(ibv_req_notify_cq(ibv_cq_ex_to_cq(cq), 0), 0);
	post_write(p, 2);
	check(readable(p->a.channel->fd, PATIENCE_MS));
	check_eq(cq->wr_id, 1);
	check_eq(ibv_next_poll(cq), 0);
	check_eq(cq->wr_id, 2);
	ibv_end_poll(cq);
	expect_no_event(&p->a);
}

CASE(a_cq_has_the_room_that_mlx5_and_rxe_give)
{
	struct pair *p = open_extended(8, 0);

	check(cq->cqe >= 15);
	for (int id = 0; id < 15; id++)
		post_write(p, id);
	check_eq(ibv_resize_cq(p->a.send_cq, 8), 0);
	check(cq->cqe >= 15);
	for (int id = 0; id < 15; id++)
		expect_completion(p->a.send_cq, id, IBV_WC_SUCCESS);
}

CASE(what_is_not_offered_is_refused)
{
	struct ibv_context *context = create_pair()->a.context;
	struct ibv_cq_init_attr_ex tags = { .cqe = 1, .wc_flags = IBV_WC_EX_WITH_TM_INFO };
	struct ibv_cq_init_attr_ex overrun = { .cqe = 1, .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
					       .flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN };
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RESERVED };

	check(!ibv_create_cq_ex(context, &tags) && errno == EOPNOTSUPP);
	check(!ibv_create_cq_ex(context, &overrun) && errno == EOPNOTSUPP);
	check(!ibv_create_cq(context, 0, NULL, NULL, 0) && errno == EINVAL);
	check(!ibv_create_cq(context, -1, NULL, NULL, 0) && errno == EINVAL);
	check(!ibv_create_cq(context, 1, NULL, NULL, context->num_comp_vectors) && errno == EINVAL);
	check_eq(ibv_query_rt_values_ex(context, &values), EINVAL);
}

static __u64 device_time(struct ibv_context *context)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };

	check_eq(ibv_query_rt_values_ex(context, &values), 0);
	check_eq(values.comp_mask, IBV_VALUES_MASK_RAW_CLOCK);
	return values.raw_clock.tv_sec * 1000000000ULL + values.raw_clock.tv_nsec;
}

static __u64 time_by(clockid_t clock)
{
	struct timespec now;

	check_eq(clock_gettime(clock, &now), 0);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* The program reads the completion late, so a time that was taken by the poll would not do. */
CASE(timestamps_give_the_time_of_completion)
{
	struct pair *p = open_extended(8, TIMESTAMPS);
	struct ibv_device_attr_ex attr;

	check_eq(ibv_query_device_ex(p->a.context, NULL, &attr), 0);
	check_eq(attr.hca_core_clock, 1000000);
	check_eq(attr.completion_timestamp_mask, UINT64_MAX);

	for (int lap = 0; lap < 4; lap++) {
		__u64 wall_before = time_by(CLOCK_REALTIME), before = device_time(p->a.context);
		__u64 wall_after, after;
		struct ibv_cq *notified;
		void *unused;

		check_eq(ibv_req_notify_cq(ibv_cq_ex_to_cq(cq), 0), 0);
		post_write(p, lap);
		check_eq(ibv_get_cq_event(p->a.channel, &notified, &unused), 0);
		after = device_time(p->a.context);
		wall_after = time_by(CLOCK_REALTIME);
		if (lap == 1)
			check_eq(ibv_resize_cq(notified, 100), 0);

		start_polling(cq);
		check(ibv_wc_read_completion_ts(cq) >= before);
		check(ibv_wc_read_completion_ts(cq) <= after);
		check(ibv_wc_read_completion_wallclock_ns(cq) >= wall_before);
		check(ibv_wc_read_completion_wallclock_ns(cq) <= wall_after);
		ibv_end_poll(cq);
	}
}

CASE(the_clock_ticks_at_its_stated_rate)
{
	struct ibv_context *context = create_pair()->a.context;
	__u64 outer = time_by(CLOCK_MONOTONIC), ticks = device_time(context);

	usleep(20000);
	ticks = device_time(context) - ticks;
	check(ticks >= 20000000 && ticks <= time_by(CLOCK_MONOTONIC) - outer);
}
