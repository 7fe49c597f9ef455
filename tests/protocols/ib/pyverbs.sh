# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# rdma-core's own suite, on an HCA.
# long run
# time limit: 600 s
# kernels: newest

. "$TOP/tests/protocols/ib/lib.sh"
. "$TOP/tests/harness/lib/pyverbs.sh"

# These need an Ethernet port.
ETHERNET='_roce$|^test_flow|^test_rss|_raw_(traffic|qp$|qp_(ex_)?(no|with)_attr)'

# listed_tests_pass PROVIDER FILE...
listed_tests_pass() {
	local names

	names=$(cd "$TOP/tests/applications/programs" && grep -hvE "$ETHERNET" "${@:2}")
	set_value /proc/sys/vm/nr_hugepages 32
	subnet pair
	ipoib_wire ib-h1 ib-h2
	"$1" pyverbs_passes wa --dev ib-h1 --gid 0 <<<"$names"
}

test_suite() {
	listed_tests_pass libtern pyverbs.passes pyverbs.libtern.passes
}

test_stock_provider() {
	listed_tests_pass stock pyverbs.passes
}
