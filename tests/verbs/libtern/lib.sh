# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Watching pollers, and the programs that use them.

# pollers_stay: pollers watch a QP for a second, however busy the guest or its host is.
pollers_stay() {
	option poll_idle_us 1000000 tern_core
	option poll_fallback N tern_core
}

# calls_for MESSAGES 'PERFTEST...' [STRACE_OPTION...]: the system calls of a client that sends so many.
calls_for() {
	pair "$2 -F -n $1 -d db" "strace -fc -o /tmp/calls ${*:3} $2 -F -n $1 -d da 127.0.0.1" >&2
	awk '$NF == "total" { print $4 }' /tmp/calls
}

# steadily_quiet 'PERFTEST...' [STRACE_OPTION...]: 50,000 more messages take hardly one more call.
steadily_quiet() {
	local few many

	pollers_stay
	few=$(calls_for 1000 "$@")
	many=$(calls_for 51000 "$@")
	echo "$few system calls for 1,000 messages, and $many for 51,000"
	expect 'further calls' $((many - few)) -lt 50
	exceeds db rcvd_pkts 52000
}

# running_pollers: a worker's name ends in +QUEUE while it runs.
running_pollers() {
	cat /proc/[0-9]*/comm 2>/dev/null | grep -c '+tern_poll' || true
}

pollers_run() {
	(($(running_pollers) == $1))
}

tasklet_runs() {
	awk '/TASKLET/ { for (i = 2; i <= NF; i++) sum += $i; print sum }' /proc/softirqs
}

quiet_for_a_second() {
	local before

	before=$(tasklet_runs)
	sleep 1
	(($(tasklet_runs) == before)) && pollers_run 0
}

# falls_idle: neither a poller nor the engine runs.
falls_idle() {
	patience=20 wait_for quiet_for_a_second
}
