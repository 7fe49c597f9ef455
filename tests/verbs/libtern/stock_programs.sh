# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Unmodified programs under libtern.
# On a user-mode kernel, even reading the clock is a system call.
# on a stock kernel: no_system_call*
# long run: pollers_are* no_system_call*
# without checkers: verbs_mean_the_same on_infiniband no_system_call*

. "$TOP/tests/verbs/libtern/lib.sh"
. "$TOP/tests/protocols/ib/lib.sh"
. "$TOP/tests/verbs/lib.sh"

roce_pair() {
	tern_only
	wire
	links
}

test_verbs_mean_the_same() {
	roce_pair
	option poll_fallback N tern_core
	rises da polled_doorbells 100 bypassing cases da "$A" db "$B" 'data.*' 'requests.*' 'states.*' 'retries.*'
}

test_on_infiniband() {
	subnet pair
	option poll_fallback N tern_core
	rises ib-h1 polled_doorbells 100 bypassing cases ib-h1 lid ib-h2 lid 'data.*_sizes' 'data.mixed*'
}

test_no_system_call_for_a_message() {
	local write

	roce_pair
	write="ib_write_bw -s 64 -x $(gid da "$A")"
	expect 'calls without it' "$(calls_for 2000 "$write")" -gt 2000
	expect 'wake-ups without it' "$(counter da poller_wakeups)" -eq 0
	steadily_quiet "$write" -E "LD_PRELOAD=$LIBTERN"
}

test_an_idle_qp_costs_nothing() {
	roce_pair
	option poll_fallback N tern_core
	bypassing ping_until_stopped
	wait_for exceeds da polled_doorbells 10
	kill -STOP $!
	falls_idle
	kill -CONT $!
	grows da rcvd_pkts 100
}

ping_until_stopped() {
	serve "rping -s -a $B"
	rping -c -I "$A" -a "$B" &>/tmp/client.log &
}

test_other_drivers_are_left_alone() {
	tern_only
	unload_driver
	wire
	TERN_DRIVER=rxe links
	bypassing rping_pair "$A" "$B" 10 4000
}

# flood PORT: 32 QPs that never pause.
flood() {
	local write

	write="ib_write_bw -F -D 600 -q 32 -s 64 -t 16 -p $1 -x $(gid da "$A")"
	serve "$write -d db"
	$write -d da 127.0.0.1 &>/dev/null &
}

test_pollers_are_limited_and_shared() {
	local write

	roce_pair
	pollers_stay
	bypassing flood 18600
	grows da polled_doorbells 1000
	expect pollers "$(running_pollers)" -eq 1

	chmod a+rw /dev/infiniband/uverbs*
	write="setpriv --reuid 1000 ib_write_bw -F -n 2000 -s 64 -x $(gid da "$A")"
	bypassing pair "$write -d db" "$write -d da 127.0.0.1"

	option pollers 2 tern_core
	bypassing flood 18601
	wait_for pollers_run 2
}

# sends_unpolled: a thousand more packets are sent, and no poller has a part in that.
sends_unpolled() {
	local polled

	polled=$(counter da polled_doorbells)
	grows da sent_pkts 1000
	(($(counter da polled_doorbells) == polled))
}

# The stream is checked as it goes, so a request that is lost in a change of hands ends it.
test_falls_back_while_no_cpu_is_spare() {
	local stream hog

	roce_pair
	set_value /sys/devices/virtual/workqueue/tern_poll/cpumask 2
	taskset -pc 0 $BASHPID >/dev/null
	LD_PRELOAD=$LIBTERN "$TOP/build/tests/bench/flows" -b 600 0 "$A" "$B" 1 write 64 \
		da "$(gid da "$A")" db "$(gid db "$B")" >/dev/null &
	stream=$!
	grows da polled_doorbells 20

	taskset -c 1 bash -c 'while :; do :; done' &
	hog=$!
	wait_for sends_unpolled
	option poll_fallback N tern_core
	grows da polled_doorbells 20
	option poll_fallback Y tern_core
	wait_for sends_unpolled

	kill $hog
	grows da polled_doorbells 20
	kill $stream
}
