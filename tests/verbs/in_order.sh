# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The order in which a message's bytes appear, and what ibv_query_qp_data_in_order() says of it.
# long run: on_iwarp other_services

. "$TOP/tests/verbs/lib.sh"

test_through_loss() {
	tern_only
	wire
	links
	segment
	lose 60
	libtern rises db out_of_sequence 1 cases da "$A" db "$B" 'in_order.by_default*'
	option data_in_order Y tern_core
	libtern rises db out_of_sequence 1 cases da "$A" db "$B" 'in_order.on_request_every*'
}

test_other_services() {
	tern_only
	option data_in_order Y tern_core
	libtern with_bursts "$A" "$B" 'in_order.*other_services'
}

test_on_iwarp() {
	tern_only
	wire
	rnics
	libtern cases da "$A" db "$B" 'in_order.by_default*'
	option data_in_order Y tern_core
	libtern cases da "$A" db "$B" 'in_order.on_request_every*'
}
