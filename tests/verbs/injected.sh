# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The consequences of injected faults, on each link type. tools/ternctl/inject.sh tests the command.
# long run: on_* iwarp* infiniband* srd
# through libtern in the long run

. "$TOP/tests/harness/lib/inject.sh"
. "$TOP/tests/protocols/iwarp/lib.sh"
. "$TOP/tests/protocols/ib/lib.sh"

EVERYWHERE=('injected_'{requests,verbs}'.[!i]*' 'injected_requests.invalid*' 'injected_events.*')

test_roce() {
	injecting
	with_bursts "$A" "$B" 'injected_requests.*'
}

test_on_roce_verbs_and_events() {
	injecting
	with_bursts "$A" "$B" 'injected_'{verbs,events}'.*'
}

test_on_roce_by_go_back_n() {
	injecting
	option selective_repeat N
	without_bursts "$A" "$B" 'injected_requests.*'
}

test_on_one_device() {
	injecting
	on_one_device "$A" 'injected_requests.*' 'injected_events.port_down*'
}

test_iwarp() { injecting; on_rnics "$A" "$B" "${EVERYWHERE[@]}"; }
test_iwarp_over_ipv6() { injecting; on_rnics "$A6" "$B6" 'injected_events.port*'; }

test_infiniband() {
	injecting
	subnet pair
	cases ib-h1 lid ib-h2 lid 'injected_'{requests,verbs}'.*' 'injected_events.[!p]*'
}

# The other end of the cable sees the link go, and only the subnet manager makes it active again.
test_infiniband_outages() {
	local fault

	injecting
	subnet star 3
	for fault in port-down device-fatal; do
		ternctl inject $fault dev ib-h2
		in_state DOWN ib-h2
		wait_for bash -c "ternctl switch list | grep -q 'state Down'"
		delivers ib-h3 80000 lid_pair ib-h1 ib-h3 ibv_rc_pingpong -c -n 20
		ternctl inject clear
		wait_for in_state ACTIVE ib-h2
		delivers ib-h2 80000 lid_pair ib-h1 ib-h2 ibv_rc_pingpong -c -n 20
	done
}

test_srd() {
	injecting
	wire
	srds
	srd-cases da "$A" db "$B" 'injected.*'
}
