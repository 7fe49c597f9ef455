# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# ternctl why: the records, their JSON, and the meaning of each code.
# through libtern in the long run

. "$TOP/tests/verbs/lib.sh"

test_records() {
	tern_only
	with_bursts "$A" "$B" 'records.*'
}

test_json_and_namespaces() {
	tern_only
	wire
	links
	expect 'an empty list' "$(ternctl why --json)" = '[]'
	verbs-cases da "$A" db "$B" records.each_fault_of_a_key_has_its_sentence >/dev/null
	rdma link del da

	ternctl why --json | python3 -c '
import json, sys
record, = [r for r in json.load(sys.stdin) if r["reason"] == "PAST_END"]
key = record["values"].pop("key")
assert record.pop("values") == dict(buffer="SGE 1", length=4096, excess=96, kind="region"), record
assert record.pop("sentence") == f"SGE 1 of 4,096 bytes ends 96 bytes past region {key}"
assert all(record.pop(name) for name in ("time_ns", "qpn", "pid", "wr_id"))
assert record == dict(kind="send_failed", device="da", owner="verbs-cases", status=4, count=1,
                      vendor_err=0x105, code=0x105, reason="PAST_END"), record'

	# A container sees the processes of its own PID namespace, under the numbers that they have there.
	unshare --pid --fork bash -c "
		ternctl why clear
		verbs-cases db $B db $B records.a_transition_names_what_is_missing_or_surplus >/dev/null
		ternctl why" >/tmp/inside
	expect 'records in the container' "$(grep -c 'transition\|cannot go' /tmp/inside)/$(wc -l </tmp/inside)" = 4/4
	# Linux soon gives the number of that namespace to a new one.
	for _ in 1 2 3 4 5; do
		sleep 0.1
		expect 'records in a later container' "$(unshare --pid --fork ternctl why | grep -c verbs-cases)" = 0
	done
	# The kernel's own records are not for a container that may only administer its network.
	ternctl inject gid-change dev db
	explained 'announced a GID change'
	expect 'what such a container sees of the host' \
		"$(unshare --net setpriv --bounding-set -sys_admin ternctl why | grep -c 'GID change')" = 0
	explained 'ends 96 bytes past'
	explained 'the RTR transition lacks'
}

test_codes() {
	tern_only
	expect 'a code' "$(ternctl why code 0x105)" = '0x105 PAST_END: BUFFER of LENGTH ends EXCESS past KIND KEY'
	expect 'in decimal' "$(ternctl why code 261)" = "$(ternctl why code 0x105)"
	ternctl why code 10 | grep 'EFA_NOT_READY: .*no receive'
	refused ternctl why code 0xfffff
	refused ternctl why code banana
	refused ternctl why banana
	expect 'codes with no sentence' "$(ternctl why code | grep -cvE '^0x[0-9a-f]+ [A-Z0-9_]+: [^{}*]{9,}$')" = 0
}
