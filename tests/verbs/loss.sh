# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# RC over a link that loses packets.
# through libtern in the long run

. "$TOP/tests/verbs/lib.sh"

test_atomics_with_a_tenth_of_replies_lost() {
	wire
	links
	lose 10
	nft insert rule inet loss prerouting iifname wb accept
	cases da "$A" db "$B" 'loss.each_fetch_add*'
	expect 'packets lost' "$(lost)" -gt 50
}

test_mixed_requests_with_loss_both_ways() {
	wire
	links
	lose 40
	cases da "$A6" db "$B6" 'loss.mixed*'
	expect 'packets lost' "$(lost)" -gt 0
}

test_mixed_requests_by_go_back_n() {
	tern_only
	option selective_repeat N
	test_mixed_requests_with_loss_both_ways
	expect 'starts of selective repeat' "$(counter da selective_starts)" -eq 0
}
