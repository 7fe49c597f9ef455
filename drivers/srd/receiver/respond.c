// SPDX-License-Identifier: GPL-2.0-only
/*
 * Responds to READ requests, and to the tail-loss probes that follow them. Responses leave in the
 * order of the requests, and each takes the path of its request. That lets the sender tell a lost
 * response from a late one. The receiver forgets a request once it has responded.
 */
#include <tern/recovery/recovery.h>

#include "receiver.h"

/* A sender requests no more than its window, but may have to repeat each request. */
#define SRD_MAX_PEER_REQUESTS	(2 * SRD_MAX_WINDOW)

/* Once the device has this many requests, only a peer that is within its reserve may add one. */
#define SRD_MAX_DEVICE_REQUESTS	(64 * SRD_MAX_PEER_REQUESTS)
#define SRD_RESERVED_REQUESTS	16

/* A READ request or a READ probe that waits for its responses. */
struct srd_queued_request {
	struct list_head node;
	struct srd_header header;
	struct ib_sge range;
	u16 entropy;
	u8 responses_sent;
};

static struct srd_device *srd_receiver_device(const struct srd_receiver *receiver)
{
	return to_srd_device(receiver->flow.flow.link->dev);
}

/* Returns false if the READ request is malformed. */
static bool srd_respond_parse_range(const struct srd_rx *rx, struct ib_sge *sge)
{
	u32 size = be16_to_cpu(rx->header.response_len);
	struct srd_range range;

	if (rx->len != sizeof(range) || size < SRD_MIN_PAYLOAD || size > SRD_MAX_PAYLOAD)
		return false;
	tern_pieces_copy(&range, rx->pieces, rx->piece_count);
	*sge = srd_range_to_sge(&range);
	return sge->length <= size * TERN_MAX_FLIGHT;
}

static bool srd_respond_has_room(const struct srd_receiver *receiver, const struct srd_device *srd)
{
	return receiver->request_count < SRD_RESERVED_REQUESTS ||
	       (receiver->request_count < SRD_MAX_PEER_REQUESTS &&
		atomic_read(&srd->queued_requests) < SRD_MAX_DEVICE_REQUESTS);
}

/* A request that finds no room is dropped, and the sender repeats it as it would after a loss. */
void srd_respond_enqueue(struct srd_receiver *receiver, const struct srd_rx *rx)
{
	const union ib_gid *from = &rx->arrival->av.sgid;
	struct srd_queued_request *request = NULL;
	struct ib_sge range = {};

	if (srd_kind_of(&rx->header) == SRD_READ_REQUEST) {
		if (!srd_respond_parse_range(rx, &range)) {
			srd_drop_inconsistent(rx);
			return;
		}
		srd_count(rx, TERN_RX_READ_REQUESTS);
	}

	if (srd_respond_has_room(receiver, rx->srd))
		request = kmalloc_obj(*request, SRD_GFP);
	if (!request) {
		tern_drop(&rx->srd->dev, TERN_TX_DROPPED,
			  TERN_WHY(SRD_NO_ROOM_FOR_READ, TERN_GID(from), receiver->request_count));
		return;
	}

	*request = (struct srd_queued_request) {
		.header = rx->header, .range = range, .entropy = rx->arrival->entropy,
	};
	list_add_tail(&request->node, &receiver->requests);
	receiver->request_count++;
	atomic_inc(&rx->srd->queued_requests);
}

static struct srd_queued_request *srd_respond_first(struct srd_receiver *receiver)
{
	return list_first_entry(&receiver->requests, struct srd_queued_request, node);
}

static void srd_respond_dequeue(struct srd_receiver *receiver, struct srd_queued_request *request)
{
	list_del(&request->node);
	receiver->request_count--;
	atomic_dec(&srd_receiver_device(receiver)->queued_requests);
	kfree(request);
}

void srd_respond_drop_all(struct srd_receiver *receiver)
{
	while (receiver->request_count)
		srd_respond_dequeue(receiver, srd_respond_first(receiver));
}

/* An empty READ gets one empty response. */
static u32 srd_response_count(const struct srd_queued_request *request)
{
	return DIV_ROUND_UP(request->range.length, be16_to_cpu(request->header.response_len)) ?: 1;
}

static struct srd_header srd_response_header(const struct srd_queued_request *request,
					     enum srd_kind kind)
{
	return srd_header_for(kind, be64_to_cpu(request->header.cookie),
			      be32_to_cpu(request->header.psn) + request->responses_sent);
}

/* Adds as many of the request's responses as the budget allows. The receive side is locked. */
static enum srd_status srd_respond_with_data(struct tern_qp *qp, struct tern_burst *burst,
					     struct srd_queued_request *request)
{
	u32 size = be16_to_cpu(request->header.response_len), count = srd_response_count(request);
	struct tern_buffer buf = tern_peer_buffer(qp, &qp->rq.side, &request->range,
						  IB_ACCESS_REMOTE_READ);

	while (request->responses_sent < count && burst->budget) {
		struct srd_header header = srd_response_header(request, SRD_READ_RESPONSE);
		u32 offset = request->responses_sent * size;
		u32 left = request->range.length - offset, len = min(size, left);
		int added = srd_burst_add_batch(burst, &header, min(left / size, burst->budget),
						&buf, offset, len);

		if (added < 0)
			return srd_refuse_access(qp, &buf);
		request->responses_sent += added;
		tern_count_add(qp->dev, SRD_EFA_RDMA_READ_RESP_BYTES, added * len);
	}
	return SRD_ACCEPTED;
}

/* Returns whether the request is finished, with its last response or with a NAK. */
static bool srd_respond_to_read(struct tern_device *dev, struct tern_burst *burst,
				struct srd_queued_request *request)
{
	struct tern_qp *qp = tern_qp_find(dev, be16_to_cpu(request->header.dest_qpn));
	const union ib_gid *from = &burst->flow->av.dgid;
	struct srd_header header;
	enum srd_status status;

	if (qp) {
		spin_lock(&qp->rq.side.lock);
		status = srd_qp_check_packet(qp, &request->header, from) ?:
			 srd_respond_with_data(qp, burst, request);
		spin_unlock(&qp->rq.side.lock);
	} else {
		status = srd_refuse_qpn(dev, &request->header, from);
	}
	if (!status)
		return request->responses_sent == srd_response_count(request);

	header = srd_response_header(request, SRD_READ_NAK);
	header.status = cpu_to_be32(status);
	srd_burst_add_header(burst, &header);
	return true;
}

static void srd_respond_to_probe(struct tern_burst *burst, const struct srd_queued_request *request)
{
	struct srd_header header = srd_response_header(request, SRD_PROBE_RESPONSE);

	header.echo = request->header.echo;
	srd_burst_add_header(burst, &header);
}

/*
 * A repeated request is the receiver's only sign that responses were lost. The flow is told, so
 * that it can fall back to single packets on a path that drops bursts.
 */
static void srd_respond_note_repeat(struct srd_receiver *receiver, struct tern_burst *burst,
				    const struct srd_queued_request *request)
{
	u32 psn = be32_to_cpu(request->header.psn), count = srd_response_count(request);

	if (request->responses_sent)
		return;
	if (tern_psn_before(psn, receiver->next_response_psn))
		tern_burst_resend(burst, psn, count);
	else
		receiver->next_response_psn = psn + count;
}

/* Sends one slice of responses. The receiver's task is scheduled if any are left. */
void srd_respond_run(struct srd_receiver *receiver)
{
	struct tern_device *dev = &srd_receiver_device(receiver)->dev;
	struct tern_burst burst;

	srd_burst_begin(&burst, &receiver->flow);
	while (receiver->request_count && burst.budget && tern_burst_admit(&burst, false)) {
		struct srd_queued_request *request = srd_respond_first(receiver);

		tern_burst_steer(&burst, request->entropy);
		if (srd_kind_of(&request->header) == SRD_READ_REQUEST) {
			srd_respond_note_repeat(receiver, &burst, request);
			if (!srd_respond_to_read(dev, &burst, request))
				continue;
		} else {
			srd_respond_to_probe(&burst, request);
		}
		srd_respond_dequeue(receiver, request);
	}
	tern_burst_end(&burst);
}
