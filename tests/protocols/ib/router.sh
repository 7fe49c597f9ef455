# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Two subnets, each with a switch and a manager, and a router between them.
# without checkers

. "$TOP/tests/protocols/ib/lib.sh"

router_lid() {
	ternctl router list gate | awk -v port="$1" '$3 == port { print $9 }'
}

# writes OPTION...: from ib-h1 to far-h1.
writes() {
	local run="ib_write_bw -F -n 20 -x 0 $*"

	pair "$run -d far-h1 --dlid $(router_lid 2)" "$run -d ib-h1 --dlid $(router_lid 1) 127.0.0.1"
}

test_rc_crosses_by_its_routes() {
	local name

	for name in ib far; do
		fabric --name $name star 2
		rdma link del $name-h2
	done
	ternctl router add gate ib-h2 far-h2
	defer ternctl router del gate
	echo '* *' >/tmp/prefixes
	manage ib-h1 'subnet_prefix 0xfec0000000000001' 'prefix_routes_file /tmp/prefixes'
	manage far-h1 'subnet_prefix 0xfec0000000000002'
	manager_is_content ib-h1
	expect routers "$(ibnetdiscover -C ib-h1 -R | wc -l)" -eq 1
	expect 'the way that the SA gives' "$(saquery -C ib-h1 -p --sgid-to-dgid \
		"$(port_file ib-h1 gids/0)-$(port_file far-h1 gids/0)" | sed -n 's/.*dlid\.*//p')" -eq "$(router_lid 1)"

	ternctl route add gate "$(port_file ib-h1 gids/0)" port 1 lid "$(lid ib-h1)"
	(refused writes -u 12) &>/dev/null || true
	pkill -x ib_write_bw || true
	expect 'packets with no route' "$(port_counter "$(router_lid 1)" 1 PortRcvSwitchRelayErrors)" -gt 0
	explained "gate: .*: the router has no route from fec0::1:.* to fec0::2:"
	expect 'bytes that crossed' "$(counter far-h1 rx_write_requests)" -eq 0

	ternctl route add gate ::/0 port 1 lid 99
	ternctl route add gate fec0:0:0:2::/64 port 2 lid "$(lid far-h1)"
	delivers far-h1 $((20 << 16)) writes -u 18
	expect 'bad ICRCs' $(($(counter far-h1 rx_icrc_encapsulated) + $(counter ib-h1 rx_icrc_encapsulated))) -eq 0
}
