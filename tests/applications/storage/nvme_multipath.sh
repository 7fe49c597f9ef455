# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# NVMe-oF multipath from host1 to a target on host2. host1 has a device for each path: primary and
# standby. The target marks the second path as non-optimized, so it is used only while the first is broken.
# on the host
# long run: qp_failed_* request_failed port_down

. "$TOP/tests/applications/hosts.sh"

PRIMARY_NET=198.19.0 STANDBY_NET=198.19.1

test_device_failed() { with_paths roce device-fatal nth 100; }
test_request_failed() { with_paths roce fail request retry_exc_err nth 100; }
test_qp_failed_on_iwarp() { with_paths iwarp qp-fatal nth 100; }
test_port_down() { with_paths roce port-down nth 100; }

# with_paths LINK_TYPE FAULT...
with_paths() {
	on_hosts "$SYSTEM" --hosts 2 --kernels --link "$1" -- fail_over "$@"
}

fail_over() {
	local disk

	on host2 serve_two_paths
	# The device of eth0 would have the GIDs of the macvlans too, and rdma_cm would give it both paths.
	rdma link del "$RDMA_DEVICE"
	connect_path "$1" primary $PRIMARY_NET
	connect_path "$1" standby $STANDBY_NET
	echo 1 >/sys/class/nvme/nvme0/reconnect_delay
	wait_for grep -qsx non-optimized /sys/block/nvme0c1n1/ana_state
	disk=$(nvme_disk)

	# The fault strikes while the first blocks are in flight. The path cannot be connected again until the
	# rules are cleared, so all reads take the standby path.
	ternctl inject fail create_qp ENOMEM dev primary
	ternctl inject "${@:2}" dev primary kernel nvme_rdma
	rises primary rx_read_requests 1 rises standby rcvd_bytes $((8 << 20)) disk_verify "$disk" 8
	logged 'nvme0: starting error recovery'
	refused logged 'nvme1: starting error recovery'

	ternctl inject clear
	wait_for grep -qx live /sys/class/nvme/nvme0/state
	rises primary rcvd_bytes $((8 << 20)) disk_verify "$disk" 8 --verify_only
}

serve_two_paths() {
	ip address add $PRIMARY_NET.2/24 dev eth0
	ip address add $STANDBY_NET.2/24 dev eth0
	nvme_serve $PRIMARY_NET.2
	nvme_listen "$NVMET/ports/2" $STANDBY_NET.2
	echo non-optimized >"$NVMET/ports/2/ana_groups/1/ana_state"
}

# connect_path LINK_TYPE NAME NET: adds an interface and a device of that name, and connects through them.
connect_path() {
	# Otherwise each interface would answer the ARP requests for the others' addresses.
	echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
	ip link add link eth0 name "$2" up type macvlan
	ip address add "$3.1/24" dev "$2"
	case $1 in
	roce) link "$2" "$2" "$3.1" ;;
	iwarp) rnic "$2" "$2" ;;
	esac
	nvme_connect "$3.1" "$3.2"
}
