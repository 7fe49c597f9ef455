# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Open MPI and MPICH under tern-run, with no settings but those that tern-run makes.
# on the host
# long run
# time limit: 1200 s

. "$TOP/tests/applications/compute/lib.sh"

# The vectors of mpi_allreduce.c together, and the one of mpi_window.c.
REDUCED=$((8 * (1 + 100 + 1001 + 20000 + 131072))) WINDOW=$((8 * 131072))

# all_reduce openmpi|mpich OPTION...
all_reduce() {
	local program

	program=$(mpi_program "$1" mpi_allreduce.c)
	quiet_job "${@:2}" -- "mpirun.$1" "$program"
	reduced_by_rdma $REDUCED
}

test_open_mpi_on_four_kernels_over_roce() {
	all_reduce openmpi --hosts 4 --kernels
	hosts_had 4 4 Ethernet
}

test_open_mpi_on_four_kernels_over_infiniband() {
	all_reduce openmpi --hosts 4 --kernels --link ib
	hosts_had 4 4 InfiniBand
}

test_mpich_on_four_kernels_over_roce() {
	all_reduce mpich --hosts 4 --kernels
	hosts_had 4 4 Ethernet
}

test_mpich_on_four_kernels_over_infiniband() {
	all_reduce mpich --hosts 4 --kernels --link ib
	hosts_had 4 4 InfiniBand
}

test_open_mpi_over_iwarp() {
	all_reduce openmpi --hosts 2 --link iwarp
}

test_open_mpi_over_srd() {
	all_reduce openmpi --hosts 2 --link srd
}

# Ranks of one host would use shared memory. A packet between them holds at most 4,096 bytes.
test_ranks_of_one_host_use_the_device() {
	local mpi program

	for mpi in openmpi mpich; do
		program=$(mpi_program $mpi mpi_allreduce.c)
		quiet_job -- mpirun.$mpi -np 3 "$program"
		on_each_host loopback_pkts -ge $((2 * 2 * REDUCED / 4096))
	done
}

test_windows() {
	local mpi program

	for mpi in openmpi mpich; do
		program=$(mpi_program $mpi mpi_window.c)
		quiet_job --hosts 3 -- mpirun.$mpi "$program"
		on_each_host rcvd_bytes -ge $((2 * WINDOW))
		on_each_host rx_write_requests -gt 0
		on_each_host rx_read_requests -gt 0
		little_besides_rdma
	done
}

# This also shows that the other tests' counters can tell TCP from RDMA.
test_a_users_own_setting_is_kept() {
	local program

	program=$(mpi_program openmpi mpi_allreduce.c)
	OMPI_MCA_pml=ob1 quiet_job --hosts 2 -- mpirun "$program"
	on_each_host rcvd_bytes -eq 0
	on_each_host eth0_bytes -ge $REDUCED
}
