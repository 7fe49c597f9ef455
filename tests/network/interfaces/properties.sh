# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What a device takes from its interface, and from the host around it.
# without checkers

port() {
	echo "$(<"/sys/class/infiniband/$1/ports/1/$2")"
}

port_is() {
	[[ $(port "$1" state) == *"$2" ]]
}

test_port_mirrors_its_interface() {
	wire
	links
	expect 'parent' "$(</sys/class/infiniband/da/parent)" = wa
	expect 'rate' "$(port da rate | cut -d' ' -f1)000" -eq "$(</sys/class/net/wa/speed)"
	ip link set dev wb down
	wait_for port_is da DOWN
	ip link set dev wb up
	wait_for port_is da ACTIVE
}

test_interface_with_no_speed_leaves_the_log_quiet() {
	tern_only
	ip link add name lower up type dummy
	ip link add link lower name upper up type macvlan
	link dev upper
	ibv_devinfo -d dev | grep PORT_ACTIVE
	refused logged 'speed is unknown'
}

test_two_devices_of_one_host_talk_over_lo() {
	tern_only
	ip -batch - <<-END
		link add name one up type dummy
		link add name two up type dummy
		address add $A/24 dev one
		address add $B/24 dev two
	END
	link da one "$A"
	link db two "$B"
	carries lo tx $((20 << 16)) perftest "$A" "$B" ib_write_bw -s 65536 -n 20 -N
	expect 'bytes at db' "$(counter db rcvd_bytes)" -gt $((20 << 16))
}

test_device_follows_its_interface_into_a_namespace_and_goes_with_it() {
	local options='-F -s 65536 -n 20 -N'

	tern_only
	ip netns add far
	ip -batch - <<-END
		link add name wa up type veth peer name wb netns far
		address add $A/24 dev wa
	END
	ip -n far address add "$B/24" dev wb
	ip -n far link set dev wb up
	link da wa "$A"
	ip netns exec far rdma link add db type tern netdev wb
	wait_for gid db "$B"

	serve "ib_write_bw $options -d da -x $(gid da "$A")"
	# shellcheck disable=SC2086
	carries wa rx $((20 << 16)) nsenter --net=/run/netns/far ib_write_bw $options -d db -x "$(gid db "$B")" "$A"
	served

	ip netns delete far
	wait_for no_device db
}
