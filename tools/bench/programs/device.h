/* SPDX-License-Identifier: GPL-2.0-only */
/* The two devices, and connected QPs between them. */
#ifndef BENCH_DEVICE_H
#define BENCH_DEVICE_H

#include <infiniband/verbs.h>

#include "measure.h"

#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)
#define MOST_READS 16

struct device {
	struct ibv_context *context;
	struct ibv_pd *pd;
	union ibv_gid gid;
	int gid_index;
	/* Only an InfiniBand port has a LID. */
	uint16_t lid;
	enum ibv_mtu mtu;
};

/* An ACK timeout of 4 s. */
#define PATIENT_TIMEOUT 20

/* What connect_qps() gives both QPs. */
struct path {
	int traffic_class;
	int timeout;
};

extern struct device client, server;
extern struct path path;

void open_device(struct device *device, const char *name, int gid_index);
void *touched_memory(size_t bytes);
struct ibv_mr *register_memory(struct device *device, void *memory, size_t bytes);
struct ibv_mr *new_region(struct device *device, size_t bytes);
struct ibv_cq *new_cq(struct device *device, int entries);
struct ibv_cq *new_waking_cq(struct device *device, int entries);
struct ibv_qp_init_attr qp_attributes(struct ibv_cq *cq, int depth);
struct ibv_qp *new_qp(struct device *device, struct ibv_cq *cq, int depth);
void move_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state, int mask);
void connect_qps(struct ibv_qp *at_client, struct ibv_qp *at_server);
int poll_cq(struct ibv_cq *cq, struct ibv_wc *completions, int most);

#endif
