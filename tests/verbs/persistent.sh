# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Persistent flushes, of memory that the kernel is told to take for persistent.
# kernels: newest
# boot arguments: memmap=64M!1G
# long run

. "$TOP/tests/verbs/lib.sh"

# Turns the memory into /dev/dax0.0, since a file system's DAX pages cannot be pinned for long.
device_dax() {
	local bus=/sys/bus/nd seed

	modinfo nd_e820 >/dev/null || skip 'this cached kernel lacks nvdimm; delete its folder'
	modprobe -a nd_e820 dax_pmem device_dax
	wait_for test -e $bus/devices/namespace0.0
	[[ ! -e $bus/devices/namespace0.0/driver ]] || echo namespace0.0 >$bus/devices/namespace0.0/driver/unbind
	seed=$(<$bus/devices/region0/dax_seed)
	cat /proc/sys/kernel/random/uuid >"$bus/devices/$seed/uuid"
	echo ram >"$bus/devices/$seed/mode"
	echo namespace0.0 >"$bus/devices/$seed/namespace"
	echo "$seed" >$bus/drivers/dax_pmem/bind
	wait_for test -e /dev/dax0.0
}

test_flush() {
	tern_only
	device_dax
	libtern with_bursts "$A" "$B" 'remote_flush.dax*'
}
