# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# UCX's one-sided operations under tern-run, in both directions between two hosts.
# on the host
# long run
# time limit: 1200 s

. "$TOP/tests/applications/compute/lib.sh"

# What ucp_rma.c puts or gets, and how many transfers that is.
MOVED=$((8 * (1 + 4 + 100 + 1001 + 20000 + 131072))) TRANSFERS=6

# ucp_job OPERATION [OPTION...]
ucp_job() {
	local program

	program=$(mpi_program openmpi ucp_rma.c -lucp -lucs)
	"${runner:-quiet_job}" --hosts 2 "${@:2}" -- "${LAUNCH[@]}" "$program" "$1"
}

# transfers OPERATION COUNTER
transfers() {
	local link

	for link in roce ib; do
		ucp_job "$1" --kernels --link $link
		on_each_host "$2" -ge $TRANSFERS
		on_each_host rcvd_bytes -ge $MOVED
		little_besides_rdma
	done
}

test_put() {
	transfers put rx_write_requests
}

test_get() {
	transfers get rx_read_requests
}

# UCP leaves atomics to a device only if that also has AND, OR, XOR and swap, which verbs lack. So each of
# the 56 atomics is a SEND that the peer's CPU answers with another.
test_atomics_through_ucp() {
	ucp_job atomics --kernels
	on_each_host rcvd_pkts -ge $((2 * 56))
	on_each_host rx_atomic_requests -eq 0
}

test_atomics_through_uct() {
	local program link

	program=$(mpi_program openmpi uct_atomics.c -luct -lucs)
	for link in roce ib; do
		quiet_job --hosts 2 --kernels --link $link -- "${LAUNCH[@]}" "$program"
		on_each_host rx_atomic_requests -eq 52
	done
}

test_fence() {
	ucp_job fence
	on_each_host rcvd_bytes -ge $((2 << 20))
}

# Documentation/users/applications.md explains this. When this test fails, UCX has changed, and tern-run
# may no longer need to set UCX_FENCE_MODE.
test_default_fence_needs_mlx5() {
	UCX_FENCE_MODE=auto runner=job ucp_job fence
	grep -F 'flush(remote) is not supported' output
}
