/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Addresses, work requests and completions in the core's own form. They are in memory that no
 * program can write, so a field that has been checked stays valid.
 */
#ifndef TERN_WQE_H
#define TERN_WQE_H

#include <tern/compat.h>

struct tern_ring;

/* The highest value of &tern_av.network. */
#define TERN_LAST_NETWORK	0x7fff

/**
 * struct tern_av - an address vector: where packets go, or where a packet came from
 * @sgid: the sender's GID
 * @dgid: the receiver's GID. If packets carry no GIDs, the link makes @sgid and @dgid from its own
 *	addresses, so that a transport compares peers in just one way.
 * @flow_label: as in the GRH
 * @tclass: the traffic class, as in the GRH
 * @sl: the service level
 * @interface: the link's number for the interface that has the sender's address
 * @network: the link's number for the scope in which the addresses are valid, such as a namespace
 * @bare_grh: packets have a GRH in place of the link's usual IP and UDP headers
 * @link: private to the link, for addresses of its own such as a MAC address or LIDs
 * @hop_limit: as in the GRH
 * @local: the receiver is the sending device, so the packets never reach the link
 * @group: @dgid is a multicast group
 * @management: packets come from a QP0, or came on the virtual lane that is reserved for QP0
 *
 * Every unused bit is zero, so that two vectors can be compared with memcmp(). The structure must
 * fit in an skb's control block, which it fills exactly.
 */
struct tern_av {
	union ib_gid sgid;
	union ib_gid dgid;
	u32 flow_label : 20;
	u32 tclass : 8;
	u32 sl : 4;
	u16 interface;
	u16 network : 15;
	u16 bare_grh : 1;
	u8 link[6] __aligned(2);
	u8 hop_limit;
	u8 local : 1;
	u8 group : 1;
	u8 management : 1;
};

/**
 * struct tern_bind - the operands of a request to bind a memory window
 * @addr: the window's first address, as the region's key addresses it
 * @length: the window's length in bytes
 * @region: the key of the region to bind to
 * @window: any key that the window has had
 * @access: the rights to give the peer, and perhaps IB_ZERO_BASED
 * @tag: the low byte of the window's next key
 */
struct tern_bind {
	u64 addr;
	u64 length;
	u32 region;
	u32 window;
	int access;
	u8 tag;
};

/**
 * struct tern_send_wqe - a request on a send queue
 * @wr_id: the consumer's id, which the completion returns
 * @length: the length of the message
 * @opcode: an &enum ib_wr_opcode
 * @flags: bits from &enum ib_send_flags
 * @num_sge: the number of entries in @sge; 0 with IB_SEND_INLINE
 * @status: an &enum ib_wc_status. An invalid request is marked here, and fails once the requests
 *	before it have completed.
 * @imm: the immediate data
 * @invalidate_rkey: the key to invalidate, on this device or at the peer
 * @done: the request needs no more work. The core sets this for a request that sends nothing, and
 *	the transport may use it for any other.
 * @spoiled: the status that an injected fault is to earn the request, or 0. If that is
 *	IB_WC_REM_INV_REQ_ERR, the transport must send the request in a form that is invalid.
 * @reason: why the request failed, if @status says that it did; see tern_send_fail()
 * @psn: for the transport: the request's first sequence number
 * @packets: for the transport: the number of sequence numbers that the request takes
 * @rdma: the operands of a WRITE, a READ or an atomic; and with XRC, the SRQ that any request names
 * @dest: the destination, if the transport needs only a GID to reach a peer. Unlike @ud, this
 *	leaves room for @rdma, so that a QP with no connection can READ.
 * @ud: the destination of a datagram, with its whole address vector. Only QP1 chooses a P_Key for
 *	each request.
 * @flush: the operands of a FLUSH. Its range is no part of the message, whose length is 0.
 * @reg: the operands of a fast registration
 * @bind: the operands of a bind
 * @sge: the scatter list, or with IB_SEND_INLINE the message itself
 */
struct tern_send_wqe {
	u64 wr_id;
	u32 length;
	u8 opcode;
	u8 flags;
	u8 num_sge;
	u8 status;
	union {
		__be32 imm;
		u32 invalidate_rkey;
	};
	bool done;
	u8 spoiled;
	u16 reason;
	u32 psn;
	u32 packets;
	union {
		struct {
			struct {
				u64 addr;
				u64 compare_add;
				u64 swap;
				u32 rkey;
				u32 srqn;
			} rdma;
			struct {
				union ib_gid gid;
				u32 qpn;
				u32 qkey;
			} dest;
		};
		struct {
			struct tern_av av;
			u32 qpn : 24;
			u32 pkey_index : 8;
			u32 qkey;
		} ud;
		struct {
			u64 addr;
			u32 length;
			u32 rkey;
			u32 srqn;
			u8 type;
			u8 level;
		} flush;
		struct {
			u32 key;
			int access;
		} reg;
		struct tern_bind bind;
	};
	struct ib_sge sge[];
};

/**
 * struct tern_recv_wqe - a request on a receive queue
 * @wr_id: the consumer's id, which the completion returns
 * @length: the number of bytes that fit in @sge
 * @num_sge: the number of entries in @sge
 * @status: an &enum ib_wc_status, which is an error if the request is invalid
 * @reason: why the request failed, if @status says that it did; see tern_recv_fail()
 * @sge: the scatter list
 */
struct tern_recv_wqe {
	u64 wr_id;
	u32 length;
	u8 num_sge;
	u8 status;
	u16 reason;
	struct ib_sge sge[];
};

/**
 * struct tern_wc - a completion, on its way from a transport to a layout
 * @ib: the completion as a kernel consumer gets it
 * @sender: the GID that a received message came from, or NULL. A transport must give it if its
 *	devices have a layout with &tern_layout.reports_sender_ah.
 * @send_ring: the ring that a send request came from, once its slot has been retired; or NULL
 * @flow_tag: for a raw packet, the tag of the rule that steered it
 * @solicited: the sender of a received message asked for an event
 */
struct tern_wc {
	struct ib_wc ib;
	const union ib_gid *sender;
	const struct tern_ring *send_ring;
	u32 flow_tag;
	bool solicited;
};

static inline bool tern_wqe_is_atomic(const struct tern_send_wqe *wqe)
{
	return wqe->opcode == IB_WR_ATOMIC_CMP_AND_SWP ||
	       wqe->opcode == IB_WR_ATOMIC_FETCH_AND_ADD;
}

/* Returns whether the request is a READ or an atomic, whose response fills the scatter list. */
static inline bool tern_wqe_is_rd_atomic(const struct tern_send_wqe *wqe)
{
	return wqe->opcode == IB_WR_RDMA_READ || wqe->opcode == IB_WR_RDMA_READ_WITH_INV ||
	       tern_wqe_is_atomic(wqe);
}

/*
 * Returns whether the request needs a response of its own, so that a later ACK cannot complete it.
 */
static inline bool tern_wqe_needs_response(const struct tern_send_wqe *wqe)
{
	return tern_wqe_is_rd_atomic(wqe) || wqe->opcode == TERN_WR_ATOMIC_WRITE ||
	       wqe->opcode == TERN_WR_FLUSH;
}

/* Returns whether a FLUSH has at least one placement type, and only known types and levels. */
static inline bool tern_flush_is_valid(u8 type, u8 level)
{
	return type && !(type & ~(TERN_FLUSH_GLOBAL | TERN_FLUSH_PERSISTENT)) &&
	       level <= TERN_FLUSH_MR;
}

/* Returns whether the request acts on this device alone, and sends nothing. */
static inline bool tern_wqe_is_local(const struct tern_send_wqe *wqe)
{
	return wqe->opcode == IB_WR_REG_MR || wqe->opcode == IB_WR_LOCAL_INV ||
	       wqe->opcode == IB_WR_BIND_MW;
}

#endif /* TERN_WQE_H */
