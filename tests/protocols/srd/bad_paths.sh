# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Paths that are too narrow for some packets, or that treat packets badly.
# long run: narrow_router_over_ipv6 black_hole narrowing* dropped_bursts reloads*

. "$TOP/tests/protocols/srd/lib.sh"

test_narrow_router() {
	routed_wire
	srds
	cases 'narrow.only*' 'narrow.reads*' 'narrow.writes*'
}

test_narrow_router_over_ipv6() {
	routed_wire
	ip address del "$A/24" dev wa
	ip address del "$B/24" dev wb
	wait_for reaches "$B6"
	srds
	FROM=$A6 TO=$B6 cases 'narrow.only*' 'narrow.many*' 'narrow.reads*' 'narrow.writes*'
}

test_black_hole() {
	local side

	routed_wire
	for side in left right; do
		ip netns exec $side nft 'add table ip mute
			add chain ip mute output { type filter hook output priority 0; }
			add rule ip mute output ip protocol icmp drop'
	done
	srds
	cases 'narrow.only*' 'narrow.many*' 'narrow.reads*' 'narrow.writes*'
}

test_narrowing_path() {
	routed_wire
	slow_links 4mbit 40000
	srds
	cases 'narrow.*narrows'
}

test_jitter_loss_duplicates_and_damage() {
	routed_wire
	segment
	in_routers 'qdisc add dev LINK root netem delay 1ms 1ms loss 3% duplicate 2% corrupt 1%'
	srds
	cases 'rough.*'
	exceeds db duplicate_request 0
	expect timeouts "$(counter da local_ack_timeout_err)" -eq 0
}

test_reloads_under_traffic() {
	routed_wire
	segment
	slow_links 2mbit 40000 netem delay 5ms 5ms loss 3% duplicate 5%
	srds
	cases 'outages.reload_of_the_receiver*'
	cases 'outages.reload_of_the_sender*'
}

# As a policer does whose bucket is smaller than a burst.
test_dropped_bursts() {
	srd_pair
	nft 'add table inet policer
		add chain inet policer prerouting { type filter hook prerouting priority 0; }
		add rule inet policer prerouting meta length > 1500 drop'
	cases 'rough.many*'
	exceeds da burst_pauses 0
	exceeds db burst_pauses 0
}
