# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A scripted port that breaks the cable's rules.

. "$TOP/tests/protocols/ib/lib.sh"

test_scripted() {
	tern_only
	loose_ends 3
	python3 -B "$TOP/tests/protocols/ib/scripted/stranger.py" d1 d2 d3
}
