# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=dash disable=SC2034,SC2154 # the settings come from tools/run/machine.sh
# What the scripts in a guest share. They run under BusyBox, with the kit as their root.

set -eu
# shellcheck source=/dev/null
. /mnt/settings

# BusyBox's shell prefers its own lesser versions of these to any on the PATH.
ip() { /last/ip "$@"; }
tc() { /last/tc "$@"; }
rdma() { /last/rdma "$@"; }
modprobe() { /guest/modprobe "$@"; }

die() {
	echo "tern-run: $*" >&2
	exit 1
}

# await WHAT COMMAND...
await() {
	local what="$1" tries=6000

	shift
	until "$@"; do
		tries=$((tries - 1))
		[ $tries -gt 0 ] || die "gave up waiting for $what"
		usleep 10000
	done
}

my_hosts() {
	seq "$first_host" "$last_host"
}

# mac AT_SWITCH NETWORK HOST: the address of one end of a cable. Network 0 is Ethernet, and 1 InfiniBand.
mac() {
	printf 02:00:00:%02x:%02x:%02x "$@"
}

# A device's name is unique in its kernel, whatever the namespace.
device_of() {
	echo "tern$(($1 - first_host))"
}

rdma_address() {
	[ "$link" = ib ] && echo "198.18.1.$1" || echo "198.18.0.$1"
}

# within HOST|switch COMMAND...: runs it in that network namespace. The kernel's consumers of RDMA work only
# in the initial namespace, so that belongs to the kernel's first host.
within() {
	local namespace="$1"

	shift
	if [ "$namespace" = "$first_host" ]; then
		"$@"
	else
		nsenter "-n/run/netns/$namespace" "$@"
	fi
}
