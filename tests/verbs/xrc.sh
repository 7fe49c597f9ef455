# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# XRC, which only libtern offers.
# long run: *_by_go_back_n limit on_one_device perftest_* infiniband_with* tools_* rdma_cm loss capture

. "$TOP/tests/verbs/lib.sh"
. "$TOP/tests/protocols/ib/lib.sh"
. "$TOP/tests/protocols/roce/lib.sh"

prepare() {
	tern_only
	use_libtern
}

test_data() {
	prepare
	with_bursts "$A" "$B" 'xrc.data*'
	exceeds da selective_starts 0
	expect 'starts of selective repeat at the target' "$(counter db selective_starts)" -eq 0
	expect 'malformed packets' $(($(counter da rx_malformed) + $(counter db rx_malformed))) -eq 0
}

test_errors_and_sharing() {
	prepare
	with_bursts "$A6" "$B6" 'xrc.error*' 'xrc.srq*' 'xrc.shared*'
	stock cases da "$A" db "$B" 'xrc.stock*'
}

test_limit() {
	prepare
	with_bursts "$A" "$B" 'xrc.limit*'
}

test_without_bursts_by_go_back_n() {
	prepare
	option selective_repeat N
	without_bursts "$A6" "$B6" 'xrc.data*' 'xrc.error*' 'xrc.srq*'
}

test_on_one_device() {
	prepare
	on_one_device "$A" 'xrc.data*' 'xrc.error*' 'xrc.srq*' 'xrc.shared*'
}

test_loss() {
	prepare
	wire
	links
	lose 40
	cases da "$A" db "$B" 'xrc.loss*'
	expect 'packets lost' "$(lost)" -gt 0
}

test_loss_by_go_back_n() {
	prepare
	option selective_repeat N
	test_loss
	expect 'starts of selective repeat' "$(counter da selective_starts)" -eq 0
}

test_scripted_peer() {
	prepare
	play xrc
}

test_pingpong() {
	prepare
	wire 9000
	links
	# The server sends before its client is in RTR, and its retries do not outlast a missed ARP reply.
	ping -qc1 -I "$A" "$B"
	ping -qc1 -I "$B" "$A"
	carries wb tx $((32 * 20001)) verbs_pair "$A" "$B" -g ibv_xsrq_pingpong -n 32 -s 20001 -m 4096
	carries wa tx $((20 * 65536)) perftest "$A" "$B" ib_write_bw -c XRC -n 20 -s 65536
}

test_perftest_of_every_operation() {
	prepare
	wire
	links
	carries wa tx $((20 * 65536)) perftest "$A6" "$B6" ib_send_bw -c XRC -n 20 -s 65536
	carries wa rx $((20 * 65536)) perftest "$A" "$B" ib_read_bw -c XRC -n 20 -s 65536
	carries wa tx $((200 * 90)) perftest "$A" "$B" ib_atomic_bw -c XRC -n 200
	carries wb tx $((4 * 10 * 16384)) perftest "$A" "$B" ib_write_bw -c XRC -b -q 4 -n 10 -s 16384
	carries wb tx $((30 * 3000)) bypassing perftest "$A" "$B" ib_send_lat -c XRC -n 30 -s 3000
}

test_infiniband() {
	prepare
	subnet pair
	# Four of the case's operations send their longest message, of 200 KiB.
	carries ib-h1 tx $((4 * 204800)) cases ib-h1 lid ib-h2 lid 'xrc.data_of_every*' 'xrc.error_for_an_srq*'
	carries ib-h2 tx $((32 * 20001)) lid_pair ib-h1 ib-h2 ibv_xsrq_pingpong -n 32 -s 20001 -m 4096
	expect 'receive errors' "$(port_file ib-h2 counters/port_rcv_errors)" -eq 0
}

test_infiniband_with_a_grh_and_perftest() {
	local program

	prepare
	subnet pair
	cases ib-h1 gid ib-h2 gid 'xrc.data*' 'xrc.error*' 'xrc.srq*' 'xrc.shared*'
	for program in ib_write_bw ib_send_bw; do
		carries ib-h1 tx $((20 * 65536)) lid_pair ib-h1 ib-h2 $program -F -c XRC -n 20 -s 65536
	done
	carries ib-h2 tx $((20 * 65536)) lid_pair ib-h1 ib-h2 ib_read_bw -F -c XRC -n 20 -s 65536
	rises ib-h2 rx_atomic_requests 200 lid_pair ib-h1 ib-h2 ib_atomic_bw -F -c XRC -n 200
	expect 'receive errors' "$(port_file ib-h2 counters/port_rcv_errors)" -eq 0
}

test_rdma_cm() {
	prepare
	wire
	links
	rises db rcvd_pkts 3 pair 'rdma_xserver -c x' "rdma_xclient -c x -s $B"
}

test_tools_show_a_stream_and_its_devices_go() {
	local command=(ib_write_bw -F -c XRC --run_infinitely -D 1000 -s 65536 -t 8)

	prepare
	wire
	links
	serve "${command[*]} -d db -x $(gid db "$B")"
	nice -n 19 "${command[@]}" -d da -x "$(gid da "$A")" 127.0.0.1 &>/tmp/client.log &
	disown
	grows db rcvd_bytes 1000000
	rdma -dd resource show qp link db/1 | tee /tmp/qps
	grep -A1 'type XRC_TGT' /tmp/qps | grep -q 'recovery selective'
	rdma -dd resource show srq dev db | grep 'type XRC'
	ternctl --json top 1 1 | tee /tmp/top
	grep -q XRC_TGT /tmp/top
	grep -q XRC_INI /tmp/top
	rdma link del db
	rdma link del da
}

test_capture() {
	prepare
	# tshark knows only standard packets.
	option selective_repeat N
	wire
	links
	segment
	python3 -B "$TOP/tests/protocols/roce/scripted/xrc_capture.py" "$A" "$B"
}
