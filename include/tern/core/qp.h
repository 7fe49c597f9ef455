/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A queue pair, as a transport sees it. A QP has two sides, each with its own lock. The send side
 * is the requester: it sends the consumer's requests and takes their responses. The receive side is
 * the responder: it carries out the peer's requests. A doorbell, a packet or a timer changes some
 * state of a side, and then calls tern_side_progress(), which does whatever is due.
 */
#ifndef TERN_QP_H
#define TERN_QP_H

#include <linux/hrtimer.h>
#include <tern/core/cork.h>
#include <tern/core/device.h>
#include <tern/core/engine.h>
#include <tern/core/event.h>
#include <tern/core/gather.h>
#include <tern/core/layout.h>
#include <tern/core/memory.h>
#include <tern/core/poller.h>
#include <tern/core/rate_limit.h>
#include <tern/core/why.h>
#include <tern/core/wqe.h>

struct tern_srq;
struct tern_strict;
struct tern_user;
struct tern_xrcd;

/**
 * struct tern_traffic - the totals of one side; a transport may add to them without the side's lock
 * @sent: the payload bytes sent, including retransmissions
 * @placed: the payload bytes written to memory
 * @resent: the packets retransmitted
 */
struct tern_traffic {
	atomic64_t sent;
	atomic64_t placed;
	atomic64_t resent;
};

/**
 * struct tern_side - what the two sides of a QP have in common
 * @lock: guards the side's state in the core and in the transport; taken with bottom halves off
 * @task: takes @lock and calls tern_side_progress()
 * @progress: does one slice of whatever work the side has
 * @pages: the side's pending page fault; see tern_side_awaits_pages()
 * @qp: the QP that the side belongs to
 * @traffic: the totals that "rdma resource" shows
 * @flushing: the side's last slice has left requests that are still to be flushed
 * @in_order: the side stores the bytes of a message in ascending order; see tern_buffer_write()
 * @tail_lead_us: if not 0, the side stores a buffer's last word this long before the bytes that
 *	came with it. Only strict mode does so.
 */
struct tern_side {
	spinlock_t lock; /* the send side's comes first */
	struct tern_task task;
	void (*progress)(struct tern_side *side);
	struct tern_page_wait pages;
	struct tern_qp *qp;
	struct tern_traffic traffic;
	bool flushing;
	bool in_order;
	u8 tail_lead_us;
};

/**
 * struct tern_sq - the send side
 * @side: the lock and the task
 * @ring: the ring that the consumer posts to
 * @wqes: the requests in progress, or NULL if the QP has no send queue. A program's further
 *	requests wait in @ring.
 * @mask: the number of slots in @wqes, a power of two, less one
 * @stride: the size of a slot in @wqes
 * @head: the index of the oldest request in progress
 * @tail: the index that the next request to be started will have
 * @answered: the low bits of the receive ring's head, as the last doorbell found it
 * @signal_all: every request gets a completion
 * @gathers: set by the transport while requests are cheaper to send together than one by one
 * @deferred: the number of requests that &tern_layout.count_deferrable has started since the side
 *	last ran
 * @quiet: the program has been told that it may leave out doorbells until the side runs
 * @gather: the pace of a program's doorbells
 * @cork: the pace of a kernel consumer's posts
 * @sends: the number of a kernel consumer's posts that have ended in a SEND, modulo 2^16
 * @watch: the QP's state in its poller, if it has one
 * @limit: the rate limit of the requests, which the transport applies
 */
struct tern_sq {
	struct tern_side side;
	struct tern_ring ring;
	void *wqes;
	u32 mask;
	u32 stride;
	u32 head;
	u32 tail;
	u16 answered;
	bool signal_all;
	bool gathers;
	u8 deferred;
	bool quiet;
	u16 sends;
	union {
		struct tern_gather gather;
		struct tern_cork cork;
	};
	struct tern_watch watch;
	struct tern_rate_limit limit;
};

/**
 * struct tern_rq - the receive side
 * @side: the lock and the task
 * @ring: the ring that the consumer posts to, unless there is an @srq
 * @srq: the shared receive queue, or NULL. In an XRC target QP, this, @pd and @cq change from
 *	message to message; see <tern/core/xrc.h>.
 * @pd: the PD that the keys in receive requests must belong to
 * @cq: the CQ on which receive requests complete, or NULL if the QP has no receive queue
 * @wqe: the request that is being filled, if @taken
 * @taken: @wqe has left its ring, and has not yet completed
 * @imm_takes_no_request: a WRITE with immediate data uses no receive; see tern_cq_announce()
 * @last_wqe_reached: IB_EVENT_QP_LAST_WQE_REACHED has been raised
 * @swept: the QP has been in the error state for a while, and is on its user's sweep
 * @recheck_ms: until then, the interval at which the QP itself looks for new requests to flush
 * @received: the number of requests that have completed, modulo 2^16
 * @sweep_node: the entry in the sweep's list
 * @domain_node: the entry in the list of @domain. A target QP has no ring, and is never swept.
 * @domain: the domain of an XRC target QP; NULL in any other QP
 * @srqn: in an XRC target QP, the number of @srq
 */
struct tern_rq {
	struct tern_side side;
	struct tern_ring ring;
	struct tern_srq *srq;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct tern_recv_wqe *wqe;
	bool taken;
	bool imm_takes_no_request;
	bool last_wqe_reached;
	bool swept;
	u16 recheck_ms;
	u16 received;
	union {
		struct list_head sweep_node;
		struct list_head domain_node;
	};
	struct tern_xrcd *domain;
	u32 srqn;
};

/**
 * struct tern_qp - a queue pair; the transport's own structure begins with this one
 * @dev: the device
 * @transport: the properties and operations of the QP's type
 * @ibqp: the QP as ib_core knows it
 * @pd: the PD that the keys in requests must belong to, whether they are the consumer's or the
 *	peer's. An XRC target QP has the PD of its present SRQ, or NULL.
 * @user: the user for whom the QP works; NULL for a kernel consumer
 * @strict: the state of strict mode, or NULL; see <tern/core/strict.h>
 * @qpn: the QP number
 * @type: the QP type, as in @transport
 * @state: the QP state. Changing it takes both sides' locks, but either side alone may enter an
 *	error state.
 * @failure: in an error state, the code of the first reason for it; otherwise 0
 * @attr: the other attributes, as last set; changed with both locks held
 * @av: the peer of a connected QP; changed with both locks held
 * @declined: the options that the program does not want for this connection; changes with @av.
 *	See &tern_transport.options.
 * @ordinal: the QP's place, from 1, among those of its context or of its kernel consumer's PD
 * @owner: the process or kernel consumer that created the QP
 * @sq: the send side
 * @post_lock: serialises a kernel consumer's posts
 * @doorbell_file: the number of the doorbell file that may ring the QP, or 0
 * @node: the entry in &tern_device.qp_list
 * @rq: the receive side
 * @wakeup: schedules both sides; see tern_sq_wake_at()
 * @events: the QP's asynchronous events
 * @number: the entry for @qpn in &tern_device.qps
 * @rcu: delays the freeing
 *
 * A QP may lack its send queue or its receive queue, but it always has both sides. In place of a
 * missing queue it has a ring of the kernel's layout with no slots, which is always empty.
 *
 * A look-up under RCU may find a QP that has been destroyed. Such a QP is in the reset state, and
 * only its state, its locks, @qpn and @doorbell_file may be used, and tern_qp_drop().
 */
struct tern_qp {
	struct tern_device *dev;
	const struct tern_transport *transport;
	struct ib_qp *ibqp;
	struct ib_pd *pd;
	struct tern_user *user;
	struct tern_strict *strict;
	u32 qpn;
	enum ib_qp_type type;
	enum ib_qp_state state;
	u32 failure;
	struct ib_qp_attr attr;
	struct tern_av av;
	u32 declined;
	u32 ordinal;
	struct tern_owner owner;

	struct tern_sq sq ____cacheline_aligned_in_smp;
	spinlock_t post_lock; /* taken in any context */
	u32 doorbell_file;
	struct list_head node;

	struct tern_rq rq ____cacheline_aligned_in_smp;
	struct hrtimer wakeup;
	struct tern_events events;
	struct tern_number number;
	struct rcu_head rcu;
};

/**
 * struct tern_qp_extras - the operands of a program's modify_qp that &struct ib_qp_attr lacks
 * @max_burst: with IB_QP_RATE_LIMIT, the value for &tern_rate_limit.burst
 * @declined: with IB_QP_AV, the value for &tern_qp.declined
 */
struct tern_qp_extras {
	u32 max_burst;
	u32 declined;
};

/**
 * struct tern_qp_detail - what "rdma resource" shows about a QP; 0 means unknown
 * @peer: the address that the QP sends to
 * @recovery: the name of the QP's loss recovery scheme
 * @resent: the total of retransmitted packets
 * @outstanding: the number of requests in progress
 * @rtt_ns: the smoothed round-trip time
 * @window: the number of bytes that the QP may have in flight
 * @rate_kbps: the QP's rate limit, if anything other than the window sets one
 */
struct tern_qp_detail {
	union ib_gid peer;
	const char *recovery;
	u64 resent;
	u32 outstanding;
	u32 rtt_ns;
	u32 window;
	u64 rate_kbps;
};

/**
 * struct tern_transport - one QP type of a driver: its properties, and what carries its requests
 * @type: the QP type
 * @opcodes: a bit for each &enum ib_wr_opcode that such a QP can send, or can receive if it has
 *	@no_sq; never 0
 * @create_flags: the bits from &enum ib_qp_create_flags that such a QP may have
 * @no_sq: such a QP has no send queue and no send CQ
 * @no_rq: such a QP has no receive queue, SRQ or receive CQ of its own
 * @takes_wq_table: such a QP may have a table of work queues in place of its receive queue. Its
 *	send queue is then optional.
 * @raw: such a QP gets frames by flow rules, and no packet of the device's protocol can address it
 * @datagram: each request names its destination by an address vector, in &tern_send_wqe.ud
 * @send_error_is_fatal: a failed request puts the whole QP in the error state. Otherwise it stops
 *	only the send side, in IB_QPS_SQE.
 * @unordered: the transport keeps its own copies of requests, and completes them in any order; see
 *	tern_sq_take()
 * @drain_closes: a consumer closes a connection by asking for IB_QPS_SQD. That request does
 *	nothing to a QP whose connection has ended, or was never made.
 * @paces: the transport holds its requests to &tern_sq.limit
 * @ordered_opcodes: a bit for each &enum ib_wr_opcode whose data the transport places from the
 *	first byte to the last, whatever the network and the peer do
 * @failures: for each &enum tern_request_kind, a bit for each status that can be injected besides
 *	the local errors; or NULL. For IB_WC_REM_INV_REQ_ERR, see &tern_send_wqe.spoiled.
 * @alloc: allocates the transport's structure, zeroed, which begins with a &struct tern_qp
 * @free: the RCU callback that frees that structure
 * @allows: returns whether a QP may go from one state to another, with the attributes in a mask
 * @accept: may refuse a new QP before its queues are made, and may keep what it needs from the
 *	arguments, for @free to free. It may be NULL.
 * @create: sets up the transport's part of a QP
 * @destroy: undoes @create, for a QP in the reset state
 * @options: returns the TERN_ECE_* extensions that the QP can use. It is called before @create, and
 *	may be NULL.
 * @prepare: checks new attributes, and allocates what they need. It may sleep, and may be NULL.
 * @apply: acts on the attributes in a mask, which the core has just stored. Both sides are locked,
 *	and the QP is still in its old state.
 * @connected: is called after a QP has been given an address vector, and may sleep. It may be NULL
 *	if @allows never lets a QP be given one.
 * @query: fills in the attributes that traffic changes. Both sides are locked.
 * @describe: adds to the details that the core knows, for a QP that is not in the reset state.
 *	Both sides are locked. It may be NULL.
 * @send: does one slice of the send side's work, with that side locked
 * @respond: does one slice of the receive side's work, with that side locked
 * @stop: frees what a side keeps. In the error state it is called in place of @send or @respond.
 */
struct tern_transport {
	enum ib_qp_type type;
	u64 opcodes;
	u32 create_flags;
	bool no_sq;
	bool no_rq;
	bool takes_wq_table;
	bool raw;
	bool datagram;
	bool send_error_is_fatal;
	bool unordered;
	bool drain_closes;
	bool paces;
	u64 ordered_opcodes;
	const u32 *failures;

	struct tern_qp *(*alloc)(void);
	void (*free)(struct rcu_head *rcu);
	bool (*allows)(enum ib_qp_state now, enum ib_qp_state next, enum ib_qp_type type,
		       enum ib_qp_attr_mask mask);
	int (*accept)(struct tern_qp *qp, const struct ib_qp_init_attr *init,
		      struct ib_udata *udata);
	int (*create)(struct tern_qp *qp);
	void (*destroy)(struct tern_qp *qp);
	u32 (*options)(struct tern_qp *qp);
	int (*prepare)(struct tern_qp *qp, const struct ib_qp_attr *attr, int mask,
		       const struct tern_av *av);
	void (*apply)(struct tern_qp *qp, enum ib_qp_state next, int mask);
	void (*connected)(struct tern_qp *qp);
	void (*query)(struct tern_qp *qp, struct ib_qp_attr *attr);
	void (*describe)(struct tern_qp *qp, struct tern_qp_detail *detail);
	void (*send)(struct tern_qp *qp);
	void (*respond)(struct tern_qp *qp);
	void (*stop)(struct tern_qp *qp, struct tern_side *side);
};

/**
 * struct tern_qp_handle - the part of a QP that ib_core allocates and frees
 * @ibqp: the QP as ib_core knows it
 * @qp: the rest of the QP, which outlives this by an RCU grace period
 * @modify_lock: makes the checks of modify_qp and its change one step
 */
struct tern_qp_handle {
	struct ib_qp ibqp;
	struct tern_qp *qp;
	struct mutex modify_lock; /* taken before the sides' locks */
};

static inline struct tern_qp_handle *to_tern_qp_handle(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct tern_qp_handle, ibqp);
}

static inline struct tern_qp *tern_qp_of(struct ib_qp *ibqp)
{
	return to_tern_qp_handle(ibqp)->qp;
}

/*
 * Returns the QP with this number, or NULL. Call it under RCU, or with bottom halves off. A raw QP
 * is never returned, since the caller takes the QP for one of its own protocol's.
 */
static inline struct tern_qp *tern_qp_find(struct tern_device *dev, u32 qpn)
{
	struct tern_qp *qp = tern_number_find(&dev->qps, qpn);

	return qp && likely(!qp->transport->raw) ? qp : NULL;
}

static inline bool tern_qp_has_send_ring(const struct tern_qp *qp)
{
	return qp->sq.wqes;
}

/* Returns false for a QP that has an SRQ, or no receive queue at all. */
static inline bool tern_qp_has_recv_ring(const struct tern_qp *qp)
{
	return qp->attr.cap.max_recv_wr;
}

static inline enum ib_qp_state tern_qp_state(const struct tern_qp *qp)
{
	return READ_ONCE(qp->state);
}

static inline bool tern_qp_sends(const struct tern_qp *qp)
{
	return BIT(tern_qp_state(qp)) & (BIT(IB_QPS_RTS) | BIT(IB_QPS_SQD));
}

static inline bool tern_qp_receives(const struct tern_qp *qp)
{
	return BIT(tern_qp_state(qp)) &
	       (BIT(IB_QPS_RTR) | BIT(IB_QPS_RTS) | BIT(IB_QPS_SQD) | BIT(IB_QPS_SQE));
}

static inline void tern_qp_lock(struct tern_qp *qp)
	__acquires(&qp->sq.side.lock) __acquires(&qp->rq.side.lock)
{
	spin_lock_bh(&qp->sq.side.lock);
	spin_lock(&qp->rq.side.lock);
}

static inline void tern_qp_unlock(struct tern_qp *qp)
	__releases(&qp->sq.side.lock) __releases(&qp->rq.side.lock)
{
	spin_unlock(&qp->rq.side.lock);
	spin_unlock_bh(&qp->sq.side.lock);
}

static inline void tern_side_progress(struct tern_side *side)
{
	lockdep_assert_held(&side->lock);
	side->progress(side);
}

static inline void tern_count_resent(struct tern_side *side, u32 packets)
{
	atomic64_add(packets, &side->traffic.resent);
	tern_count_add(side->qp->dev, TERN_RESENT_PKTS, packets);
}

/*
 * Returns whether the side is waiting for a page fault: a copy has returned -EAGAIN, and the pager
 * has not yet scheduled the side again.
 */
static inline bool tern_side_awaits_pages(const struct tern_side *side)
{
	return READ_ONCE(side->pages.state) == TERN_PAGES_AWAITED;
}

static inline struct tern_send_wqe *tern_sq_wqe(const struct tern_qp *qp, u32 index)
{
	return qp->sq.wqes + (size_t)(index & qp->sq.mask) * qp->sq.stride;
}

/* Returns the buffer that a peer's request names. A page fault in the buffer makes @side wait. */
static inline struct tern_buffer tern_peer_buffer(struct tern_qp *qp, struct tern_side *side,
						  const struct ib_sge *range, int access)
{
	return (struct tern_buffer) {
		.side = side,
		.pd = qp->pd,
		.sge = range,
		.num_sge = 1,
		.qpn = qp->qpn,
		.access = access,
	};
}

static inline struct tern_buffer tern_send_buffer(struct tern_qp *qp,
						  const struct tern_send_wqe *wqe)
{
	return (struct tern_buffer) {
		.side = &qp->sq.side,
		.pd = qp->pd,
		.sge = wqe->sge,
		.num_sge = wqe->num_sge,
		.access = tern_wqe_is_rd_atomic(wqe) ? IB_ACCESS_LOCAL_WRITE : 0,
		.bytes = wqe->flags & IB_SEND_INLINE ? wqe->sge : NULL,
	};
}

static inline struct tern_buffer tern_recv_buffer(struct tern_qp *qp)
{
	return (struct tern_buffer) {
		.side = &qp->rq.side,
		.pd = qp->rq.pd,
		.sge = qp->rq.wqe->sge,
		.num_sge = qp->rq.wqe->num_sge,
		.access = IB_ACCESS_LOCAL_WRITE,
	};
}

/**
 * tern_sq_start() - start the next request that the consumer has posted
 * @qp: the QP, with its send side locked
 *
 * Return: the request, which is now the newest in progress; or NULL if none can be started.
 */
struct tern_send_wqe *tern_sq_start(struct tern_qp *qp);

/**
 * tern_sq_run_local() - carry out a request that sends nothing, unless that has been done
 * @qp: the QP, with its send side locked
 * @wqe: the request. A failure is recorded in its status.
 */
void tern_sq_run_local(struct tern_qp *qp, struct tern_send_wqe *wqe);

/**
 * tern_sq_complete() - complete the oldest request in progress, with the status that it has
 * @qp: the QP, with its send side locked
 *
 * A failure also changes the QP's state; see &tern_transport.send_error_is_fatal.
 */
void tern_sq_complete(struct tern_qp *qp);

/**
 * tern_sq_take() - copy out the next request, for an unordered transport
 * @qp: a QP that is ready to send, with its send side locked
 * @wqe: receives the request, and must have &tern_sq.stride bytes
 *
 * Return: false if the consumer has posted no further request.
 */
bool tern_sq_take(struct tern_qp *qp, struct tern_send_wqe *wqe);

/**
 * tern_sq_finish() - complete a request from tern_sq_take(), leaving the QP's state alone
 * @qp: the QP. It need not be locked, but the caller must keep it from being reset.
 * @wqe: the request, with its final status
 */
void tern_sq_finish(struct tern_qp *qp, const struct tern_send_wqe *wqe);

/**
 * tern_sq_wake_at() - have the send side run no later than a given time
 * @qp: the QP, with its send side locked
 * @when: the time, on the monotonic clock
 *
 * The timer keeps only the earliest time. If the side runs before @when, it must call this again.
 */
void tern_sq_wake_at(struct tern_qp *qp, ktime_t when);

/**
 * tern_rq_take() - get the receive request to fill
 * @qp: the QP, with its receive side locked
 *
 * Return: the request, which is the same one until it is completed; or NULL if none is posted.
 */
struct tern_recv_wqe *tern_rq_take(struct tern_qp *qp);

/**
 * tern_rq_complete() - complete the request that tern_rq_take() returned
 * @qp: the QP, with its receive side locked
 * @wc: the completion. The core fills in the QP, the port, the request's id and the P_Key index.
 *	An error must have been explained with tern_recv_fail().
 */
void tern_rq_complete(struct tern_qp *qp, struct tern_wc *wc);

/**
 * tern_cq_announce() - add a receive completion for which no request was taken
 * @qp: the QP, with its receive side locked
 * @wc: the completion. The core fills in the QP and the port.
 */
void tern_cq_announce(struct tern_qp *qp, struct tern_wc *wc);

/**
 * tern_qp_fail() - put a QP in the error state; its requests are flushed later
 * @qp: the QP, with either side locked
 * @why: the reason, whose code becomes the vendor_err of the flushed requests
 *
 * Return: false if the QP was in the error state already.
 */
bool tern_qp_fail(struct tern_qp *qp, struct tern_why why);

/* Changes a QP's state, as its consumer or its connection manager asks. Both sides are locked. */
void tern_qp_enter(struct tern_qp *qp, enum ib_qp_state state);

#endif /* TERN_QP_H */
