# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Documentation/users/guides/mpi.md: the commands for tern-run, in the guests' main system.
# on the host
# long run: *infiniband

. "$TOP/tests/applications/guides/lib.sh"
. "$TOP/tests/applications/compute/lib.sh"

# try_command NUMBER: runs that command of the section, and leaves its hosts' counters.
try_command() {
	local page=$TOP/Documentation/users/guides/mpi.md line

	eval "$(commands 'Save a program')"
	line=$(commands 'Try it on one machine' | sed -n "$1p")
	line=${line/ mpirun / -- mpirun }
	root=$SYSTEM eval "job ${line#tern-run }"
	expect 'all that it printed' "$(printed_by_job | sort)" = \
		"$(printf 'rank %d of 4: the sums are right\n' 0 1 2 3)"
	reduced_by_rdma 1600000
}

test_four_namespaces() {
	try_command 1
	hosts_had 4 1 Ethernet
}

test_four_kernels_over_infiniband() {
	try_command 2
	hosts_had 4 4 InfiniBand
}
