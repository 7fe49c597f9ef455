# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Strict mode fails each wrong program, and no correct one.
# long run: *_through_libtern mistakes_on_* more_* correct_*_on_* stock_programs* pyverbs* kernel_* rule

. "$TOP/tests/harness/lib/pyverbs.sh"
. "$TOP/tests/protocols/ib/lib.sh"
. "$TOP/tests/verbs/lib.sh"

CORRECT=('data.mixed*post_send' 'data.ud_sizes' 'requests.fence*' 'requests.inline*' 'srq.carries*' 'cq.resizing*')

# be_strict [WORD...]: sets strict_rule to the rule's number.
be_strict() {
	tern_only
	defer ternctl inject clear
	strict_rule=$(ternctl inject strict "$@")
}

strict_qps() {
	ternctl -j inject list | grep -oP '"hits": ?\K\d+'
}

# caught CASE TRAITS COMPLAINT [REASON]: the wrong program passes, and with those traits it fails in that way.
caught() {
	local command=("${program:-verbs-cases}" "${ends[@]}" "assumes.$1")

	"${command[@]}" >/tmp/output || fail "without strict mode: $(</tmp/output)"
	be_strict "$2" delay "${delay:-4ms}"
	refused "${command[@]}" >/tmp/output
	grep -E -- "$3" /tmp/output || fail "$1 failed in another way: $(</tmp/output)"
	[[ -z ${4-} ]] || explained "$4"
	ternctl inject del "$strict_rule"
}

catch_early_reuse() {
	caught 'a_buffer_is*' late 'assumption was wrong' 'buffer at 0x\w+ of SEND .* changed between'
	caught 'a_send_completes*' slow 'assumption was wrong'
}

catch_missing_fences() {
	caught 'a_read_ends*' late 'assumption was wrong'
	caught 'a_write_stays*' late,order 'assumption was wrong'
}

catch_full_queues() {
	caught 'a_send_queue*' depths 'try_post.* is 12,'
	caught 'a_receive_queue*' depths 'ibv_post_recv.* is (12|-12),'
	caught 'a_cq_is*' depths 'expected none' 'CQ was full with 20 '
	caught 'more_fits*' depths 'try_post.* is 22,'
}

catch_the_rest() {
	delay=20ms caught 'a_region_can*' late 'assumption was wrong'
	delay=20ms caught 'a_qp_can*' late 'assumption was wrong' 'destroyed or reset before 1 of'
	caught 'two_qps*' late 'assumption was wrong'
	caught 'a_failed_completion*' opcodes 'opcode is 0,'
}

on_roce() {
	wire
	links
	ends=(da "$A" db "$B")
}

on_infiniband() {
	subnet pair
	ends=(ib-h1 lid ib-h2 lid)
}

on_iwarp() {
	wire
	rnics
	ends=(da "$A" db "$B")
}

on_srd() {
	wire
	srds
	ends=(da "$A" db "$B")
	program=srd-cases
}

test_mistakes() {
	on_roce
	catch_early_reuse
	caught 'unsignalled*' slots 'try_post.* is 12,' 'unsignalled requests fill all 31 slots'
}

test_more_mistakes() {
	on_roce
	catch_missing_fences
	catch_full_queues
	catch_the_rest
	delay=3ms caught 'the_last_word*' order 'came before the first'
}

test_mistakes_through_libtern() {
	on_roce
	use_libtern
	catch_early_reuse
	catch_missing_fences
	catch_full_queues
	catch_the_rest
}

test_mistakes_on_infiniband() {
	on_infiniband
	catch_early_reuse
	catch_missing_fences
}

test_mistakes_on_iwarp() {
	on_iwarp
	catch_early_reuse
	catch_missing_fences
	caught 'an_rnic*' receives 'expected .* with "success"' 'strict mode: a message found no receive'
}

test_mistakes_on_srd() {
	on_srd
	caught 'srd_keeps*' late,order 'overtaken'
	delay=100ms caught 'a_buffer_is*' late 'the old bytes' 'changed between'
}

# Nothing may be noted of a correct program.
passes_strictly() {
	local before

	before=$(strict_qps)
	"$@"
	expect 'strict QPs' "$(strict_qps)" -gt "$before"
	refused grep 'strict mode' <(ternctl why)
}

with_each_provider() {
	passes_strictly stock "$@"
	passes_strictly libtern "$@"
	passes_strictly bypassing "$@"
}

test_correct_programs() {
	on_roce
	be_strict
	passes_strictly cases "${ends[@]}" 'data.mixed*post_send' 'requests.fence*'
}

test_correct_programs_on_roce() {
	on_roce
	be_strict seed 1
	with_each_provider cases "${ends[@]}" "${CORRECT[@]}" 'data.*_large_sizes' 'windows.type*'
	passes_strictly libtern cases "${ends[@]}" 'xrc.data_mixed*' 'xrc.data_faults*'
	passes_strictly cases da "$A" da "$A" "${CORRECT[@]}"
}

test_correct_programs_on_infiniband() {
	on_infiniband
	be_strict
	with_each_provider cases "${ends[@]}" "${CORRECT[@]}"
}

test_correct_programs_on_iwarp() {
	on_iwarp
	be_strict
	with_each_provider cases "${ends[@]}" 'rnic.data_in*' 'rnic.data_on*' 'rnic.reads_beyond*' 'rnic.refused*' \
		'requests.fence*' 'srq.carries*'
}

test_correct_programs_on_srd() {
	on_srd
	be_strict
	passes_strictly srd-cases "${ends[@]}" 'messages.*sizes' 'messages.*reads*' 'writes.of_*' numbered.thousands
}

PERFTESTS=(send_bw write_bw read_bw send_lat write_lat read_lat)

perftests() {
	local name

	for name in "${PERFTESTS[@]}"; do
		"$@" "ib_$name" -s 4096 -n 200
	done
}

roce_programs() {
	rping_pair "$A" "$B" 50 4000
	perftests perftest "$A" "$B"
	verbs_pair "$A" "$B" -g ibv_rc_pingpong -c -e -n 100
	verbs_pair "$A" "$B" -g ibv_ud_pingpong -c -s 512 -n 100
}

test_stock_programs_on_roce() {
	on_roce
	be_strict
	with_each_provider roce_programs
}

test_stock_programs_on_infiniband() {
	on_infiniband
	be_strict
	passes_strictly perftests lid_pair ib-h1 ib-h2
	ipoib_wire ib-h1 ib-h2 connected
	with_each_provider rping_pair "$A" "$B" 50 4000
}

rnic_perftest() {
	pair "$* -F -R -d db" "$HEAD_START $* -F -R -d da $B"
}

# On iWARP, ib_send_bw grants credits by WRITEs of a counter that it goes on raising, which is rightly noted.
iwarp_programs() {
	local PERFTESTS=("${PERFTESTS[@]:1}")

	rping_pair "$A" "$B" 50 4000
	perftests rnic_perftest
}

test_stock_programs_on_iwarp() {
	on_iwarp
	be_strict
	with_each_provider iwarp_programs
	rnic_perftest ib_send_bw -s 4096 -n 200
}

srd_pair_of() {
	pair "$* -c SRD -F -x 0 -d db" "$* -c SRD -F -x 0 -d da 127.0.0.1"
}

test_stock_programs_on_srd() {
	local name

	on_srd
	be_strict
	for name in send_bw send_lat; do
		passes_strictly srd_pair_of "ib_$name" -s 1000 -n 200
	done
}

test_pyverbs() {
	local names

	names=$(grep traffic "$TOP/tests/applications/programs/pyverbs.passes" | grep -v _huge_)
	on_roce
	be_strict
	stock pyverbs_passes wa --only "$(paste -sd '|' <<<"$names")" --dev da --gid "$(gid da "$A")" <<<"$names"
	names=$(cat "$TOP"/tests/applications/programs/pyverbs{,.libtern}.passes | grep traffic | grep -v _huge_)
	libtern pyverbs_passes wa --only "$(paste -sd '|' <<<"$names")" --dev da --gid "$(gid da "$A")" <<<"$names"
	expect 'strict QPs' "$(strict_qps)" -gt 0
}

nvme_strictly() {
	nvme_serve "$B"
	be_strict kernel any
	passes_strictly nvme_connect "$A" "$B"
	rises da sent_bytes $((8 << 20)) nvme_verify 8
	refused grep 'strict mode' <(ternctl why)
}

test_kernel_consumers_on_roce() {
	on_roce
	nvme_strictly
}

test_kernel_consumers_on_iwarp() {
	on_iwarp
	nvme_strictly
}

test_kernel_consumers_on_infiniband() {
	on_infiniband
	be_strict kernel ib_ipoib
	ipoib_wire ib-h1 ib-h2
	ternctl inject clear
	nvme_serve "$B"
	be_strict kernel any
	passes_strictly nvme_connect "$A" "$B"
	rises ib-h1 sent_bytes $((8 << 20)) nvme_verify 8
}

test_rule() {
	on_roce
	be_strict slow,late delay 2ms comm nobody seed 5
	ternctl inject list | grep -F 'strict late,slow delay 2ms comm nobody seed 5'
	cases "${ends[@]}" 'assumes.a_buffer_is*'
	expect 'strict QPs' "$(strict_qps)" -eq 0
	refused ternctl inject strict tardy
	refused ternctl inject strict delay 1s
	refused ternctl inject strict nth 3
	refused ternctl inject strict qp 1

	ternctl inject clear
	be_strict nth-qp 1
	passes_strictly cases "${ends[@]}" 'requests.fence*'
}

test_more_errors_and_scribbled_rings() {
	on_roce
	be_strict
	cases "${ends[@]}" 'states.'{reset,error,requests,uc_send,ud_send,drained}'*' 'rxe_rings.scribbled*'
	libtern cases "${ends[@]}" 'states.'{reset,error,requests}'*' 'indices.scribbled*'
}
