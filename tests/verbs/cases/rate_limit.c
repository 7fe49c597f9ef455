// SPDX-License-Identifier: GPL-2.0-only
/* Rate limits, through libtern. The cases check only that a QP is never too fast, and finishes. */
#include "work.h"

/* At this rate in kb/s, one full packet takes about as long as a case may wait. */
#define CRAWL 1

/* An RNIC's frame fills a TCP segment. */
#define LONGEST_PACKET (iwarp ? 1500 : MTU)

static int try_limit(struct side *s, __u32 kbps, __u32 burst)
{
	return ibv_modify_qp_rate_limit(s->qp, &(struct ibv_qp_rate_limit_attr){ kbps, burst });
}

static void limit(struct side *s, __u32 kbps, __u32 burst)
{
	check_eq(try_limit(s, kbps, burst), 0);
}

static __u32 limit_of(struct side *s)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	check_eq(ibv_query_qp(s->qp, &attr, IBV_QP_RATE_LIMIT, &init), 0);
	return attr.rate_limit;
}

/* Sends @count messages on a QP that has this limit. A kb/s is a bit in each millisecond. */
static void expect_paced(struct pair *p, enum ibv_wr_opcode opcode, unsigned int count,
			 __u32 length, __u32 kbps, __u32 burst)
{
	__u64 paced = count * length - (burst ?: kbps / 40) - LONGEST_PACKET, start, took;
	struct work w[32];

	note("QP type %d, opcode %d, %u kb/s", p->options.type, opcode, kbps);
	for (unsigned int i = 0; i < count; i++)
		prepare(p, &w[i], opcode, i * (length + GRH_SIZE), length);
	start = now_ms();
	run_all(p, w, count);
	took = now_ms() - start;
	if (took + 1 < paced * 8 / kbps)
		fail("%llu bytes took only %llu ms", paced, took);
}

/* Posts a WRITE that stays unfinished for a minute. */
static void stall(struct pair *p, struct work *w)
{
	limit(&p->a, CRAWL, 0);
	prepare(p, w, WRITE, 0, 12 * KIB);
	post(p, w);
	expect_no_completion(p->a.send_cq);
}

CASE(capabilities)
{
	struct pair *p = create_pair();
	struct ibv_packet_pacing_caps *caps;
	struct ibv_device_attr_ex device;

	check_eq(ibv_query_device_ex(p->a.context, NULL, &device), 0);
	caps = &device.packet_pacing_caps;
	check_eq(caps->qp_rate_limit_min, 1);
	check_eq(caps->qp_rate_limit_max, UINT32_MAX);
	check(ibv_is_qpt_supported(caps->supported_qpts, IBV_QPT_RC));
	check_eq(ibv_is_qpt_supported(caps->supported_qpts, IBV_QPT_UC), !iwarp);
	check_eq(ibv_is_qpt_supported(caps->supported_qpts, IBV_QPT_UD), !iwarp);
	check_eq(ibv_is_qpt_supported(caps->supported_qpts, IBV_QPT_XRC_SEND), !iwarp);
	check(!ibv_is_qpt_supported(caps->supported_qpts, IBV_QPT_XRC_RECV));
}

CASE(paced_connection)
{
	struct pair *p = with_bursts(open_pair(.memory = 520 * KIB));

	limit(&p->a, 20000, 0);
	expect_paced(p, WRITE, 2, 256 * KIB, 20000, 0);
	limit(&p->a, 2000, 8 * KIB);
	expect_paced(p, SEND, 32, 1500, 2000, 8 * KIB);
	limit(&p->a, UINT32_MAX, UINT32_MAX);
	transfer(p, WRITE, 0, 256 * KIB);
}

CASE(paced_mixture_of_requests)
{
	struct pair *p = open_pair(.memory = MIXED_MEMORY);

	limit(&p->a, 20000, 3000);
	run_mixed(p, 4);
}

CASE(xrc_initiator)
{
	struct pair *p = with_bursts(open_pair(.type = IBV_QPT_XRC_SEND, .memory = 64 * KIB));

	check_eq(try_limit(&p->b, 2000, 0), EOPNOTSUPP);
	limit(&p->a, 2000, 0);
	expect_paced(p, SEND, 4, 10000, 2000, 0);
}

CASE(unreliable_services)
{
	struct pair *uc = open_pair(.type = IBV_QPT_UC, .memory = 64 * KIB);
	struct pair *ud = open_pair(.type = IBV_QPT_UD, .memory = 64 * KIB);

	limit(&uc->a, 2000, 0);
	expect_paced(uc, SEND, 4, 10000, 2000, 0);
	limit(&ud->a, 2000, 4 * KIB);
	expect_paced(ud, SEND, 32, MTU, 2000, 4 * KIB);
}

CASE(modify_qp_sets_it_and_a_reset_ends_it)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .rate_limit = 1000 };
	struct pair *p = open_pair();

	check_eq(ibv_modify_qp(p->a.qp, &attr, IBV_QP_STATE | IBV_QP_RATE_LIMIT), 0);
	check_eq(limit_of(&p->a), 1000);
	expect_paced(p, WRITE, 1, 15 * KIB, 1000, 0);

	limit(&p->a, CRAWL, 0);
	pair_reconnect(p);
	check_eq(limit_of(&p->a), 0);
	transfer(p, WRITE, 0, 16 * KIB);
}

CASE(limit_may_precede_the_connection)
{
	struct pair *p = create_pair();

	if (!iwarp)
		step(p, &p->a, IBV_QPS_INIT);
	limit(&p->a, 1000, 0);
	pair_connect(p);
	expect_paced(p, WRITE, 1, 15 * KIB, 1000, 0);
}

CASE(burst_goes_at_once)
{
	struct pair *p = open_pair(.memory = 64 * KIB);
	struct work w;

	limit(&p->a, CRAWL, 32 * KIB);
	transfer(p, WRITE, 0, 28 * KIB);

	/* Setting the limit again gives no new burst. */
	limit(&p->a, CRAWL, 32 * KIB);
	prepare(p, &w, WRITE, 0, 28 * KIB);
	post(p, &w);
	expect_no_completion(p->a.send_cq);
}

CASE(change_frees_a_waiting_request)
{
	for (__u32 kbps = 0; kbps <= 5000; kbps += 5000) {
		struct pair *p = open_pair();
		struct work w;

		stall(p, &w);
		limit(&p->a, kbps, 0);
		model(p, &w);
		expect_success(p, &w);
		expect_memory(p);
		pair_close(p);
	}
}

CASE(responses_are_not_limited)
{
	struct pair *p = open_pair(.memory = 256 * KIB);

	limit(&p->b, CRAWL, 0);
	transfer(p, READ, 0, 256 * KIB);
	transfer(p, WRITE, 0, 256 * KIB);
}

CASE(waiting_request_delays_no_other_qp_and_is_flushed)
{
	struct pair *p = open_pair(), *other = open_pair(.memory = 256 * KIB);
	struct work w;

	stall(p, &w);
	transfer(other, WRITE, 0, 256 * KIB);
	set_state(&p->a, IBV_QPS_ERR);
	expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_WR_FLUSH_ERR);

	stall(other, &w);
	pair_close(other);
}

CASE(bad_limits_are_refused)
{
	struct pair *p = open_pair();

	check_eq(try_limit(&p->a, 0, 4096), EINVAL);
	check_eq(ibv_modify_qp_rate_limit(p->a.qp, &(struct ibv_qp_rate_limit_attr){
		.rate_limit = 1000, .comp_mask = 1 }), EINVAL);
	set_state(&p->a, IBV_QPS_ERR);
	check_eq(try_limit(&p->a, 1000, 0), EINVAL);
	set_state(&p->a, IBV_QPS_RESET);
	check_eq(try_limit(&p->a, 1000, 0), EINVAL);
	check_eq(limit_of(&p->a), 0);
}

/* Eight timeouts take 0.54 s, and the gap between two packets is 0.74 s. */
CASE(gaps_longer_than_the_timeout)
{
	struct pair *p = with_bursts(open_pair(.timeout = 14));

	limit(&p->a, 12, 0);
	expect_paced(p, WRITE, 1, 3 * MTU, 12, 0);
}
