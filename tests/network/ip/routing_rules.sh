# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Routing rules steer a transfer that is already running.
# long run: rules_choose*ipv6 rules_forbid*ipv4
# without checkers

. "$TOP/tests/harness/lib/two_hosts.sh"

GATE_MAC=02:00:00:00:00:03

# Table 7 leads through a gateway, which is a second MAC address of the far host.
gateway() {
	far ip link add link wb name gate address $GATE_MAC up type macvlan
	ip neighbour add "$2" dev wa lladdr $GATE_MAC
	ip route add "$1" via "$2" dev wa table 7
}

# share_by_gateway: the percentage of the next megabytes that go that way.
share_by_gateway() {
	local gate all

	read -r gate all < <(far_bytes)
	unharmed
	far_bytes | awk -v gate="$gate" -v all="$all" '{ print int(100 * ($1 - gate) / ($2 - all) + 0.5) }'
}

far_bytes() {
	# shellcheck disable=SC2016 # awk's fields
	far awk '{ bytes[$1] = $2 } END { print bytes["gate:"], bytes["wb:"] }' /proc/net/dev
}

# steers -4|-6 SELECTOR OTHER_SELECTOR: the first matches the transfer, and the second does not.
# shellcheck disable=SC2086 # each is several words
steers() {
	ip "$1" rule add pref 7 $3 lookup 7
	expect "share with $3" "$(share_by_gateway)" -lt 10
	ip "$1" rule add pref 7 $2 lookup 7
	expect "share with $2" "$(share_by_gateway)" -gt 90
	ip "$1" rule flush pref 7
}

# rules -4|-6 FROM TO GATEWAY
rules() {
	hosts
	gateway "$3" "$4"
	stream "$2" "$3" --tclass=16
	steers "$1" "from $2" "from $4"
	steers "$1" 'tos 0x10' 'tos 0x08'
	steers "$1" 'ipproto udp dport 4791' 'ipproto udp dport 4792'
	nft -f - <<-END
		table inet marks {
			chain output {
				type route hook output priority mangle
				udp dport 4791 meta mark set 5
			}
		}
	END
	steers "$1" 'fwmark 5' 'fwmark 6'
	grows db rcvd_bursts 20
}

test_rules_choose_the_gateway_ipv4() { rules -4 "$A" "$B" 192.0.2.3; }
test_rules_choose_the_gateway_ipv6() { rules -6 "$A6" "$B6" 2001:db8::3; }

# forbids -4|-6 FROM TO
forbids() {
	local action

	hosts
	stream "$2" "$3"
	for action in prohibit blackhole; do
		ip "$1" rule add pref 7 to "$3" $action
		grows da tx_dropped 0
		ip "$1" rule del pref 7
		unharmed
	done
}

test_rules_forbid_a_destination_ipv4() { forbids -4 "$A" "$B"; }
test_rules_forbid_a_destination_ipv6() { forbids -6 "$A6" "$B6"; }
