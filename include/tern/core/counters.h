/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A device's hw_counters. Documentation/users/counters.md gives their meanings.
 *
 * A counter is an index into a per-CPU array. The indices form two ranges: ordinary counters, and
 * error counters, which also fire the tern_trouble tracepoint. The core defines the counters that
 * mean the same for every protocol. Each library or driver continues both ranges from the layer
 * below it, in a counters.h of its own. A driver's table, &tern_driver.counters, then says which
 * counters its devices show, by which names and in which order.
 *
 * To add a counter, put it in the enum of the lowest layer that counts it, and in the table of each
 * driver that should show it. A counter that means the same as one of mlx5's takes mlx5's name.
 */
#ifndef TERN_COUNTERS_H
#define TERN_COUNTERS_H

#include <rdma/ib_verbs.h>

#define TERN_FIRST_ERROR_COUNTER	32
#define TERN_MAX_COUNTERS		88

enum {
	TERN_NO_COUNTER,	/* always 0 */
	TERN_SENT_PKTS,
	TERN_SENT_BYTES,
	TERN_RCVD_PKTS,
	TERN_RCVD_BYTES,
	TERN_RX_WRITE_REQUESTS,
	TERN_RX_READ_REQUESTS,
	TERN_POLLER_WAKEUPS,
	TERN_POLLED_DOORBELLS,
	TERN_CORE_COUNTERS_END,

	TERN_RESENT_PKTS = TERN_FIRST_ERROR_COUNTER,
	TERN_TX_DROPPED,
	TERN_RX_BAD_CRC,
	TERN_RX_MALFORMED,
	TERN_OUT_OF_BUFFER,
	TERN_PAGE_FAULTS,
	TERN_REQ_CQE_ERROR,
	TERN_REQ_CQE_FLUSH_ERROR,
	TERN_REQ_REMOTE_ACCESS_ERRORS,
	TERN_REQ_REMOTE_INVALID_REQUEST,
	TERN_RESP_CQE_ERROR,
	TERN_RESP_CQE_FLUSH_ERROR,
	TERN_RESP_LOCAL_LENGTH_ERROR,
	TERN_RESP_REMOTE_ACCESS_ERRORS,
	TERN_INJECTED_PACKET_FAULTS,
	TERN_CORE_ERRORS_END
};

struct tern_counters {
	u64 value[TERN_MAX_COUNTERS];
};

/* The topmost layer states where its two ranges end, so that an overflow fails to compile. */
#define TERN_COUNTERS_FIT(counters_end, errors_end) \
	static_assert((counters_end) <= TERN_FIRST_ERROR_COUNTER && \
		      (errors_end) <= TERN_MAX_COUNTERS)

/* An entry of a driver's table. Its priv lists the counters to add up, and ends with a 0. */
#define TERN_COUNTER(label, ...)	{ .name = label, .priv = (const u8[]) { __VA_ARGS__, 0 } }

/* An entry that is the sum of any number of other counters, and costs the data path nothing. */
#define TERN_COUNTER_SUM(label, ...)	TERN_COUNTER(label, TERN_NO_COUNTER, ##__VA_ARGS__)

#endif /* TERN_COUNTERS_H */
