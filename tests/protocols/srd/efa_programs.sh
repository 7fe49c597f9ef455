# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Programs that were written for EFA.
# On a user-mode kernel, even reading the clock is a system call.
# on a stock kernel: no_system_call*
# long run: no_system_call* libfabric
# without checkers

. "$TOP/tests/harness/lib/pyverbs.sh"
. "$TOP/tests/protocols/srd/lib.sh"

# shellcheck disable=SC2120
as_amazon() {
	srd_option amazon_ids Y
	srd_pair "$@"
}

vendor_of() {
	ibv_devinfo -d "$1" | awk '/vendor_id/ { print $2 }'
}

test_is_itself_unless_told() {
	srd_pair
	expect vendor "$(vendor_of da)" = 0x2544e
	expect "its parent's vendor" "$(</sys/class/infiniband/da/device/vendor)" = 0x0000
	srd_perftest ib_send_bw -s 1000 -n 1000
}

test_has_amazons_ids_when_told() {
	as_amazon
	expect vendor "$(vendor_of da)" = 0x1d0f
	expect "its parent's vendor" "$(</sys/class/infiniband/da/device/vendor)" = 0x1d0f
	expect "its parent's device" "$(</sys/class/infiniband/da/device/device)" = 0xefa1
}

# same_counter DEVICE NAME OTHER: both have moved, and equally.
same_counter() {
	exceeds "$1" "$2" 0
	expect "$2" "$(counter "$1" "$2")" -eq "$(counter "$1" "$3")"
}

test_efas_counters() {
	srd_pair
	cases 'counters.*'
	lose 10
	cases numbered.a_few
	same_counter da tx_bytes sent_bytes
	same_counter da tx_pkts sent_pkts
	same_counter db rx_bytes rcvd_bytes
	same_counter db rx_pkts rcvd_pkts
	same_counter da retrans_pkts resent_pkts
	expect retrans_bytes "$(counter da retrans_bytes)" -ge $((36 * $(counter da retrans_pkts)))
}

test_pyverbs() {
	as_amazon 9000
	pyverbs_passes wa --only .test_efa --dev da --gid 0 <"$TOP/tests/protocols/srd/pyverbs.passes"
}

test_perftest() {
	as_amazon 9000
	carries wa tx 8000000 srd_perftest ib_send_bw -s 8192 -n 1000
	carries wa rx 13000000 srd_perftest ib_read_bw -s 65536 -n 200
	carries wa tx 13000000 srd_perftest ib_write_bw -s 65536 -n 200
	carries wa tx 4000000 srd_perftest ib_write_bw --write_with_imm -s 20000 -n 200
	carries wa tx 6400 srd_perftest ib_write_lat -I 0 -s 32 -n 200
	carries wa tx 6400 srd_perftest ib_send_lat -s 32 -n 200
	carries wa rx 6400 srd_perftest ib_read_lat -s 32 -n 200
}

test_libfabric() {
	local size command

	as_amazon 9000
	# The fabric efa has libfabric's own protocols, and efa-direct only what the device offers.
	for size in 'rdm -f efa-direct -S 61' 'rdm -f efa -S 61' 'rdm -f efa -S 1048577' 'dgrm -S 4000'; do
		# It would otherwise go through shared memory, as its peer is on the same host.
		command="FI_EFA_ENABLE_SHM_TRANSFER=0 fi_pingpong -p efa -e ${size/dgrm/dgram} -I 10 -c"
		both_ways $((10 * ${size##* })) pair "$command -d db-${size%% *}" "$command -d da-${size%% *} 127.0.0.1"
	done
}

test_no_system_call_for_a_message() {
	as_amazon
	steadily_quiet 'ib_send_bw -c SRD -x 0 -s 64'
}

test_idle_device_does_nothing() {
	srd_pair
	srd_perftest ib_send_bw -s 64 -n 1000
	serve 'ib_send_bw -c SRD -x 0 -d db'
	falls_idle
}
