# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A router's MTU is too small for a while. The kernel remembers that for ten minutes.
# long run: *ipv4
# kernels in the long run: 6.1 newest
# without checkers

. "$TOP/tests/network/paths/lib.sh"

# router_mtu MTU INTERFACE...: in both routers.
router_mtu() {
	local side

	for side in left right; do
		printf "link set dev %s mtu $1\n" "${@:2}" | ip -n $side -batch -
	done
}

# remembers_mtu FROM TO MTU
remembers_mtu() {
	[[ $(ip route get "$2" from "$1") == *"mtu $3"* ]]
}

# learns_mtu FROM TO MTU: an older kernel takes no notice of complaints about Tern's own packets.
learns_mtu() {
	ping -qnc1 -W0.2 -s 3000 -I "$1" "$2" &>/dev/null || true
	remembers_mtu "$@"
}

# outlasts_small_mtu FROM TO: both the QP that met it and a new one work afterwards.
outlasts_small_mtu() {
	routed
	router_mtu 4200 edge p0
	printf 'link set dev %s mtu 4200\n' wa wb | ip -batch -
	stream "$1" "$2"
	router_mtu 1500 p0
	patience=15 wait_for learns_mtu "$1" "$2" 1500
	router_mtu 4200 p0
	patience=15 unharmed
	rping_pair "$1" "$2" 3 20000
	remembers_mtu "$1" "$2" 1500
}

test_qps_work_once_the_path_does_ipv4() { outlasts_small_mtu "$A" "$B"; }
test_qps_work_once_the_path_does_ipv6() { outlasts_small_mtu "$A6" "$B6"; }
