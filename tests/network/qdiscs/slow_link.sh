# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Tern behind a link that is slower than the CPU. There is one CPU, and so one transmit queue.
# With two, either could empty the qdisc into its own backlog, and the veth pair would reorder.
# boot arguments: nr_cpus=1
# long run: single_packets* *short_requests thousand*
# without checkers

. "$TOP/tests/network/qdiscs/lib.sh"

# A transmit queue holds at most 96 skbs, and QP1 adds a few.
SHORT=128

# slow_link RATE PACKETS: wa sends at that rate, from a queue of that many packets.
slow_link() {
	tern_only
	expect CPUs "$(nproc)" -eq 1
	wire
	links
	tc qdisc add dev wa root handle 1: tbf rate "$1" burst 70k limit 1m
	tc qdisc add dev wa parent 1:1 pfifo limit "$2"
}

nothing_lost() {
	expect 'drops in the qdisc' "$(tc -s qdisc show dev wa | awk -F'[ ,]+' '/dropped/ { print $8; exit }')" -eq 0
	expect 'packets out of sequence' "$(counter db out_of_sequence)" -eq 0
	expect 'packets resent' "$(counter da resent_pkts)" -eq 0
}

# quiet_beside CASE: the link takes 0.8 s to send a transmit queue at its largest, and 40 ms
# at its smallest.
quiet_beside() {
	neighbours "$1"
	wait_for backed_up wa
	BOUND_MS=200 bystander is_answered_promptly
	expect 'bytes in the qdisc' "$(backlog wa)" -lt 100000
	wait_for backed_up wa
	stop_neighbours
}

test_quiet_qp_gets_its_turn_beside_busy_ones() {
	slow_link 5mbit 1000
	quiet_beside writes
}

test_quiet_qp_gets_its_turn_beside_streams_of_short_requests() {
	slow_link 1mbit 1000
	quiet_beside short_writes
}

# Only Tern can delay the bystander here, since the qdisc sends short packets first.
test_quiet_qp_passes_busy_ones_if_the_qdisc_lets_it() {
	slow_link 500kbit 1000
	tc -batch - <<-END
		qdisc replace dev wa root handle 1: tbf rate 500kbit burst 2k limit 1m
		qdisc replace dev wa parent 1:1 handle 2: prio
		filter add dev wa parent 2: protocol ip u32 match u16 0 0xff00 at 2 flowid 2:1
	END
	neighbours writes
	wait_for backed_up wa
	BOUND_MS=150 bystander is_answered_promptly
	stop_neighbours
}

test_single_packets_do_not_overflow_a_short_queue() {
	bursts N
	slow_link 4mbit $SHORT
	carries wa tx $((2 << 20)) perftest "$A" "$B" ib_write_bw -q 4 -u 22 -s 65536 -n 8 -N
	nothing_lost
}

test_many_qps_do_not_overflow_a_short_queue() {
	slow_link 20mbit $SHORT
	carries wa tx $((20 << 20)) perftest "$A" "$B" ib_write_bw -q 40 -u 22 -s 65536 -n 8 -N
	nothing_lost
}

# With a timeout of 17 s, a guest that the host holds up resends nothing; a loss still does.
test_thousand_qps_lose_nothing() {
	local device name

	# A bare veth would finish each write as it is posted. This link has Ethernet's usual queue.
	slow_link 60mbit 1000
	carries wa tx $((5000 << 12)) perftest "$A" "$B" ib_write_bw -q 1000 -u 22 -s 4096 -n 5 -t 5 -N
	expect 'writes carried out' "$(counter db rx_write_requests)" -ge 5000
	nothing_lost
	for device in da db; do
		for name in resent_pkts duplicate_request out_of_sequence tx_dropped out_of_buffer; do
			expect "$name at $device" "$(counter $device $name)" -eq 0
		done
	done
	expect 'packets at db' "$(counter db rcvd_pkts)" -eq "$(counter da sent_pkts)"
	expect 'packets at da' "$(counter da rcvd_pkts)" -eq "$(counter db sent_pkts)"
}
