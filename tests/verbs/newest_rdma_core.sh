# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The memory verbs that need rdma-core 59 or later.
# kernels: debug+sid
# long run: reg_mr_ex

. "$TOP/tests/verbs/lib.sh"

test_stock_provider_prefetches() {
	tern_only
	stock with_bursts "$A" "$B" 'prefetch.no_fault*' 'prefetch.bad*'
}

test_reg_mr_ex() {
	tern_only
	libtern with_bursts "$A" "$B" 'reg_mr_ex.*' 'device_memory.is_imported*'
}
