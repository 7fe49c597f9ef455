# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The stock siw in a second guest, as server and as client.
# kernels: 6.12
# long run: without_crc

# meet_siw Y|N [MODULE]: whether Tern asks for CRCs, and which build of siw the peer has.
meet_siw() {
	iwarp_option crc "$1"
	reach_peer
	# siw sends its reply before it listens for frames, and overlooks one that comes in between.
	tc qdisc add dev eth0 root netem delay 25ms
	defer tc qdisc del dev eth0 root
	rnic dev eth0
	on_peer siw_link dev eth0 "${2:-siw}"
}

# no_complaints CRC_SHARE: of the connections, 0 or 1.
no_complaints() {
	local name

	exceeds dev connections 0
	expect 'connections with CRCs' "$(counter dev crc_connections)" -eq $(($1 * $(counter dev connections)))
	for name in large_frame_starts sent_terminates rcvd_terminates handshake_errors; do
		expect $name "$(counter dev $name)" -eq 0
	done
}

RPING='rping -C 10 -S 40001 -V'

rping_both_ways() {
	carries eth0 tx 400010 to_peer "$RPING -s -a $PEER" "every_ping $RPING -c -a $PEER"
	carries eth0 rx 400010 from_peer "$RPING -s -a $HERE" "every_ping $RPING -c -a $HERE"
}

perftest_both_ways() {
	local program

	for program in ib_{send,write,read}_bw; do
		program="$HEAD_START $program -R -F -n 10 -d dev"
		exchanges 655360 to_peer "$program" "$program $PEER >/tmp/client.log"
		exchanges 655360 from_peer "$program" "$program $HERE >/tmp/client.log"
	done
}

programs_and_disks() {
	rping_both_ways
	perftest_both_ways

	on_peer nvme_serve "$PEER"
	nvme_connect "$HERE" "$PEER"
	both_directions nvme_verify 4
	nvme_disconnect

	nvme_serve "$HERE"
	on_peer nvme_connect "$PEER" "$HERE"
	defer on_peer nvme_disconnect
	both_directions on_peer nvme_verify 4
}

both_directions() {
	carries eth0 tx $((4 << 20)) carries eth0 rx $((4 << 20)) "$@"
}

test_with_crc() {
	meet_siw Y
	programs_and_disks
	no_complaints 1
}

test_without_crc() {
	meet_siw N
	programs_and_disks
	no_complaints 0
}

test_siw_asks_for_the_crc_over_ipv6() {
	meet_siw N siw_crc
	carries eth0 rx 400010 from_peer "$RPING -s -a $HERE6" "every_ping $RPING -c -a $HERE6"
	no_complaints 1
}

# Not rping, whose server takes its depths from the request; for revision 1, siw says 0.
test_revision_1() {
	iwarp_option mpa_revision 1
	meet_siw Y
	perftest_both_ways
	no_complaints 1
}
