// SPDX-License-Identifier: GPL-2.0-only
/* Prepares and posts work requests, and checks their effect against a model of memory. */
#include "work.h"

#define MIXED_BATCH 32
#define MIXED_SLOT (MIXED_MEMORY / MIXED_BATCH)

const enum ibv_wr_opcode opcodes[5] = { SEND, SEND_IMM, WRITE, WRITE_IMM, READ };
const enum ibv_wr_opcode rnic_opcodes[4] = { SEND, WRITE, READ, WRITE_IMM };

unsigned int nr_opcodes(const struct pair *p)
{
	if (p->options.type == IBV_QPT_UD)
		return 2;
	return p->options.type == IBV_QPT_UC ? 4 : 5;
}

bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == COMPARE_SWAP || opcode == FETCH_ADD;
}

static bool is_send(enum ibv_wr_opcode opcode)
{
	return opcode == SEND || opcode == SEND_IMM;
}

bool needs_receive(const struct work *w)
{
	return is_send(w->wr.opcode) || w->wr.opcode == WRITE_IMM;
}

static __u32 grh_size(const struct pair *p)
{
	return p->options.type == IBV_QPT_UD ? GRH_SIZE : 0;
}

static __u32 length_of(const struct work *w)
{
	__u32 length = 0;

	for (int i = 0; i < w->wr.num_sge; i++)
		length += w->sge[i].length;
	return length;
}

static __u8 *in_model(const struct side *s, __u64 address)
{
	return s->model + (address - (uintptr_t)s->memory);
}

void accept_bytes(struct side *s, __u64 address, size_t length)
{
	memcpy(in_model(s, address), (void *)(uintptr_t)address, length);
}

static void renew(struct side *s, __u64 address, size_t length)
{
	random_fill((void *)(uintptr_t)address, length);
	accept_bytes(s, address, length);
}

void set_remote(struct work *w, __u64 address, __u32 rkey)
{
	if (is_atomic(w->wr.opcode)) {
		w->wr.wr.atomic.remote_addr = address;
		w->wr.wr.atomic.rkey = rkey;
	} else {
		w->wr.wr.rdma.remote_addr = address;
		w->wr.wr.rdma.rkey = rkey;
	}
}

void prepare(struct pair *p, struct work *w, enum ibv_wr_opcode opcode, __u32 offset, __u32 length)
{
	__u64 local = (uintptr_t)p->a.memory + offset, remote = (uintptr_t)p->b.memory + offset;
	static __u64 id;

	check(offset + length + grh_size(p) <= p->a.size);
	id++;
	*w = (struct work){
		.wr = { .wr_id = id, .sg_list = w->sge, .num_sge = !!length, .opcode = opcode,
			.send_flags = IBV_SEND_SIGNALED, .imm_data = random_u64() },
		.sge = { { local, length, p->a.mr->lkey } },
		.recv = { .wr_id = id, .sg_list = w->recv_sge, .num_sge = is_send(opcode) },
		.recv_sge = { { remote, length + grh_size(p), p->b.mr->lkey } },
	};
	if (p->options.type == IBV_QPT_UD) {
		w->wr.wr.ud.ah = p->a.ah;
		w->wr.wr.ud.remote_qpn = p->b.qp->qp_num;
		w->wr.wr.ud.remote_qkey = QKEY;
	} else {
		set_remote(w, remote, p->b.mr->rkey);
	}
	if (p->b.xrcd)
		w->wr.qp_type.xrc.remote_srqn = srq_number(p->b.srq);
	if (is_atomic(opcode)) {
		w->wr.wr.atomic.compare_add = random_u64();
		w->wr.wr.atomic.swap = random_u64();
	}
	if (opcode == READ || is_atomic(opcode))
		renew(&p->b, remote, length);
	else
		renew(&p->a, local, length);
}

int scatter(struct ibv_sge *sge)
{
	struct ibv_sge rest = *sge;
	int count = 2 + random_below(SGE_LIMIT - 1);

	for (int i = 0; i < count; i++) {
		sge[i] = rest;
		if (i < count - 1)
			sge[i].length = random_below(3) ? random_below(rest.length + 1) : 0;
		rest.addr += sge[i].length + random_below(8);
		rest.length -= sge[i].length;
	}
	return count;
}

void post_receive(struct pair *p, struct work *w)
{
	struct ibv_recv_wr *bad;

	if (p->b.srq)
		check_eq(ibv_post_srq_recv(p->b.srq, &w->recv, &bad), 0);
	else
		check_eq(ibv_post_recv(p->b.qp, &w->recv, &bad), 0);
}

static void build_operation(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	switch (wr->opcode) {
	case SEND:
		ibv_wr_send(qp);
		break;
	case SEND_IMM:
		ibv_wr_send_imm(qp, wr->imm_data);
		break;
	case WRITE:
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case WRITE_IMM:
		ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, wr->imm_data);
		break;
	case READ:
		ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case COMPARE_SWAP:
		ibv_wr_atomic_cmp_swp(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
				      wr->wr.atomic.compare_add, wr->wr.atomic.swap);
		break;
	default:
		ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
					wr->wr.atomic.compare_add);
	}
}

static void build(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	const struct ibv_sge *sge = wr->sg_list;

	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags & ~IBV_SEND_INLINE;
	build_operation(qp, wr);
	if (qp->qp_base.qp_type == IBV_QPT_UD)
		ibv_wr_set_ud_addr(qp, wr->wr.ud.ah, wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
	if (qp->qp_base.qp_type == IBV_QPT_XRC_SEND)
		ibv_wr_set_xrc_srqn(qp, wr->qp_type.xrc.remote_srqn);
	if (wr->send_flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data(qp, (void *)(uintptr_t)sge->addr, sge->length);
	else if (wr->num_sge > 1)
		ibv_wr_set_sge_list(qp, wr->num_sge, sge);
	else
		ibv_wr_set_sge(qp, sge->lkey, sge->addr, sge->length);
}

int try_post(struct pair *p, struct work *w, unsigned int count)
{
	struct ibv_send_wr *bad;

	if (p->options.wr_api) {
		struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(p->a.qp);

		ibv_wr_start(qp);
		for (unsigned int i = 0; i < count; i++)
			build(qp, &w[i].wr);
		return ibv_wr_complete(qp);
	}
	for (unsigned int i = 0; i < count; i++)
		w[i].wr.next = i + 1 < count ? &w[i + 1].wr : NULL;
	return ibv_post_send(p->a.qp, &w->wr, &bad);
}

void post(struct pair *p, struct work *w)
{
	check_eq(try_post(p, w, 1), 0);
}

/* Where byte @offset of a list lies. @run is cut down to the bytes that follow it there. */
static __u64 locate(const struct ibv_sge *sge, __u32 offset, __u32 *run)
{
	while (offset >= sge->length)
		offset -= sge++->length;
	if (*run > sge->length - offset)
		*run = sge->length - offset;
	return sge->addr + offset;
}

static void model_copy(struct side *to, const struct ibv_sge *to_sge, __u32 skip,
		       struct side *from, const struct ibv_sge *from_sge, __u32 length)
{
	for (__u32 done = 0, run; done < length; done += run) {
		__u64 source, target;

		run = length - done;
		source = locate(from_sge, done, &run);
		target = locate(to_sge, skip + done, &run);
		memcpy(in_model(to, target), in_model(from, source), run);
	}
}

static void model_atomic(struct pair *p, const struct work *w)
{
	struct ibv_sge remote = { w->wr.wr.atomic.remote_addr, sizeof(__u64) };
	__u64 *value = (__u64 *)in_model(&p->b, remote.addr);

	model_copy(&p->a, w->sge, 0, &p->b, &remote, remote.length);
	if (w->wr.opcode == FETCH_ADD)
		*value += w->wr.wr.atomic.compare_add;
	else if (*value == w->wr.wr.atomic.compare_add)
		*value = w->wr.wr.atomic.swap;
}

void model(struct pair *p, const struct work *w)
{
	struct ibv_sge remote = { w->wr.wr.rdma.remote_addr, length_of(w) };

	if (is_atomic(w->wr.opcode))
		model_atomic(p, w);
	else if (w->wr.opcode == READ)
		model_copy(&p->a, w->sge, 0, &p->b, &remote, remote.length);
	else if (is_send(w->wr.opcode))
		model_copy(&p->b, w->recv_sge, grh_size(p), &p->a, w->sge, remote.length);
	else
		model_copy(&p->b, &remote, 0, &p->a, w->sge, remote.length);
}

static void expect_received(struct pair *p, const struct work *w)
{
	struct ibv_wc wc = expect_completion(p->b.recv_cq, w->recv.wr_id, IBV_WC_SUCCESS);

	check_eq(wc.opcode, w->wr.opcode == WRITE_IMM ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
	check_eq(wc.qp_num, p->b.qp->qp_num);
	check_eq(wc.byte_len, length_of(w) + grh_size(p));
	check_eq(!!(wc.wc_flags & IBV_WC_WITH_IMM), w->wr.opcode != SEND);
	if (w->wr.opcode != SEND)
		check_eq(wc.imm_data, w->wr.imm_data);
	if (p->options.type == IBV_QPT_UD) {
		check_eq(!(wc.wc_flags & IBV_WC_GRH), port_b.by_lid);
		check_eq(wc.src_qp, p->a.qp->qp_num);
	}
	if (p->b.xrcd)
		check_eq(wc.src_qp, w->wr.qp_type.xrc.remote_srqn);
	for (__u32 done = 0, run; done < grh_size(p); done += run) {
		__u64 address;

		run = GRH_SIZE - done;
		address = locate(w->recv_sge, done, &run);
		accept_bytes(&p->b, address, run);
	}
}

void expect_success(struct pair *p, const struct work *w)
{
	static const enum ibv_wc_opcode reported[] = {
		[SEND] = IBV_WC_SEND,
		[SEND_IMM] = IBV_WC_SEND,
		[WRITE] = IBV_WC_RDMA_WRITE,
		[WRITE_IMM] = IBV_WC_RDMA_WRITE,
		[READ] = IBV_WC_RDMA_READ,
		[COMPARE_SWAP] = IBV_WC_COMP_SWAP,
		[FETCH_ADD] = IBV_WC_FETCH_ADD,
	};

	if (w->wr.send_flags & IBV_SEND_SIGNALED || p->options.signal_all) {
		struct ibv_wc wc = expect_completion(p->a.send_cq, w->wr.wr_id, IBV_WC_SUCCESS);

		check_eq(wc.opcode, reported[w->wr.opcode]);
		check_eq(wc.qp_num, p->a.qp->qp_num);
		if (w->wr.opcode == READ || is_atomic(w->wr.opcode))
			check_eq(wc.byte_len, length_of(w));
	}
	if (needs_receive(w))
		expect_received(p, w);
}

static bool matches_model(const struct side *s)
{
	return !memcmp(s->memory - GUARD_SIZE, s->model - GUARD_SIZE, s->size + 2 * GUARD_SIZE);
}

static void expect_side(const struct side *s, char name)
{
	long at = -(long)GUARD_SIZE;

	if (matches_model(s))
		return;
	while (at < (long)(s->size + GUARD_SIZE - 1) && s->memory[at] == s->model[at])
		at++;
	fail("byte %ld of %c is %#x, not %#x", at, name, s->memory[at], s->model[at]);
}

void expect_memory(struct pair *p)
{
	__u64 start = now_ms();

	/* Nothing announces the arrival of an unreliable WRITE, or of an RNIC's. */
	while ((p->options.type == IBV_QPT_UC || iwarp) && !matches_model(&p->b))
		if (!keep_waiting(start, PATIENCE_MS))
			break;
	expect_side(&p->a, 'A');
	expect_side(&p->b, 'B');
}

void run_all(struct pair *p, struct work *w, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		if (needs_receive(&w[i]))
			post_receive(p, &w[i]);
		model(p, &w[i]);
	}
	check_eq(try_post(p, w, count), 0);
	for (unsigned int i = 0; i < count; i++)
		expect_success(p, &w[i]);
	expect_memory(p);
}

void transfer(struct pair *p, enum ibv_wr_opcode opcode, __u32 offset, __u32 length)
{
	struct work w;

	note("QP type %d, opcode %d, %u bytes at %u", p->options.type, opcode, length, offset);
	prepare(p, &w, opcode, offset, length);
	run_all(p, &w, 1);
	note("");
}

struct pair *with_bursts(struct pair *p)
{
	__u64 from_a, from_b;

	if (!bursts_expected || !is_reliable(p->options.type))
		return p;
	from_a = read_counter(&p->a, "sent_bursts");
	from_b = read_counter(&p->b, "sent_bursts");
	for (int round = 0; round < 8; round++) {
		transfer(p, WRITE, 0, 5 * MTU);
		transfer(p, READ, 0, 5 * MTU);
		usleep(20000 << round);
		if (read_counter(&p->a, "sent_bursts") > from_a &&
		    read_counter(&p->b, "sent_bursts") > from_b)
			return p;
	}
	fail("the two sides did not both come to send bursts");
}

static __u32 random_length(const struct pair *p)
{
	if (p->options.type == IBV_QPT_UD)
		return random_below(MTU + 1);
	switch (random_below(3)) {
	case 0:
		return random_below(INLINE_LIMIT);
	case 1:
		return (1 + random_below(4)) * MTU - 4 + random_below(9);
	default:
		return random_below(MIXED_SLOT - 256);
	}
}

static void prepare_random(struct pair *p, struct work *w, __u32 slot)
{
	enum ibv_wr_opcode opcode = opcodes[random_below(nr_opcodes(p))];
	__u32 length = random_length(p);

	if (iwarp)
		opcode = rnic_opcodes[random_below(NR_RNIC_OPCODES)];
	if (is_reliable(p->options.type) && !stock_rnic && !random_below(5)) {
		prepare(p, w, random_below(2) ? FETCH_ADD : COMPARE_SWAP, slot, sizeof(__u64));
		if (random_below(2))
			w->wr.wr.atomic.compare_add = *(__u64 *)(p->b.model + slot);
		return;
	}
	prepare(p, w, opcode, slot + random_below(64), length);
	if (opcode != READ && length <= INLINE_LIMIT && random_below(2))
		w->wr.send_flags |= IBV_SEND_INLINE;
	else if (random_below(2))
		w->wr.num_sge = scatter(w->sge);
	if (is_send(opcode) && random_below(2))
		w->recv.num_sge = scatter(w->recv_sge);
	if (is_reliable(p->options.type) && !random_below(8))
		w->wr.send_flags |= IBV_SEND_FENCE;
}

void run_mixed(struct pair *p, unsigned int batches)
{
	struct work w[MIXED_BATCH];

	for (unsigned int batch = 0; batch < batches; batch++) {
		note("QP type %d, batch %u, in slots of %u bytes", p->options.type, batch,
		     MIXED_SLOT);
		for (unsigned int i = 0; i < MIXED_BATCH; i++) {
			prepare_random(p, &w[i], i * MIXED_SLOT);
			if (i < MIXED_BATCH - 1 && !random_below(3))
				w[i].wr.send_flags &= ~IBV_SEND_SIGNALED;
		}
		run_all(p, w, MIXED_BATCH);
	}
}
