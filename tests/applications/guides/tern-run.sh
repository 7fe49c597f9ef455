# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Documentation/users/guides/tern-run.md, on this machine.
# on the host
# long run: links network mpi

. "$TOP/tests/applications/guides/lib.sh"

guide_folder=$PWD

tern_only() {
	:
}

# This machine may lack the programs that the page uses, so they come from the guests' system.
with_the_guests_programs() {
	guide tern-run
	real=$(type -P tern-run)
	# shellcheck disable=SC2317 # the page calls these
	tern-run() { "$real" --root "$SYSTEM" "$@"; }
	# shellcheck disable=SC2317
	tshark() { tern-run tshark "$@"; }
	export real PATH=/usr/bin:/usr/sbin
	export -f tern-run tshark
}

test_own_program() {
	"$TOP/tools/vm/need" gcc libibverbs-dev
	guide tern-run
	follow 'Run your program'
	printed 'tern0 at 198.18.0.1 has a CQ'
	follow 'See why it failed'
	printed 'tern-run: what failed on host1'
	printed 1,000,000,000
	printed 'status 1'
}

test_links() {
	with_the_guests_programs
	follow 'Use two hosts'
	printed '10 pings from tern0'
	follow 'Change the link'
	printed Switch
	expect 'runs that ended' "$(grep -c '10 pings' guide.log)" -eq 2
}

test_network() {
	with_the_guests_programs
	follow 'Use two hosts'
	follow 'Spoil the network, and watch it'
	printed 'RC RDMA Write First'
}

test_mpi() {
	with_the_guests_programs
	follow 'Launch MPI'
	expect 'hosts with the right sum' "$(grep -x 'host[1-4] has the sum 6' guide.log | sort -u | wc -l)" -eq 4
}
