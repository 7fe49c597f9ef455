# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# rdma-core's own suite. The tests in pyverbs.passes pass through either provider, and those in
# pyverbs.libtern.passes only through libtern.
# time limit: 600 s
# long run: stock_provider

. "$TOP/tests/harness/lib/pyverbs.sh"

# listed_tests_pass PROVIDER FILE...
listed_tests_pass() {
	local names

	names=$(cd "$TOP/tests/applications/programs" && cat "${@:2}")
	if [[ $ENGINE == uml ]]; then
		# A user-mode kernel has no huge pages.
		names=$(grep -v _huge_ <<<"$names")
	else
		set_value /proc/sys/vm/nr_hugepages 32
	fi
	wire
	links
	"$1" pyverbs_passes wa --dev da --gid "$(gid da "$A")" <<<"$names"
}

test_suite() {
	tern_only
	listed_tests_pass libtern pyverbs.passes pyverbs.libtern.passes
}

test_stock_provider() {
	listed_tests_pass stock pyverbs.passes
}
