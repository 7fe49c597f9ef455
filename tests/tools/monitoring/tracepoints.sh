# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Tracepoints, which the debug kernel lacks.
# kernels: newest
# kernels in the long run: every
# long run: perf*

TRACING=/sys/kernel/debug/tracing

start_tracing() {
	tern_only
	: >$TRACING/trace
	set_value $TRACING/events/tern/enable 1
}

# follows BYTES: the client's first message passes each step, in order.
follows() {
	local steps

	steps=$(grep -oP "tern_\K\w+: dev=d[ab](?= .*length=$1\$)" $TRACING/trace | awk '!seen[$0]++' |
		grep -E '(post|send|complete): dev=da|(place|receive): dev=db' | cut -d: -f1 | xargs)
	[[ $steps == 'post send '* && $steps == *place*receive* && $steps == *complete* ]] ||
		fail "the steps were '$steps': $(<$TRACING/trace)"
}

test_a_request_from_post_to_completion() {
	wire
	links
	start_tracing
	perftest "$A" "$B" ib_send_lat -s 777 -n 5
	follows 777
	remove_links

	rnics
	: >$TRACING/trace
	pair "ib_send_lat -F -R -s 778 -n 5 -d db" \
		"$HEAD_START ib_send_lat -F -R -s 778 -n 5 -d da --source_ip $A $B"
	follows 778
	remove_links

	srds
	pair "ib_send_lat -F -c SRD -x 0 -s 779 -n 5 -d db" "ib_send_lat -F -c SRD -x 0 -s 779 -n 5 -d da 127.0.0.1"
	follows 779
}

test_a_drop_names_its_counter() {
	wire
	links
	start_tracing
	echo junk | socat -u - "UDP4-SENDTO:$B:4791,bind=$A"
	wait_for grep 'tern_trouble: dev=db counter=rx_malformed count=1' $TRACING/trace
}

test_a_failure_has_its_reason_and_its_change_of_state() {
	wire
	links
	start_tracing
	verbs-cases da "$A" db "$B" records.each_fault_of_a_key_has_its_sentence >/dev/null
	grep -E 'tern_why: dev=da qpn=[0-9]+ kind=1 reason=0x105 status=4 .* numbers=.0x8,0x1000,0x60,' $TRACING/trace
	grep -E 'tern_state: dev=da qpn=[0-9]+ from=2 to=3 reason=0' $TRACING/trace
	grep -E 'tern_state: dev=da qpn=[0-9]+ from=3 to=6 reason=0x220' $TRACING/trace
}

test_perf_shows_them() {
	tern_only
	wire
	links
	serve "rping -s -a $B -C 1 -S 777"
	perf trace -a -o /tmp/events -e 'tern:*' rping -c -I "$A" -a "$B" -C 1 -S 777
	served
	grep -E 'tern:tern_place\(dev: "?db"?, .*length: 777\)' /tmp/events || fail "perf said: $(</tmp/events)"
}
