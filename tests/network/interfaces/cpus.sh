# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Which CPU does a QP's work, on an interface that has no queues to keep its packets in order.

# stream: starts endless WRITEs on CPU 0, whose process is $!.
stream() {
	taskset -c 0 "$TOP/build/tests/bench/flows" -b 600 0 "$A" "$B" 1 write 1048576 \
		da "$(gid da "$A")" db "$(gid db "$B")" >/dev/null &
	wait_for grep -q flows /proc/$!/comm
}

# received_on CPU: prints how many skbs that CPU has taken from its backlog.
received_on() {
	local lines

	mapfile -t lines </proc/net/softnet_stat
	echo $((16#${lines[$1]%% *}))
}

# second_cpu_has LEAST MOST: of the next skbs, CPU 1 receives so many percent.
second_cpu_has() {
	local first second share

	first=$(received_on 0)
	second=$(received_on 1)
	grows da sent_pkts 8000
	first=$(($(received_on 0) - first))
	second=$(($(received_on 1) - second))
	share=$((100 * second / (first + second)))
	((share >= $1 && share <= $2))
}

test_a_busy_qp_follows_its_program() {
	local resident mover

	tern_only
	wire
	links
	stream
	resident=$!
	stream
	mover=$!
	grows da sent_pkts 20000
	for _ in 1 2 3; do
		taskset -pc 1 $mover >/dev/null
		wait_for second_cpu_has 25 100
		taskset -pc 0 $mover >/dev/null
		wait_for second_cpu_has 0 5
	done
	expect 'overtaken packets' "$(counter db out_of_sequence)" -eq 0
	kill $resident $mover
}
