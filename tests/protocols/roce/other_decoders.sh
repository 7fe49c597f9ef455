# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Other people's packets and decoders agree with ours.
# To run only the cases whose names contain some text, set TERN_CASE to it.
# without checkers

test_golden_packets() {
	[[ -r ${GOLDEN-} ]] || skip 'there is no file of golden packets'
	wire
	link da wa "$A" "$A6"
	python3 -B "$TOP/tests/protocols/roce/scripted/golden.py"
}

test_capture() {
	# Other decoders know only standard packets.
	[[ $TERN_DRIVER != tern ]] || { bursts Y && option selective_repeat N; }
	wire
	links
	segment
	# Checksums are filled in too, so that the capture holds what a real cable would carry.
	ethtool -K wa tx off >/dev/null
	ethtool -K wb tx off >/dev/null
	python3 -B "$TOP/tests/protocols/roce/scripted/capture.py" "$A" "$B" "$A6" "$B6"
}
