# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A fat tree of 2 spines, 4 leaves and 8 HCAs: what the stock tools say of it, and what crosses it.
# long run: rdma_cm_consumers ipoib_connected verbs_programs mpi* ipoib_datagram a_standby* a_pulled*
# without checkers

. "$TOP/tests/protocols/ib/lib.sh"
. "$TOP/tests/verbs/lib.sh"
. "$TOP/tests/applications/guides/lib.sh"

# over_a_spine BYTES COMMAND...
over_a_spine() {
	gains spine_bytes - - "$@"
}

spine_bytes() {
	cat /sys/class/net/ib-s?p?/statistics/tx_bytes | awk '{ sum += $1 } END { print sum }'
}

test_diagnostics_tell_the_truth() {
	local near far leaf up

	subnet fat-tree
	clear_early_discards
	near=$(lid ib-h1) far=$(lid ib-h8) leaf=$(switch_lid ib-leaf1)

	expect ibstat "$(ibstat ib-h8 1 | grep -cE "State: Active|LinkUp|Base lid: $far$|SM lid: $near$|InfiniBand")" -eq 5
	ibnetdiscover -C ib-h1 >/tmp/net
	expect switches "$(grep -c ^Switch /tmp/net)" -eq 6
	expect HCAs "$(grep -c ^Ca /tmp/net)" -eq 8
	expect 'active port ends' "$(iblinkinfo -C ib-h1 -l | grep -c 'Active/ *LinkUp')" -eq 32
	iblinkinfo -C ib-h1 -l | grep -qE 'ib-leaf3" +[0-9]+ +4\[.* 3\[ *\] "ib-spine2"'

	ibroute -C ib-h1 "$leaf" >/tmp/routes
	grep -q "001 :.*'ib-h1'" /tmp/routes
	grep -q '^14 valid lids' /tmp/routes
	up=$(awk "/'ib-h8'/"' { print $2 + 0 }' /tmp/routes)
	expect path "$(ibtracert -C ib-h1 "$near" "$far" | grep -o '"ib-[^"]*"' | xargs)" = \
		"ib-h1 ib-leaf1 ib-spine$((up - 2)) ib-leaf4 ib-h8 ib-h8"

	expect 'nodes in the SA' "$(saquery -C ib-h5 -N | grep -c NodeRecord)" -eq 14
	saquery -C ib-h5 -p --src-to-dst "$near:$far" | grep -q 'mtu\.*0x85'
	expect 'by LID' "$(smpquery -C ib-h5 nodeinfo "$far" | field PortGuid)" = "$(guid ib-h8)"
	expect 'by a route' "$(smpquery -C ib-h1 -D nodedesc 0,1,3,4,2 | field 'Node Description')" = ib-h8
	expect 'by both' "$(smpquery -C ib-h8 -c nodedesc "$leaf" 0,4 | field 'Node Description')" = ib-spine2
	expect lanes "$(smpquery -C ib-h1 portinfo "$leaf" 3 | field OperVLs)" = VL0-14

	ibping -C ib-h8 -S &
	wait_for ibping -C ib-h1 -c1 "$far"
	ibping -C ib-h1 -c 20 -f "$far" | grep -q '20 received'

	perfquery -C ib-h8 -R "$leaf" "$up"
	carries "ib-l1p$up" tx 4096000 lid_pair ib-h1 ib-h8 ib_write_bw -F -s 4096 -n 1000
	perfquery -C ib-h8 -x "$leaf" "$up" >/tmp/counts
	expect 'packets beyond the WRITEs' $(($(field PortXmitPkts </tmp/counts) / 10)) -eq 100
	expect 'words in a WRITE' $(($(field PortXmitData </tmp/counts) / 1000)) -eq $(((8 + 28 + 4096 + 4) / 4))
	no_port_errors --suppress PortXmitWait
	manager_is_content ib-h1
}

test_verbs_programs() {
	local program

	subnet fat-tree
	for program in ibv_{rc,uc,srq}_pingpong; do
		over_a_spine 160000 lid_pair ib-h2 ib-h7 "$program" -c -n 20
	done
	over_a_spine 40000 lid_pair ib-h2 ib-h7 ibv_ud_pingpong -c -n 20 -s 1024
	for program in ib_{send,write,read}_bw 'ib_send_bw -c UC' ib_write_lat; do
		# shellcheck disable=SC2086 # with its options
		over_a_spine $((20 << 16)) lid_pair ib-h2 ib-h7 $program -F -n 20 -s 65536
	done
	over_a_spine 4000 lid_pair ib-h2 ib-h7 ib_atomic_bw -F -n 100
	over_a_spine 1000000 cases ib-h3 lid ib-h6 lid 'data.*' 'requests.*'
}

ipoib_carries_tcp() {
	subnet fat-tree
	ipoib_wire ib-h2 ib-h7 "$1"
	expect MTU "$(</sys/class/net/wa/mtu)" -eq "$2"
	ethtool -i wa | grep -q 'bus-info: tern\.'
	wait_for reaches "$B6"
	over_a_spine $((8 << 20)) pair "iperf3 -s -1 -B $B" "iperf3 -c $B -B $A -n 16M"
}

test_ipoib_datagram() { ipoib_carries_tcp datagram 2044; }
test_ipoib_connected() { ipoib_carries_tcp connected 65520; }

test_rdma_cm_consumers() {
	subnet fat-tree
	ipoib_wire ib-h2 ib-h7
	over_a_spine 800020 rping_pair "$A" "$B" 10 40001
	nvme_serve "$B"
	nvme_connect "$A" "$B"
	over_a_spine $((16 << 20)) nvme_verify 8
}

# The second host is a namespace, as in the guide's own test.
test_mpi_all_reduce() {
	guide mpi
	subnet fat-tree
	second_host

	follow 'Save a program'
	# shellcheck disable=SC2016 # each rank's shell picks its HCA: the first, or the last
	over_a_spine 3200000 env -C /tmp mpirun --allow-run-as-root --bind-to none --mca pml ucx --host tern,second \
		sh -c 'UCX_NET_DEVICES=ib-h$((1 + 7 * OMPI_COMM_WORLD_RANK)):1 python3 allreduce.py' >/tmp/mpi.log
	expect 'ranks with right sums' "$(grep -c 'the sums are right' /tmp/mpi.log)" -eq 2
}

flows_on() {
	grows "$1" rcvd_bytes 3000000
	kill -0 "$streamer"
	expect 'failed requests' "$(counter ib-h2 req_cqe_error)" -eq 0
}

is_master() {
	sminfo -C ib-h5 2>/dev/null | grep -q "sm lid $(lid "$1") .*MASTER"
}

test_a_standby_manager_takes_over() {
	local master

	fabric fat-tree
	manage ib-h1 'sm_priority 9'
	master=$manager
	start_manager ib-h8 'sminfo_polling_timeout 500' 'polling_retry_number 2'
	wait_for grep -qs 'Entering STANDBY' /tmp/sm-ib-h8.log
	slow_cable ib-h2 20mbit
	stream ib-h2 ib-h7 18515
	flows_on ib-h7
	is_master ib-h1

	kill -KILL "$master"
	wait_for has_swept ib-h8
	is_master ib-h8
	flows_on ib-h7
	expect 'packets resent' "$(counter ib-h2 resent_pkts)" -eq 0
	expect 'nodes in the new SA' "$(saquery -C ib-h3 -N | grep -c NodeRecord)" -eq 14
}

way_up() {
	ibroute -C ib-h1 -n "$(switch_lid ib-leaf1)" "$(lid ib-h7)" "$(lid ib-h7)" | awk '/^0x/ { print $2 + 0 }'
}

test_a_pulled_cable_is_routed_around() {
	local port

	subnet fat-tree
	slow_cable ib-h2 20mbit
	stream ib-h2 ib-h7 18515 -u 19
	flows_on ib-h7
	port=$(way_up)

	ip link del dev "ib-l1p$port"
	flows_on ib-h7
	expect 'the new way' "$(way_up)" -eq $((7 - port))
	grep -q 'num:128' /tmp/sm-ib-h1.log

	ip link add name left up type veth peer name right
	ip link set dev right up
	ternctl switch plug ib-leaf1 "$port" left
	ternctl switch plug "ib-spine$((port - 2))" 1 right
	defer ternctl switch unplug "ib-spine$((port - 2))" 1
	wait_for eval "ternctl switch list ib-leaf1 | grep -q 'left state Active'"
	ibportstate -C ib-h1 "$(switch_lid ib-leaf1)" $((7 - port)) disable >/dev/null
	carries left tx 2000000 flows_on ib-h7
}
