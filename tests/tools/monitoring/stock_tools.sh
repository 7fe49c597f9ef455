# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What monitoring software reads: Prometheus' node exporter, and the stock RDMA tools.
# long run: stock_tools* vendor_id node_exporter
# without checkers

. "$TOP/tests/tools/lib.sh"

EXPORTER=127.0.0.1:9100

# scrape: leaves the exporter's metrics in /tmp/metrics.
scrape() {
	busybox wget -qO /tmp/metrics "http://$EXPORTER/metrics"
}

# metric NAME DEVICE
metric() {
	awk -v start="node_infiniband_$1{device=\"$2\"" '
		index($1, start) == 1 { printf "%.0f\n", $2; found = 1 } END { exit !found }' /tmp/metrics
}

# reports_traffic FROM TO: 400,000 bytes have gone from one to the other, with little besides.
reports_traffic() {
	local sent received

	sent=$(metric port_data_transmitted_bytes_total "$1")
	received=$(metric port_data_received_bytes_total "$2")
	expect "bytes from $1" "$sent" -ge 400000
	expect "bytes from $1" "$sent" -lt 500000
	expect "bytes to $2" "$received" -ge 400000
	expect "bytes to $2" "$received" -lt 500000
	expect "packets from $1" "$(metric port_packets_transmitted_total "$1")" -ge 10
	expect "packets to $2" "$(metric port_packets_received_total "$2")" -ge 10
	expect "errors of $2" "$(metric port_errors_received_total "$2")" -eq 0
	expect "state of $1" "$(metric state_id "$1")" -eq 4
	expect "rate of $1" "$(metric rate_bytes_per_second "$1")" -eq 1250000000
}

test_node_exporter() {
	local read='ib_read_bw -c SRD -F -x 0 -n 10 -s 40000' name

	subnet pair
	lid_pair ib-h1 ib-h2 ibv_rc_pingpong -e -n 10 -s 40000
	wire
	rnic rnic-a wa
	rnic rnic-b wb
	rping_pair "$A" "$B" 10 40000
	option amazon_ids Y tern_srd
	srd srd-a wa
	srd srd-b wb
	pair "$read -d srd-a" "$read -d srd-b 127.0.0.1"
	links
	perftest "$A" "$B" ib_write_bw -n 10 -s 40000

	prometheus-node-exporter --web.listen-address=$EXPORTER --collector.disable-defaults \
		--collector.infiniband &>/tmp/exporter.log &
	wait_for scrape 2>/dev/null
	grep -qx 'node_scrape_collector_success{collector="infiniband"} 1' /tmp/metrics || fail "$(</tmp/exporter.log)"
	reports_traffic ib-h1 ib-h2
	reports_traffic rnic-a rnic-b
	reports_traffic srd-a srd-b
	reports_traffic da db
	expect 'bytes, to a word' "$(metric port_data_transmitted_bytes_total da)" -eq $(($(counter da sent_bytes) / 4 * 4))
	# Version 1.5 gives up on the whole host if one device has no board_id.
	expect 'devices with all their labels' \
		"$(grep -cE '^node_infiniband_info\{board_id="tern",.*hca_type="tern[a-z-]*"' /tmp/metrics)" -eq 8

	head -c 100 /dev/zero | socat -u - "UDP:$B:4791,bind=$A"
	wait_for exceeds db rx_icrc_encapsulated 0
	ip link set dev wa down
	scrape
	expect 'damaged packets' "$(metric port_errors_received_total db)" -eq 1
	for name in da rnic-a srd-a; do
		expect "outages of $name" "$(metric link_downed_total $name)" -eq 1
		expect "state of $name" "$(metric state_id $name)" -eq 1
	done
}

test_stock_tools_read_each_type() {
	local type

	wire
	each_type wa
	modprobe ib_umad
	for type in "${TYPES[@]}"; do
		ibv_devinfo -d "$type" | grep -qE 'board_id:\s+tern$'
		rdma statistic show link "$type/1" | grep -qw sent_bytes
		ibstatus "$type" | grep -q 'rate:.*10 Gb/sec'
	done
	ibstat tern | grep -qx $'\tCA type: tern'
	ibstat tern-ib | grep -qx $'\tCA type: tern-ib'
}

rate_of() {
	port_file "$1" rate | cut -d' ' -f1
}

test_speed() {
	local type speed

	ip link add name speedless up type dummy
	each_type speedless
	for type in "${TYPES[@]}"; do
		expect "rate of $type" "$(rate_of "$type")" = 10
	done
	option default_speed 200000 tern_core
	for type in tern tern-iwarp tern-srd; do
		expect "rate of $type" "$(rate_of $type)" = 200
	done
	refused eval 'echo 0 >/sys/module/tern_core/parameters/default_speed'

	# An interface's own speed comes first.
	modprobe tun
	ip tuntap add name tap mode tap
	srd dev tap
	for speed in 1000:2.5 2500:2.5 5000:5 25000:25 30000:25 50000:50 400000:400; do
		ethtool -s tap speed "${speed%:*}" duplex full
		expect "rate for ${speed%:*} Mb/s" "$(rate_of dev)" = "${speed#*:}"
	done
}

# ids_of DEVICE: as libibverbs gives them, so a provider has bound.
ids_of() {
	ibv_devinfo -d "$1" | awk '/vendor_id|vendor_part_id/ { print $2 }' | xargs
}

test_vendor_id() {
	local type

	wire
	each_type wa
	option vendor_id 0x123456 tern_core
	option vendor_part_id 77 tern_core
	refused eval 'echo 0x1000000 >/sys/module/tern_core/parameters/vendor_id'
	for type in "${TYPES[@]}"; do
		# SPDK takes 0 and 0xffffff for rxe.
		expect "ids of $type" "$(ids_of "$type")" = '0x2544e 0'
		TERN_DRIVER=$type link "later-$type" wb
		expect "ids of later-$type" "$(ids_of "later-$type")" = '0x123456 77'
	done
	modprobe ib_umad
	# infiniband-diags passes over an HCA whose port has the same GUID as a RoCE port.
	rdma link del later-tern
	wait_for in_state INIT later-tern-ib
	smpquery -C later-tern-ib -D nodeinfo 0 >/tmp/info
	expect NodeInfo "$(field VendorId </tmp/info) $(field DevId </tmp/info)" = '0x123456 0x004d'
}
