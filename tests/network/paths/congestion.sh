# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Which signal slows senders down at a router's queue.
# long run: *without_the_extensions dcqcn_rate*
# without checkers

. "$TOP/tests/network/paths/lib.sh"

# crowd VERB: four QPs, into a link that marks.
crowd() {
	routed
	marking_links 20mbit 200000
	transfer "$A" "$B" "$1" 16 -q 4
	expect 'marked packets' "$(total np_ecn_marked_roce_packets)" -gt 0
}

test_marks_go_to_the_window_between_tern_ends() {
	crowd read
	rises db np_ecn_marked_roce_packets 1 transfer "$A" "$B" write 16 -q 4
	expect 'packets resent, in 100' $((100 * $(total resent_pkts) / $(total sent_pkts))) -lt 10
	# Only what was sent before the two had agreed can bring a CNP.
	expect 'CNPs' "$(total np_cnp_sent)" -lt "$(total np_ecn_marked_roce_packets)"
}

test_marks_go_to_dcqcn_without_the_extensions() {
	option selective_repeat N
	option rp_time_reset 20000
	crowd write
	expect 'CNPs sent' "$(counter db np_cnp_sent)" -gt 0
	expect 'CNPs handled' "$(counter da rp_cnp_handled)" -gt 0
}

test_marks_go_to_dcqcn_without_the_window() {
	option congestion_control N
	option rp_time_reset 20000
	crowd read
	expect 'starts of selective repeat' "$(counter da selective_starts)" -gt 0
	expect 'CNPs handled' "$(counter db rp_cnp_handled)" -gt 0
}

# wire_rate OPERATOR MBITS: compares what wa sends in about half a second.
wire_rate() {
	local bytes start

	start=${EPOCHREALTIME/./} bytes=$(if_counter wa tx_bytes)
	for _ in {1..5}; do pause; done
	test $((8 * ($(if_counter wa tx_bytes) - bytes) / (${EPOCHREALTIME/./} - start))) "$1" "$2"
}

# A host that stalls could pass for a fall once, but not three times.
test_dcqcn_rate_falls_while_packets_are_marked_and_recovers() {
	tern_only
	option selective_repeat N
	option rp_time_reset 10000
	wire
	links
	stream "$A" "$B"
	wait_for wire_rate -gt 80
	nft -f - <<-END
		table ip marks {
			chain in { type filter hook prerouting priority 0; udp dport 4791 ip ecn set ce; }
		}
	END
	patience=20 wait_for eval 'wire_rate -lt 20 && wire_rate -lt 20 && wire_rate -lt 20'
	nft delete table ip marks
	wait_for wire_rate -gt 80
	no_failed_sends
}
