# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the verbs promise besides moving data.
# long run: outage_with*
# through libtern too: protection states srq cq flush unprivileged removal*

. "$TOP/tests/verbs/lib.sh"

test_protection() { with_bursts "$A" "$B" 'protection.*'; }
test_retries() { with_bursts "$A" "$B" 'retries.*'; }
test_states() { with_bursts "$A" "$B" 'states.*'; }
test_srq() { with_bursts "$A" "$B" 'srq.*'; }
test_cq() { with_bursts "$A" "$B" 'cq.*'; }
test_errors_on_one_device() { on_one_device "$A" 'protection.*' 'retries.*'; }

test_flush() {
	tern_only
	with_bursts "$A" "$B" 'flush.*'
}

test_bad_local_keys_by_go_back_n() {
	tern_only
	option selective_repeat N
	with_bursts "$A" "$B" 'protection.fetch*'
	expect 'starts of selective repeat' "$(counter da selective_starts)" -eq 0
}

test_outage() {
	tern_only
	FAR_END=wb with_bursts "$A" "$B" 'outage.*own_retries'
}

test_outage_with_grace() {
	tern_only
	option grace_for_programs Y tern_core
	FAR_END=wb with_bursts "$A" "$B" 'outage.*with_grace*'
}

test_unprivileged() {
	tern_only
	with_bursts "$A" "$B" 'unprivileged.*'
	stock cases --bursts da "$A" db "$B" 'rxe_rings.*'
}

test_removal_while_held() {
	tern_only
	wire
	links
	verbs-cases da "$A" db "$B" 'removal.*'
}

test_streams() {
	tern_only
	with_bursts "$A" "$B" 'stream.gathered*'
	set_value /sys/module/tern_core/parameters/gather N
	cases --bursts da "$A" db "$B" 'stream.left_alone'
}
