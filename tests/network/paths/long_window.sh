# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# One QP on a path that holds more than 512 KiB. What netem holds is what is in flight.
# long run: *send* *if_told*
# without checkers

. "$TOP/tests/network/paths/lib.sh"

# long_stream VERB MTU INTERFACE: the data leaves by that interface, and takes 100 ms.
long_stream() {
	local program="ib_$1_bw -F -D 600 -s 1048576 -t 16 -u 18"

	tern_only
	wire "$2"
	links
	tc qdisc add dev "$3" root netem delay 100ms limit 100000
	serve "$program -d db -x $(gid db "$B")"
	$program -d da -x "$(gid da "$A")" 127.0.0.1 &>/dev/null &
}

# holds_more_than INTERFACE BYTES
holds_more_than() {
	[[ $(tc -s -j qdisc show dev "$1") =~ \"backlog\":([0-9]+) ]] && ((BASH_REMATCH[1] > $2))
}

# repaired RESENT_BEFORE
repaired() {
	(($(total resent_pkts) > $1))
}

# fills_and_repairs VERB MTU INTERFACE RECEIVER: after one lost burst, the receiver keeps all that follows.
fills_and_repairs() {
	local received resent

	long_stream "$@"
	wait_for holds_more_than "$3" $((2 << 20))
	expect 'the window' "$(window_bytes da)" -gt $((1 << 20))

	resent=$(total resent_pkts)
	nft 'add table ip loss
		add chain ip loss input { type filter hook prerouting priority 0; }
		add rule ip loss input udp dport 4791 meta length > 1000 numgen inc mod 1000000000 0 drop'
	wait_for repaired "$resent"
	received=$(counter "$4" rcvd_bytes)
	wait_for exceeds "$4" rcvd_bytes $((received + (8 << 20)))
	expect 'packets resent' $(($(total resent_pkts) - resent)) -lt 256
	expect 'early packets dropped' "$(total rx_early_dropped)" -eq 0
	expect 'malformed packets' "$(total rx_malformed)" -eq 0
	no_failed_sends
}

test_write() { fills_and_repairs write 1500 wa db; }
test_read() { fills_and_repairs read 9000 wb da; }
test_send() { fills_and_repairs send 1500 wa db; }

# keeps_the_base_window: while 8 MiB more arrive.
keeps_the_base_window() {
	local end=$(($(counter db rcvd_bytes) + (8 << 20)))

	until exceeds db rcvd_bytes $end; do
		expect 'the window' "$(window_bytes da)" -le $((512 << 10))
		no_failed_sends
	done
}

test_keeps_to_512_kib_if_told_to() {
	option long_window N
	long_stream write 1500 wa
	keeps_the_base_window
}

test_keeps_to_512_kib_on_a_short_path() {
	tern_only
	wire
	links
	stream "$A" "$B" -t 128
	for _ in {1..10}; do keeps_the_base_window; done
	expect 'starts of selective repeat' "$(counter da selective_starts)" -gt 0
}
