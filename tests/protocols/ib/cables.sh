# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Cables that are narrow, lossy, crowded or cut; and what a capture of one shows.
# long run: a_merged* a_third* wireshark*
# on a stock kernel: a_merged*

. "$TOP/tests/protocols/ib/lib.sh"
. "$TOP/tests/verbs/lib.sh"

add_hca() {
	tern_only
	TERN_DRIVER=tern-ib link "$@"
}

test_too_narrow_is_said_plainly() {
	ip link add name wa mtu 200 up type veth peer name wb mtu 200
	refused add_hca ib-h1 wa
	logged 'a cable needs an MTU of at least 256'
	refused ternctl switch add s wb 2>/tmp/why
	grep -q 'an MTU of at least 256' /tmp/why

	subnet pair
	ip link set dev ib-h1 mtu 255
	logged 'ib-h1: tern: the link is down'
	wait_for in_state DOWN ib-h1 ib-h2
}

test_the_ends_may_differ_in_mtu() {
	subnet pair
	ip link set dev ib-h2 mtu 1000
	single_frames ib-h1 ib-h2
	cases ib-h1 lid ib-h2 lid 'data.mixed*post_send'
	expect 'lost frames' "$(port_file ib-h2 counters/symbol_error)" -eq 0
}

# mean_frame_of_traffic: sends checked messages from ib-h1, and sets mean to the length of its frames.
mean_frame_of_traffic() {
	local sent=/sys/class/net/ib-h1/statistics/tx bytes frames

	bytes=$(<${sent}_bytes) frames=$(<${sent}_packets)
	lid_pair ib-h1 ib-h2 ibv_rc_pingpong -c -n 3 -s 200001 -m 4096
	mean=$((($(<${sent}_bytes) - bytes) / ($(<${sent}_packets) - frames)))
	expect 'lost frames' "$(port_file ib-h2 counters/symbol_error)" -eq 0
	expect 'receive errors' "$(port_file ib-h2 counters/port_rcv_errors)" -eq 0
	expect 'bad ICRCs' "$(counter ib-h2 rx_icrc_encapsulated)" -eq 0
}

test_frames_are_merged_only_where_a_veth_takes_them() {
	local mean offloads

	subnet --mtu 1500 pair
	mean_frame_of_traffic
	expect 'merged frames' "$mean" -gt 3000
	for offloads in tx-sctp-segmentation tx sg; do
		ethtool -K ib-h1 $offloads off >/dev/null
		mean_frame_of_traffic
		expect "frames without $offloads" "$mean" -le 1514
	done
	ethtool -K ib-h1 sg on tx on tx-sctp-segmentation on >/dev/null
	single_frames ib-h1
	mean_frame_of_traffic
	expect 'frames behind a qdisc' "$mean" -le 1514
}

# The tunnel sums the bytes of each frame for its own checksum, which the far end checks.
test_a_merged_frame_may_be_redirected_into_a_tunnel() {
	subnet --mtu 1400 pair
	far_wire
	ethtool -K wa tx off >/dev/null
	ip link add name near mtu 1400 up type geneve id 1 remote "$B" udpcsum
	ip -n far link add name away mtu 1400 up type geneve id 1 remote "$A" udpcsum
	ip -n far link set dev away address "$(</sys/class/net/ib-h2/address)" netns $$ up
	tc -batch - <<-END
		qdisc add dev away clsact
		filter add dev away ingress protocol 0x88b5 u32 match u8 0 0 action mirred ingress redirect dev ib-h2
		qdisc add dev ib-h1 clsact
		filter add dev ib-h1 egress protocol 0x88b5 u32 match u8 0 0 action mirred egress redirect dev near
	END
	carries wa tx 600000 lid_pair ib-h1 ib-h2 ibv_rc_pingpong -c -n 3 -s 200001 -m 4096
	expect 'receive errors' "$(port_file ib-h2 counters/port_rcv_errors)" -eq 0
}

# What is lost is many times a lane's credit, so credit that did not recover would stop it.
test_credit_survives_lost_frames() {
	subnet --mtu 9000 pair
	tc qdisc add dev ib-h1 root netem loss 3%
	tc qdisc add dev ib-h2 root netem loss 3%
	delivers ib-h2 $((100 << 18)) lid_pair ib-h1 ib-h2 ib_write_bw -F -s 262144 -n 100 -t 4
	expect 'lost frames' "$(port_file ib-h2 counters/symbol_error)" -gt 60
	expect overruns "$(port_file ib-h2 counters/excessive_buffer_overrun_errors)" -eq 0
	# These cases include UC, which repairs no loss.
	tc qdisc del dev ib-h1 root
	tc qdisc del dev ib-h2 root
	cases ib-h1 lid ib-h2 lid 'data.psn*'
}

test_a_silent_peer_is_given_up_and_found_again() {
	subnet pair
	tc qdisc add dev ib-h2 root netem loss 100%
	wait_for in_state DOWN ib-h1 ib-h2
	tc qdisc del dev ib-h2 root
	wait_for linked ib-h1 ib-h2
	expect 'links downed' "$(port_file ib-h1 counters/link_downed)" -eq 1
	kill -HUP "$manager"
	wait_for in_state ACTIVE ib-h1 ib-h2
}

test_a_third_port_waits_its_turn() {
	local n

	ip link add name hub up type bridge
	for n in 1 2 3; do
		ip link add name c$n up type veth peer name d$n
		ip link set dev d$n master hub up
	done
	add_hca ib-h1 c1
	add_hca ib-h2 c2
	manage ib-h1
	add_hca third c3
	wait_for logged 'a cable joins two ports'
	cases ib-h1 lid ib-h2 lid 'data.psn*'
	in_state DOWN third
	rdma link del ib-h2
	wait_for linked ib-h1 third
	kill -HUP "$manager"
	wait_for in_state ACTIVE ib-h1 third
	delivers third 80000 lid_pair ib-h1 third ibv_rc_pingpong -c -n 20
}

test_vlans_are_cables_of_their_own() {
	local id

	wire
	for id in 5 6; do
		ip link add link wa name a$id up type vlan id $id
		ip link add link wb name b$id up type vlan id $id
	done
	add_hca ib-h1 a5
	add_hca ib-h2 a6
	ternctl switch add s b5 b6
	defer ternctl switch del s
	manage ib-h1
	carries wa rx 100000 lid_pair ib-h1 ib-h2 ibv_rc_pingpong -c -n 20
}

packets_so_far() {
	echo $(($(port_file ib-h1 counters/port_xmit_packets) + $(port_file ib-h1 counters/port_rcv_packets)))
}

# The kernel questions the SA in its own time, so the counters are read on both sides of the end.
test_wireshark_reads_a_capture() {
	local capturer before after

	fabric --mtu 1500 pair
	ternctl capture ib-h1 /tmp/capture &
	capturer=$!
	wait_for test -s /tmp/capture
	manage ib-h1
	lid_pair ib-h1 ib-h2 ibv_rc_pingpong -c -n 3 -s 10000 -m 4096
	lid_pair ib-h1 ib-h2 ibv_ud_pingpong -c -n 3 -g 0
	saquery -C ib-h2 -c >/dev/null
	before=$(packets_so_far)
	kill $capturer
	wait $capturer
	after=$(packets_so_far)

	tshark -r /tmp/capture --disable-protocol rpcordma --disable-protocol smb_direct -T fields \
		-e infiniband.lrh.vl -e infiniband.lrh.lnh -e infiniband.bth.opcode -e _ws.malformed \
		>/tmp/decoded 2>/dev/null
	expect packets "$(wc -l </tmp/decoded)" -ge "$before"
	expect packets "$(wc -l </tmp/decoded)" -le "$after"
	expect 'lanes, next headers and opcodes' "$(sort -u /tmp/decoded | xargs)" = \
		'0x00 0x02 0 0x00 0x02 1 0x00 0x02 100 0x00 0x02 17 0x00 0x02 2 0x00 0x03 100 0x0f 0x02 100'
	python3 -B "$TOP/tests/protocols/ib/scripted/wire.py" /tmp/capture
}
