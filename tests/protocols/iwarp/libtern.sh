# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# RNICs through Tern's own provider, which adds RFC 7306's requests, windows and wider limits.
# long run: common_cases* perftest* tshark* to_the_stock* through_a_poller

. "$TOP/tests/protocols/iwarp/lib.sh"

test_between_terns() {
	libtern on_rnics "$A" "$B" 'rnic_libtern.*' 'rnic.data_in*' 'windows.type_2*' 'windows.peer*' \
		'cq.resizing*' 'srq.resizing*'
	exceeds db rx_atomic_requests 1000
}

test_against_a_stranger() {
	libtern on_rnics "$A" "$B" 'atomic_frames.posted*' 'immediate_frames.[!s]*'
}

test_through_a_poller() {
	bypassing on_rnics "$A" "$B" 'rnic.data_in*' 'rnic.reads_beyond*' 'rnic_libtern.first*' \
		'rnic_libtern.atomics_of*'
	exceeds da polled_doorbells 0
}

test_common_cases() {
	libtern on_rnics "$A" "$B" 'rnic.*' 'rnic_cm.*' 'frames.[!c]*' 'markers.*' 'atomic_frames.served*' \
		'windows.[!s]*' 'cq.arming*' 'cq.error*' 'cq.overflow*' 'cq.large*' 'srq.carries*' 'srq.limit*' \
		'srq.qp_in_error*' 'requests.[!lu]*' 'requests.list_may*' 'flush.idle*' \
		'protection.atomic_checks_the_remote*' 'protection.write_with_immediate*'
}

test_common_cases_without_crc_over_ipv6() {
	iwarp_option crc N
	libtern on_rnics "$A6" "$B6" 'rnic.data*' 'rnic_libtern.first*'
	exceeds da sent_zero_copy_bytes 0
}

test_to_the_stock_provider() {
	local rping='rping -C 10 -S 40001 -V'

	wire
	rnics
	both_ways 400010 pair "libtern $rping -s -a $B" "stock every_ping $rping -c -I $A -a $B"
	both_ways 400010 pair "stock $rping -s -a $B" "libtern every_ping $rping -c -I $A -a $B"

	serve "stock rping -s -a $B -p 7400"
	libtern verbs-cases da "$A" db "$B" 'old_peer.*immediate*'
}

# across SERVER_PROVIDER CLIENT_PROVIDER DEVICE BYTES PROGRAM...: so much reaches that device.
across() {
	delivers "$3" "$4" pair "$1 ${*:5} -R -F -d db" "$2 $HEAD_START ${*:5} -R -F -d da $B"
}

test_perftest() {
	local providers atomic

	wire
	rnics
	for providers in 'libtern libtern' 'libtern stock' 'stock libtern'; do
		read -ra providers <<<"$providers"
		across "${providers[@]}" db $((500 * 64)) ib_send_bw -n 500 -s 64
		across "${providers[@]}" db $((10 << 20)) ib_write_bw -n 10 -s $((1 << 20))
		across "${providers[@]}" da $((20 << 16)) ib_read_bw -n 20 -s 65536
	done
	for atomic in FETCH_AND_ADD CMP_AND_SWAP; do
		rises db rx_atomic_requests 500 across libtern libtern da 4000 ib_atomic_bw -n 500 -A $atomic
		rises db rx_atomic_requests 30 across stock libtern da 240 ib_atomic_lat -n 30 -A $atomic
	done
	across libtern libtern db $((100 << 12)) ib_write_bw --write_with_imm -n 100 -s 4096
	across libtern libtern da $((30 * 3000)) ib_write_lat --write_with_imm -n 30 -s 3000
	across libtern libtern db $((500 * 1024)) ib_send_bw -n 500 -s 1024 -I 1024
	HEAD_START="env LD_PRELOAD=$LIBTERN:${HEAD_START#*=}" rises da polled_doorbells 1 \
		across stock bypassing db $((2000 * 80)) ib_send_bw -n 2000 -s 80 -I 80
}

atomic_field() {
	decode -Y '!tcp.analysis.retransmission' -T fields -e "iwarp_rdma.atomic.$1" | tr , ' ' | xargs
}

# tshark knows the atomics. Of Immediate Data it decodes only the DDP header and the opcode.
test_tshark_decodes_atomics() {
	iwarp_option mpa_revision 1
	wire
	segment
	rnics
	capture_tcp
	libtern verbs-cases da "$A" db "$B" 'requests.fetch_add*' 'requests.compare_swap*' \
		'rnic_libtern.immediate*' >/tmp/cases.log
	wait_for capture_has_every_frame

	refused grep -E 'Bad CRC|Malformed' /tmp/decoded
	expect opcodes "$(decoded_opcodes)" = '0x0 0x8 0xa 0xb'
	grep -q FetchAdd /tmp/decoded
	grep -q CmpSwap /tmp/decoded
	expect requests "$(atomic_field request_identifier | wc -w)" -eq "$(counter db rx_atomic_requests)"
	expect 'ids of the responses' "$(atomic_field original_request_identifier)" = \
		"$(atomic_field request_identifier)"
	expect 'masks of additions' "$(atomic_field add_mask | xargs -n 1 | sort -u)" = 0x0000000000000000
	expect 'masks of swaps' "$(atomic_field swap_mask | xargs -n 1 | sort -u)" = 0xffffffffffffffff
}
