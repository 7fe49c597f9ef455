# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Documentation/users/guides/mpi.md: Open MPI over UCX, with one rank on each of two hosts.
# mpi_simulated.sh follows the section "Try it on one machine".
# long run: *over_ud
# through libtern in the long run
# without checkers

. "$TOP/tests/applications/guides/lib.sh"

two_hosts() {
	exclusive_mode
	second_host
	link da wa "$A"
	ip netns exec second rdma link add db type tern netdev wb
	rdma dev set db netns second

	export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
	# Each host would bind its rank to the first CPU, which here is the same one.
	export PRTE_MCA_hwloc_default_binding_policy=none
}

# all_reduce SECTION
all_reduce() {
	guide mpi
	two_hosts
	follow 'Save a program'
	delivers da 1600000 follow "$1" hosts=tern,second
	expect 'bytes sent' "$(counter da sent_bytes)" -ge 1600000
	# mpirun and its child both set the child's process group, and mpirun warns if it comes second.
	sed -i '/plm:ssh: Warning: setpgid(.*) failed in parent/d' /tmp/guide.log
	expect 'all that it printed' "$(sort /tmp/guide.log)" = "$(printf 'rank %d of 2: the sums are right\n' 0 1)"
}

rdma_requests() {
	echo $(($(counter da rx_read_requests) + $(counter da rx_write_requests)))
}

test_all_reduce() {
	all_reduce 'Run it'
	expect 'READs and WRITEs' "$(rdma_requests)" -gt 0
}

test_all_reduce_over_ud() {
	all_reduce 'Use datagrams alone'
	expect 'READs and WRITEs' "$(rdma_requests)" -eq 0
}
