# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The longest message.
# kernels: newest
# long run
# through libtern in the long run

. "$TOP/tests/verbs/lib.sh"

test_two_gib() {
	! grep -q kasan_report /proc/kallsyms || skip 'too slow with KASAN: use --kernel newest'
	with_bursts "$A" "$B" 'huge.*'
}
