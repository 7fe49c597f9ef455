// SPDX-License-Identifier: GPL-2.0-only
/* Through libtern: parent and thread domains, and contexts that another process imports. */
#include <fcntl.h>
#include <stdio.h>
#include <rdma/ib_user_verbs.h>

#include "own_queues.h"

static struct ibv_pd *parent_of(struct ibv_pd *pd, struct ibv_td *td)
{
	return ibv_alloc_parent_domain(pd->context,
				       &(struct ibv_parent_domain_init_attr){ .pd = pd, .td = td });
}

static struct ibv_cq *cq_in(struct ibv_pd *domain)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 64, .comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
					    .parent_domain = domain };

	return ibv_cq_ex_to_cq(ibv_create_cq_ex(domain->context, &attr));
}

/* The QP is in the parent domain, and the region in the PD. */
CASE(a_parent_domain_stands_for_its_pd)
{
	struct pair *p = create_pair(.memory = MIXED_MEMORY);
	struct ibv_td *td = ibv_alloc_td(p->a.context, &(struct ibv_td_init_attr){});
	struct ibv_pd *parent = parent_of(p->a.pd, td);

	check(td && parent);
	run_mixed(reopen_with(p, parent, cq_in(parent)), 2);
	p->a.mr = register_memory(&p->a, parent, ALL_RIGHTS);
	run_mixed(p, 2);
}

CASE(a_domain_is_busy_while_something_is_in_it)
{
	struct ibv_context *context = ibv_open_device(port_a.device);
	struct ibv_td *td = ibv_alloc_td(context, &(struct ibv_td_init_attr){});
	struct ibv_pd *pd = ibv_alloc_pd(context), *parent = parent_of(pd, td);
	struct ibv_srq_init_attr one_request = { .attr = { 1, 1 } };
	struct ibv_srq *srq = ibv_create_srq(parent, &one_request);
	struct ibv_cq *cq = cq_in(parent);

	check(srq && cq);
	check(!cq_in(pd) && errno == EINVAL);
	check(!parent_of(parent, NULL) && errno == EINVAL);
	check_eq(ibv_dealloc_pd(parent), EBUSY);
	check_eq(ibv_destroy_cq(cq), 0);
	check_eq(ibv_dealloc_pd(parent), EBUSY);
	check_eq(ibv_destroy_srq(srq), 0);
	check_eq(ibv_dealloc_td(td), EBUSY);
	check_eq(ibv_dealloc_pd(pd), EBUSY);
	check_eq(ibv_dealloc_pd(parent), 0);
	check_eq(ibv_dealloc_td(td), 0);
	check_eq(ibv_dealloc_pd(pd), 0);
}

static void use_imported(struct pair *p)
{
	struct side *a = &p->a;
	struct ibv_recv_wr *bad;

	a->context = ibv_import_device(dup(a->context->cmd_fd));
	check(a->context);
	a->pd = ibv_import_pd(a->context, a->pd->handle);
	a->recv_cq = ibv_create_cq(a->context, 1, NULL, NULL, 0);
	a->mr = register_memory(a, a->pd, ALL_RIGHTS);
	p->b.mr = register_memory(&p->b, p->b.pd, ALL_RIGHTS);
	reopen_with(p, a->pd, ibv_create_cq(a->context, 1, NULL, NULL, 0));
	/* The kernel would refuse a write() on the file from now on. */
	check_eq(setresuid(NOBODY, NOBODY, 0), 0);
	transfer(p, SEND, 0, 5000);
	transfer(p, READ, 0, 5000);

	/* The events of the importer's objects go to the importer. */
	set_state(a, IBV_QPS_ERR);
	for (int i = 0; i < 2; i++)
		check_eq(ibv_post_recv(a->qp, &(struct ibv_recv_wr){}, &bad), 0);
	expect_event(a, IBV_EVENT_CQ_ERR, a->recv_cq);

	ibv_unimport_pd(a->pd);
	check_eq(ibv_close_device(a->context), 0);
}

CASE(another_process_uses_an_imported_pd)
{
	struct pair *p = create_pair();
	pid_t child = fork();

	if (!child) {
		use_imported(p);
		exit(EXIT_SUCCESS);
	}
	await_child(child);
	expect_no_event(&p->a);
	check(register_memory(&p->a, p->a.pd, ALL_RIGHTS));
}

CASE(a_wrong_handle_is_refused_when_it_is_used)
{
	struct pair *p = create_pair();
	struct ibv_pd *wrong = ibv_import_pd(p->a.context, p->a.send_cq->handle);

	check(!ibv_reg_mr(wrong, p->a.memory, 1, 0) && errno == EINVAL);
	ibv_unimport_pd(wrong);
}

CASE(a_context_with_stock_rings_cannot_be_imported)
{
	__u64 response[16];
	struct {
		struct ib_uverbs_cmd_hdr header;
		__u64 response;
	} command = { { IB_USER_VERBS_CMD_GET_CONTEXT, sizeof(command) / 4, sizeof(response) / 4 },
		      (uintptr_t)response };
	char path[sizeof("/dev/infiniband/") + IBV_SYSFS_NAME_MAX];
	int fd;

	snprintf(path, sizeof(path), "/dev/infiniband/%s", port_a.device->dev_name);
	fd = open(path, O_RDWR);
	check_eq(write(fd, &command, sizeof(command)), sizeof(command));
	check(!ibv_import_device(fd) && errno == EOPNOTSUPP);
}

/* These are the calls by which NCCL and UCX ask. They need no udmabuf. */
CASE(a_domain_does_not_claim_to_reach_a_gpu)
{
	struct ibv_pd *pd = create_pair()->a.pd;

	check(!ibv_reg_dmabuf_mr(pd, 0, 0, 0, -1, 0) && errno == EOPNOTSUPP);
	check(!ibv_reg_dmabuf_mr(pd, 0, 4096, 0, -1, ALL_RIGHTS) && errno == EOPNOTSUPP);
}
