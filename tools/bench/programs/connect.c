// SPDX-License-Identifier: GPL-2.0-only
/* What it costs to connect through rdma_cm, while the earlier connections stay up. */
#include <string.h>

#include "jobs.h"
#include "link.h"

struct side {
	struct rdma_event_channel *channel;
	struct sockaddr_in address;
	struct ibv_cq *cq;
};

static void open_side(struct side *side, const struct device *device)
{
	side->channel = rdma_create_event_channel();
	must(side->channel);
	side->address.sin_family = AF_INET;
	memcpy(&side->address.sin_addr, &device->gid.raw[12], sizeof(side->address.sin_addr));
}

/* librdmacm opens the device for itself, so our own PD is of no use here. */
static void add_qp(struct side *side, struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr;

	if (!side->cq)
		side->cq = ibv_create_cq(id->verbs, 1, NULL, NULL, 0);
	must(side->cq);
	attr = qp_attributes(side->cq, 1);
	must(!rdma_create_qp(id, NULL, &attr));
}

static void connect_once(struct side *active, struct side *passive)
{
	struct rdma_cm_id *id;

	must(!rdma_create_id(active->channel, &id, NULL, RDMA_PS_TCP));
	must(!rdma_resolve_addr(id, (void *)&active->address, (void *)&passive->address,
				RESOLVE_MS));
	await_event(active->channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	must(!rdma_resolve_route(id, RESOLVE_MS));
	await_event(active->channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
	add_qp(active, id);
	must(!rdma_connect(id, NULL));

	id = await_event(passive->channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	add_qp(passive, id);
	must(!rdma_accept(id, NULL));
	await_event(active->channel, RDMA_CM_EVENT_ESTABLISHED);
	await_event(passive->channel, RDMA_CM_EVENT_ESTABLISHED);
}

void measure_connect(const double *arguments)
{
	struct side active = {}, passive = {};
	size_t count = arguments[0];
	struct rdma_cm_id *listener;
	double start;

	open_side(&active, &client);
	open_side(&passive, &server);
	must(!rdma_create_id(passive.channel, &listener, NULL, RDMA_PS_TCP));
	must(!rdma_bind_addr(listener, (void *)&passive.address));
	must(!rdma_listen(listener, 1));
	passive.address.sin_port = rdma_get_src_port(listener);

	/* The first opens the devices and finds the neighbours, which would flatter a long run. */
	connect_once(&active, &passive);
	start = now();
	for (size_t i = 0; i < count; i++)
		connect_once(&active, &passive);
	report("ns each", (now() - start) * 1e9 / count);
}
