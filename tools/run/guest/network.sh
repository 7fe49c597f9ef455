# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=dash disable=SC2154 # the settings come from tools/run/machine.sh
# The cables, and the Ethernet switch. Host N has eth0, which leads to port0-N in the namespace "switch".
# For InfiniBand it also has cable0, which leads to port1-N. A cable between two kernels is a pair of NICs,
# and any other is a veth pair.

networks() {
	[ "$link" = ib ] && echo 0 1 || echo 0
}

# interface_on NETWORK
interface_on() {
	[ "$1" = 0 ] && echo eth0 || echo cable0
}

# nic_with MAC
nic_with() {
	grep -lx "$1" /sys/class/net/*/address | cut -d/ -f5
}

add_namespaces() {
	local name

	for name in $(my_hosts) $([ "$kernel" != 1 ] || echo switch); do
		[ "$name" = "$first_host" ] || ip netns add "$name"
		if [ "$name" = switch ]; then
			within switch sysctl -qw net.ipv6.conf.default.disable_ipv6=1
		else
			within "$name" sysctl -qw net.ipv6.conf.default.accept_dad=0 net.ipv6.conf.default.router_solicitations=0
		fi
	done
}

# The functions that follow print commands for "ip -batch".

# The NICs leave first, since QEMU's have names such as eth0. Each port's index differs from its peer's,
# or else the kernel would take up to a second to notice the carrier.
switch_cables() {
	local host network namespace

	for host in $(seq "$hosts" | tac); do
		for network in $(networks); do
			if [ "$host" -gt "$last_host" ]; then
				echo "link set dev $(nic_with "$(mac 1 "$network" "$host")") netns switch name port$network-$host"
				continue
			fi
			[ "$host" = 1 ] && namespace="netns $$" || namespace="netns $host"
			echo "link add name port$network-$host index $((100 + 50 * network + host)) netns switch type veth" \
				"peer name $(interface_on "$network") address $(mac 0 "$network" "$host") $namespace"
		done
	done
}

host_cables() {
	local network

	for network in $(networks); do
		echo "link set dev $(nic_with "$(mac 0 "$network" "$kernel")") name $(interface_on "$network")"
	done
}

switch_settings() {
	local host

	echo "link add name bridge up type bridge"
	for host in $(seq "$hosts"); do
		echo "link set dev port0-$host mtu $mtu master bridge up"
		[ "$link" != ib ] || echo "link set dev port1-$host mtu $mtu up"
	done
}

# host_settings HOST
host_settings() {
	local peer

	# A burst would cross the switch as one frame, and be lost, delayed and captured as one.
	[ -z "$loss$delay$rate$capture" ] || echo "link set dev eth0 gso_max_segs 1"
	echo "address add 198.18.0.$1/24 dev eth0"
	echo "link set dev eth0 mtu $mtu up"
	echo "link set dev lo up"
	[ "$link" != ib ] || echo "link set dev cable0 mtu $mtu addrgenmode none up"
	# ibv_modify_qp() fails if one ARP request is lost. And ib_core misses a reply that comes as fast as
	# a veth's, so that rdma_resolve_addr() waits for its whole timeout.
	for peer in $(seq "$hosts"); do
		[ "$peer" = "$1" ] || echo "neighbour add 198.18.0.$peer lladdr $(mac 0 0 "$peer") dev eth0"
	done
}

make_network() {
	local host

	add_namespaces
	if [ "$kernel" = 1 ]; then
		switch_cables >/run/batch
		ip -batch /run/batch
		switch_settings | within switch /last/ip -batch -
	else
		host_cables >/run/batch
		ip -batch /run/batch
	fi
	for host in $(my_hosts); do
		host_settings "$host" | within "$host" /last/ip -batch -
	done
}
