# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The host's firewall and tcpdump see what Tern sends and receives, bursts included.
# long run: input_rules_ipv6 output_rules_ipv4
# without checkers

. "$TOP/tests/harness/lib/two_hosts.sh"

# wall HOOK RULE...: prints a table for nft -f. Its counter is called hits.
wall() {
	echo "table inet wall { counter hits {}; chain $1 { type filter hook $1 priority 0"
	printf '%s\n' "${@:2}" '}' '}'
}

# hit [far]
hit() {
	"$@" nft list counter inet wall hits | grep -q 'packets [1-9]'
}

# blocks HOOK FROM TO [far]: the rules are at the writer for output, and at its peer for input.
blocks() {
	local before

	hosts
	# A burst is longer than any packet, unless it is all probes.
	wall "$1" 'udp dport 4791 udp length > 1064 counter name hits drop' 'udp dport 4791 @th,64,8 0xc1 drop' |
		"${@:4}" nft -f -
	serve "ib_write_bw -F -D 600 -u 20 -d db -x $(gid db "$3")"
	ib_write_bw -F -D 600 -u 20 -d da -x "$(gid da "$2")" 127.0.0.1 &>/tmp/writer.log &
	wait_for hit "${@:4}"
	stop_traffic
	expect 'bursts received' "$(counter db rcvd_bursts)" -eq 0

	"${@:4}" nft flush ruleset
	wall "$1" 'udp dport 4791 counter name hits drop' | "${@:4}" nft -f -
	before=$(counter db rcvd_pkts)
	serve "ibv_rc_pingpong -e -d db -g $(gid db "$3")"
	fails_saying 'retry counter exceeded' ibv_rc_pingpong -e -d da -g "$(gid da "$2")" 127.0.0.1
	hit "${@:4}"
	expect 'packets received' "$(counter db rcvd_pkts)" -eq "$before"
}

test_input_rules_ipv4() { blocks input "$A" "$B" far; }
test_input_rules_ipv6() { blocks input "$A6" "$B6" far; }
test_output_rules_ipv4() { blocks output "$A" "$B"; }
test_output_rules_ipv6() { blocks output "$A6" "$B6"; }

stateful() {
	wall input 'ct state invalid counter name hits drop' 'ct state established,related accept' \
		'iif lo accept' 'meta l4proto { icmp, ipv6-icmp } accept' 'ct state new udp dport 4791 accept' drop
}

test_stateful_ruleset_needs_only_the_port() {
	hosts
	stateful | nft -f -
	stateful | far nft -f -
	talks wa "$A" "$B"
	talks wa "$A6" "$B6"
	expect 'bursts received' "$(counter db rcvd_bursts)" -gt 0
	refused hit
	refused hit far
}

tracked() {
	far grep -qE "src=$1 [^ ]+ sport=[0-9]+ dport=4791 " /proc/net/nf_conntrack
}

# Conntrack records a flow in its last hook, and of two last hooks the newer runs first.
test_flow_of_nothing_but_bursts_is_tracked() {
	tern_only
	span
	stateful | far nft -f -
	hosts_on wa wb
	# Keeps out of the table whatever comes before the agreement, and the agreement itself.
	far nft -f - <<-END
		table inet singles {
			chain prerouting {
				type filter hook prerouting priority raw
				udp dport 4791 udp length < 2000 notrack
			}
		}
		insert rule inet wall input ct state untracked accept
	END
	stream "$A" "$B"
	wait_for tracked "$A"
	stop_traffic
	stream "$A6" "$B6"
	wait_for tracked "$(as_gid "$A6")"
	grows db rcvd_bursts 20
}

test_tcpdump_shows_every_byte() {
	hosts
	capture wa 'udp port 4791'
	talks wa "$A" "$B"
	talks wa "$A6" "$B6"
	captured_all
}
