# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# One host with no peer.
# without checkers

. "$TOP/tests/harness/lib/two_hosts.sh"

# loops_back COMMAND...: the device itself carries the data.
loops_back() {
	local before

	before=$(counter dev loopback_pkts)
	"$@"
	expect 'packets looped back' $(($(counter dev loopback_pkts) - before)) -ge $((100000 / 4096))
}

own_pingpong() {
	local pingpong

	pingpong="ibv_rc_pingpong -c -e -n 5 -s 20000 -d dev -g $(gid dev "$1")"
	loops_back pair "$pingpong" "$pingpong 127.0.0.1"
}

# own_address INTERFACE
own_address() {
	local address

	addresses "$1" "$A" "$A6" | ip -batch -
	link dev "$1" "$A" "$A6"
	for address in "$A" "$A6"; do
		wait_for reaches "$address"
		loops_back pair "rping -s -C 5 -S 20000 -V -a ::" "every_ping rping -c -C 5 -S 20000 -V -a $address"
		own_pingpong "$address"
	done
}

test_own_address_on_dummy() {
	tern_only
	ip link add name alone type dummy
	own_address alone
}

test_own_address_on_an_interface_with_a_cable() {
	tern_only
	span
	own_address wa
	ip address add "$C/24" dev wa
	await_gids dev "$C"
	loops_back rping_pair "$A" "$C" 5 20000
}

test_verbs_work_on_lo() {
	tern_only
	link dev lo 127.0.0.1 ::1
	own_pingpong 127.0.0.1
	own_pingpong ::1
}

# rdma_cm looks for a RoCE v2 GID only on an Ethernet interface.
test_rdma_cm_refuses_lo_at_once() {
	tern_only
	link dev lo 127.0.0.1 ::1
	fails_saying 'No such device' rping -c -a 127.0.0.1
	fails_saying 'No such device' rping -c -a ::1
}
