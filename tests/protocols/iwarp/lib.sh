# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Running cases on two RNICs, and decoding their frames with tshark.

. "$TOP/tests/verbs/lib.sh"

# on_rnics FROM TO PATTERN...
on_rnics() {
	wire
	rnics
	cases da "$1" db "$2" "${@:3}"
}

capture_tcp() {
	tcpdump -Z root -U --immediate-mode -s 2000 -B 16384 -i wa -w /tmp/capture tcp 2>/tmp/tcpdump.log &
	wait_for grep -qs 'listening on' /tmp/tcpdump.log
}

decode() {
	tshark -n -r /tmp/capture -o tcp.try_heuristic_first:true --disable-protocol rpcordma \
		--disable-protocol smb_direct "$@" 2>/dev/null
}

capture_has_every_frame() {
	decode -O iwarp_mpa,iwarp_ddp_rdmap -Y '!tcp.analysis.retransmission' >/tmp/decoded
	(($(grep -c 'Good CRC32' /tmp/decoded) == $(counter da sent_pkts) + $(counter db sent_pkts) +
		$(counter da sent_terminates) + $(counter db sent_terminates)))
}

decoded_opcodes() {
	grep -oP 'OpCode: .*\(\K0x\w+' /tmp/decoded | sort -u | xargs
}
