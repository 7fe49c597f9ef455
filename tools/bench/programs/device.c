// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "device.h"

struct device client, server;
struct path path = { .timeout = 14 };

void open_device(struct device *device, const char *name, int gid_index)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_port_attr port;

	must(list);
	for (int i = 0; list[i]; i++)
		if (!strcmp(ibv_get_device_name(list[i]), name))
			device->context = ibv_open_device(list[i]);
	ibv_free_device_list(list);
	if (!device->context)
		errx(1, "cannot open the device %s", name);

	device->pd = ibv_alloc_pd(device->context);
	must(device->pd);
	must(!ibv_query_port(device->context, 1, &port));
	must(!ibv_query_gid(device->context, 1, gid_index, &device->gid));
	device->gid_index = gid_index;
	device->lid = port.link_layer == IBV_LINK_LAYER_INFINIBAND ? port.lid : 0;
	device->mtu = port.active_mtu;
}

/* In small pages whatever its size, so that sizes can be compared. */
void *touched_memory(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(memory != MAP_FAILED);
	madvise(memory, bytes, MADV_NOHUGEPAGE);
	must(!madvise(memory, bytes, MADV_POPULATE_WRITE));
	return memory;
}

struct ibv_mr *register_memory(struct device *device, void *memory, size_t bytes)
{
	struct ibv_mr *region = ibv_reg_mr(device->pd, memory, bytes, ACCESS);

	must(region);
	return region;
}

struct ibv_mr *new_region(struct device *device, size_t bytes)
{
	return register_memory(device, touched_memory(bytes), bytes);
}

struct ibv_cq *new_cq(struct device *device, int entries)
{
	struct ibv_cq *cq = ibv_create_cq(device->context, entries, NULL, NULL, 0);

	must(cq);
	return cq;
}

/* The CQ has a completion channel of its own. */
struct ibv_cq *new_waking_cq(struct device *device, int entries)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(device->context);
	struct ibv_cq *cq;

	must(channel);
	cq = ibv_create_cq(device->context, entries, NULL, channel, 0);
	must(cq);
	return cq;
}

struct ibv_qp_init_attr qp_attributes(struct ibv_cq *cq, int depth)
{
	return (struct ibv_qp_init_attr){
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = {
			.max_send_wr = depth,
			.max_recv_wr = 1,
			.max_send_sge = 1,
			.max_recv_sge = 1,
		},
	};
}

struct ibv_qp *new_qp(struct device *device, struct ibv_cq *cq, int depth)
{
	struct ibv_qp_init_attr attr = qp_attributes(cq, depth);
	struct ibv_qp *qp = ibv_create_qp(device->pd, &attr);

	must(qp);
	return qp;
}

void move_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state, int mask)
{
	attr->qp_state = state;
	errno = ibv_modify_qp(qp, attr, IBV_QP_STATE | mask);
	if (errno)
		err(1, "moving a QP to state %d", state);
}

/* The usual timeout and the retries are perftest's. */
static void aim(struct ibv_qp *qp, struct device *from, struct device *to, struct ibv_qp *peer)
{
	struct ibv_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = ACCESS,
		.path_mtu = from->mtu,
		.dest_qp_num = peer->qp_num,
		.ah_attr = {
			.is_global = !to->lid,
			.dlid = to->lid,
			.port_num = 1,
			.grh = {
				.dgid = to->gid,
				.sgid_index = from->gid_index,
				.hop_limit = 64,
				.traffic_class = path.traffic_class,
			},
		},
		.max_rd_atomic = MOST_READS,
		.max_dest_rd_atomic = MOST_READS,
		.min_rnr_timer = 12,
		.timeout = path.timeout,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	move_qp(qp, &attr, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	move_qp(qp, &attr, IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
		IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	move_qp(qp, &attr, IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
		IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
}

void connect_qps(struct ibv_qp *at_client, struct ibv_qp *at_server)
{
	aim(at_client, &client, &server, at_server);
	aim(at_server, &server, &client, at_client);
}

int poll_cq(struct ibv_cq *cq, struct ibv_wc *completions, int most)
{
	int count = ibv_poll_cq(cq, most, completions);

	must(count >= 0);
	for (int i = 0; i < count; i++)
		if (completions[i].status != IBV_WC_SUCCESS)
			errx(1, "a request failed: %s", ibv_wc_status_str(completions[i].status));
	return count;
}
