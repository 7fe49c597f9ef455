// SPDX-License-Identifier: GPL-2.0-only
#include <infiniband/efadv.h>

#include "link.h"
#include "tcp.h"

#define QKEY 0x1234

/* An SRD QP has no connection, so its qp_context holds the place that it sends to. */
struct srd_peer {
	struct ibv_ah *ah;
	uint32_t qpn;
};

static struct sockaddr_in client_address, server_address;
static bool is_srd;

struct rdma_cm_id *await_event(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	must(!rdma_get_cm_event(channel, &event));
	if (event->event != type)
		errx(1, "%s in place of %s", rdma_event_str(event->event), rdma_event_str(type));
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

/* Takes the command line's words FROM TO, and DEVICE GID DEVICE GID. */
void link_open(char **addresses, char **devices)
{
	struct efadv_device_attr efa;

	client_address = parse_address(addresses[0]);
	server_address = parse_address(addresses[1]);
	open_device(&client, devices[0], atoi(devices[1]));
	open_device(&server, devices[2], atoi(devices[3]));
	is_srd = !efadv_query_device(client.context, &efa, sizeof(efa));
}

bool link_is_srd(void)
{
	return is_srd;
}

static struct ibv_qp *new_srd_qp(struct device *device, const struct ibv_qp_init_attr *plain)
{
	struct efadv_qp_init_attr srd = { .driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD };
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_DRIVER,
		.send_cq = plain->send_cq,
		.recv_cq = plain->recv_cq,
		.cap = plain->cap,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = device->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_READ |
				  IBV_QP_EX_WITH_RDMA_WRITE,
	};

	attr.cap.max_inline_data = 0;
	return efadv_create_qp_ex(device->context, &attr, &srd, sizeof(srd));
}

struct ibv_qp *link_new_qp(struct device *device, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp *qp = is_srd ? new_srd_qp(device, attr) : ibv_create_qp(device->pd, attr);

	must(qp);
	return qp;
}

static void aim_srd(struct ibv_qp *qp, const struct device *to, const struct ibv_qp *peer_qp)
{
	struct ibv_ah_attr address = { .is_global = 1, .port_num = 1, .grh.dgid = to->gid };
	struct ibv_qp_attr attr = { .port_num = 1, .qkey = QKEY };
	struct srd_peer *peer = malloc(sizeof(*peer));

	must(peer);
	*peer = (struct srd_peer){ ibv_create_ah(qp->pd, &address), peer_qp->qp_num };
	must(peer->ah);
	qp->qp_context = peer;
	move_qp(qp, &attr, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
	move_qp(qp, &attr, IBV_QPS_RTR, 0);
	move_qp(qp, &attr, IBV_QPS_RTS, IBV_QP_SQ_PSN);
}

/* The QP is ours and not librdmacm's, so the connection names it by its number. */
static struct rdma_conn_param offer_qp(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = { .qp_access_flags = ACCESS, .port_num = 1 };

	move_qp(qp, &attr, IBV_QPS_INIT, IBV_QP_ACCESS_FLAGS | IBV_QP_PORT);
	return (struct rdma_conn_param){
		.responder_resources = MOST_READS,
		.initiator_depth = MOST_READS,
		.qp_num = qp->qp_num,
	};
}

static void connect_iwarp(struct ibv_qp *at_client, struct ibv_qp *at_server)
{
	struct rdma_conn_param request = offer_qp(at_client), reply = offer_qp(at_server);
	struct rdma_event_channel *active = rdma_create_event_channel();
	struct rdma_event_channel *passive = rdma_create_event_channel();
	struct sockaddr_in to = server_address;
	struct rdma_cm_id *listener, *id;

	must(active && passive);
	must(!rdma_create_id(passive, &listener, NULL, RDMA_PS_TCP));
	must(!rdma_bind_addr(listener, (void *)&to) && !rdma_listen(listener, 1));
	to.sin_port = rdma_get_src_port(listener);

	must(!rdma_create_id(active, &id, NULL, RDMA_PS_TCP));
	must(!rdma_resolve_addr(id, (void *)&client_address, (void *)&to, RESOLVE_MS));
	await_event(active, RDMA_CM_EVENT_ADDR_RESOLVED);
	must(!rdma_resolve_route(id, RESOLVE_MS));
	await_event(active, RDMA_CM_EVENT_ROUTE_RESOLVED);
	must(!rdma_connect(id, &request));
	must(!rdma_accept(await_event(passive, RDMA_CM_EVENT_CONNECT_REQUEST), &reply));
	await_event(active, RDMA_CM_EVENT_ESTABLISHED);
	await_event(passive, RDMA_CM_EVENT_ESTABLISHED);
}

void link_connect(struct ibv_qp *at_client, struct ibv_qp *at_server)
{
	if (is_srd) {
		aim_srd(at_client, &server, at_server);
		aim_srd(at_server, &client, at_client);
	} else if (client.context->device->transport_type == IBV_TRANSPORT_IWARP) {
		connect_iwarp(at_client, at_server);
	} else {
		connect_qps(at_client, at_server);
	}
}

/* The efa provider has READ and WRITE only in the extended interface. */
static void post_srd(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	const struct srd_peer *peer = qp->qp_base.qp_context;

	ibv_wr_start(qp);
	for (; wr; wr = wr->next) {
		qp->wr_id = wr->wr_id;
		qp->wr_flags = wr->send_flags & IBV_SEND_SIGNALED;
		if (wr->opcode == IBV_WR_RDMA_READ)
			ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		else if (wr->opcode == IBV_WR_RDMA_WRITE)
			ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		else
			ibv_wr_send(qp);
		ibv_wr_set_sge_list(qp, wr->num_sge, wr->sg_list);
		ibv_wr_set_ud_addr(qp, peer->ah, peer->qpn, QKEY);
	}
	must(!ibv_wr_complete(qp));
}

/* On SRD every request must be signalled, and none is sent inline. */
void link_post(struct ibv_qp *qp, struct ibv_send_wr *requests)
{
	struct ibv_send_wr *bad;

	if (is_srd)
		post_srd(ibv_qp_to_qp_ex(qp), requests);
	else
		must(!ibv_post_send(qp, requests, &bad));
}
