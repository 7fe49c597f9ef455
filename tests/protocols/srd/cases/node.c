// SPDX-License-Identifier: GPL-2.0-only
#include <endian.h>

#include "node.h"

static void modify(struct node *n, struct ibv_qp_attr attr, int mask)
{
	check_eq(ibv_modify_qp(n->qp, &attr, IBV_QP_STATE | mask), 0);
}

void set_state(struct node *n, enum ibv_qp_state state)
{
	modify(n, (struct ibv_qp_attr){ .qp_state = state }, 0);
}

void start(struct node *n)
{
	modify(n, (struct ibv_qp_attr){ .qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = QKEY },
	       IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_QKEY);
	set_state(n, IBV_QPS_RTR);
	modify(n,
	       (struct ibv_qp_attr){ .qp_state = IBV_QPS_RTS, .rnr_retry = n->options.rnr_retry },
	       IBV_QP_SQ_PSN | (n->options.limited ? IBV_QP_RNR_RETRY : 0));
}

static struct ibv_qp_init_attr_ex qp_attributes(struct node *n, struct ibv_qp_cap cap)
{
	return (struct ibv_qp_init_attr_ex){
		.send_cq = n->send_cq,
		.recv_cq = n->recv_cq,
		.cap = cap,
		.qp_type = IBV_QPT_UD,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = n->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM,
	};
}

struct ibv_qp *create_srd_qp(struct node *n, struct ibv_qp_cap cap, __u8 service_level)
{
	struct ibv_qp_init_attr_ex attr = qp_attributes(n, cap);
	struct efadv_qp_init_attr srd = {
		.driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD, .sl = service_level,
		.flags = n->options.qp_flags |
			 (n->options.unsolicited ? EFADV_QP_FLAGS_UNSOLICITED_WRITE_RECV : 0),
	};

	attr.qp_type = IBV_QPT_DRIVER;
	attr.send_ops_flags |= IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_RDMA_WRITE |
			       IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
	return efadv_create_qp_ex(n->context, &attr, &srd, sizeof(srd));
}

static void create_qp(struct node *n, unsigned int depth)
{
	struct ibv_qp_cap cap = { depth, depth, TERN_EFA_SEND_SGE, 2, TERN_EFA_INLINE };
	struct ibv_qp_init_attr_ex ud = qp_attributes(n, cap);

	n->qp = n->options.ud ? ibv_create_qp_ex(n->context, &ud) : create_srd_qp(n, cap, 0);
	check(n->qp);
}

static struct ibv_cq *create_recv_cq(struct node *n)
{
	struct efadv_cq_init_attr efa = { .wc_flags = EFADV_WC_EX_WITH_IS_UNSOLICITED };
	struct ibv_cq_init_attr_ex attr = {
		.cqe = n->options.cq_depth, .wc_flags = IBV_WC_STANDARD_FLAGS,
	};

	if (!n->options.unsolicited)
		return ibv_create_cq(n->context, attr.cqe, NULL, n->channel, 0);
	return ibv_cq_ex_to_cq(efadv_create_cq(n->context, &attr, &efa, sizeof(efa)));
}

struct node *node_open(const struct port *port, struct node_options options)
{
	struct node *n = calloc(1, sizeof(*n));
	struct ibv_port_attr attr;

	options.memory = options.memory ?: 64 * KIB;
	options.depth = options.depth ?: 64;
	options.cq_depth = options.cq_depth ?: options.depth;
	n->port = port;
	n->options = options;
	n->context = options.sibling ? options.sibling->context : ibv_open_device(port->device);
	check(n->context);
	check_eq(ibv_query_port(n->context, 1, &attr), 0);
	n->max_message = attr.max_msg_sz;

	n->pd = options.sibling ? options.sibling->pd : ibv_alloc_pd(n->context);
	n->channel = ibv_create_comp_channel(n->context);
	n->send_cq = ibv_create_cq(n->context, options.cq_depth, NULL, NULL, 0);
	n->recv_cq = create_recv_cq(n);
	n->memory = calloc(1, options.memory);
	check(n->pd && n->channel && n->send_cq && n->recv_cq && n->memory);
	n->mr = ibv_reg_mr(n->pd, n->memory, options.memory,
			   IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
			   IBV_ACCESS_REMOTE_WRITE);
	check(n->mr);
	create_qp(n, options.depth);
	start(n);
	return n;
}

struct target aim(struct node *from, const struct node *to)
{
	struct ibv_ah_attr attr = { .is_global = 1, .port_num = 1, .grh.dgid = to->port->gid };
	struct ibv_ah *ah = ibv_create_ah(from->pd, &attr);

	check(ah);
	return (struct target){ ah, to->qp->qp_num, QKEY, to->mr->rkey, (uintptr_t)to->memory };
}

struct target aim_write(struct node *from, struct node *to)
{
	aim(to, from);
	return aim(from, to);
}

void post_receive(struct node *n, __u64 id, size_t offset, __u32 length)
{
	struct ibv_sge sge = { (uintptr_t)n->memory + offset, length, n->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = &sge, .num_sge = 1 }, *bad;

	check_eq(ibv_post_recv(n->qp, &wr, &bad), 0);
}

static void post(struct node *n, const struct target *to, __u64 id, size_t offset, __u32 length,
		 enum ibv_wr_opcode opcode)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(n->qp);

	ibv_wr_start(qp);
	qp->wr_id = id;
	qp->wr_flags = IBV_SEND_SIGNALED;
	if (opcode == IBV_WR_RDMA_READ)
		ibv_wr_rdma_read(qp, to->rkey, to->memory + offset);
	else if (opcode == IBV_WR_RDMA_WRITE)
		ibv_wr_rdma_write(qp, to->rkey, to->memory + offset);
	else if (opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		ibv_wr_rdma_write_imm(qp, to->rkey, to->memory + offset, htobe32(id));
	else
		ibv_wr_send(qp);
	ibv_wr_set_sge(qp, n->mr->lkey, (uintptr_t)n->memory + offset, length);
	ibv_wr_set_ud_addr(qp, to->ah, to->qpn, to->qkey);
	check_eq(ibv_wr_complete(qp), 0);
}

void post_send(struct node *n, const struct target *to, __u64 id, size_t offset, __u32 length)
{
	post(n, to, id, offset, length, IBV_WR_SEND);
}

void post_read(struct node *n, const struct target *from, __u64 id, size_t offset, __u32 length)
{
	post(n, from, id, offset, length, IBV_WR_RDMA_READ);
}

void post_write(struct node *n, const struct target *to, __u64 id, size_t offset, __u32 length)
{
	post(n, to, id, offset, length, IBV_WR_RDMA_WRITE);
}

void post_write_imm(struct node *n, const struct target *to, __u64 id, size_t offset, __u32 length)
{
	post(n, to, id, offset, length, IBV_WR_RDMA_WRITE_WITH_IMM);
}

bool poll_once(struct ibv_cq *cq, struct ibv_wc *wc)
{
	int count = ibv_poll_cq(cq, 1, wc);

	check(count >= 0);
	return count;
}

struct ibv_wc next_completion(struct ibv_cq *cq)
{
	__u64 since = now_ms();
	struct ibv_wc wc;

	for (bool in_time = true; !poll_once(cq, &wc);
	     in_time = keep_waiting(since, 3 * PATIENCE_MS))
		if (!in_time)
			fail("no completion came");
	return wc;
}

struct ibv_wc expect_completion(struct ibv_cq *cq, __u64 id, enum tern_efa_status status)
{
	struct ibv_wc wc = next_completion(cq);

	check_eq(wc.vendor_err, status);
	check_eq(wc.status == IBV_WC_SUCCESS, status == TERN_EFA_OK);
	check_eq(wc.wr_id, id);
	return wc;
}

struct ibv_wc expect_write(struct node *n, __u64 id, __u32 imm, __u32 length)
{
	struct ibv_wc wc = expect_completion(n->recv_cq, id, TERN_EFA_OK);

	check_eq(wc.opcode, IBV_WC_RECV_RDMA_WITH_IMM);
	check(wc.wc_flags & IBV_WC_WITH_IMM);
	check_eq(be32toh(wc.imm_data), imm);
	check_eq(wc.byte_len, length);
	return wc;
}

void expect_no_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	usleep(QUIET_MS * 1000);
	check(!poll_once(cq, &wc));
}

void exchange(struct node *a, struct node *b, const struct target *to, __u32 length)
{
	__u32 skip = b->options.ud ? GRH_SIZE : 0;
	struct ibv_wc wc;

	random_fill(a->memory, length);
	b->memory[skip + length] = 0xa5;
	post_receive(b, 1, 0, skip + length);
	post_send(a, to, 2, 0, length);
	expect_completion(a->send_cq, 2, TERN_EFA_OK);
	wc = expect_completion(b->recv_cq, 1, TERN_EFA_OK);
	check_eq(wc.byte_len, skip + length);
	check_eq(wc.src_qp, a->qp->qp_num);
	check(!(wc.wc_flags & IBV_WC_WITH_IMM));
	check(!memcmp(a->memory, b->memory + skip, length));
	check_eq(b->memory[skip + length], 0xa5);
}

bool is_filled(const __u8 *bytes, __u8 value, size_t length)
{
	return !length || (bytes[0] == value && !memcmp(bytes, bytes + 1, length - 1));
}

__u64 read_counter(const struct node *n, const char *name)
{
	return hw_counter(n->context->device, name);
}

void shell(const char *command)
{
	if (system(command))
		fail("this failed: %s", command);
}
