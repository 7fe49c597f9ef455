# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Congestion, virtual lanes, partitions and keys, as OpenSM sets them up.
# long run: seven* high_priority* partitions_keep* weights_of_three* the_m_key*
# without checkers

. "$TOP/tests/protocols/ib/lib.sh"

# OpenSM would otherwise let a switch drop what has waited for a quarter of a second.
PATIENT=('head_of_queue_lifetime 20' 'leaf_head_of_queue_lifetime 20')
QOS=('qos TRUE' 'qos_max_vls 15' 'qos_high_limit 0' 'qos_vlarb_high 0:0')

# A switch returns credit only as bursts leave it, so a slow cable holds the senders back.
test_seven_senders_lose_nothing() {
	local n

	fabric --mtu 1500 fat-tree
	manage ib-h1 "${PATIENT[@]}"
	clear_early_discards
	slow_cable ib-l4p2 30mbit
	for n in {1..7}; do
		stream "ib-h$n" ib-h8 $((18500 + n))
	done
	grows ib-h8 rcvd_bytes 30000000

	for n in {1..7}; do
		exceeds "ib-h$n" sent_bytes 1000000
		expect "resent by $n" "$(counter "ib-h$n" resent_pkts)" -eq 0
	done
	expect 'out of sequence' "$(counter ib-h8 out_of_sequence)" -eq 0
	expect 'time spent waiting' "$(port_file ib-h1 counters/port_xmit_wait)" -gt 1000000
	# The questions would wait in the same queues.
	pkill -x ib_write_bw
	wait_for perfquery -C ib-h1 "$(lid ib-h8)" &>/dev/null
	for n in PortXmitDiscards PortRcvErrors SymbolErrorCounter; do
		expect "$n" "$(switch_total "$n")" -eq 0
	done
}

# The switch's arbiters give lane 1 no weight, and the HCAs' do.
stall_lane_1() {
	fabric star 2
	manage ib-h1 "${QOS[@]}" 'qos_swe_vlarb_low 0:64,1:0' 'qos_ca_vlarb_low 0:64,1:64' "$@"
	clear_early_discards
	stream ib-h1 ib-h2 18515 -S 1 -q 4
	wait_for exceeds ib-h1 sent_bytes 500000
}

test_a_stalled_lane_blocks_no_other() {
	stall_lane_1 "${PATIENT[@]}"
	delivers ib-h2 $((200 << 16)) lid_pair ib-h1 ib-h2 ib_write_bw -F -n 200 -p 18516
	expect 'WRITEs that arrived' "$(counter ib-h2 rx_write_requests)" -eq 200
	expect discards "$(switch_total PortXmitDiscards)" -eq 0
}

has_discarded() {
	(($(switch_total PortXmitDiscards) > 100))
}

test_a_switch_discards_what_outlives_the_head_of_its_queue() {
	stall_lane_1 'leaf_head_of_queue_lifetime 13'
	wait_for has_discarded
	explained 'ib-switch: .*: a packet waited for credit on VL 1 of port 2 for longer than HOQLife$'
	expect 'WRITEs that arrived' "$(counter ib-h2 rx_write_requests)" -eq 0
}

# shares LINE...: sets ratio, in hundredths, of what ib-h1 sends on lane 1 to ib-h2's on lane 2.
# The cable is so slow that even an emulated sender keeps its lane full.
shares() {
	local first second

	fabric star 3
	manage ib-h1 "${QOS[@]}" "${PATIENT[@]}" "$@"
	slow_cable ib-sp3 16mbit
	stream ib-h1 ib-h3 18501 -S 1 -q 2
	stream ib-h2 ib-h3 18502 -S 2 -q 2
	wait_for exceeds ib-h2 sent_bytes 1400000
	first=$(if_counter ib-h1 tx_bytes) second=$(if_counter ib-h2 tx_bytes)
	grows ib-h3 rcvd_bytes 16000000
	ratio=$((100 * ($(if_counter ib-h1 tx_bytes) - first) / ($(if_counter ib-h2 tx_bytes) - second)))
}

about() {
	expect 'the ratio of the shares' "$ratio" -ge $(($1 * 85))
	expect 'the ratio of the shares' "$ratio" -le $(($1 * 115))
}

test_weights_of_three_to_one() {
	shares 'qos_vlarb_low 0:64,1:192,2:64'
	about 3
}

test_high_priority_up_to_its_limit() {
	shares 'qos_high_limit 5' 'qos_vlarb_high 1:64' 'qos_vlarb_low 0:64,2:64'
	about 5
}

# writes FROM TO INDEX INDEX: between those entries of the two P_Key tables.
writes() {
	pair "ib_write_bw -F -n 5 -u 12 --pkey_index=$4 -d $2" "ib_write_bw -F -n 5 -u 12 --pkey_index=$3 -d $1 127.0.0.1"
}

partitions() {
	fabric star 4
	echo "Default=0x7fff : ALL=limited, SELF=full;
		red=0x10 : $(guid ib-h1)=full, $(guid ib-h2)=limited, $(guid ib-h3)=limited;
		blue=0x20 : $(guid ib-h4)=full;" >/tmp/partitions
	manage ib-h1 'partition_config_file /tmp/partitions' "$@"
	wait_for grep -q 0x8020 /sys/class/infiniband/ib-h4/ports/1/pkeys/1
	writes ib-h1 ib-h2 1 1
}

kept_out() {
	(refused writes "$@") 2>/dev/null || true
	pkill -x ib_write_bw || true
	grep -q 'Completion with error' /tmp/client.log
}

test_partitions_keep_others_out() {
	partitions 'part_enforce off'
	rises ib-h1 rx_bad_pkey 1 kept_out ib-h4 ib-h1 1 1
	rises ib-h3 rx_bad_pkey 1 kept_out ib-h2 ib-h3 1 1
	expect WRITEs $(($(counter ib-h1 rx_write_requests) + $(counter ib-h3 rx_write_requests))) -eq 0
	expect violations "$(smpquery -C ib-h1 portinfo "$(lid ib-h3)" | field PkeyViolations)" -gt 0
	wait_for grep -q 'num:257' /tmp/sm-ib-h1.log

	# A QP that is connected loses a partition with its port.
	stream ib-h1 ib-h2 18501 --pkey_index=1
	grows ib-h2 rx_write_requests 10
	sed -i "s/, $(guid ib-h2)=limited//" /tmp/partitions
	kill -HUP "$manager"
	wait_for exceeds ib-h2 rx_bad_pkey 0
}

test_switches_enforce_partitions_too() {
	partitions
	writes ib-h2 ib-h1 1 1
	kept_out ib-h4 ib-h1 1 1
	expect 'stopped at the switch' "$(port_counter "$(switch_lid ib-switch)" 1 PortXmitConstraintErrors)" -gt 0
	explained "ib-switch: .*: port 1 enforces partitions, and its table does not allow P_Key 0x8020 from LID $(lid ib-h4) to"
	expect 'stopped at the HCA' "$(counter ib-h1 rx_bad_pkey)" -eq 0
}

test_the_m_key_is_needed_until_its_lease_ends() {
	local lid

	fabric star 2
	manage ib-h1 'm_key 0x1234' 'm_key_protection_level 2' 'm_key_lease_period 0'
	for lid in "$(lid ib-h2)" "$(switch_lid ib-switch)"; do
		refused smpquery -C ib-h1 -t 100 nodeinfo "$lid" &>/dev/null
		expect violations "$(smpquery -C ib-h1 -y 0x1234 portinfo "$lid" | field MkeyViolations)" -gt 0
	done
	wait_for grep -q 'num:256' /tmp/sm-ib-h1.log

	kill -KILL "$manager"
	ibportstate -C ib-h1 -y 0x1234 "$lid" 0 mkeylease 2 >/dev/null
	refused smpquery -C ib-h1 -t 100 nodeinfo "$lid" &>/dev/null
	wait_for smpquery -C ib-h1 -t 100 nodeinfo "$lid" &>/dev/null
	refused ibportstate -C ib-h1 -t 100 -y 1 "$lid" 2 disable &>/dev/null
	in_state ACTIVE ib-h2
}

test_each_lid_of_a_port_reaches_it() {
	local base

	fabric star 2
	manage ib-h1 'lmc 2'
	base=$(lid ib-h2)
	expect LMC "$(port_file ib-h2 lid_mask_count)" -eq 2
	expect 'its last LID' "$(smpquery -C ib-h1 nodeinfo $((base + 3)) | field PortGuid)" = "$(guid ib-h2)"
	expect 'and by QP1' "$(port_counter $((base + 3)) 1 LinkDownedCounter)" -eq 0
	delivers ib-h2 80000 lid_pair ib-h1 ib-h2 ibv_rc_pingpong -c -n 20
}
