# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A program's mistakes each get the right sentence, and libtern prints the sentences if it is asked to.
# long run: rarer_refusals

. "$TOP/tests/verbs/lib.sh"

two_devices() {
	tern_only
	wire
	links
}

# Most of the time goes on waiting, so the runs overlap.
test_typical_mistakes() {
	local runs=() run

	two_devices
	libtern verbs-cases da "$A" db "$B" 'mistakes.stall*' 'mistakes.early*' &
	runs+=($!)
	libtern verbs-cases da "$A" db "$B" 'mistakes.setup*' 'mistakes.request*' &
	runs+=($!)
	stock verbs-cases da "$A" db "$B" 'mistakes.stall*' &
	runs+=($!)
	stock verbs-cases da "$A" db "$B" 'mistakes.setup*' 'mistakes.request*' 'mistakes.stock*'
	for run in "${runs[@]}"; do
		wait "$run"
	done
}

test_rarer_refusals() {
	two_devices
	libtern cases da "$A" db "$B" 'refusals.*'
}

test_printed_by_libtern() {
	two_devices
	TERN_WHY=1 libtern cases da "$A" db "$B" 'printing.for*'
	TERN_WHY=0 libtern cases da "$A" db "$B" 'printing.nothing'
}
