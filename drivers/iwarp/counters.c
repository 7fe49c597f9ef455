// SPDX-License-Identifier: GPL-2.0-only
/* The hw_counters of an iWARP device, in the order in which it shows them. */
#include "counters.h"

TERN_COUNTERS_FIT(IWARP_COUNTERS_END, IWARP_ERRORS_END);

const struct rdma_stat_desc iwarp_counters[] = {
	TERN_COUNTER("sent_pkts", TERN_SENT_PKTS),
	TERN_COUNTER("sent_bytes", TERN_SENT_BYTES),
	TERN_COUNTER("rcvd_pkts", TERN_RCVD_PKTS),
	TERN_COUNTER("rcvd_bytes", TERN_RCVD_BYTES),
	TERN_COUNTER("rx_write_requests", TERN_RX_WRITE_REQUESTS),
	TERN_COUNTER("rx_read_requests", TERN_RX_READ_REQUESTS),
	TERN_COUNTER("rx_atomic_requests", IWARP_RX_ATOMIC_REQUESTS),
	TERN_COUNTER("sent_zero_copy_bytes", IWARP_SENT_ZERO_COPY_BYTES),
	TERN_COUNTER("poller_wakeups", TERN_POLLER_WAKEUPS),
	TERN_COUNTER("polled_doorbells", TERN_POLLED_DOORBELLS),
	TERN_COUNTER("connections", IWARP_CONNECTIONS),
	TERN_COUNTER("crc_connections", IWARP_CRC_CONNECTIONS),
	TERN_COUNTER("large_frame_starts", IWARP_LARGE_FRAME_STARTS),

	TERN_COUNTER("rx_malformed", TERN_RX_MALFORMED),
	TERN_COUNTER("out_of_buffer", TERN_OUT_OF_BUFFER),
	TERN_COUNTER("page_faults", TERN_PAGE_FAULTS),
	TERN_COUNTER("req_cqe_error", TERN_REQ_CQE_ERROR),
	TERN_COUNTER("req_cqe_flush_error", TERN_REQ_CQE_FLUSH_ERROR),
	TERN_COUNTER("req_remote_access_errors", TERN_REQ_REMOTE_ACCESS_ERRORS),
	TERN_COUNTER("req_remote_invalid_request", TERN_REQ_REMOTE_INVALID_REQUEST),
	TERN_COUNTER("resp_cqe_error", TERN_RESP_CQE_ERROR),
	TERN_COUNTER("resp_cqe_flush_error", TERN_RESP_CQE_FLUSH_ERROR),
	TERN_COUNTER("resp_local_length_error", TERN_RESP_LOCAL_LENGTH_ERROR),
	TERN_COUNTER("resp_remote_access_errors", TERN_RESP_REMOTE_ACCESS_ERRORS),
	TERN_COUNTER("rx_spilled_frames", IWARP_RX_SPILLED_FRAMES),
	TERN_COUNTER("rx_bad_crc", TERN_RX_BAD_CRC),
	TERN_COUNTER("sent_terminates", IWARP_SENT_TERMINATES),
	TERN_COUNTER("rcvd_terminates", IWARP_RCVD_TERMINATES),
	TERN_COUNTER("connections_broken", IWARP_CONNECTIONS_BROKEN),
	TERN_COUNTER("handshake_errors", IWARP_HANDSHAKE_ERRORS),
	TERN_COUNTER("handshake_timeouts", IWARP_HANDSHAKE_TIMEOUTS),
	TERN_COUNTER("half_open_evicted", IWARP_HALF_OPEN_EVICTED),
	TERN_COUNTER("injected_packet_faults", TERN_INJECTED_PACKET_FAULTS),
	{}
};
