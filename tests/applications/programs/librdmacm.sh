# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# librdmacm's programs, which connect through QP1.
# long run: ipv6*
# through libtern too: ipv4
# without checkers

# cm_programs MTU FROM TO
cm_programs() {
	wire "$1"
	links
	carries wa tx $((10 * 40001)) rping_pair "$2" "$3" 10 40001
	carries wa tx $((4 * 20 * 5000)) pair "ucmatose -b $3 -c 4 -C 20 -S 5000" \
		"ucmatose -s $3 -b $2 -c 4 -C 20 -S 5000"
	carries wa tx $((20 * 900)) pair "udaddy -b $3 -C 20 -S 900" "udaddy -s $3 -b $2 -C 20 -S 900"
}

test_ipv4() { cm_programs 1500 "$A" "$B"; }
test_ipv6_jumbo() { cm_programs 9000 "$A6" "$B6"; }
