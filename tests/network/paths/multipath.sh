# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# One QP on four equal paths.
# long run: spreads*ipv6
# without checkers

. "$TOP/tests/network/paths/lib.sh"

four_paths() {
	routed
	paths 4
	slow_links 10mbit 40000
}

# spreads_and_survives FROM TO: each path dies in turn, so the QP's first does too.
spreads_and_survives() {
	local link

	four_paths
	stream "$1" "$2"
	wait_for all_paths_busy
	for link in p0 p1 p2 p3; do
		kill_path $link
		unharmed
		revive_path $link
	done
}

test_spreads_and_survives_ipv4() { spreads_and_survives "$A" "$B"; }
test_spreads_and_survives_ipv6() { spreads_and_survives "$A6" "$B6"; }

test_keeps_to_one_path_if_told_to() {
	four_paths
	option multipath N
	transfer "$A" "$B" write 32
	expect 'busy paths' "$(busy_paths)" -eq 1
}
