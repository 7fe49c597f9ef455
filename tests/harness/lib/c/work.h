/* SPDX-License-Identifier: GPL-2.0-only */
/* Work requests from A to B, and a model of what they do to memory. */
#ifndef WORK_H
#define WORK_H

#include "pair.h"

#define SEND IBV_WR_SEND
#define SEND_IMM IBV_WR_SEND_WITH_IMM
#define WRITE IBV_WR_RDMA_WRITE
#define WRITE_IMM IBV_WR_RDMA_WRITE_WITH_IMM
#define READ IBV_WR_RDMA_READ
#define COMPARE_SWAP IBV_WR_ATOMIC_CMP_AND_SWP
#define FETCH_ADD IBV_WR_ATOMIC_FETCH_AND_ADD

/* A request, and the receive that it consumes if it needs one. Both have the same ID. */
struct work {
	struct ibv_send_wr wr;
	struct ibv_sge sge[MAX_SGE];
	struct ibv_recv_wr recv;
	struct ibv_sge recv_sge[MAX_SGE];
};

/* The opcodes that carry a message of any length. A service has the first nr_opcodes(). */
extern const enum ibv_wr_opcode opcodes[5], rnic_opcodes[4];
unsigned int nr_opcodes(const struct pair *p);
#define NR_RNIC_OPCODES (stock_rnic ? 3U : 4U)
bool is_atomic(enum ibv_wr_opcode opcode);
bool needs_receive(const struct work *w);

/*
 * Describes a signalled request for the @length bytes at @offset on both sides, and gives
 * them new contents. The receive fits exactly. A case may alter the request afterwards.
 */
void prepare(struct pair *p, struct work *w, enum ibv_wr_opcode opcode, __u32 offset, __u32 length);
void set_remote(struct work *w, __u64 address, __u32 rkey);
/* Cuts a one-entry list into entries of odd and zero lengths, which spread over 64 more bytes. */
int scatter(struct ibv_sge *sge);

void post_receive(struct pair *p, struct work *w);
/* Posts @count requests with one doorbell, and returns the verb's result. */
int try_post(struct pair *p, struct work *w, unsigned int count);
void post(struct pair *p, struct work *w);

/* Changes the model as the request should change memory. */
void model(struct pair *p, const struct work *w);
/* Checks the completions of a request that should succeed. */
void expect_success(struct pair *p, const struct work *w);
/* Checks all memory of both sides, guards included, against the model. */
void expect_memory(struct pair *p);
/* Copies bytes that the specification leaves undefined into the model. */
void accept_bytes(struct side *s, __u64 address, size_t length);

/* Posts prepared requests and their receives, and checks completions and memory. */
void run_all(struct pair *p, struct work *w, unsigned int count);
void transfer(struct pair *p, enum ibv_wr_opcode opcode, __u32 offset, __u32 length);
/* If bursts are expected, waits until both sides send them. This uses at most 80 PSNs. */
struct pair *with_bursts(struct pair *p);
/* Runs batches of random requests. Needs MIXED_MEMORY bytes. */
void run_mixed(struct pair *p, unsigned int batches);

#define MIXED_MEMORY (384 * KIB)

#endif
