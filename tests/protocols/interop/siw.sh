# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The stock siw in a second guest, as server and as client.
# long run: *with*_crc

. "$TOP/tests/protocols/interop/lib.sh"

RPING='rping -C 10 -S 40001 -V'

rping_both_ways() {
	carries eth0 tx 400010 to_peer "$RPING -s -a $PEER" "every_ping $RPING -c -a $PEER"
	carries eth0 rx 400010 from_peer "$RPING -s -a $HERE" "every_ping $RPING -c -a $HERE"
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

test_through_libtern_with_crc() {
	meet_siw Y
	libtern rping_both_ways
	libtern perftest_both_ways
	no_complaints 1
}

test_without_crc() {
	meet_siw N
	programs_and_disks
	no_complaints 0
}

test_siw_refuses_immediate_data_and_atomics() {
	meet_siw Y
	peer_lacks_rfc_7306
}

test_siw_asks_for_the_crc_over_ipv6() {
	meet_siw N siw_crc
	carries eth0 rx 400010 from_peer "$RPING -s -a $HERE6" "every_ping $RPING -c -a $HERE6"
	no_complaints 1
}
