// SPDX-License-Identifier: GPL-2.0-only
/* Memory windows: B lets A reach a part of its memory, and takes that back. */
#include "work.h"

#define START 5000U
#define LENGTH 6000U
#define BIND_ID 0xb1d

static const enum ibv_mw_type types[] = { IBV_MW_TYPE_1, IBV_MW_TYPE_2 };

static struct ibv_mw *new_window(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ibv_mw *mw = ibv_alloc_mw(pd, type);

	check(mw);
	return mw;
}

/* A part of B's memory, in a region that gives A nothing by itself. */
static struct ibv_mw_bind_info part(struct pair *p, unsigned int rights)
{
	return (struct ibv_mw_bind_info){
		register_memory(&p->b, p->b.pd, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND),
		(uintptr_t)p->b.memory + START, LENGTH, rights
	};
}

static void post_bind(struct pair *p, struct ibv_mw *mw, struct ibv_mw_bind_info info)
{
	struct ibv_mw_bind bind = { BIND_ID, IBV_SEND_SIGNALED, info };
	struct ibv_send_wr *bad, wr = {
		.wr_id = BIND_ID, .opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), info },
	};

	if (mw->type == IBV_MW_TYPE_1) {
		check_eq(ibv_bind_mw(p->b.qp, mw, &bind), 0);
	} else {
		check_eq(ibv_post_send(p->b.qp, &wr, &bad), 0);
		mw->rkey = wr.bind_mw.rkey;
	}
}

static struct ibv_mw *bind(struct pair *p, struct ibv_mw *mw, struct ibv_mw_bind_info info)
{
	post_bind(p, mw, info);
	check_eq(expect_completion(p->b.send_cq, BIND_ID, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
	return mw;
}

static struct ibv_mw *bound_window(struct pair *p, enum ibv_mw_type type, unsigned int rights)
{
	note("type %d", type);
	return bind(p, new_window(p->b.pd, type), part(p, rights));
}

static void expect_bad_bind(struct pair *p, struct ibv_mw *mw, struct ibv_mw_bind_info info)
{
	__u32 key = mw->rkey;

	post_bind(p, mw, info);
	expect_completion(p->b.send_cq, BIND_ID, IBV_WC_MW_BIND_ERR);
	mw->rkey = key;
	pair_reconnect(p);
}

static void invalidate(struct pair *p, __u32 key, enum ibv_wc_status status)
{
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_LOCAL_INV, .send_flags = IBV_SEND_SIGNALED, .invalidate_rkey = key
	};

	check_eq(ibv_post_send(p->b.qp, &wr, &bad), 0);
	expect_completion(p->b.send_cq, 0, status);
}

static void aim(struct pair *p, struct work *w, enum ibv_wr_opcode opcode, __u32 offset,
		__u32 length, __u32 key)
{
	prepare(p, w, opcode, offset, length);
	set_remote(w, (uintptr_t)p->b.memory + offset, key);
}

static void use(struct pair *p, enum ibv_wr_opcode opcode, __u32 offset, __u32 length, __u32 key)
{
	struct work w;

	aim(p, &w, opcode, offset, length, key);
	run_all(p, &w, 1);
}

static void misuse(struct pair *p, enum ibv_wr_opcode opcode, __u32 offset, __u32 length, __u32 key)
{
	struct work w;

	aim(p, &w, opcode, offset, length, key);
	post(p, &w);
	if (iwarp && opcode == WRITE) {
		/* An RNIC's WRITE completes before the peer refuses it. */
		expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_SUCCESS);
		expect_state(&p->a, IBV_QPS_ERR);
	} else {
		expect_completion(p->a.send_cq, w.wr.wr_id, IBV_WC_REM_ACCESS_ERR);
	}
	expect_memory(p);
	pair_reconnect(p);
}

CASE(grant_their_range_and_rights_alone)
{
	struct pair *p = open_pair();

	for (unsigned int i = 0; i < ARRAY_SIZE(types); i++) {
		__u32 all = bound_window(p, types[i], REMOTE_RIGHTS)->rkey;
		__u32 reading = bound_window(p, types[i], IBV_ACCESS_REMOTE_READ)->rkey;

		use(p, WRITE, START, LENGTH, all);
		use(p, FETCH_ADD, START, 8, all);
		use(p, READ, START, LENGTH, reading);
		misuse(p, WRITE, START - 1, 8, all);
		misuse(p, WRITE, START + 1, LENGTH, all);
		misuse(p, WRITE, START, 8, all ^ 1);
		misuse(p, WRITE, START, 8, reading);
		misuse(p, FETCH_ADD, START, 8, reading);
		misuse(p, READ, START, 8, new_window(p->b.pd, types[i])->rkey);
	}
}

CASE(serve_uc)
{
	struct pair *p = open_pair(.type = IBV_QPT_UC);

	for (unsigned int i = 0; i < ARRAY_SIZE(types); i++)
		use(p, WRITE_IMM, START, LENGTH, bound_window(p, types[i], REMOTE_RIGHTS)->rkey);
}

CASE(key_is_no_local_key)
{
	struct pair *p = open_pair();
	struct ibv_sge sge = { (uintptr_t)p->b.memory + START, 8 };
	struct ibv_send_wr *bad, wr = { .sg_list = &sge, .num_sge = 1, .opcode = SEND };

	sge.lkey = bound_window(p, IBV_MW_TYPE_1, REMOTE_RIGHTS)->rkey;
	check_eq(ibv_post_send(p->b.qp, &wr, &bad), 0);
	expect_completion(p->b.send_cq, 0, IBV_WC_LOC_PROT_ERR);
}

CASE(type_1_moves_with_each_bind_and_serves_any_qp)
{
	struct pair *p = open_pair();
	struct ibv_mw *mw = bound_window(p, IBV_MW_TYPE_1, REMOTE_RIGHTS);
	struct ibv_mw_bind_info info = part(p, REMOTE_RIGHTS);
	__u32 old = mw->rkey;

	info.addr -= START;
	bind(p, mw, info);
	use(pair_sibling(p), WRITE, 0, LENGTH, mw->rkey);
	misuse(p, WRITE, START, 8, old);
	misuse(p, WRITE, START, LENGTH, mw->rkey);

	invalidate(p, mw->rkey, IBV_WC_MW_BIND_ERR);
	pair_reconnect(p);
	use(p, WRITE, 0, 8, mw->rkey);

	info.length = 0;
	misuse(p, WRITE, 0, 8, bind(p, mw, info)->rkey);
	check_eq(ibv_dereg_mr(info.mr), 0);
}

CASE(type_2_serves_one_qp_until_invalidated)
{
	struct pair *p = open_pair();
	struct ibv_mw *mw = bound_window(p, IBV_MW_TYPE_2, REMOTE_RIGHTS);

	misuse(pair_sibling(p), WRITE, START, 8, mw->rkey);
	expect_bad_bind(p, mw, part(p, REMOTE_RIGHTS));
	use(p, WRITE, START, 8, mw->rkey);

	invalidate(p, mw->rkey, IBV_WC_SUCCESS);
	misuse(p, WRITE, START, 8, mw->rkey);
	use(p, WRITE, START, 8, bind(p, mw, part(p, REMOTE_RIGHTS))->rkey);
}

CASE(type_2_is_invalidated_only_by_its_own_qp)
{
	struct pair *p = open_pair();
	__u32 key = bound_window(p, IBV_MW_TYPE_2, REMOTE_RIGHTS)->rkey;

	invalidate(pair_sibling(p), key, IBV_WC_MW_BIND_ERR);
	use(p, WRITE, START, 8, key);
}

static struct ibv_wc send_invalidate(struct pair *p, __u32 key, enum ibv_wc_status status)
{
	struct work w;

	prepare(p, &w, SEND, 0, 0);
	w.wr.opcode = IBV_WR_SEND_WITH_INV;
	w.wr.invalidate_rkey = key;
	post_receive(p, &w);
	post(p, &w);
	expect_completion(p->a.send_cq, w.wr.wr_id, iwarp ? IBV_WC_SUCCESS : status);
	if (iwarp && status)
		expect_state(&p->a, IBV_QPS_ERR);
	return next_completion(p->b.recv_cq, PATIENCE_MS);
}

CASE(peer_invalidates_only_its_own_type_2)
{
	struct pair *p = open_pair();
	__u32 first = bound_window(p, IBV_MW_TYPE_1, REMOTE_RIGHTS)->rkey;
	__u32 second = bound_window(p, IBV_MW_TYPE_2, REMOTE_RIGHTS)->rkey;
	struct ibv_wc wc;

	check(send_invalidate(pair_sibling(p), first, IBV_WC_REM_ACCESS_ERR).status);
	check(send_invalidate(pair_sibling(p), second, IBV_WC_REM_ACCESS_ERR).status);
	use(p, WRITE, START, 8, first);
	use(p, WRITE, START, 8, second);

	wc = send_invalidate(p, second, IBV_WC_SUCCESS);
	check(wc.wc_flags & IBV_WC_WITH_INV);
	check_eq(wc.invalidated_rkey, second);
	misuse(p, WRITE, START, 8, second);
}

CASE(type_2_may_count_from_zero)
{
	struct pair *p = open_pair();
	struct work w;

	prepare(p, &w, WRITE, START + 7, LENGTH - 7);
	model(p, &w);
	set_remote(&w, 7,
		   bound_window(p, IBV_MW_TYPE_2, REMOTE_RIGHTS | IBV_ACCESS_ZERO_BASED)->rkey);
	post(p, &w);
	expect_success(p, &w);
	expect_memory(p);
}

CASE(bind_checks_the_region)
{
	struct pair *p = open_pair();
	struct ibv_pd *other = ibv_alloc_pd(p->b.context);
	struct ibv_mw *mw = new_window(p->b.pd, IBV_MW_TYPE_2);
	struct ibv_mw_bind_info good = part(p, IBV_ACCESS_REMOTE_WRITE), bad[7];

	for (unsigned int i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = good;
	bad[0].mr = p->b.mr;
	bad[1].mr = register_memory(&p->b, p->b.pd, IBV_ACCESS_MW_BIND);
	bad[2].mr = register_memory(&p->b, other, ALL_RIGHTS | IBV_ACCESS_MW_BIND);
	bad[3].addr -= START + 1;
	bad[4].length = p->b.size - START + 1;
	bad[5].length = -1ULL;
	bad[6].length = 0;
	for (unsigned int i = 0; i < ARRAY_SIZE(bad); i++) {
		note("bind %u", i);
		expect_bad_bind(p, mw, bad[i]);
	}
	expect_bad_bind(p, new_window(other, IBV_MW_TYPE_2), good);

	/* No failure has kept hold of a region. */
	check_eq(ibv_dereg_mr(good.mr), 0);
}

CASE(region_outlasts_its_windows)
{
	struct pair *p = open_pair();

	for (unsigned int i = 0; i < ARRAY_SIZE(types); i++) {
		struct ibv_mw_bind_info info = part(p, REMOTE_RIGHTS);
		struct ibv_mw *mw = bind(p, new_window(p->b.pd, types[i]), info);
		__u32 key = mw->rkey;

		check_eq(ibv_dereg_mr(info.mr), EBUSY);
		use(p, WRITE, START, LENGTH, key);
		check_eq(ibv_dealloc_mw(mw), 0);
		misuse(p, WRITE, START, 8, key);
		check_eq(ibv_dereg_mr(info.mr), 0);
	}
}

CASE(open_on_demand_memory)
{
	struct pair *p = open_pair();
	struct ibv_mw_bind_info info = part(p, REMOTE_RIGHTS);
	__u32 key;

	info.mr = register_memory(&p->b, p->b.pd,
				  ALL_RIGHTS | IBV_ACCESS_MW_BIND | IBV_ACCESS_ON_DEMAND);
	key = bind(p, new_window(p->b.pd, IBV_MW_TYPE_2), info)->rkey;
	use(p, READ, START, LENGTH, key);
	use(p, WRITE, START, LENGTH, key);
}
