# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Verdicts, waiting and cleaning up.

# strict: from here on, a command that fails ends the script and is named.
strict() {
	set -eEu
	shopt -s inherit_errexit
	trap 'echo "${BASH_SOURCE[0]-}:$LINENO: status $? from: $BASH_COMMAND" >&2' ERR
}

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

skip() {
	echo "$*"
	exit 77
}

# expect WHAT VALUE OPERATOR BOUND: fails the test unless the comparison holds. OPERATOR is one of
# test(1)'s.
expect() {
	test "$2" "$3" "$4" || fail "$1: got '$2', wanted $3 '$4'"
}

# gains READER OWNER COUNTER AMOUNT COMMAND...: the value that "READER OWNER COUNTER" prints must rise by
# at least AMOUNT while the command runs.
gains() {
	local before

	before=$("$1" "$2" "$3")
	"${@:5}"
	expect "rise in $3 of $2" $(($("$1" "$2" "$3") - before)) -ge "$4"
}

# refused COMMAND...: the command must fail. A plain "! COMMAND" never ends a test.
refused() {
	! "$@" || fail "this should have failed: $*"
}

# wait_for COMMAND...: repeats the command until it succeeds, for up to $patience seconds.
wait_for() {
	local end=$((SECONDS + ${patience:-60}))

	until "$@"; do
		((SECONDS < end)) || fail "gave up waiting for: $*"
		pause
	done
}

# pause: sleeps briefly without starting a process. A process costs 0.1 s on an emulated debug kernel.
pause() {
	[[ -p /run/never ]] || mkfifo /run/never 2>/dev/null || true
	read -r -t 0.1 <>/run/never || true
}

# defer COMMAND...: runs the command after the test, however the test ends. The last command to be
# deferred runs first.
defer() {
	echo "${*@Q}" >>/run/deferred
}

run_deferred() {
	local commands i

	[[ -e /run/deferred ]] || return 0
	mapfile -t commands </run/deferred
	rm /run/deferred
	for ((i = ${#commands[@]} - 1; i >= 0; i--)); do
		eval "${commands[i]}"
	done
}

# daemon COMMAND...: starts a program that forks into the background. The program outlives the test's
# other processes, since commands that are deferred later may still need it.
daemon() {
	local cgroup=/sys/fs/cgroup/$1

	mkdir -p "$cgroup"
	defer kill_cgroup "$cgroup"
	(echo $BASHPID >"$cgroup/cgroup.procs" && exec "$@")
}

kill_cgroup() {
	echo 1 >"$1/cgroup.kill"
	patience=30 wait_for unpopulated "$1"
}

unpopulated() {
	[[ $(<"$1/cgroup.events") == *'populated 0'* ]]
}

# set_value FILE VALUE: writes a sysfs or procfs file, for the length of the test.
set_value() {
	defer restore_value "$1" "$(<"$1")"
	echo "$2" >"$1"
}

restore_value() {
	[[ ! -e $1 ]] || echo "$2" >"$1"
}

# logged TEXT: the kernel has logged TEXT during the test.
logged() {
	dmesg | grep -F "$1"
}

# explained PATTERN: "ternctl why" has a line that matches the extended regular expression.
explained() {
	ternctl why | grep -E -- "$1" || fail "wanted the reason '$1', but ternctl why says: $(ternctl why)"
}

# log_is_quiet: the kernel has said nothing about RDMA during the test. Newer kernels log a change
# of a port's state themselves, for any adapter.
log_is_quiet() {
	refused grep -iE 'tern|infiniband|rdma|\bd[ab]\b' < <(dmesg | grep -vE ': Port: 1 Link [A-Z]+$')
}

# reset_guest: undoes what a test did.
reset_guest() {
	run_deferred
	remove_links
	remove_network
	[[ $TERN_DRIVER == rxe ]] || unload rdma_rxe
	unload siw siw_crc
	find /tmp -mindepth 1 -xdev \( ! -type d -o -empty \) -delete
}
