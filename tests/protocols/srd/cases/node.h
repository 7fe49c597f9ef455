/* SPDX-License-Identifier: GPL-2.0-only */
/* A datagram QP of the efa provider's, with everything that it needs. */
#ifndef NODE_H
#define NODE_H

#include <infiniband/efadv.h>
#include <tern_efa.h>

#include "harness.h"

#define QKEY 0x1234abcd
#define GRH_SIZE 40U
/* The part of a packet's payload that a WRITE cannot use for data. */
#define WRITE_EXTRA 20U

/* A field left at zero takes a default that suits most cases. */
struct node_options {
	size_t memory;
	unsigned int depth;
	unsigned int cq_depth;
	bool ud;
	bool unsolicited;	/* immediate data takes no receive */
	__u16 qp_flags;		/* further ones of efadv */
	bool limited;		/* to @rnr_retry */
	__u8 rnr_retry;
	struct node *sibling;	/* whose context and PD it shares */
};

struct node {
	const struct port *port;
	struct node_options options;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	__u8 *memory;
	__u32 max_message;
};

/* Where requests go. A case may alter it. */
struct target {
	struct ibv_ah *ah;
	__u32 qpn, qkey, rkey;
	__u64 memory;
};

struct node *node_open(const struct port *port, struct node_options options);
#define open_node(port, ...) node_open(port, (struct node_options){ __VA_ARGS__ })

/* Another SRD QP on the node's CQs, in the reset state; or NULL, with errno set. */
struct ibv_qp *create_srd_qp(struct node *n, struct ibv_qp_cap cap, __u8 service_level);

/* From the reset state to sending. */
void start(struct node *n);
void set_state(struct node *n, enum ibv_qp_state state);
struct target aim(struct node *from, const struct node *to);
/* Also gives @to the handle for @from that a WRITE needs. */
struct target aim_write(struct node *from, struct node *to);

/* Offsets are in a node's memory. */
void post_receive(struct node *n, __u64 id, size_t offset, __u32 length);
void post_send(struct node *n, const struct target *to, __u64 id, size_t offset, __u32 length);
void post_read(struct node *n, const struct target *from, __u64 id, size_t offset, __u32 length);
void post_write(struct node *n, const struct target *to, __u64 id, size_t offset, __u32 length);
/* The immediate data is @id. */
void post_write_imm(struct node *n, const struct target *to, __u64 id, size_t offset, __u32 length);

bool poll_once(struct ibv_cq *cq, struct ibv_wc *wc);
struct ibv_wc next_completion(struct ibv_cq *cq);
struct ibv_wc expect_completion(struct ibv_cq *cq, __u64 id, enum tern_efa_status status);
struct ibv_wc expect_write(struct node *n, __u64 id, __u32 imm, __u32 length);
void expect_no_completion(struct ibv_cq *cq);

/* Sends one message, and checks it. */
void exchange(struct node *a, struct node *b, const struct target *to, __u32 length);
/* Sends so many, of lengths up to @longest, and checks that each comes once and whole. */
unsigned int send_numbered(unsigned int count, __u32 longest);
/* Does the same with WRITEs, and checks that none touches its memory once it has completed. */
void write_numbered(unsigned int count, __u32 longest);
bool is_filled(const __u8 *bytes, __u8 value, size_t length);

__u64 read_counter(const struct node *n, const char *name);
void shell(const char *command);

#endif
