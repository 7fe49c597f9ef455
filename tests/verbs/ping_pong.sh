# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A quick ping-pong, whose messages carry each other's ACKs. The debug kernel is too slow for that.
# kernels: run

. "$TOP/tests/verbs/lib.sh"

test_acks() {
	tern_only
	with_bursts "$A" "$B" 'ping_pong.carried*'
	option piggyback N
	cases --bursts da "$A" db "$B" 'ping_pong.left_alone'
}
