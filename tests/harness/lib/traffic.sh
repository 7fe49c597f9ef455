# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Traffic that lasts until something stops it.

sent_beyond() {
	(($(if_counter wa tx_bytes) > $1))
}

# flowing: waits until another megabyte has crossed the wire.
flowing() {
	wait_for sent_beyond $(($(if_counter wa tx_bytes) + (1 << 20)))
}

# start_traffic: starts a pair of ib_write_bw, which only poll and never read events, and a pair of rping,
# which use rdma_cm.
start_traffic() {
	local write='ib_write_bw -F -D 600 -s 65536 -t 8'

	serve "rping -s -a $B -S 4000 -V"
	rping -c -I "$A" -a "$B" -S 4000 -V &>/tmp/rping.log &
	wait_for connected
	serve "$write -d db -x $(gid db "$B")"
	$write -d da -x "$(gid da "$A")" 127.0.0.1 &>/tmp/write.log &
	flowing
	flowing
}

# window_bytes DEVICE: prints the largest window that one of the device's RC QPs has now, or 0.
window_bytes() {
	rdma -dd resource show qp link "$1/1" | grep -oE 'window_bytes [0-9]+' |
		awk '$2 > most { most = $2 } END { print most + 0 }'
}

connected() {
	rdma resource show cm_id link da/1 | grep -q 'state CONNECT '
}

stop_traffic() {
	local programs='rping|ib_write_bw'

	pkill -KILL --cgroup /test -x "$programs" || true
	wait
}

# carries_rping: checks with a short rping that the devices are fit for use.
carries_rping() {
	carries wa tx 100000 rping_pair "$A" "$B" 5 20000
}
