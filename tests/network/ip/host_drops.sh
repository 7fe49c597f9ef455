# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A sender is told why its own host does not let its packets out.
# long run: *

. "$TOP/tests/harness/lib/two_hosts.sh"

# dropped_because PATTERN
dropped_because() {
	local line="of ib_write_bw.*: a packet was dropped.*: $1\$"

	wait_for eval "ternctl why | grep -qE '$line'"
}

test_no_route_firewall_mtu_and_carrier() {
	tern_only
	hosts
	stream "$A" "$B"

	ip rule add pref 7 to "$B" prohibit
	dropped_because "the host has no route from $A to $B \(EACCES\); check with \"ip route get\""
	ip rule del pref 7
	unharmed

	nft 'table inet wall { chain out { type filter hook output priority 0; udp dport 4791 drop; }; }'
	dropped_because "the host refused to send a packet to $B \(EPERM\); EPERM comes from the firewall, .*"
	nft flush ruleset
	unharmed

	ip link set dev wa mtu 1000
	dropped_because "a packet of 1,0.. bytes for $B does not fit the interface.s MTU of 1,000 bytes; lower path_mtu, .*"
	ip link set dev wa mtu 1500
	unharmed

	far ip link set dev wb down
	dropped_because 'the port is down, since its interface is down or has no carrier'
}
