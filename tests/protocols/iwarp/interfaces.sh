# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# RNICs in namespaces, and on interfaces that RoCE cannot use.
# The debug kernel has no VRFs.
# on a stock kernel: vrf*
# long run: vrfs

. "$TOP/tests/harness/lib/two_hosts.sh"

far_rnic() {
	far rdma link add "$1" type tern-iwarp netdev "$2"
}

# meet_on NEAR FAR: those interfaces get the usual addresses and devices, and carry checked data.
meet_on() {
	addresses "$1" "$A" "$A6" | ip -batch -
	addresses "$2" "$B" "$B6" | far ip -batch -
	rnic da "$1"
	far_rnic db "$2"
	wait_for reaches "$B"
	wait_for reaches "$B6"
	both_ways 100000 far_rping "$A" "$B"
	both_ways 100000 far_rping "$A6" "$B6"
}

distinct_gids() {
	local gids=(/sys/class/infiniband/*/ports/1/gids/0)

	expect 'distinct GIDs' "$(cat "${gids[@]}" | grep '[1-9a-f]' | sort -u | wc -l)" -eq ${#gids[@]}
}

test_lo() {
	ip netns add far
	rnic da lo
	far_rnic db lo
	distinct_gids
	delivers da 100000 rping_pair 127.0.0.1 127.0.0.1 5 20000
	delivers da 100000 rping_pair ::1 ::1 5 20000
}

test_tun() {
	modprobe tun
	span
	socat -b 2000 TUN,tun-name=ta,iff-no-pi TUN,tun-name=tb,iff-no-pi &
	wait_for test -d /sys/class/net/tb
	ip link set dev tb netns far
	meet_on ta tb
	distinct_gids
}

test_wireguard() {
	span
	ip link add name ga type wireguard
	ip link add name gb type wireguard
	(umask 077 && wg genkey >/tmp/a && wg genkey >/tmp/b)
	wg set ga private-key /tmp/a listen-port 5001 peer "$(wg pubkey </tmp/b)" endpoint 127.0.0.1:5002 \
		allowed-ips 0.0.0.0/0,::/0
	wg set gb private-key /tmp/b listen-port 5002 peer "$(wg pubkey </tmp/a)" endpoint 127.0.0.1:5001 \
		allowed-ips 0.0.0.0/0,::/0
	ip link set dev gb netns far
	meet_on ga gb
	distinct_gids
}

test_vlan() {
	span
	ip link add link wa name va type vlan id 5
	far ip link add link wb name vb type vlan id 5
	meet_on va vb
}

# into_vrf INTERFACE TABLE IPV4 IPV6
into_vrf() {
	ip link add name "vrf$2" up type vrf table "$2"
	ip link set dev "$1" master "vrf$2"
	addresses "$1" "$3" "$4" | ip -batch -
}

# calls LISTENER_ADDRESS FROM TO
calls() {
	local options='-C 5 -S 20000 -V'

	carries wa tx 100000 both_ways 100000 \
		pair "rping -s -a $1 $options" "every_ping rping -c -I $2 -a $3 $options"
}

test_vrfs() {
	ip link add name wa up type veth peer name wb
	into_vrf wa 10 "$A" "$A6"
	into_vrf wb 20 "$B" "$B6"
	rnics
	wait_for ip vrf exec vrf10 ping -qc1 -W1 "$B6"
	calls "$B" "$A" "$B"
	calls "$B6" "$A6" "$B6"
	calls 0.0.0.0 "$A" "$B"
	calls :: "$B6" "$A6"

	# A wildcard also serves a VLAN in a third VRF, beside a device that is in none.
	ip link add link wa name va type vlan id 5
	ip link add link wb name vb type vlan id 5
	into_vrf vb 30 "$D" "$D6"
	into_vrf va 40 "$C" "$C6"
	ip link add name other up type dummy
	ip address add 203.0.113.1/24 dev other
	rnic dc other
	calls 0.0.0.0 "$C" "$D"
	delivers dc 100000 pair 'rping -s -a 0.0.0.0 -C 5 -S 20000' 'every_ping rping -c -a 203.0.113.1 -C 5 -S 20000'
}

test_a_wildcard_serves_its_own_namespace_alone() {
	local options='-C 5 -S 20000 -V'

	span
	meet_on wa wb
	ip link add name other up type dummy
	ip address add 203.0.113.1/24 dev other
	rnic dc other

	serve "far rping -s -P -a 0.0.0.0 $options"
	serve "rping -s -P -a :: $options"
	expect 'sockets that listen here' "$(ss -Hltn | wc -l)" -eq 1
	both_ways 100000 eval "every_ping rping -c -a $B $options"
	both_ways 100000 eval "every_ping far rping -c -a $A $options"
	both_ways 100000 eval "every_ping far rping -c -a $A6 $options"
	delivers dc 100000 eval "every_ping rping -c -a 203.0.113.1 $options"
}

test_exclusive_namespaces() {
	exclusive_mode
	span
	addresses wa "$A" "$A6" | ip -batch -
	addresses wb "$B" "$B6" | far ip -batch -
	rnic da wa
	far_rnic db wb
	rdma dev set db netns far
	wait_for reaches "$B"
	far rping -s -a "$B" -C 5 -S 20000 -V &
	wait_for eval 'far ss -Hltn | grep -q .'
	delivers da 100000 every_ping rping -c -a "$B" -C 5 -S 20000 -V
}
