# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# gloo's all-reduce over its ibverbs transport, under tern-run.
# on the host
# long run
# time limit: 1200 s

. "$TOP/tests/applications/compute/lib.sh"

# all_reduce OPTION...: the program sums 1 MiB three times, and gloo sends data only by WRITE.
all_reduce() {
	local program

	program=$(mpi_program openmpi gloo_allreduce.cc -lgloo)
	quiet_job --hosts 4 "$@" -- "${LAUNCH[@]}" "$program"
	reduced_by_rdma $((3 << 20))
	on_each_host rx_write_requests -gt 0
}

test_all_reduce_over_roce() {
	all_reduce --kernels
	hosts_had 4 4 Ethernet
}

test_all_reduce_over_infiniband() {
	all_reduce --link ib
	hosts_had 4 1 InfiniBand
}
