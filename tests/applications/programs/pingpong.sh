# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# libibverbs' example programs, with their check of the data.
# long run: ipv4_jumbo
# through libtern in the long run
# without checkers

# pingpong FROM TO rc|uc|ud|srq SIZE [OPTION...]
pingpong() {
	carries wb tx $((32 * $4)) verbs_pair "$1" "$2" -g "ibv_$3_pingpong" -c -n 32 -r 16 -s "${@:4}"
}

# each_transport MTU PATH_MTU FROM TO
each_transport() {
	wire "$1"
	links
	pingpong "$3" "$4" rc 20001 -m "$2"
	pingpong "$3" "$4" uc 20001 -m "$2"
	pingpong "$3" "$4" ud "$2"
	pingpong "$3" "$4" srq 20001 -m "$2" -q 4
}

test_ipv6() { each_transport 1500 1024 "$A6" "$B6"; }
test_ipv4_jumbo() { each_transport 9000 4096 "$A" "$B"; }

test_ibv_wr_interface_and_events() {
	wire
	links
	pingpong "$A" "$B" rc 20001 -N -e
}
