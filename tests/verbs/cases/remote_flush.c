// SPDX-License-Identifier: GPL-2.0-only
/* The FLUSH operation, of the specification's annex A19. */
#include <fcntl.h>
#include <sys/mman.h>

#include "work.h"

#define FLUSH_RIGHTS (IBV_ACCESS_FLUSH_GLOBAL | IBV_ACCESS_FLUSH_PERSISTENT)

/* What a FLUSH covers. */
struct scope {
	__u32 rkey;
	__u64 address;
	size_t length;
	__u8 type, level;
};

#define DEVICE_FLUSH_GLOBAL 0x4000000000
#define ROUND 24

/* Creates a pair whose A can post FLUSH, and whose memory can be flushed to global visibility. */
static struct pair *create_flushing_pair(struct options options)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = options.type ?: IBV_QPT_RC,
		.cap = { 64, 1, SGE_LIMIT, 1, INLINE_LIMIT },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = IBV_QP_EX_WITH_FLUSH,
	};
	struct pair *p;

	options.qp_rights = options.qp_rights ?: REMOTE_RIGHTS | FLUSH_RIGHTS;
	p = pair_create(options);
	attr.pd = p->a.pd;
	attr.send_cq = p->a.send_cq;
	attr.recv_cq = p->a.recv_cq;
	check_eq(ibv_destroy_qp(p->a.qp), 0);
	p->a.qp = ibv_create_qp_ex(p->a.context, &attr);
	check(p->a.qp);
	for (struct side *s = &p->a; s <= &p->b; s++) {
		check_eq(ibv_dereg_mr(s->mr), 0);
		s->mr = register_memory(s, s->pd, ALL_RIGHTS | IBV_ACCESS_FLUSH_GLOBAL);
	}
	return p;
}

static void post_flush(struct pair *p, __u64 id, struct scope flush)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(p->a.qp);

	ibv_wr_start(qp);
	qp->wr_id = id;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_flush(qp, flush.rkey, flush.address, flush.length, flush.type, flush.level);
	if (p->b.xrcd)
		ibv_wr_set_xrc_srqn(qp, srq_number(p->b.srq));
	check_eq(ibv_wr_complete(qp), 0);
}

static void run_flush(struct pair *p, struct scope flush, enum ibv_wc_status status)
{
	struct ibv_wc wc;

	note("%zu bytes, type %d, level %d", flush.length, flush.type, flush.level);
	post_flush(p, 0, flush);
	wc = expect_completion(p->a.send_cq, 0, status);
	check(status || wc.opcode == IBV_WC_FLUSH);
}

static struct pair *open_flushing(struct options options)
{
	struct pair *p = create_flushing_pair(options);

	pair_connect(p);
	return p;
}

static struct scope all_of(const struct ibv_mr *mr)
{
	return (struct scope){ mr->rkey, (uintptr_t)mr->addr, mr->length, IBV_FLUSH_GLOBAL };
}

/* A failed FLUSH ends the connection, so this makes another. */
static void expect_refusal(struct pair *p, struct scope flush, enum ibv_wc_status status)
{
	run_flush(p, flush, status);
	expect_state(&p->a, IBV_QPS_ERR);
	expect_state(&p->b, status == IBV_WC_REM_ACCESS_ERR || status == IBV_WC_REM_INV_REQ_ERR ?
			    IBV_QPS_ERR : IBV_QPS_RTS);
	pair_reconnect(p);
}

CASE(range_and_region)
{
	struct pair *p = with_bursts(open_flushing((struct options){}));
	__u64 before = read_counter(&p->b, "rx_flush_requests");
	struct scope flush = all_of(p->b.mr);
	struct ibv_device_attr_ex device;

	check_eq(ibv_query_device_ex(p->b.context, NULL, &device), 0);
	check(device.device_cap_flags_ex & DEVICE_FLUSH_GLOBAL);
	run_flush(p, flush, IBV_WC_SUCCESS);
	flush.length = 0;
	run_flush(p, flush, IBV_WC_SUCCESS);

	/* The range means nothing at this level. */
	flush = (struct scope){ flush.rkey, 1, UINT32_MAX, IBV_FLUSH_GLOBAL, IBV_FLUSH_MR };
	run_flush(p, flush, IBV_WC_SUCCESS);
	check_eq(read_counter(&p->b, "rx_flush_requests"), before + 3);
	transfer(p, READ, 0, 3 * MTU);
}

/* Each round has more FLUSHes than the responder has resources, and each is executed once. */
CASE(among_other_requests)
{
	struct pair *p = open_flushing((struct options){ .memory = 96 * KIB, .timeout = 14 });
	__u64 before = read_counter(&p->b, "rx_flush_requests");
	static const enum ibv_wr_opcode others[] = { WRITE, WRITE, READ, FETCH_ADD, SEND };
	struct work w[ROUND];
	int round;

	for (round = 0; round < 8; round++) {
		for (int i = 0; i < ROUND; i++) {
			enum ibv_wr_opcode opcode = others[random_below(ARRAY_SIZE(others))];

			prepare(p, &w[i], opcode, i * 4 * KIB,
				is_atomic(opcode) ? 8 : 1 + random_below(4 * KIB));
			model(p, &w[i]);
			if (needs_receive(&w[i]))
				post_receive(p, &w[i]);
			post(p, &w[i]);
			post_flush(p, i, all_of(p->b.mr));
		}
		for (int i = 0; i < ROUND; i++) {
			expect_success(p, &w[i]);
			expect_completion(p->a.send_cq, i, IBV_WC_SUCCESS);
		}
		expect_memory(p);
	}
	check_eq(read_counter(&p->b, "rx_flush_requests"), before + round * ROUND);
}

CASE(key_must_allow_it)
{
	struct pair *p = open_flushing((struct options){});
	struct scope good = all_of(p->b.mr), bad = good;

	expect_refusal(p, all_of(register_memory(&p->b, p->b.pd, ALL_RIGHTS)),
		       IBV_WC_REM_ACCESS_ERR);
	expect_event(&p->b, IBV_EVENT_QP_ACCESS_ERR, p->b.qp);
	bad.length++;
	expect_refusal(p, bad, IBV_WC_REM_ACCESS_ERR);
	bad = good;
	bad.type |= IBV_FLUSH_PERSISTENT;
	expect_refusal(p, bad, IBV_WC_REM_ACCESS_ERR);
	bad = (struct scope){ good.rkey ^ 1, 0, 0, IBV_FLUSH_GLOBAL, IBV_FLUSH_MR };
	expect_refusal(p, bad, IBV_WC_REM_ACCESS_ERR);
	run_flush(p, good, IBV_WC_SUCCESS);
}

CASE(qp_must_allow_it)
{
	struct pair *p = open_flushing((struct options){ .qp_rights = REMOTE_RIGHTS });

	expect_refusal(p, all_of(p->b.mr), IBV_WC_REM_INV_REQ_ERR);
	expect_event(&p->b, IBV_EVENT_QP_REQ_ERR, p->b.qp);
}

CASE(unknown_type_or_level_is_not_sent)
{
	static const __u8 bad[][2] = { { 0, 0 }, { 4, 0 }, { 0x11, 0 }, { 1, 2 } };
	struct pair *p = open_flushing((struct options){});
	struct scope flush = all_of(p->b.mr);

	for (unsigned int i = 0; i < ARRAY_SIZE(bad); i++) {
		flush.type = bad[i][0];
		flush.level = bad[i][1];
		expect_refusal(p, flush, IBV_WC_LOC_QP_OP_ERR);
	}
}

CASE(behind_a_write_that_waits_for_pages)
{
	__u8 *memory = mmap(NULL, 32 * KIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	struct pair *p = open_flushing((struct options){});
	struct ibv_mr *mr = ibv_reg_mr(p->b.pd, memory, 32 * KIB,
				       ALL_RIGHTS | IBV_ACCESS_FLUSH_GLOBAL | IBV_ACCESS_ON_DEMAND);
	struct work w;

	check(mr);
	prepare(p, &w, WRITE, 0, 16 * KIB);
	set_remote(&w, (uintptr_t)memory, mr->rkey);
	w.wr.send_flags = 0;
	post(p, &w);
	run_flush(p, all_of(mr), IBV_WC_SUCCESS);
	check(!memcmp(memory, p->a.memory, 16 * KIB));
}

CASE(libtern_refuses_a_range_that_no_reth_holds)
{
	struct pair *p = open_flushing((struct options){});
	struct scope flush = all_of(p->b.mr);

	flush.length += 4096ULL * MIB;
	expect_refusal(p, flush, IBV_WC_LOC_LEN_ERR);
	flush.level = IBV_FLUSH_MR;
	run_flush(p, flush, IBV_WC_SUCCESS);
}

CASE(libtern_on_xrc_uses_the_pd_of_the_srq)
{
	struct pair *p = with_bursts(open_flushing((struct options){ .type = IBV_QPT_XRC_SEND }));
	struct ibv_mr *elsewhere = register_memory(&p->b, ibv_alloc_pd(p->b.context),
						   ALL_RIGHTS | IBV_ACCESS_FLUSH_GLOBAL);

	run_flush(p, all_of(p->b.mr), IBV_WC_SUCCESS);
	transfer(p, SEND, 0, 3 * MTU);
	run_flush(p, all_of(elsewhere), IBV_WC_REM_ACCESS_ERR);
}

/* The remaining cases need persistent memory, as /dev/dax0.0. */
#define DAX_SIZE (2 * MIB)
#define PERSISTENT (ALL_RIGHTS | IBV_ACCESS_FLUSH_PERSISTENT)

static __u8 *persistent_memory(void)
{
	__u8 *memory = mmap(NULL, DAX_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
			    open("/dev/dax0.0", O_RDWR), 0);

	check(memory != MAP_FAILED);
	return memory;
}

CASE(dax_memory_is_written_read_and_flushed)
{
	struct pair *p = create_flushing_pair((struct options){});
	__u8 *memory = persistent_memory();
	struct ibv_mr *mr = ibv_reg_mr(p->b.pd, memory, DAX_SIZE, PERSISTENT);
	struct scope scope = { 0, (uintptr_t)memory + 100, p->a.size, IBV_FLUSH_PERSISTENT };
	struct work w;

	check(mr);
	scope.rkey = mr->rkey;
	pair_connect(p);
	prepare(p, &w, WRITE, 0, p->a.size);
	set_remote(&w, scope.address, mr->rkey);
	post(p, &w);
	expect_success(p, &w);
	run_flush(p, scope, IBV_WC_SUCCESS);
	check(!memcmp(memory + 100, p->a.memory, p->a.size));

	random_fill(memory + 100, p->a.size);
	w.wr.opcode = READ;
	post(p, &w);
	expect_success(p, &w);
	check(!memcmp(memory + 100, p->a.memory, p->a.size));

	scope.level = IBV_FLUSH_MR;
	run_flush(p, scope, IBV_WC_SUCCESS);
}

CASE(dax_right_is_refused_to_other_memory)
{
	struct pair *p = create_pair();
	struct ibv_mr *mr = ibv_reg_mr(p->b.pd, persistent_memory(), DAX_SIZE, ALL_RIGHTS);

	check(mr);
	check(!ibv_reg_mr(p->b.pd, p->b.memory, p->b.size, PERSISTENT) && errno == EINVAL);
	check(!ibv_reg_mr(p->b.pd, mr->addr, DAX_SIZE, PERSISTENT | IBV_ACCESS_ON_DEMAND) &&
	      errno == EOPNOTSUPP);

	check(ibv_rereg_mr(p->b.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, PERSISTENT));
	check_eq(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, PERSISTENT), 0);
	check(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, p->b.memory, p->b.size, 0));
}
