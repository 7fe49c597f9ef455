# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What a lossy, reordering link costs in packets.
# long run: *no_write_out rough_link_times* rough_link_leaves*
# without checkers

. "$TOP/tests/network/paths/lib.sh"
. "$TOP/tests/verbs/lib.sh"

lost_more_than() {
	(($(lost) > $1))
}

# resends_little VERB: the losses begin once the QP has left go-back-N behind.
resends_little() {
	local program="ib_$1_bw -F -D 600 -s 65536 -t 8 -u 18" before

	tern_only
	wire
	links
	serve "$program -d db -x $(gid db "$B")"
	$program -d da -x "$(gid da "$A")" 127.0.0.1 &>/dev/null &
	wait_for exceeds da selective_starts 0
	before=$(total resent_pkts)
	lose 50
	wait_for lost_more_than 300
	expect 'packets resent' $(($(total resent_pkts) - before)) -lt $((3 * $(lost)))
	no_failed_sends
}

test_write_resends_little_more_than_is_lost() { resends_little write; }
test_read_resends_little_more_than_is_lost() { resends_little read; }

# settled_routes: new routers lose ARP requests for seconds, and a damaged reply would do more harm.
settled_routes() {
	routed
	segment
	wait_for ping -qnc1 -W0.2 -I "$A" "$B"
	ip -n left neighbour change 10.0.0.2 dev p0 nud permanent
	ip -n right neighbour change 10.0.0.1 dev p0 nud permanent
}

# roughen: from now on each direction delays unevenly, loses, repeats and damages single packets.
roughen() {
	in_routers 'qdisc add dev LINK root netem delay 1ms 1ms loss 3% duplicate 1% corrupt 1%'
}

# needs_no_timeout VERB: two QPs, each with eight requests of 256 KiB and a timeout of 1 s.
# A starved guest has round trips of 0.3 s before the link turns rough.
needs_no_timeout() {
	local program="ib_$1_bw -F -D 600 -q 2 -s 262144 -t 8 -u 18" receiver=db

	[[ $1 == write ]] || receiver=da
	settled_routes
	serve "$program -d db -x $(gid db "$B")"
	$program -d da -x "$(gid da "$A")" 127.0.0.1 &>/dev/null &
	wait_for exceeds da selective_starts 1
	roughen
	patience=120 grows $receiver rcvd_pkts 15000
	expect 'timeouts' "$(counter da local_ack_timeout_err)" -eq 0
	expect 'selective resends' "$(counter da roce_adp_retrans)" -gt 100
	no_failed_sends
}

test_rough_link_times_no_read_out() { needs_no_timeout read; }
test_rough_link_times_no_write_out() { needs_no_timeout write; }

test_rough_link_leaves_nvme_connected() {
	settled_routes
	nvme_serve "$B"
	nvme_connect "$A" "$B"
	nvme_verify 1
	roughen
	nvme_verify 8
	expect 'selective resends' "$(total roce_adp_retrans)" -gt 100
	expect 'timeouts' "$(total local_ack_timeout_err)" -eq 0
	refused logged 'error recovery'
}

# rough: checked requests of every kind cross a link that loses, repeats and reorders.
rough() {
	routed
	segment
	# A lost ARP request would cost a second, which is more than the QP waits.
	ping -qnc1 -I "$A" "$B"
	in_routers 'qdisc add dev LINK root netem delay 1ms 1ms loss 2% duplicate 3%'
	cases da "$A" db "$B" 'loss.a_few*'
	expect 'early packets' "$(total out_of_sequence)" -gt 0
}

test_go_back_n_makes_progress_on_a_rough_link() {
	option selective_repeat N
	rough
	expect 'starts of selective repeat' "$(total selective_starts)" -eq 0
}

test_selective_repeat_on_a_rough_link() {
	rough
	# An offer that is lost is repeated after 250 ms, by when a few requests may be over.
	for _ in 1 2 3 4; do
		(($(total roce_adp_retrans))) || cases da "$A" db "$B" 'loss.a_few*'
	done
	expect 'selective resends' "$(total roce_adp_retrans)" -gt 0
}
