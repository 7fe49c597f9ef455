/* SPDX-License-Identifier: GPL-2.0-only */
/* Reliable QPs on any type of link: RC on RoCE, InfiniBand and iWARP, or else SRD. */
#ifndef BENCH_LINK_H
#define BENCH_LINK_H

#include <rdma/rdma_cma.h>

#include "device.h"

#define RESOLVE_MS 5000

struct rdma_cm_id *await_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type);
void link_open(char **addresses, char **devices);
bool link_is_srd(void);
struct ibv_qp *link_new_qp(struct device *device, struct ibv_qp_init_attr *attr);
void link_connect(struct ibv_qp *at_client, struct ibv_qp *at_server);
void link_post(struct ibv_qp *qp, struct ibv_send_wr *requests);

#endif
