/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The rings and command responses that rdma-core's rxe provider expects, as far as Tern
 * uses them. Tern ignores every field that is named "unused" here.
 */
#ifndef TERN_UAPI_RXE_H
#define TERN_UAPI_RXE_H

#include <linux/types.h>
#ifdef __KERNEL__
#include <linux/build_bug.h>
#else
#include <assert.h>
#endif

#define TERN_RXE_ABI_VERSION	2

/**
 * struct tern_rxe_ring - the start of every mapped ring; the slots follow
 * @slot_shift: the base-2 logarithm of a slot's size
 * @index_mask: the number of slots minus one; the number of slots is a power of two
 * @unused0: ignored
 * @producer: the index of the next slot to be filled
 * @unused1: ignored
 * @consumer: the index of the oldest filled slot; equal to @producer in an empty ring
 * @unused2: ignored
 *
 * A completion ring's slots hold &struct ib_uverbs_wc.
 */
struct tern_rxe_ring {
	__u32 slot_shift;
	__u32 index_mask;
	__u32 unused0[30];
	__u32 producer;
	__u32 unused1[31];
	__u32 consumer;
	__u32 unused2[31];
};

/* The provider does not translate a completion's flags, so this flag has libibverbs' value. */
#define TERN_RXE_WC_WITH_INVALIDATE	0x8

/**
 * struct tern_rxe_data - the end of a request; scatter entries or bytes follow
 * @length: the length of inline data. For a scatter list, the provider's value is unreliable.
 * @unused0: ignored
 * @num_sge: the number of &struct ib_uverbs_sge that follow
 * @unused1: ignored
 *
 * A send request is inline if its flags say so, or if it has a length and no
 * scatter entry.
 */
struct tern_rxe_data {
	__u32 length;
	__u32 unused0[2];
	__u32 num_sge;
	__u32 unused1[2];
};

/**
 * struct tern_rxe_send - a slot of a send ring
 * @wr_id: returned in the completion
 * @unused0: ignored
 * @opcode: an &enum ib_uverbs_wr_opcode
 * @flags: the IBV_SEND_* flags of ibv_post_send()
 * @imm: immediate data
 * @invalidate_rkey: the key to invalidate
 * @rdma: the operands of WRITE and READ
 * @atomic: the operands of the atomics
 * @flush: the operands of a FLUSH; the provider puts the length in @data instead
 * @ud: the destination of a datagram; its ah is the number from a &struct tern_rxe_ah
 * @bind: the operands of a memory window's bind; only the low byte of new_key is used
 * @unused1: ignored
 * @data: the scatter list or inline data
 */
struct tern_rxe_send {
	__aligned_u64 wr_id;
	__u32 unused0;
	__u32 opcode;
	__u32 flags;
	union {
		__be32 imm;
		__u32 invalidate_rkey;
	};
	union {
		struct {
			__aligned_u64 addr;
			__u32 rkey;
		} rdma;
		struct {
			__aligned_u64 addr;
			__aligned_u64 compare_add;
			__aligned_u64 swap;
			__u32 rkey;
		} atomic;
		struct {
			__aligned_u64 addr;
			__u32 unused;
			__u32 rkey;
			__u8 type;
			__u8 level;
		} flush;
		struct {
			__u32 qpn;
			__u32 qkey;
			__u32 unused;
			__u32 ah;
		} ud;
		struct {
			__aligned_u64 addr;
			__aligned_u64 length;
			__u32 region_key;
			__u32 window_key;
			__u32 new_key;
			__u32 access;
		} bind;
	};
	__u32 unused1[32];
	struct tern_rxe_data data;
};

/**
 * struct tern_rxe_recv - a slot of a receive ring
 * @wr_id: returned in the completion
 * @unused: ignored
 * @data: the scatter list
 */
struct tern_rxe_recv {
	__aligned_u64 wr_id;
	__u32 unused[2];
	struct tern_rxe_data data;
};

/**
 * struct tern_rxe_map - where to mmap() a ring; the response to creating a CQ or an SRQ
 * @offset: the ring's offset in the uverbs file
 * @size: the ring's size in bytes
 * @unused: zero
 */
struct tern_rxe_map {
	__aligned_u64 offset;
	__u32 size;
	__u32 unused;
};

/**
 * struct tern_rxe_qp - the response to creating a QP
 * @recv: where to map the receive ring; zero if the QP has an SRQ
 * @send: where to map the send ring
 */
struct tern_rxe_qp {
	struct tern_rxe_map recv;
	struct tern_rxe_map send;
};

/**
 * struct tern_rxe_ah - the response to creating an address handle
 * @number: the number by which send requests name the handle; never zero
 * @unused: zero
 */
struct tern_rxe_ah {
	__u32 number;
	__u32 unused;
};

/**
 * struct tern_rxe_resize_srq - the command that resizes an SRQ
 * @map: the address of a &struct tern_rxe_map, which receives the response
 */
struct tern_rxe_resize_srq {
	__aligned_u64 map;
};

static_assert(sizeof(struct tern_rxe_ring) == 384, "ring header");
static_assert(sizeof(struct tern_rxe_send) == 208, "send request");
static_assert(sizeof(struct tern_rxe_recv) == 40, "receive request");
static_assert(sizeof(struct tern_rxe_map) == 16, "ring reply");
static_assert(sizeof(struct tern_rxe_qp) == 32, "QP reply");
static_assert(sizeof(struct tern_rxe_ah) == 8, "AH reply");
static_assert(sizeof(struct tern_rxe_resize_srq) == 8, "SRQ command");

#endif /* TERN_UAPI_RXE_H */
