/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The QPs of an SRD device, which have no connection. A UD QP sends its work requests (WRs) itself.
 * An SRD QP hands each WR to the sender of the peer that the WR's address handle names, and the
 * sender completes the WRs in any order.
 */
#ifndef TERN_SRD_QP_H
#define TERN_SRD_QP_H

#include <linux/rbtree.h>
#include <tern/core/qp.h>

#include "../packet/packet.h"
#include "stall.h"

#define SRD_QP_TYPE		IB_QPT_DRIVER
#define SRD_RNR_RETRY_FOREVER	7

/* Verbs has no status for these two of EFA's, so two of the RD service stand for them. */
#define SRD_WC_UNKNOWN_PEER	IB_WC_INV_EECN_ERR
#define SRD_WC_NO_FEATURE	IB_WC_INV_EEC_STATE_ERR

/**
 * struct srd_wr - a work request that an SRD QP has taken from its ring
 * @link: the entry in the QP's free or busy list
 * @qp: the QP
 * @peer: the peer whose sender has the WR, or NULL while the WR is free
 * @channel: the WR's channel in that sender
 * @node: the entry in one list of the sender: its channel's queue or parked WRs, the stream's
 *	WRs in flight or WRITEs, or a backoff list
 * @sent_at: the earliest time at which the WR may have taken effect, or 0 if it cannot have
 * @retry_at: SEND, WRITE: the time at which its backoff ends
 * @issued: READ, WRITE: the number of bytes that have been given PSNs
 * @open_parts: READ: the number of its READ requests that still lack responses. WRITE: the number
 *	of its parts that lack a status, or have missed data.
 * @rnr_count: SEND, WRITE: how often it has found no receive
 * @rnr_retry: SEND, WRITE: how often it may be retried after that; the QP's attribute
 * @losses: SEND: how often it has been resent since it last arrived
 * @misses: SEND: how often only its placeholder has arrived
 * @has_placeholder: SEND: a placeholder has been sent with its present PSN
 * @owes_imm: WRITE: its immediate data has yet to be sent, or to be sent again
 * @imm_waits: WRITE: a packet has been refused, so the immediate data waits for all the others
 * @not_ready: WRITE: its immediate data has found no receive, and its backoff has not yet begun
 * @queued: the WR is in its channel's queue
 * @wqe: the WR as it was posted, followed by its scatter list or inline data
 *
 * The QP's lock guards @link. While the WR has a peer, the lock of the peer's sender guards
 * @channel and all later members.
 */
struct srd_wr {
	struct list_head link;
	struct srd_qp *qp;
	struct srd_peer *peer;

	struct srd_channel *channel;
	struct list_head node;
	u64 sent_at;
	u64 retry_at;
	u32 issued;
	u16 open_parts;
	u8 rnr_count;
	u8 rnr_retry;
	u8 losses;
	u8 misses;
	bool has_placeholder;
	bool owes_imm;
	bool imm_waits;
	bool not_ready;
	bool queued;
	struct tern_send_wqe wqe;
};

/**
 * struct srd_channel - the WRs of one stream that go from one QP to one destination QP
 * @node: the entry in the stream's tree, by @key
 * @key: the source and the destination QP's numbers
 * @wr_count: the number of WRs in the channel, whichever list they are on
 * @link: the entry in the stream's round robin, or in the QP's list of free channels
 * @queue: the WRs that are ready to be sent
 * @rnr_retrier: the one WR that retries for the channel after finding no receive, or NULL
 * @rnr_stall: how long @rnr_retrier has been retrying
 * @parked: the other WRs that have found no receive, which wait for @rnr_retrier to succeed
 *
 * A QP allocates one channel for each WR, so a WR never lacks one. The lock of the peer's sender
 * guards a channel that is in use.
 */
struct srd_channel {
	struct rb_node node;
	u32 key;
	u32 wr_count;
	struct list_head link;
	struct list_head queue;
	struct srd_wr *rnr_retrier;
	struct srd_stall rnr_stall;
	struct list_head parked;
};

/**
 * struct srd_qp - a UD or SRD QP
 * @qp: the core's part
 * @lock: SRD: guards the three lists and @busy_count
 * @free: SRD: the unused WRs
 * @busy: SRD: the WRs that have not completed, in the order of posting
 * @busy_count: SRD: the length of @busy
 * @free_channels: SRD: the unused channels
 * @wrs: SRD: the memory of all WRs
 * @channels: SRD: the memory of all channels
 * @account: SRD: pays for the peers that this QP is the first to send to
 * @no_receive: SRD: how long messages have found no receive; the receive side's lock guards it
 * @flow: UD: sends the datagrams
 */
struct srd_qp {
	struct tern_qp qp;

	spinlock_t lock;		/* see peer.h for the lock order */
	struct list_head free;
	struct list_head busy;
	u32 busy_count;
	struct list_head free_channels;
	void *wrs;
	struct srd_channel *channels;
	struct srd_account *account;
	struct srd_stall no_receive;

	struct tern_udp_flow flow;
};

static inline struct srd_qp *to_srd_qp(struct tern_qp *qp)
{
	return container_of(qp, struct srd_qp, qp);
}

static inline bool srd_wqe_is_send(const struct tern_send_wqe *wqe)
{
	return wqe->opcode == IB_WR_SEND || wqe->opcode == IB_WR_SEND_WITH_IMM;
}

static inline bool srd_wqe_is_write(const struct tern_send_wqe *wqe)
{
	return wqe->opcode == IB_WR_RDMA_WRITE || wqe->opcode == IB_WR_RDMA_WRITE_WITH_IMM;
}

/* Fills in a header's QP numbers and Q_Key, and a SEND's immediate data. */
static inline void srd_header_set_wqe(struct srd_header *header, const struct tern_qp *qp,
				      const struct tern_send_wqe *wqe)
{
	header->dest_qpn = cpu_to_be16(wqe->dest.qpn);
	header->src_qpn = cpu_to_be16(qp->qpn);
	header->qkey = cpu_to_be32(wqe->dest.qkey);
	if (wqe->opcode == IB_WR_SEND_WITH_IMM) {
		header->kind |= SRD_HAS_IMM;
		header->imm = wqe->imm;
	}
}

/* Updates EFA's counters for a WQE that has its final status. */
static inline void srd_wqe_count(struct tern_device *dev, const struct tern_send_wqe *wqe)
{
	bool write = srd_wqe_is_write(wqe), ok = wqe->status == IB_WC_SUCCESS;

	if (srd_wqe_is_send(wqe)) {
		if (likely(ok)) {
			tern_count(dev, SRD_EFA_SEND_WRS);
			tern_count_add(dev, SRD_EFA_SEND_BYTES, wqe->length);
		}
	} else if (likely(ok)) {
		tern_count(dev, write ? SRD_EFA_RDMA_WRITE_WRS : SRD_EFA_RDMA_READ_WRS);
		tern_count_add(dev, write ? SRD_EFA_RDMA_WRITE_BYTES : SRD_EFA_RDMA_READ_BYTES,
			       wqe->length);
	} else {
		tern_count(dev, write ? SRD_EFA_RDMA_WRITE_WR_ERR : SRD_EFA_RDMA_READ_WR_ERR);
	}
}

/* datagram.c */
void srd_datagrams_send(struct srd_qp *q);

/* deliver.c */
enum srd_status srd_qp_check_packet(struct tern_qp *qp, const struct srd_header *header,
				    const union ib_gid *from);
enum srd_status srd_deliver(const struct srd_rx *rx);

/* explain.c */
__cold void srd_explain_failure(struct srd_wr *wr, enum ib_wc_status status);
__cold void srd_explain_no_receive(struct srd_qp *q, const struct srd_rx *rx);
__cold enum srd_status srd_refuse_access(struct tern_qp *qp, const struct tern_buffer *buf);
__cold enum srd_status srd_refuse_qpn(struct tern_device *dev, const struct srd_header *header,
				      const union ib_gid *from);

/* Takes the next receive for the packet in @rx, or returns NULL. The receive side is locked. */
static inline struct tern_recv_wqe *srd_take_receive(struct tern_qp *qp, const struct srd_rx *rx)
{
	struct tern_recv_wqe *wqe = tern_rq_take(qp);

	if (likely(wqe))
		srd_stall_end(&to_srd_qp(qp)->no_receive);
	else
		srd_explain_no_receive(to_srd_qp(qp), rx);
	return wqe;
}

/* place.c */
enum srd_status srd_place_write(struct tern_qp *qp, const struct srd_rx *rx);

/* wr.c */
int srd_wrs_create(struct srd_qp *q);
void srd_wrs_destroy(struct srd_qp *q);
void srd_wqe_check(const struct tern_qp *qp, struct tern_send_wqe *wqe, const union ib_gid *sgid);
struct srd_wr *srd_wr_next(struct srd_qp *q, const union ib_gid *sgid, u32 *budget);
void srd_wr_complete(struct srd_wr *wr, enum ib_wc_status status);
void srd_wr_discard(struct srd_wr *wr);

#endif /* TERN_SRD_QP_H */
