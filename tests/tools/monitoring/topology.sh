# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What topology software finds behind /sys/class/infiniband/NAME/device.
# Only a QEMU guest has a PCI NIC.
# on a stock kernel: pci_*
# long run: pci_*
# kernels in the long run: every
# without checkers

. "$TOP/tests/tools/lib.sh"

CLASS=/sys/class/infiniband

interfaces_of() {
	ls "$CLASS/$1/device/net"
}

# pci_nic: sets nic to the folder of eth0's PCI function.
pci_nic() {
	nic=$(realpath -e /sys/class/net/eth0/device/..)
	defer ip link set dev eth0 down
	ip link set dev eth0 up
}

# is_on_nic DEVICE
is_on_nic() {
	local parent file

	parent=$(realpath -e "$CLASS/$1/device")
	[[ $parent == "$nic"/* ]] || fail "$1 is at $parent"
	expect 'PCI address' "${parent##*/}" = "${nic##*/}"
	for file in vendor device class numa_node local_cpulist resource; do
		cmp "$parent/$file" "$nic/$file"
	done
	test "$parent/driver" -ef "$nic/driver"
}

test_virtual_parent() {
	local type

	wire
	each_type wa
	for type in "${TYPES[@]}"; do
		expect "$type's NUMA node" "$(<"$CLASS/$type/device/numa_node")" -eq -1
		test "$CLASS/$type/device/infiniband/$type" -ef "$CLASS/$type"
	done
	test $CLASS/tern/device/net/wa -ef /sys/class/net/wa

	await_gids tern "$A"
	lstopo-no-graphics --only osdev | tee /tmp/said
	expect 'devices that hwloc lists' "$(grep -c 'OpenFabrics "tern' /tmp/said)" -eq 4
	ucx_info -d >/tmp/said
	grep -q 'Device: tern:1' /tmp/said
	# UCX takes no iWARP adapter, as the guide to MPI says.
	refused grep tern-iwarp /tmp/said
	refused grep -E 'WARN|ERROR' /tmp/said

	ip link set dev wa down
	ip link set dev wa name renamed
	for type in tern tern-iwarp tern-srd; do
		expect "$type's interface" "$(interfaces_of $type)" = renamed
	done
	# An HCA's interfaces are IPoIB's, and not its cable.
	refused test -e $CLASS/tern-ib/device/net/renamed

	ip link del dev renamed
	wait_for eval '! ls -d /sys/devices/tern.*'
}

test_parent_in_a_namespace() {
	far_wire
	tern_only
	inside far link db wb
	ip netns exec far test $CLASS/db/device/net/wb -ef /sys/class/net/wb
	ip netns del far
	wait_for eval '! ls -d /sys/devices/tern.*'
}

test_pci_nic() {
	local type nic

	pci_nic
	each_type eth0
	for type in "${TYPES[@]}"; do
		is_on_nic "$type"
		# This is what udev runs for each new device.
		/usr/lib/udev/rdma_rename "$type" NAME_FALLBACK || true
		has_device "$type"
	done
	expect interface "$(interfaces_of tern)" = eth0
	lstopo-no-graphics --of xml | python3 -c '
import sys, xml.etree.ElementTree as tree
nic = tree.parse(sys.stdin).find(f".//object[@pci_busid=\"{sys.argv[1]}\"]")
assert {child.get("name") for child in nic.iter("object")} >= {"eth0", *sys.argv[2:]}' "${nic##*/}" "${TYPES[@]}"
}

test_pci_nic_below_other_interfaces() {
	local nic

	pci_nic
	ip link add link eth0 name vlan up type vlan id 5
	ip link add link vlan name upper up type macvlan
	rnic stacked upper
	is_on_nic stacked
	expect interface "$(interfaces_of stacked)" = upper
	ip link del dev vlan

	# A bond outlives its members, so its device belongs to none of them.
	ip link add name bond type bond
	ip link set dev eth0 down master bond
	link bonded bond
	[[ $(realpath -e $CLASS/bonded/device) == /sys/devices/tern.* ]]
}

test_pci_nic_is_unplugged() {
	local nic

	pci_nic
	each_type eth0
	ip netns add far
	ip link add link eth0 name upper netns far type macvlan
	inside far rnic stacked upper
	defer eval 'echo 1 >/sys/bus/pci/rescan'
	echo 1 >"$nic/remove"
	expect 'devices left' "$(ls $CLASS)" = ''
}
