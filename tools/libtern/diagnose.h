/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Working out why ib_uverbs or ib_core has refused a verb with @error. They give only the errno, so
 * each function repeats their tests, after the failure. It returns NO_REASON if the call passes
 * those tests, since the call has then reached Tern's modules, and they have given their reason.
 */
#ifndef LIBTERN_DIAGNOSE_H
#define LIBTERN_DIAGNOSE_H

#include "why.h"

/* diagnose_path.c */
[[gnu::cold]]
struct why diagnose_create_ah(struct ibv_context *context, const struct ibv_ah_attr *path,
			      int error);

/* @has_port says whether the QP has ever been given its port. */
[[gnu::cold]]
struct why diagnose_modify_qp(struct ibv_qp *qp, bool has_port, const struct ibv_qp_attr *attr,
			      int mask, int error);
[[gnu::cold]]
struct why diagnose_membership(struct ibv_qp *qp, bool attach, const union ibv_gid *gid, __u16 lid,
			       int error);

/* diagnose.c */
[[gnu::cold]]
struct why diagnose_create_qp(const struct ibv_qp *qp, const struct ibv_qp_init_attr_ex *init,
			      int error);
[[gnu::cold]]
struct why diagnose_region(struct ibv_context *context, __u64 start, __u64 iova, __u32 access,
			   int error);
[[gnu::cold]]
struct why diagnose_create_flow(struct ibv_qp *qp, const struct ibv_flow_attr *attr, int error);

/* Serves the verbs for flow rules, work queues and indirection tables, which only RoCE has. */
[[gnu::cold]]
struct why diagnose_raw_verb(struct ibv_context *context, int error);

/* Serves a verb that RoCE and InfiniBand have, and iWARP lacks. */
[[gnu::cold]]
struct why diagnose_ibta_verb(struct ibv_context *context, enum tern_name verb, int error);

/* Returns whether the device's link layer is InfiniBand's. */
bool context_is_infiniband(struct ibv_context *context);

#endif /* LIBTERN_DIAGNOSE_H */
