# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The benchmarks' programs pass data that is whole, and fail data that the wire has changed.

PROGRAMS=$TOP/build/tests/bench

# Nothing notices a change to iWARP without CRCs, or to TCP on veth, unless the program does.
rnics_without_crcs() {
	wire
	iwarp_option crc N
	rnics
}

# overwrite LEAST_LENGTH OFFSET: sets four bytes at that offset from the TCP header of long packets.
overwrite() {
	nft -f - <<-END
		table ip spoil {
			chain prerouting {
				type filter hook prerouting priority 0
				meta l4proto tcp meta length >= $1 @th,$(($2 * 8)),32 set 0x5aa55aa5
			}
		}
	END
}

# notices PROGRAM ARG...
notices() {
	refused "$PROGRAMS/$1" "${@:2}" >/dev/null 2>/tmp/errors
	grep -q 'that arrived is not' /tmp/errors || fail "$1 ended with: $(</tmp/errors)"
}

test_streams() {
	local verb

	rnics_without_crcs
	for verb in write read send; do
		"$PROGRAMS/flows" 0.3 1 "$A" "$B" 1 $verb 8192 da 0 db 0 >/dev/null
	done
	overwrite 1000 200
	notices flows 0.5 0 "$A" "$B" 1 read 8192 da 0 db 0
}

test_round_trips() {
	rnics_without_crcs
	"$PROGRAMS/ping" sleep 0.01 "$A" "$B" >/dev/null
	"$PROGRAMS/ping" sleep 0.01 "$A" "$B" da 0 db 0 >/dev/null
	overwrite 116 72
	notices ping sleep 0.01 "$A" "$B"
	notices ping sleep 0.01 "$A" "$B" da 0 db 0
}
