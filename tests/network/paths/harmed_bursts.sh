# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Paths that pass single packets, but harm bursts.
# long run: *merged* *go_back_n* *srd* *ordinary* *comes_and_goes policer*
# without checkers

. "$TOP/tests/network/paths/lib.sh"

# one_ip_id: wa and wb, joined by a bridge. As on some NICs, each segment of a burst gets the burst's
# own IP ID. Each burst gets a mark, which its segments inherit, and by which the bridge finds its ID.
one_ip_id() {
	tern_only
	ip -batch - <<-END
		link add name nic up type bridge
		link add name na up master nic type veth peer name wa
		link add name nb up master nic type veth peer name wb
	END
	wire_ends
	segment
	nft -f - <<-END
		table netdev nic {
			map ids { typeof meta mark : ip id; flags dynamic; size 65535; }
			chain bursts {
				type filter hook egress devices = { wa, wb } priority 0
				udp dport 4791 meta mark set numgen inc mod 65535 add @ids { meta mark : ip id }
			}
			chain segments {
				type filter hook ingress devices = { na, nb } priority 0
				udp dport 4791 ip id set meta mark map @ids
			}
		}
	END
	wait_for reaches "$B6"
	links
}

# merge: the receivers' GRO makes bursts of single packets again.
merge() {
	local interface

	for interface in "$@"; do
		ethtool -K "$interface" tso off >/dev/null
	done
	ethtool -K wa gro on >/dev/null
	ethtool -K wb gro on >/dev/null
}

bursts_pass_undamaged() {
	rises da sent_bursts 16 transfer "$A" "$B" write 32
	rises db sent_bursts 16 transfer "$A" "$B" read 32
	rises db rx_write_requests 5 transfer "$A" "$B" write 5 -c UC
	expect 'packets with a bad ICRC' "$(total rx_icrc_encapsulated)" -eq 0
	expect 'packets received' "$(total rcvd_pkts)" -eq "$(total sent_pkts)"
}

test_segments_with_one_ip_id() {
	one_ip_id
	bursts_pass_undamaged
}

test_segments_with_one_ip_id_merged_by_gro() {
	one_ip_id
	merge na nb
	# GRO then begins anew in the middle of a burst.
	printf 'link set dev %s gro_max_size 10000\n' wa wb | ip -batch -
	bursts_pass_undamaged
	expect 'merged bursts' "$(counter da rcvd_bursts)" -gt 0
	expect 'merged bursts' "$(counter db rcvd_bursts)" -gt 0
	rping_pair "$A" "$B" 5 60000
}

# police: each end drops whatever is longer than one packet.
police() {
	nft -f - <<-END
		table inet policer {
			chain in {
				type filter hook prerouting priority 0
				meta l4proto udp meta length > 1500 counter drop
			}
		}
	END
}

policed_bursts() {
	nft list table inet policer | sed -n 's/.*counter packets \([0-9]*\).*/\1/p'
}

# gets_through COMMAND...: it moves about 10,000 packets. A sender that kept trying bursts would lose
# many hundreds of them, and each would shrink its window or cost it a timeout.
gets_through() {
	local before

	before=$(policed_bursts)
	"$@"
	echo "$(($(policed_bursts) - before)) bursts dropped, at $(perftest_result 4) MiB/s"
	expect 'bursts dropped' $(($(policed_bursts) - before)) -lt 150
}

# outlives_a_policer: in both directions, with a timeout of 67 ms.
outlives_a_policer() {
	local verb

	police
	for verb in write read; do
		gets_through perftest "$A" "$B" "ib_${verb}_bw" -N -s 65536 -t 2 -u 14 -n 150
	done
	expect 'pauses at the requester' "$(counter da burst_pauses)" -gt 0
	expect 'pauses at the responder' "$(counter db burst_pauses)" -gt 0
}

bare() {
	tern_only
	wire
	links
}

test_policer_of_bursts() {
	bare
	outlives_a_policer
}

test_policer_of_bursts_with_go_back_n() {
	bare
	option selective_repeat N
	outlives_a_policer
}

test_policer_of_merged_packets_with_go_back_n() {
	bare
	option selective_repeat N
	segment
	merge
	outlives_a_policer
}

test_policer_comes_and_goes() {
	bare
	stream "$A" "$B"
	police
	unharmed
	nft delete table inet policer
	grows db rcvd_bursts 100
	no_failed_sends
}

test_policer_of_bursts_with_srd() {
	local send='ib_send_bw -c SRD -F -x 0 -N -s 1000 -n 10000' read='ib_read_bw -c SRD -F -x 0 -N -s 65536 -n 200'

	option amazon_ids Y tern_srd
	wire
	srds
	police
	gets_through pair "$send -d db" "$send -d da 127.0.0.1"
	gets_through pair "$read -d db" "$read -d da 127.0.0.1"
}

test_ordinary_loss_leaves_bursts_on() {
	bare
	lose 50
	transfer "$A" "$B" write 300
	transfer "$A" "$B" read 300
	expect 'packets dropped' "$(lost)" -gt 400
	expect 'pauses of bursts' "$(total burst_pauses)" -lt 5
}
