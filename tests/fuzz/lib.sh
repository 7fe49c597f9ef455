# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The fuzzer's targets. Counters must show that messages got past the parsers, and that some did not.

. "$TOP/tests/protocols/ib/lib.sh"

# counted DEVICE COUNTER...
counted() {
	local name

	for name in "${@:2}"; do
		expect "$name" "$(counter "$1" "$name")" -gt 0
	done
}

# ib_core logs some bad commands and MADs, and a serial console is slow.
prepare() {
	tern_only
	set_value /proc/sys/kernel/printk 1
	wire
}

fuzz_roce() {
	prepare
	links
	wait_for reaches "$B6"
	fuzz-cases da "$A6" db "$B6" "roce.$1"
	counted db rx_malformed rx_write_requests rx_read_requests rx_atomic_requests rcvd_bursts "${@:2}"
}

fuzz_packets() { fuzz_roce packets out_of_sequence; }
fuzz_extensions() { fuzz_roce extensions selective_starts; }
fuzz_xrc() { libtern fuzz_roce xrc selective_starts resp_remote_access_errors; }

fuzz_fabric() {
	prepare
	loose_ends 5
	ternctl router add r c4 c5
	defer ternctl router del r
	ternctl route add r 2001:db8:0:4::/64 port 2 lid 9
	# The harness wants a device with an address.
	link da wa "$A"
	fuzz-cases da "$A" da "$A" "infiniband.$1"
	expect 'frames that the switch passed on' "$(if_counter c3 tx_packets)" -gt 0
}

fuzz_cable_frames() { fuzz_fabric frames; }
fuzz_mads() { fuzz_fabric mads; }

# On a socket a message takes a hundred times as long, so there are fewer.
fuzz_iwarp() {
	prepare
	rnics
	fuzz-cases da "$A" db "$B" "iwarp.$1"
	TERN_FUZZ_MESSAGES=$((100 + TERN_FUZZ_MESSAGES / 100)) fuzz-cases da "$A" db "$B" "iwarp.$2"
}

fuzz_mpa() {
	fuzz_iwarp handshakes from_responders
	counted da rx_write_requests rx_read_requests
}

fuzz_ddp() {
	fuzz_iwarp frames from_initiators
	# Only libtern takes immediate data, and posts RFC 7306's requests.
	TERN_FUZZ_MESSAGES=$((100 + TERN_FUZZ_MESSAGES / 100)) libtern fuzz-cases da "$A" db "$B" iwarp.from_initiators
	counted db rx_write_requests rx_read_requests rx_atomic_requests
}

fuzz_srd() {
	tern_only
	far_wire
	srd da wa
	nsenter --net=/run/netns/far srd-cases da "$A" da "$B" fuzz.packets
	counted da rx_malformed rx_read_requests rx_no_session sessions duplicate_request
}

# share PARTS COMMAND...: with that part of the messages.
share() {
	TERN_FUZZ_MESSAGES=$(((TERN_FUZZ_MESSAGES + $1 - 1) / $1)) "${@:2}"
}

# fuzz_ring_layout links|rnics COMMAND...
fuzz_ring_layout() {
	"$1"
	share 5 "${@:2}"
	counted db rx_write_requests
	[[ $1 == rnics ]] || counted db rx_read_requests
	counted da req_cqe_error
	remove_links
}

fuzz_rings() {
	prepare
	fuzz_ring_layout links stock fuzz-cases da "$A" db "$B" rings.rxe
	fuzz_ring_layout links libtern fuzz-cases da "$A" db "$B" rings.libtern
	fuzz_ring_layout rnics stock fuzz-cases da "$A" db "$B" rings.siw
	fuzz_ring_layout rnics libtern fuzz-cases da "$A" db "$B" rings.libtern
	srd da wa
	share 5 srd-cases da "$A" da "$A" fuzz.rings
	counted da rx_read_requests req_cqe_error
}

fuzz_raw() {
	prepare
	links
	libtern fuzz-cases da "$A" db "$B" 'raw.*'
	counted db rcvd_pkts loopback_pkts
	counted da req_cqe_error
}

fuzz_commands() {
	local type

	prepare
	for type in tern tern-iwarp tern-srd; do
		TERN_DRIVER=$type link da wa
		[[ $type != tern ]] || await_gids da "$A"
		share 4 fuzz-cases da "$A" da "$A" commands.any
		remove_links
	done
	subnet pair
	kill "$manager"
	share 4 fuzz-cases ib-h1 gid ib-h1 gid commands.any
}
