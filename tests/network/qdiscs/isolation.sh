# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What is slow holds up only its own traffic. There is one CPU, so all QPs send from the same.
# boot arguments: nr_cpus=1
# long run: *unreliable* *single_packets *interface
# without checkers

. "$TOP/tests/network/qdiscs/lib.sh"

# stall INTERFACE MATCH...: packets that this u32 selector matches stay in the interface's qdisc.
stall() {
	tc -batch - <<-END
		qdisc add dev $1 root handle 1: prio bands 2 priomap 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
		qdisc add dev $1 parent 1:2 tbf rate 1kbit burst 2k limit 50m
		filter add dev $1 parent 1: protocol ip u32 match ${*:2} flowid 1:2
	END
	wait_for backed_up "$1"
}

# unharmed_by_stall INTERFACE MATCH...: the neighbours have been at full speed when they are stalled.
unharmed_by_stall() {
	wait_for if_exceeds "$1" 2000000
	stall "$@"
	carries wa tx $((256 << 10)) bystander moves_data
	rises da loopback_pkts 512 bystander moves_data da "$A"
	backed_up "$1"
	stop_neighbours
}

if_exceeds() {
	(($(if_counter "$1" tx_bytes) > $2))
}

# beside_paused_class CASE INTERFACE
beside_paused_class() {
	tern_only
	wire
	links
	TCLASS=96 neighbours "$1"
	unharmed_by_stall "$2" ip tos 96 0xfc
}

test_paused_class_of_writes() { beside_paused_class writes wa; }
test_paused_class_of_read_responses() { beside_paused_class reads wb; }
test_paused_class_of_unreliable_writes() { beside_paused_class unreliable_writes wa; }
test_paused_class_of_datagrams() { beside_paused_class datagrams wa; }

test_paused_class_of_single_packets() {
	bursts N
	beside_paused_class writes wa
}

test_stalled_peer() {
	local slow=192.0.2.3

	tern_only
	wire
	ip -batch - <<-END
		address add $slow/24 dev wb
		route add $slow dev wa src $A table 100
	END
	links
	await_gids db $slow
	neighbours writes $slow
	unharmed_by_stall wa ip dst $slow/32
}

test_stalled_interface() {
	local from=198.51.100.1 to=198.51.100.2

	tern_only
	wire
	ip -batch - <<-END
		link add link wa name va up type vlan id 7
		link add link wb name vb up type vlan id 7
		address add $from/24 dev va
		address add $to/24 dev vb
		rule add pref 10 iif va lookup local
		rule add pref 10 iif vb lookup local
		route add $to dev va src $from table 100
		route add $from dev vb src $to table 100
	END
	links
	await_gids da $from
	await_gids db $to
	A=$from neighbours writes $to
	unharmed_by_stall va u32 0 0
}

test_stalled_receivers_leave_room_for_early_packets() {
	local dropped group=/sys/fs/cgroup/test

	tern_only
	wire
	links
	echo +memory >$group/../cgroup.subtree_control
	defer restore_value $group/../cgroup.subtree_control -memory
	neighbours stalled_receivers
	wait_for test -s /tmp/neighbours.log
	expect 'the neighbours' "$(</tmp/neighbours.log)" = stalled
	expect 'slab bytes charged' "$(awk '$1 == "slab" { print $2 }' $group/memory.stat)" -gt $((30 << 20))
	lose 200
	dropped=$(counter db rx_early_dropped)
	rises db out_of_sequence 100 bystander moves_data_selectively
	expect 'early packets dropped' $(($(counter db rx_early_dropped) - dropped)) -eq 0
	stop_neighbours
}
