# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The sections on packets and on strict mode in Documentation/users/guides/faults.md
# long run

. "$TOP/tests/applications/guides/lib.sh"

test_packets_and_strict_mode() {
	guide faults
	defer ternctl inject clear
	wire
	link tern0 wa "$A"

	rises tern0 rx_icrc_encapsulated 1 follow 'Lose and damage packets'
	refused grep 'the client failed' /tmp/guide.log
	printed 'nth 3: hit 1 of'
	exceeds tern0 resent_pkts 0

	rises tern0 rx_write_requests 100 follow 'Be as unkind as a card may'
	refused grep 'the client failed' /tmp/guide.log
	printed 'strict comm ib_write_bw: hit 2 of 2'
}
