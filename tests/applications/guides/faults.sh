# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Documentation/users/guides/faults.md
# long run: verbs_and_chance packets_and_strict_mode

. "$TOP/tests/applications/guides/lib.sh"
. "$TOP/tests/harness/lib/inject.sh"

one_device() {
	guide faults
	injecting
	wire
	link tern0 wa "$A"
}

test_a_request_and_the_port() {
	one_device
	rises tern0 resp_remote_access_errors 1 follow 'Fail a request'
	printed 'Failed status 10'
	printed 'nth 5: hit 1 of'
	printed 'injected by rule'
	expect 'WRITEs that arrived' "$(counter tern0 rx_write_requests)" -eq 4

	rises tern0 rx_write_requests 100 follow 'Take the port down'
	refused grep 'the client failed' /tmp/guide.log
	printed 'for 100ms: hit 1 of'
	printed 'state DOWN'
	exceeds tern0 local_ack_timeout_err 0
	rdma link show tern0/1 | grep 'state ACTIVE'
}

test_verbs_and_chance() {
	local seen

	one_device
	follow 'Fail a verb'
	printed "Couldn't allocate MR"
	printed 'to RTR'
	expect 'WRITEs that arrived' "$(counter tern0 rx_write_requests)" -eq 0

	follow 'Fail at random, and again in the same way'
	expect 'failures' "$(grep -c 'Failed status 12' /tmp/guide.log)" -eq 2
	seen=$(grep -oP 'hit 2 of \K\d+' /tmp/guide.log)
	expect 'WRITEs that arrived' "$(counter tern0 rx_write_requests)" -eq $((seen - 2))
	expect 'the difference between the runs' $((seen % 2)) -eq 0
}

test_packets_and_strict_mode() {
	one_device
	rises tern0 rx_icrc_encapsulated 1 follow 'Lose and damage packets'
	refused grep 'the client failed' /tmp/guide.log
	printed 'nth 3: hit 1 of'
	exceeds tern0 resent_pkts 0

	rises tern0 rx_write_requests 100 follow 'Be as unkind as a card may'
	refused grep 'the client failed' /tmp/guide.log
	printed 'strict comm ib_write_bw: hit 2 of 2'
}
