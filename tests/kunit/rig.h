/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Two connected RC QPs of a kernel consumer, on the real core and transport,
 * over a link that the test drives: it has seeded faults, and no clock.
 */
#ifndef TERN_TEST_RIG_H
#define TERN_TEST_RIG_H

#include <kunit/test.h>
#include <linux/sizes.h>
#include <tern/ibta/hca.h>

#include "seeded.h"

#define RIG_DEPTH	256
#define RIG_MEMORY	SZ_256K
#define RIG_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | \
			 IB_ACCESS_REMOTE_ATOMIC)

struct rig_end {
	struct ib_cq *cq;
	struct ib_qp *qp;
	u8 *memory;			/* RIG_MEMORY bytes, aligned to that */
};

struct rig {
	struct kunit *test;
	struct tern_device *dev;
	struct ib_pd *pd;
	struct ib_mr *mr;		/* for fast registration; not yet valid */
	struct rig_end near, far;
	struct ib_xrcd *xrcd;		/* these two after rig_use_xrc() */
	struct ib_srq *srq;

	enum ib_mtu mtu;		/* for rig_connect(); at first 256 bytes */
	struct sk_buff_head wire;
	struct rnd_state rnd;
	u32 lose, repeat, delay, damage, mark;	/* in 1000 packets */
	void (*before_icrc)(struct rig *rig);	/* is called for each packet that arrives */
	u32 link_mtu;			/* the longest packet that the ends may send */
	u32 path_mtu;			/* unless 0, the wire loses packets that are longer */
	u32 split;			/* in 1000 packets: the wire ends a burst there */
	bool stays_wide;		/* the ends forget no width, whatever is lost */
	bool local;			/* the next connection is within the device */
	bool times_out;			/* with selective repeat too, silence is that long */
};

/* A suite's init and exit; the rig is then test->priv. */
int rig_init(struct kunit *test);
void rig_exit(struct kunit *test);

/* Makes the near QP an XRC initiator, and the far one a target whose SRQ uses the far CQ. */
void rig_use_xrc(struct rig *rig);

/* Posts a receive at the far end, to its QP or its SRQ. */
void rig_post_receive(struct rig *rig, struct ib_recv_wr *wr);

/* Resets and connects both QPs, on an empty wire. */
void rig_connect(struct rig *rig, u32 psn, u32 features);

/* Takes one skb across the wire. Its gso_size is the length of its packets. */
void rig_carry(struct rig *rig, struct sk_buff *skb);

/* Carries packets until @end has a completion. */
struct ib_wc rig_wait(struct rig *rig, struct rig_end *end);

/* Posts one signalled request at @end, and returns the status that it completes with. */
enum ib_wc_status rig_run(struct rig *rig, struct rig_end *end, struct ib_send_wr *wr);

/* Maps rig->mr to a range of the far memory. */
void rig_map(struct rig *rig, u32 offset, u32 len);

/* Makes rig->mr valid at the far end, as mapped, under a new key. */
void rig_activate(struct rig *rig, int access);

u64 rig_counter(struct rig *rig, unsigned int counter);

static inline struct ib_sge rig_sge(struct rig *rig, void *memory, u32 len)
{
	return (struct ib_sge) { (uintptr_t)memory, len, rig->pd->local_dma_lkey };
}

#endif /* TERN_TEST_RIG_H */
