# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Verified transfers over a wire that loses packets, or splits bursts and merges them again.
# long run: *gro_ipv6 nfs*
# without checkers

# disk FROM TO
disk() {
	links
	nvme_serve "$2"
	nvme_connect "$1" "$2"
}

merge() {
	ethtool -K wa gro on
	ethtool -K wb gro on
}

no_bad_icrc() {
	expect 'bad ICRCs at da' "$(counter da rx_icrc_encapsulated)" -eq 0
	expect 'bad ICRCs at db' "$(counter db rx_icrc_encapsulated)" -eq 0
}

test_nvme_survives_a_twentieth_lost() {
	wire
	disk "$A" "$B"
	lose 20
	nvme_verify 4
	expect 'packets lost' "$(lost)" -gt 0
}

test_nfs_survives_loss() {
	wire 9000
	links
	nfs_serve
	lose 200
	nfs_verify 3
	expect 'packets lost' "$(lost)" -gt 0
}

test_bursts_arrive_as_single_packets() {
	tern_only
	wire
	segment
	disk "$A" "$B"
	nvme_verify 4
	expect 'bursts sent' "$(counter db sent_bursts)" -gt 0
	expect 'bursts received' "$(counter da rcvd_bursts)" -eq 0
	no_bad_icrc
}

# split_and_merged FROM TO
split_and_merged() {
	tern_only
	wire
	segment
	merge
	disk "$1" "$2"
	nvme_verify 4
	expect 'packets on the wire' "$(if_counter wb tx_packets)" -gt $(((4 << 20) / 1440))
	expect 'bursts received by da' "$(counter da rcvd_bursts)" -gt 0
	expect 'bursts received by db' "$(counter db rcvd_bursts)" -gt 0
	no_bad_icrc
}

test_bursts_are_merged_by_gro_ipv4() { split_and_merged "$A" "$B"; }
test_bursts_are_merged_by_gro_ipv6() { split_and_merged "$A6" "$B6"; }
