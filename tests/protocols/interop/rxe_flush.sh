# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# FLUSH with the stock rxe in a second guest. Each end flushes the other, and the server refuses one.
# long run

test_both_ways() {
	local ours="verbs-cases dev $HERE dev $HERE flush_peer.*"
	local its="$TOP/build/tests/bin/verbs-cases dev $PEER dev $PEER flush_peer.*"

	[[ $TERN_DRIVER != tern ]] || skip "rxe gives a FLUSH a wrong ICRC, which Tern neither sends nor accepts"
	meet_peer
	rises dev rx_flush_requests 20 to_peer "$its" "SERVER=$PEER libtern $ours"
	rises dev resp_remote_access_errors 1 from_peer "$ours" "SERVER=$HERE $its"
	expect 'malformed packets' "$(counter dev rx_malformed)" -eq 0
}
