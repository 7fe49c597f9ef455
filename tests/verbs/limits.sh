# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A million regions and completions, and 2^17 QPs.
# time limit: 900 s
# long run
# kernels: newest
# through libtern in the long run

. "$TOP/tests/verbs/lib.sh"

test_as_generous_as_a_card() {
	tern_only
	set_value /proc/sys/vm/max_map_count 200000
	with_bursts "$A" "$B" 'limits.*'
}
