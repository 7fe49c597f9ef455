# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# perftest's programs. Each must move its payload across the wire.
# long run: bandwidth_ipv6* latency_ipv4*
# through libtern in the long run
# without checkers

# bandwidth MTU FROM TO
bandwidth() {
	wire "$1"
	links
	carries wa tx $((20 * 65536)) perftest "$2" "$3" ib_send_bw -n 20 -s 65536
	carries wa tx $((20 * 65536)) perftest "$2" "$3" ib_write_bw -n 20 -s 65536
	carries wa rx $((20 * 65536)) perftest "$2" "$3" ib_read_bw -n 20 -s 65536
	carries wa tx $((200 * 86)) perftest "$2" "$3" ib_atomic_bw -n 200
}

# latency MTU FROM TO
latency() {
	wire "$1"
	links
	carries wb tx $((30 * 3000)) perftest "$2" "$3" ib_send_lat -n 30 -s 3000
	carries wb tx $((30 * 3000)) perftest "$2" "$3" ib_write_lat -n 30 -s 3000
	carries wb tx $((30 * 3000)) perftest "$2" "$3" ib_read_lat -n 30 -s 3000
	carries wb tx $((30 * 70)) perftest "$2" "$3" ib_atomic_lat -n 30 -A CMP_AND_SWAP
}

test_bandwidth_ipv4() { bandwidth 1500 "$A" "$B"; }
test_bandwidth_ipv6_jumbo() { bandwidth 9000 "$A6" "$B6"; }
test_latency_ipv6() { latency 1500 "$A6" "$B6"; }
test_latency_ipv4_jumbo() { latency 9000 "$A" "$B"; }

test_many_qps_both_ways() {
	wire
	links
	carries wb tx $((8 * 10 * 16384)) perftest "$A" "$B" ib_write_bw -b -q 8 -n 10 -s 16384
}

test_through_rdma_cm() {
	local command='ib_write_bw -F -R -n 20 -s 65536'

	wire
	links
	carries wa tx $((20 * 65536)) pair "$command -d db" "$HEAD_START $command -d da $B"
}

test_two_qps_of_one_device_stay_off_the_wire() {
	local command

	wire
	links
	command="ib_write_bw -F -n 20 -s 65536 -d da -x $(gid da "$A")"
	pair "$command" "$command 127.0.0.1"
	rping_pair "$A" "$A" 10 40001
	# The interface has a little traffic of its own, such as router solicitations.
	expect 'packets on the wire' "$(if_counter wa tx_packets)" -lt 20
}
