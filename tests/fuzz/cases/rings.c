// SPDX-License-Identifier: GPL-2.0-only
/* Requests that side A writes into its rings by hand, for a sound side B. SRD has its own. */
#include <rdma/ib_user_verbs.h>
#include <tern_provider.h>
#include <tern_rxe.h>
#include <tern_siw.h>

#include "cm.h"
#include "victim.h"

struct target {
	struct pair *pair;
	void *send, *recv;
	struct ibv_mw *window;
	__u32 sent, received;
};

static struct target targets[3], *t;
static void (*push_send)(void), (*push_receive)(void);

/* A pair's last four mappings are its QPs' rings, and side A's come first. */
static void open_target(struct target *target, enum ibv_qp_type type, bool send_first)
{
	struct pair *p;

	nr_mappings = 0;
	p = create_pair(.type = type, .depth = VICTIM_DEPTH, .recv_cq_size = 1024, .rnr_timer = 1,
			.rnr_retry = 1);
	check_eq(nr_mappings, 8);
	*target = (struct target){ p, mappings[5 - send_first], mappings[4 + send_first] };
	p->options.qp_rights |= IBV_ACCESS_FLUSH_GLOBAL;
	victim_open(&p->a);
	victim_open(&p->b);
}

static void ring_doorbell(void)
{
	struct ib_uverbs_post_send_resp response;
	struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_post_send body;
	} command = {
		{ IB_USER_VERBS_CMD_POST_SEND, sizeof(command) / 4, sizeof(response) / 4 },
		{ (uintptr_t)&response, t->pair->a.qp->handle,
		  .wqe_size = sizeof(struct ib_uverbs_send_wr) },
	};

	check(write(t->pair->a.context->cmd_fd, &command, sizeof(command)) > 0 || errno == EINVAL);
	settle();
}

static __u32 put_list(struct ib_uverbs_sge *sge)
{
	struct side *a = &t->pair->a;
	__u32 count = choose_from(1, 1, 2, 0);

	for (__u32 i = 0; i < count; i++)
		sge[i] = (struct ib_uverbs_sge){ choose_address(a), choose_length() / 2,
						 a->mr->lkey };
	return count;
}

static void rxe_push(struct tern_rxe_ring *ring, const void *entry, size_t length)
{
	__u32 index = ring->producer & ring->index_mask;

	memcpy((void *)(ring + 1) + (index << ring->slot_shift), entry, length);
	index = (index + 1) & ring->index_mask;
	if (choose(64) == 1)
		distort(&index, sizeof(index));
	__atomic_store_n(&ring->producer, index, __ATOMIC_RELEASE);
}

static void rxe_send(void)
{
	struct pair *p = t->pair;
	struct {
		struct tern_rxe_send head;
		struct ib_uverbs_sge sge[2];
	} entry = { { .opcode = choose_from(0, 0, 1, 2, 2, 3, 4, 4, 5, 6, choose(16)),
		      .flags = choose_from(IBV_SEND_SIGNALED, 0, 0, choose(16)) } };
	struct tern_rxe_send *head = &entry.head;

	head->data.num_sge = put_list(entry.sge);
	head->data.length = head->flags & IBV_SEND_INLINE ? 8 : 0;
	head->invalidate_rkey = t->window->rkey;
	if (p->options.type == IBV_QPT_UD) {
		/* It is the device's first handle. */
		head->opcode = IBV_WR_SEND + head->opcode % 2;
		head->ud = (typeof(head->ud)){ p->b.qp->qp_num, QKEY, 0, 1 };
	} else if (head->opcode == IBV_WR_BIND_MW) {
		head->bind = (typeof(head->bind)){ choose_address(&p->a), 100, p->a.mr->lkey,
						   t->window->rkey, t->window->rkey,
						   REMOTE_RIGHTS };
	} else if (head->opcode == IBV_WR_FLUSH) {
		head->flush = (typeof(head->flush)){ choose_address(&p->b), 0, p->b.mr->rkey,
						     IBV_FLUSH_GLOBAL, choose(2) };
	} else {
		head->atomic = (typeof(head->atomic)){ choose_address(&p->b), p->b.mr->rkey, 1,
						       p->b.mr->rkey };
	}
	if (choose(2))
		distort(head, offsetof(struct tern_rxe_send, unused1));
	else
		distort(&head->data, sizeof(head->data) + sizeof(entry.sge));
	rxe_push(t->send, &entry, sizeof(entry));
}

static void rxe_receive(void)
{
	struct {
		struct tern_rxe_recv head;
		struct ib_uverbs_sge sge[2];
	} entry = {};

	entry.head.data.num_sge = put_list(entry.sge);
	distort(&entry, sizeof(entry));
	rxe_push(t->recv, &entry, sizeof(entry));
}

/* The flags go last. A slot that is not valid would stop the ring for good. */
static void siw_push(void *ring, __u32 *count, void *entry, size_t length)
{
	struct tern_siw_recv *slot = ring + *count % VICTIM_DEPTH * length, *from = entry;
	__u16 flags = from->flags | TERN_SIW_VALID;

	if (__atomic_load_n(&slot->flags, __ATOMIC_ACQUIRE))
		return;
	from->flags = 0;
	memcpy(slot, from, length);
	__atomic_store_n(&slot->flags, flags, __ATOMIC_RELEASE);
	++*count;
}

static void siw_send(void)
{
	struct tern_siw_send entry = {
		.flags = choose_from(TERN_SIW_SIGNALLED, 0, 0, choose(32)),
		.opcode = choose_from(TERN_SIW_WRITE, TERN_SIW_READ, TERN_SIW_SEND, choose(9)),
		.rkey = t->pair->b.mr->rkey,
		.addr = choose_address(&t->pair->b),
	};

	entry.num_sge = put_list(entry.sge);
	distort(&entry, offsetof(typeof(entry), sge[2]));
	siw_push(t->send, &t->sent, &entry, sizeof(entry));
}

static void siw_receive(void)
{
	struct tern_siw_recv entry = {};

	entry.num_sge = put_list(entry.sge);
	distort(&entry, offsetof(typeof(entry), sge[2]));
	siw_push(t->recv, &t->received, &entry, sizeof(entry));
}

/* The pair's QPs have room for so many scatter entries, and so much inline data. */
static size_t libtern_send_stride(void)
{
	return (sizeof(struct tern_abi_send) + INLINE_LIMIT + 63) & ~63;
}

static size_t libtern_recv_stride(void)
{
	return sizeof(struct tern_abi_recv) + SGE_LIMIT * sizeof(struct ib_uverbs_sge);
}

static void libtern_push(struct tern_abi_ring *ring, size_t stride, const void *entry,
			 size_t length)
{
	__u32 index = ring->producer;

	memcpy((void *)(ring + 1) + index++ % VICTIM_DEPTH * stride, entry, length);
	if (choose(64) == 1)
		distort(&index, sizeof(index));
	__atomic_store_n(&ring->producer, index, __ATOMIC_RELEASE);
}

static void libtern_send(void)
{
	struct pair *p = t->pair;
	struct {
		struct tern_abi_send head;
		struct ib_uverbs_sge sge[2];
	} entry = { { .opcode = choose_from(0, 0, 1, 2, 2, 3, 4, 4, 5, 6, choose(16)),
		      .flags = choose_from(IBV_SEND_SIGNALED, 0, 0, choose(32)),
		      .invalidate_rkey = t->window->rkey, .rkey = p->b.mr->rkey } };
	struct tern_abi_send *head = &entry.head;

	head->count = put_list(entry.sge);
	if (head->flags & IBV_SEND_INLINE)
		head->count = 8;
	if (p->options.type == IBV_QPT_UD) {
		head->opcode = IBV_WR_SEND + head->opcode % 2;
		head->ud = (typeof(head->ud)){ 1 + choose(2), p->b.qp->qp_num, QKEY };
	} else if (head->opcode == IBV_WR_BIND_MW) {
		head->rkey = t->window->rkey;
		head->bind = (typeof(head->bind)){ choose_address(&p->a), 100, p->a.mr->lkey,
						   REMOTE_RIGHTS };
	} else {
		/* The last two are also a FLUSH's length and its type. */
		head->rdma = (typeof(head->rdma)){ choose_address(&p->b), 8, 1 };
	}
	distort(&entry, sizeof(entry));
	libtern_push(t->send, libtern_send_stride(), &entry, sizeof(entry));
}

static void libtern_receive(void)
{
	struct {
		struct tern_abi_recv head;
		struct ib_uverbs_sge sge[2];
	} entry = {};

	entry.head.num_sge = put_list(entry.sge);
	distort(&entry, sizeof(entry));
	libtern_push(t->recv, libtern_recv_stride(), &entry, sizeof(entry));
}

static void disconnect(struct side *s)
{
	if (s->id) {
		struct rdma_event_channel *channel = s->id->channel;

		check_eq(rdma_destroy_id(s->id), 0);
		rdma_destroy_event_channel(channel);
	}
	s->id = NULL;
	set_state(s, IBV_QPS_RESET);
	victim_check(s);
}

/* Requests that are flushed are read all the same, so an input goes on after an error. */
static void play(void)
{
	struct pair *p;

	t = &targets[iwarp ? 0 : choose_from(0, 0, 1, 2)];
	p = t->pair;
	pair_connect(p);
	while (more_input()) {
		for (int count = 1 + choose(8); count; count--) {
			victim_receive(&p->b);
			push_send();
		}
		ring_doorbell();
		push_receive();
		if (p->options.type != IBV_QPT_UD)
			victim_send(&p->b, IBV_WR_SEND);
		if (!iwarp && choose(4) == 1 && state_of(&p->a) != IBV_QPS_RTS) {
			disconnect(&p->a);
			disconnect(&p->b);
			pair_connect(p);
		}
	}
	disconnect(&p->a);
	disconnect(&p->b);
}

static void open_targets_with_windows(bool send_first)
{
	for (size_t i = 0; i < (iwarp ? 1 : ARRAY_SIZE(targets)); i++) {
		open_target(&targets[i], IBV_QPT_RC + i, send_first);
		targets[i].window = ibv_alloc_mw(targets[i].pair->a.pd, IBV_MW_TYPE_2);
		check(targets[i].window);
	}
}

CASE(rxe)
{
	push_send = rxe_send;
	push_receive = rxe_receive;
	open_targets_with_windows(false);
	fuzz(play);
}

CASE(libtern)
{
	push_send = libtern_send;
	push_receive = libtern_receive;
	open_targets_with_windows(true);
	fuzz(play);
}

CASE(siw)
{
	push_send = siw_send;
	push_receive = siw_receive;
	open_target(targets, IBV_QPT_RC, true);
	fuzz(play);
}
