// SPDX-License-Identifier: GPL-2.0-only
/*
 * The library's only exported verbs, which just pass their calls on to libibverbs. A linker
 * leaves out a library from which a program uses nothing, and -ltern would then do nothing.
 *
 * A program that is linked so refers to these names with no version. If they were removed, the
 * dynamic linker would bind such a program to the incompatible functions of libibverbs 1.0.
 */
#include <dlfcn.h>
#include <infiniband/verbs.h>

#define EXPORTED	__attribute__((visibility("default")))
#define NEXT(name)	((typeof(name) *)dlvsym(RTLD_NEXT, #name, "IBVERBS_1.1"))

EXPORTED struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	return NEXT(ibv_alloc_pd)(context);
}

EXPORTED int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	return NEXT(ibv_modify_qp)(qp, attr, mask);
}

EXPORTED int ibv_destroy_qp(struct ibv_qp *qp)
{
	return NEXT(ibv_destroy_qp)(qp);
}

EXPORTED int ibv_close_device(struct ibv_context *context)
{
	return NEXT(ibv_close_device)(context);
}
