# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# rdma-core's own suite, on an RNIC. Only the listed tests are run: the others skip themselves, or
# connect their QPs in ways that only InfiniBand has. The tests in pyverbs.passes pass through either
# provider, and those in pyverbs.libtern.passes only through libtern.
# long run

. "$TOP/tests/harness/lib/pyverbs.sh"

# listed_tests_pass PROVIDER FILE...
listed_tests_pass() {
	local names

	names=$(cd "$TOP/tests/protocols/iwarp" && cat "${@:2}")
	wire
	rnics
	"$1" pyverbs_passes wa --only "(${names//$'\n'/|})\$" --dev da --gid 0 <<<"$names"
}

test_suite() {
	listed_tests_pass stock pyverbs.passes
}

test_suite_through_libtern() {
	listed_tests_pass libtern pyverbs.passes pyverbs.libtern.passes
}
