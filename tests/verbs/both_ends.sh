# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The reasons that RoCE and InfiniBand give for failed requests, stalls and drops.
# long run: stalls infiniband* rdma_cm*

. "$TOP/tests/protocols/ib/lib.sh"
. "$TOP/tests/verbs/lib.sh"

test_roce() {
	tern_only
	with_bursts "$A" "$B" 'both_ends.[!s]*'
}

test_stalls() {
	tern_only
	with_bursts "$A6" "$B6" 'both_ends.stalls'
}

test_infiniband() {
	subnet star 2
	ternctl why clear
	cases ib-h1 lid ib-h2 lid 'both_ends.*'

	refused smpquery -C ib-h1 -t 20 nodeinfo 99 &>/dev/null
	explained "ib-switch: .* no way onward for a packet from LID $(lid ib-h1) to LID 99, which came by port 1;"
}

test_infiniband_without_a_manager() {
	fabric pair
	wait_for in_state INIT ib-h1
	ternctl why clear
	refused perfquery -C ib-h1 -t 20 99 1 &>/dev/null
	explained 'port 1 is in Initialize, and carries data only when Active; check the cable, and that a subnet manager is running$'
}

test_rdma_cm_leaves_only_flushes() {
	tern_only
	wire
	links
	ternctl why clear
	for _ in 1 2 3; do
		rping_pair "$A" "$B" 10 20000
	done
	expect records "$(ternctl why | grep ' QP \|dropped' | grep -v 'a request was flushed' || true)" = ''
}
