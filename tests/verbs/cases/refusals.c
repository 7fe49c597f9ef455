// SPDX-License-Identifier: GPL-2.0-only
/* The reasons for rarer refusals than those in mistakes.c, through libtern, and its reports. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <tern_provider.h>
#include <tern_reasons/posts.h>

#include "system.h"
#include "why.h"
#include "work.h"

static struct ibv_qp_init_attr plain_qp(const struct side *s)
{
	return (struct ibv_qp_init_attr){
		.qp_type = IBV_QPT_RC, .send_cq = s->send_cq, .recv_cq = s->recv_cq,
		.cap = { 1, 1, 1, 1 },
	};
}

CASE(of_new_queues)
{
	struct side *s = &create_pair()->a;
	struct ibv_qp_init_attr attr[] = { plain_qp(s), plain_qp(s), plain_qp(s), plain_qp(s) };

	attr[0].qp_type = 0;
	attr[1].recv_cq = NULL;
	attr[2].cap.max_send_wr = 100000;
	attr[3].cap.max_recv_sge = 33;
	for (size_t i = 0; i < ARRAY_SIZE(attr); i++)
		check(!ibv_create_qp(s->pd, &attr[i]));
	check(!ibv_create_cq(s->context, 1 << 22, NULL, NULL, 0));
	check(!ibv_create_cq(s->context, 1, NULL, NULL, 1000));
	check(!ibv_create_srq(s->pd, &(struct ibv_srq_init_attr){}));

	expect_why("qp_type is 0, which this device does not support");
	expect_why("recv_cq is NULL, but the verb needs it");
	expect_why("cap.max_send_wr is 100,000, but this device allows at most 32,768");
	expect_why("cap.max_recv_sge is 33, but this device allows at most 32");
	expect_why("cqe is 4,194,304, but this device allows at most 2,097,151");
	expect_why("comp_vector is 1,000, but this device allows at most *");
	expect_why("the SRQ's max_wr is 0, but must be at least 1");
}

CASE(of_changes_to_an_srq)
{
	struct pair *p = open_pair(.srq = true, .depth = 4);
	struct ibv_recv_wr *bad;
	struct work w;

	prepare(p, &w, SEND, 0, 100);
	check_eq(ibv_post_recv(p->b.qp, &w.recv, &bad), EINVAL);
	while (!ibv_post_srq_recv(p->b.srq, &w.recv, &bad))
		;
	check(ibv_modify_srq(p->b.srq, &(struct ibv_srq_attr){ .max_wr = 2 }, IBV_SRQ_MAX_WR));
	check(ibv_modify_srq(p->b.srq, &(struct ibv_srq_attr){ .srq_limit = 5 }, IBV_SRQ_LIMIT));
	check_eq(ibv_destroy_srq(p->b.srq), EBUSY);

	expect_why("the QP takes its receives from an SRQ; post them with ibv_post_srq_recv()");
	expect_why("ENOMEM: the SRQ is full with 4 receives");
	expect_why("the queue holds more than the 2 entries that its new size has room for");
	expect_why("srq_limit is 5, but the SRQ has room for only 4 receives");
	expect_why("QP %u still uses the SRQ; destroy the QP first", p->b.qp->qp_num);
}

CASE(of_transitions_and_groups)
{
	struct pair *p = create_pair();
	union ibv_gid group = { { 0xff, 0x0e, [15] = 1 } };

	check_eq(try_step(p, &p->a, IBV_QPS_RTR, 0), EINVAL);
	check_eq(ibv_attach_mcast(p->a.qp, &group, 0), EINVAL);
	check_eq(ibv_detach_mcast(p->a.qp, &group, 0), EINVAL);
	check_eq(ibv_attach_mcast(p->a.qp, &port_b.gid, 0), EINVAL);

	expect_why("this RC QP cannot go from RESET to RTR");
	expect_why("the verb does not apply to RC QPs");
	expect_why("the QP is not attached to group ff0e::1 with LID 0x0");
	expect_why("is not a multicast address");
}

CASE(of_peers_that_cannot_be_found)
{
	struct ibv_pd *pd = create_pair()->a.pd;
	struct ibv_ah_attr path = {
		.grh = { port_b.gid, .sgid_index = port_a.gid_index }, .is_global = 1,
		.port_num = 1,
	};

	path.grh.dgid.raw[15] = 200;
	check(!ibv_create_ah(pd, &path));
	path.grh.dgid = (union ibv_gid){};
	check(!ibv_create_ah(pd, &path));

	expect_why("grh.dgid *.200 could not be resolved to a MAC address, since %s",
		   "neither that host nor a gateway to it answers");
	expect_why("grh.dgid is all zeros; set it to the peer's GID");
}

CASE(of_regions)
{
	struct side *s = &create_pair()->a;
	void *closed = mmap(NULL, 4 * KIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_sge sge = { (uintptr_t)s->memory, 100, s->mr->lkey };

	check(!ibv_reg_mr(s->pd, s->memory, 0, 0));
	check(!ibv_reg_mr(s->pd, closed, 100, 0));
	check(!ibv_reg_mr_iova(s->pd, s->memory, 100, 1, 0));
	check(!ibv_reg_dmabuf_mr(s->pd, 0, 100, 0, STDOUT_FILENO, 0));
	check(!ibv_alloc_dm(s->context, &(struct ibv_alloc_dm_attr){ .length = MIB }));
	check(ibv_advise_mr(s->pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, &sge, 1));

	expect_why("the region's length is 0");
	expect_why("the memory at address %p may not be read", closed);
	expect_why("iova 0x1 and its start %p must be at the same offset in a page", s->memory);
	expect_why("file descriptor 1 is not that of a dma-buf");
	expect_why("the device memory's length is 1,048,576, but this device allows at most %s",
		   "262,144");
	expect_why("SGE 0 has the key of region 0x%x, which lacks IBV_ACCESS_ON_DEMAND", sge.lkey);
}

CASE(of_an_ordinary_user)
{
	struct ibv_qp_init_attr attr;
	struct side *s;

	become_nobody(MIB);
	s = &create_pair()->a;
	attr = plain_qp(s);
	attr.qp_type = IBV_QPT_RAW_PACKET;
	check(!ibv_create_qp(s->pd, &attr));
	expect_why("EPERM: a raw packet QP needs CAP_NET_RAW");
}

/* The window is the older object, so closing the context tries the region first. */
CASE(of_a_bound_region_but_not_at_close)
{
	struct side *s = &open_pair()->a;
	struct ibv_mw *mw = ibv_alloc_mw(s->pd, IBV_MW_TYPE_1);
	struct ibv_mr *mr = register_memory(s, s->pd, ALL_RIGHTS | IBV_ACCESS_MW_BIND);
	struct ibv_mw_bind bind = {
		1, IBV_SEND_SIGNALED, { mr, (uintptr_t)s->memory, 100, IBV_ACCESS_REMOTE_READ },
	};

	check_eq(ibv_bind_mw(s->qp, mw, &bind), 0);
	expect_completion(s->send_cq, 1, IBV_WC_SUCCESS);
	check_eq(ibv_dereg_mr(mr), EBUSY);
	check_eq(ibv_close_device(s->context), 0);
	expect_why("EBUSY: windows are still bound to region 0x%x, 1 of them; %s", mr->lkey,
		   "unbind or deallocate them first");
}

CASE(of_a_batch_once)
{
	struct pair *p = open_pair(.wr_api = true);
	struct work w[2];

	prepare(p, &w[0], WRITE, 0, 100);
	prepare(p, &w[1], WRITE, 0, 100);
	w[0].wr.num_sge = MAX_SGE + 1;
	check_eq(try_post(p, w, 2), EINVAL);
	expect_why("EINVAL: the request has 9 SGEs, but its queue was created for at most 8");
	expect_no_why("ibv_wr_send()");
}

/* The count stands still between powers of two, since no system call is made there. */
CASE(of_a_full_queue_are_reported_seldom)
{
	struct pair *p = open_pair(.depth = 4);
	struct work w;

	prepare(p, &w, WRITE, 0, 100);
	for (int i = 0; i < 4 + 100000; i++)
		check_eq(try_post(p, &w, 1), i < 4 ? 0 : ENOMEM);
	expect_why("ENOMEM, 65,536 times: the send queue is full with 4 requests; %s",
		   "poll the send CQ to free their slots, or raise cap.max_send_wr");
}

static int report(struct ibv_context *context, struct tern_abi_refusal refusal, __u32 qp_handle)
{
	union {
		struct ib_uverbs_ioctl_hdr header;
		char room[sizeof(struct ib_uverbs_ioctl_hdr) + 2 * sizeof(struct ib_uverbs_attr)];
	} call = { { sizeof(call), UVERBS_OBJECT_DEVICE, TERN_METHOD_DEVICE_REPORT_REFUSAL, 2,
		     .driver_id = RDMA_DRIVER_RXE } };
	struct ib_uverbs_attr attrs[] = {
		{ TERN_ATTR_REFUSAL, sizeof(refusal), .data = (uintptr_t)&refusal },
		{ TERN_ATTR_REFUSAL_QP, .data = qp_handle },
	};

	memcpy(call.header.attrs, attrs, sizeof(attrs));
	return ioctl(context->cmd_fd, RDMA_VERBS_IOCTL, &call) ? errno : 0;
}

CASE(in_a_report_name_only_the_caller)
{
	struct tern_abi_refusal refusal = { { -1ULL, 7 }, TERN_REASON_RECV_QUEUE_FULL, EPERM, 1 };
	struct side *s = &create_pair()->a;

	check(report(s->context, refusal, s->qp->handle + 1000));
	check_eq(report(s->context, (struct tern_abi_refusal){}, s->qp->handle), EINVAL);
	check_eq(report(s->context, refusal, s->qp->handle), 0);
	expect_why("QP %u of verbs-cases?%d?: a verb failed with EPERM: the %llu %s",
		   s->qp->qp_num, getpid(), -1ULL, "is full with 7 receives");
}
