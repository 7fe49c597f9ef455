# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# ternctl top, and the details that it reads.
# long run: iwarp
# without checkers

. "$TOP/tests/tools/lib.sh"

# A program that waits for its CPU lets its queue run empty, and an SRD QP then has no peer.
sample_while_busy() {
	ternctl --json top 2 1 >/tmp/sample && grep -Eq '"outstanding": ?[1-9]' /tmp/sample
}

# shows_stream TYPE PROGRAM PID: each device's busiest QP accounts for its traffic.
shows_stream() {
	wait_for sample_while_busy
	holds </tmp/sample "[
		(da['name'], db['name'], qp['type'], qp['owner'], qp['pid'], qp['peer']) ==
			('da', 'db', '$1', '$2', $3, '$B')
		and 0.5 < qp['sent_bytes_per_s'] / da['sent_bytes_per_s'] < 1.5
		and 0.5 < db['qps'][0]['rcvd_bytes_per_s'] / qp['sent_bytes_per_s'] < 1.5
		and qp['rtt_ns'] == da['rtt_ns'] > 0 and qp['rate_kbps'] > 0 and qp['outstanding'] > 0
		for da, db in [it] for qp in da['qps'][:1]] == [True]"
}

test_roce() {
	tern_only
	routed_wire
	slow_links 20mbit 40000
	links
	stream "ib_write_bw -x $(gid da "$A")"
	shows_stream RC ib_write_bw $!
	ternctl -j top 2 1 | holds "1.25e6 < it[0]['qps'][0]['sent_bytes_per_s'] < 3.5e6"
	rdma -dd resource show qp link da/1 | tr -d '\n' | grep "peer $B .*recovery selective"
	rdma -dd resource show cq dev da | grep 'overflowed 0'

	lose 50
	ternctl -j top 2 1 | holds "it[0]['resent_pkts_per_s'] > 0 < it[0]['qps'][0]['resent_pkts_per_s']"
	ternctl top 1 1 | tee /tmp/table
	grep -E "^  [0-9]+ +RC RTS( +[0-9.]+){5}  $!/ib_write_bw to $B\$" /tmp/table
	grep -E '^  1 +GSI RTS .* \[ib_core\]$' /tmp/table
}

test_iwarp() {
	routed_wire
	slow_links 20mbit 40000
	rnics
	stream "$HEAD_START ib_write_bw -R --source_ip $A" "$B"
	shows_stream RC ib_write_bw $!
}

test_srd() {
	routed_wire
	slow_links 20mbit 40000
	srds
	stream 'ib_send_bw -c SRD -x 0 -s 1400'
	shows_stream SRD ib_send_bw $!
}

test_outlives_what_it_shows() {
	tern_only
	ternctl top 1 1 | grep 'no Tern device'
	wire
	links
	ternctl -j top 1 4 >/tmp/samples &
	wait_for test -s /tmp/samples
	remove_links
	wait $!
	head -n1 /tmp/samples | holds 'len(it) == 2'
	refused ternctl top 0
}

test_fabric_as_json() {
	tern_only
	wire
	ternctl -j switch list | holds 'it == []'
	ternctl router add 'r"' wa -
	defer ternctl router del 'r"'
	ternctl route add 'r"' fec0::/64 port 2 lid 7
	ternctl router list --json |
		holds "[(p['name'], p['port'], p['interface']) for p in it] == [('r\"', 1, 'wa'), ('r\"', 2, None)]"
	ternctl route list --json | holds "it == [dict(router='r\"', gid='fec0::', bits=64, port=2, lid=7)]"
}
