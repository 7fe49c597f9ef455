# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Wide packets through routers: rping checks every byte of its READs and WRITEs.
# kernels in the long run: 6.1 newest
# without checkers

. "$TOP/tests/network/paths/lib.sh"

SIZE=65000

# long_pings FROM TO: enough of them for the path to be probed. rdma_cm fails a connection
# whose neighbour is resolved just after its address, so the neighbours come first.
long_pings() {
	ping -qnc1 -I "$1" "$2" >/dev/null
	rping_pair "$1" "$2" 30 $SIZE
}

# fill_the_link FROM TO
fill_the_link() {
	routed
	long_pings "$1" "$2"
	expect 'wide READ responses' "$(counter da sent_wide_pkts)" -gt $((20 * SIZE / 1440))
	expect 'wide WRITEs' "$(counter db sent_wide_pkts)" -gt $((20 * SIZE / 1440))
	expect 'packets' "$(total sent_pkts)" -lt $((2 * 30 * SIZE / 1024))
	expect 'malformed packets' "$(total rx_malformed)" -eq 0
	expect 'wrong ICRCs' "$(total rx_icrc_encapsulated)" -eq 0
}

test_packets_fill_the_link_ipv4() { fill_the_link "$A" "$B"; }
test_packets_fill_the_link_ipv6() { fill_the_link "$A6" "$B6"; }

test_packets_that_arrive_singly_are_joined() {
	routed
	ethtool -K wa tx-udp-segmentation off tx-gso-list off >/dev/null
	ethtool -K wb tx-udp-segmentation off tx-gso-list off >/dev/null
	long_pings "$A" "$B"
	expect 'wide packets' "$(total sent_wide_pkts)" -gt $((40 * SIZE / 1440))
	expect 'bursts that arrived' "$(total rcvd_bursts)" -eq 0
	expect 'packets out of sequence' "$(total out_of_sequence)" -eq 0
}

# A veth drops a frame that is too long for its far end, and tells nobody.
test_a_narrow_path_gets_standard_packets_and_loses_none() {
	routed
	ip -n left link set dev edge mtu 1400
	ip -n right link set dev edge mtu 1400
	long_pings "$A" "$B"
	expect 'wide packets' "$(total sent_wide_pkts)" -eq 0
	expect 'packets out of sequence' "$(total out_of_sequence)" -eq 0
}

test_the_parameter_and_a_lower_path_mtu_keep_packets_standard() {
	routed
	transfer "$A" "$B" write 40 -m 512
	option wide_packets N
	long_pings "$A" "$B"
	expect 'wide packets' "$(total sent_wide_pkts)" -eq 0
}
