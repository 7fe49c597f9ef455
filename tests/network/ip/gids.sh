# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Each GID works, or is refused when a QP is given its path.
# without checkers

. "$TOP/tests/harness/lib/two_hosts.sh"

# gids DEVICE: the addresses in its table, by index.
gids() {
	ibv_devinfo -v -d "$1" | sed -n 's/.*GID\[ *\([0-9]*\)\]:\s*\([^,]*\),.*/\1 \2/p'
}

link_local() {
	"${@:2}" ip -6 -o address show dev "$1" scope link -tentative | grep -oE 'fe80:[0-9a-f:]+'
}

# by_index AT_DA AT_DB
by_index() {
	carries wa tx 100000 pair "ibv_rc_pingpong -c -e -n 5 -s 20000 -d db -g $2" \
		"ibv_rc_pingpong -c -e -n 5 -s 20000 -d da -g $1 127.0.0.1"
}

settled_hosts() {
	hosts
	wait_for link_local wa
	wait_for link_local wb far
}

test_each_gid_works() {
	local -A peer
	local index address tried=0

	settled_hosts
	peer=([::ffff:$A]=$(gid db "$B") [$A6]=$(gid db "$B6") [$(link_local wa)]=0)
	while read -r index address; do
		by_index "$index" "${peer[$address]}"
		tried=$((tried + 1))
	done < <(gids da)
	expect 'GIDs tried' $tried -ge 3
}

test_rdma_cm_connects_link_local_addresses() {
	local rping='rping -C 5 -S 20000 -V' address

	settled_hosts
	address=$(link_local wb far)
	carries wa tx 100000 pair "far $rping -s -a $address%wb" "every_ping $rping -c -a $address%wa"
}

test_link_local_peer_may_share_its_address_with_another_interface() {
	settled_hosts
	ip link add name other up type dummy
	ip address add "$(link_local wb far)/64" dev other nodad
	by_index 0 0
}

# GID 0 comes from the MAC address, whatever link-local address the interface really has.
test_default_gid_that_is_no_address_is_refused() {
	settled_hosts
	ip address flush dev wa scope link
	ip address add fe80::1/64 dev wa nodad
	await_gids da fe80::1
	cannot_connect 0 0
	by_index "$(gid da fe80::1)" 0
}

test_gids_of_different_families_are_refused() {
	hosts
	cannot_connect "$(gid da "$A")" "$(gid db "$B6")"
	cannot_connect "$(gid da "$A6")" "$(gid db "$B")"
}

test_ipv6_switched_off_by_sysctl() {
	tern_only
	set_value /proc/sys/net/ipv6/conf/all/disable_ipv6 1
	span
	far sysctl -qw net.ipv6.conf.all.disable_ipv6=1
	ipv4_only
}
