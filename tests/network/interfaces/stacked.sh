# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Interfaces above and below the one that has the link.
# long run: link_on_a_port* address_on_a_macvlan* links_on_a_macvlan*
# without checkers

. "$TOP/tests/harness/lib/two_hosts.sh"

# upper TYPE...: ua on wa and ub on wb, with the second pair of addresses.
upper() {
	{ echo "link add link wa name ua type $*"; addresses ua "$C" "$C6"; } | ip -batch -
	{ echo "link add link wb name ub type $*"; addresses ub "$D" "$D6"; } | far ip -batch -
	wait_for reaches "$D6"
}

talks_above() {
	await_gids da "$C" "$C6"
	await_gids db "$D" "$D6"
	talks ua "$C" "$D"
	talks ua "$C6" "$D6"
}

test_address_on_a_vlan_above_gives_tagged_frames() {
	hosts
	upper vlan id 7
	capture wa 'vlan 7 and udp port 4791'
	talks_above
	captured_all
}

# ib_core gives a VLAN's GIDs only to a device on the interface below it.
test_link_on_a_vlan_is_refused_with_advice() {
	tern_only
	span
	ip link add link wa name ua type vlan id 7
	refused link dev ua
	logged 'add the link on wa'
	no_device dev
}

# Both devices have the macvlan's GIDs. rdma_cm takes the older, and a verbs program may take either.
test_links_on_a_macvlan_and_below_it_both_work() {
	hosts
	upper macvlan mode bridge
	link dv ua "$C"
	await_gids da "$C"
	await_gids db "$D"
	talks ua "$C" "$D"
	carries ua tx 100000 pair "ibv_rc_pingpong -c -e -n 5 -s 20000 -d db -g $(gid db "$D")" \
		"ibv_rc_pingpong -c -e -n 5 -s 20000 -d dv -g $(gid dv "$C") 127.0.0.1"
}

test_address_on_a_macvlan_above() {
	hosts
	upper macvlan mode bridge
	talks_above
}

# bridged: wa is a port of the bridge ua, which has the addresses.
bridged() {
	tern_only
	span
	ip link add name ua type bridge
	ip link set dev wa master ua
	addresses ua "$C" "$C6" | ip -batch -
	addresses wb "$D" "$D6" | far ip -batch -
	far_link db wb
	wait_for reaches "$D6"
}

test_link_on_a_bridge() {
	bridged
	link da ua
	talks_above
}

test_link_on_a_port_of_a_bridge() {
	bridged
	link da wa
	talks_above
}

test_transfers_survive_a_bond_failing_over_and_back() {
	local cable

	tern_only
	ip netns add far
	ip link add name wa type bond mode active-backup miimon 50
	far ip link add name wb type bridge
	for cable in 1 2; do
		ip link add name a$cable master wa type veth peer name b$cable netns far
		far ip link set dev b$cable master wb up
	done
	hosts_on wa wb
	ping_on "$A6" "$B6"
	stream "$A" "$B"

	fail_over 1 2
	far ip link set dev b1 up
	wait_for operational a1
	fail_over 2 1
}

# fail_over FROM TO
fail_over() {
	expect 'active slave' "$(</sys/class/net/wa/bonding/active_slave)" = "a$1"
	far ip link set dev "b$1" down
	wait_for grep -qx "a$2" /sys/class/net/wa/bonding/active_slave
	carries "a$2" tx $((1 << 20)) unharmed
	grows da rx_write_requests 2
	kill -0 "$pinger" "$writer"
}
