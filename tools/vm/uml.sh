# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154 # the callers set the variables that guest.sh lists
# The engine for user-mode kernels, which are ordinary programs that run at the processor's own speed.

# prepare_uml BOOT: this kernel can mount its disk without an initrd.
prepare_uml() {
	echo 'user-mode Linux' >"$1/../cpu"
	host_clock_rate >"$1/mhz"
}

# perftest gives no figures unless it finds this line in /proc/cpuinfo, and these kernels leave it out.
host_clock_rate() {
	grep -m1 '^cpu MHz' /proc/cpuinfo
}

# start_uml PROGRAM LOG INPUT ARG...: becomes that kernel. Its tty1 reads INPUT, which is null or fd:0,
# and writes to standard output.
start_uml() {
	local args=("mem=$memory" "ncpus=$cpus" seccomp=auto con=null "con0=null,fd:2" "con1=$3,fd:3" console=tty0) i

	for i in "${!cables[@]}"; do
		args+=("vec$i:transport=fd,fd=${cables[i]% *},mac=${cables[i]#* },mtu=$mtu")
	done
	# As it ends, the kernel kills its whole process group.
	exec "${guard[@]}" setsid -w "$1" "${args[@]}" "${@:4}" 3>&1 &>"$2"
}

# boot_uml DIR KERNEL_ARGS: a test's guest, which has a disk.
boot_uml() {
	local out=$1 boot=$1/boot input=null

	# This kernel fails if it is given more CPUs than it may use.
	[[ ! $2 =~ nr_cpus=([0-9]+) ]] || cpus=${BASH_REMATCH[1]}
	[[ -z $interactive ]] || input=fd:0
	# shellcheck disable=SC2086 # a list of arguments
	start_uml "$boot/kernel/linux" "$out/console.log" $input "uml_dir=$scratch" \
		"ubd0=$boot/disk,$(realpath "$boot/rootfs/root.img")" root=/dev/ubda rootfstype=ext2 rw $2 init=/bin/sh -- -c \
		"\"busybox mount -t hostfs -o $out out /mnt && exec bash /mnt/boot/init\""
}
