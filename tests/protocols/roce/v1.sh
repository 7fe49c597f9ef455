# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Stock programs over RoCE v1.
# without checkers

. "$TOP/tests/harness/lib/link_layer.sh"

# only_v1: both devices have RoCE v1, and the firewall lets no RoCE v2 out.
only_v1() {
	roce_v1 Y
	wire
	links
	nft -f - <<-END
		table inet wall {
			chain output { type filter hook output priority 0; udp dport 4791 drop; }
		}
	END
}

# perftest_v1 FROM TO PROGRAM [OPTION...]
perftest_v1() {
	pair "${*:3} -F -d db -x $(gid_v1 db "$2")" "${*:3} -F -d da -x $(gid_v1 da "$1") 127.0.0.1"
}

gid_type() {
	echo "$(<"/sys/class/infiniband/$1/ports/1/gid_attrs/types/$2")"
}

# fails_within SECONDS COMMAND...
fails_within() {
	local status=0

	timeout "$@" &>/tmp/client.log || status=$?
	((status != 0 && status != 124)) || fail "status $status from ${*:2}: $(</tmp/client.log)"
}

test_option_adds_gids_and_leaves_rdma_cm_on_v2() {
	tern_only
	wire
	link da wa "$A"
	roce_v1 Y
	link db wb "$B"
	expect 'first GID by default' "$(gid_type da 0)" = 'RoCE v2'
	expect 'first GID' "$(gid_type db 0)" = 'IB/RoCE v1'
	expect 'second GID' "$(gid_type db 1)" = 'RoCE v2'
	expect "rdma_cm's choice" "$(<"$(cm_mode db)")" = 'RoCE v2'
	rises db rcvd_bursts 1 rping_pair "$A" "$B" 10 20000
}

test_rping() {
	only_v1
	cm_uses_v1 da
	cm_uses_v1 db
	carries wa tx 60000 rping_pair "$A" "$B" 3 20000
	# A listener answers in the version that it is asked in.
	echo 'RoCE v2' >"$(cm_mode db)"
	carries wa tx 60000 rping_pair "$A6" "$B6" 3 20000
	expect 'bursts sent' $(($(counter da sent_bursts) + $(counter db sent_bursts))) -eq 0
}

test_perftest() {
	only_v1
	rises da rcvd_pkts 320 perftest_v1 "$A" "$B" ib_read_bw -s 16384 -n 20 -N
	rises db rcvd_pkts 320 perftest_v1 "$A6" "$B6" ib_send_bw -c UC -s 16384 -n 20 -N
	# GID 0 holds the MAC address, and needs no IP at all.
	rises db rcvd_pkts 20 pair 'ib_send_bw -F -c UD -s 1000 -n 20 -N -d db -x 0' \
		'ib_send_bw -F -c UD -s 1000 -n 20 -N -d da -x 0 127.0.0.1'
}

test_vlan() {
	roce_v1 Y
	bare_wire
	ip link add link wa name wa.7 type vlan id 7
	configure - wa.7 "$A" "$A6"
	link da wa "$A"
	link db wb
	container box wb "$B" "$B6" vlan id 7
	cm_uses_v1 db
	nft -f - <<-END
		table inet wall {
			chain input { type filter hook input priority 0; udp dport 4791 drop; }
		}
	END
	carries wa.7 rx 60000 rping_from box "$B" "$A"
	carries wa.7 tx 327680 perftest_v1 "$A" "$B" ib_write_bw -s 16384 -n 20 -N
}

# Left to itself, ib_cm would ask for over a minute.
test_device_without_v1_refuses_at_once() {
	wire
	roce_v1 Y
	link da wa "$A"
	roce_v1 N
	link db wb "$B"
	cm_uses_v1 da
	serve "rping -s -a $B"
	fails_within 15 rping -c -I "$A" -a "$B" -C 1
	grep RDMA_CM_EVENT_REJECTED /tmp/client.log
}

test_v1_qp_and_v2_qp_run_out_of_retries() {
	local write='ib_write_bw -F -s 100 -n 5 -N'

	roce_v1 Y
	wire
	links
	serve "$write -d db -x $(gid db "$B")"
	# shellcheck disable=SC2086
	rises db rx_wrong_peer 8 fails_within 15 $write -d da -x "$(gid_v1 da "$A")" 127.0.0.1
	grep 'Failed status 12' /tmp/client.log
}
