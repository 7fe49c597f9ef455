# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Enhanced connection establishment, and peers that have none.
# long run: on_infiniband stock_peer on_iwarp

. "$TOP/tests/protocols/ib/lib.sh"
. "$TOP/tests/verbs/lib.sh"

test_on_roce() {
	tern_only
	libtern with_bursts "$A" "$B" 'ece.roce_*' 'ece.no_extension*'
}

test_on_infiniband() {
	subnet pair
	libtern cases ib-h1 lid ib-h2 lid 'ece.no_extension*'
}

test_on_iwarp() {
	tern_only
	wire
	rnics
	libtern cases da "$A" db "$B" 'ece.rnic*'
	libtern rping_pair "$A" "$B" 2 100
}

# keeps_extensions SERVER_PROVIDER CLIENT_PROVIDER
keeps_extensions() {
	local options="-a $B -C 200 -S 9000 -V"

	rises da selective_starts 1 rises db selective_starts 1 rises db sent_bursts 1 \
		pair "$1 rping -s $options" "$2 every_ping rping -c -I $A $options"
}

test_stock_peer() {
	tern_only
	wire
	links
	keeps_extensions stock libtern
	keeps_extensions libtern stock
}
