# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Stock programs between two RNICs.
# long run: perftest tshark_follows*
# without checkers

. "$TOP/tests/protocols/iwarp/lib.sh"

test_librdmacm_programs() {
	wire
	rnics
	both_ways 400010 rping_pair "$A" "$B" 10 40001
	both_ways 400010 rping_pair "$A6" "$B6" 10 40001
	both_ways $((4 * 20 * 5000)) pair "ucmatose -b $B -c 4 -C 20 -S 5000" \
		"ucmatose -s $B -b $A -c 4 -C 20 -S 5000"
}

# through_cm DEVICE BYTES PROGRAM...: so much reaches that device.
through_cm() {
	delivers "$1" "$2" pair "${*:3} -R -F -d db" "$HEAD_START ${*:3} -R -F -d da $B"
}

test_perftest() {
	wire
	rnics
	through_cm db $((2000 * 64)) ib_send_bw -n 2000 -s 64
	through_cm db $((20 << 20)) ib_write_bw -n 20 -s $((1 << 20))
	through_cm da $((8 * 10 * 16384)) ib_write_bw -b -q 8 -n 10 -s 16384
	through_cm da $((20 << 16)) ib_read_bw -n 20 -s 65536 -e
	through_cm da $((30 * 3000)) ib_send_lat -n 30 -s 3000 -e
	through_cm da $((30 * 3000)) ib_write_lat -n 30 -s 3000
	through_cm da $((30 * 3000)) ib_read_lat -n 30 -s 3000
}

# classed_bytes INTERFACE: how many bytes have come in by it with DSCP 26.
classed_bytes() {
	nft list counter inet class "$1" | sed -n 's/.* bytes \([0-9]*\).*/\1/p'
}

# classed_both_ways LISTENER_ADDRESS FROM TO: only the caller sets the class.
classed_both_ways() {
	nft reset counters >/dev/null
	pair "ucmatose -b $1 -C 10 -S 5000" "ucmatose -s $3 -b $2 -t $((26 << 2)) -C 10 -S 5000"
	expect "bytes in the class toward $3" "$(classed_bytes wb)" -ge 50000
	expect "bytes in the class toward $2" "$(classed_bytes wa)" -ge 50000
}

test_traffic_class_goes_both_ways() {
	wire
	rnics
	nft -f - <<-END
		table inet class {
			counter wa {}
			counter wb {}
			chain prerouting {
				type filter hook prerouting priority 0
				ip dscp 26 counter name iifname map { wa : wa, wb : wb }
				ip6 dscp 26 counter name iifname map { wa : wa, wb : wb }
			}
		}
	END
	classed_both_ways "$B" "$A" "$B"
	classed_both_ways "$B6" "$A6" "$B6"
	classed_both_ways :: "$A" "$B"
}

test_rsockets() {
	local stream='-T verify -S 100001 -C 5 -I 2'

	wire
	rnics
	both_ways 1000010 pair "rstream -b $B $stream" "rstream -s $B $stream"
	head -c 3000001 /dev/urandom >/tmp/sent
	serve rcopy
	delivers db 3000001 rcopy /tmp/sent "$B:/tmp/received"
	cmp /tmp/sent /tmp/received
}

test_libfabric_msg() {
	local command='fi_pingpong -p verbs -e msg -S 65537 -I 10 -c'

	wire
	rnics
	both_ways 655370 pair "$command -d db" "$command -d da $B"
}

test_loss_and_reordering_are_left_to_tcp() {
	wire
	segment
	tc qdisc add dev wa root netem loss 3% delay 1ms reorder 20%
	tc qdisc add dev wb root netem loss 3% delay 1ms reorder 20%
	rnics
	reaches "$B" || true
	both_ways 1200000 rping_pair "$A" "$B" 20 60000
}

# tshark knows only revision 1, and takes a frame to start a segment.
test_tshark_finds_no_fault() {
	iwarp_option mpa_revision 1
	wire
	segment
	rnics
	capture_tcp
	stock verbs-cases da "$A" db "$B" 'rnic.data_in*' 'rnic.refused*' 'rnic.solicited*' >/tmp/cases.log
	wait_for capture_has_every_frame

	decode -Y '_ws.malformed || (iwarp_mpa && _ws.expert.severity >= warning) ||
		(tcp.len > 0 && !iwarp_mpa && !tcp.analysis.retransmission)' >/tmp/faults
	[[ ! -s /tmp/faults ]] || fail "tshark says: $(head /tmp/faults)"
	expect opcodes "$(decoded_opcodes)" = '0x0 0x1 0x2 0x3 0x5 0x7'
}

# tshark takes the markers out of each frame before it checks the length, the CRC and the headers.
test_tshark_follows_markers() {
	wire
	rnics
	capture_tcp
	verbs-cases da "$A" db "$B" 'markers.*single_frames' >/tmp/cases.log
	iwarp_option crc N
	verbs-cases da "$A" db "$B" 'markers.*single_frames' >/tmp/cases.log
	wait_for capture_has_responses 40

	expect 'good CRCs' "$(grep -c 'Good CRC32' /tmp/decoded)" -eq 20
	# Each connection's responses and markers come to 14,616 bytes.
	expect markers "$(grep -c 'FPDU back pointer' /tmp/decoded)" -eq $((2 * 29))
	refused grep -E 'Bad CRC|Malformed|Expert' /tmp/decoded
}

capture_has_responses() {
	decode -O iwarp_mpa,iwarp_ddp_rdmap -Y "ip.src == $B && !tcp.analysis.retransmission" >/tmp/decoded
	(($(grep -c 'OpCode: Read Response' /tmp/decoded) == $1))
}
