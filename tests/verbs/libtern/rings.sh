# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The verbs under libtern.

. "$TOP/tests/verbs/libtern/lib.sh"
. "$TOP/tests/verbs/lib.sh"

test_doorbells() {
	tern_only
	wire
	links
	pollers_stay
	bypassing cases da "$A" db "$B" 'bypass.scribbling*' 'bypass.a_stream*'
	option poll_idle_us 100 tern_core
	bypassing cases da "$A" db "$B" 'bypass.no_wakeup*'
}

test_removal_while_held() {
	tern_only
	wire
	links
	pollers_stay
	bypassing verbs-cases da "$A" db "$B" 'removal.*'
}

test_doorbell_file() {
	tern_only
	wire
	links
	libtern verbs-cases da "$A" db "$B" 'doorbell_file.*'
}
