// SPDX-License-Identifier: GPL-2.0-only
/* The hw_counters of a RoCE or InfiniBand device, in the order in which it shows them. */
#include <tern/ibta/counters.h>

TERN_COUNTERS_FIT(TERN_IBTA_COUNTERS_END, TERN_IBTA_ERRORS_END);

const struct rdma_stat_desc tern_hca_counters[] = {
	TERN_COUNTER("sent_pkts", TERN_SENT_PKTS),
	TERN_COUNTER("sent_bytes", TERN_SENT_BYTES),
	TERN_COUNTER("sent_bursts", TERN_SENT_BURSTS),
	TERN_COUNTER("rcvd_pkts", TERN_RCVD_PKTS),
	TERN_COUNTER("rcvd_bytes", TERN_RCVD_BYTES),
	TERN_COUNTER("rcvd_bursts", TERN_RCVD_BURSTS),
	TERN_COUNTER("loopback_pkts", TERN_LOOPBACK_PKTS),
	TERN_COUNTER("selective_starts", TERN_SELECTIVE_STARTS),
	TERN_COUNTER("burst_pauses", TERN_BURST_PAUSES),
	TERN_COUNTER("rx_write_requests", TERN_RX_WRITE_REQUESTS),
	TERN_COUNTER("rx_read_requests", TERN_RX_READ_REQUESTS),
	TERN_COUNTER("rx_atomic_requests", TERN_RX_ATOMIC_REQUESTS),
	TERN_COUNTER("rx_flush_requests", TERN_RX_FLUSH_REQUESTS),
	TERN_COUNTER("poller_wakeups", TERN_POLLER_WAKEUPS),
	TERN_COUNTER("polled_doorbells", TERN_POLLED_DOORBELLS),

	TERN_COUNTER("resent_pkts", TERN_RESENT_PKTS),
	TERN_COUNTER("tx_dropped", TERN_TX_DROPPED),
	TERN_COUNTER("rx_icrc_encapsulated", TERN_RX_BAD_CRC),
	TERN_COUNTER("rx_malformed", TERN_RX_MALFORMED),
	TERN_COUNTER("rx_no_qp", TERN_RX_NO_QP),
	TERN_COUNTER("rx_wrong_peer", TERN_RX_WRONG_PEER),
	TERN_COUNTER("rx_bad_pkey", TERN_RX_BAD_PKEY),
	TERN_COUNTER("rx_bad_qkey", TERN_RX_BAD_QKEY),
	TERN_COUNTER("rx_stray_response", TERN_RX_STRAY_RESPONSE),
	TERN_COUNTER("rx_unreliable_dropped", TERN_RX_UNRELIABLE_DROPPED),
	TERN_COUNTER("rx_paging_dropped", TERN_RX_PAGING_DROPPED),
	TERN_COUNTER("rx_early_dropped", TERN_RX_EARLY_DROPPED),
	TERN_COUNTER("rx_flow_dropped", TERN_RX_FLOW_DROPPED),
	TERN_COUNTER("out_of_sequence", TERN_OUT_OF_SEQUENCE),
	TERN_COUNTER("packet_seq_err", TERN_PACKET_SEQ_ERR),
	TERN_COUNTER("implied_nak_seq_err", TERN_IMPLIED_NAK_SEQ_ERR),
	TERN_COUNTER("local_ack_timeout_err", TERN_LOCAL_ACK_TIMEOUT_ERR),
	TERN_COUNTER("duplicate_request", TERN_DUPLICATE_REQUEST),
	TERN_COUNTER("rnr_nak_retry_err", TERN_RNR_NAK_RETRY_ERR),
	TERN_COUNTER("out_of_buffer", TERN_OUT_OF_BUFFER),
	TERN_COUNTER("roce_adp_retrans", TERN_SELECTIVE_RESENDS),
	TERN_COUNTER("sent_probes", TERN_SENT_PROBES),
	TERN_COUNTER("np_ecn_marked_roce_packets", TERN_NP_ECN_MARKED),
	TERN_COUNTER("np_cnp_sent", TERN_NP_CNP_SENT),
	TERN_COUNTER("rp_cnp_handled", TERN_RP_CNP_HANDLED),
	TERN_COUNTER("rp_cnp_ignored", TERN_RP_CNP_IGNORED),
	TERN_COUNTER("page_faults", TERN_PAGE_FAULTS),
	TERN_COMPLETION_ERROR_COUNTERS,
	{}
};
EXPORT_SYMBOL_GPL(tern_hca_counters);
