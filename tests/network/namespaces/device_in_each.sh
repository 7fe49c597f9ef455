# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A device in each of two namespaces, with each program in its own, as in containers.
# long run: shared_on_veth exclusive_on_macvlan
# without checkers

. "$TOP/tests/harness/lib/two_hosts.sh"

on_veth() {
	ip link add name wa netns near type veth peer name wb netns far
}

on_macvlan() {
	ip -batch - <<-END
		link add name lower up type dummy
		link add link lower name wa netns near type macvlan mode bridge
		link add link lower name wb netns far type macvlan mode bridge
	END
}

# container NAMESPACE DEVICE INTERFACE IPV4 IPV6
container() {
	addresses "${@:3}" | ip -n "$1" -batch -
	ip netns exec "$1" rdma link add "$2" type tern netdev "$3"
	await_gids "$2" "$4" "$5"
}

# across SERVER CLIENT
across() {
	local before

	before=$(inside near if_counter wa tx_bytes)
	inside far serve "$1"
	inside near eval "$2"
	served
	expect 'bytes sent' $(($(inside near if_counter wa tx_bytes) - before)) -ge 100000
}

# two_containers shared|exclusive on_veth|on_macvlan
two_containers() {
	local rping='rping -C 5 -S 20000 -V' pingpong='ibv_rc_pingpong -c -e -n 5 -s 20000' at_a at_b

	tern_only
	modprobe -a ib_uverbs rdma_ucm
	[[ $1 == shared ]] || exclusive_mode
	ip netns add near
	ip netns add far
	$2
	container near da wa "$A" "$A6"
	container far db wb "$B" "$B6"
	at_a=$(gid da "$A6") at_b=$(gid db "$B6")
	if [[ $1 == exclusive ]]; then
		rdma dev set da netns near
		rdma dev set db netns far
		expect 'devices here' "$(ls /sys/class/infiniband)" = ''
		expect 'devices in far' "$(inside far ls /sys/class/infiniband)" = db
	fi
	wait_for inside near reaches "$B6"

	across "$rping -s -a $B" "every_ping $rping -c -a $B"
	across "$pingpong -d db -g $at_b" "$pingpong -d da -g $at_a $B"
}

test_shared_on_veth() { two_containers shared on_veth; }
test_shared_on_macvlan() { two_containers shared on_macvlan; }
test_exclusive_on_veth() { two_containers exclusive on_veth; }
test_exclusive_on_macvlan() { two_containers exclusive on_macvlan; }
