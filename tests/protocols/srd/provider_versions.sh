# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What differs between versions of rdma-core's efa provider.
# kernels: debug debug+sid

. "$TOP/tests/protocols/srd/lib.sh"

test_limits() {
	srd_pair
	cases 'queues.limit*' 'queues.service*' 'queues.a_send*' 'queues.*long_poll'
}

test_queries_and_writes() {
	srd_pair
	cases 'efadv.d*' 'efadv.a_*' 'writes.unsolicited*' 'writes.the_target*'
	if grep -qs efadv_get_max_sq_depth /usr/lib/*/libefa.so.1; then
		cases 'efadv.newest*'
	fi
}
