# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The FLUSH operation. Linux 6.1 lets no region be registered for it.
# long run: on_infiniband on_one_device *go_back_n with_loss

. "$TOP/tests/protocols/ib/lib.sh"
. "$TOP/tests/verbs/lib.sh"

test_through_each_provider() {
	tern_only
	stock with_bursts "$A" "$B" 'remote_flush.[!ld]*'
	libtern cases da "$A" db "$B" 'remote_flush.[!d]*'
}

test_on_infiniband() {
	subnet pair
	libtern cases ib-h1 lid ib-h2 lid 'remote_flush.[!d]*'
}

test_on_one_device() {
	tern_only
	libtern on_one_device "$A" 'remote_flush.[!d]*'
}

test_with_loss() {
	tern_only
	wire
	links
	lose 30
	rises db duplicate_request 1 cases da "$A" db "$B" 'remote_flush.among*'
	expect 'packets lost' "$(lost)" -gt 10
}

test_with_loss_by_go_back_n() {
	tern_only
	option selective_repeat N
	test_with_loss
	expect 'starts of selective repeat' "$(counter da selective_starts)" -eq 0
}
