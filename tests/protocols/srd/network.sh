# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# SRD on other networks, and through changes of its own.
# long run: survives_each*
# without checkers

. "$TOP/tests/protocols/srd/lib.sh"

test_loss_and_reordering_on_four_paths() {
	lossy_paths
	cases 'numbered.thousands_out_of_order' 'messages.*reads*' 'refusals.[qr]*' 'writes.many*'
	expect 'packets dropped' "$(lost)" -gt 200
	expect 'busy paths' "$(busy_paths 250000)" -eq 4
}

test_survives_each_paths_death() {
	local link

	routed_wire
	paths 4
	slow_links 20mbit 40000
	srds
	for link in p0 p1 p2 p3; do
		kill_path $link
		cases 'numbered.thousands' 'messages.many_reads*' 'writes.many*' | grep -v '^1\.\.' | sed 's/^/# /'
		expect 'status' "${PIPESTATUS[0]}" -eq 0
		revive_path $link
	done
}

test_marks_slow_it_down_before_loss() {
	routed_wire
	marking_links 20mbit 400000
	segment
	srds
	rises db np_ecn_marked_roce_packets 1 rises da np_ecn_marked_roce_packets 1 \
		cases 'numbered.thousands' 'messages.many_reads*'
	expect 'packets resent' "$(counter da resent_pkts)" -lt 100
}

test_all_to_all_on_four_hosts() {
	local n

	tern_only
	ip link add name hub up type bridge
	for n in 1 2 3 4; do
		ip netns add h$n
		ip link add name to$n up master hub type veth peer name cable netns h$n
		ip -n h$n address add 192.0.2.$n/24 dev cable
		ip -n h$n link set dev cable up
		inside h$n srd d$n cable
	done
	wait_for inside h1 reaches 192.0.2.4
	carries to1 tx 786432 srd-cases d1 192.0.2.1 d2 192.0.2.2 'everyone.*'
}

test_silence() {
	srd_option timeout 2
	option grace_for_programs Y tern_core
	srd_pair
	cases 'outages.silence*'
	expect 'silent peers' "$(counter da unresponsive_remote_events)" -eq 3
	exceeds da retrans_timeout_events 0
}

test_bounded_peers() {
	srd_option timeout 2
	srd_option max_peers 1
	srd_pair
	cases 'outages.full_table*'
}

test_unequal_mtus() {
	srd_pair 9000
	ip link set dev wb mtu 1500
	cases 'outages.narrow*'
}

has_gid() {
	[[ $(<"/sys/class/infiniband/$1/ports/1/gids/0") == "$(as_gid "$2")" ]]
}

test_follows_its_address_to_ipv6() {
	srd_pair 9000
	has_gid da "$A"
	ip address del "$A/24" dev wa
	ip address del "$B/24" dev wb
	wait_for has_gid da "$A6"
	wait_for has_gid db "$B6"
	FROM=$A6 TO=$B6 carries wa rx 2000000 cases 'messages.*' 'numbered.thousands'
}

test_a_busy_port_is_named() {
	wire
	socat -u UDP4-RECV:4799 /dev/null &
	wait_for grep -q ':12BF ' /proc/net/udp
	refused srd da wa
	logged 'UDP port 4799 is in use'
}

test_port_is_a_parameter() {
	tern_only
	modprobe tern_srd
	expect 'default port' "$(</sys/module/tern_srd/parameters/udp_port)" -eq 4799
	unload tern_srd
	refused modprobe tern_srd udp_port=0
	srd_port 5000
	srd_pair
	grep -q ':1388 ' /proc/net/udp
	refused grep -q ':12BF ' /proc/net/udp
	carries wa tx 40000 cases numbered.a_few
}
